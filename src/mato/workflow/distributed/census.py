"""Levels, vocabularies and blanks, counted in each part and merged."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from mato.core.arrays import Array, Floats, Ints
from mato.features.levels import CROSS_FOLDS, Tally
from mato.features.recipe import Texts
from mato.features.steps import BLANK, Keys, Lookup
from mato.features.text.vocabulary import Vocabulary
from mato.model.head import Head
from mato.table.schema import Levels
from mato.workflow.distributed.parts import Part

_MOST_ENTRIES = 2_000_000  # of one column; past this, a merge forgets the rarest


class Aims(NamedTuple):
    """What levels are averaged over: 0/1 for each of some classes, or a standardised number."""

    head: Head
    classes: tuple[int, ...] = ()
    mean: float = 0.0
    deviation: float = 1.0

    def y(self, part: Part) -> Array:
        return self.head.to_margin(part.y(self.head))

    def of(self, y: Array) -> Floats:
        if self.classes:
            return np.array([y == label for label in self.classes], np.float64)
        return ((y - self.mean) / self.deviation)[None]


class Census(NamedTuple):
    # A row for each level in each cross-fold: rows, weight, then each target's Σw·t and Σw·t².
    levels: dict[str, pl.DataFrame]
    words: dict[str, Vocabulary]
    blanks: set[str]  # the numbers and dates that have any

    @classmethod
    def of(cls, part: Part, zone: int | None, codes: list[str], aims: Aims, unit: float) -> Self:
        """`codes` names the number columns whose values count as levels."""
        part, census = part.within(zone), cls({}, {}, set())
        weights, targets = part.weights / unit, aims.of(aims.y(part))
        amounts = [weights, *(weights * target**power for target in targets for power in (1, 2))]
        for name, values in part.data.items():
            if isinstance(values, Texts):
                census.words[name] = Vocabulary.of(values.tokens)
            elif isinstance(values, Levels) or name in codes:
                census.levels[name] = _sums(values, part.lots % CROSS_FOLDS, amounts)
            if isinstance(values, np.ndarray) and np.isnan(values).any():
                census.blanks.add(name)
        return census

    def merge(self, other: "Census") -> "Census":
        return Census(
            {name: _added(own, other.levels[name]) for name, own in self.levels.items()},
            {name: own.merge(other.words[name], _MOST_ENTRIES) for name, own in self.words.items()},
            self.blanks | other.blanks,
        )


def _sums(values: Any, folds: Ints, amounts: list[Floats]) -> pl.DataFrame:
    codes: Array
    if isinstance(values, Levels):
        keys, codes = pl.Series([BLANK, *values.keys], dtype=pl.String), values.codes + 1
    else:
        numbers, codes = np.unique(values + 0.0, return_inverse=True)
        keys = pl.Series(numbers)
    cell = codes.astype(np.int64) * CROSS_FOLDS + folds
    used = np.flatnonzero(rows := np.bincount(cell))
    sums = {
        f"sum {k}": np.bincount(cell, each)[used].astype(float) for k, each in enumerate(amounts)
    }
    level, fold = np.divmod(used, CROSS_FOLDS)
    return pl.DataFrame({"key": keys.gather(level), "fold": fold, "rows": rows[used], **sums})


def _added(left: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
    both = pl.concat([left, right]).group_by("key", "fold", maintain_order=True).sum()
    if both.height > _MOST_ENTRIES:
        commonest = pl.col("rows").sum().over("key")
        both = both.sort(commonest, "key", "fold", descending=True).head(_MOST_ENTRIES)
    return both


@dataclass(frozen=True)
class MergedTally(Tally):
    """The levels of all rows. `codes` are those of the pilot's."""

    sums: pl.DataFrame

    @classmethod
    def over(cls, column: str, sums: pl.DataFrame, values: Any) -> Self:
        known = sums.filter(pl.col("rows").sum().over("key") > 1)["key"].unique().sort()
        if isinstance(values, Levels):
            keys = Keys(tuple(known), np.empty(0))
        else:
            keys = Keys((), known.drop_nans().to_numpy())
        return cls(column, keys, codes_among(keys, values), sums)

    @cached_property
    def _summed_codes(self) -> Ints:
        keys = self.sums["key"]
        if keys.dtype != pl.String:
            return codes_among(self.keys, keys.to_numpy())
        return codes_among(self.keys, Levels(np.arange(len(keys), dtype="i"), keys.to_list(), []))

    @cached_property
    def counts(self) -> Ints:
        rows = self.sums["rows"].to_numpy()
        return np.bincount(self._summed_codes, rows, self.size + 1).astype(np.int64)

    @cached_property
    def means(self) -> tuple[Lookup, Floats]:
        """The step, and for the training rows a table of shape (targets, cross-folds, levels).

        Two rows, at the mean plus and minus the deviation, stand in exactly for any number.
        """
        _, folds, rows, weight, *sums = (column.to_numpy() for column in self.sums)
        mean, square = (np.array(sums[first::2]) / weight for first in (0, 1))
        deviation, several = np.sqrt((square - mean**2).clip(min=0)) * (rows > 1), rows > 1
        at = np.append(np.arange(len(rows)), np.flatnonzero(several))
        targets = np.hstack([mean + deviation, (mean - deviation)[:, several]])
        few = Tally(self.column, self.keys, self._summed_codes[at])
        step, crossed = few.target_means(targets, (weight / (1 + several))[at], folds[at])
        table = np.zeros((len(targets), CROSS_FOLDS, self.size + 1))
        table[:, folds[at], few.codes] = crossed
        return step, table

    def target_means(self, targets: Floats, weights: Floats, parts: Ints) -> tuple[Lookup, Array]:
        step, _ = self.means
        return step, step.table[:, self.codes]


def codes_among(keys: Keys, values: Any) -> Ints:
    return keys.positions(values).astype(np.int64) % (len(keys) + 1)
