"""Find a cut by sorting rows by key and moving them across one at a time: O(1) a row.

An item is key << 32 | the row's place in its node. Rows that have no item stay on the far
side, which is how a sparse column's zeros go untouched.
"""

import numpy as np

from mato.core.arrays import Array
from mato.core.hints import unsigned
from mato.core.jit import subroutine
from mato.learners.trees.growing.impurity import purity, term
from mato.learners.trees.growing.state import DIGIT_BITS, Struct, Workspace

PLACE = (1 << 32) - 1


@subroutine(inline="llvm")
def bit_length(number: int) -> int:
    return int(np.float64(2 * number + 1).view(np.int64) >> 52) - 1023  # the float's exponent


@subroutine
def sort_items(items: Array, counts: Array, count: int, top: int) -> int:
    """Sort items[:count], whose keys reach `top`, between there and items[count:2·count].

    Returns where they ended up. No branch depends on a key, so none is mispredicted.
    """
    bits, widest = bit_length(top), min(DIGIT_BITS, max(5, bit_length(count)))
    passes = 1
    while passes * widest < bits:
        passes += 1
    if count <= 6 * passes:  # an item's place is the number of smaller ones
        for i in range(count):
            place = count
            for j in range(count):
                place += items[j] < items[i]
            items[unsigned(place)] = items[i]
        return count
    source, target, width = 0, count, (bits + passes - 1) // passes
    mask = (1 << width) - 1
    for done in range(passes):  # radix sort, lowest digit first
        shift = 32 + done * width
        for digit in range(mask + 1):
            counts[digit] = 0
        for i in range(count):
            counts[unsigned(items[unsigned(source + i)] >> shift & mask)] += 1
        place = target
        for digit in range(mask + 1):
            counts[digit], place = place, place + counts[digit]
        for i in range(count):
            item = items[unsigned(source + i)]
            bucket = unsigned(item >> shift & mask)
            place = counts[bucket]
            items[unsigned(place)], counts[bucket] = item, place + 1
        source, target = target, source
    return source


@subroutine(inline="numba")
def cut_by_sweep(work: Workspace, search: Struct, count: int, top: int) -> tuple[float, int]:
    """The gain and the cut, or a cut of -1 if none beats the best so far."""
    items = work.items[sort_items(work.items, work.counts, count, top) :]
    items[count] = (top + 1) << 32
    movable = min(count, search.size - search.min_leaf)
    if search.present:
        return _sweep_classes(work, search, items, movable)
    return _sweep_numbers(work, search, items, movable)


@subroutine(inline="llvm")
def _sweep_numbers(
    work: Workspace, search: Struct, items: Array, movable: int
) -> tuple[float, int]:
    """With residuals S on the left, squared error falls by S²·W / (W_left·W_right)."""
    weight, unit = search.weight, search.weight * search.scale
    bar, margin = (search.gain + search.tolerance) / unit, search.tolerance / unit
    best, cut, left, moved = 0.0, -1, 0.0, 0.0
    for i in range(movable):
        place, key = unsigned(items[i] & PLACE), items[i] >> 32
        left += work.weights[place]
        moved += work.residuals[place]
        balance = left * (weight - left)
        better = (moved * moved > bar * balance) & (key != items[unsigned(i + 1)] >> 32)
        if (
            better
            and i + 1 >= search.min_leaf
            and min(left, weight - left) >= search.min_child_weight
        ):
            best, cut = moved * moved / balance, key
            bar = best + margin
    return best * unit, cut


@subroutine(inline="llvm")
def _sweep_classes(
    work: Workspace, search: Struct, items: Array, movable: int
) -> tuple[float, int]:
    lefts, totals, logs = work.lefts, work.totals, work.logs
    entropy, weight, before = search.entropy, search.weight, search.purity
    left = left_terms = right_terms = 0.0
    for k in range(search.present):
        lefts[k] = 0.0
        right_terms += term(totals[k], entropy, logs)
    best, cut, margin = search.gain, -1, search.tolerance
    for i in range(movable):
        place, key = unsigned(items[i] & PLACE), items[i] >> 32
        k, row_weight = work.labels[place], work.weights[place]
        share, rest = lefts[k], totals[k] - lefts[k]
        lefts[k] = share + row_weight
        left += row_weight
        left_terms += term(share + row_weight, entropy, logs) - term(share, entropy, logs)
        right_terms += term(rest - row_weight, entropy, logs) - term(rest, entropy, logs)
        gain = purity(left_terms, left, entropy, logs) - before
        gain += purity(right_terms, weight - left, entropy, logs)
        better = (gain > best + margin) & (key != items[unsigned(i + 1)] >> 32)
        if (
            better
            and i + 1 >= search.min_leaf
            and min(left, weight - left) >= search.min_child_weight
        ):
            best, cut = gain, key
    return best, cut
