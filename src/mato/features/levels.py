"""What training rows say about a column's levels: how common each is, and its mean target."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.features.steps import BLANK, Keys, Lookup
from mato.table.schema import Levels

CROSS_FOLDS = 10
_COMMON = 30
_CODE_EVIDENCE = 5.0  # standard deviations


@dataclass(frozen=True)
class Tally:
    """The levels found in at least two rows. One seen once teaches little and would name a row."""

    column: str
    keys: Keys
    codes: Ints  # for each row, its level among the keys; `len(keys)` for any other

    @classmethod
    def of(cls, column: str, values: Levels | Floats) -> Self:
        if isinstance(values, Levels):
            counts = np.bincount(values.codes + 1, minlength=len(values.keys) + 1)
            known = [values.keys[i - 1] if i else BLANK for i in np.flatnonzero(counts > 1)]
            keys = Keys(tuple(known), np.empty(0))
        else:
            numbers, counts = np.unique(values[~np.isnan(values)], return_counts=True)
            keys = Keys((), numbers[counts > 1])
        return cls(column, keys, keys.positions(values).astype(np.int64) % (len(keys) + 1))

    @property
    def size(self) -> int:
        return len(self.keys)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=self.size + 1)

    def _lookup(self, table: Array, labels: list[str], is_code: bool = False) -> Lookup:
        return Lookup(self.column, self.keys, table.astype(np.float32), tuple(labels), is_code)

    def indicators(self) -> Lookup:
        """Dense 0/1 columns: one for each level, or a single one for two levels."""
        table, names = np.eye(self.size, self.size + 1), self.keys.names()
        if self.size == 2:
            table, names = table[1:], names[1:]
            table[0, -1] = self.counts[1] / self.counts[:2].sum()  # neither: their mean
        return self._lookup(table, [f"= {name}" for name in names])

    def ordinal(self) -> Lookup:
        return self._lookup(np.arange(self.size + 1)[None], [""], is_code=True)

    def frequency(self) -> Lookup:
        return self._lookup(np.log(np.append(self.counts[:-1], 1))[None], ["(frequency)"])

    def target_means(self, targets: Floats, weights: Floats, parts: Ints) -> tuple[Lookup, Floats]:
        """Each level's mean target less the overall mean, shrunk towards 0 if it has few rows.

        A row must not see its own target, so the training rows' features, which are returned
        too, come from the rows in the other `parts`. Common levels are the exception: one row
        hardly moves their mean, while a tree could read its target from how the parts differ.
        """
        shape = CROSS_FOLDS, self.size + 1
        cell = parts * shape[1] + self.codes

        def totals(amounts: Floats | None) -> Floats:
            return np.bincount(cell, amounts, shape[0] * shape[1]).reshape(shape).astype(float)

        def means(sums: Floats, weight: Floats, rows: Floats, doubt: float) -> Floats:
            overall = sums.sum(-1, keepdims=True) / (weight.sum(-1, keepdims=True) + 1e-300)
            shrunk = (sums - overall * weight) / (weight + doubt) * (rows > 1)
            shrunk[..., -1] = 0
            return shrunk

        weight, rows = totals(weights), totals(None)
        table, crossed = [], []
        for target in targets:
            sums = totals(weights * target)
            doubt = _doubt(sums.sum(0)[:-1], weight.sum(0)[:-1], target, weights)
            table.append(means(sums.sum(0), weight.sum(0), rows.sum(0), doubt))
            apart = means(sums.sum(0) - sums, weight.sum(0) - weight, rows.sum(0) - rows, doubt)
            as_stored = table[-1].astype(np.float32)  # so that scoring meets the very same numbers
            crossed.append(np.where(self.counts < _COMMON, apart, as_stored).ravel()[cell])
        labels = [f"(target mean {k + 1})" for k in range(len(targets))]
        return self._lookup(np.array(table), labels), np.array(crossed)

    def acts_as_codes(self, values: Floats, targets: Floats) -> bool:
        """Whether equal numbers share a target that their neighbours do not, as labels would.

        Each level's mean is compared with its two neighbours'. That removes a smooth trend,
        leaving only noise; among codes it removes nothing.
        """
        counts = self.counts[:-1]
        if self.size < 12 or counts.sum() < 0.5 * len(values):
            return False
        known = self.codes < self.size
        # How much each comparison would vary, in units of the noise within a level.
        spread = 1 / counts[1:-1] + (1 / counts[:-2] + 1 / counts[2:]) / 4
        jagged, if_codes = 0.0, 0.0
        for target in targets:
            means = np.bincount(self.codes, target)[: self.size] / counts
            within = ((target[known] - means[self.codes[known]]) ** 2).sum()
            noise = within / (counts.sum() - self.size) + 1e-3 * target.var() + 1e-300
            bends = means[1:-1] - (means[:-2] + means[2:]) / 2
            between = max(
                np.average((means - target.mean()) ** 2 - noise / counts, weights=counts), 0
            )
            jagged += (np.mean(bends**2 / spread) / noise - 1) / len(targets)
            if_codes += np.mean(1.5 * between / spread) / noise / len(targets)
        return bool(jagged > max(0.3, 0.3 * if_codes, _CODE_EVIDENCE * np.sqrt(4 / self.size)))


def _doubt(sums: Floats, weight: Floats, target: Floats, weights: Floats) -> float:
    """How many rows' worth to shrink by: the variance within levels over that between them."""
    mean = np.average(target, weights=weights)
    variance = np.average((target - mean) ** 2, weights=weights)
    spread = ((sums - mean * weight) ** 2 / (weight + 1e-300)).sum()
    between = (spread - len(sums) * variance) / (weight.sum() + 1e-300)
    return float(np.clip((variance - between) / max(between, 1e-300), 2, 100)) if variance else 2.0
