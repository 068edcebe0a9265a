import numpy as np
import pytest
from msgspec.structs import replace
from scipy import sparse

from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.learners.network.fitting import NetworkSettings, fit_network

ROWS = 600


@pytest.fixture(scope="module", params=[0, 2, 3])
def fitted(request):
    """Features 0 and 5 decide the target, and 1 is constant."""
    rng, classes = np.random.default_rng(0), request.param
    dense, flags = rng.normal(size=(ROWS, 4)), rng.random((ROWS, 3)) < 0.4
    dense[:, 1] = 7
    X, y = Matrix.beside(dense, sparse.csr_array(flags * 1.0)), dense[:, 0] + 2 * flags[:, 1]
    y = np.digitize(y, [0.5, 1.5][: classes - 1]).astype(np.int32) if classes else y
    return fit_network(X, y, None, classes, NetworkSettings((16, 8), 2, max_steps=400), 0), X


def test_a_row_scores_the_same_alone(fitted):
    record, X = fitted
    alone = np.vstack([record.margins(X[row : row + 1]) for row in range(0, ROWS, 50)])
    assert alone == pytest.approx(record.margins(X)[::50], abs=1e-11)
    assert record.margins(X[:0]).shape == (0, record.outputs)


def test_contributions_add_up_and_go_to_the_features_that_matter(fitted):
    record, X = fitted
    output = np.arange(ROWS, dtype=np.int32) % record.outputs
    base, parts = record.explain(X, output)
    margins = record.margins(X)[np.arange(ROWS), output]
    assert base + parts.sum(axis=1) == pytest.approx(margins, abs=1e-10)
    sizes = abs(parts).sum(axis=0)
    assert set(np.argsort(sizes)[-2:]) == {0, 5}
    assert sizes[1] == 0


def test_the_average_row_has_no_contributions(fitted):
    record, X = fitted
    row, unsquashed = (
        np.zeros((1, X.width)),
        record.reference / np.sqrt(1 - record.reference**2 / 9),
    )
    row[0, record.features] = record.centre + record.scale * unsquashed
    assert row[0, record.features] == pytest.approx(
        X.all_dense().mean(axis=0)[record.features], abs=0.05
    )
    assert abs(record.explain(Matrix.of(row), np.zeros(1, np.int32)).parts).max() < 1e-9


def test_extreme_inputs_give_ordinary_margins(fitted):
    record, X = fitted
    extreme = Matrix.of(np.outer([1e308, -1e308, np.inf, np.nan, 5e-324], np.ones(X.width)))
    assert abs(record.margins(extreme)).max() < 1e4
    assert np.isfinite(record.explain(extreme, np.zeros(5, np.int32)).parts.data).all()


def test_a_damaged_record_is_refused(fitted):
    record, X = fitted
    record.check(X.width)
    first = record.members[0]
    members = [
        replace(first, waves=first.waves[0]),
        replace(first, waves=first.waves[1:]),
        replace(first, waves=first.waves[:, :, :2]),
        replace(first, waves=np.tile(first.waves, (9, 1, 1))),
        replace(first, waves=first.waves * np.nan),
        replace(first, weights=(), biases=()),
        replace(first, weights=first.weights[:-1]),
        replace(first, weights=first.weights[:-1], biases=first.biases[:-1]),
        replace(first, weights=tuple(matrix.T for matrix in first.weights)),
        replace(first, biases=tuple(bias[:, None] for bias in first.biases)),
        replace(first, biases=tuple(bias + np.inf for bias in first.biases)),
    ]
    damages = [
        *({"members": (first, member)} for member in members),
        {"members": ()},
        {"features": record.features + 1},
        {"features": record.features - 1},
        {"features": record.features * 0},
        {"centre": record.centre[1:]},
        {"scale": record.scale * 0},
        {"reference": record.reference + 1e300},
        {"offset": np.zeros(7)},
        {"offset": record.offset[None]},
        {"spread": np.nan},
    ]
    for damage in damages:
        with pytest.raises(MatoError):
            replace(record, **damage).check(X.width)
