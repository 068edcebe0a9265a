"""The penalised loss of a linear model and its derivatives, each as one pass over the rows."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mato.core.arrays import Floats, sealed
from mato.core.rows import Block, Rows
from mato.learners.losses import Expansion, Loss
from mato.predictors.linear import Linear
from mato.stats.moments import Moments, Scatter, block_moments, block_scatter, moments


class Point(NamedTuple):
    coefficients: Floats  # (features + 1, outputs): the weights, then the intercept
    value: float
    gradient: Floats
    stamp: bytes  # names this point in the blocks' memos
    scatters: dict[int, list[Scatter]]  # by stride, as far as they are known


class _Where(NamedTuple):
    """All that a block needs to find its own part of the loss."""

    loss: Loss
    centre: Floats
    coefficients: Floats
    stamp: bytes


@dataclass(frozen=True)
class Objective:
    """F = Σ w·loss((x − centre)·W + b) + ½·penalty·‖W‖² + ½·anchor·(the margin at x = 0)²"""

    rows: Rows
    loss: Loss
    penalty: float
    intercept: bool
    centre: Floats  # the mean of each dense column; 0 for sparse ones, or with no intercept
    anchor: float = 0.0

    def coefficients_of(self, record: Linear | None, outputs: int) -> Floats:
        if record is None:
            return np.zeros((self.rows.width + 1, outputs))
        intercept = record.intercept + (self.centre - record.centre) @ record.weights
        return np.vstack([record.weights, intercept * self.intercept])

    def record(self, coefficients: Floats) -> Linear:
        return Linear(coefficients[:-1], coefficients[-1], self.centre)

    def at(self, coefficients: Floats, stride: int = 0) -> Point:
        """With a `stride`, the same pass makes the `hessians` too, while the rows are at hand."""
        stamp = os.urandom(8)
        where = self._where(coefficients, stamp)
        total, gradient, scatters = self.rows.reduce(_derivatives, where, stride, merge=_merge_all)
        pull = self._penalties_times(coefficients)
        value = total + 0.5 * np.vdot(coefficients, pull)
        return Point(coefficients, value, gradient + pull, stamp, {stride: scatters})

    def _penalties_times(self, coefficients: Floats) -> Floats:
        """The penalties are a quadratic form; this is its matrix times the coefficients."""
        pull = self.penalty * coefficients
        pull[-1] = 0
        if self.anchor:
            origin = np.append(-self.centre, 1)
            pull += np.outer(origin, self.anchor * (origin @ coefficients))
        return pull

    def hessian_times(self, point: Point, direction: Floats) -> Floats:
        where = self._where(point.coefficients, point.stamp)
        product = self.rows.reduce(_hessian_times, where, direction)
        return product + self._penalties_times(direction)

    def hessians(self, point: Point, stride: int) -> list[Scatter]:
        """For each output, the scatter of every `stride`-th row, weighted by its curvature."""
        where = self._where(point.coefficients, point.stamp)
        scatters = point.scatters.get(stride) or self.rows.reduce(
            _scatters, where, stride, merge=_merge_each
        )
        if self.anchor:  # it curves F as one more row would, at x = 0
            origin = Scatter(self.anchor, np.zeros_like(self.centre), np.zeros((1, 1)))
            scatters = [each.merge(origin) for each in scatters]
        return scatters if self.intercept else [each.about_zero() for each in scatters]

    def diagonal(self, point: Point) -> Moments:
        """The same for single columns, with the curvature averaged over the outputs."""
        where = self._where(point.coefficients, point.stamp)
        spread, zeros = self.rows.reduce(_spread, where, merge=Moments.merge), 0 * self.centre
        weight, mean, squares = spread.merge(Moments(zeros + self.anchor, zeros, zeros))
        return Moments(weight, mean, squares if self.intercept else squares + weight * mean**2)

    def _where(self, coefficients: Floats, stamp: bytes) -> _Where:
        return _Where(self.loss, self.centre[: self.rows.dense_width], coefficients, stamp)


def centre_of(rows: Rows, start: Linear | None) -> Floats:
    """The mean of each dense column, which an earlier fit may know well enough."""
    centre, dense = np.zeros(rows.width), rows.dense_width
    if dense:
        means = start.centre if start and start.centre.any() else moments(rows).mean
        centre[:dense] = means[:dense]
    return centre


def _margins(block: Block, centre: Floats, coefficients: Floats) -> Floats:
    margins = block.X.times(coefficients[:-1], centre)
    margins += coefficients[-1]
    return margins


def _gather(block: Block, centre: Floats, slope: Floats) -> Floats:
    """From derivatives by the margins to derivatives by the coefficients."""
    return np.vstack([block.X.transposed_times(slope, centre), np.ones(len(slope)) @ slope])


def _expansion(block: Block, where: _Where) -> Expansion:
    stamp, expansion = block.memo.get("expansion", (None, None))
    if stamp != where.stamp:
        margins = _margins(block, where.centre, where.coefficients)
        expansion = where.loss(margins, block.y, block.weights)
        block.memo["expansion"] = where.stamp, expansion
    return expansion


def _derivatives(block: Block, where: _Where, stride: int) -> tuple[float, Floats, list[Scatter]]:
    expansion = _expansion(block, where)
    gradient = _gather(block, where.centre, expansion.slope)
    return expansion.total, gradient, _scatters(block, where, stride) if stride else []


def _merge_all(left: Any, right: Any) -> tuple[float, Floats, list[Scatter]]:
    return left[0] + right[0], left[1] + right[1], _merge_each(left[2], right[2])


def _hessian_times(block: Block, where: _Where, direction: Floats) -> Floats:
    _, _, curvature, shares = _expansion(block, where)
    change = _margins(block, where.centre, direction)
    if shares is None:
        change *= curvature
    else:
        change -= np.einsum("ik,ik->i", shares, change)[:, None]
        change *= shares
        change *= block.weights[:, None]
    return _gather(block, where.centre, change)


def _scatters(block: Block, where: _Where, stride: int) -> list[Scatter]:
    sample = slice(None, None, stride if stride > 1 else None)
    if (key := f"every {stride}") not in block.memo:
        block.memo[key] = block.X[sample]
    X, y = block.memo[key], block.y[sample]
    curvature = _expansion(block, where).curvature[sample] * (len(block.X) / len(X))
    return [block_scatter(Block(X, y, sealed(weights))) for weights in curvature.T]


def _merge_each(left: list[Scatter], right: list[Scatter]) -> list[Scatter]:
    return list(map(Scatter.merge, left, right))


def _spread(block: Block, where: _Where) -> Moments:
    curvature = _expansion(block, where).curvature.mean(axis=1)
    return block_moments(Block(block.X, block.y, sealed(curvature)))
