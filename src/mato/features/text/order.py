"""Terms in alphabetical order. UTF-8 sorts by byte as strings sort by code point."""

from itertools import pairwise

import numpy as np

from mato.core import threads
from mato.core.arrays import Bytes, Ints, Ints32, sealed
from mato.core.jit import kernel, subroutine
from mato.features.text.terms import Terms

_TASK = 1 << 15  # terms
_DIGITS = 7  # bytes in a sort key; its last bits say how many of them the term has


def alphabetical(terms: Terms) -> Ints:
    """The order that sorts distinct terms: by their first seven bytes, then ties by the next."""
    text, offsets = _arrays(terms)
    keys = _first_keys(text, offsets)
    order = np.argsort(keys)  # NumPy's sort is vectorised, and this round does most of the work
    keys = keys[order]
    cuts = np.searchsorted(keys, keys[::_TASK]).tolist()  # never inside a run of ties
    parts = [slice(*bounds) for bounds in pairwise([*cuts, len(keys)])]
    threads.run(lambda part: _break_ties(text, offsets, order[part], keys[part]), parts)
    return order


def is_alphabetical(terms: Terms) -> bool:
    return _ascends(*_arrays(terms))


def positions(terms: Terms, among: Terms) -> Ints32:
    """Where each term stands among others, or -1. Both are sorted, so one walk finds them all."""
    return _walk_together(*_arrays(terms), *_arrays(among))


def _arrays(terms: Terms) -> tuple[Bytes, Ints]:
    return sealed(terms.text), sealed(terms.offsets)


@subroutine
def _key(text: Bytes, start: int, stop: int) -> int:
    size, key = min(stop - start, _DIGITS), 0
    for k in range(_DIGITS):
        key = key << 8 | int(text[np.uint64(start + k)])
    beyond = 8 * (_DIGITS - size)
    return (key >> beyond << beyond) << 3 | size


@kernel
def _first_keys(text: Bytes, offsets: Ints) -> Ints:
    keys = np.empty(len(offsets) - 1, np.int64)
    for i in range(len(keys)):
        keys[i] = _key(text, offsets[i], offsets[i + 1])
    return keys


@kernel
def _break_ties(text: Bytes, offsets: Ints, order: Ints, keys: Ints) -> None:
    """Sort each run of equal keys by its next key, from left to right, until no run is left."""
    depths = np.zeros(len(order), np.int64)
    first = 0
    while first < len(order):
        last, depth = first + 1, depths[first]
        while last < len(order) and keys[last] == keys[first] and depths[last] == depth:
            last += 1
        if last - first == 1:
            first = last
            continue
        for i in range(first, last):
            depths[i] = depth + _DIGITS
            keys[i] = _key(text, offsets[order[i]] + depths[i], offsets[order[i] + 1])
        gap = last - first
        while gap > 1:  # Shell's sort: in place, and most runs are short
            gap = 1 if gap < 12 else (gap * 3 // 7) | 1
            for i in range(first + gap, last):
                key, term, j = keys[i], order[i], i
                while j - gap >= first and keys[j - gap] > key:
                    keys[j], order[j] = keys[j - gap], order[j - gap]
                    j -= gap
                keys[j], order[j] = key, term


@subroutine
def _compare(text: Bytes, start: int, stop: int, other: Bytes, begin: int, end: int) -> int:
    """Below 0 if the first term comes before the second, and 0 if they are the same."""
    for k in range(min(stop - start, end - begin)):
        left, right = text[np.uint64(start + k)], other[np.uint64(begin + k)]
        if left != right:
            return -1 if left < right else 1
    return (stop - start) - (end - begin)


@kernel
def _ascends(text: Bytes, offsets: Ints) -> bool:
    for i in range(1, len(offsets) - 1):
        if _compare(text, offsets[i - 1], offsets[i], text, offsets[i], offsets[i + 1]) >= 0:
            return False
    return True


@kernel
def _walk_together(text: Bytes, offsets: Ints, other: Bytes, bounds: Ints) -> Ints32:
    found = np.full(len(offsets) - 1, -1, np.int32)
    i = j = 0
    while i < len(found) and j < len(bounds) - 1:
        side = _compare(text, offsets[i], offsets[i + 1], other, bounds[j], bounds[j + 1])
        if side == 0:
            found[i] = j
        i, j = i + (side <= 0), j + (side >= 0)
    return found
