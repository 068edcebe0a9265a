"""Sequential minimal optimisation of a two-class support vector machine's dual problem:

    maximise y·β − ½ βᵀKβ   subject to   Σβ = 0,   lower ≤ β ≤ upper,

where y = ±1, and βᵢ lies between 0 and yᵢCᵢ. The gradient is g = y − Kβ. At the optimum no βᵢ
that can rise has a larger gradient than any βⱼ that can fall; the largest such excess is the gap.

Each round takes a working set of the worst violators, improves it pair by pair on its own small
block of K, and then updates every gradient with one matrix product.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints
from mato.core.jit import kernel
from mato.learners.svm.kernel_matrix import KernelMatrix, StoredKernelMatrix

_WORKING_SET = 384  # its block of K stays in the second-level cache
_SMALL_PROBLEM = 2048  # a problem of no more rows is its own working set
_ROUNDS_BEFORE_SHRINKING = 4
_INDEX_MASK = _SMALL_PROBLEM - 1  # all ones, and covers any row of a working set

# A problem's state is one array with these four rows, so that some rows of it are one index away.
_BETA, _GRADIENT, _LOWER, _UPPER = range(4)


class Solution(NamedTuple):
    beta: Floats
    intercept: float
    steps: int
    converged: bool


def solve(
    gram: KernelMatrix, bounds: Floats, tol: float, max_steps: int, shrinking: bool
) -> Solution:
    """`bounds` is yᵢCᵢ: never 0, and of both signs."""
    state = _start(bounds)
    solver = _Solver(tol, max_steps, shrinking)
    solver.improve(gram, state)
    rising, falling = _extremes(state)
    intercept = _intercept(state, rising, falling)
    return Solution(state[_BETA], intercept, max_steps - solver.steps_left, rising - falling < tol)


@dataclass
class _Solver:
    tol: float
    steps_left: int
    shrinking: bool

    def improve(self, gram: KernelMatrix, state: Floats) -> None:
        """Close the gap among these rows."""
        count = state.shape[1]
        whole = gram.block(np.arange(count)) if count <= _SMALL_PROBLEM else None
        gram = gram if whole is None else StoredKernelMatrix(whole)
        working, rounds = np.empty(0, np.int64), 0
        while self.steps_left > 0:
            threads.checkpoint()
            rising, falling = _extremes(state)
            if not rising - falling >= self.tol:
                return
            rounds += 1
            if self.shrinking and gram.shrinks_well and rounds % _ROUNDS_BEFORE_SHRINKING == 0:
                is_active = _active(state, rising, falling)
                if 2 * np.count_nonzero(is_active) < count:
                    self._improve_shrunk(gram, state, is_active)
                    continue
            steps_before = self.steps_left
            if whole is None:
                working = _working_set(state, working, rising, falling)
                self._round(gram, state, working, rising - falling)
            else:
                self._improve_block(whole, state, self.tol, max(count, 1000))
            if self.steps_left == steps_before:
                return  # rounding error hides what is left of the gap

    def _round(self, gram: KernelMatrix, state: Floats, working: Ints, gap: float) -> None:
        local = state.take(working, axis=1)
        # The other rows will move the target, so precision here would be wasted.
        tol = max(self.tol / 2, gap / 10)
        self._improve_block(gram.block(working), local, tol, 20 * _WORKING_SET)
        steps = local[_BETA] - state[_BETA, working]
        moved = np.flatnonzero(steps)
        state[_BETA, working] = local[_BETA]
        state[_GRADIENT] -= gram.times(working[moved], steps[moved])

    def _improve_shrunk(self, gram: KernelMatrix, state: Floats, is_active: Array) -> None:
        """Solve without the rows that look settled, then bring their gradients up to date."""
        active, inactive = np.flatnonzero(is_active), np.flatnonzero(~is_active)
        local = state.take(active, axis=1)
        self.improve(gram.subset(active), local)
        steps = local[_BETA] - state[_BETA, active]
        moved = np.flatnonzero(steps)
        state[:, active] = local
        state[_GRADIENT, inactive] -= gram.times(active[moved], steps[moved], inactive)

    def _improve_block(self, block: Array, state: Floats, tol: float, most: int) -> None:
        self.steps_left -= _step_pairs(block, state, tol, min(most, self.steps_left))


@kernel
def _start(bounds: Floats) -> Floats:
    state = np.zeros((4, len(bounds)))
    for i in range(len(bounds)):
        state[_GRADIENT, i] = 1 if bounds[i] > 0 else -1
        state[_UPPER if bounds[i] > 0 else _LOWER, i] = bounds[i]
    return state


@kernel(reorder=True)
def _sortable(value: float) -> Any:
    """An integer in the same order as `value`: a maximum of floats would not vectorise."""
    bits = np.float64(value).view(np.int64)
    return bits ^ ((bits >> 63) & 0x7FFF_FFFF_FFFF_FFFF)


@kernel(reorder=True)
def _step_pairs(block: Array, state: Floats, tol: float, most: int) -> int:
    """Move weight from one row j to another i, until the gap is under `tol`. Counts the steps.

    i has the largest gradient of those that can rise. A step of δ gains δ·slope − ½δ²·curvature,
    with slope gᵢ − gⱼ and curvature Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ, so j has the largest slope²/curvature.
    A candidate's index is kept in the low bits of its score, which makes each search one maximum.
    """
    beta, gradient, lower, upper = state[_BETA], state[_GRADIENT], state[_LOWER], state[_UPPER]
    count = len(beta)
    diagonal = np.empty(count)
    for t in range(count):
        diagonal[t] = block[t, t]
    i, j, step = 0, 0, 0.0
    for taken in range(most + 1):
        row_i, row_j, best = block[i], block[j], _sortable(-np.inf)
        for t in range(count):
            value = gradient[t] - step * (np.float64(row_i[t]) - row_j[t])
            gradient[t] = value
            best = max(best, _sortable(value if beta[t] < upper[t] else -np.inf) & ~_INDEX_MASK | t)
        i = best & _INDEX_MASK
        row_i, top, own, best, gap = block[i], gradient[i], diagonal[i], 0, 0
        for t in range(count):
            slope = top - gradient[t]
            slope = slope if (beta[t] > lower[t]) & (slope > 0) else 0.0
            curvature = max(own + diagonal[t] - 2.0 * row_i[t], 1e-12)
            best = max(best, _sortable(slope * slope / curvature) & ~_INDEX_MASK | t)
            gap = max(gap, _sortable(slope))
        if taken == most or gap < _sortable(tol) or beta[i] >= upper[i]:
            return taken
        j = best & _INDEX_MASK
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        curvature = max(own + diagonal[j] - 2.0 * row_i[j], 1e-12)
        step = min((top - gradient[j]) / curvature, room_i, room_j)
        beta[i] = upper[i] if step == room_i else beta[i] + step
        beta[j] = lower[j] if step == room_j else beta[j] - step
    return most


@kernel
def _extremes(state: Floats) -> tuple[float, float]:
    """The largest gradient of a row that can rise, and the least of one that can fall."""
    rising, falling = -np.inf, np.inf
    for t in range(state.shape[1]):
        beta, gradient = state[_BETA, t], state[_GRADIENT, t]
        rising = max(rising, gradient if beta < state[_UPPER, t] else -np.inf)
        falling = min(falling, gradient if beta > state[_LOWER, t] else np.inf)
    return rising, falling


def _active(state: Floats, rising: float, falling: float) -> Array:
    """The rows that could gain from a step with some other row."""
    beta, gradient, lower, upper = state
    return ((beta < upper) & (gradient >= falling)) | ((beta > lower) & (gradient <= rising))


def _working_set(state: Floats, previous: Ints, rising: float, falling: float) -> Ints:
    """The worst violators in each direction, then the newest of the last set that are still free.

    Keeping some stops the rounds from undoing one another.
    """
    beta, gradient, lower, upper = state
    kept = previous[(lower[previous] < beta[previous]) & (beta[previous] < upper[previous])]
    kept = kept[: _WORKING_SET // 2]
    each = (_WORKING_SET - len(kept)) // 2
    violations = _violations(state, kept, rising, falling)
    violations.partition(-each, axis=1)
    return _merged(violations[:, -each:].ravel(), kept, len(gradient))


@kernel(reorder=True)
def _violations(state: Floats, kept: Ints, rising: float, falling: float) -> Ints:
    """Upwards and downwards: the violation in the high half of an integer, the row in the low."""
    violations = np.empty((2, state.shape[1]), np.int64)
    for t in range(state.shape[1]):
        beta, gradient = state[_BETA, t], state[_GRADIENT, t]
        up = gradient - falling if beta < state[_UPPER, t] else 0.0
        down = rising - gradient if beta > state[_LOWER, t] else 0.0
        violations[0, t] = _sortable(max(up, 0.0)) >> 32 << 32 | t
        violations[1, t] = _sortable(max(down, 0.0)) >> 32 << 32 | t
    for t in kept:
        violations[0, t] = violations[1, t] = t
    return violations


@kernel
def _merged(worst: Ints, kept: Ints, count: int) -> Ints:
    working, size = np.empty(len(worst) + len(kept), np.int64), 0
    chosen = np.zeros(count, np.bool_)
    for word in worst:
        row = word & 0xFFFF_FFFF
        if word >> 32 and not chosen[row]:
            working[size], chosen[row] = row, True
            size += 1
    for row in kept:
        working[size] = row
        size += 1
    return working[:size]


@kernel
def _intercept(state: Floats, rising: float, falling: float) -> float:
    """A free row lies on its margin, so its gradient is b. With none, b is anywhere in a range."""
    total, free = 0.0, 0
    for t in range(state.shape[1]):
        if state[_LOWER, t] < state[_BETA, t] < state[_UPPER, t]:
            total, free = total + state[_GRADIENT, t], free + 1
    return total / free if free else (rising + falling) / 2
