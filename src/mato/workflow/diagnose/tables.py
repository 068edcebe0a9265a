"""Set up the diagnosis of `train`'s models on a table."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mato.core.arrays import Floats, Ints
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.evaluation.bias_variance import Holdout
from mato.evaluation.diagnosis import Study, TargetInfo
from mato.features.encoding import TARGET
from mato.learners.network.fitting import NetworkSettings
from mato.stats.calibration import Stacker
from mato.stats.folds import Fold, assign_folds
from mato.workflow.diagnose.complexity import axis_of, values_around
from mato.workflow.diagnose.resampling import (
    DiagnosedModel,
    Draw,
    Experiment,
    Fitter,
    Predict,
    Resampler,
    as_outputs,
    check_resamples,
    hold_out,
)
from mato.workflow.options import TrainOptions, check_count
from mato.workflow.train.candidates import selection
from mato.workflow.train.candidates.base import Candidate, Job
from mato.workflow.train.candidates.linear import Descent
from mato.workflow.train.candidates.network import NeuralNetwork
from mato.workflow.train.candidates.trees import Forest, Tree
from mato.workflow.train.cross_validation import CELLS_SIDE_BY_SIDE
from mato.workflow.train.problem import Problem
from mato.workflow.train.setup import Setup
from mato.workflow.train.stacking import calibration
from mato.workflow.train.target_scale import on_best_scale
from mato.workflow.train.training_fold import TrainingFold

_TUNING_PARTS = 5
_MOST_ROWS = 20_000
_CELLS_TO_RESAMPLE = 10_000_000  # shared between the resamples
_YARDSTICK = Forest(TARGET, {"n_estimators": 30, "max_features": 0.5})
_LOGGED = Notice(
    "The target is skewed, so the models learn its logarithm, as in mato train. Errors are in "
    "the target's own units.",
    "目的変数の分布が偏っているため、mato train と同様に対数を学習しました。誤差は元の単位です。",
    "log_target",
)


@dataclass(frozen=True, kw_only=True)
class DiagnoseOptions(TrainOptions):
    row: int | None = None
    resamples: int | None = None
    max_rows: int = _MOST_ROWS

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("time", "threshold", "gain", "cost", "base_rate"):
            if getattr(self, name) is not None:
                raise TypeError(f"{name!r} is an option of train, but not of diagnose.")
        if self.resamples is not None:
            check_resamples(self.resamples)
        check_count("--max-rows", self.max_rows, 10)


class Plan(NamedTuple):
    candidate: Candidate
    setting: float | None = None  # None to tune it on each resample, as `train` would


def study_table(setup: Setup, problem: Problem, options: DiagnoseOptions) -> Study:
    table, groups = setup.table, problem.groups
    numbers = setup.rows + 1 if table.row_numbers is None else table.row_numbers[setup.rows]
    held = hold_out(problem.y, groups, options.seed, _position(numbers, options.row))
    test, train = np.flatnonzero(held), np.flatnonzero(~held)
    resampler = Resampler(train, groups[train], options.seed)
    # The Brier score is the same whichever class is the positive one.
    notices = [notice for notice in setup.notices if notice.code != "positive_unsettled"]
    if len(train) > options.max_rows:
        kept = resampler.draws(1, options.max_rows / len(train))[0].rows
        resampler = Resampler(kept, groups[kept], options.seed)
        notices.append(_sampled(len(kept), len(train)))
    names = options.model_names or _default_models(problem, len(resampler.rows))
    candidates = selection.choose(Job.of(problem, options.effort), names, options.param)
    tuning = Fold(resampler.rows, test, training_fold(problem, resampler.whole).tune)
    problem = on_best_scale(
        replace(problem, folds=[tuning]), (problem.y.min(), problem.y.max()), len(candidates) > 1
    )
    notices += [_LOGGED] * (problem.head.link != "identity")
    # Of two classes, the one whose probability is scored comes second.
    flipped = problem.head.positive == 0
    y = 1 - problem.y if flipped else problem.y
    cells = problem.cells * len(resampler.rows) // len(y)
    experiment = Experiment(
        resampler,
        Holdout(as_outputs(y[test], problem.classes), problem.row_weights[test], groups[test]),
        y,
        problem.row_weights,
        problem.classes,
        partial(_start, problem, test),
        options.resamples or int(np.clip(_CELLS_TO_RESAMPLE // cells, 12, 40)),
        side_by_side=cells < CELLS_SIDE_BY_SIDE,
    )
    labels = problem.head.labels[:: -1 if flipped else 1]
    info = TargetInfo(setup.target.name, labels, numbers[test], options.row, tuple(notices))
    whole = training_fold(problem, resampler.whole)
    return experiment.study(
        info, [_with_variants(c, whole) for c in candidates], partial(Plan, _YARDSTICK)
    )


def _position(numbers: Ints, row: int | None) -> int | None:
    if row is None:
        return None
    if row not in numbers:
        raise MatoError(
            t"--row {row}: no usable row has that number. They run from {numbers.min()} to "
            t"{numbers.max()}; a file's rows are counted as a spreadsheet shows them."
        )
    return int(np.argmax(numbers == row))


def _sampled(kept: int, rows: int) -> Notice:
    return Notice(
        f"The models learned from {kept:,} of the {rows:,} training rows. With all of them the "
        "variance would be lower; --max-rows raises the limit.",
        f"学習用の {rows:,} 行のうち {kept:,} 行を使いました。全行ならバリアンスはより小さく"
        "なります。上限は --max-rows で変えられます。",
        "sampled",
    )


def _default_models(problem: Problem, rows: int) -> list[str]:
    """A stiff model and a supple one, both quick to fit a hundred times."""
    stiff = "logistic" if problem.classes else "linear"
    if problem.text_columns and rows * problem.classes > 20_000 and not problem.pca:
        stiff = "naive_bayes"
    return [stiff, "tree"] if Job.of(problem).has_table else [stiff]


def training_fold(problem: Problem, draw: Draw) -> TrainingFold:
    """A row drawn thrice is there once, with thrice the weight. So it can never be on both sides
    of the tuning split, or of the folds that make target means."""
    weights = problem.weights
    if draw.times.max() > 1:
        weights = problem.row_weights.copy()
        weights[draw.rows] *= draw.times
    fold_of = assign_folds(
        problem.y[draw.rows], problem.groups[draw.rows], _TUNING_PARTS, draw.seed
    )
    resampled = replace(problem, weights=weights, seed=draw.seed)
    return TrainingFold(resampled, draw.rows, np.flatnonzero(fold_of == 2))


def _start(problem: Problem, test: Ints, draw: Draw) -> Fitter:
    training, head = training_fold(problem, draw), problem.head

    def fit_plan(plan: Plan) -> Predict:
        recipe, fit, _ = training.fit(*plan)

        def margins_of(rows: Ints) -> Floats:
            return problem.margins(recipe, fit.record, rows)

        stacker = _calibration(training, plan.candidate, fit.setting)
        if head.link != "identity":  # exp of a mean log falls short of the mean
            weights = training.problem.row_weights[draw.rows]
            short = weights @ np.exp(head.sign * training.y)
            short /= weights @ np.exp(head.sign * margins_of(draw.rows)[:, 0])
            stacker = Stacker(np.ones(1), head.sign * np.log([short]))

        def predict(rows: Ints | None) -> Floats:
            margins = margins_of(test if rows is None else rows)
            margins = stacker.apply(margins[None]) if stacker else margins
            if not problem.classes:
                return head.numbers(margins)[:, None]
            probabilities = head.probabilities(margins)
            return probabilities if head.positive is None else probabilities[:, [head.positive]]

        return predict

    return fit_plan


def _calibration(training: TrainingFold, candidate: Candidate, setting: float) -> Stacker | None:
    """The Brier score needs probabilities, so other margins are scaled on the tuning rows."""
    if (
        not training.problem.classes
        or candidate.gives_log_odds
        or isinstance(candidate, Tree | Forest)
    ):
        return None
    _, sample = training.encode(candidate.encoding)
    if not training.can_search(sample):
        return None
    tune = sample[training.tune]
    margins = candidate.fit(sample[training.rest], setting).record.margins(tune.X)
    return calibration(margins, tune.y, tune.row_weights)


def _with_variants(candidate: Candidate, whole: TrainingFold) -> DiagnosedModel:
    """Its variants vary the setting that `train` tunes, unless the user has shaped the trees."""
    fit = whole.fit(candidate).fit
    plan, axis = Plan(candidate), candidate.tuned
    own: Any = fit.setting
    if isinstance(candidate, Descent):
        axis = "max_iter"
        own = candidate.params.get(axis, 1 if fit.epochs is None else len(fit.epochs))
    elif isinstance(candidate, Tree | Forest) and candidate.params:
        unshaped = {"max_depth": None} if isinstance(candidate, Tree) else {}
        if shaping := axis_of({**unshaped, **candidate.params}):
            axis, own = shaping, candidate.params.get(shaping)
    elif isinstance(candidate, NeuralNetwork):
        axis = "hidden_layer_sizes"
        own = candidate.params.get(axis, NetworkSettings.hidden_layer_sizes)
    if axis not in ("C", "alpha") and isinstance(own, float) and own >= 1:
        own = round(own)

    def varied(value: float) -> Plan:
        return Plan(replace(candidate, params={**candidate.params, axis: value}))

    variants = [
        (value, plan if value == own else varied(value)) for value in values_around(axis, own)
    ]
    return DiagnosedModel(candidate.name, candidate.describe(fit.setting), plan, axis, variants)
