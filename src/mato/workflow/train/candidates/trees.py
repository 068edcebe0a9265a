"""A single decision tree, the random forest, and extra trees."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from mato.features.encoding import ORDINAL, TARGET
from mato.learners.trees.forest import ForestSettings, fit_forest
from mato.learners.trees.tree import TreeSettings, fit_tree
from mato.workflow.train.candidates.base import Candidate, Count, Distribution, Fit, Job, register
from mato.workflow.train.sample import RowSample, Sample

_FEW_CLASSES = 10
_MOST_LEAVES = 4000  # of one extra tree, roughly, which bounds the model's file


@register
class Tree(Candidate):
    family, tuned, cost = "tree", "max_leaf_nodes", 7
    accepts: ClassVar = dict.fromkeys(TreeSettings.__dataclass_fields__, int | float | str | None)

    @classmethod
    def default(cls, job: Job) -> Self:
        return cls(ORDINAL)

    def grid(self, sample: RowSample) -> Sequence[float]:
        if self.params:  # the user has shaped the tree
            return [0]
        return (max(2, sample.classes) * 2 ** np.arange(1, 8)).tolist()

    def fit(self, sample: Sample, setting: float) -> Fit:
        plan = dict(self.params) or {
            "max_leaf_nodes": round(setting),
            "min_samples_leaf": int(np.clip(len(sample.y) // 100, 1, 10)),
        }
        options: dict[str, Any] = {"seed": sample.seed, "categorical": sample.categorical}
        return Fit(fit_tree(*sample.arguments, TreeSettings(**plan), **options).record, setting)


@register
class Forest(Candidate):
    family, tuned, cost = "forest", "min_samples_leaf", 8
    on_cluster: ClassVar[Distribution] = "sub_forests"
    accepts: ClassVar = {**Tree.accepts, "n_estimators": Count, "max_samples": int | float}
    settings: ClassVar[dict[str, Any]] = {}  # that make it the kind of forest that it is

    @classmethod
    def runs_by_default(cls, job: Job) -> bool:
        """In memory, extra trees add more to a blend."""
        suits = (
            job.on_cluster
            and job.has_table
            and (job.effort != "quick" or job.classes > _FEW_CLASSES)
        )
        return suits or job.is_thorough

    @classmethod
    def default(cls, job: Job) -> Self:
        return cls(TARGET)

    def grid(self, sample: RowSample) -> Sequence[float]:
        return [max({0: 2, 2: 6}.get(sample.classes, 1), sample.rows.count // 10_000)]

    def fit(self, sample: Sample, setting: float) -> Fit:
        few_features = sample.classes > 2 or sample.X.width > 100
        plan: dict[str, Any] = {"max_features": "sqrt" if few_features else 0.35}
        plan |= self.settings | self.others
        trees = int(plan.pop("n_estimators", 200 if len(sample.y) < 5000 else 100))
        settings = ForestSettings(min_samples_leaf=setting, **plan)
        forest = fit_forest(*sample.arguments, settings, trees=trees, seed=sample.seed)
        return Fit(forest.record, setting)


@register
class ExtraTrees(Forest):
    family, cost, on_cluster = "extra_trees", 10, None
    accepts: ClassVar = {**Tree.accepts, "n_estimators": Count}
    settings: ClassVar = {"splitter": "random", "bootstrap": False}

    @classmethod
    def runs_by_default(cls, job: Job) -> bool:
        is_slow = job.is_large or (job.effort == "quick" and not job.is_small)
        return job.has_local_table and (not is_slow or job.classes > _FEW_CLASSES)

    @classmethod
    def default(cls, job: Job) -> Self:
        trees = (100 if job.rows < 3000 else 30) * {"quick": 0.5, "standard": 1, "thorough": 2}[
            job.effort
        ]
        params = {"n_estimators": round(trees)}
        if job.is_thorough:
            params["min_samples_leaf"] = max(2, job.rows // 20_000)
        return cls(replace(TARGET, crosses=True), params, refinement=2)

    def grid(self, sample: RowSample) -> Sequence[float]:
        """A mixed leaf has a share for each class, so of many classes pure leaves are smaller."""
        rows = sample.rows.count
        if sample.classes > _FEW_CLASSES:
            return [1 if rows < 5 * _MOST_LEAVES else rows * sample.classes // (10 * _MOST_LEAVES)]
        return [max(2, -(-rows // _MOST_LEAVES))]

    def refined(self, setting: float) -> tuple[Self, float]:
        return self.with_params(n_estimators=self.params["n_estimators"] * self.refinement), setting
