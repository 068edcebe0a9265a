import numpy as np
import pytest
from scipy import sparse
from sklearn import naive_bayes
from sklearn.utils.estimator_checks import parametrize_with_checks

from mato import MultinomialNB


@parametrize_with_checks([MultinomialNB()])
def test_contract(estimator, check):
    check(estimator)


def counts(classes, rows=300):
    rng = np.random.default_rng(classes)
    y = rng.integers(classes, size=rows)
    return rng.poisson(rng.gamma(0.5, size=(classes, 20))[y]), y, rng.uniform(size=rows)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "options", [{}, {"alpha": 0.01}, {"alpha": np.linspace(0.1, 2, 20)}, {"fit_prior": False}]
)
def test_matches_scikit_learn(classes, form, options):
    X, y, weights = counts(classes)
    ours = MultinomialNB(**options).fit(form(X), y, weights)
    theirs = naive_bayes.MultinomialNB(**options).fit(X, y, weights)
    for name in "class_count_", "feature_count_", "class_log_prior_", "feature_log_prob_":
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=0, atol=1e-9)
    for name in "predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba":
        expected = getattr(theirs, name)(X)
        np.testing.assert_allclose(getattr(ours, name)(form(X)), expected, rtol=0, atol=1e-9)


def test_partial_fit_adds_up_to_fit():
    X, y, _ = counts(3)
    model = MultinomialNB(class_prior=[0.5, 0.3, 0.2])
    for label in range(3):
        model.partial_fit(X[y == label], y[y == label], classes=[0, 1, 2])
        assert np.isfinite(model.predict_proba(X)).all()
    whole = naive_bayes.MultinomialNB(class_prior=[0.5, 0.3, 0.2]).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), whole.predict_proba(X), atol=1e-9)
    with pytest.raises(ValueError, match="not the same"):
        model.partial_fit(X, y, classes=[0, 1, 2, 3])


def test_no_smoothing_gives_the_raw_shares():
    model = MultinomialNB(alpha=0).fit([[3, 1, 0], [0, 1, 1]], ["a", "b"])
    np.testing.assert_allclose(np.exp(model.feature_log_prob_), [[0.75, 0.25, 0], [0, 0.5, 0.5]])
    assert np.isfinite(model.predict_log_proba([[1, 0, 1], [0, 0, 0]])).all()


def test_telling_words_leave_out_the_common_ones():
    model = MultinomialNB().fit([[9, 4, 0, 1], [9, 0, 5, 0]], ["spam", "ham"])
    telling = model.telling_words(["the", "prize", "lunch", "now"])
    assert telling["ham"] == [("lunch", pytest.approx(np.log(6)))]
    assert [word for word, _ in telling["spam"]] == ["prize", "now"]


def test_predict_is_the_most_probable_class():
    model = MultinomialNB().fit([[1, 0], [0, 1]], [0, 1])
    X = [[1, 0], [0, 1], [1, 1], [0, 0]]
    assert model.predict(X).tolist() == model.predict_proba(X).argmax(1).tolist() == [0, 1, 1, 1]


def test_threads_change_nothing():
    X, y, weights = counts(3, rows=30_000)
    one, two = (MultinomialNB(n_jobs=n).fit(X, y, weights).feature_log_prob_ for n in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize(
    "options", [{"alpha": -1}, {"alpha": [1, 1, 1]}, {"class_prior": [1]}, {"class_prior": [2, -1]}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=r"alpha|prior"):
        MultinomialNB(**options).fit([[1, 0], [0, 1]], [0, 1])


@pytest.mark.parametrize("classes", [3, 20])
def test_counts_stored_by_column_give_the_same_sums(classes):
    rng = np.random.default_rng(0)
    X, y, weights = rng.poisson(2.0, (300, 7)) * 1.0, np.arange(300) % classes, rng.random(300)
    model = MultinomialNB().fit(np.asfortranarray(X), y, weights)
    expected = [weights[y == k] @ X[y == k] for k in range(classes)]
    np.testing.assert_allclose(model.feature_count_, expected, rtol=1e-13)
    X[299, 3] = -1
    with pytest.raises(ValueError, match="Negative"):
        MultinomialNB().fit(np.asfortranarray(X), y)
