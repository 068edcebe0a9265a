"""The trained model, as Python programs meet it."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from mato.core.errors import MatoError
from mato.core.notices import Language, Notice, tell
from mato.evaluation.summary import Entry, Score
from mato.model import archive, ranking
from mato.model.effect_table import effect_table
from mato.model.evaluate.command import evaluate
from mato.model.evaluate.result import Evaluation, facts
from mato.model.fitted import Fitted
from mato.model.listing import Listing, renaming
from mato.model.one_row import RowReader, predict_one
from mato.model.options import (
    EffectOptions,
    EvaluateOptions,
    ExportOptions,
    PredictOptions,
    RankOptions,
    split_options,
)
from mato.model.readable import describe_members
from mato.model.results import Applicable
from mato.model.scoring import Scoring, predict
from mato.report.choice import why_chosen
from mato.report.page import Page
from mato.table.options import ReadOptions
from mato.table.pieces import batches
from mato.table.reading import read
from mato.table.table import Table
from mato.table.writing import checked_for_length, write


class Model(Applicable):
    """Made by `mato.train` or `mato.load`. Its methods take the options of the commands of the
    same names."""

    def __init__(
        self,
        fitted: Fitted,
        sources: tuple[Path, ...] = (),
        held_out: Callable[[], Listing] | None = None,
        path: Path | None = None,
    ) -> None:
        super().__init__(fitted.lang, (*sources, path) if path else sources)
        self.fitted, self.sources, self.path = fitted, sources, path
        self._held_out = held_out

    def __reduce__(self) -> Any:
        return type(self), (self.fitted,)  # without the training rows

    @property
    def task(self) -> str:
        return self.fitted.head.task

    @property
    def labels(self) -> tuple[str, ...]:
        return self.fitted.head.labels

    @property
    def positive(self) -> str | None:
        return self.fitted.summary.assessment.positive

    @property
    def scores(self) -> dict[str, Score]:
        """Held-out measures, each with its 95% interval."""
        return self.fitted.summary.assessment.scores

    @property
    def leaderboard(self) -> tuple[Entry, ...]:
        return self.fitted.summary.leaderboard

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.fitted.summary.notices

    def predict_one(self, record: Mapping[str, Any], **options: Any) -> dict[str, Any]:
        """What `predict` would add to this one row. Several threads may call it at once.

        A missing key, or a cell that cannot be read, is an error. `None` is a blank.
        """
        stated = {name: value for name, value in options.items() if value is not False}
        return predict_one(self.fitted, self._reader, record, stated)

    @cached_property
    def _reader(self) -> RowReader:
        return RowReader(self.fitted)

    def rank(
        self, data: Any, top: int | None = None, *, output: str | Path | None = None, **options: Any
    ) -> Any:
        """`rank`, `score`, the row and its reasons, from the highest score down."""
        return self._deliver(
            self.ranked(data, output, top=top, **options), output, options.get("lang")
        )

    def held_out(self, *, output: str | Path | None = None) -> Any:
        """Each training row with the prediction of a model that had not seen it."""
        if self._held_out is None:
            raise MatoError(
                "A saved model holds no rows. Ask for held-out predictions when training."
            )
        return self._deliver(self._held_out(), output, None)

    def predicted(self, data: Any, output: str | Path | None = None, **options: Any) -> Listing:
        reading, settings = split_options(options, PredictOptions)
        tables = checked_for_length(output, self._read(data, reading))
        return predict(self.fitted, tables, settings, self.language(settings.lang))

    def ranked(self, data: Any, output: str | Path | None = None, **options: Any) -> Listing:
        """As `rank`, but with the notices in the result instead of the log."""
        reading, settings = split_options(options, RankOptions)
        return ranking.rank(
            self.fitted, self._read(data, reading), settings, self.language(settings.lang), output
        )

    def evaluate(self, data: Any, **options: Any) -> Evaluation:
        """Scores on new labelled rows."""
        reading, settings = split_options(options, EvaluateOptions)
        rival, lang = self._rival(settings.against), self.language(settings.lang)
        tables = self._read(data, reading)
        summary, inputs = evaluate(self.fitted, tables, settings, rival.named if rival else None)
        tell(summary.notices, lang)
        return Evaluation(summary, lang, (*inputs, *self.inputs, *(rival.inputs if rival else ())))

    def explain(self, data: Any, *, label: Any = None, **reading: Any) -> Any:
        """Each column's contribution to each row, then `base` and their sum, the `margin`.

        The margin is the log odds of the ranked class, or the number (or its log, if learned).
        """
        table, head = read(data, ReadOptions(**reading), self._needed), self.fitted.head
        rows, scoring = np.arange(len(table)), Scoring(self.fitted)
        chosen = np.full(len(rows), ranking.ranked_class(head, label), np.int32)
        batch = scoring.batch(table)
        parts = [batch.explain(rows[b], chosen[b]) for b in self.fitted.blend.batches(len(rows))]
        base, values = np.concatenate([p.base for p in parts]), np.vstack([p.parts for p in parts])
        frame = pl.DataFrame(values, batch.names, orient="row")
        frame = frame.rename(renaming(batch.names, ("base", "margin")))
        tell(scoring.notices(), self.lang)
        return table.like_input(
            frame.with_columns(base=base, margin=base + values.sum(axis=1)), rows
        )

    def effect(
        self, column: str, data: Any = None, *, output: str | Path | None = None, **options: Any
    ) -> Any:
        """A Polars table of `value` and `prediction`: the mean prediction as this column varies.

        It is what training measured, unless `data` gives other rows to measure it on. `label`
        chooses a class, and `observed=True` adds the target's `observed` mean and the `rows` there.
        """
        frame, notices = self.varied(column, data, output, **options)
        tell(notices, self.language(options.get("lang")))
        return frame if output is None else None

    def varied(
        self, column: str, data: Any = None, output: str | Path | None = None, **options: Any
    ) -> tuple[pl.DataFrame, list[Notice]]:
        """As `effect`, but with the notices in the result instead of the log."""
        reading, settings = split_options(options, EffectOptions)
        table = None if data is None else read(data, reading, self._needed)
        frame, notices = effect_table(self.fitted, str(column), table, settings)
        if output is not None:
            write(frame, output, inputs=(*self.inputs, *(table.paths if table else ())))
        return frame, notices

    @property
    def strongest_pair(self) -> tuple[str, str] | None:
        """The two important columns that act together most, if any do."""
        found = self.fitted.summary.interaction
        return found.columns if found else None

    def save(self, path: str | Path) -> None:
        archive.save(self.fitted, Path(path), self.sources)

    def export(self, path: str | Path, *, check: Any = None, **options: Any) -> dict[str, Any]:
        """Write the model as an ONNX graph, and return what `mato export --json` prints.

        If ONNX Runtime is installed, the graph is first checked against `predict`: on synthetic
        rows, and on those of `check`, which is a path or a table.
        """
        from mato.export.command import export

        reading, settings = split_options(options, ExportOptions)
        tables = None if check is None else self._read(check, reading)
        lang = self.language(settings.lang)
        return export(self.fitted, Path(path).expanduser(), self.inputs, tables, lang)

    def as_dict(self, lang: str | None = None) -> dict[str, Any]:
        """What `mato train --json` and `mato inspect MODEL --json` print."""
        summary, said = self.fitted.summary, self.language(lang)
        pair = summary.interaction
        columns = [
            {
                "name": t.column,
                "kind": t.kind,
                "missing": t.missing,
                "used": t.used,
                "treatment": t.what.say(said),
            }
            for t in summary.preprocessing
        ]
        return facts(summary.assessment, summary.notices, said) | {
            "rows": summary.rows,
            "validated_rows": summary.assessment.rows,
            "format": archive.FORMAT,
            "run": self.fitted.run and self.fitted.run.as_dict(),
            "validation": summary.validation.say(said),
            "model": summary.chosen,
            "constraints": summary.constraints and msgspec.structs.asdict(summary.constraints),
            "why_chosen": why_chosen(summary).say(said) or None,
            "leaderboard": [msgspec.structs.asdict(entry) for entry in summary.leaderboard],
            "strongest_pair": pair and {"columns": list(pair.columns), "share": pair.share},
            "columns": columns,
            "importance": summary.importance,
            "crosses": list(summary.crosses),
            "words": {label: list(words) for label, words in summary.words.items()},
        }

    def describe(self) -> str:
        """The members; a linear model's weights or a tree's rules, if it is the only one."""
        return describe_members(self.fitted)

    def _page(self, lang: Language) -> Page:
        from mato.report.training import training_page

        return training_page(self.fitted.summary, lang)

    def __repr__(self) -> str:
        found = self.fitted.summary.assessment
        loss = f"{found.loss_name} {found.scores[found.loss_name].value:.4g}"
        return f"<mato.Model of {found.target!r}: {self.fitted.summary.chosen}, held-out {loss}>"

    @property
    def named(self) -> tuple[str, Fitted]:
        """As the other model of a comparison."""
        return self.path.name if self.path else "the other model", self.fitted

    def _rival(self, given: Any) -> Model | None:
        rival = load(given) if isinstance(given, str | Path) else given
        if rival is not None and not isinstance(rival, Model):
            raise MatoError("--against takes a model from `mato train`, not from pca or cluster.")
        return rival

    @property
    def _needed(self) -> list[str]:
        return [column.name for column in self.fitted.columns]

    def _read(self, data: Any, reading: ReadOptions) -> Iterator[Table]:
        return batches(data, reading, self._needed)


def load(path: str | Path) -> Any:
    """Open a model file of `train`, `pca` or `cluster`, having checked all that it holds."""
    from mato.model.unsupervised.models import Clusters, PrincipalComponents
    from mato.model.unsupervised.stored import Partition, Projection

    path = Path(path).expanduser()
    fitted = archive.load(path, Fitted | Projection | Partition)
    if isinstance(fitted, Projection):
        return PrincipalComponents(fitted, (path,))
    if isinstance(fitted, Partition):
        return Clusters(fitted, (path,))
    if fitted.events:
        from mato.model.events.model import LogModel

        return LogModel(fitted, path=path)
    return Model(fitted, path=path)
