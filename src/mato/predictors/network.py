"""The `Network` record: the mean margin of some multilayer perceptrons.

Values are held as (units, rows), so that every loop runs along the rows and vectorises. Weights
are stored in single precision and used in double, where the rounding that BLAS varies with the
number of rows is too small to matter.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mato.core import threads
from mato.core.arrays import Array, Floats, Floats32, Ints, Ints32, sealed
from mato.core.frozen import Frozen, require
from mato.core.jit import kernel, subroutine
from mato.core.matrix import Matrix
from mato.predictors.record import Contributions

# In single precision, so that they do not widen the arithmetic of training.
ZERO, HALF, ONE, TWO, EIGHT = np.array([0, 0.5, 1, 2, 8], np.float32)
GATE_SLOPE = np.float32(0.25)  # that of the logistic function at 0
BOUND = 3.0  # no scaled input lies further out
FREQUENCY, PHASE, MIX = 0, 1, 2  # along the last axis of `waves`

_ROWS_A_TILE = 256  # their activations stay in cache
MOST_HIDDEN_LAYERS = 5  # so that no product of single-precision weights overflows a double


@subroutine(inline="llvm")
def gate(z: Any) -> Any:
    """The hard sigmoid. A unit's activation is z·gate(z), the hard swish."""
    return min(max(HALF + GATE_SLOPE * z, ZERO), ONE)


@subroutine(inline="llvm")
def wave(turns: Any) -> tuple[Any, Any]:
    """A sine of period 1, drawn with two parabolas, and its slope."""
    part = turns - np.rint(turns)
    return EIGHT * part * (ONE - TWO * abs(part)), EIGHT * (ONE - TWO * TWO * abs(part))


@kernel(reorder=True, allocates=False)
def embed(waves: Array, inputs: Array, heights: Array) -> None:
    """Fill the last rows of `inputs` with mixtures of waves of the first ones."""
    numbers, size = len(waves), waves.shape[2] - MIX
    for j in range(numbers):
        first = len(inputs) - (numbers - j) * size
        for e in range(size):
            for row in range(len(heights)):
                inputs[first + e, row] = 0
        for k in range(waves.shape[1]):
            frequency, phase = waves[j, k, FREQUENCY], waves[j, k, PHASE]
            for row in range(len(heights)):
                heights[row] = wave(frequency * inputs[j, row] + phase)[0]
            for e in range(size):
                mix, mixture = waves[j, k, MIX + e], inputs[first + e]
                for row in range(len(heights)):
                    mixture[row] += mix * heights[row]


@kernel(allocates=False)
def _activate(sums: Floats, bias: Floats, out: Floats) -> None:
    for unit in range(len(sums)):
        shift = bias[unit]
        for row in range(sums.shape[1]):
            z = sums[unit, row] + shift
            out[unit, row] = z * gate(z)


@kernel(reorder=True)
def _times_lone_row(weights: Floats32, values: Floats) -> Floats:
    """Fetching the weights is all of the cost, so they are read in single precision."""
    sums = np.empty((len(weights), 1))
    inputs = values.ravel()
    for unit in range(len(weights)):
        total = 0.0
        for j in range(len(inputs)):
            total += weights[unit, j] * inputs[j]
        sums[unit, 0] = total
    return sums


def selected(X: Matrix, features: Ints) -> Array:
    """Some features as a dense array. Sparse ones that are not wanted are never filled in."""
    is_dense = features < X.dense_width
    if is_dense.all():
        return X.dense[:, features]
    if len(X) == 1:  # SciPy would take longer to start than the network takes to run
        row, entries = np.zeros(X.width), slice(*X.indptr)
        row[: X.dense_width], row[X.dense_width + X.indices[entries]] = X.dense[0], X.data[entries]
        return row[None, features]
    values = np.empty((len(X), len(features)))
    values[:, is_dense] = X.dense[:, features[is_dense]]
    values[:, ~is_dense] = X.csr()[:, features[~is_dense] - X.dense_width].toarray()
    return values


def squashed(values: Array, centre: Floats, scale: Floats) -> Floats:
    """Scaled, and clipped smoothly to ±BOUND. A blank stands at the centre."""
    with np.errstate(over="ignore"):
        x = ((values - centre) / scale).clip(-1e9, 1e9)
    x[np.isnan(x)] = 0
    return x / np.sqrt(1 + x * x / BOUND**2)


class Layers(Frozen, frozen=True, tag="Layers"):
    """One perceptron. It reads the features, and then the embedding of each of the first ones."""

    waves: Floats32  # (embedded features, waves, MIX + the size of an embedding)
    weights: tuple[Floats32, ...]  # each (units, inputs)
    biases: tuple[Floats32, ...]

    @cached_property
    def _doubles(self) -> tuple[Floats, list[Floats], list[Floats]]:
        waves, *rest = (sealed(a, np.float64) for a in (self.waves, *self.weights, *self.biases))
        return waves, rest[: len(self.weights)], rest[len(self.weights) :]

    @cached_property
    def _singles(self) -> list[Array]:
        return [sealed(matrix, np.float32) for matrix in self.weights]

    def forward(self, x: Floats) -> tuple[list[Floats], list[Floats]]:
        """For x of shape (features, rows): the inputs, each hidden layer's activations and the
        margins; and each hidden layer's weighted sums."""
        waves, weights, biases = self._doubles
        times: Any = np.matmul
        if x.shape[1] == 1:
            times, weights = _times_lone_row, self._singles
        values, sums = [np.empty((weights[0].shape[1], x.shape[1]))], []
        values[0][: len(x)] = x
        embed(waves, values[0], np.empty(x.shape[1]))
        for matrix, bias in zip(weights[:-1], biases, strict=False):
            sums.append(times(matrix, values[-1]))
            values.append(np.empty_like(sums[-1]))
            _activate(sums[-1], bias, values[-1])
        return [*values, times(weights[-1], values[-1]) + biases[-1][:, None]], sums

    def explain(self, x: Floats, reference: Floats, output: Ints32) -> tuple[Floats, Floats]:
        """The reference's margins, and (features, rows) parts of each row's difference from it.

        DeepLIFT's rescale rule is backpropagation with each activation's slope replaced by that of
        its chord from the reference, which makes the parts add up.
        """
        (values, sums), (usual, usual_sums) = self.forward(x), self.forward(reference)
        weights = self._doubles[1]
        multipliers = weights[-1][output].T
        for layer in reversed(range(len(sums))):
            rise, run = values[layer + 1] - usual[layer + 1], sums[layer] - usual_sums[layer]
            chords = np.divide(rise, run, out=np.zeros_like(run), where=run != 0)
            multipliers = weights[layer].T @ (multipliers * chords)
        parts, (numbers, _, depth) = multipliers * (values[0] - usual[0]), self.waves.shape
        parts[:numbers] += parts[len(x) :].reshape(numbers, depth - MIX, len(output)).sum(axis=1)
        return usual[-1][output, 0], parts[: len(x)]

    def check(self, features: int) -> None:
        require(
            self.waves.ndim == 3
            and len(self.waves) <= features
            and self.waves.shape[2] > MIX
            and 0 < len(self.weights) == len(self.biases) <= MOST_HIDDEN_LAYERS + 1,
            "a network's layers are malformed",
        )
        inputs = features + len(self.waves) * (self.waves.shape[2] - MIX)
        for matrix, bias in zip(self.weights, self.biases, strict=True):
            fits = bias.ndim == 1 and len(bias) > 0 and matrix.shape == (len(bias), inputs)
            require(fits, "a network's layers do not fit each other")
            inputs = len(bias)
        require(
            all(np.isfinite(part).all() for part in (self.waves, *self.weights, *self.biases)),
            "a network has weights that are not finite",
        )


class Network(Frozen, frozen=True, tag="Network"):
    """margin = offset + spread · the members' mean, each reading squashed(x[features])."""

    features: Ints  # those that it reads, the embedded ones first
    centre: Floats
    scale: Floats
    reference: Floats  # the average squashed row, from which contributions are measured
    members: tuple[Layers, ...]
    offset: Floats  # (outputs,)
    spread: float

    @property
    def outputs(self) -> int:
        return len(self.offset)

    def _inputs(self, X: Matrix) -> Floats:
        return squashed(selected(X, self.features), self.centre, self.scale).T

    def margins(self, X: Matrix) -> Floats:
        def score(rows: slice) -> Any:
            x = self._inputs(X[rows])
            return sum(member.forward(x)[0][-1].T for member in self.members)

        if len(X) == 1:  # which needs no BLAS
            total = score(slice(1))
        else:
            with threads.single_blas():
                total = np.vstack(threads.run(score, threads.spans(len(X), _ROWS_A_TILE)))
        return np.ascontiguousarray(self.offset + self.spread / len(self.members) * total)

    def explain(self, X: Matrix, output: Ints32) -> Contributions:
        base, parts = self.offset[output], np.zeros((len(X), len(self.features)))
        share, order = self.spread / len(self.members), np.argsort(self.features)

        def attribute(rows: slice) -> None:
            x = self._inputs(X[rows])
            for member in self.members:
                usual, own = member.explain(x, self.reference[:, None], output[rows])
                base[rows] += share * usual
                parts[rows] += share * own[order].T

        with threads.single_blas():
            threads.run(attribute, threads.spans(len(X), _ROWS_A_TILE))
        read = sparse.csr_array(parts)
        spread_out = read.data, self.features[order][read.indices], read.indptr
        return Contributions(base, sparse.csr_array(spread_out, (len(X), X.width)))

    def check(self, width: int) -> None:
        features, scaling = self.features, (self.centre, self.scale, self.reference)
        require(
            features.ndim == self.offset.ndim == 1
            and all(part.shape == features.shape for part in scaling)
            and ((features >= 0) & (features < width)).all()
            and len(np.unique(features)) == len(features),
            "a network's arrays do not fit its features",
        )
        require(
            all(np.isfinite(part).all() for part in (*scaling, self.offset, self.spread))
            and (self.scale > 0).all()
            and (abs(self.reference) <= 2 * BOUND).all(),
            "a network's scaling is malformed",
        )
        require(self.members, "a network has no members")
        for member in self.members:
            member.check(len(features))
            require(len(member.biases[-1]) == self.outputs, "a network's outputs are malformed")
