"""Draw features at random, and keep the best split among them."""

import numpy as np

from mato.core.arrays import Array
from mato.learners.growing.compiling import outline, routine, step, unsigned, whole
from mato.learners.growing.histogram import cut_by_histogram, histogram_pays
from mato.learners.growing.keys import (
    bins_for,
    category_keys,
    extent,
    number_keys,
    sparse_entries,
    sparse_key,
)
from mato.learners.growing.state import BATCH, LEAF, Sapling, Struct, Table, Work
from mato.learners.growing.sweep import cut_by_sweep

_LARGEST_TILE = 1 << 24  # a batch is the least work between looks at Ctrl-C
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


@step
def random_below(search: Struct, end: int) -> int:
    """The high half of Knuth's 64-bit congruential generator, scaled."""
    search.random = search.random * _MULTIPLIER + _INCREMENT
    return whole(search.random >> unsigned(32)) * end >> 32


@outline
def begin(table: Table, tree: Sapling, node: Struct, work: Work, search: Struct) -> None:
    search.begun, search.gain, search.feature = True, -1.0, LEAF
    search.drawn, search.pool_end = 0, search.features
    search.quota = min(search.max_features, search.features)
    if len(table.reach):
        _begin_sparse(table, tree, node, work, search)


@routine
def _begin_sparse(table: Table, tree: Sapling, node: Struct, work: Work, search: Struct) -> None:
    """Note the rows' places. If the rows hold few entries, draw from their columns alone."""
    for place in range(node.start, node.end):
        tree.places[tree.rows[place]] = place
    width, entries = len(table.is_category), len(table.row_ranks)
    if search.size * entries / len(tree.places) > search.quota * (8 + entries / len(table.reach)):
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


@step
def finished(node: Struct, search: Struct) -> bool:
    """The draw runs past its quota until some split is found, and ends at a perfect one."""
    enough = search.drawn >= search.quota and search.feature != LEAF
    perfect = search.gain >= node.impurity - search.tolerance
    return enough or perfect or search.drawn >= search.pool_end


@outline
def try_features(table: Table, tree: Sapling, node: Struct, work: Work, search: Struct) -> int:
    """Draw a batch of features and try them. Returns a measure of the effort."""
    pool, size, first = work.pool, search.size, search.drawn
    # Any split of two rows is perfect, so the first feature usually ends their search.
    count = 1 if size == 2 else max(1, min(BATCH, search.quota - first))
    if count * size > _LARGEST_TILE:
        count = max(1, _LARGEST_TILE // size)
    dense, effort = whole(0), 0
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
    search.drawn += count
    fetch(table, tree.rows[node.start : node.end], dense, work)
    for i in range(count):
        feature = whole(pool[unsigned(first + i)])
        if i < dense:
            ranks = work.tile[i * size : (i + 1) * size]
            effort += size * _try_dense(table, ranks, feature, work, search)
        else:
            effort += _try_sparse(table, tree, node, feature, work, search)
        if search.gain >= node.impurity - search.tolerance:
            break
    return effort + 16 * count


@step
def fetch(table: Table, rows: Array, features: int, work: Work) -> None:
    """Copy the rows' ranks at `work.offsets` into the tile, one feature after another."""
    size = len(rows)
    for first in range(0, size, 128):  # few enough rows to stay in cache for the next feature
        some = rows[first : first + 128]
        for j in range(features):
            offset, into = work.offsets[j], j * size + first
            for i in range(len(some)):
                cell = unsigned(some[i] * table.row_stride + offset)
                work.tile[unsigned(into + i)] = table.ranks[cell]


@outline
def _try_dense(table: Table, ranks: Array, feature: int, work: Work, search: Struct) -> int:
    """Returns how many passes over the rows it took."""
    low, high, blanks = extent(ranks)
    if high < low or (high == low and not blanks):
        return 1
    first, end, is_category = 0, 1 + blanks, table.is_category[feature]
    if is_category:  # a forest orders by one class, drawn as often as it occurs
        drawn = work.labels[random_below(search, search.size)] if search.present else 0
        first, end = (0, max(1, search.present)) if search.exact else (drawn, drawn + 1)
    for ordering in range(first, end):
        if is_category:
            top = category_keys(ranks, ordering, work, search)
        else:
            bins = bins_for(table, feature, search)
            top = number_keys(ranks, low, high, blanks, ordering, bins, work.keys)
        if histogram_pays(work, search, top):
            gain, cut = cut_by_histogram(work, search, top)
        else:
            for i in range(len(ranks)):
                work.items[i] = whole(work.keys[i]) << 32 | i
            gain, cut = cut_by_sweep(work, search, len(ranks), top)
        if cut >= 0:
            search.gain, search.feature, search.ordering, search.cut = gain, feature, ordering, cut
    return end - first


@outline
def _try_sparse(
    table: Table, tree: Sapling, node: Struct, feature: int, work: Work, search: Struct
) -> int:
    """Returns how many entries it may have read."""
    column = feature - table.dense_width
    found, reach = sparse_entries(table, tree, node, column, work), whole(table.reach[column])
    for ordering in range(2):
        count = whole(0)
        for i in range(found):
            key = sparse_key(work.tile[i], reach, ordering)
            work.items[unsigned(count)] = key << 32 | work.keys[i]
            count += key < reach
        if count < search.min_leaf:
            continue
        gain, cut = cut_by_sweep(work, search, count, reach)
        if cut >= 0:
            search.gain, search.feature, search.ordering, search.cut = gain, feature, ordering, cut
    return min(8 * search.size, table.column_starts[column + 1] - table.column_starts[column])
