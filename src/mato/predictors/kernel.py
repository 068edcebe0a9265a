"""The `Kernel` record: f(x) = Σₛ βₛ·k(s, x) + b over support vectors, for each pair of classes."""

from functools import cached_property

import numpy as np
from scipy import sparse

from mato.core import threads
from mato.core.arrays import Floats, Ints, Ints32, sealed
from mato.core.frozen import Frozen, require
from mato.core.matrix import Matrix
from mato.predictors.integrated_gradients import MIDPOINTS, integrated_gradients, summing_to
from mato.predictors.kernel_functions import KINDS, KernelFunction, KernelRows, with_dense_width
from mato.predictors.linear import Linear
from mato.predictors.record import Contributions

SHARPNESS = 4.0  # the log-odds that one unit of a pair's decision value stands for, in coupling


class Kernel(Frozen, frozen=True, tag="Kernel"):
    """Pairs run (0, 1), (0, 2), …, (1, 2), …, and a value above 0 favours the later class."""

    similarity: KernelFunction
    # The support vectors, grouped by class: the blocks of a `Matrix`.
    dense: Floats
    indptr: Ints
    indices: Ints32
    data: Floats
    sparse_width: int
    groups: Ints  # (classes + 1,): where each class's support vectors start
    coefficients: Floats  # (support vectors, classes − 1): β against each other class in turn
    intercepts: Floats  # (pairs,), for rows less `similarity.shift(centre)`
    centre: Floats  # the training mean of the dense block

    @property
    def classes(self) -> int:
        return len(self.groups) - 1

    @property
    def outputs(self) -> int:
        return 1 if self.classes == 2 else self.classes

    @cached_property
    def vectors(self) -> Matrix:
        blocks = map(sealed, (self.dense, self.indptr, self.indices, self.data))
        dense, indptr, indices, data = blocks
        return Matrix(dense, indptr, indices, data, self.sparse_width)

    @cached_property
    def _points(self) -> KernelRows:
        return KernelRows.of(self.vectors, self.similarity.shift(self.centre))

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        earlier, later = np.triu_indices(self.classes, 1)
        return earlier, later

    @cached_property
    def opponents(self) -> tuple[Ints, Floats]:
        """For each class against each other: the pair, and +1 if the class is its later one."""
        pair = np.zeros((self.classes, self.classes - 1), np.int64)
        earlier, later = self.pairs
        pair[earlier, later - 1] = pair[later, earlier] = np.arange(len(earlier))
        return pair, 2 * np.tri(*pair.shape, -1) - 1

    def _decisions(self, X: Matrix) -> Floats:
        """(pairs, rows), for one tile of rows."""
        targets = KernelRows.of(X, self.similarity.shift(self.centre))
        sums = self.similarity.sums(self._points, self.coefficients, self.groups, targets)
        earlier, later = self.pairs
        return sums[earlier, later - 1] + sums[later, earlier] + self.intercepts[:, None]

    def _leads(self, decisions: Floats) -> Floats:
        """How far each class is ahead of each other one: (classes, classes − 1, rows)."""
        pair, sign = self.opponents
        return decisions[pair] * sign[:, :, None]

    def _margins(self, X: Matrix) -> Floats:
        decisions = self._decisions(X)
        return decisions.T if self.classes == 2 else _couple(self._leads(decisions)).T

    def _tiles(self, rows: int) -> list[slice]:
        most = min(1024, max(256, -(-rows // 2))) if self.sparse_width else 256
        return threads.spans(rows, min(most, max(8, (1 << 20) // self.classes**2)))

    def decisions(self, X: Matrix) -> Floats:
        """(rows, pairs)"""
        return np.vstack(threads.run(lambda rows: self._decisions(X[rows]).T, self._tiles(len(X))))

    def margins(self, X: Matrix) -> Floats:
        """The decision value for two classes; for more, each class's coupled decision values."""
        return np.vstack(threads.run(lambda rows: self._margins(X[rows]), self._tiles(len(X))))

    def hyperplanes(self) -> Linear:
        """For the linear kernel: each pair's decision value, by its weights Σₛ βₛ·s."""
        spans = map(slice, self.groups, self.groups[1:])
        points = self._points.X
        sums = np.array([points[rows].transposed_times(self.coefficients[rows]) for rows in spans])
        earlier, later = self.pairs
        weights = sums[earlier, :, later - 1] + sums[later, :, earlier]
        return Linear(weights.T, self.intercepts, np.pad(self.centre, (0, self.sparse_width)))

    def explain(self, X: Matrix, output: Ints32) -> Contributions:
        """Integrated gradients, along the straight path from the centre to each row."""
        no_entries = sparse.csr_array((1, self.sparse_width)) if self.sparse_width else None
        start = Matrix.beside(self.centre[None], no_entries)
        base, first_leads = self._margins(start)[0, output], self._leads(self._decisions(start))

        def attribute(rows: slice) -> Matrix:
            part = with_dense_width(X[rows], len(self.centre))
            leads = self._leads(self._decisions(part))
            if self.classes == 2:
                margins, weights = leads[1, 0], self.coefficients
            else:
                own = leads[output[rows], :, np.arange(len(part))]
                margins = _couple(own[:, :, None])[:, 0]
                weights = self._weights(output[rows], first_leads[output[rows], :, 0], own)
            parts = integrated_gradients(self.similarity, self._points, weights, self.centre, part)
            return summing_to(parts, margins - base[rows])

        tiles = threads.spans(len(X), max(32, (1 << 17) // max(1, len(self.dense))))
        parts = [part.all_sparse() for part in threads.run(attribute, tiles)]
        return Contributions(base, sparse.vstack(parts, format="csr"))

    def _weights(self, output: Ints32, first_leads: Floats, leads: Floats) -> Floats:
        """Each row's margin as one kernel sum, (support vectors, rows): a pair counts by the
        slope of the coupling, averaged as the leads move from the centre's to the row's."""
        between = first_leads[:, :, None] + (leads - first_leads)[:, :, None] * MIDPOINTS
        slopes = np.exp(SHARPNESS * (_couple(between)[:, None] - between)).mean(axis=2)
        slopes *= self.opponents[1][output]
        weights = np.empty((len(self.dense), len(output)))
        rows, last = np.arange(len(output)), self.classes - 2
        for label in range(self.classes):
            group = slice(self.groups[label], self.groups[label + 1])
            # Another class's vectors are in one of the row's pairs; its own are in them all.
            mixture = np.zeros_like(slopes)
            slope = slopes[rows, np.minimum(label - (label > output), last)]
            mixture[rows, np.minimum(output - (output > label), last)] = slope
            mixture[output == label] = slopes[output == label]
            weights[group] = self.coefficients[group] @ mixture.T
        return weights

    def check(self, width: int) -> None:
        similarity = self.similarity
        require(
            similarity.kind in KINDS and similarity.gamma >= 0 and 0 <= similarity.degree < 2**31,
            "a support vector machine has an unknown kernel",
        )
        require(
            self.dense.ndim == 2 and self.groups.ndim == self.indices.ndim == 1,
            "a support vector machine's arrays have the wrong dimensions",
        )
        count, dense_width = self.dense.shape
        require(
            self.classes >= 2
            and 0 <= self.sparse_width == width - dense_width
            and self.centre.shape == (dense_width,)
            and self.indptr.shape == (count + 1,)
            and self.data.shape == self.indices.shape
            and self.coefficients.shape == (count, self.classes - 1)
            and self.intercepts.shape == (self.classes * (self.classes - 1) // 2,),
            "a support vector machine's arrays do not fit its features",
        )
        require(
            _divides(self.groups, count)
            and _divides(self.indptr, len(self.indices))
            and ((self.indices >= 0) & (self.indices < self.sparse_width)).all(),
            "a support vector machine has an index out of range",
        )
        numbers = self.dense, self.data, self.coefficients, self.intercepts, self.centre
        require(
            all(np.isfinite(part).all() for part in numbers),
            "a support vector machine has numbers that are not finite",
        )


def _couple(leads: Floats) -> Floats:
    """log(p)/a, where p = 1 / (1 + Σⱼ exp(−a·leadⱼ)) and j runs along the second axis.

    If the odds of a class against each rival j are exp(a·leadⱼ), then p is its probability.
    """
    worst = np.minimum(leads.min(axis=1), 0)
    against = np.exp(SHARPNESS * (worst[:, None] - leads)).sum(axis=1)
    return worst - np.log(np.exp(SHARPNESS * worst) + against) / SHARPNESS


def _divides(bounds: Ints, length: int) -> bool:
    return bool(bounds[0] == 0 and bounds[-1] == length and (bounds[:-1] <= bounds[1:]).all())
