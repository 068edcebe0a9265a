"""Integrated gradients of a kernel sum f(x) = Σₛ βₛ·k(s, x).

On the straight path x(t) = c + t·u from the centre c, with u = x − c, feature j moves f by
uⱼ·∫₀¹ ∂f/∂xⱼ dt. These parts add up to f(x) − f(c).
"""

from dataclasses import replace

import numpy as np

from mato.core.arrays import Array, Floats, Ints, Ints32, sealed
from mato.core.jit import kernel
from mato.core.matrix import Matrix
from mato.predictors.similarity import Points, Similarity

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(5)


def path_parts(
    similarity: Similarity, vectors: Points, weights: Floats, centre: Floats, X: Matrix
) -> Matrix:
    """The parts, laid out like `X`. `weights` is β: (vectors, 1) or (vectors, rows)."""
    steps = Points.of(X, centre).X
    # Every kernel's gradient has the form pull·s − drag·x(t). The drag is 0 but for RBF.
    pull, drag = np.zeros((len(vectors), len(X))), np.zeros(len(X))
    start = centre - similarity.shift(centre)
    for t, share in zip((_NODES + 1) / 2, _NODE_WEIGHTS / 2, strict=True):
        along = Points.of(replace(steps, dense=t * steps.dense, data=t * steps.data), -start)
        slopes = _slopes(similarity, vectors, along) * (share * weights)
        pull += slopes
        if similarity.kind == "rbf":
            drag += t * slopes.sum(axis=0)
    dense = steps.dense * (pull.T @ vectors.X.dense - drag[:, None] * steps.dense)
    data = _sparse_parts(*steps.arrays[1:], *vectors.columns, pull, drag)
    return replace(steps, dense=dense, data=data)


def _slopes(similarity: Similarity, vectors: Points, along: Points) -> Floats:
    """∂k/∂(s·x)"""
    gamma, degree = similarity.gamma, similarity.degree
    if similarity.kind == "rbf":
        return 2 * gamma * similarity.between(vectors, along)
    if similarity.kind == "poly":
        lower = Similarity("poly", gamma, max(degree - 1, 0), similarity.coef0)
        return degree * gamma * lower.between(vectors, along)
    return np.ones((len(vectors), len(along)))


def balanced(parts: Matrix, totals: Floats) -> Matrix:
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
def _sparse_parts(
    indptr: Ints,
    indices: Ints32,
    steps: Array,
    starts: Ints,
    holders: Ints32,
    values: Array,
    pull: Floats,
    drag: Floats,
) -> Floats:
    """Sparse features start at 0, so only those that a row holds have a part."""
    parts = np.empty(len(steps))
    for row in range(len(drag)):
        for entry in range(indptr[row], indptr[row + 1]):
            gradient = -drag[row] * steps[entry]
            for other in range(starts[indices[entry]], starts[indices[entry] + 1]):
                gradient += pull[holders[other], row] * values[other]
            parts[entry] = steps[entry] * gradient
    return parts
