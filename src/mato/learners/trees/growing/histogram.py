"""Find a cut with no sorting: sum what lies left of eight cuts at a time, and score them together.

Many rows are first summed into bins, by key. A few are held against each cut directly. Keys run
from `low` to `high`. A search returns the gain and the cut, or a cut of -1 if none beats the best
so far. Costs are rough counts of processor cycles.
"""

import numpy as np

from mato.core.arrays import Array, Floats
from mato.core.hints import signed, unsigned
from mato.core.jit import subroutine
from mato.core.vectors import (
    LANES,
    Vector,
    cumulative,
    lane_numbers,
    largest,
    load,
    repeated,
    smallest,
    store,
    total,
    where,
    within,
)
from mato.learners.trees.growing.impurity import purity, term
from mato.learners.trees.growing.state import Struct, Workspace


@subroutine(inline="llvm")
def cost_by_rows(search: Struct, span: int) -> int:
    vectors = (min(search.size, span) + LANES - 1) >> 3
    return vectors * ((3 if search.present else 2) * search.size + 3 * search.present + 16)


@subroutine(inline="llvm")
def cost_by_bins(work: Workspace, search: Struct, top: int) -> int:
    vectors, sums = (top >> 3) + 1, max(2, search.present)
    cost = 3 * search.size + vectors * (10 + (64 if search.entropy else 8) * sums) + 30
    return cost if vectors * LANES * sums <= len(work.sums) else 1 << 62


@subroutine(inline="numba")
def cut_by_rows(
    levels: Floats, keys: Array, low: int, high: int, work: Workspace, search: Struct
) -> tuple[float, int]:
    """The cuts are the rows' own keys or, if those are more, every key in the range."""
    size, lefts, weights = search.size, work.lefts, work.weights
    for i in range(0, size, LANES):
        store(levels, i, load(keys, i))
    count, best = min(size, high - low), repeated(-np.inf)
    for first in range(0, count, LANES):
        cuts = load(keys, first) if count == size else lane_numbers() + (low + first)
        rows = repeated(0)
        if search.present:
            for k in range(search.present):
                store(lefts, k * LANES, repeated(0))
            for i in range(size):
                is_left, cell = levels[i] <= cuts, work.labels[i] * LANES
                rows = where(is_left, rows + 1, rows)
                store(lefts, cell, load(lefts, cell) + where(is_left, weights[i], 0))
        else:
            left = moved = repeated(0)
            for i in range(size):
                is_left = levels[i] <= cuts
                rows = where(is_left, rows + 1, rows)
                left = where(is_left, left + weights[i], left)
                moved = where(is_left, moved + work.residuals[i], moved)
            store(lefts, 0, left)
            store(lefts, LANES, moved)
        allowed = (search.min_leaf <= rows) & (rows <= size - search.min_leaf)
        best = _score_cuts(cuts, allowed & within(first, count), first, best, work, search)
    return _best_scored(best, count, work, search)


@subroutine(inline="numba")
def cut_at(keys: Array, cut: int, work: Workspace, search: Struct) -> tuple[float, int]:
    """Try one cut only, in the first lane."""
    lefts, rows = work.lefts, 0
    if search.present:
        for k in range(search.present):
            store(lefts, k * LANES, repeated(0))
        for i in range(len(keys)):
            is_right = signed(keys[i] > cut)  # those rows go to the second lane, without a branch
            lefts[unsigned(work.labels[i] * LANES + is_right)] += work.weights[i]
            rows += 1 - is_right
    else:
        counted = left = moved = repeated(0)
        for i in range(0, len(keys), LANES):
            are_left = within(i, len(keys)) & (load(keys, i) <= cut)
            counted += where(are_left, 1, 0)
            left += where(are_left, load(work.weights, i), 0)
            moved += where(are_left, load(work.residuals, i), 0)
        store(lefts, 0, repeated(total(left)))
        store(lefts, LANES, repeated(total(moved)))
        rows = int(total(counted))
    allowed = within(0, signed(search.min_leaf <= rows <= search.size - search.min_leaf))
    gain = largest(_score_cuts(repeated(cut), allowed, signed(0), repeated(-np.inf), work, search))
    return gain, cut if gain > search.gain + search.tolerance else -1


@subroutine(inline="numba")
def cut_by_bins(
    keys: Array, low: int, high: int, shift: int, work: Workspace, search: Struct
) -> tuple[float, int]:
    """A bin holds 2^shift keys, and the cuts are the bins' ends."""
    sums, lefts, top = work.sums, work.lefts, (high - low) >> shift
    bins, kinds = (top | LANES - 1) + 1, max(2, search.present)
    if search.present:
        for i in range(len(keys)):
            sums[unsigned(work.labels[i] * bins + ((keys[i] - low) >> shift))] += work.weights[i]
    else:
        for i in range(len(keys)):
            cell, weight, residual = (keys[i] - low) >> shift, work.weights[i], work.residuals[i]
            sums[unsigned(cell)] += weight
            sums[unsigned(bins + cell)] += residual
    least, end = _allowed_bins(keys, low, shift, top, work.counts, search.min_leaf)
    for k in range(kinds):
        store(lefts, k * LANES, repeated(0))
    best = repeated(-np.inf)
    for first in range(0, bins, LANES):
        for k in range(kinds):
            before = lefts[unsigned(k * LANES + LANES - 1)]
            store(lefts, k * LANES, before + cumulative(load(sums, k * bins + first)))
            store(sums, k * bins + first, repeated(0))
        numbers = lane_numbers() + first
        cuts = (numbers + 1) * (1 << shift) + (low - 1)
        best = _score_cuts(cuts, (least <= numbers) & (numbers < end), first, best, work, search)
    return _best_scored(best, bins, work, search)


@subroutine(inline="llvm")
def _allowed_bins(
    keys: Array, low: int, shift: int, top: int, counts: Array, min_leaf: int
) -> tuple[int, int]:
    """The range of bins after which a cut leaves enough rows on both sides."""
    if min_leaf == 1:
        return 0, top
    for cell in range(top + 1):
        counts[cell] = 0
    for i in range(len(keys)):
        counts[unsigned((keys[i] - low) >> shift)] += 1
    least = end = rows = 0
    for cell in range(top):
        rows += counts[cell]
        least += rows < min_leaf
        end += len(keys) - rows >= min_leaf
    return least, end


@subroutine(inline="llvm")
def _score_cuts(
    cuts: Vector, allowed: Vector, first: int, best: Vector, work: Workspace, search: Struct
) -> Vector:
    """Note what eight cuts gain, from the sums in `work.lefts`. Returns each lane's best gain.

    With residuals S on the left, squared error falls by S²·W / (W_left·W_right).
    """
    lefts, weight = work.lefts, search.weight
    if not search.present:
        left, moved = load(lefts, 0), load(lefts, LANES)
        gain = moved * moved / (left * (weight - left)) * (weight * search.scale)
    else:
        left = left_terms = right_terms = repeated(0)
        for k in range(search.present):
            share = load(lefts, k * LANES)
            rest = work.totals[k] - share
            left += share
            left_terms += share * share
            right_terms += rest * rest
        gain = left_terms / left + right_terms / (weight - left) - search.purity
        if search.entropy:
            _entropy_gains(lefts, work.totals, work.logs, search, work.gains[first:])
            gain = load(work.gains, first)
    heavy = (search.min_child_weight <= left) & (search.min_child_weight <= weight - left)
    gain = where(allowed & heavy, gain, -np.inf)
    store(work.cuts, first, cuts)
    store(work.gains, first, gain)
    return where(best < gain, gain, best)


@subroutine
def _entropy_gains(lefts: Array, totals: Array, logs: Array, search: Struct, gains: Array) -> None:
    """Lane by lane, since the logarithms come from a table."""
    for lane in range(LANES):
        left = terms = 0.0
        for k in range(search.present):
            share = lefts[k * LANES + lane]
            left += share
            terms += term(share, True, logs) + term(totals[k] - share, True, logs)
        terms -= term(search.weight - left, True, logs)
        gains[lane] = purity(terms, left, True, logs) - search.purity


@subroutine(inline="llvm")
def _best_scored(best: Vector, count: int, work: Workspace, search: Struct) -> tuple[float, int]:
    """Of the cuts that tie for the best gain, the lowest."""
    gain = largest(best)
    if not gain > search.gain + search.tolerance:
        return gain, -1
    lowest = repeated(np.inf)
    for first in range(0, count, LANES):
        ties, cuts = gain - search.tolerance <= load(work.gains, first), load(work.cuts, first)
        lowest = where(ties & (cuts < lowest), cuts, lowest)
    return gain, int(smallest(lowest))
