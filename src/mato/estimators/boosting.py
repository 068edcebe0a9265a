"""Histogram gradient boosting."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from mato.core.arrays import Array, Floats
from mato.estimators import inputs
from mato.estimators.boosting_model import BoostingModel
from mato.estimators.trees_model import Targets
from mato.stats import links


class HistGradientBoostingClassifier(ClassifierMixin, BoostingModel):
    """A sum of small trees, each fitted to the gradient of the log loss of those before it.

    With `symmetric=True`, all the nodes of a level share one split, and one tree a round serves
    all the classes.

    >>> X = np.arange(100)[:, None]
    >>> model = HistGradientBoostingClassifier().fit(X, np.where(X[:, 0] < 60, "low", "high"))
    >>> model.predict([[10], [90]]).tolist()
    ['low', 'high']
    """

    classes_: Array

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        class_weight: Any = None,
        symmetric: bool = False,
    ) -> None:
        self._keep(locals())

    def _loss(self) -> dict[str, Any]:
        inputs.check_choice("loss", self.loss, ("log_loss",))
        return {}

    def _targets(self, y: Any, rows: int, sample_weight: Any, first: bool = False) -> Targets:
        self.classes_, codes = inputs.labels(self, y, rows, None if first else self.classes_)
        inputs.require_two(self.classes_)
        weights = inputs.class_weighted(self.class_weight, self.classes_, codes, sample_weight)
        return codes, weights, len(self.classes_)

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the second of two classes, or a margin for each of more."""
        return _flat_if_one(self._margins(X))

    def predict_proba(self, X: Any) -> Floats:
        return _probabilities(self._margins(X))

    def predict(self, X: Any) -> Array:
        return self._likeliest(self._margins(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return map(_flat_if_one, self._staged_margins(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(_probabilities, self._staged_margins(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each round."""
        return map(self._likeliest, self._staged_margins(X))

    def _likeliest(self, margins: Floats) -> Array:
        best = margins[:, 0] > 0 if margins.shape[1] == 1 else links.likeliest(margins)
        return self.classes_.take(best)


def _probabilities(margins: Floats) -> Floats:
    """Trees that find no split can leave a margin of exactly 0. As in scikit-learn, and unlike in
    `links`, that predicts the first class."""
    if margins.shape[1] > 1:
        return links.probabilities(margins)
    return links.probabilities(-margins).take([1, 0], axis=1)


def _flat_if_one(margins: Floats) -> Floats:
    return margins[:, 0] if margins.shape[1] == 1 else margins


class HistGradientBoostingRegressor(RegressorMixin, BoostingModel):
    """A sum of small trees, each fitted to the gradient of the loss of those before it.

    `loss` is "squared_error", "absolute_error", "quantile", "poisson" or "gamma". With
    `symmetric=True`, all the nodes of a level share one split.

    >>> x = np.arange(200) % 5
    >>> HistGradientBoostingRegressor().fit(x[:, None], x**2).predict([[3]]).round()
    array([9.])
    """

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        quantile: float | None = None,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        symmetric: bool = False,
    ) -> None:
        self._keep(locals())

    def _loss(self) -> dict[str, Any]:
        return {"loss": self.loss, "quantile": self.quantile if self.loss == "quantile" else 0.5}

    def _targets(self, y: Any, rows: int, sample_weight: Any, first: bool = False) -> Targets:
        self._has_log_link = self.loss in ("poisson", "gamma")
        return inputs.numbers(self, y, rows), inputs.weights(sample_weight, rows), 0

    def predict(self, X: Any) -> Floats:
        return self._from_margins(self._margins(X))

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """`predict` after each round."""
        return map(self._from_margins, self._staged_margins(X))

    def _from_margins(self, margins: Floats) -> Floats:
        return np.exp(margins[:, 0]) if self._has_log_link else margins[:, 0]
