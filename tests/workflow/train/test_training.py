import numpy as np
import pandas as pd
import polars as pl
import pytest

import mato
from mato.workflow.train.candidates.base import FAMILIES


def codes(model):
    return {notice.code: notice for notice in model.notices}


def simple(labels, rows=60, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, len(labels), rows)
    return pl.DataFrame({"x": y + rng.normal(size=rows), "y": [labels[k] for k in y]})


def test_telco_reaches_its_roc_auc_over_all_rows(data):
    model = mato.train(data / "tables/telco_churn.csv", "Churn")
    assert model.scores["roc_auc"].value >= 0.84
    assert (model.positive, model.as_dict()["validated_rows"]) == ("Yes", 7043)
    assert model.rank(data / "tables/telco_churn.csv", top=100).height == 100


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("target", ["churned", "plan", "monthly_fee"])
def test_every_model_trains_saves_and_explains_on_every_kind_of_column(
    customers, tmp_path, name, target
):
    table = customers(200, seed=1)
    if ("numbers" if target == "monthly_fee" else "classes") not in FAMILIES[name].predicts:
        with pytest.raises(mato.MatoError, match="does not predict"):
            mato.train(table, target, models=name)
        return
    model = mato.train(table, target, models=name, trust="*", effort="quick")
    assert {entry.model for entry in model.leaderboard} == {name, "baseline"}
    model.save(tmp_path / "m.mato")
    loaded, new = mato.load(tmp_path / "m.mato"), customers(30, seed=2)
    assert loaded.predict(new).equals(model.predict(new))
    label = None if target == "monthly_fee" else model.labels[0]
    parts, listed = loaded.explain(new, label=label), loaded.rank(new, label=label)
    assert listed["score"].is_sorted(descending=True)
    if target == "churned":
        np.testing.assert_allclose(
            1 / (1 + np.exp(-parts["margin"])), model.predict(new)["p_no"], atol=1e-7
        )
    assert name in loaded.describe()


def test_thorough_tries_each_of_our_own_models_that_stores_no_rows(customers):
    model = mato.train(customers(120, seed=1), "churned", effort="thorough")
    assert {entry.model for entry in model.leaderboard} >= set(FAMILIES) - {
        "linear",
        "svc",
        "xgboost",
    }
    losses = [entry.loss for entry in model.leaderboard]
    assert losses == sorted(losses)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (["no", "yes"], "yes"),
        (["0", "1"], "1"),
        (["-1", "1"], "1"),
        (["FALSE", "TRUE"], "TRUE"),
        (["いいえ", "はい"], "はい"),
        (["なし", "あり"], "あり"),
        (["無", "有"], "有"),
        (["購入なし", "購入あり"], "購入あり"),
        (["N", "Y"], "Y"),
    ],
)
def test_the_evident_yes_is_positive_even_when_it_is_the_commoner(labels, positive):
    table = simple([*labels, positive, positive])
    assert mato.train(table, "y", models="logistic").positive == positive


def test_else_the_rarer_label_is_positive_or_rank_asks():
    assert mato.train(simple(["good"] * 4 + ["bad"]), "y", models="logistic").positive == "bad"
    assert mato.train(simple(["1"] * 4 + ["2"]), "y", models="logistic").positive == "2"
    assert (
        mato.train(simple(["paid"] * 4 + ["unpaid"]), "y", models="logistic").positive == "unpaid"
    )
    assert mato.train(simple(["非解約", "解約"], 200), "y", models="logistic").positive == "解約"
    even = simple(["F", "M"], rows=200)
    model = mato.train(even, "y", models="logistic")
    with pytest.raises(mato.MatoError, match="--class"):
        model.rank(even)
    assert model.rank(even, top=1, label="f")["y"][0] == "F"
    assert mato.train(even, "y", positive="F", models="logistic").rank(even, top=1)["y"][0] == "F"


def test_a_class_of_one_row_trains_and_is_named():
    table = pl.DataFrame({"x": np.arange(21) ** 1.5, "y": list("a" * 10 + "b" * 10 + "c")})
    model = mato.train(table, "y")
    assert "'c'" in codes(model)["rare_class"].en
    predicted = model.predict(table)
    assert predicted.columns == ["x", "y", "prediction", "p_a", "p_b", "p_c"]
    assert model.as_dict()["rows"] == predicted.height == 21
    assert predicted["p_a"][0] > 0.5 < predicted["p_b"][17]


def test_rows_with_no_label_are_left_out_and_counted():
    model = mato.train(simple(["no", "yes", None], rows=90), "y", models="logistic")
    blanks = 90 - model.as_dict()["rows"]
    assert blanks > 10
    assert f"{blanks} rows" in codes(model)["no_label"].en
    assert model.held_out()["prediction"].null_count() == blanks


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": [1.5], "y": ["a"]}, "Too few rows"),
        ({"x": np.arange(9) / 7, "y": ["a"] * 9}, "only one class"),
        ({"x": np.arange(40) % 7, "y": [f"C{n:04}" for n in range(40)]}, "identifier"),
        ({"x": ["same"] * 20, "y": ["a", "b"] * 10}, "no column to learn from"),
        ({"x": np.arange(9) / 7, "why": ["a"] * 9}, "no column 'y'"),
        ({"x": np.arange(4004) % 7, "y": [f"k{n // 4}" for n in range(4004)]}, "limit is 1,000"),
    ],
)
def test_hopeless_tables_get_their_own_message(table, message):
    with pytest.raises(mato.MatoError, match=message):
        mato.train(pl.DataFrame(table), "y")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "logistc"}, "Did you mean 'logistic'"),
        ({"models": "logistic", "param": {"max_depth": 3}}, "none of the models"),
        ({"models": "logistic", "param": {"C": "-1"}}, "--param C"),
        ({"models": "forest", "param": {"max_depth": "deep"}}, "max_depth"),
        ({"positive": "maybe"}, "no such label"),
        ({"threshold": "best"}, "--threshold takes"),
        ({"base_rate": 12}, "between 0 and 1"),
        ({"weight": "x"}, "weight must be"),
        ({"effort": "huge"}, "--effort takes"),
        ({"models": "xgboost", "param": {"eta": "fast"}}, "--param eta=fast"),
        ({"seed": 1.5}, "--seed takes a whole number"),
        ({"threads": "2"}, "--threads takes a whole number"),
        ({"pca": "most"}, "--pca takes"),
    ],
)
def test_bad_options_name_the_remedy(options, message):
    with pytest.raises(mato.MatoError, match=message):
        mato.train(simple(["no", "yes"]).with_columns(z=pl.col("x") ** 2), "y", **options)


def test_a_bad_language_is_refused_before_any_reading(tmp_path):
    with pytest.raises(mato.MatoError, match="--lang takes"):
        mato.train(tmp_path / "absent.csv", "y", lang="fr")


@pytest.mark.parametrize(
    ("model", "param", "shown"),
    [
        ("logistic", {"C": np.float64(2)}, "C=2"),
        ("logistic", {"C": np.inf}, "C=inf"),
        ("tree", {"max_depth": np.int64(2)}, "max_depth=2"),
        ("naive_bayes", {"alpha": 0}, "alpha=0"),
    ],
)
def test_a_given_parameter_is_on_the_leaderboard(model, param, shown):
    trained = mato.train(simple(["no", "yes"]), "y", models=model, param=param)
    assert {entry.model: entry.settings for entry in trained.leaderboard}[model] == shown


def test_columns_may_be_named_as_pandas_names_them():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)))
    model = mato.train(frame, 3, columns=frame.columns[:3], drop=0, models="linear,")
    assert [column.name for column in model.fitted.columns] == ["1", "2"]


def test_no_row_with_both_a_label_and_a_weight():
    table = pl.DataFrame({"x": np.arange(20) / 7, "y": ["a", "b", None, None] * 5})
    with pytest.raises(mato.MatoError, match="Too few rows"):
        mato.train(table.with_columns(w=pl.col("y").is_null().cast(int)), "y", weight="w")


def test_thresholds_meet_their_aims_on_new_rows(customers):
    table, later = customers(4000, seed=1), customers(20_000, seed=2)

    def on_later(**options):
        model = mato.train(table, "churned", models="logistic", drop="last_note", **options)
        return {name: score.value for name, score in model.evaluate(later).scores.items()}, model

    assert on_later(threshold="recall=0.9")[0]["recall"] == pytest.approx(0.9, abs=0.03)
    assert on_later(threshold="precision=0.5")[0]["precision"] == pytest.approx(0.5, abs=0.05)
    assert on_later(threshold="f1")[0]["f1"] > on_later()[0]["f1"] + 0.05
    predicted = on_later(gain=100, cost=20)[1].predict(later)
    assert ((predicted["prediction"] == "yes") == (predicted["p_yes"] >= 0.2)).all()


def test_weights_move_the_model_and_its_scores():
    table = pl.DataFrame({"x": np.arange(400) % 7, "y": [0, 1] * 200, "w": [1, 9] * 200})
    model = mato.train(table, "y", weight="w", models="logistic")
    assert model.predict(table.drop("w"))["p_1"].mean() == pytest.approx(0.9, abs=0.01)
    assert model.scores["accuracy"].value == pytest.approx(0.9, abs=0.01)


def test_a_straight_line_is_found_and_extended():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 500)
    model = mato.train(pl.DataFrame({"x": x, "y": 1e6 + 2 * x + rng.normal(0, 0.1, 500)}), "y")
    assert model.scores["rmse"].value < 0.11
    assert model.predict(pl.DataFrame({"x": [5.0]}))["prediction"][0] == pytest.approx(
        1e6 + 10, abs=0.05
    )


def test_a_multiplicative_target_is_learned_as_its_log_and_predicted_without_bias():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    table = pl.DataFrame(X, ["a", "b", "c"]).with_columns(
        y=np.exp(X.sum(1) / 2 + rng.normal(0, 0.5, 3000))
    )
    model = mato.train(table, "y", models="linear")
    assert model.fitted.head.link == "log"
    assert model.predict(table)["prediction"].mean() == pytest.approx(table["y"].mean(), rel=0.06)


def test_whole_numbers_are_codes_only_where_they_act_as_codes():
    rng = np.random.default_rng(0)
    shop, age = rng.integers(0, 150, 4000), rng.integers(20, 80, 4000)
    y = rng.normal(size=150)[shop] + np.sin(age / 10) + rng.normal(0, 0.5, 4000)
    model = mato.train(pl.DataFrame({"shop": shop, "age": age, "y": y}), "y", effort="quick")
    treatments = {c["name"]: c["treatment"] for c in model.as_dict()["columns"]}
    assert "codes" in treatments["shop"]
    assert "codes" not in treatments["age"]
    assert model.scores["rmse"].value < 0.55


def test_blanks_get_a_flag_and_two_levels_take_one_column(customers):
    model = mato.train(customers(300, seed=1), "churned", models="logistic", drop="last_note")
    names = model.fitted.blend.recipes[0].names()
    assert {
        "age",
        "age is blank",
        "contract = yearly",
        "region = (blank)",
        "signed_up: days",
    } <= set(names)
    assert not {"contract = monthly", "monthly_fee is blank", "customer_id"} & set(names)


def test_importance_and_words_point_at_the_true_causes(churn):
    facts = churn.as_dict()
    assert set(list(facts["importance"])[:4]) >= {"contract", "last_note"}
    assert {"cancel", "price", "slow", "provider", "complained"} & set(facts["words"]["yes"])


def test_many_classes_of_text_have_top_terms_and_a_text_column_its_due():
    rng = np.random.default_rng(0)
    topics, filler = (
        ["refund", "parcel", "password"],
        ["my", "the", "please", "about", "with", "can", "you", "help"],
    )
    y = rng.integers(0, 3, 300)
    texts = [" ".join([*rng.choice(filler, 5), topics[k if rng.random() < 0.9 else 0]]) for k in y]
    facts = mato.train(
        pl.DataFrame({"text": texts, "y": np.array(list("abc"))[y]}), "y", models="naive_bayes"
    ).as_dict()
    assert [facts["words"][label][0] for label in "abc"] == topics
    gain = facts["baseline"]["log_loss"] - facts["scores"]["log_loss"]["value"]
    assert facts["importance"]["text"] == pytest.approx(gain, rel=0.1)


def test_pca_reduces_inside_the_model_and_reasons_still_add_up(customers):
    table = customers(200, seed=1)
    model = mato.train(table, "churned", pca=0.8, drop="last_note", models="logistic,forest")
    assert all(recipe.width < recipe.starts[-1] for recipe in model.fitted.blend.recipes)
    np.testing.assert_allclose(
        1 / (1 + np.exp(-model.explain(table)["margin"])), model.predict(table)["p_yes"]
    )


def test_pandas_goes_in_and_comes_out_with_its_index_and_label_type():
    frame = simple([0, 1]).to_pandas().set_axis(range(100, 160))
    model = mato.train(frame, "y", models="logistic")
    predicted, ranked = model.predict(frame), model.rank(frame, top=3)
    assert isinstance(predicted, pd.DataFrame)
    assert (predicted["prediction"] == frame["y"]).mean() > 0.6
    assert list(ranked.index) == list(frame.nlargest(3, "x").index)
    assert model.predict(simple([0, 1]).to_arrow()).column_names[-1] == "p_1"
