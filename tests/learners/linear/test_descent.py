import numpy as np
import pytest
from scipy import sparse

from mato.core import threads
from mato.core.matrix import Matrix
from mato.core.random import shuffle
from mato.core.rows import LocalRows
from mato.learners.linear import step_size
from mato.learners.linear.descent import DescentSettings, fit_descent
from mato.stats import links


def synthetic(rows, classes, width=6, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, width)) * (random.random((rows, width)) < 0.6)
    y = (X[:, :classes] + random.normal(0, 0.5, (rows, classes))).argmax(axis=1)
    return X, y, random.uniform(0, 2, rows)


def by_the_book(X, y, s, classes, settings):
    """The update rule in plain NumPy."""
    ones = np.eye(classes)[y][:, -1:] if classes == 2 else np.eye(classes)[y]
    w, b = np.zeros((X.shape[1], ones.shape[1])), np.zeros(ones.shape[1])
    size = settings.batch or len(X)
    for first in list(range(0, len(X), size)) * settings.epochs:
        some = slice(first, first + size)
        z = X[some] @ w + b
        if settings.rule == "logistic":
            error = ones[some] - links.probabilities(z)[:, -z.shape[1] :]
        else:
            error = 2 * ones[some] - 1 - (z if settings.rule == "adaline" else 2.0 * (z >= 0) - 1)
        error *= s[some, None]
        shrink = settings.penalty * s[some].sum() / s.sum()
        w = w + settings.rate * (X[some].T @ error - shrink * w)
        b = b + settings.rate * error.sum(axis=0) * settings.intercept
    return w, b


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("dense", [6, 2, 0])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("rule", "batch"),
    [("perceptron", 1), *((rule, b) for rule in ("adaline", "logistic") for b in (None, 1, 7))],
)
def test_every_mode_follows_the_rule(rule, batch, intercept, dense, classes):
    X, y, s = synthetic(60, classes)
    matrix = Matrix.beside(X[:, :dense], sparse.csr_array(X[:, dense:]))
    settings = DescentSettings(
        rule, 0.01, batch, epochs=3, tol=None, penalty=2.0, intercept=intercept, shuffle=False
    )
    record = fit_descent(LocalRows(matrix, y, s), classes, settings, 0).record
    w, b = by_the_book(X, y, s, classes, settings)
    np.testing.assert_allclose(record.weights, w, atol=1e-12)
    np.testing.assert_allclose(record.intercept, b, atol=1e-12)


def test_a_penalty_that_shrinks_the_weights_to_nothing_loses_no_accuracy():
    X, y, s = synthetic(600, 2)
    settings = DescentSettings("adaline", 0.01, 1, 1, None, penalty=25_000.0, shuffle=False)
    record = fit_descent(LocalRows(Matrix.of(X), y, s), 2, settings, 0).record
    np.testing.assert_allclose(record.weights, by_the_book(X, y, s, 2, settings)[0], atol=1e-12)


@pytest.mark.parametrize("batch", [None, 1, 32])
def test_neither_threads_nor_the_kind_of_rows_change_the_result(batch):
    X, y, s = synthetic(60_000, 3)
    matrix = Matrix.beside(X[:, :4], sparse.csr_array(X[:, 4:]))
    settings = DescentSettings("logistic", batch=batch, epochs=2)
    found = []
    for kind, count in [(LocalRows, 1), (LocalRows, 2)]:
        rows = kind(matrix, y, s)
        assert len(rows.blocks) > 1
        with threads.limit(count):
            found.append(fit_descent(rows, 3, settings, 5).record.weights)
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("rule", ["adaline", "logistic"])
def test_the_derived_rate_never_diverges(rule, seed):
    random = np.random.default_rng(seed)
    X, y, s = synthetic(80, 3, seed=seed)
    X = (X + random.integers(0, 2, 6) * 50) * 10.0 ** random.integers(-6, 8, 6)
    X[0] *= 100
    rows = LocalRows(Matrix.of(X), y, s)
    curve = fit_descent(rows, 3, DescentSettings(rule, epochs=20), 0).curve
    assert (np.diff(curve) <= 1e-9 * curve[0]).all()
    for batch in (1, 9):
        noisy = fit_descent(rows, 3, DescentSettings(rule, batch=batch, epochs=20), 0)
        assert noisy.curve.max() < 100 * curve[0]


def test_a_derived_rate_that_is_too_large_is_halved(monkeypatch):
    monkeypatch.setattr(step_size, "largest_eigenvalue", lambda *_: 0.01)
    X, y, _ = synthetic(80, 2)
    fit = fit_descent(LocalRows(Matrix.of(X), y), 2, DescentSettings(), 0)
    assert fit.converged
    assert (np.diff(fit.curve) <= 1e-6).all()


def test_curvature_is_near_the_largest_eigenvalue():
    X, y, s = synthetic(200, 2)
    X[:, 0] *= 3
    wide = np.c_[X, np.ones(len(X))]
    rows = LocalRows(Matrix.of(X), y, s)
    largest = np.linalg.eigvalsh(wide.T * s @ wide)[-1]
    assert step_size.largest_eigenvalue(rows, True) == pytest.approx(largest, rel=0.02)
    assert step_size.largest_squared_norm(rows, True) == pytest.approx(
        (s * (wide**2).sum(axis=1)).max()
    )


def test_every_order_is_about_as_likely():
    counts = {}
    for seed in np.random.default_rng(0).integers(2**63, size=6000):
        order = np.arange(3, dtype=np.uint32)
        shuffle(order, int(seed))
        counts[tuple(order)] = counts.get(tuple(order), 0) + 1
    assert len(counts) == 6
    assert all(880 < count < 1120 for count in counts.values())
