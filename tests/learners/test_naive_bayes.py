import numpy as np
import pytest
from scipy import sparse

from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows
from mato.learners.naive_bayes import fit_naive_bayes
from mato.stats.links import probabilities

X = np.array([[2.0, 1, 0], [1, 0, 0], [0, 1, 3]])


def fit(X, y, classes, **options):
    matrix = X if isinstance(X, Matrix) else Matrix.of(X)
    return fit_naive_bayes(LocalRows(matrix, np.array(y)), classes, **options)


def test_matches_a_hand_calculation():
    # Smoothed shares: (4, 2, 1) / 7 for class 0, and (1, 2, 4) / 7 for class 1.
    record = fit(X, [0, 0, 1], 2)
    np.testing.assert_allclose(np.exp(record.weights[:, 0]), [1 / 4, 1, 4])
    np.testing.assert_allclose(np.exp(record.intercept), [1 / 2])


def test_dense_beside_sparse_counts_the_same():
    both = Matrix.beside(X[:, :1], sparse.csr_array(X[:, 1:]))
    np.testing.assert_array_equal(fit(both, [0, 1, 2], 3).weights, fit(X, [0, 1, 2], 3).weights)


def test_no_smoothing_is_finite_even_when_every_class_is_ruled_out():
    record = fit(X, [0, 0, 1], 2, alpha=0)
    record.check(3)
    found = probabilities(record.margins(Matrix.of(np.array([[1.0, 0, 0], [0, 1, 0], [1, 0, 1]]))))
    np.testing.assert_allclose(found[:2], [[1, 0], [2 / 3, 1 / 3]])
    np.testing.assert_allclose(found[2].sum(), 1)


@pytest.mark.parametrize("alpha", [0, 1e-3, 1])
def test_a_class_with_no_rows_changes_nothing(alpha):
    new = Matrix.of(np.array([[1.0, 1, 0], [1e5, 0, 1e5], [0, 0, 0]]))
    three = probabilities(fit(X, [0, 0, 2], 3, alpha=alpha).margins(new))
    two = probabilities(fit(X, [0, 0, 1], 2, alpha=alpha).margins(new))
    np.testing.assert_allclose(three, np.insert(two, 1, 0, axis=1), atol=1e-6)


def test_no_features_leaves_the_prior():
    record = fit(sparse.csr_array((3, 0)), [0, 0, 1], 2)
    record.check(0)
    np.testing.assert_allclose(np.exp(record.intercept), [1 / 2])


def test_negative_values_are_refused():
    with pytest.raises(MatoError, match="Negative"):
        fit(sparse.csr_array(-X), [0, 0, 1], 2)
