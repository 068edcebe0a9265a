"""The true answers for a table's rows: its own column, or outcomes that arrived apart."""

from typing import Any, NamedTuple

import numpy as np

from mato.core.arrays import Array, Flags, Floats
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.model import joining
from mato.model.head import Head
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
            f"not {table.cells[name][row] or 'a blank'!r}."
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
    if not known.any():
        raise MatoError(
            f"{table.name} has no value for {name!r} in any row, so there is nothing to check."
        )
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


def join_truth(head: Head, table: Table, outcomes: Any, on: str | None) -> tuple[Truth, Table]:
    """Each identifier counts once. One whose outcomes disagree has none."""
    found = joining.match(table, outcomes, on, "--outcomes", head.target.name)
    told = read_truth(head, found.other)
    usable = told.known & (found.theirs >= 0)
    ids, answers = found.theirs[usable], told.y[usable]
    y = np.zeros(len(found.spellings) + 1, told.y.dtype)  # the last is for a blank identifier
    y[ids] = answers
    known = np.isin(np.arange(len(y)), np.setdiff1d(ids, ids[y[ids] != answers]))[found.ours]
    if not known.any():
        raise MatoError(
            f"No {found.on!r} of {table.name} ({found.examples(found.ours)}) has an outcome in "
            f"{found.other.name} ({found.examples(found.theirs)})."
        )
    notices = found.other.notices + told.notices + found.strangers()
    notices += joining.repeated_notice(
        found,
        found.theirs,
        found.other.name,
        "Each counts once, or not at all if its outcomes disagree.",
        "1 回だけ数え、結果が食い違うものは除きます。",
    )
    notices += joining.repeated_notice(
        found, found.ours, table.name, "Only the first counts.", "最初の行だけを数えます。"
    )
    if not known.all():
        count, examples = int((~known).sum()), found.examples(found.ours[~known])
        notices.append(
            Notice(
                f"Left out: {counted(count, 'row')} of {table.name} with no outcome ({examples}).",
                f"{table.name} の {count:,} 行は結果がないため除きました（{examples}）。",
                "no_outcome",
                found.on,
            )
        )
    return Truth(y[found.ours], known & ~joining.repeats(found.ours), notices), found.other
