"""The penalised loss of a linear model and its derivatives, each as one pass over the rows."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mato.core.arrays import Floats, sealed
from mato.core.rows import Block, Rows
from mato.learners.linear.losses import Expansion, Loss
from mato.learners.linear.penalty import Penalty
from mato.predictors.linear import Linear
from mato.stats.moments import Moments, Scatter, block_moments, block_scatter, moments


class _Where(NamedTuple):
    """All that a block needs to find its own part of the loss."""

    loss: Loss
    centre: Floats
    coefficients: Floats  # (features + 1, outputs): the weights, then the intercept
    stamp: bytes  # names this point in the blocks' memos


class Point(NamedTuple):
    where: _Where
    value: float
    gradient: Floats
    scatters: dict[int, list[Scatter]]  # by stride, as far as they are known


@dataclass(frozen=True)
class Objective:
    """F = Σ w·loss((x − centre)·W + b) + the penalty"""

    rows: Rows
    loss: Loss
    penalty: Penalty

    def at(self, coefficients: Floats, stride: int = 0) -> Point:
        """With a `stride`, the same pass makes the `scatters` too, while the rows are at hand."""
        centre = self.penalty.centre[: self.rows.dense_width]
        where = _Where(self.loss, centre, coefficients, os.urandom(8))
        total, gradient, scatters = self.rows.reduce(_derivatives, where, stride, merge=_merge_all)
        pull = self.penalty.times(coefficients)
        value = total + 0.5 * np.vdot(coefficients, pull)
        return Point(where, value, gradient + pull, {stride: scatters})

    def hessian_times(self, point: Point, direction: Floats) -> Floats:
        product = self.rows.reduce(_hessian_times, point.where, direction)
        return product + self.penalty.times(direction)

    def scatters(self, point: Point, stride: int) -> list[Scatter]:
        """For each output, the scatter of every `stride`-th row, weighted by its curvature."""
        known = point.scatters.get(stride)
        return known or self.rows.reduce(_scatters, point.where, stride, merge=_merge_each)

    def spread(self, point: Point) -> Moments:
        """The same for single columns, with the curvature averaged over the outputs."""
        return self.rows.reduce(_spread, point.where, merge=Moments.merge)


def centre_of(rows: Rows, start: Linear | None) -> Floats:
    """The mean of each dense column, which an earlier fit may know well enough."""
    centre, dense = np.zeros(rows.width), rows.dense_width
    if dense:
        means = start.centre if start and start.centre.any() else moments(rows).mean
        centre[:dense] = means[:dense]
    return centre


def _margins(block: Block, centre: Floats, coefficients: Floats) -> Floats:
    return block.X.times(coefficients[:-1], centre, coefficients[-1])


def gathered(block: Block, centre: Floats, slope: Floats) -> Floats:
    """From derivatives by the margins to derivatives by the coefficients."""
    return np.concatenate([block.X.transposed_times(slope, centre), [np.einsum("ik->k", slope)]])


def _expansion(block: Block, where: _Where) -> Expansion:
    stamp, expansion = block.memo.get("expansion", (None, None))
    if stamp != where.stamp:
        margins = _margins(block, where.centre, where.coefficients)
        expansion = where.loss(margins, block.y, block.weights)
        block.memo["expansion"] = where.stamp, expansion
    return expansion


def _derivatives(block: Block, where: _Where, stride: int) -> tuple[float, Floats, list[Scatter]]:
    expansion = _expansion(block, where)
    gradient = gathered(block, where.centre, expansion.slope)
    return expansion.total, gradient, _scatters(block, where, stride) if stride else []


def _merge_all(left: Any, right: Any) -> tuple[float, Floats, list[Scatter]]:
    return left[0] + right[0], left[1] + right[1], _merge_each(left[2], right[2])


def _hessian_times(block: Block, where: _Where, direction: Floats) -> Floats:
    _, _, curvature, shares = _expansion(block, where)
    if direction.shape[1] == 1:
        return block.X.gram_times(direction[:, 0], curvature[:, 0], where.centre)[:, None]
    change = _margins(block, where.centre, direction)
    if shares is None:
        change *= curvature
    else:
        change -= np.einsum("ik,ik->i", shares, change)[:, None]
        change *= shares
        change *= block.weights[:, None]
    return gathered(block, where.centre, change)


def _scatters(block: Block, where: _Where, stride: int) -> list[Scatter]:
    X, y, curvature = block.X, block.y, _expansion(block, where).curvature
    if stride > 1:
        if (key := f"every {stride}") not in block.memo:
            block.memo[key] = X[::stride]
        X, y = block.memo[key], y[::stride]
        curvature = curvature[::stride] * (len(block.X) / len(X))
    return [block_scatter(Block(X, y, weights)) for weights in sealed(curvature.T)]


def _merge_each(left: list[Scatter], right: list[Scatter]) -> list[Scatter]:
    return list(map(Scatter.merge, left, right))


def _spread(block: Block, where: _Where) -> Moments:
    curvature = _expansion(block, where).curvature.mean(axis=1)
    return block_moments(Block(block.X, block.y, sealed(curvature)))
