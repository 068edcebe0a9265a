"""Fit candidates to rows that lie on a cluster's workers."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mato.core.arrays import Ints
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.core.rows import Block
from mato.features.encoding import Encoder, Encoding, Fill, Steps, dense_moments
from mato.features.recipe import Recipe
from mato.stats.moments import Moments
from mato.workflow.distributed import forest, xgboost
from mato.workflow.distributed.part import Part
from mato.workflow.distributed.pieces import occupied
from mato.workflow.distributed.roles import TRAINING
from mato.workflow.distributed.rows import ClusterRows, HeldBlock
from mato.workflow.distributed.statistics import ClusterStatistics, ColumnCounts, Plan
from mato.workflow.train.candidates.base import Candidate
from mato.workflow.train.problem import Problem
from mato.workflow.train.sample import SMALL_ENTRY, Sample
from mato.workflow.train.training_fold import NO_ROWS, FittedModel, TrainingFold, centred, projected

if TYPE_CHECKING:
    from mato.workflow.distributed.dataset import ClusterDataset


class ClusterSample(NamedTuple):
    """A `RowSample` on the workers."""

    rows: ClusterRows
    classes: int
    seed: int
    has_words: bool


class ClusterFold(TrainingFold):
    """The rows in the role of training or, with no `tune` rows, all. `rows` are the sample's."""

    def __init__(
        self,
        dataset: ClusterDataset,
        problem: Problem,
        rows: Ints,
        tune: Ints | None = None,
        fill: Fill | None = None,
    ) -> None:
        super().__init__(problem, rows, NO_ROWS if tune is None else tune, fill)
        self.dataset, self.cluster, self.sample_rows = dataset, dataset.cluster, rows
        self.role, sizes = None if tune is None else TRAINING, np.array(dataset.counts.sizes)
        sizes = sizes.sum(axis=1) if tune is None else sizes[:, TRAINING]
        self.parts, self.starts = occupied(dataset.parts, sizes)
        self._fitted: dict[str, FittedModel] = {}
        self._encoded: dict[Encoding, tuple[Recipe, ClusterSample]] = {}

    def fit(self, candidate: Candidate, otherwise: float | None = None) -> FittedModel:
        """Only once, since all the folds have the same training rows."""
        if candidate.name not in self._fitted:
            self._fitted[candidate.name] = self._fit(candidate, otherwise)
        return self._fitted[candidate.name]

    def _fit(self, candidate: Candidate, otherwise: float | None) -> FittedModel:
        if candidate.encoding not in self._encoded:
            self._encoded.clear()  # so that the workers hold one encoding at a time
            self._encoded[candidate.encoding] = self._encode(candidate.encoding)
        recipe, sample = self._encoded[candidate.encoding]
        setting, rows, share = candidate.fixed(sample, otherwise), sample.rows, 1.0
        tune: Any = self._tuning_sample(recipe) if setting is None else None
        if candidate.on_cluster == "sub_forests":
            fit, share = forest.fit(candidate, rows, sample.classes, sample.seed)
        elif candidate.on_cluster == "xgboost":
            fit, share = xgboost.fit(candidate, rows, sample.classes, sample.seed, setting, tune)
        else:
            given: Any = sample  # such a candidate asks for no more than a `RowSample`
            fit = (
                candidate.search(given, tune) if setting is None else candidate.fit(given, setting)
            )
        if share < 1 and self.role is None:
            self.dataset.notices.append(_sampled(candidate, round(share * rows.count)))
        return FittedModel(recipe, centred(fit, sample), rows.count)

    def release(self) -> None:
        """Free the workers' memory of the encoded rows."""
        self._encoded.clear()

    @cached_property
    def _counted(self) -> tuple[Plan, ClusterStatistics]:
        problem, cluster = self.problem, self.cluster
        sample = TrainingFold(problem, self.sample_rows[self.rest]).statistics
        numbers = [column.name for column in problem.columns if column.kind == "number"]
        codes = [name for name in numbers if sample.acts_as_codes(name)]
        unit = self.dataset.counts.mean_weight
        plan = Plan(self.role, problem.head, unit, codes, sample.targets, sample.cross_fitting)
        counts = cluster.reduce(ColumnCounts.of, self.parts, plan, merge=ColumnCounts.merge)
        return plan, ClusterStatistics(sample, counts)

    def _encode(self, encoding: Encoding) -> tuple[Recipe, ClusterSample]:
        (plan, statistics), cluster, problem = self._counted, self.cluster, self.problem
        encoder = Encoder(statistics, encoding, problem.columns)
        steps = encoder.steps
        spread = cluster.reduce(_moments, self.parts, plan, steps.dense(), merge=_merged)
        sample = steps.dense().features(statistics.data, statistics.parts)
        recipe = encoder.recipe(sample, self.fill, *spread)

        def encoded(recipe: Recipe) -> ClusterRows:
            shared = plan, steps, recipe
            return ClusterRows(cluster, cluster.map(_block, self.parts, self.starts, shared=shared))

        if not recipe.width:
            raise MatoError("No level or word comes in two rows, so there is nothing to learn.")
        if problem.pca:
            recipe = projected(recipe, encoded(recipe), problem.pca)
        rows = encoded(recipe)
        has_words = rows.least_entry < SMALL_ENTRY
        return recipe, ClusterSample(rows, problem.classes, problem.seed, has_words)

    def _tuning_sample(self, recipe: Recipe) -> Sample:
        problem, rows = self.problem, self.sample_rows[self.tune]
        y, weights = problem.y_learned[rows], problem.row_weights[rows]
        return Sample(problem.features(recipe, rows), y, weights, problem.classes, [], problem.seed)


def _moments(part: Part, plan: Plan, steps: Steps) -> tuple[Moments, float]:
    part = part.within(plan.role)
    raw = steps.features(part.data, plan.cross_fitting.parts(part.groups, part.times))
    return dense_moments(raw, part.weights / plan.mean_weight)


def _merged(left: tuple[Moments, float], right: tuple[Moments, float]) -> tuple[Moments, float]:
    return left[0].merge(right[0]), left[1] + right[1]


def _block(part: Part, start: int, plan: Plan, steps: Steps, recipe: Recipe) -> Block:
    part = part.within(plan.role)
    raw = steps.features(part.data, plan.cross_fitting.parts(part.groups, part.times))
    X = recipe.project(recipe.finish(raw))
    return HeldBlock.of(X, part.y_learned(plan.head), part.weights / plan.mean_weight, start)


def _sampled(candidate: Candidate, rows: int) -> Notice:
    name = candidate.name
    if candidate.on_cluster == "sub_forests":
        en = f"Each tree of the {name} grew on about {rows:,} rows, drawn from all the parts."
        ja = f"{name} の各木は、全体から無作為に選んだ約 {rows:,} 行で学習しました。"
    else:
        en = f"{name} learned from a random {rows:,} rows: all that the workers' memory holds."
        ja = f"{name} は、ワーカーのメモリに収まる約 {rows:,} 行を無作為に選んで学習しました。"
    return Notice(en, ja, "sampled_trees")
