"""CSV and its relatives. The first rows give the shape; Polars then reads the rest at speed.

A file that bends the rules (bare quotes, ragged rows, mixed line ends) goes through the slower
splitter of `splitting` instead, since a fast reader would merge or cut its rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import polars as pl

from mato.core.arrays import Array
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.table.header import HEAD_ROWS, Header, Row, filled, shape
from mato.table.layout import assemble, locate
from mato.table.limits import check_columns
from mato.table.options import WHITESPACE, ReadOptions
from mato.table.source import BLOCK, Content, decode
from mato.table.spelling import counted, quote
from mato.table.splitting import find_separator, records, usual_width
from mato.table.table import Table

_NO_SEPARATOR = "\x1f"


def from_delimited(
    content: Content, path: Path | None, name: str, options: ReadOptions, expect: Sequence[str]
) -> Table:
    """`content` is UTF-8. `path`, if given, holds those very bytes."""
    wanted = HEAD_ROWS + (options.header_row or 0)
    text = _first_lines(content, wanted, name)
    separator = options.separator or find_separator(text, expect) or _plain_separator(text, name)
    found = list(islice(records(text, separator), wanted))
    check_columns(max((len(cells) for cells, _ in found), default=0), name)
    regular = _has_regular_quotes(content, separator)
    guard = 0 if regular else usual_width([cells for cells, _ in found])[0]
    if guard:
        found = list(islice(records(text, separator, guard), wanted))
    head = [cells for cells, _ in found]
    header = _under_preamble(head, separator, options) or locate(head, name, options, expect)
    width = _width(head, header)

    read = None
    if regular and _has_regular_lines(text) and separator.isascii() and separator != WHITESPACE:
        above = text[: found[header.start - 1][1]] if header.start else ""
        read = _read_fast(path or bytes(content), above.count("\n"), separator, width)
    if read is None:
        whole = records(decode(content, "utf-8", name), separator, guard)
        rows = [cells for cells, _ in islice(whole, header.start, None)]
        short = np.flatnonzero([len(row) < width for row in rows])
        read = _from_rows(rows, width, name, header.start), short
    grid, short = read
    table = assemble(grid, head, header, name, options)
    if len(short) and table.cells.width == width and table.row_numbers is not None:
        table.notices.extend(_short_rows(name, table.row_numbers, short + header.start + 1))
    return replace(table, separator="," if separator == _NO_SEPARATOR else separator)


def _first_lines(content: Content, lines: int, name: str) -> str:
    """Enough whole lines to hold the first rows."""
    size = 2**16
    while size < min(len(content), 2**24) and content[:size].count(b"\n") < 2 * lines:
        size *= 4
    part = content[:size]
    if size < len(content):
        part = part[: max(part.rfind(b"\n"), part.rfind(b"\r")) + 1] or content[:]
    return decode(part, "utf-8", name).removeprefix("\ufeff")


def _plain_separator(text: str, name: str) -> str:
    """For a file with none of the usual separators: columns of numbers, or a single column."""
    rows = [line.split() for line in text.splitlines()[:HEAD_ROWS] if line.strip()]
    last = rows[-3:]
    numbers = sum(shape(cell) == "number" for row in last for cell in row)
    if name.lower().endswith(".dat") and numbers == sum(map(len, last)):
        return WHITESPACE
    aligned = len(set(map(len, rows))) == 1 and numbers > len(last)
    grouped = any(shape(" ".join(row)) == "number" for row in last)  # 1 234 567
    return WHITESPACE if aligned and not grouped else _NO_SEPARATOR


def _under_preamble(head: Sequence[Row], separator: str, options: ReadOptions) -> Header | None:
    """Instruments write free prose above their numbers, and spaces split it at random."""
    if separator != WHITESPACE or options.header_row:
        return None
    used = [index for index, row in enumerate(head) if filled(row)]
    width = len(head[used[-1]]) if used else 0
    uneven = [index for index in used if len(head[index]) != width]
    if len(uneven) < 5 or len(used) < 2:
        return None
    start = next(index for index in used if index > uneven[-1])
    while start < used[-1] and "number" not in map(shape, head[start]):
        start += 1
    named = len(head[start - 1]) == width and head[start - 1][0][:1].isalpha()
    return Header(range(start - bool(named and not options.no_header), start), start)


def _width(head: list[list[str]], header: Header) -> int:
    """How many columns the table has. Gives R's header the blank name that it leaves out."""
    body = head[header.start :]
    usual, share = usual_width(body)
    named = max((len(head[index]) for index in header.rows), default=0)
    if len(header.rows) == 1 and usual == named + 1 and share == 1:
        labels = [row[0] for row in body if len(row) == usual]
        if len(set(labels)) == len(labels) and any(row[-1].strip() for row in body):
            head[header.rows.start].insert(0, "")
            return usual
    if usual > named and not any(filled(row[named:]) for row in body):
        return usual  # a separator ends each row
    return named or usual


def _has_regular_quotes(content: Content, separator: str) -> bool:
    """Whether quotes alternately open a cell and close one, as the standard has it."""
    if content.find(b'"') < 0:
        return True
    data = np.frombuffer(content, np.uint8)[3 * (content[:3] == b"\xef\xbb\xbf") :]
    boundary = np.zeros(256, bool)
    boundary[list(b'"\r\n' + separator.encode())] = True
    seen = 0
    for start in range(0, len(data), BLOCK):
        quotes = np.flatnonzero(data[start : start + BLOCK] == ord('"')) + start
        before, after = quotes[seen % 2 :: 2] - 1, quotes[1 - seen % 2 :: 2] + 1
        # Clipping at either end of the file lands on the quote itself, which passes.
        if not boundary[data.take(np.concatenate([before, after]), mode="clip")].all():
            return False
        seen += len(quotes)
    return seen % 2 == 0


def _has_regular_lines(text: str) -> bool:
    return text.count("\r") == text.count("\r\n")


def _read_fast(
    source: Path | bytes, skip: int, separator: str, width: int
) -> tuple[pl.DataFrame, Array] | None:
    """The cells, and the rows that have too few. None if Polars objects to anything, which the
    slower splitter can then forgive or name.
    """
    read = partial(
        pl.read_csv,
        source,
        has_header=False,
        skip_lines=skip,
        glob=False,
        missing_columns="insert",
        truncate_ragged_lines=False,
    )
    try:
        schema = {f"column_{position}": pl.String for position in range(1, width + 1)}
        grid = read(separator=separator, schema=schema)
        # Polars fills a short row with blanks in silence, so count the separators of suspects.
        suspects = grid.to_series(-1).is_null().arg_true()
        if not len(suspects) or width == 1:
            return grid, np.empty(0, np.int64)
        lines = read(separator=_NO_SEPARATOR, quote_char=None, schema={"column_1": pl.String})
    except (pl.exceptions.PolarsError, OSError):
        return None
    if lines.height != grid.height:  # some cells hold line breaks
        return None if lines.height < 200_000 else (grid, np.empty(0, np.int64))
    counts = lines.to_series().gather(suspects).str.count_matches(separator, literal=True)
    return grid, suspects.filter(counts < width - 1).to_numpy()


def _from_rows(rows: list[list[str]], width: int, name: str, above: int) -> pl.DataFrame:
    last_full = max((index for index, row in enumerate(rows) if len(row) == width), default=None)
    for index, row in enumerate(rows):
        if len(row) > width and filled(row[width:]):
            # Only prose under the table may have separators to spare.
            if last_full is None or index < last_full or filled(rows[index - 1]):
                raise MatoError(
                    f"{name}, row {above + index + 1} has {len(row)} cells where the table has "
                    f"{counted(width, 'column')}: {quote(row, 8)}. Put quotes round any cell that "
                    "holds the separator, or give --separator or --header-row."
                )
            rows[index] = [" ".join(row)]
    columns = list(zip_longest(*(row[:width] for row in rows)))
    columns += [(None,) * len(rows)] * (width - len(columns))
    grid = pl.DataFrame(
        [pl.Series(f"column_{at}", cells, pl.String) for at, cells in enumerate(columns)]
    )
    return grid.select(pl.all().replace("", None))


def _short_rows(name: str, kept: Array, short: Array) -> list[Notice]:
    rows = np.intersect1d(kept, short)
    if not len(rows):
        return []
    notice = Notice(
        en=f"{name} has {counted(len(rows), 'row')} with fewer cells than the table has columns "
        f"(first at row {rows[0]}). The last columns are taken as blank there.",
        ja=f"{name}: 列数が足りない行が {len(rows):,} 行あります（最初は {rows[0]} 行目）。"
        "足りない末尾の列は空欄として扱います。",
        code="short_rows",
    )
    return [notice]
