"""What the parts hold in all: counted on each, then merged."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from msgspec import structs

from mato.core.arrays import Ints
from mato.core.notices import Notice, likewise
from mato.evaluation.drift import Profile, level_hashes
from mato.evaluation.identity import Trace, row_hashes
from mato.table.schema import Levels, Values
from mato.workflow.distributed.part import Part
from mato.workflow.distributed.roles import ROLES


class Counts(NamedTuple):
    sizes: list[Ints]  # for each part, its rows in each role
    weight: float
    labels: Counter[tuple[str, str]]  # the rows of each class, by its key and spelling
    amounts: Counter[str]  # the weight of each class
    numbers: tuple[float, float, float]  # a numeric target's least, greatest and weighted sum
    profiles: tuple[Profile, ...]
    trace: Trace
    notices: dict[tuple[str, str | None], tuple[Notice, int]]  # the first of each, and how many

    @classmethod
    def of(
        cls, part: Part, values: dict[str, Values], bins: Sequence[Profile], notices: list[Notice]
    ) -> Self:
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
            for profile in bins
        )
        return cls(
            [np.bincount(part.roles, minlength=len(ROLES))],
            float(part.weights.sum()),
            labels,
            amounts,
            numbers,
            profiles,
            Trace.of(row_hashes(values)),
            {(notice.code, notice.column): (notice, 1) for notice in reversed(notices)},
        )

    @property
    def rows(self) -> int:
        return int(np.sum(self.sizes))

    @property
    def mean_weight(self) -> float:
        return self.weight / self.rows

    def merge(self, other: Counts) -> Counts:
        least, greatest, total = zip(self.numbers, other.numbers, strict=True)
        notices = dict(self.notices)
        for key, (notice, count) in other.notices.items():
            first, earlier = notices.get(key, (notice, 0))
            notices[key] = first, earlier + count
        return Counts(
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
