"""Grow a tree depth first: take a node, find its best split, part its rows, stack its children."""

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats
from mato.learners.growing.compiling import entry, outline, step, unsigned, whole
from mato.learners.growing.impurity import measure
from mato.learners.growing.keys import (
    bins_for,
    category_keys,
    extent,
    number_keys,
    sparse_entries,
    sparse_key,
)
from mato.learners.growing.search import begin, fetch, finished, random_below, try_features
from mato.learners.growing.state import LEAF, NODE, Sapling, Struct, Table, Work
from mato.learners.growing.sweep import PLACE

_EFFORT_A_CALL = 1 << 23  # rows × features between looks at Ctrl-C


def sapling(rows: int) -> Sapling:
    places = np.zeros(rows, np.uint32)
    return Sapling(np.empty((rows, 2)), np.empty_like(places), places, np.empty(2 * rows, NODE))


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
        tree.samples[row, 0], tree.samples[row, 1] = weights[row], y[row]
        tree.rows[unsigned(size)] = row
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
            _recall_keys(table, tree, node, work, search)
            _partition(tree.rows[node.start : node.end], node, work, search.cut)
            _add_children(tree, node, work, search)
    return True


@step
def _may_split(node: Struct, search: Struct) -> bool:
    roomy = search.size >= search.min_split and node.weight >= 2 * search.min_weight
    return roomy and node.impurity > 0 and node.depth < search.max_depth


@outline
def _recall_keys(table: Table, tree: Sapling, node: Struct, work: Work, search: Struct) -> None:
    """Put the winning split's keys in `keys`, and its unbinned ranks in `tile`."""
    ranks, column = work.tile[: search.size], search.feature - table.dense_width
    node.blank_child, node.falling = -1, column >= 0 and search.ordering == 1
    if column >= 0:
        found = sparse_entries(table, tree, node, column, work)
        reach = whole(table.reach[column])
        for i in range(found):
            work.items[i] = sparse_key(ranks[i], reach, search.ordering) << 32 | work.keys[i]
        for i in range(len(ranks)):
            work.keys[i], ranks[i] = reach, reach + 1
        for item in work.items[:found]:
            work.keys[item & PLACE], ranks[item & PLACE] = item >> 32, (item >> 32) + 1
        return
    work.offsets[0] = search.feature * table.feature_stride
    fetch(table, tree.rows[node.start : node.end], whole(1), work)
    if table.is_category[search.feature]:
        category_keys(ranks, search.ordering, work, search)
        return
    low, high, blanks = extent(ranks)
    bins = bins_for(table, search.feature, search)
    number_keys(ranks, low, high, blanks, search.ordering, bins, work.keys)
    if blanks:
        node.blank_child = search.ordering


@step
def _partition(rows: Array, node: Struct, work: Work, cut: int) -> None:
    """Move the first child's rows to the front, and find the rows nearest the cut.

    Each row is written to both sides and kept on one, so there is no branch to mispredict.
    Rows stay in order, which keeps later reads moving forward through memory.
    """
    spare, firsts = work.items, 0
    highest, lowest = unsigned(0), ~unsigned(0)
    for i in range(len(rows)):
        row, rank, second = unsigned(rows[i]), unsigned(work.tile[i]), work.keys[i] > cut
        rows[unsigned(firsts)], spare[unsigned(i - firsts)] = row, row
        firsts += not second
        mask, tagged = unsigned(0) - unsigned(second), rank << unsigned(32) | row
        highest = max(highest, tagged & ~mask)
        lowest = min(lowest, (tagged - unsigned(1 << 32)) | ~mask)  # a blank wraps to the top
    for i in range(len(rows) - firsts):
        rows[unsigned(firsts + i)] = spare[i]
    node.middle = node.start + firsts
    node.first_edge, node.second_edge = highest & unsigned(PLACE), lowest & unsigned(PLACE)


@step
def _add_children(tree: Sapling, node: Struct, work: Work, search: Struct) -> None:
    slot = 2 * node.middle - 1
    first, second = tree.nodes[slot], tree.nodes[slot + 1]
    first.start, first.end, first.depth = node.start, node.middle, node.depth + 1
    second.start, second.end, second.depth = node.middle, node.end, node.depth + 1
    if search.descend:
        work.stack[search.waiting], work.stack[search.waiting + 1] = slot + 1, slot
        search.waiting += 2
