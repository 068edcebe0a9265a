"""Read one sheet of a workbook as text, so that it takes the same road as a CSV file."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl

from mato.core.arrays import Ints
from mato.core.errors import MatoError, near_match
from mato.core.notices import Notice
from mato.table.header import HEAD_ROWS
from mato.table.layout import assemble, locate
from mato.table.limits import MAX_WORKBOOK_BYTES
from mato.table.numbers import DOUBTFUL_POINT
from mato.table.options import ReadOptions
from mato.table.sheet_details import SheetDetails, xls_details
from mato.table.sheet_xml import xlsx_details
from mato.table.spelling import counted, fold, quote
from mato.table.table import Table

_DAMAGE = (
    fastexcel.FastExcelError,
    pl.exceptions.PanicException,
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    KeyError,
)


class _Workbook:
    def __init__(self, content: bytes, name: str) -> None:
        self.content, self.name = content, name
        self.archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        size = sum(member.file_size for member in self.archive.infolist()) if self.archive else 0
        if size > MAX_WORKBOOK_BYTES:
            raise MatoError(
                t"{name} unpacks to {size / 2**30:.1f} GB, and the limit for a workbook is "
                t"{MAX_WORKBOOK_BYTES >> 30} GB. Save the sheet as CSV."
            )
        self.reader = fastexcel.read_excel(content)
        self.sheet_names = self.reader.sheet_names
        self.details: dict[str, SheetDetails | None] = {}

    def load(self, sheet: str, dtype: fastexcel.DType, rows: int | None = None) -> Any:
        """The reader sets aside memory for the whole rectangle of cells, and aborts the process if
        it cannot, so the sheet is looked at first."""
        if sheet not in self.details:
            details = (
                xlsx_details(self.archive, sheet)
                if self.archive
                else xls_details(self.content, sheet)
            )
            if self.archive and details and (stray := details.stray_cell()):
                raise MatoError(
                    t"{self.name}: the sheet {sheet!r} has a cell at {stray}, far from the others, "
                    t"which makes it too large to read. Delete that cell, save the sheet as CSV, "
                    t"or name another with --sheet."
                )
            self.details[sheet] = details
        return self.reader.load_sheet(
            sheet, header_row=None, skip_rows=0, n_rows=rows, dtypes=dtype
        )


def from_workbook(content: bytes, name: str, options: ReadOptions, expect: Sequence[str]) -> Table:
    try:
        book = _Workbook(content, name)
        if options.sheet is None:
            sheet = _likeliest_sheet(book, expect)
        else:
            sheet = _named_sheet(book.sheet_names, options.sheet, name)
        grid = _cells(book, sheet)
        own_numbers = _has_own_numbers(book, sheet, grid)
    except _DAMAGE as error:
        raise MatoError(
            t"{name} is not a workbook that can be opened ({str(error).splitlines()[0]}). "
            t"If it has a password or is a zip archive, save the table from it as .xlsx or .csv."
        ) from None
    if details := book.details[sheet]:
        grid = details.without_uncalculated(grid)
    if grid.is_empty():
        raise MatoError(t"{name}: the sheet {sheet!r} is empty. --sheet chooses another.")
    head = grid.head(HEAD_ROWS + (options.header_row or 0)).fill_null("").rows()
    header = locate(head, name, options, expect)
    sources = details.merged_sources(grid, header.start) if details else {}
    grid = grid.with_columns(grid[column].gather(rows) for column, rows in sources.items())
    table = assemble(grid[header.start :], head, header, name, options)
    table = _with_details(table, grid, details, sources, expect) if details else _with_times(table)
    if options.sheet is None and (others := [s for s in book.sheet_names if s != sheet]):
        notice = Notice(
            en=f"{name}: read the sheet {sheet!r}. --sheet chooses another: {quote(others, 10)}.",
            ja=f"{name}: シート「{sheet}」を読みました。"
            f"他のシート（{quote(others, 10)}）は --sheet で選べます。",
            code="sheet",
        )
        table.notices.insert(0, notice)
    return replace(table, own_numbers=own_numbers)


def _has_own_numbers(book: _Workbook, sheet: str, grid: pl.DataFrame) -> bool:
    """Whether any cell such as 1.234 is a real number, rather than text that may mean 1234."""
    doubtful = grid.select(pl.all().str.contains(DOUBTFUL_POINT))
    if not any(column.any() for column in doubtful):
        return False
    # Asked for dates, the reader converts every number and no text.
    dates = book.load(sheet, "datetime").to_polars()
    pairs = zip(doubtful, dates, strict=True)
    return any((column & date.is_not_null()).any() for column, date in pairs)


def _with_details(
    table: Table,
    grid: pl.DataFrame,
    details: SheetDetails,
    sources: dict[str, Ints],
    expect: Sequence[str],
) -> Table:
    """The table with its cells' formats, and with notices of what the sheet does not show."""
    rows, origins = np.asarray(table.row_numbers) - 1, iter(grid)
    needed, formats, padded = set(map(table.lookup, expect)), [], []
    for cells in table.cells:
        # The table has left out some of the grid's columns. An empty one is known by its heading.
        if cells.count() or not len(rows):
            found = (o.name for o in origins if o.gather(rows).equals(cells))
        else:
            found = (o.name for o in grid if _has_heading(o[: rows[0]], cells.name))
        if (origin := next(found, None)) is None:
            continue
        facts = details.column(origin, sources[origin][rows] if origin in sources else rows)
        if (codes := facts["code"]).count():
            formats.append(codes.alias(cells.name))
            # Padding marks a code, as it does in a CSV file, and leaves the value as it is.
            is_padded = codes.str.contains("^00+$") & cells.str.contains("^[0-9]+$")
            width = pl.when(is_padded).then(codes.str.len_chars()).otherwise(0)
            padded += [pl.col(cells.name).str.zfill(width)] * is_padded.any()
        if len(lacking := facts["uncalculated"].arg_true()):
            notice = _uncalculated(table, cells.name, lacking)
            if cells.name in needed:
                raise MatoError(notice.message)
            table.notices.append(notice)
    if len(hidden := rows[np.isin(rows, details.hidden_rows)] + 1):
        table.notices.append(_hidden(table.name, hidden))
    return replace(table, cells=table.cells.with_columns(padded), formats=pl.DataFrame(formats))


def _has_heading(above: pl.Series, name: str) -> bool:
    return any(f" {fold(name)}".endswith(f" {fold(cell)}") for cell in above.drop_nulls()[-3:])


def _with_times(table: Table) -> Table:
    """Where formats are unknown, a column of moments at the calendar's very start holds times."""
    times = [
        pl.repeat("[h]:mm", len(table), eager=True).alias(cells.name)
        for cells in table.cells
        if cells.str.contains("^(1899-12-31|1900-0[12]-)").all() and cells.str.contains(":").any()
    ]
    return replace(table, formats=pl.DataFrame(times))


def _uncalculated(table: Table, column: str, rows: pl.Series) -> Notice:
    return Notice(
        en=f"{table.place(rows[0])}: {column!r} has {counted(len(rows), 'formula')} with no saved "
        "result. Open the workbook in a spreadsheet and save it, so that they are calculated.",
        ja=f"{table.name}: 列「{column}」の数式 {len(rows):,} 件は計算結果が保存されていません。"
        "表計算ソフトで開いて保存し直してください。",
        code="uncalculated_formulas",
        column=column,
    )


def _hidden(name: str, numbers: Ints) -> Notice:
    listed = ", ".join(map(str, numbers[:5])) + ", …" * (len(numbers) > 5)
    return Notice(
        en=f"{name}: hidden and filtered rows are read like the others ({len(numbers):,} "
        f"in all: {listed}). To leave them out, delete them, or give `rank` a --where.",
        ja=f"{name}: 非表示の {len(numbers):,} 行（{listed} 行目）も読みました。"
        "除くには、行を削除するか、`rank` に --where を指定してください。",
        code="hidden_rows",
    )


def _named_sheet(sheets: list[str], wanted: str | int, name: str) -> str:
    if isinstance(wanted, str):
        if wanted in sheets:
            return wanted
        if same := [sheet for sheet in sheets if fold(sheet) == fold(wanted)]:
            return same[0]
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise MatoError(
        t"{name} has no sheet {wanted!r}.{near_match(str(wanted), sheets)} "
        t"--sheet takes {quote(sheets, 20)}, or a number from 1."
    )


def _likeliest_sheet(book: _Workbook, expect: Sequence[str]) -> str:
    """The first visible sheet with the expected names; else with a table rather than a cover."""
    expected, best, best_score = set(map(fold, expect)), book.sheet_names[0], -1
    if len(book.sheet_names) == 1:
        return best
    for name in book.sheet_names:
        try:
            sheet = book.load(name, "string", HEAD_ROWS)
        except fastexcel.FastExcelError:  # a sheet that is only a chart
            continue
        if sheet.visible != "visible" or not sheet.width:
            continue
        rows = [list(filter(None, row)) for row in sheet.to_polars().rows()]
        hits = expected.intersection(fold(cell) for row in rows for cell in row)
        score = 2 * (len(hits) * 2 >= len(expected)) + (sum(len(row) > 1 for row in rows) > 1)
        if score > best_score:
            best, best_score = name, score
        if score == 3:
            break
    return best


def _cells(book: _Workbook, sheet: str) -> pl.DataFrame:
    """Every cell as text, in columns named by their positions. The reader's own text rounds numbers
    to nine decimals, so the sheet is read as numbers too.
    """
    loaded = book.load(sheet, "string")
    text, numbers = loaded.to_polars(), book.load(sheet, "float").to_polars()
    text.columns = [str(column.absolute_index) for column in loaded.selected_columns]
    columns = []
    for cells, exact in zip(text, numbers, strict=True):
        shown = cells.cast(pl.Float64, strict=False)
        rounded = ((shown != exact) | cells.str.contains(r"\.[0-9]{8,9}$")) & exact.is_finite()
        cells = cells.zip_with(~rounded.fill_null(False), exact.cast(pl.String))
        columns.append(cells.str.replace(r"^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$", "${1}"))
    return pl.DataFrame(columns)
