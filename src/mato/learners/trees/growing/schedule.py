"""The orders in which a tree's nodes are grown. None depends on the number of threads."""

import heapq

import numpy as np

from mato.core import threads
from mato.core.arrays import Array
from mato.learners.trees.growing.grower import grow
from mato.learners.trees.growing.ranks import Ranked
from mato.learners.trees.growing.state import LEAF, RankTable, TreeBuffers, Workspace, workspace

_CELLS_WORTH_SHARING = 1 << 17
_SEARCHERS = 8


def _children(tree: TreeBuffers, slot: int) -> list[int]:
    node = tree.nodes[slot]
    first = int(node["children"])
    return [] if node["feature"] == LEAF else [first, first + 1]


def _size(tree: TreeBuffers, slot: int) -> int:
    return int(tree.nodes[slot]["end"] - tree.nodes[slot]["start"])


def best_first(
    table: RankTable, tree: TreeBuffers, work: Workspace, root: int, leaves: int
) -> None:
    """Always take the split that gains most, until the tree has this many leaves."""
    work.search["descend"] = False
    candidates: list[tuple[float, int]] = []

    def consider(slot: int) -> None:
        threads.checkpoint()
        grow(table, tree, work, slot)
        if _children(tree, slot):
            heapq.heappush(candidates, (-float(tree.nodes[slot]["gain"]), slot))

    consider(root)
    while candidates and leaves > 1:
        leaves -= 1
        for child in _children(tree, heapq.heappop(candidates)[1]):
            consider(child)
    tree.nodes["feature"][[slot for _, slot in candidates]] = LEAF


def on_all_threads(ranked: Ranked, tree: TreeBuffers, work: Workspace) -> None:
    """Threads share out the features of each large node, and then the subtrees below."""
    table, rules = ranked.table, work.search.copy()
    large = max(_size(tree, 0) // 8, _CELLS_WORTH_SHARING // int(rules["max_features"][0]))
    if _size(tree, 0) <= large:
        return grow(table, tree, work, 0)

    def worker(rows: int, name: int) -> Workspace:
        fresh = workspace(table, rules, rows, ranked.levels)
        fresh.search["random"] = np.random.SeedSequence([rules["random"][0], name]).generate_state(
            1, np.uint64
        )
        return fresh

    groups = _feature_groups(table, rules)
    searchers = [worker(_size(tree, 0), len(tree.nodes) + i) for i in range(len(groups))]
    for searcher, features in zip(searchers, groups, strict=True):
        searcher.pool[: len(features)], searcher.search["features"] = features, len(features)
        searcher.search["descend"] = False
    waiting, small = [0], []
    while waiting:
        slot = waiting.pop()
        if _size(tree, slot) > large:
            _split_together(table, tree, searchers, slot)
            waiting += _children(tree, slot)
        else:
            small.append(slot)
    small.sort(key=lambda slot: -_size(tree, slot))
    threads.run(lambda slot: grow(table, tree, worker(_size(tree, slot), slot), slot), small)


def _feature_groups(table: RankTable, rules: Array) -> list[Array]:
    """Neighbouring features, which share cache lines. A random draw cannot be shared out."""
    width = len(table.is_category)
    shared = rules["max_features"][0] >= width and table.reach is None
    return np.array_split(np.arange(width), min(width, _SEARCHERS) if shared else 1)


def _split_together(
    table: RankTable, tree: TreeBuffers, searchers: list[Workspace], slot: int
) -> None:
    def look(searcher: Workspace) -> tuple[TreeBuffers, float]:
        # Measuring writes to the node, so each searcher has a copy of it.
        own = tree._replace(nodes=tree.nodes[slot : slot + 1].copy())
        searcher.search["pause"], searcher.search["gain"] = True, -np.inf
        grow(table, own, searcher, 0)
        return own, float(searcher.search["gain"][0])

    copies, gains = zip(*threads.run(look, searchers), strict=True)
    best = int(np.argmax(gains))
    tree.nodes[slot], winner = copies[best].nodes[0], searchers[best]
    winner.search["pause"], winner.stack[0] = False, slot
    grow(table, tree, winner)
