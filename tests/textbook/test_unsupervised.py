"""PCA and k-means agree with the plain code on their pages."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mato


@pytest.mark.parametrize("shape", [(200, 6), (12, 40)], ids=["tall", "wide"])
def test_pca(textbook, rng, shape):
    page = textbook("pca")
    X = rng.normal(size=shape) @ rng.normal(size=(shape[1], shape[1])) + 10
    mean, axes, variances = page.fit(X, 3)
    model, scores = mato.PCA(3).fit(X), page.transform(X, mean, axes)
    assert_allclose(model.components_, axes, atol=1e-10)
    assert_allclose(model.explained_variance_, variances, rtol=1e-10)
    ratios = page.explained_variance_ratio(X, variances)
    assert_allclose(model.explained_variance_ratio_, ratios, rtol=1e-10)
    assert_allclose(model.transform(X), scores, atol=1e-9)
    rebuilt = page.inverse_transform(scores, mean, axes)
    assert_allclose(model.inverse_transform(scores), rebuilt, atol=1e-9)


@pytest.mark.parametrize("k", [2, 7])
def test_kmeans_from_the_same_start(textbook, rng, k):
    page, X = textbook("kmeans"), rng.normal(size=(400, 3))
    start = page.kmeans_plus_plus(X, k, rng)
    centres, labels, inertia = page.fit(X, start)
    model = mato.KMeans(k, init=start, tol=0).fit(X)
    assert_allclose(model.cluster_centers_, centres, atol=1e-10)
    assert (model.labels_ == labels).all()
    assert model.inertia_ == pytest.approx(inertia, rel=1e-10)


def test_both_seedings_find_clusters_that_lie_far_apart(textbook, rng):
    page = textbook("kmeans")
    X = np.repeat(1000 * np.eye(6), 20, axis=0) + rng.normal(size=(120, 6))
    inertia = page.fit(X, page.kmeans_plus_plus(X, 6, rng))[2]
    assert inertia < 1000  # about 120 × 6; merging two clusters would cost millions
    assert mato.KMeans(6, random_state=0).fit(X).inertia_ == pytest.approx(inertia, rel=1e-9)
