"""Refuse a stored `Trees` record that the kernels, which check no bounds, could not score."""

from typing import TYPE_CHECKING

import numpy as np

from mato.core.arrays import Array, Floats
from mato.core.frozen import require
from mato.predictors import walk

if TYPE_CHECKING:
    from mato.predictors.trees import Trees

MAX_LEVELS = 16  # of a symmetric tree, whose size doubles with each


def check_trees(record: Trees, width: int) -> None:
    _check_shapes(record)
    count, (tests, jumps) = len(record.values), record.links.T
    sizes = record.sizes
    require(record.roots[0] == 0 and sizes.min() > 0, "a tree's root is out of range")
    require(_within(record.feeds, record.outputs), "a tree's output is out of range")
    splits = tests & walk.SPLITS != 0
    require(not record.links[~splits].any(), "a tree has a leaf with a test or children")
    require(_within(tests >> walk.FLAG_BITS, width), "a tree's feature is out of range")
    right, ends = np.arange(count) + jumps + 1, np.repeat(record.roots + sizes, sizes)
    if record.symmetric:
        in_order = (splits == (np.arange(count) < ends - 1)).all() and not jumps.any()
        require(in_order and sizes.max() <= MAX_LEVELS + 1, "a tree's levels are out of order")
    else:
        require((jumps[splits] > 0).all(), "a tree's nodes form a cycle")
        require((right < ends)[splits].all(), "a tree's child is out of range")
    if record.leaf_values.size or record.symmetric:
        _check_leaf_values(record)
    starts, sets = record.set_starts.astype(np.int64), record.values[tests & walk.BY_CATEGORY != 0]
    tidy = starts[0] == 0 and starts[-1] == len(record.set_codes) and (np.diff(starts) > 0).all()
    require(tidy and _within(sets, len(starts) - 1), "a tree's category set is out of range")
    _check_numbers(record, record.values[~splits])


def _check_shapes(record: Trees) -> None:
    trees, count = (record.roots.size,), record.values.size
    classes = record.intercept.size if record.kind == "shares" and record.intercept.size > 1 else 0
    covers = record.leaf_values.shape[:1] if record.symmetric else (count,)
    rows = record.intercept, record.set_starts, record.set_codes, record.values
    require(
        record.roots.shape == record.feeds.shape == trees
        and (record.links.shape, record.covers.shape) == ((count, 2), covers)
        and record.leaf_values.ndim == 2
        and record.mixtures.shape[1:] == (classes,)
        and all(row.ndim == 1 for row in rows)
        and min(record.roots.size, record.intercept.size, record.set_starts.size) > 0
        and (record.kind != "mean" or record.outputs == 1),
        "the trees' arrays do not fit together",
    )


def _check_leaf_values(record: Trees) -> None:
    rows, outputs = record.leaf_values.shape
    fits = outputs == 1 or (outputs == record.outputs and not record.feeds.any())
    require(
        fits and record.kind == "sum" and rows == record.leaf_starts[-1],
        "the trees' leaves do not fit their nodes",
    )
    largest = float(np.abs(record.leaf_values).max()) * record.leaf_scale
    require(np.isfinite(largest), "a tree has values that are not finite")


def _check_numbers(record: Trees, leaves: Floats) -> None:
    finite = all(np.isfinite(part).all() for part in (leaves, record.intercept, record.covers))
    require(finite and record.covers.min() >= 0, "a tree has values that are not finite")
    if record.kind == "shares":
        shares = record.mixtures if record.outputs > 1 else leaves
        require(
            ((shares >= 0) & (shares <= 1)).all()
            and not record.intercept.any()
            and _within(leaves, 2 if record.outputs == 1 else sum(record.mixtures.shape)),
            "a tree's class shares are out of range",
        )


def _within(indices: Array, end: int) -> bool:
    return bool(((indices >= 0) & (indices < end)).all())
