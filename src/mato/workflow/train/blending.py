"""Blend the candidates' out-of-fold margins, and score the result honestly.

The weights that score a fold's rows are fitted on the other folds' rows (under time order, on
earlier ones). So is the choice of a best single model.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints
from mato.stats.calibration import Stacker, row_losses
from mato.stats.folds import Fold
from mato.workflow.train.problem import Problem
from mato.workflow.train.stacking import Stackers, fit_stackers

_MOST_MARGINS = 250_000  # a few weights need no more evidence than this
_USEFUL_SHARE = 0.05  # a candidate with this much of the blend is never dropped
_CLEARLY_WORSE = 2.0  # standard errors


class Blended(NamedTuple):
    names: list[str]
    losses: dict[str, float]  # of each candidate, of "blend" and of "baseline"
    stacker: Stacker  # for the final model
    shares: Floats
    margins: Floats  # held out, for each of `OutOfFold.rows`
    baseline: Floats

    @property
    def weights(self) -> dict[str, float]:
        """Of the candidates that the final model uses: at least one."""
        weights = dict(zip(self.names, self.stacker.weights.tolist(), strict=True))
        return {name: each for name, each in weights.items() if each > 0} or {self.names[0]: 0.0}


class OutOfFold:
    """The validation rows of some folds, with each candidate's margins for them."""

    def __init__(
        self,
        problem: Problem,
        folds: Sequence[Fold],
        margins: Mapping[str, Sequence[Floats]],
        on_scale: Sequence[bool],
    ) -> None:
        self.problem, self.folds, self.names = problem, folds, list(margins)
        self.on_scale = np.array(on_scale)  # whose margins are log odds, or the number, already
        self.rows = np.concatenate([fold.valid for fold in folds])
        self.fold_of = np.repeat(np.arange(len(folds)), [len(fold.valid) for fold in folds])
        self.margins = np.array([np.concatenate(each) for each in margins.values()])
        self.y, self.weights = problem.y[self.rows], problem.row_weights[self.rows]
        self.weights = self.weights * _distinct_share(
            problem.groups[self.rows], self.margins[-1, :, 0]
        )

    @cached_property
    def _fair(self) -> Array:
        """A row whose class its fold never saw says nothing about how far to trust a model."""
        y, classes = self.problem.y, self.problem.classes
        if not classes:
            return np.ones(len(self.rows), bool)
        seen = [np.bincount(y[fold.train], minlength=classes) > 0 for fold in self.folds]
        return np.array(seen)[self.fold_of, self.y]

    @cached_property
    def periods(self) -> Ints | None:
        """Each row's, under time order."""
        if self.folds[0].period is None:
            return None
        return np.array([fold.period for fold in self.folds])[self.fold_of]

    def calibration_rows(self, fold: int) -> Ints:
        """The positions of the rows that may make choices for this fold."""
        if self.periods is None or (period := self.folds[fold].period) is None:
            return np.flatnonzero(self.fold_of != fold)
        return np.flatnonzero(self.periods < period)

    @cached_property
    def scored(self) -> Ints:
        """Under time order, all but the first period, which has no earlier one to calibrate it."""
        folds = [fold for fold in range(len(self.folds)) if len(self.calibration_rows(fold))]
        return np.flatnonzero(np.isin(self.fold_of, folds) | (not folds))

    def _stackers(self, positions: Ints) -> Stackers:
        at = positions[self._fair[positions]]
        at = at[:: max(1, len(at) * self.margins.shape[2] // _MOST_MARGINS)]
        return fit_stackers(
            self.problem.head, self.margins[:, at], self.y[at], self.weights[at], self.on_scale
        )

    def row_losses(self, margins: Floats) -> Floats:
        """Log loss, or squared error in the target's own units."""
        if not self.problem.classes:
            return (self.problem.head.numbers(margins) - self.y) ** 2
        return row_losses(margins + self.problem.shift, self.y).clip(
            max=-np.log(np.finfo(float).eps)
        )

    def loss(self, margins: Floats) -> float:
        """Log loss or RMSE, on the scored rows."""
        weights = self.problem.population_weights[self.rows[self.scored]]
        mean = float(np.average(self.row_losses(margins)[self.scored], weights=weights))
        return mean if self.problem.classes else mean**0.5

    def blend(self) -> Blended:
        """Blend, unless the best candidate alone validates clearly better."""
        folds = range(len(self.folds))
        *by_fold, final = threads.run(
            self._stackers, [*map(self.calibration_rows, folds), np.arange(len(self.rows))]
        )
        parts = [self.margins[:, self.fold_of == fold] for fold in folds]

        def cross_fitted(stackers: Sequence[Stacker]) -> Floats:
            return np.concatenate(
                [stacker.apply(part) for stacker, part in zip(stackers, parts, strict=True)]
            )

        losses = {
            name: self.loss(cross_fitted([each.singles[index] for each in by_fold]))
            for index, name in enumerate(self.names)
        }
        # Picking the best candidate in hindsight would flatter it, so each fold picks its own.
        margins = cross_fitted([each.singles[each.best] for each in by_fold])
        stacker, shares = final.singles[final.best], np.eye(len(self.names))[final.best]
        if len(self.names) > 1:
            blended = cross_fitted([each.blend for each in by_fold])
            losses["blend"] = self.loss(blended)
            if not self._is_worse(blended, margins):
                margins, stacker, shares = blended, final.blend, final.shares
        baselines = [self.problem.baseline_margin(fold.train) for fold in self.folds]
        baseline = np.array(baselines)[self.fold_of]
        losses["baseline"] = self.loss(baseline)
        return Blended(self.names, losses, stacker, shares, margins, baseline)

    def useless(self) -> dict[str, float]:
        """The candidates that are clearly worse than the best, and that the blend has no use for,
        each with its loss as a multiple of the best one's."""
        stackers = self._stackers(np.arange(len(self.rows)))
        margins = [stacker.apply(self.margins) for stacker in stackers.singles]
        best, found = margins[stackers.best], {}
        for name, own, share in zip(self.names, margins, stackers.shares, strict=True):
            if share < _USEFUL_SHARE and self._is_worse(own, best):
                found[name] = self.loss(own) / (self.loss(best) or 1)
        return found

    def _is_worse(self, these: Floats, those: Floats) -> bool:
        """Whether these margins lose to those by more than chance explains."""
        excess = ((self.row_losses(these) - self.row_losses(those)) * self.weights)[self.scored]
        return bool(excess.mean() > _CLEARLY_WORSE * excess.std() / np.sqrt(len(excess)))


def _distinct_share(groups: Ints, margins: Floats) -> float:
    """Copies of a row, which share its group and its margin, are no further evidence."""
    return pl.DataFrame({"group": groups, "margin": margins}).n_unique() / len(groups)
