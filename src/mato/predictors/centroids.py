"""The `Centroids` record: a row belongs to the nearest centre."""

from functools import cached_property

import numpy as np

from mato.core.arrays import Floats, Ints32
from mato.core.frozen import Frozen, require
from mato.core.matrix import Matrix
from mato.predictors import narrow, nearest
from mato.predictors.nearest import ScaledCentres, ScaledRows, Scaling

_CELLS_IN_CACHE = 1 << 18


class Centroids(Frozen, frozen=True, tag="Centroids"):
    centres: Floats  # (clusters, features)

    @property
    def outputs(self) -> int:
        return len(self.centres)

    @cached_property
    def _prepared(self) -> dict[int, tuple[Scaling, ScaledCentres]]:
        return {}

    def _targets(self, dense_width: int) -> tuple[Scaling, ScaledCentres]:
        if dense_width not in self._prepared:
            middle = np.median(self.centres, axis=0)
            scaling = Scaling.around(middle[:dense_width], np.abs(self.centres - middle).max())
            self._prepared[dense_width] = scaling, ScaledCentres.of(self.centres, scaling)
        return self._prepared[dense_width]

    def nearest(self, X: Matrix) -> Ints32:
        """The index of each row's nearest centre; of equally near ones, the first."""
        scaling, targets = self._targets(X.dense_width)

        def find(part: Matrix, _: slice) -> Ints32:
            if narrow.suits(part.dense, targets.centres):
                return narrow.nearest(part.dense, targets.centres)
            return nearest.nearest(ScaledRows.of(part, scaling), targets)[0]

        return np.concatenate(X.each(find, _CELLS_IN_CACHE))

    def distances(self, X: Matrix) -> Floats:
        """The Euclidean distance from each row to each centre, (rows, clusters)."""
        squares = self._measured(X, np.zeros(len(X), np.int32), self.outputs)
        return np.sqrt(squares, out=squares)

    def squared_errors(self, X: Matrix) -> Floats:
        """The squared distance from each row to its nearest centre."""
        return self._measured(X, self.nearest(X), 1)[:, 0]

    def _measured(self, X: Matrix, first: Ints32, count: int) -> Floats:
        scaling, targets = self._targets(X.dense_width)
        squares = np.empty((len(X), count))

        def fill(part: Matrix, rows: slice) -> None:
            nearest.measure(ScaledRows.of(part, scaling), targets, first[rows], squares[rows])

        X.each(fill, _CELLS_IN_CACHE)
        return squares

    def check(self, width: int) -> None:
        fits = self.centres.ndim == 2 and self.centres.shape[1] == width
        require(fits and self.centres.size, "the cluster centres do not fit their features")
        require(np.isfinite(self.centres).all(), "a cluster centre is not finite")
