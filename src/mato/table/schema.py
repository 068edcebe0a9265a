"""What a table's columns are, and the typed values that they yield."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import polars as pl

from mato.core.arrays import Array, Floats, Ints32
from mato.core.frozen import Frozen

Kind: TypeAlias = Literal["number", "category", "text", "date", "id", "constant"]


class Column(Frozen, frozen=True):
    """How one column is read. A model freezes this at training."""

    name: str
    kind: Kind
    missing: tuple[str, ...] = ()  # the user's own spellings of a blank


@dataclass(frozen=True)
class Levels:
    """A category column. Spellings that mean the same ("Yes", "ＹＥＳ "; 1, 1.0) share a level."""

    codes: Ints32  # for each row, an index into `keys`; -1 for a blank
    keys: list[str]  # each level's normal form, sorted: what models store and match on
    spellings: list[str]  # each level as most often typed, without stray spaces

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.codes[rows], self.keys, self.spellings)


# number: float64, NaN for a blank. date: float64 days since 1970-01-01, NaN for a blank.
# category, id and constant: Levels. text: a String series, null for a blank.
Values: TypeAlias = Floats | Levels | pl.Series
