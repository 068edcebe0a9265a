"""`decision_boundary` and `loss_curves`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import mato
from mato import MatoError

RANDOM = np.random.default_rng(0)
X = RANDOM.normal([40, 3, 0], [10, 1, 1], (200, 3))
Y = np.where((X[:, 0] - 40) / 10 + X[:, 1] - 3 + RANDOM.normal(0, 0.5, 200) > 0, "yes", "no")
TABLE = {"age": X[:, 0].astype(int), "calls": X[:, 1], "plan": ["a", "b", "b", "c"] * 50}


def grid(regions):
    return np.column_stack([each.ravel() for each in np.meshgrid(regions.across, regions.up)])


def shade(regions):
    return np.array(regions.labels)[regions.classes.ravel()]


def test_an_unfitted_classifier_is_copied_and_fitted_on_the_two_columns():
    given = KNeighborsClassifier(3)
    regions = mato.decision_boundary(given, X, Y, columns=[2, 0]).regions
    reference = KNeighborsClassifier(3).fit(X[:, [2, 0]], Y)
    assert (shade(regions) == reference.predict(grid(regions))).all()
    assert regions.columns == ("x2", "x0") and not hasattr(given, "classes_")


def test_a_fitted_one_is_cut_at_the_median_of_the_other_columns():
    fitted = LogisticRegression().fit(X, Y)
    regions = mato.decision_boundary(fitted, X, Y).regions
    rows = np.insert(grid(regions), 2, np.sort(X[:, 2])[100], axis=1)
    assert regions.probabilities.ravel() == pytest.approx(fitted.predict_proba(rows)[:, 1])
    assert np.mean(regions.observed == regions.predicted) == fitted.score(X, Y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_gets_its_own_kind_of_table(frame):
    columns = make_column_transformer((OneHotEncoder(), ["plan"]), remainder=StandardScaler())
    fitted = make_pipeline(columns, LogisticRegression()).fit(frame(TABLE), Y)
    regions = mato.decision_boundary(fitted, frame(TABLE), Y).regions
    age, calls = grid(regions).T
    rows = frame({"age": age, "calls": calls, "plan": ["b"] * len(age)})
    assert (shade(regions) == fitted.predict(rows)).all()


def test_a_trained_model_draws_its_own_predictions_and_threshold():
    table = pl.DataFrame({**TABLE, "left": Y})
    model = mato.train(table, "left", models="logistic", threshold=0.3)
    regions = mato.decision_boundary(model, table, columns=["age", "calls"]).regions
    rows = pl.DataFrame(grid(regions), ["age", "calls"], orient="row").with_columns(
        plan=pl.lit("b")
    )
    assert (shade(regions) == model.predict(rows)["prediction"].to_numpy()).all()


@pytest.mark.parametrize(
    ("classifier", "y", "columns", "fault"),
    [
        (LinearRegression(), Y, None, "needs a classifier"),
        (LogisticRegression(), Y[:5], None, "each row"),
        (LogisticRegression(), Y, ["age"], "two different"),
        (LogisticRegression(), Y, ["age", "plan"], "'plan' is not among"),
        (LogisticRegression(), Y, ["age", "cals"], "Did you mean 'calls'"),
    ],
)
def test_what_cannot_be_drawn_is_refused(classifier, y, columns, fault):
    with pytest.raises(MatoError, match=fault):
        mato.decision_boundary(classifier, pl.DataFrame(TABLE), y, columns=columns)


def outcomes(found, rule, standardised):
    own = (c for c in found.curves if (c["rule"], c["standardised"]) == (rule, standardised))
    return [curve["outcome"] for curve in own]


def test_the_default_rates_show_each_outcome():
    found = mato.loss_curves(X, Y)
    assert outcomes(found, "adaline", False) == ["slow", "diverges", "diverges"]
    assert outcomes(found, "adaline", True) == ["slow", "settles", "diverges"]
    assert outcomes(found, "logistic", True) == ["slow", "settles", "oscillates"]
    assert "overshoots more than the last" in found.charts["adaline_raw"].html


@pytest.mark.parametrize(("times", "diverges"), [(1.97, False), (2.03, True)])
def test_adaline_follows_its_update_and_diverges_beyond_twice_the_safe_rate(times, diverges):
    rows, y = np.column_stack([X, np.ones(200)]), np.where(Y == "yes", 1, -1)
    rate = times / np.linalg.eigvalsh(rows.T @ rows).max()
    weights, losses = np.zeros(4), []
    for _ in range(200):
        errors = y - rows @ weights
        losses.append(np.mean(errors**2) / 2)
        weights += rate * rows.T @ errors
    curves = mato.loss_curves(X, Y, rates=rate, epochs=200).curves
    (curve,) = (c for c in curves if c["rule"] == "adaline" and not c["standardised"])
    assert curve["losses"] == pytest.approx(losses) and rate / curve["safe_rate"] == pytest.approx(
        times
    )
    assert (curve["outcome"] == "diverges") == diverges


@pytest.mark.filterwarnings("error")
def test_a_loss_that_overflows_is_still_drawn():
    found = mato.loss_curves(X * 1e6, np.arange(200) % 3, rates=1e6)
    assert outcomes(found, "adaline", False) == ["diverges"]
    assert "NaN" not in str(found.charts["adaline_raw"].figure().layout.yaxis.range).upper()


@pytest.mark.parametrize("options", [{"rates": 0}, {"rates": []}, {"rates": np.nan}, {"epochs": 1}])
def test_bad_settings_are_refused(options):
    with pytest.raises(MatoError, match=next(iter(options))):
        mato.loss_curves(X, Y, **options)
