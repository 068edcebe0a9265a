import numpy as np
import pytest
from scipy import special

from mato.learners.linear import losses
from mato.stats import links

SPREADS = [1e-9, 1, 30, 1e4]


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("outputs", [1, 3, 11])
def test_probabilities_and_their_loss_are_scipys(spread, outputs):
    rng = np.random.default_rng(0)
    margins = spread * rng.normal(size=(101, outputs))
    every = np.c_[np.zeros(101), margins] if outputs == 1 else margins
    expected = special.softmax(every, axis=1)
    assert links.probabilities(margins) == pytest.approx(expected, rel=1e-12, abs=1e-300)
    y, weights = rng.integers(every.shape[1], size=101), rng.random(101)
    found = (losses.logistic if outputs == 1 else losses.softmax)(margins, y, weights)
    logs = special.log_softmax(every, axis=1)[np.arange(101), y]
    assert found.total == pytest.approx(-weights @ logs, rel=1e-13)
    slopes = weights[:, None] * (expected - np.eye(every.shape[1])[y])
    assert found.gradient == pytest.approx(slopes[:, -outputs:], abs=1e-14)


def test_a_rows_probabilities_do_not_depend_on_the_other_rows():
    margins = np.random.default_rng(0).normal(size=(67, 3))
    for some in margins, margins[:, :1]:
        alone = np.vstack([links.probabilities(row[None]) for row in some])
        assert (links.probabilities(some) == alone).all()
