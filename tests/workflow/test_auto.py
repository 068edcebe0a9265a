import pickle
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import mato
from mato.workflow.options import TrainOptions

WEIGHTS_ARE_NOT_COPIES = {
    "check_sample_weight_equivalence_on_dense_data": "The folds depend on the number of rows."
}
QUICK = {"effort": "quick", "models": "logistic"}


@parametrize_with_checks(
    [mato.AutoClassifier(**QUICK), mato.AutoRegressor(effort="quick", models="linear")],
    expected_failed_checks=lambda _: WEIGHTS_ARE_NOT_COPIES,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_every_option_of_train_is_a_parameter():
    options = {field.name for field in fields(TrainOptions)}
    assert options - mato.AutoClassifier().get_params().keys() == {
        "task",
        "weight",
        "earlier_kinds",
    }


@pytest.fixture(scope="module")
def rows(customers):
    frame = pd.DataFrame(customers(300, seed=2).to_dict(as_series=False))
    return frame.drop(columns="churned"), frame["churned"]


def test_it_gives_the_model_of_train_and_pickles(rows):
    X, y = rows
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    auto = mato.AutoClassifier(**QUICK, threshold=0.2).fit(X, y, weights)
    whole = X.assign(churned=y, w=weights)
    expected = mato.train(whole, "churned", weight="w", threshold=0.2, **QUICK).predict(X)
    assert isinstance(auto.model_, mato.Model)
    assert {column.kind for column in auto.model_.fitted.columns} >= {"text", "date", "category"}
    for each in (auto, pickle.loads(pickle.dumps(auto))):
        np.testing.assert_allclose(each.predict_proba(X), expected[["p_no", "p_yes"]])
        assert list(each.predict(X)) == list(expected["prediction"])


def test_it_works_in_pipelines_searches_and_permutations(rows):
    X, y = rows[0].drop(columns="last_note"), rows[1]
    auto = mato.AutoClassifier(**QUICK)
    pipeline = make_pipeline(FunctionTransformer(), clone(auto))
    assert cross_val_score(pipeline, X, y, cv=2, scoring="roc_auc").min() > 0.55
    grid = {"columns": ["region", None]}
    search = GridSearchCV(auto, grid, cv=2, scoring="roc_auc").fit(X, y)
    assert search.best_params_ == {"columns": None}
    found = permutation_importance(search, X, y, n_repeats=1, random_state=0).importances_mean
    assert found[0] == 0 < found.max()  # the identifier is not used


@pytest.mark.parametrize("labels", [["10", "9", "b"], [-1.0, 2.0, 10.0], [False, True]])
def test_probabilities_follow_the_sorted_classes(labels):
    rng = np.random.default_rng(0)
    codes = np.arange(90) % len(labels)
    X, y = rng.normal(codes[:, None], 0.1, (90, 2)), np.array(labels)[codes]
    auto = mato.AutoClassifier(**QUICK).fit(X, y)
    np.testing.assert_array_equal(auto.classes_[auto.predict_proba(X).argmax(axis=1)], y)
    assert auto.predict(X).dtype == y.dtype


def test_a_few_whole_numbers_stay_a_number_and_the_targets_name_may_be_taken():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"target": rng.normal(size=80)})
    y = (X["target"] + rng.normal(size=80)).round().to_numpy()
    auto = mato.AutoRegressor(models="linear").fit(X, y)
    assert auto.model_.task == "regression"
    assert auto.score(X, y) > 0.3


@pytest.mark.parametrize(("labels", "fault"), [(["Yes", "yes"], "as one"), (["NA", "EU"], "blank")])
def test_labels_that_train_would_lose_are_refused(labels, fault):
    with pytest.raises(mato.MatoError, match=fault):
        mato.AutoClassifier().fit(np.arange(20.0)[:, None], labels * 10)
