"""Choose the master's columns to learn from. A master is a snapshot of today, so a column that
was updated after a cut-off, such as a status or a lifetime total, gives the future away."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from msgspec.structs import replace

from mato.core.arrays import Array, Flags, Floats, Ints
from mato.core.notices import Notice, Phrase
from mato.features.events.past import Past, ratio
from mato.features.events.period import Period
from mato.features.events.recipe import LogRecipe
from mato.model.events.master import Master
from mato.table.kinds import infer
from mato.table.levels import as_levels
from mato.table.schema import Column
from mato.table.spelling import option_text
from mato.table.table import Table
from mato.workflow.events.options import ColumnChoice
from mato.workflow.train import preprocessing

if TYPE_CHECKING:
    from mato.workflow.events.panel import Panel

Unused = dict[str, Phrase]  # why each of the master's columns is not learned from

_FEWEST = 30  # entities, for any test
_SMALLEST_GROUP = 5
_BINS = 8
_SAME_ORDER = 0.9  # a rank correlation, as a share of the most that the column's ties allow
_CLOSER_NOW = 0.7  # its distance from that, as a share of the distance from the earlier figure
_MIRRORS = 0.5  # of an outcome's variance, beyond what the log explains
_TELLS = 0.02  # of that variance at the last cut-off, if it is also…
_GROWTH = 3  # …this many times what the column told at the earlier ones
_CHANCE = 1e-4

_LEAVING = Phrase("The date that is predicted.", "予測する日付です。")
_TRACKS = Phrase(
    "follows a figure of the whole log, such as a total or the last date",
    "合計や最終日など、ログ全体から求めた値と連動しています",
)
_KNOWS_WHO_LEFT = Phrase("shows who has left by now", "現時点で誰が離れたかを表しています")
_KNOWS_LATEST = Phrase(
    "tells of the latest activity far better than of any earlier, as a status that is kept up "
    "to date does",
    "随時更新される状態のように、以前の活動よりも最近の活動をはるかによく言い当てます",
)


def is_date(table: Table, name: str, choice: ColumnChoice) -> bool:
    typed = infer(table, choice.kinds(table), choice.blanks(table), [name])
    return typed.columns[0].kind == "date"


def choose(
    panel: Panel, master: Master, target: str | None
) -> tuple[LogRecipe, Unused, list[Notice]]:
    table, choice, recipe = master.table, panel.choice, panel.recipe
    chosen = [name for name in choice.chosen(table) if name != master.id]
    others = [name for name in table.cells.columns if name not in (master.id, *chosen)]
    unused = dict.fromkeys(others, preprocessing.DROPPED)
    leaving = target if recipe.question == "date" else None
    typed = infer(
        table, choice.kinds(table), choice.blanks(table), [*chosen, *filter(None, [leaving])]
    )
    columns = {column.name: column for column in typed.columns}
    if leaving:
        recipe, unused[leaving] = replace(recipe, leaving=columns.pop(leaving)), _LEAVING
    idle = {"id": preprocessing.IDENTIFIER, "constant": preprocessing.CONSTANT}
    unused |= {name: idle[column.kind] for name, column in columns.items() if column.kind in idle}
    evidence, trusted = (
        _Evidence(panel, master, recipe),
        choice.matching(table, panel.options.trust),
    )
    notices = list(typed.notices)
    suspects = [c for name, c in columns.items() if name not in unused and name not in trusted]
    if evidence.lacks_leavers():
        notices.append(_lacks_leavers(table.name))
        unused |= {column.name: preprocessing.leak(_KNOWS_WHO_LEFT) for column in suspects}
        suspects = []
    for column in suspects:
        if cause := evidence.against(column, typed.values[column.name]):
            unused[column.name] = preprocessing.leak(cause)
            notices.append(_notice(column.name, cause))
    kept = tuple(column for name, column in columns.items() if name not in unused)
    return replace(recipe, master=kept), unused, notices


class _Evidence:
    """The sampled entities as they are now, and as they were at some earlier cut-offs."""

    def __init__(self, panel: Panel, master: Master, recipe: LogRecipe) -> None:
        self.master, self.as_of = master, panel.as_of
        self.now = now = Past(panel.days, panel.as_of)
        self.rows = master.rows_of(now.ids["id"])
        start, horizon = panel.log.extent.start, recipe.horizon
        self.has_left = (
            master.dates(recipe.leaving, self.rows) < self.as_of if recipe.leaving else None
        )
        # Short spells, since one who left within a spell was also active in it.
        spell = int(min(horizon.days, (panel.end - start) / 5)) or 1
        spell = max(spell, 31 * recipe.is_monthly)
        backs = (1, 3, 4)
        self.spells = [self._surprises(panel.end - back * spell, spell) for back in backs]
        halfway = max(panel.end - 3 * spell, (start + panel.end) // 2)
        self.figures = list(
            zip(*(self._figures(day) for day in (self.as_of, halfway)), strict=True)
        )

    def _figures(self, cutoff: int) -> Iterator[Floats]:
        """What a master may keep up to date, as it would have stood on this day."""
        now = self.now
        before = now["day"] < cutoff
        yield now.max(np.where(before, -now.age, -now.age.max() - 1))
        yield now.sum("events", before)
        for name in (name for name in now.days.columns if name.startswith("sum_")):
            yield now.sum(name, before)
            yield np.nan_to_num(ratio(now.sum(name, before), now.sum("events", before)))
        for days in (30, 90, 365):
            recent = now.between(Period(days, "d").before(cutoff), cutoff)
            yield now.sum("events", recent)
            yield now.sum("sum_0" if "sum_0" in now.days else "rows", recent)

    def _surprises(self, cutoff: int, days: int) -> tuple[Flags, Floats]:
        """Who might well have had an event in the spell from this cut-off, and whether each did,
        less the share of those with a like past who did."""
        now = self.now
        before = now["day"] < cutoff
        seen = now.sum(before) > 0
        recency = now.max(np.where(before, -now.age, -np.inf))[seen]
        pace = now.sum(before, now.fading(4.0 * days))[seen]
        acted = (now.sum("events", now.between(cutoff, cutoff + days)) > 0)[seen]
        rates = _group_means(_bins(recency, 4) * 8 + _bins(pace, 6), acted.astype(np.float64))
        surprises, likely = np.zeros(len(seen)), seen.copy()
        surprises[seen], likely[seen] = (
            acted - rates,
            rates >= 0.5 * (acted.mean() if len(acted) else 0),
        )
        return likely, surprises

    def lacks_leavers(self) -> bool:
        """Whether rows were deleted from the master as people left."""
        absent = self.rows < 0
        quieter = self.spells[0][1][absent].sum() < 0
        return bool(quieter and self._knows_latest(absent.astype(np.int64), np.ones_like(absent)))

    def against(self, column: Column, values: object) -> Phrase | None:
        known = self.rows >= 0
        if isinstance(values, np.ndarray):
            numbers = values[self.rows]
            if column.kind == "date":
                numbers = np.where(numbers < self.as_of, np.floor(numbers), np.nan)
            filled = known & ~np.isnan(numbers)
            groups = np.where(filled, _bins(np.where(filled, numbers, np.inf), _BINS) + 1, 0)
            if self._tracks_the_log(numbers[filled], filled, is_ordered=True):
                return _TRACKS
        else:
            groups = as_levels(self.master.table, column).codes[self.rows].astype(np.int64) + 1
            is_few = len(np.unique(groups)) <= 2 * _BINS
            if is_few and self._tracks_the_log(groups[known], known, is_ordered=False):
                return _TRACKS
        if column.kind == "date":  # only its past is used, so having one gives nothing away
            return None
        has_left = self.has_left
        if has_left is not None and _explained(groups[known], 1.0 * has_left[known]) > _MIRRORS:
            return _KNOWS_WHO_LEFT
        return _KNOWS_LATEST if self._knows_latest(groups, known) else None

    def _tracks_the_log(self, values: Array, rows: Flags, is_ordered: bool) -> bool:
        """A lasting trait agrees with an earlier figure as well as with today's."""
        if len(values) < _FEWEST or not np.ptp(values):
            return False
        for pair in self.figures:
            now, earlier = (_agreement(values, each[rows], is_ordered) for each in pair)
            if now > _SAME_ORDER and 1 - now < _CLOSER_NOW * (1 - earlier):
                return True
        return False

    def _knows_latest(self, groups: Ints, known: Flags) -> bool:
        latest, *earlier = (
            _explained(groups[known & likely], surprises[known & likely])
            for likely, surprises in self.spells
        )
        return latest > min(_MIRRORS, max(_TELLS, _GROWTH * max(earlier))) and self._is_clear(
            groups, known
        )

    def _is_clear(self, groups: Ints, known: Flags) -> bool:
        likely, surprises = self.spells[0]
        return _explained(groups[known & likely], surprises[known & likely], _CHANCE) > 0


def _ranks(values: Array) -> Floats:
    return pl.Series(values).rank().to_numpy().astype(np.float64)


def _bins(values: Floats, count: int) -> Ints:
    lowest = pl.Series(values).rank("min").to_numpy().astype(np.int64)
    return lowest * count // (len(values) + 1)


def _group_means(groups: Ints, values: Floats) -> Floats:
    return (np.bincount(groups, values) / np.bincount(groups).clip(min=1))[groups]


def _agreement(values: Array, figure: Floats, is_ordered: bool) -> float:
    """1 if the values put the entities in the figure's order, or its reverse, ties aside."""
    ranks = _ranks(figure) - (len(figure) + 1) / 2
    own = _ranks(values if is_ordered else _group_means(values, ranks))
    most = np.sort(own) @ np.sort(ranks)
    most = min(most, -np.sort(own)[::-1] @ np.sort(ranks)) if own @ ranks < 0 else most
    # Ties in both may hide any disagreement, so they must also vary together.
    together = abs(own @ ranks) / (own.std() * ranks.std() * len(own) or np.inf)
    return float(abs(own @ ranks) / most) if most > 0 and together > 0.5 else 0.0


def _explained(groups: Ints, values: Floats, chance: float = 1.0) -> float:
    """The share of the variance that lies between the groups, less what luck would put there.
    It is 0 if luck would give as much with over this `chance`."""
    from scipy.special import fdtrc

    if len(values) < _FEWEST or not np.ptp(values):
        return 0.0
    groups = np.where(np.bincount(groups)[groups] >= _SMALLEST_GROUP, groups + 1, 0)
    between = len(np.unique(groups)) - 1
    within, share = len(values) - between - 1, _group_means(groups, values).var() / values.var()
    if (
        not between
        or fdtrc(between, within, share * within / between / max(1 - share, 1e-12)) > chance
    ):
        return 0.0
    return max(0.0, float(share - (1 - share) * between / within))


def _notice(name: str, cause: Phrase) -> Notice:
    option = option_text("--trust", name)
    return Notice(
        f"Leak: the master's {name!r} {cause.en}, so at an earlier cut-off it would give the future "
        f"away. It was left out; if it never changes, give {option}.",
        f"リーク: マスタの「{name}」は{cause.ja}。過去の基準日では未来の情報になるため、学習から"
        f"除きました。変わることのない情報なら {option} を指定してください。",
        "leak",
        name,
    )


def _lacks_leavers(name: str) -> Notice:
    return Notice(
        f"Leak: those missing from {name} are mostly those who have lately left, so having a row "
        "there gives the future away. Its columns were left out. Give a master that keeps everyone.",
        f"リーク: {name} にないのは主に最近離れた人なので、行があること自体が未来の情報になります。"
        "マスタの列は学習から除きました。全員が残っているマスタを渡してください。",
        "leak",
    )
