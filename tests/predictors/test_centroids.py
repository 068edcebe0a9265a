import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.predictors.centroids import Centroids


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("width", [3, 300])
def test_near_ties_fall_as_the_exact_distances_say(seed, width):
    random = np.random.default_rng(seed)
    centres = random.normal(size=(7, width)) + random.choice([0, 1e3])
    centres[0] *= random.choice([1, 1e9])
    a, b = random.integers(1, 7, (2, 400))
    noise = random.normal(size=(400, width)) * 10.0 ** random.integers(-8, 1, (400, 1))
    X = (centres[a] + centres[b]) / 2 + noise
    X[::9, 1] = 0
    dense = random.choice([0, 1, width])
    matrix, exact = Matrix.beside(X[:, :dense], sparse.csr_array(X[:, dense:])), cdist(X, centres)
    record = Centroids(centres)
    chosen = exact[np.arange(400), record.nearest(matrix)]
    np.testing.assert_allclose(chosen, exact.min(axis=1), rtol=1e-13)
    np.testing.assert_allclose(record.distances(matrix), exact, rtol=1e-9, atol=1e-10)


def nearest(centres, X, spare):
    """Spare columns of zeros turn a narrow search into a wide one."""
    centres, X = (np.pad(np.array(each, float), [(0, 0), (0, spare)]) for each in (centres, X))
    return Centroids(centres).nearest(Matrix.of(X)).tolist()


@pytest.mark.parametrize("spare", [0, 20])
def test_a_tie_goes_to_the_first_centre(spare):
    assert nearest([[5], [2], [0], [2]], [[1], [2], [3.5]], spare) == [1, 1, 0]


@pytest.mark.parametrize("spare", [0, 20])
def test_a_row_beyond_float32_is_measured_exactly(spare):
    centres = [[0, 0], [1e-20, 0], [1e30, 1e30], [0, 1e-20]]
    assert nearest(centres, [[1e-20, 0], [0, 2e-20], [1e40, 1e40]], spare) == [1, 3, 2]


@pytest.mark.parametrize("centres", [np.ones((2, 3)), np.ones((0, 2)), np.ones(2), [[np.nan, 0]]])
def test_check_refuses_centres_that_cannot_be_scored(centres):
    Centroids(np.ones((3, 2))).check(2)
    with pytest.raises(MatoError):
        Centroids(np.array(centres)).check(2)
