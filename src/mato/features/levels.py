"""What training rows say about a column's levels: which there are, and how common each is."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.features.steps import Keys, Lookup
from mato.table.schema import BLANK, Levels

_FEWEST_CODES = 12  # with fewer, chance explains any jaggedness
_CODE_EVIDENCE = 5.0  # standard deviations


@dataclass(frozen=True)
class LevelCounts:
    """The levels found in at least two rows. One seen once says little and would name a row."""

    column: str
    keys: Keys
    counts: Ints  # the rows of each level, and last those of all other levels

    @classmethod
    def of(cls, column: str, values: Levels | Floats) -> Self:
        if isinstance(values, Levels):
            counts = values.counts()
            known = [values.keys[i - 1] if i else BLANK for i in np.flatnonzero(counts > 1)]
            keys = Keys(tuple(known), np.empty(0))
        else:
            numbers, counts = np.unique(values[~np.isnan(values)], return_counts=True)
            keys = Keys((), numbers[counts > 1])
        counts = counts[counts > 1]
        return cls(column, keys, np.append(counts, len(values) - counts.sum()))

    @property
    def size(self) -> int:
        return len(self.keys)

    def lookup(self, table: Array, labels: list[str], is_code: bool = False) -> Lookup:
        return Lookup(self.column, self.keys, table.astype(np.float32), tuple(labels), is_code)

    def indicators(self) -> Lookup:
        """Dense 0/1 columns: one for each level, or a single one for two levels."""
        table, names = np.eye(self.size, self.size + 1), self.keys.names()
        if self.size == 2:
            table, names = table[1:], names[1:]
            table[0, -1] = self.counts[1] / self.counts[:2].sum()  # neither: their mean
        return self.lookup(table, [f"= {name}" for name in names])

    def ordinal(self) -> Lookup:
        return self.lookup(np.arange(self.size + 1)[None], [""], is_code=True)

    def acts_as_codes(self, values: Floats, targets: Floats) -> bool:
        """Whether equal numbers share a target that their neighbours do not, as labels would.

        Each level's mean is compared with its two neighbours'. That removes a smooth trend,
        leaving only noise; among codes it removes nothing.
        """
        counts = self.counts[:-1]
        if self.size < _FEWEST_CODES or counts.sum() < 0.5 * len(values):
            return False
        codes = self.keys.codes(values)
        known = codes < self.size
        # How much each comparison would vary, in units of the noise within a level.
        spread = 1 / counts[1:-1] + (1 / counts[:-2] + 1 / counts[2:]) / 4
        jagged, if_codes = 0.0, 0.0
        for target in targets:
            means = np.bincount(codes, target)[: self.size] / counts
            within = ((target[known] - means[codes[known]]) ** 2).sum()
            noise = within / (counts.sum() - self.size) + 1e-3 * target.var() + 1e-300
            bends = means[1:-1] - (means[:-2] + means[2:]) / 2
            between = max(
                np.average((means - target.mean()) ** 2 - noise / counts, weights=counts), 0
            )
            jagged += (np.mean(bends**2 / spread) / noise - 1) / len(targets)
            if_codes += np.mean(1.5 * between / spread) / noise / len(targets)
        return bool(jagged > max(0.3, 0.3 * if_codes, _CODE_EVIDENCE * np.sqrt(4 / self.size)))
