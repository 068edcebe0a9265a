"""The Gram matrix BᵀB of the rows B = √w · [x − shift, y − shift, 1], without ever holding B.

BLAS spends most of its time repacking a narrow matrix. Here a few shifted rows stay in the
fastest cache, and each 8 × 8 tile of the lower triangle is summed in registers.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mato.core.arrays import Array, Floats
from mato.core.jit import kernel

WIDEST = 128  # beyond this, BLAS is the faster
_TILE = 8
_BUFFER_CELLS = 3584  # 28 KB


def narrow_gram(dense: Array, target: Floats, weights: Floats, shift: Floats) -> Floats:
    width = len(shift) + 1
    padded = -(-width // _TILE) * _TILE
    buffer, lower = _aligned(min(64, _BUFFER_CELLS // padded), padded), _aligned(padded, padded)
    _add_rows(dense, target, weights, shift, buffer, lower)
    lower = lower[:width, :width]
    return np.where(np.tri(width, dtype=bool), lower, lower.T)


def _aligned(rows: int, width: int) -> Floats:
    """Zeros whose tiles each start on a cache line."""
    cells = np.zeros(rows * width + _TILE)
    first = -cells.__array_interface__["data"][0] // 8 % _TILE
    return cells[first : first + rows * width].reshape(rows, width)


@kernel
def shift_rows(dense: Array, target: Floats, weights: Floats, shift: Floats, out: Floats) -> None:
    """out = √w · [x − shift, y − shift, 1]"""
    width = dense.shape[1]
    for row in range(len(dense)):
        root = np.sqrt(weights[row])
        for j in range(width):
            out[row, j] = root * (dense[row, j] - shift[j])
        for j in range(target.shape[1]):
            out[row, width + j] = root * (target[row, j] - shift[width + j])
        out[row, len(shift)] = root


@kernel
def _add_rows(
    dense: Array, target: Floats, weights: Floats, shift: Floats, buffer: Floats, lower: Floats
) -> None:
    for start in range(0, len(dense), len(buffer)):
        stop = min(start + len(buffer), len(dense))
        shift_rows(dense[start:stop], target[start:stop], weights[start:stop], shift, buffer)
        for i in range(0, len(lower), _TILE):
            for j in range(0, i + 1, _TILE):
                _add_tile(buffer, stop - start, i, j, lower)


@intrinsic  # type: ignore[untyped-decorator]
def _add_tile(_: Any, buffer: Any, rows: Any, i: Any, j: Any, total: Any) -> Any:
    """for row in buffer[:rows]: total[i:i+8, j:j+8] += outer(row[i:i+8], row[j:j+8])

    Numba cannot keep an array in registers, so this spells the loop out in vectors of 8.
    """

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        buffer, rows, i, j, total = arguments
        view = context.make_array(signature.args[0])
        buffer, total = view(context, code, buffer), view(context, code, total)
        width, vector = code.extract_value(buffer.shape, 1), ir.VectorType(ir.DoubleType(), _TILE)
        lines = [code.add(i, i.type(k)) for k in range(_TILE)]

        def cell(array: Any, row: Any, column: Any) -> Any:
            return code.gep(array.data, [code.add(code.mul(row, width), column)])

        def eight(array: Any, row: Any) -> Any:
            return code.bitcast(cell(array, row, j), vector.as_pointer())

        def repeated(number: Any) -> Any:
            first = code.insert_element(vector(None), number, ir.IntType(32)(0))
            return code.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _TILE)(None))

        sums = [cgutils.alloca_once_value(code, vector(None)) for _ in lines]
        with cgutils.for_range(code, rows) as loop:
            right = code.load(eight(buffer, loop.index), align=8)
            for line, each in zip(lines, sums, strict=True):
                left = repeated(code.load(cell(buffer, loop.index, line)))
                product = code.fmul(left, right, flags=["contract"])
                code.store(code.fadd(code.load(each), product, flags=["contract"]), each)
        for line, each in zip(lines, sums, strict=True):
            place = eight(total, line)
            code.store(code.fadd(code.load(place, align=8), code.load(each)), place, align=8)
        return context.get_dummy_value()

    return types.none(buffer, types.intp, types.intp, types.intp, total), generate
