"""Which features a network reads, and how they are scaled."""

from typing import NamedTuple

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats, Floats32, Ints, sealed
from mato.core.matrix import Matrix
from mato.predictors.network import selected, squashed
from mato.stats.relevance import relevance

# The first layer's cost grows with these, and takes steps away from the rest.
_MOST_FEATURES, _MOST_EMBEDDED = 300, 48
_MOST_ROWS = 20_000  # that are read to rank and scale the features
_CELLS_A_TASK = 1 << 16


class Inputs(NamedTuple):
    """The first four fields of a `Network`, and how many of its features are embedded."""

    features: Ints
    centre: Floats
    scale: Floats
    reference: Floats
    embedded: int

    def of(self, X: Matrix) -> Floats32:
        found = np.empty((len(X), len(self.features)), np.float32)

        def fill(rows: slice) -> None:
            found[rows] = squashed(selected(X[rows], self.features), self.centre, self.scale)

        threads.run(fill, threads.spans(len(X), _CELLS_A_TASK // max(1, len(self.features))))
        return sealed(found)


def choose_inputs(X: Matrix, y: Array, weights: Floats, classes: int) -> Inputs:
    """Numbers are scaled by their quartiles, which outliers cannot move, and 0/1 features not
    at all. Of too many features, those are kept that alone say most about the target."""
    if len(X) > _MOST_ROWS:
        rows = np.linspace(0, len(X) - 1, _MOST_ROWS).astype(np.int64)
        X, y, weights = X[rows], y[rows], weights[rows]
    features = np.arange(X.width)
    if X.width > _MOST_EMBEDDED:
        features = np.argsort(-relevance(X, y, weights, classes), kind="stable")[:_MOST_FEATURES]
    values = selected(X, features).astype(np.float64)
    ranks = np.arange(5)[:, None] * (np.count_nonzero(~np.isnan(values), axis=0) - 1) // 4
    ordered = np.sort(values.T).T  # blanks come last
    least, low, centre, high, most = np.nan_to_num(np.take_along_axis(ordered, ranks, axis=0))
    is_number = ((values > least) & (values < most)).any(axis=0)
    mean = weights @ np.where(np.isnan(values), centre, values) / weights.sum()
    scale = np.where(is_number, np.where(high > low, high - low, (most - least) / 2), most - least)
    centre = np.where(is_number, centre, mean)
    is_embedded = is_number & (is_number.cumsum() <= _MOST_EMBEDDED)
    kept = np.r_[np.flatnonzero(is_embedded), np.flatnonzero(~is_embedded & (most > least))]
    centre, scale = centre[kept], scale[kept]
    reference = weights @ squashed(values[:, kept], centre, scale) / weights.sum()
    return Inputs(features[kept], centre, scale, reference, int(is_embedded.sum()))
