"""Put a node's rows in order by one feature, so that every split is "key ≤ cut".

A feature may offer several orderings: blanks first or last; categories by one class's share
or another's; a sparse column from its negative end or its positive one.
"""

import numpy as np

from mato.core.arrays import Array, Ints32
from mato.core.hints import signed, unsigned
from mato.core.jit import subroutine
from mato.core.vectors import LANES, largest, load, repeated, smallest, where, within
from mato.learners.trees.growing.state import (
    BLANK,
    FEWEST_BINS,
    MOST_BINS,
    RankTable,
    Struct,
    TreeBuffers,
    Workspace,
)
from mato.learners.trees.growing.sweep import PLACE, bit_length, sort_items

_MEAN_STEPS = (1 << 22) - 1  # how finely categories' means are told apart


@subroutine(inline="llvm")
def extent(ranks: Array) -> tuple[int, int, bool]:
    """The lowest and highest rank of a value, and whether there are blanks too."""
    least = least_value = repeated(PLACE + 1)
    most = repeated(0)
    for i in range(0, len(ranks), LANES):
        rank = where(within(i, len(ranks)), load(ranks, i), ranks[0])
        least, most = where(rank < least, rank, least), where(most < rank, rank, most)
        least_value = where((rank > BLANK) & (rank < least_value), rank, least_value)
    return int(smallest(least_value)), int(largest(most)), smallest(least) == BLANK


@subroutine(inline="llvm")
def shift_for(table: RankTable, feature: int, span: int, search: Struct) -> int:
    """How many low bits of a rank are ignored, which cuts a node's own range into even bins.

    They narrow as the tree deepens, so any two values can be parted in the end. A value that
    repeats may be a code with a meaning of its own, so such columns are never binned.
    """
    if search.exact or search.random_cuts or table.is_discrete[feature]:
        return 0
    bins = min(MOST_BINS, max(FEWEST_BINS, search.size >> 1))
    return max(0, bit_length(span) - bit_length(bins) + 1)


@subroutine(inline="llvm")
def blank_keys(ranks: Array, low: int, high: int, shift: int, ordering: int, keys: Array) -> int:
    """Blanks come first in ordering 0 and last in ordering 1. Returns the top key."""
    top = ((high - low) >> shift) + 1
    for i in range(len(ranks)):
        key = ((ranks[i] - low) >> shift) + 1 - ordering
        keys[i] = top * ordering if ranks[i] == BLANK else key
    return top


@subroutine
def category_keys(ranks: Array, ordering: int, work: Workspace, search: Struct) -> int:
    """Order the categories by mean target, or by the share of the class `ordering`.

    For a number or two classes, the best of all subsets is a cut of that order (Fisher, 1958).
    A blank is one more category. Returns the top key.
    """
    sums, numbers, items, found = work.sums, work.numbers, work.items, signed(0)
    for i in range(len(ranks)):
        level, weight = signed(ranks[i]), work.weights[i]
        items[found] = level
        found += numbers[level] < 0
        numbers[level] = 0
        sums[2 * level] += weight
        share = weight * (work.labels[i] == ordering)
        sums[2 * level + 1] += share if search.present else work.residuals[i]
    low, high = np.inf, -np.inf
    for level in items[:found]:
        sums[2 * level + 1] /= sums[2 * level]
        low, high = min(low, sums[2 * level + 1]), max(high, sums[2 * level + 1])
    for i in range(found):
        level = items[i]
        position = (sums[2 * level + 1] - low) / (high - low) if high > low else 0.0
        items[i] = int(position * _MEAN_STEPS) << 32 | level
        sums[2 * level] = sums[2 * level + 1] = 0.0
    ordered = items[sort_items(items, work.counts, found, signed(_MEAN_STEPS)) :]
    for key in range(found):
        numbers[ordered[key] & PLACE] = key
    for i in range(len(ranks)):
        work.keys[i] = numbers[ranks[i]]
    for key in range(found):
        numbers[ordered[key] & PLACE] = -1
    return found - 1


@subroutine(inline="llvm")
def position(ordered: Ints32, first: int, end: int, wanted: int) -> int:
    """Where `wanted` lies in ordered[first:end], or -1."""
    size = end - first
    while size > 1:
        half = size >> 1
        first += half * (ordered[unsigned(first + half)] <= wanted)
        size -= half
    return first if size and ordered[unsigned(first)] == wanted else -1


@subroutine(inline="llvm")
def sparse_entries(
    table: RankTable, tree: TreeBuffers, node: Struct, column: int, work: Workspace
) -> int:
    """Put the places of the node's non-zero rows in `keys`, and their ranks in `tile`.

    It reads the column or looks in each row, whichever is shorter. Returns how many.
    """
    first, end = table.column_starts[column], table.column_starts[column + 1]
    start, size, found = node.start, node.end - node.start, 0
    if end - first > 8 * size:
        for i in range(size):
            row = signed(tree.rows[start + i])
            at = position(
                table.row_columns,
                table.row_starts[row],
                table.row_starts[row + 1],
                signed(column),
            )
            if at >= 0:
                work.keys[found], work.tile[found] = i, table.row_ranks[at]
                found += 1
        return found
    for at in range(first, end):
        row = table.column_rows[unsigned(at)]
        place = signed(tree.places[unsigned(row)]) - start
        if unsigned(place) < unsigned(size) and tree.rows[unsigned(start + place)] == row:
            work.keys[found], work.tile[found] = place, table.column_ranks[unsigned(at)]
            found += 1
    return found


@subroutine(inline="llvm")
def sparse_key(rank: int, reach: int, ordering: int) -> int:
    """Ordering 0 rises from the most negative value; 1 falls from the most positive.

    A zero's key is `reach` in both, so the entries below it cover every cut.
    """
    return reach + (1 - 2 * ordering) * int(np.int32(rank))
