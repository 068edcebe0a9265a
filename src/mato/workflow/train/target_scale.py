"""How a number is learned: as it is or as its log, and never with a sign that no target has."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from mato.core import threads
from mato.core.arrays import Floats, Ints
from mato.features.encoding import ONE_HOT, SPLINE
from mato.stats.outliers import outliers
from mato.workflow.train.candidates.linear import LeastSquares
from mato.workflow.train.problem import Problem
from mato.workflow.train.training_fold import TrainingFold

_FLOOR = 0.01  # of the smallest target: low enough for a trend to go on, yet of the same sign
_HEADROOM = 3  # times the largest target: exp runs away beyond the data
_SKEWED, _HEAVY_TAILED = 0.5, 2.0  # skewness
_CLEAR_GAIN = 0.98  # in a near tie the true units are safer, since the loss is in them
_DECISIVE = 2.0  # standard errors
_ROWS_FOR_ONE_FOLD = 50_000


def on_best_scale(problem: Problem, extremes: tuple[float, float], curved: bool) -> Problem:
    """`extremes` are those of all targets, even if the problem holds only a sample."""
    if problem.classes or extremes[0] < 0 < extremes[1]:
        return problem
    least, greatest = sorted(map(abs, extremes))
    head = structs.replace(problem.head, floor=_FLOOR * least, mirrored=extremes[0] < 0)
    plain, sizes, weights = replace(problem, head=head), head.sign * problem.y, problem.row_weights
    off = (sizes - np.average(sizes, weights=weights)) / (np.ptp(sizes) or 1)
    skewness = np.average(off**3, weights=weights) / (
        np.average(off**2, weights=weights) ** 1.5 or 1
    )
    if skewness < _SKEWED:
        return plain
    link, ceiling = "log" if least else "log1p", float(np.log(_HEADROOM * greatest + (not least)))
    logged = replace(problem, head=structs.replace(head, link=link, ceiling=ceiling))
    versions = (_tuning_predictions(each, curved) for each in (plain, logged))
    (rows, by_plain), (_, by_log) = versions
    if not len(rows):
        return plain
    sizes, weights = sizes[rows], (weights * ~outliers(sizes))[rows]
    by_log *= weights @ sizes / (weights @ by_log or 1)
    plain_errors, log_errors = (weights * (each - sizes) ** 2 for each in (by_plain, by_log))
    excess = (log_errors - plain_errors) / (plain_errors.max() or 1)
    is_better = log_errors.sum() < _CLEAR_GAIN * plain_errors.sum()
    if (
        skewness > _HEAVY_TAILED
        and abs(excess.mean()) < _DECISIVE * excess.std() / len(rows) ** 0.5
    ):
        # A few rows make all the squared error, so it cannot tell. Poisson's loss hears the rest.
        is_better = _poisson_loss(by_log, sizes, weights) < _poisson_loss(by_plain, sizes, weights)
    return logged if is_better else plain


def _tuning_predictions(problem: Problem, curved: bool) -> tuple[Ints, Floats]:
    """The tuning rows, and the sizes that a linear model predicts for them."""
    linear, head = LeastSquares(SPLINE if curved else ONE_HOT), problem.head

    def predict(index: int) -> tuple[Ints, Floats]:
        fold = problem.folds[index]
        training = TrainingFold(problem, fold.train, fold.tune, "median")
        _, sample = training.encode(linear.encoding)
        if not training.can_search(sample):
            return fold.train[:0], np.empty(0)
        tune = sample[training.tune]
        margins = linear.search(sample[training.rest], tune).record.margins(tune.X)
        return fold.train[training.tune], head.sign * head.numbers(margins)

    folds = range(len(problem.folds) if len(problem.y) < _ROWS_FOR_ONE_FOLD else 1)
    rows, predicted = zip(*threads.run(predict, folds), strict=True)
    return np.concatenate(rows), np.concatenate(predicted)


def _poisson_loss(predicted: Floats, sizes: Floats, weights: Floats) -> float:
    means = predicted.clip(min=_FLOOR * np.average(sizes, weights=weights) + 1e-300)
    return float(weights @ (means - sizes * np.log(means)))
