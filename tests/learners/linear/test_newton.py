import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.metrics import log_loss

from mato import LinearSVC, LogisticRegression


def test_large_sparse_columns_that_nearly_repeat_do_not_end_the_fit_early():
    rng = np.random.default_rng(0)
    large, signal = 1e3 * rng.normal(size=(1500, 1)), rng.normal(size=(1500, 1))
    narrow = np.hstack([large, large + signal])
    X = sparse.hstack([sparse.csr_array(narrow), sparse.csr_array((1500, 600))]).tocsr()
    y = 3 * signal[:, 0] + rng.logistic(size=1500) > 0
    exact = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(narrow, y)
    found = log_loss(y, LogisticRegression().fit(X, y).predict_proba(X))
    assert found == pytest.approx(log_loss(y, exact.predict_proba(narrow)), rel=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_the_last_step_does_not_overshoot_the_squared_hinge(seed):
    rng = np.random.default_rng(seed)
    X = sparse.random_array((1500, 600), density=0.01, rng=rng, format="csr")
    y = 3 * X @ rng.normal(size=600) + rng.logistic(size=1500) > 0
    X = X @ sparse.diags_array(10 ** rng.uniform(-2, 4, 600))

    def objective(model):
        losses = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X)) ** 2
        return losses.sum() + (np.sum(model.coef_**2) + model.intercept_[0] ** 2) / 2

    least = objective(LinearSVC(tol=1e-12).fit(X, y))
    assert objective(LinearSVC().fit(X, y)) == pytest.approx(least, rel=2e-3)
