import zipfile

import numpy as np
import polars as pl
import pytest

import mato
from mato.predictors.kernel import Kernel
from mato.workflow.train.candidates.base import Job
from mato.workflow.train.candidates.selection import choose


def names(model):
    return {entry.model for entry in model.leaderboard}


def codes(model):
    return [notice.code for notice in model.notices]


@pytest.fixture(scope="module")
def rings():
    """An SVC would win here."""
    X = np.random.default_rng(0).normal(size=(300, 3))
    return pl.DataFrame(X, ["a", "b", "c"]).with_columns(y=(X**2).sum(axis=1) > 2.4)


@pytest.mark.parametrize("effort", ["quick", "standard", "thorough"])
def test_no_default_model_holds_a_training_row(rings, effort, tmp_path):
    model = mato.train(rings, "y", effort=effort)
    assert "svc" not in names(model)
    assert not any(isinstance(each.record, Kernel) for each in model.fitted.blend.members)
    model.save(tmp_path / "m.mato")
    assert b'"Kernel"' not in zipfile.ZipFile(tmp_path / "m.mato").read("model.json")
    assert "holds_rows" not in codes(model)


@pytest.mark.parametrize(
    "options",
    [
        {"models": "svc"},
        *({"param": p} for p in ({"kernel": "rbf"}, {"svc.C": 5}, {"gamma": "scale"})),
    ],
)
def test_an_svc_runs_when_asked_for_and_says_what_it_holds(rings, options):
    model = mato.train(rings, "y", effort="quick", **options)
    assert "svc" in names(model)
    assert "holds_rows" in codes(model)


@pytest.mark.parametrize("param", [{"C": 1}, {"gamma": 0.1}])
def test_a_parameter_that_another_model_takes_brings_in_no_svc(rings, param):
    assert "svc" not in names(mato.train(rings, "y", effort="quick", param=param))


@pytest.mark.parametrize(
    ("model", "more"),
    [("logistic", {}), ("logistic", {"solver": "gd"}), ("linear_svc", {"C": 100})],
)
def test_a_fit_that_was_cut_short_says_so(rings, model, more):
    table = rings.with_columns(y=pl.col("a") + pl.col("b") * pl.col("c") / 4 > 0)
    assert "not_converged" in codes(
        mato.train(table, "y", models=model, param={"max_iter": 1, **more})
    )
    assert "not_converged" not in codes(mato.train(table, "y", models=model))


@pytest.mark.parametrize("name", ["monotone_constraints", "xgboost.interaction_constraints"])
def test_a_parameter_that_counts_hidden_features_is_refused(rings, name):
    with pytest.raises(mato.MatoError, match="by position"):
        mato.train(rings, "y", param={name: "(0,1,0)"})


def test_importance_among_many_classes_is_about_the_cost_of_dropping_the_column():
    random = np.random.default_rng(0)
    y, centres = random.integers(0, 14, 2000), random.normal(0, 4, (14, 3))
    X = centres[y] + random.normal(size=(2000, 3))
    table = pl.DataFrame(X, ["a", "b", "c"]).with_columns(y=np.array(list("ABCDEFGHIJKLMN"))[y])
    whole = mato.train(table, "y", models="logistic")
    for column, rise in whole.as_dict()["importance"].items():
        without = mato.train(table, "y", models="logistic", drop=column)
        cost = without.scores["log_loss"].value - whole.scores["log_loss"].value
        assert cost / 2 < rise < min(cost + 1, np.log(14))


def test_there_is_no_curved_model_without_a_number_to_bend():
    table = pl.DataFrame({"plan": ["a", "b", "c"] * 40, "y": ["yes", "no", "no", "no"] * 30})
    tried = mato.train(table, "y", effort="quick").as_dict()["leaderboard"]
    assert [each["model"] for each in tried if "logistic" in each["model"]] == ["logistic"]


@pytest.mark.parametrize(
    ("name", "value", "brought_in"),
    [
        ("max_depth", 20, set()),
        ("max_features", "sqrt", set()),
        ("min_child_weight", 2, {"xgboost"}),
        ("xgboost.max_depth", 2, {"xgboost"}),
        ("max_samples", 0.5, {"forest"}),
        ("kernel", "linear", {"svc"}),
    ],
)
def test_a_parameter_that_only_a_left_out_model_takes_brings_it_in(name, value, brought_in):
    job = Job(rows=1000, classes=2, columns=8, text_columns=0)
    usual, found = ({c.family for c in choose(job, [], given)} for given in ({}, {name: value}))
    assert found == usual | brought_in
    assert not usual & {"xgboost", "forest", "svc"}
