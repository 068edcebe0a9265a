"""What the estimators that end as a `Trees` record share."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from mato.core import threads
from mato.core.arrays import Array, Floats
from mato.core.matrix import Matrix
from mato.estimators import inputs
from mato.learners.trees.tree import TreeSettings
from mato.predictors.trees import Trees
from mato.stats import links

Targets = tuple[Array, Floats | None, int]  # y, weights and classes, as the learners take them


def categorical_positions(features: Any, names: Iterable[Any], width: int) -> list[int]:
    """The positions of the categorical features, from positions, names or a mask."""
    if features is None:
        return []
    given = np.asarray(features)
    if given.dtype == bool and given.shape == (width,):
        return np.flatnonzero(given).tolist()
    known: dict[Any, int] = {key: key for key in range(width)}
    known |= {name: i for i, name in enumerate(names) if isinstance(name, str)}
    if given.dtype == bool or given.ndim != 1 or not all(key in known for key in given):
        raise ValueError(
            f"categorical_features must give positions, names or a mask of the {width} "
            f"features, not {features!r}."
        )
    return [known[key] for key in given]


class TreesModel(BaseEstimator):
    """An estimator that ends as a `Trees` record."""

    record_: Trees
    categorical_features: Any

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store each argument of `__init__` under its own name, as scikit-learn requires."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _features(self, X: Any, fitting: bool = False) -> Matrix:
        return inputs.features(self, X, fitting=fitting, allow_nan=True, any_order=not fitting)

    def _scored(self, X: Any, method: Callable[[Trees, Matrix], Array]) -> Array:
        with threads.limit(getattr(self, "n_jobs", None)):
            matrix = self._features(X)
            return method(self.record_, matrix)

    def _settings[Settings: TreeSettings](self, kind: type[Settings], **others: Any) -> Settings:
        names = [field.name for field in fields(kind) if field.name not in others]
        return kind(**{name: getattr(self, name) for name in names}, **others)

    def _categorical(self) -> list[int]:
        names = getattr(self, "feature_names_in_", ())
        return categorical_positions(self.categorical_features, names, self.n_features_in_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class TreesClassifier(ClassifierMixin):
    classes_: Array

    def _targets(self, y: Any, rows: int, class_weight: Any, sample_weight: Any) -> Targets:
        self.classes_, codes = inputs.labels(self, y, rows)
        self.n_classes_ = len(self.classes_)
        weights = inputs.class_weighted(class_weight, self.classes_, codes, sample_weight)
        return codes, weights, max(2, self.n_classes_)

    def predict_proba(self, X: Any) -> Floats:
        """The class shares of each row's leaf, averaged over the trees."""
        return self._scored(X, Trees.shares)[:, : self.n_classes_]

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Array:
        """The class with the largest share; the first of those that tie."""
        best = links.likeliest(self._scored(X, Trees.shares))
        return self.classes_.take(best)


class TreesRegressor(RegressorMixin):
    def _targets(self, y: Any, rows: int, class_weight: Any, sample_weight: Any) -> Targets:
        return inputs.numbers(self, y, rows), inputs.weights(sample_weight, rows), 0

    def predict(self, X: Any) -> Floats:
        """The mean target of each row's leaf, averaged over the trees."""
        return self._scored(X, Trees.margins)[:, 0]
