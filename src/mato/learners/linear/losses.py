"""Convex losses of a margin z, with the two derivatives that Newton's method needs.

Each takes margins of shape (rows, outputs), targets and row weights. They are written in
NumPy, whose `exp` is vectorised where Numba's is not.
"""

from typing import NamedTuple, Protocol

import numpy as np

from mato.core.arrays import Array, Floats
from mato.stats.links import minus_row_max


class Derivatives(NamedTuple):
    """A weighted loss at the current margins, with its first and second derivatives."""

    total: float
    gradient: Floats  # ∂loss/∂z
    curvature: Floats  # ∂²loss/∂z², for each output by itself
    # Softmax alone couples its outputs: its Hessian is w·(diag p − p·pᵀ).
    probabilities: Floats | None = None


class Loss(Protocol):
    def __call__(self, margins: Floats, y: Array, weights: Floats, /) -> Derivatives: ...


def logistic(margins: Floats, y: Array, weights: Floats) -> Derivatives:
    """−log p(y), where p(1) = 1 / (1 + e⁻ᶻ)."""
    sign = 1.0 - 2.0 * y
    against = sign * margins[:, 0]  # the log odds against the true class
    small = np.exp(-np.abs(against))  # never overflows
    larger = 1 / (1 + small)  # of the two classes' probabilities
    smaller = small * larger
    total = weights @ (np.maximum(against, 0) + np.log1p(small))
    gradient = weights * sign * np.where(against > 0, larger, smaller)
    return Derivatives(total, gradient[:, None], (weights * larger * smaller)[:, None])


def softmax(margins: Floats, y: Array, weights: Floats) -> Derivatives:
    """−log p(y), where p(k) = exp(zₖ) / Σⱼ exp(zⱼ)."""
    own = np.arange(len(y)), y
    shifted = minus_row_max(margins)
    own_margins = shifted[own]
    probabilities = np.exp(shifted, out=shifted)
    sums = probabilities @ np.ones(probabilities.shape[1])
    probabilities /= sums[:, None]
    gradient = probabilities * weights[:, None]
    curvature = 1 - probabilities
    curvature *= gradient
    gradient[own] -= weights
    total = float(weights @ (np.log(sums) - own_margins))
    return Derivatives(total, gradient, curvature, probabilities)


def squared_hinge(margins: Floats, y: Array, weights: Floats) -> Derivatives:
    """max(0, 1 − t·z)² with t = ±1: class 1 against class 0, or each class against the rest."""
    outputs = margins.shape[1]
    sign = np.where(y[:, None] == (np.arange(outputs) if outputs > 1 else 1), 1.0, -1.0)
    hinge = np.maximum(1 - sign * margins, 0)
    weighted = hinge * weights[:, None]
    curvature = (hinge > 0) * (2 * weights[:, None])
    return Derivatives(float(np.vdot(weighted, hinge)), -2 * sign * weighted, curvature)


def squared_error(margins: Floats, y: Array, weights: Floats) -> Derivatives:
    """½(z − y)²"""
    error = margins[:, 0] - y
    return Derivatives(
        0.5 * float(weights @ error**2), (weights * error)[:, None], weights[:, None]
    )
