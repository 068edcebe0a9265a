"""The kernel support vector classifier."""

import math
import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints32
from mato.core.matrix import Matrix
from mato.estimators import inputs
from mato.estimators.linear import SparseInputMixin
from mato.estimators.parameters import parameters
from mato.learners.svm.platt import fit_scale
from mato.learners.svm.svc import SVCSettings, fit_svc
from mato.predictors.kernel import Kernel
from mato.predictors.kernel_functions import KINDS
from mato.predictors.linear import Linear
from mato.stats import links


def _gives_probabilities(model: SVC) -> bool:
    if not model.probability:
        raise AttributeError("Probabilities need SVC(probability=True).")
    return True


@parameters
class SVC(ClassifierMixin, SparseInputMixin, BaseEstimator):
    """Finds the widest margin between each pair of classes, in the space of a kernel.

    With `probability=True`, five more fits find the scale that turns decision values into
    probabilities. The predicted class is always the most probable one.

    >>> corners, parity = [[0, 0], [0, 1], [1, 0], [1, 1]], ["even", "odd", "odd", "even"]
    >>> SVC().fit(corners, parity).predict([[0.1, 0.9], [0.9, 0.9]]).tolist()
    ['odd', 'even']
    """

    _: KW_ONLY
    C: float = 1.0
    kernel: str = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    shrinking: bool = True
    probability: bool = False
    tol: float = 1e-3
    cache_size: float = 200
    class_weight: Any = None
    max_iter: int = -1
    decision_function_shape: str = "ovr"
    random_state: Any = None
    n_jobs: int | None = None

    def _settings(self) -> SVCSettings:
        inputs.check_choice("kernel", self.kernel, KINDS)
        inputs.check_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        for name in ("C", "tol", "cache_size"):
            inputs.check_number(name, getattr(self, name), above=True)
        if isinstance(self.gamma, str):
            inputs.check_choice("gamma", self.gamma, ("scale", "auto"))
        else:
            inputs.check_number("gamma", self.gamma)
        inputs.check_number("coef0", self.coef0, least=-math.inf)
        inputs.check_number("degree", self.degree, whole=True)
        inputs.check_number("max_iter", self.max_iter, least=-1, whole=True)
        for name in ("C", "gamma", "coef0"):
            if isinstance(value := getattr(self, name), Real) and math.isinf(value):
                raise ValueError(f"{name} must be finite.")
        return SVCSettings(**{name: getattr(self, name) for name in SVCSettings.__annotations__})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        settings = self._settings()
        with threads.limit(self.n_jobs):
            self.classes_, rows = inputs.labelled_rows(self, X, y, sample_weight)
            problem = rows.X, rows.y, rows.weights, len(self.classes_), settings
            fit = fit_svc(*problem)
            self.scale_ = 1.0
            if self.probability:
                seed = 0 if self.random_state is None else inputs.seed(self.random_state)
                self.scale_ = fit_scale(*problem, seed)
        self.record_, self._trained_sparse = fit.record, sparse.issparse(X)
        self.support_, self.n_iter_ = fit.support.astype(np.int32), fit.steps
        self.shape_fit_, self.fit_status_ = (rows.count, rows.width), int(not fit.converged)
        if not fit.converged:
            message = (
                f"SVC did not converge in {fit.steps.max():,} steps: "
                "standardise the features, lower C or raise max_iter."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    @property
    def support_vectors_(self) -> Any:
        vectors = self.record_.vectors
        return vectors.all_sparse() if self._trained_sparse else vectors.all_dense()

    @property
    def n_support_(self) -> Ints32:
        return np.diff(self.record_.groups).astype(np.int32)

    @property
    def _sign(self) -> int:
        """Among many classes, scikit-learn's positive values favour the earlier of a pair."""
        return 1 if self.record_.classes == 2 else -1

    @property
    def dual_coef_(self) -> Floats:
        return self._sign * self.record_.coefficients.T

    @property
    def _hyperplanes(self) -> Linear:
        if self.record_.similarity.kind != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel.")
        return self.record_.hyperplanes()

    @property
    def coef_(self) -> Floats:
        return self._sign * self._hyperplanes.weights.T

    @property
    def intercept_(self) -> Floats:
        is_linear = self.record_.similarity.kind == "linear"
        return self._sign * (
            self._hyperplanes.intercept_at_zero if is_linear else self.record_.intercepts
        )

    def _scores(self, method: Callable[[Kernel, Matrix], Floats], X: Any) -> Floats:
        with threads.limit(self.n_jobs):
            matrix = inputs.features(self, X, fitting=False)
            return method(self.record_, matrix)

    def decision_function(self, X: Any) -> Floats:
        """One number a row for two classes; else one for each class ("ovr") or pair ("ovo")."""
        by_pair = self.decision_function_shape == "ovo"
        scores = self._scores(Kernel.decisions if by_pair else Kernel.margins, X)
        if scores.shape[1] == 1:
            return scores[:, 0]
        return self._sign * scores if by_pair else scores

    def _scaled_margins(self, X: Any) -> Floats:
        return self._scores(Kernel.margins, X) * self.scale_

    def predict(self, X: Any) -> Array:
        best = links.likeliest(self._scaled_margins(X))
        return self.classes_.take(best)

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        return links.probabilities(self._scaled_margins(X))

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        return links.log_probabilities(self._scaled_margins(X))
