"""From margins to probabilities, and back."""

import numpy as np

from mato.core.arrays import Floats, Ints, sealed
from mato.core.exponentials import EXP, exp
from mato.core.jit import kernel

_OVER_A_HALF = float(np.nextafter(0.5, 1))


def sigmoid(margins: Floats) -> Floats:
    """1 / (1 + e⁻ᶻ)"""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-margins))


def log_probabilities(margins: Floats) -> Floats:
    """(rows, classes) from margins with one column per class, or one column for two classes."""
    if margins.shape[1] == 1:
        softplus = np.log1p(np.exp(-np.abs(margins)))
        return np.hstack([-np.maximum(margins, 0), np.minimum(margins, 0)]) - softplus
    shifted = np.empty(margins.shape)
    _subtract_row_max(sealed(margins, np.float64), shifted)
    return shifted - np.log(np.einsum("ik->i", np.exp(shifted)))[:, None]


def probabilities(margins: Floats) -> Floats:
    """The sigmoid for one column, the softmax for several.

    A margin of exactly 0 predicts the positive class, so that class gets the last bit over a
    half: the predicted class is then always the most probable one.

    >>> probabilities(np.array([[0.0]])).argmax()
    np.int64(1)
    """
    found = np.empty((len(margins), max(2, margins.shape[1])))
    (_softmax if margins.shape[1] > 1 else _both_classes)(sealed(margins, np.float64), found)
    return found


def likeliest(margins: Floats) -> Ints:
    """Each row's class: of two, the second at a margin of 0 or more; of more, the first best."""
    if margins.shape[1] == 1:
        return (margins[:, 0] >= 0).astype(np.int64)
    return _row_argmax(sealed(margins, np.float64))


@kernel(allocates=False)
def _both_classes(margins: Floats, out: Floats) -> None:
    for row in range(len(margins)):
        margin = margins.flat[row]
        odds = exp(-abs(margin), EXP)  # of the less likely class, so it never overflows
        larger = 1 / (1 + odds)
        first, second = odds * larger, larger
        if margin < 0:
            first, second = second, first
        elif second <= first:
            second = _OVER_A_HALF
        out.flat[2 * row], out.flat[2 * row + 1] = first, second


@kernel(allocates=False)
def _softmax(margins: Floats, out: Floats) -> None:
    _subtract_row_max(margins, out)
    for cell in range(out.size):  # one long loop, since a row is too short to vectorise
        out.flat[cell] = exp(out.flat[cell], EXP)
    for row in range(len(out)):
        total = 0.0
        for k in range(out.shape[1]):
            total += out[row, k]
        share = 1 / total
        for k in range(out.shape[1]):
            out[row, k] *= share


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


@kernel(allocates=False)
def _subtract_row_max(margins: Floats, out: Floats) -> None:
    """The same softmax, with no exponential that can overflow."""
    for row in range(len(margins)):
        largest = margins[row, 0]
        for k in range(1, margins.shape[1]):
            largest = max(largest, margins[row, k])
        for k in range(margins.shape[1]):
            out[row, k] = margins[row, k] - largest
