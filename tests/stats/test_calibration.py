import numpy as np
import pytest
from scipy import optimize

from mato.stats.calibration import Stacker, fit_scale, fit_stacker, row_losses


@pytest.mark.parametrize("classes", [2, 4])
def test_a_mix_is_the_bounded_optimum_that_scipy_finds(classes):
    rng = np.random.default_rng(classes)
    outputs = 1 if classes == 2 else classes
    truth = rng.normal(size=(500, classes))
    y = (truth + rng.gumbel(size=truth.shape)).argmax(axis=1)
    signal = truth[:, 1:] - truth[:, :1] if classes == 2 else truth
    margins = np.array([30 * signal, signal, -signal]) + rng.normal(size=(3, 500, outputs)) * [
        [[20]],
        [[1]],
        [[1]],
    ]
    weights, expected, stiffness = rng.uniform(0.5, 2, 500), np.full(3, 1 / 3), np.full(3, 0.5)

    def cost(point):
        fit = weights @ row_losses(Stacker(point[:3], point[3:]).apply(margins), y)
        return fit + 0.5 * stiffness @ (point[:3] - expected) ** 2 + 0.5 * point[3:] @ point[3:]

    bounds = [(0, None)] * 3 + [(None, None)] * outputs
    best = optimize.minimize(cost, np.zeros(3 + outputs), bounds=bounds)
    found = fit_stacker(margins, y, weights, expected, stiffness)
    assert cost(np.concatenate(found)) < best.fun + 0.02
    assert found.weights[2] == 0


@pytest.mark.parametrize("margin", [1e-3, 1, 500])
def test_a_scale_turns_a_margin_into_the_log_odds_of_its_targets(margin):
    margins, targets = np.array([[margin], [-margin]]), np.array([[0.2, 0.8], [0.8, 0.2]])
    assert fit_scale(margins, targets, np.ones(2)) == pytest.approx(np.log(4) / margin, rel=1e-2)
