"""Find a cut by summing the rows that share a key: O(rows + keys), with no sorting.

Keys run from 0 to `top`, and both ends are in use. A search returns the gain and the cut, or
a cut of -1 if none beats the best so far.
"""

from mato.learners.growing.compiling import outline, step, unsigned, vector_step
from mato.learners.growing.impurity import purity, term
from mato.learners.growing.state import Struct, Work


@outline
def histogram_pays(work: Work, search: Struct, top: int) -> bool:
    """Whether reading every bin costs less than sorting the rows."""
    fits = (top + 1) * max(2, search.present) <= len(work.sums)
    return fits and top * (search.present + 3) < 12 * search.size + 64


@outline
def cut_by_histogram(work: Work, search: Struct, top: int) -> tuple[float, int]:
    first, end = _allowed_cuts(work, search, top)
    if search.present:
        return _cut_classes(work, search, top, first, end)
    return _cut_numbers(work, search, top, first, end)


@step
def _allowed_cuts(work: Work, search: Struct, top: int) -> tuple[int, int]:
    """The range of cuts that leave enough rows on both sides."""
    if search.min_leaf == 1:
        return 0, top
    counts = work.counts
    for key in range(top + 1):
        counts[key] = 0
    for i in range(search.size):
        counts[work.keys[i]] += 1
    first = end = rows = 0
    for key in range(top):
        rows += counts[key]
        first += rows < search.min_leaf
        end += search.size - rows >= search.min_leaf
    return first, end


@step
def _cut_numbers(work: Work, search: Struct, top: int, first: int, end: int) -> tuple[float, int]:
    """With residuals S on the left, squared error falls by S²·W / (W_left·W_right)."""
    sums, keys, weight, lightest = work.sums, work.keys, search.weight, search.lightest
    for i in range(search.size):
        cell, row_weight, residual = 2 * int(keys[i]), work.weights[i], work.residuals[i]
        sums[unsigned(cell)] += row_weight
        sums[unsigned(cell + 1)] += residual
    unit = weight * search.scale
    bar, margin = (search.gain + search.tolerance) / unit, search.tolerance / unit
    best, cut, left, moved = 0.0, -1, 0.0, 0.0
    for key in range(top + 1):
        left += sums[unsigned(2 * key)]
        moved += sums[unsigned(2 * key + 1)]
        sums[unsigned(2 * key)] = sums[unsigned(2 * key + 1)] = 0.0
        balance = left * (weight - left)
        # Cross-multiplied, so that only a new best costs a division.
        if (
            moved * moved > bar * balance
            and first <= key < end
            and min(left, weight - left) >= lightest
        ):
            best, cut = moved * moved / balance, key
            bar = best + margin
    return best * unit, cut


@vector_step
def _cut_classes(work: Work, search: Struct, top: int, first: int, end: int) -> tuple[float, int]:
    sums, lefts, totals, logs = work.sums, work.lefts, work.totals, work.logs
    present, entropy, weight = search.present, search.entropy, search.weight
    for i in range(search.size):
        sums[unsigned(work.keys[i] * present + work.labels[i])] += work.weights[i]
    for k in range(present):
        lefts[k] = 0.0
    best, cut = search.gain, -1
    for key in range(top + 1):
        left = left_terms = right_terms = 0.0
        for k in range(present):
            cell = unsigned(key * present + k)
            share, rest = lefts[k] + sums[cell], totals[k] - lefts[k] - sums[cell]
            lefts[k], sums[cell] = share, 0.0
            left += share
            left_terms += share * share
            right_terms += rest * rest
        if not (first <= key < end and min(left, weight - left) >= search.lightest):
            continue
        if entropy:  # apart, so that the loop above vectorises
            left_terms = right_terms = 0.0
            for k in range(present):
                left_terms += term(lefts[k], True, logs)
                right_terms += term(totals[k] - lefts[k], True, logs)
        gain = purity(left_terms, left, entropy, logs) - search.purity
        gain += purity(right_terms, weight - left, entropy, logs)
        if gain > best + search.tolerance:
            best, cut = gain, key
    return best, cut
