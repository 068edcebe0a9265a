"""Support vector machines: linear for text, and with a kernel on request."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np

from mato.features.encoding import ONE_HOT, ROBUST
from mato.learners.svm.linear_svc import LinearSVCSettings, fit_linear_svc
from mato.learners.svm.svc import SVCSettings, fit_svc
from mato.workflow.train.candidates.base import Candidate, Count, Fit, Job, Positive, register
from mato.workflow.train.sample import RowSample, Sample


@register
class LinearSVC(Candidate):
    family, predicts, tuned, cost = "linear_svc", ("classes",), "C", 4
    accepts: ClassVar = {
        "C": Positive,
        "loss": Literal["hinge", "squared_hinge"],
        "max_iter": Count,
    }

    @classmethod
    def runs_by_default(cls, job: Job) -> bool:
        return job.is_thorough or job.text_columns > 0

    def grid(self, sample: RowSample) -> Sequence[float]:
        return [1.0] if sample.has_words else (3.0 ** np.arange(8) / sample.rows.count).tolist()

    def fit(self, sample: Sample, setting: float) -> Fit:
        plan = LinearSVCSettings(C=setting, tol=5e-2, **self.others)
        fit = fit_linear_svc(*sample.arguments, plan, sample.seed)
        return Fit(fit.record, setting, converged=fit.converged)


@register
class SVC(Candidate):
    family, predicts, tuned, cost = "svc", ("classes",), "C", 5
    stores_rows = True  # as its support vectors
    accepts: ClassVar = {
        "C": Positive,
        "kernel": Literal["linear", "rbf", "poly"],
        "gamma": Positive | Literal["scale", "auto"],
        "degree": Count,
        "coef0": float,
    }

    @classmethod
    def default(cls, job: Job) -> Self:
        return cls(ROBUST if job.has_table else ONE_HOT)

    def grid(self, sample: RowSample) -> Sequence[float]:
        return [1.0, 10.0]

    def fit(self, sample: Sample, setting: float) -> Fit:
        # A model that may bend more may also look more closely.
        gamma = 0.8 * setting**0.5 / (sample.X.dense.var(axis=0).sum() or 1)
        plan: dict[str, Any] = {"tol": 2e-2, "gamma": "scale" if "C" in self.params else gamma}
        fit = fit_svc(*sample.arguments, SVCSettings(C=setting, **plan | self.others))
        return Fit(fit.record, setting, converged=fit.converged)
