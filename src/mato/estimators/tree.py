"""Decision trees."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from mato.core.arrays import Array
from mato.estimators import inputs
from mato.estimators.trees_model import TreesClassifier, TreesModel, TreesRegressor
from mato.learners.trees.growing.pruning import weakest_links
from mato.learners.trees.rules import rules
from mato.learners.trees.tree import TreeSettings, fit_tree
from mato.predictors import walk
from mato.predictors.trees import Trees


class _DecisionTree(TreesModel):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        settings, matrix = self._settings(TreeSettings), self._features(X, fitting=True)
        class_weight = getattr(self, "class_weight", None)
        y, weights, classes = self._targets(y, len(matrix), class_weight, sample_weight)
        seed, categorical = inputs.seed(self.random_state), self._categorical()
        self._grown = fit_tree(
            matrix, y, weights, classes, settings, seed=seed, categorical=categorical
        )
        self.record_, self.feature_importances_ = self._grown.record, self._grown.importances
        self.max_features_, self.n_outputs_ = settings.features_tried(matrix.width), 1
        return self

    def apply(self, X: Any) -> Array:
        """The number of each row's leaf."""
        return self._scored(X, Trees.leaves)[:, 0]

    def get_depth(self) -> int:
        check_is_fitted(self)
        return self._grown.depth

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return (len(self.record_.values) + 1) // 2

    def rules(
        self, feature_names: Sequence[str] | None = None, max_depth: int | None = None
    ) -> str:
        """The tree as nested if and else."""
        check_is_fitted(self)
        if feature_names is None:
            numbered = [f"x{j}" for j in range(self.n_features_in_)]
            feature_names = getattr(self, "feature_names_in_", numbered)
        if len(feature_names) != self.n_features_in_:
            raise ValueError(f"feature_names must name all {self.n_features_in_} features.")
        classes = getattr(self, "classes_", None)
        return rules(self.record_, feature_names, classes, max_depth=max_depth)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """`ccp_alphas` at which the tree shrinks, and its leaves' `impurities` at each."""
        grown = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)._grown
        weighted = grown.impurities * (grown.weights / grown.weights[0])
        alphas, impurities = weakest_links(grown.record.links[:, 1], weighted)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    @property
    def tree_(self) -> Any:
        """A copy of the nodes, under scikit-learn's names."""
        check_is_fitted(self)
        record, grown = self.record_, self._grown
        tests, jumps = record.links.T
        left, splits = np.arange(len(tests)) + jumps, tests != 0
        value = np.column_stack([record.means(k) for k in range(record.outputs)])
        if is_classifier(self) and record.outputs == 1:
            value = np.hstack([1 - value, value])[:, : self.n_classes_]
        thresholds = np.where(tests & walk.BY_CATEGORY, np.nan, record.values)
        return Bunch(
            node_count=len(tests),
            n_leaves=self.get_n_leaves(),
            max_depth=grown.depth,
            children_left=np.where(splits, left, -1),
            children_right=np.where(splits, left + 1, -1),
            feature=np.where(splits, tests >> walk.FLAG_BITS, -2),
            threshold=np.where(splits, thresholds, -2),
            missing_go_to_left=splits & (tests & walk.BLANK_RIGHT == 0),
            value=value[:, None, :],
            impurity=grown.impurities.copy(),
            n_node_samples=grown.sizes.copy(),
            weighted_n_node_samples=grown.weights.copy(),
        )


class DecisionTreeClassifier(TreesClassifier, _DecisionTree):
    """A tree of the splits that most reduce Gini impurity or entropy.

    >>> tree = DecisionTreeClassifier().fit([[20240103], [20240104]], ["old", "new"])
    >>> print(tree.rules(["day"]))
    if day > 20240103.5:
        new (100%)
    else:
        old (100%)
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        categorical_features: Any = None,
    ) -> None:
        self._keep(locals())


class DecisionTreeRegressor(TreesRegressor, _DecisionTree):
    """A tree of the splits that most reduce squared error.

    >>> tree = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [1, 3, 10, 12])
    >>> tree.predict([[4.9], [5.1]])
    array([ 2., 11.])
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        categorical_features: Any = None,
    ) -> None:
        self._keep(locals())
