"""Find the master's columns that give the future away.

A master is a snapshot of today, so a column that was updated after a cut-off, such as a status or
a lifetime total, would tell a model what came next. A lasting trait, such as a region, agrees with
an entity's earlier behaviour as well as with its latest. An updated column does not.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from mato.core.arrays import Array, Flags, Floats, Ints
from mato.core.notices import Phrase
from mato.features.events.past import Past
from mato.features.events.recipe import LogRecipe
from mato.model.events.master import Master
from mato.table.levels import as_levels
from mato.table.schema import Column, Values
from mato.table.spelling import name_words

_FEWEST = 30  # entities, for any test
_SMALLEST_GROUP = 5
_BINS = 8
_SAME_ORDER = 0.9  # a rank correlation, as a share of the most that ties allow
_CLOSER_NOW = 0.25  # its distance from 1, as a share of the earlier figure's
_NEARLY_ALL = 0.9
_MIRRORS = 0.5  # of an outcome's variance, beyond what the log explains
_TELLS = 0.02  # of that variance in the latest spell, if it is also…
_GROWTH = 3  # …this many times what the column told of the earlier ones
_SILENT = 0.4  # of the activity expected
_CHANCE = 1e-4  # of a false alarm
_CHANCE_IF_NAMED = 0.01
_STATUS = re.compile(
    r"\b(status|(in)?active|churn(ed)?|cancel\w*|deleted|closed)\b|ステータス|状態|退会|解約|休眠|削除"
)

TRACKS = Phrase(
    "follows the log up to today, as a total, a last date or a status does",
    "合計や最終日、状態のように、今日までのログと連動しています",
)
WHO_LEFT = Phrase("shows who has left by now", "現時点で誰が離れたかを表しています")
MIRRORS = Phrase(
    "shows whether a later date of the master, such as that of leaving, has come by now",
    "退会日など、マスタにある後の日付をすでに迎えたかどうかを表しています",
)
STATUS = Phrase(
    "is named like a status and goes with the latest activity",
    "状態を表す名前で、最近の活動と連動しています",
)
LATEST = Phrase(
    "tells of the latest activity far better than of any earlier, as a status that is kept up "
    "to date does",
    "随時更新される状態のように、以前の活動よりも最近の活動をはるかによく言い当てます",
)


class _Spell(NamedTuple):
    """A stretch of days, with an entry for each entity."""

    acted: Floats  # 1 if it was known before, and had an event
    expected: Floats  # the share who did, among those with a like past
    likely: Flags  # whether that share was high enough for a silence to tell anything


class LeakChecks:
    """Tests on the entities as of `now`. Their log is complete from `start` to before `end`."""

    def __init__(
        self,
        now: Past,
        start: int,
        end: int,
        master: Master,
        dates: Sequence[Column],
        recipe: LogRecipe,
    ) -> None:
        self.now, self.master, self.rows = now, master, master.rows_of(now.ids["id"])
        self.known = self.rows >= 0
        # For each date that tends to follow the first event, as leaving does: whose has passed.
        self.passed: list[Floats] = []
        for column in dates:
            days = master.dates(column, self.rows)[self.known]
            passed, first = days < now.cutoff, (now.cutoff - now.tenure)[self.known]
            if column == recipe.leaving or 2 * (passed & (days > first)).sum() > passed.sum():
                self.passed.append(passed.astype(float))
        spell = max(int(min(recipe.horizon.days, (end - start) / 5)), 31 * recipe.is_monthly, 1)
        self.spells = [self._spell(end - back * spell, spell) for back in (1, 3, 4, 6)]
        earlier = (start + 2 * end) // 3
        self.seen_earlier = now.cutoff - now.tenure < earlier
        self.figures = list(zip(self._figures(now.cutoff), self._figures(earlier), strict=True))

    def _figures(self, cutoff: int) -> Iterator[Floats]:
        """What a master may keep up to date, as it stood on this day."""
        now = self.now
        yield now.max(np.where(now["day"] < cutoff, -now.age, -np.inf))
        sums = ["events", *(name for name in now.days.columns if name.startswith("sum_"))]
        for days in (np.inf, 365, 90, 30):
            within = (now["day"] < cutoff) & (now["day"] >= cutoff - days)
            yield from (now.sum(name, within) for name in sums[: None if days == np.inf else 2])

    def _spell(self, cutoff: int, days: int) -> _Spell:
        now = self.now
        before = now["day"] < cutoff
        seen = now.sum(before) > 0
        acted = seen * now.sum("events", now.between(cutoff, cutoff + days)).clip(max=1)
        last = now.max(np.where(before, -now.age, -np.inf))[seen]
        pace, expected = now.sum(before, now.fading(4.0 * days))[seen], np.zeros(len(seen))
        expected[seen] = _group_means(_bins(last, 4) * _BINS + _bins(pace, 6), acted[seen])
        return _Spell(acted, expected, expected > acted.sum() / (2 * seen.sum() or 1))

    def lacks_leavers(self) -> bool:
        """Whether rows were deleted from the master as people left."""
        return self._falls_silent(np.zeros_like(self.rows), ~self.known)

    def leak_in(self, column: Column, values: Values) -> Phrase | None:
        """Why the column gives the future away, if it does."""
        if column.kind == "date":
            return TRACKS if self._is_overwritten(self.master.dates(column, self.rows)) else None
        if isinstance(values, np.ndarray):
            numbers = np.append(values, np.nan)[self.rows]
            groups = np.where(np.isnan(numbers), 0, _bins(numbers, _BINS) + 1)
            tracked = self._tracks(numbers, is_ordered=True)
        else:
            groups = as_levels(self.master.table, column).codes[self.rows].astype(np.int64) + 1
            is_few = len(np.unique(groups)) <= 2 * _BINS
            tracked = self._tracks(np.where(self.known & is_few, groups, np.nan), is_ordered=False)
        known = self.known
        if any(_explained(groups[known], passed) > _MIRRORS for passed in self.passed):
            return MIRRORS
        if tracked:
            return TRACKS
        if _STATUS.search(name_words(column.name)) and self._tells_anything(groups):
            return STATUS
        return LATEST if self._tells(groups) or self._falls_silent(groups, known) else None

    def _is_overwritten(self, dates: Floats) -> bool:
        """Only a date's past is used, so one that is written once, as on leaving, is safe. One that
        each event overwrites is not, and nearly everyone has such a date."""
        now = self.now
        passed = np.where(dates < now.cutoff, dates, np.nan)
        is_last = (passed == now.cutoff - now.recency)[~np.isnan(passed)]
        is_usual = np.isfinite(dates[self.known]).mean() > _NEARLY_ALL
        is_usual |= is_last.sum() > _NEARLY_ALL * len(is_last)
        return bool(is_usual) and self._tracks(passed, is_ordered=True)

    def _tracks(self, values: Floats, is_ordered: bool) -> bool:
        """Whether a figure puts the entities in the values' order now, as it did not earlier."""
        rows = self.seen_earlier & ~np.isnan(values)
        if rows.sum() < _FEWEST or not np.ptp(values[rows]):
            return False
        for pair in self.figures:
            now, earlier = (_agreement(values[rows], each[rows], is_ordered) for each in pair)
            if now > _SAME_ORDER and 1 - now < _CLOSER_NOW * (1 - earlier) - 1e-9:
                return True
        return False

    def _tells(self, groups: Ints) -> bool:
        """Whether the groups explain the residuals of the latest spell as they did no earlier."""
        latest, *earlier = (
            (groups[self.known & likely], (acted - expected)[self.known & likely])
            for acted, expected, likely in self.spells
        )
        usual = max(_explained(*spell) for spell in earlier)
        return _explained(*latest, _CHANCE) > min(_MIRRORS, max(_TELLS, _GROWTH * usual))

    def _tells_anything(self, groups: Ints) -> bool:
        acted = self.spells[0].acted
        return _explained(groups[self.known], acted[self.known], _CHANCE_IF_NAMED) > 0

    def _falls_silent(self, groups: Ints, among: Flags) -> bool:
        """Whether a group did far less in the latest spell than its earlier ones would suggest."""
        from scipy.special import pdtr

        (acted, expected), *earlier = (
            np.array([np.bincount(groups, each * among) for each in spell[:2]])
            for spell in self.spells
        )
        acted_before, expected_before = np.sum(earlier, axis=0)
        expected = expected * (acted_before / expected_before.clip(min=1)).clip(max=1)
        is_clear = pdtr(acted, expected) < 10 * _CHANCE / len(acted)
        return bool((is_clear & (acted < _SILENT * expected)).any())


def _ranks(values: Array) -> Floats:
    return pl.Series(values).rank().to_numpy().astype(np.float64)


def _bins(values: Floats, count: int) -> Ints:
    return pl.Series(values).rank("min").to_numpy().astype(np.int64) * count // (len(values) + 1)


def _group_means(groups: Ints, values: Floats) -> Floats:
    return (np.bincount(groups, values) / np.bincount(groups).clip(min=1))[groups]


def _agreement(values: Floats, figure: Floats, is_ordered: bool) -> float:
    """1 if the values put the entities in the figure's order, or in its reverse, ties aside."""
    ranks = _ranks(figure) - (len(figure) + 1) / 2
    own = _ranks(values if is_ordered else _group_means(values.astype(np.int64), ranks))
    own *= np.sign(own @ ranks)
    # Many ties leave little to disagree about, so the two must also vary together.
    if own @ ranks <= 0.5 * own.std() * ranks.std() * len(own):
        return 0.0
    return float(own @ ranks / (np.sort(own) @ np.sort(ranks)))


def _explained(groups: Ints, values: Floats, chance: float = 1.0) -> float:
    """The share of the variance that lies between the groups, less what luck would put there.
    It is 0 if luck has over this `chance` of giving as much."""
    from scipy.special import fdtrc

    if len(values) < _FEWEST or not np.ptp(values):
        return 0.0
    groups = np.where(np.bincount(groups)[groups] >= _SMALLEST_GROUP, groups + 1, 0)
    between = len(np.unique(groups)) - 1
    within, share = len(values) - between - 1, _group_means(groups, values).var() / values.var()
    luck = (1 - share) * between / within
    if not between or fdtrc(between, within, share / max(luck, 1e-12)) > chance:
        return 0.0
    return max(0.0, float(share - luck))
