"""Write a workbook that is fit to hand over."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from mato.core.arrays import Floats
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.table.cells import spread, tally
from mato.table.conventions import settle
from mato.table.dates import EXCEL_EPOCH, period_start
from mato.table.display import ZONED, as_text, formatted_cells
from mato.table.guessing import main_unit
from mato.table.limits import SHEET_CELL_CHARACTERS, SHEET_COLUMNS, SHEET_ROWS
from mato.table.number_formats import serial
from mato.table.numbers import CURRENCIES, read_number
from mato.table.schema import Column
from mato.table.spelling import counted, fold
from mato.table.table import Table
from mato.table.values import to_floats

_WIDEST = 60
_CODE_FORMAT = r"^[^#.:]*0[^#.,:]*0[^#.,:%]*$"  # 00000, 000-0000 or "C"000
_ANY_DATE = Column("", "date")
_FIRST_SERIAL = 61  # Excel's calendar is wrong before March 1900


@dataclass
class _SheetColumn:
    text: pl.Series
    numbers: Floats  # NaN where the cell is to stay text
    number_format: str
    width: int
    own_formats: dict[str, str] = field(default_factory=dict)  # by text, from a workbook read


def write_workbook(
    frame: pl.DataFrame, file: BinaryIO, columns: Sequence[Column], source: Table | None
) -> None:
    check_size(*frame.shape)
    table = Table(frame, message("the result"))
    if source is not None:
        table = replace(table, options=source.options, own_numbers=source.own_numbers)
    known = _known_columns(table, columns)
    prepared = [_prepare(cells, known.get(cells.name), table.own_numbers) for cells in frame]
    for column in prepared:
        name = column.text.name
        is_id = name in known and known[name].kind == "id"
        if source is not None and name in source.formats.columns and not is_id:
            _restore(column, formatted_cells(source, name))
    with TemporaryDirectory() as scratch:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch})
        book.use_zip64()
        _fill(book, prepared, frame.height)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError within


def check_size(rows: int, columns: int = 0) -> None:
    for count, most, noun in ((rows, SHEET_ROWS - 1, "row"), (columns, SHEET_COLUMNS, "column")):
        if count > most:
            raise MatoError(
                t"The result has more than the {counted(most, noun)} that a sheet holds. "
                t"Write .csv or .parquet instead."
            )


def _restore(column: _SheetColumn, originals: pl.DataFrame) -> None:
    """Cells that came from a workbook get its numbers and formats again. Codes stay text."""
    originals = originals.unique("text", keep="first", maintain_order=True)
    is_code = originals["code"].str.contains(_CODE_FORMAT)
    values = pl.Series(
        [serial(cell, code) for cell, code, _ in originals.iter_rows()], dtype=pl.Float64
    )
    values = values.scatter(is_code.arg_true(), np.nan)
    numbers = column.text.replace_strict(
        originals["text"], values, default=None, return_dtype=pl.Float64
    )
    column.numbers = np.where(numbers.is_null().to_numpy(), column.numbers, numbers.to_numpy())
    column.own_formats = dict(originals.filter(~is_code).select("text", "code").iter_rows())
    widest = max((_display_width(text) for text in column.own_formats), default=0)
    column.width = min(max(column.width, widest + 3), _WIDEST)


def _known_columns(table: Table, columns: Sequence[Column]) -> dict[str, Column]:
    """The number and date columns by their names here, bar any whose reading is in doubt."""
    known = {}
    for column in columns:
        try:
            if column.kind in ("number", "date", "id") and (name := table.lookup(column.name)):
                known[name] = settle(table, [column], frozen=True)[0]
        except MatoError:
            continue  # as text it is at least not wrong
    return known


def _prepare(cells: pl.Series, column: Column | None, own_numbers: bool) -> _SheetColumn:
    text = as_text(cells)
    too_long = (text.str.len_chars() > SHEET_CELL_CHARACTERS).arg_true()
    if len(too_long) or len(cells.name) > SHEET_CELL_CHARACTERS:
        raise MatoError(
            t"Column {cells.name[:40]!r}, row {too_long[0] + 2 if len(too_long) else 1} has more "
            t"than the {SHEET_CELL_CHARACTERS:,} characters that Excel holds in a cell. "
            t"Write .csv or .parquet instead."
        )
    kind = column.kind if column else None
    shown = spread(text).to_list()
    numbers, number_format = np.full(len(cells), np.nan), "@"
    is_time = cells.dtype in (pl.Time, pl.Duration) or (column and column.time_unit)
    if is_time or (kind in ("date", None) and text.str.contains(ZONED).any()):
        pass  # as typed: a sheet has no zones, and must not show another hour than the user's
    elif kind == "date" and any(period_start(fold(cell)) is not None for cell in shown):
        pass  # nor has it quarters, weeks or fiscal years
    elif cells.dtype in (pl.Date, pl.Datetime) or kind == "date":
        numbers = to_floats(cells, column if column and kind == "date" else _ANY_DATE) - EXCEL_EPOCH
        numbers[numbers < _FIRST_SERIAL] = np.nan
        number_format = "yyyy-mm-dd hh:mm:ss" if (numbers % 1 > 0).any() else "yyyy-mm-dd"
        shown = [number_format]
    elif kind == "number" or (cells.dtype.is_numeric() and kind != "id"):
        column = column or Column(cells.name, "number")
        numbers, number_format = _as_numbers(cells, text, column, own_numbers)
        shown = [re.sub(r"(\.[0-9]{4})[0-9]+", r"\1", cell) + "  " for cell in shown]
    elif kind == "id" and cells.dtype.is_float():
        text = text.str.strip_suffix(".0")
    widths = sorted(_display_width(cell[:_WIDEST]) for cell in shown) or [0]
    width = max(widths[len(widths) * 98 // 100] + 3, _display_width(cells.name) + 6)  # the filter
    return _SheetColumn(text, numbers, number_format, min(width, _WIDEST))


def _as_numbers(
    cells: pl.Series, text: pl.Series, column: Column, own_numbers: bool
) -> tuple[Floats, str]:
    """The values and their format. The format shows the usual unit; a cell in another is text."""
    numbers = to_floats(cells, column, own_numbers)
    # Excel keeps 15 digits, and would drop a leading zero or a phone number's plus sign.
    keep_text = text.str.contains(r"^\s*(-?[0-9]{16,}|0[0-9]+|\+[0-9]{7,})\s*$")
    unit = ""
    if not cells.dtype.is_numeric():
        if column.suffixes:  # the M of 1.2M is no unit
            keep_text |= text.str.contains(r"(?i)\d ?(k|m|b|mn|bn)\s*$")
        unit = main_unit(tally(text.filter(~keep_text)))
        dressed = text.filter(text.str.contains(r"[^-0-9.,\s]")).unique()
        # What is no plain number, such as a time of day or 1h 29m, stays as typed.
        others = [c for c in dressed if not (n := read_number(c)) or n.unit not in ("", unit)]
        keep_text |= text.is_in(others)
    numbers = np.where(keep_text.fill_null(False).to_numpy() | np.isinf(numbers), np.nan, numbers)
    digits = _digits_format(numbers, column.grouped or unit in CURRENCIES)
    if unit in CURRENCIES:
        return numbers, f'"{unit}"{digits}'
    return numbers, f'{digits}"{unit}"' if unit else digits


def _digits_format(numbers: Floats, grouped: bool) -> str:
    sizes = np.abs(numbers[np.abs(numbers) > 0])
    if not len(sizes) or sizes.max() < 1e-3 or sizes.max() >= 1e15:
        return "General"
    whole = "#,##0" if grouped else "0"
    for decimals in range(5):
        if np.allclose(sizes, sizes.round(decimals), rtol=1e-12, atol=0):
            return f"{whole}.{'0' * decimals}".rstrip(".")
    return whole + (".0000" if np.median(sizes) < 1000 else ".00")  # computed: endless digits


def _display_width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WFA") for letter in text)


def _fill(book: Any, columns: Sequence[_SheetColumn], height: int) -> None:
    sheet = book.add_worksheet()
    styles = []

    @cache
    def style(number_format: str) -> Any:
        return book.add_format({"align": "right", "indent": 1, "num_format": number_format})

    for position, column in enumerate(columns):
        # The indent keeps a number from running into the text on its right.
        side = {"align": "left" if column.number_format == "@" else "right", "indent": 1}
        styles.append(book.add_format(side | {"num_format": column.number_format}))
        heading = book.add_format(side | {"bold": True, "bg_color": "#E8EDF3", "bottom": 1})
        if side["align"] == "right":
            heading.set_indent(2)  # clear of the filter's button
        sheet.set_column(position, position, column.width)
        _write_text(sheet, 0, position, column.text.name, heading)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, height, max(0, len(columns) - 1))
    sheet.repeat_rows(0)
    sheet.set_landscape()
    sheet.fit_to_pages(-(-sum(column.width for column in columns) // 200), 0)
    pairs = [zip(column.numbers, column.text, strict=True) for column in columns]
    for row, cells in enumerate(zip(*pairs, strict=True), 1):
        for position, (number, text) in enumerate(cells):
            if number == number:
                own = columns[position].own_formats.get(text)
                sheet.write_number(
                    row, position, float(number), style(own) if own else styles[position]
                )
            elif text:
                _write_text(sheet, row, position, text, styles[position])


def _write_text(sheet: Any, row: int, position: int, text: str, style: Any) -> None:
    # write_string never makes a formula or a link, but takes <r>…</r> for its own markup.
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, position, text[:1], text[1:2], text[2:], style)
    else:
        sheet.write_string(row, position, text, style)
