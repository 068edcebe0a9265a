"""Kernels that walk rows down trees. `trees.Trees` describes the arrays."""

from typing import Any

import numpy as np

from mato.core.arrays import Array, Floats, Floats32, Ints, Ints32
from mato.core.hints import prefetch, rarely, unsigned
from mato.core.jit import Function, uncounted

# A node's test is its feature shifted left by FLAG_BITS, plus these flags. A leaf's is 0.
SPLITS = 1
BLANK_RIGHT = 2
BY_CATEGORY = 4
ZERO_IS_BLANK = 8
FLAG_BITS = 4

_LANES = 256  # walks in flight: enough to hide a cache miss, few enough for their rows to stay
_STRIDE = 4  # steps between clearing away the walks that have ended
_NODES_A_GROUP = 1 << 15  # small trees that stay in cache together, while the rows pass them
_NODES_IN_CACHE = 1 << 17
_NARROW = 64  # columns, so few that a walk reads from most of a row's cache lines

# A sketch of a node is half its size, and settles nearly every step. Rounding to single precision
# keeps order, so only a value that rounds to the bar itself, or a blank, needs the node.
_SKETCH = np.dtype([("bar", np.float32), ("feature", np.uint16), ("jump", np.uint16)])
_SKETCH_LIMIT = 1 << 16

Nodes = tuple[Ints32, Floats, Ints32, Ints32]  # flat links, values, set_starts, set_codes


def _inlined(function: Function) -> Function:
    return uncounted(function, forceinline=True, no_cpython_wrapper=True)


def new_sketches(largest_tree: int) -> Array:
    return np.empty(largest_tree and max(largest_tree, _NODES_A_GROUP), _SKETCH)


def new_lanes() -> Array:
    """For each walk in flight: its node, where its row starts, which walk it is, and its leaf."""
    return np.empty((4, _LANES), np.uint32)


@_inlined
def _in_set(code: float, set_codes: Ints32, first: int, end: int) -> bool:
    """Binary search, with no branch on the comparison."""
    size = end - first
    while size > 1:
        half = size >> 1
        first += half * (set_codes[unsigned(first + half)] <= code)
        size -= half
    return set_codes[unsigned(first)] == code


@_inlined
def _goes_right(x: float, test: int, value: float, set_starts: Ints32, set_codes: Ints32) -> int:
    """The one rule: right if x > threshold or x is in the set; a blank takes its own side."""
    right = x > value
    if test & BY_CATEGORY:
        right = _in_set(x, set_codes, set_starts[int(value)], set_starts[int(value) + 1])
    blank = (x != x) | ((x == 0) & (test & ZERO_IS_BLANK != 0))
    return ((blank & (test & BLANK_RIGHT != 0)) | (right & (not blank))) & test


@_inlined
def _step(node: Any, cells: Array, row_start: Any, nodes: Nodes) -> Any:
    """A step has no branch: the children are adjacent, and a leaf steps to itself."""
    links, values, set_starts, set_codes = nodes
    test, jump = links[node + node], links[node + node + unsigned(1)]
    x = cells[row_start + unsigned(test >> FLAG_BITS)]
    return node + unsigned(jump + _goes_right(x, test, values[node], set_starts, set_codes))


@_inlined
def _quick_step(node: Any, cells: Array, row_start: Any, nodes: Nodes, sketches: Array) -> Any:
    sketch = sketches[node]
    x = np.float32(cells[row_start + sketch.feature])
    if rarely(not ((sketch.bar < x) | (sketch.bar > x))):
        return _step(node, cells, row_start, nodes)
    return node + sketch.jump + unsigned(not sketch.bar >= x)


@uncounted
def _sketch(nodes: Nodes, sketches: Array) -> None:
    """No value passes a leaf's bar. A bar of NaN, which settles nothing, is for what won't fit."""
    links, values = nodes[0], nodes[1]
    for node in range(len(sketches)):
        test, jump, sketch = links[2 * node], links[2 * node + 1], sketches[node]
        feature, is_plain = test >> FLAG_BITS, test & (BY_CATEGORY | ZERO_IS_BLANK) == 0
        fits = is_plain & ((feature | jump) < _SKETCH_LIMIT)
        bar = values[node] if fits else np.nan
        sketch.bar = bar if test else np.inf
        sketch.feature, sketch.jump = feature * fits, min(jump, _SKETCH_LIMIT - 1)


@uncounted
def _descend(cells: Array, nodes: Nodes, sketches: Array, lanes: Array, active: int) -> None:
    """Take `active` walks to their leaves, side by side, so that none waits for memory alone."""
    at, row_starts, walker, leaves = lanes[0], lanes[1], lanes[2], lanes[3]
    for lane in range(active):
        walker[lane] = lane
    at_hand = 0 < len(sketches) <= _NODES_IN_CACHE
    while active:
        for _ in range(_STRIDE // 2 if at_hand else _STRIDE):
            for lane in range(active):
                node, start = unsigned(at[lane]), unsigned(row_starts[lane])
                if not len(sketches):
                    at[lane] = node = _step(node, cells, start, nodes)
                    prefetch(nodes[0], node + node)
                    prefetch(nodes[1], node)
                    continue
                node = _quick_step(node, cells, start, nodes, sketches)
                if at_hand:
                    node = _quick_step(node, cells, start, nodes, sketches)
                else:
                    prefetch(sketches, node)
                at[lane] = node
        kept = 0
        for lane in range(active):
            node, start, who, place = at[lane], row_starts[lane], walker[lane], unsigned(kept)
            leaves[who] = node
            at[place], row_starts[place], walker[place] = node, start, who
            kept += (sketches[node].jump if len(sketches) else nodes[0][unsigned(2 * node)]) != 0
        active = kept


@uncounted
def add_leaves(
    cells: Array,
    lanes: Array,
    room: Array,
    nodes: Nodes,
    bounds: Ints32,
    feeds: Ints32,
    mixtures: Floats32,
    totals: Floats,
) -> None:
    """totals[row, feeds[tree]] += the row's leaf, or totals[row] += the leaf's class shares.

    Many rows go through one tree at a time; a few rows go through many trees at once. Either
    way a row adds its trees in order, so batching changes no digit. `bounds` are the roots and
    the end of the last tree. With no `room`, nothing is sketched.
    """
    count, first, classes = len(totals), 0, mixtures.shape[1]
    width, together = len(cells) // max(1, count), max(1, _LANES // max(1, count))
    while first < len(feeds):
        base, end = bounds[first], first + 1
        while end < len(feeds) and (bounds[end + 1] - base <= _NODES_A_GROUP or not len(room)):
            end += 1
        group = nodes[0][2 * base :], nodes[1][base:], nodes[2], nodes[3]
        sketches = room[: bounds[end] - base]
        _sketch(group, sketches)
        for first_row in range(0, count, _LANES):
            rows = min(_LANES, count - first_row)
            coming = (first_row + rows) * width
            for cell in range(coming, coming + rows * width * (width <= _NARROW), 8):
                prefetch(cells, cell)
            for first_tree in range(first, end, together):
                trees = min(together, end - first_tree)
                for tree in range(trees):
                    root = bounds[first_tree + tree] - base
                    for row in range(rows):
                        lanes[0, unsigned(tree * rows + row)] = root
                        lanes[1, unsigned(tree * rows + row)] = (first_row + row) * width
                _descend(cells, group, sketches, lanes, trees * rows)
                for tree in range(trees):
                    output = unsigned(feeds[first_tree + tree])
                    for row in range(rows):
                        value = group[1][lanes[3, unsigned(tree * rows + row)]]
                        place = unsigned(first_row + row)
                        if classes == 0:
                            totals[place, output] += value
                        elif value < classes:
                            totals[place, unsigned(int(value))] += 1.0
                        else:
                            for k in range(classes):
                                totals[place, k] += mixtures[unsigned(int(value) - classes), k]
        first = end


@uncounted
def follow_paths(
    dense: Array, nodes: Nodes, roots: Ints32, means: Floats, parts: Floats, leaves: Ints32
) -> None:
    """Note each row's leaves, and credit each split's feature with mean(child) − mean(node).

    Nothing is credited if `means` is empty.
    """
    links, values, set_starts, set_codes = nodes
    for tree in range(len(roots)):
        for row in range(len(dense)):
            node = np.int64(roots[tree])
            while links[2 * node]:
                test, jump = links[2 * node], links[2 * node + 1]
                x = dense[row, test >> FLAG_BITS]
                child = node + jump + _goes_right(x, test, values[node], set_starts, set_codes)
                if len(means):
                    parts[row, test >> FLAG_BITS] += means[child] - means[node]
                node = child
            leaves[row, tree] = node


@uncounted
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


@uncounted
def scatter(indptr: Ints, indices: Ints32, data: Array, into: Floats, at: int, erase: bool) -> None:
    """Write sparse rows into the columns of `into` from `at` on, or erase them again."""
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            into[row, at + indices[entry]] = 0.0 if erase else data[entry]
