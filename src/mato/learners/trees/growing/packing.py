"""Turn grown nodes into the arrays of a `Trees` record."""

from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Flags, Floats, Floats32, Ints, Ints32
from mato.core.jit import kernel, subroutine
from mato.core.matrix import Matrix
from mato.learners.trees.growing.keys import position
from mato.learners.trees.growing.ranks import Ranked
from mato.learners.trees.growing.state import LEAF, Struct, TreeBuffers
from mato.predictors.trees import Trees
from mato.predictors.walk import BLANK_RIGHT, BY_CATEGORY, FLAG_BITS, SPLITS

Cells = tuple[Array, Ints, Ints32, Array]  # a matrix's arrays
BLANK_CODE = -(2**31)  # stands for the blank in a category set, so that no set is empty


class Packed(NamedTuple):
    """The arrays that `_write` fills."""

    links: Ints32
    values: Floats
    covers: Floats32
    mixtures: Floats32
    members: Ints  # set << 32 | code − BLANK_CODE
    gains: Floats  # (trees, features)
    slots: Ints32  # where each node was while it grew


class GrownTrees(NamedTuple):
    record: Trees
    gains: Floats  # (trees, features)
    slots: Ints32  # where each node was while it grew


def pack(X: Matrix, ranked: Ranked, tree: TreeBuffers, classes: int, unit: float) -> GrownTrees:
    """The leaves' values are multiplied by `unit`."""
    table, roots = ranked.table, np.empty_like(tree.roots)
    slots, jumps = np.empty(len(tree.nodes), np.int32), np.empty(len(tree.nodes), np.int32)
    count, mixed, listed = list_nodes(tree, table.is_category, roots, slots, jumps, classes)
    packed = Packed(
        links=np.empty((count, 2), np.int32),
        values=np.empty(count),
        covers=np.empty(count, np.float32),
        mixtures=np.zeros((mixed, classes if classes > 2 else 0), np.float32),
        members=np.empty(listed, np.int64),
        gains=np.zeros((len(roots), X.width)),
        slots=slots[:count],
    )
    features = ranked.sources, ranked.medians, table.is_category
    _write(X.arrays, *features, tree, jumps, np.zeros(classes), packed)
    if unit != 1:
        np.multiply(packed.values, unit, out=packed.values, where=packed.links[:, 0] == 0)
    set_starts, set_codes = np.zeros(1, np.int32), np.empty(0, np.int32)
    if listed:
        owners, codes = np.divmod(np.unique(packed.members), 1 << 32)
        set_starts = np.searchsorted(owners, np.arange(owners[-1] + 2)).astype(np.int32)
        set_codes = (codes + BLANK_CODE).astype(np.int32)
    record = Trees(
        kind="shares" if classes else "mean",
        roots=roots,
        feeds=np.zeros_like(roots),
        intercept=np.zeros(classes if classes > 2 else 1),
        links=packed.links,
        values=packed.values,
        covers=packed.covers,
        mixtures=packed.mixtures,
        set_starts=set_starts,
        set_codes=set_codes,
    )
    return GrownTrees(record, packed.gains, packed.slots)


@kernel(allocates=False)
def list_nodes(
    tree: TreeBuffers, is_category: Flags, roots: Ints32, slots: Ints32, jumps: Ints32, classes: int
) -> tuple[int, int, int]:
    """List the nodes in the record's order: depth first, with each pair of children adjacent.

    Returns the numbers of nodes, of leaves with a mixture, and of rows that define sets.
    """
    nodes, count, mixed, listed, at, listed_trees = tree.nodes, 0, 0, 0, -1, 0
    while at >= 0 or listed_trees < len(roots):
        if at < 0:
            slots[count], jumps[count], roots[listed_trees] = tree.roots[listed_trees], -1, count
            at, count, listed_trees = count, count + 1, listed_trees + 1
        # Until a node is visited, its jump names the next one that waits.
        node, after = nodes[slots[at]], jumps[at]
        if node.feature == LEAF:
            mixed += classes > 2 and node.value < 0
            jumps[at], at = 0, after
            continue
        left, right = node.children, node.children + 1
        if is_category[node.feature]:  # unseen codes go left, so that is the heavier side
            if nodes[left].weight < nodes[right].weight:
                left, right = right, left
            listed += nodes[right].end - nodes[right].start
        elif node.falling:
            left, right = right, left
        slots[count], slots[count + 1] = left, right
        jumps[count], jumps[count + 1] = count + 1, after
        jumps[at], at, count = count - at, count, count + 2
    return count, mixed, listed


@subroutine(inline="llvm")
def _cell(cells: Cells, row: int, feature: int) -> float:
    dense, indptr, indices, data = cells
    if feature < dense.shape[1]:
        return np.float64(dense[row, feature])
    at = position(indices, indptr[row], indptr[row + 1], feature - dense.shape[1])
    return np.float64(data[at]) if at >= 0 else 0.0


@kernel(allocates=False)
def _write(
    cells: Cells,
    sources: Ints32,
    medians: Floats,
    is_category: Flags,
    tree: TreeBuffers,
    jumps: Ints32,
    totals: Floats,
    out: Packed,
) -> None:
    nodes, classes = tree.nodes, out.mixtures.shape[1]
    mixed, sets, listed, index = 0, 0, 0, -1
    for at in range(len(out.slots)):
        node, test = nodes[out.slots[at]], 0
        value, index = node.value, index + (node.depth == 0)
        if node.feature != LEAF:
            feature, right = sources[node.feature], nodes[out.slots[at + jumps[at] + 1]]
            out.gains[index, feature] += node.gain
            test = feature << FLAG_BITS | SPLITS
            if is_category[node.feature]:
                for row in tree.rows[right.start : right.end]:
                    code = _cell(cells, row, feature)
                    test |= BY_CATEGORY | BLANK_RIGHT * (code != code)
                    out.members[listed] = sets << 32 | (
                        int(code) - BLANK_CODE if code == code else 0
                    )
                    listed += 1
                value, sets = sets, sets + 1
            else:
                first = _cell(cells, node.first_edge, feature)
                value = _threshold(first, _cell(cells, node.second_edge, feature), node.fraction)
                test |= BLANK_RIGHT * _blank_goes_right(node, right, value, medians[node.feature])
        elif classes and value < 0:
            _mix(tree, node, totals, out.mixtures[mixed])
            value, mixed = classes + mixed, mixed + 1
        out.links[at, 0], out.links[at, 1] = test, jumps[at]
        out.values[at], out.covers[at] = value, node.weight


@subroutine(inline="llvm")
def _mix(tree: TreeBuffers, node: Struct, totals: Floats, shares: Floats32) -> None:
    for place in range(node.start, node.end):
        totals[int(tree.targets[place])] += tree.weights[place]
    for k in range(len(shares)):
        shares[k], totals[k] = totals[k] / node.weight, 0.0


@subroutine
def _threshold(first: float, second: float, fraction: float) -> float:
    """Between neighbouring values. A side that holds only blanks gets no number."""
    low, high = (second, first) if second < first else (first, second)
    if low != low or high != high:
        return -np.inf if low != low else np.inf
    between = low * (1 - fraction) + high * fraction
    return between if low <= between < high else low


@subroutine(inline="llvm")
def _blank_goes_right(node: Struct, right: Struct, threshold: float, median: float) -> bool:
    """As learned; else with the median, if the column had no blanks; else with most rows."""
    if node.blank_child >= 0:
        return node.blank_child == 1
    return median > threshold if median == median else 2 * right.weight > node.weight
