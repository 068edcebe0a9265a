"""A column that varies by rounding alone is constant, for everything that uses moments."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import mato


def noisy(value, rows, rng):
    return np.where(rng.random(rows) < 0.3, np.nextafter(value, np.inf), value)


def test_the_scaler_does_not_magnify_rounding_error():
    X = np.array([[0.1 + 0.2], [0.3], [0.3], [0.3]])
    in_parts = mato.StandardScaler().partial_fit(X[:1]).partial_fit(X[1:])
    for scaler in mato.StandardScaler().fit(X), in_parts:
        assert (scaler.var_, scaler.scale_) == (0, 1)
        assert scaler.transform([[0.31]]) == pytest.approx(0.01)
    assert mato.StandardScaler(with_mean=False).fit(sparse.csr_array(X)).scale_ == 1


@pytest.mark.parametrize("pair", [(1e-20, 3e-20), (1e9, 1e9 + 1), (1e15, 1e15 + 1), (0, 1e-100)])
def test_tiny_and_offset_columns_still_vary(pair):
    X = np.array(pair * 50, float)[:, None]
    np.testing.assert_allclose(mato.StandardScaler().fit_transform(X)[:2, 0], [-1, 1])
    np.testing.assert_allclose(mato.LinearRegression().fit(X, [0, 1] * 50).predict(X[1:2]), 1)


@pytest.mark.parametrize("value", [0.3, -7e20])
@pytest.mark.parametrize("shape", [(60, 3), (12, 30)])
@pytest.mark.parametrize(
    "model",
    [
        mato.LinearRegression(),
        mato.Ridge(),
        mato.LogisticRegression(),
        mato.LogisticRegression(C=np.inf),
        mato.PCA(2),
    ],
    ids=repr,
)
def test_rounding_error_gets_no_weight(model, shape, value):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=shape), np.arange(shape[0]) % 2
    X[:, 0] = noisy(value, len(X), rng)
    assert np.abs(model.fit(X, y).record_.weights[0]).max() * abs(value) < 1e-9


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("rows", [50, 3])
def test_a_constant_sparse_column_gets_no_weight(rows, repeated):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(rows, 4)), rng.normal(size=rows)
    X[:, 1] = X[:, 2] if repeated else X[:, 1]
    for X[:, 0] in 0.3, noisy(0.3, rows, rng):
        assert abs(mato.LinearRegression().fit(sparse.csr_array(X), y).coef_[0]) < 1e-9


def test_rounding_error_forms_no_clusters_and_no_component():
    rng = np.random.default_rng(0)
    side = np.arange(40) % 2
    X = np.column_stack([noisy(7e20, 40, rng), side])
    assert len(set(zip(mato.KMeans(2, random_state=0).fit(X).labels_, side, strict=True))) == 2
    assert mato.PCA(1).fit(X[:, :1]).explained_variance_ == 0
    assert mato.SVC().fit(noisy(0.3, 40, rng)[:, None], side).record_.similarity.gamma == 1


@pytest.mark.parametrize("blanks", [0, 30])
@pytest.mark.parametrize("model", ["logistic", "svc", "naive_bayes", "tree"])
def test_train_treats_rounding_error_as_it_treats_a_constant(model, blanks):
    rng = np.random.default_rng(0)
    x, share = rng.normal(size=300), 0.3 + np.spacing(0.3) * rng.integers(-2, 3, 300)
    share[:blanks] = np.nan
    table = pl.DataFrame({"x": x, "share": share, "y": x + rng.normal(size=300) > 0})
    new = pl.DataFrame({"x": [1.0, 1.0], "share": [0.3, 0.31]})
    found, expected = (
        mato.train(each, "y", models=model).predict(new).select(pl.selectors.float()).to_numpy()
        for each in (table, table.with_columns(pl.col("share").round(9)))
    )
    assert found.shape[1] > new.width
    np.testing.assert_allclose(found, expected, atol=1e-9)
