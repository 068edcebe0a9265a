"""How the prediction depends on a column: accumulated local effects (Apley and Zhu, 2020).

Between two neighbouring values, only the rows that lie there are moved from one to the other. So
the model is never asked about a row unlike any real one, as partial dependence would ask it when
columns are correlated. The steps are added up on the scale of the margin, which keeps a
probability between 0 and 1. For a column that is independent of the rest, the two methods agree.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.evaluation.effects import Effect
from mato.features.recipe import Data
from mato.model.effect_points import FEWEST_ROWS, Points, level_points, number_points
from mato.model.fitted import Blend
from mato.model.head import Head
from mato.model.varying import Variation, numbers_or_codes, varied_margins
from mato.table.schema import Column, Levels

_FEWEST_A_STEP = 4
_ROUNDS_TO_CENTRE, _CENTRED = 30, 1e-4  # at most so many, or until within this share of its range


@dataclass(frozen=True)
class ScoredData:
    """Rows, and what a model makes of them."""

    blend: Blend
    head: Head
    data: Data
    weights: Floats
    mean_at: Ints  # the rows whose `margins` are known: all of them, or a random sample
    margins: Floats
    y: Array | None = None  # with -1 or NaN where it is unknown
    stands_for: float = 1.0  # how many rows each of these represents

    @cached_property
    def shuffled(self) -> Ints:
        return np.random.default_rng(0).permutation(len(self.weights))

    def predictions(self, margins: Floats) -> Floats:
        """(rows, classes), or (rows, 1) for a number."""
        head = self.head
        return head.probabilities(margins) if head.labels else head.numbers(margins)[:, None]


def effects(scored: ScoredData, budgets: Mapping[Column, int]) -> tuple[Effect, ...]:
    """Of each column that has enough rows, scoring about as many rows as its budget says."""
    plans: list[tuple[Column, Points, Ints]] = []
    variations = []
    for column, budget in budgets.items():
        values: Any = scored.data[column.name]
        points = level_points(values) if isinstance(values, Levels) else number_points(values)
        if len(points.values) > 1:
            plans.append(plan := (column, points, _rows_a_step(column, points, budget)))
            variations.append(_steps(scored, *plan))
    margins = varied_margins(scored.blend, scored.data, variations)
    return tuple(_effect(scored, *plan, each) for plan, each in zip(plans, margins, strict=True))


def _rows_a_step(column: Column, points: Points, budget: int) -> Ints:
    """An even number for each. A long step gets more, since its error shifts all later points."""
    shares = np.ones(len(points.values) - 1)
    if column.kind != "category":
        shares += len(shares) * np.diff(points.values) / np.ptp(points.values)
    return (2 * (budget / 4 * shares / shares.sum()).astype(np.int64)).clip(min=_FEWEST_A_STEP)


def _steps(scored: ScoredData, column: Column, points: Points, counts: Ints) -> Variation:
    """For each step, some rows at its start and then the same rows at its end. A number steps to
    its next value. Levels have no order, so each is a step from the commonest."""
    own, values = numbers_or_codes(scored.data, column.name), points.values
    rows, changed = [], []
    for end, count in enumerate(counts.tolist(), 1):
        if column.kind == "category":
            start = 0
            sides = [_drawn(scored, own == values[k], count // 2) for k in (start, end)]
            drawn = np.concatenate(sides)
        else:
            start = end - 1
            near = (own >= values[start]) & (own <= values[end])
            if near.sum() < FEWEST_ROWS:
                near = (points.nearest == start) | (points.nearest == end)
            drawn = _drawn(scored, near, count)
        rows += [drawn, drawn]
        changed.append(np.repeat(values[[start, end]], len(drawn)))
    return Variation(np.concatenate(rows), {column.name: np.concatenate(changed)})


def _drawn(scored: ScoredData, among: Array, count: int) -> Ints:
    """A systematic sample, by weight, in a random order: no row is drawn more than it must be."""
    rows = scored.shuffled[among[scored.shuffled]]
    total = scored.weights[rows].cumsum()
    return rows[np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1])]


def _effect(
    scored: ScoredData, column: Column, points: Points, counts: Ints, margins: Floats
) -> Effect:
    count, predictions = len(points.values), scored.predictions(margins)
    sizes = np.repeat(counts, 2)
    means = np.add.reduceat(predictions, sizes.cumsum() - sizes) / sizes[:, None]
    means = means.reshape(count - 1, 2, -1)
    steps = np.array(
        [scored.head.margins_of(end) - scored.head.margins_of(start) for start, end in means]
    )
    is_category = column.kind == "category"
    curve = np.vstack([0 * steps[:1], steps if is_category else steps.cumsum(axis=0)])
    inside = np.flatnonzero(points.nearest >= 0)
    rows = np.bincount(points.nearest[inside], minlength=count)
    values: Any = scored.data[column.name]
    return Effect(
        column.name,
        column.kind,  # type: ignore[arg-type]
        np.empty(0) if is_category else points.values.astype(np.float64),
        tuple([*values.spellings, ""][code] for code in points.values) if is_category else (),
        _centred(scored, curve, points),
        _observed(scored, points),
        np.round(rows * scored.stands_for),
        points.gaps,
    )


def _centred(scored: ScoredData, curve: Floats, points: Points) -> Floats:
    """The curve's predictions, moved so that their mean over the rows is the model's own."""
    head, inside = scored.head, points.nearest >= 0
    shares = np.bincount(points.nearest[inside], scored.weights[inside], len(curve))
    weights = (scored.weights * inside)[scored.mean_at]
    mean = np.average(scored.predictions(scored.margins), 0, weights if weights.any() else None)
    target, shares = head.margins_of(mean), shares / shares.sum()
    curve, close_enough = curve - shares @ curve + target, _CENTRED * np.ptp(curve)
    for _ in range(_ROUNDS_TO_CENTRE):
        curve += (shift := target - head.margins_of(shares @ scored.predictions(curve)))
        if np.abs(shift).max() <= close_enough:
            break
    return scored.predictions(curve)


def _observed(scored: ScoredData, points: Points) -> Floats:
    count, classes, y = len(points.values), len(scored.head.labels), scored.y
    totals = np.zeros((count, classes or 1))
    if y is None:
        return totals + np.nan
    known = (points.nearest >= 0) & (y >= 0 if classes else ~np.isnan(y))
    at, weights, y = points.nearest[known], scored.weights[known], y[known]
    np.add.at(totals, (at, y if classes else 0 * at), weights if classes else weights * y)
    enough = np.bincount(at, minlength=count) >= FEWEST_ROWS
    return totals / np.where(enough, np.bincount(at, weights, count), np.nan)[:, None]
