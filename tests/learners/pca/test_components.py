import numpy as np
import pytest
from scipy import sparse

from mato.core import threads
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows
from mato.learners.pca import components
from mato.learners.pca.components import fit_pca


def synthetic(shape, seed=0):
    random = np.random.default_rng(seed)
    return (
        random.normal(1, 1, shape) * (random.random(shape) < 0.3) * random.uniform(1, 3, shape[1])
    )


def split(X, dense):
    return Matrix.beside(X[:, :dense], sparse.csr_array(X[:, dense:]))


def by_svd(X):
    with threads.single_blas():
        _, singular, axes = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    return singular**2 / (len(X) - 1), axes


@pytest.mark.parametrize("shape", [(90, 40), (40, 90)])
@pytest.mark.parametrize("dense", [0, 10, 40])
@pytest.mark.parametrize("lanczos", [False, True])
def test_every_solver_matches_the_svd_with_weights_and_far_columns(
    shape, dense, lanczos, monkeypatch
):
    monkeypatch.setattr(components, "_lanczos_pays", lambda *_: lanczos)
    X = synthetic(shape).round(2)
    X[:, [3, 20]] += 1e9
    repeats = np.random.default_rng(1).integers(0, 3, len(X))
    found = fit_pca(LocalRows(split(X, dense), weights=repeats.astype(float)), 5)
    variances, axes = by_svd(np.repeat(X - X[0], repeats, axis=0))
    np.testing.assert_allclose(found.ratios, variances[:5] / variances.sum(), rtol=1e-6)
    np.testing.assert_allclose(abs(found.axes @ axes[:5].T), np.eye(5), atol=1e-5)
    np.testing.assert_allclose(found.mean, np.average(X, axis=0, weights=repeats))


@pytest.mark.parametrize("shape", [(4000, 350), (350, 4000), (600, 700)])
@pytest.mark.parametrize("keep", [3, 0.15])
def test_large_matrices_on_any_number_of_threads(shape, keep):
    X = synthetic(shape) * (np.random.default_rng(2).random(shape) < 0.3)
    matrix = Matrix.of(X if shape[0] == 600 else sparse.csr_array(X))
    with threads.limit(1):
        alone = fit_pca(LocalRows(matrix), keep)
    with threads.limit(2):
        found = fit_pca(LocalRows(matrix), keep)
    np.testing.assert_array_equal(alone.axes, found.axes)
    variances, _ = by_svd(X)
    count = keep if keep > 1 else np.searchsorted(variances.cumsum() / variances.sum(), keep) + 1
    np.testing.assert_allclose(found.variances, variances[:count])


def test_lanczos_finds_every_copy_of_a_repeated_eigenvalue():
    sizes = np.r_[[30] * 5, np.random.default_rng(0).integers(1, 20, 400)]
    X = np.repeat(np.eye(len(sizes)), sizes, axis=0)
    found = fit_pca(LocalRows(Matrix.of(sparse.csr_array(X))), 4)
    np.testing.assert_allclose(found.variances, [30 / (len(X) - 1)] * 4)


@pytest.mark.parametrize("shape", [(200, 30), (30, 200)])
@pytest.mark.parametrize("dense", [0, 30])
@pytest.mark.parametrize("lanczos", [False, True])
def test_more_components_than_the_rank(shape, dense, lanczos, monkeypatch):
    monkeypatch.setattr(components, "_lanczos_pays", lambda *_: lanczos)
    for rank in (0, 2, 5):
        X = synthetic((shape[0], rank + 1))[:, 1:] @ synthetic((rank, shape[1]))
        found = fit_pca(LocalRows(split(X, dense)), 5)
        np.testing.assert_allclose(found.variances[:rank], by_svd(X)[0][:rank])
        assert not found.variances[rank:].any()
        np.testing.assert_allclose(found.axes @ found.axes.T, np.eye(5), atol=1e-9)


@pytest.mark.parametrize("shape", [(200, 30), (30, 200)])
@pytest.mark.parametrize("dense", [0, 30])
@pytest.mark.parametrize("lanczos", [False, True])
def test_small_columns_survive_beside_a_huge_one(shape, dense, lanczos, monkeypatch):
    monkeypatch.setattr(components, "_lanczos_pays", lambda *_: lanczos)
    X = np.random.default_rng(0).normal(size=shape)
    X[:, 2] *= 1e9
    found = fit_pca(LocalRows(split(X, dense)), 5)
    np.testing.assert_allclose(found.variances, by_svd(X)[0][:5], rtol=1e-5)


@pytest.mark.parametrize("seed", range(30))
def test_all_axes_are_orthonormal_and_rebuild_the_rows(seed):
    random = np.random.default_rng(seed)
    rows, width, rank = random.integers(2, 12), random.integers(1, 12), random.integers(0, 12)
    X = random.normal(size=(rows, rank)) @ random.normal(size=(rank, width)) + 3
    found = fit_pca(LocalRows(split(X, random.integers(0, width + 1))))
    np.testing.assert_allclose(found.axes @ found.axes.T, np.eye(min(rows, width)), atol=1e-9)
    rebuilt = found.record.margins(Matrix.of(X)) @ found.axes + found.mean
    np.testing.assert_allclose(rebuilt, X, atol=1e-9)
    np.testing.assert_allclose(found.variances, by_svd(X)[0], atol=1e-9)
