"""From a table and the user's options to a `Problem`: which rows, which columns, which folds."""

from typing import Any

import numpy as np

from mato.core.arrays import Flags, Floats, Ints
from mato.core.errors import MatoError
from mato.core.notices import Notice, Phrase
from mato.evaluation.identity import copies, row_hashes
from mato.model.evaluate.labels import left_out, row_weights
from mato.table.levels import as_levels
from mato.table.schema import Column, Levels, Typed, Values
from mato.table.table import Table
from mato.workflow.options import TrainOptions
from mato.workflow.train import preprocessing, splitting
from mato.workflow.train.leak_checks import check_for_leaks
from mato.workflow.train.problem import Problem, settings_of, tokenised
from mato.workflow.train.scheme import SchemeChooser
from mato.workflow.train.set_aside import set_aside_notices
from mato.workflow.train.splitting import Scheme
from mato.workflow.train.target import (
    check_enough_rows,
    make_head,
    read_target,
    with_label_type,
)


class Setup:
    """What there is to learn from. Each array here has an entry for each usable row."""

    def __init__(
        self, table: Table, target: str, options: TrainOptions, may_go_forward: bool = True
    ) -> None:
        self.table, self.options, self.notices = table, options, list(table.notices)
        time, group, self.weight = (
            None if name is None else table.find(name)
            for name in (options.time, options.group, options.weight)
        )
        self.scheme = Scheme(time, group)
        self.arrival: str | None = None  # the date by which rows arrive, even if they are shuffled
        self.target, labels, notices = read_target(table, table.find(target), options)
        self.notices += notices
        self.unused: dict[str, Phrase] = {}  # why each column is left out
        self.typed = self._type_columns()
        self._choose_rows(labels)
        self.values = self._usable_values()
        self.entities = None if group is None else self.entities_of(group)
        chooser = SchemeChooser(self)
        chooser.group_by_shared_target()
        check_for_leaks(self)
        self.notices += set_aside_notices(table, self.typed, self.rows, self.y, self.notices)
        chooser.test_shuffling(may_go_forward)

    def problem(self) -> Problem:
        options, y, groups = self.options, self.y, self.groups()
        count = splitting.fold_count(len(y), options.effort)
        if self.times is None:
            folds = splitting.shuffled(y, groups, count, options.seed, self.scheme)
        else:
            folds = splitting.forward(self.times, self.entities, count, options.seed, self.scheme)
        rows = tokenised(self.values), self.head, y, self.weights, groups, self.times
        return Problem(self.columns, *rows, folds, *settings_of(options, self.head))

    @property
    def columns(self) -> tuple[Column, ...]:
        """Those that are learned from."""
        return tuple(column for column in self.typed.columns if column.name in self.values)

    @property
    def carried(self) -> tuple[Column, ...]:
        """The target, then the columns that are not learned from. One never read stays as text."""
        known = {column.name: column for column in self.typed.columns}
        return self.target, *(known.get(name, Column(name, "text")) for name in self.unused)

    @property
    def inputs(self) -> list[Column]:
        """Every column but the target, used or not, in the table's order."""
        place = self.table.cells.get_column_index
        return sorted([*self.columns, *self.carried[1:]], key=lambda column: place(column.name))

    def leave_out(self, name: str, why: Phrase) -> None:
        self.unused[name] = why
        self.values.pop(name, None)

    def entities_of(self, name: str) -> Ints:
        """A number for each level of this column. A row with a blank stands alone."""
        levels = as_levels(self.table, Column(name, "category"))[self.rows]
        return np.where(levels.codes < 0, len(levels.keys) + np.arange(len(levels)), levels.codes)

    def copies(self) -> Ints:
        """A number that copies of a row share."""
        # An identifier, say, can tell a true copy from a row that is equal by chance.
        others = self.table.cells[self.rows, list(self.unused)] if self.unused else None
        return copies(self.values, row_hashes(self.values), others)

    def groups(self) -> Ints:
        return splitting.groups_of(self.copies(), self.entities, self.options.seed)

    def _type_columns(self) -> Typed:
        table, target = self.table, self.target.name
        if target in (*self.scheme, self.weight):
            raise MatoError(
                t"{target!r} is the target, so it cannot also be --group, --weight or --time."
            )
        chosen = {target, *self.options.chosen(table)}
        self.unused = {n: preprocessing.DROPPED for n in table.cells.columns if n not in chosen}
        roles = (self.scheme.group, preprocessing.GROUP), (self.weight, preprocessing.WEIGHT)
        self.unused |= {name: why for name, why in roles if name is not None}
        names = [name for name in table.cells.columns if name != target and name not in self.unused]
        typed = self.options.typed(table, {}, names)
        said = {notice.en for notice in self.notices}
        self.notices += [notice for notice in typed.notices if notice.en not in said]
        idle = {"id": preprocessing.IDENTIFIER, "constant": preprocessing.CONSTANT}
        self.unused |= {each.name: idle[each.kind] for each in typed.columns if each.kind in idle}
        return typed

    def _choose_rows(self, labels: Levels | Floats) -> None:
        table, name = self.table, self.target.name
        weights = None if self.weight is None else row_weights(table, self.weight)
        self.time_column, times = self._read_times()
        usable, notices = usable_rows(
            table, (name, labels), (self.weight, weights), (self.scheme.time, times)
        )
        self.rows = rows = np.flatnonzero(usable)
        check_enough_rows(name, len(rows))
        self.weights = None if weights is None else weights[rows] / weights[rows].mean()
        self.times = None if times is None else times[rows]
        weights = np.ones(len(rows)) if self.weights is None else self.weights
        head, of_labels = make_head(self.target, labels[rows], weights, self.options)
        self.y = head.targets(labels[rows])
        self.head = with_label_type(head, table.cells[name].dtype)
        self.notices += notices + of_labels

    def _read_times(self) -> tuple[Column | None, Floats | None]:
        if (name := self.scheme.time) is None:
            return None, None
        typed = self.options.typed(self.table, {}, [name])
        if typed.columns[0].kind == "id":  # such as a running number
            typed = self.options.typed(self.table, {name: "number"}, [name])
        times = typed.values[name]
        if not isinstance(times, np.ndarray) or np.isnan(times).all():
            raise MatoError(t"--time needs dates or numbers that vary, and {name!r} holds neither.")
        return typed.columns[0], times

    def _usable_values(self) -> dict[str, Values]:
        names = [column.name for column in self.typed.columns if column.name not in self.unused]
        if not names:
            raise MatoError(
                t"{self.table.name} has no column to learn from: the others are identifiers, "
                t"constant or left out. See `mato inspect`, and --kind COL=KIND."
            )
        everyone, values = len(self.rows) == len(self.table), self.typed.values
        return {name: values[name] if everyone else values[name][self.rows] for name in names}


def usable_rows(
    table: Table,
    target: tuple[str | None, Levels | Floats],
    weight: tuple[str | None, Floats | None],
    time: tuple[str | None, Floats | None] = (None, None),
) -> tuple[Flags, list[Notice]]:
    """Those with a label, a weight above 0 and a time. Each is a column's name and its values."""
    (target_name, labels), (weight_name, weights), (time_name, times) = target, weight, time
    lacks: list[Any] = [(target_name, preprocessing.is_blank(labels), "no_label")]
    if weights is not None:
        lacks.append((weight_name, weights == 0, "no_weight"))
    if times is not None:
        lacks.append((time_name, np.isnan(times), "no_time"))
    notices = [left_out(table, *lack) for lack in lacks if lack[1].any()]
    return ~np.any([rows for _, rows, _ in lacks], axis=0), notices
