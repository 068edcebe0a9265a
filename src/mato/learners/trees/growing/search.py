"""Draw features at random, and keep the best split among them.

Numba compiles nothing past a return that an argument of None makes certain. So dense rows do not
wait for the sparse search to compile, nor extra trees for the search of every cut.
"""

import numpy as np

from mato.core.arrays import Array, Floats, Ints32
from mato.core.hints import signed, unsigned
from mato.core.jit import subroutine
from mato.core.random import draw
from mato.learners.trees.growing.histogram import (
    cost_by_bins,
    cost_by_rows,
    cut_at,
    cut_by_bins,
    cut_by_rows,
)
from mato.learners.trees.growing.keys import (
    blank_keys,
    category_keys,
    extent,
    shift_for,
    sparse_entries,
    sparse_key,
)
from mato.learners.trees.growing.state import BATCH, LEAF, RankTable, Struct, TreeBuffers, Workspace
from mato.learners.trees.growing.sweep import PLACE, cut_by_sweep

_FEW_ROWS = 16  # so few that finding their range would cost more than it saves
_LARGEST_TILE = 1 << 24  # a batch is the least work between looks at Ctrl-C


@subroutine(inline="llvm")
def random_below(search: Struct, end: int) -> int:
    search.random, number = draw(search.random, end)
    return number


@subroutine(inline="numba")
def begin(
    table: RankTable, tree: TreeBuffers, node: Struct, work: Workspace, search: Struct
) -> None:
    search.begun, search.gain, search.feature = True, -np.inf, LEAF
    search.drawn, search.pool_end = 0, search.features
    search.quota = min(search.max_features, search.features)
    _begin_sparse(table.reach, table, tree, node, work, search)


@subroutine
def _begin_sparse(
    reach: Ints32 | None,
    table: RankTable,
    tree: TreeBuffers,
    node: Struct,
    work: Workspace,
    search: Struct,
) -> None:
    """Note the rows' places. If the rows hold few entries, draw from their columns alone."""
    if reach is None:
        return
    for place in range(node.start, node.end):
        tree.places[tree.rows[place]] = place
    width, entries = len(table.is_category), len(table.row_ranks)
    if search.size * entries / len(tree.places) > search.quota * (8 + entries / len(reach)):
        return
    pool, end = work.pool, width + table.dense_width
    for feature in range(table.dense_width):
        pool[width + feature] = feature
    for row in tree.rows[node.start : node.end]:
        for column in table.row_columns[table.row_starts[row] : table.row_starts[row + 1]]:
            if work.numbers[column] < 0:
                work.numbers[column], pool[end] = 0, table.dense_width + column
                end += 1
    for feature in pool[width + table.dense_width : end]:
        work.numbers[feature - table.dense_width] = -1
    # Each keeps the chance of being drawn that it had among all features.
    quota = (search.quota * (end - width) + random_below(search, width)) // width
    search.drawn, search.quota, search.pool_end = width, width + quota, end


@subroutine(inline="llvm")
def finished(node: Struct, search: Struct) -> bool:
    """The draw runs past its quota until some split is found, and ends at a perfect one."""
    enough = search.drawn >= search.quota and search.feature != LEAF
    perfect = search.gain >= node.impurity - search.tolerance
    return enough or perfect or search.drawn >= search.pool_end


@subroutine(inline="numba")
def try_features(
    table: RankTable, tree: TreeBuffers, node: Struct, work: Workspace, search: Struct
) -> int:
    """Draw a batch of features and try them. Returns a measure of the effort."""
    pool, size, first = work.pool, search.size, search.drawn
    # Any split of two rows is perfect, so the first feature usually ends their search.
    count = 1 if size == 2 and not search.random_cuts else max(1, min(BATCH, search.quota - first))
    if count * size > _LARGEST_TILE:
        count = max(1, _LARGEST_TILE // size)
    dense, effort = signed(0), 0
    for i in range(first, first + count):  # a partial shuffle, with the dense ones in front
        j = unsigned(i + random_below(search, search.pool_end - i))
        feature, pool[j] = pool[j], pool[unsigned(i)]
        if feature < table.dense_width:
            pool[unsigned(i)], pool[unsigned(first + dense)] = (
                pool[unsigned(first + dense)],
                feature,
            )
            work.offsets[unsigned(dense)] = feature * table.feature_stride
            dense += 1
        else:
            pool[unsigned(i)] = feature
    search.drawn, search.tiled = search.drawn + count, -1
    fetch(table, tree.rows[node.start : node.end], dense, work)
    for i in range(count):
        feature = signed(pool[unsigned(first + i)])
        if i < dense:
            ranks = work.tile[i * size : (i + 1) * size]
            effort += size * _try_dense(table, ranks, feature, work, search)
            search.tiled = i * size if search.feature == feature else search.tiled
        else:
            search.tiled = -1
            effort += _try_sparse(table.reach, table, tree, node, feature, work, search)
        if search.gain >= node.impurity - search.tolerance:
            break
    return effort + 16 * count


@subroutine(inline="llvm")
def fetch(table: RankTable, rows: Array, features: int, work: Workspace) -> None:
    """Copy the rows' ranks at `work.offsets` into the tile, one feature after another."""
    size = len(rows)
    for first in range(0, size, 128):  # few enough rows to stay in cache for the next feature
        some = rows[first : first + 128]
        for j in range(features):
            offset, into = work.offsets[j], j * size + first
            for i in range(len(some)):
                cell = unsigned(some[i] * table.row_stride + offset)
                work.tile[unsigned(into + i)] = table.ranks[cell]


@subroutine(inline="numba")
def _try_dense(
    table: RankTable, ranks: Array, feature: int, work: Workspace, search: Struct
) -> int:
    """Returns how many passes over the rows it took."""
    low, high, blanks, shift = 0, PLACE, False, 0
    if search.size > _FEW_ROWS or search.random_cuts or not table.is_plain[feature]:
        low, high, blanks = extent(ranks)
        if high < low or (high == low and not blanks):
            return 1
        shift = shift_for(table, feature, high - low, search)
    first, end, is_category = 0, 1 + blanks, table.is_category[feature]
    if is_category:  # a forest orders by one class, drawn as often as it occurs
        drawn = work.labels[random_below(search, search.size)] if search.present else 0
        first, end = (0, max(1, search.present)) if search.exact else (drawn, drawn + 1)
    elif blanks and search.random_cuts:
        first = random_below(search, signed(2))
        end = first + 1
    for ordering in range(first, end):
        keys, bounds = work.keys[: search.size], (low, high, shift)
        if is_category:
            bounds = 0, category_keys(ranks, ordering, work, search), 0
        elif blanks:
            bounds = 0, blank_keys(ranks, low, high, shift, ordering, keys), 0
        else:
            keys = ranks
        if search.random_cuts:
            cut = bounds[0] + random_below(search, bounds[1] - bounds[0])
            gain, cut = cut_at(keys, cut, work, search)
        else:
            gain, cut = _best_cut(work.levels, keys, bounds[0], bounds[1], bounds[2], work, search)
        if cut >= 0:
            search.gain, search.feature, search.ordering, search.cut = gain, feature, ordering, cut
    return end - first


@subroutine(inline="llvm")
def _best_cut(
    levels: Floats | None,
    keys: Array,
    low: int,
    high: int,
    shift: int,
    work: Workspace,
    search: Struct,
) -> tuple[float, int]:
    """By the cheapest method. The cut is -1 if none beats the best so far."""
    if levels is None:
        return 0.0, -1
    by_bins = cost_by_bins(work, search, (high - low) >> shift)
    by_sweep = (24 if search.present else 16) * search.size + 100
    if search.size <= _FEW_ROWS or cost_by_rows(search, high - low) <= min(by_bins, by_sweep):
        return cut_by_rows(levels, keys, low, high, work, search)
    if by_bins <= by_sweep:
        return cut_by_bins(keys, low, high, shift, work, search)
    for i in range(len(keys)):
        work.items[i] = (keys[i] - low) << 32 | i
    gain, cut = cut_by_sweep(work, search, len(keys), high - low)
    return gain, cut + low if cut >= 0 else cut


@subroutine(inline="llvm")
def _try_sparse(
    reaches: Ints32 | None,
    table: RankTable,
    tree: TreeBuffers,
    node: Struct,
    feature: int,
    work: Workspace,
    search: Struct,
) -> int:
    """Returns how many entries it may have read."""
    if reaches is None:
        return 0
    column = feature - table.dense_width
    found, reach = sparse_entries(table, tree, node, column, work), signed(reaches[column])
    for ordering in range(2):
        count = signed(0)
        for i in range(found):
            key = sparse_key(work.tile[i], reach, ordering)
            work.items[unsigned(count)] = key << 32 | work.keys[i]
            count += key < reach
        if search.random_cuts and count:
            count = _keep_to_random_cut(work.items[:count], reach, search)
        if count < search.min_leaf:
            continue
        gain, cut = cut_by_sweep(work, search, count, reach)
        if cut >= 0:
            search.gain, search.feature, search.ordering, search.cut = gain, feature, ordering, cut
    return min(8 * search.size, table.column_starts[column + 1] - table.column_starts[column])


@subroutine
def _keep_to_random_cut(items: Array, reach: int, search: Struct) -> int:
    """Draw a cut, and keep the items up to it under its key, so that a sweep tries no other."""
    low, high, kept = reach, reach if len(items) < search.size else 0, 0
    for item in items:
        low, high = min(low, item >> 32), max(high, item >> 32)
    cut = low + random_below(search, high - low)
    for item in items:
        items[kept] = cut << 32 | item & PLACE
        kept += item >> 32 <= cut
    return kept
