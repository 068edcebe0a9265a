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


@pytest.mark.parametrize("form", [np.ascontiguousarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("outputs", [2, 7])
def test_a_product_writes_only_its_own_rows(form, outputs):
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=(9, 6)), rng.normal(size=(6, outputs))
    out = np.full((20, outputs), 5.0)
    Matrix.as_given(form(values)).times(weights, out=out[3:12])
    assert out[3:12] == pytest.approx(values @ weights)
    assert (out[:3] == 5).all() and (out[12:] == 5).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("place", [0, 40, 98])
def test_one_value_that_is_not_finite_is_found(dtype, place):
    values = np.full((99, 1), np.finfo(dtype).max)
    assert Matrix.of(values).is_finite()
    for fault in np.inf, -np.inf, np.nan:
        values[place] = fault
        assert not Matrix.of(values).is_finite()
        assert Matrix.of(values).is_finite(allow_nan=True) == np.isnan(fault)
