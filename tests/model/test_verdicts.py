"""What `evaluate` concludes follows from its own figures. All rows are synthetic."""

import json

import numpy as np
import polars as pl
import pytest

import mato
from mato.report.blocks import say


def people(count, seed):
    rng = np.random.default_rng(seed)
    calls, age = rng.normal(size=(2, count))
    risk = 1.5 * calls + 0.5 * age
    return pl.DataFrame(
        {
            "id": [f"P{seed}-{row}" for row in range(count)],
            "calls": calls,
            "age": age,
            "left": np.where(risk - 1.5 + rng.logistic(size=count) > 0, "yes", "no"),
            "spend": risk + rng.normal(size=count),
        }
    )


@pytest.fixture(scope="module")
def leaving():
    return mato.train(people(1500, 0), "left", columns="calls,age", models="logistic")


@pytest.fixture(scope="module")
def spending():
    return mato.train(people(1500, 0), "spend", columns="calls,age", models="linear")


def opening(found, lang="en"):
    page = found.report(lang=lang)
    return " ".join(say(words, lang) for words in [*page.alerts, *page.opening])


def codes(found):
    return {notice.code for notice in found.notices}


def test_a_healthy_model_is_left_alone(leaving, spending):
    for model in (leaving, spending):
        found = model.evaluate(people(600, 1))
        assert found.as_dict()["verdict"] == "as_expected"
        assert not codes(found)


@pytest.mark.parametrize("form", ["outcomes", "blanks", "list", "bare list", "the uncalled"])
def test_outcomes_of_chosen_rows_give_no_verdict(leaving, form):
    new = people(1000, 2)
    called = leaving.rank(new, top=100)
    is_called = pl.col("id").is_in(called["id"].implode())
    data, options = {
        "outcomes": (new.drop("left"), {"outcomes": called["id", "left"], "on": "id", "top": 100}),
        "blanks": (new.with_columns(pl.when(is_called).then("left")), {}),
        "list": (called, {}),
        "bare list": (called[new.columns], {}),
        "the uncalled": (new.with_columns(pl.when(~is_called).then("left")), {}),
    }[form]
    found = leaving.evaluate(data, **options)
    facts = found.as_dict()
    assert (facts["verdict"], facts["beats_baseline"]) == ("not_comparable", None)
    assert "no verdict" in opening(found) and "判定しません" in opening(found, "ja")
    assert not any(words in opening(found) for words in ("worse", "train again", "knowing nothing"))


def test_outcomes_of_a_random_sample_do(leaving):
    new = people(1000, 2)
    found = leaving.evaluate(new.drop("left"), outcomes=new[:300]["id", "left"], on="id")
    assert found.as_dict()["verdict"] == "as_expected"


def test_a_number_known_only_where_it_was_predicted_high_gives_no_verdict(spending):
    new = people(600, 2).with_columns(pl.when(pl.col("calls") > 1).then("spend"))
    assert spending.evaluate(new).as_dict()["verdict"] == "not_comparable"


@pytest.mark.parametrize("shift", [-2, 1, 3, 8])
def test_a_shifted_column_spoils_the_level_and_not_the_ranking(leaving, spending, shift):
    new = people(600, 3).with_columns(pl.col("calls") + shift)
    for model in (leaving, spending):
        found = model.evaluate(new)
        assert found.as_dict()["verdict"] == "miscalibrated"
        assert {"drift", "miscalibrated"} <= codes(found)
        assert "ranks well" in opening(found) and "knowing nothing" not in opening(found)
        assert "順位付けは良好" in opening(found, "ja")


def test_a_model_that_has_lost_its_skill(leaving, spending):
    new = people(600, 4)
    for model in (leaving, spending):
        reversed_ = new.with_columns(-pl.col("calls"))
        assert model.evaluate(reversed_).as_dict()["verdict"] == "no_skill"
        blurred = new.with_columns(calls=0.6 * new["calls"] + 0.8 * people(600, 5)["calls"])
        assert model.evaluate(blurred).as_dict()["verdict"] == "worse"


def test_rows_of_one_class_or_from_training_give_no_verdict(leaving):
    for rows in (people(300, 5).filter(left="no"), people(1500, 0)):
        assert leaving.evaluate(rows).as_dict()["verdict"] == "not_comparable"


def test_a_few_rows_condemn_no_model(leaving):
    rows = pl.DataFrame({"calls": [-1.0, 0.4, 0.5, 1.0], "age": 0.0, "left": ["no", "yes"] * 2})
    assert leaving.evaluate(rows).as_dict()["verdict"] == "inconclusive"


def test_the_terminal_says_what_the_json_says(leaving, command, tmp_path):
    leaving.save(tmp_path / "m.mato")
    people(600, 3).with_columns(pl.col("calls") + 3).write_csv(tmp_path / "new.csv")
    facts = json.loads(command("evaluate", "m.mato", "new.csv", "--json").out)
    assert facts["conclusion"].startswith("The model ranks well, but its probabilities are off.")
    assert facts["conclusion"] in " ".join(command("evaluate", "m.mato", "new.csv").out.split())
    assert "確率がずれて" in command("evaluate", "m.mato", "new.csv", "--lang", "ja").out


def test_many_classes_get_the_same_verdicts():
    def graded(count, seed):
        rows = people(count, seed)
        return rows.with_columns(spend=np.array(list("abc"))[np.digitize(rows["spend"], [-1, 1])])

    model = mato.train(graded(1500, 0), "spend", columns="calls,age", models="logistic")
    new = graded(600, 1)
    assert model.evaluate(new).as_dict()["verdict"] == "as_expected"
    shifted = model.evaluate(new.with_columns(pl.col("calls") + 1))
    assert shifted.as_dict()["verdict"] == "worse" and "miscalibrated" in codes(shifted)
    assert model.evaluate(new.with_columns(-pl.col("calls"))).as_dict()["verdict"] == "no_skill"
