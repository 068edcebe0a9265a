import _thread
import threading

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import parametrize_with_checks

from mato import LinearSVC
from mato.core.matrix import Matrix
from mato.learners.svm.linear_svc import LinearSVCSettings, fit_linear_svc

LOSSES = ["squared_hinge", "hinge"]


@parametrize_with_checks([LinearSVC()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def table(rows=300, width=10, classes=2):
    return make_classification(rows, width, n_informative=6, n_classes=classes, random_state=0)


def documents(rows=600, width=2000, classes=20):
    rng = np.random.default_rng(0)
    y = rng.integers(0, classes, rows)
    words = np.hstack(
        [rng.integers(0, width, (rows, 15)), 30 * y[:, None] + rng.integers(0, 50, (rows, 5))]
    )
    where = np.arange(rows, dtype=np.int32).repeat(20), words.ravel().astype(np.int32)
    return normalize(sparse.csr_array((np.ones(words.size), where), shape=(rows, width))), y


def objective(model, X, y):
    margins = model.decision_function(X).reshape(len(y), -1)
    signs = np.where(y[:, None] == model.classes_[-margins.shape[1] :], 1, -1)
    losses = np.maximum(1 - signs * margins, 0) ** (1 if model.loss == "hinge" else 2)
    size = np.sum(model.coef_**2) + np.sum((model.intercept_ / model.intercept_scaling) ** 2)
    return model.C * losses.sum() + size / 2


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "options", [{}, {"fit_intercept": False}, {"C": 0.01, "intercept_scaling": 0.2}]
)
@pytest.mark.parametrize(
    "make",
    [
        table,
        lambda: table(classes=4),
        lambda: table(60, 200),
        documents,
        lambda: documents(classes=2),
    ],
    ids=["narrow", "four classes", "wide", "documents", "two topics"],
)
def test_reaches_the_objective_of_a_tight_fit(make, options, loss):
    X, y = make()
    ours = LinearSVC(loss=loss, **options).fit(X, y)
    theirs = svm.LinearSVC(loss=loss, tol=1e-7, max_iter=10**6, random_state=0, **options).fit(X, y)
    assert objective(ours, X, y) == pytest.approx(objective(theirs, X, y), rel=5e-4)


@pytest.mark.parametrize("dual", [True, False])
def test_both_solvers_find_the_coefficients_of_scikit_learn(dual):
    X, y = table()
    options = {"C": 0.1, "class_weight": {0: 3, 1: 0.5}, "tol": 1e-10, "max_iter": 10**4}
    ours, theirs = LinearSVC(dual=dual, **options).fit(X, y), svm.LinearSVC(**options).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=5e-3)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=5e-3)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_weight_is_a_repeated_row_in_the_dual(loss):
    X, y = table(100)
    times = np.random.default_rng(0).integers(0, 4, len(y))
    model = LinearSVC(loss=loss, dual=True, C=0.1, tol=1e-12, max_iter=10**5)
    weighted = model.fit(X, y, sample_weight=times).coef_
    repeated = model.fit(X.repeat(times, axis=0), y.repeat(times)).coef_
    np.testing.assert_allclose(weighted, repeated, atol=1e-4)


@pytest.mark.parametrize("dual", [True, False])
def test_numbers_beside_words_and_an_absent_class(dual):
    words, y = documents(300, classes=10)
    numbers = np.random.default_rng(0).normal(size=(300, 2))
    settings = LinearSVCSettings(dual=dual, tol=1e-9)
    X = Matrix.beside(numbers, words.astype(np.float32))
    fit = fit_linear_svc(X, y.astype(np.int32), None, 11, settings, 0)
    theirs = svm.LinearSVC(tol=1e-8, max_iter=10**5).fit(X.all_dense(), y)
    margins = fit.record.margins(X)
    assert fit.converged
    np.testing.assert_allclose(margins[:, :10], theirs.decision_function(X.all_dense()), atol=1e-3)
    assert (margins.argmax(axis=1) < 10).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(500, 10), (150, 200)])
def test_unscaled_columns_converge_by_default(shape):
    X, y = table(*shape)
    scaled_score = LinearSVC().fit(X, y).score(X, y)
    X[:, 0] = 1e7 + 1e6 * X[:, 0]
    assert LinearSVC().fit(X, y).score(X, y) > scaled_score - 0.03


@pytest.mark.parametrize("loss", LOSSES)
def test_running_out_of_iterations_warns(loss):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        LinearSVC(loss=loss, max_iter=1).fit(*table())


def test_ctrl_c_stops_a_fit_that_would_never_end():
    X, y = table(classes=3)
    LinearSVC(loss="hinge", dual=True, C=0.01).fit(
        X, y
    )  # compiles, so that the signal finds the solver
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, _thread.interrupt_main).start()
        LinearSVC(loss="hinge", dual=True, max_iter=10**12).fit(X * 1e6, y)


@pytest.mark.parametrize("scale", [1e-4, 1, 1e6])
@pytest.mark.parametrize("C", [1e-4, 1, 1e4])
@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.filterwarnings("error")
def test_the_hinge_is_solved_however_the_features_are_scaled(scale, C, offset):
    X, y = table()
    X = (X + offset) * np.geomspace(scale, 1, X.shape[1])
    model = LinearSVC(loss="hinge", C=C).fit(X, y)
    assert model.n_iter_ < 60
    # With ½‖w‖² replaced by its tangent at the answer, a linear programme has the same least.
    w = np.append(model.coef_, model.intercept_)
    rows = np.column_stack([X, np.ones(len(X))]) * np.where(y == y.max(), 1, -1)[:, None]
    near = [(each - 0.01 * abs(each), each + 0.01 * abs(each)) for each in w] + [(0, None)] * len(X)
    costs, margins = np.append(w, np.full(len(X), C)), np.hstack([rows, np.eye(len(X))])
    least = optimize.linprog(costs, -margins, -np.ones(len(X)), bounds=near).fun - w @ w / 2
    assert objective(model, X, y) == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize("dual", ["auto", True])
def test_an_empty_row_without_an_intercept(dual):
    model = LinearSVC(loss="hinge", dual=dual, fit_intercept=False).fit([[0], [1], [-1]], [0, 1, 0])
    np.testing.assert_allclose(model.coef_, [[1]], rtol=1e-4)
    assert model.predict([[0]]) == [1]


def test_threads_change_no_result():
    X, y = documents()
    np.testing.assert_array_equal(*(LinearSVC(n_jobs=jobs).fit(X, y).coef_ for jobs in (1, 2)))


@pytest.mark.parametrize(
    "options", [{"penalty": "l1"}, {"loss": "log"}, {"C": np.inf}, {"dual": False, "loss": "hinge"}]
)
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        LinearSVC(**options).fit([[0], [1]], [0, 1])


def test_tall_sparse_rows_of_some_length_take_few_steps():
    rng = np.random.default_rng(0)
    X = sparse.random_array((5000, 150), density=0.06, rng=rng, data_sampler=rng.standard_normal)
    y = X @ rng.normal(size=150) + rng.logistic(size=5000) > 0
    assert LinearSVC().fit(1.5 * X, y).n_iter_ <= 10  # the dual takes about a hundred passes
