"""Dual coordinate descent for linear support vector machines, each class against the rest.

With t = ±1, the weights are w = Σ αᵢtᵢxᵢ, where α maximises

    D = Σ α − ½‖w‖² − ½ Σ diagonalᵢ·αᵢ²,   0 ≤ αᵢ ≤ upperᵢ.

The hinge loss has upper = C and diagonal = 0; its square has no upper bound and diagonal = 1/2C.
A step sets one α to its best value. The loss exceeds D by the duality gap, which is 0 only at the
optimum, and so says when to stop. The intercept is the weight of one more feature, a constant.
"""

from typing import Any, NamedTuple

import numpy as np

from mato.core import threads
from mato.core.arrays import Floats, Ints, Ints32, sealed
from mato.core.hints import prefetch
from mato.core.jit import kernel, subroutine
from mato.core.matrix import Arrays, Matrix
from mato.core.random import shuffle
from mato.core.vectors import LANES
from mato.learners.linear.newton import Fit
from mato.predictors.linear import Linear

_ROWS_PREFETCHED = 32
_MAX_CLASSES_PER_TASK = 40
_CELLS_PER_CALL = 1 << 25  # so that Ctrl-C is seen
_MAX_SHRUNK_PASSES = 20  # the work that shrunken passes may do before all rows return


class _Problem(NamedTuple):
    y: Ints32
    row_C: Floats  # C times the row's weight
    squares: Floats  # ‖x‖² + constant²
    constant: float
    squared: bool


class _Model(NamedTuple):
    """Several classes at once, so that a sparse entry is read once for them all."""

    classes: Ints
    alpha: Floats  # (rows, classes)
    dense: Floats  # (classes, dense features)
    sparse: Floats  # (sparse features, classes padded to whole vectors)
    intercept: Floats


def fit_dual(
    X: Matrix,
    y: Ints32,
    row_C: Floats,
    classes: int,
    *,
    squared: bool,
    constant: float,
    tol: float,
    max_iter: int,
    seed: int,
) -> Fit:
    """Stop when the gap is under `tol` of the objective, or after `max_iter` passes' worth of work.

    A `constant` of 0 leaves out the intercept.
    """
    squares = sealed(X.squared_norms() + constant**2)
    problem = _Problem(sealed(y, np.int32), sealed(row_C), squares, float(constant), squared)

    def fit(group: Ints) -> tuple[_Model, int, bool]:
        lanes = 1 if len(group) == 1 else -(-len(group) // LANES) * LANES
        shapes = (len(X), len(group)), (len(group), X.dense_width), (X.sparse_width, lanes)
        alpha, dense, sparse = map(np.zeros, shapes)
        model = _Model(group, alpha, dense, sparse, np.zeros(len(group)))
        return model, *_descend(X, problem, model, tol, max_iter, seed)

    models, passes, converged = zip(*threads.run(fit, _groups(X, classes)), strict=True)
    intercept = np.concatenate([model.intercept for model in models])
    weights = np.empty((X.width, len(intercept)))
    for model in models:
        first, count = model.classes[0] - (classes == 2), len(model.classes)
        weights[: X.dense_width, first : first + count] = model.dense.T
        weights[X.dense_width :, first : first + count] = model.sparse[:, :count]
    return Fit(Linear(weights, intercept, np.zeros(X.width)), max(passes), all(converged))


def _groups(X: Matrix, classes: int) -> list[Ints]:
    """Sparse rows serve many classes for the price of a few. Alone, a class shrinks better."""
    if classes == 2:
        return [np.array([1])]
    if classes <= 3 or X.cells < 2 * X.dense.size:
        return list(np.arange(classes)[:, None])
    tasks = max(2, -(-classes // _MAX_CLASSES_PER_TASK))
    size = -(-classes // (tasks * LANES)) * LANES
    return np.split(np.arange(classes), range(size, classes, size))


def _descend(
    X: Matrix, problem: _Problem, model: _Model, tol: float, max_iter: int, seed: int
) -> tuple[int, bool]:
    """A full pass, then passes over the rows that still move (shrinking), until the gap closes."""
    all_rows = np.flatnonzero(problem.row_C > 0)
    random = np.array([seed], np.uint64)
    cells_per_pass = (X.cells + 16 * len(X)) * len(model.classes)
    visits_per_call = max(1, _CELLS_PER_CALL * len(X) // cells_per_pass)
    visits, most, dual, shrink_above = 0, max_iter * len(all_rows), 0.0, np.inf
    while visits < most:
        rows, target, stop = all_rows.copy(), np.inf, visits + 1
        while visits < stop:
            threads.checkpoint()
            allowed = min(stop - visits, visits_per_call)
            left, made, gap, gain, shrink_above = _passes(
                X.arrays, problem, model, rows, random, shrink_above, target, allowed
            )
            rows, visits, dual = rows[:left], visits + made, dual + gain
            is_full_pass = target == np.inf
            if gap <= tol * dual and (is_full_pass or len(rows) == len(all_rows)):
                return -(-visits // len(all_rows)), True
            if is_full_pass:
                target = max(gap / 10, tol * dual / 2)
                stop = min(most, visits + _MAX_SHRUNK_PASSES * len(all_rows))
            elif gap <= target or not len(rows):
                break
    return max_iter, False


@kernel(reorder=True)
def _passes(
    X: Arrays,
    problem: _Problem,
    model: _Model,
    rows: Ints,
    random: Any,
    shrink_above: float,
    target: float,
    allowed: int,
) -> tuple[int, int, float, float, float]:
    """Pass over `rows` until their gap is within `target`, or the visits allowed are made.

    A row drops out when every α is pressed against a bound by a gradient over `shrink_above`,
    a tenth of the largest projected gradient. Returns how many rows are left at the front of
    `rows`, the visits made, the last pass's gap, the gain in D and `shrink_above`. (With an
    array in that tuple, Numba would turn Ctrl-C into a SystemError.)
    """
    y, row_C, squares, constant, squared = problem
    classes, alpha, _, sparse, _ = model
    margins, steps = np.zeros(sparse.shape[1]), np.zeros(sparse.shape[1])
    visits, gain = 0, 0.0
    while True:
        random[0] = shuffle(rows, random[0])
        gap, largest_gradient, kept = 0.0, 0.0, 0
        for position in range(len(rows)):
            if position % _ROWS_PREFETCHED == 0:
                _prefetch_rows(X, problem, alpha, rows, position)
            row = rows[position]
            _score(X, row, model, margins)
            limit, moved, shrinks = row_C[row], False, True
            upper, diagonal = (np.inf, 0.5 / limit) if squared else (limit, 0.0)
            curvature = max(squares[row] + diagonal, 1e-300)
            for k in range(len(classes)):
                sign, old = 1.0 if y[row] == classes[k] else -1.0, alpha[row, k]
                violation = 1 - sign * margins[k]
                gradient, loss = violation - diagonal * old, max(violation, 0.0)
                new = min(max(old + gradient / curvature, 0.0), upper)
                gap += limit * (loss * loss if squared else loss)
                gap -= old * (violation - 0.5 * diagonal * old)
                gain += (new - old) * (gradient - 0.5 * curvature * (new - old))
                largest_gradient = max(largest_gradient, abs(gradient) if new != old else 0.0)
                shrinks &= (new == old) & (abs(gradient) > shrink_above)
                moved |= new != old
                alpha[row, k], steps[k] = new, sign * (new - old)
            if moved:
                _add_row(X, row, constant, steps, model)
            rows[kept] = row
            kept += not shrinks
        visits, rows, shrink_above = visits + len(rows), rows[:kept], largest_gradient / 10
        if gap <= target or visits >= allowed or kept == 0:
            return kept, visits, gap, gain, shrink_above


@subroutine
def _prefetch_rows(X: Arrays, problem: _Problem, alpha: Floats, rows: Ints, first: int) -> None:
    """Ask for the start of each coming row, so that their cache misses overlap."""
    dense, indptr, indices, data = X
    for row in rows[first : first + _ROWS_PREFETCHED]:
        prefetch(problem.y, row)
        prefetch(problem.row_C, row)
        prefetch(problem.squares, row)
        prefetch(alpha, row * alpha.shape[1])
        for j in range(0, min(dense.shape[1], 8 * LANES), LANES):
            prefetch(dense, row * dense.shape[1] + j)
        if len(data):
            prefetch(indices, indptr[row])
            prefetch(data, indptr[row])


@subroutine(reorder=True)
def _score(X: Arrays, row: int, model: _Model, margins: Floats) -> None:
    """marginsₖ = wₖ·x + bₖ"""
    dense, indptr, indices, data = X
    first, last = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
    weights, total = model.sparse, 0.0
    for k in range(len(margins)):
        margins[k] = 0.0
    if len(margins) == 1:
        for entry in range(first, last):
            total += data[entry] * weights[np.uint32(indices[entry]), 0]
        margins[0] = total
    else:
        for entry in range(first, last):
            value, feature = data[entry], np.uint32(indices[entry])
            for k in range(len(margins)):
                margins[k] += value * weights[feature, k]
    for k in range(len(model.classes)):
        total = model.intercept[k]
        for j in range(dense.shape[1]):
            total += dense[row, j] * model.dense[k, j]
        margins[k] += total


@subroutine(reorder=True)
def _add_row(X: Arrays, row: int, constant: float, steps: Floats, model: _Model) -> None:
    """wₖ += stepsₖ·x"""
    dense, indptr, indices, data = X
    first, last = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
    weights, moved = model.sparse, 0
    for k in range(len(model.classes)):
        moved += steps[k] != 0
    one_by_one = moved <= 1 + len(steps) // LANES
    for k in range(len(model.classes)):
        step = steps[k]
        if step == 0:
            continue
        model.intercept[k] += step * constant * constant
        for j in range(dense.shape[1]):
            model.dense[k, j] += step * dense[row, j]
        if one_by_one:
            for entry in range(first, last):
                weights[np.uint32(indices[entry]), k] += step * data[entry]
    if not one_by_one:
        for entry in range(first, last):
            value, feature = data[entry], np.uint32(indices[entry])
            for k in range(len(steps)):
                weights[feature, k] += value * steps[k]
