"""Convex losses of a margin z, with the two derivatives that Newton's method needs.

Each takes margins of shape (rows, outputs), targets and row weights. They are written in
NumPy, whose `exp` is vectorised where Numba's is not.
"""

from typing import NamedTuple, Protocol

import numpy as np

from mato.core.arrays import Array, Floats
from mato.stats.links import less_largest


class Expansion(NamedTuple):
    """A weighted loss near the current margins."""

    total: float
    slope: Floats  # ∂loss/∂z
    curvature: Floats  # ∂²loss/∂z², for each output by itself
    # Softmax alone ties its outputs together: its Hessian is w·(diag p − p·pᵀ).
    shares: Floats | None = None


class Loss(Protocol):
    def __call__(self, margins: Floats, y: Array, weights: Floats, /) -> Expansion: ...


def logistic(margins: Floats, y: Array, weights: Floats) -> Expansion:
    """−log p(y), where p(1) = 1 / (1 + e⁻ᶻ)."""
    sign = 1.0 - 2.0 * y
    wrongness = sign * margins[:, 0]
    small = np.exp(-np.abs(wrongness))  # never overflows
    larger_chance = 1 / (1 + small)
    smaller_chance = small * larger_chance
    total = weights @ (np.maximum(wrongness, 0) + np.log1p(small))
    slope = weights * sign * np.where(wrongness > 0, larger_chance, smaller_chance)
    return Expansion(total, slope[:, None], (weights * larger_chance * smaller_chance)[:, None])


def softmax(margins: Floats, y: Array, weights: Floats) -> Expansion:
    """−log p(y), where p(k) = exp(zₖ) / Σⱼ exp(zⱼ)."""
    own = np.arange(len(y)), y
    shifted = less_largest(margins)
    shares = np.exp(shifted)
    sums = shares @ np.ones(shares.shape[1])
    shares /= sums[:, None]
    slope = shares * weights[:, None]
    curvature = slope * (1 - shares)
    slope[own] -= weights
    return Expansion(float(weights @ (np.log(sums) - shifted[own])), slope, curvature, shares)


def squared_hinge(margins: Floats, y: Array, weights: Floats) -> Expansion:
    """max(0, 1 − t·z)² with t = ±1: class 1 against class 0, or each class against the rest."""
    outputs = margins.shape[1]
    sign = np.where(y[:, None] == (np.arange(outputs) if outputs > 1 else 1), 1.0, -1.0)
    shortfall = np.maximum(1 - sign * margins, 0)
    weighted = shortfall * weights[:, None]
    curvature = (shortfall > 0) * (2 * weights[:, None])
    return Expansion(float(np.vdot(weighted, shortfall)), -2 * sign * weighted, curvature)


def squared_error(margins: Floats, y: Array, weights: Floats) -> Expansion:
    """½(z − y)²"""
    error = margins[:, 0] - y
    return Expansion(0.5 * float(weights @ error**2), (weights * error)[:, None], weights[:, None])
