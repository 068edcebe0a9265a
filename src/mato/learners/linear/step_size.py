"""The curvature (Lipschitz constant) of ½Σ s·z², which bounds the learning rate.

A step of rate η multiplies the error along an eigenvector of XᵀSX by 1 − ηλ. So a rate of
1/λ for the largest λ never overshoots, and a rate above 2/λ diverges.
"""

import numpy as np

from mato.core.arrays import Floats
from mato.core.rows import Block, Rows
from mato.learners.linear.updates import UNLABELLED, run_epoch

_POWER_ITERATIONS = 12
_SETTLED = 1.02  # growth of the estimate below which another pass over the rows is not worth it


def negative_gradient(
    block: Block, activation: int, weights: Floats, intercept: bool
) -> tuple[float, Floats]:
    """The cost of a block, and Σ s·(y − φ(z))·x: the cost's gradient, negated."""
    update = np.zeros_like(weights)
    order = np.arange(len(block.X), dtype=np.uint32)
    return run_epoch(
        block, order, activation, weights, update, batch=4, intercept=intercept
    ), update


def largest_eigenvalue(rows: Rows, intercept: bool) -> float:
    """The largest eigenvalue of XᵀSX, from below, by power iteration."""
    direction = np.random.default_rng(0).uniform(0.5, 1.5, (1, rows.width + 1))
    direction[0, -1] *= intercept
    length, estimate = float(np.linalg.norm(direction)), 0.0
    for _ in range(_POWER_ITERATIONS):
        _, direction = rows.reduce(negative_gradient, UNLABELLED, direction / length, intercept)
        length = float(np.linalg.norm(direction))
        if not _SETTLED * estimate < length < np.inf:
            break
        estimate = length
    return length


def largest_squared_norm(block: Block, intercept: bool) -> float:
    """The largest s·‖x‖². The curvature of a batch of b rows is at most b times as much."""
    return float((block.weights * (block.X.squared_norms() + intercept)).max())
