"""Distances from rows to centres: first in float32, and exactly wherever rounding could matter.

‖x − c‖² = ‖x‖² − 2x·c + ‖c‖² turns all the distances into one matrix product, here in float32.
Its rounding error is a small known share of ‖x‖² + ‖c‖². A row whose answer that error could
change is measured again as Σ(x − c)² in float64, so the answers are those of the exact formula.
"""

from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Floats, Floats32, Ints, Ints32, sealed
from mato.core.jit import kernel, subroutine
from mato.core.matrix import Matrix
from mato.core.vectors import LANES, load_where, repeated, store, within
from mato.predictors import narrow

_TILE = 256  # rows whose scores stay in cache
_UNDERFLOW = np.float32(1e-30)  # float32 distances this small may have lost their digits
_UP, _DOWN = np.float32(1 + 2.0**-22), np.float32(1 - 2.0**-22)  # cover a square root's rounding


class Scaling(NamedTuple):
    """Scaled values are (x − origin)·scale, so that float32 spends its digits on differences."""

    origin: Floats  # of the dense columns; shifting sparse ones would fill them in
    scale: float

    @classmethod
    def around(cls, origin: Floats, spread: float) -> Scaling:
        return cls(sealed(origin, np.float64), 1 / float(spread) if spread > 1e-150 else 1.0)


class ScaledRows(NamedTuple):
    """Rows, and their scaled float32 copy."""

    dense: Array
    indptr: Ints
    indices: Ints32
    data: Array
    single: Floats32
    norms: Floats32  # ‖x‖², scaled

    @classmethod
    def of(cls, X: Matrix, scaling: Scaling) -> ScaledRows:
        scaled = cls(*X.arrays, np.empty(X.dense.shape, np.float32), np.empty(len(X), np.float32))
        _scale_rows(scaled, *scaling)
        return scaled


class ScaledCentres(NamedTuple):
    """Centres, and their scaled float32 copy."""

    centres: Floats
    sparse_norms: Floats  # ‖c‖² over the sparse columns, as a sum and its rounding error
    dense: Floats32  # −2c, (centres, dense columns)
    sparse: Floats32  # −2c, (sparse columns, centres)
    norms: Floats32
    scale: float
    error: float  # the share of ‖x‖² + ‖c‖² by which a float32 distance may be wrong

    @classmethod
    def of(cls, centres: Floats, scaling: Scaling) -> ScaledCentres:
        centres, dense_width = sealed(centres, np.float64), len(scaling.origin)
        count, width = centres.shape
        dense = np.empty((count, dense_width), np.float32)
        sparse = np.empty((width - dense_width, count), np.float32)
        sparse_norms, norms = np.zeros((count, 2)), np.empty(count, np.float32)
        error = (8 + 4 * width**0.5) * 2.0**-24  # rounding errors add up like a random walk
        targets = cls(centres, sparse_norms, dense, sparse, norms, scaling.scale, error)
        _scale_centres(targets, scaling.origin)
        return targets


@kernel(reorder=True)
def _scale_rows(scaled: ScaledRows, origin: Floats, scale: float) -> None:
    dense, indptr, _, data, single, norms = scaled
    for row in range(len(dense)):
        squares = 0.0
        for j in range(len(origin)):
            value = (dense[row, j] - origin[j]) * scale
            single[row, j] = value
            squares += value * value
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            squares += (data[entry] * scale) ** 2
        norms[row] = squares


@kernel
def _scale_centres(targets: ScaledCentres, origin: Floats) -> None:
    centres, sparse_norms, dense, sparse, norms, scale, _ = targets
    for j in range(len(sparse)):
        for c in range(len(centres)):
            value = centres[c, len(origin) + j]
            sparse[j, c] = -2 * scale * value
            sparse_norms[c, 0], lost = _two_sum(sparse_norms[c, 0], value * value)
            sparse_norms[c, 1] += lost
    for c in range(len(centres)):
        squares = sparse_norms[c, 0] * scale**2
        for j in range(len(origin)):
            value = (centres[c, j] - origin[j]) * scale
            dense[c, j] = -2 * value
            squares += value * value
        norms[c] = squares


@subroutine(inline="llvm")
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """a + b, and exactly what rounding it loses."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@subroutine(reorder=True)
def _dense_distance(dense: Array, row: int, centres: Floats, c: int) -> float:
    squares = 0.0
    for j in range(dense.shape[1]):
        squares += (dense[row, j] - centres[c, j]) ** 2
    return squares


@subroutine(inline="llvm")
def _exact(scaled: ScaledRows, row: int, targets: ScaledCentres, c: int) -> float:
    """Σ(x − c)². Absent entries add c²: all of ‖c‖², less the part of the stored ones."""
    squares = _dense_distance(scaled.dense, row, targets.centres, c)
    absent, absent_error = targets.sparse_norms[c, 0], targets.sparse_norms[c, 1]
    for entry in range(scaled.indptr[row], scaled.indptr[row + 1]):
        value = targets.centres[c, scaled.dense.shape[1] + scaled.indices[entry]]
        squares += (scaled.data[entry] - value) ** 2
        absent, lost = _two_sum(absent, -(value * value))
        absent_error += lost
    remainder = absent + absent_error
    return squares + (remainder if remainder > 1e-28 * targets.sparse_norms[c, 0] else 0.0)


@kernel(reorder=True)
def _products(scaled: ScaledRows, rows: Ints, targets: ScaledCentres) -> Floats32:
    """−2x·c for some rows, in rising order, as (centres, rows)."""
    single, sparse = scaled.single, targets.sparse
    if rows[-1] - rows[0] < len(rows):
        tile = single[rows[0] : rows[-1] + 1]
    else:
        tile = np.empty((len(rows), single.shape[1]), np.float32)
        for i in range(len(rows)):
            row = np.uint64(rows[i])
            for j in range(single.shape[1]):
                tile[i, j] = single[row, j]
    products = np.dot(targets.dense, tile.T)
    count, sums = len(products), np.empty(len(products) + LANES)
    for i in range(len(rows) if len(sparse) else 0):
        first, end = np.uint64(scaled.indptr[rows[i]]), np.uint64(scaled.indptr[rows[i] + 1])
        for c in range(0, count, LANES):
            used, some = within(c, count), repeated(0)
            for entry in range(first, end):
                some += scaled.data[entry] * load_where(
                    sparse, scaled.indices[entry] * count + c, used
                )
            store(sums, c, some * targets.scale)
        for c in range(count):
            products[c, i] += sums[c]
    return products


def search(
    scaled: ScaledRows,
    rows: Ints,
    targets: ScaledCentres,
    labels: Ints32,
    upper: Floats,
    lower: Floats,
) -> None:
    """For each of `rows`: the nearest centre (the first of equals), a distance that it is not
    beyond, and a distance that no other centre is within."""
    if narrow.suits(scaled.dense, targets.centres):
        narrow.search(scaled.dense, rows, targets.centres, labels, upper, lower)
    else:
        _search(scaled, rows, targets, labels, upper, lower)


@kernel
def _search(
    scaled: ScaledRows,
    rows: Ints,
    targets: ScaledCentres,
    labels: Ints32,
    upper: Floats,
    lower: Floats,
) -> None:
    error, norms, unit = targets.error, targets.norms, 1 / targets.scale
    best, second = np.empty(_TILE, np.float32), np.empty(_TILE, np.float32)
    own, other = np.empty(_TILE, np.float32), np.empty(_TILE, np.float32)  # ‖x‖² and ‖c‖²
    which = np.empty(_TILE, np.int32)
    # The sums below round too, so they get a little more room than the products need.
    error += 2.0**-22
    more, less, twice = np.float32(1 + error), np.float32(1 - error), np.float32(2 * error)
    for first in range(0, len(rows), _TILE):
        some = rows[first : first + _TILE]
        products = _products(scaled, some, targets)
        for i in range(len(some)):
            best[i], second[i], which[i] = np.inf, np.inf, 0
        for c in range(len(norms)):
            least_norm = np.float32(norms[c] * (1 - error))
            for i in range(len(some)):
                score, smallest, runner_up = products[c, i] + least_norm, best[i], second[i]
                # With `if`, the compiler would use masked stores, which some processors do slowly.
                second[i], best[i] = min(runner_up, max(smallest, score)), min(smallest, score)
                which[i] = max(which[i], np.int32(np.int32(c) * (score < smallest)))
        for i in range(len(some)):
            own[i], other[i] = scaled.norms[np.uint64(some[i])], norms[np.uint32(which[i])]
        for i in range(len(some)):  # apart from the reads and writes, so that it vectorises
            best[i] = np.sqrt(best[i] + own[i] * more + other[i] * twice + _UNDERFLOW) * _UP
            second[i] = np.sqrt(second[i] + own[i] * less - _UNDERFLOW) * _DOWN
        for i in range(len(some)):
            row = np.uint64(some[i])
            if best[i] < second[i] < np.inf:
                labels[row], upper[row], lower[row] = which[i], best[i] * unit, second[i] * unit
                continue
            near, far, label = np.inf, np.inf, 0
            for c in range(len(norms)):
                squares = _exact(scaled, some[i], targets, c)
                if squares < near:
                    near, far, label = squares, near, c
                elif squares < far:
                    far = squares
            labels[row], upper[row], lower[row] = label, np.sqrt(near), np.sqrt(far)


@kernel
def estimate(scaled: ScaledRows, targets: ScaledCentres, out: Floats32) -> None:
    """out[c, row] = the squared distance within 1%, in scaled units."""
    trusted = np.float32(100 * targets.error)
    rows = np.arange(len(scaled.norms))
    for first in range(0, len(rows), _TILE):
        products = _products(scaled, rows[first : first + _TILE], targets)
        norms = scaled.norms[first : first + _TILE]
        for c in range(len(out)):
            found, centre_norm, inexact = out[c, first : first + _TILE], targets.norms[c], 0
            for i in range(len(norms)):
                found[i] = products[c, i] + (norms[i] + centre_norm)
                inexact += not found[i] > trusted * (norms[i] + centre_norm)
            for i in range(len(norms) if inexact else 0):
                if not found[i] > trusted * (norms[i] + centre_norm):
                    found[i] = _exact(scaled, first + i, targets, c) * targets.scale**2


@kernel(allocates=False)
def measure(scaled: ScaledRows, targets: ScaledCentres, chosen: Ints32, out: Floats) -> None:
    """out[row, i] = the exact squared distance to the centre chosen[row] + i."""
    for row in range(len(out)):
        for i in range(out.shape[1]):
            out[row, i] = _exact(scaled, row, targets, chosen[row] + i)


def nearest(scaled: ScaledRows, targets: ScaledCentres) -> tuple[Ints32, Floats, Floats]:
    """`search`, for every row."""
    count = len(scaled.norms)
    found = np.empty(count, np.int32), np.empty(count), np.empty(count)
    search(scaled, np.arange(count), targets, *found)
    return found


def squared_distances(scaled: ScaledRows, targets: ScaledCentres, labels: Ints32) -> Floats:
    """From each row to its own centre."""
    out = np.empty((len(labels), 1))
    measure(scaled, targets, labels, out)
    return out[:, 0]
