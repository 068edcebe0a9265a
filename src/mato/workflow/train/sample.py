"""Prepared rows, as a candidate model meets them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mato.core.arrays import Array, Floats
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows
from mato.predictors.record import Record
from mato.stats.calibration import Mix, fit_mix, row_losses

_SCALE_STIFFNESS = 0.05


@dataclass(frozen=True)
class Sample:
    X: Matrix
    y: Array  # int32 class codes, or numbers on the scale that is learned
    weights: Floats | None
    classes: int  # 0 for a number
    categorical: list[int]
    seed: int

    def __getitem__(self, rows: Array) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights)

    @cached_property
    def rows(self) -> LocalRows:
        return LocalRows(self.X, self.y, self.weights)

    @property
    def arguments(self) -> tuple[Matrix, Array, Floats | None, int]:
        return self.X, self.y, self.weights, self.classes

    @property
    def can_teach(self) -> bool:
        return self.X.width > 0 and len(self.y) > 1 and self.y.min() < self.y.max()

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def loss(self, record: Record, calibrate: bool = False) -> float:
        """Log loss or squared error. Margins that are no log odds must be calibrated first."""
        margins, weights = record.margins(self.X), self.row_weights
        if calibrate and self.classes:
            margins = calibration(margins, self.y, weights).apply(margins[None])
        return float(np.average(row_losses(margins, self.y), weights=weights))


def calibration(margins: Floats, y: Array, weights: Floats) -> Mix:
    """Platt's scaling of one model's margins, with a slight pull towards leaving them alone."""
    return fit_mix(margins[None], y, weights, np.ones(1), np.full(1, _SCALE_STIFFNESS))
