"""Grow a tree depth first: take a node, find its best split, part its rows, stack its children."""

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats
from mato.core.vectors import LANES
from mato.learners.growing.compiling import entry, outline, step, unsigned, whole
from mato.learners.growing.impurity import measure
from mato.learners.growing.keys import (
    blank_keys,
    category_keys,
    extent,
    shift_for,
    sparse_entries,
    sparse_key,
)
from mato.learners.growing.search import begin, fetch, finished, random_below, try_features
from mato.learners.growing.state import LEAF, NODE, Sapling, Struct, Table, Work
from mato.learners.growing.sweep import PLACE

_EFFORT_A_CALL = 1 << 23  # rows × features between looks at Ctrl-C


def sapling(rows: int) -> Sapling:
    places = np.zeros(rows, np.uint32)
    weights, targets = np.zeros((2, rows + LANES))
    return Sapling(np.empty_like(places), weights, targets, places, np.empty(2 * rows, NODE))


@entry
def draw_rows(counts: Floats, draws: int, searches: Array) -> None:
    """A bootstrap sample, as the number of times that each row is drawn."""
    for row in range(len(counts)):
        counts[row] = 0.0
    for _ in range(draws):
        counts[unsigned(random_below(searches[0], len(counts)))] += 1.0


@entry
def plant(tree: Sapling, y: Floats, weights: Floats) -> float:
    """Make a root of the rows that have weight. Returns their weight."""
    size, total = 0, 0.0
    for row in range(len(y)):
        place = unsigned(size)
        tree.rows[place], tree.weights[place], tree.targets[place] = row, weights[row], y[row]
        size += weights[row] > 0
        total += weights[row]
    root = tree.nodes[0]
    root.start, root.end, root.depth = 0, size, 0
    return total


def grow(table: Table, tree: Sapling, work: Work, slot: int | None = None) -> None:
    """Do the job that `work.search` describes, from the node in `slot` or from where it paused."""
    if slot is not None:
        search = work.search[0]
        work.stack[0], search["waiting"], search["begun"] = slot, 1, False
        search["free"] = 2 * tree.nodes[slot]["start"] + 1
    while not _advance(table, tree, work):
        threads.checkpoint()


@entry
def _advance(table: Table, tree: Sapling, work: Work) -> bool:
    """Work for a while, leaving all state in `work`. Returns whether the job is done."""
    search, effort = work.search[0], 0
    while search.waiting:
        if effort > _EFFORT_A_CALL:
            return False
        node = tree.nodes[work.stack[search.waiting - 1]]
        if not search.begun:
            measure(node, tree, work, search)
            node.feature, effort = LEAF, effort + search.size
            if not _may_split(node, search):
                search.waiting -= 1
                continue
            begin(table, tree, node, work, search)
        if not finished(node, search):
            effort += try_features(table, tree, node, work, search)
            continue
        if search.pause:
            break
        search.begun, search.waiting = False, search.waiting - 1
        if search.feature != LEAF and max(search.gain, 0) + search.tolerance >= search.min_gain:
            node.feature, node.gain = search.feature, max(search.gain, 0.0)
            keys, ranks = _recall_keys(table, tree, node, work, search)
            middle = _partition(tree, node, keys, ranks, work, search.cut)
            _add_children(tree, node, middle, work, search)
    return True


@step
def _may_split(node: Struct, search: Struct) -> bool:
    roomy = search.size >= search.min_split and node.weight >= 2 * search.min_weight
    return roomy and node.impurity > 0 and node.depth < search.max_depth


@outline
def _recall_keys(
    table: Table, tree: Sapling, node: Struct, work: Work, search: Struct
) -> tuple[Array, Array]:
    """The winning split's keys, and its ranks, which tell apart the rows that share a key."""
    keys, ranks = work.keys[: search.size], work.tile[: search.size]
    column = search.feature - table.dense_width
    node.blank_child, node.falling = -1, column >= 0 and search.ordering == 1
    if column >= 0:
        found = sparse_entries(table, tree, node, column, work)
        reach = whole(table.reach[column])
        for i in range(found):
            work.items[i] = sparse_key(ranks[i], reach, search.ordering) << 32 | keys[i]
        for i in range(len(ranks)):
            keys[i], ranks[i] = reach, reach + 1
        for item in work.items[:found]:
            keys[item & PLACE], ranks[item & PLACE] = item >> 32, (item >> 32) + 1
        return keys, ranks
    if search.tiled >= 0:
        ranks = work.tile[search.tiled : search.tiled + search.size]
    else:
        work.offsets[0] = search.feature * table.feature_stride
        fetch(table, tree.rows[node.start : node.end], whole(1), work)
    if table.is_category[search.feature]:
        category_keys(ranks, search.ordering, work, search)
        return keys, ranks
    low, high, blanks = (0, 0, False) if table.is_plain[search.feature] else extent(ranks)
    if not blanks:
        return ranks, ranks
    shift = shift_for(table, search.feature, high - low, search)
    blank_keys(ranks, low, high, shift, search.ordering, keys)
    node.blank_child = search.ordering
    return keys, ranks


@step
def _partition(tree: Sapling, node: Struct, keys: Array, ranks: Array, work: Work, cut: int) -> int:
    """Move the first child's rows to the front, and find the rows nearest the cut.

    Neither loop has a branch to mispredict. Rows stay in order, which keeps later reads moving
    forward through memory. Returns where the second child starts.
    """
    rows, middle = tree.rows[node.start : node.end], whole(node.start)
    highest, lowest = unsigned(0), ~unsigned(0)
    for i in range(len(rows)):
        work.rows[i], is_second = rows[i], keys[i] > cut
        middle += not is_second
        mask, tagged = unsigned(0) - unsigned(is_second), unsigned(ranks[i]) << 32 | rows[i]
        highest = max(highest, tagged & ~mask)
        lowest = min(lowest, (tagged - unsigned(1 << 32)) | ~mask)  # a blank wraps to the top
    node.first_edge, node.second_edge = highest & unsigned(PLACE), lowest & unsigned(PLACE)
    first, second = whole(node.start), middle
    for i in range(len(rows)):
        moves = whole(keys[i] > cut)
        place = unsigned(first + (second - first) * moves)
        tree.rows[place], tree.weights[place] = work.rows[i], work.weights[i]
        tree.targets[place] = work.targets[i]
        first, second = first + 1 - moves, second + moves
    return middle


@step
def _add_children(tree: Sapling, node: Struct, middle: int, work: Work, search: Struct) -> None:
    """A job that grows a whole subtree fills its slots in order. A lone split takes the two
    that lie between its children's."""
    slot = node.children = search.free if search.descend else 2 * middle - 1
    first, second = tree.nodes[slot], tree.nodes[slot + 1]
    first.start, first.end, first.depth = node.start, middle, node.depth + 1
    second.start, second.end, second.depth = middle, node.end, node.depth + 1
    if search.descend:
        work.stack[search.waiting], work.stack[search.waiting + 1] = slot + 1, slot
        search.waiting, search.free = search.waiting + 2, slot + 2
