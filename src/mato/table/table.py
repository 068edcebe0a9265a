"""A table as it was typed, and where each of its rows came from."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from mato.core.arrays import Array
from mato.core.errors import MatoError, near_match
from mato.core.messages import message
from mato.core.notices import Notice
from mato.core.speaking import overhear
from mato.table.options import DEFAULTS, ReadOptions
from mato.table.spelling import fold, quote


@dataclass(frozen=True, eq=False)
class Table:
    cells: pl.DataFrame  # String for text files and workbooks; a frame's own dtypes otherwise
    name: str
    encoding: str | None = None
    paths: tuple[Path, ...] = ()
    notices: list[Notice] = field(default_factory=list)
    options: ReadOptions = DEFAULTS
    separator: str | None = None
    own_numbers: bool = False  # some text stands for real numbers, so 1.234 is never a thousand
    aliases: dict[str, str] = field(default_factory=dict)  # one line of a stacked name: the name
    row_numbers: Array | None = None  # as a spreadsheet shows them; None for 1, 2, 3, ...
    part_names: tuple[str, ...] = ()  # of several files read as one
    row_parts: Array | None = None  # for each row, an index into `part_names`
    # A workbook's number format for each cell, in the columns that have any.
    formats: pl.DataFrame = field(default_factory=pl.DataFrame)
    convert: Callable[[pl.DataFrame, Array | None], Any] | None = None

    def __post_init__(self) -> None:
        overhear(self.cells.columns)

    def __len__(self) -> int:
        return self.cells.height

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        """The columns that answer to each folded name."""
        names: dict[str, list[str]] = {}
        for name in self.cells.columns:
            names.setdefault(_name_key(name), []).append(name)
        return {_name_key(alias): [name] for alias, name in self.aliases.items()} | names

    def lookup(self, name: str) -> str | None:
        """The column that `name` means, forgiving width, case and spaces; None if there is none."""
        matches = self._names.get(_name_key(name), [])
        if name in matches:
            return name
        if len(matches) > 1:
            raise MatoError(
                t"In {self.name}, {name!r} could mean any of {quote(matches)}. Spell it exactly."
            )
        return matches[0] if matches else None

    def find(self, name: str) -> str:
        """As `lookup`, but an absent column is an error."""
        found = self.lookup(str(name))
        if found is None:
            raise MatoError(t"{self.name} has no column {name!r}.{self.hint(str(name))}")
        return found

    def hint(self, name: str, among: Sequence[str] | None = None) -> str:
        """What to say after "there is no such column"."""
        if not (names := self.cells.columns):
            return ""
        if near := near_match(name, names if among is None else among):
            return near
        hint = message(t" Its columns are {quote(names, 12)}.")
        if self.row_numbers is not None and names[0] == "column_1":
            hint += message(
                " If one of its rows holds the names, give its number with --header-row."
            )
        elif self.row_numbers is not None and name.startswith("column_"):
            hint += message(" If its first row is data, give --no-header.")
        elif self.separator and len(names) == 1:
            hint += message(" If it should have more, give --separator.")
        return hint

    def select(self, patterns: Iterable[str]) -> list[str]:
        """The columns that these names or wildcards match, each once, in the order asked for."""
        chosen: list[str] = []
        for pattern in [patterns] if isinstance(patterns, str) else map(str, patterns):
            literal = self.lookup(pattern)
            chosen += [literal] if literal else self._matching(pattern) or [self.find(pattern)]
        return list(dict.fromkeys(chosen))

    def _matching(self, pattern: str) -> list[str]:
        pattern = fold(pattern)
        # Brackets are more often part of a name, as in "mass [kg]", than a set of letters.
        for wildcard in (pattern.replace("[", "[[]"), pattern):
            if found := [name for name in self.cells.columns if fnmatchcase(fold(name), wildcard)]:
                return found
        return []

    def place(self, row: int) -> str:
        """The file and row, as its owner would count, of the row at this index."""
        name = self.name if self.row_parts is None else self.part_names[self.row_parts[row]]
        return message(
            t"{name}, row {row + 1 if self.row_numbers is None else self.row_numbers[row]}"
        )

    def take(self, rows: slice | Array | Sequence[int] | pl.Series) -> Self:
        """The rows picked by a slice, indices or a mask. Each keeps its `place`."""
        picker = rows if isinstance(rows, slice) else np.asarray(rows) if len(rows) else slice(0)
        indices = np.arange(len(self))[picker]
        return replace(
            self,
            cells=self.cells[indices],
            formats=self.formats[indices] if self.formats.width else self.formats,
            row_numbers=indices + 1 if self.row_numbers is None else self.row_numbers[indices],
            row_parts=None if self.row_parts is None else self.row_parts[indices],
        )

    def like_input(self, frame: pl.DataFrame, rows: Array | None = None) -> Any:
        """`frame` as the kind of table that went in: pandas, Arrow, or else Polars.

        If `rows` says which of this table's rows each of `frame`'s stands for, a pandas result
        carries their index labels, so that assigning it to the input lines up.
        """
        if self.convert is None:
            return frame
        if rows is not None and self.row_numbers is not None:
            rows = self.row_numbers[rows] - 1
        return self.convert(frame, rows)


def file_name(source: str) -> str:
    """Without its folders, which a report should not reveal."""
    return re.split(r"[/\\]", source)[-1]


def _name_key(name: str) -> str:
    return fold(name).replace(" ", "").replace("_", "")


def unique_names(names: Sequence[str], source: str) -> tuple[list[str], list[Notice]]:
    """Names without padding, with column_N for an absent one and a suffix on a repeated one."""
    names = [" ".join(name.replace("\ufeff", "").split()) for name in names]
    names = [name or f"column_{position}" for position, name in enumerate(names, 1)]
    # Polars would take these for patterns. `lookup` ignores the underscore.
    names = [name + "_" * bool(re.fullmatch(r"\*|\^.*\$", name)) for name in names]
    taken, copies, renamed = set(names), dict.fromkeys(names, 0), []
    for position, name in enumerate(names):
        copies[name] += 1
        if copies[name] > 1:
            while f"{name}_{copies[name]}" in taken:
                copies[name] += 1
            names[position] = f"{name}_{copies[name]}"
            taken.add(names[position])
            renamed.append(names[position])
    if not renamed:
        return names, []
    notice = Notice(
        en=f"{source} repeats some column names. The later ones are called {quote(renamed)}.",
        ja=f"{source} には同じ名前の列があります。2つ目以降は {quote(renamed)} としました。",
        code="duplicate_names",
    )
    return names, [notice]
