"""Weigh and calibrate margins: z = Σ weightₘ·zₘ + bias, with no weight below 0.

With one member this is Platt's scaling. With several it is the blend.
"""

from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Floats
from mato.stats import links


class Mix(NamedTuple):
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


def fit_mix(margins: Floats, y: Array, weights: Floats, expected: Floats, stiffness: Floats) -> Mix:
    """Minimise the loss + ½·Σ stiffness·(weight − expected)² by projected Newton steps.

    The pull towards the expected weights keeps a few rows from making wild choices.
    """
    members, _, outputs = margins.shape
    if y.dtype.kind == "f":
        return _fit_numbers(margins, y, weights, expected, stiffness)
    prior = np.append(expected, np.zeros(outputs))
    pull = np.append(stiffness, np.ones(outputs))

    def cost(point: Floats) -> tuple[float, Floats]:
        mixed = Mix(point[:members], point[members:]).apply(margins)
        return float(weights @ row_losses(mixed, y) + 0.5 * pull @ (point - prior) ** 2), mixed

    # Start no surer than log odds of a few: from far out, the loss has no curvature to go by.
    point = prior / max(1, np.abs(np.tensordot(expected, margins[:, :500], axes=1)).mean() / 8)
    value, mixed = cost(point)
    for _ in range(50):
        gradient, hessian = _derivatives(margins, links.probabilities(mixed), y, weights)
        gradient += pull * (point - prior)
        target = _bounded_minimum(hessian + np.diag(pull), gradient, point, members)
        if gradient @ (point - target) < 1e-2:
            break
        for length in 0.5 ** np.arange(30):
            trial = point + length * (target - point)
            trial_value, mixed = cost(trial)
            if trial_value < value:
                break
        point, value = trial, trial_value
    return Mix(point[:members], point[members:])


def _derivatives(
    margins: Floats, chances: Floats, y: Array, weights: Floats
) -> tuple[Floats, Floats]:
    """Of the log loss, by the members' weights and then the bias."""
    members, rows, outputs = margins.shape
    error = chances.copy()
    error[np.arange(rows), y] -= 1
    # With two classes the margin belongs to class 1, and class 0's is fixed at 0.
    error, chances = error[:, -outputs:] * weights[:, None], chances[:, -outputs:]
    weighted = chances * weights[:, None]
    flat = margins.reshape(members, rows * outputs)
    average = np.einsum("mik,ik->mi", margins, chances)
    by_weights = (flat * weighted.ravel()) @ flat.T - (average * weights) @ average.T
    across = np.einsum("mik,ik->mk", margins, weighted) - average @ weighted
    by_bias = np.diag(weighted.sum(axis=0)) - weighted.T @ chances
    gradient = np.append(flat @ error.ravel(), error.sum(axis=0))
    return gradient, np.block([[by_weights, across], [across.T, by_bias]])


def _fit_numbers(
    margins: Floats, y: Array, weights: Floats, expected: Floats, stiffness: Floats
) -> Mix:
    means = np.average(margins[:, :, 0], axis=1, weights=weights)
    level = np.average(y, weights=weights)
    centred, target = margins[:, :, 0] - means[:, None], y - level
    error = expected @ centred - target
    # In units of the noise, squared error is a log likelihood, as the log loss is. Where a few
    # rows hold most of the error, they are less evidence than that, by the kurtosis.
    noise = np.average(error**2, weights=weights) + 1e-12 * np.average(target**2, weights=weights)
    noise *= max(1, np.mean((weights * error**2 / (noise * weights.mean() or 1)) ** 2) / 3)
    scaled = centred * (weights / (noise or 1))
    hessian = scaled @ centred.T + np.diag(stiffness)
    found = _bounded_minimum(hessian, scaled @ error, expected, len(expected))
    return Mix(found, np.array([level - found @ means]))


def _bounded_minimum(hessian: Floats, gradient: Floats, point: Floats, bounded: int) -> Floats:
    """The lowest point of a quadratic whose first coordinates may not be negative.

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
