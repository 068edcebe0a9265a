"""The L2 penalty of a linear model, and how to solve with a Hessian that includes it.

Coefficients are (features + 1, outputs): the weights W, then the margin b at the centre.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from mato.core.arrays import Floats
from mato.predictors.linear import Linear
from mato.stats.moments import Moments, Scatter

Solve = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Penalty:
    """½·strength·‖W‖² + ½·intercept_penalty·(the margin at x = 0)²"""

    strength: float
    intercept: bool
    centre: Floats  # the mean of each dense column; 0 for sparse ones, or with no intercept
    intercept_penalty: float = 0.0

    @cached_property
    def _origin(self) -> Floats:
        return np.append(-self.centre, 1)

    def coefficients_of(self, record: Linear | None, outputs: int) -> Floats:
        if record is None:
            return np.zeros((len(self.centre) + 1, outputs))
        intercept = record.intercept + (self.centre - record.centre) @ record.weights
        return np.vstack([record.weights, intercept * self.intercept])

    def record(self, coefficients: Floats) -> Linear:
        return Linear(coefficients[:-1], coefficients[-1], self.centre)

    def times(self, coefficients: Floats) -> Floats:
        """The penalty is a quadratic form; this is its matrix times the coefficients."""
        gradient = self.strength * coefficients
        gradient[-1] = 0
        if self.intercept_penalty:
            gradient += self._origin[:, None] * (
                self.intercept_penalty * (self._origin @ coefficients)
            )
        return gradient

    def cholesky_solver(self, scatters: list[Scatter]) -> Solve:
        """Solves exactly, given for each output the scatter of the rows weighted by curvature."""
        if self.intercept_penalty:  # it curves the objective as one more row would, at x = 0
            origin = Scatter(self.intercept_penalty, np.zeros(len(self.centre)), np.zeros((1, 1)))
            scatters = [each.merge(origin) for each in scatters]
        if not self.intercept:
            scatters = [each.about_zero() for each in scatters]
        factors = [_cholesky(each.products, self.strength) for each in scatters]

        def solve(right: Floats) -> Floats:
            columns = zip(factors, right.T, strict=True)
            return np.array([lapack.dpotrs(factor, column)[0] for factor, column in columns]).T

        means = np.array([each.mean for each in scatters]).T
        return self._with_intercept(solve, [each.weight for each in scatters], means)

    def diagonal_solver(self, columns: Moments) -> Solve:
        """Solves roughly, given only each column's own moments."""
        zeros = np.zeros(len(self.centre))
        weight, mean, squares = columns.merge(Moments(zeros + self.intercept_penalty, zeros, zeros))
        diagonal = self.strength + (squares if self.intercept else squares + weight * mean**2)
        inverse = 1 / np.where(diagonal > 0, diagonal, np.inf)[:, None]
        return self._with_intercept(lambda right: right * inverse, [weight[0]], mean[:, None])

    def _with_intercept(self, solve: Solve, curvatures: list[float], means: Floats) -> Solve:
        """About the curvature-weighted mean, the intercept is independent of the weights."""
        means = (means - self.centre[:, None]) * self.intercept
        inverse = self.intercept / np.maximum(curvatures, 1e-12 * max(curvatures) + 1e-300)

        def solve_all(right: Floats) -> Floats:
            answer = np.empty_like(right)
            answer[:-1] = weights = solve(right[:-1] - means * right[-1])
            answer[-1] = right[-1] * inverse - np.vecdot(means.T, weights.T)
            return answer

        return solve_all


def _cholesky(products: Floats, strength: float) -> Floats:
    """Factor products + strength·I, with just enough more on the diagonal if it is singular."""
    diagonal = np.maximum(products.diagonal(), 0) + strength
    if not strength:
        diagonal[diagonal == 0] = 1
    for jitter in (1e-12, 1e-8, 1e-4, 1.0, len(diagonal)):
        hessian = products.copy()
        hessian.ravel()[:: len(diagonal) + 1] = diagonal * (1 + jitter)
        factor, failed = lapack.dpotrf(hessian.T, clean=False, overwrite_a=True)
        if not failed:
            return factor
    raise ValueError("The features are too large to fit: their squares overflow.")
