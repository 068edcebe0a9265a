"""Parse every piece in the same way: the way that the sample has settled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Self

import numpy as np
import polars as pl
from msgspec import structs

from mato.core.arrays import Array, Floats, Ints
from mato.core.notices import Notice
from mato.evaluation.drift import Profile
from mato.evaluation.identity import row_hashes
from mato.features.recipe import Texts
from mato.features.text import Grams
from mato.model.evaluate.labels import batch_weights
from mato.table.levels import as_levels
from mato.table.schema import Column, Levels, Values
from mato.table.table import Table
from mato.table.values import parse
from mato.workflow.distributed.cluster import Cluster, Future
from mato.workflow.distributed.counts import Counts
from mato.workflow.distributed.part import Part
from mato.workflow.distributed.pieces import read_piece
from mato.workflow.distributed.roles import Split
from mato.workflow.train.problem import grams_for
from mato.workflow.train.setup import usable_rows
from mato.workflow.train.target import as_classes


@dataclass(frozen=True)
class Parser:
    columns: tuple[Column, ...]
    grams: Mapping[str, Grams]
    bins: Sequence[Profile]  # in which each column is counted, for drift
    seed: int
    target: Column | None = None
    has_classes: bool = False
    weight: str | None = None
    group: str | None = None
    time: Column | None = None
    needs_time: bool = False  # if not, a row with none counts as the earliest
    equal_by_chance: Array | None = None  # the hashes of equal rows that are no copies
    split: Split = Split()  # noqa: RUF009

    @classmethod
    def of(
        cls, columns: Sequence[Column], values: Mapping[str, Values], share: float, seed: int
    ) -> Self:
        """From the values of a sample that is this share of all rows."""
        texts = {name: each for name, each in values.items() if isinstance(each, pl.Series)}
        grams = {name: grams_for(each, share) for name, each in texts.items()}
        profiles = (Profile.of(name, each) for name, each in values.items())
        bins = [structs.replace(profile, seen=profile.seen[:0]) for profile in profiles]
        return cls(tuple(columns), grams, bins, seed)

    def parse(self, table: Table, positions: Ints) -> tuple[Part, dict[str, Values], list[Notice]]:
        """`positions` are the rows' places among all rows."""
        target, notices = self._target(table)
        weights = np.ones(len(table)) if self.weight is None else batch_weights(table, self.weight)
        times = self._times(table)
        names = [None if each is None else each.name for each in (self.target, self.time)]
        usable, left_out = usable_rows(
            table, (names[0], target), (self.weight, weights), (names[1], times)
        )
        rows: Any = slice(None) if usable.all() else np.flatnonzero(usable)
        typed, times = parse(table, self.columns), None if times is None else times[rows]
        values = {name: each[rows] for name, each in typed.values.items()}
        groups = self._groups(table, rows, values, positions[rows].astype(np.float64))
        data = {
            name: Texts.of(each, self.grams[name]) if isinstance(each, pl.Series) else each
            for name, each in values.items()
        }
        part = Part(
            data, target[rows], weights[rows], groups, self.split.roles(groups, times), times
        )
        return part, values, [*notices, *left_out, *typed.notices]

    def _target(self, table: Table) -> tuple[Levels | Floats, list[Notice]]:
        if self.target is None:
            return np.zeros(len(table)), []
        if self.target.kind != "number":
            return as_levels(table, self.target), []
        typed = parse(table, [self.target])
        numbers = np.asarray(typed.values[self.target.name])
        target = as_classes(table, self.target, numbers) if self.has_classes else numbers
        return target, typed.notices

    def _times(self, table: Table) -> Floats | None:
        if self.time is None:
            return None
        times = np.asarray(parse(table, [self.time]).values[self.time.name])
        return times if self.needs_time else np.where(np.isnan(times), -np.inf, times)

    def _groups(self, table: Table, rows: Any, values: dict[str, Values], places: Floats) -> Ints:
        """A hash of the row's group, or else of its cells. A row with no group stands alone,
        as does one that equals others by chance."""
        if self.group is None:
            hashes = row_hashes(values)
            alone = np.isin(hashes, [] if self.equal_by_chance is None else self.equal_by_chance)
        else:
            groups = as_levels(table, Column(self.group, "category"))[rows]
            hashes, alone = row_hashes({"": groups}), groups.codes < 0
        salted: dict[str, Values] = {
            "a": (hashes >> np.uint64(12)).astype(np.float64),
            "b": np.where(alone, places, -1),
            "c": np.full(len(places), float(self.seed)),
        }
        return (row_hashes(salted) >> np.uint64(1)).astype(np.int64)


def parse_all(
    cluster: Cluster, parser: Parser, pieces: list[Any], starts: list[int]
) -> tuple[list[Future], Counts]:
    parts = cluster.map(_part, pieces, starts, shared=(parser,))
    return parts, cluster.reduce(attrgetter("counts"), parts, merge=Counts.merge)


def _part(piece: Any, start: int, parser: Parser) -> Part:
    table = read_piece(piece)
    part, values, notices = parser.parse(table, start + np.arange(len(table)))
    return replace(part, counts=Counts.of(part, values, parser.bins, table.notices + notices))
