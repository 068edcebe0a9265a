"""Newton's method for linear models: minimise F = Σ w·loss(z) + ½·penalty·‖W‖².

Each step solves H·step = −g and backtracks until F falls enough. It is not affected by how
the features are scaled. How much of the Hessian H is formed depends on what it costs:

- all of it, from every row or, while that keeps working, from an even sample of them;
- only its diagonal, for wide data. Conjugate gradients then finish the solve, needing just
  products H·v. They also add the softmax's terms that couple one class to another.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mato.core import threads
from mato.core.arrays import Floats
from mato.core.rows import LocalRows, Rows
from mato.learners.linear import losses
from mato.learners.linear.objective import Iterate, Objective, centre_of
from mato.learners.linear.penalty import Penalty, Solve
from mato.predictors.linear import Linear
from mato.stats.moments import without_rounding_noise

_SAMPLED_ROWS_PER_FEATURE = 300  # enough to estimate the Hessian within about a tenth
_PRODUCTS_PER_DIAGONAL = 12  # it is only a preconditioner, so an old one will do for a while
_LARGEST_HESSIAN = 1 << 24  # entries, over all outputs: 128 MB
# The convergence rate is the ratio of a step's gain to the gain of the step before it.
_FASTEST_RATE = 0.01  # no faster one is assumed, in case a step was merely lucky
_SLOW_RATE = 0.6  # slower than this, a sampled Hessian is not good enough
_ARMIJO = 1e-4  # the customary share of the predicted gain that a step must deliver
_MAX_HALVINGS = 40
_MAX_CG_ITER = 250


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
    intercept_penalty: float = 0.0,
    start: Linear | None = None,
    tol: float = 1e-4,
    max_iter: int = 100,
) -> Fit:
    """Stop with the step after which the next is predicted to gain a negligible share of F.

    The intercept b is penalised only by ½·intercept_penalty·b². `start` is a warm start.
    """
    rows = without_rounding_noise(rows)
    with threads.single_blas():
        start = start or _fit_on_sample(rows, loss, outputs, penalty, intercept, intercept_penalty)
        centre = centre_of(rows, start) if intercept else np.zeros(rows.width)
        l2 = Penalty(penalty, intercept, centre, intercept_penalty * intercept)
        # A softmax's Hessian only preconditions conjugate gradients, so a rougher one will do.
        sample = _SAMPLED_ROWS_PER_FEATURE // (10 if loss is losses.softmax else 1) * rows.width
        stride = max(1, rows.count // sample)
        solver = _StepSolver(Objective(rows, loss, l2), outputs, stride)
        point = solver.at(l2.coefficients_of(start, outputs))
        floor = tol**2 * point.value  # F itself may tend to 0
        gain = 0.0
        for iteration in range(1, max_iter + 1):
            negligible = solver.tolerance(tol) * max(point.value, floor)
            step = solver.step(point, negligible)
            last_gain, gain = gain, -0.5 * np.vdot(point.gradient, step)
            rate = np.clip(gain / last_gain, _FASTEST_RATE, 1) if last_gain else 1
            if gain * rate <= negligible and _is_safe(solver, point, step, negligible):
                return Fit(l2.record(point.model.coefficients + step), iteration, True)
            sampled = solver.stride > 1
            better = _backtrack(solver, point, step, tries=1 if sampled else _MAX_HALVINGS)
            if sampled and (better is None or (rate > _SLOW_RATE and iteration > 1)):
                solver.stride = 1  # the sample has missed something, such as a rare column
            elif better is None:  # rounding error is all that is left
                return Fit(l2.record(point.model.coefficients), iteration, True)
            point = better or point
    return Fit(l2.record(point.model.coefficients), max_iter, False)


def _is_safe(solver: _StepSolver, point: Iterate, step: Floats, negligible: float) -> bool:
    """Whether a small step can be taken with no line search. The hinge's Hessian leaves out the
    rows that a step brings inside the margin, so its step has to be tried."""
    if solver.objective.loss is not losses.squared_hinge:
        return True
    return (
        solver.at(point.model.coefficients + step, likely=False).value <= point.value + negligible
    )


def _fit_on_sample(
    rows: Rows,
    loss: losses.Loss,
    outputs: int,
    penalty: float,
    intercept: bool,
    intercept_penalty: float,
) -> Linear | None:
    """A warm start. With very many rows, a sample takes the first steps as well as all would."""
    stride = rows.count // (_SAMPLED_ROWS_PER_FEATURE // 2 * rows.width + 1000)
    if stride < 4 or not isinstance(rows, LocalRows):
        return None
    y, weights = rows.y[::stride], rows.weights[::stride]
    if y.dtype.kind != "f":
        rarest = np.bincount(y[weights > 0], minlength=max(2, outputs)).min()
        if rarest < 5 * rows.width:  # the sample would be separable, and its fit far off
            return None
    sample = LocalRows(rows.X[::stride], y, weights)
    options: dict[str, Any] = {
        "intercept": intercept,
        "intercept_penalty": intercept_penalty / stride,
        "tol": 0.03,
    }
    return minimise(sample, loss, outputs, penalty / stride, **options).record


def _backtrack(solver: _StepSolver, point: Iterate, step: Floats, tries: int) -> Iterate | None:
    """Halve the step until F falls by enough of what the slope predicts (Armijo's rule)."""
    slope = np.vdot(point.gradient, step)
    for length in (0.5**halvings for halvings in range(tries)):
        trial = solver.at(point.model.coefficients + length * step, likely=length == 1)
        if trial.value < point.value + _ARMIJO * length * slope:
            return trial
    return None


def passes_for_hessian(rows: Rows, outputs: int, stride: int = 1) -> float:
    """The rough cost of forming and factoring H, in passes over the data."""
    entries = rows.cells / rows.count - rows.dense_width
    # Each output has a Hessian of its own, whereas a pass serves several outputs at once.
    apart = min(outputs, 3)
    forming = (rows.dense_width / 25 + apart * entries / 4) / stride
    return forming + apart * rows.width**3 / (100 * rows.cells + 1e6)


@dataclass
class _StepSolver:
    """Finds Newton steps, by the cheapest means that has been working."""

    objective: Objective
    outputs: int
    stride: int
    products: int = 0  # the most H·v that a step has taken
    diagonal: Solve | None = None
    diagonal_age: int = 0  # in products

    @property
    def forms_hessian(self) -> bool:
        fits = self.outputs * self.objective.rows.width**2 <= _LARGEST_HESSIAN
        passes = passes_for_hessian(self.objective.rows, self.outputs, self.stride)
        return fits and passes <= max(6, self.products)

    def tolerance(self, tol: float) -> float:
        """The share of F that is negligible: tol². Without the Hessian, the last two digits were
        measured to add a fifth to the time, so beyond the sixth they are given up."""
        return tol**2 if self.forms_hessian else max(tol**2, min(100 * tol**2, 1e-6))

    def at(self, coefficients: Floats, likely: bool = True) -> Iterate:
        """A point that is `likely` to be kept has its Hessian formed in the same pass."""
        return self.objective.at(coefficients, self.stride * (likely and self.forms_hessian))

    def step(self, point: Iterate, negligible: float) -> Floats:
        objective = self.objective
        if self.forms_hessian:
            solve = objective.penalty.cholesky_solver(objective.scatters(point, self.stride))
            if objective.loss is not losses.softmax:
                return solve(-point.gradient)
        else:
            if self.diagonal is None or self.diagonal_age >= _PRODUCTS_PER_DIAGONAL:
                self.diagonal = objective.penalty.diagonal_solver(objective.column_moments(point))
                self.diagonal_age = 0
            solve, self.stride = self.diagonal, 1
        if objective.loss is losses.softmax:
            solve = _summing_to_zero(solve)
        step, products = self._conjugate_gradients(point, solve, negligible)
        self.products = max(self.products, products)
        self.diagonal_age += products
        return step

    def _conjugate_gradients(
        self, point: Iterate, solve: Solve, negligible: float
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
        slight = negligible / _FASTEST_RATE
        harmless = np.inf if self.forms_hessian else 2 * self.objective.penalty.strength * slight
        while size > solved_size and len(gains) <= _MAX_CG_ITER:
            slowed = size <= enough or sum(gains[-2:]) <= negligible / 10
            if slowed and (sum(gains[1:]) > slight or np.vdot(residual, residual) <= harmless):
                break
            product = self.objective.hessian_times(point, direction)
            curvature = np.vdot(direction, product)
            if curvature <= 0:
                break
            gains.append(size**2 / curvature / 2)
            step += size / curvature * direction
            residual -= size / curvature * product
            solved = solve(residual)
            last_size, size = size, np.vdot(residual, solved)
            direction = solved + size / last_size * direction
        return step, len(gains) - 1


def _summing_to_zero(solve: Solve) -> Solve:
    """Adding to every class alike changes no softmax."""

    def solve_and_centre(right: Floats) -> Floats:
        answer = solve(right)
        return answer - answer.mean(axis=1, keepdims=True)

    return solve_and_centre
