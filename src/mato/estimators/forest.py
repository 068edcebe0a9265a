"""Random forests and extra trees."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from mato.core import threads
from mato.core.arrays import Array, Floats
from mato.estimators import inputs
from mato.estimators.trees_model import TreesClassifier, TreesModel, TreesRegressor
from mato.learners.trees.forest import ForestSettings, fit_forest
from mato.predictors.trees import Trees


class _Forest(TreesModel):
    _splitter = "best"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        inputs.check_number("n_estimators", self.n_estimators, least=1, whole=True)
        class_weight = getattr(self, "class_weight", None)
        by_tree = class_weight == "balanced_subsample"
        settings = self._settings(
            ForestSettings,
            splitter=self._splitter,
            oob_score=bool(self.oob_score),
            balanced_subsample=by_tree,
        )
        with threads.limit(self.n_jobs):
            matrix = self._features(X, fitting=True)
            y, weights, classes = self._targets(
                y, len(matrix), None if by_tree else class_weight, sample_weight
            )
            self.record_, self.feature_importances_, out_of_bag = fit_forest(
                matrix,
                y,
                weights,
                classes,
                settings,
                trees=self.n_estimators,
                seed=inputs.seed(self.random_state),
                categorical=self._categorical(),
            )
        self.n_outputs_ = 1
        for stale in ("oob_score_", "oob_decision_function_", "oob_prediction_"):
            self.__dict__.pop(stale, None)
        if out_of_bag is not None:
            self._score_out_of_bag(y, out_of_bag, classes)
        return self

    def _score_out_of_bag(self, y: Array, predictions: Floats, classes: int) -> None:
        scored = ~np.isnan(predictions[:, 0])
        if not scored.all():
            message = (
                f"{(~scored).sum()} rows are in every tree's sample, so oob_score_ omits them."
            )
            warnings.warn(message, UserWarning, stacklevel=3)
        if classes:
            self.oob_decision_function_ = predictions[:, : self.n_classes_]
            truth, guess = self.classes_[y], self.classes_[predictions.argmax(axis=1)]
        else:
            truth = y
            self.oob_prediction_ = guess = predictions[:, 0]
        usual = accuracy_score if classes else r2_score
        measure = self.oob_score if callable(self.oob_score) else usual
        self.oob_score_ = measure(truth[scored], guess[scored]) if scored.any() else np.nan

    def apply(self, X: Any) -> Array:
        """(rows, trees): the number of each row's leaf in each tree."""
        return self._scored(X, Trees.leaves)


class RandomForestClassifier(TreesClassifier, _Forest):
    """The mean class shares of many trees, each grown on a bootstrap sample.

    >>> X, y = [[0, 5], [1, 6], [2, 5], [7, 1], [8, 0], [9, 1]], ["a", "a", "a", "b", "b", "b"]
    >>> RandomForestClassifier(random_state=0).fit(X, y).predict([[1, 5], [8, 1]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        categorical_features: Any = None,
    ) -> None:
        self._keep(locals())


class RandomForestRegressor(TreesRegressor, _Forest):
    """The mean of many regression trees, each grown on a bootstrap sample.

    >>> x = np.linspace(0, 10, 201)
    >>> RandomForestRegressor(random_state=0).fit(x[:, None], 2 * x).predict([[3.0]]).round()
    array([6.])
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        categorical_features: Any = None,
    ) -> None:
        self._keep(locals())


class ExtraTreesClassifier(TreesClassifier, _Forest):
    """A forest whose splits try one random threshold of each feature, on all the rows.

    >>> X, y = [[0, 5], [1, 6], [2, 5], [7, 1], [8, 0], [9, 1]], ["a", "a", "a", "b", "b", "b"]
    >>> ExtraTreesClassifier(random_state=0).fit(X, y).predict([[1, 5], [8, 1]]).tolist()
    ['a', 'b']
    """

    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        categorical_features: Any = None,
    ) -> None:
        self._keep(locals())


class ExtraTreesRegressor(TreesRegressor, _Forest):
    """Extra trees for a number. Their mean runs smoothly between the training rows.

    >>> ExtraTreesRegressor(2000, random_state=0).fit([[0], [10]], [0, 10]).predict([[3]]).round()
    array([3.])
    """

    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        categorical_features: Any = None,
    ) -> None:
        self._keep(locals())
