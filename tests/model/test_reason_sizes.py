"""The sizes of reasons, and the likeliest classes."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import mato

SIZES = ["size_1", "size_2", "size_3"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    a, b, c, noise = rng.normal(size=(4, 600))
    return pl.DataFrame({"a": a, "b": b, "c": c, "score": 2 * a - b + 0.5 * c + 0.7 * noise})


def trained(table, target, model):
    return mato.train(table.with_columns(score=target), "score", models=model, effort="quick")


def test_sizes_are_points_of_probability_that_add_up(table):
    model = trained(table, pl.col("score") > 0.5, "logistic")
    found, parts = model.predict(table, reasons=True), model.explain(table)
    sizes = found.select(SIZES).to_numpy()
    moved = 100 * (expit(parts["margin"].to_numpy()) - expit(parts["base"].to_numpy()))
    uncapped = np.abs(sizes).max(axis=1) < 100
    assert uncapped.mean() > 0.5 and np.abs(sizes).max() <= 100
    assert sizes.sum(axis=1)[uncapped] == pytest.approx(moved[uncapped], abs=0.16)
    assert (found["reason_1"].str.ends_with("(raises)") == (found["size_1"] > 0)).all()
    assert (np.diff(np.abs(sizes), axis=1) <= 0).all()
    ranked = model.rank(table, top=1)
    assert ranked.select(SIZES).row(0) == tuple(sizes[parts["margin"].arg_max()])


@pytest.mark.parametrize("link", ["identity", "log"])
def test_sizes_are_in_the_targets_units(table, link):
    undo = np.exp if link == "log" else np.asarray
    model = trained(table, undo(table["score"].to_numpy() / 3), "linear")
    assert model.fitted.head.link == link
    found = model.predict(table, reasons=True)
    sizes, base = found.select(SIZES).to_numpy(), undo(model.explain(table)["base"].to_numpy())
    error = sizes.sum(axis=1) + base - found["prediction"].to_numpy()
    assert (np.abs(error) <= 0.005 * np.abs(sizes).sum(axis=1)).all()


def test_a_missing_reason_has_no_size(table):
    table = table.drop("c")
    found = trained(table, pl.col("score"), "linear").predict(table, reasons=True)
    assert found["size_3"].null_count() == found["reason_3"].null_count() == len(table)


def test_top_classes_are_the_likeliest_in_order(table):
    grade = (pl.col("score") / 2).round().clip(-2, 2).cast(pl.Int64)
    rows = table.with_columns(score=grade)
    model = mato.train(rows, "score", task="multiclass", models="logistic", effort="quick")
    every, top = model.predict(rows), model.predict(rows, top_classes=2)
    assert top.columns[4:] == ["prediction", "class_1", "probability_1", "class_2", "probability_2"]
    assert top["class_1"].to_list() == every["prediction"].to_list()
    ordered = np.sort(every.select("^p_.*$").to_numpy())
    assert top["probability_2"].to_list() == ordered[:, -2].tolist()
    assert every[f"p_{top['class_2'][0]}"][0] == top["probability_2"][0]
    assert model.predict(rows, top_classes=99).columns[-1] == "probability_5"
    for wrong in (0, 1.5):
        with pytest.raises(mato.MatoError, match="whole number"):
            model.predict(rows, top_classes=wrong)
    with pytest.raises(mato.MatoError, match="is a number"):
        trained(table, pl.col("score"), "linear").predict(table, top_classes=2)
