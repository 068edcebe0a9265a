import json

import numpy as np
import polars as pl
import pytest

from mato import MatoError, diagnose
from mato.table.reading import read
from mato.workflow.diagnose.resampling import Resampler
from mato.workflow.diagnose.tables import DiagnoseOptions, training_fold
from mato.workflow.train.candidates.base import FAMILIES
from mato.workflow.train.setup import Setup


def synthetic(truth, noise=1.0, rows=400):
    rng = np.random.default_rng(0)
    x, other = rng.uniform(-3, 3, (2, rows))
    return pl.DataFrame({"x": x, "other": other, "y": truth(x) + rng.normal(0, noise, rows)})


def labelled(rows=160):
    table = synthetic(lambda x: 2 * x, rows=rows)
    return table.with_columns(y=pl.when(pl.col("y") > 1).then(pl.lit("a")).otherwise(pl.lit("b")))


@pytest.mark.parametrize(
    ("table", "model", "param", "verdict"),
    [
        (synthetic(lambda x: 2 * x), "linear", {}, "balanced"),
        (synthetic(lambda x: 0 * x), "linear", {}, "balanced"),
        (synthetic(lambda x: 2 * x), "linear", {"alpha": 1e9}, "underfitting"),
        (synthetic(lambda x: np.sin(2 * x), 0.3), "linear", {}, "underfitting"),
        (synthetic(lambda x: np.sin(2 * x), 0.3), "tree", {"max_depth": 1}, "underfitting"),
        (synthetic(np.sin), "tree", {"max_depth": "none"}, "overfitting"),
        (synthetic(np.sin), "tree", {"min_samples_leaf": 1}, "overfitting"),
    ],
)
def test_verdicts(table, model, param, verdict):
    assert diagnose(table, "y", models=model, param=param, resamples=8).verdict == verdict


@pytest.mark.parametrize("model", [name for name in FAMILIES if name != "linear"])
def test_every_classifier_has_its_curves(model):
    param = {"n_estimators": 20} if model in ("forest", "xgboost") else {}
    facts = diagnose(labelled(), "y", models=model, param=param, resamples=2).as_dict()
    (found,) = json.loads(json.dumps(facts, allow_nan=False))["models"]
    assert found["total"] < facts["baseline"]
    assert abs(sum(found["parts"].values()) - found["total"]) < 1e-12
    assert len(found["learning_curve"]) == 5
    assert len({step["total"] for step in found["complexity"]}) > 1
    assert sum(step["diagnosed"] for step in found["complexity"]) == 1


def test_the_default_models_whatever_the_threads():
    one, two = (diagnose(labelled(), "y", resamples=3, threads=n) for n in (1, 2))
    assert one.models == ["logistic", "tree"]
    assert one.as_dict() == two.as_dict()
    assert one["tree"].total == one.as_dict()["models"][1]["total"]


@pytest.mark.parametrize("positive", ["a", "b"])
def test_the_positive_class_is_the_one_that_is_scored(positive):
    table = labelled()
    study = diagnose(table, "y", models="logistic", positive=positive, resamples=2).study
    is_one = (table["y"] == positive).to_numpy()[study.info.numbers - 1]
    assert study.info.labels[1] == positive
    assert study.findings[0].predictions[:, is_one].mean() > 0.7


@pytest.mark.parametrize("group", [None, "owner"])
def test_copies_and_groups_stay_on_one_side(group):
    owner = np.arange(50).repeat(3)
    table = synthetic(np.sin, rows=150).with_columns(owner=owner)
    table = table if group else table.drop("owner")[owner]
    found = diagnose(table, "y", models="linear", group=group, row=5, resamples=2)
    assert set(np.bincount(owner[found.study.info.numbers - 1])) == {0, 3}
    assert found.as_dict()["dartboard_rows"] == [5]


def test_a_row_drawn_twice_is_one_heavier_row():
    problem = Setup(read(synthetic(np.sin)), "y", DiagnoseOptions()).problem()
    (draw,) = Resampler(np.arange(400), problem.groups, 0).draws(1)
    training = training_fold(problem, draw)
    assert len(np.unique(training.y)) == len(training.y) < 300
    assert training.weights.sum() == 400
    assert not set(training.y[training.tune]) & set(training.y[training.rest])


def test_rows_of_no_weight_count_for_little():
    table = synthetic(lambda x: np.where(x > 0, 2 * x, 50), 0.1)
    table = table.with_columns(w=pl.when(pl.col("x") > 0).then(1).otherwise(1e-9))
    assert diagnose(table, "y", models="linear", weight="w", trust="x", resamples=2).total < 0.1


def test_a_long_table_is_sampled_and_says_so():
    facts = diagnose(labelled(400), "y", models="logistic", max_rows=100, resamples=2).as_dict()
    assert facts["training_rows"] == 100
    assert "sampled" in [notice["code"] for notice in facts["notices"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"row": 0}, "from 1 to 160"),
        ({"resamples": 0}, "2 or more"),
        ({"models": "tre"}, "tree"),
        ({"models": "tree", "param": {"max_depth": 0}}, "max_depth"),
        ({"lang": "fr"}, "en or ja"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(MatoError, match=message):
        diagnose(labelled(), "y", **options)


def test_an_unpruned_tree_overfits_the_titanic(data):
    options = {"models": "tree", "param": {"max_depth": "none"}, "resamples": 8}
    assert diagnose(data / "tables/titanic.csv", "Survived", **options).verdict == "overfitting"


def test_a_skewed_target_is_learned_as_its_logarithm_and_scored_as_it_is():
    table = synthetic(lambda x: x, 0.01).with_columns(pl.col("y").exp())
    facts = diagnose(table, "y", models="linear", trust="x", resamples=2).as_dict()
    assert "log_target" in [notice["code"] for notice in facts["notices"]]
    assert facts["baseline"] == pytest.approx(table["y"].var(), rel=0.2)
    assert facts["models"][0]["total"] < 0.01 * facts["baseline"]


def test_rare_classes_do_not_spoil_the_calibration():
    labels = [f"k{i}" for i in range(60) for _ in range(5)]
    texts = [f"this note is about {label}x{label} and number {i}" for i, label in enumerate(labels)]
    table = pl.DataFrame({"note": texts, "y": labels})
    options = {"models": "naive_bayes", "kind": {"note": "text"}, "task": "multiclass"}
    assert diagnose(table, "y", trust="note", resamples=4, **options).total < 0.5


@pytest.mark.parametrize("table", [synthetic(np.sin, rows=9), labelled(9)])
def test_a_tiny_table_gives_a_page_that_says_how_little_it_shows(table):
    found = diagnose(table, "y", resamples=4)
    json.dumps(found.as_dict(), allow_nan=False)
    assert "so few test rows" in found.report().html
