"""Each entity's days before a cut-off, and the sums over them that features are made of."""

from functools import cached_property

import numpy as np
import polars as pl

from mato.core.arrays import Array, Flags, Floats
from mato.features.events.period import Period
from mato.features.events.population import Population


class Past:
    """The only place where features meet the log, and it holds nothing from the cut-off on.
    Each result has an entry for each entity, in the order of `ids`."""

    def __init__(self, days: pl.DataFrame, cutoff: int) -> None:
        self.days, self.cutoff = days.filter(pl.col("day") < cutoff), cutoff
        self.starts = np.flatnonzero(self["first"])
        self.sizes = np.diff(self.starts, append=len(self.days))
        self.lasts = self.starts + self.sizes - 1
        self.age = (cutoff - self["day"]).astype(np.float64)  # of each day: 1 for the day before
        self.recency, self.tenure = self.age[self.lasts], self.age[self.starts]
        self._fading: dict[float, Floats] = {}

    def __getitem__(self, name: str) -> Array:
        return self.days[name].to_numpy()

    @property
    def ids(self) -> pl.DataFrame:
        return self.days[self.starts, ["id", "typed"]]

    def sum(self, values: Array | str, weights: Array | None = None) -> Floats:
        values = self[values] if isinstance(values, str) else values
        weighted = values if weights is None else values * weights
        return np.add.reduceat(weighted, self.starts, dtype=np.float64)

    def max(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self.starts)

    def for_each_day(self, values: Array) -> Array:
        return np.repeat(values, self.sizes)

    def between(self, start: int, end: int) -> Flags:
        return (self["day"] >= start) & (self["day"] < end)

    def last(self, period: Period, back: int = 0) -> Flags:
        """The days of the last such period, or of the one so many `back` from it."""
        return self.between(period.before(self.cutoff, back + 1), period.before(self.cutoff, back))

    def fading(self, half_life: float) -> Floats:
        """A weight for each day, which halves with every `half_life` days of its age."""
        if half_life not in self._fading:
            self._fading[half_life] = np.exp2(-(self.age - 0.5) / half_life)
        return self._fading[half_life]

    def pace(self, values: Array | str, half_life: float, least: float) -> Floats:
        """The recent sum for each day since the entity was first seen. `least` days are added to
        those, since one event yesterday does not show a pace of one a day."""
        days = -np.expm1(-np.log(2) * (self.tenure + least) / half_life) * half_life / np.log(2)
        return self.sum(values, self.fading(half_life)) / days

    @cached_property
    def gaps(self) -> Floats:
        """For each day, the days since the entity's previous one; 0 for its first."""
        return np.where(self["first"], 0, np.roll(self.age, 1) - self.age)

    @cached_property
    def usual_gap(self) -> Floats:
        return ratio(self.tenure - self.recency, self.sizes - 1)

    @property
    def history(self) -> tuple[Floats, Floats, Floats]:
        """As `Population` takes it."""
        return self.sizes - 1.0, self.tenure - self.recency, self.tenure

    def population(self) -> Population:
        return Population.fit(*self.history, self["sum_0"] if "sum_0" in self.days else np.empty(0))

    def without_outliers(self, large: float) -> Floats:
        """The days' amounts. One that is large among all entities and over twice any other of its
        own is cut to that, since it is unlikely to come again."""
        sizes = np.abs(self["sum_0"])
        is_largest = sizes == self.for_each_day(largest := self.max(sizes))
        second = np.where(self.sum(is_largest) > 1, largest, self.max(sizes * ~is_largest))
        most = self.for_each_day(np.maximum(2 * second, large))
        return self["sum_0"].clip(-most, most)


def ratio(part: Array, whole: Array) -> Floats:
    """Blank where the whole is 0."""
    return part / np.where(whole == 0, np.nan, whole)
