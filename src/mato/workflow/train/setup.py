"""From a table and the user's options to a `Problem`: which rows, which columns, which folds."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mato.core import threads
from mato.core.arrays import Array, Flags, Floats, Ints
from mato.core.errors import MatoError
from mato.core.notices import Notice, Phrase
from mato.evaluation import leaks
from mato.evaluation.identity import copies, row_hashes
from mato.features.recipe import Texts
from mato.features.text import LEAN, RICH, Grams
from mato.model.evaluate.labels import left_out, row_weights
from mato.model.head import Head
from mato.table.identifiers import has_id_name
from mato.table.levels import as_levels
from mato.table.schema import Column, Levels, Typed, Values
from mato.table.table import Table
from mato.workflow.options import TrainOptions, select
from mato.workflow.train import preprocessing, splitting
from mato.workflow.train.problem import Problem
from mato.workflow.train.set_aside import set_aside_notices
from mato.workflow.train.target import (
    check_enough_rows,
    label_notices,
    make_head,
    read_target,
    with_label_type,
)

_RICH_CHARACTERS = 10_000_000  # beyond this, a text column is cut into fewer n-grams


class Examined(NamedTuple):
    """Of the usable rows."""

    head: Head
    y: Array
    weights: Floats | None
    groups: Ints | None
    times: Floats | None


@dataclass
class Setup:
    """A problem, and what was decided on the way to it."""

    table: Table
    options: TrainOptions
    notices: list[Notice] = field(default_factory=list)
    unused: dict[str, Phrase] = field(default_factory=dict)  # why each other column is left out

    def examine(self, target: str) -> Examined:
        """Decide which rows and columns there are to learn from."""
        table, options = self.table, self.options
        self.notices += table.notices
        target = table.find(target)
        self.target, labels, notices = read_target(table, target, options)
        self.notices += notices
        self.typed = self._type_columns(target)
        weights, times, groups = self._weights(), self._times(), self._groups()
        usable, notices = usable_rows(
            table, (target, labels), (options.weight, weights), (options.time, times)
        )
        self.notices += notices
        self.rows = rows = np.flatnonzero(usable)
        check_enough_rows(target, len(rows))
        weights = None if weights is None else weights[rows] / weights[rows].mean()
        head, y = make_head(
            self.target, labels[rows], np.ones(len(rows)) if weights is None else weights, options
        )
        head = with_label_type(head, table.cells[target].dtype)
        self.notices += label_notices(head, y)
        if options.group is None and options.time is None and (name := self._evident_group(y)):
            self.options, self.unused[name] = replace(options, group=name), preprocessing.GROUP
            self.notices.append(leaks.repeated_identifier(name))
            groups = self._groups()
        self.values = self._without_leaks(y)
        self.notices += self._sorted_identifiers(y)
        self.notices += set_aside_notices(table, self.typed, rows, y, self.notices)
        self.hashes = row_hashes(self.values)
        return Examined(
            head,
            y,
            weights,
            None if groups is None else groups[rows],
            None if times is None else times[rows],
        )

    @property
    def group(self) -> str | None:
        """The column whose rows stay together: the user's, or one that `examine` found."""
        return None if self.options.group is None else self.table.find(self.options.group)

    @property
    def columns(self) -> tuple[Column, ...]:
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

    def pose(self, target: str) -> Problem:
        head, y, weights, groups, times = self.examine(target)
        options, unused = self.options, list(self.unused)
        # An identifier, say, can tell a true copy from a row that is equal by chance.
        others = self.table.cells[self.rows, unused] if unused else None
        clusters = splitting.clusters(
            copies(self.values, self.hashes, others), groups, options.seed
        )
        folds, self.validation = splitting.split(y, clusters, groups, times, options)
        data = dict(zip(self.values, map(_tokenised, self.values.values()), strict=True))
        rates = None if options.base_rate is None else head.rates_for(options.base_rate)
        return Problem(
            self.columns, data, head, y, weights, clusters, folds, options.seed, options.pca, rates
        )

    def _type_columns(self, target: str) -> Typed:
        table, options = self.table, self.options
        chosen = set(options.chosen(table))
        self.unused = {
            name: preprocessing.DROPPED for name in table.cells.columns if name not in chosen
        }
        roles = ((options.group, preprocessing.GROUP), (options.weight, preprocessing.WEIGHT))
        self.unused |= {table.find(name): why for name, why in roles if name is not None}
        if any(
            name is not None and table.find(name) == target
            for name in (options.group, options.weight, options.time)
        ):
            raise MatoError(
                f"{target!r} is the target, so it cannot also be --group, --weight or --time."
            )
        self.unused.pop(target, None)
        typed = options.typed(
            table, {}, [n for n in table.cells.columns if n != target and n not in self.unused]
        )
        said = {notice.en for notice in self.notices}
        self.notices += [notice for notice in typed.notices if notice.en not in said]
        idle = {"id": preprocessing.IDENTIFIER, "constant": preprocessing.CONSTANT}
        self.unused |= {
            column.name: idle[column.kind] for column in typed.columns if column.kind in idle
        }
        return typed

    def _weights(self) -> Floats | None:
        return None if self.options.weight is None else row_weights(self.table, self.options.weight)

    def _times(self) -> Floats | None:
        if self.options.time is None:
            return None
        name = self.table.find(self.options.time)
        typed = self.options.typed(self.table, {}, [name])
        if typed.columns[0].kind == "id":  # such as a running number
            typed = self.options.typed(self.table, {name: "number"}, [name])
        times = typed.values[name]
        if not isinstance(times, np.ndarray) or np.isnan(times).all():
            raise MatoError(f"--time needs dates or numbers that vary, and {name!r} holds neither.")
        return times

    def _groups(self) -> Ints | None:
        if self.group is None:
            return None
        levels = as_levels(self.table, Column(self.group, "category"))
        # A row with no group stands alone.
        return np.where(levels.codes < 0, len(levels.keys) + np.arange(len(levels)), levels.codes)

    def _evident_group(self, y: Array) -> str | None:
        """A column named like an identifier, whose rows share their target."""
        trusted = select(self.table, self.options.trust)
        for column in self.typed.columns:
            name, cells = column.name, self.table.cells[column.name]
            if name not in self.unused and name not in trusted and has_id_name(cells):
                codes = as_levels(self.table, Column(name, "category")).codes[self.rows]
                if leaks.holds_target(codes, y):
                    return name
        return None

    def _without_leaks(self, y: Array) -> dict[str, Values]:
        everyone = len(self.rows) == len(self.table)
        names = [column.name for column in self.typed.columns if column.name not in self.unused]
        values = {
            n: self.typed.values[n] if everyone else self.typed.values[n][self.rows] for n in names
        }
        if not values:
            raise MatoError(
                f"{self.table.name} has no column to learn from: the others are identifiers, "
                "constant or left out. See `mato inspect`, and --kind COL=KIND."
            )
        trusted = set(select(self.table, self.options.trust))
        suspects = [name for name in values if name not in trusted]
        with threads.limit(None if len(y) > 20_000 else 1):
            found = threads.run(lambda name: leaks.find_leak(values[name], y), suspects)
        for name, leak in zip(suspects, found, strict=True):
            if leak:
                leave = leak.is_mere_copy and len(values) > 1
                self.notices.append(leak.notice(name, leave))
                if leave:
                    self.unused[name] = preprocessing.leak(leak.cause)
                    del values[name]
        return values

    def _sorted_identifiers(self, y: Array) -> list[Notice]:
        trusted = select(self.table, self.options.trust)
        ids = [c for c in self.typed.columns if c.kind == "id" and c.name not in trusted]
        return [leaks.sorted_identifier(c.name) for c in ids if self._is_sorted(c, y)]

    def _is_sorted(self, column: Column, y: Array) -> bool:
        every = slice(None, None, -(-len(y) // 20_000))
        cells = (
            self.table.cells[column.name].gather(self.rows[every]).cast(pl.String).str.strip_chars()
        )
        # Padded, so that C9 comes before C10.
        ranks = cells.str.pad_start(32).rank("dense").cast(pl.Float64).to_numpy()
        return leaks.follows_order(ranks, y[every])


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


def _tokenised(values: Values) -> Values | Texts:
    if not isinstance(values, pl.Series):
        return values
    return Texts.of(values, grams_for(values))


def grams_for(texts: pl.Series, share: float = 1.0) -> Grams:
    """For a column of which these texts are this share."""
    return RICH if int(texts.str.len_chars().sum()) / share < _RICH_CHARACTERS else LEAN
