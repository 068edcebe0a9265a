import re
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from mato import Adaline, LogisticRegression, Perceptron

ALL = [Perceptron(), Adaline(), Adaline(batch_size=1), LogisticRegression(solver="gd")]


def synthetic(classes=2, rows=300):
    shape = {"n_informative": 5, "n_redundant": 0, "n_classes": classes}
    return make_classification(rows, 5, **shape, random_state=0)


def order_matters(model):
    if isinstance(model, Perceptron) or model.batch_size:
        forms = ("dense", "sparse")
        reason = "A repeated row is visited twice, in a shuffled order."
        return {f"check_sample_weight_equivalence_on_{form}_data": reason for form in forms}
    return {}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(ALL, expected_failed_checks=order_matters)
def test_contract(estimator, check):
    check(estimator)


def weights_of(model):
    return [*model.intercept_, *model.coef_[0]]


def test_perceptron_matches_a_hand_calculation():
    # η = 0.5, so each mistake adds y·(1, x) to (b, w).
    steps = [
        ([2, 1], 1, [0, 0, 0]),  # z = 0 predicts +1: right
        ([1, 3], -1, [-1, -1, -3]),  # z = 0: wrong
        ([2, 1], 1, [0, 1, -2]),  # z = −6: wrong
        ([1, 3], -1, [0, 1, -2]),  # z = −5: right
        ([2, 1], 1, [0, 1, -2]),  # z = 0: right
    ]
    model = Perceptron(eta0=0.5)
    for x, y, expected in steps:
        assert weights_of(model.partial_fit([x], [y], classes=[-1, 1])) == expected
    assert model.errors_ == [0, 1, 1, 0, 0]
    whole = Perceptron(eta0=0.5, shuffle=False).fit([[2, 1], [1, 3]], [1, -1])
    assert (weights_of(whole), whole.errors_) == ([0, 1, -2], [1, 1, 0])
    assert whole.predict([[2, 1]]) == [1]


def test_adaline_matches_a_hand_calculation():
    X, y = [[1], [2]], [-1, 1]
    # Errors (−1, 1) give b = 0, w = 0.1. Then errors (−1.1, 0.8) give b = −0.03, w = 0.15.
    model = Adaline(eta0=0.1, max_iter=2, tol=None).fit(X, y)
    assert weights_of(model) == pytest.approx([-0.03, 0.15])
    assert model.cost_ == pytest.approx([1, 0.925])
    # Error −1 gives b = w = −0.1. Then z = −0.3, and error 1.3 gives b = 0.03, w = 0.16.
    model = Adaline(eta0=0.1, max_iter=1, tol=None, batch_size=1, shuffle=False).fit(X, y)
    assert weights_of(model) == pytest.approx([0.03, 0.16])
    assert model.cost_ == pytest.approx([1.345])


def test_logistic_matches_a_hand_calculation():
    # Errors (−½, ½) give b = 0, w = ½. Then φ = (0.622459, 0.731059).
    model = LogisticRegression(solver="gd", C=np.inf, eta0=1, max_iter=2, tol=None)
    model.fit([[1], [2]], [0, 1])
    assert weights_of(model) == pytest.approx([-0.353518, 0.415424], abs=1e-6)
    assert model.cost_ == pytest.approx([2 * np.log(2), 0.974077 + 0.313262], abs=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("batch_size", "slack"), [(None, 1e-5), (1, 0.02), (16, 0.02)])
def test_descent_reaches_the_optimum(classes, batch_size, slack):
    X, y = synthetic(classes)
    s = np.random.default_rng(0).uniform(0, 2, len(y))
    common = {"batch_size": batch_size, "tol": 1e-8, "max_iter": 5000, "random_state": 0}
    pairs = [
        (Adaline(alpha=30, **common), linear_model.RidgeClassifier(30)),
        (
            LogisticRegression(solver="gd", C=0.05, **common),
            linear_model.LogisticRegression(C=0.05, solver="newton-cholesky", tol=1e-10),
        ),
    ]
    for ours, theirs in pairs:
        ours.fit(X, y, s), theirs.fit(X, y, s)
        np.testing.assert_allclose(ours.coef_.ravel(), theirs.coef_.ravel(), atol=slack)
        np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=5 * slack)


@pytest.mark.parametrize("seed", range(10))
def test_the_perceptron_separates_what_can_be_separated(seed):
    X = np.random.default_rng(seed).normal(size=(100, 3)) + 1
    net = X @ [1, -2, 0.5] + 0.7
    X, y = X[abs(net) > 0.1], net[abs(net) > 0.1] > 0
    model = Perceptron(init="random", random_state=seed).fit(X, y)
    assert (model.errors_[-1], model.score(X, y)) == (0, 1)


@pytest.mark.parametrize("batch_size", [None, 1, 10, 300])
@pytest.mark.parametrize("max_iter", [1, 1000])
def test_a_rate_that_diverges_is_refused_and_the_advice_works(batch_size, max_iter):
    X, y = synthetic()
    model = Adaline(eta0=10, batch_size=batch_size, max_iter=max_iter, tol=None)
    with pytest.raises(ValueError, match=r"diverged.*learning rate 10 is too large") as caught:
        model.fit(X, y)
    assert not hasattr(model, "coef_")
    advice = float(re.search(r"rate of (\S+) or less", str(caught.value))[1])
    assert model.set_params(eta0=advice).fit(X, y).score(X, y) > 0.6


@pytest.mark.parametrize("batch_size", [None, 1])
def test_logistic_refuses_a_rate_that_diverges(batch_size):
    with pytest.raises(ValueError, match="diverged"):
        LogisticRegression(solver="gd", eta0=10, batch_size=batch_size).fit(*synthetic())


@pytest.mark.parametrize("model", ALL[1:], ids=repr)
def test_slow_progress_on_unscaled_features_is_not_taken_for_convergence(model):
    random = np.random.default_rng(0)
    age, income = random.uniform(20, 70, 200), random.normal(1e7, 1e6, 200)
    with pytest.warns(ConvergenceWarning, match="Standardise"):
        clone(model).fit(np.c_[age, income], age > 45)


@pytest.mark.parametrize("model", ALL, ids=repr)
def test_the_form_of_the_input_changes_nothing(model):
    X, y = synthetic(3)
    X = np.round(X)
    model = clone(model).set_params(max_iter=5, tol=None)
    expected = model.fit(X, y).coef_
    for form in (sparse.csr_array(X), np.asfortranarray(X), X.astype("f4"), X.astype(int)):
        np.testing.assert_allclose(model.fit(form, y).coef_, expected, atol=1e-9)


@pytest.mark.parametrize("model", ALL, ids=repr)
def test_rows_of_zero_weight_have_no_effect(model):
    X, y = synthetic()
    model = clone(model).set_params(eta0=1e-3, max_iter=5, tol=None, shuffle=False)
    expected = model.fit(X[:200], y[:200]).coef_
    np.testing.assert_allclose(model.fit(X, y, np.arange(300) < 200).coef_, expected)


@pytest.mark.parametrize("model", [*ALL[:3], clone(ALL[3]).set_params(C=np.inf)], ids=repr)
def test_partial_fit_and_warm_start_carry_on(model):
    X, y = synthetic(3)
    model = clone(model).set_params(eta0=1e-3, max_iter=3, tol=None, shuffle=False)
    stepwise, warm = clone(model), clone(model).set_params(max_iter=1, warm_start=True)
    for _ in range(3):
        stepwise.partial_fit(X, y, classes=[0, 1, 2])
        warm.fit(X, y)
    np.testing.assert_allclose(stepwise.coef_, model.fit(X, y).coef_)
    np.testing.assert_allclose(warm.coef_, model.coef_)


def test_partial_fit_on_single_rows_approaches_the_full_fit():
    X, y = synthetic(rows=2000)
    model = LogisticRegression()
    for row in range(len(X)):
        model.partial_fit(X[row : row + 1], y[row : row + 1], classes=[0, 1])
    whole = LogisticRegression().fit(X, y)
    assert model.score(X, y) > whole.score(X, y) - 0.02
    before = whole.coef_
    np.testing.assert_allclose(whole.partial_fit(X[:50], y[:50]).coef_, before, atol=0.3)


def test_partial_fit_tolerates_one_overshoot_but_not_several():
    model = Adaline(eta0=0.1).partial_fit([[1]], [1], classes=[0, 1])
    model.partial_fit([[5]], [1])  # η·‖x‖² = 2.6, so this row's error grows
    with pytest.raises(ValueError, match="diverged"):
        for _ in range(20):
            model.partial_fit([[5]], [1])
    assert np.isfinite(model.coef_).all()


def test_partial_fit_refuses_other_classes():
    with pytest.raises(ValueError, match="first call"):
        Adaline().partial_fit([[1]], [0])
    model = Adaline().partial_fit([[1]], [0], classes=[0, 1])
    with pytest.raises(ValueError, match="not among the classes"):
        model.partial_fit([[1]], [2])
    with pytest.raises(ValueError, match="not the same"):
        model.partial_fit([[1]], [0], classes=[0, 2])


def test_standardised_features_need_fewer_epochs_as_the_manual_says(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/methods/descent.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    epochs = names["epochs"]
    for title, factor in zip(names["learners"], [1, 10, 10], strict=True):
        assert factor * epochs[title, "standardised"] < epochs[title, "as given"] < 100_000
    assert (tmp_path / "epochs.html").exists()
