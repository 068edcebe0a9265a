"""Metrics of predicted classes and of probabilities, on class codes."""

from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Floats, Ints32

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


class ClassScores(NamedTuple):
    """For each class. By default a ratio with nothing to divide by is 0."""

    precision: Floats
    recall: Floats
    f1: Floats


def encode_labels(labels: Array) -> tuple[Array, Ints32]:
    """The sorted classes, and each label's index among them."""
    if labels.dtype.kind in "iub" and 0 <= labels.min() <= labels.max() < 1 << 16:
        numbers = labels.astype(np.intp, copy=False)
        present = np.bincount(numbers) > 0  # counting beats sorting
        code_of = (np.cumsum(present) - 1).astype(np.int32)
        return np.flatnonzero(present).astype(labels.dtype), code_of.take(numbers)
    classes = np.unique(labels)
    return classes, np.searchsorted(classes, labels).astype(np.int32)


def confusion(truth: Array, predicted: Array, classes: int, weights: Floats | None) -> Floats:
    """The weight of each pair: true class down, predicted class across."""
    pairs = truth.astype(np.int64) * classes + predicted
    return np.bincount(pairs, weights, classes**2).reshape(classes, classes).astype(np.float64)


def scores_of(hits: Array, predicted: Array, actual: Array, undefined: float = 0) -> ClassScores:
    def ratio(part: Floats, whole: Floats) -> Floats:
        return part / np.where(whole > 0, whole, np.inf) + undefined * (whole <= 0)

    return ClassScores(
        ratio(hits, predicted), ratio(hits, actual), ratio(2 * hits, predicted + actual)
    )


def log_losses(truth: Array, probabilities: Floats) -> Floats:
    """−log of the probability given to each row's true class. Its mean is the log loss."""
    return -np.log(np.maximum(probabilities[np.arange(len(truth)), truth], _LEAST_PROBABILITY))
