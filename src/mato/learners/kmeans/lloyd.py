"""k-means by Lloyd's algorithm: give each row to its nearest centre, move each centre to its mean.

Hamerly's bounds spare most of the work. A row keeps an upper bound on the distance to its own
centre and a lower bound on the distance to any other. When centres move, the bounds loosen by
as much; while they do not cross, the row cannot have changed cluster and is not read at all.
"""

import os
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mato.core import threads
from mato.core.arrays import Floats, Ints, Ints32
from mato.core.errors import MatoError
from mato.core.jit import kernel
from mato.core.matrix import Arrays
from mato.core.rows import Block, LocalRows, Rows
from mato.learners.kmeans import initialisation
from mato.learners.kmeans.initialisation import TopRows, scaled_rows
from mato.predictors import nearest
from mato.predictors.centroids import Centroids
from mato.predictors.nearest import ScaledCentres, Scaling
from mato.stats.moments import moments, require_finite, without_rounding_noise

_SEARCH_ALL_ABOVE = 0.6  # picking out a larger share of the rows would cost more than it saves


@dataclass(frozen=True)
class Clustering:
    record: Centroids
    labels: Ints32  # empty for rows on Dask, which may be too many to list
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
    """The best of `runs` runs. One ends when no row changes cluster, or when the centres' squared
    moves sum to no more than `tol` times the mean variance of a column."""
    if clusters > rows.count:
        raise MatoError(
            t"There are too few rows for {clusters} clusters: "
            t"n_samples={rows.count} should be >= n_clusters={clusters}."
        )
    rows = without_rounding_noise(rows)
    columns, random = moments(rows), np.random.default_rng(seed)
    variance = require_finite(columns.variance.sum())
    scaling = Scaling.around(columns.mean[: rows.dense_width], np.sqrt(variance))

    def run(_: int) -> Clustering:
        if not isinstance(start, str):
            centres = np.array(start, np.float64)
        elif start == "random":
            centres = initialisation.random_rows(rows, clusters, random)
        else:
            centres = initialisation.kmeans_plus_plus(rows, clusters, scaling, random)
        return _lloyd(rows, scaling, centres, max_rounds, tol * variance / rows.width)

    try:
        with threads.single_blas():
            return min(map(run, range(runs)), key=lambda found: found.inertia)
    finally:
        rows.reduce(initialisation.clear_memo)


def _lloyd(
    rows: Rows, scaling: Scaling, centres: Floats, max_rounds: int, tol: float
) -> Clustering:
    clusters = _Clusters(rows, scaling, centres)
    rounds, converged = 0, False
    while clusters.fill_empty() and not converged and rounds < max_rounds:
        moved, shift = clusters.assign(clusters.means())
        rounds += 1
        converged = (shift <= tol or not moved) and bool(clusters.sizes.all())
    converged = converged or not clusters.sizes.all()
    last, is_local = clusters.iteration, isinstance(rows, LocalRows)
    inertia, labels = rows.reduce(_inertia_and_labels, scaling, last, is_local)
    record = Centroids(last.targets.centres.copy())
    return Clustering(record, np.concatenate(labels), clusters.sizes, inertia, rounds, converged)


class _Iteration(NamedTuple):
    name: bytes  # tells a block whether the bounds that it remembers belong to these centres
    targets: ScaledCentres


class _Clusters:
    """The sum of each cluster's rows, kept up to date from only the rows that change cluster."""

    def __init__(self, rows: Rows, scaling: Scaling, centres: Floats) -> None:
        self.rows, self.scaling = rows, scaling
        self.sums = np.zeros(centres.shape)  # Σ w·(x − origin)
        self.weights, self.sizes = np.zeros(len(centres)), np.zeros(len(centres), np.int64)
        self.iteration = _Iteration(os.urandom(8), ScaledCentres.of(centres, scaling))
        self._update(None, np.zeros(len(centres)))

    def assign(self, centres: Floats) -> tuple[int, float]:
        """Move the centres. Returns how many rows changed cluster, and Σ‖move‖²."""
        before = self.iteration
        self.iteration = _Iteration(os.urandom(8), ScaledCentres.of(centres, self.scaling))
        moves = self.iteration.targets.centres - before.targets.centres
        squares = np.vecdot(moves, moves)
        return self._update(before, np.sqrt(squares)), squares.sum()

    def _update(self, before: _Iteration | None, moves: Floats) -> int:
        changes = self.rows.reduce(_reassign, self.scaling, before, self.iteration, moves)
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
        means[:, : len(self.scaling.origin)] += self.scaling.origin
        return means

    def fill_empty(self) -> bool:
        """Move the centres of empty clusters onto the rows farthest from their own. It fails
        only when every row already lies on a centre."""
        while not self.sizes.all():
            empty = np.flatnonzero(self.sizes == 0)
            arguments = (self.scaling, self.iteration, len(empty))
            farthest = self.rows.reduce(_farthest, *arguments, merge=TopRows.merge).rows
            if not farthest:
                return False
            centres = self.iteration.targets.centres.copy()
            centres[empty[: len(farthest)]] = [row for _, row in farthest]
            if not self.assign(centres)[0]:
                return False  # the rows differ by less than rounding can tell
        return True


def _bounds(block: Block, scaling: Scaling, iteration: _Iteration) -> tuple[Ints32, Floats, Floats]:
    """Each row's label, upper bound and lower bound in that iteration, from the memo if kept."""
    if block.memo.get("bounds", [None])[0] != iteration.name:
        found = nearest.nearest(scaled_rows(block, scaling), iteration.targets)
        block.memo["bounds"] = iteration.name, found
    return block.memo["bounds"][1]


def _reassign(
    block: Block, scaling: Scaling, before: _Iteration | None, now: _Iteration, moves: Floats
) -> tuple[int, Ints, Floats, Floats, list[tuple[Ints, Floats]]]:
    """How the clusters' sizes, weights and sums change. Sparse sums go as a list of entries."""
    if before is None:
        labels = _bounds(block, scaling, now)[0]
        to_search, old = np.arange(len(labels)), np.full(len(labels), -1, np.int32)
    else:
        labels, upper, lower = _bounds(block, scaling, before)
        del block.memo["bounds"]  # they are of neither iteration until the search has ended
        to_search = _update_bounds(labels, upper, lower, moves)
        if len(to_search) > _SEARCH_ALL_ABOVE * len(labels):
            to_search = np.arange(len(labels))
        old = labels.take(to_search)
        nearest.search(scaled_rows(block, scaling), to_search, now.targets, labels, upper, lower)
        block.memo["bounds"] = now.name, (labels, upper, lower)
    moved, X = _keep_changed(to_search, old, labels, block.weights), block.X
    sizes, weights = np.zeros(len(moves), np.int64), np.zeros(len(moves))
    dense = np.zeros((len(moves), X.dense_width))
    changed, totals = (to_search[:moved], old, labels), (sizes, weights, dense)
    entries = _transfer(X.arrays, block.weights, scaling.origin, X.width, *changed, *totals)
    return moved, sizes, weights, dense, [entries] if X.sparse_width else []


@kernel
def _update_bounds(labels: Ints32, upper: Floats, lower: Floats, moves: Floats) -> Ints:
    """Allow for the centres' moves, and list the rows whose bounds now cross."""
    fastest, largest, next_largest = 0, 0.0, 0.0
    for c in range(len(moves)):
        next_largest = max(next_largest, min(largest, moves[c]))
        if moves[c] > largest:
            fastest, largest = c, moves[c]
    to_search, count = np.empty(len(labels), np.int64), 0
    for row in range(len(labels)):
        upper[row] += moves[np.uint32(labels[row])]
        lower[row] -= next_largest if labels[row] == fastest else largest
        to_search[np.uint64(count)] = row
        count += not upper[row] * (1 + 1e-9) < lower[row]
    return to_search[:count]


@kernel
def _keep_changed(rows: Ints, old: Ints32, labels: Ints32, weights: Floats) -> int:
    """Bring the rows that change cluster, and their old labels, to the front. Returns how many."""
    count = 0
    for i in range(len(rows)):
        row, label = np.uint64(rows[i]), old[i]
        rows[np.uint64(count)], old[np.uint64(count)] = row, label
        count += (labels[row] != label) & (weights[row] > 0)
    return count


@kernel
def _transfer(
    X: Arrays,
    row_weights: Floats,
    origin: Floats,
    width: int,
    changed_rows: Ints,
    old: Ints32,
    labels: Ints32,
    sizes: Ints,
    weights: Floats,
    sums: Floats,
) -> tuple[Ints, Floats]:
    """Take each changed row from its old cluster, if it had one, and add it to its new one."""
    dense, indptr, indices, data = X
    count = 0
    for i in range(len(changed_rows) if len(data) else 0):
        count += (indptr[changed_rows[i] + 1] - indptr[changed_rows[i]]) * (1 + (old[i] >= 0))
    places, values, count = np.empty(count, np.int64), np.empty(count), 0
    for i in range(len(changed_rows)):
        row = np.uint64(changed_rows[i])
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
    """As `np.add.at`, which was measured to double the time of a sparse fit."""
    for i in range(len(places)):
        sums[places[i]] += values[i]


def _errors(block: Block, scaling: Scaling, iteration: _Iteration) -> Floats:
    labels = _bounds(block, scaling, iteration)[0]
    squares = nearest.squared_distances(scaled_rows(block, scaling), iteration.targets, labels)
    return np.where(block.weights > 0, squares, 0)


def _farthest(block: Block, scaling: Scaling, iteration: _Iteration, count: int) -> TopRows:
    return TopRows.of(block.X, _errors(block, scaling, iteration), count)


def _inertia_and_labels(
    block: Block, scaling: Scaling, iteration: _Iteration, listed: bool
) -> tuple[float, list[Ints32]]:
    labels = _bounds(block, scaling, iteration)[0]
    inertia = float(block.weights @ _errors(block, scaling, iteration))
    return inertia, [labels if listed else labels[:0]]
