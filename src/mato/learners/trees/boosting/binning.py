"""Choose each feature's bins from the training rows, and put all the rows into them."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from mato.core import threads
from mato.core.arrays import Array, Flags, Floats, Ints
from mato.core.hints import keep_loops_rolled
from mato.core.jit import kernel, subroutine
from mato.core.matrix import Matrix
from mato.learners.trees.boosting.settings import BoostingSettings
from mato.learners.trees.boosting.state import FEATURE, Binned
from mato.learners.trees.growing.ranks import DENSE_SHARE, require_codes
from mato.predictors.bins import Bins, bin_dense, bin_sparse

_SAMPLE_ROWS = 200_000  # enough to place 255 quantiles well
_CELLS_A_TASK = 1 << 18


def bin_rows(
    parts: Sequence[Matrix], categorical: Sequence[int], settings: BoostingSettings, seed: int
) -> tuple[Bins, Binned]:
    """`parts` are the training rows and, if there are any, the validation rows."""
    bins, medians = _choose_bins(parts[0], categorical, settings, seed)
    features = np.zeros(len(medians), FEATURE)
    sizes = np.diff(bins.starts)
    features["bins"] = sizes = sizes + (sizes > 0)
    features["cell"] = np.cumsum(sizes) - sizes
    features["line"], features["is_category"] = bins.lines, bins.is_category
    features["zero_bin"], features["median_bin"] = bins.zero_bins, medians
    features["direction"][list(settings.monotonic_cst)] = list(settings.monotonic_cst.values())

    table = np.empty((bins.lines.max() + 1, sum(map(len, parts))), np.uint8)

    def fill(piece: tuple[Matrix, int]) -> Array:
        X, at = piece
        bin_dense(X.dense, bins, table, at)
        found = np.empty(0, np.uint8)
        if X.sparse_width:
            found = bin_sparse(*X.arrays[1:], X.dense_width, bins, table, at)
        return found

    starts = zip(parts, (0, len(parts[0])), strict=False)
    pieces = [(X[rows], at + rows.start) for X, at in starts for rows in X.spans(_CELLS_A_TASK)]
    entry_bins = np.concatenate(threads.run(fill, pieces))
    return bins, Binned(features, table, *_sparse_entries(parts, features, entry_bins))


def _sparse_entries(parts: Sequence[Matrix], features: Array, bins: Array) -> tuple[Array, ...]:
    """The last five fields of `Binned`."""
    is_sparse = (features["line"] < 0) & (features["bins"] > 0)
    if not is_sparse.any():
        starts, none = np.zeros(1, np.int64), np.empty(0, np.uint32)
        return starts, none, starts, none, np.empty(0, np.uint8)
    block = sparse.vstack([X.csr() for X in parts], format="csr")
    columns = block.indices + parts[0].dense_width
    kept = is_sparse[columns]
    row_starts = np.append(0, np.cumsum(kept))[block.indptr]
    columns, bins = columns[kept], bins[kept]
    shape = block.shape[0], len(features)
    turned = sparse.csr_array((bins, columns, row_starts), shape=shape).tocsc()
    cells = (features["cell"][columns] + bins).astype(np.uint32)
    by_column = turned.indptr.astype(np.int64), turned.indices.astype(np.uint32), turned.data
    return row_starts, cells, *by_column


def _choose_bins(
    X: Matrix, categorical: Sequence[int], settings: BoostingSettings, seed: int
) -> tuple[Bins, Ints]:
    """The bins, and the one that holds each feature's median."""
    fewest = min(settings.min_samples_leaf, len(X))
    if len(X) > _SAMPLE_ROWS:
        fewest = fewest * _SAMPLE_ROWS // len(X)
        X = X[np.sort(np.random.default_rng(seed).choice(len(X), _SAMPLE_ROWS, replace=False))]
    is_category, in_table = np.zeros(X.width, bool), np.ones(X.width, bool)
    is_category[list(categorical)] = True

    def choose(values: Floats, starts: Ints, features: slice) -> tuple[Floats, Ints, Ints]:
        kinds, limits = is_category[features], (len(X), fewest, int(settings.max_bins))
        if kinds.any():
            require_codes(values[np.repeat(kinds, np.diff(starts))])
        sizes, medians = np.zeros((2, len(kinds)), np.int64)
        edges = np.empty(min(len(values) + len(kinds), len(kinds) * settings.max_bins))
        _find_edges(values, starts, kinds, *limits, edges, sizes, medians)
        return edges[: sizes.sum()], sizes, medians

    def choose_dense(features: slice) -> tuple[Floats, Ints, Ints]:
        values = np.array(X.dense[:, features].T, order="C")
        values.sort(axis=1)
        starts = np.arange(len(values) + 1) * len(X)
        return choose(values.astype(np.float64, copy=False).ravel(), starts, features)

    together = max(4, _CELLS_A_TASK // len(X))
    found = threads.run(choose_dense, threads.spans(X.dense_width, together))
    if X.sparse_width:
        block, features = X.csr().tocsc(), slice(X.dense_width, None)
        block.eliminate_zeros()
        counts = np.diff(block.indptr)
        order = np.lexsort((block.data, np.repeat(np.arange(len(counts)), counts)))
        values = block.data[order].astype(np.float64)
        found.append(choose(values, block.indptr.astype(np.int64), features))
        in_table[features] = counts > DENSE_SHARE * len(X)
    edges, sizes, medians = (np.concatenate(part) for part in zip(*found, strict=True))
    starts = np.append(0, np.cumsum(sizes))
    return Bins.of(starts, edges, is_category, in_table & (sizes > 0)), medians


@kernel
def _find_edges(
    ordered: Floats,
    starts: Ints,
    is_category: Flags,
    rows: int,
    fewest: int,
    max_bins: int,
    edges: Floats,
    sizes: Ints,
    medians: Ints,
) -> None:
    """Each feature's values are in order, with NaN last. Those that it lacks of `rows` are 0.

    A feature gets no edges if it is constant, or has `fewest` rows or less that are not 0.
    """
    keep_loops_rolled()
    levels, counts, written = np.empty(rows), np.empty(rows, np.int64), 0
    for feature in range(len(sizes)):
        values = ordered[starts[feature] : starts[feature + 1]]
        absent, distinct, known, zeros = rows - len(values), 0, 0, 0
        for i in range(len(values) + 1):
            value = values[i] if i < len(values) else np.nan
            if absent and not value < 0:
                levels[distinct], counts[distinct], distinct = 0.0, absent, distinct + 1
                known, zeros, absent = known + absent, absent, 0
            if value != value:
                break
            if distinct == 0 or value != levels[distinct - 1]:
                levels[distinct], counts[distinct], distinct = value, 0, distinct + 1
            counts[distinct - 1] += 1
            known, zeros = known + 1, zeros + (value == 0)
        if distinct + (known < rows) < 2 or rows - zeros < fewest:
            continue
        if is_category[feature]:
            size = _commonest(levels, counts[:distinct], max_bins, edges[written:])
        else:
            size, medians[feature] = _quantiles(
                levels, counts[:distinct], known, max_bins, edges[written:]
            )
        sizes[feature], written = size, written + size


@subroutine
def _commonest(levels: Floats, counts: Ints, max_bins: int, edges: Floats) -> int:
    """Keep the commonest categories; of those that tie for the last places, the first."""
    keep_loops_rolled()
    least, more = 0, len(counts)
    while more > max_bins:
        least, more = least + 1, 0
        for count in counts:
            more += count > least
    size, ties = 0, max_bins - more
    for i in range(len(counts)):
        if counts[i] > least or (counts[i] == least and ties > 0):
            edges[size], size, ties = levels[i], size + 1, ties - (counts[i] == least)
    return size


@subroutine
def _quantiles(
    levels: Floats, counts: Ints, known: int, max_bins: int, edges: Floats
) -> tuple[int, int]:
    """Bins of about equal size, or one for each value. Returns their number and the median's.

    A value that would fill several bins counts as one, which leaves more for the others.
    """
    keep_loops_rolled()
    most = 1 if len(counts) <= max_bins else -(-known // max_bins)
    total = 0
    for count in counts:
        total += min(count, most)
    size, median, filled, below = 0, 1, 0, 0
    for i in range(len(counts) - 1):
        filled, below = filled + min(counts[i], most), below + counts[i]
        if filled * max_bins >= (size + 1) * total:
            midway = levels[i] / 2 + levels[i + 1] / 2
            edges[size] = midway if levels[i] <= midway < levels[i + 1] else levels[i]
            size, median = size + 1, median + (2 * below < known)
    edges[size] = np.inf
    return size + 1, median
