"""The largest eigenvalues of a Gram matrix, falling, with their eigenvectors as columns."""

from collections.abc import Callable

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, eigsh

from mato.core.arrays import Floats

_TOLERANCE = 1e-9  # of an eigenvector's residual; its eigenvalue's error is about the square
_NEGLIGIBLE = 1e-3  # a random vector that shrinks this much shows that nothing large is left


def leading(square: Floats, count: int) -> tuple[Floats, Floats]:
    """The fewer are wanted, the less is computed: Lanczos, a partial solve or a full one."""
    side = len(square)
    if side > 260 + 30 * count and square.any():
        return by_lanczos(square.dot, side, count)
    if side > 10 * count:
        values, vectors = linalg.eigh(square, subset_by_index=(side - count, side - 1))
        if len(values) == count:  # LAPACK returns fewer if the cut falls among equal eigenvalues
            return _descending(values, vectors, count)
    return _descending(*np.linalg.eigh(square), count)


def by_lanczos(times: Callable[[Floats], Floats], side: int, count: int) -> tuple[Floats, Floats]:
    """From products with the matrix alone.

    One starting vector may show only one copy of a repeated eigenvalue, and one-hot columns
    have many. So a brief second search looks for anything larger among what was left out.
    """
    random = np.random.default_rng(0)

    def search(
        product: Callable[[Floats], Floats], count: int, tol: float, **options: int
    ) -> tuple[Floats, Floats]:
        operator = LinearOperator((side, side), product, dtype=np.float64)
        return eigsh(operator, count, which="LA", v0=random.normal(size=side), tol=tol, **options)

    def left_out(vector: Floats) -> Floats:
        product = times(vector - vectors @ (vectors.T @ vector)).ravel()
        return product - vectors @ (vectors.T @ product)

    values, vectors = _descending(*search(times, count, _TOLERANCE), count)
    while values[0] > (least_kept := values[-1] * (1 + _TOLERANCE)) > 0:
        if np.linalg.norm(left_out(random.normal(size=side))) < _NEGLIGIBLE * least_kept:
            break
        if search(left_out, 1, 0.01, ncv=min(10, side))[0][0] <= least_kept:
            break
        value, vector = search(left_out, 1, _TOLERANCE)
        values, vectors = _descending(np.append(values, value), np.hstack([vectors, vector]), count)
    return values, vectors


def _descending(values: Floats, vectors: Floats, count: int) -> tuple[Floats, Floats]:
    """What is no more than rounding error becomes 0."""
    order = np.argsort(-values, kind="stable")[:count]
    noise = np.finfo(np.float64).eps * (8 + len(vectors)) * values.max()
    return np.where(values > noise, values, 0)[order], vectors[:, order]
