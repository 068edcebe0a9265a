"""Find a table's totals, above or below its data, and the notes under it."""

import re

import numpy as np
import polars as pl

from mato.core.arrays import Floats
from mato.table.header import HEAD_ROWS, Body, Row, filled, shape
from mato.table.numbers import number_value, to_numbers
from mato.table.spelling import fold

TAIL_ROWS = 100
_TOTAL = re.compile(r"(grand|sub)?totals?|sum|average|mean|(総?合|総|小)?計|総数|平均|全体")
_WHOLE = re.compile(
    r"(grand)?totals?|all|overall|national|world|計|全体|全国(計|平均)?|.*(合計|総計|総数)"
)
_ROUNDING = 1e-3  # by which a published total may differ from the sum of its parts
_COLUMNS_SUMMED = 30
_LEAST_PARTS = 5  # fewer numbers may add up to another by chance
_NOTE = re.compile(
    r"[※*#†]|\(?(注|備考|出典|出所|資料|単位)|以上$|```$|(notes?|sources?) ?:"
    r"|\(?[0-9,]+ (rows?|records?)"
)


def text_rows(grid: pl.DataFrame) -> list[Row]:
    return [[cell or "" for cell in row] for row in grid.iter_rows()]


def end_of_data(grid: pl.DataFrame) -> int:
    """How many rows come before the totals, notes and blank rows at the bottom."""
    if grid.height and not any(grid.row(-1)):  # Excel may leave thousands of bare separators
        used_rows = grid.select(pl.any_horizontal(pl.all() != "")).to_series().arg_true()
        grid = grid[: used_rows[-1] + 1 if len(used_rows) else 0]
    tail = text_rows(grid.tail(TAIL_ROWS))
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


def starts_with_total(grid: pl.DataFrame) -> bool:
    """Whether the first row is the whole, such as a nation above its regions."""
    if grid.height < 4 or grid.width < 2:
        return False
    row, below = text_rows(grid.head(1))[0][:_COLUMNS_SUMMED], grid[1:HEAD_ROWS]
    numbers = [at for at, cell in enumerate(row) if shape(cell) == "number"]
    words = [at for at, cell in enumerate(row) if shape(cell) == "word"]
    # A label that comes again is one of the column's ordinary answers.
    labels = [at for at in words if not (below.to_series(at) == row[at]).any()]
    totals = {at: number_value(row[at], ".", "") for at in numbers}
    parts = {at: _values(below.to_series(at)) for at in numbers}
    largest = [at for at in numbers if totals[at] > parts[at].max() > 0]
    for at in labels:
        if _WHOLE.fullmatch(re.sub("[ :()【】]", "", fold(row[at]))):
            is_key = at == words[0] and below.to_series(at).is_unique().all()
            if len(largest) * 2 > len(numbers) or (is_key and numbers):
                return True
    # Whole columns are added up only where the first rows leave the question open.
    suspects = [at for at in largest if totals[at] * (1 + _ROUNDING) >= parts[at].sum()]
    if len(suspects) < 2 or len(suspects) * 2 < len(numbers):
        return False
    sums = [_is_sum(row[at], grid.to_series(at)[1:], _ROUNDING) for at in suspects]
    return sum(sums) >= max(2, len(suspects) / 2)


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


def _values(cells: pl.Series) -> Floats:
    return np.nan_to_num(to_numbers(cells, ".", "", trust_points=True), posinf=0, neginf=0)


def _is_sum(cell: str, parts: pl.Series, tolerance: float = 1e-9) -> bool:
    values, total = _values(parts), number_value(cell, ".", "")
    with np.errstate(all="ignore"):
        is_close = np.isclose(values.sum(), total, tolerance, 0)
    return bool(is_close and np.count_nonzero(values) >= _LEAST_PARTS)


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
