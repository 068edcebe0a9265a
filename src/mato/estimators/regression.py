"""Linear regression, plain and ridge."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from mato.core import threads
from mato.core.arrays import Floats
from mato.core.rows import LocalRows
from mato.estimators import inputs
from mato.estimators.linear import LinearModel
from mato.estimators.parameters import parameters
from mato.learners.linear.least_squares import fit_least_squares
from mato.predictors.linear import Linear


class _LeastSquares(MultiOutputMixin, RegressorMixin, LinearModel):
    fit_intercept: bool
    n_jobs: int | None

    def _fit(self, X: Any, y: Any, sample_weight: Any, penalty: Any) -> Self:
        with threads.limit(self.n_jobs):
            matrix = inputs.for_scatter(self, X)
            weights = inputs.weights(sample_weight, len(matrix))
            if weights is not None:  # a scatter passes over rows of no weight
                inputs.checked(self, matrix)
            y = None if y is None else np.asarray(y)
            self._flat = y is None or y.ndim != 2
            targets = [y] if self._flat else list(y.T)
            fits = []
            for target, alpha in zip(targets, np.broadcast_to(penalty, len(targets)), strict=True):
                rows = LocalRows(matrix, inputs.numbers(self, target, len(matrix)), weights)
                fits.append(fit_least_squares(rows, float(alpha), self.fit_intercept))
        coefficients = np.hstack([fit.weights for fit in fits])
        intercepts = np.concatenate([fit.intercept for fit in fits])
        self.record_ = Linear(coefficients, intercepts, fits[0].centre)
        return self

    @property
    def coef_(self) -> Floats:
        return self.record_.weights[:, 0] if self._flat else self.record_.weights.T

    @property
    def intercept_(self) -> Any:
        return self.record_.intercept_at_zero[0] if self._flat else self.record_.intercept_at_zero

    def predict(self, X: Any) -> Floats:
        margins = self._margins(X)
        return margins[:, 0] if self._flat else margins


@parameters
class LinearRegression(_LeastSquares):
    """Minimises Σ w·(y − x·W − b)². Where many W fit equally well, it takes the shortest.

    >>> model = LinearRegression().fit([[0], [1], [2]], [1, 3, 5])
    >>> model.predict([[3]]).round(9).tolist()
    [7.0]
    """

    _: KW_ONLY
    fit_intercept: bool = True
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight, 0.0)


@parameters
class Ridge(_LeastSquares):
    """Minimises Σ w·(y − x·W − b)² + alpha·‖W‖². With several targets, each may have its alpha.

    >>> Ridge(alpha=2).fit([[0], [1], [2]], [1, 3, 5]).coef_.round(9).tolist()
    [1.0]
    """

    alpha: Any = 1.0
    _: KW_ONLY
    fit_intercept: bool = True
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        for alpha in np.ravel(self.alpha):
            inputs.check_number("alpha", alpha)
        return self._fit(X, y, sample_weight, self.alpha)
