import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import mato
from mato import MatoError, bias_variance

SHAPES = {
    "line": (lambda X: 2 * X[:, 0], 1.0),
    "curve": (lambda X: np.sin(2 * X[:, 0]), 0.3),
    "noisy": (lambda X: np.sin(X[:, 0]), 1.0),
    "noise": (lambda X: 0 * X[:, 0], 1.0),
}


def synthetic(shape, rows=400, columns=2, seed=0):
    truth, noise = SHAPES[shape]
    rng = np.random.default_rng(seed)
    X = rng.uniform(-3, 3, (rows, columns))
    return X, truth(X) + rng.normal(0, noise, rows)


@pytest.mark.parametrize(
    ("shape", "estimator", "verdict"),
    [
        ("line", LinearRegression(), "balanced"),
        ("noise", LinearRegression(), "balanced"),
        ("noise", DecisionTreeRegressor(), "overfitting"),
        ("curve", DecisionTreeRegressor(max_depth=1), "underfitting"),
        ("curve", mato.DecisionTreeRegressor(max_depth=1), "underfitting"),
        ("curve", LinearRegression(), "underfitting"),
        ("line", DummyRegressor(), "underfitting"),
        ("noisy", DecisionTreeRegressor(), "overfitting"),
        ("noisy", mato.DecisionTreeRegressor(), "overfitting"),
        ("noisy", KNeighborsRegressor(1), "overfitting"),
        ("curve", make_pipeline(PolynomialFeatures(2), LinearRegression()), "underfitting"),
    ],
)
def test_verdicts(shape, estimator, verdict):
    found = bias_variance(estimator, *synthetic(shape), resamples=8)
    assert found.verdict == verdict
    assert verdict in found.advice


def test_least_squares_has_its_analytic_bias_and_variance():
    """For x uniform on [−3, 3] the best line through x²/4 is flat, and misses by Var(x²)/16 = 0.45.
    Its variance is E[(1 + x²/3)·(σ² + miss²)]/n = (2σ² + 0.45·(1 + 11/7))/n."""

    def truth(X):
        return X[:, 0] ** 2 / 4

    rng = np.random.default_rng(0)
    X, X_test = rng.uniform(-3, 3, (1000, 1)), np.linspace(-3, 3, 4000)[:, None]
    y, y_test = (truth(each) + rng.normal(0, 2, len(each)) for each in (X, X_test))
    found = bias_variance(LinearRegression(), X, y, X_test, y_test, truth=truth, resamples=400)
    assert found.bias == pytest.approx(0.45, rel=0.1)
    assert found.noise == pytest.approx(4, rel=0.1)
    assert found.variance == pytest.approx((8 + 0.45 * 18 / 7) / 1000, rel=0.2)
    assert abs(found.bias + found.noise + found.variance - found.total) < 1e-12


def test_it_agrees_with_mlxtend():
    peer = pytest.importorskip("mlxtend.evaluate").bias_variance_decomp
    rows = *synthetic("noisy", 200), *synthetic("noisy", 300, seed=1)
    tree = DecisionTreeRegressor(max_depth=5, random_state=0)
    found = bias_variance(tree, *rows, resamples=300)
    expected = peer(tree, *rows, loss="mse", num_rounds=300, random_seed=0)
    assert (found.total, *found.parts.values()) == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_parts_sum_to_the_brier_score(classes):
    X, y = synthetic("line", 200)
    y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
    found = bias_variance(DecisionTreeClassifier(max_depth=3), X, y, resamples=5)
    study = found.study
    observed = np.eye(classes)[y[study.info.numbers]][:, classes == 2 :]
    brier = ((study.findings[0].predictions - observed) ** 2).sum(axis=2).mean()
    assert list(found.parts) == ["bias² + noise", "variance"]
    assert abs(sum(found.parts.values()) - brier) < 1e-12


def test_true_probabilities_give_the_noise_of_classes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 1))
    chance = np.where(X[:, 0] > 0, 0.8, 0.2)
    y = np.where(rng.random(2000) < chance, "yes", "no")
    found = bias_variance(DecisionTreeClassifier(max_depth=1), X, y, truth=chance, resamples=5)
    assert found.noise == pytest.approx(0.16, abs=0.03)
    assert found.bias < 0.01


def test_more_rows_help_a_wide_model_and_not_a_settled_one():
    wide = bias_variance(LinearRegression(), *synthetic("line", 200, 40), resamples=4)
    settled = bias_variance(LinearRegression(), *synthetic("line", 800), resamples=4)
    assert (wide.more_rows_help, settled.more_rows_help) == ("yes", "no")


def test_every_container_gives_the_same_answer():
    X, y = synthetic("line", 80)
    forms = [X, X.tolist(), sparse.coo_matrix(X), pd.DataFrame(X, index=range(80, 0, -1))]
    forms.append(pl.DataFrame(X))
    totals = [bias_variance(LinearRegression(), each, y, resamples=2).total for each in forms]
    assert totals == pytest.approx([totals[0]] * 5, rel=1e-4)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_over_mixed_columns_meets_the_forest(frame):
    if frame is pl.DataFrame:  # earlier column transformers cannot read Polars 2
        pytest.importorskip("sklearn", minversion="1.9")
    X, y = synthetic("curve")
    table = frame({"x": X[:, 0], "side": np.where(X[:, 1] > 0, "left", "right").tolist()})
    encode = make_column_transformer((OneHotEncoder(), ["side"]), remainder="passthrough")
    found = bias_variance(make_pipeline(encode, LogisticRegression()), table, y > 0, resamples=3)
    assert found.verdict == "underfitting"


def test_texts_and_estimators_without_probabilities():
    texts = [f"{['good', 'bad'][i % 2]} item {i}" for i in range(60)]
    model = make_pipeline(mato.TextVectorizer(), LinearSVC())
    facts = bias_variance(model, texts, np.arange(60) % 2, resamples=2).as_dict()
    assert [notice["code"] for notice in facts["notices"]] == ["no_probabilities"]
    assert facts["models"][0]["total"] == 0
    assert "forest" in [rival["kind"] for rival in facts["models"][0]["rivals"]]


def test_a_class_that_resamples_often_lack():
    X, _ = synthetic("line", 40)
    y = np.array(["a"] + ["b"] * 3 + ["c"] * 36)
    found = bias_variance(LogisticRegression(), X, y, resamples=10)
    np.testing.assert_allclose(found.study.findings[0].predictions.sum(axis=2), 1)
    json.dumps(found.as_dict(), allow_nan=False)


def test_the_seed_decides_everything_and_the_estimator_is_untouched():
    tree, rows = DecisionTreeRegressor(splitter="random"), synthetic("noisy", 80)
    first, again, other = (bias_variance(tree, *rows, resamples=3, seed=s) for s in (0, 0, 1))
    assert first.as_dict() == again.as_dict() != other.as_dict()
    assert tree.random_state is None
    assert not hasattr(tree, "tree_")


def test_copies_and_groups_stay_on_one_side():
    X, y = synthetic("noise", 40)
    owner = np.arange(40).repeat(3)
    jittered = X[owner] + np.random.default_rng(0).normal(0, 1e-6, (120, 2))
    for rows, groups in [(X[owner], None), (sparse.csr_array(X[owner]), None), (jittered, owner)]:
        found = bias_variance(LinearRegression(), rows, y[owner], groups=groups, resamples=2)
        assert set(np.bincount(owner[found.study.info.numbers])) == {0, 3}


class SelfValidating(RegressorMixin, BaseEstimator):
    def __init__(self, cv=5):
        self.cv = cv

    def fit(self, X, y):
        assert len(np.unique(y)) == len(y), "a row could be validated against its own twin"
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_an_estimator_with_inner_folds_gets_no_repeats_and_the_right_variance():
    found = bias_variance(SelfValidating(), *synthetic("noise"), resamples=400)
    assert found.as_dict()["resampling"] == "halves"
    assert found.variance == pytest.approx(1 / 300, rel=0.25)


def test_vary_and_row():
    found = bias_variance(
        DecisionTreeRegressor(max_depth=2),
        *synthetic("curve"),
        vary=("max_depth", [1, 2, 6]),
        row=7,
        resamples=4,
    )
    steps = found.as_dict()["models"][0]["complexity"]
    assert [(s["value"], s["diagnosed"]) for s in steps] == [
        ("1", False),
        ("2", True),
        ("6", False),
    ]
    assert steps[0]["bias_and_noise"] > steps[2]["bias_and_noise"]
    assert found.as_dict()["dartboard_rows"] == [7]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resamples": 1}, "2 or more"),
        ({"X_test": [[0, 0]]}, "both"),
        ({"row": 40}, "0 to 39"),
        ({"vary": ("depth", [1])}, "no parameter"),
        ({"truth": lambda X: X}, "one finite number"),
        ({"groups": np.arange(40) % 3}, "at least 8"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(MatoError, match=message):
        bias_variance(LinearRegression(), *synthetic("line", 40), **options)


def test_the_estimators_own_failure_is_not_swallowed():
    with pytest.raises(ValueError, match="n_neighbors"):
        bias_variance(KNeighborsRegressor(500), *synthetic("line", 40))


def test_the_page_names_a_row_that_holds_most_of_the_error():
    X_test, y_test = synthetic("line", 100, seed=1)
    y_test[42] = 1000
    found = bias_variance(LinearRegression(), *synthetic("line"), X_test, y_test, resamples=2)
    assert "Rows 42, " in found.report().opening[-1].en
