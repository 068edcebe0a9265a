"""Rosenblatt's perceptron."""

from dataclasses import KW_ONLY
from typing import Any

from mato.estimators.descent import DescentMixin, checked_settings
from mato.estimators.linear import LinearClassifier
from mato.estimators.parameters import parameters
from mato.learners.linear.descent import DescentSettings


@parameters
class Perceptron(DescentMixin, LinearClassifier):
    """After each sample, w ← w + η·(y − ŷ)·x, where y = ±1 and ŷ = +1 if w·x + b ≥ 0, else −1.

    It stops after an epoch with no mistake, or after `n_iter_no_change` epochs in which the
    share of mistakes has not fallen by `tol`. Unset, that is 5 epochs on many rows and up to
    300 on few. `tol=None` runs all `max_iter` epochs. `init` is "zeros" or "random".
    `errors_` lists the mistakes of each epoch, counted by their sample weights.

    >>> X, both = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]
    >>> model = Perceptron(shuffle=False).fit(X, both)
    >>> model.errors_
    [2.0, 3.0, 3.0, 2.0, 1.0, 0.0]
    >>> model.predict(X)
    array([0, 0, 0, 1])
    """

    _curve_name = "errors_"

    _: KW_ONLY
    eta0: float = 1.0
    fit_intercept: bool = True
    max_iter: int = 1000
    tol: float | None = 1e-3
    n_iter_no_change: int | None = None
    shuffle: bool = True
    init: str = "zeros"
    class_weight: Any = None
    warm_start: bool = False
    random_state: Any = 0
    n_jobs: int | None = None

    def _descent_settings(self) -> DescentSettings:
        return checked_settings(self, rule="perceptron")
