"""k-means by Lloyd's rounds: give each row to its nearest centre, move each centre to its mean.

Hamerly's bounds spare most of the work. A row keeps an upper bound on the distance to its own
centre and a lower bound on the distance to any other. When centres move, the bounds loosen by
as much; while they do not cross, the row cannot have changed sides and is not read at all.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple
from uuid import uuid4

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints, Ints32
from mato.core.errors import MatoError
from mato.core.jit import kernel
from mato.core.rows import Block, LocalRows, Rows
from mato.learners.kmeans import seeding
from mato.learners.kmeans.seeding import Ranked, points_of
from mato.predictors import nearest
from mato.predictors.centroids import Centroids
from mato.predictors.nearest import Frame, Targets
from mato.stats.moments import moments


@dataclass(frozen=True)
class Clustering:
    record: Centroids
    labels: Ints32  # empty for rows on a cluster, which may be too many to list
    sizes: Ints  # rows with weight in each cluster; 0 only if there are too few distinct rows
    inertia: float  # Σ w·‖x − its centre‖²
    rounds: int
    converged: bool


def fit_kmeans(
    rows: Rows,
    clusters: int,
    seed: int,
    *,
    start: Literal["k-means++", "random"] | Floats = "k-means++",
    runs: int = 1,
    max_rounds: int = 300,
    tol: float = 1e-4,
) -> Clustering:
    """The best of `runs` runs. One ends when no row changes sides, or when the centres' squared
    moves sum to no more than `tol` times the mean variance of a column."""
    if clusters > rows.count:
        raise MatoError(
            f"There are too few rows for {clusters} clusters: "
            f"n_samples={rows.count} should be >= n_clusters={clusters}."
        )
    columns, random = moments(rows), np.random.default_rng(seed)
    if not np.isfinite(variance := columns.variance.sum()):
        raise MatoError("The features are too large to square. Standardise them first.")
    frame = Frame.around(columns.mean[: rows.dense_width], np.sqrt(variance))

    def run(_: int) -> Clustering:
        if not isinstance(start, str):
            centres = np.array(start, np.float64)
        elif start == "random":
            centres = seeding.random_rows(rows, clusters, random)
        else:
            centres = seeding.plus_plus(rows, clusters, frame, random)
        return _lloyd(rows, frame, centres, max_rounds, tol * variance / rows.width)

    try:
        with threads.single_blas():
            return min(map(run, range(runs)), key=lambda found: found.inertia)
    finally:
        rows.reduce(seeding.forget)


def _lloyd(rows: Rows, frame: Frame, centres: Floats, max_rounds: int, still: float) -> Clustering:
    groups = _Groups(rows, frame, centres)
    rounds, converged = 0, False
    while groups.fill_empty() and not converged and rounds < max_rounds:
        moved, shift = groups.assign(groups.means())
        rounds += 1
        converged = (shift <= still or not moved) and bool(groups.sizes.all())
    converged = converged or not groups.sizes.all()
    inertia, labels = rows.reduce(_outcome, frame, groups.round, isinstance(rows, LocalRows))
    record = Centroids(groups.round.targets.centres.copy())
    return Clustering(record, np.concatenate(labels), groups.sizes, inertia, rounds, converged)


class _Round(NamedTuple):
    name: str  # tells a block whether the bounds that it remembers belong to these centres
    targets: Targets


class _Groups:
    """The sum of each cluster's rows, kept up to date from only the rows that change sides."""

    def __init__(self, rows: Rows, frame: Frame, centres: Floats) -> None:
        self.rows, self.frame = rows, frame
        self.sums = np.zeros(centres.shape)  # Σ w·(x − origin)
        self.weights, self.sizes = np.zeros(len(centres)), np.zeros(len(centres), np.int64)
        self.round = _Round(uuid4().hex, Targets.of(centres, frame))
        self._tally(None, np.zeros(len(centres)))

    def assign(self, centres: Floats) -> tuple[int, float]:
        """Move the centres. Returns how many rows changed sides, and Σ‖move‖²."""
        before, self.round = self.round, _Round(uuid4().hex, Targets.of(centres, self.frame))
        squares = _squared_moves(before.targets.centres, self.round.targets.centres)
        return self._tally(before, np.sqrt(squares)), squares.sum()

    def _tally(self, before: _Round | None, drift: Floats) -> int:
        changes = self.rows.reduce(_reassign, self.frame, before, self.round, drift)
        moved, sizes, weights, dense, entries = changes
        self.sizes += sizes
        self.weights += weights
        self.sums[:, : dense.shape[1]] += dense
        for places, values in entries:
            _add_at(self.sums.ravel(), places, values)
        if not self.sizes.all():  # an empty cluster must not keep what rounding has left
            self.sums[self.sizes == 0], self.weights[self.sizes == 0] = 0, 0
        return moved

    def means(self) -> Floats:
        means = self.sums / self.weights[:, None]
        means[:, : len(self.frame.origin)] += self.frame.origin
        return means

    def fill_empty(self) -> bool:
        """Move the centres of empty clusters onto the rows that are worst served. It fails only
        when every row already lies on a centre."""
        while not self.sizes.all():
            empty = np.flatnonzero(self.sizes == 0)
            arguments = (self.frame, self.round, len(empty))
            farthest = self.rows.reduce(_farthest, *arguments, merge=Ranked.merge).rows
            if not farthest:
                return False
            centres = self.round.targets.centres.copy()
            centres[empty[: len(farthest)]] = [row for _, row in farthest]
            if not self.assign(centres)[0]:
                return False  # the rows differ by less than rounding can tell
        return True


def _bounds(block: Block, frame: Frame, round_: _Round) -> tuple[Ints32, Floats, Floats]:
    """Each row's label, upper bound and lower bound in that round: remembered, or found anew."""
    if block.memo.get("bounds", [None])[0] != round_.name:
        block.memo["bounds"] = round_.name, nearest.nearest(points_of(block, frame), round_.targets)
    return block.memo["bounds"][1]


def _reassign(
    block: Block, frame: Frame, before: _Round | None, now: _Round, drift: Floats
) -> tuple[int, Ints, Floats, Floats, list[tuple[Ints, Floats]]]:
    """How the clusters' sizes, weights and sums change. Sparse sums go as a list of entries."""
    if before is None:
        labels = _bounds(block, frame, now)[0]
        doubtful, old = np.arange(len(labels)), np.full(len(labels), -1, np.int32)
    else:
        labels, upper, lower = _bounds(block, frame, before)
        del block.memo["bounds"]  # they are of neither round until the search has ended
        doubtful = _loosen(labels, upper, lower, drift)
        if len(doubtful) > 0.6 * len(labels):  # picking them out would cost more than it saves
            doubtful = np.arange(len(labels))
        old = labels.take(doubtful)
        nearest.search(points_of(block, frame), doubtful, now.targets, labels, upper, lower)
        block.memo["bounds"] = now.name, (labels, upper, lower)
    moved, X = _keep_movers(doubtful, old, labels, block.weights), block.X
    sizes, weights = np.zeros(len(drift), np.int64), np.zeros(len(drift))
    dense = np.zeros((len(drift), X.dense_width))
    moves = (doubtful[:moved], old, labels)
    entries = _move(*X.arrays, block.weights, frame.origin, X.width, *moves, sizes, weights, dense)
    return moved, sizes, weights, dense, [entries] if X.sparse_width else []


@kernel
def _loosen(labels: Ints32, upper: Floats, lower: Floats, drift: Floats) -> Ints:
    """Allow for the centres' moves, and list the rows whose bounds now cross."""
    fastest, largest, next_largest = 0, 0.0, 0.0
    for c in range(len(drift)):
        next_largest = max(next_largest, min(largest, drift[c]))
        if drift[c] > largest:
            fastest, largest = c, drift[c]
    doubtful, count = np.empty(len(labels), np.int64), 0
    for row in range(len(labels)):
        upper[row] += drift[np.uint32(labels[row])]
        lower[row] -= next_largest if labels[row] == fastest else largest
        doubtful[np.uint64(count)] = row
        count += not upper[row] * (1 + 1e-9) < lower[row]
    return doubtful[:count]


@kernel
def _keep_movers(rows: Ints, old: Ints32, labels: Ints32, weights: Floats) -> int:
    """Bring the rows that change sides, and their old labels, to the front. Returns how many."""
    count = 0
    for i in range(len(rows)):
        row, label = np.uint64(rows[i]), old[i]
        rows[np.uint64(count)], old[np.uint64(count)] = row, label
        count += (labels[row] != label) & (weights[row] > 0)
    return count


@kernel
def _move(
    dense: Array,
    indptr: Ints,
    indices: Ints32,
    data: Array,
    row_weights: Floats,
    origin: Floats,
    width: int,
    movers: Ints,
    old: Ints32,
    labels: Ints32,
    sizes: Ints,
    weights: Floats,
    sums: Floats,
) -> tuple[Ints, Floats]:
    """Take each mover from its old cluster, if it had one, and add it to its new one."""
    count = 0
    for i in range(len(movers) if len(data) else 0):
        count += (indptr[movers[i] + 1] - indptr[movers[i]]) * (1 + (old[i] >= 0))
    places, values, count = np.empty(count, np.int64), np.empty(count), 0
    for i in range(len(movers)):
        row = np.uint64(movers[i])
        for label, sign in (old[i], -1), (labels[row], 1):
            if label < 0:
                continue
            c, weight = np.uint32(label), sign * row_weights[row]
            sizes[c] += sign
            weights[c] += weight
            for j in range(len(origin)):
                sums[c, j] += weight * (dense[row, j] - origin[j])
            if not len(data):
                continue
            for entry in range(indptr[row], indptr[row + np.uint64(1)]):
                places[count] = c * width + len(origin) + indices[entry]
                values[count] = weight * data[entry]
                count += 1
    return places, values


@kernel
def _add_at(sums: Floats, places: Ints, values: Floats) -> None:
    for i in range(len(places)):
        sums[places[i]] += values[i]


@kernel(reorder=True)
def _squared_moves(before: Floats, after: Floats) -> Floats:
    moves = np.empty(len(before))
    for c in range(len(before)):
        squares = 0.0
        for j in range(before.shape[1]):
            squares += (after[c, j] - before[c, j]) ** 2
        moves[c] = squares
    return moves


def _errors(block: Block, frame: Frame, round_: _Round) -> Floats:
    labels = _bounds(block, frame, round_)[0]
    squares = nearest.squared_distances(points_of(block, frame), round_.targets, labels)
    return np.where(block.weights > 0, squares, 0)


def _farthest(block: Block, frame: Frame, round_: _Round, count: int) -> Ranked:
    return Ranked.of(block.X, _errors(block, frame, round_), count)


def _outcome(
    block: Block, frame: Frame, round_: _Round, listed: bool
) -> tuple[float, list[Ints32]]:
    labels = _bounds(block, frame, round_)[0]
    return float(block.weights @ _errors(block, frame, round_)), [labels if listed else labels[:0]]
