"""Least squares, plain and ridge: minimise Σ w·(y − z)² + penalty·‖W‖².

The normal equations (XᵀX + penalty·I)·W = Xᵀy need one pass, but square the condition number.
When that costs a few digits, a second pass wins them back. When it costs most of them, the
rows are reduced by QR and solved by SVD. Very wide sparse data goes to conjugate gradients.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from mato.core.arrays import Floats
from mato.core.matrix import Matrix
from mato.core.rows import Block, LocalRows, Rows, gather
from mato.learners.linear import losses, newton
from mato.learners.linear.centred import CentredMatrix
from mato.predictors.linear import Linear
from mato.stats.moments import moments, scatter, target_moments, without_rounding_noise

_WIDEST_SPARSE = 1500  # beyond this many sparse columns, factoring XᵀX costs more than iterating
# Condition numbers of XᵀX. Solving loses about as many of float64's 16 digits as they have.
_WELL_CONDITIONED = 1e4
_ILL_CONDITIONED = 1e9


def fit_least_squares(rows: Rows, penalty: float = 0.0, intercept: bool = True) -> Linear:
    return next(ridge_path(rows, [penalty], intercept))


def ridge_path(
    rows: Rows, penalties: Iterable[float], intercept: bool = True, tol: float = 1e-8
) -> Iterator[Linear]:
    """A fit for each penalty, sharing the passes over the rows. `tol` is for wide sparse data."""
    rows = without_rounding_noise(rows)
    if rows.width - rows.dense_width > _WIDEST_SPARSE:
        yield from _iterative_path(rows, penalties, intercept, tol)
        return
    tall = rows.count > rows.width
    if tall:
        summary = scatter(rows, with_target=True)
        _, mean, gram = summary if intercept else summary.about_zero()
    else:
        rows = without_rounding_noise(_dense(rows))
        mean = np.append(moments(rows).mean, target_moments(rows).mean) * intercept
        centred = CentredMatrix(rows, mean[:-1], np.empty((rows.width, 0)))
        gram = centred.row_gram()
    reduced = cache(lambda: rows.reduce(_weighted_rows, mean, merge=_stack))
    for penalty in penalties:
        if tall:
            weights = _solve_normal(rows, gram, mean, penalty)
        else:
            weights = _solve_dual(centred, gram, mean[-1], penalty, intercept)
        if weights is None:
            varies = np.flatnonzero(gram.diagonal()[:-1] if tall else reduced()[:, :-1].any(axis=0))
            weights = np.zeros(rows.width)
            weights[varies] = _solve_by_svd(reduced()[:, np.r_[varies, -1]], penalty, rows.count)
        yield Linear(weights[:, None], mean[-1:], mean[:-1])


def _iterative_path(
    rows: Rows, penalties: Iterable[float], intercept: bool, tol: float
) -> Iterator[Linear]:
    y_mean = target_moments(rows).mean * intercept
    record = Linear(np.zeros((rows.width, 1)), y_mean, np.zeros(rows.width))
    for penalty in penalties:
        record = newton.minimise(
            rows, losses.squared_error, 1, penalty, intercept=intercept, start=record, tol=tol
        ).record
        yield record


def _factor(gram: Floats, penalty: float) -> tuple[Callable[[Floats], Floats], float]:
    """A solver for gram + penalty·I by Cholesky, and the condition number, units aside."""
    diagonal = np.diag(gram) + penalty
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    balanced = (gram * scale).T  # in the order that LAPACK takes with no copy
    balanced *= scale
    np.fill_diagonal(balanced, 1)
    norm = lapack.dlange("I", balanced)
    factor, failed = lapack.dpotrf(balanced, lower=True, clean=False, overwrite_a=True)
    reciprocal = 0 if failed else lapack.dpocon(factor, norm, "L")[0]
    condition = 1 / reciprocal if reciprocal > 0 else np.inf
    return lambda right: scale * lapack.dpotrs(factor, scale * right, True)[0], condition


def _solve_normal(rows: Rows, gram: Floats, mean: Floats, penalty: float) -> Floats | None:
    solve, condition = _factor(gram[:-1, :-1], penalty)
    if condition > _ILL_CONDITIONED:
        return None
    weights = solve(gram[:-1, -1])
    if condition > _WELL_CONDITIONED:
        weights += solve(rows.reduce(_normal_residual, mean, weights) - penalty * weights)
    return weights


def _normal_residual(block: Block, mean: Floats, weights: Floats) -> Floats:
    """Xᵀ·(y − z), from the rows themselves: what the normal equations have left over."""
    fit = Linear(weights[:, None], np.zeros(1), mean[:-1])
    residuals = block.weights[:, None] * ((block.y[:, None] - mean[-1]) - fit.margins(block.X))
    return block.X.transposed_times(residuals, mean[: block.X.dense_width])[:, 0]


def _dense(rows: Rows) -> Rows:
    """Few rows are cheap to fill in, and then centring them cancels no digits."""
    whole = gather(rows)
    return LocalRows(Matrix.of(whole.X.all_dense()), whole.y, whole.weights)


def _solve_dual(
    centred: CentredMatrix, gram: Floats, y_mean: float, penalty: float, intercept: bool
) -> Floats | None:
    """With fewer rows than columns, W = Xᵀ·(X·Xᵀ + penalty·I)⁻¹·y is the smaller system."""
    whole = gather(centred.rows)
    roots = np.sqrt(whole.weights)
    if intercept and not penalty:
        # Centring makes X·Xᵀ singular along √w. The target has no part there, so any curvature
        # may be added along it.
        gram = gram + np.outer(roots, roots * gram.diagonal().mean() / whole.weights.sum())
    solve, condition = _factor(gram, penalty)
    if condition > _ILL_CONDITIONED:
        return None
    target = roots * (whole.y - y_mean)
    dual = solve(target)
    weights = centred.transposed_times(dual[:, None])
    if condition > _WELL_CONDITIONED:
        left_over = target - centred.times(weights)[:, 0] - penalty * dual
        weights += centred.transposed_times(solve(left_over)[:, None])
    return weights[:, 0]


def _solve_by_svd(reduced: Floats, penalty: float, count: int) -> Floats:
    """Where many weights fit equally well, the shortest."""
    X, y = reduced[:, :-1], reduced[:, -1]
    if penalty and X.shape[1] > len(X):
        left, values, right = linalg.svd(X, full_matrices=False)
        return right.T @ (values / (values**2 + penalty) * (left.T @ y))
    if penalty:
        X = np.vstack([X, np.sqrt(penalty) * np.eye(X.shape[1])])
        y = np.append(y, np.zeros(X.shape[1]))
    norms = np.linalg.norm(X, axis=0)
    norms[norms == 0] = 1
    left, values, right = linalg.svd(X / norms, full_matrices=False)
    noise = 8 * np.finfo(float).eps * max(X.shape[1], np.sqrt(count))
    rank = int((values > noise * values[0]).sum())
    along = left[:, :rank].T @ y / values[:rank]
    if rank == X.shape[1] or rank == 0:
        return right[:rank].T @ along / norms
    # The weights must satisfy basisᵀ·W = along. Householder QR keeps each coefficient's own
    # precision if the rows come largest first.
    order = np.argsort(-norms, kind="stable")
    Q, R = linalg.qr((right[:rank] * norms).T[order], mode="economic")
    return (Q @ linalg.solve_triangular(R, along, trans="T"))[np.argsort(order)]


def _weighted_rows(block: Block, mean: Floats) -> Floats:
    """√w·[x − mean, y − mean], or its triangular factor, which has the same solution."""
    reduced = np.empty((0, len(mean)))
    step = max(1024, 4 * len(mean))
    for start in range(0, len(block.X), step):
        rows = slice(start, start + step)
        centred = np.column_stack([block.X[rows].all_dense(), block.y[rows]]) - mean
        reduced = _stack(reduced, centred * np.sqrt(block.weights[rows, None]))
    return reduced


def _stack(upper: Floats, lower: Floats) -> Floats:
    both = np.vstack([upper, lower])
    width = both.shape[1]
    return linalg.qr(both, mode="r")[0][:width] if len(both) > width else both
