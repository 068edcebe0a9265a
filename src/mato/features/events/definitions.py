"""Every feature: its name in both languages, and its value.

A stored model finds its features by these names, so a name and its meaning must never change.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from mato.core.arrays import Flags, Floats
from mato.core.notices import Phrase
from mato.features.events.past import Past, ratio
from mato.features.events.period import MONTH, Period
from mato.features.events.recipe import LogRecipe

YEAR = Period(12, "m")
_DIGITS = 4  # significant ones, of a value that is an estimate: reasons show it as it is
_HALF_LIVES = {Phrase("recent", "直近"): 0.5, Phrase("long-run", "長期"): 4.0}  # in horizons

# A forecast is of the amount over the horizon. The last three are shown beside predictions.
type Role = Literal["other", "forecast", "average", "recency", "last_period", "shown"]


class Feature(NamedTuple):
    name: Phrase
    values: Floats | pl.Series
    role: Role = "other"


def features(past: Past, recipe: LogRecipe) -> list[Feature]:
    define = _Definitions(past, recipe)
    found = [*define.timing(), *define.counts(), *define.numbers(), *define.categories()]
    return found + list(define.amounts() if recipe.layout.has_amount else ())


def _rounded(values: Floats) -> Floats:
    return pl.Series(values).round_sig_figs(_DIGITS).to_numpy()


class _Definitions:
    def __init__(self, past: Past, recipe: LogRecipe) -> None:
        self.past, self.recipe, self.horizon = past, recipe, recipe.horizon
        noun = recipe.layout.noun
        unit = Phrase("months", "月数") if recipe.is_monthly else Phrase("days", "日数")
        self.words = {"event": noun, "days": unit, "horizon": self.horizon.noun}
        self.expected = recipe.population.expected(*past.history, self.horizon.days)

    def named(self, en: str, ja: str, **more: Phrase | str) -> Phrase:
        words = {k: w if isinstance(w, Phrase) else Phrase(w, w) for k, w in more.items()}
        words |= self.words
        return Phrase(
            en.format_map({key: each.en for key, each in words.items()}),
            ja.format_map({key: each.ja for key, each in words.items()}),
        )

    def length(self, days: Floats) -> Floats:
        return np.round(days / MONTH) if self.recipe.is_monthly else days

    def last_year(self, values: str) -> Floats:
        """Over the horizon's dates a year before; blank for one who was not yet known."""
        past, start = self.past, YEAR.before(self.past.cutoff)
        end = min(self.horizon.after(start), past.cutoff)
        found = past.sum(values, past.between(start, end))
        return np.where(past.cutoff - past.tenure < end, found, np.nan)

    def timing(self) -> Iterator[Feature]:
        past, named, length = self.past, self.named, self.length
        name = named("{days} since the last {event}", "最後の{event}からの{days}")
        yield Feature(name, length(past.recency), "recency")
        name = named("{days} since the first {event}", "最初の{event}からの{days}")
        yield Feature(name, length(past.tenure))
        name = named("usual {days} between {event}s", "普段の{event}間隔（{days}）")
        yield Feature(name, _rounded(past.usual_gap / (MONTH if self.recipe.is_monthly else 1)))
        name = named("{days} between the last two {event}s", "直近の{event}間隔（{days}）")
        yield Feature(name, length(np.where(past.sizes > 1, past.gaps[past.lasts], np.nan)))
        name = named("usual gaps since the last {event}", "最後の{event}から普段の間隔の何倍か")
        yield Feature(name, _rounded(past.recency / past.usual_gap))
        spread = ratio(past.sum(past.gaps**2), past.sizes - 1) / past.usual_gap**2 - 1
        name = named("irregularity of the gaps between {event}s", "{event}間隔のばらつき")
        yield Feature(name, np.where(past.sizes > 2, spread.clip(min=0) ** 0.5, np.nan).round(2))

    def counts(self) -> Iterator[Feature]:
        past, named, horizon = self.past, self.named, self.horizon
        yield Feature(
            named("{event}s so far", "これまでの{event}回数"), past.sum("events"), "shown"
        )
        for window in self.recipe.windows:
            name = named("{event}s in the last {w}", "直近{w}の{event}回数", w=window.noun)
            role: Role = "shown" if window.days == horizon.days else "other"
            yield Feature(name, past.sum("events", past.last(window)), role)
        change = past.sum("events", past.last(horizon)) - past.sum("events", past.last(horizon, 1))
        name = named(
            "change in {event}s from the {horizon} before",
            "その前の{horizon}からの{event}回数の増減",
        )
        yield Feature(name, change)
        if self.recipe.has_last_year:
            name = named("{event}s in the same period last year", "前年同期の{event}回数")
            yield Feature(name, self.last_year("events"))
        for span, half_life in _HALF_LIVES.items():
            pace = past.pace(past["events"] > 0, half_life * horizon.days, horizon.days / 2)
            name = named(
                "{s} active {days} per {horizon}", "{horizon}あたりの{event}{days}（{s}）", s=span
            )
            yield Feature(name, _rounded(pace * horizon.days).round(3))
        name = named(
            "active {days} expected from the rhythm so far", "これまでの頻度から見込む{event}{days}"
        )
        yield Feature(name, _rounded(self.expected).round(3))
        name = named("rows per {event}", "{event}1回あたりの行数")
        yield Feature(name, _rounded(ratio(past.sum("rows"), past.sum("events"))))

    def amounts(self) -> Iterator[Feature]:
        past, horizon, population = self.past, self.horizon, self.recipe.population

        def named(en: str, ja: str, **more: Phrase) -> Phrase:
            return self.named(en, ja, x=self.recipe.layout.numbers[0].name, **more)

        def total(days: Flags | None = None) -> Floats:
            return past.sum("sum_0", days).round(8)

        yield Feature(named("total {x} so far", "これまでの{x}の合計"), total(), "shown")
        for window in self.recipe.windows:
            name = named("{x} in the last {w}", "直近{w}の{x}", w=window.noun)
            role: Role = "last_period" if window.days == horizon.days else "other"
            yield Feature(name, total(past.last(window)), role)
        name = named("change in {x} from the {horizon} before", "その前の{horizon}からの{x}の増減")
        yield Feature(name, np.subtract(*(total(past.last(horizon, k)) for k in (0, 1))).round(8))
        if self.recipe.has_last_year:
            name = named("{x} in the same period last year", "前年同期の{x}")
            yield Feature(name, self.last_year("sum_0").round(8))
        yield Feature(named("refunds so far", "これまでの返金の件数"), past.sum("refunds"))
        if self.recipe.question != "amount":
            return
        usual = past.without_outliers(population.large_amount)
        for span, half_life in _HALF_LIVES.items():
            pace = past.pace(usual, half_life * horizon.days, horizon.days / 2)
            name = named("{s} {x} per {horizon}", "{horizon}あたりの{x}（{s}）", s=span)
            yield Feature(name, _rounded(pace * horizon.days), "forecast")
        name = named("usual {x} in the last {horizon}", "直近{horizon}の{x}（外れ値を除く）")
        yield Feature(name, past.sum(usual, past.last(horizon)).round(8), "forecast")
        # One day of everyone's usual amount steadies the mean of an entity with few days.
        mean = (past.sum(usual) + population.usual_amount) / (past.sizes + 1)
        name = named("{x} expected from the rhythm so far", "これまでの頻度から見込む{x}")
        yield Feature(name, _rounded(self.expected * mean), "forecast")

    def numbers(self) -> Iterator[Feature]:
        past = self.past
        for j, column in enumerate(self.recipe.layout.numbers):
            sums, filled = past[f"sum_{j}"], past[f"filled_{j}"]
            name = self.named("average {x}", "{x}の平均", x=column.name)
            yield Feature(name, _rounded(ratio(past.sum(sums), past.sum(filled))), "average")
            name = self.named("latest {x}", "最新の{x}", x=column.name)
            yield Feature(name, _rounded(ratio(sums[past.lasts], filled[past.lasts])))

    def categories(self) -> Iterator[Feature]:
        past = self.past
        for j, category in enumerate(self.recipe.layout.categories):
            x = category.column.name
            name = self.named("different values of {x}", "{x}の種類数", x=x)
            yield Feature(name, past.sum(f"new_{j}"))
            if category.is_few:
                name = self.named("latest {x}", "最新の{x}", x=x)
                yield Feature(name, past.days[f"level_{j}"].gather(past.lasts))
            for k, level in enumerate(category.spellings):
                name = self.named("% of rows with {x} {v}", "{x}が{v}の割合（%）", x=x, v=level)
                shares = ratio(past.sum(f"level_{j}_{k}"), past.sum("rows"))
                yield Feature(name, (100 * shares).round(1))
