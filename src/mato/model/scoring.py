"""Score a table's rows, and notice what has changed since training."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from mato.core.arrays import Floats, Ints, Ints32
from mato.core.errors import MatoError
from mato.core.notices import Language, Notice
from mato.evaluation.drift import TableMonitor
from mato.evaluation.identity import row_hashes
from mato.features.recipe import take
from mato.model import intervals, reasons
from mato.model.contributions import Explanation
from mato.model.fitted import Fitted
from mato.model.head import Head
from mato.model.listing import Listing, class_columns, prediction_columns, streamed
from mato.model.options import PredictOptions
from mato.table.schema import Values
from mato.table.table import Table
from mato.table.values import parse

_ROWS_TO_RECOGNISE = 100_000

TRAINING_ROWS = Notice(
    "Many or all of these rows were trained on, so their answers are memorised and flatter the "
    "model. For honest ones, use train --predictions.",
    "学習に使った行が多く含まれています。答えを覚えているため、結果は実際よりよく見えます。"
    "公正な予測は train --predictions で得られます。",
    "training_rows",
)


class Scoring:
    """Scores one table, or its batches in turn, and gathers what it notices on the way."""

    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self.rows = fitted, 0
        self.monitor = TableMonitor(fitted.profiles, fitted.columns, fitted.summary.time)

    def batch(self, table: Table) -> Batch:
        typed = parse(table, self.fitted.columns)
        self.monitor.read(table, typed)
        if not self.rows:
            first = {name: values[:_ROWS_TO_RECOGNISE] for name, values in typed.values.items()}
            if self.fitted.fingerprint.recognises(row_hashes(first)):
                self.monitor.add([TRAINING_ROWS])
        self.rows += len(table)
        return Batch(self.fitted, table, typed.values)

    def notices(self) -> list[Notice]:
        return self.monitor.told()


class Batch:
    known: dict[bytes, Any] | None = None  # see `Blend.margins`

    def __init__(self, fitted: Fitted, table: Table, data: dict[str, Values]) -> None:
        self.fitted, self.table, self.data = fitted, table, data

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.fitted.columns]

    @cached_property
    def margins(self) -> Floats:
        rows = len(self.data[self.fitted.columns[0].name])
        with np.errstate(all="ignore"):
            margins = self.fitted.blend.margins(self.data, rows, self.known)
        if not np.isfinite(margins).all():
            place = self.table.place(int(np.isfinite(margins).all(axis=1).argmin()))
            raise MatoError(t"{place} holds a number too large for this model to score.")
        return margins

    def bounds(self, level: float) -> Floats:
        """(rows, 2): the low and the high end of each row's prediction interval."""
        head = self.fitted.head
        calibrated = intervals.checked(self.fitted.intervals, head, level)
        return calibrated.bounds(head, self.data, self.margins, level)

    def explain(self, rows: Ints, classes: Ints32) -> Explanation:
        """The margin in favour of `classes[row]`, or of a larger number."""
        head, data = self.fitted.head, take(self.data, rows)
        output = classes if head.outputs > 1 else np.zeros(len(rows), np.int32)
        found = self.fitted.blend.explain(self.names, data, output)
        return found.times(np.where(classes == 0, -1.0, 1.0)) if head.task == "binary" else found

    def reasons(self, rows: Ints, classes: Ints32, lang: Language) -> pl.DataFrame:
        cells = pl.DataFrame({name: self.table.cells[self.table.find(name)] for name in self.names})

        said: list[list[str | None]] = []
        sizes = np.empty((len(rows), reasons.REASONS))
        for batch in self.fitted.blend.batches(len(rows)) if len(rows) else []:
            at, about = rows[batch], classes[batch]
            found = self.explain(at, about)
            words, parts = reasons.in_words(found, cells[at], lang)
            unit = reasons.size_of_margin(self.fitted.head, found, self.margins[at], about)
            said += words
            sizes[batch] = parts * unit[:, None]
        return reasons.as_columns(said, sizes)

    def predictions(self, options: PredictOptions, lang: Language) -> pl.DataFrame:
        head, everyone = self.fitted.head, np.arange(len(self.table))
        if head.labels:
            probabilities = head.probabilities(self.margins)
            classes = head.decide(probabilities)
            added = class_columns(head, classes, probabilities, options.top_classes)
            if options.min_probability is not None:
                unsure = probabilities[everyone, classes] < options.min_probability
                added = added.with_columns(review=unsure)
        else:
            added, classes = prediction_columns(head, self.margins), np.zeros_like(everyone)
        if options.interval is not None:
            low, high = self.bounds(options.interval).T.copy()
            added = added.with_columns(low=low, high=high)
        if options.reasons:
            # Of two classes, reasons always speak of the positive one, as the ranked list's do.
            about = classes if head.positive is None else np.full_like(classes, head.positive)
            added = added.hstack(self.reasons(everyone, about.astype(np.int32), lang))
        return added


def check_options(head: Head, options: PredictOptions) -> None:
    least = options.min_probability
    if least is not None and not (head.labels and 0 <= least <= 1):
        raise MatoError("--min-probability takes a number from 0 to 1, and a model of classes.")
    if options.top_classes is not None and not head.labels:
        raise MatoError(
            t"--top-classes lists the likeliest classes, but {head.target.name!r} is a number. "
            t"For a range around each prediction, use --interval."
        )


def predict(
    fitted: Fitted, tables: Iterator[Table], options: PredictOptions, lang: Language
) -> Listing:
    head, scoring = fitted.head, Scoring(fitted)
    check_options(head, options)

    def added(table: Table) -> pl.DataFrame:
        return scoring.batch(table).predictions(options, lang)

    facts: dict[str, Any] = {"task": head.task, "positive": fitted.summary.assessment.positive}
    if options.top_classes is not None:
        facts["top_classes"] = min(int(options.top_classes), len(head.labels))
    return streamed(tables, added, scoring.notices, fitted.known_columns, head, facts)
