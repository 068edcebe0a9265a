"""A log and a master, made into the table that a model scores as of one date."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.features.events.period import as_date, day_of, month_start
from mato.model.events.entities import Entities
from mato.model.events.log import Log, no_events
from mato.model.events.master import Master
from mato.model.events.source import Source
from mato.model.fitted import Fitted
from mato.table.options import ReadOptions
from mato.table.spelling import quote
from mato.table.values import parse

# Features move on as time passes, so of their drift only that of a plain average means a change.
_DRIFT = ("drift", "out_of_range")
_ENOUGH_HISTORY = 0.75  # of training's


class Inputs:
    def __init__(
        self,
        fitted: Fitted,
        data: Any,
        reading: ReadOptions,
        master: Any,
        as_of: Any,
        outcomes: bool,
    ) -> None:
        assert fitted.events
        self.fitted, self.events, self.recipe = fitted, fitted.events, fitted.events.recipe
        recipe, layout, self.notices = self.recipe, self.recipe.layout, list[Notice]()
        day = None if as_of is None else day_of(as_of)
        self.master = self._master(master, reading)
        source = data if isinstance(data, Source) else Source(data)
        source.open(reading, layout.names)
        self.log = log = Log(source, layout, None if outcomes else day, recipe.is_monthly)
        self.as_of = self._checked_day(day) if outcomes else self._day(day)
        snapshot = log.snapshot(recipe, self.as_of, outcomes)
        if not len(snapshot):
            raise no_events(source.name, layout.id, layout.time.name, self.as_of)
        self.entities = Entities(snapshot, recipe, self.master)
        self.table = self.entities.table(source, fitted.lang, outcomes)
        self.notices = [*log.omissions, *self.notices, *self.entities.notices()]
        if self.as_of < self.events.as_of:
            self.notices.append(_learned_from(self.as_of, self.events.as_of))
        span = self.events.as_of - self.events.start
        if max(self.as_of, self.events.as_of) - log.extent.start < _ENOUGH_HISTORY * span:
            self.notices.append(_too_recent(source.name, log.extent.start, self.events.start))

    def _master(self, given: Any, reading: ReadOptions) -> Master | None:
        needed = [*self.recipe.master, *filter(None, [self.recipe.leaving])]
        if given is None and needed:
            names = quote([column.name for column in needed], 8)
            raise MatoError(t"The model needs the master's {names}. Give --master FILE.")
        master = None if given is None else Master(given, self.recipe.layout.id, reading)
        if master:  # read where it lies, so that a fault is reported with its own row
            master.notices += parse(master.table, self.recipe.master).notices
        return master

    def _day(self, given: int | None) -> int:
        as_of, _, notices = self.log.extent.end(given)
        self.notices += notices
        return as_of

    def _checked_day(self, given: int | None) -> int:
        """By default, the start of the latest whole horizon in the series from training's end."""
        extent, horizon, trained = self.log.extent, self.recipe.horizon, self.events.as_of
        if given is None:
            starts = [trained]
            while self._is_over(starts[-1]):
                starts.append(horizon.after(trained, len(starts)))
            return starts[-2] if len(starts) > 1 else horizon.before(extent.end(None).complete)
        given = month_start(given) if self.recipe.is_monthly else given
        if not self._is_over(given):
            latest = as_date(horizon.before(extent.end(None).complete))
            raise MatoError(
                t"To evaluate as of {as_date(given)}, the log must reach "
                t"{as_date(horizon.after(given) - 1)}, but it ends on {as_date(extent.last)}. "
                t"Give a later log, or --as-of {latest} or earlier."
            )
        return given

    def _is_over(self, cutoff: int) -> bool:
        """Whether the outcomes of the horizon from this cut-off are known."""
        end, extent = self.recipe.horizon.after(cutoff), self.log.extent
        if self.master and self.recipe.leaving and extent.end(cutoff).complete == cutoff:
            dates = self.master.dates(self.recipe.leaving, np.arange(len(self.master.table)))
            if (dates >= end - 1).any():
                return True
        return extent.end(end).complete >= end

    def with_own(self, scored: Iterable[Notice]) -> list[Notice]:
        """These notices, and those from scoring the table that a user can act on."""
        names = self.entities.names(self.fitted.lang)
        idle = {name for name, role in names.items() if role != "average"}
        kept = (n for n in scored if n.code != "unparsed")
        return self.notices + [n for n in kept if not (n.code in _DRIFT and n.column in idle)]


def _too_recent(name: str, start: int, trained: int) -> Notice:
    return Notice(
        f"{name} begins on {as_date(start)}, but the model learned from a log that began on "
        f"{as_date(trained)}. Without their earlier events, entities look new and their "
        "predictions are wrong. Give the earlier files too.",
        f"{name} は {as_date(start)} から始まりますが、モデルは {as_date(trained)} からのログで"
        "学習しています。以前の記録がないと新規に見えるため、正しく予測できません。"
        "以前のファイルも一緒に渡してください。",
        "short_log",
    )


def _learned_from(as_of: int, trained: int) -> Notice:
    return Notice(
        f"The model learned from outcomes up to {as_date(trained - 1)}, so as of {as_date(as_of)} "
        f"its answers flatter it. For honest ones, train with --as-of {as_date(as_of)}.",
        f"このモデルは {as_date(trained - 1)} までの結果から学習しているため、"
        f"{as_date(as_of)} 時点の予測は実際よりよく見えます。"
        f"公正に測るには --as-of {as_date(as_of)} で学習してください。",
        "training_rows",
    )
