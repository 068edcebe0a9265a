import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from mato.core.matrix import Matrix
from mato.learners.svm.kernel_matrix import CachedKernelMatrix, StoredKernelMatrix, full_matrix
from mato.predictors.kernel_functions import KernelFunction, KernelRows

RBF = KernelFunction("rbf", 0.005, 0, 0.0)


@pytest.mark.parametrize("rows_cached", [0, 250, 1200, None], ids=str)
def test_stored_and_cached_kernel_matrices_agree_with_the_kernel(rows_cached):
    rng = np.random.default_rng(0)
    X = Matrix.beside(rng.normal(size=(1200, 150)), sparse.random_array((1200, 40), rng=rng))
    points, expected = KernelRows.of(X, np.zeros(150)), rbf_kernel(X.all_dense(), gamma=RBF.gamma)
    if rows_cached is None:
        gram = StoredKernelMatrix(full_matrix(RBF, points))
    else:
        gram = CachedKernelMatrix(RBF, points, rows_cached * 1200 * 8)
        assert gram.capacity == rows_cached
    for _ in range(2):
        for _ in range(12):  # enough for a small cache to wrap round
            moved = rng.choice(500, rng.integers(0, 300), replace=False)
            steps = rng.normal(size=len(moved))
            np.testing.assert_allclose(
                gram.times(moved, steps), steps @ expected[moved], atol=1e-10
            )
        some = np.sort(rng.choice(len(expected), len(expected) - 200, replace=False))
        np.testing.assert_allclose(
            gram.times(moved, steps, some), steps @ expected[moved][:, some], atol=1e-10
        )
        np.testing.assert_allclose(gram.block(some[::-1]), expected[np.ix_(some[::-1], some[::-1])])
        gram, expected = gram.subset(some), expected[np.ix_(some, some)]
