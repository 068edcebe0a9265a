"""Score a new feature by how much of a model's residuals it could explain.

The feature cuts the rows into bins or levels. Its evidence is the gain from giving each of them a
value of its own, in standard deviations above what noise would gain.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.stats import links
from mato.workflow.train.sample import Sample

BINS = 12
_MOST_CLASSES = 5  # whose residuals are looked at
_PRIOR_ROWS = 5  # each level's value is shrunk by so many
_ROWS_FOR_EDGES = 256


class Residuals(NamedTuple):
    """(rows, 3 × outputs): each row's gradients, their squares, and its Hessians."""

    amounts: Floats

    @classmethod
    def of(cls, sample: Sample, margins: Floats) -> Self:
        y, weights = sample.y, sample.row_weights[:, None]
        if sample.classes:
            commonest = np.argsort(-np.bincount(y, minlength=sample.classes), kind="stable")
            classes = commonest[: _MOST_CLASSES if sample.classes > 2 else 1]
            shares = links.probabilities(margins)[:, classes]
            gradients, hessians = shares - (y[:, None] == classes), shares * (1 - shares) + 1e-9
        else:
            gradients, hessians = (margins - y[:, None]) / np.ptp(y), np.ones(margins.shape)
        gradients = gradients * weights
        return cls(np.hstack([gradients, gradients**2, hessians * weights]))

    def of_levels(self, codes: Ints) -> float:
        if codes.max() > 4 * len(codes):
            codes = np.unique(codes, return_inverse=True)[1]
        return float(self._evidence(np.array([np.bincount(codes, a) for a in self.amounts.T]).T))

    def of_numbers(self, values: Array) -> Floats:
        """Of each row of `values`, cut at its quantiles. A blank joins the lowest bin."""
        ordered = np.sort(values[:, :: -(-values.shape[1] // _ROWS_FOR_EDGES)], axis=1)
        present = np.count_nonzero(~np.isnan(ordered), axis=1)[:, None]
        edges = np.take_along_axis(ordered, present * np.arange(1, BINS) // BINS, axis=1)
        amounts = self.amounts.astype(np.float32)
        above = np.zeros((len(values), BINS + 1, amounts.shape[1]))
        above[:, 0] = self.amounts.sum(axis=0)
        for index in range(1, BINS):
            above[:, index] = (values > edges[:, index - 1, None]).astype(np.float32) @ amounts
        return self._evidence(-np.diff(above, axis=1))

    def _evidence(self, sums: Floats) -> Any:
        """From the amounts' sums in each level: (..., levels, amounts)."""
        gradient, square, hessian = np.split(sums, 3, axis=-1)
        levels = -2, -1
        prior = _PRIOR_ROWS * 3 * hessian.sum(levels, keepdims=True) / self.amounts.size
        shrink = 1 / (hessian + prior)
        gain = ((gradient**2 - square) * shrink).sum(levels)
        # The noise is taken at the larger of its usual size and its size in these very levels.
        usual = ((hessian * shrink) ** 2).sum(levels) * (
            square.sum(levels) / hessian.sum(levels)
        ) ** 2
        own = ((square * shrink) ** 2).sum(levels)
        return gain / (np.sqrt(2 * np.maximum(usual, own)) + 1e-300)
