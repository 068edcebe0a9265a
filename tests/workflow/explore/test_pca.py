import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.decomposition import PCA

import mato
from mato import MatoError


def frame(X):
    return pl.DataFrame(X, [f"x{j}" for j in range(X.shape[1])], orient="row")


def correlated(rows=200, width=4, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, width)) @ random.normal(size=(width, width))


def towns(rows=400):
    random = np.random.default_rng(0)
    people = np.exp(random.normal(9, 1.2, rows))
    amounts = {f"x{j}": people * random.uniform(0.8, 1.2, rows) * (j + 1) for j in range(6)}
    return pl.DataFrame({"people": people, **amounts})


def codes(found):
    return [notice.code for notice in found.notices]


def scores(found):
    return found.table.select("^PC\\d+$").to_numpy()


def test_us_arrests(data):
    found = mato.pca(data / "reference/usarrests.csv")
    assert found.explained_variance_ratio.round(4).tolist() == [0.6201, 0.2474, 0.0891, 0.0434]
    assert codes(found) == ["left_out"]


def test_municipalities_are_mere_size(data):
    found = mato.pca(data / "japanese/ssdse_2018_municipalities.csv", k=2)
    (notice,) = (each for each in found.notices if each.code == "mere_size")
    assert found.lang == "ja"
    assert all(word in notice.ja for word in ("--per", "--scale log", "人口総数"))


def test_a_correlation_of_six_tenths():
    noise = np.random.default_rng(0).normal(size=(50, 2))
    a, b = np.linalg.qr(noise - noise.mean(axis=0))[0].T
    found = mato.pca(pl.DataFrame({"a": 100 * a + 7, "b": 0.6 * a + 0.8 * b}))
    assert found.explained_variance_ratio == pytest.approx([0.8, 0.2])
    assert found.fitted.summary.covariance == pytest.approx(np.array([[1, 0.6], [0.6, 1]]))
    assert mato.pca(found.table["a", "b"], keep=0.8).k == 1


@pytest.mark.parametrize("scale", ["standard", "log", "none"])
def test_scores_match_scikit_learn(scale):
    X = np.exp(correlated() / 3) * [1, 10, 100, 5]
    found = mato.pca(frame(X), scale=scale)
    Z = np.log(X) if scale == "log" else X
    Z = Z if scale == "none" else Z / Z.std(axis=0, ddof=1)
    peer = PCA().fit(Z)
    assert found.explained_variance == pytest.approx(peer.explained_variance_)
    assert found.components == pytest.approx(peer.components_)
    assert scores(found) == pytest.approx(peer.transform(Z))
    assert found.fitted.summary.loadings == pytest.approx(np.corrcoef(scores(found).T, Z.T)[:4, 4:])


def test_keeping_fewer_leaves_the_scree_whole():
    table = frame(correlated(width=6))
    every, two = mato.pca(table), mato.pca(table, k=2)
    assert two.table.columns == [*table.columns, "PC1", "PC2"]
    assert two.fitted.summary.ratios == pytest.approx(every.explained_variance_ratio)
    assert mato.pca(table, keep=every.cumulative_ratio[2] - 1e-6).k == 3
    assert mato.pca(table, keep=1).k == 6


def test_blanks_get_the_mean_and_empty_rows_no_score():
    X = correlated()
    X[3, 1] = X[5] = np.nan
    found = mato.pca(frame(X).with_columns(kind=pl.Series(["a", "b"] * 100)), scale="none")
    rest = np.delete(X, 5, axis=0)
    filled = np.where(np.isnan(rest), np.nanmean(rest, axis=0), rest)
    assert np.delete(scores(found), 5, axis=0) == pytest.approx(PCA().fit_transform(filled))
    assert found.table["PC1"][5] is None
    assert found.left_out == {"kind": "a category"}
    assert codes(found) == ["blank_rows", "left_out", "blanks_filled"]


def test_size_is_named_until_it_is_divided_out():
    assert "'people'" in next(n.en for n in mato.pca(towns()).notices if n.code == "mere_size")
    assert "mere_size" in codes(mato.pca(towns(), scale="log"))
    ratios = mato.pca(towns(), per="people")
    by_hand = mato.pca(towns().select(pl.exclude("people") / pl.col("people")))
    assert not codes(ratios) and "people" not in ratios.columns
    assert scores(ratios) == pytest.approx(scores(by_hand))


def test_a_shared_factor_is_not_size():
    random = np.random.default_rng(0)
    marks = 60 + 10 * random.normal(size=(300, 1)) + 3 * random.normal(size=(300, 6))
    assert not codes(mato.pca(frame(marks)))


def test_rows_without_a_size_get_no_score():
    table = towns().with_columns(towns()["people"].scatter([0, 1, 2], [0, None, -5]))
    found = mato.pca(table, per="people")
    assert found.rows == 397 and "no_size" in codes(found)
    assert found.table["PC1"].is_null().arg_true().to_list() == [0, 1, 2]
    assert scores(found)[3:] == pytest.approx(scores(mato.pca(table[3:], per="people")))
    assert found.predict(table[:3])["PC1"].null_count() == 3


def test_percentages_and_multiples_of_the_size():
    rate = pl.Series([f"{10 + row % 37}%" for row in range(400)])
    found = mato.pca(towns().with_columns(rate=rate, third=pl.col("people") / 3), per="people")
    assert "rate" not in found.fitted.space.per.amounts and "already_rates" in codes(found)
    assert found.left_out["third"] == "does not vary"


def test_logs_of_zeros_and_negatives_ignore_the_unit():
    X = correlated()
    X[:, 0] = np.maximum(X[:, 0], 0)
    found = mato.pca(frame(X), scale="log")
    assert "signed_log" in codes(found)
    assert scores(found) == pytest.approx(scores(mato.pca(frame(X * 1e6), scale="log")))


def test_an_outlier_and_an_unscaled_giant_are_named():
    X = correlated()
    assert codes(mato.pca(frame(X * [1e3, 1, 1, 1]), scale="none")) == ["ruling_column"]
    X[16] = 500
    (notice,) = mato.pca(frame(X)).notices
    assert notice.code == "ruling_rows" and "row 17" in notice.en


def test_a_wide_table_keeps_the_leading_components():
    X = np.random.default_rng(0).normal(size=(230, 260))
    found = mato.pca(frame(X), scale="none")
    assert codes(found) == ["only_leading"]
    peer = PCA(20, svd_solver="full").fit(X)
    assert found.explained_variance_ratio == pytest.approx(peer.explained_variance_ratio_)


def test_tables_come_back_as_they_went_in():
    table = pd.DataFrame(correlated(), columns=["a", "b", "c", "PC1"], index=range(400, 0, -2))
    found = mato.pca(table, k=1)
    assert found.table.index.equals(table.index)
    assert list(found.table) == ["a", "b", "c", "PC1_input", "PC1"]
    assert isinstance(found.predict(pa.Table.from_pandas(table)), pa.Table)
    assert json.loads(json.dumps(found.as_dict()))["columns"] == list(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": 0.5, "k": 1}, "not both"),
        ({"keep": 80}, "--keep takes a share"),
        ({"k": 0}, "-k takes"),
        ({"k": 5}, "at most 4"),
        ({"scale": "minmax"}, "--scale takes"),
        ({"per": "kind"}, "--per needs numbers"),
        ({"per": "nought"}, "zero, negative or blank"),
        ({"color": "kinds"}, "Did you mean 'kind'"),
        ({"columns": "kind"}, "no number column"),
    ],
)
def test_bad_options(options, message):
    table = frame(correlated()).with_columns(kind=pl.Series(["a", "b"] * 100), nought=0)
    with pytest.raises(MatoError, match=message):
        mato.pca(table, **options)


@pytest.mark.parametrize(("factor", "message"), [(1e200, "too large"), (1e-200, "too small")])
def test_numbers_beyond_squaring(factor, message):
    with pytest.raises(MatoError, match=message):
        mato.pca(frame(correlated() * factor))
