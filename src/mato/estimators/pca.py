"""Principal component analysis."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from mato.core import threads
from mato.core.arrays import Floats
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows
from mato.estimators import inputs
from mato.estimators.linear import LinearModel
from mato.estimators.parameters import parameters
from mato.learners.pca.components import fit_pca

# scikit-learn's solvers all seek the same axes. Here the data's shape picks the route.
_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")


@parameters
class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LinearModel):
    """Projects the centred rows on the leading eigenvectors of their covariance matrix.

    `n_components` is a count, a share of the variance between 0 and 1, or None for all.
    `whiten` scales each score to a variance of 1. The result is exact and uses no random sampling,
    so `svd_solver` and `random_state` change nothing.

    >>> model = PCA().fit([[2, 0], [-2, 0], [0, 1], [0, -1]])
    >>> model.explained_variance_ratio_
    array([0.8, 0.2])
    >>> model.transform([[3, 1]])
    array([[3., 1.]])
    """

    n_components: float | None = None
    _: KW_ONLY
    whiten: bool = False
    svd_solver: str = "auto"
    random_state: Any = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        with threads.limit(self.n_jobs):
            self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        with threads.limit(self.n_jobs):
            matrix = self._fit(X)
            return self.record_.margins(matrix)

    def _fit(self, X: Any) -> Matrix:
        inputs.check_choice("svd_solver", self.svd_solver, _SOLVERS)
        if self.n_components is not None:
            inputs.check_number("n_components", self.n_components, above=True)
            if self.n_components >= 1:  # 1.0 might mean one component, or all the variance
                inputs.check_number("n_components", self.n_components, least=1, whole=True)
        matrix = inputs.for_scatter(self, X)
        found = fit_pca(LocalRows(matrix), self.n_components, whiten=bool(self.whiten))
        self.record_, self._units = found.record, found.units
        self.components_, self.mean_ = found.axes, found.mean
        self.explained_variance_, self.explained_variance_ratio_ = found.variances, found.ratios
        self.singular_values_ = np.sqrt(found.variances * (len(matrix) - 1))
        self.n_samples_ = len(matrix)
        self.n_components_ = self._n_features_out = len(found.axes)
        dropped = min(len(matrix), matrix.width) - self.n_components_
        left_over = max(0.0, found.total_variance - found.variances.sum())
        self.noise_variance_ = left_over / dropped if dropped else 0.0
        return matrix

    def transform(self, X: Any) -> Floats:
        """Each row's score on each component."""
        return self._margins(X)

    def inverse_transform(self, X: Any) -> Floats:
        """The rows that have these scores, and nothing along the dropped components."""
        check_is_fitted(self)
        scores = check_array(X, dtype=np.float64)
        if scores.shape[1] != self.n_components_:
            raise ValueError(f"X has {scores.shape[1]} scores a row, not {self.n_components_}.")
        rows = scores @ (self._units[:, None] * self.components_)
        rows += self.mean_
        return rows

    def get_covariance(self) -> Floats:
        """The covariance matrix, with `noise_variance_` along every dropped component."""
        check_is_fitted(self)
        axes, noise = self.components_, self.noise_variance_
        return (axes.T * (self.explained_variance_ - noise)) @ axes + noise * np.eye(axes.shape[1])

    def get_precision(self) -> Floats:
        """The inverse of `get_covariance()`."""
        return linalg.inv(self.get_covariance())

    def score_samples(self, X: Any) -> Floats:
        """Each row's log-likelihood under a normal distribution with `get_covariance()`."""
        matrix = inputs.features(self, X, fitting=False)
        centred, precision = matrix.all_dense() - self.mean_, self.get_precision()
        constant = np.linalg.slogdet(precision)[1] - matrix.width * np.log(2 * np.pi)
        return (constant - np.einsum("ij,ij->i", centred @ precision, centred)) / 2

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood."""
        return float(self.score_samples(X).mean())
