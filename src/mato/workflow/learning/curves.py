"""`loss_curves`: three rules of descent, at several rates, on raw and on standardised features."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, get_args

import numpy as np
from sklearn.utils import check_X_y
from sklearn.utils.multiclass import check_classification_targets

from mato.core.arrays import Floats
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.core.notices import Language, language_of
from mato.core.rows import LocalRows
from mato.estimators.scaler import StandardScaler
from mato.evaluation.learning import LossCurve, Rule, outcome_of
from mato.learners.linear.descent import DescentSettings, fit_descent
from mato.model.results import Result
from mato.report.loss_curves import loss_curves_page
from mato.report.page import Page, SingleChart
from mato.stats.moments import require_finite
from mato.workflow.options import check_count

# Times the safe rate. ADALINE diverges beyond 2; a sigmoid flattens out, and bears far more.
_TOO_LARGE = {"adaline": 2.2, "logistic": 100}
_MOST_RATES = 6


class LossCurves(Result):
    """Made by `mato.loss_curves`. It displays its page in a notebook."""

    def __init__(self, curves: list[LossCurve], lang: Language) -> None:
        super().__init__(lang, ())
        self._curves = curves

    @property
    def curves(self) -> list[dict[str, Any]]:
        """Each has `rule`, `standardised`, `rate`, `safe_rate`, `losses` and `outcome`."""
        return [asdict(curve) for curve in self._curves]

    @property
    def charts(self) -> dict[str, SingleChart]:
        return self.report().charts

    def _page(self, lang: Language) -> Page:
        return loss_curves_page(self._curves, lang)

    def __repr__(self) -> str:
        return f"<mato loss curves: {len(self._curves)} of {len(self._curves[0].losses)} epochs>"


def loss_curves(
    X: Any,
    y: Any,
    *,
    rates: float | Sequence[float] | None = None,
    epochs: int = 50,
    seed: int = 0,
    lang: str | None = None,
) -> LossCurves:
    """The loss in each epoch of the perceptron, ADALINE and logistic regression.

    Each learns from `X` as it is, and from `X` standardised, at each of the `rates`. By default
    those are a rate that suits the raw features, one that suits the standardised ones, and one
    that is too large. A run that diverges is drawn and explained.
    """
    language = language_of(map(str, getattr(X, "columns", ())), lang)
    check_count("epochs", epochs, 2)
    check_count("seed", seed, 0)
    given = None if rates is None else np.unique(np.asarray(rates, float)).tolist()
    if given is not None and not (
        0 < len(given) <= _MOST_RATES and all(0 < r < np.inf for r in given)
    ):
        raise MatoError(t"rates takes 1 to {_MOST_RATES} numbers above 0, not {rates}.")
    raw, y = check_X_y(X, y, dtype=np.float64)
    check_classification_targets(y)
    labels, codes = np.unique(y, return_inverse=True)
    if len(labels) < 2:
        raise MatoError("y has only one class, so there is nothing to learn.")
    versions = [raw, np.asarray(StandardScaler().fit_transform(raw))]
    rows = [LocalRows(Matrix.of(each), codes.astype(np.int32)) for each in versions]
    curvatures, curves = list(map(_curvature, versions)), []
    for rule in get_args(Rule.__value__):
        # The steepest that a sigmoid and a softmax get.
        slope = 1 if rule != "logistic" else 1 / 4 if len(labels) == 2 else 1 / 2
        safe = [1 / (slope * curvature) for curvature in curvatures]
        runs = {
            (version, rate): _losses(rule, rows[version], len(labels), rate, epochs, seed)
            for version in (0, 1)
            for rate in ([1.0] if rule == "perceptron" else given or _default_rates(rule, safe))
        }
        best = min(np.nanmin(losses) for losses in runs.values())
        curves += [
            LossCurve(rule, bool(at), rate, safe[at], losses, outcome_of(rule, losses, best))
            for (at, rate), losses in runs.items()
        ]
    return LossCurves(curves, language)


def _curvature(X: Floats) -> float:
    """The largest eigenvalue of XᵀX, with a column of ones for the intercept."""
    with np.errstate(over="ignore"):
        curvature = float(np.linalg.norm(np.column_stack([X, np.ones(len(X))]), 2) ** 2)
    require_finite(curvature)
    return curvature


def _default_rates(rule: Rule, safe: list[float]) -> list[float]:
    return sorted({float(f"{rate:.2g}") for rate in (*safe, _TOO_LARGE[rule] * max(safe))})


def _losses(
    rule: Rule, rows: LocalRows, classes: int, rate: float, epochs: int, seed: int
) -> Floats:
    settings = DescentSettings(rule, rate, epochs=epochs, tol=None, may_diverge=True)
    return fit_descent(rows, classes, settings, seed).curve / rows.count
