"""Turn cells into values, once each column's kind is known."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from mato.core import threads
from mato.core.arrays import Array, Floats
from mato.core.errors import MatoError, nearest
from mato.core.messages import Message, japanese, message
from mato.core.notices import Notice
from mato.table.cells import as_strings, factorize
from mato.table.conventions import settle
from mato.table.dates import to_dates
from mato.table.levels import blank_keys, to_levels
from mato.table.limits import MAX_CELL_BYTES
from mato.table.numbers import to_numbers
from mato.table.schema import Column, Typed, Values, ValuesByName
from mato.table.spelling import counted, level_key, quote
from mato.table.table import Table
from mato.table.times import to_times
from mato.table.units import on_one_scale


def parse(table: Table, columns: Sequence[Column]) -> Typed:
    """The values of these columns as a model knows them, under the model's own names."""
    require_columns(table, [column.name for column in columns])
    values, notices = parse_settled(table, settle(table, columns, frozen=True))
    for column in columns:
        if column.kind == "number" and not column.time_unit:
            values[column.name] = on_one_scale(table, column, np.asarray(values[column.name]))
    return Typed(tuple(columns), values, notices, {})


def require_columns(table: Table, names: Sequence[str]) -> None:
    found = {name: table.lookup(name) for name in names}
    absent = [name for name in names if found[name] is None]
    if not absent:
        return
    used = set(found.values())
    spare = [name for name in table.cells.columns if name not in used]
    if len(absent) == 1:
        raise MatoError(t"{table.name} has no column {absent[0]!r}.{table.hint(absent[0], spare)}")
    hints = [
        message(t" For {name!r}, did you mean {near!r}?")
        for name in absent[:12]
        if (near := nearest(name, spare))
    ]
    raise MatoError(
        message(t"{table.name} lacks {len(absent)} of the columns needed: {quote(absent, 12)}.")
        + (Message("").join(hints) or table.hint(absent[0], spare))
    )


def each[Item, Result](
    table: Table, task: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """A task for each column: on threads if the table is long enough to repay them."""
    return threads.run(task, items) if len(table) > 100_000 else [task(item) for item in items]


def parse_settled(table: Table, columns: Sequence[Column]) -> tuple[ValuesByName, list[Notice]]:
    values, notices = ValuesByName(), []
    for column in columns:
        if column.kind == "id":
            cells = table.cells[table.find(column.name)]
            values.deferred[column.name] = partial(to_levels, cells, column)
    columns = [column for column in columns if column.kind != "id"]
    parsed = each(table, partial(_parse_column, table), columns)
    for column, (column_values, column_notices) in zip(columns, parsed, strict=True):
        values[column.name] = column_values
        notices += column_notices
    return values, notices


def _parse_column(table: Table, column: Column) -> tuple[Values, list[Notice]]:
    cells = table.cells[table.find(column.name)]
    if column.kind == "text":
        _check_length(table, column, cells)
        return _to_text(cells, column), []
    if column.kind not in ("number", "date"):
        levels = to_levels(cells, column)
        if max(map(len, levels.spellings), default=0) * 4 > MAX_CELL_BYTES:
            _check_length(table, column, cells)
        return levels, []
    values = to_floats(cells, column, trust_points=table.own_numbers)
    if column.missing:
        values = np.where(np.isin(values, stand_ins(column)), np.nan, values)
    finite = np.isfinite(values)
    if np.count_nonzero(finite) + cells.null_count() == len(cells):
        return values, []
    rows = np.flatnonzero(~finite)
    infinite = np.isinf(values[rows])
    notices = _unparsed(table, column, cells, rows[~infinite])
    if infinite.any():
        notices.append(_infinite(table, column, rows[infinite]))
        values = np.where(finite, values, np.nan)
    return values, notices


def stand_ins(column: Column) -> Floats:
    """The values that the user has declared to be blanks."""
    return to_floats(pl.Series(column.missing, dtype=pl.String), column)


def to_floats(cells: pl.Series, column: Column, trust_points: bool = False) -> Floats:
    """A number or date column's values; NaN for a blank and for a cell that does not parse."""
    if column.kind == "date":
        return to_dates(cells, column.date_order, column.local_time, column.dots_follow_order)
    if column.time_unit:
        return to_times(cells, column.time_unit)
    return to_numbers(cells, column.decimal, column.unit, trust_points, column.suffixes)


def _to_text(cells: pl.Series, column: Column) -> pl.Series:
    text = as_strings(cells).str.strip_chars().alias(column.name)
    blanks = blank_keys(column)
    short = text.filter(text.str.len_chars() <= max(map(len, blanks)) + 4).unique()
    found = [cell for cell in short if level_key(cell) in blanks]
    return text.replace(found, None) if found else text


def _check_length(table: Table, column: Column, cells: pl.Series) -> None:
    too_long = (as_strings(cells).str.len_bytes() > MAX_CELL_BYTES).arg_true()
    if len(too_long):
        raise MatoError(
            t"{table.place(too_long[0])}, column {column.name!r}: the cell is longer than the "
            t"limit of {MAX_CELL_BYTES:,} bytes. Shorten it, or look for an unclosed quote."
        )


def _unparsed(table: Table, column: Column, cells: pl.Series, rows: Array) -> list[Notice]:
    """A notice of those of these valueless rows that were not meant as blanks."""
    spellings, codes = factorize(as_strings(cells.gather(rows)))
    blanks = blank_keys(column)
    odd = np.array([*(level_key(cell) not in blanks for cell in spellings), False])
    if column.missing:  # a stand-in has a value, however it is dressed
        odd[:-1] &= np.isnan(to_floats(pl.Series(spellings, dtype=pl.String), column))
    rows = rows[odd[codes]]
    if not len(rows):
        return []
    examples = quote(spellings[index] for index in np.flatnonzero(odd))
    place, noun = table.place(rows[0]), "数値" if column.kind == "number" else "日付"
    notice = Notice(
        en=f"{column.name!r} has {counted(len(rows), 'cell')} with no readable {column.kind}, "
        f"taken as blank: {examples} (first at {place}).",
        ja=f"列「{column.name}」の {len(rows):,} 件は{noun}として読めないため、空欄として扱います: "
        f"{examples}（最初は {japanese(place)}）。",
        code="unparsed",
        column=column.name,
        quoted=examples,
    )
    return [notice]


def _infinite(table: Table, column: Column, rows: Array) -> Notice:
    place = table.place(rows[0])
    return Notice(
        en=f"{column.name!r} has {counted(len(rows), 'infinite value')}, taken as blank (first at "
        f"{place}). A division by zero is the usual cause.",
        ja=f"列「{column.name}」の {len(rows):,} 件は無限大のため、空欄として扱います"
        f"（最初は {japanese(place)}）。ゼロ除算がないか確認してください。",
        code="infinite",
        column=column.name,
    )
