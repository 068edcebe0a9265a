"""Name the columns from a header of one or more rows."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from mato.table.header import Row, filled, is_units

_MOST_ROWS_JOINED = 3  # a taller header is codes, if its last row can name the columns alone


def naming_row(rows: Sequence[Row], width: int) -> int | None:
    """Which row of a stacked header names every column, while the others are units or codes."""

    def is_whole(row: Row) -> bool:
        return len(set(filled(row[:width]))) == width

    if len(rows) < 2:
        return None
    if is_whole(rows[0]) and (all(map(is_units, rows[1:])) or len(filled(rows[-1])) < width):
        return 0
    return len(rows) - 1 if len(rows) > _MOST_ROWS_JOINED and is_whole(rows[-1]) else None


def name_parts(rows: Sequence[Row], width: int) -> list[list[str]]:
    """Each column's name as its parts, from top to bottom."""
    grid = [[cell.strip() for cell in row[:width]] + [""] * (width - len(row)) for row in rows]
    if len(grid) > 1 and len(set(filled(grid[0]))) == 1 and len(filled(grid[0])) > 2:
        grid = grid[1:]  # the same word over every column tells none apart
    columns = [[row[position] for row in grid] for position in range(width)]
    for left, parts in pairwise(columns):
        # A merged cell holds its text only in the leftmost of the columns under it.
        first = next((level for level, part in enumerate(parts) if part), 0)
        if any(left[first:]):
            parts[:first] = left[:first]
    return [list(dict.fromkeys(filter(None, parts))) for parts in columns]


def aliases(names: Sequence[str], parts: Sequence[list[str]]) -> dict[str, str]:
    """A column also answers to all its parts joined, and to a part that no other column has."""
    spellings = [{*own, " ".join(own)} for own in parts]
    uses = Counter(spelling for own in spellings for spelling in own)
    return {
        spelling: name
        for name, own in zip(names, spellings, strict=True)
        for spelling in own
        if uses[spelling] == 1 and spelling not in (name, "")
    }
