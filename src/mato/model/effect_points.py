"""The values of a column at which its effect is measured, and the rows that lie near them."""

from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.table.schema import Levels

FEWEST_ROWS = 5  # behind any stored figure, so that none tells of a single row
_MOST_NUMBERS = 25
_MOST_LEVELS = 60
_ROWS_A_POINT = 20
_TRIM = 0.01  # the share left out at each end, where rows are too sparse to draw
_GAP = 0.15  # an empty stretch longer than this share of the range is not drawn across
_GAP_IN_STEPS = 3  # and, among a few distinct values, longer than this many usual steps


class Points(NamedTuple):
    values: Array  # ascending numbers, or levels' codes from the commonest down
    nearest: Ints  # each row's point, or -1 if it has none
    gaps: tuple[int, ...] = ()


def level_points(levels: Levels) -> Points:
    counts = levels.counts()
    common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    common = common[counts[common] >= FEWEST_ROWS]
    places = np.full(len(counts), -1)
    places[common] = np.arange(len(common))
    return Points(common - 1, places[levels.codes + 1])


def number_points(numbers: Floats) -> Points:
    """Each distinct value if they are few, and otherwise quantiles."""
    ordered = np.sort(numbers[~np.isnan(numbers)])
    if len(ordered) < 2 * FEWEST_ROWS:
        return Points(ordered[:0], np.full(len(numbers), -1))
    distinct, counts = np.unique(ordered, return_counts=True)
    values = distinct[counts >= FEWEST_ROWS]
    if len(distinct) > _MOST_NUMBERS or counts[counts < FEWEST_ROWS].sum() > 0.1 * len(ordered):
        values = _quantiles(ordered)
    nearest = np.searchsorted(values[:-1] / 2 + values[1:] / 2, numbers)
    return Points(values, np.where(np.isnan(numbers), -1, nearest), _gaps(distinct, values))


def _quantiles(ordered: Floats) -> Floats:
    """Equally many rows apart, with more points at the ends of a long tail or of a gap."""
    trim = max(FEWEST_ROWS - 1, int(_TRIM * len(ordered)))
    inner = ordered[trim:-trim]
    count = int(np.clip(len(ordered) // _ROWS_A_POINT, 3, _MOST_NUMBERS))
    by_rank = np.linspace(0, 1, len(inner))
    by_value = (inner - inner[0]) / (np.ptp(inner) or 1)
    places = np.searchsorted(by_rank + by_value, np.linspace(0, 2, count)).clip(max=len(inner) - 1)
    jumps = np.flatnonzero(np.diff(by_value) > _GAP)
    values = np.unique(inner[np.concatenate([places, jumps, jumps + 1])])
    if len(values) < 2 or (inner % 1 == 0).all():
        return values
    # A value that many rows share may be a code. Others are rounded, to be no row's own cell.
    shared = ordered.searchsorted(values, "right") - ordered.searchsorted(values) >= FEWEST_ROWS
    steps = np.diff(values)
    closest = np.minimum(np.append(steps, np.inf), np.append(np.inf, steps))
    decimals = 1 - np.floor(np.log10(closest)).astype(int)
    return np.unique(np.where(shared, values, list(map(round, values.tolist(), decimals.tolist()))))


def _gaps(distinct: Floats, values: Floats) -> tuple[int, ...]:
    steps = np.diff(distinct)
    if len(steps) < 2:
        return ()
    longest = max(_GAP * np.ptp(values), _GAP_IN_STEPS * np.median(steps))
    middles = (distinct[:-1] + steps / 2)[steps > longest]
    before = np.unique(np.searchsorted(values, middles) - 1)
    return tuple(before[(before >= 0) & (before < len(values) - 1)].tolist())
