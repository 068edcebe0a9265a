"""Match rows to another table's by an identifier. Every row that does not match is counted."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from mato.core.arrays import Array, Flags, Ints
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.table.cells import as_strings
from mato.table.reading import read
from mato.table.spelling import counted, quote
from mato.table.table import Table


@dataclass
class Strays:
    """How many rows had some fault, and a few of their identifiers."""

    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, ids: pl.Series, rows: Flags) -> "Strays":
        self.count += int(rows.sum())
        more = ids.filter(rows).head(50).fill_null("").to_list()
        self.examples = list(dict.fromkeys(self.examples + more))[:4]
        return self

    def notice(self, en: str, ja: str, code: str, column: str) -> list[Notice]:
        """`en` and `ja` go on from "N rows"."""
        rows, shown = counted(self.count, "row"), quote(self.examples, 3)
        said = Notice(
            f"{rows} {en}: {shown}.", f"{ja}（{self.count:,} 行: {shown}）。", code, column
        )
        return [said] if self.count else []


def identifiers(table: Table, on: str) -> pl.Series:
    ids = as_strings(table.cells[table.find(on)]).str.normalize("NFKC").str.strip_chars()
    return ids.replace("", None)


def _loosely(ids: pl.Series) -> pl.Series:
    """A spreadsheet turns 0012 into 12, and pandas 12 into 12.0."""
    return ids.str.to_lowercase().str.replace(r"^'?0*([0-9]+)(\.0+)?$", "$1")


class Index:
    """The identifiers of another table, for looking up one batch of rows after another."""

    def __init__(self, data: Any, on: str | None, option: str, expect: Sequence[str] = ()) -> None:
        if on is None:
            raise MatoError(f"{option} needs --on, the identifier that both tables have.")
        self.table, self.on = read(data, expect=[on, *expect], may_be_empty=True), on
        self.ids = identifiers(self.table, on)
        self.distinct = self.ids.drop_nulls().unique(maintain_order=True)
        self.own = _positions(self.ids, self.distinct)  # each row's, among the distinct ones
        self.met = np.zeros(len(self.distinct) + 1, bool)  # the last stands for no match

    def find(self, ids: pl.Series) -> Ints:
        """Each identifier's position, or −1. One with no exact match may match loosely, unless
        another of these identifiers is loosely the same."""
        found = _positions(ids, self.distinct)
        if (found >= 0).all() or not len(self.distinct):
            return found
        ours, theirs = _loosely(ids), _loosely(self.distinct)
        shared = _loosely(ids.unique())
        is_alone = ~ours.is_in(shared.filter(shared.is_duplicated()).implode()).fill_null(True)
        firsts = theirs.is_first_distinct().arg_true()
        loose = np.append(firsts.to_numpy().astype(np.int64), -1)[
            _positions(ours, theirs.gather(firsts))
        ]
        return np.where((found < 0) & is_alone.to_numpy(), loose, found)

    def meet(self, found: Ints) -> Flags:
        """Note the identifiers met, and say which rows repeat one that was met before."""
        again = (self.met[found] | ~_is_first(found)) & (found >= 0)
        self.met[found[found >= 0]] = True
        return again

    def notices(self) -> list[Notice]:
        name, on = self.table.name, self.on
        strangers = Strays().add(self.ids, ~self.met[self.own])
        repeats = Strays().add(self.ids, ~_is_first(self.own) & (self.own >= 0))
        return [
            *self.table.notices,
            *strangers.notice(
                f"of {name} matched no {on!r} here",
                f"{name} に、一致する「{on}」のない行があります",
                "unmatched_id",
                on,
            ),
            *repeats.notice(
                f"of {name} repeated a {on!r}, which counts once",
                f"{name} の「{on}」に重複があり、1 回だけ数えます",
                "repeated_id",
                on,
            ),
        ]


def _positions(ids: pl.Series, among: pl.Series) -> Ints:
    if not len(among):
        return np.full(len(ids), -1)
    numbers = pl.int_range(len(among), eager=True)
    return ids.replace_strict(among, numbers, default=-1, return_dtype=pl.Int64).to_numpy()


def _is_first(values: Array) -> Flags:
    return pl.Series(values).is_first_distinct().to_numpy()
