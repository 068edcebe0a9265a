"""Multinomial Naive Bayes: count, take shares, and work in logs.

    log P(class | text) = log prior(class) + Σ count(word) · log likelihood(word | class) + constant

That is linear in the counts, so the result is a `Linear` record.
"""

from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Floats, Ints32
from mato.core.errors import MatoError
from mato.core.jit import kernel
from mato.core.matrix import Arrays
from mato.core.rows import Block, Rows
from mato.predictors.linear import Linear

# Stands in for log 0, so that weights stay finite and 0 · log 0 is 0. Its exponential is exactly 0.
LOG_ZERO = -1e4
_FEW_CLASSES = 16


class Counts(NamedTuple):
    """All that Naive Bayes needs to know. Counts of separate rows add up."""

    texts: Floats  # (classes,)
    words: Floats  # (features, classes)


def fit_naive_bayes(
    rows: Rows, classes: int, *, alpha: float = 1.0, prior: Floats | None = None
) -> Linear:
    """`alpha` is added to every count. The default prior is each class's share of the rows."""
    counts = count(rows, classes)
    log_prior = log_normalise(counts.texts if prior is None else prior)
    return as_linear(log_prior, log_likelihoods(counts, alpha))


def count(rows: Rows, classes: int) -> Counts:
    texts, words, negatives = rows.reduce(_count_block, classes)
    if negatives:
        raise MatoError("Negative values in data passed to Naive Bayes, which takes counts.")
    return Counts(texts, words)


def log_likelihoods(counts: Counts, alpha: float | Floats) -> Floats:
    """likelihood(word | class) = (count + α) / Σ (count + α), over the class's words."""
    return log_normalise(counts.words + np.reshape(alpha, (-1, 1)))


def log_ratios(counts: Counts, alpha: float | Floats) -> Floats:
    """For each word and class, log likelihood(word | class) / likelihood(word | any other)."""
    others = Counts(counts.texts, counts.words.sum(axis=1, keepdims=True) - counts.words)
    return log_likelihoods(counts, alpha) - log_likelihoods(others, alpha)


def log_normalise(amounts: Floats) -> Floats:
    """The log of each amount's share of its column. Shares of nothing are equal."""
    totals = np.einsum("i...->...", amounts)  # far quicker than `sum` down a narrow array
    if not totals.all():
        return log_normalise(amounts + (totals == 0)) if len(amounts) else amounts
    with np.errstate(divide="ignore"):
        logs = np.log(amounts)
    logs -= np.log(totals)
    return np.maximum(logs, LOG_ZERO, out=logs)


def as_linear(log_prior: Floats, log_likelihood: Floats) -> Linear:
    """Two classes end as one output, the log odds of the second."""
    impossible = log_prior <= LOG_ZERO
    if impossible.any() and log_likelihood.size:
        # A class with no rows has even likelihoods, which a long text of rare words would favour.
        least = log_likelihood[:, ~impossible].min(axis=1, keepdims=True)
        log_likelihood = np.where(impossible, least, log_likelihood)
    if len(log_prior) == 2:
        log_prior = log_prior[1:] - log_prior[:1]
        log_likelihood = log_likelihood[:, 1:] - log_likelihood[:, :1]
    return Linear(log_likelihood, log_prior, np.zeros(len(log_likelihood)))


def _count_block(block: Block, classes: int) -> tuple[Array, Floats, int]:
    X, texts = block.X, np.bincount(block.y, block.weights, classes)
    if not X.dense.flags.c_contiguous and classes <= _FEW_CLASSES:
        # For a frame's columns, a product with each row's class is quicker than making rows.
        memberships = np.eye(classes)[block.y] * block.weights[:, None]
        return texts, X.dense.T @ memberships, int(X.dense.min() < 0)
    words = np.zeros((X.width, classes))
    return texts, words, _add_words(X.in_row_order().arrays, block.y, block.weights, words)


@kernel
def _add_words(X: Arrays, y: Ints32, weights: Floats, words: Floats) -> int:
    """words[j, class of the row] += weight · x[j]. Returns how many values were negative."""
    dense, indptr, indices, data = X
    negatives, first = 0, np.uint64(dense.shape[1])
    for row in range(len(y)):
        label, weight = np.uint32(y[row]), weights[row]
        for j in range(dense.shape[1]):
            words[j, label] += weight * dense[row, j]
            negatives += dense[row, j] < 0
        features, values = indices[indptr[row] : indptr[row + 1]], data[indptr[row] :]
        for entry in range(len(features)):
            words[first + np.uint32(features[entry]), label] += weight * values[entry]
            negatives += values[entry] < 0
    return negatives
