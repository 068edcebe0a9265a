"""Calibrate and blend the candidates' held-out margins, and score the result honestly.

The weights that score a fold's rows are fitted on the other folds' rows (under time order, on
earlier ones). So is the choice of a best single model.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints
from mato.stats.calibration import Mix, fit_mix, row_losses
from mato.stats.folds import Fold
from mato.workflow.train.problem import Problem
from mato.workflow.train.sample import calibration

_MOST_MARGINS = 250_000  # a few weights need no more evidence than this
_SHARE_STIFFNESS = 8.0
_SCEPTICISM = 0.15  # a loss this much above the best one's divides a starting share by e
_LEAST_SHARE = 0.03
_USEFUL_SHARE = 0.1


class Verdict(NamedTuple):
    """What some rows say: each candidate's calibration, and the blend of them all."""

    singles: list[Mix]
    blend: Mix
    shares: Floats
    best: int


class Outcome(NamedTuple):
    names: list[str]
    losses: dict[str, float]  # of each candidate, of "blend" and of "baseline"
    mix: Mix  # for the final model
    shares: Floats
    margins: Floats  # held out, for each of `Pool.rows`
    baseline: Floats


class Pool:
    """The validated rows of some folds, with each candidate's margins for them."""

    def __init__(
        self, problem: Problem, folds: Sequence[Fold], margins: Mapping[str, Sequence[Floats]]
    ) -> None:
        self.problem, self.folds, self.names = problem, folds, list(margins)
        self.rows = np.concatenate([fold.valid for fold in folds])
        self.fold_of = np.repeat(np.arange(len(folds)), [len(fold.valid) for fold in folds])
        self.margins = np.array([np.concatenate(each[: len(folds)]) for each in margins.values()])
        self.y, self.weights = problem.y_learned[self.rows], problem.row_weights[self.rows]

    @cached_property
    def _fair(self) -> Array:
        """A row whose class its fold never saw says nothing about how far to trust a model."""
        if not self.problem.classes:
            return np.ones(len(self.rows), bool)
        y = self.problem.y
        seen = [
            np.bincount(y[fold.train], minlength=self.problem.classes) > 0 for fold in self.folds
        ]
        return np.array(seen)[self.fold_of, self.y]

    def teachers(self, fold: int) -> Ints:
        """The positions of the rows that may make choices for this fold."""
        period = self.folds[fold].period
        if period is None:
            return np.flatnonzero(self.fold_of != fold)
        return np.flatnonzero(
            np.array([other.period for other in self.folds])[self.fold_of] < period
        )

    @cached_property
    def scored(self) -> Ints:
        """Under time order the first period has no earlier one to calibrate it: it only teaches."""
        taught = [fold for fold in range(len(self.folds)) if len(self.teachers(fold))]
        return (
            np.flatnonzero(np.isin(self.fold_of, taught)) if taught else np.arange(len(self.rows))
        )

    def judge(self, positions: Ints) -> Verdict:
        positions = positions[self._fair[positions]]
        positions = positions[:: max(1, len(positions) * self.margins.shape[2] // _MOST_MARGINS)]
        count, outputs = len(self.names), self.margins.shape[2]
        if len(positions) < 2:
            even, none = np.full(count, 1 / count), np.zeros(outputs)
            return Verdict([Mix(np.ones(1), none)] * count, Mix(even, none), even, 0)
        margins, y, weights = self.margins[:, positions], self.y[positions], self.weights[positions]
        if self.problem.head.link != "identity":
            y, weights = _in_true_units(margins, y, weights)
        singles = [calibration(each, y, weights) for each in margins]
        losses = [
            weights @ row_losses(mix.apply(m[None]), y)
            for mix, m in zip(singles, margins, strict=True)
        ]
        scales = np.array([mix.weights[0] for mix in singles])
        blend, kept = singles[0], scales > 0
        if count > 1:
            promise = np.exp(
                -(np.array(losses) / (min(losses) + 1e-300) - 1).clip(max=50) / _SCEPTICISM
            )
            blend = _blend(margins, y, weights, scales, promise * kept)
            minor = blend.weights < _LEAST_SHARE * scales
            if (minor & (blend.weights > 0)).any() and not minor.all():
                blend = _blend(margins, y, weights, scales, promise * (kept & ~minor))
        shares = blend.weights / np.where(kept, scales, 1)
        return Verdict(singles, blend, shares / (shares.sum() or 1), int(np.argmin(losses)))

    def loss(self, margins: Floats) -> float:
        """Log loss, or RMSE in the target's own units, on the scored rows."""
        at, head = self.scored, self.problem.head
        y, weights = self.problem.y[self.rows[at]], self.problem.population_weights[self.rows[at]]
        if self.problem.classes:
            surprise = row_losses(margins[at] + self.problem.shift, y).clip(
                max=-np.log(np.finfo(float).eps)
            )
            return float(np.average(surprise, weights=weights))
        return float(np.sqrt(np.average((head.numbers(margins[at]) - y) ** 2, weights=weights)))

    def _mixes(self, positions: Ints) -> tuple[Verdict, list[Mix]]:
        """Each candidate alone, then the blend, all as weights on every candidate."""
        verdict, only = self.judge(positions), np.eye(len(self.names))
        mixes = [Mix(only[i] * mix.weights, mix.bias) for i, mix in enumerate(verdict.singles)]
        return verdict, [*mixes, verdict.blend]

    def settle(self) -> Outcome:
        """Blend if that validates better than the best candidate alone."""
        everyone = np.arange(len(self.rows))
        *by_fold, (verdict, final) = threads.run(
            self._mixes, [*map(self.teachers, range(len(self.folds))), everyone]
        )
        parts = [self.margins[:, self.fold_of == fold] for fold in range(len(self.folds))]

        def crossed(choices: Sequence[int]) -> Floats:
            picks = zip(by_fold, choices, parts, strict=True)
            return np.concatenate([mixes[choice].apply(part) for (_, mixes), choice, part in picks])

        entrants = [*self.names, "blend"] if len(self.names) > 1 else self.names
        losses = {name: self.loss(crossed([i] * len(parts))) for i, name in enumerate(entrants)}
        # Picking the best candidate in hindsight would flatter it, so each fold picks its own.
        margins, winner = crossed([each.best for each, _ in by_fold]), verdict.best
        if blended := losses.get("blend", np.inf) < self.loss(margins):
            margins, winner = crossed([-1] * len(parts)), -1
        baseline = np.array([self.problem.baseline_margin(fold.train) for fold in self.folds])[
            self.fold_of
        ]
        losses["baseline"] = self.loss(baseline)
        shares = verdict.shares if blended else np.eye(len(self.names))[winner]
        return Outcome(self.names, losses, final[winner], shares, margins, baseline)

    def losers(self) -> dict[str, float]:
        """The candidates that are clearly worse than the best, and that the blend has no use for,
        each with its loss as a multiple of the best one's."""
        verdict, mixes = self._mixes(np.arange(len(self.rows)))
        losses = [row_losses(mix.apply(self.margins), self.y) for mix in mixes[:-1]]
        best = self.loss(mixes[verdict.best].apply(self.margins))
        found = {}
        for index, name in enumerate(self.names):
            excess = (losses[index] - losses[verdict.best]) * self.weights
            is_worse = excess.mean() > 1.5 * excess.std() / np.sqrt(len(excess))
            if is_worse and verdict.shares[index] < _USEFUL_SHARE:
                found[name] = self.loss(mixes[index].apply(self.margins)) / (best or 1)
        return found


def _in_true_units(margins: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Targets and weights under which squared error in logs is, to first order, squared error
    in the true units: eᶻ − eʸ ≈ eᵐ·(z − (m + eʸ⁻ᵐ − 1)) near the members' median m."""
    near = np.median(margins[:, :, 0], axis=0).clip(y.min(), y.max())
    sizes = weights * np.exp(2 * (near - near.max()))
    return near + np.expm1(y - near), sizes * (weights.sum() / sizes.sum())


def _blend(margins: Floats, y: Array, weights: Floats, scales: Floats, promise: Floats) -> Mix:
    """Start from shares in proportion to each candidate's promise, and move as the rows insist."""
    kept = promise > 0
    expected = scales[kept] * promise[kept] / promise.sum()
    found = fit_mix(margins[kept], y, weights, expected, _SHARE_STIFFNESS / scales[kept] ** 2)
    everyone = np.zeros(len(scales))
    everyone[kept] = found.weights
    return Mix(everyone, found.bias)
