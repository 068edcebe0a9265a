"""Convex losses of a margin z, with the two derivatives that Newton's method needs.

Each takes margins of shape (rows, outputs), targets and row weights.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from mato.core.arrays import Array, Floats, sealed
from mato.core.exponentials import EXP, LOG, exp, log1p
from mato.core.jit import kernel
from mato.stats import links


class Derivatives(NamedTuple):
    """A weighted loss at the current margins, with its first and second derivatives."""

    total: float
    gradient: Floats  # ∂loss/∂z
    curvature: Floats  # ∂²loss/∂z², for each output by itself
    # Softmax alone couples its outputs: its Hessian is w·(diag p − p·pᵀ).
    probabilities: Floats | None = None


class Loss(Protocol):
    def __call__(self, margins: Floats, y: Array, weights: Floats, /) -> Derivatives: ...


def _derivatives(
    write: Callable[..., float], margins: Floats, y: Array, weights: Floats, *others: Floats
) -> Derivatives:
    gradient, curvature = np.empty(margins.shape), np.empty(margins.shape)
    given = sealed(margins, np.float64), sealed(y, np.int32), sealed(weights, np.float64)
    return Derivatives(write(*given, gradient, curvature, *others), gradient, curvature, *others)


def logistic(margins: Floats, y: Array, weights: Floats) -> Derivatives:
    """−log p(y), where p(1) = 1 / (1 + e⁻ᶻ)."""
    return _derivatives(_logistic, margins, y, weights)


@kernel(reorder=True, allocates=False)
def _logistic(
    margins: Floats, y: Array, weights: Floats, gradient: Floats, curvature: Floats
) -> float:
    total = 0.0
    for row in range(len(y)):
        sign, weight = 1.0 - 2.0 * np.float64(y[row]), weights[row]
        against = sign * margins.flat[row]  # the log odds against the true class
        small = exp(-abs(against), EXP)  # never overflows
        larger = 1 / (1 + small)  # of the two classes' probabilities
        smaller = small * larger
        total += weight * ((against if against > 0 else 0.0) + log1p(small, LOG))
        gradient.flat[row] = weight * sign * (larger if against > 0 else smaller)
        curvature.flat[row] = weight * larger * smaller
    return total


def softmax(margins: Floats, y: Array, weights: Floats) -> Derivatives:
    """−log p(y), where p(k) = exp(zₖ) / Σⱼ exp(zⱼ)."""
    return _derivatives(_softmax, margins, y, weights, links.probabilities(margins))


@kernel(allocates=False)
def _softmax(
    margins: Floats, y: Array, weights: Floats, gradient: Floats, curvature: Floats, p: Floats
) -> float:
    total = 0.0
    for row in range(len(y)):
        own, weight = y[row], weights[row]
        for k in range(p.shape[1]):
            gradient[row, k] = weight * p[row, k]
            curvature[row, k] = weight * p[row, k] * (1 - p[row, k])
        gradient[row, own] -= weight
        # log p(y) = log p(k) + z(y) − z(k) for any k, so a p that has underflowed need not be used.
        other = own
        while p[row, other] < 1e-100:
            other = (other + 1) % p.shape[1]
        total += weight * (margins[row, other] - margins[row, own] - np.log(p[row, other]))
    return total


def squared_hinge(margins: Floats, y: Array, weights: Floats) -> Derivatives:
    """max(0, 1 − t·z)² with t = ±1: class 1 against class 0, or each class against the rest."""
    return _derivatives(_squared_hinge, margins, y, weights)


@kernel(reorder=True, allocates=False)
def _squared_hinge(
    margins: Floats, y: Array, weights: Floats, gradient: Floats, curvature: Floats
) -> float:
    total, outputs = 0.0, margins.shape[1]
    for k in range(outputs):
        for row in range(len(y)):
            sign, weight = 2.0 * (y[row] == k + (outputs == 1)) - 1, weights[row]
            shortfall = 1 - sign * margins[row, k]
            hinge = (shortfall + abs(shortfall)) / 2  # with no branch to mispredict
            total += weight * hinge * hinge
            gradient[row, k], curvature[row, k] = (
                -2 * sign * weight * hinge,
                2 * weight * (hinge > 0),
            )
    return total


def squared_error(margins: Floats, y: Array, weights: Floats) -> Derivatives:
    """½(z − y)²"""
    error = margins[:, 0] - y
    return Derivatives(
        0.5 * float(weights @ error**2), (weights * error)[:, None], weights[:, None]
    )
