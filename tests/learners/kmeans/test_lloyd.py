import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from mato.core import threads
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows
from mato.learners.kmeans.lloyd import fit_kmeans
from mato.predictors import nearest


class ForgetfulRows(LocalRows):
    """Loses a block's memo before each pass, as a cluster may."""

    def reduce(self, *arguments, **options):
        self.blocks[-1].memo.clear()
        return super().reduce(*arguments, **options)


def split(X, dense):
    return Matrix.beside(X[:, :dense], sparse.csr_array(X[:, dense:]))


@pytest.mark.parametrize("seed", range(25))
def test_ends_at_a_fixed_point_of_lloyds_algorithm(seed):
    random = np.random.default_rng(seed)
    rows, width, clusters = random.integers(30, 700), random.integers(1, 9), random.integers(1, 12)
    X = random.standard_cauchy((rows, width)) * (random.random((rows, width)) < 0.8)
    weights = random.uniform(0.1, 2, rows)
    matrix = split(X, random.integers(0, width + 1))
    found = fit_kmeans(LocalRows(matrix, weights=weights), clusters, seed, tol=0)
    squares = cdist(X, found.record.centres, "sqeuclidean")
    assert found.converged
    np.testing.assert_array_equal(found.labels, squares.argmin(axis=1))
    np.testing.assert_array_equal(found.sizes, np.bincount(found.labels))
    assert found.inertia == pytest.approx(weights @ squares.min(axis=1))
    for c, centre in enumerate(found.record.centres):
        own = found.labels == c
        np.testing.assert_allclose(centre, np.average(X[own], 0, weights[own]), atol=1e-9)


@pytest.mark.parametrize("start", ["k-means++", "random"])
def test_neither_threads_nor_a_lost_memo_change_the_result(start):
    matrix = split(np.random.default_rng(0).normal(size=(30_000, 10)).clip(0), 8)
    found = []
    for kind, count in [(LocalRows, 1), (LocalRows, 2), (ForgetfulRows, 2)]:
        rows = kind(matrix)
        assert len(rows.blocks) > 1
        with threads.limit(count):
            found.append(fit_kmeans(rows, 5, 0, start=start, max_rounds=8).record.centres)
        assert not any(block.memo for block in rows.blocks)
    np.testing.assert_array_equal(found[0], found[1])
    np.testing.assert_array_equal(found[0], found[2])


def test_kmeans_plus_plus_finds_a_tiny_far_cluster_in_wide_rows():
    X = np.random.default_rng(0).normal(0, 0.01, (1100, 1000))
    X[:500] += 1
    X[-2:] += 0.5
    rows = LocalRows(Matrix.of(X))
    assert len(rows.blocks) > 1
    assert sorted(fit_kmeans(rows, 3, 0).sizes) == [2, 500, 598]


def test_bounds_skip_most_rows(monkeypatch):
    searched, search = [], nearest.search

    def counting(scaled, rows, *others):
        searched.append(len(rows))
        search(scaled, rows, *others)

    monkeypatch.setattr(nearest, "search", counting)
    X = np.random.default_rng(0).normal(size=(5000, 4))
    fit_kmeans(LocalRows(Matrix.of(X)), 8, 0, tol=0)
    assert np.mean(searched) < len(X) / 3
