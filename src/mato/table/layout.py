"""From a grid of cells to a table: name the columns, and set aside what is not data."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from mato.core.arrays import Array
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.table.header import Body, Header, Row, filled, find_header, join_names, shape
from mato.table.numbers import number_value, to_numbers
from mato.table.options import ReadOptions
from mato.table.spelling import counted, fold, quote
from mato.table.table import Table, unique_names

_TAIL_ROWS = 100
_TOTAL = re.compile(r"(grand|sub)?totals?|sum|average|mean|(総?合|総|小)?計|総数|平均|全体")
_SUBTOTALS = ["小計", "Subtotal", "subtotal", "SUBTOTAL"]
_NOTE = re.compile(
    r"[※*#†]|\(?(注|備考|出典|出所|資料|単位)|以上$|(notes?|sources?) ?:"
    r"|\(?[0-9,]+ (rows?|records?)"
)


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

    end = _end_of_data(grid)
    rest = _rows(grid[end : end + _TAIL_ROWS])
    below = [index for index, row in enumerate(rest, end) if filled(row)]
    if below:
        notices.append(_left_out(name, "footer", numbers[below], _texts(_rows(grid[below]))))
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


def _rows(grid: pl.DataFrame) -> list[Row]:
    return [[cell or "" for cell in row] for row in grid.iter_rows()]


def _texts(rows: Sequence[Row]) -> str:
    return quote(filled(row)[0].strip() for row in rows if filled(row))


def _is_empty(column: pl.Series) -> bool:
    return all(not (part.str.strip_chars() != "").any() for part in (column.head(50), column))


def _end_of_data(grid: pl.DataFrame) -> int:
    """How many rows come before the totals, notes and blank rows at the bottom."""
    if grid.height and not any(grid.row(-1)):  # Excel may leave thousands of bare separators
        used_rows = grid.select(pl.any_horizontal(pl.all() != "")).to_series().arg_true()
        grid = grid[: used_rows[-1] + 1 if len(used_rows) else 0]
    tail = _rows(grid.tail(_TAIL_ROWS))
    used = [index for index, row in enumerate(tail) if filled(row)]
    if not used:
        return grid.height - len(tail)
    fullest = max(len(filled(tail[index])) for index in used)
    full = [index for index in used if len(filled(tail[index])) * 2 > fullest]
    body = Body([tail[index] for index in full[:-1] or full])
    gaps = [index for index in range(used[0], used[-1]) if not filled(tail[index])]
    # A gap sets notes apart only in a table that has no gaps between its rows of data.
    gap = gaps[0] if gaps and sum(index > gaps[0] for index in full) <= 1 else len(tail)
    while len(used) > 1:
        row = tail[used[-1]]
        above = grid[: grid.height - len(tail) + used[-1]]
        if not (_is_total(row, above) or _is_note(row, body, fullest, used[-1] > gap)):
            break
        used.pop()
    return grid.height - len(tail) + used[-1] + 1


def _is_total(row: Row, above: pl.DataFrame) -> bool:
    words = [position for position, cell in enumerate(row) if shape(cell) in ("word", "date")]
    numbers = [position for position, cell in enumerate(row) if shape(cell) == "number"]
    if len(words) > 1 or not numbers or above.height < 2:
        return False
    if not words:
        unlabelled = not row[0].strip() and above.height >= 5
        return unlabelled and all(_is_sum(row[at], above.to_series(at)) for at in numbers)
    label = row[words[0]]
    if filled(row[: words[0]]) or not _TOTAL.fullmatch(re.sub("[ :()【】]", "", fold(label))):
        return False
    # "Total" or "average" may be one of the column's ordinary answers.
    return not (above.to_series(words[0]) == label).any()


def _is_sum(cell: str, above: pl.Series) -> bool:
    values = np.nan_to_num(to_numbers(above, ".", "", trust_points=True), posinf=0, neginf=0)
    total = number_value(cell, ".", "")
    with np.errstate(all="ignore"):
        return bool(np.count_nonzero(values) >= 5 and np.isclose(values.sum(), total, 1e-9, 0))


def _is_note(row: Row, body: Body, fullest: int, after_gap: bool) -> bool:
    cells = filled(row)
    if len(row) < 2 or len(cells) > max(1, min(3, fullest // 2)):
        return False
    position = list(row).index(cells[0])
    if position >= body.width or shape(cells[0]) != "word":
        return False
    text, above = fold(cells[0]), body.words[position]
    longest = max(map(len, above))
    marked = _NOTE.match(text) and not any(_NOTE.match(fold(cell)) for cell in above)
    if after_gap or (marked and (longest < 20 or text[0] not in "#*")):
        return True
    # A record may have only its first cell filled, so a note must be unlike the cells above it.
    if body.shapes[position] in ("number", "date"):
        return len(cells) == 1 or text.endswith(":")
    wordy = " " in text and not any(" " in fold(cell) for cell in above)
    return position == 0 and longest < 20 and (len(text) > 2 * longest + 4 or wordy)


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
