"""Each row's prediction by a model that never saw it, and what they add up to."""

from functools import cached_property

import numpy as np
import polars as pl
from msgspec.structs import replace

from mato.core.arrays import Floats, Ints
from mato.core.notices import Notice
from mato.evaluation.assessment import NO_SKILL, RANKS_ONLY, assess, uneven_weights
from mato.evaluation.periods import for_another_period
from mato.evaluation.summary import Assessment
from mato.evaluation.thresholds import Rule
from mato.evaluation.verdict import ranks_well
from mato.model.fitted import Fitted
from mato.model.listing import Listing, beside, prediction_columns
from mato.table.table import Table
from mato.workflow.train.blending import Blended, OutOfFold


class HeldOut:
    def __init__(self, out_of_fold: OutOfFold, blended: Blended, rule: Rule) -> None:
        problem, at = out_of_fold.problem, out_of_fold.scored
        self.problem, self.rows = problem, out_of_fold.rows[at]
        self.margins, self.baseline = (
            m[at] + problem.shift for m in (blended.margins, blended.baseline)
        )
        self.periods = None if out_of_fold.periods is None else out_of_fold.periods[at]
        self.head, self.aim_is_met = problem.head, True
        self.thresholds: Floats | None = None
        if problem.rates is not None:
            self.head = replace(self.head, baseline=problem.rates, rate_was_given=True)
        if self.head.positive is not None:
            self._draw_lines(out_of_fold, blended.margins + problem.shift, rule)

    def _draw_lines(self, out_of_fold: OutOfFold, margins: Floats, rule: Rule) -> None:
        """The model's threshold from all rows, and each fold's from the other folds' rows."""
        is_positive = out_of_fold.y == self.head.positive
        probabilities = self.head.probabilities(margins)[:, self.head.positive]
        weights = self.problem.population_weights[out_of_fold.rows]

        def line(at: Ints) -> tuple[float, bool]:
            return (
                rule.choose(is_positive[at], probabilities[at], weights[at])
                if len(at)
                else (0.5, True)
            )

        threshold, self.aim_is_met = line(out_of_fold.scored)
        self.head = replace(self.head, threshold=threshold)
        by_fold = np.array(
            [line(out_of_fold.calibration_rows(fold))[0] for fold in range(len(out_of_fold.folds))]
        )
        self.thresholds = by_fold[out_of_fold.fold_of[out_of_fold.scored]]

    @cached_property
    def assessment(self) -> Assessment:
        head, y, weights = (
            self.head,
            self.problem.y[self.rows],
            self.problem.population_weights[self.rows],
        )
        predictions = head.predictions(self.margins, y, weights, self.thresholds)
        found = assess(
            predictions,
            head.predictions(self.baseline, y, weights),
            self.problem.groups[self.rows],
            target=head.target.name,
            labels=head.labels,
            threshold=None if head.positive is None else head.threshold,
            rate_was_given=head.rate_was_given,
            unit=head.target.time_unit or head.target.unit,
        )
        if self.periods is None:
            return found
        return replace(found, scores=for_another_period(found.scores, predictions, self.periods))

    def _ranks_well(self) -> bool:
        """Not in date order, where a drifting target would pass for skill."""
        problem, rows = self.problem, self.rows
        predictions = self.head.predictions(
            self.margins, problem.y[rows], problem.population_weights[rows]
        )
        return self.periods is None and ranks_well(predictions, problem.groups[rows])

    @property
    def notices(self) -> list[Notice]:
        found = []
        if not self.assessment.beats_baseline:
            found.append(RANKS_ONLY if self._ranks_well() else NO_SKILL)
        found += uneven_weights(self.assessment)
        if not self.aim_is_met:
            found.append(
                Notice(
                    "No threshold reaches the precision asked for; the most precise one is used.",
                    "指定の適合率に届くしきい値がないため、適合率が最も高くなるしきい値を使います。",
                    "threshold_unmet",
                )
            )
        return found

    def listing(self, table: Table, labelled: Ints, fitted: Fitted) -> Listing:
        """The table's rows in order. `mistake` is largest where the model was surest and wrong."""
        head, y = self.head, self.problem.y[self.rows]
        added = prediction_columns(head, self.margins, self.thresholds)
        if head.labels:
            mistake = 1 - head.probabilities(self.margins)[np.arange(len(y)), y]
        else:
            mistake = np.abs(head.numbers(self.margins) - y)
        source = pl.repeat(None, len(table), dtype=pl.Int64, eager=True)
        source = source.scatter(labelled[self.rows], np.arange(len(y)))
        frame, notices = beside(
            table, after=added.with_columns(mistake=mistake).select(pl.all().gather(source))
        )
        return Listing(frame, table, np.arange(len(table)), fitted.known_columns, notices, head)
