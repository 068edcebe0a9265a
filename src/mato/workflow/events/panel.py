"""From a log and a master to the rows that are learned from: entities at several cut-offs."""

from functools import cached_property, partial

import numpy as np
import polars as pl
from msgspec.structs import replace

from mato.core import progress
from mato.core.errors import MatoError
from mato.core.notices import Notice, Phrase, language_of
from mato.evaluation.identity import draws
from mato.features.events.definitions import YEAR
from mato.features.events.past import Past
from mato.features.events.period import Period, day_of
from mato.features.events.population import Population
from mato.features.events.recipe import LogRecipe, Question
from mato.model.events.entities import Entities
from mato.model.events.log import Log
from mato.model.events.master import Master
from mato.model.events.snapshot import Snapshot
from mato.model.events.source import Source
from mato.table.options import ReadOptions
from mato.table.schema import Column
from mato.workflow.events import master_columns, schedule
from mato.workflow.events.layout import find_layout
from mato.workflow.events.options import ColumnChoice, LogOptions

# By effort: the entities that are sampled, all of whom each window scores, and the other rows.
_MOST_ENTITIES = {"quick": 10_000, "standard": 30_000, "thorough": 150_000}
_MOST_OTHER_ROWS = {"quick": 20_000, "standard": 60_000, "thorough": 500_000}


def _sampled(days: pl.DataFrame, share: float, seed: int) -> pl.DataFrame:
    return days if share >= 1 else days.filter(draws(days["id"], seed) < share)


class Panel:
    """Reads the files, settles the question and the recipe, and makes rows on demand."""

    def __init__(
        self, source: Source, target: str | None, reading: ReadOptions, options: LogOptions
    ) -> None:
        self.options, id, time = options, str(options.id), str(options.time)
        horizon = Period.parse(options.horizon)
        as_of = None if options.as_of is None else day_of(options.as_of)
        source.open(reading, [id, time])
        self.master = None if options.master is None else Master(options.master, id, reading)
        tables = [source.first, *([self.master.table] if self.master else [])]
        self.choice = choice = ColumnChoice(options, tables)
        question, target = self._question(source, target)
        amount = target if question == "amount" else None
        layout, self.notices = find_layout(source, id, time, amount, choice, as_of)
        self.lang = language_of(source.first.cells.columns, options.lang)

        self.log = log = Log(source, layout, as_of)
        self.as_of, self.end, notices = log.extent.end(as_of)
        self.notices += [*log.omissions, *log.assumptions(), *notices]
        if is_monthly := log.extent.is_monthly:
            horizon, notices = schedule.in_whole_months(horizon)
            self.notices += notices
        self.share = min(1, _MOST_ENTITIES[options.effort] / log.counts["first"])
        sample = log.map(partial(_sampled, share=self.share, seed=options.seed))
        self.days = pl.concat(sample, how="vertical_relaxed").sort("id", "day", maintain_order=True)
        history = horizon.before(self.end) - log.extent.start
        self.recipe = LogRecipe(
            layout,
            question,
            horizon,
            schedule.look_back(horizon, history, is_monthly),
            is_monthly,
            horizon.days <= YEAR.days / 2 and history >= YEAR.days + 2 * horizon.days,
            self._population(self.as_of),
        )
        self.master_columns, self.unused = tuple[Column, ...](), dict[str, Phrase]()
        if self.master:
            ids = log.entities["id"].sort()
            self.notices += self.master.mismatches(ids, self.master.rows_of(ids))
            chosen = master_columns.choose(self, self.master, target)
            self.recipe, self.master_columns, self.unused, notices = chosen
            self.notices += {n.en: n for n in self.master.notices + notices}.values()

    def _question(self, source: Source, target: str | None) -> tuple[Question, str | None]:
        if target is None:
            return "activity", None
        if self.master and (name := self.master.table.lookup(target)):
            if master_columns.is_date(self.master.table, name, self.choice):
                return "date", name
            if not source.first.lookup(target):
                raise MatoError(
                    t"With --horizon, --target names a number in the log or a date in the master, "
                    t"and the master's {name!r} holds no dates."
                )
        if not source.first.lookup(target):
            hint = (self.master.table if self.master else source.first).hint(target)
            raise MatoError(
                t"With --horizon, --target names a number in the log or a date in the --master, "
                t"and neither has {target!r}.{hint}"
            )
        return "amount", source.first.find(target)

    def _population(self, cutoff: int) -> Population:
        return Past(self.days, cutoff).population()

    @cached_property
    def schedule(self) -> schedule.Schedule:
        recipe = self.recipe
        return schedule.schedule(self.log.extent.start, self.end, recipe.horizon, recipe.is_monthly)

    def history(self, everyone: bool = False) -> Entities:
        """Each cut-off's features are what they would have been on that day."""
        cutoffs, windows = self.schedule
        seed, firsts = self.options.seed, self.days["day"].filter(self.days["first"]).to_numpy()
        others = sum(int((firsts < cutoff).sum()) for cutoff in cutoffs if cutoff not in windows)
        share, parts = _MOST_OTHER_ROWS[self.options.effort] / max(1, others), []
        for step, cutoff in enumerate(cutoffs):
            progress.report("Making features", step, len(cutoffs))
            recipe = replace(self.recipe, population=self._population(cutoff))
            if everyone:
                parts.append(self.log.snapshot(recipe, cutoff, outcomes=True))
                continue
            days = self.days if cutoff in windows else _sampled(self.days, share, seed + step + 1)
            parts.append(Snapshot.of(days, recipe, cutoff, outcomes=True))
        progress.report("Making features", 1, 1)
        return Entities(Snapshot.joined(parts), self.recipe, self.master)

    def sample_notices(self) -> list[Notice]:
        if self.share >= 1:
            return []
        drawn, everyone = int(np.sum(self.days["first"].to_numpy())), self.log.counts["first"]
        name = self.recipe.layout.id
        en = (
            f"Learning and backtests use {drawn:,} of the {everyone:,} {name!r}, drawn at random. "
            "Predictions cover them all."
        )
        ja = (
            f"学習とバックテストには、「{name}」{everyone:,} 件から無作為に選んだ {drawn:,} 件を"
            "使います。予測は全件について行います。"
        )
        return [Notice(en, ja, "sampled_entities")]
