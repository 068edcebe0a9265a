"""The losses, with their gradients and Hessians with respect to the margin z.

| Loss     | Value                        | Gradient       | Hessian  |
|----------|------------------------------|----------------|----------|
| squared  | (z − y)² / 2                 | z − y          | 1        |
| logistic | log(1 + eᶻ) − y·z            | p − y          | p(1 − p) |
| softmax  | log Σₖ exp(zₖ) − z_y         | pₖ − [y = k]   | pₖ(1 − pₖ) |
| poisson  | eᶻ − y·z                     | eᶻ − y         | eᶻ       |
| gamma    | z + y·e⁻ᶻ                    | 1 − y·e⁻ᶻ      | y·e⁻ᶻ    |
| quantile | (q − [y < z])·(y − z)        | [y < z] − q    | 1        |
"""

import math

import numpy as np

from mato.core.arrays import Floats, Floats32
from mato.core.errors import MatoError
from mato.core.exponentials import exp, exp_series, log1p, log_series
from mato.core.jit import subroutine
from mato.learners.trees.boosting.state import PIECE, Rows
from mato.learners.trees.growing.state import Struct

SQUARED, LOGISTIC, SOFTMAX, POISSON, GAMMA, QUANTILE = range(6)
LOSS, GRADIENT_SIZE, GRADIENT_SQUARE, HESSIAN = range(4)  # what `Rows.sums` adds up
_EXP, _LOG = exp_series(8), log_series(8)  # more digits than the float32 gradients keep
_LARGEST_EXPONENT = 80.0  # keeps a gradient within single precision
_RAREST = 1e-15  # the share given to a class that has no rows


def check_targets(loss: int, y: Floats) -> None:
    if loss == POISSON and y.min() < 0:
        raise MatoError("loss='poisson' requires non-negative y and sum(y) > 0.")
    if loss == GAMMA and y.min() <= 0:
        raise MatoError("loss='gamma' requires strictly positive y.")


def best_constant(loss: int, quantile: float, y: Floats, weights: Floats, classes: int) -> Floats:
    """The margins with the least loss, if all rows are to have the same."""
    if classes:
        shares = np.bincount(y.astype(np.int64), weights, classes) / weights.sum()
        logs = np.log(shares.clip(min=_RAREST))
        return logs[1:] - logs[0] if loss == LOGISTIC else logs - logs.mean()
    if loss == QUANTILE:
        return np.quantile(y, [quantile], weights=weights, method="inverted_cdf")
    mean = y[0] + np.average(y - y[0], weights=weights, keepdims=True)  # exact if y is constant
    if loss == POISSON and mean <= 0:
        raise MatoError("loss='poisson' requires non-negative y and sum(y) > 0.")
    return mean if loss == SQUARED else np.log(mean)


@subroutine(inline="llvm")
def _exp(x: float) -> float:
    return float(exp(min(max(x, -_LARGEST_EXPONENT), _LARGEST_EXPONENT), _EXP))


@subroutine(inline="llvm")
def piece_bounds(piece: int, training_rows: int, rows: int) -> tuple[int, int]:
    """The training rows are cut into pieces, and then the validation rows."""
    beyond = piece - (training_rows + PIECE - 1) // PIECE
    start = piece * PIECE if beyond < 0 else training_rows + beyond * PIECE
    return start, min(start + PIECE, training_rows if beyond < 0 else rows)


@subroutine(reorder=True)
def evaluate(rows: Rows, plan: Struct, piece: int) -> None:
    """Give a piece's rows their weighted gradients and Hessians, and note the piece's sums."""
    start, end = piece_bounds(piece, plan.training_rows, len(rows.y))
    y, weights, z = rows.y[start:end], rows.weights[start:end], rows.margins[0][start:end]
    g, h, total = rows.gradients[0][start:end], rows.hessians[0][start:end], 0.0
    if plan.loss == SQUARED:
        for i in range(len(y)):
            error, weight = z[i] - y[i], weights[i]
            g[i], h[i], total = weight * error, weight, total + weight * error * error / 2
    elif plan.loss == LOGISTIC:
        for i in range(len(y)):
            sign, weight = 1 - 2 * y[i], weights[i]
            wrongness = sign * z[i]
            odds = _exp(-abs(wrongness))
            likelier = 1 / (1 + odds)
            g[i] = weight * sign * likelier * (1.0 if wrongness > 0 else odds)
            h[i] = weight * likelier * likelier * odds
            total += weight * (max(wrongness, 0.0) + log1p(odds, _LOG))
    elif plan.loss == SOFTMAX:
        total = _softmax(y, weights, rows.margins, rows.gradients, rows.hessians, start)
    else:
        total = _rarer_losses(plan.loss, plan.quantile, y, weights, z, g, h)
    rows.sums[piece, 0, LOSS] = total
    for k in range(len(rows.margins)):
        g, h = rows.gradients[k][start:end], rows.hessians[k][start:end]
        size = square = hessian = 0.0
        for i in range(len(y)):
            gradient = np.float64(g[i])
            size, square, hessian = size + abs(gradient), square + gradient**2, hessian + h[i]
        sums = rows.sums[piece, k]
        sums[GRADIENT_SIZE], sums[GRADIENT_SQUARE], sums[HESSIAN] = size, square, hessian


@subroutine(inline="numba")
def _softmax(
    y: Floats, weights: Floats, margins: Floats, gradients: Floats32, hessians: Floats32, start: int
) -> float:
    """Class by class, so that the loops over rows vectorise. Until they are written, the first
    two classes' Hessians hold each row's largest margin and its sum of exponentials."""
    largest, norms, total = hessians[1][start:], hessians[0][start:], 0.0
    for i in range(len(y)):
        largest[i], norms[i] = -np.inf, 0
    for k in range(len(margins)):
        z = margins[k][start:]
        for i in range(len(y)):
            largest[i] = max(largest[i], np.float32(z[i]))
    for k in range(len(margins)):
        z, g = margins[k][start:], gradients[k][start:]
        for i in range(len(y)):
            g[i] = odds = np.float32(_exp(z[i] - largest[i]))
            norms[i] += odds
    for i in range(len(y)):
        total += weights[i] * (math.log(norms[i]) + (largest[i] - margins[int(y[i]), start + i]))
        norms[i] = 1 / norms[i]
    for k in range(len(margins)):
        g = gradients[k][start:]
        for i in range(len(y)):
            g[i] *= norms[i]
    for k in range(len(margins)):
        g, h = gradients[k][start:], hessians[k][start:]
        for i in range(len(y)):
            p, weight = np.float64(g[i]), weights[i]
            g[i], h[i] = weight * (p - (y[i] == k)), weight * p * max(1 - p, 0.0)
    return total


@subroutine(inline="numba")
def _rarer_losses(
    loss: int, quantile: float, y: Floats, weights: Floats, z: Floats, g: Floats32, h: Floats32
) -> float:
    total = 0.0
    for i in range(len(y)):
        if loss == QUANTILE:
            gradient = (y[i] < z[i]) - quantile
            value, hessian = gradient * (z[i] - y[i]), 1.0
        elif loss == POISSON:
            hessian = _exp(z[i])
            value, gradient = hessian - y[i] * z[i], hessian - y[i]
        else:
            hessian = y[i] * _exp(-z[i])
            value, gradient = z[i] + hessian, 1 - hessian
        g[i], h[i], total = weights[i] * gradient, weights[i] * hessian, total + weights[i] * value
    return total
