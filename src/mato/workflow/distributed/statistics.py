"""Column statistics on a cluster. Levels, words and blanks are counted in every part and merged;
the rest, such as quantiles, come from the sample."""

from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from mato.core.arrays import Array, Floats, Ints
from mato.features.levels import LevelCounts
from mato.features.recipe import Texts
from mato.features.statistics import ColumnStatistics, once
from mato.features.steps import Keys
from mato.features.target_encoding import CrossFitting, Targets, amounts, level_sums
from mato.features.text.vocabulary import Vocabulary
from mato.model.head import Head
from mato.table.schema import BLANK, Levels
from mato.workflow.distributed.part import Part

_MOST_ENTRIES = 2_000_000  # of one column; past this, a merge forgets the rarest


class Plan(NamedTuple):
    """What a worker needs to know to count or encode its parts."""

    role: int | None  # of the rows that are learned from; None for all
    head: Head
    mean_weight: float
    codes: list[str]  # the numbers that act as levels
    targets: Targets
    cross_fitting: CrossFitting


class ColumnCounts(NamedTuple):
    levels: dict[str, pl.DataFrame]  # each key's `amounts`, in each part of the cross-fitting
    words: dict[str, Vocabulary]
    blanks: set[str]  # the numbers, dates and texts that have any

    @classmethod
    def of(cls, part: Part, plan: Plan) -> Self:
        part, found = part.within(plan.role), cls({}, {}, set())
        targets = plan.targets.values(part.y_learned(plan.head))
        summed = amounts(targets, part.weights / plan.mean_weight)
        parts = plan.cross_fitting.parts(part.groups, part.times)
        for name, values in part.data.items():
            if isinstance(values, Texts):
                found.words[name] = Vocabulary.of(values.tokens)
                found.blanks.update([name] * (not values.lengths.all()))
            elif isinstance(values, np.ndarray):
                found.blanks.update([name] * bool(np.isnan(values).any()))
            if isinstance(values, Levels) or name in plan.codes:
                found.levels[name] = _by_key(values, parts, summed)
        return found

    def merge(self, other: ColumnCounts) -> ColumnCounts:
        return ColumnCounts(
            {name: _added(own, other.levels[name]) for name, own in self.levels.items()},
            {name: own.merge(other.words[name], _MOST_ENTRIES) for name, own in self.words.items()},
            self.blanks | other.blanks,
        )


def _by_key(values: Any, parts: Ints, summed: list[Floats]) -> pl.DataFrame:
    codes: Array
    if isinstance(values, Levels):
        keys, codes = pl.Series([BLANK, *values.keys], dtype=pl.String), values.codes + 1
    else:
        numbers, codes = np.unique(values + 0.0, return_inverse=True)
        keys = pl.Series(numbers)
    sums = level_sums(codes, len(keys), parts, summed)
    part, level = np.nonzero(sums[0])
    columns = {f"amount {k}": each[part, level] for k, each in enumerate(sums)}
    return pl.DataFrame({"key": keys.gather(level), "part": part, **columns})


_ROWS_OF_KEY = pl.col("amount 0").sum().over("key")


def _added(left: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
    both = pl.concat([left, right]).group_by("key", "part", maintain_order=True).sum()
    if both.height > _MOST_ENTRIES:
        both = both.sort(_ROWS_OF_KEY, "key", "part", descending=True).head(_MOST_ENTRIES)
    return both


class ClusterStatistics(ColumnStatistics):
    def __init__(self, sample: ColumnStatistics, counts: ColumnCounts) -> None:
        own = sample.y, sample.weights, sample.classes, sample.groups, sample.times
        super().__init__(sample.columns, sample.data, *own)
        self.counts = counts

    def has_blanks(self, name: str) -> bool:
        return name in self.counts.blanks

    def acts_as_codes(self, name: str) -> bool:
        return name in self.counts.levels

    def vocabulary(self, name: str) -> Vocabulary:
        return self.counts.words[name]

    @once
    def keys(self, name: str) -> Keys:
        known = self.counts.levels[name].filter(_ROWS_OF_KEY > 1)["key"].unique().sort()
        if known.dtype == pl.String:
            return Keys(tuple(known), np.empty(0))
        return Keys((), known.drop_nans().to_numpy())

    @once
    def levels(self, name: str) -> LevelCounts:
        return LevelCounts(name, self.keys(name), self.level_sums(name)[0].sum(0).astype(np.int64))

    def level_sums(self, name: str) -> Floats:
        keys, parts, *summed = self.counts.levels[name]
        values: Any = keys.to_numpy()
        if keys.dtype == pl.String:
            values = Levels(np.arange(len(keys), dtype=np.int32), keys.to_list(), [])
        known, columns = self.keys(name), [each.to_numpy() for each in summed]
        return level_sums(known.codes(values), len(known) + 1, parts.to_numpy(), columns)
