"""What a table's columns are, and the typed values that they yield."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl

from mato.core.arrays import Array, Floats, Ints32
from mato.core.frozen import Frozen
from mato.core.notices import Notice
from mato.table.options import DateOrder, DecimalMark

BLANK = ""  # the key of the level that blanks form

type Kind = Literal["number", "category", "text", "date", "id", "constant"]
type TimeUnit = Literal["seconds", "minutes", "hours", "days"]


class Column(Frozen, frozen=True, tag="Column"):
    """How one column is read. A model freezes this at training."""

    name: str
    kind: Kind
    missing: tuple[str, ...] = ()  # the user's own spellings of a blank
    # What a lone cell cannot say about itself:
    decimal: DecimalMark = "."  # decides 1,234 and 1.234
    grouped: bool = False  # whether thousands were set apart in training
    whole: bool = False  # whether training had only whole numbers, which makes 2.980 doubtful
    shares: bool = False  # whether all lay within ±1 with no unit, so that 12% must mean 0.12
    unit: str = ""  # such as "kg" or "%"
    date_order: DateOrder | None = None  # decides 03/04/2021
    na_is_level: bool = False  # NA as in North America
    exact: bool = False  # 012 and 12 are different levels
    largest: float | None = None  # training's largest size, roughly: is 0.5 then 0.5% or 50%?
    suffixes: str = ""  # the letters that multiply a number, as in 1.2M
    time_unit: TimeUnit | None = None  # of a number that is written as a time or a duration
    local_time: bool = False  # 09:00+09:00 is nine o'clock, not midnight in UTC
    dots_follow_order: bool = False  # `date_order` decides 03.04.2021, which is otherwise day first
    kept_apart: tuple[str, ...] = ()  # the keys whose spellings are different levels: AA, Aa, aa
    separator: str = ""  # between the choices in a category's cell


@dataclass(frozen=True)
class Levels:
    """A category column. Spellings that mean the same ("Yes", "ＹＥＳ "; 1, 1.0) share a level."""

    codes: Ints32  # for each row, an index into `keys`; -1 for a blank
    keys: list[str]  # each level's normal form, sorted: what models store and match on
    spellings: list[str]  # each level as most often typed, without stray spaces
    separator: str = ""  # if each level is a set of choices, the mark between them in its key

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.codes[rows], self.keys, self.spellings, self.separator)

    @cached_property
    def lone_key(self) -> str | None:
        """The key of the only row, if there is just one."""
        if len(self.codes) != 1:
            return None
        code = self.codes.item()
        return self.keys[code] if code >= 0 else BLANK

    def counts(self) -> Array:
        """How many rows are blank, and then how many hold each level."""
        return np.bincount(self.codes + 1, minlength=len(self.keys) + 1)

    def members(self) -> Levels:
        """Sets of choices as one entry for each choice that a row made. Others as they are."""
        if not self.separator:
            return self
        sets = pl.Series(self.keys, dtype=pl.String).str.split(self.separator)
        made = sets.gather(self.codes[self.codes >= 0]).explode().drop_nulls()
        keys = made.unique().sort().to_list()
        return Levels(made.cast(pl.Enum(keys)).to_physical().cast(pl.Int32).to_numpy(), keys, keys)


# number: float64, NaN for a blank. date: float64 days since 1970-01-01, NaN for a blank.
# category, id and constant: Levels. text: a String series, null for a blank.
type Values = Floats | Levels | pl.Series


class ValuesByName(dict[str, Values]):
    """Each column's values. Nothing learns from an identifier, and sorting millions of them is
    slow, so one is worked out when first asked for by name; until then iteration skips it.
    """

    def __init__(self) -> None:
        self.deferred: dict[str, Callable[[], Values]] = {}

    def __missing__(self, name: str) -> Values:
        return self.setdefault(name, self.deferred[name]())


@dataclass(frozen=True)
class Typed:
    """A table's columns with their kinds decided and their cells parsed."""

    columns: tuple[Column, ...]
    values: dict[str, Values]
    notices: list[Notice]
    reasons: dict[str, str]  # why each column has its kind, if that was inferred
