"""A kernel support vector machine: one two-class problem for each pair of classes."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from mato.core import threads
from mato.core.arrays import Floats, Ints, Ints32
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.core.messages import message
from mato.core.rows import LocalRows
from mato.learners.svm import smo
from mato.learners.svm.kernel_matrix import (
    CachedKernelMatrix,
    KernelMatrix,
    StoredKernelMatrix,
    cost,
    full_matrix,
)
from mato.predictors.kernel import Kernel
from mato.predictors.kernel_functions import KernelFunction, KernelRows
from mato.stats.moments import Moments, moments

_OVERFLOW = message("The kernel's values are too large to compute. Standardise the features.")
_UNOPPOSED = 3.0  # the decision value against a class that has no rows
_ROWS_WORTH_THREADS = 64  # a class; fewer are mostly Python, and threads would queue for the GIL
_DENSE_ENOUGH = 0.15  # from this share of entries, BLAS beats a sparse product
_FLOAT32_RANGE = 1e20  # leaves room for products and sums below float32's largest, 3e38


@dataclass(frozen=True)
class SVCSettings:
    C: float = 1.0
    kernel: str = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    cache_size: float = 200  # megabytes of kernel values, for each pair that is being solved
    max_iter: int = -1  # steps for each pair; −1 gives up only on a hopeless problem
    shrinking: bool = True


class SVCFit(NamedTuple):
    record: Kernel
    converged: bool
    support: Ints  # the training row of each support vector
    steps: Ints  # for each pair


def fit_svc(
    X: Matrix, y: Ints32, weights: Floats | None, classes: int, settings: SVCSettings
) -> SVCFit:
    """`y` holds class codes. A row's weight multiplies its C."""
    if X.cells - X.dense.size > _DENSE_ENOUGH * len(X) * X.sparse_width:
        X = Matrix.of(X.all_dense())
    columns = moments(LocalRows(X))
    gamma = _gamma(settings.gamma, columns)
    function = KernelFunction(settings.kernel, gamma, int(settings.degree), float(settings.coef0))
    centre = columns.mean[: X.dense_width].copy()
    row_C = settings.C * (np.ones(len(X)) if weights is None else weights)
    order = np.argsort(y, kind="stable")
    order = order[row_C[order] > 0]
    y, row_C = y[order], row_C[order]
    members = np.split(np.arange(len(y)), np.searchsorted(y, np.arange(1, classes)))
    dtype = _precision(function, X, centre, row_C, settings.tol)
    points = KernelRows.of(X, function.shift(centre), dtype)[order]
    with threads.single_blas():
        gram = _kernel_matrix(function, points, classes, settings.cache_size * 2**20)
        solve = partial(_solve_pair, gram, row_C, settings)
        with threads.limit(1 if len(y) < _ROWS_WORTH_THREADS * classes else None):
            solutions = threads.run(solve, combinations(members, 2))
    coefficients, intercepts = _tabulate(solutions, members)
    supporting = coefficients.any(axis=1)
    vectors = X[order[supporting]]
    record = Kernel(
        function,
        vectors.dense.astype(np.float64, copy=False),
        vectors.indptr,
        vectors.indices,
        vectors.data.astype(np.float64, copy=False),
        vectors.sparse_width,
        np.searchsorted(y[supporting], np.arange(classes + 1)).astype(np.int64),
        coefficients[supporting],
        intercepts,
        centre,
    )
    converged = all(solution.converged for solution in solutions)
    steps = np.array([solution.steps for solution in solutions])
    return SVCFit(record, converged, order[supporting], steps)


def _solve_pair(
    gram: KernelMatrix, row_C: Floats, settings: SVCSettings, pair: tuple[Ints, Ints]
) -> smo.Solution:
    earlier, later = pair
    rows = np.concatenate([earlier, later])
    if not (len(earlier) and len(later)):
        unopposed = _UNOPPOSED * (bool(len(later)) - bool(len(earlier)))
        return smo.Solution(np.zeros(len(rows)), unopposed, 0, True)
    bounds = row_C[rows]
    bounds[: len(earlier)] *= -1
    most = settings.max_iter if settings.max_iter >= 0 else max(10_000_000, 100 * len(rows))
    return smo.solve(gram.subset(rows), bounds, float(settings.tol), int(most), settings.shrinking)


def _tabulate(solutions: list[smo.Solution], members: list[Ints]) -> tuple[Floats, Floats]:
    """Each row's β against each other class in turn, and each pair's intercept."""
    coefficients = np.zeros((sum(map(len, members)), len(members) - 1))
    pairs = combinations(range(len(members)), 2)
    for (earlier, later), solution in zip(pairs, solutions, strict=True):
        coefficients[members[earlier], later - 1] = solution.beta[: len(members[earlier])]
        coefficients[members[later], earlier] = solution.beta[len(members[earlier]) :]
    intercepts = np.array([solution.intercept for solution in solutions])
    if not (np.isfinite(coefficients).all() and np.isfinite(intercepts).all()):
        raise MatoError(_OVERFLOW)
    return coefficients, intercepts


def _gamma(gamma: float | str, columns: Moments) -> float:
    """1/features for "auto"; "scale" also divides by the variance of all the values."""
    if not isinstance(gamma, str):
        return float(gamma)
    if not len(columns.mean):
        return 1.0
    variance = columns.variance.mean() + columns.mean.var() if gamma == "scale" else 1
    return float(1 / (len(columns.mean) * variance)) if variance > 0 else 1.0


def _precision(
    function: KernelFunction, X: Matrix, centre: Floats, row_C: Floats, tol: float
) -> Any:
    """float32 doubles the speed and the cache. Use it if its rounding stays near `tol`."""
    shift = function.shift(centre)
    squares = np.concatenate(X.each(lambda part, _: KernelRows.of(part, shift).squares))
    gamma, largest = function.gamma, squares.max()
    with np.errstate(over="ignore", invalid="ignore"):
        if function.kind == "rbf":
            typical, worst = 1 + gamma * squares.mean(), 1 + gamma * largest
        elif function.kind == "poly":
            values = (gamma * squares + abs(function.coef0)) ** function.degree
            typical, worst = values.mean(), values.max()
        else:
            typical, worst = squares.mean(), largest
    if not np.isfinite(worst):
        raise MatoError(_OVERFLOW)
    rounding = 2.0**-24
    # A gradient adds up the errors of many kernel values, each times a β of at most C.
    drift = rounding * typical * np.linalg.norm(row_C)
    in_range = 1 / _FLOAT32_RANGE < largest < _FLOAT32_RANGE and gamma < _FLOAT32_RANGE
    return np.float32 if in_range and max(drift / 10, rounding * worst) < tol else np.float64


def _kernel_matrix(
    function: KernelFunction, points: KernelRows, classes: int, budget: float
) -> KernelMatrix:
    """Store all of K if it is small or its values are costly, more readily if pairs share it."""
    fits = len(points) * points.squares.nbytes <= budget
    if fits and len(points) <= cost(points) * (8 if classes == 2 else 64):
        return StoredKernelMatrix(full_matrix(function, points))
    return CachedKernelMatrix(function, points, budget)
