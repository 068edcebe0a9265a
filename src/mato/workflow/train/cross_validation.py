"""Fit candidates on folds. Nothing here lets a validation row touch what is fitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from mato.core import threads
from mato.core.arrays import Floats, Ints
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows, Rows
from mato.features.recipe import Recipe, take
from mato.features.styles import Fill, Style, Survey
from mato.learners.pca.components import fit_pca
from mato.model.fitted import Predictor
from mato.predictors.linear import Linear
from mato.stats.folds import Fold
from mato.stats.moments import moments
from mato.workflow.train.candidates.base import Candidate, Learned
from mato.workflow.train.candidates.models import LeastSquares, Logistic
from mato.workflow.train.problem import Problem
from mato.workflow.train.sample import Sample

_FEWEST_TUNING_ROWS = 4
CELLS_SIDE_BY_SIDE = 4_000_000


class Trial(NamedTuple):
    """One candidate on one fold."""

    recipe: Recipe
    learned: Learned
    rows: int  # how many it had learned from when its setting was chosen
    margins: Floats  # of the validation rows


class Lesson:
    """Some training rows, prepared in whatever style a candidate asks for."""

    def __init__(
        self, problem: Problem, rows: Ints | slice, tune: Ints, fill: Fill | None = None
    ) -> None:
        self.problem, self.rows, self.tune, self._fill = problem, rows, tune, fill
        self.y = problem.y_learned[rows]
        self.weights = None if problem.weights is None else problem.weights[rows]
        self.rest = np.delete(np.arange(len(self.y)), tune)
        if problem.classes:  # a class that a model never saw says nothing of its settings
            self.tune = tune[np.isin(self.y[tune], self.y[self.rest])]
        self._lock = Lock()

    @cached_property
    def survey(self) -> Survey:
        problem = self.problem
        data, clusters = take(problem.data, self.rows), problem.clusters[self.rows]
        return Survey(problem.columns, data, self.y, self.weights, problem.classes, clusters)

    @property
    def fill(self) -> Fill:
        """The mean or the median, whichever lets a linear model of the numbers tune better."""
        if self._fill is None:
            numbers = self.survey.only("number")
            blanks = any(np.isnan(values).any() for values in numbers.data.values())  # type: ignore[arg-type]
            mean_wins = blanks and self._probe(numbers, "mean") < self._probe(numbers, "median")
            self._fill = "mean" if mean_wins else "median"
        return self._fill

    def _probe(self, numbers: Survey, fill: Fill) -> float:
        sample = self._sample(*numbers.prepare("plain", fill))
        if not self.can_search(sample):
            return 0.0
        probe = Logistic("logistic", "plain") if sample.classes else LeastSquares("linear", "plain")
        return sample[self.tune].loss(probe.fit(sample[self.rest], 1.0).record)

    def _sample(self, recipe: Recipe, X: Matrix) -> Sample:
        return Sample(
            X, self.y, self.weights, self.problem.classes, recipe.categorical, self.problem.seed
        )

    def prepare(self, style: Style) -> tuple[Recipe, Sample]:
        with self._lock:  # candidates share what the survey has learned
            recipe, X = self.survey.prepare(style, self.fill)
        if self.problem.pca and X.width and len(X) > 1:
            recipe = projected(recipe, LocalRows(X), self.problem.pca)
        return recipe, self._sample(recipe, recipe.project(X))

    def can_search(self, sample: Sample) -> bool:
        rest = self.y[self.rest]
        enough = min(len(self.tune), len(rest)) >= _FEWEST_TUNING_ROWS
        return enough and sample.X.width > 0 and rest.min() < rest.max()

    def teach(
        self, candidate: Candidate, setting: float | None = None
    ) -> tuple[Recipe, Learned, int]:
        """Fit, first searching on the tuning rows if no setting is given."""
        recipe, sample = self.prepare(candidate.style)
        setting = candidate.fixed(sample) if setting is None else setting
        if setting is None and not self.can_search(sample):
            ladder = candidate.ladder(sample)
            setting = ladder[(len(ladder) - 1) // 2]
        if setting is not None:
            return recipe, self.fit(candidate, sample, setting), len(self.y)
        learned = candidate.search(sample[self.rest], sample[self.tune])
        if len(self.tune) > len(self.y) / 10:  # too many rows to leave unused
            setting = candidate.with_more_rows(learned.setting, len(self.y) / len(self.rest))
            return recipe, candidate.fit(sample, setting), len(self.y)
        return recipe, learned, len(self.rest)

    def fit(self, candidate: Candidate, sample: Sample, setting: float) -> Learned:
        """Rows with one target, or with no feature, teach only the baseline."""
        if sample.can_teach:
            return candidate.fit(sample, setting)
        margin = self.problem.baseline_margin(self.rows)
        width = sample.X.width
        return Learned(Linear(np.zeros((width, len(margin))), margin, np.zeros(width)), setting)


@dataclass
class Validation:
    problem: Problem
    advance: Callable[[], None]

    def __post_init__(self) -> None:
        self.trials: dict[str, list[Trial]] = {}  # each candidate's, fold by fold
        self.fills: list[Fill] = []  # of each fold that has been run

    @property
    def side_by_side(self) -> bool:
        """Small jobs share the threads between them. Large ones take turns, to save memory."""
        return self.problem.cells < CELLS_SIDE_BY_SIDE

    def run(self, candidates: Sequence[Candidate], until: int | None = None) -> None:
        """Go on from the folds already run, up to the fold `until` or to the end."""
        folds = self.problem.folds[len(self.fills) : until]
        for wave in [folds] if self.side_by_side else [[fold] for fold in folds]:
            lessons = [Lesson(self.problem, fold.train, fold.tune) for fold in wave]
            # The slowest are listed last, and should start first.
            jobs = [
                (each, *pair)
                for each in candidates[::-1]
                for pair in zip(lessons, wave, strict=True)
            ]
            done = threads.run(self._trial, jobs) if self.side_by_side else map(self._trial, jobs)
            for (candidate, _, _), trial in zip(jobs, done, strict=True):
                self.trials.setdefault(candidate.name, []).append(trial)
            self.fills += [lesson.fill for lesson in lessons]

    def _trial(self, job: tuple[Candidate, Lesson, Fold]) -> Trial:
        candidate, lesson, fold = job
        recipe, learned, rows = lesson.teach(candidate)
        learned = learned._replace(record=across_classes(learned.record))
        margins = learned.record.margins(self.problem.features(recipe, fold.valid))
        self.advance()
        return Trial(recipe, learned, rows, margins)

    def refit(self, candidates: Sequence[Candidate]) -> tuple[Lesson, list[tuple[Recipe, Learned]]]:
        """On all rows, with the settings and the fill that the folds chose."""
        fill: Fill = "mean" if 2 * self.fills.count("mean") > len(self.fills) else "median"
        lesson = Lesson(self.problem, slice(None), np.empty(0, np.int64), fill)

        def refit(candidate: Candidate) -> tuple[Recipe, Learned]:
            trials, rows = self.trials[candidate.name], len(lesson.y)
            chosen = [candidate.with_more_rows(t.learned.setting, rows / t.rows) for t in trials]
            agreed = (
                chosen[0] if min(chosen) == max(chosen) else float(np.exp(np.log(chosen).mean()))
            )
            recipe, sample = lesson.prepare(candidate.style)
            setting = candidate.fixed(sample)
            learned = lesson.fit(candidate, sample, agreed if setting is None else setting)
            self.advance()
            return recipe, learned._replace(record=for_reading(learned.record, sample))

        together = self.problem.cells < CELLS_SIDE_BY_SIDE / 40
        fitted = (
            threads.run(refit, candidates[::-1]) if together else list(map(refit, candidates[::-1]))
        )
        return lesson, fitted[::-1]


def projected(recipe: Recipe, rows: Rows, keep: float) -> Recipe:
    """With `--pca`. `keep` is a share of the variance, or a count, cut to what the rows have."""
    return replace(recipe, projection=fit_pca(rows, min(keep, rows.width, rows.count)).record)


def across_classes(record: Predictor) -> Predictor:
    """The same probabilities from a linear record whose weights say what favours each class
    over the average one. Naive Bayes's own are all negative."""
    if not isinstance(record, Linear) or record.outputs == 1:
        return record
    weights = record.weights - record.weights.mean(axis=1, keepdims=True)
    return Linear(weights, record.intercept - record.intercept.mean(), record.centre)


def for_reading(record: Predictor, sample: Sample) -> Predictor:
    """The same again, with each feature's part measured from the average row."""
    if not isinstance(record, Linear) or not record.weights.size:
        return record
    centre = moments(sample.rows).mean
    intercept = record.intercept + (centre - record.centre) @ record.weights
    return across_classes(Linear(record.weights, intercept, centre))
