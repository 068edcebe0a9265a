"""Each step of a recipe, as operators. A dense step gives (n, features), with NaN for a blank."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from mato.core.arrays import Floats, Ints
from mato.export.columns import Category, Input, positions
from mato.export.graph import Tensor, beside
from mato.features.choices import MultiHot
from mato.features.crosses import LARGEST, Cross
from mato.features.recipe import Step
from mato.features.steps import Bands, Calendar, Lookup, Number, OneHot, Ramps, Rhythm, WasMissing
from mato.table.levels import lower_ascii
from mato.table.spelling import level_key

_OPERATORS = {"+": "Add", "−": "Sub", "×": "Mul", "÷": "Div"}


@dataclass(frozen=True)
class Dense:
    values: Tensor
    width: int

    def select(self, features: Ints) -> Tensor:
        everything = np.array_equal(features, np.arange(self.width))
        return self.values if everything else self.values.columns(features)

    def times(self, weights: Floats) -> Tensor:
        return self.values @ weights


@dataclass(frozen=True)
class Indicators:
    """One-hot features, of which only those that a record reads are ever written out."""

    positions: Tensor  # (n,), −1 for none
    width: int
    height: float = 1.0

    def select(self, features: Ints) -> Tensor:
        return self.positions.reshape(-1, 1).op("Equal", features).floats() * self.height

    def times(self, weights: Floats) -> Tensor:
        return self.positions.pick(np.vstack([self.height * weights, 0 * weights[:1]]))


type Block = Dense | Indicators


def apply_step(step: Step, values: Any) -> Block:
    match step:
        case OneHot():
            height = float(np.float32(step.height))
            return Indicators(positions(step.keys, values), step.width, height)
        case Bands():
            bands = (values > np.append(step.edges, np.inf)).floats().sum()
            bands = values.op("IsNaN").where(float(step.blank_band), bands)
            return Indicators(bands.ints().reshape(-1), step.width)
        case Number() if step.knots[1:]:
            found = _ramps(values, step.knots) @ np.diff(step.scores)[:, None] + step.scores[0]
        case Number():
            found = values * 0 + step.scores[0] if step.knots else values
        case WasMissing():
            found = values.op("IsNaN").floats()
        case Ramps():
            found = _ramps(values, step.knots)
        case Calendar():
            found = beside([_date_part(values, part) for part in step.parts])
        case Lookup():
            found = positions(step.keys, values).pick(step.table.T).floats()
        case MultiHot():
            found = _choices(step, values)
        case _:
            raise TypeError(f"{type(step).__name__} has no operators.")
    return Dense(found, step.width)


def apply_cross(cross: Cross, data: Mapping[str, Input]) -> Tensor:
    left: Any = data[cross.left]
    if cross.levels is None:
        values = left.op(_OPERATORS[cross.operation], data[cross.right])
        return (values.op("Abs") < LARGEST).where(values, np.nan)
    first, second = (
        positions(keys, data[side]).floats().reshape(-1, 1)
        for keys, side in zip(cross.levels, (cross.left, cross.right), strict=True)
    )
    return ((first < 0) | (second < 0)).where(np.nan, first * len(cross.levels[1]) + second)


def _ramps(values: Tensor, knots: tuple[float, ...]) -> Tensor:
    ramps = ((values - knots[:-1]) / np.diff(knots)).clip(0, 1)
    return values.op("IsNaN").where(values, ramps)


def _date_part(days: Tensor, part: str) -> Tensor:
    whole = days.op("Floor")
    if part == "days":
        return days
    if part == "day":
        return _day_of_month(whole)
    if part == "weekday":
        return _remainder(whole + 3, 7)
    if part == "hour":
        return (24 * (days - whole) * 1e4).op("Round") / 1e4
    if part[-2] == "_":
        yearly = part.startswith(("season", "half_year"))
        turns = whole / 365.2425 if yearly else _date_part(days, "hour") / 24
        angle = 2 * np.pi * (2 * turns if part.startswith("half") else turns)
        return angle.op("Cos" if part[-1] == "x" else "Sin")
    weekday = get_args(Rhythm.__value__).index(part)
    return _date_part(days, "weekday").equals(weekday).floats() + 0 * days


def _remainder(values: Tensor, divisor: int) -> Tensor:
    return values - divisor * (values / divisor).op("Floor")


def _day_of_month(days: Tensor) -> Tensor:
    """The Gregorian calendar repeats in 400 years. With years that start in March, the leap day
    comes last, and every five months take 153 days."""
    day = _remainder(days + 719_468, 146_097)  # since 1 March of a year that 400 divides
    leaps = (day / 1460).op("Floor") - (day / 36_524).op("Floor") + (day / 146_096).op("Floor")
    year = ((day - leaps) / 365).op("Floor")
    day -= 365 * year + (year / 4).op("Floor") - (year / 100).op("Floor")
    month = ((5 * day + 2) / 153).op("Floor")
    return day - ((153 * month + 2) / 5).op("Floor") + 1


def _choices(step: MultiHot, values: Category) -> Tensor:
    """A cell that is known whole is looked up. Any other is split, and its pieces looked up."""
    index_of = {choice: index for index, choice in enumerate(step.choices)}
    pieces = {piece for cell in values.spellings for piece in cell.split(step.separator)}
    pieces |= {f"{a}{choice}{b}" for choice in step.choices for a in ("", " ") for b in ("", " ")}
    keys = {lower_ascii(piece): level_key(piece.strip(" '\"[]{}")) for piece in sorted(pieces)}
    known = {piece: index_of[key] for piece, key in keys.items() if key in index_of}
    # The added separator gives even an empty cell a piece.
    cells = values.cells.op("StringConcat", np.array([step.separator], object))
    made = cells.op("StringSplit", delimiter=step.separator).encoded([*known], [*known.values()])
    split = made.reshape(0, -1, 1).op("Equal", np.arange(step.width)).floats().sum(1, False)
    whole = values.codes.pick(step.apply(values.levels).toarray()).floats()
    return values.codes.reshape(-1, 1).op("Less", 0).where(split.clip(0, 1), whole)
