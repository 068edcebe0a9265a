"""Grow a tree depth first: take a node, find its best split, part its rows, stack its children."""

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints32
from mato.core.hints import keep_loops_rolled, signed, unsigned
from mato.core.jit import kernel, subroutine
from mato.core.vectors import LANES, largest, load, repeated, smallest, store, total, where, within
from mato.learners.trees.growing.impurity import measure
from mato.learners.trees.growing.keys import (
    blank_keys,
    category_keys,
    extent,
    shift_for,
    sparse_entries,
    sparse_key,
)
from mato.learners.trees.growing.search import begin, fetch, finished, random_below, try_features
from mato.learners.trees.growing.state import (
    BLANK,
    LEAF,
    NODE,
    RankTable,
    Struct,
    TreeBuffers,
    Workspace,
)
from mato.learners.trees.growing.sweep import PLACE

_EFFORT_A_CALL = 1 << 23  # rows × features between looks at Ctrl-C
_STEPS = 1 << 20  # places for a random threshold between two neighbouring values


def tree_buffers(rows: int, trees: int = 1) -> TreeBuffers:
    room = rows * trees + LANES
    weights, targets = np.zeros((2, room))
    numbers, places = np.zeros(room, np.uint32), np.zeros(rows, np.uint32)
    nodes = np.empty(2 * rows * trees, NODE)
    return TreeBuffers(numbers, weights, targets, places, nodes, np.empty(trees, np.int32))


@kernel(allocates=False)
def draw_rows(counts: Floats, draws: int, searches: Array) -> None:
    """For each tree, a bootstrap sample, as the number of times that each row is drawn."""
    for sample in counts:
        for _ in range(draws):
            sample[unsigned(random_below(searches[0], len(sample)))] += 1.0


@kernel(allocates=False)
def add_roots(tree: TreeBuffers, y: Floats, weights: Floats) -> None:
    """For each row of `weights`, make a root of the rows that have weight."""
    end = 0
    for index in range(len(weights)):
        root, tree.roots[index] = tree.nodes[2 * end], 2 * end
        root.start, root.depth = end, 0
        for row in range(len(y)):
            place, weight = unsigned(end), weights[index, row]
            tree.rows[place], tree.weights[place], tree.targets[place] = row, weight, y[row]
            end += weight > 0
        root.end = end


def grow(table: RankTable, tree: TreeBuffers, work: Workspace, *slots: int) -> None:
    """Do the job that `work.search` describes, from these nodes or from where it paused."""
    if slots:
        search = work.search[0]
        work.stack[: len(slots)], search["waiting"], search["begun"] = slots, len(slots), False
        search["free"] = 2 * tree.nodes[slots[0]]["start"] + 1
    while not _advance(table, tree, work):
        threads.checkpoint()


@kernel(allocates=False)
def _advance(table: RankTable, tree: TreeBuffers, work: Workspace) -> bool:
    """Work for a while, leaving all state in `work`. Returns whether the job is done."""
    keep_loops_rolled()
    search, effort = work.search[0], 0
    while search.waiting:
        if effort > _EFFORT_A_CALL:
            return False
        node = tree.nodes[work.stack[search.waiting - 1]]
        if not search.begun:
            search.free = search.free if node.depth else 2 * node.start + 1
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
            node.fraction = random_below(search, _STEPS) / _STEPS if search.random_cuts else 0.5
            keys, ranks = _best_keys(table, tree, node, work, search)
            rows, start = tree.rows[node.start : node.end], signed(node.start)
            middle = start + _find_edges(rows, keys, ranks, search.cut, node, work.rows)
            _partition(tree, keys, search.cut, start, middle, work)
            _add_children(tree, node, middle, work, search)
    return True


@subroutine(inline="llvm")
def _may_split(node: Struct, search: Struct) -> bool:
    allowed = search.size >= search.min_split and node.weight >= 2 * search.min_weight
    return allowed and node.impurity > 0 and node.depth < search.max_depth


@subroutine(inline="numba")
def _best_keys(
    table: RankTable, tree: TreeBuffers, node: Struct, work: Workspace, search: Struct
) -> tuple[Array, Array]:
    """The winning split's keys, and its ranks, which tell apart the rows that share a key."""
    keys, ranks = work.keys[: search.size], work.tile[: search.size]
    column = search.feature - table.dense_width
    node.blank_child, node.falling = -1, column >= 0 and search.ordering == 1
    if column >= 0:
        _sparse_keys(table.reach, table, tree, node, work, search)
        return keys, ranks
    if search.tiled >= 0:
        ranks = work.tile[search.tiled : search.tiled + search.size]
    else:
        work.offsets[0] = search.feature * table.feature_stride
        fetch(table, tree.rows[node.start : node.end], signed(1), work)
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


@subroutine(inline="llvm")
def _sparse_keys(
    reaches: Ints32 | None,
    table: RankTable,
    tree: TreeBuffers,
    node: Struct,
    work: Workspace,
    search: Struct,
) -> None:
    if reaches is None:
        return
    keys, ranks, column = work.keys, work.tile, search.feature - table.dense_width
    found, reach = sparse_entries(table, tree, node, column, work), signed(reaches[column])
    for i in range(found):
        work.items[i] = sparse_key(ranks[i], reach, search.ordering) << 32 | keys[i]
    for i in range(search.size):
        keys[i], ranks[i] = reach, reach + 1
    for item in work.items[:found]:
        keys[item & PLACE], ranks[item & PLACE] = item >> 32, (item >> 32) + 1


@subroutine(inline="llvm")
def _find_edges(
    rows: Array, keys: Array, ranks: Array, cut: int, node: Struct, copy: Floats
) -> int:
    """Note the rows nearest the cut on either side, and count the first child's."""
    highest, lowest = repeated(-1), repeated(np.inf)
    first_edge = second_edge = firsts = repeated(0)
    for i in range(0, len(rows), LANES):
        row, rank, inside = load(rows, i), load(ranks, i), within(i, len(rows))
        is_first, is_second = inside & (load(keys, i) <= cut), inside & (cut < load(keys, i))
        firsts = where(is_first, firsts + 1, firsts)
        higher = is_first & (highest < rank)
        highest, first_edge = where(higher, rank, highest), where(higher, row, first_edge)
        rank = where(rank <= BLANK, PLACE, rank)  # a blank is the edge only if it stands alone
        lower = is_second & (rank < lowest)
        lowest, second_edge = where(lower, rank, lowest), where(lower, row, second_edge)
        store(copy, i, row)
    node.first_edge = largest(where(largest(highest) <= highest, first_edge, 0))
    node.second_edge = largest(where(lowest <= smallest(lowest), second_edge, 0))
    return int(total(firsts))


@subroutine(inline="llvm")
def _partition(
    tree: TreeBuffers, keys: Array, cut: int, first: int, second: int, work: Workspace
) -> None:
    """Deal the rows out to the children, which start at `first` and `second`.

    There is no branch to mispredict. Rows stay in order, so later reads move forward in memory.
    """
    for i in range(len(keys)):
        moves = signed(keys[i] > cut)
        place = unsigned(first + (second - first) * moves)
        tree.rows[place], tree.weights[place] = signed(work.rows[i]), work.weights[i]
        tree.targets[place] = work.targets[i]
        first, second = first + 1 - moves, second + moves


@subroutine(inline="llvm")
def _add_children(
    tree: TreeBuffers, node: Struct, middle: int, work: Workspace, search: Struct
) -> None:
    """A job that grows a whole subtree fills its slots in order. A lone split takes the two
    that lie between its children's."""
    slot = node.children = search.free if search.descend else 2 * middle - 1
    first, second = tree.nodes[slot], tree.nodes[slot + 1]
    first.start, first.end, first.depth = node.start, middle, node.depth + 1
    second.start, second.end, second.depth = middle, node.end, node.depth + 1
    if search.descend:
        work.stack[search.waiting], work.stack[search.waiting + 1] = slot + 1, slot
        search.waiting, search.free = search.waiting + 2, slot + 2
