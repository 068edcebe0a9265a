"""A snapshot joined to its master: the table that is learned from, scored or written."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from mato.core.arrays import Floats, Ints
from mato.core.notices import Language, Notice, Phrase
from mato.evaluation.backtests import Window
from mato.features.events.definitions import Role
from mato.features.events.recipe import LABELS, LogRecipe
from mato.model.events.master import Master
from mato.model.events.snapshot import Name, Snapshot
from mato.model.events.source import Source
from mato.model.head import Head
from mato.model.listing import Listing, beside, renaming
from mato.table.table import Table, unique_names

AS_OF = Phrase("as_of", "基準日")


def outcome_name(recipe: LogRecipe) -> Phrase:
    en, ja = recipe.horizon.words.en, recipe.horizon.words.ja
    if recipe.leaving:
        return Phrase(f"{recipe.leaving.name} within {en}", f"{ja}以内の{recipe.leaving.name}")
    if recipe.question == "amount":
        name = recipe.layout.numbers[0].name
        return Phrase(f"{name} in the next {recipe.horizon.noun.en}", f"今後{ja}の{name}")
    noun = recipe.layout.noun
    return Phrase(f"any {noun.en} within {en}", f"{ja}以内の{noun.ja}")


class Entities:
    """A snapshot with its master. Those who had left by their cut-off are gone from it."""

    def __init__(self, snapshot: Snapshot, recipe: LogRecipe, master: Master | None) -> None:
        self.recipe, self.master, self.left = recipe, master, 0
        rows = np.full(len(snapshot), -1) if master is None else _rows_in(master, snapshot)
        self._found = snapshot.entities["id"], rows
        if master and recipe.leaving:
            has_left = master.dates(recipe.leaving, rows) < snapshot.cutoffs
            snapshot, rows, self.left = snapshot[~has_left], rows[~has_left], int(has_left.sum())
        self.snapshot, self.rows = snapshot, rows
        self._dates = [column for column in recipe.master if column.kind == "date"]
        since = (Phrase(f"days since {c.name}", f"{c.name}からの日数") for c in self._dates)
        self._names = [*snapshot.names, *(Name(phrase, "other") for phrase in since)]

    def names(self, lang: Language) -> dict[str, Role]:
        """Of the features, each different from the others."""
        said = [name.phrase.say(lang) for name in self._names]
        unique = unique_names([self.recipe.layout.id, *said], "")[0][1:]
        return {name: each.role for name, each in zip(unique, self._names, strict=True)}

    def renamed(self, lang: Language) -> dict[str, str]:
        """The master's columns that are named like a feature."""
        ours = [*self.names(lang), AS_OF.say(lang), outcome_name(self.recipe).say(lang)]
        return renaming(self.master.table.cells.columns, ours) if self.master else {}

    def table(
        self, source: Source, lang: Language, outcomes: bool = False, dated: bool = False
    ) -> Table:
        """The id, perhaps the cut-off, the master's cells, the features and perhaps the outcome."""
        snapshot, master, convert = self.snapshot, self.master, source.first.convert
        table = Table(pl.DataFrame(), source.name, paths=source.paths)
        values = snapshot.features.get_columns()
        if master:
            cells, formats = (
                f.rename(self.renamed(lang), strict=False) for f in master.cells(self.rows)
            )
            own = master.table
            table = Table(cells, source.name, None, (*source.paths, *own.paths), formats=formats)
            table = replace(
                table, options=own.options, separator=own.separator, own_numbers=own.own_numbers
            )
            for column in self._dates:
                days = snapshot.cutoffs - master.dates(column, self.rows)
                values.append(pl.Series(np.where(days > 0, days, np.nan), nan_to_null=True))
        columns = [
            snapshot.entities["typed"].alias(self.recipe.layout.id),
            *([snapshot.entities["cutoff"].cast(pl.Date).alias(AS_OF.say(lang))] if dated else []),
            *table.cells,
            *map(_as_shown, values, self.names(lang)),
            *([self.outcomes(lang)] if outcomes else []),
        ]
        unindexed = convert and (lambda frame, _: convert(frame, None))
        return replace(table, cells=pl.DataFrame(columns), convert=unindexed)

    def listing(
        self, source: Source, lang: Language, notices: Iterable[Notice], history: bool = False
    ) -> Listing:
        """Without those of the master's columns that cannot be learned from as they are."""
        table = self.table(source, lang, outcomes=history, dated=history)
        moved, theirs = self.renamed(lang), self.master.table.cells.columns if self.master else []
        usable = {
            self.master and self.master.id,
            *(c.name for c in self.recipe.master if c.kind != "date"),
        }
        frame = beside(table)[0].drop(moved.get(n, n) for n in theirs if n not in usable)
        return Listing(frame, table, np.arange(len(table)), self.recipe.master, list(notices))

    def notices(self) -> list[Notice]:
        """About the master, at a single cut-off."""
        if not self.master:
            return []
        found = [*self.master.notices, *self.master.mismatches(*self._found)]
        if self.left and (leaving := self.recipe.leaving):
            en = f"Left out: {self.left:,} whose {leaving.name!r} has already passed."
            ja = f"「{leaving.name}」をすでに過ぎた {self.left:,} 件を除きました。"
            found.append(Notice(en, ja, "already_left", leaving.name))
        return found

    def window(self, rows: Ints, head: Head, margins: Floats) -> Window:
        """How these rows of one cut-off, which were given these margins, turned out."""
        recipe, outcomes = self.recipe, self.outcomes("en").gather(rows)
        known = outcomes.is_not_null().to_numpy()
        snapshot, outcomes, margins = (
            self.snapshot[rows[known]],
            outcomes.drop_nulls(),
            margins[known],
        )
        start, recency = int(snapshot.cutoffs[0]), snapshot.entities["recency"].to_numpy()
        if recipe.question == "amount":
            y, predicted, rule = outcomes, head.numbers(margins), snapshot.feature("last_period")
        else:
            label = LABELS[recipe.question][1]
            y, predicted = (
                outcomes == label,
                head.probabilities(margins)[:, head.labels.index(label)],
            )
            rule = recency if recipe.leaving else -recency
        return Window.of(
            (start, recipe.horizon.after(start)),
            y.cast(pl.Float64).to_numpy(),
            predicted,
            rule,
            recency <= start - recipe.horizon.before(start),
            recipe.question == "amount",
        )

    def outcomes(self, lang: Language) -> pl.Series:
        """Labels or amounts; blank for one whom the master, which has the dates, lacks."""
        recipe, snapshot = self.recipe, self.snapshot
        name, found = outcome_name(recipe).say(lang), snapshot.entities["outcome"]
        if recipe.question == "amount":
            return found.alias(name)
        happened = found > 0
        if self.master and recipe.leaving:
            cutoffs, places = np.unique(snapshot.cutoffs, return_inverse=True)
            ends = np.array([recipe.horizon.after(int(cutoff)) for cutoff in cutoffs])[places]
            happened = pl.Series(self.master.dates(recipe.leaving, self.rows) < ends)
            happened = happened.scatter(np.flatnonzero(self.rows < 0), None)
        return pl.Series(name, LABELS[recipe.question]).gather(happened.cast(pl.UInt32))


def _as_shown(values: pl.Series, name: str) -> pl.Series:
    """Whole numbers are written as 94, not as 94.0."""
    is_whole = values.dtype.is_float() and ((values % 1 == 0) & (values.abs() < 2**53)).all()
    return (values.cast(pl.Int64) if is_whole else values).alias(name)


def _rows_in(master: Master, snapshot: Snapshot) -> Ints:
    ids = snapshot.entities["id"]
    distinct = ids.unique(maintain_order=True)
    return master.rows_of(distinct)[ids.cast(pl.Enum(distinct)).to_physical().to_numpy()]
