from itertools import permutations

import numpy as np
import pytest
from sklearn import metrics as theirs

from mato import metrics


def test_tied_scores_are_taken_together():
    assert metrics.average_precision_score([1] + [0] * 9, [0.5] * 10) == pytest.approx(0.1)
    for order in map(list, permutations(range(5))):
        y, scores = np.array([0, 0, 1, 1, 0])[order], np.array([0.8, 0.8, 0.8, 0.2, 0.2])[order]
        assert metrics.average_precision_score(y, scores) == pytest.approx(11 / 30)
        assert metrics.precision_at_k(y, scores, 1) == pytest.approx(1 / 3)
        assert metrics.recall_at_k(y, scores, 4) == pytest.approx(3 / 4)
        assert metrics.lift_at_k(y, scores, 3) == pytest.approx((1 / 3) / (2 / 5))


@pytest.mark.parametrize("seed", range(20))
def test_agrees_with_scikit_learn_under_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    y = np.append(rng.integers(0, 2, 60), [0, 1])
    scores = rng.uniform(0.06, 0.94, 62).round(1 + seed % 3)
    options = {"sample_weight": rng.uniform(0.1, 3, 62) if seed % 2 else None}
    for name in ("average_precision_score", "roc_auc_score", "log_loss", "precision_recall_curve"):
        ours, expected = (getattr(m, name)(y, scores, **options) for m in (metrics, theirs))
        np.testing.assert_allclose(
            np.hstack([ours] if np.isscalar(ours) else ours),
            np.hstack([expected] if np.isscalar(expected) else expected),
        )
    expected = theirs.roc_curve(y, scores, drop_intermediate=False, **options)
    np.testing.assert_allclose(metrics.roc_curve(y, scores, **options), expected)
    for name in (
        "precision_score",
        "recall_score",
        "f1_score",
        "accuracy_score",
        "confusion_matrix",
    ):
        ours, expected = (getattr(m, name)(y, scores > 0.5, **options) for m in (metrics, theirs))
        np.testing.assert_allclose(ours, expected)


@pytest.mark.parametrize("average", [None, "macro", "micro", "weighted"])
def test_averages_over_many_classes(average):
    y, predicted = np.random.default_rng(0).choice(list("abc"), size=(2, 50))
    expected = theirs.f1_score(y, predicted, average=average)
    np.testing.assert_allclose(metrics.f1_score(y, predicted, average=average), expected)


def test_a_weight_at_k_is_a_repeated_row():
    y, scores, times = np.array([1, 0, 1, 0]), np.array([0.9, 0.7, 0.7, 0.1]), [2, 3, 1, 0]
    for k in range(1, 8):
        repeated = metrics.precision_at_k(y.repeat(times), scores.repeat(times), k)
        assert metrics.precision_at_k(y, scores, k, sample_weight=times) == pytest.approx(repeated)


@pytest.mark.parametrize(
    ("y", "scores", "message"),
    [
        (["no", "yes"], [0.1, 0.9], "pos_label"),
        ([1, 2], [0.1, 0.9], "pos_label"),
        ([0, 1, 2], [0.1, 0.2, 0.3], "two labels"),
        ([0, 1], [0.1, np.nan], "NaN"),
        ([0, 1], [0.1], "one value for each row"),
    ],
)
def test_bad_input_is_named(y, scores, message):
    with pytest.raises(ValueError, match=message):
        metrics.average_precision_score(y, scores)


@pytest.mark.parametrize("name", ["precision_score", "recall_score", "f1_score"])
@pytest.mark.parametrize("average", [None, "macro", "weighted", "micro"])
@pytest.mark.parametrize("labels", [None, [3, 1], [9, 0, 4]])
@pytest.mark.parametrize("zero_division", [0, 1])
def test_chosen_labels_and_zero_division(name, average, labels, zero_division):
    y_true, y_pred = [0, 1, 1, 3, 3, 4, 0], [0, 1, 3, 3, 2, 1, 1]
    options = {"average": average, "labels": labels, "zero_division": zero_division}
    expected = getattr(theirs, name)(y_true, y_pred, **options)
    assert getattr(metrics, name)(y_true, y_pred, **options) == pytest.approx(expected)
