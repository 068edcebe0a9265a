"""Score a table's rows, and notice what has changed since training."""

from functools import cached_property

import numpy as np
import polars as pl

from mato.core.arrays import Floats, Ints, Ints32
from mato.core.errors import MatoError
from mato.core.notices import Language, Notice
from mato.evaluation.drift import Watch
from mato.evaluation.identity import row_hashes
from mato.features.recipe import take
from mato.model import reasons
from mato.model.fitted import Fitted
from mato.model.listing import Listing, beside, prediction_columns
from mato.table.table import Table
from mato.table.values import parse

_ROWS_TO_RECOGNISE = 100_000

TRAINING_ROWS = Notice(
    "These are the rows that the model was trained on, so its answers are memorised and flatter "
    "it. For honest ones, use train --predictions.",
    "学習に使った行です。答えを覚えているため、結果は実際よりよく見えます。"
    "公正な予測は train --predictions で得られます。",
    "training_rows",
)


class Scoring:
    def __init__(self, fitted: Fitted, table: Table) -> None:
        self.fitted, self.table = fitted, table
        self.typed = parse(table, fitted.columns)
        self.names = [column.name for column in fitted.columns]

    @cached_property
    def margins(self) -> Floats:
        return self.fitted.blend.margins(self.typed.values, len(self.table))

    def notices(self) -> list[Notice]:
        found = [*self.table.notices, *self.typed.notices]
        first = {name: self.typed.values[name][:_ROWS_TO_RECOGNISE] for name in self.names}
        if self.fitted.fingerprint.recognises(row_hashes(first)):
            found.append(TRAINING_ROWS)
        for profile in self.fitted.profiles:
            watch = Watch(profile)
            watch.add(self.typed.values[profile.column])
            found += watch.notices()
        return found

    def explain(self, rows: Ints, classes: Ints32) -> reasons.Explanation:
        """The margin in favour of `classes[row]`, or of a larger number."""
        head, data = self.fitted.head, take(self.typed.values, rows)
        output = classes if head.outputs > 1 else np.zeros(len(rows), np.int32)
        found = reasons.explain(self.fitted.blend, self.names, data, output)
        return found.times(np.where(classes == 0, -1.0, 1.0)) if head.task == "binary" else found

    def reasons(self, rows: Ints, classes: Ints32, lang: Language) -> pl.DataFrame:
        cells = self.table.cells.select(
            [pl.nth(self.table.cells.get_column_index(self.table.find(n))) for n in self.names]
        )

        def tell(batch: slice) -> list[list[str | None]]:
            return reasons.in_words(
                self.explain(rows[batch], classes[batch]), cells[rows[batch]], lang
            )

        batches = self.fitted.blend.batches(len(rows)) if len(rows) else []
        said = [row for batch in batches for row in tell(batch)]
        schema = {f"reason_{n + 1}": pl.String for n in range(reasons.REASONS)}
        return pl.DataFrame(said, schema, orient="row")

    def predictions(
        self, with_reasons: bool, min_probability: float | None, lang: Language
    ) -> Listing:
        head, everyone = self.fitted.head, np.arange(len(self.table))
        if min_probability is not None and not (head.labels and 0 <= min_probability <= 1):
            raise MatoError("--min-probability takes a number from 0 to 1, and a model of classes.")
        added = prediction_columns(head, self.margins)
        classes = np.zeros(len(everyone), np.int32)
        if head.labels and (with_reasons or min_probability is not None):
            chances = head.chances(self.margins)
            classes = head.decide(chances).astype(np.int32)
            if min_probability is not None:
                added = added.with_columns(review=chances[everyone, classes] < min_probability)
        if with_reasons:
            # Of two classes, reasons always speak of the positive one, as the ranked list's do.
            about = classes if head.positive is None else np.full_like(classes, head.positive)
            added = added.hstack(self.reasons(everyone, about, lang))
        frame, renamed = beside(self.table, after=added)
        facts = {"task": head.task, "positive": self.fitted.summary.assessment.positive}
        known, notices = self.fitted.known_columns, self.notices() + renamed
        return Listing(frame, self.table, everyone, known, notices, head, facts=facts)
