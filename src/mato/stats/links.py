"""From margins to probabilities, and back."""

import numpy as np

from mato.core.arrays import Floats


def sigmoid(margins: Floats) -> Floats:
    """1 / (1 + e⁻ᶻ)"""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-margins))


def log_probabilities(margins: Floats) -> Floats:
    """(rows, classes) from margins with one column per class, or one column for two classes."""
    if margins.shape[1] == 1:
        softplus = np.log1p(np.exp(-np.abs(margins)))
        return np.hstack([-np.maximum(margins, 0), np.minimum(margins, 0)]) - softplus
    shifted = margins - margins.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def probabilities(margins: Floats) -> Floats:
    """The sigmoid for one column, the softmax for several.

    A margin of exactly 0 predicts the positive class, so that class gets the last bit over a
    half: the predicted class is then always the most probable one.

    >>> probabilities(np.array([[0.0]])).argmax()
    np.int64(1)
    """
    if margins.shape[1] > 1:
        odds = np.exp(margins - margins.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds
    chances = np.empty((len(margins), 2))
    chances[:, 0], chances[:, 1] = sigmoid(-margins[:, 0]), sigmoid(margins[:, 0])
    chances[(margins[:, 0] >= 0) & (chances[:, 1] <= chances[:, 0]), 1] = np.nextafter(0.5, 1)
    return chances
