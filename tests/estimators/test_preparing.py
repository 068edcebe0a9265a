import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import impute, preprocessing

from mato import OneHotEncoder, OrdinalEncoder, SimpleImputer, StandardScaler


@pytest.mark.parametrize("name", ["NumAcc1", "NumAcc2", "NumAcc3", "NumAcc4"])
def test_scaler_matches_the_certified_deviations_of_nist(data, name):
    text = (data / "reference/nist" / f"{name}.dat").read_text()
    certified = float(re.search(r"Standard Deviation.*:\s+(\S+)", text)[1])
    values = np.loadtxt(text.rpartition("---")[2].split())
    scale = StandardScaler().fit(values[:, None]).scale_[0]
    assert scale * np.sqrt(len(values) / (len(values) - 1)) == pytest.approx(certified, rel=1e-8)


def test_scaler_on_constant_and_tiny_columns():
    for rows in (1000, 300_001):
        assert not StandardScaler().fit_transform(np.full((rows, 1), 0.1)).any()
    tiny = StandardScaler().fit_transform([[1e-20], [2e-20], [3e-20]])
    np.testing.assert_allclose(tiny.ravel(), [-(1.5**0.5), 0, 1.5**0.5], atol=1e-12)


def blanky(rows=200):
    rng = np.random.default_rng(0)
    X = rng.poisson(1.2, size=(rows, 5)) * 1.5
    X[:, :3][rng.random((rows, 3)) < 0.2] = np.nan
    return X


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_matrix])
def test_scaler_agrees_with_scikit_learn_in_parts_and_with_weights(wrap):
    X, weights = blanky(), np.linspace(0, 2, 200)
    ours = StandardScaler(with_mean=wrap is np.asarray)
    for part in (slice(0, 50), slice(50, None)):
        ours.partial_fit(wrap(X[part]), sample_weight=weights[part])
    theirs = preprocessing.StandardScaler(with_mean=ours.with_mean).fit(X, sample_weight=weights)
    scaled = ours.transform(wrap(X))
    np.testing.assert_allclose(sparse.csr_array(scaled).toarray(), theirs.transform(X))
    np.testing.assert_allclose(
        sparse.csr_array(ours.inverse_transform(scaled)).toarray(), X, atol=1e-12
    )


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("strategy", ["mean", "median", "most_frequent", "constant"])
@pytest.mark.parametrize("rows", [200, 201])
def test_imputer_agrees_with_scikit_learn(rows, strategy, wrap):
    X = blanky(rows)
    X[:, 0] += np.arange(rows)
    X[:, 4] = np.nan
    options = {
        "strategy": strategy,
        "add_indicator": True,
        "keep_empty_features": strategy == "constant",
    }
    ours, theirs = SimpleImputer(**options), impute.SimpleImputer(**options)
    np.testing.assert_allclose(
        sparse.csr_array(ours.fit_transform(wrap(X))).toarray(), theirs.fit_transform(X)
    )
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


def test_imputer_fills_text_and_named_markers():
    cells = np.array([["a"], [None], ["b"], [pd.NA], ["b"], [np.nan]], object)
    assert SimpleImputer(strategy="most_frequent").fit_transform(cells).ravel().tolist() == list(
        "abbbbb"
    )
    assert SimpleImputer(missing_values=-1).fit_transform([[1], [-1], [3]]).ravel().tolist() == [
        1,
        2,
        3,
    ]


COLOURS = ["red", None, "blue", "red"]


@pytest.mark.parametrize(
    "X",
    [
        [[colour] for colour in COLOURS],
        np.array([["red"], [np.nan], ["blue"], ["red"]], object),
        pd.DataFrame({"c": ["red", pd.NA, "blue", "red"]}, dtype=object),
        pd.DataFrame({"c": COLOURS}, dtype="string"),
        pd.DataFrame({"c": COLOURS}, dtype="category"),
        pl.DataFrame({"c": COLOURS}),
        pl.DataFrame({"c": COLOURS}, schema={"c": pl.Categorical}),
        np.array([[7.0], [np.nan], [-0.0], [7.0]]),
    ],
)
def test_every_kind_of_blank_is_one_last_level(X):
    ones = OneHotEncoder().fit_transform(X).toarray()
    assert ones.tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0], [0, 1, 0]]
    np.testing.assert_array_equal(OrdinalEncoder().fit_transform(X).ravel(), [1, np.nan, 0, 1])


@pytest.mark.parametrize("dtype", [np.int64, np.float32, str, object])
@pytest.mark.parametrize("drop", [None, "first", "if_binary"])
def test_encoders_agree_with_scikit_learn(dtype, drop):
    X = np.random.default_rng(0).integers(-1, [1, 4, 2000], size=(1500, 3)).astype(dtype)
    ours, theirs = OneHotEncoder(drop=drop), preprocessing.OneHotEncoder(drop=drop)
    ones = ours.fit_transform(X)
    assert (ones != theirs.fit_transform(X)).nnz == 0
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())
    np.testing.assert_array_equal(ours.inverse_transform(ones), X)
    ordinal = OrdinalEncoder().fit(X)
    np.testing.assert_array_equal(
        ordinal.transform(X), preprocessing.OrdinalEncoder().fit_transform(X)
    )
    np.testing.assert_array_equal(ordinal.inverse_transform(ordinal.transform(X)), X)


def test_many_rows_of_shared_and_of_separate_string_objects_encode_alike():
    codes = np.random.default_rng(0).integers(0, 5, size=(15_000, 2))
    shared = np.array(["a0", "a1", "a2", "a3", "a4"], object)[codes]
    shared[::50, 0] = [f"a{code}" for code in codes[::50, 0]]
    shared[:, 1] = [f"a{code}" for code in codes[:, 1]]
    np.testing.assert_array_equal(OrdinalEncoder().fit_transform(shared), codes)


def test_unknown_categories():
    with pytest.raises(ValueError, match="unknown categories"):
        OneHotEncoder().fit([["a"]]).transform([["z"]])
    assert OneHotEncoder(handle_unknown="ignore").fit([["a"]]).transform([["z"]]).nnz == 0
    ordinal = OrdinalEncoder(
        categories=[["S", "M", "L"]], handle_unknown="use_encoded_value", unknown_value=-1
    )
    assert ordinal.fit_transform([["L"], ["S"], ["?"]]).ravel().tolist() == [2, 0, -1]
    assert ordinal.inverse_transform([[1], [-1]]).ravel().tolist() == ["M", None]


@pytest.mark.parametrize(
    "transformer",
    [StandardScaler(), SimpleImputer(), OrdinalEncoder(), OneHotEncoder(sparse_output=False)],
)
def test_set_output_gives_named_frames(transformer):
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [5.0, 5.0]}, index=[7, 8])
    transformer.set_output(transform="pandas")
    for result in (transformer.fit_transform(frame), transformer.transform(frame)):
        assert list(result.columns) == list(transformer.get_feature_names_out())
        assert list(result.index) == [7, 8]
