"""An interior-point method for the hinge loss, whose corner makes coordinate descent crawl.

With t = ±1, the optimum has weights w = Σ αᵢtᵢxᵢ, where each α lies between 0 and its row's C.
The room on either side of α has a price: a row's surplus margin for the room above 0, and its
loss for the room below C. Their difference is t·z − 1, and at the optimum room × price = 0.

Newton's method solves these equations with room × price = μ instead, and lowers μ as it goes
(Mehrotra's predictor and corrector). A step costs one weighted Gram matrix, and twenty or so are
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
from mato.learners.linear.objective import centre_of, gathered
from mato.learners.linear.penalty import Penalty, Solve
from mato.stats.moments import Scatter, block_scatter

_SIDES = np.array([[1.0], [-1.0]])  # how the two rooms change as α rises
_SHORT_OF_THE_WALL = 0.995


def fit_hinge(
    X: Matrix,
    y: Ints32,
    limits: Floats,
    classes: int,
    *,
    constant: float,
    tol: float,
    max_iter: int,
) -> Fit:
    """Each class against the rest. Stop when the duality gap is under `tol` of the objective.

    `limits` is each row's C. The intercept is the weight of a `constant` feature, if that is not 0.
    """
    if not (counted := limits > 0).all():
        X, y, limits = X[counted], y[counted], limits[counted]
    rows = LocalRows(X, y, limits)
    centre = centre_of(rows, None) if constant else np.zeros(X.width)
    penalty = Penalty(1.0, bool(constant), centre, constant and constant**-2.0)

    def fit(label: int) -> tuple[Floats, int, bool]:
        return _Machine(rows, y == label, penalty).fit(tol, max_iter)

    with threads.single_blas():
        fits = threads.run(fit, [1] if classes == 2 else range(classes))
    coefficients, steps, converged = zip(*fits, strict=True)
    return Fit(penalty.record(np.hstack(coefficients)), max(steps), all(converged))


class _Move(NamedTuple):
    coefficients: Floats
    shortfall: Floats
    room: Floats
    price: Floats


class _Machine:
    def __init__(self, rows: LocalRows, is_positive: Flags, penalty: Penalty) -> None:
        self.rows, self.signs, self.penalty = rows, 2.0 * is_positive - 1, penalty
        self.coefficients = np.zeros((rows.width + 1, 1))
        self.shortfall = np.ones(rows.count)  # 1 − t·z
        self.room = np.vstack([rows.weights / 2] * 2)  # α, and C − α
        self.price = np.ones((2, rows.count)) + np.array([[0], [1]])

    def fit(self, tol: float, max_iter: int) -> tuple[Floats, int, bool]:
        for iteration in range(max_iter):
            threads.checkpoint()
            slack = np.vdot(self.room, self.price)
            objective = self.rows.weights @ np.maximum(self.shortfall, 0)
            objective += np.vdot(self.coefficients, self.penalty.times(self.coefficients)) / 2
            # Far from zero, columns may leave the dual too rough to confirm a tiny slack.
            if slack <= tol * objective and (
                objective - self._dual() <= tol * objective or slack <= 1e-6 * tol * objective
            ):
                return self.coefficients, iteration, True
            self._advance(slack)
        return self.coefficients, max_iter, False

    def _advance(self, slack: float) -> None:
        curvature = 1 / (self.price / self.room).sum(axis=0)
        scatter = self.rows.reduce(_scatter, sealed(curvature), merge=Scatter.merge)
        solve = self.penalty.by_scatters([scatter])
        bold = self._towards(np.zeros_like(self.room), curvature, solve)
        length = min(1.0, self._reach(bold))
        left = np.vdot(self.room + length * bold.room, self.price + length * bold.price)
        aim = (left / slack) ** 3 * slack / self.room.size - bold.room * bold.price
        move = self._towards(aim, curvature, solve)
        length = min(1.0, _SHORT_OF_THE_WALL * self._reach(move))
        for name, change in move._asdict().items():
            setattr(self, name, getattr(self, name) + length * change)

    def _towards(self, aim: Floats, curvature: Floats, solve: Solve) -> _Move:
        """Newton's step to room × price = aim. With α eliminated, it is as small as the weights."""
        pull = aim / self.room
        pressure = curvature * (self.shortfall + pull[0] - pull[1])
        step = solve(self._sum(pressure + self.room[0]) - self.penalty.times(self.coefficients))
        gain = self.signs * self.penalty.record(step).margins(self.rows.X)[:, 0]
        room = _SIDES * (pressure - curvature * gain)
        return _Move(step, -gain, room, pull - self.price * (1 + room / self.room))

    def _reach(self, move: _Move) -> float:
        return min(_to_zero(self.room, move.room), _to_zero(self.price, move.price))

    def _sum(self, alpha: Floats) -> Floats:
        """Σ α·t·[x − centre, 1]"""
        centre = self.penalty.centre[: self.rows.dense_width]
        return self.rows.reduce(_own_sum, centre, (alpha * self.signs)[:, None])

    def _dual(self) -> float:
        """Σ α − ½‖Σ α·t·[x, constant]‖², which no objective lies under."""
        sums, anchor = self._sum(self.room[0])[:, 0], self.penalty.anchor
        weights = sums[:-1] + sums[-1] * self.penalty.centre
        return self.room[0].sum() - (weights @ weights + (anchor and sums[-1] ** 2 / anchor)) / 2


def _scatter(block: Block, weights: Floats) -> Scatter:
    return block_scatter(Block(block.X, block.y, block.own(weights)))


def _own_sum(block: Block, centre: Floats, amounts: Floats) -> Floats:
    return gathered(block, centre, block.own(amounts))


@kernel(reorder=True)
def _to_zero(values: Floats, changes: Floats) -> float:
    """How many times `changes` can be added before the first of the positive `values` is 0."""
    fastest = 0.0
    for side in range(len(values)):
        for i in range(values.shape[1]):
            fastest = max(fastest, -changes[side, i] / values[side, i])
    return 1 / fastest
