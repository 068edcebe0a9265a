"""The `Linear` record: margin = (x − centre)·weights + intercept."""

from functools import cached_property

import numpy as np
from scipy import sparse

from mato.core.arrays import Floats, Ints32
from mato.core.frozen import Frozen, require
from mato.core.matrix import Matrix
from mato.predictors.record import Contributions


class Linear(Frozen, frozen=True, tag="Linear"):
    """The centre stays apart: folded into the intercept, it would cost digits."""

    weights: Floats  # (features, outputs)
    intercept: Floats  # (outputs,)
    centre: Floats  # (features,)

    @property
    def outputs(self) -> int:
        return len(self.intercept)

    @cached_property
    def intercept_at_zero(self) -> Floats:
        """The intercept of the same model written without a centre."""
        return self._intercept_folding(0)

    def _intercept_folding(self, first: int) -> Floats:
        """Sparse features cannot be centred, so their centre goes into the intercept."""
        if first not in self._intercepts:
            self._intercepts[first] = self.intercept - self.centre[first:] @ self.weights[first:]
        return self._intercepts[first]

    @cached_property
    def _intercepts(self) -> dict[int, Floats]:
        """Kept, since a pass over a vocabulary takes far longer than scoring a text."""
        return {}

    def margins(self, X: Matrix) -> Floats:
        dense = X.dense_width
        intercept = self._intercept_folding(dense)
        margins = np.empty((len(X), self.outputs))

        def score(part: Matrix, rows: slice) -> None:
            part.times(self.weights, self.centre[:dense], intercept, out=margins[rows])

        X.each(score)
        return margins

    def explain(self, X: Matrix, output: Ints32) -> Contributions:
        dense = X.dense_width
        numbers = (X.dense - self.centre[:dense]) * self.weights[:dense].T[output]
        entries = X.csr()
        output_of_entry = np.repeat(output, np.diff(entries.indptr))
        moved = entries.data * self.weights[dense + entries.indices, output_of_entry]
        others = sparse.csr_array((moved, entries.indices, entries.indptr), shape=entries.shape)
        parts = sparse.hstack([sparse.csr_array(numbers), others], format="csr")
        return Contributions(self._intercept_folding(dense)[output], parts)

    def check(self, width: int) -> None:
        shapes = (self.weights.shape, self.intercept.ndim, self.centre.shape)
        require(
            shapes == ((width, self.intercept.size), 1, (width,)),
            "a linear model's arrays do not fit its features",
        )
        require(
            all(np.isfinite(part).all() for part in (self.weights, self.intercept, self.centre)),
            "a linear model has weights that are not finite",
        )
