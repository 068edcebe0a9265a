"""Score small trees without walking them: each split is tested on a block of rows at once.

The rows are first binned by the record's own thresholds, so a test compares bytes, and one
instruction makes 32 such comparisons.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mato.core.arrays import Array, Bytes, Floats, Ints32
from mato.core.hints import unsigned
from mato.core.jit import kernel, subroutine
from mato.core.matrix import Matrix
from mato.core.vectors import LANES, load, store
from mato.predictors import walk
from mato.predictors.bins import MAX_BINS, Bins, bin_dense, bin_sparse

if TYPE_CHECKING:
    from mato.predictors.trees import Trees

_BLOCK = 1024  # rows whose bins stay in cache from one tree to the next
_TOGETHER = 4  # trees whose leaves are added in one pass over the rows
_PLACES = 256  # a row's place in its tree is a byte
# `line` is -1 in a leaf. `members` is a row of `sets`, or -1 for a threshold.
_TEST = np.dtype(
    [("line", "i4"), ("members", "i4"), ("cut", "u1"), ("shift", "u1"), ("left", "u1")], align=True
)


class BinnedTrees(NamedTuple):
    bins: Bins
    tests: Array  # a _TEST for each node
    sets: Bytes  # (category splits, 256): 1 for the bins that go right
    # (groups, 4): trees that feed one output, filled up with empty ones. Each has its first node,
    # its end, its first row in `values` and its output.
    groups: Array
    # A row for each place that a row can end in, and a last one of zeros. Several outputs are
    # padded to whole vectors.
    values: Floats
    symmetric: bool

    def sum_leaves(self, X: Matrix, totals: Floats) -> None:
        table = np.empty((self.bins.lines.max() + 1, len(X)), np.uint8)
        bin_dense(X.dense, self.bins, table, 0)
        if X.sparse_width:
            bin_sparse(*X.arrays[1:], X.dense_width, self.bins, table, 0)
        _sum_leaves(table, *self[1:], totals)


def binned(record: Trees) -> BinnedTrees | None:
    """None if a tree's places, or a feature's thresholds, are too many to number in a byte."""
    starts = np.append(record.roots, len(record.values)).astype(np.int32)
    sizes, (flags, jumps) = np.diff(starts), record.links.T
    if (2 ** int(sizes.max() - 1) if record.symmetric else sizes.max()) > _PLACES:
        return None
    features, by_set = flags >> walk.FLAG_BITS, np.flatnonzero(flags & walk.BY_CATEGORY)
    by_cut = np.flatnonzero(flags & (walk.BY_CATEGORY | walk.SPLITS) == walk.SPLITS)
    numeric = np.unique(features[by_cut])
    numbers = record.values[by_set].astype(np.int64)
    first, counts = record.set_starts[numbers], np.diff(record.set_starts)[numbers]
    owners = np.repeat(np.arange(len(by_set)), counts)
    members = record.set_codes[np.arange(len(owners)) + (first + counts - counts.cumsum())[owners]]

    # Every threshold and every member of a set becomes an edge.
    of_feature = np.concatenate([features[by_cut], features[by_set][owners], numeric])
    edges = np.concatenate([record.values[by_cut], members, np.full(len(numeric), np.inf)])
    edges, ranks = np.unique(edges, return_inverse=True)
    keys, found = np.unique(of_feature.astype(np.int64) << 32 | ranks, return_inverse=True)
    edge_starts = np.searchsorted(keys >> 32, np.arange(features.max() + 2))
    found, is_category = found - edge_starts[of_feature] + 1, np.zeros(features.max() + 1, bool)
    is_category[features[by_set]] = True
    special = flags & walk.ZERO_IS_BLANK, flags[by_set] & walk.BLANK_RIGHT, is_category[numeric]
    if found.max(initial=0) > MAX_BINS or any(part.any() for part in (*special, np.isnan(edges))):
        return None
    bins = Bins.of(edge_starts, edges[keys & 0xFFFFFFFF], is_category, np.diff(edge_starts) > 0)

    tests = np.zeros(len(flags), _TEST)
    tests["line"], tests["members"] = np.where(flags, bins.lines[features], -1), -1
    tests["left"] = np.arange(len(flags)) + jumps - np.repeat(record.roots, sizes)
    # Subtracting 1 from a byte takes the blanks' bin round to 255, and so to the right.
    tests["shift"] = flags & walk.BLANK_RIGHT != 0
    tests["cut"][by_cut] = found[: len(by_cut)] - tests["shift"][by_cut]
    tests["members"][by_set] = np.arange(len(by_set))
    sets = np.zeros((len(by_set), _PLACES), np.uint8)
    sets[owners, found[len(by_cut) : len(by_cut) + len(owners)]] = 1
    return BinnedTrees(bins, tests, sets, *_groups_and_values(record, starts), record.symmetric)


def _groups_and_values(record: Trees, starts: Ints32) -> tuple[Array, Floats]:
    leaves, sizes = record.leaf_values, np.diff(starts)
    if record.symmetric:
        sizes = 1 << sizes - 1
    else:
        leaves = leaves[np.cumsum(record.links[:, 0] == 0) - 1]
    outputs = leaves.shape[1]
    values = np.zeros((len(leaves) + 1, -(-outputs // LANES) * LANES if outputs > 1 else 1))
    values[:-1, :outputs] = leaves
    trees = np.column_stack([starts[:-1], starts[1:], sizes.cumsum() - sizes, record.feeds])
    listed = []
    for output in np.unique(record.feeds):
        own = trees[record.feeds == output]
        listed += [own, np.tile([0, 0, len(leaves), output], (-len(own) % _TOGETHER, 1))]
    return np.vstack(listed).reshape(-1, _TOGETHER, 4), values


@kernel
def _sum_leaves(
    table: Bytes,
    tests: Array,
    sets: Bytes,
    groups: Array,
    values: Floats,
    symmetric: bool,
    totals: Floats,
) -> None:
    """Every row adds its trees in one order, so the size of a block changes no digit."""
    places, width = np.empty((_TOGETHER + 1, _BLOCK), np.uint8), values.shape[1]
    sums = np.empty((min(_BLOCK, len(totals)), max(width, totals.shape[1])))
    a, b, c, d = places[0], places[1], places[2], places[3]
    for first in range(0, len(totals), _BLOCK):
        block = totals[first : first + _BLOCK]
        for i in range(sums.size):
            sums.flat[i] = 0.0
        for trees in groups:
            for j in range(_TOGETHER):
                if len(block) == 1:
                    root, end = trees[j, 0], trees[j, 1]
                    places[j, 0] = _walk(table, first, tests, root, end, sets, symmetric)
                    continue
                own, found = tests[trees[j, 0] : trees[j, 1]], places[j][: len(block)]
                _find_leaves(table, first, own, sets, symmetric, found, places[_TOGETHER])
            A, B = values[trees[0, 2] :], values[trees[1, 2] :]
            C, D, output = values[trees[2, 2] :], values[trees[3, 2] :], unsigned(trees[0, 3])
            if width == 1:
                for i in range(len(block)):
                    pairs = A.flat[a[i]] + B.flat[b[i]], C.flat[c[i]] + D.flat[d[i]]
                    sums[i, output] += pairs[0] + pairs[1]
            for k in range(0, width if width > 1 else 0, LANES):
                for i in range(len(block)):
                    more = load(A, a[i] * width + k) + load(B, b[i] * width + k)
                    more += load(C, c[i] * width + k) + load(D, d[i] * width + k)
                    store(sums, i * width + k, load(sums, i * width + k) + more)
        for i in range(len(block)):
            for k in range(totals.shape[1]):
                block[i, k] = sums[i, k]


@subroutine(inline="llvm")
def _walk(
    table: Bytes, row: int, tests: Array, root: int, end: int, sets: Bytes, symmetric: bool
) -> int:
    """A lone row's place, from only the tests on its path."""
    node, place = root, 0
    while node < end and tests[node].line >= 0:
        test = tests[node]
        found = table[test.line, row]
        if test.members >= 0:
            side = np.int64(sets[test.members, found])
        else:
            side = np.int64(np.uint8(found - test.shift) > test.cut)
        place = int((2 * place if symmetric else np.int64(test.left)) + side)
        node = node + 1 if symmetric else root + place
    return place


@subroutine(inline="numba")
def _find_leaves(
    table: Bytes,
    first: int,
    tests: Array,
    sets: Bytes,
    symmetric: bool,
    places: Bytes,
    sides: Bytes,
) -> None:
    """In a symmetric tree, the answers to the tests are the binary digits of the leaf's number.
    In any other, children come after their parent, so one pass over the nodes moves every row."""
    for i in range(len(places)):
        places[i] = 0
    for node in range(len(tests)):
        test = tests[node]
        if test.line < 0:
            continue
        column, cut, shift = table[test.line][first:], test.cut, test.shift
        if test.members >= 0:
            members = sets[test.members]
            for i in range(len(places)):
                sides[i] = members[column[i]]
            column, cut, shift = sides, np.uint8(0), np.uint8(0)
        if symmetric:
            for i in range(len(places)):
                places[i] = 2 * places[i] + (np.uint8(column[i] - shift) > cut)
        else:
            here, left = np.uint8(node), test.left
            for i in range(len(places)):
                child = np.uint8(left + (np.uint8(column[i] - shift) > cut))
                place = places[i]
                places[i] = child if place == here else place
