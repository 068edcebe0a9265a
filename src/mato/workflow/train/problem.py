"""A supervised problem, ready to learn: parsed once, tokenised once, and split into folds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from mato.core.arrays import Array, Floats, Ints
from mato.core.matrix import Matrix
from mato.features.recipe import Data, Recipe, Texts, take
from mato.features.text import LEAN, RICH, Grams
from mato.model import contributions
from mato.model.head import Head, reweighted
from mato.predictors.record import Record
from mato.stats.folds import Fold
from mato.stats.outliers import outliers
from mato.table.schema import Column, Values
from mato.workflow.options import TrainOptions

_RICH_CHARACTERS = 10_000_000  # beyond this, a text column is cut into fewer n-grams


@dataclass(frozen=True)
class Problem:
    columns: tuple[Column, ...]  # those learned from
    data: Data
    head: Head
    y: Array  # int32 class codes, or numbers
    weights: Floats | None  # with a mean of 1
    groups: Ints  # rows with the same number must not be parted: one entity's, or copies
    times: Floats | None  # if the model is for later rows
    folds: list[Fold]
    seed: int
    pca: float | None = None
    rates: Floats | None = None  # the classes' shares in the population, if they differ
    # For some columns, whether the margin must rise with them (1) or fall (-1).
    directions: Mapping[str, int] = field(default_factory=dict)

    @property
    def classes(self) -> int:
        return len(self.head.labels)

    @property
    def text_columns(self) -> int:
        return sum(column.kind == "text" for column in self.columns)

    @cached_property
    def y_learned(self) -> Array:
        return self.head.to_margin(self.y)

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @cached_property
    def learning_weights(self) -> Floats | None:
        """The members give a target's outliers no weight."""
        is_far = outliers(self.y_learned)
        return self.row_weights * ~is_far if is_far.any() else self.weights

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

    def margins(self, recipe: Recipe, record: Record, rows: Ints) -> Floats:
        return contributions.margins(recipe, record, take(self.data, rows), len(rows))

    def baseline_margin(self, rows: Ints | slice) -> Floats:
        """What knowing nothing but these rows' targets predicts."""
        y, weights = self.y[rows], self.row_weights[rows]
        if not self.classes:
            return self.head.margins_of(np.array([np.average(y, weights=weights)]))
        totals = np.bincount(y, weights, self.classes)
        return self.head.margins_of(np.where(totals > 0, totals, 0.5) / totals.sum())


def settings_of(options: TrainOptions, head: Head) -> tuple[int, float | None, Floats | None]:
    """The seed, `pca` and rates of a `Problem`."""
    rates = None if options.base_rate is None else head.rates_for(options.base_rate)
    return options.seed, options.pca, rates


def tokenised(values: Mapping[str, Values]) -> Data:
    return {
        name: Texts.of(each, grams_for(each)) if isinstance(each, pl.Series) else each
        for name, each in values.items()
    }


def grams_for(texts: pl.Series, share: float = 1.0) -> Grams:
    """For a column of which these texts are this share."""
    return RICH if int(texts.str.len_chars().sum()) / share < _RICH_CHARACTERS else LEAN
