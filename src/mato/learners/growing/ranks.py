"""Replace each value by its rank in its column. A split needs nothing but order."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints, Ints32
from mato.core.errors import MatoError
from mato.core.jit import kernel
from mato.core.matrix import Matrix
from mato.learners.growing.state import BLANK, MOST_BINS, Table

_DENSE_SHARE = 1 / 8  # a sparse column fuller than this is quicker to search as a dense one


class Ranked(NamedTuple):
    table: Table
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
        full |= np.bincount(block.indices, minlength=X.sparse_width) > _DENSE_SHARE * len(X)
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
        _require_codes(values[is_category[some]])
        order = np.argsort(np.fmin(values, np.inf), axis=1)  # NaN would slow the sort tenfold
        _rank_columns(values, order, ranks[some], medians[some])

    together = max(min(8, width // 2, (1 << 23) // len(X)), (1 << 15) // len(X))
    threads.run(rank_some, threads.spans(width, together))
    distinct = ranks.max(axis=1).astype(np.int64)
    levels = int(distinct[is_category[:width]].max(initial=0))
    # By row, one cache line serves several of the features tried, unless they are far apart.
    by_row = 32 * tried >= width
    table = Table(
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


def _require_codes(values: Floats) -> None:
    if values.size and ((values < 0) | (values >= 2**31) | (values > np.floor(values))).any():
        raise MatoError("A categorical feature must hold the codes 0, 1, 2, ... or blanks.")


def _by_row(ranks: Array) -> Array:
    turned = np.empty(ranks.shape[::-1], np.uint32)

    def turn(rows: slice) -> None:
        turned[rows] = ranks[:, rows].T

    threads.run(turn, threads.spans(len(turned), max(16, (1 << 17) // max(1, len(ranks)))))
    return turned.ravel()


@kernel
def _rank_columns(values: Floats, order: Ints, ranks: Array, medians: Floats) -> None:
    """Equal values share a rank, counted from 1."""
    for j in range(len(values)):
        filled, distinct, previous = 0, 0, np.nan
        for row in order[j]:
            value = values[j, row]
            ranks[j, row] = BLANK
            if value == value:
                distinct += value != previous
                ranks[j, row], order[j, filled] = distinct, row
                filled, previous = filled + 1, value
        middle = values[j, order[j, (filled - 1) // 2]] / 2 + values[j, order[j, filled // 2]] / 2
        medians[j] = middle if filled == order.shape[1] else np.nan


def _rank_sparse(block: Any) -> tuple[Ints, Ints32, Ints32, Ints, Ints32, Ints32, Ints32]:
    if block is None:
        starts, none = np.zeros(1, np.int64), np.empty(0, np.int32)
        return starts, none, none, starts, none, none, none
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
