import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import ensemble
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from mato import HistGradientBoostingClassifier as Classifier
from mato import HistGradientBoostingRegressor as Regressor

both_kinds = pytest.mark.parametrize(("kind", "classes"), [(Regressor, 0), (Classifier, 3)])


@parametrize_with_checks([Classifier(), Regressor(), Classifier(symmetric=True)])
def test_contract(estimator, check):
    check(estimator)


def problem(classes, rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5)).round(1)
    signal = X[:, 0] + X[:, 1] * X[:, 2] / 2 + 0.3 * rng.normal(size=rows)
    return X, np.digitize(signal, [-0.5, 0.5][: classes - 1]) if classes else np.exp(signal / 2)


def theirs(model):
    params = {name: value for name, value in model.get_params().items() if name != "symmetric"}
    return getattr(ensemble, type(model).__name__)(**params)


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_the_parameters_are_scikit_learns_and_one_more(kind):
    expected = getattr(ensemble, kind.__name__)().get_params() | {"symmetric": False}
    assert kind().get_params() == expected


@pytest.mark.parametrize(
    ("classes", "params"),
    [
        (0, {}),
        (0, {"loss": "poisson"}),
        (0, {"loss": "gamma", "l2_regularization": 3.0}),
        (0, {"interaction_cst": [[0, 1]]}),
        (0, {"interaction_cst": "pairwise"}),
        (2, {"class_weight": "balanced"}),
        (3, {"l2_regularization": 1.0}),
    ],
    ids=str,
)
def test_the_first_trees_are_scikit_learns(classes, params):
    X, y = problem(classes)
    ours = (Classifier if classes else Regressor)(max_iter=4, max_leaf_nodes=6, **params)
    ours.set_params(min_samples_leaf=1, early_stopping=True, validation_fraction=None)
    other = theirs(ours).fit(X, y)
    method = "predict_proba" if classes else "predict"
    np.testing.assert_allclose(getattr(ours.fit(X, y), method)(X), getattr(other, method)(X), 1e-4)
    np.testing.assert_allclose(ours.train_score_, other.train_score_, rtol=1e-4)


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize(("loss", "share"), [("absolute_error", 0.5), ("quantile", 0.9)])
def test_a_quantile_is_as_good_as_scikit_learns(symmetric, loss, share):
    ours = Regressor(loss, quantile=share, symmetric=symmetric, max_depth=4)
    X, y = problem(0, seed=1)
    errors = [y - each.fit(*problem(0)).predict(X) for each in (ours, theirs(ours))]
    assert np.mean(errors[0] < 0) == pytest.approx(share, abs=0.05)
    pinball = [np.mean(error * (share - (error < 0))) for error in errors]
    assert pinball[0] < 1.1 * pinball[1]


@both_kinds
@pytest.mark.parametrize("symmetric", [False, True])
def test_stages_and_warm_starts_match_a_fresh_fit(kind, classes, symmetric):
    X, y = problem(classes, 500)
    model = kind(max_iter=3, max_depth=3, max_features=0.6, symmetric=symmetric, random_state=0)
    method = "predict_proba" if classes else "predict"
    short = getattr(model.fit(X, y), method)(X)
    whole = clone(model).set_params(max_iter=8).fit(X, y)
    stages = list(getattr(whole, f"staged_{method}")(X))
    model = pickle.loads(pickle.dumps(model)).set_params(warm_start=True, max_iter=8).fit(X, y)
    assert len(stages) == model.n_iter_ == model.fit(X, y).n_iter_ == 8
    np.testing.assert_allclose(stages[2], short)
    np.testing.assert_allclose(stages[-1], getattr(model, method)(X), rtol=1e-5)
    with pytest.raises(ValueError, match="at least n_iter_=8"):
        model.set_params(max_iter=5).fit(X, y)


def test_a_scorer_stops_where_the_loss_does():
    (X, y), (other, truth) = problem(3, 400), problem(3, 300, 1)

    def afresh(model, X, y):
        return -log_loss(y, model.predict_proba(X.copy()))

    first, *others = (
        Classifier(scoring=scoring, n_iter_no_change=3).fit(X, y, X_val=other, y_val=truth)
        for scoring in ("loss", "neg_log_loss", afresh)
    )
    assert first.n_iter_ == first.validation_score_.argmax() + 3 < 100
    assert first.validation_score_[-1] == pytest.approx(afresh(first, other, truth))
    for model in others:
        np.testing.assert_allclose(model.validation_score_, first.validation_score_, rtol=1e-5)
        np.testing.assert_allclose(model.train_score_, first.train_score_, rtol=1e-5)


@both_kinds
def test_only_many_rows_stop_early_by_default(kind, classes):
    for rows, stops in (10_000, False), (10_001, True):
        model = kind(max_iter=2).fit(*problem(classes, rows))
        assert model.do_early_stopping_ == stops
        assert len(model.validation_score_) == len(model.train_score_) == 3 * stops


@pytest.mark.parametrize("form", ["pandas", "polars", "names", "objects"])
def test_categories_of_any_kind_are_split_as_sets(form):
    shop = np.tile(["a", "b", "c", "d", None], 40)
    y, size = np.isin(shop, ["a", "c"]) * 1.0, np.arange(200.0) % 3

    def table(shop):
        columns = {"size": size[: len(shop)], "shop": list(shop)}
        if form == "polars":
            return pl.DataFrame(columns).cast({"shop": pl.Categorical})
        frame = pd.DataFrame(columns).astype({"shop": "category" if form == "pandas" else object})
        return frame.to_numpy() if form == "objects" else frame

    wanted = {"names": ["shop"], "objects": [False, True]}.get(form, "from_dtype")
    model = Regressor(max_iter=1, max_depth=1, learning_rate=1.0, categorical_features=wanted)
    assert model.fit(table(shop), y).is_categorical_.tolist() == [False, True]
    np.testing.assert_allclose(
        model.predict(table(["c", "new", "b", None])), [1, 0, 0, 0], atol=1e-6
    )


def test_a_constraint_can_name_its_feature():
    X, y = problem(0, 500)
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = Regressor(max_iter=10, monotonic_cst={"b": -1}).fit(frame, y)
    assert (model.predict(frame.assign(b=frame["b"] + 0.5)) <= model.predict(frame)).all()


@pytest.mark.parametrize(
    "params",
    [
        {"loss": "huber"},
        {"loss": "quantile"},
        {"loss": "gamma"},
        {"learning_rate": 0},
        {"max_iter": 0},
        {"max_bins": 256},
        {"max_features": 0.0},
        {"symmetric": True, "max_depth": 30},
        {"monotonic_cst": [1, 0]},
        {"monotonic_cst": [2, 0, 0, 0, 0]},
        {"monotonic_cst": {"x": 1}},
        {"monotonic_cst": [1, 0, 0, 0, 0], "categorical_features": [0]},
        {"interaction_cst": [0, 1]},
        {"interaction_cst": [[0, 5]]},
        {"categorical_features": [7]},
        {"early_stopping": "yes"},
        {"validation_fraction": 1.5},
        {"validation_fraction": 50, "early_stopping": True},
    ],
    ids=str,
)
def test_bad_parameters_are_refused(params):
    X, y = problem(0, 50)
    with pytest.raises(ValueError):
        Regressor(**params).fit(X, y - 1)
