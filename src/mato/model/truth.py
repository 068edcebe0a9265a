"""The true answers for a table's rows: its own column, or outcomes that arrived apart."""

from typing import Any, NamedTuple

import numpy as np

from mato.core.arrays import Array, Flags, Floats
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.model.head import Head
from mato.model.joining import Index, Strays, identifiers
from mato.table.levels import as_levels
from mato.table.schema import Column
from mato.table.spelling import counted, quote
from mato.table.table import Table
from mato.table.values import parse


class Truth(NamedTuple):
    y: Array  # class codes or numbers; meaningless where not known
    known: Flags
    notices: list[Notice]


def left_out(table: Table, column: str, rows: Flags, code: str) -> Notice:
    count, first = int(rows.sum()), table.place(int(rows.argmax()))
    return Notice(
        f"Left out: {counted(count, 'row')} with no {column!r} (first at {first}).",
        f"「{column}」のない {count:,} 行を除きました。",
        code,
        column,
    )


def row_weights(table: Table, name: str) -> Floats:
    name = table.find(name)
    weights = np.asarray(parse(table, [Column(name, "number")]).values[name])
    if (faults := ~((weights >= 0) & (weights < 1e100))).any():
        row = int(faults.argmax())
        raise MatoError(
            f"{table.place(row)}, column {name!r}: a weight must be a number of 0 or more, "
            f"not {table.cells[name][row] or 'a blank'}."
        )
    if not weights.any():
        raise MatoError(f"Every weight in {name!r} is 0.")
    return weights


def read_truth(head: Head, table: Table) -> Truth:
    name, notices = head.target.name, []
    if not head.labels:
        typed = parse(table, [head.target])
        y = np.asarray(typed.values[name])
        blank, known, notices = np.isnan(y), ~np.isnan(y), typed.notices
    else:
        levels = as_levels(table, head.target)
        code_of = {key: code for code, key in enumerate(head.keys)}
        y = np.array([*(code_of.get(key, -1) for key in levels.keys), -1], np.int32)[levels.codes]
        blank, known = levels.codes < 0, y >= 0
        if (strange := ~known & ~blank).any():
            labels = [levels.spellings[code] for code in np.unique(levels.codes[strange])]
            notices.append(_strange_labels(head, table, labels, int(strange.sum()), y[known]))
    return Truth(
        y, known, notices + ([left_out(table, name, blank, "no_label")] if blank.any() else [])
    )


def _strange_labels(
    head: Head, table: Table, labels: list[str], rows: int, others: Array
) -> Notice:
    """A few rows of a new class are left out. Anything more is a mismatch of spellings."""
    name = head.target.name
    if rows > 0.05 * len(others) or (head.task == "binary" and len(np.unique(others)) < 2):
        raise MatoError(
            f"The labels do not match: in {table.name}, {counted(rows, 'row')} of {name!r} say "
            f"{quote(labels)}, but the model knows {head.listed}. Spell them as in training."
        )
    return Notice(
        f"Left out: {counted(rows, 'row')} whose {name!r} the model never saw ({quote(labels)}).",
        f"「{name}」が学習時になかったラベルの {rows:,} 行を除きました（{quote(labels)}）。",
        "unseen_label",
        name,
    )


class LateTruth:
    """Outcomes that arrived apart. An identifier counts once, unless its outcomes disagree."""

    def __init__(self, head: Head, outcomes: Any, on: str | None) -> None:
        self.index = index = Index(outcomes, on, "--outcomes", [head.target.name])
        self.told = told = read_truth(head, index.table)
        usable = told.known & (index.own >= 0)
        ids, answers = index.own[usable], told.y[usable]
        self.y = np.zeros(len(index.met), told.y.dtype)
        self.y[ids] = answers
        self.known = np.isin(np.arange(len(self.y)), np.setdiff1d(ids, ids[self.y[ids] != answers]))
        self.unanswered, self.repeats = Strays(), Strays()

    def of(self, table: Table) -> Truth:
        ids = identifiers(table, self.index.on)
        found = self.index.find(ids)
        known, again = self.known[found], self.index.meet(found)
        self.unanswered.add(ids, ~known)
        self.repeats.add(ids, again & known)
        return Truth(self.y[found], known & ~again, [])

    def notices(self) -> list[Notice]:
        on = self.index.on
        unanswered = self.unanswered.notice(
            "left out, having no outcome, or outcomes that disagree",
            "結果がないか、食い違う行を除きました",
            "no_outcome",
            on,
        )
        repeats = self.repeats.notice(
            f"left out, repeating an earlier row's {on!r}",
            f"「{on}」が重複する行は、最初の行だけを数えます",
            "repeated_id",
            on,
        )
        return self.index.notices() + self.told.notices + unanswered + repeats

    def mismatch(self) -> str:
        ours, theirs = quote(self.unanswered.examples, 3), quote(self.index.distinct[:4], 3)
        on, name = self.index.on, self.index.table.name
        return f"No {on!r} here ({ours}) has an outcome in {name} ({theirs})."
