"""Newton's method for linear models: minimise F = Σ w·loss(z) + ½·penalty·‖W‖².

Each step solves H·step = −g and backtracks until F falls enough. The method does not mind how
the features are scaled. How much of the Hessian H is formed depends on what it costs:

- all of it, from every row or, while that keeps working, from an even sample of them;
- only its diagonal, for wide data. Conjugate gradients then finish the solve, needing just
  products H·v. They also add the ties between classes, which a softmax has.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mato.core import threads
from mato.core.arrays import Floats
from mato.core.rows import LocalRows, Rows
from mato.learners.linear import losses
from mato.learners.linear.objective import Objective, Point, centre_of
from mato.learners.linear.penalty import Penalty, Solve
from mato.predictors.linear import Linear

_SAMPLED_ROWS_A_FEATURE = 300
_PRODUCTS_A_DIAGONAL = 12  # it only speeds conjugate gradients, so an old one will do for a while
_LEAST_SHARE = 0.01  # of one step's gain, that the next is expected to add
_WIDEST_HESSIAN = 1 << 24  # entries, over all outputs


class Fit(NamedTuple):
    record: Linear
    iterations: int
    converged: bool


def fit_logistic(rows: Rows, classes: int, penalty: float, **options: Any) -> Fit:
    """Logistic regression: a sigmoid for two classes, a softmax for more."""
    loss, outputs = (losses.logistic, 1) if classes == 2 else (losses.softmax, classes)
    return minimise(rows, loss, outputs, penalty, **options)


def minimise(
    rows: Rows,
    loss: losses.Loss,
    outputs: int,
    penalty: float,
    *,
    intercept: bool = True,
    anchor: float = 0.0,
    start: Linear | None = None,
    tol: float = 1e-4,
    max_iter: int = 100,
) -> Fit:
    """Stop once a further step would lower F by less than tol² of itself. Without the Hessian the
    last digits are dear, so then 100 times that will do, up to a millionth.

    The intercept b is penalised only by ½·anchor·b². `start` is an earlier fit to go on from.
    """
    with threads.single_blas():
        start = start or _rough_fit(rows, loss, outputs, penalty, intercept, anchor)
        centre = centre_of(rows, start) if intercept else np.zeros(rows.width)
        prior = Penalty(penalty, intercept, centre, anchor * intercept)
        # A softmax's Hessian only speeds conjugate gradients, so a rougher one will do.
        sample = _SAMPLED_ROWS_A_FEATURE // (10 if loss is losses.softmax else 1) * rows.width
        stride = max(1, rows.count // sample)
        plan = _Plan(Objective(rows, loss, prior), outputs, stride)
        point = plan.at(prior.coefficients_of(start, outputs))
        floor = 0.0 if loss is losses.squared_error else 1e-6 * point.value  # F may tend to 0
        promised = 0.0
        for iteration in range(1, max_iter + 1):
            bar = tol**2 if plan.forms_hessian else max(tol**2, min(100 * tol**2, 1e-6))
            negligible = bar * max(point.value, floor)
            step = plan.step(point, negligible)
            last_promised, promised = promised, -0.5 * np.vdot(point.gradient, step)
            # Near the optimum each gain is a share of the last, so the next can be foreseen.
            share = np.clip(promised / last_promised, _LEAST_SHARE, 1) if last_promised else 1
            if promised * share <= negligible:
                last = point.where.coefficients + step
                # The hinge's Hessian is blind to the rows that a step brings inside the margin.
                is_smooth = loss is not losses.squared_hinge
                if is_smooth or plan.at(last, likely=False).value <= point.value + negligible:
                    return Fit(prior.record(last), iteration, True)
            sampled = plan.stride > 1
            better = _backtrack(plan, point, step, tries=1 if sampled else 40)
            if sampled and (better is None or (share > 0.6 and iteration > 1)):
                plan.stride = 1  # the sample has missed something, such as a rare column
            elif better is None:  # rounding error is all that is left
                return Fit(prior.record(point.where.coefficients), iteration, True)
            point = better or point
    return Fit(prior.record(point.where.coefficients), max_iter, False)


def _rough_fit(
    rows: Rows, loss: losses.Loss, outputs: int, penalty: float, intercept: bool, anchor: float
) -> Linear | None:
    """Of very many rows, a sample takes the first steps as well as they all would."""
    stride = rows.count // (_SAMPLED_ROWS_A_FEATURE // 2 * rows.width + 1000)
    if stride < 4 or not isinstance(rows, LocalRows):
        return None
    y, weights = rows.y[::stride], rows.weights[::stride]
    if y.dtype.kind != "f":
        rarest = np.bincount(y[weights > 0], minlength=max(2, outputs)).min()
        if rarest < 5 * rows.width:  # it would be parted perfectly, far from the optimum
            return None
    sample = LocalRows(rows.X[::stride], y, weights)
    options: dict[str, Any] = {"intercept": intercept, "anchor": anchor / stride, "tol": 0.03}
    return minimise(sample, loss, outputs, penalty / stride, **options).record


def _backtrack(plan: "_Plan", point: Point, step: Floats, tries: int) -> Point | None:
    """Halve the step until F falls by a fair part of what the slope promises (Armijo)."""
    slope = np.vdot(point.gradient, step)
    for length in (0.5**halvings for halvings in range(tries)):
        trial = plan.at(point.where.coefficients + length * step, likely=length == 1)
        if trial.value < point.value + 1e-4 * length * slope:
            return trial
    return None


@dataclass
class _Plan:
    """Finds Newton steps, by the cheapest means that has been working."""

    objective: Objective
    outputs: int
    stride: int
    products: int = 0  # the most H·v that a step has taken
    diagonal: Solve | None = None
    diagonal_age: int = 0  # in products

    @property
    def forms_hessian(self) -> bool:
        fits = self.outputs * self.objective.rows.width**2 <= _WIDEST_HESSIAN
        return fits and self._passes_for_hessian() <= max(6, self.products)

    def at(self, coefficients: Floats, likely: bool = True) -> Point:
        """A point that is `likely` to be kept has its Hessian formed in the same pass."""
        return self.objective.at(coefficients, self.stride * (likely and self.forms_hessian))

    def step(self, point: Point, negligible: float) -> Floats:
        objective = self.objective
        if self.forms_hessian:
            solve = objective.penalty.by_scatters(objective.scatters(point, self.stride))
            if objective.loss is not losses.softmax:
                return solve(-point.gradient)
        else:
            if self.diagonal is None or self.diagonal_age >= _PRODUCTS_A_DIAGONAL:
                self.diagonal = objective.penalty.by_diagonal(objective.spread(point))
                self.diagonal_age = 0
            solve, self.stride = self.diagonal, 1
        if objective.loss is losses.softmax:
            solve = _summing_to_zero(solve)
        step, products = self._conjugate_gradients(point, solve, negligible)
        self.products = max(self.products, products)
        self.diagonal_age += products
        return step

    def _passes_for_hessian(self) -> float:
        """The rough cost of forming and factoring H, in passes over the data."""
        rows = self.objective.rows
        entries = rows.cells / rows.count - rows.dense_width
        forming = (rows.dense_width / 25 + entries / 4) / self.stride
        return forming + rows.width**3 / (100 * rows.cells + 1e6)

    def _conjugate_gradients(
        self, point: Point, solve: Solve, negligible: float
    ) -> tuple[Floats, int]:
        """Solve H·step = −g roughly when far from the optimum, and closely when near it or when F
        is quadratic; but not on past two rounds whose gain is well below `negligible`.

        Under a diagonal, large columns that nearly repeat each other can hide most of the gain for
        many rounds. So a step small enough to end the fit must also leave a small residual r:
        the penalty alone curves F enough that no more than ½‖r‖² / strength is left to gain.
        """
        step, residual = np.zeros_like(point.gradient), -point.gradient
        direction = solve(residual)
        size = np.vdot(residual, direction)
        enough = size * np.clip(np.sqrt(abs(size) / (point.value + 1e-300)), 1e-3, 0.05)
        if self.objective.loss is losses.squared_error:
            enough = size * 1e-16
        gains, solved_size = [np.inf], 1e-16 * max(float(size), point.value)
        slight = negligible / _LEAST_SHARE
        harmless = np.inf if self.forms_hessian else 2 * self.objective.penalty.strength * slight
        while size > solved_size and len(gains) <= 250:
            slowed = size <= enough or sum(gains[-2:]) <= negligible / 10
            if slowed and (sum(gains[1:]) > slight or np.vdot(residual, residual) <= harmless):
                break
            bent = self.objective.hessian_times(point, direction)
            curvature = np.vdot(direction, bent)
            if curvature <= 0:
                break
            gains.append(size**2 / curvature / 2)
            step += size / curvature * direction
            residual -= size / curvature * bent
            solved = solve(residual)
            last_size, size = size, np.vdot(residual, solved)
            direction = solved + size / last_size * direction
        return step, len(gains) - 1


def _summing_to_zero(solve: Solve) -> Solve:
    """Adding to every class alike changes no softmax."""

    def centred(right: Floats) -> Floats:
        answer = solve(right)
        return answer - answer.mean(axis=1, keepdims=True)

    return centred
