"""Gradient boosting agrees with the plain code on its page."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mato


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("logistic", [False, True])
def test_boosting(textbook, rng, symmetric, logistic):
    page, X = textbook("boosting"), rng.normal(size=(1500, 3)).round(1)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(0, 0.5, 1500)
    y = 1.0 * (y > 0.3) if logistic else y
    plain = page.fit(X, y, logistic, rounds=8, rate=0.3, max_leaves=8, symmetric=symmetric, l2=2.0)
    kind = mato.HistGradientBoostingClassifier if logistic else mato.HistGradientBoostingRegressor
    shape = {"symmetric": True, "max_depth": 3} if symmetric else {"max_leaf_nodes": 8}
    model = kind(max_iter=8, learning_rate=0.3, min_samples_leaf=1, l2_regularization=2.0, **shape)
    margins = getattr(model.fit(X, y), "decision_function", model.predict)(X)
    assert_allclose(margins, page.margins(X, *plain), atol=1e-5)
