import numpy as np
import pytest

from mato.evaluation.bias_variance import Holdout, ModelPredictions, best_rival, compare, more_rows


def holdout_of(observed, truth=None, groups=None):
    rows = len(observed)
    return Holdout(observed, np.ones(rows), np.arange(rows) if groups is None else groups, truth)


def test_a_worked_example():
    parts = holdout_of(np.array([[1.0]])).decompose(np.array([2.0, 4.0]).reshape(2, 1, 1))
    assert parts.parts == {"bias² + noise": 4.0, "variance": 1.0}
    assert (parts.total, parts.bias, parts.noise) == (5.0, None, None)


@pytest.mark.parametrize("outputs", [1, 5])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_parts_sum_to_the_weighted_squared_error(outputs, offset):
    rng = np.random.default_rng(0)
    observed, weights = rng.normal(offset, 1, (50, outputs)), rng.random(50)
    predictions = rng.normal(offset, 1, (20, 50, outputs))
    direct = np.average(((predictions - observed) ** 2).sum(axis=2).mean(axis=0), weights=weights)
    parts = Holdout(observed, weights, np.arange(50)).decompose(predictions)
    assert abs(sum(parts.parts.values()) - direct) < 1e-12


def test_a_known_truth_parts_bias_from_noise():
    holdout = holdout_of(np.array([[3.0], [-3.0]]), np.zeros((2, 1)))
    predictions = np.array([[1.0, 1.0], [3.0, 3.0]])[:, :, None]
    parts = holdout.decompose(predictions)
    assert (parts.bias, parts.noise, parts.variance, parts.bias_and_noise) == (4, 9, 1, 13)
    assert parts.total == holdout.error(predictions) == 14


def test_copies_are_no_further_evidence():
    before = np.random.default_rng(0).normal(size=(1, 30, 1))
    once = holdout_of(np.zeros((30, 1))).gain(before, 0 * before)
    copied = before.repeat(4, axis=1)
    again = holdout_of(np.zeros((120, 1)), groups=np.arange(30).repeat(4)).gain(copied, 0 * copied)
    assert again == pytest.approx(once)
    assert once.error == pytest.approx((before**2).std(ddof=1) / 30**0.5)


def predictions_with(offset, scatter, whole=None):
    misses = np.random.default_rng(1).normal(offset, scatter, (9, 200, 1))
    return ModelPredictions(
        misses[1:], misses[:1] if whole is None else np.full((1, 200, 1), whole)
    )


@pytest.mark.parametrize(
    ("own", "shows"),
    [(predictions_with(1, 0.1), "underfitting"), (predictions_with(0, 1), "overfitting")],
)
def test_a_better_forest_means_whichever_part_it_cut(own, shows):
    rival = compare(
        holdout_of(np.zeros((200, 1))), own, predictions_with(0, 0.1), "forest", "", 1.0
    )
    assert best_rival([rival]).shows == shows


def test_a_gain_must_matter_and_must_outlast_the_resampling():
    holdout = holdout_of(np.zeros((200, 1)))
    slight = compare(
        holdout, predictions_with(1, 0), predictions_with(0.99, 0), "more flexible", "", 1.0
    )
    artefact = compare(
        holdout, predictions_with(0, 1, 0.1), predictions_with(0, 0.1, 0.2), "simpler", "", 1.0
    )
    assert best_rival([slight, artefact]) is None


def test_more_rows_help_while_the_error_falls():
    holdout = holdout_of(np.zeros((200, 1)))
    curves = {"yes": [3, 2, 1], "no": [3, 1, 1], "unclear": [1]}
    for answer, misses in curves.items():
        assert (
            more_rows(holdout, [predictions_with(miss, 0).whole for miss in misses], 1.0) == answer
        )


def test_a_few_huge_errors_do_not_hide_a_gain_on_every_row():
    holdout, other = holdout_of(np.zeros((200, 1))), predictions_with(0, 0.1)
    for offset, shows in ((1, "underfitting"), (0, None)):
        own = predictions_with(offset, 0.1)
        own.resampled[:, 0] = own.whole[:, 0] = 30
        rival = best_rival([compare(holdout, own, other, "forest", "", 10.0)])
        assert (rival and rival.shows) == shows
