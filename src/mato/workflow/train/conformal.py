"""Calibrate prediction intervals on the held-out errors (conformal prediction).

A small boosted model learns how large each row's error tends to be. The errors, divided by that
size, are then alike from row to row, and their quantiles give the interval. The quantiles are
taken within bands of the prediction, so that coverage holds for low and high predictions alike.
"""

import numpy as np
from msgspec.structs import replace

from mato.core import threads
from mato.core.arrays import Floats, Ints
from mato.evaluation.coverage import coverage
from mato.evaluation.summary import Training
from mato.features.encoding import Encoder, Encoding
from mato.features.recipe import take
from mato.features.statistics import ColumnStatistics
from mato.learners.trees.boosting.fitting import Validation, fit_boosting
from mato.learners.trees.boosting.settings import BoostingSettings
from mato.model.intervals import USUAL_LEVEL, ErrorModel, Intervals, centres_of
from mato.predictors.trees import Trees
from mato.workflow.train.held_out import HeldOut

_LEVELS = np.array([*np.arange(18) / 20, 0.9, 0.925, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999])
_MOST_ROWS = 40_000
_MOST_COLUMNS = 30  # the most important ones
_FEWEST_TO_LEARN = 150
_PARTS = 3
_LEAST_SIZE = 0.05  # of the mean error: the gamma loss needs targets above 0
_MOST_BANDS, _ROWS_A_BAND, _ROWS_A_TAIL = 10, 300, 15
# No target encoding, which would show the model each row's own error.
_ENCODING = Encoding("raw", "ordinal", "length", keeps_blanks=True)


def calibrate(held_out: HeldOut, summary: Training) -> tuple[Intervals | None, Training]:
    """The intervals of a model of numbers, and its summary with their widths."""
    problem, head = held_out.problem, held_out.head
    if head.labels:
        return None, summary
    at = np.sort(np.random.default_rng(0).permutation(len(held_out.rows))[:_MOST_ROWS])
    rows, centres = held_out.rows[at], centres_of(head, held_out.margins[at])
    errors, weights = problem.y_learned[rows] - centres, problem.population_weights[rows]
    periods = None if held_out.periods is None else held_out.periods[at]
    model, sizes = _error_model(held_out, rows, centres, errors, list(summary.importance))
    levels = _LEVELS[(1 - _LEVELS) / 2 * (len(rows) + 1) >= 1 - 1e-9]
    levels = levels if len(levels) else _LEVELS[:1]
    knots = np.unique(_bands(centres, len(rows) // _ROWS_A_BAND)[0])
    quantiles = np.stack(
        [_quantiles(errors / sizes, centres, weights, periods, knots, each) for each in levels], 1
    )
    # A higher level's interval holds a lower one's.
    quantiles = np.array([np.minimum.accumulate(quantiles[0]), np.maximum.accumulate(quantiles[1])])
    intervals = Intervals(len(rows), levels, knots, quantiles, model)
    if levels[-1] < USUAL_LEVEL:
        return intervals, summary
    bounds = intervals.around(head, held_out.margins[at], sizes, USUAL_LEVEL)
    predictions = head.numbers(held_out.margins[at])
    found = coverage(USUAL_LEVEL, problem.y[rows], predictions, bounds, weights)
    return intervals, replace(summary, assessment=replace(summary.assessment, coverage=found))


def _error_model(
    held_out: HeldOut, rows: Ints, centres: Floats, errors: Floats, names: list[str]
) -> tuple[ErrorModel | None, Floats]:
    """With each row's expected error, by a model that had not seen its own."""
    problem, target = held_out.problem, held_out.head.target
    sizes, groups = np.abs(errors), problem.groups[rows]
    sizes = sizes.clip(max=np.quantile(sizes, 0.995))
    if problem.times is None:
        parts = np.random.default_rng(0).integers(_PARTS, size=groups.max() + 1)[groups]
    else:  # whole stretches of time, so that a bad month cannot explain itself
        parts = np.argsort(np.argsort(problem.times[rows], kind="stable")) * _PARTS // len(rows)
    if len(rows) < _FEWEST_TO_LEARN or not sizes.any() or len(np.unique(parts)) < _PARTS:
        return None, np.ones(len(rows))
    sizes = sizes / sizes.mean() + _LEAST_SIZE
    usable = {c.name: c for c in problem.columns if problem.times is None or c.kind != "date"}
    columns = [usable[name] for name in names if name in usable][:_MOST_COLUMNS]
    data = {**take({c.name: problem.data[c.name] for c in columns}, rows), target.name: centres}
    statistics = ColumnStatistics([*columns, target], data, sizes, None, 0, groups)
    recipe, X = Encoder(statistics, _ENCODING, [*columns, target]).fit_transform("median")

    def fit(at: Ints, rounds: int, validation: Validation | None = None) -> tuple[Trees, int]:
        settings = BoostingSettings(
            loss="gamma",
            max_iter=rounds,
            max_leaf_nodes=16,
            min_samples_leaf=30,
            max_features=0.5,
            max_bins=64,
            n_iter_no_change=8 if validation else None,
        )
        fitted = fit_boosting(
            X[at], sizes[at], None, 0, settings,
            seed=problem.seed, categorical=recipe.categorical, validation=validation,
        )  # fmt: skip
        return fitted.record.first_rounds(fitted.best_rounds), fitted.best_rounds

    expected = np.empty(len(rows))

    def cross_fit(part: int) -> int:
        own = np.flatnonzero(parts == part)
        record, rounds = fit(np.flatnonzero(parts != part), 120, Validation(X[own], sizes[own]))
        expected[own] = np.exp(record.margins(X[own])[:, 0])
        return rounds

    rounds = round(float(np.mean(threads.run(cross_fit, range(_PARTS)))))
    return ErrorModel(recipe, fit(np.arange(len(rows)), rounds)[0]), expected


def _bands(centres: Floats, count: int) -> tuple[Floats, list[Ints]]:
    """Up to `count` bands of equally many rows, each with its middle prediction."""
    count = int(np.clip(count, 1, _MOST_BANDS))
    edges = np.unique(np.quantile(centres, np.arange(1, count) / count))
    band_of = np.searchsorted(edges, centres)
    bands = [np.flatnonzero(band_of == band) for band in np.unique(band_of)]
    return np.array([np.median(centres[band]) for band in bands]), bands


def _quantiles(
    scores: Floats,
    centres: Floats,
    weights: Floats,
    periods: Ints | None,
    knots: Floats,
    level: float,
) -> Floats:
    """(2, knots): the scores that leave out equal shares below and above."""
    tail = (1 - level) / 2
    count = min(len(scores) // _ROWS_A_BAND, int(len(scores) * tail) // _ROWS_A_TAIL)
    middles, bands = _bands(centres, count)
    if periods is None:
        ends = np.array([_quantile(scores[b], weights[b], [tail, 1 - tail]) for b in bands]).T
        return np.array([np.interp(knots, middles, each) for each in ends])
    # A later period may be off in either direction, and errors that have grown will stay so.
    sizes, latest = np.abs(scores), periods == periods.max()
    reach = np.concatenate([_quantile(sizes[b], weights[b], [level]) for b in bands])
    used = sizes / np.interp(centres, middles, reach).clip(min=1e-300)
    growth = max(1.0, _quantile(used[latest], weights[latest], [level])[0])
    return np.outer([-growth, growth], np.interp(knots, middles, reach))


def _quantile(scores: Floats, weights: Floats, shares: list[float]) -> Floats:
    """With the finite-sample correction: the new row counts as one more among these."""
    order = np.argsort(scores)
    weights = weights[order] / weights.mean()
    places = (weights.cumsum() - (weights - 1) / 2) / (len(scores) + 1)
    return np.interp(shares, places, scores[order])
