"""Gradient boosting by the XGBoost library."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from mato.features.encoding import TARGET_WITH_BLANKS
from mato.learners.xgboost import fitting
from mato.workflow.train.candidates.base import Amount, Candidate, Count, Fit, Job, register
from mato.workflow.train.sample import RowSample, Sample

MOST_ROUNDS = 2000
_MOST_CLASSES = 10  # it grows a tree for every class, every round


@register
class XGBoost(Candidate):
    family, tuned, cost, on_cluster = "xgboost", "n_estimators", 9, "xgboost"
    gives_log_odds = True
    accepts: ClassVar = {
        **dict.fromkeys(fitting.PARAMETERS, int | float),
        **dict.fromkeys(("grow_policy", "sampling_method"), str),
        "n_estimators": Count,
        "learning_rate": Amount,
    }

    @classmethod
    def runs_by_default(cls, job: Job) -> bool:
        """In memory, `boosting` does the same job sooner."""
        return job.on_cluster and job.has_table and job.classes <= _MOST_CLASSES

    @classmethod
    def default(cls, job: Job) -> Self:
        """More work for each round is paid for with fewer, longer steps."""
        rows = job.rows
        work = rows * (job.classes if job.classes > 2 else 1) * (1 + 7 * job.text_columns)
        rate = 0.06 if work < 20_000 else 0.1 if work < 100_000 else 0.2
        rate *= {"quick": 2.5, "standard": 1, "thorough": 0.5}[job.effort]
        params = {
            "learning_rate": min(rate, 0.4),
            "max_depth": 3 if rows < 2000 else 4 if rows < 6000 else 7 if job.classes else 8,
            "subsample": 0.8,
            "colsample_bynode": 0.5 if job.columns > 3 else 1,
            "min_child_weight": 0,
            "reg_lambda": 15 if job.classes or rows >= 6000 else 4,
        }
        return cls(TARGET_WITH_BLANKS, params)

    def variants(self, job: Job) -> list[Self]:
        depth = self.params["max_depth"]
        depths = {"shallow": max(2, depth // 2), "deep": depth + 3} if job.is_thorough else {}
        return [
            replace(self, variant=name, params={**self.params, "max_depth": depth})
            for name, depth in depths.items()
        ]

    def grid(self, sample: RowSample) -> Sequence[float]:
        return [100, MOST_ROUNDS]  # the first is for rows too few to search on

    @property
    def patience(self) -> int:
        return int(np.clip(2 / (self.params["learning_rate"] or 1), 8, 50))

    def fit(self, sample: Sample, setting: float) -> Fit:
        return self._boost(sample, rounds=max(1, round(setting)))

    def search(self, sample: Sample, tune: Sample) -> Fit:
        stop_on = tune.arguments[:3]
        return self._boost(sample, rounds=MOST_ROUNDS, stop_on=stop_on, patience=self.patience)

    def _boost(self, sample: Sample, **plan: Any) -> Fit:
        fit = fitting.fit_boosting(*sample.arguments, params=self.others, seed=sample.seed, **plan)
        return Fit(fit.record, fit.rounds)

    def with_more_rows(self, setting: float, times: float) -> float:
        return setting * times**0.5
