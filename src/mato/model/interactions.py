"""Which two columns act together most.

Give a row another row's value of one column, of the other, and of both. If the two merely add up,
the changes cancel. What is left, over many rows, measures the variance of their interaction.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from mato.core.arrays import Flags, Floats, Ints
from mato.evaluation.effects import Interaction
from mato.model.effects import ScoredData
from mato.model.varying import Variation, numbers_or_codes, varied_margins
from mato.table.schema import Levels

_LEAST_SHARE = 0.02  # trees show nearly this much between columns that only add up
_BINS = 6
_RARE = 0.2  # of the rows that a pair of bins would hold if the columns were independent


def strongest_pair(scored: ScoredData, columns: Sequence[str], budget: int) -> Interaction | None:
    """Among these columns, scoring about `budget` rows. None if no pair matters."""
    pairs = list(combinations(columns, 2))
    if not pairs:
        return None
    changes = [(), *((name,) for name in columns), *pairs]
    shares, shape = scored.weights / scored.weights.sum(), (2, budget // len(changes))
    rows, donors = np.random.default_rng(0).choice(len(shares), shape, p=shares)
    donated = {name: numbers_or_codes(scored.data, name)[donors] for name in columns}
    variations = [Variation(rows, {name: donated[name] for name in each}) for each in changes]
    margins = varied_margins(scored.blend, scored.data, variations)
    found = {each: _additive_scale(scored, m) for each, m in zip(changes, margins, strict=True)}
    spread = np.abs(found[()] - found[()].mean(axis=0)).max()
    if not spread:
        return None
    bins = {name: _bins(scored, name) for name in columns}

    def share(pair: tuple[str, str]) -> float:
        left = (found[pair] - found[pair[:1]] - found[pair[1:]] + found[()]) / spread
        real = _are_real(bins[pair[0]], bins[pair[1]], rows, donors)
        variance = (left**2).sum(axis=1) @ real / (4 * len(rows))
        return float(variance / (found[()] / spread).var(axis=0).sum())

    best = max(pairs, key=share)
    return Interaction(best, min(share(best), 1.0)) if share(best) >= _LEAST_SHARE else None


def _additive_scale(scored: ScoredData, margins: Floats) -> Floats:
    """The target's units, or log odds: in a probability, any two columns would seem to interact."""
    if not scored.head.labels:
        return scored.predictions(margins)
    return margins - margins.mean(axis=1, keepdims=True) if margins.shape[1] > 1 else margins


def _bins(scored: ScoredData, column: str) -> Ints:
    """Each row's bin: by quantile, or one for each of the commonest levels."""
    values = numbers_or_codes(scored.data, column)
    if isinstance(levels := scored.data[column], Levels):
        return np.argsort(np.argsort(-levels.counts())).clip(max=_BINS)[values + 1]
    edges = np.nanquantile(values, np.arange(1, _BINS) / _BINS)
    return np.where(np.isnan(values), _BINS, np.searchsorted(edges, values))


def _are_real(first: Ints, second: Ints, rows: Ints, donors: Ints) -> Flags:
    """Whether both mixtures of a row and its donor are like real rows. If columns are correlated
    many are not, and what a model says of those is arbitrary."""
    counts = np.zeros((_BINS + 1, _BINS + 1))
    np.add.at(counts, (first, second), 1)
    occurs = counts >= _RARE * np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(first)
    return occurs[first[rows], second[donors]] & occurs[first[donors], second[rows]]
