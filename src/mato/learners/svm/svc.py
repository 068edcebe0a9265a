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
from mato.core.rows import LocalRows
from mato.learners.svm import smo
from mato.learners.svm.gram import ComputedGram, Gram, StoredGram, cost, whole_matrix
from mato.predictors.kernel import Kernel
from mato.predictors.similarity import Points, Similarity
from mato.stats.moments import Moments, moments

_OVERFLOW = "The kernel's values are too large to compute. Standardise the features."
_WALKOVER = 3.0  # the decision value against a class that has no rows
_DENSE_ENOUGH = 0.15  # from this share of entries, BLAS beats a sparse product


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
    similarity = Similarity(settings.kernel, gamma, int(settings.degree), float(settings.coef0))
    centre = columns.mean[: X.dense_width].copy()
    limits = settings.C * (np.ones(len(X)) if weights is None else weights)
    order = np.argsort(y, kind="stable")
    order = order[limits[order] > 0]
    y, limits = y[order], limits[order]
    members = np.split(np.arange(len(y)), np.searchsorted(y, np.arange(1, classes)))
    dtype = _precision(similarity, X, centre, limits, settings.tol)
    points = Points.of(X, similarity.shift(centre), dtype)[order]
    with threads.single_blas():
        gram = _gram(similarity, points, classes, settings.cache_size * 2**20)
        solve = partial(_solve_pair, gram, limits, settings)
        # Tiny problems are mostly Python, and threads would only queue for its lock.
        with threads.limit(1 if len(y) < 64 * classes else None):
            solutions = threads.run(solve, combinations(members, 2))
    coefficients, intercepts = _tabulate(solutions, members)
    supporting = coefficients.any(axis=1)
    vectors = X[order[supporting]]
    record = Kernel(
        similarity,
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
    gram: Gram, limits: Floats, settings: SVCSettings, pair: tuple[Ints, Ints]
) -> smo.Solution:
    earlier, later = pair
    rows = np.concatenate([earlier, later])
    if not (len(earlier) and len(later)):
        walkover = _WALKOVER * (bool(len(later)) - bool(len(earlier)))
        return smo.Solution(np.zeros(len(rows)), walkover, 0, True)
    bounds = limits[rows]
    bounds[: len(earlier)] *= -1
    most = settings.max_iter if settings.max_iter >= 0 else max(10_000_000, 100 * len(rows))
    return smo.solve(gram.among(rows), bounds, float(settings.tol), int(most), settings.shrinking)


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
    spread = columns.variance.mean() + columns.mean.var() if gamma == "scale" else 1
    return float(1 / (len(columns.mean) * spread)) if spread > 0 else 1.0


def _precision(
    similarity: Similarity, X: Matrix, centre: Floats, limits: Floats, tol: float
) -> Any:
    """float32 doubles the speed and the cache. Use it if its rounding stays near `tol`."""
    shift = similarity.shift(centre)
    squares = np.concatenate(X.each(lambda part, _: Points.of(part, shift).squares))
    gamma, longest = similarity.gamma, squares.max()
    with np.errstate(over="ignore", invalid="ignore"):
        if similarity.kind == "rbf":
            typical, worst = 1 + gamma * squares.mean(), 1 + gamma * longest
        elif similarity.kind == "poly":
            values = (gamma * squares + abs(similarity.coef0)) ** similarity.degree
            typical, worst = values.mean(), values.max()
        else:
            typical, worst = squares.mean(), longest
    if not np.isfinite(worst):
        raise MatoError(_OVERFLOW)
    rounding = 2.0**-24
    # A gradient adds up the errors of many kernel values, each times a β of at most C.
    drift = rounding * typical * np.linalg.norm(limits)
    in_range = 1e-20 < longest < 1e20 and gamma < 1e20
    return np.float32 if in_range and max(drift / 10, rounding * worst) < tol else np.float64


def _gram(similarity: Similarity, points: Points, classes: int, budget: float) -> Gram:
    """Store all of K if it is small or its values are dear, the sooner if pairs share it."""
    fits = len(points) * points.squares.nbytes <= budget
    if fits and len(points) <= cost(points) * (8 if classes == 2 else 64):
        return StoredGram(whole_matrix(similarity, points))
    return ComputedGram(similarity, points, budget)
