"""How well scores put positives before negatives. Right under ties and weights.

Rows with equal scores cannot be told apart, so they are taken together: a threshold admits all
of them or none, and a list cut among them gets their average share of positives.
"""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Flags, Floats, sealed
from mato.core.jit import kernel

_WORTH_THREADS = 50_000  # fewer scores are sorted before another thread wakes


class Side(NamedTuple):
    """One class's scores, ascending, and their weights: none at all if each is 1."""

    scores: Floats
    weights: Floats

    def at_least(self, thresholds: Floats) -> Floats:
        first = np.searchsorted(self.scores, thresholds)
        if not len(self.weights):
            return (len(self.scores) - first).astype(np.float64)
        return np.append(np.cumsum(self.weights[::-1])[::-1], 0)[first]


class Curve(NamedTuple):
    """What each distinct score admits as a threshold, from the highest down."""

    thresholds: Floats
    hits: Floats  # true positives: the weight of positives at or above the threshold
    false_alarms: Floats  # false positives

    @property
    def precision(self) -> Floats:
        return self.hits / (self.hits + self.false_alarms)

    @property
    def recall(self) -> Floats:
        return self.hits / self.hits[-1] if self.hits[-1] else np.ones_like(self.hits)

    def hits_in_top(self, k: Floats | float) -> Array:
        """The expected weight of positives in the first `k` (by weight) of the list."""
        return np.interp(k, np.append(0, self.hits + self.false_alarms), np.append(0, self.hits))


class Ranking:
    def __init__(self, positives: Side, negatives: Side) -> None:
        self.positives, self.negatives = positives, negatives

    @classmethod
    def of(cls, is_positive: Flags, scores: Floats, weights: Floats | None = None) -> Self:
        """Each class is sorted apart: `sort` is vectorised, and far faster than `argsort`."""
        if weights is not None:
            rows = [np.flatnonzero((is_positive == side) & (weights > 0)) for side in (True, False)]
            orders = threads.run(lambda side: side[np.argsort(scores[side])], rows)
            return cls(*(Side(scores[order], weights[order]) for order in orders))
        partitioned = np.empty(len(scores))
        count = _partition(sealed(is_positive), sealed(scores, np.float64), partitioned)
        sides = partitioned[:count], partitioned[count:]
        with threads.limit(None if len(scores) > _WORTH_THREADS else 1):
            threads.run(np.ndarray.sort, sides)
        return cls(*(Side(side, np.empty(0)) for side in sides))

    @cached_property
    def curve(self) -> Curve:
        both = np.concatenate([self.positives.scores, self.negatives.scores])
        thresholds = np.unique(both)
        counts = (side.at_least(thresholds)[::-1] for side in (self.positives, self.negatives))
        return Curve(thresholds[::-1], *counts)

    @cached_property
    def _areas(self) -> tuple[float, float]:
        return _areas(*map(sealed, (*self.positives, *self.negatives)))

    @property
    def average_precision(self) -> float:
        """Σ precision × the gain in recall: steps, since trapezoids flatter tied scores."""
        return self._areas[0]

    @property
    def roc_auc(self) -> float:
        """The probability that a positive outscores a negative, a tie counting a half."""
        return self._areas[1]


@kernel
def _partition(is_positive: Flags, scores: Floats, partitioned: Floats) -> int:
    """Positives to the front and negatives to the back, without a branch to mispredict."""
    front, back = 0, len(scores) - 1
    for row in range(len(scores)):
        partitioned[front] = partitioned[back] = scores[row]
        front += is_positive[row]
        back -= 1 - is_positive[row]
    return front


@kernel
def _areas(
    positives: Floats, positive_weights: Floats, negatives: Floats, negative_weights: Floats
) -> tuple[float, float]:
    """Walk both sides from the top score down, one group of tied scores at a time."""
    weighted = len(positive_weights) + len(negative_weights) > 0
    all_negatives = negative_weights.sum() if weighted else float(len(negatives))
    hits = false_alarms = precision_sum = pairs_won = 0.0
    p, n = len(positives) - 1, len(negatives) - 1
    while p >= 0:
        score, gained, tied = positives[p], 0.0, 0.0
        while p >= 0 and positives[p] == score:
            gained += positive_weights[p] if weighted else 1.0
            p -= 1
        while n >= 0 and negatives[n] >= score:
            weight = negative_weights[n] if weighted else 1.0
            false_alarms += weight
            tied += weight if negatives[n] == score else 0.0
            n -= 1
        hits += gained
        precision_sum += gained * hits / (hits + false_alarms)
        pairs_won += gained * (all_negatives - false_alarms + 0.5 * tied)
    if hits == 0:
        return 0.0, np.nan
    return precision_sum / hits, pairs_won / (hits * all_negatives) if all_negatives else np.nan
