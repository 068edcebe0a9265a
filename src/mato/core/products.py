"""The products behind `Matrix`: X·W and Xᵀ·R, with the dense block centred as it is read.

One output is a plain loop. Several lie side by side in a vector. Only many repay BLAS, which needs
a centred copy of the rows and then repacks it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints, Ints32
from mato.core.hints import unsigned
from mato.core.jit import kernel, subroutine
from mato.core.vectors import (
    LANES,
    Vector,
    load,
    load_where,
    multiply_add,
    repeated,
    store,
    store_where,
    where,
    within,
)

_SUMS_IN_CACHE = 2048


def dense_times(
    dense: Array, centre: Floats, weights: Floats, plus: Floats, product: Floats
) -> None:
    if weights.shape[1] == 1 and dense.flags.c_contiguous:
        _times_one(dense, centre, weights[:, 0], plus[0], product[:, 0])
    elif weights.shape[1] <= LANES and dense.strides[0] == dense.itemsize < dense.strides[1]:
        _times_by_column(dense, centre, weights, plus, product)
    elif weights.shape[1] <= LANES:
        _times_few(dense, centre, weights, plus, product)
    elif not len(centre):
        product[:] = plus
    else:
        for rows, centred in _centred_pieces(dense, centre):
            np.matmul(centred, weights, out=product[rows])
            product[rows] += plus


def add_dense_transposed(dense: Array, centre: Floats, residuals: Floats, product: Floats) -> None:
    if residuals.shape[1] == 1:
        _transposed_one(dense, centre, residuals[:, 0], product[:, 0])
    elif residuals.shape[1] <= LANES:
        _transposed_few(dense, centre, residuals, product)
    else:
        for rows, centred in _centred_pieces(dense, centre):
            product += centred.T @ residuals[rows]


def _centred_pieces(dense: Array, centre: Floats) -> Iterator[tuple[slice, Floats]]:
    """In a buffer that stays in cache."""
    if dense.dtype == np.float64 and not centre.any():
        yield slice(None), dense
        return
    pieces = threads.spans(len(dense), max(128, (1 << 15) // len(centre)))
    buffer = np.empty((-(-len(dense) // len(pieces)), len(centre)))
    for rows in pieces:
        centred = buffer[: rows.stop - rows.start]
        _subtract(dense[rows], centre, centred)
        yield rows, centred


@kernel(reorder=True)
def _subtract(dense: Array, centre: Floats, out: Floats) -> None:
    for row in range(len(dense)):
        for j in range(len(centre)):
            out[row, j] = dense[row, j] - centre[j]


@kernel(reorder=True)
def _times_one(dense: Array, centre: Floats, weights: Floats, plus: float, product: Floats) -> None:
    for row in range(len(dense)):
        total = 0.0
        for j in range(len(centre)):
            total += (dense[row, j] - centre[j]) * weights[j]
        product[row] = total + plus


@kernel
def _times_by_column(
    dense: Array, centre: Floats, weights: Floats, plus: Floats, product: Floats
) -> None:
    """For a frame, whose columns each lie in one piece. Four columns are added at a time."""
    width, outputs = weights.shape
    height = _SUMS_IN_CACHE // (outputs * LANES) * LANES
    sums, factors = np.empty((outputs, height)), np.empty((outputs, 4))
    for first in range(0, len(dense), height):
        size = min(height, len(dense) - first)
        for k in range(outputs):
            for row in range(0, size, LANES):
                store(sums, k * height + row, repeated(plus[k]))
        for j in range(0, width, 4):
            p, q, r, s = _four_from(j, width)
            for k in range(outputs):
                for i in range(4):
                    factors[k, i] = weights[j + i, k] if j + i < width else 0.0
            for row in range(0, size, LANES):
                used = within(row, size)
                a = load_where(dense[:, p], first + row, used) - centre[p]
                b = load_where(dense[:, q], first + row, used) - centre[q]
                c = load_where(dense[:, r], first + row, used) - centre[r]
                d = load_where(dense[:, s], first + row, used) - centre[s]
                for k in range(outputs):
                    some = multiply_add(a, factors[k, 0], load(sums, k * height + row))
                    some = multiply_add(c, factors[k, 2], multiply_add(b, factors[k, 1], some))
                    store(sums, k * height + row, multiply_add(d, factors[k, 3], some))
        for k in range(outputs):
            for row in range(size):
                product[unsigned(first + row), k] = sums[k, row]


@kernel(reorder=True)
def _transposed_one(dense: Array, centre: Floats, residuals: Floats, product: Floats) -> None:
    for row in range(len(dense)):
        residual = residuals[row]
        for j in range(len(centre)):
            product[j] += (dense[row, j] - centre[j]) * residual


@subroutine(inline="llvm")
def _put(array: Floats, start: int, vector: Vector) -> None:
    """`store`, cut short at the array's end. A masked store takes some processors dozens of
    cycles, so it is used only there."""
    if start + LANES <= array.size:
        store(array, start, vector)
    else:
        store_where(array, start, within(start, array.size), vector)


@subroutine(inline="llvm")
def _add(array: Floats, start: int, used: Any, vector: Vector) -> None:
    before = load_where(array, start, within(start, array.size))
    _put(array, start, before + where(used, vector, 0))


@subroutine(inline="llvm")
def _four_from(first: int, count: int) -> tuple[Any, Any, Any, Any]:
    """Four sums keep the processor busy where one would wait. The last index stands in for more."""
    last = count - 1
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return unsigned(first), unsigned(second), unsigned(third), unsigned(fourth)


@kernel
def _times_few(
    dense: Array, centre: Floats, weights: Floats, plus: Floats, product: Floats
) -> None:
    outputs = weights.shape[1]
    used = within(0, outputs)
    for first in range(0, len(dense), 4):
        p, q, r, s = _four_from(first, len(dense))
        a = b = c = d = repeated(0)
        for j in range(len(centre)):
            weight, mean = load_where(weights, j * outputs, used), repeated(centre[j])
            a = multiply_add(dense[p, j] - mean, weight, a)
            b = multiply_add(dense[q, j] - mean, weight, b)
            c = multiply_add(dense[r, j] - mean, weight, c)
            d = multiply_add(dense[s, j] - mean, weight, d)
        # In order, since each row's spare lanes run over into the next.
        intercepts = load_where(plus, 0, used)
        _put(product, first * outputs, a + intercepts)
        _put(product, (first + 1) * outputs, b + intercepts)
        _put(product, (first + 2) * outputs, c + intercepts)
        _put(product, (first + 3) * outputs, d + intercepts)


@kernel
def _transposed_few(dense: Array, centre: Floats, residuals: Floats, product: Floats) -> None:
    count, outputs = residuals.shape
    used, padded = within(0, outputs), np.zeros((len(centre), LANES))
    for first in range(0, count, 4):
        p, q, r, s = _four_from(first, count)
        a = load_where(residuals, first * outputs, used)
        b = load_where(residuals, (first + 1) * outputs, within(0, outputs * (first + 1 < count)))
        c = load_where(residuals, (first + 2) * outputs, within(0, outputs * (first + 2 < count)))
        d = load_where(residuals, (first + 3) * outputs, within(0, outputs * (first + 3 < count)))
        for j in range(len(centre)):
            mean = repeated(centre[j])
            sums = multiply_add(dense[p, j] - mean, a, load(padded, j * LANES))
            sums = multiply_add(dense[q, j] - mean, b, sums)
            sums = multiply_add(dense[r, j] - mean, c, sums)
            store(padded, j * LANES, multiply_add(dense[s, j] - mean, d, sums))
    for j in range(len(centre)):
        for k in range(outputs):
            product[j, k] += padded[j, k]


@kernel(reorder=True)
def add_sparse_times(
    indptr: Ints, indices: Ints32, data: Array, weights: Array, product: Floats
) -> None:
    outputs = weights.shape[1]
    for row in range(len(indptr) - 1):
        first, end = unsigned(indptr[row]), unsigned(indptr[row + 1])
        if outputs == 1:
            total = 0.0
            for entry in range(first, end):
                total += data[entry] * weights[np.uint32(indices[entry]), 0]
            product[row, 0] += total
            continue
        for k in range(0, outputs, LANES):
            used, sums = within(k, outputs), repeated(0)
            for entry in range(first, end):
                sums += data[entry] * load_where(weights, indices[entry] * outputs + k, used)
            _add(product, row * outputs + k, used, sums)


@kernel(reorder=True)
def add_sparse_transposed(
    indptr: Ints, indices: Ints32, data: Array, residuals: Floats, product: Floats
) -> None:
    outputs = residuals.shape[1]
    for row in range(len(indptr) - 1):
        first, end = unsigned(indptr[row]), unsigned(indptr[row + 1])
        if outputs == 1:
            residual = residuals[row, 0]
            for entry in range(first, end):
                product[np.uint32(indices[entry]), 0] += data[entry] * residual
            continue
        for k in range(0, outputs, LANES):
            used = within(k, outputs)
            some = load_where(residuals, row * outputs + k, used)
            for entry in range(first, end):
                _add(product, indices[entry] * outputs + k, used, data[entry] * some)


@kernel(reorder=True)
def add_gram_times(
    X: Any, vector: Floats, weights: Floats, centre: Floats, product: Floats
) -> None:
    """product += Σ w·(a·v)·a, over the rows a = [x − centre, 1]."""
    dense, indptr, indices, data = X
    sparse_vector, sparse_product = vector[len(centre) :], product[len(centre) :]
    constant, ones = vector[-1], 0.0
    for row in range(len(dense)):
        if not weights[row]:
            continue
        first, end, margin = unsigned(indptr[row]), unsigned(indptr[row + 1]), constant
        for j in range(len(centre)):
            margin += (dense[row, j] - centre[j]) * vector[j]
        for entry in range(first, end):
            margin += data[entry] * sparse_vector[np.uint32(indices[entry])]
        amount = weights[row] * margin
        for j in range(len(centre)):
            product[j] += (dense[row, j] - centre[j]) * amount
        for entry in range(first, end):
            sparse_product[np.uint32(indices[entry])] += data[entry] * amount
        ones += amount
    product[-1] += ones


@kernel(reorder=True)
def squared_norms(dense: Array, indptr: Ints, indices: Array, data: Array) -> Floats:
    squares = np.empty(len(dense))
    for row in range(len(dense)):
        total = 0.0
        for j in range(dense.shape[1]):
            total += np.float64(dense[row, j]) ** 2
        for entry in range(unsigned(indptr[row]), unsigned(indptr[row + 1])):
            total += np.float64(data[entry]) ** 2
        squares[row] = total
    return squares
