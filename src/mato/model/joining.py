"""Match rows to another table's by an identifier. Every row that does not match is counted."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import polars as pl

from mato.core.arrays import Array, Flags, Ints
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.table.cells import as_strings
from mato.table.display import displayed
from mato.table.options import ReadOptions
from mato.table.reading import read
from mato.table.spelling import counted, quote
from mato.table.table import Table

_ROUNDED = r"^[1-9]\.[0-9]{1,5}E\+[12][0-9]$"  # Excel's way with 12 digits or more
_LONG_NUMBER = "^[0-9]{7,}$"  # a postcode or a phone number; 1-23 and 12-3 may be two rooms


@dataclass
class RowCount:
    """How many rows had some fault, and a few of their identifiers."""

    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, ids: pl.Series, rows: Flags) -> RowCount:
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
    """As the user saw them, without the marks that guard text in a spreadsheet."""
    ids = as_strings(displayed(table, table.find(on))).str.normalize("NFKC")
    ids = ids.str.replace_all(r"[\x00\p{Cf}]", "").str.replace_all(r"\s+", " ").str.strip_chars()
    ids = ids.str.replace(r"""^(?:="(.*)"$|' ?([-=+@0-9]))""", "${1}${2}").replace("", None)
    if len(rounded := ids.str.contains(_ROUNDED).arg_true()):
        raise MatoError(
            t"{table.place(rounded[0])}: the {on!r} {ids[rounded[0]]} has lost digits, as happens "
            t"when a spreadsheet saves a long number. Export it again with that column as text."
        )
    return ids


def loosely(ids: pl.Series) -> pl.Series:
    """A spreadsheet turns 0012 into 12, pandas 12 into 12.0, and hyphens come and go."""
    cell = (
        pl.first().str.to_lowercase().str.replace_all(" ", "").str.replace(r"^([0-9]+)\.0+$", "$1")
    )
    digits = cell.str.replace_all(r"[+(),\p{Pd}−ー]", "")
    cell = pl.when(digits.str.contains(_LONG_NUMBER)).then(digits).otherwise(cell)
    return ids.to_frame().select(cell.str.replace(r"^0+([0-9]+)$", "$1")).to_series()


class Index:
    """The identifiers of another table, for looking up one batch of rows after another."""

    def __init__(
        self,
        data: Any,
        on: str | None,
        option: str,
        expect: Sequence[str] = (),
        reading: ReadOptions | None = None,
    ) -> None:
        if on is None:
            raise MatoError(t"{option} needs --on, the identifier that both tables have.")
        # In a bare list of identifiers, a row that looks like a note may still be a person.
        reading = reading or ReadOptions(keep_rows=not expect)
        self.table, self.on = read(data, reading, [on, *expect], may_be_empty=True), on
        self.ids = identifiers(self.table, on)
        self.distinct = self.ids.drop_nulls().unique(maintain_order=True)
        self.loose = loosely(self.distinct)
        self.own = _positions(self.ids, self.distinct)  # each row's, among the distinct ones
        self.met = np.zeros(len(self.distinct) + 1, bool)  # the last stands for no match
        self.seen = self.distinct.clear()  # the rows' identifiers that match one, at least loosely

    def read_ahead(self, tables: Iterator[Table]) -> Iterator[Table]:
        """The same batches. Whether 012 is the 12 listed depends on whether any row at all has 12,
        so from the first loose match on, batches wait on disk until all have been seen."""
        for table in tables:
            if not self._see(identifiers(table, self.on)):
                yield table
                continue
            with TemporaryFile() as waiting:
                count = 0
                for later in tables:
                    self._see(identifiers(later, self.on))
                    pickle.dump(later, waiting)
                    count += 1
                yield table
                waiting.seek(0)
                yield from (pickle.load(waiting) for _ in range(count))

    def _see(self, ids: pl.Series) -> bool:
        """Note the identifiers that match, and say whether any does so only loosely."""
        matching = ids.filter(loosely(ids).is_in(self.loose.implode()))
        self.seen = pl.concat([self.seen, matching]).unique()
        return not matching.is_in(self.distinct.implode()).all()

    def find(self, ids: pl.Series, even_if_ambiguous: bool = False) -> Ints:
        """Each identifier's position, or −1. One with no exact match may loosely match one that no
        row matches exactly. That is ambiguous if either table has it in several spellings."""
        found = _positions(ids, self.distinct)
        if not self._see(ids):
            return found
        is_spare = ~self.distinct.is_in(self.seen.implode())
        spare, positions = self.loose.filter(is_spare), is_spare.arg_true()
        usable = spare.is_first_distinct()
        if not even_if_ambiguous:
            spellings = loosely(self.seen)
            shared = spellings.filter(spellings.is_duplicated())
            usable = spare.is_unique() & ~spare.is_in(shared.implode())
        targets = np.append(positions.filter(usable).cast(pl.Int64).to_numpy(), -1)
        return np.where(found < 0, targets[_positions(loosely(ids), spare.filter(usable))], found)

    def meet(self, found: Ints) -> Flags:
        """Note the identifiers met, and say which rows repeat one that was met before."""
        again = (self.met[found] | ~_is_first(found)) & (found >= 0)
        self.met[found[found >= 0]] = True
        return again

    def notices(self) -> list[Notice]:
        name, on = self.table.name, self.on
        unmatched = RowCount().add(self.ids, ~self.met[self.own])
        repeats = RowCount().add(self.ids, ~_is_first(self.own) & (self.own >= 0))
        return [
            *self.table.notices,
            *unmatched.notice(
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
