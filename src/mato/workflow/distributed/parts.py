"""A piece once parsed, and the account of it that is merged over all pieces."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from msgspec import structs

from mato.core.arrays import Array, Floats, Ints
from mato.core.notices import Notice, likewise
from mato.evaluation.drift import Profile, level_hashes
from mato.evaluation.identity import Trace, row_hashes
from mato.features.recipe import Data, Texts, take
from mato.features.steps import Keys
from mato.features.text import Grams
from mato.model.evaluate.labels import batch_weights
from mato.model.head import Head
from mato.table.levels import as_levels
from mato.table.schema import Column, Levels, Values
from mato.table.table import Table
from mato.table.values import parse
from mato.workflow.distributed.cluster import Cluster, Future
from mato.workflow.distributed.pieces import read_piece
from mato.workflow.train.setup import usable_rows
from mato.workflow.train.target import as_classes

VALIDATING, TUNING, LEARNING = range(3)  # the zones that rows fall in, by their lots


class Account(NamedTuple):
    """What some parts hold, in all."""

    sizes: list[Ints]  # for each part, its rows in each zone
    weight: float
    labels: Counter[tuple[str, str]]  # the rows of each class, by its key and spelling
    amounts: Counter[str]  # the weight of each class
    numbers: tuple[float, float, float]  # a numeric target's least, greatest and weighted sum
    profiles: tuple[Profile, ...]
    trace: Trace
    notices: dict[tuple[str, str | None], tuple[Notice, int]]  # the first of each, and how many

    @property
    def rows(self) -> int:
        return int(np.sum(self.sizes))

    def merge(self, other: "Account") -> "Account":
        least, greatest, total = zip(self.numbers, other.numbers, strict=True)
        notices = dict(self.notices)
        for key, (notice, count) in other.notices.items():
            first, earlier = notices.get(key, (notice, 0))
            notices[key] = first, earlier + count
        return Account(
            self.sizes + other.sizes,
            self.weight + other.weight,
            self.labels + other.labels,
            self.amounts + other.amounts,
            (min(least), max(greatest), sum(total)),
            tuple(map(Profile.merge, self.profiles, other.profiles)),
            self.trace.merge(other.trace),
            notices,
        )

    def told(self) -> list[Notice]:
        return [likewise(notice, count - 1) for notice, count in self.notices.values()]


@dataclass(frozen=True)
class Part:
    """The usable rows of a piece."""

    data: Data
    target: Levels | Floats
    weights: Floats
    lots: Ints  # a hash that rows share if they must not be parted
    zones: Array
    account: Account | None = None

    def __len__(self) -> int:
        return len(self.lots)

    def __sizeof__(self) -> int:
        return sum(map(_bytes, [*self.data.values(), self.target, self.weights, self.lots]))

    def within(self, zone: int | None) -> Self:
        """The rows of one zone, or else all."""
        if zone is None:
            return self
        rows = np.flatnonzero(self.zones == zone)
        own = {n: getattr(self, n)[rows] for n in ("target", "weights", "lots", "zones")}
        return replace(self, data=take(self.data, rows), **own)

    def y(self, head: Head) -> Array:
        """Class codes, or numbers."""
        if not isinstance(self.target, Levels):
            return np.asarray(self.target)
        return Keys(head.keys, np.empty(0)).positions(self.target)


def _bytes(values: Any) -> int:
    if isinstance(values, Texts):
        return values.tokens.ids.nbytes + 20 * len(values.tokens.terms) + 24 * len(values)
    if isinstance(values, Levels):
        return values.codes.nbytes + 150 * len(values.keys)
    return values.nbytes


@dataclass(frozen=True)
class Reader:
    """How to read every piece alike: all that the pilot decided."""

    columns: tuple[Column, ...]
    grams: Mapping[str, Grams]
    profiles: Sequence[Profile]
    seed: int
    target: Column | None = None
    has_classes: bool = False
    weight: str | None = None
    group: str | None = None
    commonplace: Array | None = None  # hashes of rows that are equal by chance, not as copies
    cuts: tuple[int, int] = (0, 0)  # the lots at which one zone gives way to the next

    def parse(self, table: Table, positions: Ints) -> tuple[Part, dict[str, Values], list[Notice]]:
        """`positions` are the rows' places among all rows."""
        target, notices = self._target(table)
        weights = np.ones(len(table))
        if self.weight is not None:
            weights = batch_weights(table, self.weight)
        name = None if self.target is None else self.target.name
        usable, left_out = usable_rows(table, (name, target), (self.weight, weights))
        notices += left_out
        rows: Any = slice(None) if usable.all() else np.flatnonzero(usable)
        typed = parse(table, self.columns)
        values = {name: each[rows] for name, each in typed.values.items()}
        lots = self._lots(table, rows, values, positions[rows].astype(np.float64))
        zones = np.searchsorted(self.cuts, lots, side="right").astype(np.int8)
        data = {
            name: Texts.of(each, self.grams[name]) if isinstance(each, pl.Series) else each
            for name, each in values.items()
        }
        return Part(data, target[rows], weights[rows], lots, zones), values, notices + typed.notices

    def _target(self, table: Table) -> tuple[Levels | Floats, list[Notice]]:
        if self.target is None:
            return np.zeros(len(table)), []
        if self.target.kind != "number":
            return as_levels(table, self.target), []
        typed = parse(table, [self.target])
        numbers = np.asarray(typed.values[self.target.name])
        target = as_classes(table, self.target, numbers) if self.has_classes else numbers
        return target, typed.notices

    def _lots(self, table: Table, rows: Any, values: dict[str, Values], places: Floats) -> Ints:
        """A hash of the row's group, or else of its cells. A row with no group stands alone,
        as does one that equals others by chance."""
        if self.group is None:
            hashes = row_hashes(values)
            alone = np.isin(hashes, [] if self.commonplace is None else self.commonplace)
        else:
            groups = as_levels(table, Column(self.group, "category"))[rows]
            hashes, alone = row_hashes({"": groups}), groups.codes < 0
        salted: dict[str, Values] = {
            "a": (hashes >> np.uint64(12)).astype(np.float64),
            "b": np.where(alone, places, -1),
            "c": np.full(len(places), float(self.seed)),
        }
        return (row_hashes(salted) >> np.uint64(1)).astype(np.int64)

    def account(self, part: Part, values: dict[str, Values], notices: list[Notice]) -> Account:
        labels: Counter[tuple[str, str]] = Counter()
        amounts: Counter[str] = Counter()
        y, numbers = part.target, (np.inf, -np.inf, 0.0)
        if isinstance(y, Levels):
            rows, weight = (np.bincount(y.codes, w, len(y.keys)) for w in (None, part.weights))
            for code in np.flatnonzero(rows):
                labels[y.keys[code], y.spellings[code]] = int(rows[code])
                amounts[y.keys[code]] = weight[code]
        elif len(y):
            numbers = (y.min(), y.max(), float(part.weights @ y))
        profiles = tuple(
            structs.replace(
                profile,
                counts=tuple(profile.count(values[profile.column]).tolist()),
                seen=level_hashes(values[profile.column]),
            )
            for profile in self.profiles
        )
        return Account(
            [np.bincount(part.zones, minlength=3)],
            float(part.weights.sum()),
            labels,
            amounts,
            numbers,
            profiles,
            Trace.of(row_hashes(values)),
            {(notice.code, notice.column): (notice, 1) for notice in reversed(notices)},
        )


def parse_all(
    cluster: Cluster, reader: Reader, pieces: list[Any], starts: list[int]
) -> tuple[list[Future], Account]:
    parts = cluster.map(_part, pieces, starts, shared=(reader,))
    return parts, cluster.reduce(attrgetter("account"), parts, merge=Account.merge)


def _part(piece: Any, start: int, reader: Reader) -> Part:
    table = read_piece(piece)
    part, values, notices = reader.parse(table, start + np.arange(len(table)))
    return replace(part, account=reader.account(part, values, table.notices + notices))
