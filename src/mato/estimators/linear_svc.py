"""The linear support vector classifier, for large or sparse data."""

import warnings
from dataclasses import KW_ONLY
from typing import Any, Self

from sklearn.exceptions import ConvergenceWarning

from mato.core import threads
from mato.estimators import inputs
from mato.estimators.linear import LinearClassifier
from mato.estimators.parameters import parameters
from mato.learners.svm.linear_svc import LinearSVCSettings, fit_linear_svc


@parameters
class LinearSVC(LinearClassifier):
    """Minimises C·Σ w·max(0, 1 − t·z)² + ½‖W‖², each class against the rest.

    `loss="hinge"` leaves out the square. The intercept is penalised like the weight of a
    constant feature whose value is `intercept_scaling`.

    >>> model = LinearSVC().fit([[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"])
    >>> model.predict([[-0.5], [0.5]]).tolist()
    ['no', 'yes']
    """

    penalty: str = "l2"
    loss: str = "squared_hinge"
    _: KW_ONLY
    dual: bool | str = "auto"
    tol: float = 1e-4
    C: float = 1.0
    fit_intercept: bool = True
    intercept_scaling: float = 1
    class_weight: Any = None
    random_state: Any = None
    max_iter: int = 1000
    n_jobs: int | None = None

    def _settings(self) -> LinearSVCSettings:
        inputs.check_choice("penalty", self.penalty, ("l2",))
        inputs.check_choice("loss", self.loss, ("squared_hinge", "hinge"))
        inputs.check_choice("dual", self.dual, ("auto", True, False))
        if self.loss == "hinge" and not self.dual:
            raise ValueError("loss='hinge' can be solved only in the dual: leave dual='auto'.")
        for name in ("C", "tol", "intercept_scaling"):
            inputs.check_number(name, getattr(self, name), above=True)
        if float("inf") == self.C:
            raise ValueError("C must be finite.")
        inputs.check_number("max_iter", self.max_iter, least=1, whole=True)
        names = LinearSVCSettings.__dataclass_fields__
        return LinearSVCSettings(**{name: getattr(self, name) for name in names})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        settings = self._settings()
        # The order of the rows changes only the path to the optimum, so by default it is fixed.
        seed = 0 if self.random_state is None else inputs.seed(self.random_state)
        with threads.limit(self.n_jobs):
            self.classes_, rows = inputs.labelled_rows(self, X, y, sample_weight)
            fit = fit_linear_svc(rows.X, rows.y, rows.weights, len(self.classes_), settings, seed)
        self.record_, self.n_iter_ = fit.record, fit.iterations
        if not fit.converged:
            message = (
                f"LinearSVC did not converge in {self.max_iter} iterations: "
                "standardise the features, lower C or raise max_iter."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self
