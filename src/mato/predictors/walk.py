"""Kernels that walk rows down trees. `trees.Trees` describes the arrays."""

import numpy as np

from mato.core.arrays import Array, Floats, Floats32, Ints, Ints32
from mato.core.hints import prefetch, unsigned
from mato.core.jit import kernel, subroutine

# A node's test is its feature shifted left by FLAG_BITS, plus these flags. A leaf's is 0.
SPLITS = 1
BLANK_RIGHT = 2
BY_CATEGORY = 4
ZERO_IS_BLANK = 8
FLAG_BITS = 4

_LANES = 256  # walks in flight: enough to hide a cache miss, few enough for their rows to stay
_PATHS = 16  # walks that are explained together; more would wait longer for the deepest
_NODES_IN_CACHE = 1 << 14  # of one tree; fetching fewer ahead costs more than it saves
_STRIDE = 4  # steps between clearing away the walks that have ended

Nodes = tuple[Ints32, Floats, Ints32, Ints32]  # flat links, values, set_starts, set_codes


def new_lanes() -> Array:
    """For each walk in flight: its node, where its row starts, which walk it is, and its leaf."""
    return np.empty((4, _LANES), np.uint32)


@subroutine(inline="llvm")
def _in_set(code: float, set_codes: Ints32, first: int, end: int) -> bool:
    """Binary search, with no branch on the comparison."""
    size = end - first
    while size > 1:
        half = size >> 1
        first += half * (set_codes[unsigned(first + half)] <= code)
        size -= half
    return set_codes[unsigned(first)] == code


@subroutine(inline="llvm")
def _goes_right(x: float, test: int, value: float, set_starts: Ints32, set_codes: Ints32) -> int:
    """The one rule: right if x > threshold or x is in the set; a blank takes its own side."""
    right = x > value
    if test & BY_CATEGORY:
        right = _in_set(x, set_codes, set_starts[int(value)], set_starts[int(value) + 1])
    blank = (x != x) | ((x == 0) & (test & ZERO_IS_BLANK != 0))
    return ((blank & (test & BLANK_RIGHT != 0)) | (right & (not blank))) & test


@subroutine
def _descend(
    cells: Array,
    height: int | None,
    nodes: Nodes,
    plain: bool,
    is_large: bool,
    lanes: Array,
    active: int,
) -> None:
    """Take `active` walks to their leaves, side by side, so that none waits for memory alone.

    A step has no branch: the children are adjacent, and a leaf steps to itself. `plain`
    promises that no blank, category or zero needs the full rule.
    """
    links, values, set_starts, set_codes = nodes
    at, row_start, walker, leaves = lanes[0], lanes[1], lanes[2], lanes[3]
    for lane in range(active):
        walker[lane] = lane
    while active:
        for _ in range(_STRIDE):
            for lane in range(active):
                node = np.int64(at[lane])
                test, jump = links[unsigned(2 * node)], links[unsigned(2 * node + 1)]
                offset = (test >> FLAG_BITS) * (1 if height is None else height)
                x = cells[unsigned(row_start[lane] + offset)]
                value = values[unsigned(node)]
                if plain:
                    at[lane] = node = node + jump + ((x > value) & test)
                    if is_large:
                        prefetch(links, 2 * node)
                        prefetch(values, node)
                else:
                    at[lane] = node + jump + _goes_right(x, test, value, set_starts, set_codes)
        kept = 0
        for lane in range(active):
            node, start, who = at[lane], row_start[lane], walker[lane]
            leaves[who] = node
            at[unsigned(kept)], row_start[unsigned(kept)], walker[unsigned(kept)] = node, start, who
            kept += links[unsigned(2 * np.int64(node))] & SPLITS
        active = kept


@kernel(allocates=False)
def add_leaves(
    cells: Array,
    height: int | None,
    lanes: Array,
    nodes: Nodes,
    plain: bool,
    roots: Ints32,
    feeds: Ints32,
    mixtures: Floats32,
    totals: Floats,
) -> None:
    """totals[row, feeds[tree]] += the row's leaf, or totals[row] += the leaf's class shares.

    `cells` holds one row after another or, given their `height`, one column after another.
    Many rows go through one tree while it is in cache; a few rows go through many trees at
    once. Either way a row adds its trees in order, so batching changes no digit.
    """
    count, values, classes = len(totals), nodes[1], mixtures.shape[1]
    width = len(cells) // max(1, count) if height is None else 1
    is_large = len(values) > _NODES_IN_CACHE * len(roots)
    together = max(1, _LANES // max(1, count))
    for first_tree in range(0, len(feeds), together):
        trees = min(together, len(feeds) - first_tree)
        for first_row in range(0, count, _LANES):
            rows = min(_LANES, count - first_row)
            for tree in range(trees):
                root = roots[first_tree + tree]
                for row in range(rows):
                    lanes[0, unsigned(tree * rows + row)] = root
                    lanes[1, unsigned(tree * rows + row)] = (first_row + row) * width
            _descend(cells, height, nodes, plain, is_large, lanes, trees * rows)
            for tree in range(trees):
                output = unsigned(feeds[first_tree + tree])
                for row in range(rows):
                    value = values[lanes[3, unsigned(tree * rows + row)]]
                    place = unsigned(first_row + row)
                    if classes == 0:
                        totals[place, output] += value
                    elif value < classes:
                        totals[place, unsigned(int(value))] += 1.0
                    else:
                        for k in range(classes):
                            totals[place, k] += mixtures[unsigned(int(value) - classes), k]


@kernel
def follow_paths(
    dense: Array, nodes: Nodes, roots: Ints32, means: Floats, parts: Floats, leaves: Ints32
) -> None:
    """Credit each split's feature with mean(child) − mean(node), or, if `means` is empty, note
    each row's leaves. A few rows step together, and one that is in its leaf steps to itself."""
    links, values, set_starts, set_codes = nodes
    at = np.empty(_PATHS, np.int64)
    for tree in range(len(roots)):
        for first in range(0, len(dense), _PATHS):
            rows, credits, moved = dense[first : first + _PATHS], parts[first:], 1
            for row in range(len(rows)):
                at[row] = roots[tree]
            while moved:
                moved = 0
                for row in range(len(rows)):
                    node = at[row]
                    test, jump = links[unsigned(2 * node)], links[unsigned(2 * node + 1)]
                    feature, value = unsigned(test >> FLAG_BITS), values[unsigned(node)]
                    right = _goes_right(rows[row, feature], test, value, set_starts, set_codes)
                    at[row] = child = node + jump + right
                    moved |= links[unsigned(2 * child)]
                    if len(means):
                        credits[row, feature] += means[unsigned(child)] - means[unsigned(node)]
            for row in range(0 if len(means) else len(rows)):
                leaves[first + row, tree] = at[row]


@kernel(allocates=False)
def node_means(
    nodes: Nodes, covers: Floats32, mixtures: Floats32, output: int, means: Floats
) -> None:
    """Each node's value for one output: the mean of its children's, weighted by their cover."""
    links, values, classes = nodes[0], nodes[1], mixtures.shape[1]
    for node in range(len(values) - 1, -1, -1):
        if links[2 * node]:
            left = node + links[2 * node + 1]
            cover = np.float64(covers[left]) + covers[left + 1]
            rightward = covers[left + 1] / cover if cover > 0 else 0.5
            means[node] = means[left] + rightward * (means[left + 1] - means[left])
        elif classes == 0:
            means[node] = values[node]
        elif values[node] < classes:
            means[node] = values[node] == output
        else:
            means[node] = mixtures[int(values[node]) - classes, output]


@kernel(allocates=False)
def scatter(indptr: Ints, indices: Ints32, data: Array, into: Floats, at: int, erase: bool) -> None:
    """Write sparse rows into the columns of `into` from `at` on, or erase them again."""
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            into[row, at + indices[entry]] = 0.0 if erase else data[entry]
