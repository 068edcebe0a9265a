"""The linear models and SVC agree with the plain code on their pages."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mato


def two_classes(rng, noise=1.0, rows=120):
    X = rng.normal(size=(rows, 4)) + rng.normal(size=4) / 2
    score = X @ rng.normal(size=4) + noise * rng.normal(size=rows)
    return X, np.where(score > np.quantile(score, 0.6), 1, -1)


def assert_same_line(model, weights, intercept, tolerance=1e-10):
    found = np.append(model.coef_, model.intercept_)
    assert_allclose(found, np.append(weights, intercept), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("noise", [0, 1])
def test_perceptron(textbook, rng, noise):
    page, (X, y) = textbook("perceptron"), two_classes(rng, noise)
    weights, intercept, mistakes = page.fit(X, y, rate=0.3, epochs=40)
    model = mato.Perceptron(eta0=0.3, max_iter=len(mistakes), tol=None, shuffle=False).fit(X, y)
    assert_same_line(model, weights, intercept)
    assert list(model.errors_) == mistakes
    assert (model.predict(X) == page.predict(X, weights, intercept)).all()


@pytest.mark.parametrize("batch_size", [None, 1, 7])
def test_adaline(textbook, rng, batch_size):
    page, (X, y) = textbook("adaline"), two_classes(rng)
    rate = page.safe_rate(X)
    weights, intercept, costs = page.fit(X, y, rate, 20, batch_size)
    model = mato.Adaline(eta0=rate, batch_size=batch_size, max_iter=20, tol=None, shuffle=False)
    assert_same_line(model.fit(X, y), weights, intercept)
    assert_allclose(model.cost_, costs, rtol=1e-10)
    assert (model.predict(X) == page.predict(X, weights, intercept)).all()


@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_logistic_regression(textbook, rng, C):
    page, (X, y) = textbook("logistic"), two_classes(rng)
    X, y = X * [1, 10, 0.1, 1000], y > 0
    weights, intercept, _ = page.fit(X, y, C)
    model = mato.LogisticRegression(C=C, tol=1e-8).fit(X, y)
    assert_same_line(model, weights, intercept, 1e-6)
    expected = page.predict_proba(X, weights, intercept)
    assert_allclose(model.predict_proba(X)[:, 1], expected, atol=1e-7)


@pytest.mark.parametrize("alpha", [0, 5])
@pytest.mark.parametrize("repeated_column", [False, True])
def test_linear_regression(textbook, rng, alpha, repeated_column):
    page, X = textbook("linear"), rng.normal(3, 2, (60, 5))
    if repeated_column:
        X[:, 4] = 2 * X[:, 0]
    y, sample_weight = X @ rng.normal(size=5) + rng.normal(size=60), rng.uniform(0.5, 2, 60)
    line = page.fit(X, y, alpha, sample_weight)
    model = mato.Ridge(alpha=alpha) if alpha else mato.LinearRegression()
    assert_same_line(model.fit(X, y, sample_weight=sample_weight), *line, 1e-9)
    assert model.score(X, y) == pytest.approx(page.r_squared(X, y, *line), abs=1e-10)


@pytest.mark.parametrize("name", ["rbf", "linear"])
@pytest.mark.parametrize("C", [0.5, 5])
def test_svc(textbook, rng, name, C):
    page, (X, y) = textbook("svm"), two_classes(rng, rows=60)
    kernel = partial(page.rbf, gamma=0.3) if name == "rbf" else page.linear
    beta, intercept = page.fit(X, y, kernel, C, tol=1e-9)
    model = mato.SVC(C=C, kernel=name, gamma=0.3, tol=1e-9).fit(X, y)
    new_rows = rng.normal(size=(50, 4))
    expected = page.decision_function(new_rows, X, beta, intercept, kernel)
    assert_allclose(model.decision_function(new_rows), expected, atol=1e-6)
    assert_allclose(model.dual_coef_[0], beta[model.support_], atol=1e-5)
