"""Fitted steps, each of which turns one column's values into features.

A dense step returns an array of shape (features, rows), with NaN for what is unknown; its
recipe then fills and scales them. A sparse step returns `Ones`, or a CSR array of shape
(rows, features).
"""

from functools import cached_property
from typing import ClassVar, Literal, get_args

import numpy as np

from mato.core.arrays import Array, Floats, Floats32, Ints, Ints32, sealed
from mato.core.frozen import Frozen, require
from mato.core.messages import message
from mato.features.blocks import Ones
from mato.table.schema import BLANK, Levels

type DatePart = Literal["days", "season_x", "season_y", "day", "weekday", "hour"]
# With these a linear model can follow the week's and the day's own shapes.
type Rhythm = Literal[
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday",
    "half_year_x", "half_year_y", "hour_x", "hour_y", "half_day_x", "half_day_y",
]  # fmt: skip


class Number(Frozen, frozen=True, tag="Number"):
    """The number itself, or its normal score, found between `knots` by interpolation."""

    is_sparse: ClassVar[bool] = False
    width: ClassVar[int] = 1

    column: str
    knots: tuple[float, ...] = ()
    scores: tuple[float, ...] = ()

    @cached_property
    def _line(self) -> tuple[Floats, Floats]:
        return np.array(self.knots), np.array(self.scores)

    def apply(self, values: Floats) -> Array:
        return (np.interp(values, *self._line) if self.knots else values)[None]

    def names(self) -> list[str]:
        return [self.column]

    def check(self) -> None:
        require(len(self.knots) == len(self.scores), "a number's knots and scores differ in length")


class WasMissing(Frozen, frozen=True, tag="WasMissing"):
    is_sparse: ClassVar[bool] = False
    width: ClassVar[int] = 1

    column: str

    def apply(self, values: Floats) -> Array:
        return np.isnan(values)[None]

    def names(self) -> list[str]:
        return [message(t"{self.column} is blank")]

    def check(self) -> None:
        pass


class Ramps(Frozen, frozen=True, tag="Ramps"):
    """One 0-to-1 ramp between each pair of knots. Their weighted sum is piecewise linear, flat
    beyond the ends, and a penalty on the weights keeps it smooth."""

    is_sparse: ClassVar[bool] = False

    column: str
    knots: tuple[float, ...]

    @property
    def width(self) -> int:
        return len(self.knots) - 1

    @cached_property
    def _spans(self) -> tuple[Floats, Floats]:
        knots = np.array(self.knots)[:, None]
        return knots[:-1], knots[1:] - knots[:-1]

    def apply(self, values: Floats) -> Array:
        starts, lengths = self._spans
        return np.minimum(np.maximum((values - starts) / lengths, 0.0), 1.0)

    def names(self) -> list[str]:
        return [message(t"{self.column} over {knot:g}") for knot in self.knots[:-1]]

    def check(self) -> None:
        require(self.width > 0 and (np.diff(self.knots) > 0).all(), "a ramp's knots do not rise")


class Calendar(Frozen, frozen=True, tag="Calendar"):
    """A date as numbers. The season is a point on a circle, so December is next to January."""

    is_sparse: ClassVar[bool] = False

    column: str
    parts: tuple[DatePart | Rhythm, ...]

    @property
    def width(self) -> int:
        return len(self.parts)

    def apply(self, days: Floats) -> Array:
        whole = np.floor(days)
        dates = np.fmin(np.fmax(whole, -1e7), 1e7).astype("datetime64[D]")
        month_start = dates.astype("datetime64[M]").astype("datetime64[D]").astype(np.float64)
        parts = {
            "days": days,
            "day": whole - month_start + 1,
            "weekday": (whole + 3) % 7,  # 1970-01-01 was a Thursday; Monday is 0
            "hour": np.rint(24 * (days - whole) * 1e4) / 1e4,
        }
        year, day = whole / 365.2425, parts["hour"] / 24
        turns = {"season": year, "half_year": 2 * year, "hour": day, "half_day": 2 * day}

        def values(part: str) -> Floats:
            if part in parts:
                return parts[part]
            if part[-2] == "_":
                return (np.cos if part[-1] == "x" else np.sin)(2 * np.pi * turns[part[:-2]])
            return (
                parts["weekday"] == get_args(Rhythm.__value__).index(part)
            ) + 0 * days  # keeps a blank

        return np.array([values(part) for part in self.parts]).reshape(self.width, len(days))

    def names(self) -> list[str]:
        return [f"{self.column}: {part}" for part in self.parts]

    def check(self) -> None:
        pass


class Keys(Frozen, frozen=True, tag="Keys"):
    """The levels that a step knows: a category's keys, or else whole numbers used as codes."""

    texts: tuple[str, ...]
    numbers: Floats  # ascending

    def __len__(self) -> int:
        return len(self.texts) + len(self.numbers)

    @cached_property
    def _position(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self.texts)}

    @cached_property
    def _numbers_and_end(self) -> Floats:
        return np.append(self.numbers, np.nan)

    @cached_property
    def _number_position(self) -> dict[float, int]:
        return {number: position for position, number in enumerate(self.numbers.tolist())}

    @cached_property
    def _each_position(self) -> Ints32:
        """And then −1. For a lone row, a slice of it is quicker than a new array."""
        return sealed([*range(len(self)), -1], np.int32)

    def knows_all(self, values: Levels) -> bool:
        """Whether every row's level is among these."""
        if (key := values.lone_key) is not None:
            return key in self._position
        return bool(self.positions(values).min(initial=0) >= 0)

    def positions(self, values: Levels | Floats) -> Ints32:
        """Where each row's level stands among these; −1 if it does not."""
        if not isinstance(values, Levels):
            if len(values) == 1:
                at = self._number_position.get(values.item(), -1)
                return self._each_position[at, None]
            found = self.numbers.searchsorted(values).astype(np.int32)
            found[self._numbers_and_end[found] != values] = -1
            return found
        if (key := values.lone_key) is not None:
            at = self._position.get(key, -1)
            return self._each_position[at, None]
        keys, codes = values.keys, np.asarray(values.codes, np.intp)
        if len(keys) > len(codes):  # a few rows of a column with very many levels
            used, codes = np.unique(codes, return_inverse=True)
            keys = [keys[code] if code >= 0 else BLANK for code in used]
        return np.array([self._position.get(key, -1) for key in (*keys, BLANK)], np.int32)[codes]

    def codes(self, values: Levels | Floats) -> Ints:
        """As `positions`, but with `len(self)` for any other level."""
        return self.positions(values).astype(np.int64) % (len(self) + 1)

    def names(self) -> list[str]:
        return [key or "(blank)" for key in self.texts] + [f"{n:.15g}" for n in self.numbers]

    def check(self) -> None:
        one_sort = self.numbers.ndim == 1 and not (self.texts and self.numbers.size)
        require(one_sort, "a column's levels are both text and numbers")


class OneHot(Frozen, frozen=True, tag="OneHot"):
    """A column for each level. A level that training never saw leaves them all 0."""

    is_sparse: ClassVar[bool] = True

    column: str
    keys: Keys
    height: float = 1.0

    @property
    def width(self) -> int:
        return len(self.keys)

    def apply(self, values: Levels | Floats) -> Ones:
        return Ones(self.keys.positions(values), self.width, self.height)

    def names(self) -> list[str]:
        return [f"{self.column} = {name}" for name in self.keys.names()]

    def check(self) -> None:
        self.keys.check()


class Bands(Frozen, frozen=True, tag="Bands"):
    """A number as the one band that it falls in, for learners that only count."""

    is_sparse: ClassVar[bool] = True

    column: str
    edges: tuple[float, ...]
    blank_band: int

    @property
    def width(self) -> int:
        return len(self.edges) + 2

    @cached_property
    def _edges(self) -> Floats:
        return np.array(self.edges)

    def apply(self, values: Floats) -> Ones:
        bands = self._edges.searchsorted(values).astype(np.int32)
        bands[np.isnan(values)] = self.blank_band
        return Ones(bands, self.width)

    def names(self) -> list[str]:
        bands = [f"≤ {edge:g}" for edge in self.edges] + ["highest", "is blank"]
        return [f"{self.column} {band}" for band in bands]

    def check(self) -> None:
        require(0 <= self.blank_band < self.width, "a number's band for blanks is out of range")


class Lookup(Frozen, frozen=True, tag="Lookup"):
    """Numbers for each level: 0/1 for a two-level column, a code, a frequency or target means."""

    is_sparse: ClassVar[bool] = False

    column: str
    keys: Keys
    table: Floats32  # (features, levels + 1): the last is for an unknown level
    labels: tuple[str, ...]
    is_code: bool = False  # trees may split a code by sets of levels

    @property
    def width(self) -> int:
        return len(self.labels)

    def apply(self, values: Levels | Floats) -> Array:
        return self.table.take(self.keys.positions(values), 1)

    def names(self) -> list[str]:
        return [f"{self.column} {label}".rstrip() for label in self.labels]

    def check(self) -> None:
        self.keys.check()
        fits = self.table.shape == (self.width, len(self.keys) + 1)
        require(fits and not np.isinf(self.table).any(), "a table of levels does not fit them")


class Length(Frozen, frozen=True, tag="Length"):
    """log(1 + characters) of a text, which unit-length word vectors hide."""

    is_sparse: ClassVar[bool] = False
    width: ClassVar[int] = 1

    column: str

    def apply(self, lengths: Array) -> Array:
        return np.log1p(lengths, dtype=np.float64)[None]

    def names(self) -> list[str]:
        return [f"{self.column}: length"]

    def check(self) -> None:
        pass
