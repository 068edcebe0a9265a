"""What training makes of targets, sets of choices, and the columns that it sets aside."""

import numpy as np
import polars as pl
import pytest

import mato
from mato.core.errors import MatoError
from mato.table.reading import read
from mato.workflow.options import TrainOptions
from mato.workflow.train.positive import positive_class
from mato.workflow.train.setup import Setup

ROWS = 300
RNG = np.random.default_rng(0)
X = RNG.normal(size=ROWS)


def examined(**columns):
    setup = Setup(read(pl.DataFrame({"x": X, **columns})), "y", TrainOptions())
    return setup.head, {notice.code: notice for notice in setup.notices}


@pytest.mark.parametrize(
    "labels", [("1", "2", "X"), ("1", "2", "none"), ("AA", "Aa", "aa"), ("1.1", "1.10", "1.2")]
)
def test_frequent_labels_stay_classes_in_training_and_in_evaluation(labels):
    frame = pl.DataFrame({"x": X, "y": np.take(labels, np.digitize(X, [-0.5, 0.5]))})
    head, _ = examined(y=frame["y"])
    assert sorted(head.labels) == sorted(labels)
    assert [head.labels[head.class_of(label, "--class")] for label in labels] == list(labels)
    found = mato.train(frame, "y", models="logistic").evaluate(frame)
    assert not {"no_label", "unseen_label"} & {notice.code for notice in found.notices}


def test_a_label_that_training_lacked_is_no_blank_in_evaluation():
    model = mato.train(pl.DataFrame({"x": X, "y": 1 + (X > 0)}), "y", models="logistic")
    with pytest.raises(MatoError, match="'X'"):
        model.evaluate(pl.DataFrame({"x": X, "y": ["1", "2", "X"] * (ROWS // 3)}))


def test_notices_about_the_target():
    _, said = examined(y=["renewed", "lapsed"] * 149 + ["renwed", "lasped"])
    assert "'lasped' → 'lapsed', 'renwed' → 'renewed'" in said["likely_typo"].en
    assert "likely_typo" not in examined(y=["type 1", "type 2"] * 149 + ["type 3", "other"])[1]
    assert "'unknown'" in examined(y=["0", "1", "unknown"] * 100)[1]["blank_label"].en
    assert examined(y=np.where(X > 1, -200, RNG.random(ROWS)))[1]["stand_in"].column == "y"


@pytest.mark.parametrize(
    ("plain", "negated", "share", "positive"),
    [
        ("churn", "not churn", 0.34, 0),
        ("churn", "no churn", 0.1, 0),
        ("click", "no_click", 0.3, 0),
        ("churned", "did not churn", 0.3, 0),
        ("会員", "非会員", 0.3, 0),
        ("paid", "unpaid", 0.1, 1),
        ("paid", "not paid", 0.3, 1),
        ("良", "不良", 0.05, 1),
        ("normal", "abnormal", 0.3, 1),
        ("良", "不良", 0.5, None),
        ("delivered", "not delivered", 0.05, None),
        ("employed", "unemployed", 0.3, None),
        ("red", "blue", 0.3, 1),
    ],
)
def test_the_positive_class(plain, negated, share, positive):
    assert positive_class((plain, negated), np.array([1 - share, share])) == positive


def test_what_is_set_aside_but_predicts_is_named():
    y = X + RNG.normal(size=ROWS) > 0
    serial = RNG.permutation(ROWS)
    useful = {
        "prefix": [f"{'AB'[int(x > 0)]}-{n}" for x, n in zip(X, serial, strict=True)],
        "angle": [f"{40 + x:.6f}°N" for x in X],
        "spelling": np.where(X > 0, "Open", "OPEN"),
        "size": [f"{n}" if n % 2 else ("small", "big")[int(x > 0)] for n, x in enumerate(X)],
    }
    for name, cells in useful.items():
        assert examined(y=y, **{name: cells})[1]["set_aside"].column == name
    assert "set_aside" not in examined(y=y, code=[f"C{n}" for n in serial], same=["a"] * ROWS)[1]


@pytest.mark.parametrize("name", ["logistic", "tree", "xgboost", "naive_bayes"])
def test_each_choice_is_a_feature(name, tmp_path):
    pets = ["Cat", "dog", "fish", "bird", "frog", "newt", "pony", "rat"]
    sets = [RNG.choice(pets, RNG.integers(1, 5), replace=False) for _ in range(ROWS)]
    y = [("Cat" in each) != (n % 20 == 0) for n, each in enumerate(sets)]
    frame = pl.DataFrame({"x": X, "pets": list(map(";".join, sets)), "y": y})
    mato.train(frame, "y", models=name).save(tmp_path / "m.mato")
    model = mato.load(tmp_path / "m.mato")
    cells = ["rat;pony;Cat;newt;dog", "Cat", "Cat;yeti", "dog", None]
    later = pl.DataFrame({"x": [0.0] * 5, "pets": cells})
    found = model.predict(later, reasons=True)
    scores = found["p_true"].to_numpy()
    assert scores[1] == scores[2] and min(scores[:2]) > scores[3]
    assert found["pets"].to_list() == cells
    assert found["reason_1"][2] == 'pets: "Cat" (raises)'
    alone = model.predict(later[:1])["p_true"][0]
    assert alone == pytest.approx(scores[0])
