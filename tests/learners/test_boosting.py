"""The booster itself. Its estimators are tested in tests/estimators/test_boosting_estimators.py."""

import _thread
import threading
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs
from scipy import sparse

from mato.core import threads
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.learners.trees.boosting.fitting import Validation, fit_boosting
from mato.learners.trees.boosting.settings import BoostingSettings
from mato.model import archive
from mato.predictors import walk
from mato.predictors.trees import Trees, join
from mato.stats.links import log_probabilities

both_shapes = pytest.mark.parametrize("symmetric", [False, True])
every_task = pytest.mark.parametrize("classes", [0, 2, 4])


def problem(rows, classes, seed=0, width=8):
    """Column 2 has blanks that matter, column 3 is a category, and the last three are sparse."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, width))
    X[rng.random(rows) < 0.2, 2] = np.nan
    X[:, 3] = rng.integers(7, size=rows)
    X[:, -3:] *= rng.random((rows, 3)) < 0.08
    X[rng.random(rows) < 0.01, -2] = np.nan
    y = X[:, 0] * X[:, 1] + 2 * np.isnan(X[:, 2]) + X[:, 3] % 2 + 3 * X[:, -1]
    y += rng.normal(size=rows) / 3
    return X, np.digitize(y, [0.8] if classes == 2 else [0, 1, 2]) if classes else y


def fit(X, y, classes=0, weights=None, *, categorical=(), validation=None, **settings):
    settings = BoostingSettings(**{"max_iter": 20, "min_samples_leaf": 5} | settings)
    options = {"seed": 0, "categorical": categorical, "validation": validation}
    return fit_boosting(Matrix.of(X), y, weights, classes, settings, **options)


def margins(fitted, X):
    return fitted.record.margins(Matrix.of(X))


def mean_loss(z, y, classes):
    if classes:
        return -log_probabilities(z)[np.arange(len(y)), y].mean()
    return np.mean((z[:, 0] - y) ** 2) / 2


@both_shapes
@every_task
@pytest.mark.parametrize("multi_output", [False, True])
def test_the_record_has_the_losses_that_training_saw(symmetric, classes, multi_output, tmp_path):
    (X, y), (other, truth) = problem(700, classes), problem(300, classes, 1)
    other[:9, 0], other[9:20, 3], other[20:25, 1], other[25:30, 2] = np.nan, 9, np.inf, -np.inf
    fitted = fit(
        *(X, y, classes),
        categorical=[3],
        validation=Validation(Matrix.of(other), truth),
        symmetric=symmetric,
        multi_output=multi_output,
        subsample=0.7,
        max_features=0.6,
        max_features_per_tree=0.8,
        random_strength=1.0,
    )
    assert fitted.validation_losses[-1] < 0.8 * fitted.validation_losses[0]
    for rounds in 1, 7, 20:
        archive.save(fitted.record.first_rounds(rounds), tmp_path / "record")
        record = archive.load(tmp_path / "record", Stored)
        for rows, target, losses in (X, y, fitted[2]), (other, truth, fitted[3]):
            found = mean_loss(record.margins(Matrix.of(rows)), target, classes)
            assert found == pytest.approx(losses[rounds], rel=1e-6)
    z, output = margins(fitted, other), np.arange(300, dtype=np.int32) % fitted.record.outputs
    base, parts = fitted.record.explain(Matrix.of(other), output)
    np.testing.assert_allclose(base + parts.sum(axis=1), z[np.arange(300), output], atol=1e-9)
    for k in range(z.shape[1]):
        plain = fitted.record.expanded(k)
        plain.check(8)
        np.testing.assert_allclose(plain.margins(Matrix.of(other))[:, k], z[:, k], atol=1e-12)


class Stored(Trees, frozen=True, tag="Trees"):
    def check(self, width=8):
        super().check(width)


@both_shapes
@every_task
def test_sparse_rows_give_the_same_model_and_margins(symmetric, classes):
    X, y = problem(900, classes)
    X[:, 4] = np.random.default_rng(0).integers(4, size=900) * (X[:, 0] > 1.3)
    options = {"symmetric": symmetric, "max_features_per_tree": 0.7, "categorical": [3, 4]}
    dense, scattered = (fit(each, y, classes, **options) for each in (X, sparse.csr_array(X)))
    np.testing.assert_array_equal(margins(scattered, X), margins(dense, X))
    beside = Matrix.beside(X[:, :2], sparse.csr_array(X[:, 2:]))
    np.testing.assert_array_equal(dense.record.margins(beside), margins(dense, X))


@both_shapes
@pytest.mark.parametrize("classes", [0, 4])
def test_threads_change_nothing(symmetric, classes):
    X, y = problem(40_000, classes, width=64)
    rows, results = Matrix.beside(X[:, :-3], sparse.csr_array(X[:, -3:])), []
    settings = BoostingSettings(max_iter=3, symmetric=symmetric, subsample=0.8, random_strength=1.0)
    for count in 1, 3:
        with threads.limit(count):
            validation = Validation(rows[30_000:], y[30_000:])
            options = {"seed": 1, "validation": validation, "categorical": [3]}
            fitted = fit_boosting(rows[:30_000], y[:30_000], None, classes, settings, **options)
        results.append(np.append(fitted.record.margins(rows), fitted.validation_losses))
    np.testing.assert_array_equal(*results)
    found = mean_loss(fitted.record.margins(rows[:30_000]), y[:30_000], classes)
    assert found == pytest.approx(fitted.training_losses[-1], rel=1e-6)


@both_shapes
@pytest.mark.parametrize(("classes", "loss"), [(0, "squared_error"), (0, "quantile"), (2, "gamma")])
def test_monotonic_constraints_hold_exactly(symmetric, classes, loss):
    X, y = problem(800, classes)
    rules = {0: 1, 2: -1, 7: 1}
    fitted = fit(X, y, classes, symmetric=symmetric, loss=loss, monotonic_cst=rules, max_iter=60)
    grid = np.linspace(-4, 4, 80)
    for feature, direction in rules.items():
        rows = X[:100].repeat(len(grid), axis=0)
        rows[:, feature] = np.tile(grid, 100)
        steps = direction * np.diff(margins(fitted, rows).reshape(100, -1))
        assert steps.min() >= 0
    assert steps.max() > 0


@both_shapes
@pytest.mark.parametrize("blank_is_like", [0, 9])
def test_blanks_take_the_side_that_suits_them(symmetric, blank_is_like):
    x = np.tile(np.append(np.arange(10.0), np.nan), 10)
    y = (np.nan_to_num(x, nan=blank_is_like) > 4) * 1.0
    fitted = fit(x[:, None], y, symmetric=symmetric, max_iter=1, max_depth=1, learning_rate=1.0)
    np.testing.assert_allclose(margins(fitted, x[:, None])[:, 0], y, atol=1e-6)


@both_shapes
def test_one_split_parts_any_two_sets_of_categories(symmetric):
    codes = np.tile(np.arange(0, 3000, 100.0), 10)[:, None]
    y = np.isin(codes[:, 0], [0, 700, 800, 1500, 2900]) * 1.0
    options = {"max_iter": 1, "max_depth": 1, "learning_rate": 1.0, "categorical": [0]}
    fitted = fit(codes, y, symmetric=symmetric, **options)
    np.testing.assert_allclose(margins(fitted, codes)[:, 0], y, atol=1e-6)
    assert np.ptp(margins(fitted, np.array([[np.nan], [50], [1e6]]))) == 0


@both_shapes
@every_task
def test_a_weight_is_a_repeated_row(symmetric, classes):
    X, y = problem(200, classes)
    counts = np.random.default_rng(0).integers(4, size=200)
    options = {"symmetric": symmetric, "min_samples_leaf": 1, "l2_regularization": 5.0}
    options |= {"max_depth": 2, "max_iter": 5}
    weighted = fit(X, y, classes, counts * 1.0, **options)
    repeated = fit(X.repeat(counts, axis=0), y.repeat(counts), classes, **options)
    kept = X[counts > 0]
    np.testing.assert_allclose(margins(weighted, kept), margins(repeated, kept), atol=1e-5)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9), (1e15, 0)])
def test_the_units_of_the_target_do_not_matter(scale, offset):
    X, y = problem(300, 0)
    expected = margins(fit(X, y, max_depth=2), X)
    fitted = fit(X, y * scale + offset, max_depth=2)
    fitted.record.check(8)
    np.testing.assert_allclose((margins(fitted, X) - offset) / scale, expected, atol=1e-4)


@pytest.mark.parametrize("leaves", [31, None])
def test_no_leaf_has_too_few_rows(leaves):
    X, y = problem(1500, 2)
    weights = np.random.default_rng(0).lognormal(size=1500, sigma=2)
    fitted = fit(X, y, 2, weights, min_samples_leaf=4, max_leaf_nodes=leaves, learning_rate=0.5)
    for reached in fitted.record.leaves(Matrix.of(X)).T:
        assert np.unique(reached, return_counts=True)[1].min() >= 4


@both_shapes
def test_trees_too_large_for_bytes_are_walked(symmetric):
    X, y = problem(2000, 0)
    options = {"max_leaf_nodes": None, "max_depth": 10, "min_samples_leaf": 1, "max_iter": 3}
    fitted = fit(X, y, symmetric=symmetric, **options)
    assert fitted.record._binned is None
    assert mean_loss(margins(fitted, X), y, 0) == pytest.approx(fitted.training_losses[-1])


@both_shapes
def test_a_branch_keeps_to_one_group_of_features(symmetric):
    X, y = problem(600, 0)

    def branches(**options):
        record = fit(X, y, symmetric=symmetric, **options).record.expanded(0)
        waiting = [(root, frozenset()) for root in record.roots]
        while waiting:
            node, used = waiting.pop()
            test, jump = record.links[node]
            if test:
                used |= {test >> walk.FLAG_BITS}
                waiting += [(node + jump, used), (node + jump + 1, used)]
                yield used

    groups = [{0, 1}, {1, 2, 3}, {4, 5, 6, 7}]
    found = set(branches(interaction_cst=[[0, 1], [1, 2, 3]]))
    assert all(any(used <= group for group in groups) for used in found)
    assert max(map(len, found)) > 1
    assert max(map(len, branches(max_interactions=2))) == 2


def test_it_stops_when_the_validation_loss_stops_falling_or_its_gains_are_tiny():
    (X, y), (other, truth) = problem(500, 2), problem(300, 2, 1)
    options = {"max_iter": 5000, "n_iter_no_change": 15}
    fitted = fit(X, y, 2, validation=Validation(Matrix.of(other), truth), **options)
    assert fitted.rounds == fitted.best_rounds + 15 < 300
    exact = Validation(Matrix.of(X), X[:, 0])
    early, late = (
        fit(X, X[:, 0], validation=exact, relative_tol=t, **options) for t in (1e-3, 1e-6)
    )
    assert early.rounds < late.rounds < 5000


@both_shapes
@every_task
def test_going_on_from_earlier_margins_gives_the_same_trees(symmetric, classes):
    X, y = problem(400, classes)
    settings = BoostingSettings(max_iter=6, symmetric=symmetric, max_depth=2, subsample=0.8)
    rows, options = (Matrix.of(X), y, None, classes), {"seed": 3, "categorical": [3]}
    whole = fit_boosting(*rows, settings, **options).record
    start, settings = whole.first_rounds(2), replace(settings, max_iter=4)
    rest = fit_boosting(*rows, settings, margins=start.margins(rows[0]), first_round=2, **options)
    joined = join([start, rest.record])
    joined.check(8)
    np.testing.assert_allclose(joined.margins(rows[0]), whole.margins(rows[0]), atol=1e-6)


@both_shapes
@pytest.mark.parametrize("X", [np.ones((30, 2)), np.full((30, 1), np.nan), np.ones((1, 3))])
def test_features_that_say_nothing_give_the_mean(symmetric, X):
    y = np.arange(len(X)) + 1.0
    for rows in X, sparse.csr_array(X), sparse.csr_array(X.shape):
        fitted = fit(rows, y, symmetric=symmetric)
        fitted.record.check(X.shape[1])
        np.testing.assert_allclose(margins(fitted, rows), y.mean(), rtol=1e-6)


@both_shapes
def test_a_damaged_record_is_refused(symmetric):
    record = fit(*problem(300, 4), 4, symmetric=symmetric).record
    for damage in (
        {"leaf_values": record.leaf_values[:-1]},
        {"leaf_values": record.leaf_values[:, :2]},
        {"leaf_values": record.leaf_values * np.nan},
        {"feeds": record.feeds + 1},
        {"symmetric": not symmetric},
        {"roots": record.roots[:1], "feeds": record.feeds[:1], "covers": record.covers[1:]},
        {"kind": "mean"},
    ):
        with pytest.raises(MatoError):
            structs.replace(record, **damage).check(8)


def test_ctrl_c_ends_a_fit():
    X, y = problem(20_000, 0)
    fit(X[:99], y[:99])
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt), threads.limit(2):
        fit(X, y, max_iter=10**9)
