"""The Gram matrix BᵀB of the rows B = √w · [x − shift, y − shift, 1], without ever holding B.

BLAS spends most of its time repacking a narrow matrix. Here a few shifted rows stay in the
fastest cache, and each small tile of the lower triangle is summed in registers.
"""

import numpy as np

from mato.core.arrays import Array, Floats
from mato.core.jit import kernel, subroutine
from mato.core.vectors import LANES, SUMS_IN_REGISTERS, load, multiply_add, repeated, store

WIDEST = 128  # beyond this, BLAS is the faster
_BUFFER_CELLS = 3584  # 28 KB


@kernel
def narrow_gram(dense: Array, target: Floats, weights: Floats, shift: Floats) -> Floats:
    """Only the lower triangle is filled, and it is padded to whole tiles."""
    padded = (len(shift) // LANES + 1) * LANES
    buffer, lower = _aligned(min(64, _BUFFER_CELLS // padded), padded), _aligned(padded, padded)
    done = int(np.int64(0))  # not a constant, for which Numba would compile `shift_rows` again
    while done < len(dense):
        done, filled = shift_rows(dense, target, weights, shift, done, buffer)
        for i in range(0, len(shift) + 1, SUMS_IN_REGISTERS):
            for j in range(0, i + 1, LANES):
                _add_tile(buffer, filled, i, j, lower)
    return lower


@kernel
def _aligned(rows: int, width: int) -> Floats:
    """Zeros whose tiles each start on a cache line."""
    cells = np.zeros(rows * width + LANES)
    first = -np.int64(cells.ctypes.data) // 8 % LANES
    return cells[first : first + rows * width].reshape(rows, width)


@kernel
def shift_rows(
    dense: Array, target: Floats, weights: Floats, shift: Floats, row: int, out: Floats
) -> tuple[int, int]:
    """Fill `out` with √w · [x − shift, y − shift, 1], from `row` on. A row of no weight adds
    nothing, and is passed over. Returns the next row, and how many were filled."""
    width, filled = dense.shape[1], 0
    while row < len(dense) and filled < len(out):
        if weights[row]:
            root, source, place = np.sqrt(weights[row]), np.uint64(row), np.uint64(filled)
            for j in range(width):
                out[place, j] = root * (dense[source, j] - shift[j])
            for j in range(target.shape[1]):
                out[place, width + j] = root * (target[source, j] - shift[width + j])
            out[place, len(shift)] = root
            filled += 1
        row += 1
    return row, filled


@subroutine(inline="llvm")
def _add_tile(buffer: Floats, rows: int, i: int, j: int, total: Floats) -> None:
    """total[i:i+n, j:j+8] += buffer[:rows, i:i+n]ᵀ · buffer[:rows, j:j+8], where n is 4 or 8."""
    width = buffer.shape[1]
    a = b = c = d = e = f = g = h = repeated(0)  # the tile's lines, each in a register
    for row in range(rows):
        left, right = buffer[row, i:], load(buffer, row * width + j)
        a, b = multiply_add(left[0], right, a), multiply_add(left[1], right, b)
        c, d = multiply_add(left[2], right, c), multiply_add(left[3], right, d)
        if SUMS_IN_REGISTERS == 8:
            e, f = multiply_add(left[4], right, e), multiply_add(left[5], right, f)
            g, h = multiply_add(left[6], right, g), multiply_add(left[7], right, h)
    lines = a, b, c, d, e, f, g, h
    for line in range(SUMS_IN_REGISTERS):
        cell = (i + line) * width + j
        store(total, cell, load(total, cell) + lines[line])
