"""The perceptron, ADALINE and logistic regression, learned by gradient descent.

`run_epoch` holds the update. This file runs it epoch after epoch: it chooses the learning rate,
decides when to stop, and notices divergence.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from mato.core.arrays import Floats
from mato.core.errors import MatoError
from mato.core.random import shuffle
from mato.core.rows import Block, Rows, gather
from mato.learners.linear import step_size
from mato.learners.linear.updates import IDENTITY, SIGMOID, STEP, run_epoch
from mato.predictors.linear import Linear
from mato.stats.moments import Moments, moments, require_finite

_ACTIVATIONS = {"perceptron": STEP, "adaline": IDENTITY, "logistic": SIGMOID}
_ROUNDING = 1e-9  # a rise in cost below this share is no rise
_DIVERGED = 100  # times the cost of weights that are all zero
_LARGE_GRADIENT = 0.1  # a cost that stalls with a gradient above this has not converged


@dataclass(frozen=True)
class DescentSettings:
    rule: Literal["perceptron", "adaline", "logistic"] = "adaline"
    rate: float | None = None  # None derives one from the data
    batch: int | None = None  # rows to an update; None is all, or one for the perceptron
    epochs: int = 1000
    tol: float | None = 1e-4  # None runs every epoch
    patience: int | None = None  # epochs without progress; None waits longer on fewer rows
    penalty: float = 0.0  # adds ½·penalty·‖w‖² to the cost
    intercept: bool = True
    shuffle: bool = True
    random_start: bool = False
    may_diverge: bool = False  # to draw what too large a rate does


class Seen(NamedTuple):
    """How much a model has learned from so far."""

    rows: int = 0
    weight: float = 0.0
    largest_squared_norm: float = 0.0  # as far as it has been measured


@dataclass(frozen=True)
class DescentFit:
    record: Linear
    curve: Floats  # the cost that each epoch met; for the perceptron, its (weighted) mistakes
    rate: float  # of the last epoch
    converged: bool
    seen: Seen


def fit_descent(
    rows: Rows,
    classes: int,
    settings: DescentSettings,
    seed: int,
    start: Linear | None = None,
    seen: Seen | None = None,
) -> DescentFit:
    """Learn from class codes. To go on with further rows, pass a result's record and `seen`."""
    objective = _Cost(rows, classes, settings, seen or Seen())
    random = np.random.default_rng([seed, objective.earlier_rows])
    weights = np.zeros((objective.outputs, rows.width + 1))
    if start:
        weights[:, :-1], weights[:, -1] = start.weights.T, start.intercept_at_zero
    elif settings.random_start:
        weights = random.normal(0, 0.01, weights.shape)
        weights[:, -1] *= settings.intercept
    rate = settings.rate or objective.default_rate()
    with np.errstate(over="ignore", invalid="ignore"):  # divergence gets an error of its own
        if objective.batch is None:
            curve, rate, converged = _full_batch(objective, weights, rate)
        else:
            curve, rate, converged = _mini_batch(objective, objective.batch, weights, rate, random)
    record = Linear(weights[:, :-1].T.copy(), weights[:, -1].copy(), np.zeros(rows.width))
    return DescentFit(record, np.array(curve), rate, converged, objective.seen)


class _Cost:
    """The cost to be lowered, and what is known of its shape."""

    def __init__(self, rows: Rows, classes: int, settings: DescentSettings, earlier: Seen) -> None:
        self.rows, self.settings = rows, settings
        self.outputs = 1 if classes == 2 else classes
        self.activation = _ACTIVATIONS[settings.rule]
        batch = settings.batch or (1 if self.activation == STEP else None)
        self.batch = batch and min(batch, rows.count)
        self.weight = rows.reduce(_total_weight)
        self.earlier_rows = earlier.rows
        self.seen = Seen(
            earlier.rows + rows.count, earlier.weight + self.weight, earlier.largest_squared_norm
        )
        # The penalty is owed once by all the rows seen, so these rows bear only their share.
        self.penalty = settings.penalty * self.weight / self.seen.weight
        per_row = np.log(classes) if self.activation == SIGMOID else self.outputs / 2
        self.cost_at_zero = self.weight * per_row

    def penalised(self, cost: float, weights: Floats) -> float:
        return cost + self.penalty / 2 * np.sum(weights[:, :-1] ** 2) if self.penalty else cost

    def value_and_update(self, weights: Floats) -> tuple[float, Floats]:
        """The cost, and its gradient negated."""
        arguments = (self.activation, weights, self.settings.intercept)
        cost, update = self.rows.reduce(step_size.negative_gradient, *arguments)
        if self.penalty:
            update[:, :-1] -= self.penalty * weights[:, :-1]
        return self.penalised(cost, weights), update

    @cached_property
    def _columns(self) -> Moments:
        return moments(self.rows)

    def stable_rate(self, noisy_rows: int = 0) -> float:
        """1 / the cost's greatest curvature: a step that never overshoots.

        Steps on a few rows at a time jitter about the minimum, in proportion to the rate. With
        many rows to learn from, a rate that falls as 1/√rows gets there and jitters less.
        """
        squared_norm = 0.0
        if self.batch or noisy_rows:
            squared_norm = self.rows.reduce(
                step_size.largest_squared_norm, self.settings.intercept, merge=max
            )
        if self.batch:
            lipschitz = self.batch * squared_norm
        else:
            lipschitz = step_size.largest_eigenvalue(self.rows, self.settings.intercept)
        if noisy_rows:
            self.seen = self.seen._replace(
                largest_squared_norm=max(squared_norm, self.seen.largest_squared_norm)
            )
            lipschitz = max(lipschitz, self.seen.largest_squared_norm * np.sqrt(noisy_rows) / 10)
        require_finite(lipschitz)
        if self.activation == SIGMOID:
            lipschitz /= 4 if self.outputs == 1 else 2  # the steepest that sigmoid and softmax get
        return 1 / (
            (lipschitz + self.penalty * (self.batch or self.rows.count) / self.rows.count) or 1
        )

    def default_rate(self) -> float:
        if self.activation == STEP:
            return 1.0  # from weights of zero, the rate only scales them
        return self.stable_rate(self.earlier_rows + (self.rows.count if self.batch else 0))

    def gradient_size(self, update: Floats) -> float:
        """The mean gradient's largest part, as it would be for standardised features.

        On unscaled features the cost falls by tiny steps long before its minimum, and that
        must not pass for convergence.
        """
        columns, slopes, by_intercept = self._columns, update[:, :-1], update[:, -1:]
        if self.settings.intercept:
            slopes = (slopes - by_intercept * columns.mean) / columns.scale
        else:
            size = np.sqrt(columns.variance + columns.mean**2)
            slopes = slopes / np.where(size > 0, size, 1)
        return max(np.abs(slopes).max(initial=0), np.abs(by_intercept).max()) / self.weight

    def refuse_rate_if(self, suspect: bool, rate: float, epoch: int) -> None:
        """Odd rows can raise the cost too, so only a rate beyond the stable one is blamed."""
        if suspect and not self.settings.may_diverge and rate > (stable := self.stable_rate()):
            raise MatoError(
                t"Training diverged in epoch {epoch}: the learning rate {rate:g} is too large "
                t"for this data, so the steps overshoot the minimum and the cost grows. Use a "
                t"rate of {stable:.2g} or less, standardise the features, or leave the rate "
                t"unset to have it derived from the data. mato.loss_curves draws what happens."
            )


def _full_batch(objective: _Cost, weights: Floats, rate: float) -> tuple[list[float], float, bool]:
    """One update an epoch, summed over all rows."""
    settings = objective.settings
    cost, update = objective.value_and_update(weights)
    curve: list[float] = []
    converged = False
    while len(curve) < settings.epochs and not converged:
        curve.append(cost)
        ceiling = cost + _ROUNDING * max(cost, objective.cost_at_zero)
        cost, next_update = objective.value_and_update(weights + rate * update)
        # The derived rate rests on an estimate. No step of it is allowed to raise the cost.
        while settings.rate is None and cost > ceiling:
            rate /= 2
            cost, next_update = objective.value_and_update(weights + rate * update)
        # On a fixed quadratic a rise never reverses. With a sigmoid, or with other rows, it may.
        if objective.activation == SIGMOID or objective.earlier_rows:
            allowance = 1 if len(curve) == settings.epochs > 2 else _DIVERGED
            ceiling = allowance * objective.cost_at_zero * (1 + _ROUNDING)
        objective.refuse_rate_if(not cost <= ceiling, rate, len(curve))
        weights += rate * update
        update = next_update
        converged = settings.tol is not None and objective.gradient_size(update) <= settings.tol
    return curve, rate, converged


def _mini_batch(
    objective: _Cost, batch: int, weights: Floats, rate: float, random: np.random.Generator
) -> tuple[list[float], float, bool]:
    """An update after every `batch` rows, until the cost has stopped falling."""
    settings, block = objective.settings, gather(objective.rows)
    is_perceptron = objective.activation == STEP
    # The mistakes of a perceptron go up and down for long before they reach zero.
    patience = settings.patience or (
        np.clip(50_000 // len(block.X), 5, 300) if is_perceptron else 5
    )
    order = np.arange(len(block.X), dtype=np.uint32)
    decay = objective.penalty / objective.weight
    curve: list[float] = []
    last, best, idle = np.inf, np.inf, 0
    while True:
        if settings.shuffle:
            shuffle(order, int(random.integers(2**63)))
        cost = run_epoch(
            block,
            order,
            objective.activation,
            weights,
            weights,
            rate=rate,
            decay=decay,
            batch=batch,
            intercept=settings.intercept,
        )
        curve.append(cost := cost if is_perceptron else objective.penalised(cost, weights))
        # What an epoch meets on its way is a noisy measure of where it ends, and in a very
        # short one the last update might blow up unseen.
        if not is_perceptron and (settings.tol is not None or 10 * batch > len(order)):
            cost, update = objective.value_and_update(weights)
        sound = cost <= _DIVERGED * objective.cost_at_zero and np.isfinite(weights).all()
        objective.refuse_rate_if(not sound, rate, len(curve))
        idle = 0 if cost < best - (settings.tol or 0) * objective.weight else idle + 1
        stalled = settings.tol is not None and (idle >= patience or cost == 0)
        if stalled or len(curve) == settings.epochs:
            break
        if settings.rate is None and not is_perceptron and cost > last:
            rate /= 2  # the steps' noise now outweighs progress
        last, best = cost, min(best, cost)
    if is_perceptron:
        return curve, rate, stalled
    worse_than_zero_weights = len(curve) > 2 and min(curve[-3:]) > 2 * objective.cost_at_zero
    objective.refuse_rate_if(worse_than_zero_weights, rate, len(curve))
    return curve, rate, stalled and bool(objective.gradient_size(update) < _LARGE_GRADIENT)


def _total_weight(block: Block) -> float:
    return float(block.weights.sum())
