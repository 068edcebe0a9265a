import numpy as np
import pytest

from mato import MatoError, bayes_update


def test_a_rare_condition_and_a_good_test():
    assert bayes_update(0.03, 0.97, 0.02) == pytest.approx(0.6, abs=1e-12)


def test_two_updates_are_one_with_the_product():
    twice = bayes_update(bayes_update(0.2, 0.9, 0.3), 0.5, 0.1)
    assert twice == pytest.approx(bayes_update(0.2, 0.45, 0.03))


def test_arrays_certainty_and_tiny_likelihoods():
    np.testing.assert_allclose(bayes_update([0, 0.5, 1], 0.3, 0.1), [0, 0.75, 1])
    assert bayes_update(1e-30, 1e-300, 1e-300) == pytest.approx(1e-30, abs=0)


@pytest.mark.parametrize(
    "arguments", [(3, 0.9, 0.1), (np.nan, 1, 1), (0.5, -1, 1), (0.5, 0, 0), (1, 0, 0.5)]
)
def test_impossible_input_is_refused(arguments):
    with pytest.raises(MatoError):
        bayes_update(*arguments)
