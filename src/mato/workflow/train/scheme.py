"""Choose how to validate: shuffled, forward in time, or by entity."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mato.core.arrays import Floats, Ints
from mato.core.errors import MatoError
from mato.evaluation import leaks
from mato.features.recipe import take
from mato.table.identifiers import has_id_name
from mato.table.schema import Column, Levels
from mato.workflow.options import select
from mato.workflow.train import optimism, preprocessing, structure
from mato.workflow.train.problem import Problem, tokenised

if TYPE_CHECKING:
    from mato.workflow.train.setup import Setup

_MOST_LEFT_OUT = 50  # columns that the user dropped are searched for a date too, if they are few
_MOST_ENTITIES = 3  # columns that are put to the test


class SchemeChooser:
    """Each method changes the setup if it finds cause, and says so."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.options = setup, setup.options
        self.trusted = set(select(setup.table, setup.options.trust))

    @cached_property
    def identifiers(self) -> dict[str, Ints]:
        """The columns that are named as identifiers or people and whose values recur, people first.

        Dropping one does not make its rows independent, so those count too.
        """
        setup, cells = self.setup, self.setup.table.cells
        stated = select(setup.table, [n for n, kind in self.options.kind.items() if kind != "id"])
        others = {setup.target.name, setup.weight, setup.scheme.time, *self.trusted, *stated}
        others |= {column.name for column in setup.typed.columns if column.kind in ("id", "date")}
        names = [name for name in cells.columns if name not in others]
        people = [name for name in names if structure.is_person_name(name)]
        names = people + [name for name in names if has_id_name(cells[name])]
        found = {name: setup.entities_of(name) for name in dict.fromkeys(names)}
        return {name: codes for name, codes in found.items() if structure.recurs(codes)}

    @cached_property
    def entities(self) -> dict[str, Ints]:
        """Those of which new rows will bring new ones."""
        return {
            n: codes for n, codes in self.identifiers.items() if structure.will_be_new(n, codes)
        }

    @property
    def may_group(self) -> bool:
        return not self.options.shuffle and self.setup.scheme == (None, None)

    def group_by_shared_target(self) -> None:
        """If the target is a fact about an entity, its rows are as good as copies."""
        for name, codes in self.entities.items() if self.may_group else ():
            if leaks.holds_target(codes, self.setup.y):
                self._group_by(name)
                return

    def test_shuffling(self, may_go_forward: bool) -> None:
        setup = self.setup
        if len(setup.y) < optimism.FEWEST_ROWS or self.options.shuffle:
            return
        if setup.scheme.time is None and (found := self._arrival()) and may_go_forward:
            self._test_time(*found)
        elif self.may_group:
            self._test_entities()
        if setup.times is not None:
            self._drop_idle_entities(setup.times)

    def _test_time(self, column: Column, times: Floats) -> None:
        setup, (rows, problem) = self.setup, self._small_problem
        setup.arrival = column.name
        times = np.nan_to_num(times, nan=np.nanmin(times))  # such a row is only learned from
        entities = None if setup.entities is None else setup.entities[rows]
        if optimism.shuffling_flatters(
            problem, optimism.later_folds(problem, times[rows], entities)
        ):
            setup.scheme = setup.scheme._replace(time=column.name)
            setup.time_column, setup.times = column, times
            setup.notices.append(optimism.forward_notice(column.name))

    def _test_entities(self) -> None:
        for name, codes in list(self.entities.items())[:_MOST_ENTITIES]:
            rows, problem = self._small_problem
            if optimism.shuffling_flatters(problem, optimism.grouped_folds(problem, codes[rows])):
                self._group_by(name)
                return

    def _group_by(self, name: str) -> None:
        setup = self.setup
        if setup.values.keys() != {name}:
            setup.scheme, setup.entities = setup.scheme._replace(group=name), self.entities[name]
            setup.leave_out(name, preprocessing.GROUP)
            setup.notices.append(optimism.grouped_notice(name))

    def _drop_idle_entities(self, times: Floats) -> None:
        """Knowing whose row it is tells a model how that entity's story ended, which later rows
        cannot know. So such a column stays only if it helps on later rows."""
        setup = self.setup
        suspects = [name for name in self.identifiers if name in setup.values] + [
            name
            for name, codes in self._categories.items()
            if name not in self.identifiers and structure.is_panel(codes, times)
        ]
        for name in suspects[:_MOST_ENTITIES]:
            rows, problem = self._small_problem
            problem = replace(problem, columns=setup.columns, times=times[rows])
            if not optimism.helps(problem, name, optimism.later_folds(problem, times[rows], None)):
                setup.leave_out(name, preprocessing.ENTITY)

    @cached_property
    def _categories(self) -> dict[str, Ints]:
        """Those with many recurring levels, whatever their names."""
        values = {n: each for n, each in self.setup.values.items() if n not in self.trusted}
        found = {
            n: v.codes.astype(np.int64) + 1 for n, v in values.items() if isinstance(v, Levels)
        }
        return {name: codes for name, codes in found.items() if structure.recurs(codes)}

    def _arrival(self) -> tuple[Column, Floats] | None:
        setup, typed = self.setup, [self.setup.typed]
        dropped = [name for name, why in setup.unused.items() if why is preprocessing.DROPPED]
        if 0 < len(dropped) <= _MOST_LEFT_OUT:
            with suppress(MatoError):  # such a column may be dropped for being unreadable
                typed.append(self.options.typed(setup.table, {}, dropped))
        found: dict[str, tuple[Column, Floats]] = {}
        for each in typed:
            for column in each.columns:
                is_period = column.kind == "number" and structure.is_period_name(column.name)
                if column.kind == "date" or is_period:
                    found[column.name] = column, np.asarray(each.values[column.name])[setup.rows]
        if not found:
            return None
        dates, periods = (
            {name: times for name, (column, times) in found.items() if column.kind == kind}
            for kind in ("date", "number")
        )
        entities = list((self.identifiers | self._categories).values())
        name = structure.arrival(dates, periods, entities[: 2 * _MOST_ENTITIES])
        return None if name is None else found[name]

    @cached_property
    def _small_problem(self) -> tuple[Ints, Problem]:
        """Few enough rows to test on quickly, with each entity's all taken or all left."""
        setup = self.setup
        units = next(iter(self.entities.values()), np.arange(len(setup.y)))
        draws = np.random.default_rng(self.options.seed).random(units.max() + 1)[units]
        rows = np.sort(np.argsort(draws, kind="stable")[: optimism.MOST_ROWS])
        data = tokenised(take(setup.values, rows))  # type: ignore[arg-type]
        weights = None if setup.weights is None else setup.weights[rows]
        groups, seed = setup.groups()[rows], self.options.seed
        problem = Problem(
            setup.columns, data, setup.head, setup.y[rows], weights, groups, None, [], seed
        )
        return rows, optimism.tamed(problem)
