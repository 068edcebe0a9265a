"""Split rows for validation: stratified, keeping groups whole, or in time order."""

from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Floats, Ints


class Fold(NamedTuple):
    """Row numbers. The `tune` rows are among the `train` rows, and choose penalties and stopping
    rounds, so that the `valid` rows choose nothing."""

    train: Ints
    valid: Ints
    tune: Ints  # as positions within `train`
    period: int | None = None  # under time order; later periods come later


def assign_folds(strata: Array, groups: Ints, parts: int, seed: int) -> Ints:
    """Each row's part, from 0. Whole groups go to the parts in turn, sorted by stratum, so that
    each part gets its share of every class, or of every range of a number."""
    sizes = np.bincount(groups)
    present = np.flatnonzero(sizes)
    typical = np.bincount(groups, strata)[present] / sizes[present]
    tie_break = np.random.default_rng(seed).random(len(present))
    # Large groups go first, back and forth, which evens out the parts' sizes.
    order = present[np.lexsort((tie_break, typical, -np.floor(np.log2(sizes[present]) / 2)))]
    turns = np.arange(len(order))
    part_of = np.zeros(len(sizes), np.int64)
    back = (turns // parts % 2 == 1) & (sizes[order] >= 4)
    part_of[order] = np.where(back, parts - 1 - turns % parts, turns % parts)
    return part_of[groups]


def tuning_parts(rows: int, folds: int) -> int:
    """A fold's tuning rows are one such part of the next fold: all of it, when rows are few."""
    return int(np.clip(rows // (folds * 1000), 1, 4))


def stratified(strata: Array, groups: Ints, count: int, seed: int) -> list[Fold]:
    """Every row is validated once. No group is on both sides of a fold."""
    parts = assign_folds(strata, groups, count * tuning_parts(len(strata), count), seed)
    folds = []
    for fold in range(count):
        train = np.flatnonzero(parts % count != fold)
        tune = np.flatnonzero(parts[train] == (fold + 1) % count)
        folds.append(Fold(train, np.flatnonzero(parts % count == fold), tune))
    return folds


def in_time_order(times: Floats, groups: Ints | None, count: int, seed: int) -> list[Fold]:
    """Each period is validated by a model of all the rows before it. Equal times stay together.

    With groups, each half of them is validated by a model of the other half's past.
    """
    ordered = np.sort(times)
    # The first third is only ever learned from: a model of less would mislead.
    starts = ordered[(np.linspace(1 / 3, 1, count + 1)[:-1] * len(times)).astype(int)]
    starts = np.unique(starts.clip(min=ordered[ordered > ordered[0]][0]))
    period_of = np.searchsorted(starts, times, side="right")
    half_of = None if groups is None else assign_folds(times, groups, 2, seed)
    folds = []
    for period in range(1, len(starts) + 1):
        for half in [True] if half_of is None else [half_of == 0, half_of == 1]:
            train = np.flatnonzero((period_of < period) & (half_of is None or ~np.asarray(half)))
            valid = np.flatnonzero((period_of == period) & half)
            if len(train) > 1 and len(valid):
                latest = np.argsort(times[train], kind="stable")[-max(1, len(train) // 5) :]
                folds.append(Fold(train, valid, np.sort(latest), period))
    return folds
