"""Base classes, chiefly of the estimators whose fitted model is a `Linear` record."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from mato.core import threads
from mato.core.arrays import Array, Floats
from mato.core.matrix import Matrix
from mato.estimators import inputs
from mato.predictors.linear import Linear
from mato.stats import links


class SparseInputMixin:
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = True
        return tags


class LinearModel(SparseInputMixin, BaseEstimator):
    record_: Linear

    def _margins(self, X: Any, link: Callable[[Floats], Array] | None = None) -> Array:
        """A `link` is applied to a few rows' margins at a time, while they are in cache."""
        matrix = inputs.as_given(self, X, fitting=False)

        def score(part: Matrix, _: slice | None = None) -> Array:
            margins = self.record_.margins(part)
            if not np.isfinite(margins).all():
                inputs.checked(self, part)
            return link(margins) if link else margins

        with threads.limit(getattr(self, "n_jobs", None)), np.errstate(invalid="ignore"):
            pieces = matrix.each(score) if link else [score(matrix)]
        return np.concatenate(pieces) if pieces[1:] else pieces[0]


class LinearClassifier(ClassifierMixin, LinearModel):
    classes_: Array

    @property
    def coef_(self) -> Floats:
        return self.record_.weights.T

    @property
    def intercept_(self) -> Floats:
        return self.record_.intercept_at_zero

    def decision_function(self, X: Any) -> Floats:
        """The net input: one number a row for two classes, else one for each class."""
        margins = self._margins(X)
        return margins[:, 0] if margins.shape[1] == 1 else margins

    def predict(self, X: Any) -> Array:
        """The class with the largest net input. Of two, the second when it is 0 or more."""
        best = self._margins(X, links.likeliest)
        return self.classes_.take(best)
