"""Train models on many resamples of the training rows, and score them on fixed test rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from mato.core import progress, threads
from mato.core.arrays import Array, Flags, Floats, Ints
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.evaluation import bias_variance
from mato.evaluation.bias_variance import Holdout, Kind, ModelPredictions
from mato.evaluation.diagnosis import (
    ComplexityPoint,
    Finding,
    LearningPoint,
    Resampling,
    Study,
    TargetInfo,
)
from mato.stats.folds import assign_folds
from mato.workflow.train.candidates.base import written

MOST_TEST_ROWS = 2000
_FEWEST_GROUPS = 8  # a quarter are held out, and a standard error needs two
_RIVAL_RESAMPLES = 8  # rivals are many, and a paired comparison needs few resamples
_CURVE_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
_CURVE_REPEATS = 4
_FEWEST_CURVE_ROWS = 5


class Draw(NamedTuple):
    """Some of the training rows."""

    rows: Ints  # distinct
    times: Ints  # how often each was drawn
    seed: int


type Predict = Callable[[Ints | None], Floats]  # for these training rows, or the test rows
type Fitter = Callable[[Any], Predict]  # fits a model on one draw


class DiagnosedModel(NamedTuple):
    """A model to diagnose, and its variants along one axis of complexity."""

    name: str
    settings: str
    model: Any
    axis: str | None
    variants: Sequence[tuple[Any, Any]]  # value and model, the simplest first; `model` may be one


def hold_out(strata: Array, groups: Ints, seed: int, also: int | None = None) -> Flags:
    """Which rows are test rows: a quarter, or fewer of very many, and the row `also`."""
    if (distinct := len(np.unique(groups))) < _FEWEST_GROUPS:
        raise MatoError(
            t"A diagnosis needs at least {_FEWEST_GROUPS} different rows or groups, "
            t"and there are {distinct}."
        )
    folds = min(max(4, -(-len(strata) // MOST_TEST_ROWS)), max(4, distinct // 20))
    held = assign_folds(strata, groups, folds, seed) == 1
    return held if also is None else held | (groups == groups[also])


def as_outputs(y: Array, classes: int) -> Floats:
    """What a perfect prediction would be: the number, or 1 for the class and 0 for the others."""
    if not classes:
        return y[:, None].astype(np.float64)
    return (y[:, None] == np.arange(classes == 2, classes)).astype(np.float64)


def check_resamples(resamples: int) -> None:
    if not isinstance(resamples, Integral) or resamples < 2:
        raise MatoError(t"Variance needs 2 or more resamples, not {resamples!r}.")


@dataclass(frozen=True)
class Resampler:
    """The training rows. They are drawn a whole group at a time."""

    rows: Ints
    groups: Ints  # of each of `rows`
    seed: int

    @property
    def whole(self) -> Draw:
        return Draw(self.rows, np.ones(len(self.rows), np.int64), self.seed)

    def draws(self, number: int, share: float | None = None) -> list[Draw]:
        """Bootstrap resamples or, given a share, that much of the rows without repeats."""
        distinct, group = np.unique(self.groups, return_inverse=True)
        size, draws = len(distinct), []
        rng = np.random.default_rng([self.seed, round(1e6 * (share or 0))])
        for _ in range(number):
            picked = rng.choice(size, max(1, round(size * (share or 1))), replace=not share)
            times = np.bincount(picked, minlength=size)[group]
            draws.append(Draw(self.rows[times > 0], times[times > 0], int(rng.integers(2**31))))
        return draws


class FitResult(NamedTuple):
    test: Floats
    training_error: float


type Job = tuple[Draw, list[Any], list[Any]]
type FitResults = dict[int, FitResult]  # on one draw, by the model's `id`
type Curve = list[tuple[int, list[FitResults]]]  # so many rows, drawn several times
type References = dict[Kind, ModelPredictions | None]


@dataclass
class Experiment:
    resampler: Resampler
    holdout: Holdout
    y: Array  # class codes or numbers, by row
    weights: Floats
    classes: int
    start: Callable[[Draw], Fitter]
    resamples: int
    resampling: Resampling = "bootstrap"
    side_by_side: bool = False
    labels_only: bool = False  # the models give labels, not probabilities

    def study(
        self, info: TargetInfo, models: Sequence[DiagnosedModel], forest: Callable[[int], Any]
    ) -> Study:
        """`forest(rows in a leaf)` makes the flexible model that every other is compared with.
        Small leaves suit clean data and large ones noisy data, so the better of two is used."""
        rows = len(self.resampler.rows)
        forests = [forest(2), forest(max(3, round(rows**0.5 * 0.7)))]
        own = [diagnosed.model for diagnosed in models]
        variants = [
            model for each in models for _, model in each.variants if model is not each.model
        ]
        share = 0.5 if self.resampling == "halves" else None
        draws = [self.resampler.whole, *self.resampler.draws(self.resamples, share)]
        first = _RIVAL_RESAMPLES + 1
        jobs = [(d, own, [*variants, *forests] if i < first else []) for i, d in enumerate(draws)]
        done = self._run(message("Resampling"), jobs)
        by_model = {id(model): _collect(done, model) for model in own}
        by_model |= {id(model): _collect(done[:first], model) for model in [*variants, *forests]}
        grown = filter(None, (by_model[id(model)] for model in forests))
        best = min(grown, key=lambda each: self.holdout.error(each.resampled), default=None)
        baselines = np.array([self._baseline(draw) for draw in draws[:first]])
        references: References = {
            "forest": best,
            "baseline": ModelPredictions(baselines[1:], baselines[:1]),
        }
        curve = [*self._fit_on_subsets(own), (rows, done[:1])]
        findings = tuple(self._finding(each, by_model, references, curve) for each in models)
        forest_predictions = best.resampled.mean(axis=0) if best else None
        baseline = self.holdout.error(baselines[:1])
        return Study(
            info, self.holdout, findings, rows, self.resampling, baseline, forest_predictions
        )

    def _fit_on_subsets(self, models: list[Any]) -> Curve:
        shares = [s for s in _CURVE_SHARES if s * len(self.resampler.rows) >= _FEWEST_CURVE_ROWS]
        sizes = [self.resampler.draws(_CURVE_REPEATS, share) for share in shares]
        done = iter(
            self._run(message("Learning curve"), [(d, [], models) for each in sizes for d in each])
        )
        return [
            (round(np.mean([len(draw.rows) for draw in draws])), [next(done) for _ in draws])
            for draws in sizes
        ]

    def _run(self, stage: str, jobs: list[Job]) -> list[FitResults]:
        """Each job has models that must fit, and others that are left out if they cannot:
        100 neighbours, say, among 50 rows."""
        steps, done = sum(len(needed) + len(others) for _, needed, others in jobs), count(1)

        def work(job: Job) -> FitResults:
            draw, needed, others = job
            fit, results = self.start(draw), {}
            for i, model in enumerate([*needed, *others]):
                threads.checkpoint()
                try:
                    results[id(model)] = self._score(fit(model), draw)
                except ValueError, TypeError:
                    if i < len(needed):
                        raise
                progress.report(stage, next(done), steps)
            return results

        return threads.run(work, jobs) if self.side_by_side else list(map(work, jobs))

    def _score(self, predict: Predict, draw: Draw) -> FitResult:
        test = predict(None)
        if not np.isfinite(test).all():
            raise MatoError("The model's predictions are not all finite numbers.")
        if draw.times.max() > 1:  # the learning curve has no use for a bootstrap resample
            return FitResult(test, np.nan)
        rows = draw.rows[:: -(-len(draw.rows) // MOST_TEST_ROWS)]
        training = Holdout(as_outputs(self.y[rows], self.classes), self.weights[rows], rows)
        return FitResult(test, training.error(predict(rows)[None]))

    def _baseline(self, draw: Draw) -> Floats:
        """What knowing nothing but the targets predicts."""
        y, weights = self.y[draw.rows], self.weights[draw.rows] * draw.times
        if self.labels_only:
            y, weights = np.bincount(y, weights).argmax(axis=0, keepdims=True), np.ones(1)
        guess = np.average(as_outputs(y, self.classes), axis=0, weights=weights)
        return np.broadcast_to(guess, self.holdout.observed.shape)

    def _finding(
        self,
        diagnosed: DiagnosedModel,
        by_model: dict[int, ModelPredictions | None],
        references: References,
        curve: Curve,
    ) -> Finding:
        holdout, own, baseline = self.holdout, by_model[id(diagnosed.model)], references["baseline"]
        assert own is not None and baseline is not None
        baseline_error = holdout.error(baseline.whole)
        variants = [
            (written(v), found) for v, model in diagnosed.variants if (found := by_model[id(model)])
        ]
        place = next((i for i, (_, found) in enumerate(variants) if found is own), None)
        rivals = [
            bias_variance.compare(
                holdout, own, found, _kind(i, place), f"{diagnosed.axis}={v}", baseline_error
            )
            for i, (v, found) in enumerate(variants)
            if i != place
        ] + [
            bias_variance.compare(holdout, own, found, kind, "", baseline_error)
            for kind, found in references.items()
            if found
        ]
        learning, tests = self._learning(diagnosed.model, curve)
        has_skill = bias_variance.beats_baseline(holdout, own.whole, baseline.whole)
        more_rows = bias_variance.more_rows(holdout, tests, baseline_error)
        steps = tuple(
            ComplexityPoint(
                value, holdout.decompose(found.resampled[:_RIVAL_RESAMPLES]), found is own
            )
            for value, found in variants
        )
        return Finding(
            diagnosed.name,
            diagnosed.settings,
            holdout.decompose(own.resampled),
            own.resampled,
            tuple(rivals),
            has_skill,
            # Without skill, a falling error may only be on its way to the baseline's.
            "unclear" if more_rows == "yes" and not has_skill else more_rows,
            learning,
            diagnosed.axis if len(steps) > 1 else None,
            steps if len(steps) > 1 else (),
        )

    def _learning(self, model: Any, curve: Curve) -> tuple[tuple[LearningPoint, ...], list[Floats]]:
        points, tests = [], []
        for rows, repeats in curve:
            if all(id(model) in each for each in repeats):
                test, training = zip(*(each[id(model)] for each in repeats), strict=True)
                tests.append(np.array(test))
                points.append(
                    LearningPoint(rows, float(np.mean(training)), self.holdout.error(tests[-1]))
                )
        return tuple(points), tests


def _collect(done: Sequence[FitResults], model: Any) -> ModelPredictions | None:
    if not all(id(model) in each for each in done):
        return None
    predictions = np.array([each[id(model)].test for each in done])
    return ModelPredictions(predictions[1:], predictions[:1])


def _kind(place: int, own: int | None) -> Kind:
    return "other setting" if own is None else "simpler" if place < own else "more flexible"
