"""The arrays that the grower's kernels share."""

from typing import Any, NamedTuple

import numpy as np

from mato.core.arrays import Array, Floats, Ints, Ints32
from mato.core.vectors import LANES

type Struct = Any  # one element of an array of NODE or SEARCH

LEAF = -1
BLANK = 0  # the rank of a blank in a dense column
BATCH = 16  # features fetched in one visit to a node's rows
FEWEST_BINS, MOST_BINS = 32, 256
MOST_TOGETHER = 64  # trees in one set of buffers
DIGIT_BITS = 11  # the most that one pass of the radix sort takes


def struct(**fields: str) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


# A node owns rows[start:end]. It and its descendants make at most end − start − 1 splits, and
# their children take the slots from 2·start + 1 to 2·end − 2, so threads can share a tree.
# A root takes the slot 2·start.
NODE = struct(
    weight="f8",
    value="f8",  # the mean target; with more than two classes, the class if pure, else -1
    impurity="f8",  # times the weight
    gain="f8",  # the impurity that its split removes
    fraction="f4",  # where its threshold lies in the gap between the children
    start="i4",
    end="i4",
    children="i4",  # the slot of the first; the second is next to it
    depth="i4",
    feature="i4",  # or LEAF
    first_edge="i4",  # the rows on either side of the cut
    second_edge="i4",
    blank_child="i2",  # 0 or 1; -1 if the node has no blanks
    falling="?",  # the first child has the higher values
)

SEARCH = struct(
    # The rules, the same for every node.
    classes="i8",  # 0 for regression
    entropy="?",
    exact="?",
    random_cuts="?",  # try one cut of each feature, drawn at random
    max_depth="i8",
    max_features="i8",
    min_split="i8",
    min_leaf="i8",
    min_weight="f8",
    min_gain="f8",
    # The job.
    descend="?",  # go on to the children
    pause="?",  # stop short of splitting, so that searches of other features can be compared
    features="i8",  # how many of the pool are this job's
    waiting="i8",  # nodes on the stack
    free="i8",  # the next slot for children
    random="u8",
    # The node in hand.
    begun="?",
    size="i8",
    present="i8",  # its classes, or 0 if one number can stand for its target
    weight="f8",
    min_child_weight="f8",  # the least weight of a child
    scale="f8",  # from squared error to impurity
    purity="f8",
    tolerance="f8",  # gains closer than this are a tie
    drawn="i8",  # the pool's features up to here have been tried,
    quota="i8",  # those up to here must be,
    pool_end="i8",  # and those up to here may be
    # Its best split so far.
    gain="f8",
    feature="i8",
    ordering="i8",  # which of the feature's orderings
    cut="i8",  # keys up to this go to the first child
    tiled="i8",  # where the feature's ranks start in the tile; -1 if they are gone
)


class RankTable(NamedTuple):
    """Ranks in place of values. Features are renumbered, with the dense ones first."""

    ranks: Array  # uint32, flat: row·row_stride + feature·feature_stride
    row_stride: int
    feature_stride: int
    dense_width: int
    is_category: Array
    is_discrete: Array  # of the dense features: whether values are few, or mostly repeat
    is_plain: Array  # of the dense features: whether they are numbers with no blank
    # Sparse features, by row and by column. Their ranks have a sign, and 0 is absent.
    row_starts: Ints
    row_columns: Ints32
    row_ranks: Ints32
    column_starts: Ints
    column_rows: Ints32
    column_ranks: Ints32
    reach: Ints32 | None  # each column's largest absolute rank; None if there are no columns


class TreeBuffers(NamedTuple):
    """A tree while it grows, or a few small ones side by side, to save calls from Python.

    A row's weight and target move with it, so that they are read in order.
    """

    rows: Array  # uint32: those that have weight
    weights: Floats
    targets: Floats
    places: Array  # uint32: where each row lies in `rows`; kept only for sparse features
    nodes: Array
    roots: Ints32  # their slots


class Workspace(NamedTuple):
    """One thread's scratch space. The first nine are indexed by a row's place in its node."""

    rows: Floats
    weights: Floats
    targets: Floats
    residuals: Floats  # weight × (target − the node's mean)
    labels: Array  # numbered among the classes present
    tile: Array  # the ranks of a batch of features
    keys: Array
    levels: Floats | None  # the keys again, as vectors take them; None if cuts are random
    items: Array  # key << 32 | place, and as much room again for sorting
    sums: Floats  # a histogram; all zero between uses
    counts: Array
    totals: Floats  # the weight of each class present
    lefts: Floats  # and how much of it is left of each cut in hand
    cuts: Floats  # all the cuts tried on one feature,
    gains: Floats  # and what each gains
    numbers: Ints32  # renumbers classes, categories or columns; all -1 between uses
    logs: Floats  # n·log₂(n)
    pool: Ints32  # every feature, then room for a short list
    offsets: Ints
    stack: Ints32
    search: Array


def workspace(table: RankTable, rules: Array, rows: int, levels: int) -> Workspace:
    """For nodes of up to `rows` rows and categories of up to `levels` levels."""
    classes, width = max(2, int(rules["classes"][0])), len(table.is_category)
    cells = max(2 * min(16 * rows + 64, 1 << 17), 2 * levels + 2)
    room = rows + LANES  # a vector may reach past the last row
    counts = np.arange(min(rows, 1 << 14) + 1.0 if rules["entropy"][0] else 0)
    return Workspace(
        rows=np.empty(room),
        weights=np.empty(room),
        targets=np.empty(room),
        residuals=np.empty(room),
        labels=np.empty(rows, np.uint32),
        tile=np.empty(rows * min(BATCH, width) + LANES, np.uint32),
        keys=np.empty(room, np.uint32),
        levels=None if rules["random_cuts"][0] else np.empty(room),
        items=np.empty(2 * rows + 1, np.int64),
        sums=np.zeros(cells),
        counts=np.empty(max(cells, 1 << DIGIT_BITS), np.uint32),
        totals=np.empty(classes),
        lefts=np.empty(classes * LANES),
        cuts=np.empty(cells),
        gains=np.empty(cells),
        numbers=np.full(max(classes, levels + 1, width), -1, np.int32),
        logs=counts * np.log2(np.maximum(counts, 1)),
        pool=np.arange(2 * width, dtype=np.int32),
        offsets=np.empty(BATCH, np.int64),
        stack=np.empty(rows + MOST_TOGETHER, np.int32),
        search=rules.copy(),
    )
