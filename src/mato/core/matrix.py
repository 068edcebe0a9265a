"""The feature matrix that every learner and predictor takes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from scipy import sparse

from mato.core import products, threads
from mato.core.arrays import Array, Floats, Ints, Ints32, sealed
from mato.core.jit import kernel

Arrays = tuple[Array, Ints, Ints32, Array]  # dense, indptr, indices, data

_CELLS_PER_TASK = 1 << 18
_CELLS_WORTH_SHARING = 3 << 18  # one quick pass over fewer ends before another thread wakes
_NO_INDICES = sealed([], np.int32)
_NO_DATA = {np.dtype(kind): sealed([], kind) for kind in (np.float32, np.float64)}


@dataclass(frozen=True)
class Matrix:
    """A dense block beside a CSR block, either of which may have no columns.

    Features are numbered through the dense block, then the sparse one. Keeping them apart
    lets numbers be centred without filling in the zeros of words and levels. An absent sparse
    entry is 0, never missing. A kernel takes `matrix.arrays` and loops over both blocks, so
    it needs no dense and sparse twins. All arrays are sealed, except that `as_given` leaves the
    dense block in any order. Values are float32 or float64.
    """

    dense: Array
    indptr: Ints  # need not start at 0, so that a range of rows is a view
    indices: Ints32  # sorted within a row; 0 is the sparse block's first column
    data: Array
    sparse_width: int

    @classmethod
    def of(cls, X: Any) -> Self:
        """From one 2-D array or SciPy sparse matrix."""
        return cls.beside(None, X) if sparse.issparse(X) else cls.beside(X, None)

    @classmethod
    def as_given(cls, X: Any) -> Self:
        """As `of`, but an array of floats is not copied, in whatever order it lies."""
        if not isinstance(X, np.ndarray) or X.flags.c_contiguous or X.dtype != _float_type(X):
            return cls.of(X)
        dense = X.view()
        dense.flags.writeable = False
        return cls._dense_only(dense)

    def in_row_order(self) -> Self:
        is_c_ordered = self.dense.flags.c_contiguous
        return self if is_c_ordered else replace(self, dense=dense_block(self.dense))

    @classmethod
    def _dense_only(cls, dense: Array) -> Self:
        no_entries = _zeros(len(dense).bit_length())[: len(dense) + 1]
        return cls(dense, no_entries, _NO_INDICES, _NO_DATA[dense.dtype], 0)

    @classmethod
    def beside(cls, dense: Any, entries: Any) -> Self:
        """From a 2-D array and a SciPy sparse matrix with the same rows; either may be None."""
        if entries is None:
            return cls._dense_only(dense_block(np.asarray(dense)))
        csr = entries.tocsr()
        if not csr.has_canonical_format:
            csr = csr.copy()
            csr.sum_duplicates()
        data = sealed(csr.data, _float_type(csr.data))
        dense = np.empty((csr.shape[0], 0), data.dtype) if dense is None else np.asarray(dense)
        indptr, indices = sealed(csr.indptr, np.int64), sealed(csr.indices, np.int32)
        return cls(dense_block(dense), indptr, indices, data, csr.shape[1])

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def dense_width(self) -> int:
        return self.dense.shape[1]

    @property
    def width(self) -> int:
        return self.dense_width + self.sparse_width

    @property
    def cells(self) -> int:
        """How many values are stored: the cost of one pass."""
        return self.dense.size + int(self.indptr[-1] - self.indptr[0])

    @property
    def arrays(self) -> Arrays:
        return self.dense, self.indptr, self.indices, self.data

    def __getitem__(self, rows: slice | Array) -> Self:
        """Some rows: a view for a slice with no step, else a copy."""
        if isinstance(rows, slice) and rows.step is None:
            start, stop, _ = rows.indices(count := len(self.dense))
            if stop - start == count:
                return self
            indptr = self.indptr[start : stop + 1]
            return type(self)(self.dense[rows], indptr, self.indices, self.data, self.sparse_width)
        return self.beside(self.dense[rows], self.csr()[rows] if self.sparse_width else None)

    def csr(self) -> Any:
        """The sparse block as a SciPy array. Treat it as read-only."""
        first, last = self.indptr[0], self.indptr[-1]
        # SciPy would copy the indices to match a wider type of pointer.
        indptr = (self.indptr - first).astype(np.int32 if last - first < 2**31 else np.int64)
        parts = (self.data[first:last], self.indices[first:last], indptr)
        block = sparse.csr_array(parts, shape=(len(self), self.sparse_width))
        block.has_canonical_format = True
        return block

    def all_sparse(self) -> Any:
        """Both blocks as one SciPy CSR array."""
        if not self.dense_width:
            return self.csr()
        return sparse.hstack([sparse.csr_array(self.dense), self.csr()], format="csr")

    def all_dense(self) -> Array:
        """Both blocks as one array."""
        return np.hstack([self.dense, self.csr().toarray()]) if self.sparse_width else self.dense

    def spans(self, cells: int = _CELLS_PER_TASK) -> list[slice]:
        """Ranges of rows that each hold about this many values."""
        return threads.spans(len(self), max(1, len(self) * cells // max(1, self.cells)))

    def each[Result](self, task: Callable[[Self, slice], Result], cells: int = 0) -> list[Result]:
        """Run `task(part, its rows)` over ranges of rows, on the thread pool."""
        if (rows := len(self.dense)) <= 1 or self.cells < (cells or _CELLS_WORTH_SHARING):
            return [task(self, slice(0, rows))]
        spans = self.spans(cells or max(_CELLS_PER_TASK, self.cells // 64))
        return threads.run(lambda rows: task(self[rows], rows), spans)

    def is_finite(self, allow_nan: bool = False) -> bool:
        stored = self.dense.ravel("K"), self.data[self.indptr[0] : self.indptr[-1]]
        size = max(_CELLS_WORTH_SHARING, self.cells // 16)
        pieces = [
            part[span] for part in stored if len(part) for span in threads.spans(len(part), size)
        ]
        return all(threads.run(lambda piece: _all_finite(sealed(piece), allow_nan), pieces))

    def squared_norms(self) -> Floats:
        """‖x‖² for each row."""
        return np.concatenate(self.each(lambda part, _: products.squared_norms(*part.arrays)))

    def times(
        self,
        weights: Floats,
        centre: Floats | None = None,
        plus: Floats | None = None,
        out: Floats | None = None,
    ) -> Floats:
        """(X − centre)·W + plus, for weights of shape (features, outputs). Only the dense block is
        centred, so `centre` has one value for each dense column."""
        weights, dense = sealed(weights, np.float64), self.dense_width
        product = np.empty((len(self), weights.shape[1])) if out is None else out
        plus = sealed(np.zeros(weights.shape[1]) if plus is None else plus, np.float64)
        products.dense_times(self.dense, self._centre(centre), weights[:dense], plus, product)
        if self.sparse_width:
            products.add_sparse_times(*self.arrays[1:], weights[dense:], product)
        return product

    def transposed_times(self, residuals: Floats, centre: Floats | None = None) -> Floats:
        """(X − centre)ᵀ·R, for residuals of shape (rows, outputs)."""
        residuals, dense = sealed(residuals, np.float64), self.dense_width
        product, centre = np.zeros((self.width, residuals.shape[1])), self._centre(centre)
        if dense:
            products.add_dense_transposed(self.dense, centre, residuals, product[:dense])
        if self.sparse_width:
            products.add_sparse_transposed(*self.arrays[1:], residuals, product[dense:])
        return product

    def gram_times(self, vector: Floats, weights: Floats, centre: Floats) -> Floats:
        """AᵀWA·v for A = [X − centre, 1], with each row read once."""
        product = np.zeros(self.width + 1)
        vector, weights = sealed(vector, np.float64), sealed(weights, np.float64)
        products.add_gram_times(self.arrays, vector, weights, self._centre(centre), product)
        return product

    def _centre(self, centre: Floats | None) -> Floats:
        return sealed(np.zeros(self.dense_width) if centre is None else centre, np.float64)


@cache
def _zeros(bits: int) -> Ints:
    """Row pointers that dense matrices share. Memory that is never written takes no room."""
    return sealed(np.zeros(1 << bits, np.int64))


def _float_type(values: Array) -> type:
    return np.float32 if values.dtype == np.float32 else np.float64


def dense_block(values: Array) -> Array:
    dtype = _float_type(values)
    if values.size <= _CELLS_PER_TASK or (values.dtype == dtype and values.flags.c_contiguous):
        return sealed(values, dtype)
    # pandas hands out Fortran order. Turning it a few rows at a time stays in cache.
    copy: Array = np.empty(values.shape, dtype)
    pieces = threads.spans(len(values), max(16, (1 << 16) // values.shape[1]))
    threads.run(lambda rows: np.copyto(copy[rows], values[rows], casting="unsafe"), pieces)
    return sealed(copy)


@kernel(reorder=True)
def _all_finite(values: Array, allow_nan: bool) -> bool:
    """Zero times infinity is NaN, which then spoils the sum."""
    zero = total = values.dtype.type(0)
    for i in range(len(values)):
        total += zero * (zero if allow_nan and values[i] != values[i] else values[i])
    return bool(total == 0)
