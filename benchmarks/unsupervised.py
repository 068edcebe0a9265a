"""PCA and k-means on tall, wide and sparse synthetic rows."""

from functools import partial

import harness
import numpy as np
from scipy import sparse


def contenders(module, name, X):
    kinds = harness.both_kinds(name, module)
    # On wide rows, sklearnex's PCA takes minutes over the columns' covariance matrix.
    suits = not sparse.issparse(X) and (name != "PCA" or X.shape[0] > X.shape[1])
    return {who: kind for who, kind in kinds.items() if who != "sklearnex" or suits}


def fits(kinds, X, **settings):
    return {name: lambda kind=kind: kind(**settings).fit(X) for name, kind in kinds.items()}


def variance_left(model):
    return float(1 - model.explained_variance_ratio_.sum())


def pca(name, X, keep):
    runs = fits(contenders("decomposition", "PCA", X), X, n_components=keep, random_state=0)
    return harness.Cell(f"PCA, {name}", runs, 2, variance_left)


def kmeans(name, X, **settings):
    runs = fits(contenders("cluster", "KMeans", X), X, n_clusters=32, n_init=1, **settings)
    return harness.Cell(f"k-means, k = 32, {name}", runs, 2, lambda model: model.inertia_)


def factors(random, rows, width):
    """Thirty hidden factors of falling strength, plus noise."""
    loadings = random.normal(size=(30, width)) / np.arange(1, 31)[:, None] ** 0.5
    return random.normal(size=(rows, 30)) @ loadings + random.normal(size=(rows, width))


def blobs(random, rows, width):
    centres = random.normal(0, 2, (32, width))
    return centres[random.integers(32, size=rows)] + random.normal(size=(rows, width))


def words(random, rows, width):
    """Sixty words a row, with frequencies that fall as 1 / rank."""
    columns = (width ** random.random(rows * 60)).astype(np.int32) - 1
    places = (np.repeat(np.arange(rows, dtype=np.int32), 60), columns)
    return sparse.csr_array((np.ones(len(columns)), places), shape=(rows, width))


def cells(shrink=1):
    random = np.random.default_rng(0)
    shapes = {"500k × 50": (500_000 // shrink, 50), "2k × 10k": (2000 // shrink, 10_000 // shrink)}
    rounds = partial(kmeans, max_iter=50, tol=0)
    for name, shape in shapes.items():
        X = factors(random, *shape)
        yield pca(f"{name}, 10 components", X, 10)
        yield rounds(f"{name}, up to 50 rounds from one start", X, init=X[:32].copy())
        yield kmeans(f"{name} in blobs, with seeding", blobs(random, *shape), random_state=0)
    yield pca("500 × 20k, all components", factors(random, 500 // shrink, 20_000 // shrink), None)
    X = words(random, 100_000 // shrink, 30_000 // shrink)
    yield pca("sparse 100k × 30k, 10 components", X, 10)
    yield rounds("sparse 100k × 30k, up to 50 rounds from one start", X, init=X[:32].toarray())


if __name__ == "__main__":
    harness.main(cells)
