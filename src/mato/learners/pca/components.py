"""Principal components: the eigenvectors of the covariance matrix, by falling eigenvalue.

With A the centred rows, AᵀA and AAᵀ have the same eigenvalues, and Aᵀ carries an eigenvector
of the second to one of the first. So the smaller of the two is diagonalised. When even that is
large and few components are wanted, Lanczos's method finds them from products with A alone.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from mato.core import threads
from mato.core.arrays import Floats
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows, Rows, gather
from mato.learners.linear.centred import CentredMatrix
from mato.learners.pca import eigen
from mato.predictors.linear import Linear
from mato.stats.moments import Moments, moments, require_finite, scatter, without_rounding_noise

_EPSILON = float(np.finfo(np.float64).eps)
_ACCURATE_ABOVE = 1e-7  # of the largest eigenvalue, whose rounding error the others share
_NEAR_TIE = 1e-6  # loadings this close may swap places with the order of the rows
_FAR_FROM_ZERO = 1e4  # mean² / variance from which centring afterwards loses four digits
_FIRST_GUESS = 16  # components, when a share is asked of a large matrix
_HALF_THE_DIGITS = 1e-8  # an eigenvalue this share of the largest has lost half of its digits
_ALIKE = 1e-3  # if no column's size is under this share of another's, units are not the cause


@dataclass(frozen=True)
class Components:
    axes: Floats  # (components, features), orthonormal
    variances: Floats  # along each axis, over n − 1
    total_variance: float
    mean: Floats
    whiten: bool = False

    @property
    def ratios(self) -> Floats:
        """The explained variance ratio of each axis."""
        return self.variances / (self.total_variance or 1)

    @cached_property
    def units(self) -> Floats:
        """What a score is divided by. Whitening leaves alone an axis with no variance."""
        return np.sqrt(np.where(self.whiten & (self.variances > 0), self.variances, 1))

    @cached_property
    def record(self) -> Linear:
        weights = np.ascontiguousarray(self.axes.T / self.units)
        return Linear(weights, np.zeros(len(self.axes)), self.mean)


def fit_pca(rows: Rows, keep: float | None = None, *, whiten: bool = False) -> Components:
    """`keep` is a count, a share of the variance (a float below 1), or None for all."""
    most = min(rows.count, rows.width)
    if rows.count < 2:
        raise MatoError(t"Principal components need at least 2 rows, not n_samples={rows.count}.")
    if keep is not None and not (0 < keep < 1 or (1 <= keep <= most and keep == int(keep))):
        raise MatoError(
            t"The components to keep must be a share between 0 and 1, or a count from 1 to {most} "
            t"(n_samples={rows.count}, n_features={rows.width}), not {keep}."
        )
    with threads.single_blas(), np.errstate(over="ignore", invalid="ignore"):
        rows, offsets, columns = _sparse_near_zero(without_rounding_noise(rows))
        if keep is None or keep >= 1:
            count = int(keep or most)
            found = _leading(rows, columns, count)
        else:
            found, count = _for_variance_share(rows, columns, keep)
    axes, variances = _with_fixed_signs(found.axes[:count]), found.variances[:count]
    return replace(found, axes=axes, variances=variances, mean=found.mean + offsets, whiten=whiten)


def _for_variance_share(
    rows: Rows, columns: Moments | None, share: float
) -> tuple[Components, int]:
    """Enough components for a share of the variance, and how many of them that takes."""
    most, count = min(rows.count, rows.width), _FIRST_GUESS
    while True:
        count = count if _lanczos_pays(rows, count) else most
        found = _leading(rows, columns, count)
        running = np.cumsum(found.ratios)
        enough = int(np.searchsorted(running, share * (1 - 1e-12))) + 1
        if enough <= count or count == most or not found.total_variance:
            return found, min(enough, count) if found.total_variance else 1
        # No later component holds more than the last one found.
        count = max(2 * count, count + int((share - running[-1]) / max(found.ratios[-1], 1e-12)))


def _lanczos_pays(rows: Rows, count: int) -> bool:
    """Lanczos makes several passes a component; the Gram matrix, `side` products a cell."""
    side = min(rows.count, rows.width)
    mostly_sparse = 10 * rows.cells < rows.count * rows.width
    return side > (max(300, 10 * count) if mostly_sparse else 100 * max(16, count + 5))


def _leading(rows: Rows, columns: Moments | None, count: int) -> Components:
    lanczos = _lanczos_pays(rows, count)
    if rows.count >= rows.width and not lanczos:
        weight, mean, products = scatter(rows)
        total = require_finite(np.trace(products))
        values, vectors = _graded_eigenpairs(products, count)
    else:
        columns = columns or moments(rows)
        weight, mean, total = columns.weight[0], columns.mean, require_finite(columns.squares.sum())
        values, vectors = _by_deflation(rows, mean, total, count, lanczos)
    degrees = weight * (rows.count - 1) / rows.count
    return Components(vectors.T, values / degrees, float(total / degrees), mean)


def _by_deflation(
    rows: Rows, mean: Floats, total: float, count: int, lanczos: bool
) -> tuple[Floats, Floats]:
    """Eigenpairs of AᵀA, without forming it.

    An eigenvalue's error is a share of the largest one. So only the large components are
    kept, and any small ones are sought again in rows from which the large have been removed.
    """
    random, side = np.random.default_rng(0), min(rows.count, rows.width)
    values, axes = np.zeros(0), np.zeros((rows.width, 0))
    noise = total * (_EPSILON * (100 + max(rows.count, rows.width))) ** 2
    while total and (wanted := min(count, rows.count - 1) - len(values)):
        centred = CentredMatrix(rows, mean, axes)
        if len(values) and np.sum(centred.times(random.normal(size=(rows.width, 1))) ** 2) < noise:
            break
        # AᵀA·v reads the rows once where AAᵀ·u reads them twice, which repays longer vectors.
        if lanczos and rows.width <= max(2 * rows.count, rows.cells / 100):
            found, vectors = eigen.by_lanczos(centred.column_gram_times, rows.width, wanted)
        else:
            if lanczos:
                found, vectors = eigen.by_lanczos(centred.row_gram_times, side, wanted)
            else:
                found, vectors = eigen.leading(centred.row_gram(), wanted)
            vectors = centred.transposed_times(vectors) / np.sqrt(np.where(found > 0, found, 1))
        accurate = np.count_nonzero(found > max(_ACCURATE_ABOVE * found[0], noise))
        if not accurate:
            break
        values, axes = np.append(values, found[:accurate]), np.hstack([axes, vectors[:, :accurate]])
    if missing := count - len(values):
        # Any direction at right angles to the rest will do for an axis of no variance.
        spare = random.normal(size=(rows.width, missing))
        spare = np.linalg.qr(spare - axes @ (axes.T @ spare))[0]
        values, axes = np.append(values, np.zeros(missing)), np.hstack([axes, spare])
    return values, axes


def _graded_eigenpairs(products: Floats, count: int) -> tuple[Floats, Floats]:
    """Beside a huge column, the eigenvalues of small ones drown in rounding error. They survive
    as the singular values of a square root of the matrix, made from the correlations."""
    values, vectors = eigen.leading(products, count)
    sizes = np.sqrt(np.maximum(np.diag(products), 0))
    if values[-1] >= _HALF_THE_DIGITS * values[0] or sizes[sizes > 0].min() > _ALIKE * sizes.max():
        return values, vectors
    divisors = np.where(sizes > 0, sizes, 1)
    eigenvalues, directions = eigen.leading(products / np.outer(divisors, divisors), len(sizes))
    vectors, singular, _ = np.linalg.svd(sizes[:, None] * directions * np.sqrt(eigenvalues))
    singular[np.count_nonzero(eigenvalues) :] = 0
    return singular[:count] ** 2, vectors[:, :count]


def _with_fixed_signs(axes: Floats) -> Floats:
    """Each axis's largest loading is made positive; of nearly equal ones, the first."""
    sizes = np.abs(axes)
    largest = (sizes >= sizes.max(axis=1, keepdims=True) * (1 - _NEAR_TIE)).argmax(axis=1)
    return axes * np.sign(axes[np.arange(len(axes)), largest])[:, None]


def _sparse_near_zero(rows: Rows) -> tuple[Rows, Floats, Moments | None]:
    """Sparse columns are centred only after multiplying, which cancels digits if one lies far
    from zero. Such a column has hardly any zeros, so it is shifted beforehand at no cost."""
    offsets, dense = np.zeros(rows.width), rows.dense_width
    if dense == rows.width:
        return rows, offsets, None
    columns = moments(rows)
    far = dense + np.flatnonzero((columns.mean**2 > _FAR_FROM_ZERO * columns.variance)[dense:])
    if not len(far):
        return rows, offsets, columns
    offsets[far], whole = columns.mean[far], gather(rows)
    shift = sparse.csr_array(np.ones((rows.count, 1))) @ sparse.csr_array(offsets[None, dense:])
    shifted = Matrix.beside(whole.X.dense, whole.X.csr() - shift)
    return LocalRows(shifted, weights=whole.weights), offsets, None
