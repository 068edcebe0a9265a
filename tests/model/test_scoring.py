"""What a model does with rows that differ from its training rows."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mato


def probabilities(model, table):
    return np.asarray(model.predict(table)["p_yes"])


def test_a_row_scores_the_same_alone_shuffled_or_among_other_columns(churn, customers):
    table = customers(40, seed=2)
    together = probabilities(churn, table)
    alone = [probabilities(churn, table[row])[0] for row in range(0, 40, 4)]
    np.testing.assert_allclose(alone, together[::4], rtol=1e-12)
    turned = table.reverse().select(*reversed(table.columns), extra=1)
    np.testing.assert_allclose(probabilities(churn, turned)[::-1], together, rtol=1e-12)


def test_an_absent_column_is_named_with_its_near_match(churn, customers):
    with pytest.raises(mato.MatoError, match=r"'monthly_fee'.*'monthly_fees'"):
        churn.predict(customers(5, seed=2).rename({"monthly_fee": "monthly_fees"}))


def test_what_has_changed_since_training_is_told(churn, customers, told):
    table = customers(300, seed=2)
    churn.predict(table)
    assert not told()
    table[0, "plan"] = table[1, "plan"] = "platinum"
    ages = table["age"].cast(pl.String).scatter(3, "forty")
    assert np.isfinite(
        probabilities(churn, table.with_columns(ages, pl.col("monthly_fee") * 2))
    ).all()
    assert {code: each.column for code, each in told().items()} == {
        "unseen_level": "plan",
        "unparsed": "age",
        "drift": "monthly_fee",
    }
    assert "2 rows" in told()["unseen_level"].en


@pytest.mark.parametrize("call", ["predict", "rank", "evaluate"])
def test_the_training_rows_are_recognised_in_any_order_format_or_part(
    churn, customers, told, tmp_path, call
):
    customers(500, seed=1).reverse().head(200).write_csv(tmp_path / "some.csv")
    getattr(churn, call)(tmp_path / "some.csv")
    assert "training_rows" in told()


@pytest.mark.parametrize("name", ["linear", "tree", "forest", "xgboost"])
def test_a_blank_in_a_column_that_had_none_is_the_typical_value(name):
    rng = np.random.default_rng(0)
    x = rng.uniform(100, 200, 400)
    table = pl.DataFrame({"x": x, "z": rng.normal(size=400), "y": x + rng.normal(0, 5, 400)})
    model = mato.train(table, "y", models=name)
    found = model.predict(pl.DataFrame({"x": [None, np.median(x)], "z": 0.0}))["prediction"]
    assert found[0] == pytest.approx(found[1])


def test_spellings_of_a_code_and_of_a_blank_give_one_result():
    rng = np.random.default_rng(0)
    code = rng.integers(1, 5, 300).astype(float)
    y = np.where(rng.random(300) < code / 5, "yes", "no")
    code[::10] = np.nan
    table = pd.DataFrame({"code": code, "empty": None, "y": y})
    model = mato.train(table, "y", kind={"code": "category"}, models="logistic")
    columns = [
        pd.Series([1, None], dtype=object),
        pd.Series([1.0, np.nan]),
        pd.Series(["1", pd.NA], dtype="string"),
        pd.Series(["1.0", None], dtype="category"),
    ]
    results = [
        probabilities(model, pd.DataFrame({"code": each, "empty": "filled now"}))
        for each in columns
    ]
    assert results[0][0] < 0.4 < results[0][1]
    np.testing.assert_array_equal(results, [results[0]] * 4)


def test_contributions_add_up_to_the_margin_and_reasons_name_the_largest(churn, customers):
    table = customers(50, seed=2)
    parts = churn.explain(table)
    total = parts.drop("margin").sum_horizontal()
    np.testing.assert_allclose(1 / (1 + np.exp(-total)), probabilities(churn, table), atol=1e-7)
    by_column = parts.drop("base", "margin")
    for row, reason in enumerate(churn.predict(table, reasons=True)["reason_1"]):
        column = by_column.columns[np.abs(by_column.row(row)).argmax()]
        assert reason.startswith(column)
        assert reason.endswith("(raises)" if by_column[row, column] > 0 else "(lowers)")
    assert churn.rank(table, top=1, lang="ja")["reason_1"][0].endswith("（上げる）")


def test_unsure_rows_are_marked_for_review(churn, customers):
    found = churn.predict(customers(100, seed=2), min_probability=0.8)
    assert (found["review"] == found["p_yes"].is_between(0.2, 0.8)).all()


def test_the_inputs_own_score_column_is_kept(churn, customers):
    ranked = churn.rank(customers(5, seed=2).with_columns(score=pl.lit("A")))
    assert ranked.columns[:2] == ["rank", "score"]
    assert (ranked["score_input"] == "A").all()


def test_a_saved_model_scores_alike_in_a_new_process_without_the_training_libraries(
    churn, customers, tmp_path
):
    churn.save(tmp_path / "m.mato")
    customers(30, seed=2).write_csv(tmp_path / "new.csv")
    program = (
        "import sys, mato\n"
        "model = mato.load('m.mato')\n"
        "model.rank('new.csv'), model.evaluate('new.csv').report()\n"
        "model.predict('new.csv', output='out.parquet')\n"
        "assert not {'sklearn', 'xgboost', 'pandas', 'dask'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert pl.read_parquet(tmp_path / "out.parquet").equals(churn.predict(tmp_path / "new.csv"))


def test_a_log_target_does_not_run_away_and_far_cells_are_told(told):
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    table = pl.DataFrame({"x": x, "y": np.exp(x + rng.normal(0, 0.3, 300))})
    found = mato.train(table, "y", models="linear").predict(pl.DataFrame({"x": [9999.0]}))
    assert found["prediction"][0] == pytest.approx(3 * table["y"].max())
    assert told()["out_of_range"].column == "x"


def test_later_files_in_other_dress_are_read_right_or_refused(tmp_path):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"share": rng.random(100).round(2), "fee": rng.integers(2000, 4000, 100)})
    model = mato.train(
        table.with_columns(y=pl.col("share") * 900 + pl.col("fee")), "y", models="linear"
    )
    (path := tmp_path / "new.csv").write_text("share,fee\n12%,3000\n0.12,3000\n")
    np.testing.assert_allclose(model.predict(path)["prediction"], 3108, rtol=1e-3)
    path.write_text("share;fee\n1;2.980\n")
    with pytest.raises(mato.MatoError, match="--decimal"):
        model.predict(path)


@pytest.fixture(scope="module")
def noted():
    """A linear model of a level and a text, and its rows."""
    rng = np.random.default_rng(0)
    level, word = rng.integers(3, size=300), rng.integers(2, size=300)
    notes = [f"the parcel number {n} came {('early', 'late')[w]}" for n, w in enumerate(word)]
    y = 5 * level + 20 * word + rng.normal(size=300)
    table = pl.DataFrame({"plan": np.array(["a", "b", "c"])[level], "last_note": notes, "y": y})
    return mato.train(table, "y", models="linear", kind={"last_note": "text"}), table


def test_reasons_quote_words_however_their_column_is_spelt(noted):
    model, table = noted
    reasons = model.rank(table.rename({"last_note": "Last Note"}), top=1)["reason_1"]
    assert reasons[0].startswith('last_note: "late"')


def test_a_levels_weight_is_what_it_adds_beside_text_too(noted):
    model, table = noted
    lines = [line.split(" × ") for line in model.describe().splitlines()]
    weight = {line[1]: float(line[0]) for line in lines if line[-1].startswith("plan = ")}
    low, high = model.predict(table[[0, 0]].with_columns(plan=pl.Series(["a", "c"])))["prediction"]
    assert weight["plan = c"] - weight["plan = a"] == pytest.approx(high - low, rel=1e-3)


def test_explaining_keeps_every_column_and_tells_what_it_could_not_read(told):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(60, 3)), ["base", "base_input", "y"])
    model = mato.train(table, "y", models="linear")
    parts = model.explain(pl.DataFrame({"base": ["1", "2", "three"], "base_input": 0.0}))
    assert parts.columns == ["base_input_", "base_input", "base", "margin"]
    assert told()["unparsed"].column == "base"


@pytest.mark.parametrize("kind", ["number", "id"])
def test_a_workbook_gives_the_inputs_score_and_matos_their_own_kinds(tmp_path, kind):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"score": np.arange(60), "x": rng.normal(size=60), "y": rng.random(60)})
    table.write_csv(path := tmp_path / "rows.csv")
    model = mato.train(path, "y", models="linear", kind={"score": kind})
    model.rank(path, output=tmp_path / "out.xlsx")
    schema = pl.read_excel(tmp_path / "out.xlsx").schema
    assert schema["score"].is_numeric()
    assert schema["score_input"].is_numeric() == (kind == "number")
