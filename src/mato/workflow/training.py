"""`train`: try the candidates, blend the useful ones, and measure the result on held-out rows."""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from msgspec import structs

from mato.core import progress, threads
from mato.core.notices import language_of, tell
from mato.evaluation.drift import Profile
from mato.evaluation.identity import Fingerprint
from mato.evaluation.summary import Entry, Training
from mato.evaluation.thresholds import Rule
from mato.model.fitted import Blend, Fitted, Member
from mato.model.model import Model
from mato.model.options import split_options
from mato.table.reading import read
from mato.table.schema import Column
from mato.workflow import field, treatments
from mato.workflow.blending import Outcome, Pool
from mato.workflow.candidates import Candidate, Learned, LeastSquares
from mato.workflow.heldout import HeldOut
from mato.workflow.insight import Insight
from mato.workflow.options import TrainOptions
from mato.workflow.problem import Problem
from mato.workflow.setup import Setup
from mato.workflow.validation import Lesson, Validation

_SCREENING_FOLDS = 2
_FEWEST_ROWS_TO_SCREEN = 2000  # with fewer, two folds prove little and the rest cost little


def train(data: Any, target: str, **options: Any) -> Model:
    """Learn to predict the column `target` of a file or table.

    The options are those of `mato train`, with `_` for `-`: see docs/commands.md.
    """
    reading, settings = split_options(options, TrainOptions)
    rule = Rule.parse(settings.threshold, settings.gain, settings.cost)
    with threads.limit(settings.threads), threads.single_blas():
        progress.report("Reading", 0, 1)
        setup = Setup(read(data, reading, expect=[target]), settings)
        problem = setup.pose(str(target))
        rule.check_suits(problem.head.task, problem.head.positive_is_settled)
        candidates = field.choose(problem, settings.effort, settings.model_names, settings.param)
        model = _fit(setup, _on_best_scale(problem, candidates), candidates, rule)
        progress.report("Training", 1, 1)
    tell(model.notices, model.lang)
    return model


def _fit(setup: Setup, problem: Problem, candidates: list[Candidate], rule: Rule) -> Model:
    steps, done = len(candidates) * (len(problem.folds) + 1) + 1, count(1)
    validation = Validation(problem, lambda: progress.report("Training", next(done), steps))
    dropped = _screen(validation, candidates, setup.options)
    finalists = [each for each in candidates if each.name not in dropped]
    validation.run(finalists, problem.folds[len(validation.fills) :])
    pool = _pool(validation, finalists, len(problem.folds))
    outcome = pool.settle()
    held_out = HeldOut(pool, outcome, rule)
    weights = dict(zip(outcome.names, outcome.mix.weights.tolist(), strict=True))
    members = [each for each in finalists if weights[each.name] > 0] or finalists[:1]
    lesson, refitted = validation.refit(members)
    learned = {each.name: fit for each, (_, fit) in zip(members, refitted, strict=True)}
    blend = Blend(
        tuple(recipe for recipe, _ in refitted),
        tuple(
            Member(name, i, fit.record, weights[name])
            for i, (name, fit) in enumerate(learned.items())
        ),
        outcome.mix.bias + problem.shift,
    )
    insight = Insight(problem, validation.trials, outcome)
    carried = _carried(setup)
    curves = {name: trials[-1].learned for name, trials in validation.trials.items()} | learned
    summary = Training(
        source=setup.table.name.replace("\\", "/").rpartition("/")[2],
        rows=len(problem.y),
        validation=setup.validation,
        chosen="blend" if len(members) > 1 else members[0].name,
        assessment=held_out.assessment,
        leaderboard=_leaderboard(candidates, outcome, dropped, curves, len(problem.folds)),
        treatments=treatments.describe(
            sorted(
                [*problem.columns, *carried[1:]],
                key=lambda c: setup.table.cells.get_column_index(c.name),
            ),
            setup.typed.values,
            setup.unused,
            lesson.survey,
            lesson.fill,
        ),
        importance=insight.importance(),
        words=insight.words(setup.values),
        epochs={name: fit.epochs for name, fit in curves.items() if fit.epochs is not None},
        notices=(*setup.notices, *held_out.notices),
    )
    fitted = Fitted(
        problem.columns,
        carried,
        blend,
        held_out.head,
        tuple(Profile.of(name, values) for name, values in setup.values.items()),
        Fingerprint.of(setup.hashes),
        summary,
        language_of(setup.table.cells.columns, setup.options.lang),
    )
    table, rows = setup.table, setup.rows
    return Model(fitted, table.paths, lambda: held_out.listing(table, rows, fitted))


def _on_best_scale(problem: Problem, candidates: list[Candidate]) -> Problem:
    """Learn the log of a skewed target, if a linear model then tunes better in the true units."""
    y = problem.y
    if problem.classes or y.min() < 0 or np.mean((y - y.mean()) ** 3) < 0.5 * y.std() ** 3:
        return problem
    logged = replace(
        problem, head=structs.replace(problem.head, link="log" if y.min() > 0 else "log1p")
    )
    probe = LeastSquares("probe", "bent" if len(candidates) > 1 else "plain")

    def error(job: tuple[Problem, int]) -> float:
        version, fold = job[0], problem.folds[job[1]]
        lesson = Lesson(version, fold.train, fold.tune, "median")
        _, sample = lesson.prepare(probe.style)
        if not lesson.can_search(sample):
            return 0.0
        tune = sample[lesson.tune]
        predicted = version.head.numbers(
            probe.search(sample[lesson.rest], tune).record.margins(tune.X)
        )
        truth = y[fold.train[fold.tune]]
        if version is logged:
            predicted *= truth.sum() / (predicted.sum() or 1)
        return float(((predicted - truth) ** 2).sum())

    folds = range(len(problem.folds) if len(y) < 10_000 else 1)
    plain, log = (sum(threads.run(error, [(each, k) for k in folds])) for each in (problem, logged))
    return logged if log < plain else problem


def _pool(validation: Validation, candidates: list[Candidate], folds: int) -> Pool:
    margins = {each.name: [t.margins for t in validation.trials[each.name]] for each in candidates}
    return Pool(validation.problem, validation.problem.folds[:folds], margins)


def _screen(
    validation: Validation, candidates: list[Candidate], options: TrainOptions
) -> dict[str, float]:
    """Run the first folds, and name the candidates not worth more, with their losses so far."""
    problem = validation.problem
    keeps_all = (
        options.effort == "thorough" or options.models or options.time or len(candidates) == 1
    )
    if (
        keeps_all
        or len(problem.y) < _FEWEST_ROWS_TO_SCREEN
        or len(problem.folds) <= _SCREENING_FOLDS
    ):
        return {}
    validation.run(candidates, problem.folds[:_SCREENING_FOLDS])
    return _pool(validation, candidates, _SCREENING_FOLDS).losers()


def _carried(setup: Setup) -> tuple[Column, ...]:
    """The target, then the columns that are not learned from. One never read stays as text."""
    known = {column.name: column for column in setup.typed.columns}
    return setup.target, *(known.get(name, Column(name, "text")) for name in setup.unused)


def _leaderboard(
    candidates: list[Candidate],
    outcome: Outcome,
    dropped: dict[str, float],
    learned: dict[str, Learned],
    folds: int,
) -> tuple[Entry, ...]:
    shares = dict(zip(outcome.names, outcome.shares.tolist(), strict=True))
    shares["blend"] = float(np.count_nonzero(outcome.shares) > 1)
    settings = {each.name: each.describe(learned[each.name].setting) for each in candidates}
    finished = [
        Entry(n, loss, shares.get(n, 0.0), folds, settings.get(n, ""))
        for n, loss in outcome.losses.items()
    ]
    stopped = [
        Entry(name, loss, 0.0, _SCREENING_FOLDS, settings[name]) for name, loss in dropped.items()
    ]
    return tuple(sorted(finished + stopped, key=lambda entry: (entry.loss, entry.model == "blend")))
