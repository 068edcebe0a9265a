"""Fit a `Space`. Each figure is a reduction over `Rows`, but for quantiles, taken on a sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mato.core.arrays import Floats
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.core.rows import Block, LocalRows, Rows
from mato.features.levels import LevelCounts
from mato.features.recipe import Data, Recipe, Step, run
from mato.features.space import Log, Scale, SignedLog, Squeeze, squeezed
from mato.features.steps import Calendar, Keys, Number, OneHot
from mato.stats.moments import Moments, moments
from mato.table.schema import BLANK, Column

MOST_LEVELS = 50
FARTHEST = 4.0  # deviations from the mean, for a column with a long tail
_LONG_TAIL = 15.0  # kurtosis: a bell curve has 3; with one row in n far from the rest, about n
_HOLDING_ROUNDS = 3
_QUANTILE_ROWS = 20_000


def number_rows(data: Any, names: Sequence[str]) -> Rows:
    return LocalRows(Matrix.of(np.array([data[name] for name in names]).T))


def lowest(rows: Rows) -> Floats:
    return rows.reduce(_block_lowest, merge=np.fmin)


def _block_lowest(block: Block) -> Floats:
    return np.fmin.reduce(block.X.dense, axis=0)


def kurtosis(rows: Rows) -> Floats:
    """The mean of z⁴, which is large when a few rows hold most of the variance."""
    spread = moments(rows)
    return rows.reduce(_block_fourth_powers, spread) / np.maximum(spread.weight, 1)


def _block_fourth_powers(block: Block, spread: Moments) -> Floats:
    return np.nansum(np.square(np.square((block.X.dense - spread.mean) / spread.scale)), axis=0)


def logarithms(data: Any, names: Sequence[str]) -> tuple[Squeeze, ...]:
    """A column with zeros or negatives bends at its small values, so its unit does not matter."""
    return tuple(
        Log(name, low) if low > 0 else SignedLog(name, 0.0, _gap(data[name], 0.0, 0.05))
        for name, low in zip(names, lowest(number_rows(data, names)).tolist(), strict=True)
    )


def long_tails(data: Any, names: Sequence[str]) -> tuple[SignedLog, ...]:
    """For each column that a few rows rule, a squeeze that spares its ordinary values."""
    found = []
    for name, tail in zip(names, kurtosis(number_rows(data, names)), strict=True):
        if tail > _LONG_TAIL:
            values = data[name][~np.isnan(data[name])]
            low, middle, high = np.quantile(_sample(values), [0.25, 0.5, 0.75]).tolist()
            found.append(SignedLog(name, middle, high - low or _gap(values, middle, 0.5)))
    return tuple(found)


def _sample(values: Floats) -> Floats:
    if len(values) <= _QUANTILE_ROWS:
        return values
    return values[np.random.default_rng(0).integers(len(values), size=_QUANTILE_ROWS)]


def _gap(values: Floats, middle: float, share: float) -> float:
    """A quantile of the distances from `middle`, among the values that are not on it."""
    gaps = np.abs(values - middle)
    gaps = _sample(gaps[gaps > 0])
    return float(np.quantile(gaps, share, method="lower")) if len(gaps) else 1.0


def common_levels(name: str, values: Any) -> Keys:
    """A blank is no level: it is equally far from all, so rows are not grouped for their gaps."""
    levels = LevelCounts.of(name, values)
    order = np.argsort(-levels.counts[:-1], kind="stable")
    keys = [key for level in order if (key := levels.keys.texts[level]) != BLANK]
    return Keys(tuple(keys[:MOST_LEVELS]), np.empty(0))


def fit_recipe(
    columns: Sequence[Column], data: Data, scale: Scale, reined: tuple[SignedLog, ...] = ()
) -> Recipe:
    data = squeezed(data, reined)
    held = _held(data, [squeeze.column for squeeze in reined])
    data = {**data, **{name: run(step, data[name])[0] for name, step in held.items()}}
    levels = {c.name: common_levels(c.name, data[c.name]) for c in columns if c.kind == "category"}
    spread = spread_of(data, [column.name for column in columns if column.name not in levels])
    return recipe_of(columns, scale, held, spread, levels)


def recipe_of(
    columns: Sequence[Column],
    scale: Scale,
    held: dict[str, Number],
    spread: Moments,
    levels: dict[str, Keys],
) -> Recipe:
    """Blanks get the mean. Two random rows differ in a standardised number by 2, squared and on
    average, and two different levels of a category are set that far apart too."""
    dense = [column for column in columns if column.name not in levels]
    mean, deviation = spread.mean, _deviations(spread, [column.name for column in dense])
    # A rare flag has no bulk to measure by: its deviation only shrinks along with its bounds.
    for j, column in enumerate(dense):
        if step := held.get(column.name):
            deviation[j] = max(deviation[j], (step.knots[1] - step.knots[0]) / (2 * FARTHEST))
    is_number = np.array([column.kind == "number" for column in dense], bool)
    # Unscaled, a date or a category has no unit to share, so it weighs as an average number.
    unscaled = scale == "none" and is_number.any()
    unit = float(np.sqrt(np.mean(deviation[is_number] ** 2))) if unscaled else 1.0
    divisors = np.where(is_number & unscaled, 1.0, deviation / unit)
    steps: list[Step] = [
        Calendar(c.name, ("days",)) if c.kind == "date" else held.get(c.name, Number(c.name))
        for c in dense
    ]
    steps += [OneHot(name, keys, unit) for name, keys in levels.items()]
    return Recipe(tuple(steps), mean, mean, divisors)


def _held(data: Any, names: Sequence[str]) -> dict[str, Number]:
    """Steps that keep each column within a few deviations of its mean. Outliers inflate the
    deviation itself, so it is measured again once they are held."""
    steps: dict[str, Number] = {}
    for _ in range(_HOLDING_ROUNDS):
        spread = spread_of(data, names)
        for name, mean, deviation in zip(
            names, spread.mean, _deviations(spread, names), strict=True
        ):
            ends = float(mean - FARTHEST * deviation), float(mean + FARTHEST * deviation)
            steps[name] = Number(name, ends, ends)
        data = {name: step.apply(data[name])[0] for name, step in steps.items()}
    return steps


def spread_of(data: Data, names: Sequence[str]) -> Moments:
    if not names or not len(data[names[0]]):
        return Moments(*np.zeros((3, len(names))))
    with np.errstate(over="ignore", invalid="ignore"):
        return moments(number_rows(data, names))


def _deviations(spread: Moments, names: Sequence[str]) -> Floats:
    """They are over n − 1, so that standardised columns' covariance is their correlation."""
    if len(huge := np.flatnonzero(~np.isfinite(spread.squares))):
        raise MatoError(
            t"{names[huge[0]]!r} holds numbers too large to square. Give --scale log, or --drop it."
        )
    return spread.scale * np.sqrt(spread.weight / np.maximum(spread.weight - 1, 1))
