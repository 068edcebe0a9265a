import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import tree as reference
from sklearn.utils.estimator_checks import parametrize_with_checks

from mato import DecisionTreeClassifier, DecisionTreeRegressor
from mato.core import threads
from mato.core.matrix import Matrix
from mato.learners.trees.growing import grower
from mato.learners.trees.growing.ranks import rank

TASKS = [(0, "squared_error"), (2, "gini"), (2, "entropy"), (7, "gini"), (7, "entropy")]


@parametrize_with_checks([DecisionTreeClassifier(), DecisionTreeRegressor()])
def test_contract(estimator, check):
    check(estimator)


def problem(classes, rows=1500, seed=0):
    """Single precision, which scikit-learn needs, and uneven weights whose sums are exact."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6))
    X[:, 1], X[:, 2] = X[:, 1].round(), X[:, 2].round(2)
    X[:, 3:5] *= rng.random((rows, 2)) < 0.1
    signal = X[:, 0] + X[:, 1] * X[:, 2] + 3 * X[:, 3] + 0.5 * rng.normal(size=rows)
    cuts = np.quantile(signal, np.linspace(0, 1, classes + 1)[1:-1])
    y = np.digitize(signal, cuts) if classes else signal
    return X.astype(np.float32), y, rng.integers(1 << 19, 1 << 21, rows) / (1 << 20)


def pair(classes, **params):
    ours = DecisionTreeClassifier if classes else DecisionTreeRegressor
    return ours(random_state=0, **params), getattr(reference, ours.__name__)(**params)


def scores(tree, X):
    return getattr(tree, "predict_proba", tree.predict)(X)


@pytest.mark.parametrize(("classes", "criterion"), TASKS)
@pytest.mark.parametrize("form", ["dense", "sparse", "blanks"])
@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 4},
        {"min_samples_leaf": 12, "min_samples_split": 0.03},
        {"min_weight_fraction_leaf": 0.02},
        {"max_leaf_nodes": 12},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.01, "min_samples_leaf": 10},
    ],
    ids=str,
)
def test_grows_scikit_learns_tree(classes, criterion, form, limits):
    X, y, weights = problem(classes)
    if form == "blanks":
        X[np.random.default_rng(1).random(X.shape) < [0.1, 0.3, 0, 0, 0, 0]] = np.nan
    ours, theirs = pair(classes, criterion=criterion, **limits)
    ours.fit(sparse.csr_array(X) if form == "sparse" else X, y, weights).record_.check(6)
    theirs.fit(X, y, weights)
    assert scores(ours, X) == pytest.approx(scores(theirs, X), abs=1e-6)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    for name in ("impurity", "n_node_samples", "weighted_n_node_samples"):
        expected = np.sort(getattr(theirs.tree_, name))
        assert np.sort(ours.tree_[name]) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("classes", [0, 2, 7])
def test_importances_and_pruning_path(classes):
    X, y, weights = problem(classes)
    ours, theirs = pair(classes, max_depth=5, min_samples_leaf=20)
    expected = theirs.fit(X, y, weights).feature_importances_
    assert ours.fit(X, y, weights).feature_importances_ == pytest.approx(expected)
    assert ours.tree_.value[0] == pytest.approx(theirs.tree_.value[0], abs=1e-6)
    path, expected = (tree.cost_complexity_pruning_path(X, y, weights) for tree in (ours, theirs))
    assert path.ccp_alphas == pytest.approx(expected.ccp_alphas)
    assert path.impurities == pytest.approx(expected.impurities)


@pytest.mark.parametrize("seed", range(30))
def test_a_full_tree_learns_its_rows_by_heart(seed):
    rng = np.random.default_rng(seed)
    rows, classes = int(rng.integers(2, 400)), [0, 2, 9][seed % 3]
    X = rng.integers(-3, 9, (rows, 12)) * (rng.random((rows, 12)) < rng.random(12) ** 3) * 1.0
    X[:, 0] = rng.integers(40, size=rows)
    X = np.unique(X, axis=0)
    X[X == 8] = np.nan
    y = rng.integers(classes, size=len(X)) if classes else rng.normal(size=len(X))
    tree = pair(classes)[0].set_params(categorical_features=[0], max_features=seed % 12 + 1)
    tree.fit(sparse.csr_array(X) if seed % 2 else X, y).record_.check(12)
    assert np.array_equal(tree.predict(X), y)


@pytest.mark.parametrize("classes", [0, 2, 7])
def test_a_tree_shared_among_threads(classes):
    X, y, weights = problem(classes, rows=50_000)
    ours, theirs = pair(classes, max_depth=5, min_samples_leaf=50)
    records = []
    for count in (1, 2):
        with threads.limit(count):
            records.append(ours.fit(X, y, weights).record_)
    assert np.array_equal(records[0].links, records[1].links)
    assert np.array_equal(records[0].values, records[1].values)
    assert np.allclose(scores(ours, X), scores(theirs.fit(X, y, weights), X), atol=1e-6)


def test_a_long_fit_can_be_stopped_inside_one_node(monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setattr(grower, "threads", type("Threads", (), {"checkpoint": interrupt}))
    X = np.random.default_rng(0).integers(2, size=(20_000, 600), dtype=np.int8).astype(np.float32)
    with pytest.raises(KeyboardInterrupt):
        DecisionTreeRegressor(max_depth=1, max_features=599).fit(X, np.arange(20_000))


@pytest.mark.parametrize(
    "values", [(20240103, 20240104), (1.0, np.nextafter(1, 2)), (-1e308, 1.7e308), (0, 5e-324)]
)
def test_neighbouring_values_are_separated(values):
    X = np.array(values, float)[:, None]
    assert DecisionTreeClassifier().fit(X, [0, 1]).predict(X).tolist() == [0, 1]


@pytest.mark.parametrize(("offset", "scale"), [(1e12, 1), (0, 1e200), (0, 1e-200)])
def test_targets_of_any_size(offset, scale):
    X = np.arange(8.0)[:, None]
    tree = DecisionTreeRegressor(max_depth=1).fit(X, offset + scale * (X[:, 0] > 4))
    assert tree.tree_.threshold[0] == 4.5
    assert tree.predict([[7]]) == offset + scale


def test_a_split_that_gains_nothing_is_still_made():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert DecisionTreeClassifier().fit(X, y).predict(X).tolist() == y


def test_a_new_blank_scores_as_the_median():
    x = np.random.default_rng(0).lognormal(size=101)
    tree = DecisionTreeRegressor().fit(x[:, None], x)
    assert tree.predict([[np.nan]]) == np.median(x)


def test_a_category_split_is_the_best_of_all_subsets():
    rng = np.random.default_rng(0)
    codes = rng.integers(7, size=300)
    y = rng.normal(size=7)[codes] + rng.normal(size=300)
    X = np.where(codes == 6, np.nan, codes)[:, None]
    tree = DecisionTreeRegressor(max_depth=1, categorical_features=[True]).fit(X, y)
    sides = [
        np.isin(codes, some) for n in (1, 2, 3) for some in itertools.combinations(range(7), n)
    ]
    best = min(y[side].var() * side.sum() + y[~side].var() * (~side).sum() for side in sides)
    assert ((tree.predict(X) - y) ** 2).sum() == pytest.approx(best)


def test_rules_and_unseen_categories():
    frame = pd.DataFrame({"shop": [0, 1, 2, 3, 3, 0]})
    tree = DecisionTreeClassifier(categorical_features=["shop"]).fit(frame, list("abbaaa"))
    assert tree.rules() == "if shop in {1, 2}:\n    b (100%)\nelse:\n    a (100%)"
    assert set(tree.predict(pd.DataFrame({"shop": [9, -1, 1.5, 1e30, np.nan]}))) == {"a"}


def test_any_array_layout_gives_the_same_tree():
    X, y, _ = problem(2, rows=200)
    X = (X * 10).round()
    expected = DecisionTreeClassifier(random_state=0).fit(X, y).rules()
    for form in (X.astype(int), np.asfortranarray(X, float), np.repeat(X, 2, axis=1)[:, ::2]):
        form.flags.writeable = False
        assert DecisionTreeClassifier(random_state=0).fit(form, y).rules() == expected


@pytest.mark.parametrize(
    "params",
    [
        {"criterion": "squared_error"},
        {"splitter": "worst"},
        {"max_depth": 0},
        {"max_depth": 2.5},
        {"min_samples_split": 1},
        {"min_samples_leaf": 1.5},
        {"max_features": "all"},
        {"ccp_alpha": -1},
        {"categorical_features": [2]},
        {"categorical_features": ["shop"]},
    ],
    ids=str,
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        DecisionTreeClassifier(**params).fit(np.eye(2), [0, 1])


def test_categories_must_be_codes():
    with pytest.raises(ValueError, match="codes"):
        DecisionTreeClassifier(categorical_features=[0]).fit([[0.5], [1]], [0, 1])


@pytest.mark.parametrize("spread", [1, 1e-13, 1e-320])
def test_ranks_tell_apart_values_that_differ_in_their_last_bits(spread):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 3)) * spread + [0, 1, -1]
    values[:300] = rng.choice([np.nan, -np.nan, 0.0, -0.0], (300, 3))
    found = rank(Matrix.of(values), [], tried=3).table.ranks.reshape(values.shape)
    expected = stats.rankdata(values, "dense", axis=0, nan_policy="omit")
    assert (found == np.nan_to_num(expected)).all()


@pytest.mark.parametrize("blanks", [0, 0.1])
def test_rows_stored_by_column_score_as_rows_do(blanks):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 5))
    X[rng.random(X.shape) < blanks] = np.nan
    model = DecisionTreeRegressor().fit(X[:500], np.nansum(X[:500], axis=1))
    by_column, expected = np.asfortranarray(X), model.predict(X)
    for rows in slice(None), slice(7, 300), slice(1), slice(None, None, 3):
        assert (model.predict(by_column[rows]) == expected[rows]).all()
