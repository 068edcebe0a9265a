"""Prediction intervals: the prediction, plus a calibrated multiple of the row's expected error.

All of it is on the scale of the margin, so a target that is learned as its log gets intervals
that grow with it. `workflow/train/conformal.py` does the calibration.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mato.core.arrays import Floats
from mato.core.errors import MatoError
from mato.core.frozen import Frozen, require
from mato.features.recipe import Data, Recipe
from mato.model.head import Head
from mato.predictors.trees import Trees
from mato.table.schema import Column

USUAL_LEVEL = 0.9


class ErrorModel(Frozen, frozen=True, tag="ErrorModel"):
    """Predicts the log of the size of a row's error, from its columns and its prediction. The
    recipe meets the prediction as a column with the target's name."""

    recipe: Recipe
    record: Trees


class Intervals(Frozen, frozen=True, tag="Intervals"):
    """Quantiles of held-out errors, each divided by its expected size, for some coverage levels."""

    rows: int  # how many errors they come from
    levels: Floats  # ascending from 0
    knots: Floats  # ascending predictions, between which the quantiles are interpolated
    quantiles: Floats  # (2, levels, knots): the lower, then the upper
    errors: ErrorModel | None = None  # too few rows could not support one

    def bounds(self, head: Head, data: Data, margins: Floats, level: float) -> Floats:
        """(rows, 2): low and high."""
        centres = centres_of(head, margins)
        sizes = np.ones(len(centres))
        if self.errors and len(centres):
            X = self.errors.recipe.apply({**data, head.target.name: centres}, len(centres))
            sizes = np.exp(self.errors.record.margins(X)[:, 0])
        return self.around(head, margins, sizes, level)

    def around(self, head: Head, margins: Floats, sizes: Floats, level: float) -> Floats:
        """The bounds for rows whose errors are expected to have these sizes."""
        centres, predictions, ends = centres_of(head, margins), head.numbers(margins), []
        for side in self.quantiles:
            at_knots = [np.interp(level, self.levels, each) for each in side.T]
            end = centres + sizes * np.interp(centres, self.knots, at_knots)
            ends.append(head.numbers(end[:, None]))
        return np.column_stack([np.minimum(ends[0], predictions), np.maximum(ends[1], predictions)])

    def check(self, columns: Sequence[Column], head: Head) -> None:
        axes = self.levels, self.knots
        require(
            not head.labels
            and all(each.ndim == 1 and each.size and (np.diff(each) > 0).all() for each in axes)
            and self.quantiles.shape == (2, self.levels.size, self.knots.size)
            and all(np.isfinite(each).all() for each in (*axes, self.quantiles)),
            "the intervals' quantiles are malformed",
        )
        if self.errors:
            self.errors.recipe.check([*columns, head.target])
            self.errors.record.check(self.errors.recipe.width)
            require(self.errors.record.outputs == 1, "the model of errors has several outputs")


def centres_of(head: Head, margins: Floats) -> Floats:
    """The predictions on the margin's scale, which differ from the margins at a floor."""
    return head.to_margin(head.numbers(margins))


def checked(intervals: Intervals | None, head: Head, level: Any) -> Intervals:
    """The intervals, if they can be given at this level."""
    if head.labels:
        raise MatoError(
            t"--interval is a range around a number, but {head.target.name!r} has classes. "
            t"For the likeliest of them, use --top-classes."
        )
    if intervals is None:
        raise MatoError(
            "This model was saved by an earlier release, which did not calibrate intervals. "
            "Train it again to use --interval."
        )
    if level > intervals.levels[-1]:
        raise MatoError(
            t"--interval {level} needs more rows: this model's {intervals.rows:,} held-out rows "
            t"support at most {intervals.levels[-1]:g}."
        )
    return intervals
