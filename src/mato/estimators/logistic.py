"""Logistic regression."""

import warnings
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mato.core import threads
from mato.core.arrays import Floats
from mato.estimators import inputs
from mato.estimators.descent import DescentMixin, checked_settings
from mato.estimators.linear import LinearClassifier
from mato.estimators.parameters import parameters
from mato.learners.linear.descent import DescentSettings, Seen
from mato.learners.linear.newton import fit_logistic
from mato.stats import links

# scikit-learn's solvers all seek the same optimum, so their names all mean Newton's method.
_NEWTON = ("newton", "auto", "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")


@parameters
class LogisticRegression(DescentMixin, LinearClassifier):
    """Minimises C·Σ w·(−log p(y)) + ½‖W‖²: a sigmoid for two classes, a softmax for more.

    `alpha` is 1/C by another name, and counts when `C` is left at 1. `C=numpy.inf` or `alpha=0`
    leaves the weights unpenalised. The features need no scaling.

    `solver="gd"` is plain gradient descent instead of Newton's method, and wants standardised
    features. It takes `eta0`, `batch_size` and `shuffle` as `Adaline` does, and `cost_` lists
    the cost that each epoch met. `partial_fit` always descends. `max_iter=None` allows 100
    Newton steps, or 1,000 epochs.

    >>> model = LogisticRegression().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
    >>> model.predict([[0.5], [2.5]]).tolist()
    ['no', 'yes']
    """

    _: KW_ONLY
    C: float = 1.0
    alpha: float = 1.0
    tol: float | None = 1e-4
    fit_intercept: bool = True
    class_weight: Any = None
    random_state: Any = None
    solver: str = "newton"
    max_iter: int | None = None
    eta0: float | None = None
    batch_size: int | None = None
    shuffle: bool = True
    warm_start: bool = False
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        inputs.check_choice("solver", self.solver, (*_NEWTON, "gd"))
        if self.solver == "gd":
            return super().fit(X, y, sample_weight)
        steps = 100 if self.max_iter is None else self.max_iter
        penalty = self._penalty()
        inputs.check_number("tol", self.tol)
        inputs.check_number("max_iter", steps, least=1, whole=True)
        with threads.limit(self.n_jobs):
            self.classes_, rows = inputs.labelled_rows(self, X, y, sample_weight)
            fit = fit_logistic(
                rows,
                len(self.classes_),
                penalty,
                intercept=self.fit_intercept,
                start=getattr(self, "record_", None) if self.warm_start else None,
                tol=self.tol or 0.0,
                max_iter=steps,
            )
        self.record_, self.n_iter_ = fit.record, np.array([fit.iterations])
        self._seen = Seen(rows.count, rows.weights.sum())
        self.__dict__.pop("cost_", None)
        if not fit.converged:
            message = f"Newton's method did not converge in {steps} steps: raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _penalty(self) -> float:
        inputs.check_number("C", self.C, above=True)
        inputs.check_number("alpha", self.alpha)
        if self.alpha == np.inf:
            raise ValueError("alpha must be finite.")
        return float(self.alpha) if self.C == 1 else 1 / self.C

    def _descent_settings(self) -> DescentSettings:
        return checked_settings(self, rule="logistic", penalty=self._penalty())

    def predict_proba(self, X: Any) -> Floats:
        return self._margins(X, links.probabilities)

    def predict_log_proba(self, X: Any) -> Floats:
        return self._margins(X, links.log_probabilities)
