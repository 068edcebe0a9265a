"""The penalised loss of a linear model and its derivatives, each as one pass over the rows."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mato.core.arrays import Floats, sealed
from mato.core.rows import Block, Rows
from mato.learners.linear.losses import Derivatives, Loss
from mato.learners.linear.penalty import Penalty
from mato.predictors.linear import Linear
from mato.stats.moments import Moments, Scatter, block_moments, block_scatter, moments


class _Model(NamedTuple):
    """All that a block needs to find its own part of the loss."""

    loss: Loss
    centre: Floats
    coefficients: Floats  # (features + 1, outputs): the weights, then the intercept
    key: bytes  # identifies these coefficients in the blocks' memos


class Iterate(NamedTuple):
    model: _Model
    value: float
    gradient: Floats
    scatters: dict[int, list[Scatter]]  # by stride, as far as they are known


@dataclass(frozen=True)
class Objective:
    """F = Σ w·loss((x − centre)·W + b) + the penalty"""

    rows: Rows
    loss: Loss
    penalty: Penalty

    def at(self, coefficients: Floats, stride: int = 0) -> Iterate:
        """With a `stride`, the same pass makes the `scatters` too, while the rows are at hand."""
        centre = self.penalty.centre[: self.rows.dense_width]
        model = _Model(self.loss, centre, coefficients, os.urandom(8))
        total, gradient, scatters = self.rows.reduce(_derivatives, model, stride, merge=_merge_all)
        penalty_gradient = self.penalty.times(coefficients)
        value = total + 0.5 * np.vdot(coefficients, penalty_gradient)
        return Iterate(model, value, gradient + penalty_gradient, {stride: scatters})

    def hessian_times(self, point: Iterate, direction: Floats) -> Floats:
        product = self.rows.reduce(_hessian_times, point.model, direction)
        return product + self.penalty.times(direction)

    def scatters(self, point: Iterate, stride: int) -> list[Scatter]:
        """For each output, the scatter of every `stride`-th row, weighted by its curvature."""
        known = point.scatters.get(stride)
        return known or self.rows.reduce(_scatters, point.model, stride, merge=_merge_each)

    def column_moments(self, point: Iterate) -> Moments:
        """The same for single columns, with the curvature averaged over the outputs."""
        return self.rows.reduce(_column_moments, point.model, merge=Moments.merge)


def centre_of(rows: Rows, start: Linear | None) -> Floats:
    """The mean of each dense column, which an earlier fit may know well enough."""
    centre, dense = np.zeros(rows.width), rows.dense_width
    if dense:
        means = start.centre if start and start.centre.any() else moments(rows).mean
        centre[:dense] = means[:dense]
    return centre


def _margins(block: Block, centre: Floats, coefficients: Floats) -> Floats:
    return block.X.times(coefficients[:-1], centre, coefficients[-1])


def by_coefficients(block: Block, centre: Floats, by_margin: Floats) -> Floats:
    """From derivatives by the margins to derivatives by the coefficients."""
    by_intercept = np.einsum("ik->k", by_margin)
    return np.concatenate([block.X.transposed_times(by_margin, centre), [by_intercept]])


def _loss_derivatives(block: Block, model: _Model) -> Derivatives:
    key, derivatives = block.memo.get("derivatives", (None, None))
    if key != model.key:
        margins = _margins(block, model.centre, model.coefficients)
        derivatives = model.loss(margins, block.y, block.weights)
        block.memo["derivatives"] = model.key, derivatives
    return derivatives


def _derivatives(block: Block, model: _Model, stride: int) -> tuple[float, Floats, list[Scatter]]:
    derivatives = _loss_derivatives(block, model)
    gradient = by_coefficients(block, model.centre, derivatives.gradient)
    return derivatives.total, gradient, _scatters(block, model, stride) if stride else []


def _merge_all(left: Any, right: Any) -> tuple[float, Floats, list[Scatter]]:
    return left[0] + right[0], left[1] + right[1], _merge_each(left[2], right[2])


def _hessian_times(block: Block, model: _Model, direction: Floats) -> Floats:
    _, _, curvature, probabilities = _loss_derivatives(block, model)
    if direction.shape[1] == 1:
        return block.X.gram_times(direction[:, 0], curvature[:, 0], model.centre)[:, None]
    change = _margins(block, model.centre, direction)
    if probabilities is None:
        change *= curvature
    else:
        change -= np.einsum("ik,ik->i", probabilities, change)[:, None]
        change *= probabilities
        change *= block.weights[:, None]
    return by_coefficients(block, model.centre, change)


def _scatters(block: Block, model: _Model, stride: int) -> list[Scatter]:
    X, y, curvature = block.X, block.y, _loss_derivatives(block, model).curvature
    if stride > 1:
        if (name := f"every {stride}") not in block.memo:
            block.memo[name] = X[::stride]
        X, y = block.memo[name], y[::stride]
        curvature = curvature[::stride] * (len(block.X) / len(X))
    return [block_scatter(Block(X, y, weights)) for weights in sealed(curvature.T)]


def _merge_each(left: list[Scatter], right: list[Scatter]) -> list[Scatter]:
    return list(map(Scatter.merge, left, right))


def _column_moments(block: Block, model: _Model) -> Moments:
    curvature = _loss_derivatives(block, model).curvature.mean(axis=1)
    return block_moments(Block(block.X, block.y, sealed(curvature)))
