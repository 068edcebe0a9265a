from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from mato.core import threads
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.learners.network import fitting
from mato.learners.network.fitting import NetworkSettings, fit_network

SMALL = NetworkSettings(hidden_layer_sizes=(32, 32), n_networks=2, max_steps=600)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit(X, y, classes=0, weights=None, settings=SMALL, seed=0):
    X = X if isinstance(X, Matrix) else Matrix.of(X)
    record = fit_network(X, y.astype(np.int32) if classes else y, weights, classes, settings, seed)
    record.check(X.width)
    return record


def test_it_learns_xor_among_useless_columns(rng):
    X = rng.normal(size=(1500, 6))
    y = X[:, 0] * X[:, 1] > 0
    margins = fit(X[:1000], y[:1000], 2).margins(Matrix.of(X[1000:]))
    assert np.mean((margins[:, 0] > 0) == y[1000:]) > 0.93


def test_it_learns_a_smooth_surface_in_any_units(rng):
    X = rng.uniform(-2, 2, (1500, 2))
    y = 5e8 + 1e6 * np.sin(2 * X[:, 0]) * np.cos(X[:, 1])
    X = X * [1e-6, 1e9] + [1, 0]
    errors = fit(X[:1000], y[:1000]).margins(Matrix.of(X[1000:]))[:, 0] - y[1000:]
    assert np.sqrt(np.mean(errors**2)) < 0.1 * y.std()


def test_it_learns_many_classes_and_gives_an_absent_one_little(rng):
    centres, y = 3 * rng.normal(size=(12, 8)), rng.integers(12, size=1500)
    X = centres[y] + rng.normal(size=(1500, 8))
    margins = fit(X[:1000], y[:1000], 13).margins(Matrix.of(X[1000:]))
    assert np.mean(margins.argmax(axis=1) == y[1000:]) > 0.9
    assert (margins.max(axis=1) - margins[:, 12]).mean() > 4


def test_it_does_not_memorise_noise(rng):
    X, y = rng.normal(size=(3000, 20)), rng.integers(2, size=3000)
    margins = fit(X[:500], y[:500], 2, settings=NetworkSettings()).margins(Matrix.of(X[500:]))
    assert np.logaddexp(0, -(2 * y[500:] - 1) * margins[:, 0]).mean() < 1.08 * np.log(2)


def test_weights_count_as_repeats_and_a_weight_of_zero_as_absence(rng):
    X, y = rng.integers(2, size=(2000, 1)).astype(float), np.arange(2000) % 2
    weights = 1.0 + 3 * y
    record = fit(X, y, 2, weights)
    assert expit(record.margins(Matrix.of(X))).mean() == pytest.approx(0.8, abs=0.04)
    padded = fit(np.r_[X, X + 9], np.r_[y, 1 - y], 2, np.r_[weights, 0 * y])
    assert np.array_equal(padded.margins(Matrix.of(X)), record.margins(Matrix.of(X)))


def test_only_the_seed_decides_the_result(rng):
    X, y = Matrix.of(rng.normal(size=(600, 5))), rng.integers(3, size=600)
    found = []
    for count, seed in (1, 0), (3, 0), (3, 1):
        with threads.limit(count):
            found.append(fit(X, y, 3, seed=seed).margins(X))
    assert np.array_equal(found[0], found[1])
    assert not np.array_equal(found[0], found[2])


def test_of_a_wide_table_it_reads_the_features_that_matter(rng):
    dense, words = rng.normal(size=(900, 400)), rng.random((900, 2000)) < 0.02
    words[:, -1] = rng.random(900) < 0.5
    X, y = Matrix.beside(dense, sparse.csr_array(words * 1.0)), dense[:, -1] + 2 * words[:, -1]
    record = fit(X[:700], y[:700])
    assert len(record.features) <= 300
    assert {399, 2399} <= set(record.features)
    assert np.corrcoef(record.margins(X[700:])[:, 0], y[700:])[0, 1] > 0.8


def test_a_large_table_is_sampled_throughout(rng, monkeypatch):
    monkeypatch.setattr(fitting, "_MOST_CELLS", 500)
    X = np.linspace(-1, 1, 30_000)[:, None]
    assert abs(fit(X, X[:, 0] ** 2).margins(Matrix.of(X)) - X**2).mean() < 0.03


@pytest.mark.parametrize("rows", [2, 3, 9])
@pytest.mark.parametrize("classes", [0, 2])
def test_a_handful_of_rows_is_enough(rng, rows, classes):
    X, y = rng.normal(size=(rows, 2)), np.arange(rows) % 2.0
    assert np.isfinite(fit(X, y, classes).margins(Matrix.of(X))).all()


def test_constant_features_give_the_mean():
    X, y = Matrix.of(np.ones((10, 2))), np.arange(10.0)
    record = fit(X, y)
    base, parts = record.explain(X, np.zeros(10, np.int32))
    assert record.margins(X)[:, 0].tolist() == base.tolist() == [4.5] * 10
    assert parts.nnz == 0


def test_divergence_is_an_error(rng):
    X = rng.normal(size=(100, 2))
    with pytest.raises(MatoError, match="diverged"):
        fit(X, X[:, 0], settings=replace(SMALL, learning_rate_init=1e6))


def test_a_failure_on_another_thread_ends_training(rng):
    X, endless = rng.normal(size=(100, 2)), replace(SMALL, max_steps=10**9)

    def task(fails):
        if fails:
            raise KeyboardInterrupt
        fit(X, X[:, 0], settings=endless)

    with pytest.MonkeyPatch.context() as patch, threads.limit(2), pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting, "_PATIENCE", np.inf)
        threads.run(task, [False, True])
