"""Linear models: logistic and linear regression, the perceptron and ADALINE."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, Literal, Self, cast

import numpy as np

from mato.core.matrix import Matrix
from mato.features.encoding import SPLINE
from mato.learners.linear.descent import DescentSettings, fit_descent
from mato.learners.linear.least_squares import ridge_path
from mato.learners.linear.newton import fit_logistic
from mato.predictors.linear import Linear
from mato.workflow.train.candidates.base import (
    Amount,
    Candidate,
    Count,
    Fit,
    Job,
    Positive,
    register,
)
from mato.workflow.train.sample import RowSample, Sample

_MOST_TEXT_MARGINS = 50_000  # rows × classes; past this, the linear SVC does as well far sooner
_MOST_CURVED_CLASSES = 10  # each class has a weight for every bend
_TOLERANCE = 1e-2  # a closer fit predicts no better


class Regression(Candidate):
    """Each penalty starts from the last one's answer, and a curved variant runs beside it."""

    on_cluster, can_be_monotone = "rows", True

    def variants(self, job: Job) -> list[Self]:
        suits = job.has_table and job.has_numbers and job.classes <= _MOST_CURVED_CLASSES
        # On so many rows the trees find the bends, and a dozen features a column take gigabytes.
        suits &= job.on_cluster or not job.is_large
        return [replace(self, variant="curved", encoding=SPLINE)] if suits else []

    def fit(self, sample: RowSample, setting: float) -> Fit:
        return self._obeying(next(self.fit_path(sample, [setting])), sample)

    def search(self, sample: Sample, tune: Sample) -> Fit:
        return self._obeying(super().search(sample, tune), sample)

    def _obeying(self, fit: Fit, sample: RowSample) -> Fit:
        """Fit again without the features whose weights have the wrong sign, until none has."""
        if not (isinstance(sample, Sample) and sample.directions):
            return fit
        signs = np.array([sample.directions.get(j, 0) for j in range(sample.X.width)])
        kept, record = np.ones(len(signs), bool), cast(Linear, fit.record)
        while (wrong := signs * record.weights[:, 0] < 0).any():
            kept &= ~wrong
            dense = sample.X.dense * kept[: sample.X.dense_width]
            fewer = replace(sample, X=Matrix.beside(dense, sample.X.csr()))
            fit = next(self.fit_path(fewer, [fit.setting]))
            record = cast(Linear, fit.record)
            record = Linear(record.weights * kept[:, None], record.intercept, record.centre)
        return fit._replace(record=record)

    def fit_path(self, sample: RowSample, settings: Sequence[float]) -> Iterator[Fit]:
        raise NotImplementedError


@register
class Logistic(Regression):
    family, predicts, tuned, cost = "logistic", ("classes",), "C", 3
    accepts: ClassVar = {"C": Positive, "solver": Literal["newton", "gd"], "max_iter": Count}
    gives_log_odds = True

    @classmethod
    def runs_by_default(cls, job: Job) -> bool:
        is_small = not job.text_columns or job.rows * job.classes <= _MOST_TEXT_MARGINS
        return is_small or job.is_thorough or job.on_cluster  # a cluster has no linear SVC

    def grid(self, sample: RowSample) -> Sequence[float]:
        first, count = (1, 5) if sample.has_words else (30 / sample.rows.count, 8)
        return (first * 4.0 ** np.arange(count)).tolist()

    def fit_path(self, sample: RowSample, settings: Sequence[float]) -> Iterator[Fit]:
        rows, classes, record = sample.rows, sample.classes, None
        descends = self.params.get("solver") == "gd"
        most = self.params.get("max_iter", 1000 if descends else 100)
        for C in settings:
            if descends:
                plan = DescentSettings("logistic", epochs=most, penalty=1 / C)
                descent = fit_descent(rows, classes, plan, sample.seed, record)
                yield Fit(record := descent.record, C, descent.curve, descent.converged)
            else:
                fit = fit_logistic(
                    rows, classes, 1 / C, start=record, tol=_TOLERANCE, max_iter=most
                )
                yield Fit(record := fit.record, C, converged=fit.converged)


@register
class LeastSquares(Regression):
    family, predicts, tuned, cost = "linear", ("numbers",), "alpha", 3
    accepts: ClassVar = {"alpha": Amount}

    @classmethod
    def runs_by_default(cls, job: Job) -> bool:
        return True

    def grid(self, sample: RowSample) -> Sequence[float]:
        first = 10 if sample.has_words else sample.rows.count / 3
        return (first / 3.0 ** np.arange(14)).tolist()

    def fit_path(self, sample: RowSample, settings: Sequence[float]) -> Iterator[Fit]:
        return map(Fit, ridge_path(sample.rows, settings, tol=_TOLERANCE), settings)


class Descent(Candidate):
    """These run for a number of epochs, and the report draws their cost."""

    predicts = ("classes",)
    accepts: ClassVar = {"eta0": Positive, "max_iter": Count, "batch_size": Count}
    epochs: ClassVar[int]

    def fit(self, sample: RowSample, setting: float) -> Fit:
        plan = DescentSettings(
            "perceptron" if self.family == "perceptron" else "adaline",
            rate=self.params.get("eta0"),
            batch=self.params.get("batch_size"),
            epochs=self.params.get("max_iter", self.epochs),
        )
        descent = fit_descent(sample.rows, sample.classes, plan, sample.seed)
        return Fit(descent.record, setting, descent.curve)


@register
class Perceptron(Descent):
    family, epochs, cost = "perceptron", 30, 1


@register
class Adaline(Descent):
    family, epochs, cost, on_cluster = "adaline", 300, 2, "rows"
