import numpy as np
import polars as pl
import pytest

import mato
from mato.features.crosses import Cross


def loans(rows, seed):
    """Default depends on debt ÷ income, and on nothing else."""
    rng = np.random.default_rng(seed)
    income = np.exp(rng.normal(10, 1, rows)).round()
    debt = (income * np.exp(rng.normal(-1, 0.25, rows))).round()
    odds = 12 * (np.log(debt / income) + 1) + rng.logistic(size=rows)
    others = {f"other{j}": rng.normal(size=rows).round(3) for j in range(3)}
    return pl.DataFrame({"income": income, "debt": debt, **others, "default": odds > 0})


def crosses_of(model):
    return {cross.name for recipe in model.fitted.blend.recipes for cross in recipe.crosses}


@pytest.fixture(scope="module")
def model():
    return mato.train(loans(1500, 0), "default", models=["boosting"], effort="quick")


def test_a_ratio_is_found_named_and_used(model):
    assert model.as_dict()["crosses"][0] == "debt ÷ income"
    later = loans(4000, 1)
    best = mato.metrics.roc_auc_score(later["default"], later["debt"] / later["income"])
    assert model.evaluate(later).scores["roc_auc"].value > best - 0.01


def test_reasons_speak_of_the_users_columns_and_add_up(model):
    names, blend = ["income", "debt", "other0", "other1", "other2"], model.fitted.blend
    data = {column.name: column.to_numpy() for column in loans(50, 2).select(names)}
    found = blend.explain(names, data, np.zeros(50, np.int32))
    margins = blend.margins(data, 50)[:, 0]
    assert found.base + found.parts.sum(axis=1) == pytest.approx(margins, abs=1e-4)
    assert set(list(model.as_dict()["importance"])[:2]) == {"income", "debt"}


def test_crosses_are_saved_and_survive_zeros_and_blanks(model, tmp_path):
    model.save(tmp_path / "m.mato")
    odd = loans(3, 3).with_columns(income=pl.Series([0.0, None, 1e300]))
    loaded = mato.load(tmp_path / "m.mato").predict(odd)
    assert loaded.equals(model.predict(odd))
    assert np.isfinite(loaded.select(pl.col("^p_.*$")).to_numpy()).all()


def test_a_pair_of_categories_is_found():
    rng = np.random.default_rng(0)
    shop, item = rng.integers(12, size=(2, 4000))
    y = rng.normal(size=(12, 12))[shop, item] + 0.3 * rng.normal(size=4000)
    table = pl.DataFrame({"shop": [f"s{i}" for i in shop], "item": [f"i{i}" for i in item], "y": y})
    model = mato.train(table, "y", models=["boosting"], effort="quick")
    assert model.as_dict()["crosses"] == ["item & shop"]
    assert model.scores["rmse"].value < 0.35


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_labels_show_no_skill_and_name_no_cross(seed):
    table = loans(600, seed).with_columns(pl.col("default").shuffle(seed))
    table = table.with_columns(pl.selectors.starts_with("other").mul(3).round().cast(str) + "x")
    model = mato.train(table, "default", effort="quick", positive="true")
    assert abs(model.scores["roc_auc"].value - 0.5) < 0.09  # four standard errors
    assert not model.as_dict()["crosses"]


def test_a_division_by_zero_is_a_blank():
    data = {"a": np.array([1.0, 0.0, 6.0, np.nan]), "b": np.array([0.0, 0.0, 3.0, 1.0])}
    found = Cross("a ÷ b", "a", "÷", "b").apply(data)
    np.testing.assert_array_equal(found, [np.nan, np.nan, 2, np.nan])


def test_of_more_columns_than_rows_the_relevant_ones_are_selected_within_each_fold():
    X = np.random.default_rng(0).normal(size=(120, 400)).round(3)
    table = pl.DataFrame(X).with_columns(y=pl.Series(X[:, 399] > 0))
    options = {"models": ["boosting"], "effort": "quick", "positive": "true", "trust": "column_399"}
    assert mato.train(table, "y", **options).scores["roc_auc"].value > 0.95
    noise = table.with_columns(pl.col("y").shuffle(0))
    assert mato.train(noise, "y", **options).scores["roc_auc"].value < 0.7


def test_threads_change_nothing():
    table = loans(400, 0)
    one, two = (mato.train(table, "default", threads=n).predict(table) for n in (1, 2))
    assert one.equals(two)


def test_thorough_boosters_keep_their_fits_on_the_folds():
    model = mato.train(loans(300, 0), "default", models=["boosting"], effort="thorough")
    weights = np.array([member.weight for member in model.fitted.blend.members])
    assert weights / weights.sum() == pytest.approx([0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
