"""A supervised problem, ready to learn: parsed once, tokenised once, and split into folds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.core.matrix import Matrix
from mato.features.recipe import Data, Recipe, Texts, take
from mato.model.head import Head, reweighted
from mato.stats.folds import Fold
from mato.table.schema import Column


@dataclass(frozen=True)
class Problem:
    columns: tuple[Column, ...]  # those learned from
    data: Data
    head: Head
    y: Array  # int32 class codes, or numbers
    weights: Floats | None  # with a mean of 1
    clusters: Ints  # rows that must not be parted: one group's, or copies
    folds: list[Fold]
    seed: int
    pca: float | None = None
    rates: Floats | None = None  # the classes' shares in the population, if they differ

    @property
    def classes(self) -> int:
        return len(self.head.labels)

    @property
    def text_columns(self) -> int:
        return sum(column.kind == "text" for column in self.columns)

    @property
    def has_table(self) -> bool:
        """Whether any column is other than free text."""
        return self.text_columns < len(self.columns)

    @cached_property
    def y_learned(self) -> Array:
        return self.head.to_margin(self.y)

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @cached_property
    def population_weights(self) -> Floats:
        """Under which the rows stand for the population that the model will meet."""
        if self.rates is None:
            return self.row_weights
        return reweighted(self.y, self.row_weights, self.rates)

    @cached_property
    def shift(self) -> Floats:
        """Resampling by class multiplies all odds alike, so one shift of the margin undoes it."""
        if self.rates is None:
            return np.zeros(self.head.outputs)
        return self.head.margins_of(self.rates) - self.head.margins_of(self.head.baseline)

    @cached_property
    def cells(self) -> int:
        """Roughly how many values a pass over the features reads."""
        sizes = (
            int(v.lengths.sum()) if isinstance(v, Texts) else len(v) for v in self.data.values()
        )
        return sum(sizes) + len(self.y) * self.classes

    def features(self, recipe: Recipe, rows: Ints) -> Matrix:
        return recipe.apply(take(self.data, rows), len(rows))

    def baseline_margin(self, rows: Ints | slice) -> Floats:
        """What knowing nothing but these rows' targets predicts."""
        y, weights = self.y[rows], self.row_weights[rows]
        if not self.classes:
            return self.head.margins_of(np.array([np.average(y, weights=weights)]))
        totals = np.bincount(y, weights, self.classes)
        return self.head.margins_of(np.where(totals > 0, totals, 0.5) / totals.sum())
