import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

from mato import LogisticRegression


def problem(rows, width, classes, seed=0, density=None):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, width))
    if density:
        X = sparse.csr_array(X * (rng.random(X.shape) < density))
    y = (X @ rng.normal(size=(width, classes)) + rng.gumbel(size=(rows, classes))).argmax(axis=1)
    return X, y, rng.uniform(0.2, 3, rows)


def objective(model, X, y, weights=None):
    loss = log_loss(y, model.predict_proba(X), sample_weight=weights, normalize=False)
    return model.C * loss + 0.5 * (model.coef_**2).sum()


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("rows", "width", "density"),
    [(300, 6, None), (20_000, 4, None), (100, 400, None), (400, 30, 0.2), (300, 3000, 0.01)],
)
def test_reaches_the_optimum_of_scikit_learn(rows, width, density, classes, fit_intercept):
    X, y, weights = problem(rows, width, classes, density=density)
    options = {"C": 3.0, "fit_intercept": fit_intercept}
    ours = LogisticRegression(**options).fit(X, y, weights)
    theirs = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10, **options)
    theirs.fit(X, y, weights)
    assert objective(ours, X, y, weights) <= objective(theirs, X, y, weights) * (1 + 1e-7)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=2e-4)


def test_a_column_too_rare_for_the_sampled_hessian_is_still_fitted():
    X, y, _ = problem(30_000, 3, 2)
    X[:, 2] = 0
    X[np.flatnonzero(y)[7:400:60], 2] = 50
    ours = LogisticRegression(C=100).fit(X, y)
    theirs = linear_model.LogisticRegression(C=100, solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert objective(ours, X, y) <= objective(theirs, X, y) * (1 + 1e-7)


def test_converges_on_age_beside_income_and_warns_when_cut_short():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(20, 70, 500), rng.normal(1e7, 2e6, 500)])
    y = (X[:, 0] - 45) / 10 + (X[:, 1] - 1e7) / 2e6 + rng.logistic(size=500) > 0
    with warnings.catch_warnings(action="error"):
        model = LogisticRegression().fit(X, y)
    np.testing.assert_allclose(model.coef_[0], [0.1, 5e-7], rtol=0.3)
    with pytest.warns(ConvergenceWarning):
        LogisticRegression(max_iter=1).fit(X, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_an_offset_of_a_billion_changes_nothing(classes):
    X, y, _ = problem(500, 3, classes)
    near, far = LogisticRegression().fit(X, y), LogisticRegression().fit(X + 1e9, y)
    np.testing.assert_allclose(far.predict_proba(X + 1e9), near.predict_proba(X), atol=1e-5)


def test_separable_rows_without_a_penalty_end_with_finite_weights():
    model = LogisticRegression(C=np.inf).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    assert np.isfinite(model.coef_).all()
    assert model.predict([[1.4], [1.6]]).tolist() == [0, 1]


def test_a_net_input_of_zero_is_the_positive_class():
    model = LogisticRegression(fit_intercept=False).fit([[-1], [1]], ["no", "yes"])
    assert model.predict([[0]])[0] == "yes"
    assert model.predict_proba([[0]]).argmax() == 1


@pytest.mark.parametrize("classes", [2, 3])
def test_a_weight_is_a_repeated_row(classes):
    X, y, _ = problem(80, 4, classes)
    times = np.random.default_rng(1).integers(0, 4, 80)
    weighted = LogisticRegression(tol=1e-8).fit(X, y, times)
    repeated = LogisticRegression(tol=1e-8).fit(X.repeat(times, axis=0), y.repeat(times))
    np.testing.assert_allclose(weighted.coef_, repeated.coef_, atol=1e-7)


@pytest.mark.parametrize("alpha", [0, 0.1, 20])
def test_alpha_means_what_it_does_in_scikit_learn(alpha):
    X, y, _ = problem(300, 3, 2)
    theirs = linear_model.LogisticRegression(alpha=alpha, tol=1e-10).fit(X, y)
    ours = LogisticRegression(alpha=alpha, solver="auto", tol=1e-10).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
