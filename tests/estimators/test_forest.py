import numpy as np
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from mato import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

RANDOMISED = {
    f"check_sample_weight_equivalence_on_{form}_data": "the bootstrap draws other rows"
    for form in ("dense", "sparse")
}


@parametrize_with_checks(
    [
        RandomForestClassifier(5),
        RandomForestRegressor(5),
        ExtraTreesClassifier(5),
        ExtraTreesRegressor(5),
    ],
    expected_failed_checks=lambda model: RANDOMISED if model.bootstrap else {},
)
def test_contract(estimator, check):
    check(estimator)


def problem(classes, rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 8))
    signal = 2 * X[:, 0] + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=rows)
    cuts = np.quantile(signal, np.linspace(0, 1, classes + 1)[1:-1])
    return X, np.digitize(signal, cuts) if classes else signal


def pair(classes, trees=30, **params):
    ours = RandomForestClassifier if classes else RandomForestRegressor
    kinds = ours, getattr(ensemble, ours.__name__)
    return [kind(trees, random_state=0, **params) for kind in kinds]


def scores(forest, X):
    return getattr(forest, "predict_proba", forest.predict)(X)


def squared_error(forest, X, y):
    truth = y[:, None] == forest.classes_ if hasattr(forest, "classes_") else y
    return ((scores(forest, X) - truth) ** 2).mean()


@pytest.mark.parametrize("classes", [0, 2, 26])
@pytest.mark.parametrize("limits", [{}, {"min_samples_leaf": 5}, {"max_depth": 5}], ids=str)
def test_as_accurate_as_scikit_learn_in_a_third_of_the_memory(classes, limits):
    forests = pair(classes, max_features=4, **limits)  # with fewer, the seed decides too much
    ours, theirs = (forest.fit(*problem(classes)) for forest in forests)
    ours.record_.check(8)
    held_out = problem(classes, seed=1)  # 30 trees vary by several percent from seed to seed
    assert squared_error(ours, *held_out) < 1.1 * squared_error(theirs, *held_out)
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_, abs=0.05)
    states = [tree.tree_.__getstate__() for tree in theirs.estimators_]
    assert 3 * ours.record_.nbytes <= sum(s["nodes"].nbytes + s["values"].nbytes for s in states)


@pytest.mark.parametrize("common", [0.0, 0.98])
def test_binning_keeps_skewed_columns_and_rare_values(common):
    def rows(seed):
        rng = np.random.default_rng(seed)
        z = rng.normal(size=20_000)
        X = (np.exp(4 * z) * (rng.random(20_000) >= common))[:, None]
        return X, np.sin(8 * z) * (X[:, 0] > 0)

    ours, theirs = (forest.fit(*rows(0)) for forest in pair(0, trees=10))
    assert squared_error(ours, *rows(1)) < 1.3 * squared_error(theirs, *rows(1))


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_threads_and_batches_change_nothing(classes):
    X, y = problem(classes)
    one, two = (pair(classes, n_jobs=n, min_samples_leaf=2)[0].fit(X, y) for n in (1, 2))
    expected = scores(one, X)
    assert np.array_equal(scores(two, X), expected)
    assert np.array_equal(scores(two, sparse.csr_array(X)), expected)
    for rows in (slice(7, 8), slice(10, 50)):
        assert np.array_equal(scores(two, X[rows]), expected[rows])


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_out_of_bag_score_is_honest(classes):
    X, y = problem(classes)
    forest = pair(classes, trees=50, oob_score=True)[0].fit(X, y)
    assert forest.oob_score_ == pytest.approx(forest.score(*problem(classes, seed=1)), abs=0.05)
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_rows_that_every_tree_saw_have_no_out_of_bag_score():
    with pytest.warns(UserWarning, match="every tree"):
        forest = RandomForestRegressor(1, oob_score=lambda y, _: len(y)).fit(*problem(0))
    assert forest.oob_score_ == np.isfinite(forest.oob_prediction_).sum() < 900


@pytest.mark.parametrize("bootstrap", [True, False])
def test_weights(bootstrap):
    X, y, weights = np.zeros((300, 1)), np.arange(300) % 3, np.tile([1.0, 3.0, 0.0], 100)
    forest = RandomForestClassifier(bootstrap=bootstrap, random_state=0).fit(X, y, weights)
    shares = forest.predict_proba(X[:1])[0]
    assert shares[:2] == pytest.approx([0.25, 0.75], abs=0.01)
    assert shares[2] == 0


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {1: 9}])
def test_class_weights(class_weight):
    X, y = np.zeros((500, 1)), np.arange(500) < 50
    forest = RandomForestClassifier(class_weight=class_weight, random_state=0).fit(X, y)
    assert forest.predict_proba(X[:1])[0] == pytest.approx([0.5, 0.5], abs=0.01)


@pytest.mark.parametrize("max_samples", [100, 0.05])
def test_max_samples(max_samples):
    record = RandomForestRegressor(3, max_samples=max_samples).fit(*problem(0)).record_
    assert record.covers[record.roots].tolist() == [100] * 3


def test_wide_sparse_words():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1200)
    words = np.column_stack([rng.integers(100_000, size=(1200, 8)), rng.integers(30, size=1200)])
    words[:, -1] += 30 * y
    X = sparse.csr_array((np.ones(words.size), words.ravel(), np.arange(1201) * 9), (1200, 100_000))
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    ours, theirs = (forest.fit(X[:800], y[:800]) for forest in pair(2, trees=15, max_features=0.05))
    assert ours.score(X[800:], y[800:]) > theirs.score(X[800:], y[800:]) - 0.03


def test_categories_need_no_one_hot():
    rng = np.random.default_rng(0)
    X = rng.integers(60, size=(3000, 2))
    y = rng.integers(4, size=60)[X[:, 0]]
    forest = RandomForestClassifier(20, max_depth=4, max_features=2, categorical_features=[0, 1])
    assert cross_val_score(forest.set_params(random_state=0), X, y, cv=2).min() > 0.99


def test_one_class():
    forest = RandomForestClassifier(3).fit(np.eye(3), ["a"] * 3)
    assert forest.predict_proba(np.eye(3)).tolist() == [[1.0]] * 3


@pytest.mark.parametrize("classes", [0, 2, 6])
@pytest.mark.parametrize("form", ["dense", "blanks", "sparse"])
def test_extra_trees_are_as_accurate_as_scikit_learns(classes, form):
    def rows(seed):
        X, y = problem(classes, seed=seed)
        if form == "blanks":
            X[::5, 0] = np.nan
        return sparse.csr_array(X * (abs(X) > 1.6)) if form == "sparse" else X, y

    kind = ExtraTreesClassifier if classes else ExtraTreesRegressor
    ours, theirs = (
        each(40, max_features=4, min_samples_leaf=2, random_state=0).fit(*rows(0))
        for each in (kind, getattr(ensemble, kind.__name__))
    )
    ours.record_.check(8)
    assert squared_error(ours, *rows(1)) < 1.1 * squared_error(theirs, *rows(1))
    assert (
        min(np.unique(leaves, return_counts=True)[1].min() for leaves in ours.apply(rows(0)[0]).T)
        == 2
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_extra_trees_draw_every_cut_alike(form):
    x = np.append(np.zeros(200), np.arange(1.0, 11))
    stumps = ExtraTreesRegressor(2000, max_depth=1, random_state=0).fit(form(x[:, None]), x).record_
    counts = np.histogram(stumps.values[stumps.roots], np.arange(0, 10.5, 0.5))[0]
    assert counts.sum() == 2000 and 55 < counts.min() < counts.max() < 150
