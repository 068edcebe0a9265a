"""Standardisation."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from mato.core.arrays import Floats
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows
from mato.estimators import inputs
from mato.estimators.parameters import parameters
from mato.features.numeric import Scaling
from mato.stats.moments import Moments, moments


@parameters
class StandardScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """z = (x − mean) / deviation, with the mean and standard deviation of the training rows.

    The variance divides by n. A column that is constant, or varies by rounding alone, is centred
    but not scaled. NaN stays NaN.

    >>> StandardScaler().fit_transform([[1.0], [3.0]]).tolist()
    [[-1.0], [1.0]]
    """

    _: KW_ONLY
    with_mean: bool = True
    with_std: bool = True

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        return self._learn(self._features(X, fitting=True), sample_weight, None)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        earlier = getattr(self, "moments_", None)
        return self._learn(self._features(X, fitting=earlier is None), sample_weight, earlier)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        matrix = self._features(X, fitting=True)
        return self._learn(matrix, sample_weight, None)._standardise(matrix, X)

    def transform(self, X: Any) -> Any:
        return self._standardise(self._features(X, fitting=False), X)

    def inverse_transform(self, X: Any) -> Any:
        check_is_fitted(self)
        floats = [np.float64, np.float32]
        X = check_array(X, accept_sparse="csr", dtype=floats, ensure_all_finite="allow-nan")
        matrix, (centre, scale) = Matrix.of(X), self._centre_and_scale()
        if matrix.sparse_width:
            return self._scale_entries(matrix, scale, X)
        return (X * scale + centre).astype(X.dtype, copy=False)

    def _features(self, X: Any, fitting: bool) -> Matrix:
        matrix = inputs.features(self, X, fitting=fitting, allow_nan=True, any_order=True)
        if matrix.sparse_width and self.with_mean:
            raise ValueError("Cannot center sparse matrices: pass with_mean=False.")
        return matrix

    def _learn(self, matrix: Matrix, sample_weight: Any, earlier: Moments | None) -> Self:
        found = moments(LocalRows(matrix, None, inputs.weights(sample_weight, len(matrix))))
        self.moments_ = found = found if earlier is None else earlier.merge(found)
        self.mean_ = found.mean if self.with_mean or self.with_std else None
        self.var_ = found.variance if self.with_std else None
        self.scale_ = found.scale if self.with_std else None
        seen = found.weight if sample_weight is not None else found.weight.astype(np.int64)
        self.n_samples_seen_ = seen[0] if (seen == seen[0]).all() else seen
        return self

    def _centre_and_scale(self) -> tuple[Floats, Floats]:
        zeros = np.zeros(self.n_features_in_)
        centre = self.mean_ if self.with_mean and self.mean_ is not None else zeros
        return centre, zeros + 1 if self.scale_ is None else self.scale_

    def _standardise(self, matrix: Matrix, given: Any) -> Any:
        centre, scale = self._centre_and_scale()
        if matrix.sparse_width:
            return self._scale_entries(matrix, 1 / scale, given)
        return Scaling(np.full(len(centre), np.nan), centre, scale).apply(matrix)

    @staticmethod
    def _scale_entries(matrix: Matrix, factors: Floats, given: Any) -> Any:
        scaled = matrix.csr().copy()
        scaled.data *= factors[scaled.indices]
        return inputs.sparse_like(given, scaled)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = not self.with_mean
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
