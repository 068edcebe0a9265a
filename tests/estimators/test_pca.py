import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import decomposition
from sklearn.utils.estimator_checks import parametrize_with_checks

from mato import PCA


@parametrize_with_checks([PCA(), PCA(1, whiten=True)])
def test_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(200, 12), (12, 200)])
@pytest.mark.parametrize("keep", [3, 0.8])
@pytest.mark.parametrize("whiten", [False, True])
def test_matches_scikit_learn(shape, keep, whiten):
    random = np.random.default_rng(0)
    X = random.normal(size=shape) * random.uniform(0.5, 3, shape[1]) + 5
    ours = PCA(keep, whiten=whiten).fit(X)
    theirs = decomposition.PCA(keep, whiten=whiten, svd_solver="full").fit(X)
    for name in vars(theirs):
        if name.endswith("_"):
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    scores = theirs.transform(X)
    np.testing.assert_allclose(ours.fit_transform(X), scores, atol=1e-9)
    np.testing.assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores))
    if not whiten:
        np.testing.assert_allclose(ours.score_samples(X), theirs.score_samples(X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_data_far_from_zero(form):
    X = np.tile(np.eye(2), (50, 1)) + 1e9
    model = PCA().fit(form(X))
    assert model.explained_variance_ == pytest.approx([50 / 99, 0])
    assert model.components_[0] == pytest.approx([0.5**0.5, -(0.5**0.5)])
    assert model.transform(form(X))[:2, 0] == pytest.approx([0.5**0.5, -(0.5**0.5)], abs=1e-6)


def test_two_standardised_columns_and_any_order_of_rows():
    a, b = np.tile([1, 1, -1, -1], 25), np.tile([1, -1, 1, -1], 25)
    X = np.c_[a, 0.6 * a + 0.8 * b]
    for seed in range(10):
        model = PCA().fit(np.random.default_rng(seed).permutation(X))
        assert model.explained_variance_ratio_ == pytest.approx([0.8, 0.2])
        assert np.sign(model.components_).tolist() == [[1, 1], [1, -1]]
    assert [PCA(share).fit(X).n_components_ for share in (0.5, 0.8, 0.81)] == [1, 1, 2]


def test_us_arrests(data):
    X = pd.read_csv(data / "reference/usarrests.csv").select_dtypes("number")
    ratios = PCA().fit((X - X.mean()) / X.std()).explained_variance_ratio_
    assert ratios.round(4).tolist() == [0.6201, 0.2474, 0.0891, 0.0434]


@pytest.mark.parametrize("shape", [(30, 4), (4, 30)])
def test_whitening_does_not_blow_up_an_axis_of_no_variance(shape):
    random = np.random.default_rng(0)
    X = random.normal(size=(shape[0], 2)) @ random.normal(size=(2, shape[1]))
    model = PCA(whiten=True)
    scores = model.fit_transform(X)
    np.testing.assert_allclose(scores.var(axis=0, ddof=1), [1, 1, 0, 0], atol=1e-9)
    np.testing.assert_allclose(model.inverse_transform(scores), X, atol=1e-9)


def test_names_its_output():
    frame = pd.DataFrame(np.eye(3), columns=list("abc"), index=[7, 8, 9])
    model = PCA(2).set_output(transform="pandas")
    for scores in (model.fit_transform(frame), model.transform(frame)):
        assert (list(scores.columns), list(scores.index)) == (["pca0", "pca1"], [7, 8, 9])


@pytest.mark.parametrize("keep", [0, -1, 4, 1.0, 1.5, "mle"])
def test_refuses_an_impossible_number_of_components(keep):
    with pytest.raises(ValueError, match="components"):
        PCA(keep).fit(np.eye(3))


def test_a_cut_among_equal_eigenvalues():
    for size in range(1, 41):
        variances = PCA(2).fit(np.eye(40)[np.arange(400) % 40] * size).explained_variance_
        np.testing.assert_allclose(variances, size**2 * 10 / 399)
