"""What the classifiers that learn by descent share."""

import warnings
from dataclasses import replace
from typing import Any, Self

from sklearn.exceptions import ConvergenceWarning

from mato.core import threads
from mato.core.arrays import Array
from mato.estimators import inputs
from mato.learners.linear.descent import DescentFit, DescentSettings, Seen, fit_descent
from mato.predictors.linear import Linear


class DescentMixin:
    """`fit` and `partial_fit`, for an estimator that states its rule in `_descent_settings`."""

    class_weight: Any
    random_state: Any
    n_jobs: int | None
    warm_start: bool
    classes_: Array
    record_: Linear
    _curve_name = "cost_"

    def _descent_settings(self) -> DescentSettings:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Run epochs until learning stops, or `max_iter` of them."""
        settings = self._descent_settings()
        warm = self.warm_start and hasattr(self, "record_")
        classes = self.classes_ if warm else None
        result = self._descend(X, y, sample_weight, classes, settings, Seen() if warm else None)
        setattr(self, self._curve_name, result.curve.tolist())
        if settings.tol is not None and not result.converged:
            warnings.warn(
                f"{type(self).__name__} had not converged after {len(result.curve)} epochs. "
                "Standardise the features, or raise max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Run one epoch on these rows, from the present weights. The first call names `classes`."""
        settings = replace(self._descent_settings(), epochs=1, tol=None)
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' is not supported for partial_fit, which sees only some "
                "of the rows. Pass a dict of weights."
            )
        classes, seen = inputs.partial_fit_classes(self, classes), getattr(self, "_seen", None)
        result = self._descend(X, y, sample_weight, classes, settings, seen)
        curve = vars(self).setdefault(self._curve_name, [])
        curve.extend(result.curve.tolist())
        return self

    def _descend(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        classes: Any,
        settings: DescentSettings,
        seen: Seen | None,
    ) -> DescentFit:
        """Start afresh if `seen` is None, else from the present weights."""
        with threads.limit(self.n_jobs):
            classes, rows = inputs.labelled_rows(self, X, y, sample_weight, classes, seen is None)
            seed, start = inputs.seed(self.random_state), None if seen is None else self.record_
            result = fit_descent(rows, len(classes), settings, seed, start, seen)
        self.record_, self.classes_, self._seen = result.record, classes, result.seen
        self.eta_ = result.rate
        self.n_iter_: Any = len(result.curve)
        return result


def checked_settings(estimator: Any, **particular: Any) -> DescentSettings:
    """Settings from the parameters that all three estimators have, and the `particular` ones."""
    epochs = DescentSettings.epochs if estimator.max_iter is None else estimator.max_iter
    inputs.check_number("max_iter", epochs, least=1, whole=True)
    if estimator.tol is not None:
        inputs.check_number("tol", estimator.tol)
    if estimator.eta0 is not None:
        inputs.check_number("eta0", estimator.eta0, above=True)
    for name in ("batch_size", "n_iter_no_change"):
        if getattr(estimator, name, None) is not None:
            inputs.check_number(name, getattr(estimator, name), least=1, whole=True)
    start = getattr(estimator, "init", "zeros")
    inputs.check_choice("init", start, ("zeros", "random"))
    return DescentSettings(
        rate=estimator.eta0,
        batch=getattr(estimator, "batch_size", None),
        epochs=epochs,
        tol=estimator.tol,
        patience=getattr(estimator, "n_iter_no_change", None),
        intercept=bool(estimator.fit_intercept),
        shuffle=bool(estimator.shuffle),
        random_start=start == "random",
        **particular,
    )
