"""Sum the gradients and Hessians of a node's rows in each bin of each feature.

A row's gradient and Hessian are rounded to integers and packed into the two halves of an int64.
An update is then one addition, sums are exact in any order, and so is the subtraction that gives
the larger child's histogram. Histograms are cumulative: a cell holds all that a cut sends left.
"""

import numpy as np

from mato.core.arrays import Array, Ints, Ints32
from mato.core.hints import prefetch, unsigned
from mato.core.jit import subroutine
from mato.learners.trees.boosting.state import FITTED, Binned, Rows, Tree

UNITS = 2.0**30  # in the sum of all rows' |gradients|, or Hessians; half the range, for rounding
_BLOCK = 2048  # rows that stay in cache for the next four features
_SCATTERED = 12  # a node with fewer than one row in this many reads the table by row
_AHEAD = 16  # rows between asking for a row's bins and using them


@subroutine(inline="llvm")
def pack(gradient: float, hessian: float) -> int:
    return int((np.int64(np.int32(np.rint(gradient))) << 32) + np.int32(np.rint(hessian)))


@subroutine(inline="llvm")
def gradient_of(packed: int) -> int:
    return packed >> 32


@subroutine(inline="llvm")
def hessian_of(packed: int) -> int:
    return packed & 0xFFFFFFFF


@subroutine
def build(data: Binned, rows: Rows, tree: Tree, node: int, features: Ints32) -> None:
    """Make a node's histograms, and take them from its parent's to leave its sibling's.

    The features are all dense, or all the sparse ones.
    """
    start, end = tree.spans[node, FITTED, 0], tree.spans[node, FITTED, 1]
    is_sparse, parent = data.features[features[0]].line < 0, tree.nodes[node].parent
    for k in range(len(rows.gathered)):
        cells, packed = tree.histograms[tree.nodes[node].slot, k], rows.gathered[k][start:end]
        for feature in features:
            own = cells[data.features[feature].cell :]
            for b in range(data.features[feature].bins):
                own[b] = 0
        if is_sparse:
            _add_sparse(data, rows.order[start:end], packed, cells)
        else:
            _add_dense(data, rows.order[start:end], packed, features, cells)
        for feature in features:
            about, total = data.features[feature], 0
            own = cells[about.cell : about.cell + about.bins]
            if is_sparse:  # the rows that have no entry hold 0
                absent = tree.totals[node, k]
                for b in range(len(own)):
                    absent -= own[b]
                own[about.zero_bin] += absent
            for b in range(len(own)):
                own[b] = total = total + own[b]
            if parent >= 0:
                sibling = tree.histograms[tree.nodes[parent].slot, k][about.cell :]
                for b in range(len(own)):
                    sibling[b] -= own[b]


@subroutine(inline="numba")
def _add_dense(data: Binned, order: Array, packed: Ints, features: Ints32, cells: Ints) -> None:
    """Four features in each pass over the rows, which share the loads of the row and its sums."""
    lines, length = data.by_column.shape
    by_row = len(data.by_row) > 0 and len(order) * _SCATTERED < length
    table = (data.by_row if by_row else data.by_column).reshape(lines * length)
    row_step, line_step = (unsigned(lines), 1) if by_row else (unsigned(1), length)
    for first in range(0, len(order), _BLOCK):
        some, sums = order[first : first + _BLOCK], packed[first : first + _BLOCK]
        for j in range(0, len(features) - 3, 4):
            a, b = data.features[features[j]], data.features[features[j + 1]]
            c, d = data.features[features[j + 2]], data.features[features[j + 3]]
            bins_a, bins_b = table[a.line * line_step :], table[b.line * line_step :]
            bins_c, bins_d = table[c.line * line_step :], table[d.line * line_step :]
            cells_a, cells_b = cells[a.cell :], cells[b.cell :]
            cells_c, cells_d = cells[c.cell :], cells[d.cell :]
            for i in range(len(some)):
                if by_row:
                    prefetch(bins_d, some[unsigned(min(i + _AHEAD, len(some) - 1))] * lines)
                at, value = some[i] * row_step, sums[i]
                in_a, in_b, in_c, in_d = bins_a[at], bins_b[at], bins_c[at], bins_d[at]
                cells_a[in_a] += value
                cells_b[in_b] += value
                cells_c[in_c] += value
                cells_d[in_d] += value
        for feature in features[len(features) & ~3 :]:
            a = data.features[feature]
            bins_a, cells_a = table[a.line * line_step :], cells[a.cell :]
            for i in range(len(some)):
                cells_a[bins_a[some[i] * row_step]] += sums[i]


@subroutine(inline="numba")
def _add_sparse(data: Binned, order: Array, packed: Ints, cells: Ints) -> None:
    """The cells of features that the tree has not drawn are added to as well, and never read."""
    for i in range(len(order)):
        value = packed[i]
        for entry in range(data.row_starts[order[i]], data.row_starts[order[i] + 1]):
            cells[data.row_cells[unsigned(entry)]] += value
