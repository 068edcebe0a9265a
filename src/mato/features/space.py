"""The space in which `pca` and `cluster` measure distances between rows.

A number is divided by the row's size, then squeezed by a logarithm, then filled and scaled by a
recipe. Each of the first two is optional.
"""

from typing import Any, Literal

import numpy as np

from mato.core.arrays import Flags, Floats
from mato.core.frozen import Frozen, require
from mato.core.matrix import Matrix
from mato.features.recipe import Data, Recipe
from mato.features.steps import Calendar, Number, OneHot
from mato.table.schema import Column, Levels

type Scale = Literal["standard", "log", "none"]


class Log(Frozen, frozen=True, tag="Log"):
    """log(x), for a column that was positive. A later zero or negative counts as `lowest`."""

    column: str
    lowest: float

    def apply(self, values: Floats) -> Floats:
        return np.log(np.where(values <= 0, self.lowest, values))

    def check(self) -> None:
        require(self.lowest > 0, "a logarithm's lowest value is not positive")


class SignedLog(Frozen, frozen=True, tag="SignedLog"):
    """sign(d)·log(1 + |d| / knee), d = x − middle: straight near the middle, a log far from it."""

    column: str
    middle: float
    knee: float

    def apply(self, values: Floats) -> Floats:
        gaps = values - self.middle
        return np.sign(gaps) * np.log1p(np.abs(gaps) / self.knee)

    def check(self) -> None:
        require(self.knee > 0, "a logarithm's knee is not positive")


type Squeeze = Log | SignedLog


class Per(Frozen, frozen=True, tag="Per"):
    """Amounts as ratios to a size."""

    size: str
    amounts: tuple[str, ...]

    def has_size(self, data: Any) -> Flags:
        return data[self.size] > 0

    def apply(self, data: Any) -> Data:
        sizes = np.where(self.has_size(data), data[self.size], np.nan)
        with np.errstate(over="ignore"):
            return {**data, **{name: data[name] / sizes for name in self.amounts}}


def squeezed(data: Data, squeezes: tuple[Squeeze, ...]) -> Data:
    values: dict[str, Any] = dict(data)
    for squeeze in squeezes:
        values[squeeze.column] = squeeze.apply(values[squeeze.column])
    return values


def has_values(data: Any, names: list[str]) -> Flags:
    """The rows that are not blank in all of these columns."""
    found = np.zeros(len(data[names[0]]), bool)
    for name in names:
        values = data[name]
        found |= values.codes >= 0 if isinstance(values, Levels) else ~np.isnan(values)
    return found


class Space(Frozen, frozen=True, tag="Space"):
    columns: tuple[Column, ...]  # all that a row needs, the size among them
    per: Per | None
    squeezes: tuple[Squeeze, ...]
    recipe: Recipe

    @property
    def names(self) -> list[str]:
        """The columns that are measured, in the order of their features."""
        return [step.column for step in self.recipe.ordered]

    def ratios(self, data: Data) -> Data:
        return self.per.apply(data) if self.per else data

    def apply(self, data: Data, rows: int) -> Matrix:
        return self.recipe.apply(squeezed(self.ratios(data), self.squeezes), rows)

    def check(self) -> None:
        kinds = {column.name: column.kind for column in self.columns}
        usable = set(kinds.values()) <= {"number", "date", "category"}
        require(usable and len(kinds) == len(self.columns), "the columns are malformed")
        numbers = [squeeze.column for squeeze in self.squeezes]
        numbers += [self.per.size, *self.per.amounts] if self.per else []
        require(all(kinds.get(n) == "number" for n in numbers), "a ratio or log has no number")
        for squeeze in self.squeezes:
            squeeze.check()
        recipe = self.recipe
        recipe.check(self.columns)
        plain = all(isinstance(step, Number | Calendar | OneHot) for step in recipe.steps)
        filled = np.isfinite(recipe.fill).all() and recipe.projection is None
        require(plain and filled and recipe.width, "the recipe is not one for distances")
