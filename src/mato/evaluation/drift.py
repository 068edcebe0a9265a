"""Notice when new rows no longer look like the training rows."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import polars as pl
from msgspec.structs import replace

from mato.core.arrays import Array, Floats, Ints
from mato.core.frozen import Frozen, require
from mato.core.notices import Notice, Noticeboard
from mato.evaluation.identity import hash_texts
from mato.evaluation.text_drift import WordProfile
from mato.table.schema import Column, Kind, Levels, Typed, Values
from mato.table.spelling import counted
from mato.table.table import Table

_BINS = 10
_LARGE_SHIFT = 0.2  # the usual line for the population stability index
_MOVED_ON = 0.05  # of the dates: if so many are later than any in training, time has passed
_FAR_FUTURE = 50 * 365.25  # days after training's last date: no calendar has moved on that far


class Profile(Frozen, frozen=True, tag="Profile"):
    """How one column's training values were spread over a few bins, the last being blanks."""

    column: str
    edges: tuple[float, ...]  # between the bins of a number, a date or a text's length
    common: tuple[str, ...]  # a category's commonest levels, each a bin; the rest share one
    counts: tuple[int, ...]
    seen: Ints  # hashes of the levels that training saw
    reach: tuple[float, float] | None = None  # a number's range, widened by itself on each side
    words: WordProfile | None = None  # of a text

    @classmethod
    def of(cls, column: str, values: Values) -> Self:
        edges, common, seen, reach = (), (), level_hashes(values), None
        if isinstance(values, Levels):
            counts = values.counts()[1:]
            top = np.argsort(-counts, kind="stable")[: 2 * _BINS]
            common = tuple(values.keys[code] for code in top if counts[code] >= 5)
        elif len(present := (numbers := _numbers(values))[~np.isnan(numbers)]):
            present.sort()
            places = np.arange(1, _BINS) / _BINS * (len(present) - 1)
            edges = tuple(dict.fromkeys(present[places.astype(np.int64)].tolist()))
            if isinstance(values, np.ndarray):
                low, high = present[[0, -1]].clip(-1e300, 1e300)
                reach = float(2 * low - high), float(2 * high - low)
        by_bin = cls(column, edges, common, (), seen).count(values)
        words = WordProfile.of(values) if isinstance(values, pl.Series) else None
        profile = cls(column, edges, common, tuple(by_bin.tolist()), seen, reach, words)
        return profile.without_single_levels() if len(seen) else profile

    def merge(self, other: Profile) -> Profile:
        """Of two sets of rows, counted into the same bins."""
        counts = tuple(np.add(self.counts, other.counts).tolist())
        seen, times = np.unique(np.append(self.seen, other.seen), return_counts=True)
        return replace(self, counts=counts, seen=np.repeat(seen, np.minimum(times, 2)))

    def without_single_levels(self) -> Self:
        """Ready to store. A level of one row may name a person, and a guess can be checked
        against its hash. No model learns from such a level, either."""
        seen, times = np.unique(self.seen, return_counts=True)
        return replace(self, seen=seen[times > 1])

    @property
    def bins(self) -> int:
        return len(self.edges) + len(self.common) + 2

    def count(self, values: Values) -> Array:
        if isinstance(values, Levels):
            bin_of = {key: index for index, key in enumerate(self.common)}
            bins = [self.bins - 1, *(bin_of.get(key, self.bins - 2) for key in values.keys)]
            return np.bincount(bins, values.counts(), self.bins).astype(np.int64)
        numbers = _numbers(values)
        present = len(numbers) - np.count_nonzero(np.isnan(numbers))
        up_to = [np.count_nonzero(numbers <= edge) for edge in self.edges]
        return np.diff([0, *up_to, present, len(numbers)])

    def check(self, kind: Kind) -> None:
        fits = len(self.counts) == self.bins and self.seen.ndim == 1
        valid = fits and min(self.counts) >= 0 and 0 < sum(self.counts) < 2**53
        require(
            valid and not (self.edges if kind == "category" else self.common),
            "a column's profile is malformed",
        )
        if self.words:
            self.words.check()


def level_hashes(values: Values) -> Ints:
    """Of the levels that these rows hold: twice, for one that is in more than one row."""
    if not isinstance(values, Levels):
        return np.empty(0, np.int64)
    values = values.members()
    return np.repeat(hash_texts(values.keys), np.minimum(values.counts()[1:], 2)).astype(np.int64)


def _numbers(values: Floats | pl.Series) -> Floats:
    if isinstance(values, pl.Series):
        return values.str.len_chars().cast(pl.Float64).to_numpy()
    return values


class DriftMonitor:
    """Compares one column's new values with its profile, batch by batch."""

    def __init__(self, profile: Profile, is_date: bool = False, is_time: bool = False) -> None:
        """`is_time` says that rows arrive in this column's order."""
        self.profile, self.is_date, self.is_time = profile, is_date, is_time
        self.counts = np.zeros(profile.bins, np.int64)
        self.word_counts = np.zeros_like(profile.words.counts if profile.words else [])
        self.unseen_rows = self.far_rows = self.later_rows = 0
        self.unseen: list[str] = []

    def add(self, values: Values) -> None:
        self.counts += self.profile.count(values)
        if isinstance(values, np.ndarray) and (reach := self.profile.reach):
            low, high = reach
            if self.is_date:
                latest = (low + 2 * high) / 3  # undoes the widening
                self.later_rows += int(np.count_nonzero(values > latest + 1e-6))
                high = max(high, latest + _FAR_FUTURE)
            elif self.is_time:
                high = np.inf
            self.far_rows += int(np.count_nonzero((values < low) | (values > high)))
        if isinstance(values, pl.Series) and self.profile.words:
            self.word_counts += self.profile.words.count(values)
        if isinstance(values, Levels) and not self.is_time:
            values = values.members()  # a new mix of known choices is no new level
            counts = values.counts()[1:]
            known = np.isin(hash_texts(values.keys).astype(np.int64), self.profile.seen)
            new = np.flatnonzero(~known & (counts > 0))
            self.unseen_rows += int(counts[new].sum())
            examples = [values.spellings[code][:40] for code in new[:3]]
            self.unseen = list(dict.fromkeys(self.unseen + examples))[:3]

    def notices(self) -> Iterator[Notice]:
        name = self.profile.column
        if self.unseen_rows:
            examples = ", ".join(map(repr, self.unseen))
            yield Notice(
                f"{name!r} holds a level that training saw once or never ({examples}) in "
                f"{counted(self.unseen_rows, 'row')}. Such rows are scored without it.",
                f"「{name}」: {self.unseen_rows:,} 行に、学習時になかったか 1 回しかなかった値が"
                f"あります（{examples}）。この値は使わずに予測します。",
                "unseen_level",
                name,
            )
        shift = self._shift()
        if self.far_rows and not shift:
            yield Notice(
                f"{name!r} lies far outside what training saw in {counted(self.far_rows, 'row')}. "
                "Check those cells; their scores are guesses.",
                f"「{name}」: {self.far_rows:,} 行が学習時の範囲から大きく外れています。"
                "値を確かめてください。これらの予測はあてになりません。",
                "out_of_range",
                name,
            )
        if shift:
            yield Notice(
                f"{name!r} is spread differently than in training (stability index {shift:.2f}). "
                "Check its units and meaning, or train again on recent rows.",
                f"「{name}」の分布が学習時から変わっています（PSI {shift:.2f}）。"
                "単位や定義を確かめるか、最近のデータで学習し直してください。",
                "drift",
                name,
            )
        elif (words := self.profile.words) and (
            index := max(map(stability_index, words.counts, self.word_counts))
        ):
            yield Notice(
                f"{name!r} uses different words than in training (stability index "
                f"{index:.2f}). Check its language and source, or train again on recent rows.",
                f"「{name}」で使われる語が学習時から変わっています（PSI {index:.2f}）。"
                "言語や入力元を確かめるか、最近のデータで学習し直してください。",
                "drift",
                name,
            )

    def _shift(self) -> float:
        then, now = np.array(self.profile.counts), self.counts
        if self.is_time or self.later_rows > _MOVED_ON * now[:-1].sum():
            # Later rows have later dates. All that can go wrong is how many are blank.
            then, now = (np.array([each[:-1].sum(), each[-1]]) for each in (then, now))
        return stability_index(then, now)


class TableMonitor(Noticeboard):
    """Gathers the notices of a table that is scored in batches, and the drift of its columns."""

    def __init__(
        self, profiles: Sequence[Profile], columns: Sequence[Column], time: str | None = None
    ) -> None:
        super().__init__()
        dates = {column.name for column in columns if column.kind == "date"}
        self.columns = [DriftMonitor(p, p.column in dates, p.column == time) for p in profiles]

    def read(self, table: Table, typed: Typed) -> None:
        self.add([*table.notices, *typed.notices])
        for monitor in self.columns:
            monitor.add(typed.values[monitor.profile.column])

    def told(self) -> list[Notice]:
        return super().told() + [each for monitor in self.columns for each in monitor.notices()]


def check_profiles(profiles: Sequence[Profile], columns: Sequence[Column]) -> None:
    require([p.column for p in profiles] == [c.name for c in columns], "a column has no profile")
    for column, profile in zip(columns, profiles, strict=True):
        profile.check(column.kind)


def stability_index(then: Array, now: Array) -> float:
    """PSI = Σ (new − old)·log(new / old) if it is large, and more than chance; else 0."""
    if now.sum() < 20:
        return 0.0
    # Five rows' worth of the pooled shares keep an empty bin's logarithm finite.
    pooled = (then + now + 0.5) / (then + now + 0.5).sum()
    old, new = ((counts + 5 * pooled) / (counts.sum() + 5) for counts in (then, now))
    index = float((new - old) @ np.log(new / old))
    # By chance alone, it is a chi-square with a degree for each bin, over this size.
    size, bins = 1 / (1 / then.sum() + 1 / now.sum()), len(then)
    return index if index > max(_LARGE_SHIFT, (bins + 6 * np.sqrt(2 * bins)) / size) else 0.0
