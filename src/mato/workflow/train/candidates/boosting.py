"""Gradient boosting: symmetric and leaf-wise trees, on the columns and their crosses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from msgspec import Meta

from mato.features.encoding import TARGET_WITH_BLANKS
from mato.learners.trees.boosting.fitting import Validation, fit_boosting
from mato.learners.trees.boosting.settings import BoostingSettings
from mato.predictors.bins import MAX_BINS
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

_Share = Annotated[float, Meta(gt=0, le=1)]

_CROSSED = replace(TARGET_WITH_BLANKS, crosses=True)
_USUAL_CROSSES = 15
_MOST_CLASSES = 30  # every leaf has a value for each
_DEEPEST_SYMMETRIC = 10  # each level doubles a symmetric tree's size
_MOST_ROUNDS = 1500
_MOST_LEAF_VALUES = 600_000  # of one model, which bounds its file
_MOST_WORK = 8_000_000_000  # rows × features × rounds
_MOST_CELLS_FOR_TWO = 10_000_000  # past this, a second booster adds minutes and little else
_ROUNDS_A_ROW = 3  # a few rows have nothing left to teach after that
_TINY_GAIN = 1e-4  # of the starting loss: rounds that gain less than this are not worth their time


@register
class Boosting(Candidate):
    family, tuned, cost, gives_log_odds = "boosting", "n_estimators", 12, True
    can_be_monotone = True
    accepts: ClassVar = {
        **dict.fromkeys(("n_estimators", "max_depth", "min_samples_leaf"), Count),
        **dict.fromkeys(("subsample", "max_features", "max_features_per_tree"), _Share),
        **dict.fromkeys(("l2_regularization", "random_strength"), Amount),
        "learning_rate": Positive,
        "max_leaf_nodes": Annotated[int, Meta(ge=2)],
        "max_bins": Annotated[int, Meta(ge=2, le=MAX_BINS)],
        "symmetric": bool,
    }

    @classmethod
    def runs_by_default(cls, job: Job) -> bool:
        return job.has_local_table and (job.classes <= _MOST_CLASSES or job.is_thorough)

    @classmethod
    def default(cls, job: Job) -> Self:
        is_small = job.is_small
        # The more features there are, crosses included, the smaller the share that a split sees.
        share = float(np.clip(3 / (job.columns + _USUAL_CROSSES) ** 0.5 - 0.2, 0.15, 0.7))
        params = {
            "learning_rate": _rate(job, 0.06 if is_small else 0.12),
            "max_depth": {0: 7 if is_small else 8, 2: 5 if is_small else 6}.get(job.classes, 6),
            "l2_regularization": 3,
            "subsample": 0.8,
            "max_features": round(share, 2),
            "max_bins": 48 if is_small else 128,
            "random_strength": 1,
            "min_samples_leaf": 1,
            "symmetric": True,
        }
        return cls(
            _CROSSED,
            params,
            refinement=1 if job.is_large or job.effort == "quick" else 2,
            averages_folds=job.is_thorough,
        )

    def variants(self, job: Job) -> list[Self]:
        if job.is_large and job.rows * job.columns > _MOST_CELLS_FOR_TWO:
            return []
        params = {
            "learning_rate": _rate(job, 0.08),
            "max_leaf_nodes": 8 if job.is_small else 24 if job.classes else 96,
            "l2_regularization": 1,
            "subsample": 0.8,
            "max_features_per_tree": 0.5,
            "max_bins": 128,
            "random_strength": 3,
            "min_samples_leaf": 8,
        }
        leafwise = replace(self, variant="leafwise", params=params)
        if not job.is_thorough:
            return [leafwise]
        shallow = {**self.params, "max_depth": 3}
        deep = {**self.params, "max_depth": self.params["max_depth"] + 2, "random_strength": 3}
        return [
            leafwise,
            replace(self, variant="shallow", params=shallow, encoding=TARGET_WITH_BLANKS),
            replace(self, variant="deep", params=deep),
        ]

    def grid(self, sample: RowSample) -> Sequence[float]:
        return [50, _MOST_ROUNDS]  # the first is for rows too few to search on

    def fit(self, sample: Sample, setting: float) -> Fit:
        rounds = max(1, round(setting))
        plan = replace(self._settings, max_iter=rounds, monotonic_cst=sample.directions)
        return Fit(fit_boosting(*sample.arguments, plan, seed=sample.seed).record, rounds)

    def search(self, sample: Sample, tune: Sample) -> Fit:
        plan = self._settings
        leaves = 2 ** (plan.max_depth or 0) if plan.symmetric else 4 * (plan.max_leaf_nodes or 256)
        values = leaves * (sample.classes if sample.classes > 2 else 1) * self.refinement
        rows = len(sample.y)
        affordable = min(
            _MOST_LEAF_VALUES // values, _MOST_WORK // (rows * sample.X.width), _ROUNDS_A_ROW * rows
        )
        plan = replace(
            plan,
            max_iter=int(np.clip(affordable, 100, _MOST_ROUNDS)),
            n_iter_no_change=int(np.clip(3 / plan.learning_rate, 10, 100)),
            relative_tol=_TINY_GAIN,
            monotonic_cst=sample.directions,
        )
        validation = Validation(*tune.arguments[:3])
        fit = fit_boosting(*sample.arguments, plan, seed=sample.seed, validation=validation)
        return Fit(fit.record.first_rounds(fit.best_rounds), fit.best_rounds)

    @property
    def _settings(self) -> BoostingSettings:
        params: dict[str, Any] = self.others
        if "max_leaf_nodes" in params or params.get("max_depth", 0) > _DEEPEST_SYMMETRIC:
            params["symmetric"] = False
        params.setdefault("max_leaf_nodes", None)
        return BoostingSettings(**params)

    def with_more_rows(self, setting: float, times: float) -> float:
        return setting * times**0.5

    def refined(self, setting: float) -> tuple[Self, float]:
        """More and shorter steps."""
        rate = self.params["learning_rate"] / self.refinement
        return self.with_params(learning_rate=rate), setting * self.refinement


def _rate(job: Job, usual: float) -> float:
    """More work for each round is paid for with fewer, longer steps."""
    rate = usual * {"quick": 1.6, "standard": 1, "thorough": 0.5}[job.effort]
    rate *= 1.5 if job.classes > 2 or job.text_columns else 1
    return round(min(0.4, rate * max(1, job.rows / 100_000) ** 0.3), 3)
