"""Platt scaling and blending: z = Σ weightₘ·zₘ + bias, with no weight below 0.

With one member this is Platt scaling. With several it is a blend.

The solver is a projected Newton's method of our own. SciPy's L-BFGS-B finds the same optimum, but
it was measured at up to 1.8 times as long a call, `train` makes hundreds of calls, and importing
`scipy.optimize` would add a fifth of a second to its start.
"""

from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Floats
from mato.stats import links

_MAX_ITER = 50
_TOL = 1e-2  # of the squared Newton decrement: the next step is a tenth of a standard error
_LARGEST_START = 8  # mean log odds, beyond which the loss has too little curvature to go by
_NORMAL_KURTOSIS = 3


class Stacker(NamedTuple):
    weights: Floats  # (members,)
    bias: Floats  # (outputs,)

    def apply(self, margins: Floats) -> Floats:
        """From (members, rows, outputs) to (rows, outputs)."""
        return np.tensordot(self.weights, margins, axes=1) + self.bias


def row_losses(margins: Floats, y: Array) -> Floats:
    """Squared error for numbers, log loss for class codes."""
    if y.dtype.kind == "f":
        return (margins[:, 0] - y) ** 2
    return -links.log_probabilities(margins)[np.arange(len(y)), y]


def fit_stacker(
    margins: Floats, y: Array, weights: Floats, expected: Floats, stiffness: Floats
) -> Stacker:
    """Minimise the loss + ½·Σ stiffness·(weight − expected)².

    That penalty is a Gaussian prior on the weights, which keeps a few rows from overfitting them.
    """
    members, rows, outputs = margins.shape
    if y.dtype.kind == "f":
        return _fit_squared_error(margins, y, weights, expected, stiffness)
    targets = np.zeros((rows, max(2, outputs)))
    targets[np.arange(rows), y] = 1
    prior, penalty = np.append(expected, np.zeros(outputs)), np.append(stiffness, np.ones(outputs))
    found = _fit_log_loss(margins, targets, weights, prior, penalty, _TOL)
    return Stacker(found[:members], found[members:])


def fit_scale(margins: Floats, targets: Floats, weights: Floats) -> float:
    """Platt scaling with no bias and no prior. `targets` holds each row's class probabilities."""
    slight = 1e-9 * weights.mean()  # keeps the Hessian invertible when every margin is 0
    found = _fit_log_loss(margins[None], targets, weights, np.ones(1), np.full(1, slight), slight)
    return float(found[0])


def _fit_log_loss(
    margins: Floats, targets: Floats, weights: Floats, prior: Floats, penalty: Floats, tol: float
) -> Floats:
    """The members' weights, and then the bias if `prior` is long enough to have one."""
    members, weighted_targets = len(margins), targets * weights[:, None]

    def objective(point: Floats) -> tuple[float, Floats]:
        bias = point[members:] if len(point) > members else np.zeros(1)
        logs = links.log_probabilities(Stacker(point[:members], bias).apply(margins))
        loss = -np.vdot(weighted_targets, logs)
        return float(loss + 0.5 * penalty @ (point - prior) ** 2), logs

    typical = np.abs(np.tensordot(prior[:members], margins[:, :500], axes=1)).mean()
    point, size = prior / max(1, typical / _LARGEST_START), len(prior)
    value, logs = objective(point)
    for _ in range(_MAX_ITER):
        gradient, hessian = _derivatives(margins, np.exp(logs), targets, weights)
        gradient = gradient[:size] + penalty * (point - prior)
        goal = _bounded_minimum(hessian[:size, :size] + np.diag(penalty), gradient, point, members)
        if gradient @ (point - goal) < tol:
            break
        for length in 0.5 ** np.arange(30):
            trial = point + length * (goal - point)
            trial_value, logs = objective(trial)
            if trial_value < value:
                break
        point, value = trial, trial_value
    return point


def _derivatives(
    margins: Floats, probabilities: Floats, targets: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """The log loss's gradient and Hessian, by the members' weights and then the bias."""
    members, rows, outputs = margins.shape
    # With two classes the margin belongs to class 1, and class 0's is fixed at 0.
    probabilities = probabilities[:, -outputs:]
    error = (probabilities - targets[:, -outputs:]) * weights[:, None]
    weighted = probabilities * weights[:, None]
    flat = margins.reshape(members, rows * outputs)
    average = np.einsum("mik,ik->mi", margins, probabilities)
    by_weights = (flat * weighted.ravel()) @ flat.T - (average * weights) @ average.T
    across = np.einsum("mik,ik->mk", margins, weighted) - average @ weighted
    by_bias = np.diag(weighted.sum(axis=0)) - weighted.T @ probabilities
    gradient = np.append(flat @ error.ravel(), error.sum(axis=0))
    return gradient, np.block([[by_weights, across], [across.T, by_bias]])


def _fit_squared_error(
    margins: Floats, y: Array, weights: Floats, expected: Floats, stiffness: Floats
) -> Stacker:
    means = np.average(margins[:, :, 0], axis=1, weights=weights)
    level = np.average(y, weights=weights)
    centred, target = margins[:, :, 0] - means[:, None], y - level
    error = expected @ centred - target
    # In units of the noise, squared error is a log likelihood, as the log loss is. Where a few
    # rows hold most of the error, they are less evidence than that, by the kurtosis.
    noise = np.average(error**2, weights=weights) + 1e-12 * np.average(target**2, weights=weights)
    noise *= max(
        1, np.mean((weights * error**2 / (noise * weights.mean() or 1)) ** 2) / _NORMAL_KURTOSIS
    )
    scaled = centred * (weights / (noise or 1))
    hessian = scaled @ centred.T + np.diag(stiffness)
    found = _bounded_minimum(hessian, scaled @ error, expected, len(expected))
    return Stacker(found, np.array([level - found @ means]))


def _bounded_minimum(hessian: Floats, gradient: Floats, point: Floats, bounded: int) -> Floats:
    """The minimum of a quadratic whose first coordinates may not be negative.

    Murty's pivoting: solve with some held at 0, and move the first that breaks a condition.
    """
    right, free = hessian @ point - gradient, np.ones(len(point), bool)
    for _ in range(20 * bounded + 1):
        lowest = np.zeros(len(point))
        lowest[free] = np.linalg.solve(hessian[np.ix_(free, free)], right[free])
        wrong = np.where(free, lowest < 0, hessian @ lowest < right)[:bounded]
        if not wrong.any():
            break
        free[wrong.argmax()] ^= True
    lowest[:bounded] = lowest[:bounded].clip(min=0)
    return lowest
