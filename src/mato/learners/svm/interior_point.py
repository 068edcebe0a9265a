"""An interior-point method for the hinge loss, whose corner makes coordinate descent slow.

With t = ±1, the optimum has weights w = Σ αᵢtᵢxᵢ, where each α lies between 0 and its row's C.
Each bound has a slack, α or C − α, and a Lagrange multiplier: the row's surplus margin for the
lower bound, and its loss for the upper. Their difference is t·z − 1, and at the optimum
slack × multiplier = 0.

Newton's method solves these equations with slack × multiplier = μ instead, and lowers μ as it
goes (Mehrotra's predictor-corrector). A step costs one weighted Gram matrix, and twenty or so are
enough however the features are scaled.
"""

from typing import NamedTuple

import numpy as np

from mato.core import threads
from mato.core.arrays import Flags, Floats, Ints32, sealed
from mato.core.jit import kernel
from mato.core.matrix import Matrix
from mato.core.rows import Block, LocalRows
from mato.learners.linear.newton import Fit
from mato.learners.linear.objective import by_coefficients, centre_of
from mato.learners.linear.penalty import Penalty, Solve
from mato.stats.moments import Scatter, block_scatter

_SIDES = np.array([[1.0], [-1.0]])  # how the two slacks change as α rises
_STEP_FRACTION = 0.995  # of the way to the boundary, so that slacks and multipliers stay positive


def fit_hinge(
    X: Matrix,
    y: Ints32,
    row_C: Floats,
    classes: int,
    *,
    constant: float,
    tol: float,
    max_iter: int,
) -> Fit:
    """Each class against the rest. Stop when the duality gap is under `tol` of the objective.

    The intercept is the weight of a `constant` feature, if that is not 0.
    """
    if not (counted := row_C > 0).all():
        X, y, row_C = X[counted], y[counted], row_C[counted]
    rows = LocalRows(X, y, row_C)
    centre = centre_of(rows, None) if constant else np.zeros(X.width)
    penalty = Penalty(1.0, bool(constant), centre, constant and constant**-2.0)

    def fit(label: int) -> tuple[Floats, int, bool]:
        return _Solver(rows, y == label, penalty).fit(tol, max_iter)

    with threads.single_blas():
        fits = threads.run(fit, [1] if classes == 2 else range(classes))
    coefficients, steps, converged = zip(*fits, strict=True)
    return Fit(penalty.record(np.hstack(coefficients)), max(steps), all(converged))


class _Step(NamedTuple):
    coefficients: Floats
    violation: Floats
    slack: Floats
    multiplier: Floats


class _Solver:
    def __init__(self, rows: LocalRows, is_positive: Flags, penalty: Penalty) -> None:
        self.rows, self.signs, self.penalty = rows, 2.0 * is_positive - 1, penalty
        self.coefficients = np.zeros((rows.width + 1, 1))
        self.violation = np.ones(rows.count)  # 1 − t·z
        self.slack = np.vstack([rows.weights / 2] * 2)  # α, and C − α
        self.multiplier = np.ones((2, rows.count)) + np.array([[0], [1]])

    def fit(self, tol: float, max_iter: int) -> tuple[Floats, int, bool]:
        for iteration in range(max_iter):
            threads.checkpoint()
            gap = np.vdot(self.slack, self.multiplier)
            objective = self.rows.weights @ np.maximum(self.violation, 0)
            objective += np.vdot(self.coefficients, self.penalty.times(self.coefficients)) / 2
            # Far from zero, columns may leave the dual too rough to confirm a tiny gap.
            if gap <= tol * objective and (
                objective - self._dual() <= tol * objective or gap <= 1e-6 * tol * objective
            ):
                return self.coefficients, iteration, True
            self._advance(gap)
        return self.coefficients, max_iter, False

    def _advance(self, gap: float) -> None:
        curvature = 1 / (self.multiplier / self.slack).sum(axis=0)
        scatter = self.rows.reduce(_scatter, sealed(curvature), merge=Scatter.merge)
        solve = self.penalty.cholesky_solver([scatter])
        predictor = self._newton_step(np.zeros_like(self.slack), curvature, solve)
        length = min(1.0, self._longest_step(predictor))
        slack = self.slack + length * predictor.slack
        centring = (np.vdot(slack, self.multiplier + length * predictor.multiplier) / gap) ** 3
        target = centring * gap / slack.size - predictor.slack * predictor.multiplier
        corrected = self._newton_step(target, curvature, solve)
        length = min(1.0, _STEP_FRACTION * self._longest_step(corrected))
        for name, change in corrected._asdict().items():
            setattr(self, name, getattr(self, name) + length * change)

    def _newton_step(self, target: Floats, curvature: Floats, solve: Solve) -> _Step:
        """The step to slack × multiplier = target. Eliminating α leaves one unknown a weight."""
        scaled_target = target / self.slack
        right_side = curvature * (self.violation + scaled_target[0] - scaled_target[1])
        step = solve(self._sum(right_side + self.slack[0]) - self.penalty.times(self.coefficients))
        gain = self.signs * self.penalty.record(step).margins(self.rows.X)[:, 0]
        slack = _SIDES * (right_side - curvature * gain)
        return _Step(step, -gain, slack, scaled_target - self.multiplier * (1 + slack / self.slack))

    def _longest_step(self, step: _Step) -> float:
        by_slack = _steps_to_zero(self.slack, step.slack)
        return min(by_slack, _steps_to_zero(self.multiplier, step.multiplier))

    def _sum(self, alpha: Floats) -> Floats:
        """Σ α·t·[x − centre, 1]"""
        centre = self.penalty.centre[: self.rows.dense_width]
        return self.rows.reduce(_own_sum, centre, (alpha * self.signs)[:, None])

    def _dual(self) -> float:
        """Σ α − ½‖Σ α·t·[x, constant]‖², which no objective lies under."""
        sums, strength = self._sum(self.slack[0])[:, 0], self.penalty.intercept_penalty
        weights = sums[:-1] + sums[-1] * self.penalty.centre
        squared_norm = weights @ weights + (strength and sums[-1] ** 2 / strength)
        return self.slack[0].sum() - squared_norm / 2


def _scatter(block: Block, weights: Floats) -> Scatter:
    return block_scatter(Block(block.X, block.y, block.own(weights)))


def _own_sum(block: Block, centre: Floats, amounts: Floats) -> Floats:
    return by_coefficients(block, centre, block.own(amounts))


@kernel(reorder=True)
def _steps_to_zero(values: Floats, changes: Floats) -> float:
    """How many times `changes` can be added before the first of the positive `values` is 0."""
    fastest = 0.0
    for side in range(len(values)):
        for i in range(values.shape[1]):
            fastest = max(fastest, -changes[side, i] / values[side, i])
    return 1 / fastest
