"""What is to be predicted: the task, the labels and the positive class."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from mato.core.arrays import Array, Floats
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.core.notices import Notice
from mato.evaluation.summary import Task
from mato.model.head import Head
from mato.table.cells import spread, tally
from mato.table.levels import as_levels, blank_keys, is_frequent
from mato.table.schema import Column, Levels
from mato.table.spelling import level_key, quote
from mato.table.table import Table
from mato.workflow.options import TrainOptions
from mato.workflow.train.positive import positive_class

MOST_CLASSES = 1000
FEWEST_ROWS = 5
_MOST_NUMBERED_CLASSES = 10
_TYPO_SHARE = 0.05  # of the rows of the label that was meant, at most
_TYPO_LIKENESS = 0.75  # one slip in four letters


def read_target(
    table: Table, name: str, options: TrainOptions
) -> tuple[Column, Levels | Floats, list[Notice]]:
    """The target as classes or as numbers, whichever the user or its values say."""
    forced = {"regression": "number", "binary": "category", "multiclass": "category"}
    typed = options.typed(table, {name: forced[options.task]} if options.task else {}, [name])
    (column,) = typed.columns
    if column.kind == "date":
        raise MatoError(
            t"The target {name!r} holds dates. Predict a number of days or a class instead, "
            t"or pass --task multiclass to take each date as a class."
        )
    if column.kind == "id":
        raise MatoError(
            t"The target {name!r} looks like an identifier: every row has its own value. "
            t"Name the column to predict, or pass --task regression if it is a quantity."
        )
    numbers = typed.values[name]
    notices = [notice for notice in typed.notices if notice.code != "choices"]
    notices += _words_taken_as_blank(table.cells[name], column)
    if not isinstance(numbers, np.ndarray):
        if options.task == "regression":
            raise MatoError(
                t"--task regression needs numbers, but --kind makes {name!r} "
                t"a {message(column.kind)}."
            )
        column = replace(column, separator="")  # a class is a whole cell
        levels = as_levels(table, column)
        return column, levels, [*notices, *_likely_typos(name, levels)]
    distinct = np.unique(numbers[~np.isnan(numbers)])
    few = len(distinct) <= min(_MOST_NUMBERED_CLASSES, len(table) / 3)
    few = few and bool(column.time_unit or not (distinct % 1).any())
    if options.task == "regression" or not (few or len(distinct) <= 2):
        return column, numbers, notices + _time_unit(column)
    guessed = [_numbered(name, len(distinct))] if len(distinct) > 2 else []
    return column, as_classes(table, column, numbers), notices + guessed


def as_classes(table: Table, column: Column, numbers: Floats) -> Levels:
    """A column of numbers as classes, spelt as typed. A cell that is no number is a blank."""
    levels = as_levels(table, column)
    return Levels(np.where(np.isnan(numbers), -1, levels.codes), levels.keys, levels.spellings)


def _numbered(name: str, count: int) -> Notice:
    return Notice(
        f"{name!r} has only {count} whole values, so they are taken as classes. "
        "To predict it as a number, pass --task regression.",
        f"「{name}」は {count} 種類の整数だけなので、クラスとして扱います。"
        "数値として予測するには --task regression を指定してください。",
        "numbered_classes",
        name,
    )


def _time_unit(column: Column) -> list[Notice]:
    name, unit = column.name, column.time_unit
    if unit is None:
        return []
    ja = {"seconds": "秒", "minutes": "分", "hours": "時間", "days": "日"}[unit]
    en = f"{name!r} is predicted as a number of {unit}."
    return [Notice(en, f"「{name}」は{ja}単位の数値として予測します。", "time_unit", name)]


def _words_taken_as_blank(cells: pl.Series, column: Column) -> Iterator[Notice]:
    """A frequent "unknown" or "NA" in the target may have been meant as a class."""
    blanks = blank_keys(column) - {"", *map(level_key, column.missing)}
    rows, name = len(spread(cells)), column.name
    words = [t for t, n in tally(cells).items() if is_frequent(n, rows) and level_key(t) in blanks]
    if words:
        yield Notice(
            f"{name!r} often says {quote(words)}, which is taken as blank. If it is an answer, "
            "write another word or a number in its place.",
            f"「{name}」に多い {quote(words)} は空欄として扱います。"
            "回答の 1 つであれば、別の語か数値に書き換えてください。",
            "blank_label",
            name,
        )


def _likely_typos(name: str, levels: Levels) -> Iterator[Notice]:
    if len(levels.keys) > MOST_CLASSES:
        return
    counts = np.bincount(levels.codes + 1, minlength=len(levels.keys) + 1)[1:]
    commonest, pairs = np.argsort(-counts)[:50], []
    for code, key in enumerate(levels.keys):
        others = [
            other
            for other in commonest
            if counts[code] <= max(1, _TYPO_SHARE * counts[other]) < counts[other] / 4
        ]
        likeness = {other: _likeness(key, levels.keys[other]) for other in others}
        if others and likeness[meant := max(others, key=likeness.__getitem__)] >= _TYPO_LIKENESS:
            pairs.append(f"{quote([levels.spellings[code]])} → {quote([levels.spellings[meant]])}")
    if pairs:
        listed = ", ".join(pairs[:8]) + ", …" * (len(pairs) > 8)
        yield Notice(
            f"{name!r} has rare labels that look like slips for common ones: {listed}. "
            "Each is a class of its own until you correct it.",
            f"「{name}」に入力ミスと思われるラベルがあります: {listed}。"
            "直さない限り、別のクラスとして扱います。",
            "likely_typo",
            name,
        )


def _likeness(rare: str, common: str) -> float:
    if re.findall("[0-9]+", rare) != re.findall("[0-9]+", common):
        return 0.0  # "type 1" is no slip for "type 2"
    if sorted(rare) == sorted(common):
        return 1.0
    rare, common = rare[:100], common[:100]
    one_wrong = len(rare) == len(common) > 2 and sum(map(str.__ne__, rare, common)) == 1
    return max(SequenceMatcher(None, rare, common).ratio(), _TYPO_LIKENESS * one_wrong)


def check_enough_rows(name: str, rows: int) -> None:
    if rows < FEWEST_ROWS:
        raise MatoError(
            t"Too few rows to learn from and validate on: {rows} with a value for {name!r}, "
            t"where the least is {FEWEST_ROWS}."
        )


class Label(NamedTuple):
    key: str
    spelling: str
    rows: int
    weight: float


def make_head(
    column: Column, values: Levels | Floats, weights: Floats, options: TrainOptions
) -> tuple[Head, list[Notice]]:
    """From rows that all have a label."""
    if not isinstance(values, Levels):
        mean = float(np.average(values, weights=weights))
        return number_head(column, values.min(), values.max(), mean, options), []
    rows = np.bincount(values.codes, minlength=len(values.keys))
    amounts = np.bincount(values.codes, weights, len(values.keys))
    labels = map(Label, values.keys, values.spellings, rows.tolist(), amounts.tolist())
    return class_head(column, [label for label in labels if label.rows], options)


def number_head(
    column: Column, least: float, greatest: float, mean: float, options: TrainOptions
) -> Head:
    name = column.name
    if least == greatest:
        raise MatoError(
            t"The target {name!r} is {least:g} in every row: there is nothing to predict."
        )
    if max(-least, greatest) > 1e100:
        raise MatoError(t"The target {name!r} holds a number beyond 1e100. Check that cell.")
    return _with_positive(Head("regression", column, (), (), np.array([mean])), options)


def class_head(
    column: Column, labels: list[Label], options: TrainOptions
) -> tuple[Head, list[Notice]]:
    keys, spellings, rows, weights = zip(
        *sorted(labels, key=lambda e: _natural(e.key)), strict=True
    )
    _check_classes(column.name, spellings, np.array(rows), options)
    task: Task = "binary" if len(labels) == 2 else "multiclass"
    head = Head(task, column, spellings, keys, np.array(weights) / sum(weights))
    head = _with_positive(head, options)
    return head, list(_label_notices(head, np.array(rows)))


def with_label_type(head: Head, dtype: pl.DataType) -> Head:
    """A frame's labels of 0 and 1 should come back as numbers, not as text."""
    if dtype.is_integer() or dtype.is_float():
        return replace(head, label_type="int" if dtype.is_integer() else "float")
    return replace(head, label_type="bool") if dtype == pl.Boolean else head


def _natural(key: str) -> tuple[float, str]:
    """Numbers in their own order, before any text."""
    return (float(key), "") if re.fullmatch(r"-?\d+(\.\d+)?", key) else (np.inf, key)


def _check_classes(
    name: str, labels: tuple[str, ...], counts: Array, options: TrainOptions
) -> None:
    if len(labels) == 1:
        raise MatoError(
            t"The target {name!r} has only one class, {labels[0]!r}: there is nothing to "
            t"tell apart. If a blank means no, write the no in."
        )
    if (counts > 1).sum() < 2 and len(labels) == 2:
        raise MatoError(
            t"Only one row of {name!r} is {labels[counts.argmin()]!r}. A class needs two."
        )
    if (counts == 1).sum() > counts.sum() / 2:
        raise MatoError(
            t"The target {name!r} looks like an identifier or free text: most rows have a value "
            t"of their own. Name the column to predict, or pass --task regression for a quantity."
        )
    if len(labels) > MOST_CLASSES:
        raise MatoError(t"{name!r} has {len(labels):,} classes; the limit is {MOST_CLASSES:,}.")
    if options.task == "binary" and len(labels) > 2:
        raise MatoError(
            t"--task binary needs two classes, but {name!r} has {len(labels)}: {quote(labels)}."
        )


def _with_positive(head: Head, options: TrainOptions) -> Head:
    if options.positive is not None:
        positive = head.class_of(options.positive, "--positive")
        if head.task != "binary":
            raise MatoError(
                t"--positive is for two classes, but {head.target.name!r} has {len(head.labels)}. "
                t"Train without it, then pass --class to rank."
            )
        return replace(head, positive=positive)
    if head.task != "binary":
        return head
    choice = positive_class(tuple(key.casefold() for key in head.keys), head.baseline)
    if choice is None:
        rarer = int(head.baseline[1] <= head.baseline[0])
        return replace(head, positive=rarer, positive_is_settled=False)
    return replace(head, positive=choice)


def _label_notices(head: Head, rows: Array) -> Iterator[Notice]:
    name = head.target.name
    if head.positive is not None and not head.positive_is_settled:
        label = head.labels[head.positive]
        yield Notice(
            f"Neither of {head.listed} is evidently the yes. Precision and recall are given for "
            f"{label!r}. Pass --positive to choose; rank will ask for it.",
            f"{head.listed} のどちらが陽性か決められません。"
            f"適合率と再現率は「{label}」について示します。"
            "--positive で指定してください（rank には必要です）。",
            "positive_unsettled",
            name,
        )
    if rare := [head.labels[k] for k in np.flatnonzero(rows < 5)]:
        yield Notice(
            f"{name!r} has under 5 rows of {quote(rare)}: too few to learn or validate well.",
            f"「{name}」の {quote(rare)} は 5 行未満で、十分に学習も検証もできません。",
            "rare_class",
            name,
        )
