"""How sharply ½Σ s·z² bends, which decides how large a step of descent may be.

A step of rate η multiplies the error along an eigenvector of XᵀSX by 1 − ηλ. So a rate of
1/λ for the largest λ never overshoots, and a rate above 2/λ diverges.
"""

import numpy as np

from mato.core.arrays import Array, Floats, Ints, Ints32
from mato.core.jit import kernel
from mato.core.rows import Block, Rows
from mato.learners.linear.sweep import UNLABELLED, sweep

_POWER_ROUNDS = 12


def summed_update(
    block: Block, activation: int, weights: Floats, intercept: bool
) -> tuple[float, Floats]:
    """The cost of a block, and Σ s·(y − φ(z))·x: the cost's gradient, negated."""
    update = np.zeros_like(weights)
    order = np.arange(len(block.X), dtype=np.uint32)
    return sweep(block, order, activation, weights, update, batch=4, intercept=intercept), update


def of_all_rows(rows: Rows, intercept: bool) -> float:
    """The largest eigenvalue of XᵀSX, from below, by power iteration."""
    direction = np.random.default_rng(0).uniform(0.5, 1.5, (1, rows.width + 1))
    direction[0, -1] *= intercept
    length, estimate = float(np.linalg.norm(direction)), 0.0
    for _ in range(_POWER_ROUNDS):
        _, direction = rows.reduce(summed_update, UNLABELLED, direction / length, intercept)
        length = float(np.linalg.norm(direction))
        if not 1.02 * estimate < length < np.inf:
            break
        estimate = length
    return length


def of_one_row(rows: Rows, intercept: bool) -> float:
    """The largest s·‖x‖². A batch of b rows bends at most b times as sharply."""
    return rows.reduce(_longest_row, intercept, merge=max)


def _longest_row(block: Block, intercept: bool) -> float:
    return _longest(*block.X.arrays, block.weights, float(intercept))


@kernel(reorder=True)
def _longest(
    dense: Array, indptr: Ints, indices: Ints32, data: Array, weights: Floats, constant: float
) -> float:
    longest = 0.0
    for row in range(len(dense)):
        squares = constant
        for j in range(dense.shape[1]):
            squares += np.float64(dense[row, j]) ** 2
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            squares += np.float64(data[entry]) ** 2
        longest = max(longest, weights[row] * squares)
    return longest
