import numpy as np
import pytest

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
