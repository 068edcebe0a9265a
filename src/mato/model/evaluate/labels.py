"""The true labels for a table's rows: its own column, or outcomes that arrived apart."""

from typing import Any, NamedTuple

import numpy as np

from mato.core.arrays import Array, Flags, Floats
from mato.core.errors import MatoError
from mato.core.messages import japanese, message
from mato.core.notices import Notice, Noticeboard
from mato.model.head import Head
from mato.model.joining import Index, RowCount, identifiers
from mato.table.levels import as_levels
from mato.table.schema import Column
from mato.table.spelling import counted, quote
from mato.table.table import Table
from mato.table.values import parse

_MOST_UNSEEN = 50


class Labels(NamedTuple):
    y: Array  # class codes or numbers; meaningless where not known
    known: Flags


def left_out(table: Table, column: str, rows: Flags, code: str) -> Notice:
    count, first = int(rows.sum()), table.place(int(rows.argmax()))
    return Notice(
        f"Left out: {counted(count, 'row')} with no {column!r} (first at {first}).",
        f"「{column}」のない {count:,} 行を除きました（最初は {japanese(first)}）。",
        code,
        column,
    )


def row_weights(table: Table, name: str) -> Floats:
    """Of a whole table, in which some row must count."""
    weights = batch_weights(table, name)
    if not weights.any():
        raise MatoError(t"Every weight in {table.find(name)!r} is 0.")
    return weights


def batch_weights(table: Table, name: str) -> Floats:
    name = table.find(name)
    weights = np.asarray(parse(table, [Column(name, "number")]).values[name])
    if (faults := ~((weights >= 0) & (weights < 1e100))).any():
        row = int(faults.argmax())
        raise MatoError(
            t"{table.place(row)}, column {name!r}: a weight must be a number of 0 or more, "
            t"not {table.cells[name][row] or message('a blank')}."
        )
    return weights


class TargetColumn:
    """The target's column. Unseen labels are judged once all batches are in, since a sorted
    file has them all in one."""

    def __init__(self, head: Head) -> None:
        self.head, self.board, self.source = head, Noticeboard(), ""
        self.class_rows = np.zeros(len(head.labels), np.int64)
        self.unseen_rows, self.unseen_labels = 0, list[str]()

    def of(self, table: Table) -> Labels:
        target, self.source = self.head.target, table.name
        if self.head.labels:
            y, blank = self._classes(table)
            known = y >= 0
        else:
            typed = parse(table, [target])
            self.board.add(typed.notices)
            y = np.asarray(typed.values[target.name])
            blank, known = np.isnan(y), ~np.isnan(y)
        if blank.any():
            self.board.add([left_out(table, target.name, blank, "no_label")])
        return Labels(y, known)

    def _classes(self, table: Table) -> tuple[Array, Flags]:
        """Each row's class or −1, and which rows are blank."""
        levels = as_levels(table, self.head.target)
        code_of = {key: code for code, key in enumerate(self.head.keys)}
        y = np.array([*(code_of.get(key, -1) for key in levels.keys), -1], np.int32)[levels.codes]
        unknown = levels.codes[(y < 0) & (levels.codes >= 0)]
        labels = [levels.spellings[code] for code in np.unique(unknown)[:_MOST_UNSEEN]]
        self.unseen_labels = list(dict.fromkeys(self.unseen_labels + labels))[:_MOST_UNSEEN]
        self.unseen_rows += len(unknown)
        self.class_rows += np.bincount(y[y >= 0], minlength=len(self.class_rows))
        return y, levels.codes < 0

    def notices(self) -> list[Notice]:
        """A few rows of a new class are left out. Anything more is a mismatch, and an error."""
        head, rows, name = self.head, self.unseen_rows, self.head.target.name
        if not rows:
            return self.board.told()
        labels = quote(self.unseen_labels)
        lacks_a_class = head.task == "binary" and not self.class_rows.all()
        if rows > 0.05 * self.class_rows.sum() or lacks_a_class:
            raise MatoError(
                t"The labels do not match: in {self.source}, {counted(rows, 'row')} of {name!r} "
                t"say {labels}, but the model knows {head.listed}. Spell them as in training."
            )
        unseen = Notice(
            f"Left out: {counted(rows, 'row')} whose {name!r} the model never saw ({labels}).",
            f"「{name}」が学習時になかったラベルの {rows:,} 行を除きました（{labels}）。",
            "unseen_label",
            name,
        )
        return [unseen, *self.board.told()]


class OutcomesFile:
    """Outcomes that arrived apart. An identifier counts once, unless its outcomes disagree."""

    def __init__(self, head: Head, outcomes: Any, on: str | None) -> None:
        self.index = index = Index(outcomes, on, "--outcomes", [head.target.name])
        column = TargetColumn(head)
        told, self.of_outcomes = column.of(index.table), column.notices()
        usable = told.known & (index.own >= 0)
        ids, labels = index.own[usable], told.y[usable]
        self.y = np.zeros(len(index.met), told.y.dtype)
        self.y[ids] = labels
        self.known = np.isin(np.arange(len(self.y)), np.setdiff1d(ids, ids[self.y[ids] != labels]))
        self.unanswered, self.repeats = RowCount(), RowCount()

    def of(self, table: Table) -> Labels:
        ids = identifiers(table, self.index.on)
        found = self.index.find(ids)
        known, again = self.known[found], self.index.meet(found)
        self.unanswered.add(ids, ~known)
        self.repeats.add(ids, again & known)
        return Labels(self.y[found], known & ~again)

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
        return self.index.notices() + self.of_outcomes + unanswered + repeats

    def mismatch(self) -> str:
        ours, theirs = quote(self.unanswered.examples, 3), quote(self.index.distinct[:4], 3)
        on, name = self.index.on, self.index.table.name
        return message(t"No {on!r} here ({ours}) has an outcome in {name} ({theirs}).")
