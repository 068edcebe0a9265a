"""Which features a tree, and then a split, may use: random draws and interaction constraints."""

from mato.core.arrays import Array, Flags
from mato.core.hints import keep_loops_rolled
from mato.core.jit import subroutine
from mato.learners.trees.boosting.state import NONE, WORD, Tree, uniform
from mato.learners.trees.growing.state import Struct


@subroutine
def _keep_at_random(chosen: Flags, wanted: int, plan: Struct) -> None:
    """Leave at most `wanted` of the chosen ones, by Knuth's selection sampling."""
    keep_loops_rolled()
    left = 0
    for feature in range(len(chosen)):
        left += chosen[feature]
    for feature in range(len(chosen) if wanted < left else 0):
        if chosen[feature]:
            chosen[feature] = uniform(plan.key) * left < wanted
            wanted, left = wanted - chosen[feature], left - 1
            plan.key += 1


@subroutine
def draw_for_tree(features: Array, tree: Tree, plan: Struct) -> None:
    keep_loops_rolled()
    for feature in range(len(features)):
        tree.drawn[feature] = features[feature].bins > 0
    _keep_at_random(tree.drawn, len(tree.features), plan)
    count = 0
    for is_sparse in range(2):
        plan.dense_features = count
        for feature in range(len(features)):
            if tree.drawn[feature] and (features[feature].line < 0) == is_sparse:
                tree.features[count], count = feature, count + 1
    a_round = WORD * plan.threads  # each thread gets as many words as any other
    plan.words = min(
        (plan.dense_features + a_round - 1) // a_round * plan.threads, plan.dense_features
    )


@subroutine
def draw_for_split(tree: Tree, plan: Struct, node: int, allowed: Flags) -> None:
    nodes, groups, drawn = tree.nodes, tree.groups, tree.drawn
    for feature in range(len(allowed)):
        allowed[feature] = False
    used, above = 0, nodes[node].parent
    while above != NONE:
        feature = nodes[above].feature
        used, allowed[feature], above = used + (not allowed[feature]), True, nodes[above].parent
    if used < plan.max_interactions:
        for group in range(len(groups)):
            above = nodes[node].parent
            while above != NONE and groups[group, nodes[above].feature]:
                above = nodes[above].parent
            for feature in range(len(allowed) if above == NONE else 0):
                allowed[feature] |= groups[group, feature] & drawn[feature]
    if plan.split_features < len(tree.features):
        _keep_at_random(allowed, plan.split_features, plan)
