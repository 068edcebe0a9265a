import numpy as np
import pytest
from scipy import optimize

from mato.stats.calibration import Mix, fit_mix, row_losses
from mato.stats.folds import stratified


@pytest.mark.parametrize("seed", range(10))
def test_folds_share_out_every_class_and_keep_tuning_rows_inside(seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, int(rng.integers(50, 20_000)), p=[0.8, 0.15, 0.05])
    folds = stratified(y, rng.permutation(len(y)), 5, seed)
    assert sorted(np.concatenate([fold.valid for fold in folds])) == list(range(len(y)))
    assert np.ptp([np.bincount(y[fold.valid], minlength=3) for fold in folds], axis=0).max() <= 1
    for fold in folds:
        assert len(fold.tune)
        assert not np.intersect1d(fold.train, fold.valid).size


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
        fit = weights @ row_losses(Mix(point[:3], point[3:]).apply(margins), y)
        return fit + 0.5 * stiffness @ (point[:3] - expected) ** 2 + 0.5 * point[3:] @ point[3:]

    bounds = [(0, None)] * 3 + [(None, None)] * outputs
    best = optimize.minimize(cost, np.zeros(3 + outputs), bounds=bounds)
    found = fit_mix(margins, y, weights, expected, stiffness)
    assert cost(np.concatenate(found)) < best.fun + 0.02
    assert found.weights[2] == 0
