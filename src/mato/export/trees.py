"""Trees as operators. `TreeEnsemble` finds each row's leaves, whose values are then looked up."""

from typing import Any

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.export.features import Features, Unseen
from mato.export.graph import Tensor, total
from mato.export.records import Margins
from mato.predictors import walk
from mato.predictors.trees import Trees

_IS_GREATER, _IS_MEMBER = 3, 6  # among the operator's node modes


def trees(record: Trees, features: Features) -> Margins:
    plain, count = record.expanded(0), len(record.roots)
    feeds_all = max(record.mixtures.shape[1], record.leaf_values.shape[1]) > 1
    outputs = range(record.outputs if feeds_all else 1)
    means = np.column_stack([record.means(output) for output in outputs])
    means /= 1 if record.kind == "sum" else count

    def added(values: Tensor) -> Tensor:
        """From (n, trees, 1 or outputs) to (n, outputs)."""
        if feeds_all or record.outputs == 1:
            return values.sum(1, False)
        return values.reshape(0, -1) @ np.eye(record.outputs)[record.feeds]

    leaves = _leaves(plain, features)
    combined = added(leaves.pick(means)) + record.intercept

    def unseen_part(unseen: Unseen) -> Tensor:
        part = added(_along_paths(plain, means, leaves, unseen))
        if record.kind != "shares":
            return part
        base = record.intercept + means[record.roots].sum(axis=0)
        moved = combined - base
        moved = (moved.op("Abs") < 1e-10).where(1e-10, moved)
        return part * (_link(record, moved + base) - record.link(base)) / moved

    return _link(record, combined) if record.kind == "shares" else combined, unseen_part


def _link(record: Trees, shares: Tensor) -> Tensor:
    return record.link(shares, log=lambda values: values.op("Log"))


def _leaves(record: Trees, features: Features) -> Tensor:
    """(n, trees): the node at which each row ends. Each tree has an output to itself."""
    tests, jumps = record.links.T.astype(np.int64)
    is_leaf = tests == 0
    # A tree that is one leaf gets a split whose two sides are that leaf.
    is_split = ~is_leaf
    is_split[record.roots] = True
    splits, leaves = np.flatnonzero(is_split), np.flatnonzero(is_leaf)
    split_ids = np.cumsum(is_split) - 1
    ids = np.where(is_leaf, np.cumsum(is_leaf) - 1, split_ids)
    tests, left = tests[splits], splits + jumps[splits]
    right, by_set = left + (tests != 0), tests & walk.BY_CATEGORY != 0

    # A feature whose zeros count as blanks is read from a copy in which they are NaN.
    readings = 2 * (tests >> walk.FLAG_BITS) + (tests & walk.ZERO_IS_BLANK != 0)
    readings, places = np.unique(readings, return_inverse=True)
    x = features.select(readings // 2)
    if (readings % 2).any():
        x = x.equals(np.where(readings % 2, 0, np.nan)).where(np.nan, x)

    lists: dict[str, Array] = {
        "tree_roots": split_ids[record.roots],
        "nodes_featureids": places,
        "nodes_truenodeids": ids[right],
        "nodes_trueleafs": is_leaf[right],
        "nodes_falsenodeids": ids[left],
        "nodes_falseleafs": is_leaf[left],
        "nodes_missing_value_tracks_true": tests & walk.BLANK_RIGHT != 0,
        "leaf_targetids": np.searchsorted(record.roots, leaves, "right") - 1,
    }
    attributes: dict[str, Any] = {name: each.astype(int).tolist() for name, each in lists.items()}
    if by_set.any():
        attributes["membership_values"] = _sets(record, record.values[splits[by_set]].astype(int))
    return x.op(
        "TreeEnsemble",
        n_targets=len(record.roots),
        nodes_modes=np.where(by_set, _IS_MEMBER, _IS_GREATER).astype(np.uint8),
        nodes_splits=np.where(by_set, 0.0, record.values[splits]),
        leaf_weights=leaves.astype(np.float64),
        **attributes,
    ).ints()


def _sets(record: Trees, numbers: Ints) -> Floats:
    """End to end, with a NaN after each."""
    sets = np.split(record.set_codes, record.set_starts[1:-1])
    return np.concatenate([np.append(sets[number], np.nan) for number in numbers.tolist()])


def _along_paths(record: Trees, means: Floats, nodes: Tensor, unseen: Unseen) -> Tensor:
    """Climb from the leaves, adding up the change of mean at each split on an unseen level."""
    tests, jumps = record.links.T
    splits = np.flatnonzero(tests)
    parents = np.arange(len(tests), dtype=np.int32)  # a root is its own
    parents[splits + jumps[splits]] = parents[splits + jumps[splits] + 1] = splits
    read, places = np.unique(tests >> walk.FLAG_BITS, return_inverse=True)
    shares, parts = unseen.of(read), list[Tensor]()
    climbing = np.flatnonzero(tests == 0)
    table, means_table = nodes.graph.op("Identity", parents), nodes.graph.op("Identity", means)
    features = nodes.graph.op("Identity", places.astype(np.int32))
    while len(climbing) or not parts:
        above = nodes.pick(table)
        share = shares.op("GatherElements", above.pick(features), axis=1).reshape(0, -1, 1)
        # Summed on the way, so that the runtime holds one step's values at a time.
        parts = [total([*parts, share * (nodes.pick(means_table) - above.pick(means_table))])]
        nodes, climbing = above, np.unique(parents[climbing])
        climbing = climbing[parents[climbing] != climbing]
    return parts[0]
