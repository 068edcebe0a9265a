"""One row for each entity as of a cut-off: its features, and perhaps its outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from mato.core.arrays import Array, Floats, Ints
from mato.core.notices import Phrase
from mato.features.events.definitions import Role, features
from mato.features.events.past import Past
from mato.features.events.recipe import LogRecipe


class Name(NamedTuple):
    phrase: Phrase
    role: Role


@dataclass(frozen=True)
class Snapshot:
    """Rows of one cut-off or of several."""

    entities: pl.DataFrame  # `id`, `typed`, `cutoff`, `recency` in days, and perhaps `outcome`
    features: pl.DataFrame  # under their positions in `names`
    names: list[Name]

    @classmethod
    def of(cls, days: pl.DataFrame, recipe: LogRecipe, cutoff: int, outcomes: bool) -> Self:
        past = Past(days, cutoff)
        found = features(past, recipe)
        entities = past.ids.with_columns(cutoff=cutoff, recency=past.recency)
        if outcomes:
            entities = entities.with_columns(outcome=_outcomes(days, recipe, cutoff))
        values = [pl.Series(str(j), f.values, nan_to_null=True) for j, f in enumerate(found)]
        return cls(entities, pl.DataFrame(values), [Name(f.name, f.role) for f in found])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """By cut-off and then by id, with C9 before C10."""
        whole = cls(
            pl.concat([part.entities for part in parts], how="vertical_relaxed"),
            pl.concat([part.features for part in parts]),
            parts[0].names,
        )
        order = pl.arg_sort_by("cutoff", pl.col("id").str.len_chars(), "id")
        return whole[whole.entities.select(order).to_series().to_numpy()]

    def __len__(self) -> int:
        return len(self.entities)

    def __getitem__(self, rows: Array) -> Self:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(self, entities=self.entities[rows], features=self.features[rows])

    @property
    def cutoffs(self) -> Ints:
        return self.entities["cutoff"].to_numpy()

    def feature(self, role: Role) -> Floats:
        return self.features[:, [name.role for name in self.names].index(role)].to_numpy()


def _outcomes(days: pl.DataFrame, recipe: LogRecipe, cutoff: int) -> Floats:
    """For those seen before the cut-off: the amount within the horizon, or else the events."""
    day, starts = days["day"].to_numpy(), np.flatnonzero(days["first"].to_numpy())
    values = days["sum_0" if recipe.question == "amount" else "events"].to_numpy()
    within = (day >= cutoff) & (day < recipe.horizon.after(cutoff))
    sums = np.add.reduceat(np.where(within, values, 0), starts, dtype=np.float64)
    return sums[day[starts] < cutoff].round(8)
