"""Find where a table's names and its data begin, from its first rows.

The lower rows show what each column holds. A row of names has words where the column has
numbers or dates; a row of data has values there, or words that come again further down.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import Literal

from mato.table.dates import read_date
from mato.table.numbers import read_number
from mato.table.spelling import NO_VALUE, fold

type Row = Sequence[str]
type Shape = Literal["blank", "number", "date", "word"]

HEAD_ROWS = 200
_TALLEST_HEADER = 6
_TALLEST_CODED_HEADER = 15  # statistical portals stack codes and labels over each column
_LEAST_ROWS_FOR_LEVELS = 10
_COLUMNS_JUDGED = 120
_UNIT = re.compile(
    r"[(\[【<].*[)\]】>]|[-‐–—―−=]+|[%‰$€£¥°]\S?|(千|万|百万|億)?(円|人|件|個|台|戸|世帯|トン|ドル)"
    r"|[歳才年月日回点分秒]|時間|[kcmµμ]?(m[23]?|g|l|s|v|wh?|hz)(/\w+)?|[hk]?pa|ppm|ha|deg ?[cf]?"
    r"|(year|month|day|hour|min|sec|yr|unit|lb)s?|usd|eur|jpy|gbp|yen|percent|count"
)


@dataclass(frozen=True)
class Header:
    rows: range  # those that hold the names; empty if there are none
    start: int  # the first row of data


@lru_cache(maxsize=4096)
def shape(cell: str) -> Shape:
    text = fold(cell[:100])
    if text in NO_VALUE:
        return "blank"
    if not re.search("[0-9]", text):
        return "word"
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text) or read_number(text):
        return "number"
    return "date" if read_date(text) else "word"


def filled(row: Row) -> list[str]:
    return list(filter(str.strip, row))


def is_comment(row: Row) -> bool:
    """Whether the line begins with "# ". A first column may be called "#", and an id "#12"."""
    return row[0].startswith(("# ", "##"))


class Body:
    """What some rows of data hold, column by column."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.width = min(max(map(len, rows), default=0), _COLUMNS_JUDGED)
        self.shapes: list[Shape] = []
        self.words: list[Counter[str]] = []
        for position in range(self.width):
            cells = [row[position].strip() for row in rows if position < len(row)]
            shapes = Counter(shape(cell) for cell in cells[-20:])
            del shapes["blank"]
            commonest, count = (shapes.most_common(1) or [("blank", 0)])[0]
            self.shapes.append(commonest if count >= 0.6 * shapes.total() else "word")
            self.words.append(Counter(cells))

    def votes(self, row: Row) -> tuple[int, int]:
        """How many of the row's cells look like names, and how many like data."""
        names = data = 0
        periods = _are_periods(row) and not any(map(_are_periods, self.rows[-3:]))
        for cell, usual, words in zip(map(str.strip, row), self.shapes, self.words, strict=False):
            own = shape(cell)
            if own == "blank":
                continue
            if usual in ("number", "date") and (own != usual or periods):
                names += words[cell] < 2 or periods
            elif usual == "word":
                # A tick box's column holds only its own name, which so tells nothing.
                is_level = words[cell] >= 2 and not (words[""] and len(words) == 2)
                data += is_level or _same_pattern(cell, words)
            elif own == "number" and cell[-1].isalpha():
                # 10km or 5年 is data only above others that end in a letter.
                data += any(shape(word) == own and word[-1].isalpha() for word in list(words)[-5:])
            else:
                data += own != "word"
        return names, data

    def unseen_levels(self, row: Row) -> int:
        """How many of the row's words are in a column of a few levels, and not among them."""
        if len(self.rows) < _LEAST_ROWS_FOR_LEVELS:
            return 0
        return sum(
            shape(cell) == usual == "word" and cell.strip() not in words and min(words.values()) > 1
            for cell, usual, words in zip(row, self.shapes, self.words, strict=False)
        )


def _same_pattern(cell: str, words: Counter[str]) -> bool:
    """Whether a code such as C-0012 is built like those below it."""
    pattern = re.sub("[0-9]", "0", cell)
    if "0" not in pattern or len(words) < 2:
        return False
    return all(re.sub("[0-9]", "0", word) == pattern for word in list(words)[-5:])


def _are_periods(row: Row) -> bool:
    """Whether the row's numbers run as names do: 2019, 2020, 2021 or 0, 1, 2."""
    cells = [fold(cell) for cell in row[:_COLUMNS_JUDGED] if shape(cell) == "number"]
    cells = [cell.rstrip("年歳") for cell in cells]
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) <= 6 for cell in cells):
        return False
    numbers = list(map(int, cells))
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if all(1900 <= number <= 2100 for number in numbers):
        return steps <= {1, 5, 10} or steps == {-1}
    return steps == {1} and numbers[0] <= 1 and len(numbers) >= 3 + numbers[0]


def find_header(rows: Sequence[Row], expect: Sequence[str] = (), has_units: bool = True) -> Header:
    """`expect` holds names that the caller will look for, the best evidence of all."""
    used = [index for index, row in enumerate(rows) if filled(row)]
    if not used:
        return Header(range(0), len(rows))
    expected = set(map(fold, expect))
    top = _below_titles(rows, used)
    named = _row_with_names(rows, used, top, expected)
    if (last := _under_codes(rows, top)) and named in (None, last):
        return Header(range(top, last + 1), last + 1)
    if named is not None and (named < top or named >= top + _TALLEST_HEADER):
        top = named
    body = _body([rows[index] for index in used if index > (top if named is None else named)])
    if named is None:
        # Details such as "Exported by,Ann" may be as wide as a narrow table; a gap ends them.
        after_gaps = [i for i in used if top < i < top + 20 and not filled(rows[i - 1])]
        top = next((i for i in after_gaps if _is_all_names(rows[i], rows[top], body)), top)
    if named is None and not _is_header(rows[top], body, expected):
        # Names may yet follow lines such as "Year,2024".
        later = [index for index in used if top < index < top + _TALLEST_HEADER]
        named = next((i for i in later if _is_plainly_names(rows[i], body, rows[top:i])), None)
        if named is None:
            return Header(range(top, top), top)
        top = named
    end = max(top, named or 0) + 1
    last = min(used[-1], top + _TALLEST_HEADER)
    while has_units and end < last and _continues_header(rows[end], rows[end - 1], body):
        end += 1
    top = max([top, *(index + 1 for index in range(top, end) if not filled(rows[index]))])
    while top + 1 < end and top != named and _is_caption(rows[top], rows[top + 1 : end]):
        top += 1
    return Header(range(top, end), end)


def _under_codes(rows: Sequence[Row], top: int) -> int | None:
    """The row of names that ends a stack of codes, which leave the labels' columns blank."""
    stack = list(takewhile(lambda row: filled(row) and not row[0].strip(), rows[top:]))
    last = top + len(stack)
    below = list(filter(filled, rows[last + 1 :]))
    if not 2 < len(stack) <= _TALLEST_CODED_HEADER or not below:
        return None
    names, data = Body(below).votes(rows[last])
    return last if names and not data and len(filled(rows[last])) >= len(filled(below[0])) else None


def _body(below: Sequence[Row]) -> Body:
    """The rows under the first line of names, bar those that may be further lines."""
    if len(below) > 8:
        return Body(below[min(_TALLEST_HEADER, len(below) // 2) :])
    valued = (i for i, row in enumerate(below) if {"number", "date"} & set(map(shape, row)))
    return Body(below[next(valued, 0) :])


def _is_all_names(row: Row, first: Row, body: Body) -> bool:
    """Whether the row has a name for every column, and is not `first` over again."""
    names, data = body.votes(row)
    named = len(row) >= body.width and all(shape(cell) == "word" for cell in row[: body.width])
    return names > 0 and data == 0 and named and filled(row) != filled(first)


def _row_with_names(
    rows: Sequence[Row], used: list[int], top: int, expected: set[str]
) -> int | None:
    if not expected:
        return None
    widest = max(len(filled(rows[index])) for index in used)
    for index in used[:60]:
        cells = filled(rows[index])
        hits = expected.intersection(map(fold, cells))
        if not hits or len(hits) * 2 < len(expected) or len(cells) * 2 <= widest:
            continue
        is_word = any(shape(hit) in ("word", "blank") for hit in hits)
        if len(hits) >= 3 or (is_word and (len(hits) > 1 or index == used[0])):
            return index
        # A lone name may be a value in a row of data: "spam", given for the column's name.
        others = [rows[other] for other in used if other != index]
        names, data = Body(others).votes(rows[index])
        is_unique = not any(hits.intersection(map(fold, row[:_COLUMNS_JUDGED])) for row in others)
        is_likely = is_unique and (names > data or (names > 0 and index == top))
        if is_likely or (is_word and names >= data):
            return index
    return None


def _below_titles(rows: Sequence[Row], used: list[int]) -> int:
    """The first row that is as wide as the table."""
    lower = [rows[index] for index in used[len(used) // 3 :]]
    fields = Counter(map(len, lower)).most_common(1)[0][0]
    usual = sorted(len(filled(row)) for row in lower)[len(lower) // 2]
    widest = max(len(filled(rows[index])) for index in used)
    for index in used[:-1]:
        row, count = rows[index], len(filled(rows[index]))
        is_remark = not filled(rows[index + 1]) or any(":" in fold(cell) for cell in row)
        if count * 4 <= widest and is_remark:  # the rows of data may be as sparse as a title
            continue
        if count >= max(usual, min(2, fields)) and not is_comment(row):
            return index
        alone = not filled(rows[index + 1])
        unnamed_index = count == usual - 1 and not row[0].strip() and not alone
        narrow = len(row) < fields - 1 or (alone and (len(row) < fields or count * 2 <= usual))
        if unnamed_index or not (count == 1 or narrow or row[0].startswith("#")):
            return index
    return used[-1]


def _is_header(row: Row, body: Body, expected: set[str]) -> bool:
    numbered = bool(expected) and all(re.fullmatch("column_[0-9]+", name) for name in expected)
    if not body.rows:
        return not numbered and all(shape(cell) in ("word", "blank") for cell in row)
    names, data = body.votes(row)
    if numbered and row[0].strip():
        return names > data
    return names >= data or (names > 0 and data <= 2 and len(filled(row)) > 2 * data)


def _is_plainly_names(row: Row, body: Body, above: Sequence[Row]) -> bool:
    names, data = body.votes(row)
    wider = all(len(filled(row)) > len(filled(earlier)) for earlier in above)
    return names > 0 and data == 0 and wider


def _continues_header(row: Row, above: Row, body: Body) -> bool:
    """Whether the row is a further line of names or units. In doubt, it is data."""
    names, data = body.votes(row)
    if data or not filled(row) or is_comment(row):
        return False
    # A record with dashes for blanks still has its first cell.
    lacks_first = shape(row[0]) == "blank" and not any(
        "blank" in map(shape, each[:1]) for each in body.rows
    )
    if is_units(row) and (names or lacks_first):
        return True
    unseen = body.unseen_levels(row)
    fills_gap = any(
        cell.strip() and not name.strip() for cell, name in zip(row[1:], above[1:], strict=False)
    )
    if unseen >= 2 or (fills_gap and (unseen or lacks_first)):
        return True
    pairs = [pair for pair in zip(row, body.shapes, strict=False) if pair[0].strip()]
    over_values = {cell for cell, usual in pairs if usual in ("number", "date")}
    return names > 0 and (len(over_values) >= 2 or all(usual != "word" for _, usual in pairs))


def is_units(row: Row) -> bool:
    """Whether most of the row's cells are units, or dashes that stand for none."""
    cells = filled(row[:_COLUMNS_JUDGED])
    return sum(bool(_UNIT.fullmatch(fold(cell))) for cell in cells) * 2 > len(cells)


def _is_caption(row: Row, lower: Sequence[Row]) -> bool:
    """Whether a sparse row above the names is about the table, rather than groups its columns."""
    cells, width = filled(row), max(map(len, lower))
    if len(cells) * 3 > width * 2:
        return False
    names = filled(lower[-1])
    if len(set(names)) == len(names) == width:
        return True
    return any(len(cell) > 24 or ":" in fold(cell) for cell in cells)
