"""Deal rows out to nodes, a piece at a time: first apart, into `parted`, then back into `order`.

Rows keep their order, so that reading their bins moves forward through memory.
"""

import numpy as np

from mato.core.arrays import Bytes, Ints
from mato.core.hints import keep_loops_rolled, unsigned
from mato.core.jit import subroutine
from mato.learners.trees.boosting.histogram import pack
from mato.learners.trees.boosting.state import Binned, Rows, uniform
from mato.learners.trees.growing.state import Struct


@subroutine
def sample(rows: Rows, plan: Struct, piece: Struct, totals: Ints) -> None:
    """The rows drawn for the tree go left, and the others right. The drawn rows' gradients are
    packed, and summed in `totals`."""
    start, end = piece.start, min(piece.end, plan.training_rows)
    left, right, lefts = rows.parted[0][start:], rows.parted[1][start:], 0
    key, share, size = plan.key + start, plan.subsample, piece.end - start
    if share < 1 or end < piece.end:
        for i in range(size):
            left[unsigned(lefts)] = right[unsigned(i - lefts)] = start + i
            lefts += (uniform(key + i) < share) & (start + i < end)
    else:
        lefts = size
        for i in range(size):
            left[i] = start + i
    piece.lefts = lefts
    per_gradient, per_hessian = 1 / plan.gradient_unit, 1 / plan.hessian_unit
    for k in range(len(totals)):
        g, h, total = rows.gradients[plan.output + k], rows.hessians[plan.output + k], 0
        for i in range(lefts):
            row = left[i]
            rows.table[row, k] = packed = pack(g[row] * per_gradient, h[row] * per_hessian)
            total += packed
        totals[k] = total


@subroutine
def fill_column(data: Binned, feature: int, column: Bytes) -> None:
    """Write out every row's bin of a sparse feature."""
    zero = data.features[feature].zero_bin
    for row in range(len(column)):
        column[row] = zero
    for entry in range(data.column_starts[feature], data.column_starts[feature + 1]):
        column[data.column_rows[entry]] = data.column_bins[entry]


@subroutine
def part(rows: Rows, column: Bytes, sides: Bytes, piece: Struct) -> None:
    """Each row is written to both sides, and one side moves on: there is no branch to guess."""
    keep_loops_rolled()
    order, rights = rows.order[piece.start : piece.end], unsigned(0)
    left, right = rows.parted[0][piece.start :], rows.parted[1][piece.start :]
    for i in range(len(order)):
        row = order[i]
        left[unsigned(i) - rights] = right[rights] = row
        rights += sides[column[row]]
    piece.lefts = len(order) - np.int64(rights)


@subroutine
def collect(rows: Rows, piece: Struct) -> None:
    """Move a piece's rows to their new nodes."""
    for side in range(2):
        moved = rows.parted[side][piece.start :]
        order = rows.order[piece.right_to if side else piece.left_to :]
        for i in range(piece.end - piece.start - piece.lefts if side else piece.lefts):
            order[i] = moved[i]
