"""Multinomial Naive Bayes."""

from collections.abc import Sequence
from typing import ClassVar, Self

from mato.core.messages import message
from mato.features.encoding import COUNTS
from mato.learners.naive_bayes import fit_naive_bayes
from mato.workflow.train.candidates.base import Amount, Candidate, Fit, Job, register
from mato.workflow.train.sample import RowSample

_MANY_ROWS = 200_000  # past this, the smoothing hardly matters


@register
class NaiveBayes(Candidate):
    family, predicts, tuned, cost, on_cluster = "naive_bayes", ("classes",), "alpha", 6, "rows"
    accepts: ClassVar = {"alpha": Amount}

    @classmethod
    def runs_by_default(cls, job: Job) -> bool:
        return job.is_thorough or job.text_columns > 0

    @classmethod
    def refusal(cls, job: Job) -> str | None:
        return message("counts things, so it cannot follow --pca") if job.pca else None

    @classmethod
    def default(cls, job: Job) -> Self:
        return cls(COUNTS)

    def grid(self, sample: RowSample) -> Sequence[float]:
        return [1.0, 0.3, 0.1, 0.03, 0.01] if sample.rows.count < _MANY_ROWS else [0.1]

    def fit(self, sample: RowSample, setting: float) -> Fit:
        return Fit(fit_naive_bayes(sample.rows, sample.classes, alpha=setting), setting)
