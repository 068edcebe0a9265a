"""Sum the gradients and Hessians of a node's rows in each bin of each feature.

A row's gradient and Hessian are rounded to integers and packed into the two halves of an int64.
An update is then one addition, sums are exact in any order, and so is the subtraction that gives
the larger child's histogram. Histograms are cumulative: a cell holds all that a cut sends left.
"""

import numpy as np

from mato.core.arrays import Array, Ints
from mato.core.hints import prefetch, unsigned
from mato.core.jit import subroutine
from mato.learners.trees.boosting.state import BINS, FITTED, WORD, Binned, Rows, Tree
from mato.learners.trees.growing.state import Struct

UNITS = 2.0**30  # in the sum of all rows' |gradients|, or Hessians; half the range, for rounding
AHEAD = 64  # rows between asking for a word and using it
_BLOCK = 1024  # rows that stay in cache for their next word
_ALWAYS_ADDED = 4  # bytes of a word; adding an unused one costs less than asking whether it is


@subroutine(inline="llvm")
def pack(gradient: float, hessian: float) -> int:
    return int((np.int64(np.int32(np.rint(gradient))) << 32) + np.int32(np.rint(hessian)))


@subroutine(inline="llvm")
def gradient_of(packed: int) -> int:
    return packed >> 32


@subroutine(inline="llvm")
def hessian_of(packed: int) -> int:
    return packed & 0xFFFFFFFF


@subroutine(inline="llvm")
def in_bin(cells: Ints, b: int) -> int:
    return cells[b] - cells[b - 1] if b else cells[0]


@subroutine(inline="llvm")
def first_in_word(plan: Struct, word: int) -> int:
    """The tree's dense features are spread evenly over the words."""
    return plan.dense_features * word // plan.words


@subroutine
def fill_words(
    data: Binned, rows: Rows, tree: Tree, plan: Struct, piece: Struct, room: Ints
) -> None:
    """Put the bins of up to eight of the tree's features side by side in one word for each row,
    so that one load serves eight updates of the histogram."""
    outputs = tree.totals.shape[1]
    for start in range(piece.start, min(piece.end, plan.training_rows), len(room)):
        table = rows.table[start : min(start + len(room), piece.end)]
        for word in range(plan.words):
            first = first_in_word(plan, word)
            for i in range(len(table)):
                room[i] = 0
            for byte in range(first_in_word(plan, word + 1) - first):
                column = data.by_column[data.features[tree.features[first + byte]].line][start:]
                for i in range(len(table)):
                    room[i] |= np.int64(column[i]) << 8 * byte
            for i in range(len(table)):
                table[i, unsigned(outputs + word)] = room[i]


@subroutine
def build_dense(
    rows: Rows, tree: Tree, plan: Struct, features: Array, node: int, words: tuple[int, int]
) -> None:
    """Make a node's histograms for the features in a range of words."""
    start, end = tree.spans[node, FITTED, 0], tree.spans[node, FITTED, 1]
    table, step = rows.table.reshape(rows.table.size), rows.table.shape[1]
    outputs, (first_word, end_word) = tree.totals.shape[1], words
    for k in range(outputs):
        for first in range(start, end, _BLOCK):
            order = rows.order[first : min(first + _BLOCK, end) + AHEAD]
            for word in range(first_word, end_word):
                used = first_in_word(plan, word + 1) - first_in_word(plan, word)
                _add_words(table[outputs + word :], table[k:], step, order, used, tree.sums[word])
        for word in range(first_word, end_word):
            first = first_in_word(plan, word)
            for byte in range(first_in_word(plan, word + 1) - first):
                about = features[tree.features[first + byte]]
                _accumulate(tree.sums[word][byte * BINS :], about, tree, node, k)
            for byte in range(WORD):  # the unused bytes have added to their first bin
                tree.sums[word, byte * BINS] = 0


@subroutine
def _add_words(words: Ints, packed: Ints, step: int, order: Array, used: int, sums: Ints) -> None:
    """The inner loop of boosting. The last rows of `order` are there only to be prefetched."""
    for i in range(len(order) - AHEAD):
        prefetch(words, order[unsigned(i + AHEAD)] * step)
        at = unsigned(order[i] * step)
        word, value = words[at], packed[at]
        for byte in range(WORD):
            if byte < _ALWAYS_ADDED or byte < used:
                sums[unsigned(byte * BINS + (word >> 8 * byte & 255))] += value


@subroutine
def build_sparse(data: Binned, rows: Rows, tree: Tree, plan: Struct, node: int) -> None:
    """The same for the sparse features. Those that the tree has not drawn are summed too, and
    never read."""
    start, end = tree.spans[node, FITTED, 0], tree.spans[node, FITTED, 1]
    sums = tree.sparse_sums
    for k in range(tree.totals.shape[1]):
        for row in rows.order[start:end]:
            value = rows.table[row, k]
            for entry in range(data.row_starts[row], data.row_starts[row + 1]):
                sums[data.row_cells[unsigned(entry)]] += value
        for feature in tree.features[plan.dense_features :]:
            about, absent = data.features[feature], tree.totals[node, k]
            own = sums[about.cell :]
            for b in range(about.bins):
                absent -= own[b]
            own[about.zero_bin] += absent  # the rows that have no entry hold 0
            _accumulate(own, about, tree, node, k)
        for cell in range(len(sums) if plan.draws_features else 0):
            sums[cell] = 0


@subroutine(inline="llvm")
def _accumulate(sums: Ints, about: Struct, tree: Tree, node: int, k: int) -> None:
    """Move one feature's sums into the node's histogram, which leaves them 0 for the next node,
    and take that from its parent's to leave its sibling's."""
    own, total = tree.histograms[tree.nodes[node].slot, k][about.cell :], 0
    parent = tree.nodes[node].parent
    for b in range(about.bins):
        own[b] = total = total + sums[b]
        sums[b] = 0
    if parent >= 0:
        sibling = tree.histograms[tree.nodes[parent].slot, k][about.cell :]
        for b in range(about.bins):
            sibling[b] -= own[b]
