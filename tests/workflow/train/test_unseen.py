"""What training never saw contributes nothing, in every model."""

import numpy as np
import polars as pl
import pytest

import mato
from mato.workflow.train.candidates.base import FAMILIES

CLASSIFIERS = [name for name, family in FAMILIES.items() if "classes" in family.predicts]


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("levels", [2, 5, 20])
def test_an_unseen_level_lies_between_the_known_ones_and_is_no_reason(name, levels):
    random = np.random.default_rng(0)
    level, x = random.integers(0, levels, 600), random.normal(size=600)
    y = 5 * level / (levels - 1) - 2.5 + x / 2 + random.logistic(size=600) > 0
    table = pl.DataFrame({"x": x, "plan": [f"p{n}" for n in level], "y": y})
    model = mato.train(table, "y", models=name, effort="quick")
    new = pl.DataFrame({"x": [0.0] * 4, "plan": ["p0", f"p{levels - 1}", "other", None]})
    predicted, parts = model.predict(new, reasons=True), model.explain(new)
    low, high, unseen, blank = predicted["p_true"]
    assert low + 0.01 < unseen < high - 0.01
    assert blank == unseen
    assert parts["plan"].to_list()[2:] == [0, 0]
    np.testing.assert_allclose(1 / (1 + np.exp(-parts["margin"])), predicted["p_true"], atol=1e-7)
    assert "plan" not in str(predicted.select("^reason_.*$")[2:].rows())


def noted(blanks):
    random = np.random.default_rng(0)
    age, words = random.normal(size=400), ["called", "about", "the", "bill", "again", "today"]
    y = 2 * age + random.logistic(size=400) > 0
    notes = [
        " ".join([*random.choice(words, 4 + 3 * left), "angry" if left ^ (n % 4 == 0) else "calm"])
        for n, left in enumerate(y)
    ]
    table = pl.DataFrame({"age": age, "note": notes, "y": y})
    return table.with_columns(note=pl.when(~pl.Series(blanks & y & (age > 0.5))).then("note"))


@pytest.mark.parametrize("name", ["logistic", "naive_bayes", "linear_svc", "forest"])
def test_a_blank_text_counts_only_if_training_had_some(name):
    new = pl.DataFrame({"age": [1.5], "note": [None]}, {"age": pl.Float64, "note": pl.String})
    options = {"models": name, "kind": {"note": "text"}}
    model = mato.train(noted(blanks=False), "y", **options)
    assert model.explain(new)["note"][0] == 0
    assert model.predict(new)["p_true"][0] > 0.55
    assert mato.train(noted(blanks=True), "y", **options).explain(new)["note"][0] != 0


def test_many_classes_add_up_without_the_unseen_column():
    random = np.random.default_rng(0)
    level, x = random.integers(0, 12, 600), random.normal(size=600)
    table = pl.DataFrame(
        {
            "x": x,
            "town": [f"t{n}" for n in level],
            "y": np.array(list("abc"))[(level + (x > 1)) % 3],
        }
    )
    model, new = mato.train(table, "y", effort="quick"), pl.DataFrame({"x": [0.0], "town": ["new"]})
    margins = np.array([model.explain(new, label=label)["margin"][0] for label in "abc"])
    predicted = model.predict(new).select("^p_.*$").row(0)
    np.testing.assert_allclose(np.exp(margins) / np.exp(margins).sum(), predicted, atol=1e-7)
