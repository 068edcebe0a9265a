"""The rows that boosting learns from, and their targets, weights and margins for the kernels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Floats
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.learners.trees.boosting import loss
from mato.learners.trees.boosting.histogram import AHEAD
from mato.learners.trees.boosting.state import PIECE, WORD, Binned, Rows
from mato.learners.trees.growing.state import Struct
from mato.learners.trees.tree import safe_unit


class Labelled(NamedTuple):
    X: Matrix
    y: Array
    weights: Floats | None = None
    margins: Floats | None = None  # to start from

    def take(self, rows: Array) -> Labelled:
        return Labelled(*(None if part is None else part[rows] for part in self))  # type: ignore[arg-type]

    def with_weight(self) -> Labelled:
        """The rows that have weight: the others must not even place a bin's edge."""
        if self.weights is None or self.weights.all():
            return self._replace(X=self.X.in_row_order())
        if not self.weights.any():
            raise MatoError("Boosting needs rows whose weight is above 0.")
        return self.take(np.flatnonzero(self.weights))


def prepare_rows(
    parts: Sequence[Labelled], data: Binned, plan: Struct, classes: int, width: int
) -> tuple[Rows, Floats, float, float]:
    """The rows, the intercept, and the units of the margins and of the loss.

    Gradients are in single precision, so weights are scaled to a mean of 1, and a target that the
    margin predicts directly is centred and scaled.
    """
    count, kind = len(parts[0].X), int(plan["loss"])
    y = np.concatenate([part.y for part in parts], dtype=np.float64)
    given = [np.ones(len(X)) if weights is None else weights for X, _, weights, _ in parts]
    weights = np.concatenate([each / each.max() for each in given], dtype=np.float64)
    mean = weights[:count].mean()
    weights[:count] /= mean
    plan["l2"] = min(float(plan["l2"]) / (float(mean) * float(given[0].max())), 1e30)
    loss.check_targets(kind, y)
    is_direct = kind in (loss.SQUARED, loss.QUANTILE)
    unit = safe_unit(y) if is_direct else 1.0
    y /= unit
    if parts[0].margins is None:
        constant = loss.best_constant(kind, plan["quantile"], y[:count], weights[:count], classes)
        margins, intercept = np.repeat(constant[:, None], len(y), axis=1), constant * unit
    else:
        margins = np.vstack([np.reshape(part.margins, (len(part.X), -1)) for part in parts])  # type: ignore[arg-type]
        margins = np.array(margins.T / unit, np.float64, order="C")
        intercept = np.zeros(len(margins))
        if len(margins) != (classes if classes > 2 else 1):
            raise MatoError("The starting margins must have one column for each output.")
    if is_direct:
        y -= margins[0]
        spread = 2.0 ** math.frexp(np.abs(y[:count]).max())[1]
        y, margins[0], unit = y / spread, 0, unit * min(spread, 2.0**1023 / unit)
    loss_unit = (
        unit * unit if kind == loss.SQUARED else unit * (2.0 if plan["is_absolute"] else 1.0)
    )
    pieces = sum(-(-len(part.X) // PIECE) for part in parts)
    words = -(-len(data.by_column) // (WORD * plan["threads"])) * plan["threads"]
    rows = Rows(
        y=y,
        weights=weights,
        margins=margins,
        gradients=np.empty(margins.shape, np.float32),
        hessians=np.empty(margins.shape, np.float32),
        sums=np.empty((pieces, len(margins), 4)),
        table=np.empty((count, width + words), np.int64),
        order=np.zeros(len(y) + AHEAD, np.uint32),
        parted=np.empty((2, len(y)), np.uint32),
        column=np.empty(len(y), np.uint8),
    )
    return rows, intercept, unit, loss_unit
