"""Target encoding: describe each level by the mean target of its rows, and by their number.

It is cross-fitted. The training rows are cut into parts, and a row is encoded from the other parts,
so its own label is never used to encode it. Under time order the parts are periods, and a row is
encoded from the earlier ones alone, since that is all that a later row will have.
"""

from typing import NamedTuple, Self

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.features.levels import LevelCounts
from mato.features.steps import Lookup

PARTS = 10
_MOST_CLASSES = 10  # each takes a feature
# One row hardly moves the mean of this many, while a tree could read that row's target from how
# the parts differ. So such a level's training rows get the mean of all its rows.
_COMMON_ROWS, _COMMON_SHARE = 30, 0.01
# Under time order, it must also be large enough to expect this many of each class.
_COMMON_EVENTS = 10


class Targets(NamedTuple):
    """What levels are averaged over: 0/1 for each of some classes, or a standardised number."""

    classes: tuple[int, ...] = ()
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def of(cls, y: Array, classes: int) -> Self:
        """The second of two classes, or else the commonest."""
        if not classes:
            return cls((), float(y.mean()), float(y.std() or 1))
        commonest = np.argsort(-np.bincount(y, minlength=classes), kind="stable")[:_MOST_CLASSES]
        return cls((1,) if classes == 2 else tuple(commonest.tolist()))

    def values(self, y: Array) -> Floats:
        """(targets, rows)"""
        if self.classes:
            return np.array([y == label for label in self.classes], np.float64)
        return ((y - self.mean) / self.deviation)[None]


class CrossFitting(NamedTuple):
    """How rows are cut into parts: by group, or into the periods that start at these times."""

    starts: Floats | None = None

    @classmethod
    def of(cls, times: Floats | None) -> Self:
        if times is None:
            return cls()
        return cls(np.unique(np.quantile(times, np.arange(1, PARTS) / PARTS, method="higher")))

    def parts(self, groups: Ints, times: Floats | None) -> Ints:
        if self.starts is None or times is None:
            return groups % PARTS
        return np.searchsorted(self.starts, times, side="right")

    def others(self, sums: Floats) -> Floats:
        """For each part, on the last axis but one, the total of the parts that may encode it."""
        if self.starts is None:
            return sums.sum(axis=-2, keepdims=True) - sums
        return sums.cumsum(axis=-2) - sums


class Encoded(NamedTuple):
    """A step for new rows, and what training rows get instead, if that differs."""

    step: Lookup
    cross_fitted: Floats | None  # (features, parts, levels + 1)


def amounts(targets: Floats, weights: Floats) -> list[Floats]:
    """What is summed for each level: rows, weight, and each weighted target."""
    return [np.ones(len(weights)), weights, *(weights * targets)]


def level_sums(codes: Array, size: int, parts: Ints, summed: list[Floats]) -> Floats:
    """(amounts, parts, size), for codes below `size`."""
    cell = parts * size + codes
    return np.array([np.bincount(cell, each, PARTS * size) for each in summed], float).reshape(
        len(summed), PARTS, size
    )


def encode(
    levels: LevelCounts, sums: Floats, variances: Floats, fitting: CrossFitting, is_pair: bool
) -> tuple[Encoded, Encoded]:
    """Each level's mean targets less the overall means, shrunk towards 0 if it has few rows; and
    the log of its number of rows. `variances` are the targets'. A pair of columns was chosen by
    looking at the target, so all its levels are cross-fitted."""
    whole, others = sums.sum(axis=1, keepdims=True), fitting.others(sums)
    smoothing = _smoothing(whole[:, 0], variances)[:, None, None]
    is_common = levels.counts >= max(_COMMON_ROWS, _COMMON_SHARE * levels.counts.sum())
    is_common &= not is_pair
    if fitting.starts is not None:
        # Whether a member will ever leave is not known in advance, however long they stay.
        is_common &= levels.counts * variances.max() >= _COMMON_EVENTS

    def means(sums: Floats) -> Floats:
        rows, weight, totals = sums[0], sums[1], sums[2:]
        overall = totals.sum(-1, keepdims=True) / (weight.sum(-1, keepdims=True) + 1e-300)
        shrunk = (totals - overall * weight) / (weight + smoothing) * (rows > 1)
        shrunk[..., -1] = 0
        return shrunk

    def frequency(sums: Floats) -> Floats:
        logs = np.log(sums[:1].clip(min=1))
        logs[..., -1] = 0
        return logs

    def encoded(table: Floats, apart: Floats | None, labels: list[str]) -> Encoded:
        step = levels.lookup(table[:, 0], labels)
        # The step's own table, so that scoring meets the very same numbers.
        return Encoded(
            step, None if apart is None else np.where(is_common, step.table[:, None], apart)
        )

    names = [f"(target mean {k + 1})" for k in range(len(variances))]
    so_far = None if fitting.starts is None else frequency(others)
    return (
        encoded(means(whole), means(others), names),
        encoded(frequency(whole), so_far, ["(frequency)"]),
    )


def _smoothing(sums: Floats, variances: Floats) -> Floats:
    """How many rows' worth to shrink by: the variance within levels over that between them."""
    means = sums[2:].sum(axis=1, keepdims=True) / sums[1].sum()
    weight, totals = sums[1, :-1], sums[2:, :-1]
    spread = ((totals - means * weight) ** 2 / (weight + 1e-300)).sum(axis=1)
    between = (spread - len(weight) * variances) / (weight.sum() + 1e-300)
    return ((variances - between) / between.clip(min=1e-100)).clip(2, 100)
