import numpy as np
import pytest

from mato.features.events.population import Population


def test_the_parameters_and_expectations_of_simulated_entities_are_recovered():
    rng, count, horizon = np.random.default_rng(0), 4000, 90
    rate, leaving = rng.gamma(0.8, 1 / 30, count), rng.beta(1, 6, count)
    tenure = rng.uniform(300, 700, count)
    times = (rng.exponential(1, (count, 400)) / rate[:, None]).cumsum(axis=1)
    times[np.arange(1, 401) >= rng.geometric(leaving)[:, None]] = np.inf
    before = times < tenure[:, None]
    history = before.sum(axis=1).astype(float), np.where(before, times, 0).max(axis=1), tenure
    found = Population.fit(*history, np.empty(0))
    assert (found.r, found.alpha) == pytest.approx((0.8, 30), rel=0.2)
    assert found.a / (found.a + found.b) == pytest.approx(1 / 7, rel=0.2)
    later = (times < tenure[:, None] + horizon).sum(axis=1) - history[0]
    assert found.expected(*history, horizon).sum() == pytest.approx(later.sum(), rel=0.08)
