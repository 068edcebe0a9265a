"""Products with A = √w·(X − mean), a matrix that is never stored.

Dense columns are centred as they are read. Sparse ones would fill in, so their mean is taken
off afterwards: (X − 1mᵀ)·v = X·v − m·v.
"""

from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats
from mato.core.matrix import Matrix
from mato.core.rows import Block, Rows, gather

_COLUMNS_PER_PRODUCT = 2048
_MAX_TASKS = 4  # each holds a Gram matrix of its own


@dataclass(frozen=True)
class CentredMatrix:
    rows: Rows
    mean: Floats
    removed: Floats  # orthonormal axes, as columns, that are taken out of every row

    def _deflated(self, vectors: Floats) -> Floats:
        for _ in range(2 if self.removed.size else 0):  # the second removes the first's rounding
            vectors = vectors - self.removed @ (self.removed.T @ vectors)
        return vectors

    def times(self, vectors: Floats) -> Floats:
        """A·V"""
        return np.concatenate(self.rows.reduce(_listed_times, self.mean, self._deflated(vectors)))

    def transposed_times(self, vectors: Floats) -> Floats:
        """Aᵀ·U"""
        return self._deflated(self.rows.reduce(_transposed_times_own, self.mean, vectors))

    def column_gram_times(self, vector: Floats) -> Floats:
        """AᵀA·v, in one visit to each block."""
        vector = self._deflated(vector.reshape(-1, 1))
        return self._deflated(self.rows.reduce(_gram_times, self.mean, vector))

    def row_gram_times(self, vector: Floats) -> Floats:
        """AAᵀ·u"""
        return self.times(self.transposed_times(vector.reshape(-1, 1)))

    def row_gram(self) -> Floats:
        """AAᵀ, summed over ranges of columns."""
        whole = gather(self.rows)
        X, means = whole.X, self.mean
        if self.removed.size:
            X, means = Matrix.of(self._deflated((X.all_dense() - means).T).T), np.zeros(X.width)
        width = X.dense_width

        def part(columns: slice) -> Floats:
            dense, mean = X.dense[:, columns], means[columns]
            pieces = threads.spans(len(mean), _COLUMNS_PER_PRODUCT)
            return reduce(iadd, (_row_products(dense[:, some], mean[some]) for some in pieces))

        # Each task writes a whole Gram matrix, which only many columns repay.
        tasks = _MAX_TASKS if width > _MAX_TASKS * max(256, len(X)) else 2
        gram, *others = threads.run(part, threads.spans(width, max(256, -(-width // tasks))))
        for other in others:
            gram += other
        if X.sparse_width:
            entries, mean = X.csr().astype(np.float64), means[width:]
            overlap = entries @ mean - mean @ mean / 2
            gram += (entries @ entries.T).toarray() - overlap - overlap[:, None]
        if (whole.weights != 1).any():
            roots = np.sqrt(whole.weights)
            gram *= roots
            gram *= roots[:, None]
        return gram


def _row_products(dense: Array, mean: Floats) -> Floats:
    threads.checkpoint()
    centred = dense - mean
    return centred @ centred.T


def _times(block: Block, mean: Floats, vectors: Floats) -> Floats:
    dense = block.X.dense_width
    product = block.X.times(vectors, mean[:dense], -mean[dense:] @ vectors[dense:])
    return np.sqrt(block.weights)[:, None] * product


def _transposed_times(block: Block, mean: Floats, vectors: Floats) -> Floats:
    dense, weighted = block.X.dense_width, np.sqrt(block.weights)[:, None] * vectors
    product = block.X.transposed_times(weighted, mean[:dense])
    product[dense:] -= mean[dense:, None] * weighted.sum(axis=0)
    return product


def _listed_times(block: Block, mean: Floats, vectors: Floats) -> list[Floats]:
    return [_times(block, mean, vectors)]


def _transposed_times_own(block: Block, mean: Floats, vectors: Floats) -> Floats:
    return _transposed_times(block, mean, block.own(vectors))


def _gram_times(block: Block, mean: Floats, vector: Floats) -> Floats:
    dense = block.X.dense_width
    vector = np.append(vector, -mean[dense:] @ vector[dense:])
    product = block.X.gram_times(vector, block.weights, mean[:dense])
    product[dense:-1] -= mean[dense:] * product[-1]
    return product[:-1, None]
