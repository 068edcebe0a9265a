"""What is to be predicted: the task, the labels and the positive class."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl
from msgspec.structs import replace

from mato.core.arrays import Array, Floats
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.model.head import Head
from mato.table.levels import as_levels
from mato.table.schema import Column, Levels
from mato.table.spelling import quote
from mato.table.table import Table
from mato.workflow.options import TrainOptions

MOST_CLASSES = 1000
FEWEST_ROWS = 5
_MOST_NUMBERED_CLASSES = 10
_CLEARLY_RARER = 0.4
_YES = re.compile(
    r"\+?1|t|true|y|yes|on|pos|positive|ja|oui|si|sí|はい|あり|有|有り|ある|する|した|済|済み|真|該当|陽性|[○〇◯✓✔]"
)
_NO = re.compile(
    r"-1|0|f|false|n|no|off|neg|negative|いいえ|なし|無|無し|ない|しない|未|偽|非該当|陰性|[×✕]"
)
_ENDING = re.compile(r"(.+?)(あり|有り|有|する|した)")
_NEGATION = re.compile(r"(?:(?:not|non|no|un)[ _-]?|[非未不無])(.+)")


def read_target(
    table: Table, name: str, options: TrainOptions
) -> tuple[Column, Levels | Floats, list[Notice]]:
    """The target as classes or as numbers, whichever the user or its values say."""
    forced = {"regression": "number", "binary": "category", "multiclass": "category"}
    typed = options.typed(table, {name: forced[options.task]} if options.task else {}, [name])
    (column,) = typed.columns
    if column.kind == "date":
        raise MatoError(
            f"The target {name!r} holds dates. Predict a number of days or a class instead, "
            "or pass --task multiclass to take each date as a class."
        )
    if column.kind == "id":
        raise MatoError(
            f"The target {name!r} looks like an identifier: every row has its own value. "
            "Name the column to predict, or pass --task regression if it is a quantity."
        )
    numbers = typed.values[name]
    if not isinstance(numbers, np.ndarray):
        if options.task == "regression":
            raise MatoError(
                f"--task regression needs numbers, but --kind makes {name!r} a {column.kind}."
            )
        return column, as_levels(table, column), typed.notices
    distinct = np.unique(numbers[~np.isnan(numbers)])
    few = len(distinct) <= min(_MOST_NUMBERED_CLASSES, len(table) / 3) and not (distinct % 1).any()
    if options.task == "regression" or not (few or len(distinct) <= 2):
        return column, numbers, typed.notices
    guessed = [_numbered(name, len(distinct))] if len(distinct) > 2 else []
    return column, as_classes(table, column, numbers), typed.notices + guessed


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


def check_enough_rows(name: str, rows: int) -> None:
    if rows < FEWEST_ROWS:
        raise MatoError(
            f"Too few rows to learn from and validate on: {rows} with a value for {name!r}, "
            f"where the least is {FEWEST_ROWS}."
        )


def make_head(
    column: Column, values: Levels | Floats, weights: Floats, options: TrainOptions
) -> tuple[Head, Array]:
    """The head, and the target as codes or numbers, from rows that all have a label."""
    name = column.name
    if not isinstance(values, Levels):
        if values.min() == values.max():
            raise MatoError(
                f"The target {name!r} is {values[0]:g} in every row: there is nothing to predict."
            )
        if np.abs(values).max() > 1e100:
            raise MatoError(f"The target {name!r} holds a number beyond 1e100. Check that cell.")
        head = Head("regression", column, (), (), np.array([np.average(values, weights=weights)]))
        return _with_positive(head, options), values
    present = np.flatnonzero(np.bincount(values.codes, minlength=len(values.keys)))
    order = sorted(present, key=lambda code: _natural(values.keys[code]))
    code_of = np.zeros(len(values.keys), np.int32)
    code_of[order] = np.arange(len(order))
    y, labels = code_of[values.codes], tuple(values.spellings[code] for code in order)
    _check_classes(name, labels, np.bincount(y), options)
    head = Head(
        "binary" if len(labels) == 2 else "multiclass",
        column,
        labels,
        tuple(values.keys[code] for code in order),
        np.bincount(y, weights) / weights.sum(),
    )
    return _with_positive(head, options), y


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
            f"The target {name!r} has only one class, {labels[0]!r}: there is nothing to "
            "tell apart. If a blank means no, write the no in."
        )
    if (counts > 1).sum() < 2 and len(labels) == 2:
        raise MatoError(
            f"Only one row of {name!r} is {labels[counts.argmin()]!r}. A class needs two."
        )
    if (counts == 1).sum() > counts.sum() / 2:
        raise MatoError(
            f"The target {name!r} looks like an identifier or free text: most rows have a value "
            "of their own. Name the column to predict, or pass --task regression for a quantity."
        )
    if len(labels) > MOST_CLASSES:
        raise MatoError(f"{name!r} has {len(labels):,} classes; the limit is {MOST_CLASSES:,}.")
    if options.task == "binary" and len(labels) > 2:
        raise MatoError(
            f"--task binary needs two classes, but {name!r} has {len(labels)}: {quote(labels)}."
        )


def _with_positive(head: Head, options: TrainOptions) -> Head:
    if options.positive is not None:
        positive = head.class_of(options.positive, "--positive")
        if head.task != "binary":
            raise MatoError(
                f"--positive is for two classes, but {head.target.name!r} has {len(head.labels)}. "
                "Train without it, then pass --class to rank."
            )
        return replace(head, positive=positive)
    if head.task != "binary":
        return head
    rarer = int(head.baseline[1] <= head.baseline[0])
    clearly_rarer = rarer if head.baseline[rarer] <= _CLEARLY_RARER else None
    # Rarity comes before negation, since it is the few "unpaid" and 不良 that people look for.
    for choice in (_evident_yes(head.keys), clearly_rarer, _not_negated(head.keys)):
        if choice is not None:
            return replace(head, positive=choice)
    return replace(head, positive=rarer, positive_is_settled=False)


def _evident_yes(keys: tuple[str, ...]) -> int | None:
    """The label that says yes, or that stands beside one that says no.

    >>> tuple(map(_evident_yes, [("no", "yes"), ("購入あり", "購入なし"), ("1", "2")]))
    (1, 0, None)
    """
    for index, (key, other) in enumerate([keys, keys[::-1]]):
        says_yes, says_no = _YES.fullmatch(key), _NO.fullmatch(other)
        # One letter or digit proves nothing alone: 1 may stand beside 2, and F beside M.
        plainly_yes = says_yes and not (len(key) == 1 and key.isascii())
        plainly_no = says_no and (other == "0" or not (len(other) == 1 and other.isascii()))
        ending = _ENDING.fullmatch(key)
        paired = ending and re.fullmatch(re.escape(ending[1]) + "(なし|無し|無|しない|せず)", other)
        if (says_yes and says_no) or plainly_yes or plainly_no or paired:
            return index
    return None


def _not_negated(keys: tuple[str, ...]) -> int | None:
    """The label that the other merely negates, as "not churn" does "churn"."""
    negated = [_NEGATION.fullmatch(key) for key in keys[::-1]]
    return next(
        (index for index, found in enumerate(negated) if found and found[1] == keys[index]), None
    )


def label_notices(head: Head, y: Array) -> Iterator[Notice]:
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
    if head.labels and (rare := [head.labels[k] for k in np.flatnonzero(np.bincount(y) < 5)]):
        yield Notice(
            f"{name!r} has under 5 rows of {quote(rare)}: too few to learn or validate well.",
            f"「{name}」の {quote(rare)} は 5 行未満で、十分に学習も検証もできません。",
            "rare_class",
            name,
        )
