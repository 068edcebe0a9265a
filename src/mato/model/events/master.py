"""A master: one row for each entity, as it stands today."""

from typing import Any

import numpy as np
import polars as pl

from mato.core.arrays import Floats, Ints
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.model.joining import Index, RowCount
from mato.table.options import ReadOptions
from mato.table.reading import require_rows
from mato.table.schema import Column
from mato.table.spelling import counted, quote
from mato.table.values import parse


class Master:
    def __init__(self, data: Any, id: str, reading: ReadOptions) -> None:
        # How the log's file is laid out says nothing of this one, but its conventions do.
        own = ReadOptions(date_order=reading.date_order, decimal=reading.decimal)
        self._index = index = Index(data, id, "--master", reading=own)
        self.table, self.id = index.table, index.table.find(id)
        require_rows(self.table)
        self._rows = np.append(np.flatnonzero(index.own >= 0), -1)
        if len(repeated := index.ids.drop_nulls().filter(index.ids.drop_nulls().is_duplicated())):
            first = self.table.place(int((index.ids == repeated[0]).arg_true()[1]))
            raise MatoError(
                t"A master has one row for each {self.id!r}, but {self.table.name} repeats "
                t"{quote(repeated.unique(maintain_order=True).head(4))} (first at {first}). "
                t"Keep one row for each."
            )
        self.notices = list(self.table.notices)
        self._dates: dict[str, Floats] = {}

    def rows_of(self, ids: pl.Series) -> Ints:
        """Each entity's row, or −1."""
        rows = self._rows[self._index.find(ids)]
        if not (rows >= 0).any():
            raise MatoError(
                t"No {self.id!r} of the log is in {self.table.name}. The log has "
                t"{quote(ids.head(3))}, and the master {quote(self._index.distinct.head(3))}."
            )
        return rows

    def cells(self, rows: Ints) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The cells other than the id, and a workbook's formats for them. Row −1 is blank."""
        positions = pl.Series(rows).replace(-1, None)
        cells, formats = (
            pl.DataFrame([each.gather(positions) for each in frame if each.name != self.id])
            for frame in (self.table.cells, self.table.formats)
        )
        return cells, formats

    def dates(self, column: Column, rows: Ints) -> Floats:
        """As whole days; NaN for a blank, and for row −1."""
        if column.name not in self._dates:
            typed = parse(self.table, [column])
            self._dates[column.name] = np.append(np.floor(typed.values[column.name]), np.nan)  # type: ignore[arg-type]
            self.notices += typed.notices
        return self._dates[column.name][rows]

    def mismatches(self, ids: pl.Series, rows: Ints) -> list[Notice]:
        """`ids` are all the entities of the log."""
        name = self.table.name
        found = RowCount().add(ids, rows < 0)
        notices = []
        if found.count:
            shown = quote(found.examples)
            en = f"{name} lacks {found.count:,} of the log's {self.id!r}: {shown}. "
            ja = f"ログの「{self.id}」のうち {found.count:,} 件が {name} にありません（{shown}）。"
            en, ja = en + "Their cells are blank.", ja + "その項目は空欄として扱います。"
            notices.append(Notice(en, ja, "not_in_master", self.id))
        if unseen := len(self.table) - int((rows >= 0).sum()):
            en = f"Left out: {counted(unseen, 'row')} of {name} with no event in the log so far."
            ja = f"{name} のうち、ログにまだ記録のない {unseen:,} 行は対象外です。"
            notices.append(Notice(en, ja, "no_events", self.id))
        return notices
