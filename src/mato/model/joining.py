"""Match rows of two tables by an identifier. Every row that does not match is counted."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mato.core.arrays import Flags, Ints
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.table.levels import as_levels
from mato.table.options import DEFAULTS
from mato.table.reading import read
from mato.table.schema import Column
from mato.table.spelling import level_key, quote
from mato.table.table import Table


class Match(NamedTuple):
    """Each row's identifier as a number that both tables share; −1 for a blank."""

    other: Table
    on: str
    ours: Ints
    theirs: Ints
    spellings: list[str]

    def examples(self, ids: Ints) -> str:
        return quote([self.spellings[each] for each in np.unique(ids[ids >= 0])[:4]] or [""], 3)

    @property
    def ours_found(self) -> Flags:
        return (self.ours >= 0) & np.isin(self.ours, self.theirs)

    def strangers(self) -> list[Notice]:
        """Of the other table's rows that match none of ours."""
        lost = self.theirs[(self.theirs < 0) | ~np.isin(self.theirs, self.ours)]
        if not len(lost):
            return []
        name, examples = self.other.name, self.examples(lost)
        notice = Notice(
            f"{len(lost):,} rows of {name} match no {self.on!r} here ({examples}).",
            f"{name} の {len(lost):,} 行は、どの「{self.on}」とも一致しません（{examples}）。",
            "unmatched_id",
            self.on,
        )
        return [notice]


def match(table: Table, other: Any, on: str | None, option: str, expect: str = "") -> Match:
    if on is None:
        raise MatoError(f"{option} needs --on, the identifier that both tables have.")
    other = read(other, DEFAULTS, expect=[on, expect] if expect else [on])
    ours, theirs = (as_levels(each, Column(on, "id")) for each in (table, other))
    # A spreadsheet turns 0012 into 12. That is forgiven, unless it would merge two identifiers.
    keys = [[level_key(key) for key in side.keys] for side in (ours, theirs)]
    if any(len(set(side)) < len(side) for side in keys):
        keys = [ours.keys, theirs.keys]
    spelling_of = dict(zip(keys[1] + keys[0], theirs.spellings + ours.spellings, strict=True))
    number_of = {key: number for number, key in enumerate(spelling_of)}
    numbered = [
        np.array([*map(number_of.__getitem__, side), -1])[levels.codes]
        for side, levels in zip(keys, (ours, theirs), strict=True)
    ]
    return Match(other, table.find(on), numbered[0], numbered[1], list(spelling_of.values()))


def repeats(ids: Ints) -> Flags:
    """The rows whose identifier an earlier row has."""
    return ~pl.Series(ids).is_first_distinct().to_numpy() & (ids >= 0)


def repeated_notice(found: Match, ids: Ints, source: str, en: str, ja: str) -> list[Notice]:
    again = ids[repeats(ids)]
    if not len(again):
        return []
    examples = found.examples(again)
    notice = Notice(
        f"{len(again):,} rows of {source} repeat a {found.on!r} ({examples}). {en}",
        f"{source} の {len(again):,} 行は「{found.on}」が重複しています（{examples}）。{ja}",
        "repeated_id",
        found.on,
    )
    return [notice]
