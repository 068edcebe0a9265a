"""Read one sheet of a workbook as text, so that it takes the same road as a CSV file."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace

import fastexcel
import polars as pl

from mato.core.errors import MatoError, near_match
from mato.core.notices import Notice
from mato.table.header import HEAD_ROWS
from mato.table.layout import assemble, locate
from mato.table.limits import MAX_WORKBOOK_BYTES
from mato.table.numbers import DOUBTFUL_POINT
from mato.table.options import ReadOptions
from mato.table.spelling import fold, quote
from mato.table.table import Table


def from_workbook(content: bytes, name: str, options: ReadOptions, expect: Sequence[str]) -> Table:
    try:
        _check_size(content, name)
        book = fastexcel.read_excel(content)
        if options.sheet is None:
            sheet = _likeliest_sheet(book, expect)
        else:
            sheet = _named_sheet(book.sheet_names, options.sheet, name)
        grid = _cells(book, sheet)
        own_numbers = _has_own_numbers(book, sheet, grid)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, pl.exceptions.PanicException) as error:
        raise MatoError(
            f"{name} is not a workbook that can be opened ({str(error).splitlines()[0]}). "
            "If it has a password or is a zip archive, save the table from it as .xlsx or .csv."
        ) from None
    if grid.is_empty():
        raise MatoError(f"{name}: the sheet {sheet!r} is empty. --sheet chooses another.")
    head = grid.head(HEAD_ROWS + (options.header_row or 0)).fill_null("").rows()
    header = locate(head, name, options, expect)
    table = assemble(grid[header.start :], head, header, name, options)
    if options.sheet is None and (others := [s for s in book.sheet_names if s != sheet]):
        notice = Notice(
            en=f"{name}: read the sheet {sheet!r}. --sheet chooses another: {quote(others, 10)}.",
            ja=f"{name}: シート「{sheet}」を読みました。"
            f"他のシート（{quote(others, 10)}）は --sheet で選べます。",
            code="sheet",
        )
        table.notices.insert(0, notice)
    return replace(table, own_numbers=own_numbers)


def _has_own_numbers(book: fastexcel.ExcelReader, sheet: str, grid: pl.DataFrame) -> bool:
    """Whether any cell such as 1.234 is a real number, rather than text that may mean 1234."""
    doubtful = grid.select(pl.all().str.contains(DOUBTFUL_POINT))
    if not any(column.any() for column in doubtful):
        return False
    # Asked for dates, the reader converts every number and no text.
    dates = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="datetime").to_polars()
    pairs = zip(doubtful, dates, strict=True)
    return any((column & date.is_not_null()).any() for column, date in pairs)


def _check_size(content: bytes, name: str) -> None:
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_WORKBOOK_BYTES:
            raise MatoError(
                f"{name} unpacks to {size / 2**30:.1f} GB, and the limit for a workbook is "
                f"{MAX_WORKBOOK_BYTES >> 30} GB. Save the sheet as CSV."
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
        f"{name} has no sheet {wanted!r}.{near_match(str(wanted), sheets)} "
        f"--sheet takes {quote(sheets, 20)}, or a number from 1."
    )


def _likeliest_sheet(book: fastexcel.ExcelReader, expect: Sequence[str]) -> str:
    """The first visible sheet with the expected names; else with a table rather than a cover."""
    expected, best, best_score = set(map(fold, expect)), book.sheet_names[0], -1
    if len(book.sheet_names) == 1:
        return best
    for name in book.sheet_names:
        try:
            sheet = book.load_sheet(name, header_row=None, n_rows=30, dtypes="string")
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


def _cells(book: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    """Every cell as text. The reader's own text rounds numbers to nine decimals, so the sheet is
    read as numbers too.
    """
    text, numbers = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in ("string", "float")
    )
    columns = []
    for cells, exact in zip(text, numbers, strict=True):
        shown = cells.cast(pl.Float64, strict=False)
        rounded = ((shown != exact) | cells.str.contains(r"\.[0-9]{8,9}$")) & exact.is_finite()
        cells = exact.cast(pl.String).zip_with(rounded.fill_null(False), cells)
        columns.append(cells.str.replace(r"^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$", "${1}"))
    return pl.DataFrame(columns)
