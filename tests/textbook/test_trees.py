"""Trees and forests agree with the plain code on their pages."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import ensemble

import mato


def noisy_curve(rng, rows):
    X = rng.normal(size=(rows, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.5, rows)


@pytest.mark.parametrize("limits", [{}, {"max_depth": 3}, {"min_samples_leaf": 12}], ids=str)
def test_regression_tree(textbook, rng, limits):
    page, (X, y) = textbook("trees"), noisy_curve(rng, 100)
    tree = page.grow(X, y, page.squared_error, **limits)
    model = mato.DecisionTreeRegressor(random_state=0, **limits).fit(X, y)
    # Two features can cut a tiny node into the same parts, and then new rows may go either way.
    rows = rng.normal(size=(300, 3)) if "min_samples_leaf" in limits else X
    assert_allclose(model.predict(rows), [page.predict(tree, row) for row in rows], atol=1e-12)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_classification_tree(textbook, rng, criterion):
    """Splits of classes often tie, so each node need only be as good as the page's best."""
    page, (X, score) = textbook("trees"), noisy_curve(rng, 120)
    labels, impurity = np.digitize(score, [-0.5, 0.5]), getattr(page, criterion)
    model = mato.DecisionTreeClassifier(criterion=criterion, min_samples_leaf=4, random_state=0)
    tree = model.fit(X, labels).tree_

    def check(node, X, y):
        def remaining(feature, threshold):
            left = X[:, feature] <= threshold
            return left.sum() * impurity(y[left]) + (~left).sum() * impurity(y[~left])

        if tree.children_left[node] < 0:
            leaf = page.grow(X, y, impurity, min_samples_leaf=4)
            assert_allclose(model.predict_proba(X[:1])[0], leaf["value"], atol=1e-7)  # float32
            return
        feature, threshold = tree.feature[node], tree.threshold[node]
        best = page.best_split(X, y, impurity, 4)
        assert remaining(feature, threshold) == pytest.approx(remaining(*best), abs=1e-10)
        left = X[:, feature] <= threshold
        check(tree.children_left[node], X[left], y[left])
        check(tree.children_right[node], X[~left], y[~left])

    check(0, X, np.eye(3)[labels])


def test_a_forest_without_randomness_is_the_plain_tree(textbook, rng):
    page, (X, y) = textbook("forest"), noisy_curve(rng, 100)
    tree = page.grow(X, y, rng, None, page.every_threshold, depth=4)
    model = mato.RandomForestRegressor(3, bootstrap=False, max_depth=4, random_state=0).fit(X, y)
    assert_allclose(model.predict(X), [page.predict([tree], row) for row in X], atol=1e-12)


@pytest.mark.parametrize("classify", [False, True], ids=["numbers", "classes"])
@pytest.mark.parametrize(
    ("plain", "library", "tuned", "size"),
    [("random_forest", mato, "RandomForest", 4000), ("extra_trees", ensemble, "ExtraTrees", 600)],
    ids=["random_forest", "extra_trees"],
)
def test_forests_agree_within_sampling_error(textbook, rng, plain, library, tuned, size, classify):
    """The two draw different random numbers, so their trees can only agree on average."""
    page, (X, y) = textbook("forest"), noisy_curve(rng, 24)
    y, limits = (y > 0) * 1.0 if classify else y, {"max_features": 2, "max_depth": 2}
    trees = getattr(page, plain)(X, y, rng, 200, **limits)
    each = np.array([[page.predict_tree(tree, row) for row in X] for tree in trees])
    estimator = getattr(library, tuned + ("Classifier" if classify else "Regressor"))
    model = estimator(size, random_state=0, **limits).fit(X, y)
    found = model.predict_proba(X)[:, 1] if classify else model.predict(X)
    standard_error = np.sqrt(each.var(axis=0).mean() / len(trees))
    assert np.sqrt(np.mean((found - each.mean(axis=0)) ** 2)) < 2.5 * standard_error
