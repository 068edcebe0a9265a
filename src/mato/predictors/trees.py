"""The `Trees` record: a decision tree, a forest or boosted trees."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from msgspec import field
from msgspec.structs import replace
from scipy import sparse

from mato.core import threads
from mato.core.arrays import Array, Floats, Floats32, Ints, Ints32, sealed
from mato.core.frozen import Frozen
from mato.core.matrix import Matrix
from mato.predictors import walk
from mato.predictors.binned import BinnedTrees, binned
from mato.predictors.record import Contributions
from mato.predictors.tree_checks import check_trees

_SCRATCH_CELLS = 1 << 20
_WALKS_A_TASK = 1 << 14
_BINNED_ROWS_A_TASK = 1 << 12
_OUTPUTS_KEPT = 3  # whose node means stay in memory, since one row's reasons need them all


class Trees(Frozen, frozen=True, tag="Trees"):
    """The nodes of all trees in flat arrays, 20 bytes a node.

    A split sends a row right if its feature is above the threshold or, for a category, if its
    code is in the split's set: a code unseen in training goes left. A blank takes the side
    that the split names. The left child lies `jump` nodes ahead, and the right one next to it.

    An inner node's value is the mean of its children's, weighted by cover, so it is worked out
    when reasons need it. With two classes a leaf holds the share of class 1. With K > 2 it
    holds its class if it is pure, and otherwise K plus its row in `mixtures`.

    Our own boosting keeps its leaves in `leaf_values` instead, a row for each in the order of the
    nodes. A row may have a value for every output. A `symmetric` tree lists one test for each
    level, and then one leaf node that stands for all its leaves, which are numbered by the answers
    to the tests, read as binary digits. `expanded` writes both out in the plain form above.
    """

    kind: Literal["sum", "mean", "shares"]  # boosted margins; numbers; class shares
    roots: Ints32  # (trees,): a tree's nodes run from its root up to the next root
    feeds: Ints32  # (trees,): the output that each tree adds to
    intercept: Floats  # (outputs,)
    links: Ints32  # (nodes, 2): the test (see `walk`) and the jump; both are 0 in a leaf
    values: Floats  # (nodes,): a threshold, the number of a category set, or a leaf's value
    covers: Floats32  # (nodes,): the training weight that reached each node, in any unit
    mixtures: Floats32  # (mixed leaves, K) for the shares of K > 2 classes, else (0, 0)
    set_starts: Ints32  # (sets + 1,)
    set_codes: Ints32  # sorted within a set
    leaf_values: Floats32 = field(default_factory=lambda: np.empty((0, 0), np.float32))
    leaf_scale: float = 1.0  # multiplies `leaf_values`, if they would not fit in single precision
    symmetric: bool = False  # if so, `covers` has an entry for each row of `leaf_values`

    @property
    def outputs(self) -> int:
        return len(self.intercept)

    @property
    def nbytes(self) -> int:
        return sum(getattr(getattr(self, name), "nbytes", 0) for name in self.__struct_fields__)

    @cached_property
    def _nodes(self) -> walk.Nodes:
        parts = self.links.ravel(), self.values, self.set_starts, self.set_codes
        return sealed(parts[0]), sealed(parts[1]), sealed(parts[2]), sealed(parts[3])

    @cached_property
    def _trees(self) -> tuple[Ints32, Ints32, Floats32]:
        return sealed(self.roots), sealed(self.feeds), sealed(self.mixtures)

    @cached_property
    def _thresholds_only(self) -> bool:
        return not np.bitwise_or.reduce(self.links[:, 0]) & (walk.BY_CATEGORY | walk.ZERO_IS_BLANK)

    @cached_property
    def _binned(self) -> BinnedTrees | None:
        return binned(self) if self.leaf_values.size else None

    @cached_property
    def sizes(self) -> Ints:
        """How many nodes each tree lists."""
        ends = np.append(self.roots[1:].astype(np.int64), len(self.values))
        return ends - self.roots

    @cached_property
    def leaf_starts(self) -> Ints:
        """(trees + 1,): each tree's first row in `leaf_values`."""
        if self.symmetric:
            return np.append(0, np.cumsum(1 << self.sizes - 1))
        leaves = np.append(0, np.cumsum(self.links[:, 0] == 0))
        return leaves[np.append(self.roots, len(self.values))]

    def part(self, first: int, end: int) -> Trees:
        """The trees from `first` up to `end`, sharing this record's memory."""
        end = min(end, len(self.roots))
        nodes = slice(*np.append(self.roots, len(self.values))[[first, end]])
        leaves = slice(*self.leaf_starts[[first, end]]) if self.leaf_values.size else slice(0)
        links, values = self.links[nodes], self.values[nodes]
        sets = int(values[links[:, 0] & walk.BY_CATEGORY != 0].max(initial=-1)) + 1
        return replace(
            self,
            roots=self.roots[first:end] - self.roots[first],
            feeds=self.feeds[first:end],
            links=links,
            values=values,
            covers=self.covers[leaves if self.symmetric else nodes],
            set_starts=self.set_starts[: sets + 1],
            set_codes=self.set_codes[: self.set_starts[sets]],
            leaf_values=self.leaf_values[leaves],
        )

    def first_rounds(self, rounds: int) -> Trees:
        """Boosted trees as they were after this many rounds, which must be at least one."""
        return self.part(0, rounds * self.outputs // max(1, self.leaf_values.shape[1]))

    def expanded(self, output: int) -> Trees:
        """A record with every node listed and one number in each leaf, which has the same margin
        for this output. Its other margins mean nothing."""
        if not self.leaf_values.size:
            return self
        roots, links, values, covers = self._every_node
        shared, values = self.leaf_values.shape[1] > 1, values.copy()
        leaves = self.leaf_values[:, output * shared].astype(np.float64)
        values[links[:, 0] == 0] = self.leaf_scale * leaves
        feeds = np.full_like(self.feeds, output) if shared else self.feeds
        sets = self.set_starts, self.set_codes
        return Trees(
            "sum", roots, feeds, self.intercept, links, values, covers, self.mixtures, *sets
        )

    @cached_property
    def _first_expanded(self) -> Trees:
        """If each leaf has one value, this has the same margins for every output."""
        return self.expanded(0)

    @cached_property
    def _every_node(self) -> tuple[Ints32, Ints32, Floats, Floats32]:
        """Roots, links, values and covers. A symmetric tree's node i has the left child 2i + 1."""
        if not self.symmetric:
            return self.roots, self.links, self.values, self.covers
        counts = (1 << self.sizes) - 1
        roots, tree = np.cumsum(counts) - counts, np.repeat(np.arange(len(counts)), counts)
        node = np.arange(len(tree)) - roots[tree]
        depth = np.frexp(node + 1)[1] - 1
        level, below = self.roots[tree] + depth, 1 << self.sizes[tree] - 1 - depth
        tests = self.links[level, 0]
        links = np.column_stack([tests, (node + 1) * (tests != 0)]).astype(np.int32)
        first = self.leaf_starts[tree] + (node + 1 - (1 << depth)) * below
        before = np.append(0, np.cumsum(self.covers, dtype=np.float64))
        covers = (before[first + below] - before[first]).astype(np.float32)
        return roots.astype(np.int32), links, self.values[level], covers

    def _spans(self, X: Matrix) -> list[slice]:
        """Larger trees take more rows at a time, to repay bringing each tree into cache."""
        trees = len(self.roots)
        if len(X) * trees < _WALKS_A_TASK // 2 and X.cells < _SCRATCH_CELLS:
            return [slice(0, len(X))]
        cells = np.clip(32 * len(self.values) // trees, 1 << 16, _SCRATCH_CELLS)
        rows = min(int(cells) * len(X) // max(1, X.cells), 128 * _WALKS_A_TASK // trees)
        workers = threads.count()
        rounds = -(-len(X) // (max(1, rows) * workers))
        return threads.spans(len(X), -(-len(X) // (rounds * workers)))

    def _combined(self, X: Matrix) -> Floats:
        """The intercept plus the sum, or the mean, of each row's leaves."""
        totals = np.zeros((len(X), self.outputs))

        def score(rows: slice) -> None:
            lanes = walk.new_lanes()
            for piece, dense in _dense_pieces(X, rows):
                # Looking for blanks also brings the rows into cache, faster than the walks would.
                narrow = X.width <= 32 * len(self.roots)
                worth_a_look = len(dense) > 8 and narrow and self._thresholds_only
                plain = worth_a_look and not np.isnan(dense.min(initial=0))
                if dense.flags.c_contiguous or not X.dense.flags.f_contiguous:
                    cells, height = sealed(dense).ravel(), None
                else:  # a frame's columns need no copy
                    cells, height = X.dense.ravel("F")[piece.start :], len(X)
                walk.add_leaves(
                    cells, height, lanes, self._nodes, plain, *self._trees, totals[piece]
                )
            if self.kind != "sum":
                totals[rows] /= len(self.roots)
            totals[rows] += self.intercept

        threads.run(score, self._spans(X))
        return totals

    def shares(self, X: Matrix) -> Floats:
        """(rows, classes): the mean class shares of each row's leaves, with no smoothing."""
        shares = self._combined(X)
        if self.outputs == 1:
            return np.concatenate([1 - shares, shares], axis=1)
        if len(self.mixtures):  # they are rounded to single precision
            shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def _boosted(self, X: Matrix) -> Floats:
        if (trees := self._binned) is None:
            if self.leaf_values.shape[1] == 1:
                return self._first_expanded.margins(X)
            return np.column_stack([self.expanded(k).margins(X)[:, k] for k in range(self.outputs)])
        totals = np.empty((len(X), self.outputs))
        spans = threads.spans(len(X), _BINNED_ROWS_A_TASK)
        threads.run(lambda rows: trees.sum_leaves(X[rows].in_row_order(), totals[rows]), spans)
        totals *= self.leaf_scale
        totals += self.intercept
        return totals

    def margins(self, X: Matrix) -> Floats:
        if self.leaf_values.size:
            return self._boosted(X)
        combined = self._combined(X)
        return self.link(combined) if self.kind == "shares" else combined

    def link(self, shares: Any, log: Any = np.log) -> Any:
        """The logit or the log of shares mixed with a little of the uniform: half a vote."""
        doubt = min(0.02, 0.5 / len(self.roots))
        floor = doubt / max(2, self.outputs)
        logs = log(floor + (1 - doubt) * shares)
        return logs - log(floor + (1 - doubt) * (1 - shares)) if self.outputs == 1 else logs

    def means(self, output: int = 0) -> Floats:
        """(nodes,): the value of every node, inner ones too; for classes, one class's share."""
        if self.leaf_values.size:
            return self.expanded(output).means()
        means = np.empty(len(self.values))
        walk.node_means(self._nodes, sealed(self.covers), self._trees[2], output, means)
        return means

    def leaves(self, X: Matrix) -> Ints32:
        """(rows, trees): the leaf that each row reaches, counted from its tree's root."""
        if self.leaf_values.size:
            return self._first_expanded.leaves(X)
        leaves = np.empty((len(X), len(self.roots)), np.int32)
        roots, nothing = self._trees[0], (np.empty(0), np.empty((0, 0)))

        def follow(rows: slice) -> None:
            for piece, dense in _dense_pieces(X, rows):
                walk.follow_paths(dense, self._nodes, roots, *nothing, leaves[piece])

        threads.run(follow, self._spans(X))
        return leaves - self.roots

    def explain(self, X: Matrix, output: Ints32) -> Contributions:
        """Each split on a row's path credits its feature with the change in node value."""
        if not len(X):
            return Contributions(np.empty(0), sparse.csr_array((0, X.width)))
        groups = {int(k): np.flatnonzero(output == k) for k in np.unique(output)}
        if len(groups) == 1:
            return self._explain_output(X, *groups)
        found = [self._explain_output(X[rows], k) for k, rows in groups.items()]
        back = np.argsort(np.concatenate(list(groups.values())))
        base = np.concatenate([group.base for group in found])
        parts = sparse.vstack([group.parts for group in found], format="csr")
        return Contributions(base[back], parts[back])

    @cached_property
    def _kept_paths(self) -> dict[int, tuple[walk.Nodes, Ints32, Floats]]:
        return {}

    def _paths(self, output: int) -> tuple[walk.Nodes, Ints32, Floats]:
        """Every node, the roots of one output's trees, and what each node adds to that output."""
        if found := self._kept_paths.get(output):
            return found
        plain, is_sum = self.expanded(output), self.kind == "sum"
        roots = sealed(plain.roots[plain.feeds == output] if is_sum else plain.roots)
        found = plain._nodes, roots, plain.means(output) / (1 if is_sum else len(roots))
        if output < _OUTPUTS_KEPT:
            self._kept_paths[output] = found
        return found

    def _explain_output(self, X: Matrix, output: int) -> Contributions:
        nodes, roots, means = self._paths(output)

        def follow(rows: slice) -> list[sparse.csr_array]:
            found = []
            for _, dense in _dense_pieces(X, rows):
                parts, leaves = np.zeros(dense.shape), np.empty((0, 0), np.int32)
                walk.follow_paths(dense, nodes, roots, means, parts, leaves)
                places = np.divmod(np.flatnonzero(parts != 0), X.width)
                found.append(sparse.csr_array((parts[places], places), shape=parts.shape))
            return found

        pieces = [piece for found in threads.run(follow, self._spans(X)) for piece in found]
        parts = sparse.vstack(pieces, format="csr") if pieces[1:] else pieces[0]
        base = np.full(len(X), self.intercept[output] + means[roots].sum())
        if self.kind != "shares":
            return Contributions(base, parts)
        # One factor a row, the slope of the link from base to end, keeps the parts adding up.
        moved = parts.sum(axis=1)
        moved[np.abs(moved) < 1e-10] = 1e-10
        slope = (self.link(base + moved) - self.link(base)) / moved
        parts.data *= np.repeat(slope, np.diff(parts.indptr))
        return Contributions(self.link(base), parts)

    def check(self, width: int) -> None:
        check_trees(self, width)


def join(records: Sequence[Trees]) -> Trees:
    """The trees of several records of one form, with the first record's intercept and scale."""
    first = records[0]
    if len(records) == 1:
        return first
    names = "feeds", "links", "values", "covers", "mixtures", "set_codes"
    arrays = {name: np.concatenate([getattr(each, name) for each in records]) for name in names}
    roots, set_starts, leaf_values = [], [first.set_starts[:1]], []
    nodes = mixed = sets = codes = 0
    for each in records:
        tests, values = each.links[:, 0], arrays["values"][nodes : nodes + len(each.values)]
        if mixed and len(each.mixtures):
            values[(tests == 0) & (values >= each.outputs)] += mixed
        if sets and len(each.set_codes):
            values[tests & walk.BY_CATEGORY != 0] += sets
        roots.append(each.roots + nodes)
        set_starts.append(each.set_starts[1:] + codes)
        leaf_values.append(each.leaf_values * (each.leaf_scale / first.leaf_scale))
        nodes, mixed = nodes + len(values), mixed + len(each.mixtures)
        sets, codes = sets + len(set_starts[-1]), codes + len(each.set_codes)
    lists: dict[str, list[Array]]
    lists = {"roots": roots, "set_starts": set_starts, "leaf_values": leaf_values}
    return replace(first, **arrays, **{name: np.concatenate(lists[name]) for name in lists})


def _dense_pieces(X: Matrix, rows: slice) -> Iterator[tuple[slice, Array]]:
    """Some rows as dense arrays. Sparse ones pass, a few at a time, through one scratch array."""
    if not X.sparse_width:
        yield rows, X.dense[rows]
        return
    in_cache = max(256, _SCRATCH_CELLS // 16 // X.width)
    size = max(1, min(rows.stop - rows.start, in_cache, _SCRATCH_CELLS // X.width))
    scratch = np.zeros((size, X.width))
    for start in range(rows.start, rows.stop, size):
        threads.checkpoint()
        piece = slice(start, min(start + size, rows.stop))
        dense, indptr, indices, data = X[piece].arrays
        scratch[: len(dense), : X.dense_width] = dense
        walk.scatter(indptr, indices, data, scratch, X.dense_width, False)
        yield piece, sealed(scratch[: len(dense)])
        walk.scatter(indptr, indices, data, scratch, X.dense_width, True)
