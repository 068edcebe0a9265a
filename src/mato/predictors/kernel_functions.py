"""Kernel functions, computed a tile at a time: one matrix product, then one vectorised pass."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from mato.core.arrays import Array, Floats, Ints, Ints32, sealed
from mato.core.exponentials import exp2, exp_series
from mato.core.frozen import Frozen
from mato.core.jit import kernel
from mato.core.matrix import Matrix
from mato.core.products import squared_norms

KINDS = ("linear", "rbf", "poly")
_LINEAR, _RBF, _POLY = range(3)

_TILE_BYTES = 1 << 19  # half of a core's second-level cache
_SERIES_32, _SERIES_64 = exp_series(6, np.float32), exp_series(11)
_LEAST_POWER = -80.0  # as good as 0, yet far from the slow subnormal numbers
_LARGEST_SAFE_POWER = 1e6  # beyond it, float64 keeps under ten digits of a difference


@dataclass(frozen=True)
class KernelRows:
    """Rows made ready for a kernel function: shifted, in one precision, with their lengths."""

    X: Matrix
    squares: Array  # ‖x‖²

    @classmethod
    def of(cls, X: Matrix, shift: Floats, dtype: Any = np.float64) -> Self:
        """The dense block takes the width of `shift`, whichever way `X` was laid out."""
        X = with_dense_width(X, len(shift))
        dense = np.subtract(X.dense, shift, out=np.empty(X.dense.shape, dtype), casting="unsafe")
        stored = slice(X.indptr[0], X.indptr[-1])
        entries = sealed(X.indptr - X.indptr[0]), X.indices[stored], sealed(X.data[stored], dtype)
        shifted = Matrix(sealed(dense), *entries, X.sparse_width)
        return cls(shifted, sealed(squared_norms(*shifted.arrays), dtype))

    def __len__(self) -> int:
        return len(self.squares)

    def __getitem__(self, rows: slice | Array) -> Self:
        X = self.X
        if isinstance(rows, slice) or X.sparse_width:
            return type(self)(X[rows], sealed(self.squares[rows]))
        dense = sealed(X.dense.take(rows, axis=0))
        few = Matrix(dense, sealed(np.zeros(len(rows) + 1, np.int64)), X.indices, X.data, 0)
        return type(self)(few, sealed(self.squares[rows]))

    @property
    def arrays(self) -> tuple[Array, ...]:
        return (*self.X.arrays, self.squares)

    @cached_property
    def columns(self) -> tuple[Ints, Ints32, Array]:
        """The sparse block by columns: for each feature, the rows that have it."""
        if not self.X.sparse_width:
            return self.X.arrays[1:]
        block = self.X.csr().tocsc()
        return sealed(block.indptr, np.int64), sealed(block.indices, np.int32), sealed(block.data)


def with_dense_width(X: Matrix, width: int) -> Matrix:
    """The same values, with the first `width` features in the dense block."""
    if X.dense_width == width:
        return X
    if X.width == width:
        return Matrix.of(X.all_dense())
    entries = X.all_sparse()
    return Matrix.beside(entries[:, :width].toarray(), entries[:, width:])


class KernelFunction(Frozen, frozen=True, tag="Similarity"):
    """k(x, z): x·z if "linear", exp(−γ‖x − z‖²) if "rbf", (γ x·z + coef0)^degree if "poly"."""

    kind: str
    gamma: float
    degree: int
    coef0: float

    def shift(self, centre: Floats) -> Floats:
        """What to take from the dense features, so that x·z does not drown their differences.

        A shift changes no distance, and only the intercept of a linear machine. It would
        change a polynomial.
        """
        return np.zeros_like(centre) if self.kind == "poly" else centre

    @cached_property
    def _formula(self) -> tuple[int, float, int, float]:
        return KINDS.index(self.kind), float(self.gamma), int(self.degree), float(self.coef0)

    def between(self, sources: KernelRows, targets: KernelRows, out: Array | None = None) -> Array:
        """k for every pair: (sources, targets)."""
        if out is None:
            out = np.empty((len(sources), len(targets)), targets.squares.dtype)
        _fill(self._formula, sources.arrays, targets.arrays, targets.columns, 0, out)
        return out

    def sums(
        self, sources: KernelRows, weights: Array, groups: Ints, targets: KernelRows
    ) -> Floats:
        """Σₛ weights[s, o]·k(s, t) over each group of sources: (groups, outputs, targets).

        Group g is the sources from `groups[g]` up to `groups[g + 1]`. The kernel values are
        used while in cache and never stored, so `targets` should be a few hundred rows.
        """
        totals = np.zeros((len(groups) - 1, weights.shape[1], len(targets)))
        if self.kind == "linear" and not sources.X.sparse_width:
            for total, start, stop in zip(totals, groups, groups[1:], strict=False):
                total += (weights[start:stop].T @ sources.X.dense[start:stop]) @ targets.X.dense.T
            return totals
        # Wide rows repay a tile that outgrows the cache: BLAS repacks them for each one.
        height = max(
            _TILE_BYTES // (targets.squares.nbytes or 1), min(sources.X.dense_width, 1024), 8
        )
        tile = np.empty((min(height, len(sources) + 1), len(targets)), targets.squares.dtype)
        points = sources.arrays, targets.arrays, targets.columns
        _add_sums(self._formula, *points, sealed(weights, tile.dtype), sealed(groups), tile, totals)
        return totals


@kernel(reorder=True)
def _add_sums(
    formula: Any,
    sources: Any,
    targets: Any,
    columns: Any,
    weights: Array,
    groups: Ints,
    tile: Array,
    totals: Floats,
) -> None:
    outputs, width = totals.shape[1:]
    product = np.empty((outputs, width), tile.dtype)
    for group in range(len(totals)):
        for start in range(groups[group], groups[group + 1], len(tile)):
            height = min(len(tile), groups[group + 1] - start)
            _fill(formula, sources, targets, columns, start, tile[:height])
            if outputs == 1:
                for s in range(height):
                    weight = weights[start + s, 0]
                    for t in range(width):
                        totals[group, 0, t] += weight * tile[s, t]
                continue
            np.dot(weights[start : start + height].T, tile[:height], product)
            for output in range(outputs):
                for t in range(width):
                    totals[group, output, t] += product[output, t]


@kernel(reorder=True)
def _fill(formula: Any, sources: Any, targets: Any, columns: Any, first: int, out: Array) -> None:
    """out[s, t] = k(source first + s, target t)"""
    kind, gamma, degree, coef0 = formula
    dense, indptr, indices, data, squares = sources
    starts, rows_of, values = columns
    if dense.shape[1] and out.size:
        np.dot(dense[first : first + len(out)], targets[0].T, out)
    for s in range(len(out)):
        row, source = out[s], first + s
        if not dense.shape[1]:
            for t in range(len(row)):
                row[t] = 0
        for entry in range(indptr[source], indptr[source + 1]):
            feature, value = indices[entry], data[entry]
            for other in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
                row[np.uint32(rows_of[other])] += value * values[other]
        if kind == _POLY:
            _polynomial(row, gamma, degree, coef0)
        elif kind == _RBF and gamma * squares[source] < _LARGEST_SAFE_POWER:
            _gaussian(row, gamma, squares[source], targets[4])
        elif kind == _RBF:
            for t in range(len(row)):
                row[t] = np.exp(-gamma * _squared_distance(sources, source, targets, t))


@kernel(reorder=True)
def _polynomial(dots: Array, gamma: float, degree: int, coef0: float) -> None:
    if degree == 2 or degree == 3:  # a power that is not known in advance does not vectorise
        for t in range(len(dots)):
            base = gamma * dots[t] + coef0
            dots[t] = base * base * (base if degree == 3 else 1.0)
        return
    for t in range(len(dots)):
        dots[t] = (gamma * dots[t] + coef0) ** degree


@kernel(reorder=True)
def _gaussian(dots: Array, gamma: float, square: float, squares: Array) -> None:
    """exp(−γ‖x − z‖²), where ‖x − z‖² = ‖x‖² + ‖z‖² − 2 x·z."""
    real = dots.dtype.type
    rate, least, zero = real(gamma * (1 / math.log(2))), real(_LEAST_POWER), real(0)
    for t in range(len(dots)):
        power = rate * (dots[t] + dots[t] - square - squares[t])
        power = power if power > least else least
        power = power if power < zero else zero
        if isinstance(power, np.float32):
            dots[t] = exp2(power, _SERIES_32)
        else:
            dots[t] = exp2(power, _SERIES_64)


@kernel(reorder=True)
def _squared_distance(sources: Any, s: int, targets: Any, t: int) -> float:
    """‖x − z‖² term by term, for rows so far out that the quick form would cancel."""
    dense, indptr, indices, data, _ = sources
    other_dense, other_indptr, other_indices, other_data, _ = targets
    total = 0.0
    for j in range(dense.shape[1]):
        total += (dense[s, j] - other_dense[t, j]) ** 2
    a, b = indptr[s], other_indptr[t]
    while a < indptr[s + 1] or b < other_indptr[t + 1]:
        left = indices[a] if a < indptr[s + 1] else 1 << 31
        right = other_indices[b] if b < other_indptr[t + 1] else 1 << 31
        total += ((data[a] if left <= right else 0) - (other_data[b] if right <= left else 0)) ** 2
        a, b = a + (left <= right), b + (right <= left)
    return total
