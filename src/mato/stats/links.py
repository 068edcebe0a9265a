"""From margins to probabilities, and back."""

import numpy as np

from mato.core.arrays import Floats, Ints, sealed
from mato.core.jit import kernel


def sigmoid(margins: Floats) -> Floats:
    """1 / (1 + e⁻ᶻ)"""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-margins))


def log_probabilities(margins: Floats) -> Floats:
    """(rows, classes) from margins with one column per class, or one column for two classes."""
    if margins.shape[1] == 1:
        softplus = np.log1p(np.exp(-np.abs(margins)))
        return np.hstack([-np.maximum(margins, 0), np.minimum(margins, 0)]) - softplus
    shifted = minus_row_max(margins)
    return shifted - np.log(_row_sums(np.exp(shifted)))


def probabilities(margins: Floats) -> Floats:
    """The sigmoid for one column, the softmax for several.

    A margin of exactly 0 predicts the positive class, so that class gets the last bit over a
    half: the predicted class is then always the most probable one.

    >>> probabilities(np.array([[0.0]])).argmax()
    np.int64(1)
    """
    if margins.shape[1] > 1:
        odds = minus_row_max(margins)
        odds /= _row_sums(np.exp(odds, out=odds))
        return odds
    both = np.empty((len(margins), 2))
    both[:, 0], both[:, 1] = sigmoid(-margins[:, 0]), sigmoid(margins[:, 0])
    both[(margins[:, 0] >= 0) & (both[:, 1] <= both[:, 0]), 1] = np.nextafter(0.5, 1)
    return both


def likeliest(margins: Floats) -> Ints:
    """Each row's class: of two, the second at a margin of 0 or more; of more, the first best."""
    if margins.shape[1] == 1:
        return (margins[:, 0] >= 0).astype(np.int64)
    return _row_argmax(sealed(margins, np.float64))


def minus_row_max(margins: Floats) -> Floats:
    """The same softmax, with no exponential that can overflow."""
    return _minus_row_max(sealed(margins, np.float64))


# NumPy takes longer to start on a short row than to reduce it.


def _row_sums(values: Floats) -> Floats:
    return np.einsum("ik->i", values)[:, None]


@kernel
def _row_argmax(margins: Floats) -> Ints:
    indices = np.empty(len(margins), np.int64)
    for row in range(len(margins)):
        index, largest = 0, margins[row, 0]
        for k in range(1, margins.shape[1]):
            index = max(index, k * (margins[row, k] > largest))
            largest = max(largest, margins[row, k])
        indices[row] = index
    return indices


@kernel
def _minus_row_max(margins: Floats) -> Floats:
    shifted = np.empty(margins.shape)
    for row in range(len(margins)):
        largest = margins[row, 0]
        for k in range(1, margins.shape[1]):
            largest = max(largest, margins[row, k])
        for k in range(margins.shape[1]):
            shifted[row, k] = margins[row, k] - largest
    return shifted
