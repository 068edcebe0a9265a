"""k-means clustering."""

import warnings
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints32
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows
from mato.estimators import inputs
from mato.estimators.linear import SparseInputMixin
from mato.estimators.parameters import parameters
from mato.learners.kmeans.lloyd import Clustering, fit_kmeans


@parameters
class KMeans(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, SparseInputMixin, BaseEstimator
):
    """Seeks the centres that minimise Σ w·‖x − nearest centre‖², the inertia.

    `init` is "k-means++", "random", an array of centres, or `f(X, n_clusters, random_state)`.
    The best of `n_init` runs is kept: "auto" is 10 for "random" or a function, else 1. No
    cluster is left empty unless there are fewer distinct rows than clusters.

    >>> model = KMeans(2, random_state=0).fit([[0], [1], [10], [11]])
    >>> sorted(model.cluster_centers_.ravel().tolist()), model.inertia_
    ([0.5, 10.5], 1.0)
    """

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    random_state: Any = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        inputs.check_number("n_clusters", self.n_clusters, least=1, whole=True)
        inputs.check_number("max_iter", self.max_iter, least=1, whole=True)
        inputs.check_number("tol", self.tol)
        with threads.limit(self.n_jobs):
            matrix = inputs.features(self, X, fitting=True)
            rows = LocalRows(matrix, weights=inputs.weights(sample_weight, len(matrix)))
            found = self._best_run(rows)
        self.record_, self.labels_, self.inertia_ = found.record, found.labels, found.inertia
        self.n_iter_, self._n_features_out = max(1, found.rounds), self.n_clusters
        if not found.sizes.all():
            message = (
                f"Only {np.count_nonzero(found.sizes)} distinct clusters were found, as X has "
                f"fewer distinct rows than n_clusters={self.n_clusters}."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _best_run(self, rows: LocalRows) -> Clustering:
        named = isinstance(self.init, str)
        if self.n_init == "auto":
            runs = 10 if callable(self.init) or (named and self.init == "random") else 1
        else:
            inputs.check_number("n_init", self.n_init, least=1, whole=True)
            runs = int(self.n_init)
        random = check_random_state(self.random_state)

        def run(start: Any, times: int = 1) -> Clustering:
            seed, limits = inputs.seed(random), {"max_rounds": self.max_iter, "runs": times}
            return fit_kmeans(rows, self.n_clusters, seed, start=start, tol=self.tol, **limits)

        if named:
            inputs.check_choice("init", self.init, ("k-means++", "random"))
            return run(self.init, runs)
        if not callable(self.init):
            return run(self._centres(self.init))
        X = rows.X.csr() if rows.X.sparse_width else rows.X.dense
        starts = (self.init(X, self.n_clusters, random_state=random) for _ in range(runs))
        return min((run(self._centres(start)) for start in starts), key=lambda one: one.inertia)

    def _centres(self, given: Any) -> Array:
        centres = Matrix.of(check_array(given, accept_sparse=True, input_name="init")).all_dense()
        if centres.shape != (wanted := (self.n_clusters, self.n_features_in_)):
            raise ValueError(f"The initial centres have shape {centres.shape}, not {wanted}.")
        return centres

    @property
    def cluster_centers_(self) -> Floats:
        return self.record_.centres

    def predict(self, X: Any) -> Ints32:
        """The index of each row's nearest centre."""
        with threads.limit(self.n_jobs):
            matrix = inputs.features(self, X, fitting=False)
            return self.record_.nearest(matrix)

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each centre."""
        with threads.limit(self.n_jobs):
            matrix = inputs.features(self, X, fitting=False)
            return self.record_.distances(matrix)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The inertia of these rows, negated so that higher is better."""
        with threads.limit(self.n_jobs):
            matrix = inputs.features(self, X, fitting=False)
            errors = self.record_.squared_errors(matrix)
        weights = inputs.weights(sample_weight, len(matrix))
        return -float(errors.sum() if weights is None else errors @ weights)
