import numpy as np
import pytest
from scipy import sparse

from mato.core.matrix import Matrix

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda values: np.repeat(values, 2, axis=0)[::2],
    "single columns": lambda values: np.asfortranarray(values, np.float32),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("rows", [1, 7, 2051])
@pytest.mark.parametrize("outputs", [1, 3, 8, 9])
def test_dense_products_are_numpys(layout, rows, outputs):
    rng = np.random.default_rng(0)
    values, centre = LAYOUTS[layout](rng.normal(size=(rows, 5))), rng.normal(size=5)
    weights, residuals = rng.normal(size=(5, outputs)), rng.normal(size=(rows, outputs))
    X, centred = Matrix.as_given(values), values - centre
    assert X.times(weights, centre, weights[0]) == pytest.approx(centred @ weights + weights[0])
    assert X.transposed_times(residuals, centre) == pytest.approx(centred.T @ residuals)


@pytest.mark.parametrize("dense", [0, 3])
@pytest.mark.parametrize("outputs", [1, 3, 8, 19])
def test_sparse_products_are_numpys(dense, outputs):
    rng = np.random.default_rng(0)
    entries = sparse.random_array((30, 11), density=0.3, rng=rng)
    X = Matrix.beside(rng.normal(size=(30, dense)), entries)[3:]
    weights, residuals = rng.normal(size=(X.width, outputs)), rng.normal(size=(27, outputs))
    whole = X.all_dense()
    assert X.times(weights) == pytest.approx(whole @ weights)
    assert X.transposed_times(residuals) == pytest.approx(whole.T @ residuals)
    A, vector, scales = np.c_[whole, np.ones(27)], rng.normal(size=X.width + 1), rng.random(27)
    expected = A.T @ (scales * (A @ vector))
    assert X.gram_times(vector, scales, np.zeros(dense)) == pytest.approx(expected)
