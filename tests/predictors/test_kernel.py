import numpy as np
import pytest
from msgspec.structs import replace
from scipy import sparse
from scipy.spatial.distance import cdist

from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.learners.svm.svc import SVCSettings, fit_svc
from mato.predictors.kernel_functions import KINDS, KernelFunction, KernelRows


def mixed(rows=200, classes=2):
    """Three numbers, of which the first two decide the class, beside 30 rare flags."""
    rng = np.random.default_rng(0)
    numbers, flags = rng.normal(size=(rows, 3)), rng.random((rows, 30)) < 0.05
    signal = 2 * numbers[:, 0] + numbers[:, 1] ** 2 + flags[:, 0]
    y = signal.argsort().argsort() * classes // rows
    return Matrix.beside(numbers + 0.5, sparse.csr_array(flags * 1.0)), y.astype(np.int32)


def fitted(kind="rbf", classes=2):
    X, y = mixed(classes=classes)
    return fit_svc(X, y, None, classes, SVCSettings(kernel=kind, gamma=0.2, coef0=1)).record, X, y


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 2e-6), (np.float64, 1e-13)])
def test_the_vectorised_exponential_is_as_exact_as_its_type(dtype, error):
    line = np.linspace(0, 12, 1001)[:, None]
    points = KernelRows.of(Matrix.of(line), np.zeros(1), dtype)
    values = KernelFunction("rbf", 1.0, 0, 0.0).between(points[:1], points)[0]
    np.testing.assert_allclose(values, np.exp(-(line[:, 0] ** 2)), rtol=error, atol=error / 100)


def test_sparse_rows_far_from_zero_keep_their_distances():
    values = mixed()[0].all_dense()
    values[:, 5] += 1e9
    points = KernelRows.of(Matrix.of(sparse.csr_array(values)), np.zeros(0))
    expected = np.exp(-0.3 * cdist(values, values, "sqeuclidean"))
    np.testing.assert_allclose(KernelFunction("rbf", 0.3, 0, 0.0).between(points, points), expected)


@pytest.mark.parametrize("kind", KINDS)
def test_scores_do_not_depend_on_layout_or_batch(kind):
    record, X, _ = fitted(kind, 3)
    margins = record.margins(X)
    for other in (Matrix.of(X.all_dense()), Matrix.of(X.all_sparse())):
        np.testing.assert_allclose(record.margins(other), margins, atol=1e-10)
    np.testing.assert_allclose(record.margins(X[7:8]), margins[7:8], atol=1e-10)
    assert record.margins(X[:0]).shape == (0, 3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("classes", [2, 4])
def test_contributions_add_up_to_the_margin(kind, classes):
    record, X, y = fitted(kind, classes)
    output = y * (classes > 2)
    far = Matrix.beside(X.dense * 30, X.csr())
    for rows in (X, far, Matrix.of(X.all_sparse())):
        base, parts = record.explain(rows, output)
        margins = record.margins(rows)[np.arange(len(y)), output]
        np.testing.assert_allclose(base + parts.sum(axis=1), margins, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize(("kind", "classes"), [*((kind, 2) for kind in KINDS), ("linear", 4)])
def test_contributions_are_the_integral_of_numerical_gradients(kind, classes):
    record, X, y = fitted(kind, classes)
    output = y[:20] * (classes > 2)
    parts = record.explain(X[:20], output).parts.toarray()
    centre = np.pad(record.centre, (0, 30))
    for row, x in enumerate(X[:20].all_dense()):
        path = centre + (np.arange(50)[:, None, None] + 0.5) / 50 * (x - centre)
        nudges = 1e-5 * np.diag(x - centre)
        up, down = (Matrix.of((path + by).reshape(-1, 33)) for by in (nudges, -nudges))
        change = (record.margins(up) - record.margins(down))[:, output[row]].reshape(50, 33)
        np.testing.assert_allclose(parts[row], change.mean(axis=0) / 2e-5, atol=5e-3, rtol=5e-3)


def test_a_class_may_be_absent_or_have_one_row():
    X, y = mixed()
    y = y * 2
    y[0] = 3
    fit = fit_svc(X, y, None, 5, SVCSettings())
    fit.record.check(X.width)
    predicted = fit.record.margins(X).argmax(axis=1)
    assert fit.converged
    assert not np.isin(predicted, [1, 4]).any()
    assert (predicted == y).mean() > 0.9


@pytest.mark.parametrize("label", [0, 1])
def test_one_class_alone_always_wins(label):
    X, y = mixed()
    record = fit_svc(X, np.full_like(y, label), None, 2, SVCSettings()).record
    record.check(X.width)
    assert ((record.margins(X) > 0) == label).all()
    assert not record.explain(X, np.zeros_like(y)).parts.toarray().any()


@pytest.mark.parametrize(
    ("field", "spoil"),
    [
        ("similarity", lambda similarity: replace(similarity, kind="sigmoid")),
        ("similarity", lambda similarity: replace(similarity, degree=2**70)),
        ("dense", np.ravel),
        ("dense", lambda dense: dense * np.nan),
        ("indptr", lambda indptr: indptr + 1),
        ("indptr", lambda indptr: np.r_[0, 10**6, indptr[2:]]),
        ("indices", lambda indices: indices + 30),
        ("indices", lambda indices: -1 - indices),
        ("data", lambda data: data[1:]),
        ("sparse_width", lambda width: width + 1),
        ("groups", lambda groups: groups[[0, 2, 1, 3]]),
        ("groups", lambda groups: groups[:0]),
        ("coefficients", lambda coefficients: coefficients[1:]),
        ("intercepts", lambda intercepts: intercepts[1:]),
        ("centre", lambda centre: centre[1:]),
    ],
)
def test_a_corrupt_record_is_refused(field, spoil):
    record, X, _ = fitted(classes=3)
    record.check(X.width)
    with pytest.raises(MatoError, match="support vector machine"):
        replace(record, **{field: spoil(getattr(record, field))}).check(X.width)
