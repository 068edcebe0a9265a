"""`train`: try the candidates, blend the useful ones, and measure the result on held-out rows."""

from itertools import count
from typing import Any

from mato.core import progress, threads
from mato.core.notices import language_of, tell
from mato.evaluation.drift import Profile
from mato.evaluation.identity import Fingerprint
from mato.evaluation.thresholds import Rule
from mato.model.model import Model
from mato.model.options import split_options
from mato.table.reading import read
from mato.workflow.distributed.cluster import connect, is_wanted
from mato.workflow.memory import check_fits
from mato.workflow.options import TrainOptions
from mato.workflow.train import preprocessing
from mato.workflow.train.candidates import selection
from mato.workflow.train.candidates.base import Candidate
from mato.workflow.train.cross_validation import Lesson, Validation
from mato.workflow.train.importance import Insight
from mato.workflow.train.problem import Problem
from mato.workflow.train.refit import SCREENING_FOLDS, Conclusion, Origin, pool_of
from mato.workflow.train.setup import Setup
from mato.workflow.train.target_scale import on_best_scale

_FEWEST_ROWS_TO_SCREEN = 2000  # with fewer, two folds prove little and the rest cost little


def train(
    data: Any, target: str, *, scheduler: str | None = None, client: Any = None, **options: Any
) -> Model:
    """Learn to predict the column `target` of a file or table.

    The options are those of `mato train`, with `_` for `-`: see docs/commands.md. A `scheduler`,
    a Dask `client` or a Dask DataFrame moves the work to a cluster: see docs/dask.md.
    """
    reading, settings = split_options(options, TrainOptions)
    rule = Rule.parse(settings.threshold, settings.gain, settings.cost)
    with threads.limit(settings.threads), threads.single_blas():
        progress.report("Reading", 0, 1)
        if is_wanted(data, scheduler, client):
            from mato.workflow.distributed.training import check_options, train_on

            check_options(settings)
            with connect(scheduler, client) as cluster:
                model = train_on(cluster, data, str(target), reading, settings, rule)
        else:
            check_fits(data)
            model = _train_here(Setup(read(data, reading, expect=[target]), settings), target, rule)
        progress.report("Training", 1, 1)
    tell(model.notices, model.lang)
    return model


def _train_here(setup: Setup, target: str, rule: Rule) -> Model:
    problem, options = setup.pose(str(target)), setup.options
    rule.check_suits(problem.head.task, problem.head.positive_is_settled)
    candidates = selection.choose(problem, options.effort, options.model_names, options.param)
    return _fit(setup, on_best_scale(problem, candidates, problem.y.min()), candidates, rule)


def _fit(setup: Setup, problem: Problem, candidates: list[Candidate], rule: Rule) -> Model:
    steps, done = len(candidates) * (len(problem.folds) + 1) + 1, count(1)
    validation = Validation(problem, lambda: progress.report("Training", next(done), steps))
    dropped = _screen(validation, candidates, setup.options)
    finalists = [each for each in candidates if each.name not in dropped]
    validation.run(finalists)
    conclusion = Conclusion(
        problem, candidates, validation.trials, dropped, rule, len(problem.folds)
    )
    lesson, refitted = validation.refit(conclusion.members)
    insight = Insight(problem, validation.trials, conclusion.outcome)
    words = insight.words(setup.values)
    fitted = conclusion.fitted(refitted, insight.importance(), words, _origin(setup, lesson))
    table, rows, held_out = setup.table, setup.rows, conclusion.held_out
    return Model(fitted, table.paths, lambda: held_out.listing(table, rows, fitted))


def _origin(setup: Setup, lesson: Lesson) -> Origin:
    cells, used = setup.table.cells, setup.columns
    extents = {name: preprocessing.Extent.of(values) for name, values in setup.typed.values.items()}
    codes = [c.name for c in used if c.kind == "number" and lesson.survey.acts_as_codes(c.name)]
    return Origin(
        source=setup.table.name,
        rows=len(setup.rows),
        validation=setup.validation,
        treatments=preprocessing.describe(setup.inputs, extents, setup.unused, codes, lesson.fill),
        notices=tuple(setup.notices),
        carried=setup.carried,
        profiles=tuple(Profile.of(name, values) for name, values in setup.values.items()),
        fingerprint=Fingerprint.of(setup.hashes),
        lang=language_of(cells.columns, setup.options.lang),
    )


def _screen(
    validation: Validation, candidates: list[Candidate], options: TrainOptions
) -> dict[str, float]:
    """Run the first folds, and name the candidates not worth more, with their losses so far."""
    problem = validation.problem
    if options.effort == "thorough" or options.model_names or options.time or len(candidates) == 1:
        return {}
    if len(problem.y) < _FEWEST_ROWS_TO_SCREEN or len(problem.folds) <= SCREENING_FOLDS:
        return {}
    validation.run(candidates, until=SCREENING_FOLDS)
    trials = {each.name: validation.trials[each.name] for each in candidates}
    return pool_of(problem, trials, SCREENING_FOLDS).losers()
