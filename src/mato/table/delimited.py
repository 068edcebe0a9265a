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
from mato.table.encoding import decode
from mato.table.header import HEAD_ROWS, Header, Row, filled, is_comment, is_units, shape
from mato.table.layout import assemble, locate
from mato.table.limits import check_columns
from mato.table.options import WHITESPACE, ReadOptions
from mato.table.source import BLOCK, Content
from mato.table.spelling import counted, quote
from mato.table.splitting import LAST_ROWS, find_separator, records, usual_width
from mato.table.table import Table

_NO_SEPARATOR = "\x1f"


def from_delimited(
    content: Content, path: Path | None, name: str, options: ReadOptions, expect: Sequence[str]
) -> Table:
    """`content` is UTF-8. `path`, if given, holds those very bytes."""
    wanted = HEAD_ROWS + (options.header_row or 0)
    text = _first_lines(content, wanted, name)
    guess, rival = (options.separator, None) if options.separator else find_separator(text, expect)
    if guess is None and name.lower().endswith(".dat") and shape(text.split()[-1]) == "number":
        guess = WHITESPACE  # a single column of readings, perhaps under prose
    separator = guess or _NO_SEPARATOR
    found = list(islice(records(text, separator), wanted))
    check_columns(max((len(cells) for cells, _ in found), default=0), name)
    regular = _has_regular_quotes(content, separator)
    guard = 0 if regular else usual_width([cells for cells, _ in found])[0]
    if guard:
        found = list(islice(records(text, separator, guard), wanted))
    head = [cells for cells, _ in found]
    _uncomment_names(head, separator, expect)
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
    if options.separator is None:
        table.notices.extend(_about_separator(table, separator, rival, expect))
    return replace(table, separator=guess or ",")


def _about_separator(
    table: Table, separator: str, rival: str | None, expect: Sequence[str]
) -> list[Notice]:
    name, code = table.name, "separator"
    if table.cells.width == 1 and not (len(expect) == 1 and table.lookup(expect[0])):
        en = "read as a single column. If it should have more, give --separator or --header-row."
        ja = "1列の表として読みました。違う場合は --separator か --header-row を指定します。"
        code = "one_column"
    elif separator == WHITESPACE:
        en = "split into columns at spaces. If that is wrong, give --separator."
        ja = "空白を列の区切りとして読みました。違う場合は --separator を指定してください。"
    elif rival:
        en = f"split at {separator!r}, though {rival!r} fits too. To use that, give --separator."
        ja = f"{separator!r} を区切りとしました。{rival!r} で区切るには --separator を指定します。"
    else:
        return []
    return [Notice(en=f"{name}: {en}", ja=f"{name}: {ja}", code=code)]


def _first_lines(content: Content, lines: int, name: str) -> str:
    """Enough whole lines to hold the first rows."""
    size = 2**16
    while size < min(len(content), 2**24) and content[:size].count(b"\n") < 2 * lines:
        size *= 4
    part = content[:size]
    if size < len(content):
        part = part[: max(part.rfind(b"\n"), part.rfind(b"\r")) + 1] or content[:]
    return decode(part, "utf-8", name).removeprefix("\ufeff")


def _uncomment_names(head: list[list[str]], separator: str, expect: Sequence[str]) -> None:
    """NumPy and many instruments write the names as the last line of comment above the data."""
    first = next((at for at, row in enumerate(head) if filled(row) and not is_comment(row)), 0)
    if not first or not is_comment(row := head[first - 1]) or row[0] in expect:
        return
    names = filled([row[0].removeprefix("#"), *row[1:]])
    if separator == WHITESPACE:
        names = names[0].split() if names else []
    if (
        "number" in map(shape, head[first])
        and len(names) == len(head[first]) > 1
        and not row[0].startswith("# of ")
    ):
        head[first - 1] = names


def _under_preamble(head: Sequence[Row], separator: str, options: ReadOptions) -> Header | None:
    """Instruments write free prose above their numbers, and spaces split it at random."""
    if separator != WHITESPACE or options.header_row:
        return None
    width, _ = usual_width(list(filter(filled, head))[-LAST_ROWS:])
    is_data = [
        len(row) == width and sum(shape(cell) != "word" for cell in row) * 2 > width for row in head
    ]
    start = max((index for index, valued in enumerate(is_data) if valued), default=0)
    while start and (is_data[start - 1] or (start > 2 and all(is_data[start - 3 : start - 1]))):
        start -= 1  # one odd row does not end the data
    if all(len(row) == width for row in head[:start]) or start == 1 == width - len(head[0]):
        return None
    for index in range(max(0, start - 3), start):  # units or a rule may come between
        is_names = len(filled(head[index])) == width and "number" not in map(shape, head[index])
        is_prose = is_names and (head[index][-1].endswith((".", ":")) or is_units(head[index]))
        if is_names and not is_prose and not options.no_header:
            return Header(range(index, index + 1), start)
    return Header(range(start, start), start)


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
    except pl.exceptions.PolarsError, OSError:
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
            is_within = last_full is None or index < last_full or filled(rows[index - 1])
            if is_within and not is_comment(row):
                raise MatoError(
                    t"{name}, row {above + index + 1} has {len(row)} cells where the table has "
                    t"{counted(width, 'column')}: {quote(row, 8)}. Put quotes round any cell that "
                    t"holds the separator, or give --separator or --header-row."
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
