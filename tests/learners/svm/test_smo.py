import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from mato.learners.svm import smo
from mato.learners.svm.kernel_matrix import StoredKernelMatrix


def test_two_points_have_the_exact_answer():
    x = np.array([1.0, 3.0])
    solution = smo.solve(
        StoredKernelMatrix(np.outer(x, x)), np.array([-10.0, 10.0]), 1e-9, 100, True
    )
    assert solution.beta.tolist() == [-0.5, 0.5]
    assert (solution.intercept, solution.steps, solution.converged) == (-2, 1, True)


@pytest.mark.parametrize("seed", range(12))
def test_a_solution_meets_the_optimality_conditions(seed):
    rng = np.random.default_rng(seed)
    rows = [5, 60, 700, 2200][seed % 4]
    X = rng.normal(size=(rows, 3)).round(seed % 3)  # coarse rounding repeats rows
    y = np.where(X[:, 0] + rng.normal(size=rows) > 0.5, 1.0, -1.0)
    y[:2] = 1, -1
    limits, gram = 10 ** rng.uniform(-2, 1, rows), rbf_kernel(X, gamma=0.3)
    beta, intercept, _, converged = smo.solve(
        StoredKernelMatrix(gram), y * limits, 1e-5, 10**7, True
    )
    alpha, margins = y * beta, y * (gram @ beta + intercept)
    assert converged
    assert beta.sum() == pytest.approx(0, abs=1e-9)
    assert ((alpha >= 0) & (alpha <= limits)).all()
    assert (margins[alpha < limits] > 1 - 1e-5).all()
    assert (margins[alpha > 0] < 1 + 1e-5).all()
