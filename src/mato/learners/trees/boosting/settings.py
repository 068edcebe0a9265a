"""What can be set in gradient boosting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mato.core.errors import MatoError
from mato.learners.trees.settings import Settings
from mato.predictors.bins import MAX_BINS
from mato.predictors.tree_checks import MAX_LEVELS

REGRESSION_LOSSES = "squared_error", "absolute_error", "quantile", "poisson", "gamma"
SYMMETRIC_DEPTH = 6


@dataclass(frozen=True)
class BoostingSettings(Settings):
    """The names and defaults are scikit-learn's, where it has the parameter."""

    loss: str = "squared_error"  # for numbers; classes always have the log loss
    quantile: float = 0.5
    learning_rate: float = 0.1
    max_iter: int = 100  # rounds

    symmetric: bool = False  # all the nodes of a level share one split
    max_leaf_nodes: int | None = 31  # not for symmetric trees
    max_depth: int | None = None  # for symmetric trees, None is SYMMETRIC_DEPTH
    multi_output: bool = True  # of many classes, one tree a round serves all, not one tree each
    max_bins: int = MAX_BINS

    min_samples_leaf: int = 20
    min_hessian_leaf: float = 1e-3  # with the weights scaled to a mean of 1
    l2_regularization: float = 0.0
    subsample: float = 1.0  # the share of the rows drawn for each tree
    max_features_per_tree: float = 1.0
    max_features: float = 1.0  # the share of the tree's features drawn for each split, or level
    # Noise on each feature's gain, in standard deviations of what a useless split gains.
    random_strength: float = 0.0

    monotonic_cst: Mapping[int, int] = field(default_factory=dict)  # feature: 1 rises, -1 falls
    interaction_cst: Sequence[Sequence[int]] = ()  # a branch keeps to one group of features
    max_interactions: int | None = None  # the most different features on one branch

    # Stop once this many rounds have lowered the loss by less than tol + relative_tol × its start.
    n_iter_no_change: int | None = None
    tol: float = 0.0
    relative_tol: float = 0.0

    def __post_init__(self) -> None:
        self._allow("loss", others=REGRESSION_LOSSES)
        for name in "quantile", "subsample", "max_features_per_tree", "max_features":
            self._allow(name, share=True)
        for name in "max_iter", "min_samples_leaf":
            self._allow(name, whole=1)
        for name in "max_depth", "max_interactions", "n_iter_no_change":
            self._allow(name, whole=1, others=(None,))
        self._allow("max_leaf_nodes", whole=2, others=(None,))
        self._allow("max_bins", whole=2)
        for name in "learning_rate", "l2_regularization", "min_hessian_leaf", "random_strength":
            self._allow(name, most=math.inf)
        for name in "tol", "relative_tol":
            self._allow(name, most=math.inf)
        for name in "symmetric", "multi_output":
            if getattr(self, name) not in (True, False):
                raise MatoError(t"{name} must be True or False, not {getattr(self, name)!r}.")
        if not 0 < self.learning_rate < math.inf:
            raise MatoError(t"learning_rate must be above 0 and finite, not {self.learning_rate}.")
        if self.quantile == 1:
            raise MatoError("quantile must be below 1.")
        if self.max_bins > MAX_BINS:
            raise MatoError(t"max_bins must be at most {MAX_BINS}, not {self.max_bins}.")
        if self.symmetric and (self.max_depth or 0) > MAX_LEVELS:
            raise MatoError(t"max_depth must be at most {MAX_LEVELS} for symmetric trees.")
        if any(direction not in (-1, 0, 1) for direction in self.monotonic_cst.values()):
            raise MatoError("monotonic_cst must hold only -1, 0 and 1.")
