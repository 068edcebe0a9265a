"""How well clusters stand apart."""

import numpy as np

from mato.core.arrays import Array, Floats
from mato.core.matrix import Matrix


def pair_distances(X: Matrix) -> Floats:
    """Between every two rows, so for a few thousand at most."""
    dense, others = X.dense - X.dense.mean(axis=0), X.csr().astype(np.float64)
    products = dense @ dense.T + (others @ others.T).toarray()
    lengths = np.diag(products)
    return np.sqrt(np.maximum(lengths[:, None] + lengths - 2 * products, 0))


def silhouette(distances: Floats, labels: Array) -> float:
    """The mean of (b − a) / max(a, b), where a is a row's mean distance to the others of its
    cluster, and b to the rows of the nearest other cluster. A row on its own scores 0."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return 0.0
    own = np.arange(len(labels)), labels
    sums = distances @ np.eye(len(sizes))[labels]
    within = sums[own] / np.maximum(sizes[labels] - 1, 1)
    sums[own] = np.inf
    between = (sums / sizes).min(axis=1)
    larger = np.maximum(within, between)
    return float(
        np.mean((between - within) / np.where(larger > 0, larger, 1) * (sizes[labels] > 1))
    )
