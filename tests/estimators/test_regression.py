import re

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn import linear_model

from mato import PCA, LinearRegression, Ridge

NIST_DIGITS = dict.fromkeys(["Norris", "Pontius", "NoInt1", "NoInt2", "Longley"], 7)
NIST_DIGITS |= {f"Wampler{n}": 7 for n in range(1, 5)} | {"Filip": 5, "Wampler5": 5}


@pytest.mark.parametrize("name", NIST_DIGITS)
def test_matches_the_certified_coefficients_of_nist(data, name):
    lines = (data / "reference/nist" / f"{name}.dat").read_text().splitlines()
    certified = dict(re.findall(r"^\s+B(\d+)\s+(\S+)", "\n".join(lines[:60]), re.MULTILINE))
    table = np.loadtxt(lines[60:])
    y, X = table[:, 0], table[:, 1:]
    has_intercept = "0" in certified
    if X.shape[1] == 1:
        X = X ** np.arange(1, len(certified) - has_intercept + 1)
    model = LinearRegression(fit_intercept=has_intercept).fit(X, y)
    found = [model.intercept_, *model.coef_] if has_intercept else model.coef_
    np.testing.assert_allclose(
        found, list(map(float, certified.values())), rtol=10.0 ** -NIST_DIGITS[name]
    )


def test_columns_of_very_different_sizes_even_when_one_is_repeated():
    X, y = np.array([[1e8, 0], [2e8, 1], [3e8, 0], [4e8, 1]]), [1, 7, 3, 9]
    model = LinearRegression().fit(X, y)
    np.testing.assert_allclose(model.coef_, [1e-8, 5], rtol=1e-12)
    assert model.score(X, y) == pytest.approx(1)
    for repeated in (X[:, [0, 1, 0]], X[:, [0, 1, 1]]):
        np.testing.assert_allclose(LinearRegression().fit(repeated, y).predict(repeated), y)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("alpha", [0, 1e-3, 5])
@pytest.mark.parametrize("shape", [(200, 5), (20, 50), (12, 12)])
def test_agrees_with_scikit_learn(shape, alpha, fit_intercept):
    rng = np.random.default_rng(0)
    X = rng.normal(3, 1, size=shape) * rng.uniform(0.5, 5, shape[1])
    X[:, 1] = X[:, 0]
    y, weights = rng.normal(size=(shape[0], 2)), rng.uniform(0.1, 2, shape[0])
    theirs = linear_model.Ridge(alpha, solver="svd") if alpha else linear_model.LinearRegression()
    theirs.set_params(fit_intercept=fit_intercept).fit(X, y, weights)
    for given in (X, sparse.csr_array(X)):
        ours = Ridge(alpha, fit_intercept=fit_intercept).fit(given, y, weights)
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
        np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-7)


def test_wide_sparse_ridge_matches_the_dense_answer():
    X = sparse.random_array((200, 4000), density=0.01, rng=0, format="csr")
    y = 1e6 + np.random.default_rng(0).normal(size=200)
    exact = linear_model.Ridge(0.1).fit(X.toarray(), y)
    np.testing.assert_allclose(Ridge(0.1).fit(X, y).coef_, exact.coef_, atol=1e-6)


def test_constant_columns_get_no_weight():
    model = LinearRegression().fit([[0.1, 5]] * 4, [1, 2, 3, 6])
    assert model.coef_.tolist() == [0, 0]
    assert model.intercept_ == pytest.approx(3)


@pytest.mark.parametrize("fault", [np.nan, np.inf])
@pytest.mark.parametrize("model", [LinearRegression(), PCA(1)])
def test_one_bad_cell_in_tall_rows_is_refused(model, fault):
    X = np.random.default_rng(0).normal(size=(5000, 3))
    X[4321, 1] = fault
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        model.fit(
            X,
            X[:, 0],
            **({"sample_weight": np.arange(5000) < 99} if hasattr(model, "predict") else {}),
        )


@pytest.mark.parametrize("width", [1, 6, 7, 15, 126, 127, 140])
def test_every_width_of_tile_gives_the_exact_fit(width):
    rng = np.random.default_rng(width)
    X, truth = rng.normal(5, 1, size=(3 * width + 70, width)), rng.normal(size=width)
    np.testing.assert_allclose(LinearRegression().fit(X, X @ truth + 2).coef_, truth, atol=1e-10)


@pytest.mark.parametrize("decay", [0, 1.5, 3.5, 6])
def test_a_wide_table_gets_the_shortest_exact_fit(decay):
    rng = np.random.default_rng(0)
    left, _, right = np.linalg.svd(rng.normal(size=(30, 80)), full_matrices=False)
    X, y = left * np.logspace(0, -decay, 30) @ right, rng.normal(size=30)
    shortest = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-12)[0]
    weights = np.r_[rng.uniform(0.5, 2, 30), 0]
    model = LinearRegression().fit(np.r_[X, X[:1] + 1], np.r_[y, 9], sample_weight=weights)
    assert np.linalg.norm(model.coef_ - shortest) <= 1e-14 * 10**decay * 10 * np.linalg.norm(
        shortest
    )


def test_a_polars_frame_of_several_types_scores_as_its_array_does():
    frame = pl.DataFrame({"a": [1, 2, 3, 5], "b": [0.5, 0.1, 0.9, 0.3], "c": [True, False] * 2})
    X, y = frame.cast(pl.Float64).to_numpy(), [1.0, 4.0, 2.0, 8.0]
    assert Ridge().fit(frame, y).predict(frame) == pytest.approx(Ridge().fit(X, y).predict(X))
    with pytest.raises(ValueError, match="string"):
        Ridge().fit(frame.with_columns(c=pl.lit("text")), y)
