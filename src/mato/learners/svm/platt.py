"""Probabilities for an SVC: Platt scaling on held-out folds, with no bias, so no label changes."""

import numpy as np

from mato.core import threads
from mato.core.arrays import Floats, Ints32
from mato.core.matrix import Matrix
from mato.learners.svm.svc import SVCSettings, fit_svc
from mato.stats import calibration

_FOLDS = 5
_LEAST_SCALE = float(np.exp(-5))  # above 0, so that the most probable class is the predicted one


def fit_scale(
    X: Matrix, y: Ints32, weights: Floats | None, classes: int, settings: SVCSettings, seed: int
) -> float:
    """The s > 0 for which softmax(s·margins) has the least log loss on held-out rows."""
    weights = np.ones(len(X)) if weights is None else weights
    counts = np.bincount(y[weights > 0], minlength=classes)
    # The only row of a class is never held out: nothing could be learnt in its place.
    rows = np.random.default_rng(seed).permutation(np.flatnonzero((weights > 0) & (counts[y] > 1)))
    rows = rows[np.argsort(y[rows], kind="stable")]  # so that the folds are stratified
    if not len(rows):
        return 1.0
    folds = [rows[first::_FOLDS] for first in range(min(_FOLDS, len(rows)))]

    def held_out_margins(fold: Ints32) -> Floats:
        others = weights.copy()
        others[fold] = 0
        return fit_svc(X, y, others, classes, settings).record.margins(X[fold])

    margins, rows = np.vstack(threads.run(held_out_margins, folds)), np.concatenate(folds)
    # Platt's smoothed targets keep separable classes from sending s to infinity.
    smoothing = (
        1 / (counts[y[rows]] + 2) if classes == 2 else np.full(len(rows), 1 / (len(rows) + 2))
    )
    targets = np.repeat(smoothing[:, None] / (classes - 1), classes, axis=1)
    targets[np.arange(len(rows)), y[rows]] = 1 - smoothing
    return max(calibration.fit_scale(margins, targets, weights[rows]), _LEAST_SCALE)
