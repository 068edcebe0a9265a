"""The arrays that the booster's kernels share."""

from typing import NamedTuple

from mato.core.arrays import Array, Bytes, Flags, Floats, Floats32, Ints, Ints32
from mato.core.hints import signed, unsigned
from mato.core.jit import subroutine
from mato.learners.trees.growing.state import struct

NONE = -1
BINS = 256  # that a byte can number
WORD = 8  # bytes
PIECE = 1 << 13  # rows in one unit of work; fixed, so that threads change no sum
FITTED, OTHER = 0, 1  # a node's rows that the tree is fitted to, and those that only follow it

FEATURE = struct(
    line="i4",  # its row in the table of bins, or NONE if it is sparse
    cell="i4",  # where it starts in a histogram
    bins="i4",  # with the blanks' one; 0 if the feature is of no use
    zero_bin="i4",
    median_bin="i4",
    direction="i2",  # of its monotonic constraint
    is_category="?",
)

# Bins above the cut go right. A category's bins are first put in order.
SPLIT = struct(gain="f8", feature="i8", cut="i8", blank_right="?")

NODE = struct(
    gain="f8",
    low="f8",  # the bounds that monotonic constraints put on its value
    high="f8",
    min_rows="f8",  # the estimated rows that each child needs
    feature="i8",
    cut="i8",
    members="i8",  # its row of `Output.sets`, or NONE
    parent="i8",
    left="i8",  # the right child is next to it; NONE in a leaf
    depth="i8",
    slot="i8",  # of its histogram
    is_smaller="?",  # than its sibling, whose histogram is then the parent's less this one
    blank_right="?",
)

# Some of one node's rows, on their way to its children.
ROW_PIECE = struct(
    node="i8",
    kind="i8",  # FITTED or OTHER
    start="i8",
    end="i8",
    lefts="i8",  # how many go left
    left_to="i8",  # where they go
    right_to="i8",
)

# A node as it is handed to Python. `members` is a row of `Output.sets`, or NONE.
GROWN = struct(feature="i4", jump="i4", members="i4", cover="f4", cut="u1", blank_right="?")

PLAN = struct(
    # The settings.
    loss="i8",
    quantile="f8",
    is_absolute="?",  # the absolute error is twice the quantile loss at a half
    learning_rate="f8",
    symmetric="?",
    max_leaves="i8",
    max_depth="i8",
    grows_fully="?",  # the limit on leaves cannot be reached, so the order of splits is free
    min_rows="i8",
    min_hessian="f8",
    l2="f8",
    subsample="f8",
    draws_features="?",  # for each tree
    restricts_splits="?",  # by a draw of features, or by interaction constraints
    split_features="i8",
    random_strength="f8",
    monotonic="?",
    max_interactions="i8",
    patience="i8",
    tol="f8",
    relative_tol="f8",
    seed="i8",
    threads="i8",
    training_rows="i8",  # the validation rows come after them
    first_round="i8",  # how many rounds an earlier fit has made
    # Progress.
    round="i8",
    evaluated="i8",  # the last round whose loss is known
    end_round="i8",  # when to return to Python
    stopped="?",
    written_nodes="i8",
    written_leaves="i8",
    written_trees="i8",
    written_sets="i8",
    # The tree in hand.
    output="i8",  # the first that it feeds
    key="i8",  # of its next random draw
    gradient_unit="f8",
    hessian_unit="f8",
    chance_gain="f8",  # what a useless split gains
    dense_features="i8",  # how many of `Tree.features` are in the table of bins
    words="i8",  # that they are spread over
    nodes="i8",
    open_leaves="i8",
    free_slots="i8",
    # The job in hand.
    job="i8",
    first_task="i8",
    tasks="i8",
    pieces="i8",
    piece_rows="i8",
    first_node="i8",
    end_node="i8",
    builds="?",  # whether the nodes' histograms are yet to be made
)


class Binned(NamedTuple):
    """The training rows, and then the validation rows, as bins."""

    features: Array  # FEATURE
    by_column: Bytes  # (lines, rows)
    # The entries of sparse features: their cells in a histogram by row, and their bins by feature.
    row_starts: Ints
    row_cells: Array
    column_starts: Ints
    column_rows: Array
    column_bins: Bytes


class Rows(NamedTuple):
    y: Floats
    weights: Floats
    margins: Floats  # (outputs, rows)
    gradients: Floats32  # (outputs, rows)
    hessians: Floats32
    sums: Floats  # (pieces, outputs, 4): see `loss`
    # (training rows, a tree's outputs + words): all that a histogram needs of a row, side by side.
    # First come its packed gradients and Hessians, and then its bins: see `histogram`.
    table: Ints
    order: Array  # uint32: each node's rows lie together, ascending
    parted: Array  # (2, rows): each piece's left rows and right rows
    column: Bytes  # room for the bins of one sparse feature


class Tree(NamedTuple):
    nodes: Array  # NODE; children come after their parent
    spans: Ints  # (nodes, FITTED or OTHER, start or end) in `Rows.order`
    totals: Ints  # (nodes, outputs): packed sums
    values: Floats  # (nodes, outputs)
    histograms: Ints  # (slots, outputs, cells), cumulative within each feature
    free_slots: Ints
    open_leaves: Ints  # those that could be split
    features: Ints32  # drawn for this tree, the dense ones first
    drawn: Flags  # by feature: whether it is one of those
    allowed: Flags  # (2, features): what each of a pair of searches may use
    groups: Flags  # (groups, features) of the interaction constraints
    sides: Bytes  # (256,): 1 for the bins that the split in hand sends right
    pieces: Array  # ROW_PIECE
    piece_totals: Ints  # (pieces, outputs): of the root's pieces
    sums: Ints  # (words, WORD × BINS): histograms being made; all 0 between uses
    sparse_sums: Ints  # the same for the sparse features, by cell
    # For each thread:
    best: Array  # (threads, 2 or more): SPLIT
    gains: Floats32  # (threads, 2, 256): with the blanks on the left, and on the right
    scratch: Ints  # (threads, 2, 256)


class Output(NamedTuple):
    """The trees grown since Python last looked, and the losses of all rounds."""

    roots: Ints32
    nodes: Array  # GROWN
    leaf_values: Floats32
    leaf_covers: Floats32
    sets: Bytes  # (category splits, 256), like `Tree.sides`
    gains: Floats  # by feature
    losses: Floats  # (rounds + 1, training or validation)


@subroutine(inline="llvm")
def uniform(key: int) -> float:
    """A random number in [0, 1) that depends on the key alone, not on the thread: SplitMix64."""
    bits = unsigned(key) * unsigned(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> unsigned(30)) * unsigned(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> unsigned(27)) * unsigned(0x94D049BB133111EB)
    return signed(bits >> unsigned(11)) * 2.0**-53


@subroutine(inline="llvm")
def size_of(spans: Ints, node: int) -> int:
    """How many rows a node is fitted to."""
    return spans[node, FITTED, 1] - spans[node, FITTED, 0]
