"""Replace each value by its rank in its column. A split needs nothing but order."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mato.core import threads
from mato.core.arrays import Array, Flags, Floats, Ints, Ints32
from mato.core.errors import MatoError
from mato.core.jit import kernel
from mato.core.matrix import Matrix
from mato.learners.trees.growing.state import BLANK, MOST_BINS, RankTable

DENSE_SHARE = 1 / 8  # a sparse column fuller than this is quicker to search as a dense one
_ALL_BUT_SIGN, _INFINITY = 2**63 - 1, 0x7FF << 52  # a float64's bits; NaN's are above infinity's


class Ranked(NamedTuple):
    table: RankTable
    sources: Ints32  # each of the table's features, as the matrix numbers it
    medians: Floats  # of each of the table's features; NaN if it has blanks
    levels: int  # of the largest category


def rank(X: Matrix, categorical: Sequence[int], *, tried: int) -> Ranked:
    """`tried` is how many features a node will look at, which decides the layout."""
    is_category = np.zeros(X.width, bool)
    is_category[list(categorical)] = True
    is_dense = np.arange(X.width) < X.dense_width
    moved = rest = None
    if X.sparse_width:
        block, full = X.csr(), is_dense[X.dense_width :]
        full |= np.bincount(block.indices, minlength=X.sparse_width) > DENSE_SHARE * len(X)
        full |= is_category[X.dense_width :]
        full[block.indices[np.isnan(block.data)]] = True
        moved, rest = block[:, full].tocsc(), block[:, ~full]
    sources = np.argsort(~is_dense, kind="stable").astype(np.int32)
    is_category, width = is_category[sources], int(is_dense.sum())
    ranks, medians = np.empty((width, len(X)), np.uint32), np.zeros(X.width)

    def rank_some(some: slice) -> None:
        values = np.array(X.dense[:, some].T, np.float64, order="C")
        if moved is not None and some.stop > X.dense_width:
            beyond = slice(max(0, some.start - X.dense_width), some.stop - X.dense_width)
            values = np.vstack([values, moved[:, beyond].T.toarray()])
        require_codes(values[is_category[some]])
        for first in range(0, len(values), at_once):
            few = slice(first, first + at_once)
            _rank_columns(*_sorted(values[few]), ranks[some][few], medians[some][few])

    at_once = max(1, (1 << 15) // len(X))
    together = max(min(8, width // 2, (1 << 23) // len(X)), at_once)
    threads.run(rank_some, threads.spans(width, together))
    distinct = ranks.max(axis=1).astype(np.int64)
    levels = int(distinct[is_category[:width]].max(initial=0))
    # By row, one cache line serves several of the features tried, unless they are far apart.
    by_row = 32 * tried >= width
    table = RankTable(
        _by_row(ranks) if by_row else ranks.ravel(),
        width if by_row else 1,
        1 if by_row else len(X),
        width,
        is_category,
        distinct <= max(MOST_BINS, len(X) // 2),
        (ranks.min(axis=1) != BLANK) & ~is_category[:width],
        *_rank_sparse(rest),
    )
    return Ranked(table, sources, medians, levels)


def require_codes(values: Floats) -> None:
    if values.size and ((values < 0) | (values >= 2**31) | (values > np.floor(values))).any():
        raise MatoError("A categorical feature must hold the codes 0, 1, 2, ... or blanks.")


def _by_row(ranks: Array) -> Array:
    turned = np.empty(ranks.shape[::-1], np.uint32)

    def turn(rows: slice) -> None:
        turned[rows] = ranks[:, rows].T

    threads.run(turn, threads.spans(len(turned), max(16, (1 << 17) // max(1, len(ranks)))))
    return turned.ravel()


def _sorted(values: Floats) -> tuple[Floats, Ints]:
    """Each line in order, with NaN last, and where its values came from.

    `sort` is several times faster than `argsort`, so a value's position replaces its last bits.
    The few neighbours that this leaves out of order are nearly free for a merge sort.
    """
    places = (1 << (values.shape[1] - 1).bit_length()) - 1
    order = _tagged(values.view(np.int64), places)
    order.sort(axis=1)
    ordered, in_order = _untagged(order, places, values)
    for line in np.flatnonzero(~in_order):
        better = np.argsort(ordered[line], kind="stable")
        ordered[line], order[line] = ordered[line, better], order[line, better]
    return ordered, order


@kernel
def _tagged(bits: Ints, places: int) -> Ints:
    """Integers in the same order as the floats with these bits, which end in their position."""
    tagged = np.empty(bits.shape, np.int64)
    for line in range(len(bits)):
        for i in range(bits.shape[1]):
            size = bits[line, i] & _ALL_BUT_SIGN
            is_negative = (bits[line, i] < 0) & (size <= _INFINITY)
            tagged[line, i] = (-size if is_negative else size) & ~places | i
    return tagged


@kernel
def _untagged(order: Ints, places: int, values: Floats) -> tuple[Floats, Flags]:
    ordered, in_order = np.empty(values.shape), np.empty(len(values), np.bool_)
    for line in range(len(values)):
        previous, faults = -np.inf, 0
        for i in range(values.shape[1]):
            order[line, i] &= places
            ordered[line, i] = value = values[line, np.uint64(order[line, i])]
            previous, faults = value, faults + (value < previous)
        in_order[line] = faults == 0
    return ordered, in_order


@kernel
def _rank_columns(ordered: Floats, order: Ints, ranks: Array, medians: Floats) -> None:
    """Equal values share a rank, counted from 1."""
    count = ordered.shape[1]
    for j in range(len(ordered)):
        distinct, previous = 0, np.nan
        for i in range(count):
            value = ordered[j, i]
            distinct, previous = distinct + (value != previous), value
            ranks[j, np.uint64(order[j, i])] = distinct if value == value else BLANK
        middle = ordered[j, (count - 1) // 2] / 2 + ordered[j, count // 2] / 2
        medians[j] = middle if previous == previous else np.nan


def _rank_sparse(block: Any) -> tuple[Ints, Ints32, Ints32, Ints, Ints32, Ints32, Ints32 | None]:
    if block is None:
        starts, none = np.zeros(1, np.int64), np.empty(0, np.int32)
        return starts, none, none, starts, none, none, None
    block.eliminate_zeros()
    block.sort_indices()
    columns, values = block.indices.astype(np.int32), block.data.astype(np.float64)
    ranks, reach = np.empty(len(values), np.int32), np.zeros(block.shape[1], np.int32)
    _rank_entries(values, columns, np.argsort(np.abs(values)), ranks, reach, np.zeros(len(reach)))
    turned = sparse.csr_array((ranks, columns, block.indptr), shape=block.shape).tocsc()
    by_column = turned.indptr.astype(np.int64), turned.indices.astype(np.int32), turned.data
    return block.indptr.astype(np.int64), columns, ranks, *by_column, reach


@kernel
def _rank_entries(
    values: Floats, columns: Ints32, order: Ints, ranks: Ints32, reach: Ints32, previous: Floats
) -> None:
    """Rank each entry by its size within its column, and give the rank its sign."""
    for entry in order:
        column, size = columns[entry], abs(values[entry])
        reach[column] += size != previous[column]
        previous[column] = size
        ranks[entry] = reach[column] if values[entry] > 0 else -reach[column]
