"""A panel's folds and row weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mato.core.arrays import Floats, Ints
from mato.features.events.period import Period
from mato.stats.folds import Fold
from mato.workflow.train.problem import Problem

_HALF_LIFE = 3.0  # in horizons, of a row's weight
_TUNING_SHARE = 0.1  # of the entities
_OUTLIER = 10.0  # times the amount expected: a larger one counts as if it were this large


@dataclass(frozen=True)
class PanelProblem(Problem):
    """Its weights only steady the learning. Every row counts the same in a score."""

    @cached_property
    def population_weights(self) -> Floats:
        return np.ones(len(self.y))

    def baseline_margin(self, rows: Ints | slice) -> Floats:
        if self.classes:
            return super().baseline_margin(rows)
        return self.head.margins_of(self.y[rows].mean(keepdims=True))


def embargoed(
    cutoffs: Ints, entities: Ints, windows: list[int], horizon: Period, seed: int
) -> list[Fold]:
    """Each window is validated by a model of the cut-offs whose horizons ended before it began.

    An entity's overlapping horizons share their outcomes, so whole entities are the tuning rows.
    """
    days, places = np.unique(cutoffs, return_inverse=True)
    ends = np.array([horizon.after(int(day)) for day in days])[places]
    draws = np.random.default_rng(seed).random(entities.max() + 1)[entities]
    folds = []
    for period, start in enumerate(windows):
        train, valid = np.flatnonzero(ends <= start), np.flatnonzero(cutoffs == start)
        if len(train) > 1 and len(valid):
            tune = np.flatnonzero(
                draws[train] < np.quantile(draws[train], _TUNING_SHARE, method="lower")
            )
            folds.append(Fold(train, valid, tune, period))
    return folds


def learning_weights(cutoffs: Ints, horizon: Period, y: Floats, expected: Floats | None) -> Floats:
    """Later cut-offs count for more. An amount varies with its expected size, so its weight is the
    inverse of that, as in Poisson regression, and an outlier's is cut as in Huber's."""
    weights = np.exp2((cutoffs - cutoffs.max()) / horizon.days / _HALF_LIFE)
    if expected is not None:
        sizes = expected + (expected.mean() or np.abs(y).mean())
        weights /= np.maximum(sizes, np.abs(y) / _OUTLIER)
    return weights / weights.mean()
