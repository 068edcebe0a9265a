import _thread
import pickle
import threading
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.estimator_checks import parametrize_with_checks

from mato import SVC

TOLERANCE = "the solver stops at a tolerance, and gamma='scale' takes no account of weights"


@parametrize_with_checks(
    [SVC(), SVC(probability=True)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": TOLERANCE,
        "check_sample_weight_equivalence_on_sparse_data": TOLERANCE,
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def synthetic(rows, width=10, classes=2, **options):
    return make_classification(
        rows, width, n_informative=6, n_classes=classes, random_state=0, **options
    )


def dual_objective(model, **kernel):
    beta = model.dual_coef_
    beta = (beta.toarray() if sparse.issparse(beta) else beta)[0]
    gram = pairwise_kernels(model.support_vectors_, metric=model.kernel, **kernel)
    return np.abs(beta).sum() - 0.5 * beta @ gram @ beta


@pytest.mark.parametrize("shares", [None, [0.95]], ids=["even", "95:5"])
@pytest.mark.parametrize(
    ("rows", "width", "options", "kernel"),
    [
        (300, 10, {}, {"gamma": 0.1}),
        (900, 10, {"C": 1000}, {"gamma": 0.05}),
        (2500, 10, {"C": 0.01}, {"gamma": 0.1}),
        (2500, 10, {"C": 10, "class_weight": "balanced"}, {"gamma": 0.05}),
        (2500, 10, {"shrinking": False}, {"gamma": 0.05}),
        (700, 100, {}, {"gamma": 0.01}),
        (2100, 100, {}, {"gamma": 0.01}),
        (2100, 100, {"cache_size": 6}, {"gamma": 0.01}),
        (1200, 10, {"kernel": "linear"}, {}),
        (1200, 10, {"kernel": "poly"}, {"gamma": 0.05, "degree": 3, "coef0": 1}),
        (400, 10, {"kernel": "poly"}, {"gamma": 0.05, "degree": 4, "coef0": 0}),
    ],
)
def test_reaches_the_dual_objective_of_a_tight_fit(rows, width, options, kernel, shares):
    X, y = synthetic(rows, width, weights=shares)
    ours, theirs = SVC(**options, **kernel), svm.SVC(**options, **kernel, tol=1e-6)
    best = dual_objective(theirs.fit(X, y), **kernel)
    assert dual_objective(ours.fit(X, y), **kernel) == pytest.approx(best, rel=1e-4)
    assert ours.dual_coef_.sum() == pytest.approx(0, abs=1e-8)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=0.05)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("density", [None, 0.1, 0.5])
def test_has_the_attributes_of_scikit_learn(kernel, classes, density):
    X, y = synthetic(120, 60, classes)
    if density:
        X = sparse.csr_array(X * (np.random.default_rng(0).random(X.shape) < density))
    options = {"kernel": kernel, "tol": 1e-8, "decision_function_shape": "ovo", "coef0": 1}
    ours, theirs = SVC(**options).fit(X, y), svm.SVC(**options).fit(X, y)
    names = ["support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_", "shape_fit_"]
    for name in names + ["coef_"] * (kernel == "linear"):
        pair = getattr(ours, name), getattr(theirs, name)
        pair = [each.toarray() if sparse.issparse(each) else each for each in pair]
        np.testing.assert_allclose(*pair, atol=1e-3, err_msg=name)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert hasattr(ours, "coef_") == (kernel == "linear")
    assert sparse.issparse(ours.support_vectors_) == sparse.issparse(X)


@pytest.mark.parametrize(("rows", "width"), [(1000, 10), (3300, 10), (3300, 50)])
def test_many_classes_decide_like_scikit_learn(rows, width):
    X, y = synthetic(rows, width, 3, class_sep=2)
    ours, theirs = (kind(decision_function_shape="ovo").fit(X, y) for kind in (SVC, svm.SVC))
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=5e-3)
    assert (ours.predict(X) == theirs.predict(X)).mean() > 0.99


def test_a_weight_is_a_repeated_row():
    X, y = synthetic(150, classes=3)
    times = np.random.default_rng(0).integers(0, 4, len(y))
    weighted = SVC(gamma=0.1, tol=1e-8).fit(X, y, sample_weight=times)
    repeated = SVC(gamma=0.1, tol=1e-8).fit(X.repeat(times, axis=0), y.repeat(times))
    np.testing.assert_allclose(
        weighted.decision_function(X), repeated.decision_function(X), atol=1e-6
    )
    assert times[weighted.support_].all()


@pytest.mark.parametrize("classes", [2, 5])
def test_probabilities_agree_with_labels_and_are_calibrated(classes):
    X, y = synthetic(1600, classes=classes)
    model = SVC(probability=True).fit(X[:600], y[:600])
    X, y = X[600:], y[600:]
    probabilities = model.predict_proba(X)
    np.testing.assert_array_equal(model.predict(X), probabilities.argmax(axis=1))
    assert probabilities.max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.04)
    assert log_loss(y, probabilities) < 0.7 * np.log(classes)


def test_probabilities_from_one_row_a_class():
    X = [[1, 0], [0, 1], [0, 0], [1, 1]]
    model = SVC(probability=True).fit(X[:2], [0, 1])
    assert model.predict(X[:2]).tolist() == [0, 1]
    np.testing.assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))
    assert not hasattr(SVC(), "predict_proba")


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_an_offset_changes_nothing(kernel):
    X, y = synthetic(200)
    near, far = (SVC(kernel=kernel, gamma=0.1, tol=1e-7).fit(X + by, y) for by in (0, 1e9))
    np.testing.assert_allclose(far.decision_function(X + 1e9), near.decision_function(X), atol=1e-4)


def test_scale_counts_a_common_offset_as_no_variance():
    X, y = synthetic(100)
    gamma = SVC().fit(X + 1e9, y).record_.similarity.gamma
    assert gamma == pytest.approx(1 / (X.shape[1] * X.var()), rel=1e-6)


def test_near_rows_stay_apart_among_clusters_that_are_far_apart():
    X, y = synthetic(200)
    X[::2, 0] += 1e9
    gram = np.exp(-0.1 * cdist(X, X, "sqeuclidean"))
    expected = svm.SVC(kernel="precomputed", tol=1e-7).fit(gram, y).decision_function(gram)
    ours = SVC(gamma=0.1, tol=1e-7).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), expected, atol=1e-4)


def hopeless():
    rng = np.random.default_rng(0)
    return rng.normal(size=(200, 4)) * [1, 10, 1e3, 1e5], rng.integers(0, 2, 200)


def test_a_problem_that_does_not_converge_returns_with_a_warning():
    X, y = hopeless()
    with pytest.warns(ConvergenceWarning, match="standardise"):
        model = SVC(kernel="linear", C=1e6).fit(X, y)
    assert model.fit_status_ == 1
    assert np.isfinite(model.decision_function(X)).all()


def test_ctrl_c_stops_a_fit_that_would_never_end():
    X, y = hopeless()
    with pytest.warns(ConvergenceWarning):  # compiles, so that the signal finds the solver
        SVC(kernel="linear", C=1e6, max_iter=1).fit(X, y)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, _thread.interrupt_main).start()
        SVC(kernel="linear", C=1e6, max_iter=10**15).fit(X, y)


def test_max_iter_counts_steps():
    with pytest.warns(ConvergenceWarning):
        assert SVC(max_iter=700).fit(*synthetic(3000)).n_iter_.tolist() == [700]


def test_kernel_memory_is_bounded():
    X, y = synthetic(5000, 40)
    SVC().fit(X[:1500], y[:1500])
    tracemalloc.start()
    SVC(cache_size=10).fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 35e6  # all of the kernel matrix would take 100 MB


@pytest.mark.parametrize(("width", "classes"), [(10, 2), (200, 2), (10, 3)])
def test_threads_change_no_result(width, classes):
    X, y = synthetic(3500, width, classes)
    one, two = (SVC(n_jobs=jobs).fit(X, y).decision_function(X[:600]) for jobs in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_survives_pickling_after_scoring():
    X, y = synthetic(50, classes=3)
    model = SVC().fit(X, y)
    expected = model.decision_function(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).decision_function(X), expected)


@pytest.mark.parametrize(
    "options",
    [{"C": 0}, {"C": np.inf}, {"kernel": "sigmoid"}, {"gamma": "big"}, {"gamma": -1}, {"tol": 0}],
)
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SVC(**options).fit([[0], [1]], [0, 1])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_overflow_is_a_clear_error(kernel):
    with pytest.raises(ValueError, match="Standardise"):
        SVC(kernel=kernel, gamma=1).fit([[1e200], [-1e200]], [0, 1])
