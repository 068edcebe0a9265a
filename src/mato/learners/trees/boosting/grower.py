"""Grow one tree. A leaf-wise tree splits its best leaf next, and a symmetric one a whole level."""

import numpy as np

from mato.core.arrays import Array, Ints
from mato.core.hints import keep_loops_rolled, signed
from mato.core.jit import subroutine
from mato.learners.trees.boosting import features, leaves, partition, splitting, tasks
from mato.learners.trees.boosting.histogram import hessian_of, in_bin
from mato.learners.trees.boosting.loss import QUANTILE
from mato.learners.trees.boosting.state import (
    FITTED,
    NONE,
    OTHER,
    PIECE,
    Binned,
    Output,
    Rows,
    Tree,
    size_of,
)
from mato.learners.trees.growing.state import Struct
from mato.predictors.bins import BLANK_BIN

_CACHED_CELLS = 1 << 15  # of histograms: what one task can build and still have at hand to search
_CACHED_ROWS = 1 << 15  # of margins


@subroutine(inline="numba")
def grow(data: Binned, rows: Rows, tree: Tree, plan: Struct, team: Ints, out: Output) -> None:
    """Grow a tree on the rows' gradients, write it to `out`, and add it to their margins."""
    if plan.draws_features or plan.round + plan.output == 0:
        features.draw_for_tree(data.features, tree, plan)
    _list_all_rows(tree, plan, len(rows.y))
    tasks.run(data, rows, tree, plan, team, tasks.SAMPLE, piece_tasks(plan))
    _add_root(tree, plan, len(rows.y))
    tasks.run(data, rows, tree, plan, team, tasks.COLLECT, piece_tasks(plan))
    while True:
        if _begin_search(tree, plan):
            tasks.run(data, rows, tree, plan, team, tasks.SEARCH, plan.tasks)
            _end_search(tree, plan)
        if not _choose_split(data, rows.column, tree, plan):
            break
        tasks.run(data, rows, tree, plan, team, tasks.PART, piece_tasks(plan))
        if _add_children(data.features, tree, plan, out):
            tasks.run(data, rows, tree, plan, team, tasks.COLLECT, piece_tasks(plan))
    if plan.loss == QUANTILE:
        tasks.run(data, rows, tree, plan, team, tasks.QUANTILES, plan.nodes)
        leaves.settle_quantile_values(data.features, tree, plan)
    _write(tree, plan, out)
    ranges = max(len(rows.y) // _CACHED_ROWS, min(plan.threads, len(rows.y) // PIECE), 1)
    tasks.run(data, rows, tree, plan, team, tasks.UPDATE, ranges)


@subroutine(inline="llvm")
def piece_tasks(plan: Struct) -> int:
    return max(1, min(plan.threads, plan.piece_rows // PIECE))


@subroutine
def _list_pieces(pieces: Array, plan: Struct, node: int, kind: int, start: int, end: int) -> None:
    keep_loops_rolled()
    count = (end - start + PIECE - 1) // PIECE
    for i in range(count):
        piece = pieces[plan.pieces + i]
        piece.node, piece.kind = node, kind
        piece.start = start + (end - start) * i // count
        piece.end = start + (end - start) * (i + 1) // count
    plan.pieces, plan.piece_rows = plan.pieces + count, plan.piece_rows + end - start


@subroutine
def _list_all_rows(tree: Tree, plan: Struct, rows: int) -> None:
    plan.pieces = plan.piece_rows = 0
    _list_pieces(tree.pieces, plan, signed(0), signed(FITTED), signed(0), rows)


@subroutine
def _add_node(tree: Tree, plan: Struct, parent: int, is_smaller: bool) -> None:
    node = tree.nodes[plan.nodes]
    node.parent, node.left, node.gain, node.is_smaller = parent, NONE, 0.0, is_smaller
    node.depth = 0 if parent == NONE else tree.nodes[parent].depth + 1
    node.slot = NONE if is_smaller else tree.nodes[parent].slot
    node.low, node.high, node.min_rows = -np.inf, np.inf, plan.min_rows
    leaves.set_newton_values(tree, plan, plan.nodes)
    plan.nodes += 1


@subroutine
def _add_root(tree: Tree, plan: Struct, rows: int) -> None:
    """The rows that were drawn go first, and the others after them."""
    keep_loops_rolled()
    drawn = 0
    for piece in tree.pieces[: plan.pieces]:
        piece.left_to, drawn = drawn, drawn + piece.lefts
    for piece in tree.pieces[: plan.pieces]:
        piece.right_to = drawn + piece.start - piece.left_to
    tree.spans[0, FITTED, 0], tree.spans[0, FITTED, 1] = 0, drawn
    tree.spans[0, OTHER, 0], tree.spans[0, OTHER, 1] = drawn, rows
    plan.nodes, plan.open_leaves, plan.free_slots = 0, 0, len(tree.free_slots)
    for slot in range(plan.free_slots):
        tree.free_slots[slot] = plan.free_slots - 1 - slot
    for k in range(tree.totals.shape[1]):
        tree.totals[0, k] = 0
        for index in range(plan.pieces):
            tree.totals[0, k] += tree.piece_totals[index, k]
    _add_node(tree, plan, signed(NONE), plan.nodes == 0)
    plan.first_node, plan.end_node, plan.builds = 0, 1, True
    plan.key += rows


@subroutine
def _share_totals(about: Struct, tree: Tree, node: int) -> None:
    """Read the children's totals from their parent's histogram of the split's feature."""
    keep_loops_rolled()
    left = tree.nodes[node].left
    for k in range(tree.totals.shape[1]):
        cells, total = tree.histograms[tree.nodes[node].slot, k][about.cell :], 0
        for b in range(about.bins if size_of(tree.spans, node) else 0):
            total += in_bin(cells, b) * tree.sides[b]
        tree.totals[left, k], tree.totals[left + 1, k] = tree.totals[node, k] - total, total


@subroutine
def _begin_search(tree: Tree, plan: Struct) -> bool:
    """Get ready to search the nodes in hand. Returns whether any of them may be split."""
    keep_loops_rolled()
    first, end, largest = plan.first_node, plan.end_node, 0
    for node in range(first, end):
        largest = max(largest, size_of(tree.spans, node))
    is_full = tree.nodes[first].depth >= plan.max_depth or plan.nodes // 2 + 1 >= plan.max_leaves
    if is_full or largest < 2 * plan.min_rows or not len(tree.features):
        for node in range(first, end):
            _free_slot(tree, plan, node)
        return False
    for node in range(first, end):
        if tree.nodes[node].slot == NONE:
            plan.free_slots -= 1
            tree.nodes[node].slot = tree.free_slots[plan.free_slots]
    for which in range(1 if plan.symmetric else end - first):
        if plan.restricts_splits:
            features.draw_for_split(tree, plan, first + which, tree.allowed[which])
        for thread in range(plan.threads):
            tree.best[thread, which].gain, tree.best[thread, which].feature = 0.0, NONE
    cells = (end - first) * tree.histograms[0].size if plan.symmetric else 0
    plan.tasks = min(plan.words, max(plan.threads, cells // _CACHED_CELLS))
    plan.tasks += plan.dense_features < len(tree.features)
    return True


@subroutine
def _free_slot(tree: Tree, plan: Struct, node: int) -> None:
    if tree.nodes[node].slot != NONE:
        tree.free_slots[plan.free_slots] = tree.nodes[node].slot
        plan.free_slots += 1


@subroutine
def _end_search(tree: Tree, plan: Struct) -> None:
    """Give each node the best of the threads' splits. A symmetric level's goes to its first."""
    keep_loops_rolled()
    for which in range(1 if plan.symmetric else plan.end_node - plan.first_node):
        index = plan.first_node + which
        node, best = tree.nodes[index], tree.best[0, which]
        for thread in range(1, plan.threads):
            other = tree.best[thread, which]
            best = other if splitting.is_better(other.gain, other.feature, best) else best
        node.gain, node.feature, node.cut = best.gain, best.feature, best.cut
        node.blank_right = best.blank_right
        if best.feature != NONE:
            tree.open_leaves[plan.open_leaves] = index
            plan.open_leaves += 1
        else:
            _free_slot(tree, plan, index)
    plan.key += 6 * len(tree.drawn)  # past the draws of noise


@subroutine
def _choose_split(data: Binned, column: Array, tree: Tree, plan: Struct) -> bool:
    """Take in hand the nodes to split next, and list their rows. Returns whether there are any.

    If every leaf will be split in the end, the smallest goes first, so few histograms are kept.
    """
    keep_loops_rolled()
    if not plan.open_leaves or plan.nodes // 2 + 1 >= plan.max_leaves:
        return False
    best, highest = 0, -np.inf
    for i in range(plan.open_leaves):
        leaf = tree.open_leaves[i]
        merit = -size_of(tree.spans, leaf) if plan.grows_fully else tree.nodes[leaf].gain
        if merit > highest:
            best, highest = i, merit
    plan.first_node = first = tree.open_leaves[best]
    plan.end_node = end = plan.nodes if plan.symmetric else first + 1
    plan.open_leaves -= 1
    tree.open_leaves[best] = tree.open_leaves[plan.open_leaves]

    split, sides = tree.nodes[first], tree.sides
    about, cut = data.features[split.feature], split.cut
    if about.is_category:
        splitting.order_categories(about, tree, first, end, signed(0))
        for b in range(about.bins):
            sides[tree.scratch[0, 0, b]] = b > cut
        for b in range(about.bins - 1, -1, -1):  # blanks and unknown categories go left
            sides[b] ^= sides[BLANK_BIN]
    else:
        for b in range(about.bins):
            sides[b] = b > cut
        sides[BLANK_BIN] = split.blank_right
    if about.line < 0:
        partition.fill_column(data, split.feature, column)
    plan.pieces = plan.piece_rows = 0
    for node in range(first, end):
        tree.nodes[node].feature = split.feature
        for kind in range(2):
            span = tree.spans[node, kind]
            _list_pieces(tree.pieces, plan, node, kind, span[0], span[1])
    return True


@subroutine
def _add_children(about: Array, tree: Tree, plan: Struct, out: Output) -> bool:
    """Make the children of the nodes in hand, take them in hand, and tell each piece where its
    rows go. If a leaf-wise child would have too few rows, which the search could only estimate,
    return False and keep the node in hand for a stricter search."""
    keep_loops_rolled()
    first, end, spans, index = plan.first_node, plan.end_node, tree.spans, 0
    split, children = tree.nodes[first], plan.nodes
    for node in range(first, end):
        left, smaller = plan.nodes, NONE
        for kind in range(2):
            start, middle, own = spans[node, kind, 0], spans[node, kind, 0], index
            while index < plan.pieces and tree.pieces[index].node == node:
                piece = tree.pieces[index]
                if piece.kind != kind:
                    break
                piece.left_to, middle, index = middle, middle + piece.lefts, index + 1
            spans[left, kind, 0], spans[left, kind, 1] = start, middle
            spans[left + 1, kind, 0], spans[left + 1, kind, 1] = middle, spans[node, kind, 1]
            if kind == FITTED:
                smaller = signed(size_of(spans, left + 1) < size_of(spans, left))
            for piece in tree.pieces[own:index]:
                piece.right_to = middle + piece.start - piece.left_to
        if not plan.symmetric and size_of(spans, left + smaller) < plan.min_rows:
            split.min_rows, plan.builds = 2 * split.min_rows, False
            return False
        tree.nodes[node].left = left
        _share_totals(about[split.feature], tree, node)
        _add_node(tree, plan, node, smaller == 0)
        _add_node(tree, plan, node, smaller == 1)
        if plan.monotonic:
            leaves.bound_children(about, tree, node)
    out.gains[split.feature] += split.gain
    split.members = NONE
    if about[split.feature].is_category:
        for b in range(len(tree.sides)):
            out.sets[plan.written_sets, b] = tree.sides[b] * (b < about[split.feature].bins)
        split.members, plan.written_sets = plan.written_sets, plan.written_sets + 1
    plan.first_node, plan.end_node, plan.builds = children, plan.nodes, True
    return True


@subroutine
def _write(tree: Tree, plan: Struct, out: Output) -> None:
    """Of a symmetric tree, only the first node of each level is listed."""
    keep_loops_rolled()
    out.roots[plan.written_trees] = plan.written_nodes
    plan.written_trees += 1
    for index in range(plan.nodes):
        node, cover = tree.nodes[index], 0.0
        for k in range(tree.totals.shape[1]):
            cover += hessian_of(tree.totals[index, k]) * plan.hessian_unit
        if node.left == NONE:
            for k in range(tree.totals.shape[1]):
                out.leaf_values[plan.written_leaves, k] = plan.learning_rate * tree.values[index, k]
            out.leaf_covers[plan.written_leaves] = cover
            plan.written_leaves += 1
        if not plan.symmetric or index + 1 == 1 << node.depth:
            grown = out.nodes[plan.written_nodes]
            grown.feature, grown.members, grown.jump, grown.cover = NONE, NONE, 0, cover
            if node.left != NONE:
                grown.feature, grown.members, grown.cut = node.feature, node.members, node.cut
                grown.blank_right = node.blank_right and node.members == NONE
                grown.jump = 0 if plan.symmetric else node.left - index
            plan.written_nodes += 1
