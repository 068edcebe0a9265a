"""From a grid of cells to a table: name the columns, and set aside what is not data."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from mato.core.arrays import Array
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.table.footer import TAIL_ROWS, end_of_data, text_rows
from mato.table.header import Header, Row, filled, find_header, join_names
from mato.table.options import ReadOptions
from mato.table.spelling import counted, quote
from mato.table.table import Table, unique_names

_SUBTOTALS = ["小計", "Subtotal", "subtotal", "SUBTOTAL"]


def locate(head: Sequence[Row], name: str, options: ReadOptions, expect: Sequence[str]) -> Header:
    """Where the names and the data are: where the user says, or else where they seem to be."""
    if options.header_row is not None:
        if options.header_row > len(head):
            raise MatoError(
                f"--header-row is {options.header_row}, but {name} has {counted(len(head), 'row')}."
            )
        row = options.header_row - 1
        end = row if options.no_header else row + 1
        return Header(range(row, end), end)
    header = find_header(head, () if options.no_header else expect)
    if options.no_header:
        return Header(range(header.rows.start, header.rows.start), header.rows.start)
    return header


def assemble(
    grid: pl.DataFrame, head: Sequence[Row], header: Header, name: str, options: ReadOptions
) -> Table:
    """`grid` holds the rows from `header.start` on, as text, and `head` at least those above."""
    header_rows = [head[index] for index in header.rows]
    notices = _about_header(head, header, name, options)
    numbers = np.arange(header.start + 1, header.start + 1 + grid.height)

    end = end_of_data(grid)
    rest = text_rows(grid[end : end + TAIL_ROWS])
    below = [index for index, row in enumerate(rest, end) if filled(row)]
    if below:
        notices.append(_left_out(name, "footer", numbers[below], _texts(text_rows(grid[below]))))
    grid, numbers = grid[:end], numbers[:end]
    for code, rows in _interruptions(grid, header_rows).items():
        if len(rows):
            notices.append(_left_out(name, code, numbers[rows], ""))
            numbers[rows] = 0
    if not numbers.all():
        grid, numbers = grid.filter(numbers > 0), numbers[numbers > 0]

    parts = join_names(header_rows, grid.width)
    kept = [
        position
        for position, column in enumerate(grid)
        if parts[position] or not header_rows or not _is_empty(column)
    ]
    names, renamed = unique_names([" ".join(parts[position]) for position in kept], name)
    cells = pl.DataFrame(
        [grid.to_series(at).alias(new) for at, new in zip(kept, names, strict=True)]
    )
    uses = Counter(part for position in kept for part in parts[position])
    aliases = {
        part: new
        for position, new in zip(kept, names, strict=True)
        for part in parts[position]
        if uses[part] == 1 and part != new
    }
    return Table(cells, name, notices=notices + renamed, aliases=aliases, row_numbers=numbers)


def _texts(rows: Sequence[Row]) -> str:
    return quote(filled(row)[0].strip() for row in rows if filled(row))


def _is_empty(column: pl.Series) -> bool:
    return all(not (part.str.strip_chars() != "").any() for part in (column.head(50), column))


def _interruptions(grid: pl.DataFrame, header_rows: Sequence[Row]) -> dict[str, Array]:
    """Blank rows, subtotals and repeats of the header. The first column finds the suspects."""
    first = grid.to_series(0)
    starts = [row[0].strip() for row in header_rows]
    starts += [row[0] for row in header_rows] + ["\ufeff" + start for start in starts]
    suspect = first.is_in([*starts, *_SUBTOTALS, "", " ", "  ", "   ", "\t", "\u3000"])
    rows = suspect.fill_null(True).arg_true().to_numpy()
    if not len(rows):
        return {}
    suspects = grid[rows].select(pl.all().fill_null("").str.strip_chars(" \t\u3000\ufeff"))

    def matching(row: Row) -> Array:
        cells = [cell.strip() for cell in row] + [""] * grid.width
        same = [pl.col(name) == cell for name, cell in zip(grid.columns, cells, strict=False)]
        return suspects.select(pl.all_horizontal(same)).to_series().to_numpy()

    repeated = np.zeros(len(rows), bool)
    for row in filter(filled, header_rows):
        repeated |= matching(row)
    subtotal = suspects.to_series(0).is_in(_SUBTOTALS).to_numpy() & ~repeated & (grid.width > 1)
    return {
        "blank_rows": rows[matching([])],
        "repeated_header": rows[repeated],
        "subtotals": rows[subtotal],
    }


_LEFT_OUT = {
    "title_rows": ("above the table", "表の上にある"),
    "footer": ("of totals or notes under the table", "表の下にある合計・注記の"),
    "blank_rows": ("with nothing in any cell", "空の"),
    "repeated_header": ("repeating the header", "見出しを繰り返している"),
    "subtotals": ("of subtotals", "小計の"),
}


def _left_out(name: str, code: str, numbers: Array, texts: str) -> Notice:
    en, ja = _LEFT_OUT[code]
    listed = ", ".join(map(str, numbers[:5])) + ", …" * (len(numbers) > 5)
    texts = texts and f": {texts}"
    return Notice(
        en=f"{name}: left out {counted(len(numbers), 'row')} {en} "
        f"(row{'s' * (len(numbers) > 1)} {listed}){texts}.",
        ja=f"{name}: {ja} {len(numbers):,} 行（{listed} 行目）を除きました{texts}。",
        code=code,
    )


def _about_header(
    head: Sequence[Row], header: Header, name: str, options: ReadOptions
) -> list[Notice]:
    notices = []
    titles = [index for index in range(header.rows.start) if filled(head[index])]
    if titles:
        texts = _texts([head[index] for index in titles])
        notices.append(_left_out(name, "title_rows", np.array(titles) + 1, texts))
    first, last = header.rows.start + 1, header.rows.stop
    if len(header.rows) > 1:
        en = f"rows {first} to {last} are read as the header. To use only one, give --header-row."
        ja = f"{first}〜{last} 行目を見出しとしました。1行だけ使うには --header-row を指定します。"
        notices.append(Notice(en=f"{name}: {en}", ja=f"{name}: {ja}", code="stacked_header"))
    elif not header.rows and not options.no_header:
        en = (
            f"row {first} looks like data, so the columns are called column_1, column_2 and so on. "
            f"If it holds their names, give --header-row {first}."
        )
        ja = (
            f"{first} 行目はデータのようなので、列名を column_1、column_2… としました。"
            f"見出しであれば --header-row {first} を指定してください。"
        )
        notices.append(Notice(en=f"{name}: {en}", ja=f"{name}: {ja}", code="no_header"))
    return notices
