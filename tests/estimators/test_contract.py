"""What must hold for every public estimator. They are discovered, so none can be forgotten."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import mato
from mato.core import threads

PUBLIC = [getattr(mato, name) for name in mato.__all__]
ESTIMATORS = [each for each in PUBLIC if isinstance(each, type) and issubclass(each, BaseEstimator)]
NUMERIC = [each for each in ESTIMATORS if get_tags(each()).input_tags.two_d_array]
MODELS = [each for each in NUMERIC if not get_tags(each()).input_tags.categorical]


@parametrize_with_checks(
    [
        mato.LogisticRegression(),
        mato.LinearRegression(),
        mato.Ridge(),
        mato.StandardScaler(),
        mato.StandardScaler(with_mean=False),
        mato.SimpleImputer(),
        mato.SimpleImputer(strategy="median", add_indicator=True),
        mato.OrdinalEncoder(),
        mato.OneHotEncoder(handle_unknown="ignore"),
    ]
)
def test_scikit_learn_checks(estimator, check):
    """The other families run these checks in their own files."""
    check(estimator)


def make(kind):
    settings = {"random_state": 0, "n_estimators": 5}
    return kind(**{name: settings[name] for name in kind().get_params() if name in settings})


def output(model, X):
    names = ("decision_function", "predict_proba", "predict", "transform")
    result = next(getattr(model, name) for name in names if hasattr(model, name))(X)
    return result.toarray() if sparse.issparse(result) else result


def counts(rows, width):
    rng = np.random.default_rng(0)
    X = rng.poisson(1.0, size=(rows, width)).astype(np.float64)
    return X, (X[:, 0] + X[:, 1] + rng.normal(size=rows) > 2).astype(int)


@pytest.mark.parametrize("kind", MODELS)
def test_the_layout_of_an_array_changes_nothing_and_it_is_left_untouched(kind):
    X, y = counts(60, 4)
    expected = output(make(kind).fit(X, y), X)
    read_only = X.copy()
    read_only.flags.writeable = False
    strided = X.repeat(2, axis=1)[:, ::2]
    for given in (read_only, np.asfortranarray(X), strided, X.astype(int), X.astype(np.float32)):
        np.testing.assert_allclose(output(make(kind).fit(given, y), given), expected, atol=1e-5)
        np.testing.assert_array_equal(given, X)


@pytest.mark.parametrize("kind", [each for each in MODELS if get_tags(each()).input_tags.sparse])
def test_dense_and_sparse_rows_score_alike(kind):
    X, y = counts(80, 5)
    for trained_on in (X, sparse.csr_array(X)):
        model = make(kind).fit(trained_on, y)
        np.testing.assert_allclose(output(model, sparse.csr_array(X)), output(model, X), atol=1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", MODELS)
def test_threads_change_no_result(kind):
    X, y = counts(2500, 120)
    results = []
    for count in (1, 2):
        with threads.limit(count):
            results.append(output(make(kind).fit(X, y), X[:50]))
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(
    "kind", [each for each in MODELS if is_classifier(each()) and hasattr(each(), "predict_proba")]
)
def test_the_prediction_is_the_most_probable_class(kind):
    X = np.array([[1, 0], [0, 1], [0, 0], [1, 1]])
    model = make(kind).fit(X[:2], [0, 1])
    np.testing.assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))


@pytest.mark.parametrize(
    ("model", "grid"),
    [(mato.LogisticRegression, {"C": [1e-6, 1]}), (mato.Ridge, {"alpha": [1e6, 1]})],
)
def test_works_in_a_pipeline_under_grid_search(model, grid):
    X, y = counts(200, 3)
    X[::7, 2] = np.nan
    pipeline = make_pipeline(mato.SimpleImputer(), mato.StandardScaler(), model())
    grid = {f"{model.__name__.lower()}__{name}": values for name, values in grid.items()}
    assert list(GridSearchCV(pipeline, grid).fit(X, y).best_params_.values()) == [1]
