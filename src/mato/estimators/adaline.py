"""Widrow and Hoff's adaptive linear neuron."""

from dataclasses import KW_ONLY
from typing import Any

from mato.estimators import inputs
from mato.estimators.descent import DescentMixin, checked_settings
from mato.estimators.linear import LinearClassifier
from mato.estimators.parameters import parameters
from mato.learners.linear.descent import DescentSettings


@parameters
class Adaline(DescentMixin, LinearClassifier):
    """Lowers ½Σ(y − z)² by w ← w + η·Σ(y − z)·x, where y = ±1 and z = w·x + b.

    The sum runs over all samples, or over `batch_size` of them: 1 learns sample by sample.
    With `eta0=None` the rate η is derived from the data and cannot diverge; `eta_` holds it.
    `alpha` adds ½·alpha·‖w‖² to the cost. `tol=None` runs all `max_iter` epochs. `init` is
    "zeros" or "random". `cost_` lists the cost that each epoch met.

    >>> model = Adaline(eta0=0.25, max_iter=3, tol=None).fit([[-1], [1]], ["no", "yes"])
    >>> model.cost_, model.coef_
    ([1.0, 0.25, 0.0625], array([[0.875]]))
    """

    _: KW_ONLY
    eta0: float | None = None
    batch_size: int | None = None
    alpha: float = 0.0
    fit_intercept: bool = True
    max_iter: int = 1000
    tol: float | None = 1e-4
    n_iter_no_change: int = 5
    shuffle: bool = True
    init: str = "zeros"
    class_weight: Any = None
    warm_start: bool = False
    random_state: Any = 0
    n_jobs: int | None = None

    def _descent_settings(self) -> DescentSettings:
        inputs.check_number("alpha", self.alpha)
        return checked_settings(self, rule="adaline", penalty=self.alpha)
