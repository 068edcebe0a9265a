"""Split text into rows and cells, forgiving the quotes that strict readers trip on."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from mato.table.header import HEAD_ROWS, Row, filled, is_comment, shape
from mato.table.options import WHITESPACE
from mato.table.spelling import fold

_SEPARATORS = "\t;|,"  # on a tie the earlier wins: commas are the likeliest to be within cells
LAST_ROWS = 5  # show the width of a table that may have pages of prose above it
_LINE = re.compile(r"([^\r\n]*)(?:\r*\n|\r|\Z)")


def records(text: str, separator: str, width: int = 0) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the offset at which the next row begins.

    A cell is quoted only if its quote closes right before a separator or a line's end; any
    other quote is text. Given the table's `width`, so is a quote that would swallow whole rows.
    """
    between = "[ \t]+" if separator == WHITESPACE else re.escape(separator)
    stop = " \t" if separator == WHITESPACE else between
    cell = re.compile(rf'(?: *"((?:[^"]++|"")*+)" *?|([^{stop}\r\n]*+))(?:({between})|\r*\n|\r|\Z)')
    position = 0
    while position < len(text):
        line = _LINE.match(text, position)
        assert line
        cells = line[1].split(None if separator == WHITESPACE else separator) or [""]
        end = line.end()
        if separator == WHITESPACE and is_comment([line[1]]):
            cells = [line[1]]
        elif '"' in line[1]:
            start = position + (len(line[1]) - len(line[1].lstrip())) * (separator == WHITESPACE)
            unquoted, later = _quoted_cells(cell, text, start)
            if later == end or not _whole_rows(text[position:later], separator, width):
                cells, end = unquoted, later
        position = end
        yield cells, end


def _quoted_cells(cell: re.Pattern[str], text: str, position: int) -> tuple[list[str], int]:
    cells = []
    while True:
        found = cell.match(text, position)
        assert found
        cells.append(found[2] if found[1] is None else found[1].replace('""', '"'))
        position = found.end()
        if not found[3]:
            return cells, position


def _whole_rows(text: str, separator: str, width: int) -> bool:
    lines = re.split("[\r\n]+", text.strip("\r\n"))
    return width > 1 and all(line.count(separator) == width - 1 for line in lines)


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, float]:
    """The commonest number of cells in a row, and the share of rows that have it."""
    widths = Counter(len(row) for row in rows if filled(row))
    # By cells rather than by rows, so that a short table outweighs its titles and notes.
    width = max(widths, key=lambda width: (widths[width] * min(width, 3), width), default=1)
    return width, widths[width] / max(1, widths.total())


def find_separator(text: str, expect: Sequence[str]) -> tuple[str | None, str | None]:
    """The separator that gives the most rows one width, and any other that does as well.

    The first is None for a single column.
    """
    expected = set(map(fold, expect))
    first = text[:1000].lstrip().partition("\n")[0].strip()
    if declared := re.fullmatch(r'"?sep=([^"])"?', first):  # Excel's own hint
        return declared[1], None
    if expected == {fold(first.strip('"'))}:
        return None, None
    scores = {}
    for separator in filter(text.__contains__, _SEPARATORS):
        used = _first_rows(text, separator)
        width, share = usual_width(used)
        if width == 1 or (len(used[0]) == 1 and not _is_steady(used, width)):
            continue
        names = (expected.intersection(map(fold, row)) for row in used[:30] if len(row) > 1)
        # Commas within the cells of another separator's columns can be just as regular.
        scores[separator] = any(names), share, width if separator != "," else width // 3
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    # Prose above columns of numbers may have a few commas.
    if not (ranked and scores[ranked[0]][1] > 0.5) and _has_spaced_columns(text, expected):
        return WHITESPACE, None
    rivals = [other for other in ranked[1:] if scores[other][:2] == scores[ranked[0]][:2]]
    return next(iter(ranked), None), next(iter(rivals), None)


def _first_rows(text: str, separator: str) -> list[list[str]]:
    rows = [cells for cells, _ in islice(records(text, separator), HEAD_ROWS) if filled(cells)]
    return [row for row in rows if not is_comment(row)] or rows


def _has_spaced_columns(text: str, expected: set[str]) -> bool:
    """Whether spaces part columns, rather than the words of a sentence, an address or a date."""
    rows = _first_rows(text, WHITESPACE)
    width, share = usual_width(rows[-LAST_ROWS:])
    if width == 1 or share <= 0.5:
        return False
    last = [row for row in rows if len(row) == width][-3:]
    if any(shape(" ".join(row)) != "word" for row in last if not _has_points(row)):  # 1 234 567
        return len(rows[0]) == width
    numbers = min(sum(shape(cell) != "word" for cell in row) for row in last)
    if numbers * 2 > width or re.match(r'\s*"[^"\n]*" +"', text):
        return True
    is_named = numbers > 0 and (width > 2 or bool(expected & set(map(fold, rows[0]))))
    is_aligned = len(re.findall(r"\S  +\S", text)) >= len(rows)
    return len(rows[0]) == width and _is_steady(rows, width) and (is_named or is_aligned)


def _has_points(row: Row) -> bool:
    return sum("." in cell for cell in row) > 1


def _is_steady(rows: Sequence[Sequence[str]], width: int) -> bool:
    """Whether wide rows under a one-cell line are a table with a title, not prose with commas."""
    wide = [index for index, row in enumerate(rows) if len(row) == width]
    return len(wide) >= max(2, 0.8 * (wide[-1] - wide[0] + 1))
