"""What the file of a `pca` or `cluster` model holds."""

from typing import ClassVar

import numpy as np
import polars as pl

from mato.core.arrays import Array, Flags
from mato.core.frozen import Frozen, require
from mato.core.matrix import Matrix
from mato.core.messages import japanese
from mato.core.notices import Language, Notice
from mato.evaluation.drift import Profile, check_profiles
from mato.evaluation.exploration import ClusterSummary, PcaSummary, Preparation
from mato.features.recipe import Data
from mato.features.space import Per, Space, has_values
from mato.model.listing import Listing, beside
from mato.predictors.centroids import Centroids
from mato.predictors.linear import Linear
from mato.table.schema import Column
from mato.table.spelling import counted
from mato.table.table import Table


class Explored(Frozen, frozen=True, tag="Explored"):
    command: ClassVar[str]

    space: Space
    carried: tuple[Column, ...]  # the other columns, whose kinds shape a workbook
    profiles: tuple[Profile, ...]
    lang: Language

    @property
    def known_columns(self) -> tuple[Column, ...]:
        return self.space.columns + self.carried

    def added(self, X: Matrix) -> pl.DataFrame:
        """The columns that go beside these rows."""
        raise NotImplementedError

    def added_to_all(self, X: Matrix, usable: Flags) -> pl.DataFrame:
        """`X` holds the rows that are `usable`; the others get blanks."""
        if usable.all():
            return self.added(X)
        positions = pl.Series(np.cumsum(usable) - 1).set(pl.Series(~usable), None)
        return self.added(X).select(pl.all().gather(positions))

    def listing(self, table: Table, X: Matrix, usable: Flags) -> Listing:
        """Every row of the table that was fitted on."""
        frame, renamed = beside(table, after=self.added_to_all(X, usable))
        rows, facts = np.arange(len(table)), {"task": self.command}
        return Listing(frame, table, rows, self.known_columns, renamed, facts=facts)

    def _check(self, preparation: Preparation) -> None:
        self.space.check()
        check_profiles(self.profiles, self.space.columns)
        fits = sorted(preparation.columns) == sorted(self.space.names)
        require(fits and 1 < preparation.rows < 2**53, "the summary does not fit the columns")


class Projection(Explored, frozen=True, tag="Projection"):
    command: ClassVar[str] = "pca"

    record: Linear
    summary: PcaSummary

    def added(self, X: Matrix) -> pl.DataFrame:
        names = [f"PC{axis + 1}" for axis in range(self.record.outputs)]
        scores = self.record.margins(X) if len(X) else np.empty((0, len(names)))
        return pl.DataFrame(dict(zip(names, np.ascontiguousarray(scores.T), strict=True)))

    def check(self) -> None:
        self._check(self.summary.preparation)
        self.record.check(self.space.recipe.width)
        self.summary.check()
        shape = len(self.summary.preparation.columns), self.summary.kept
        require(self.record.weights.shape == shape, "the components do not fit their summary")


class Partition(Explored, frozen=True, tag="Partition"):
    command: ClassVar[str] = "cluster"

    record: Centroids
    summary: ClusterSummary

    def added(self, X: Matrix) -> pl.DataFrame:
        labels: Array = self.record.nearest(X) if len(X) else np.empty(0)
        return pl.DataFrame({"cluster": labels.astype(np.int64) + 1})

    def check(self) -> None:
        self._check(self.summary.preparation)
        self.record.check(self.space.recipe.width)
        self.summary.check()
        require(self.record.outputs == self.summary.k, "the centres do not fit their summary")


def usable_rows(
    table: Table, data: Data, names: list[str], per: Per | None
) -> tuple[Flags, list[Notice]]:
    """A row with no size, or nothing but blanks, would get a result from filled-in values alone."""
    sized = per.has_size(data) if per else np.ones(len(table), bool)
    filled, notices = has_values(data, names), []
    if per and not sized.all():
        en, ja = f"{per.size!r} is zero, negative or blank", f"「{per.size}」が 0 以下か空欄"
        notices.append(_unusable(table, ~sized, en, ja, "no_size", per.size))
    if (empty := sized & ~filled).any():
        en, ja = "Every column used is blank", "使う列がすべて空欄"
        notices.append(_unusable(table, empty, en, ja, "blank_rows"))
    return sized & filled, notices


def _unusable(
    table: Table, rows: Flags, en: str, ja: str, code: str, column: str | None = None
) -> Notice:
    count, first = int(rows.sum()), table.place(int(rows.argmax()))
    return Notice(
        f"{en} in {counted(count, 'row')} (first: {first}). Such rows get a blank result.",
        f"{count:,} 行で{ja}です（最初は {japanese(first)}）。これらの行は結果を空欄にします。",
        code,
        column,
    )
