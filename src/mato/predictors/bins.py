"""Replace each value by the number of its bin, a byte. Boosted trees grow and score on these."""

from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Bytes, Flags, Floats, Ints, Ints32
from mato.core.hints import unsigned
from mato.core.jit import kernel, subroutine
from mato.core.vectors import LANES, load, repeated, store, where

BLANK_BIN = 0  # also holds the categories that have no bin of their own
MAX_BINS = 255  # besides the blanks' one
_BLOCK = 256  # rows that stay in cache while their columns are read one by one
_COUNTED_BITS = 4  # a bin's top bits come sooner from comparing a vector of values with 15 edges


class Bins(NamedTuple):
    """Feature f has the bins 1, 2, …, one for each of `edges[starts[f] : starts[f + 1]]`.

    A number's edge is the largest value of its bin, and the last edge is infinite. A category's
    edge is its code. A feature with no edges is not used.
    """

    starts: Ints
    edges: Floats
    is_category: Flags
    zero_bins: Bytes  # the bin of 0, which is what an absent sparse entry means
    lines: Ints32  # each feature's row in a table of bins, or -1 if it has none

    @classmethod
    def of(cls, starts: Ints, edges: Floats, is_category: Flags, in_table: Flags) -> Bins:
        features = np.repeat(np.arange(len(in_table)), np.diff(starts))
        below_zero = np.bincount(features[edges < 0], minlength=len(in_table))
        has_zero = np.bincount(features[edges == 0], minlength=len(in_table)) > 0
        zero_bins = np.where(is_category & ~has_zero, BLANK_BIN, 1 + below_zero)
        lines = np.where(in_table, np.cumsum(in_table) - 1, -1)
        return cls(starts, edges, is_category, zero_bins.astype(np.uint8), lines.astype(np.int32))


@subroutine
def _find_bins(bins: Bins, feature: int, values: Floats, found: Bytes, room: Floats) -> None:
    """Binary searches in step with each other, so that none waits for its own last load. The
    edges are padded to a power of two, so that each step sets one bit, without a branch.

    `values` is read in whole vectors, so there must be room after it.
    """
    edges, counts = room[0], room[1]
    own, bits = bins.edges[bins.starts[feature] : bins.starts[feature + 1]], 0
    while 1 << bits < len(own):
        bits += 1
    for i in range(len(own)):
        edges[i] = own[i]
    for i in range(len(own), 1 << bits):
        edges[unsigned(i)] = np.inf
    rest = max(0, bits - _COUNTED_BITS)
    for first in range(0, len(values), LANES):
        some, count = load(values, first), repeated(0)
        for probe in range((1 << rest) - 1, min(len(own), (1 << bits) - 1), 1 << rest):
            count += where(edges[unsigned(probe)] < some, 1 << rest, 0)
        store(counts, first, count)
    for i in range(len(values)):
        found[i] = np.int32(counts[i])
    for bit in range(rest - 1, -1, -1):
        probes = edges[(1 << bit) - 1 :]
        for i in range(len(values)):
            found[i] |= (probes[found[i]] < values[i]) << bit
    if bins.is_category[feature]:
        for i in range(len(values)):
            is_known = (found[i] < len(own)) & (edges[found[i]] == values[i])
            found[i] = (found[i] + 1) * is_known
    else:
        for i in range(len(values)):
            found[i] = (found[i] + 1) * (values[i] == values[i])


@kernel
def bin_dense(dense: Array, bins: Bins, table: Bytes, at: int) -> None:
    """Write the rows' bins into the columns of `table` from `at` on, as if no sparse entry
    were present."""
    values, room = np.zeros(_BLOCK), np.empty((2, _BLOCK))
    for first in range(0, len(dense), _BLOCK):
        rows = dense[first : first + _BLOCK]
        for feature in range(min(dense.shape[1], len(bins.lines))):
            if bins.lines[feature] >= 0:
                for i in range(len(rows)):
                    values[i] = rows[i, feature]
                found = table[bins.lines[feature]][at + first :]
                _find_bins(bins, feature, values[: len(rows)], found, room)
    for feature in range(dense.shape[1], len(bins.lines)):
        if bins.lines[feature] >= 0:
            found, zero = table[bins.lines[feature]][at:], bins.zero_bins[feature]
            for i in range(len(dense)):
                found[i] = zero


@kernel
def bin_sparse(
    indptr: Ints, indices: Ints32, data: Array, dense_width: int, bins: Bins, table: Bytes, at: int
) -> Bytes:
    """Put the sparse entries into the table that `bin_dense` has filled. Returns the bin of
    every entry, since the table may leave out some features."""
    value, room = np.zeros(LANES), np.empty((2, _BLOCK))
    found = np.empty(indptr[-1] - indptr[0], np.uint8)
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            feature, place = dense_width + indices[unsigned(entry)], entry - indptr[0]
            found[place], value[0] = BLANK_BIN, data[unsigned(entry)]
            if feature < len(bins.lines) and bins.starts[feature] < bins.starts[feature + 1]:
                _find_bins(bins, feature, value[:1], found[place:], room)
                if bins.lines[feature] >= 0:
                    table[bins.lines[feature], at + row] = found[place]
    return found
