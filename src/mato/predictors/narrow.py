"""The nearest centre of rows that have few columns, by the exact formula, eight rows at a time.

For so few, Σ(x − c)² costs less than setting up the matrix product in `nearest`.
"""

import numpy as np

from mato.core.arrays import Array, Floats, Ints, Ints32
from mato.core.hints import unsigned
from mato.core.jit import kernel
from mato.core.vectors import LANES, load, multiply_add, repeated, store, where

_TILE = 128  # rows whose columns stay in the fastest cache
_WIDEST, _MOST_TERMS = 16, 256


def suits(dense: Array, centres: Floats) -> bool:
    return dense.shape[1] == centres.shape[1] <= _WIDEST and centres.size <= _MOST_TERMS


@kernel
def search(
    dense: Array, rows: Ints, centres: Floats, labels: Ints32, upper: Floats, lower: Floats
) -> None:
    """As `nearest.search`. If `upper` is empty, only the labels are written."""
    count, width = centres.shape
    columns = np.zeros((width, _TILE))
    bests, seconds, whiches = np.empty(_TILE), np.empty(_TILE), np.empty(_TILE)
    for first in range(0, len(rows), _TILE):
        size = min(_TILE, len(rows) - first)
        for j in range(width):
            for i in range(size):
                columns[j, i] = dense[unsigned(rows[unsigned(first + i)]), j]
        for i in range(0, size, LANES):
            best = second = repeated(np.inf)
            which = repeated(0)
            for c in range(count):
                squares = repeated(0)
                for j in range(width):
                    gap = load(columns, j * _TILE + i) - centres[c, j]
                    squares = multiply_add(gap, gap, squares)
                nearer = squares < best
                second = where(nearer, best, where(squares < second, squares, second))
                best, which = where(nearer, squares, best), where(nearer, c, which)
            store(bests, i, best)
            store(seconds, i, second)
            store(whiches, i, which)
        for i in range(size):
            labels[unsigned(rows[unsigned(first + i)])] = np.int32(whiches[i])
        if len(upper):
            for i in range(size):  # apart from the writes, so that it vectorises
                bests[i], seconds[i] = np.sqrt(bests[i]), np.sqrt(seconds[i])
            for i in range(size):
                row = unsigned(rows[unsigned(first + i)])
                upper[row], lower[row] = bests[i], seconds[i]


def nearest(dense: Array, centres: Floats) -> Ints32:
    labels, nothing = np.empty(len(dense), np.int32), np.empty(0)
    search(dense, np.arange(len(dense)), centres, labels, nothing, nothing)
    return labels
