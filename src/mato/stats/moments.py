"""Weighted means, variances and covariances, accurate however far the data is from zero.

Each block sums (x − shift), where the shift is near the block's own values, so nothing large
cancels. Blocks merge by Chan's rule: M₂ = M₂ᵃ + M₂ᵇ + δ²·wᵃwᵇ/(wᵃ + wᵇ), δ = meanᵇ − meanᵃ.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Flags, Floats, sealed
from mato.core.errors import MatoError
from mato.core.jit import kernel
from mato.core.matrix import Arrays, Matrix
from mato.core.rows import Block, LocalRows, Rows
from mato.stats import gram
from mato.stats.rounding import NEARLY_CONSTANT, ROUNDING

_BUFFER_CELLS = 1 << 15  # 256 KB, which stays in the second-level cache
_PRODUCTS_A_CELL = 20  # the least work of a block, for each cell of its scatter matrix


class Moments(NamedTuple):
    """Column by column, leaving out NaN."""

    weight: Floats
    mean: Floats
    squares: Floats  # Σ w·(x − mean)²

    @property
    def is_constant(self) -> Flags:
        """Whether the column varies by no more than rounding error."""
        return np.sqrt(self.squares) <= ROUNDING * np.abs(self.mean) * np.sqrt(self.weight)

    @property
    def variance(self) -> Floats:
        return self.squares / np.where(self.is_constant, np.inf, self.weight)

    @property
    def scale(self) -> Floats:
        """The standard deviation, or 1 for a constant column."""
        return np.where((variance := self.variance) > 0, np.sqrt(variance), 1)

    def merge(self, other: Moments) -> Moments:
        weight = self.weight + other.weight
        share = other.weight / np.where(weight > 0, weight, 1)
        step = other.mean - self.mean
        squares = self.squares + other.squares + step**2 * self.weight * share
        return Moments(weight, self.mean + step * share, squares)


class Scatter(NamedTuple):
    """All pairs of columns. The covariance matrix is `products / weight`."""

    weight: float
    mean: Floats
    products: Floats  # Σ w·(x − mean)(x − mean)ᵀ

    def merge(self, other: Scatter) -> Scatter:
        weight = self.weight + other.weight
        share = other.weight / (weight or 1)
        step = other.mean - self.mean
        products = step[:, None] * (step * (self.weight * share))
        products += self.products
        products += other.products
        return Scatter(weight, self.mean + step * share, products)

    def about_zero(self) -> Scatter:
        """Σ w·x·xᵀ, for a model with no intercept."""
        products = self.products + np.outer(self.mean, self.mean * self.weight)
        return Scatter(self.weight, np.zeros_like(self.mean), products)


def moments(rows: Rows) -> Moments:
    """A constant column's `squares` are exactly 0."""
    found = rows.reduce(block_moments, merge=Moments.merge)
    found.squares[found.is_constant] = 0
    return found


def without_rounding_noise(rows: Rows) -> Rows:
    """The rows, with any dense column that varies by rounding alone made exactly constant.

    A solver that ignores the columns' units would otherwise fit the noise, with a huge weight.
    Rows on Dask need no such care, since they are standardised and their models penalised.
    """
    if not isinstance(rows, LocalRows) or not _has_nearly_constant(rows.X.dense, rows.weights):
        return rows
    columns, dense = moments(rows), rows.X.dense.copy()
    constant = np.flatnonzero(columns.is_constant[: rows.dense_width])
    dense[:, constant] = columns.mean[constant]
    return LocalRows(replace(rows.X, dense=sealed(dense)), rows.y, rows.weights)


@kernel
def _has_nearly_constant(dense: Array, weights: Floats) -> bool:
    """Whether a column varies, but barely. Most columns are ruled out by their first rows."""
    for j in range(dense.shape[1]):
        first, varies = np.nan, False
        for row in range(len(dense)):
            if weights[row] > 0:
                first = np.float64(dense[row, j]) if np.isnan(first) else first
                gap = abs(dense[row, j] - first)
                varies |= gap > 0
                if first == 0 or not gap <= NEARLY_CONSTANT * abs(first):
                    break
        else:
            if varies:
                return True
    return False


def require_finite(squares: float) -> float:
    """Refuse a sum of squares that has overflowed."""
    if not np.isfinite(squares):
        raise MatoError("The features are too large to square. Standardise them first.")
    return squares


def target_moments(rows: Rows) -> Moments:
    return rows.reduce(_block_target_moments, merge=Moments.merge)


def _block_target_moments(block: Block) -> Moments:
    return block_moments(Block(Matrix.of(block.y[:, None]), block.y, block.weights))


def scatter(rows: Rows, with_target: bool = False) -> Scatter:
    """With `with_target`, the target is one more column, the last."""
    if isinstance(rows, LocalRows) and rows.X.sparse_width:
        # A sparse row adds few products, yet each block makes and merges a matrix of them all.
        affordable = rows.cells**2 // (_PRODUCTS_A_CELL * max(1, rows.count) * rows.width**2)
        rows = LocalRows(
            rows.X, rows.y, rows.weights, most_blocks=min(max(2, affordable), len(rows.blocks))
        )
    with np.errstate(over="ignore", invalid="ignore"):
        found = rows.reduce(block_scatter, with_target, merge=Scatter.merge)
    if not np.isfinite(found.products).all():
        raise MatoError("The input contains NaN, infinity, or numbers whose squares overflow.")
    # Sparse columns are not shifted, so cancellation leaves a constant one some false variance.
    sparse = slice(rows.dense_width, rows.width)
    mean, squares = found.mean[sparse], found.products.diagonal()[sparse]
    if len(mean) and (squares < NEARLY_CONSTANT**0.5 * found.weight * mean**2).any():
        columns = moments(rows)
        constant = np.flatnonzero(columns.is_constant)
        found.products[constant] = found.products[:, constant] = 0
        found.mean[constant] = columns.mean[constant]
    return found


def block_moments(block: Block) -> Moments:
    X, weights = block.X, block.weights
    sums = np.zeros((3, X.dense_width))
    shift = _first_values(X.dense, weights)
    _add_shifted_sums(X.dense, weights, shift, sums)
    weight, linear, quadratic = sums
    offset = linear / np.where(weight > 0, weight, 1)
    dense = Moments(weight, shift + offset, np.maximum(quadratic - linear * offset, 0))
    if not X.sparse_width:
        return dense
    others = _sparse_moments(*X.arrays[1:], weights, X.sparse_width)
    return Moments(*(np.concatenate(pair) for pair in zip(dense, others, strict=True)))


@kernel
def _first_values(dense: Array, weights: Floats) -> Floats:
    """One value of each column. Shifted by it, a constant column has exactly no variance."""
    first = np.zeros(dense.shape[1])
    for j in range(dense.shape[1]):
        for row in range(len(dense)):
            if weights[row] > 0 and not np.isnan(dense[row, j]):
                first[j] = dense[row, j]
                break
    return first


@kernel
def _add_shifted_sums(dense: Array, weights: Floats, shift: Floats, sums: Floats) -> None:
    weight, linear, quadratic = sums[0], sums[1], sums[2]
    for row in range(len(dense)):
        w = weights[row]
        for j in range(len(shift)):
            gap = dense[row, j] - shift[j]
            present = gap == gap
            gap = gap if present else 0.0
            weight[j] += w if present else 0.0
            linear[j] += w * gap
            quadratic[j] += w * gap * gap


@kernel
def _sparse_moments(
    indptr: Array, indices: Array, data: Array, weights: Floats, width: int
) -> tuple[Floats, Floats, Floats]:
    """The stored entries, shifted by each column's first; then its zeros join as one group."""
    sums, total = np.zeros((width, 5)), 0.0  # shift, weight, linear, quadratic, weight listed
    for row in range(len(indptr) - 1):
        w = weights[row]
        total += w
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            k, value = np.uint32(indices[entry]), data[entry]
            sums[k, 4] += w
            if w > 0 and not np.isnan(value):
                sums[k, 0] = shift = sums[k, 0] if sums[k, 1] else value
                sums[k, 1] += w
                sums[k, 2] += w * (value - shift)
                sums[k, 3] += w * (value - shift) ** 2
    weight, mean, squares = np.empty(width), np.empty(width), np.empty(width)
    for j in range(width):
        offset = sums[j, 2] / sums[j, 1] if sums[j, 1] else 0.0
        weight[j], mean[j] = sums[j, 1], sums[j, 0] + offset
        squares[j] = max(sums[j, 3] - sums[j, 2] * offset, 0.0)
        zeros = total - sums[j, 4]
        if zeros > 0:
            share = zeros / (weight[j] + zeros)
            squares[j] += mean[j] ** 2 * weight[j] * share
            mean[j] *= 1 - share
            weight[j] += zeros
    return weight, mean, squares


def block_scatter(block: Block, with_target: bool = False) -> Scatter:
    """From the Gram matrix of [x − shift, 1], whose ones yield the sums and the weight."""
    X, weights = block.X, block.weights
    target = sealed(block.y[:, None][:, : int(with_target)], np.float64)
    shift = _first_values(X.dense, weights)
    if with_target:
        shift = np.append(shift, _first_values(target, weights))
    if X.sparse_width or len(shift) >= gram.WIDEST:
        lower = _wide_gram(X, target, weights, shift)
        shift = np.insert(shift, X.dense_width, np.zeros(X.sparse_width))
    else:
        lower = gram.narrow_gram(X.dense, target, weights, shift)
    products = np.empty((len(shift), len(shift)))
    weight = _about_mean(lower, shift, products)
    return Scatter(weight, shift, products)


@kernel
def _about_mean(lower: Floats, shift: Floats, products: Floats) -> float:
    """Move `shift` to the mean, and take the products about it. Returns the weight."""
    sums, weight = lower[len(shift)], lower[len(shift), len(shift)]
    for i in range(len(shift)):
        offset = sums[i] / weight if weight else 0.0
        shift[i] += offset
        for j in range(i + 1):
            products[i, j] = products[j, i] = lower[i, j] - offset * sums[j]
    return weight


def _wide_gram(X: Matrix, target: Floats, weights: Floats, shift: Floats) -> Floats:
    """The lower triangle, by BLAS on a buffer of shifted rows. Sparse columns are not shifted."""
    width = len(shift) + 1
    pieces = threads.spans(len(X), max(1024, _BUFFER_CELLS // width))
    buffer, products = np.empty((-(-len(X) // len(pieces)), width)), np.zeros((width, width))
    across, within = np.zeros((X.sparse_width, width)), np.zeros((X.sparse_width,) * 2)
    for rows in pieces:
        filled = gram.shift_rows(X.dense[rows], target[rows], weights[rows], shift, 0, buffer)[1]
        shifted = buffer[:filled]
        products += shifted.T @ shifted
        if X.sparse_width:
            _add_sparse_products(X[rows].arrays, weights[rows], shifted, across, within)
    if not X.sparse_width:
        return products
    lower = np.empty((width + X.sparse_width,) * 2)
    sparse, others = slice(X.dense_width, X.width), np.r_[: X.dense_width, X.width : len(lower)]
    lower[np.ix_(others, others)], lower[sparse, sparse] = products, within
    lower[sparse, others], lower[others, sparse] = across, across.T
    return lower


@kernel
def _add_sparse_products(
    X: Arrays, weights: Floats, shifted: Floats, across: Floats, within: Floats
) -> None:
    """Products of sparse columns with dense ones (`across`) and with each other (`within`)."""
    _, indptr, indices, data = X
    place = -1
    for row in range(len(weights)):
        if not weights[row]:
            continue
        place += 1
        root = shifted[place, -1]
        features, values = indices[indptr[row] : indptr[row + 1]], data[indptr[row] :]
        for a in range(len(features)):
            i, scaled = np.uint32(features[a]), root * values[a]
            for j in range(shifted.shape[1]):
                across[i, j] += scaled * shifted[place, j]
            for b in range(a + 1):
                within[i, np.uint32(features[b])] += scaled * root * values[b]
