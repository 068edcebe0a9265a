"""Fit candidates to some training rows. Nothing here meets a validation row."""

from collections.abc import Sequence
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from mato.core.arrays import Ints
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows, Rows
from mato.features.crosses import Cross
from mato.features.encoding import ONE_HOT, TARGET, TARGET_WITH_BLANKS, Encoder, Encoding, Fill
from mato.features.recipe import Recipe, take
from mato.features.statistics import ColumnStatistics
from mato.learners.pca.components import fit_pca
from mato.predictors.linear import Linear
from mato.stats.moments import moments
from mato.stats.relevance import relevance
from mato.table.schema import Column
from mato.workflow.train.candidates.base import Candidate, Fit
from mato.workflow.train.candidates.linear import LeastSquares, Logistic
from mato.workflow.train.cross_search import find_crosses
from mato.workflow.train.problem import Problem
from mato.workflow.train.sample import RowSample, Sample

NO_ROWS = np.empty(0, np.int64)
_FEWEST_TUNING_ROWS = 4
_FEWEST_SELECTED = 150
_SPARE_SHARE = 0.1  # if more of the rows than this were for tuning, the model is fitted again


class FittedModel(NamedTuple):
    recipe: Recipe
    fit: Fit
    rows: int  # how many it had learned from when its setting was chosen


class TrainingFold:
    """Some training rows in memory. Those at the positions `tune` choose each model's setting."""

    def __init__(
        self, problem: Problem, rows: Ints | slice, tune: Ints = NO_ROWS, fill: Fill | None = None
    ) -> None:
        self.problem, self.rows, self.tune, self._fill = problem, rows, tune, fill
        self.y = problem.y_learned[rows]
        self.weights = None if (weights := problem.learning_weights) is None else weights[rows]
        self.rest = np.delete(np.arange(len(self.y)), tune)
        if problem.classes:  # a class that a model never saw says nothing of its settings
            self.tune = tune[np.isin(self.y[tune], self.y[self.rest])]
        self._lock = Lock()

    @cached_property
    def statistics(self) -> ColumnStatistics:
        problem, rows = self.problem, self.rows
        data, times = (
            take(problem.data, rows),
            None if problem.times is None else problem.times[rows],
        )
        return ColumnStatistics(
            problem.columns,
            data,
            self.y,
            self.weights,
            problem.classes,
            problem.groups[rows],
            times,
        )

    @property
    def fill(self) -> Fill:
        """The mean or the median, whichever lets a linear model of the numbers tune better."""
        if self._fill is None:
            numbers = [column for column in self.problem.columns if column.kind == "number"]
            self._fill = "median"
            if any(self.statistics.has_blanks(column.name) for column in numbers):
                encoder = Encoder(self.statistics, ONE_HOT, numbers)
                if self._linear_loss(encoder, "mean") < self._linear_loss(encoder, "median"):
                    self._fill = "mean"
        return self._fill

    def _linear_loss(self, encoder: Encoder, fill: Fill) -> float:
        sample = self._sample(*encoder.fit_transform(fill))
        if not self.can_search(sample):
            return 0.0
        linear = Logistic() if sample.classes else LeastSquares()
        return sample[self.tune].loss(linear.fit(sample[self.rest], 1.0).record)

    def _sample(self, recipe: Recipe, X: Matrix) -> Sample:
        problem = self.problem
        directions = recipe.directions(problem.directions)
        return Sample(
            X, self.y, self.weights, problem.classes, recipe.categorical, problem.seed, directions
        )

    @cached_property
    def selected(self) -> Sequence[Column]:
        """Univariate feature selection: the columns that say most, as many as there are rows.
        Among thousands of columns, a flexible model of a few rows would find only accidents."""
        columns, most = self.problem.columns, max(_FEWEST_SELECTED, len(self.y))
        if len(columns) <= most:
            return columns
        recipe, X = Encoder(self.statistics, TARGET, columns).fit_transform("mean")
        sample = self._sample(recipe, X)
        scores = relevance(X, self.y, sample.row_weights, sample.classes)
        scores = scores @ recipe.shares([column.name for column in columns])
        scores[[column.kind == "text" for column in columns]] = np.inf
        return [columns[j] for j in np.sort(np.argsort(-scores, kind="stable")[:most])]

    @cached_property
    def crosses(self) -> tuple[Cross, ...]:
        encoder = Encoder(self.statistics, TARGET_WITH_BLANKS, self.selected)
        recipe, X = encoder.fit_transform(self.fill)
        found = find_crosses(self.statistics, self.selected, recipe, self._sample(recipe, X))
        monotone = self.problem.directions.keys()
        crosses = tuple(each for each in found if not monotone & {each.left, each.right})
        self.statistics.add(crosses)
        return crosses

    def encode(self, encoding: Encoding) -> tuple[Recipe, Sample]:
        with self._lock:  # candidates on other threads share the statistics
            crosses = self.crosses if encoding.crosses else ()
            columns = self.selected if encoding.selects else self.problem.columns
            encoder = Encoder(self.statistics, encoding, columns, crosses, self.problem.directions)
            recipe, X = encoder.fit_transform(self.fill)
        if self.problem.pca and X.width and len(X) > 1:
            recipe = projected(recipe, LocalRows(X), self.problem.pca)
        return recipe, self._sample(recipe, recipe.project(X))

    def can_search(self, sample: Sample) -> bool:
        rest = self.y[self.rest]
        enough = min(len(self.tune), len(rest)) >= _FEWEST_TUNING_ROWS
        return enough and sample.X.width > 0 and rest.min() < rest.max()

    def fit(self, candidate: Candidate, otherwise: float | None = None) -> FittedModel:
        """With its fixed setting, or else this one, or else the best on the tuning rows."""
        recipe, sample = self.encode(candidate.encoding)
        setting, rows = candidate.fixed(sample, otherwise), len(self.y)
        if setting is None and self.can_search(sample):
            fit = candidate.search(sample[self.rest], sample[self.tune])
            if len(self.tune) <= _SPARE_SHARE * rows:
                return FittedModel(recipe, centred(fit, sample), len(self.rest))
            setting = candidate.with_more_rows(fit.setting, rows / len(self.rest))
        elif setting is None:
            grid = candidate.grid(sample)
            setting = grid[(len(grid) - 1) // 2]
        if sample.is_learnable:
            return FittedModel(recipe, centred(candidate.fit(sample, setting), sample), rows)
        margin, width = self.problem.baseline_margin(self.rows), sample.X.width
        baseline = Linear(np.zeros((width, len(margin))), margin, np.zeros(width))
        return FittedModel(recipe, Fit(baseline, setting), rows)


def projected(recipe: Recipe, rows: Rows, keep: float) -> Recipe:
    """With `--pca`. `keep` is a share of the variance, or a count, cut to what the rows have."""
    return replace(recipe, projection=fit_pca(rows, min(keep, rows.width, rows.count)).record)


def centred(fit: Fit, sample: RowSample) -> Fit:
    """The same probabilities from a linear record whose contributions are measured from the average
    row, and say what favours each class over the average class."""
    record: Any = fit.record
    if not isinstance(record, Linear) or not record.weights.size:
        return fit
    centre, weights = moments(sample.rows).mean, record.weights
    intercept = record.intercept + (centre - record.centre) @ weights
    if record.outputs > 1:
        weights = weights - weights.mean(axis=1, keepdims=True)
        intercept = intercept - intercept.mean()
    return fit._replace(record=Linear(weights, intercept, centre))
