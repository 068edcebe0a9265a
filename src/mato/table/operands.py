"""The two sides of a comparison in --where: a value as typed, or a column in its readings."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from msgspec.structs import replace

from mato.core.arrays import Floats
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.table.cells import as_strings, factorize
from mato.table.display import displayed
from mato.table.levels import blank_keys, key_in
from mato.table.schema import Column, Kind
from mato.table.spelling import level_key, quote, tidy
from mato.table.table import Table
from mato.table.times import time_value
from mato.table.values import parse

TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_MILLISECONDS_A_DAY = 86_400_000


class Literal(NamedTuple):
    text: str  # empty for NULL
    quoted: bool = True


@dataclass
class Operand:
    """A column of a batch, or what a formula made of some."""

    table: Table
    column: Column

    @classmethod
    def of(cls, values: pl.Series) -> Self:
        kind: Kind = "number" if values.dtype.is_numeric() else "category"
        if values.dtype in (pl.Date, pl.Datetime):
            kind = "date"
        elif values.dtype == pl.Duration:
            raise MatoError(
                t"{values.name} is a span of time. Compare dates, as in "
                t"joined < DATE '2024-04-01' - INTERVAL '30 days'."
            )
        return cls(Table(values.to_frame(), message("the condition")), Column(values.name, kind))

    @property
    def name(self) -> str:
        return self.table.find(self.column.name)

    @cached_property
    def spellings(self) -> tuple[list[str], pl.Series]:
        """The distinct cells as the user saw them, and each row's index among them."""
        spellings, codes = factorize(as_strings(displayed(self.table, self.name)))
        return spellings, pl.Series(codes).replace(len(spellings), None)

    @cached_property
    def keys(self) -> list[str | None]:
        """Each spelling's level, or None for a blank."""
        blanks = blank_keys(self.column)
        return [None if level_key(s) in blanks else self.key(s) for s in self.spellings[0]]

    def key(self, text: str) -> str:
        return key_in(self.column, text)

    def by_row(self, values: list[object] | pl.Series, dtype: type[pl.DataType]) -> pl.Series:
        return pl.Series(values, dtype=dtype).gather(self.spellings[1])

    @cached_property
    def levels(self) -> pl.Series:
        return self.by_row([*self.keys], pl.String)

    @cached_property
    def truths(self) -> pl.Series | None:
        """If the cells say nothing but yes and no."""
        keys = [key and key.lower() for key in self.keys]
        if not {None, *TRUTHS}.issuperset(keys):
            return None
        return self.by_row([TRUTHS[key] if key else None for key in keys], pl.Boolean)

    @cached_property
    def values(self) -> pl.Series:
        """For formulas, and for comparing two columns."""
        if self.column.kind == "date":
            moments = to_moments(self.floats("date"))
            return moments.dt.date() if (moments == moments.dt.date()).all() else moments
        if self.column.kind == "number":
            return pl.Series(self.floats("number"), nan_to_null=True)
        if not any(self.keys):
            return self.levels
        if set(self.keys) <= {None, "true", "false"}:
            return self.levels == "true"
        if self.levels.str.contains(r"^(0|-?[1-9][0-9]{0,17})$").all():
            return self.levels.cast(pl.Int64)
        pairs = zip(self.spellings[0], self.keys, strict=True)
        return self.by_row([key and tidy(spelling) for spelling, key in pairs], pl.String)

    def spelt_as(self, texts: list[str]) -> pl.Series:
        """The values, with each level that a formula names spelt as the formula spells it."""
        if self.values.dtype != pl.String or not texts:
            return self.values
        named = {self.key(text): text for text in texts}
        return self.levels.replace_strict(named, default=self.values)

    def floats(self, kind: Kind) -> Floats:
        """The cells as numbers, times in hours, or as days on the file's own clock. Those of
        another kind of column must all be such."""
        cells = self.table.cells[self.name]
        if cells.dtype == pl.Float32:  # so that 0.1 is 0.1
            cells = as_strings(cells).cast(pl.Float64)
        table = dataclasses.replace(self.table, cells=cells.to_frame())
        typed = parse(table, [replace(self.column, kind=kind, local_time=True)])
        values = np.asarray(typed.values[self.column.name])
        if self.column.kind != kind and typed.notices:
            examples = self.levels.filter(np.isnan(values)).drop_nulls().unique(maintain_order=True)
            raise MatoError(
                t"{self.name!r} has cells that are no {message(kind)}s: {quote(examples)}. "
                t"List the values that you want, in single quotes, with IN (…)."
            )
        return values / time_value("1h", self.column.time_unit) if self.column.time_unit else values


def to_moments(days: Floats) -> pl.Series:
    milliseconds = pl.Series(days * _MILLISECONDS_A_DAY, nan_to_null=True).round()
    return milliseconds.cast(pl.Int64).cast(pl.Datetime("ms"))
