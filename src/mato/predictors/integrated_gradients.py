"""Integrated gradients of a kernel sum f(x) = Σₛ βₛ·k(s, x).

On the straight path x(t) = c + t·u from the centre c, with u = x − c, feature j moves f by
uⱼ·∫₀¹ ∂f/∂xⱼ dt. These parts add up to f(x) − f(c).
"""

from dataclasses import replace
from typing import Any

import numpy as np

from mato.core.arrays import Floats, sealed
from mato.core.jit import kernel
from mato.core.matrix import Arrays, Matrix
from mato.predictors.kernel_functions import KernelFunction, KernelRows

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(5)
QUADRATURE = list(zip((_NODES + 1) / 2, _NODE_WEIGHTS / 2, strict=True))  # on [0, 1]
MIDPOINTS = (np.arange(16) + 0.5) / 16


def integrated_gradients(
    function: KernelFunction, vectors: KernelRows, weights: Floats, centre: Floats, X: Matrix
) -> Matrix:
    """The parts, laid out like `X`. `weights` is β: (vectors, 1) or (vectors, rows)."""
    steps = KernelRows.of(X, centre).X
    # Every kernel's gradient has the form a·s − b·x(t), where b is 0 except for RBF.
    toward_vectors, toward_centre = np.zeros((len(vectors), len(X))), np.zeros(len(X))
    start = centre - function.shift(centre)
    for t, share in QUADRATURE:
        along = KernelRows.of(replace(steps, dense=t * steps.dense, data=t * steps.data), -start)
        slopes = _slopes(function, vectors, along) * (share * weights)
        toward_vectors += slopes
        if function.kind == "rbf":
            toward_centre += t * slopes.sum(axis=0)
    dense = steps.dense * (
        toward_vectors.T @ vectors.X.dense - toward_centre[:, None] * steps.dense
    )
    data = _sparse_parts(steps.arrays, vectors.columns, toward_vectors, toward_centre)
    return replace(steps, dense=dense, data=data)


def _slopes(function: KernelFunction, vectors: KernelRows, along: KernelRows) -> Floats:
    """∂k/∂(s·x)"""
    gamma, degree = function.gamma, function.degree
    if function.kind == "rbf":
        return 2 * gamma * function.between(vectors, along)
    if function.kind == "poly":
        lower = KernelFunction("poly", gamma, max(degree - 1, 0), function.coef0)
        return degree * gamma * lower.between(vectors, along)
    return np.ones((len(vectors), len(along)))


def summing_to(parts: Matrix, totals: Floats) -> Matrix:
    """Make each row add up to its total: what the quadrature missed is shared out by size."""
    row_of = np.repeat(np.arange(len(parts)), np.diff(parts.indptr))

    def row_sums(dense: Floats, data: Floats) -> Floats:
        return dense.sum(axis=1) + np.bincount(row_of, data, len(parts))

    # The floor lets a row take its remainder even where every gradient on the path vanished.
    dense, data = np.abs(parts.dense) + 1e-100, np.abs(parts.data) + 1e-100
    sizes = row_sums(dense, data)
    rate = (totals - row_sums(parts.dense, parts.data)) / np.where(sizes > 0, sizes, 1)
    dense, data = parts.dense + rate[:, None] * dense, parts.data + rate[row_of] * data
    return replace(parts, dense=sealed(dense), data=sealed(data))


@kernel(reorder=True)
def _sparse_parts(X: Arrays, columns: Any, toward_vectors: Floats, toward_centre: Floats) -> Floats:
    """Sparse features start at 0, so only those that a row holds have a part."""
    (_, indptr, indices, steps), (starts, rows_of, values) = X, columns
    parts = np.empty(len(steps))
    for row in range(len(toward_centre)):
        for entry in range(indptr[row], indptr[row + 1]):
            gradient = -toward_centre[row] * steps[entry]
            for other in range(starts[indices[entry]], starts[indices[entry] + 1]):
                gradient += toward_vectors[rows_of[other], row] * values[other]
            parts[entry] = steps[entry] * gradient
    return parts
