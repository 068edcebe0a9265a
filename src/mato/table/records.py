"""Rows that a program passes as dictionaries."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import lru_cache, partial
from typing import Any

import numpy as np
import polars as pl

from mato.core.errors import MatoError
from mato.table.cells import spell
from mato.table.dates import read_date
from mato.table.frames import from_columns, from_objects, has_floats
from mato.table.levels import blank_keys, levels_of
from mato.table.limits import MAX_CELL_BYTES, check_columns
from mato.table.options import DEFAULTS, ReadOptions
from mato.table.schema import Column, Values
from mato.table.spelling import level_key, quote
from mato.table.table import Table
from mato.table.values import parse, require_columns, stand_ins

_REMEMBERED_CELLS = 2048  # of each category
_LONGEST_REMEMBERED = 200
_PLAIN_TYPES = (str, int, float, bool, type(None))
_EXACT_INTEGER = 2**53
_BARE_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,20})?")


def are_records(data: Any) -> bool:
    return isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data)


def from_records(records: Sequence[Mapping[Any, Any]], name: str, **more: Any) -> Table:
    """A column for every key. A record that lacks one has a blank there."""
    labels = list(dict.fromkeys(label for record in records for label in record))
    check_columns(len(labels), name)
    cells = [[_plain(record.get(label)) for record in records] for label in labels]
    columns = list(map(from_objects, cells))
    pairs = zip(columns, cells, strict=True)
    mixed = any(column.dtype == pl.String and has_floats(own) for column, own in pairs)
    return from_columns(columns, list(map(str, labels)), name, own_numbers=mixed, **more)


def from_dicts(records: Sequence[Mapping[Any, Any]], needed: Sequence[str]) -> Table:
    """A list that a program passed. Results go back as a list, and a needed key must be in every
    record, since one that is left out is more often a mistake than a blank."""
    table = from_records(records, "the list", convert=lambda frame, _: frame.to_dicts())
    labels = dict.fromkeys(label for record in records for label in record)
    label_of = dict(zip(table.cells.columns, labels, strict=True))
    wanted = [label_of[name] for name in map(table.lookup, needed) if name]
    for row, record in enumerate(records):
        if absent := [str(label) for label in wanted if label not in record]:
            raise MatoError(
                t"{table.place(row)} lacks the key {quote(absent, 12)}. For a blank, give None."
            )
    return table


def _plain(cell: Any) -> Any:
    if type(cell) in _PLAIN_TYPES:
        return cell
    if isinstance(cell, np.number | np.bool | np.str_):
        return cell.item()
    return None if type(cell).__name__ in ("NAType", "NaTType") else cell


class RecordReader:
    """Parses one record as `values.parse` does a table, but refuses a cell that it cannot read.

    Making a table takes longer than scoring a row. So a cell that can mean only one thing goes
    straight to the function that reads one spelling, and only the others pass through a table.
    """

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self._readers = [(column.name, _reader(column)) for column in columns]

    def read(self, record: Mapping[Any, Any], options: ReadOptions = DEFAULTS) -> dict[str, Values]:
        if not isinstance(record, Mapping):
            raise MatoError(
                t"predict_one takes a dictionary of one row, not a {type(record).__name__}."
            )
        data: dict[str, Any] = {
            name: reader(record[name]) if name in record else None for name, reader in self._readers
        }
        if options is not DEFAULTS and options != DEFAULTS:
            return self._through_table(record, self.columns, options)
        if rest := [column for column in self.columns if data[column.name] is None]:
            data |= self._through_table(record, rest, options)
        return data

    def table(self, record: Mapping[Any, Any], options: ReadOptions = DEFAULTS) -> Table:
        return from_records([record], "the record", options=options)

    def _through_table(
        self, record: Mapping[Any, Any], columns: Sequence[Column], options: ReadOptions
    ) -> dict[str, Values]:
        names = [column.name for column in columns]
        if all(name in record for name in names):
            record = {name: record[name] for name in names}
        table = self.table(record, options)
        if list(record) != names:  # so that the error lists every key that is absent
            require_columns(table, [column.name for column in self.columns])
        typed = parse(table, columns)
        if typed.notices:
            column = next(column for column in columns if column.name == typed.notices[0].column)
            cell = quote([str(table.cells[table.find(column.name)][0])])
            if column.kind == "date":
                raise MatoError(
                    t"The record's {column.name!r} is {cell}, which is no date that mato can read. "
                    t"For a blank, give None."
                )
            raise MatoError(
                t"The record's {column.name!r} is {cell}, which is no number that mato can use. "
                t"For a blank, give None."
            )
        return typed.values


def _reader(column: Column) -> Callable[[Any], Values | None]:
    """A function that gives a cell's values, or None if the cell needs a table."""
    if column.kind == "category":
        remembered = lru_cache(_REMEMBERED_CELLS, typed=True)(partial(_level, column))
        return lambda cell: remembered(cell) if _is_short(cell) else None
    if column.kind == "text":
        return partial(_text, column)
    blanks = frozenset(stand_ins(column).tolist())
    value_of = partial(_days if column.kind == "date" else _number, column)

    def read(cell: Any) -> Values | None:
        value = math.nan if cell is None or cell == "" else value_of(cell)
        return None if value is None else np.array([math.nan if value in blanks else value])

    return lambda cell: read(cell) if isinstance(cell, (*_PLAIN_TYPES, date)) else None


def _is_short(cell: Any) -> bool:
    if type(cell) is str:
        return len(cell) <= _LONGEST_REMEMBERED
    if type(cell) is float:  # Python and Polars spell only the ordinary ones alike
        return cell != cell or 1e-4 <= abs(cell) < 1e6 or str(cell) == "0.0"
    return cell is None or type(cell) in (int, bool)


def _level(column: Column, cell: Any) -> Values | None:
    spelling = spell(cell) or ""
    return levels_of([spelling], np.zeros(1, np.intp), column) if spelling.isprintable() else None


def _number(column: Column, cell: Any) -> float | None:
    if column.unit == "%" or column.time_unit:  # a bare number may be on another scale
        return None
    if isinstance(cell, str):
        is_plain = _BARE_NUMBER.fullmatch(cell) and (column.decimal == "." or "." not in cell)
        return float(cell) if is_plain else None
    if isinstance(cell, float):
        return None if math.isinf(cell) else cell
    return float(cell) if type(cell) is int and abs(cell) < _EXACT_INTEGER else None


def _days(column: Column, cell: Any) -> float | None:
    """Only a date that starts with its year has no other order."""
    text = str(cell)
    is_plain = text[:4].isdigit() and text[4:5] in ("-", "/")
    return read_date(text, column.local_time).get("ymd") if is_plain else None


def _text(column: Column, cell: Any) -> Values | None:
    if cell is None:
        return pl.Series(column.name, [None], pl.String)
    if type(cell) is not str or 4 * len(cell) > MAX_CELL_BYTES:
        return None
    text = cell.encode(errors="replace").decode().strip(" \t\r\n\u3000")
    if text != text.strip() or (text and level_key(text) in blank_keys(column)):
        return None
    return from_objects([text]) if text else _text(column, None)
