"""From a grid of cells to a table: name the columns, and set aside what is not data."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from mato.core.arrays import Array
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.table.footer import TAIL_ROWS, end_of_data, starts_with_total, text_rows
from mato.table.header import Header, Row, filled, find_header
from mato.table.names import aliases, name_parts, naming_row
from mato.table.options import ReadOptions
from mato.table.spelling import counted, quote
from mato.table.table import Table, unique_names

_SUBTOTALS = ["小計", "Subtotal", "subtotal", "SUBTOTAL"]


def locate(head: Sequence[Row], name: str, options: ReadOptions, expect: Sequence[str]) -> Header:
    """Where the names and the data are: where the user says, or else where they seem to be."""
    if options.header_row is not None:
        if options.header_row > len(head):
            raise MatoError(
                t"--header-row is {options.header_row}, but {name} has {counted(len(head), 'row')}."
            )
        row = options.header_row - 1
        end = row if options.no_header else row + 1
        return Header(range(row, end), end)
    header = find_header(head, () if options.no_header else expect, not options.keep_rows)
    if options.no_header:
        return Header(range(header.rows.start, header.rows.start), header.rows.start)
    return header


def assemble(
    grid: pl.DataFrame, head: Sequence[Row], header: Header, name: str, options: ReadOptions
) -> Table:
    """`grid` holds the rows from `header.start` on, as text, and `head` at least those above."""
    header_rows = [head[index] for index in header.rows]
    sole = naming_row(header_rows, grid.width)
    notices = _about_header(head, header, sole, name, options)
    numbers = np.arange(header.start + 1, header.start + 1 + grid.height)

    end = grid.height if options.keep_rows else end_of_data(grid)
    rest = text_rows(grid[end : end + TAIL_ROWS])
    below = [index for index, row in enumerate(rest, end) if filled(row)]
    if below:
        notices.append(_left_out(name, "footer", numbers[below], _texts(text_rows(grid[below]))))
    grid, numbers = grid[:end], numbers[:end]
    for code, rows in _interruptions(grid, header_rows).items():
        if len(rows) and (code == "blank_rows" or not options.keep_rows):
            notices.append(_left_out(name, code, numbers[rows], ""))
            numbers[rows] = 0
    if not numbers.all():
        grid, numbers = grid.filter(numbers > 0), numbers[numbers > 0]
    if not options.keep_rows and starts_with_total(grid):
        notices.append(_left_out(name, "total_row", numbers[:1], _texts(text_rows(grid[:1]))))
        grid, numbers = grid[1:], numbers[1:]

    parts = name_parts(header_rows, grid.width)
    kept = [
        position
        for position, column in enumerate(grid)
        if parts[position] or not header_rows or not _is_empty(column)
    ]
    labels = [" ".join(parts[at]) if sole is None else header_rows[sole][at] for at in kept]
    names, renamed = unique_names(labels, name)
    cells = pl.DataFrame(
        [grid.to_series(at).alias(new) for at, new in zip(kept, names, strict=True)]
    )
    others = aliases(names, [parts[at] for at in kept])
    return Table(cells, name, notices=notices + renamed, aliases=others, row_numbers=numbers)


def _texts(rows: Sequence[Row]) -> str:
    return quote(filled(row)[0].strip() for row in rows if filled(row))


def _is_empty(column: pl.Series) -> bool:
    return all(not (part.str.strip_chars() != "").any() for part in (column.head(50), column))


def _interruptions(grid: pl.DataFrame, header_rows: Sequence[Row]) -> dict[str, Array]:
    """Blank rows, comments, subtotals and repeated headers, found by their first cells."""
    first = grid.to_series(0)
    starts = [row[0].strip() for row in header_rows]
    starts += [row[0] for row in header_rows] + ["\ufeff" + start for start in starts]
    suspect = first.is_in([*starts, *_SUBTOTALS, "", " ", "  ", "   ", "\t", "\u3000"])
    if grid.width > 1:
        suspect |= first.str.starts_with("#") & grid.to_series(-1).is_null()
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
    # "#12" with nothing beside it is a record, where other rows have such numbers.
    mark = "# " if first.head(50).str.starts_with("#").sum() * 2 > len(first.head(50)) else "#"
    opening = suspects.to_series(0).str
    is_alone = suspects.select(pl.sum_horizontal(pl.all() != "") == 1).to_series()
    comment = opening.starts_with("# ") | (opening.starts_with(mark) & is_alone)
    return {
        "comment_rows": rows[comment.to_numpy() & ~repeated],
        "blank_rows": rows[matching([])],
        "repeated_header": rows[repeated],
        "subtotals": rows[subtotal],
    }


_LEFT_OUT = {
    "title_rows": ("above the table", "表の上にある"),
    "units_row": ("of units under the header", "見出しの下にある単位の"),
    "total_row": ("of totals above the data", "データの上にある合計の"),
    "footer": ("of totals or notes under the table", "表の下にある合計・注記の"),
    "blank_rows": ("with nothing in any cell", "空の"),
    "comment_rows": ("of comments", "コメントの"),
    "repeated_header": ("repeating the header", "見出しを繰り返している"),
    "subtotals": ("of subtotals", "小計の"),
}
_KEEP = (" To keep such rows, give --keep-rows.", "残すには --keep-rows を指定します。")
_MOVE = (
    " If the header is elsewhere, give --header-row.",
    "見出しの行は --header-row で指定できます。",
)
_REMEDIES = {"title_rows": _MOVE, "units_row": _MOVE, "blank_rows": ("", "")}


def _left_out(name: str, code: str, numbers: Array, texts: str) -> Notice:
    en, ja = _LEFT_OUT[code]
    listed = ", ".join(map(str, numbers[:5])) + ", …" * (len(numbers) > 5)
    remedy = _REMEDIES.get(code, _KEEP)
    shown = texts and f": {texts}"
    return Notice(
        en=f"{name}: left out {counted(len(numbers), 'row')} {en} "
        f"(row{'s' * (len(numbers) > 1)} {listed}){shown}.{remedy[0]}",
        ja=f"{name}: {ja} {len(numbers):,} 行（{listed} 行目）を除きました{shown}。{remedy[1]}",
        code=code,
        quoted=texts,
    )


def _about_header(
    head: Sequence[Row], header: Header, sole: int | None, name: str, options: ReadOptions
) -> list[Notice]:
    notices = []
    titles = [index for index in range(header.rows.start) if filled(head[index])]
    if titles:
        texts = _texts([head[index] for index in titles])
        notices.append(_left_out(name, "title_rows", np.array(titles) + 1, texts))
    first, last = header.rows.start + 1, header.rows.stop
    if units := [index for index in range(last, header.start) if filled(head[index])]:
        texts = _texts([head[index] for index in units])
        notices.append(_left_out(name, "units_row", np.array(units) + 1, texts))
    if sole is not None:
        en = (
            f"row {first + sole} names the columns. The rest of rows {first} to {last} is left out "
            "as units or codes. To choose another header, or keep the rows below it, "
            "give --header-row."
        )
        ja = (
            f"{first + sole} 行目を列名とし、{first}〜{last} 行目の残りは単位やコードとして"
            "除きました。違う場合は --header-row を指定してください。"
        )
        notices.append(Notice(en=f"{name}: {en}", ja=f"{name}: {ja}", code="stacked_header"))
    elif len(header.rows) > 1:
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
