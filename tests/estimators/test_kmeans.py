import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from mato import KMeans


def drawn_at_random(_):
    reason = "The first centres are drawn at random from the rows."
    return {f"check_sample_weight_equivalence_on_{f}_data": reason for f in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([KMeans(3)], expected_failed_checks=drawn_at_random)
def test_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("max_iter", "tol"), [(3, 0), (300, 0), (300, 1e-2)])
def test_matches_scikit_learn_from_the_same_start(form, max_iter, tol):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(2000, 7)).clip(0), random.uniform(0, 2, 2000)
    settings = {"init": X[:9], "max_iter": max_iter, "tol": tol}
    ours = KMeans(9, **settings).fit(form(X), sample_weight=weights)
    theirs = cluster.KMeans(9, **settings).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_array_equal(ours.predict(form(X)), theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    np.testing.assert_allclose(ours.transform(form(X)), theirs.transform(X))
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(form(X), sample_weight=weights) == pytest.approx(-theirs.inertia_)


def test_initialises_as_well_as_scikit_learn():
    X, _ = make_blobs(1500, 5, centers=25, random_state=0)

    def mean_inertia(kind):
        return np.mean([kind(25, max_iter=1, random_state=i).fit(X).inertia_ for i in range(30)])

    assert mean_inertia(KMeans) < 1.06 * mean_inertia(cluster.KMeans)


def test_weights_are_repeats():
    X, _ = make_blobs(200, random_state=0)
    repeats = np.random.default_rng(0).integers(0, 4, 200)
    weighted = KMeans(5, init=X[:5], tol=0).fit(X, sample_weight=repeats)
    repeated = KMeans(5, init=X[:5], tol=0).fit(np.repeat(X, repeats, axis=0))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_a_row_of_no_weight_never_becomes_a_centre(init):
    for seed in range(10):
        model = KMeans(2, init=init, n_init=1, random_state=seed)
        model.fit([[1e30], [0], [1]], sample_weight=[0, 1, 1])
        assert sorted(model.cluster_centers_.ravel()) == [0, 1]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-30), (0, 1e30)])
def test_neither_origin_nor_unit_matters(form, offset, unit):
    X = np.array([[0, 0], [0, 1], [4, 0], [4, 1]]) * unit + [offset, 0]
    model = KMeans(2, n_init=3, random_state=0).fit(form(X))
    assert model.labels_.tolist() in ([0, 0, 1, 1], [1, 1, 0, 0])
    assert model.inertia_ / unit**2 == pytest.approx(1)
    assert model.transform(form(X)).min(axis=1) / unit == pytest.approx([0.5] * 4)


@pytest.mark.parametrize("max_iter", [1, 300])
def test_no_cluster_is_left_empty(max_iter):
    X = np.repeat(np.random.default_rng(0).normal(size=(8, 2)), 5, axis=0)
    model = KMeans(6, init=np.full((6, 2), 100.0), max_iter=max_iter).fit(X)
    assert set(model.labels_) == set(range(6))
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("init", ["k-means++", "random", lambda X, k, random_state: X[:k] + 1])
def test_warns_of_too_few_distinct_rows(init):
    with pytest.warns(ConvergenceWarning, match="Only 2 distinct"):
        model = KMeans(3, init=init, tol=0, random_state=0).fit([[0.1], [0.7]] * 7)
    assert model.inertia_ == 0


def test_names_its_output():
    distances = KMeans(2).set_output(transform="pandas").fit_transform(pd.DataFrame(np.eye(3)))
    assert list(distances.columns) == ["kmeans0", "kmeans1"]


@pytest.mark.parametrize(
    "settings", [{"n_clusters": 4}, {"init": "best"}, {"init": np.eye(2)}, {"n_init": 0}]
)
def test_refuses_bad_settings(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        KMeans(2).set_params(**settings).fit(np.eye(3))
