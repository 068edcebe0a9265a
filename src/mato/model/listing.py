"""Rows on their way out: the user's cells as they saw them, with mato's columns beside them."""

import dataclasses
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from mato.core.arrays import Array, Floats, Ints
from mato.core.notices import Language, Notice
from mato.model.head import Head
from mato.table.display import displayed
from mato.table.schema import Column
from mato.table.spelling import quote
from mato.table.table import Table
from mato.table.writing import write

_NOTHING = pl.DataFrame()


@dataclass(frozen=True)
class Listing:
    frame: pl.DataFrame
    table: Table
    rows: Ints  # for a table in memory, its row behind each of the frame's
    columns: tuple[Column, ...]  # the kinds known for the table's columns
    notices: list[Notice]
    head: Head | None = None
    inputs: tuple[Path, ...] = ()  # other files that were read
    facts: dict[str, Any] = field(default_factory=dict)
    # A large file's later batches. They can be taken once, and `notices` is then complete.
    later: Iterable[pl.DataFrame] = ()

    def frames(self) -> Iterator[pl.DataFrame]:
        self.facts["rows"] = 0
        for frame in chain([self.frame], self.later):
            self.facts["rows"] += frame.height
            yield frame

    def whole(self) -> pl.DataFrame:
        return pl.concat(self.frames(), how="vertical_relaxed")

    def native(self) -> Any:
        """As the kind of table that went in, with labels of the type that training had."""
        frame, head = self.whole(), self.head
        if head and head.labels and head.label_type != "text":
            typed = {label: head.typed_label(label) for label in head.labels}
            labels = pl.col(label_columns(head, self.facts.get("top_classes", 0)))
            frame = frame.with_columns(labels.replace_strict(typed, default=None))
        return self.table.like_input(frame, self.rows)

    def write(self, path: str | Path) -> None:
        inputs = [*self.table.paths, *self.inputs]
        # The writer goes by the frame's names, and `beside` may have renamed some columns.
        table, theirs = self.table, self.table.cells.columns
        added = set(self.frame.columns) - set(theirs)
        moved = {old: new for old, new in renaming(theirs, set(theirs)).items() if new in added}
        found = ((table.lookup(column.name), column) for column in self.columns)
        columns = [replace(column, name=moved.get(name, name)) for name, column in found if name]
        if table.formats.width:
            table = table.take(self.rows[self.rows < len(table)])
            cells, formats = table.cells.rename(moved), table.formats.rename(moved, strict=False)
            table = dataclasses.replace(table, cells=cells, formats=formats)
        write(self.frames(), path, inputs=inputs, columns=columns, source=table)

    def as_dict(self, lang: Language, with_rows: bool) -> dict[str, Any]:
        rows = {"table": json.loads(self.whole().write_json())} if with_rows else {}
        return {**self.facts, "notices": [each.as_dict(lang) for each in self.notices], **rows}


def streamed(
    tables: Iterator[Table],
    added: Callable[[Table], pl.DataFrame],
    noticed: Callable[[], list[Notice]],
    columns: tuple[Column, ...],
    head: Head | None,
    facts: dict[str, Any],
) -> Listing:
    """Every row with its `added` columns. Only the first batch is worked out now."""
    first, notices = next(tables), list[Notice]()

    def frames() -> Iterator[pl.DataFrame]:
        for table in chain([first], tables):
            frame, renamed = beside(table, after=added(table))
            notices[:] = noticed() + renamed
            yield frame

    later, rows = frames(), np.arange(len(first))
    return Listing(next(later), first, rows, columns, notices, head, facts=facts, later=later)


def prediction_columns(
    head: Head, margins: Floats, thresholds: Floats | None = None
) -> pl.DataFrame:
    return _as_frame(head, prediction_arrays(head, margins, thresholds))


def class_columns(
    head: Head, classes: Array, probabilities: Floats, top: int | None = None
) -> pl.DataFrame:
    """`prediction`, then each class's probability, or else the `top` likeliest with theirs."""
    return _as_frame(head, _class_arrays(head, classes, probabilities, top), top or 0)


def label_columns(head: Head, top: int) -> list[str]:
    """Those of the added columns that hold labels."""
    places = range(1, min(top, len(head.labels)) + 1)
    return ["prediction", *(f"class_{place}" for place in places)] if head.labels else []


def prediction_arrays(
    head: Head, margins: Floats, thresholds: Floats | None = None
) -> dict[str, Array]:
    """As `prediction_columns`, but with each label's code in place of it."""
    if not head.labels:
        return {"prediction": head.numbers(margins)}
    probabilities = head.probabilities(margins)
    return _class_arrays(head, head.decide(probabilities, thresholds), probabilities, None)


def _class_arrays(
    head: Head, classes: Array, probabilities: Floats, top: int | None
) -> dict[str, Array]:
    columns = {"prediction": classes}
    if top is None:
        pairs = zip(head.labels, probabilities.T, strict=True)
        return columns | {f"p_{label}": shares for label, shares in pairs}
    likeliest = np.argsort(-probabilities, axis=1, kind="stable")[:, :top]
    for place, codes in enumerate(likeliest.T, 1):
        columns[f"class_{place}"] = codes
        columns[f"probability_{place}"] = probabilities[np.arange(len(codes)), codes]
    return columns


def _as_frame(head: Head, arrays: dict[str, Array], top: int = 0) -> pl.DataFrame:
    columns: dict[str, Any] = {name: np.ascontiguousarray(each) for name, each in arrays.items()}
    for name in label_columns(head, top):
        columns[name] = pl.Series(head.labels).gather(columns[name])
    return pl.DataFrame(columns)


def renaming(theirs: Sequence[str], ours: Collection[str]) -> dict[str, str]:
    """New names for those of the user's columns that are named like one of mato's."""
    taken, renamed = {*ours, *theirs}, {}
    for name in theirs:
        if name in ours:
            renamed[name] = f"{name}_input"
            while renamed[name] in taken:
                renamed[name] += "_"
    return renamed


def beside(
    table: Table, before: pl.DataFrame = _NOTHING, after: pl.DataFrame = _NOTHING
) -> tuple[pl.DataFrame, list[Notice]]:
    """The table's cells between new columns. One of its own that has a new one's name is kept,
    under another."""
    renamed = renaming(table.cells.columns, {*before.columns, *after.columns})
    cells = table.cells.with_columns(displayed(table, name) for name in table.formats.columns)
    frame = pl.DataFrame([*before, *cells.rename(renamed), *after])
    if not renamed:
        return frame, []
    old, new = quote(renamed), quote(renamed.values())
    notice = Notice(
        f"The output has its own {old}, so the input's is now {new}.",
        f"出力の列名と重なるため、入力の {old} は {new} としました。",
        "renamed_column",
    )
    return frame, [notice]
