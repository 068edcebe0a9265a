"""Filling blanks."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mato.core import threads
from mato.core.arrays import Array, Flags, Floats
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows
from mato.estimators import inputs
from mato.estimators.categories import or_none
from mato.estimators.parameters import parameters
from mato.features.numeric import Scaling, median, turned
from mato.stats.moments import moments

_ROWS_WORTH_THREADS = 5000  # a shorter column's statistic is mostly Python


@parameters
class SimpleImputer(TransformerMixin, BaseEstimator):
    """Fills each column's blanks with its mean, median, most frequent value, or a constant.

    `add_indicator` appends a was-missing column for each column that had blanks in fitting.

    >>> SimpleImputer(strategy="median").fit_transform([[1], [np.nan], [2], [9]]).ravel().tolist()
    [1.0, 2.0, 2.0, 9.0]
    """

    _: KW_ONLY
    missing_values: Any = np.nan
    strategy: str = "mean"
    fill_value: Any = None
    add_indicator: bool = False
    keep_empty_features: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        self._learn(self._read(X, fitting=True))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        values = self._read(X, fitting=True)
        self._learn(values)
        return self._fill(values, X)

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._fill(self._read(X, fitting=False), X)

    def _read(self, X: Any, fitting: bool) -> Matrix | Array:
        """Numbers with NaN for a blank, or else objects with None."""
        inputs.check_choice(
            "strategy", self.strategy, ("mean", "median", "most_frequent", "constant")
        )
        marker = or_none(self.missing_values)
        if fitting:
            takes_any = self.strategy in ("most_frequent", "constant") and not sparse.issparse(X)
            self._objects = takes_any and np.asarray(X).dtype.kind in "OU"
        if self._objects:
            X = validate_data(self, X, reset=fitting, dtype=object, ensure_all_finite=False)
            cells = np.frompyfunc(or_none, 1, 1)(X)
            cells[cells == marker] = None
            return cells
        matrix = inputs.features(self, X, fitting=fitting, allow_nan=True, any_order=True)
        if marker is None:
            return matrix
        if marker == 0 and matrix.sparse_width:
            raise ValueError("missing_values=0 would fill every absent entry: pass dense data.")
        dense, data = (np.where(part == marker, np.nan, part) for part in matrix.arrays[::3])
        return Matrix(dense, matrix.indptr, matrix.indices, data, matrix.sparse_width)

    def _learn(self, values: Matrix | Array) -> None:
        if isinstance(values, Matrix):
            found = moments(LocalRows(values))
            present = found.weight
            statistics = found.mean if self.strategy == "mean" else self._of_numbers(values)
        else:
            columns = [column[np.not_equal(column, None)] for column in values.T]  # type: ignore[call-overload]
            present = np.array(list(map(len, columns)))
            statistics = np.array(
                [self._statistic(column, "missing_value") for column in columns], object
            )
        empty = (present == 0) & (self.strategy != "constant")
        statistics[empty] = 0 if self.keep_empty_features else np.nan
        self.statistics_ = statistics
        self._kept = ~empty | self.keep_empty_features
        self._flagged = (present < len(values)) & self.add_indicator

    def _of_numbers(self, matrix: Matrix) -> Floats:
        def statistic(stored: Array) -> float:
            zeros = len(matrix) - len(stored)
            if self.strategy == "median":
                return median(stored, zeros)
            return self._statistic(np.append(stored[~np.isnan(stored)], np.zeros(zeros)), 0)

        if not matrix.sparse_width:
            with threads.limit(None if len(matrix) > _ROWS_WORTH_THREADS else 1):
                return np.array(threads.run(statistic, turned(matrix.dense)), np.float64)
        by_column = matrix.csr().tocsc()
        return np.array(
            threads.run(statistic, np.split(by_column.data, by_column.indptr[1:-1])), np.float64
        )

    def _statistic(self, present: Array, default: Any) -> Any:
        if self.strategy == "constant" or not len(present):
            return default if self.fill_value is None else self.fill_value
        values, counts = np.unique(present, return_counts=True)
        return values[counts.argmax()]  # the smallest, among equally frequent ones

    def _fill(self, values: Matrix | Array, given: Any) -> Any:
        if not isinstance(values, Matrix):
            blank: Flags = np.equal(values, None)  # type: ignore[call-overload]
            filled, flags = np.where(blank, self.statistics_, values), blank[:, self._flagged]
        elif values.sparse_width:
            filled, flags = values.csr().copy(), values.csr().copy()
            blank = np.isnan(filled.data)
            filled.data[blank], flags.data[:] = self.statistics_[filled.indices[blank]], blank
            both = sparse.hstack([filled[:, self._kept], flags[:, self._flagged]], format="csr")
            both.eliminate_zeros()
            return inputs.sparse_like(given, both)
        else:
            zeros = np.zeros(values.width)
            filled = Scaling(self.statistics_, zeros, zeros + 1).apply(values)
            flags = np.isnan(values.dense[:, self._flagged])
        filled = filled if self._kept.all() else filled[:, self._kept]
        return np.hstack([filled, flags]) if flags.size else filled

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names = np.array(inputs.names_in(self, input_features), object)
        return np.concatenate([names[self._kept], "missingindicator_" + names[self._flagged]])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
