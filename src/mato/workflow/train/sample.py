"""Encoded rows, as a candidate meets them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from mato.core.arrays import Array, Floats
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows, Rows
from mato.predictors.record import Record
from mato.stats import links
from mato.stats.calibration import row_losses
from mato.workflow.train.stacking import calibration

SMALL_ENTRY = 0.4  # a sparse entry under this is a word's weight, where a level's is 0.5 or 1


class RowSample(Protocol):
    """What is known of encoded rows wherever they are: in memory, or on a Dask cluster."""

    @property
    def rows(self) -> Rows: ...

    @property
    def classes(self) -> int:
        """0 for a number."""

    @property
    def seed(self) -> int: ...

    @property
    def has_words(self) -> bool:
        """TF-IDF entries are small, and small entries need less penalty."""


@dataclass(frozen=True)
class Sample:
    """Encoded rows in memory."""

    X: Matrix
    y: Array  # int32 class codes, or numbers on the scale that is learned
    weights: Floats | None
    classes: int
    categorical: list[int]  # the features that are codes of levels
    seed: int
    directions: Mapping[int, int] = field(default_factory=dict)  # by feature: 1 rises, -1 falls

    def __getitem__(self, rows: Array) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights)

    @cached_property
    def rows(self) -> LocalRows:
        return LocalRows(self.X, self.y, self.weights)

    @cached_property
    def has_words(self) -> bool:
        return bool(self.X.data.min(initial=1) < SMALL_ENTRY)

    @property
    def arguments(self) -> tuple[Matrix, Array, Floats | None, int]:
        """The first four of most learners."""
        return self.X, self.y, self.weights, self.classes

    @property
    def is_learnable(self) -> bool:
        return self.X.width > 0 and len(self.y) > 1 and self.y.min() < self.y.max()

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def loss(self, record: Record, calibrate: bool = False) -> float:
        """Log loss or squared error. Margins that are no log odds must be calibrated first."""
        margins, weights = record.margins(self.X), self.row_weights
        if calibrate and self.classes:
            margins = calibration(margins, self.y, weights).apply(margins[None])
        losses = row_losses(margins, self.y)
        if self.classes:
            # Label smoothing by one row: a few rows that are all right would reward any certainty.
            losses = losses - links.log_probabilities(margins).mean(axis=1) / len(self.y)
        return float(np.average(losses, weights=weights))
