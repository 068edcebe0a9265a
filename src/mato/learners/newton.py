"""Newton's method for linear models: minimise F = Σ w·loss(z) + ½·penalty·‖W‖².

Each step solves H·step = −g and backtracks until F falls enough. The method does not mind how
the features are scaled. How much of the Hessian H is formed depends on what it costs:

- all of it, from every row or, while that keeps working, from an even sample of them;
- only its diagonal, for wide data. Conjugate gradients then finish the solve, needing just
  products H·v. They also add the ties between classes, which a softmax has.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from mato.core import threads
from mato.core.arrays import Floats
from mato.core.rows import LocalRows, Rows
from mato.learners import losses
from mato.learners.objective import Objective, Point, centre_of
from mato.predictors.linear import Linear

Solve = Callable[[Floats], Floats]

_SAMPLED_ROWS_A_FEATURE = 300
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
    """Stop once a further step would lower F by less than tol² of itself.

    The intercept b is penalised only by ½·anchor·b². `start` is an earlier fit to go on from.
    """
    with threads.single_blas():
        start = start or _rough_fit(rows, loss, outputs, penalty, intercept, anchor)
        centre = centre_of(rows, start) if intercept else np.zeros(rows.width)
        objective = Objective(rows, loss, penalty, intercept, centre, anchor * intercept)
        stride = max(1, rows.count // (_SAMPLED_ROWS_A_FEATURE * rows.width))
        plan = _Plan(objective, outputs, stride)
        point = objective.at(objective.coefficients_of(start, outputs), stride * plan.forms_hessian)
        floor = 0.0 if loss is losses.squared_error else 1e-6 * point.value  # F may tend to 0
        promised = np.inf
        for iteration in range(1, max_iter + 1):
            step = plan.step(point)
            last_promised, promised = promised, -0.5 * np.vdot(point.gradient, step)
            if promised <= tol**2 * max(point.value, floor):
                return Fit(objective.record(point.coefficients + step), iteration, True)
            sampled = plan.stride > 1
            better = _backtrack(plan, point, step, tries=1 if sampled else 40)
            if sampled and (better is None or promised > 0.6 * last_promised):
                plan.stride = 1  # the sample has missed something, such as a rare column
            elif better is None:  # rounding error is all that is left
                return Fit(objective.record(point.coefficients), iteration, True)
            point = better or point
    return Fit(objective.record(point.coefficients), max_iter, False)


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
    for length in 0.5 ** np.arange(tries):
        stride = plan.stride * plan.forms_hessian if length == 1 else 0
        trial = plan.objective.at(point.coefficients + length * step, stride)
        if trial.value < point.value + 1e-4 * length * slope:
            return trial
    return None


@dataclass
class _Plan:
    """Finds Newton steps, by the cheapest means that has been working."""

    objective: Objective
    outputs: int
    stride: int
    products: int = 0  # how many H·v the last step took

    @property
    def forms_hessian(self) -> bool:
        fits = self.outputs * self.objective.rows.width**2 <= _WIDEST_HESSIAN
        return fits and self._passes_for_hessian() <= max(6, self.products)

    def step(self, point: Point) -> Floats:
        full = self.forms_hessian
        solve = self._by_hessian(point) if full else self._by_diagonal(point)
        if full and self.objective.loss is not losses.softmax:
            return solve(-point.gradient)
        if not full:
            self.stride = 1
        step, products = self._conjugate_gradients(point, solve)
        self.products = max(self.products, products)
        return step

    def _passes_for_hessian(self) -> float:
        """The rough cost of forming and factoring H, in passes over the data."""
        rows = self.objective.rows
        entries = rows.cells / rows.count - rows.dense_width
        forming = (rows.dense_width / 25 + entries / 4) / self.stride
        return forming + rows.width**3 / (100 * rows.cells + 1e6)

    def _by_hessian(self, point: Point) -> Solve:
        scatters = self.objective.hessians(point, self.stride)
        factors = [_cholesky(each.products, self.objective.penalty) for each in scatters]

        def solve(right: Floats) -> Floats:
            columns = zip(factors, right.T, strict=True)
            return np.array([lapack.dpotrs(factor, column)[0] for factor, column in columns]).T

        means = np.array([each.mean for each in scatters]).T
        return self._with_intercept(solve, np.array([each.weight for each in scatters]), means)

    def _by_diagonal(self, point: Point) -> Solve:
        spread = self.objective.diagonal(point)
        diagonal = spread.squares + self.objective.penalty
        inverse = 1 / np.where(diagonal > 0, diagonal, np.inf)[:, None]
        return self._with_intercept(
            lambda right: right * inverse, spread.weight[:1], spread.mean[:, None]
        )

    def _with_intercept(self, solve: Solve, curvature: Floats, means: Floats) -> Solve:
        """About the curvature-weighted mean, the intercept is independent of the weights."""
        objective = self.objective
        means = (means - objective.centre[:, None]) * objective.intercept
        inverse = objective.intercept / np.maximum(curvature, 1e-12 * curvature.max() + 1e-300)

        def solve_all(right: Floats) -> Floats:
            answer = np.empty_like(right)
            answer[:-1] = solve(right[:-1] - means * right[-1])
            answer[-1] = right[-1] * inverse - np.einsum("jk,jk->k", means, answer[:-1])
            if objective.loss is losses.softmax:  # adding to every class alike changes nothing
                answer -= answer.mean(axis=1, keepdims=True)
            return answer

        return solve_all

    def _conjugate_gradients(self, point: Point, solve: Solve) -> tuple[Floats, int]:
        """Solve H·step = −g roughly when far from the optimum, and closely when near it."""
        step, residual = np.zeros_like(point.gradient), -point.gradient
        direction = solve(residual)
        size = np.vdot(residual, direction)
        enough = size * np.clip(np.sqrt(abs(size) / (point.value + 1e-300)), 1e-3, 0.05)
        products = 0
        while size > enough and products < 250:
            bent = self.objective.hessian_times(point, direction)
            products += 1
            curvature = np.vdot(direction, bent)
            if curvature <= 0:
                break
            step += size / curvature * direction
            residual -= size / curvature * bent
            solved = solve(residual)
            last_size, size = size, np.vdot(residual, solved)
            direction = solved + size / last_size * direction
        return step, products


def _cholesky(products: Floats, penalty: float) -> Floats:
    """Factor products + penalty·I, with just enough more on the diagonal if it is singular."""
    diagonal = np.diag(products).clip(min=0) + penalty
    diagonal[diagonal == 0] = 1
    hessian = products.copy()
    for jitter in (1e-12, 1e-8, 1e-4, 1.0, len(diagonal)):
        np.fill_diagonal(hessian, diagonal * (1 + jitter))
        factor, failed = lapack.dpotrf(hessian)
        if not failed:
            return factor
    raise ValueError("The features are too large to fit: their squares overflow.")
