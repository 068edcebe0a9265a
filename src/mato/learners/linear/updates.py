"""The weight updates of the perceptron, ADALINE and logistic regression.

All three move their weights by η·Σ s·(y − φ(z))·x, where z = w·x + b is the net input and s
the sample's weight. They differ only in the activation φ, and in what they count as cost.
"""

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints, Ints32
from mato.core.hints import prefetch
from mato.core.jit import kernel
from mato.core.rows import Block

STEP, IDENTITY, SIGMOID, UNLABELLED = range(4)  # UNLABELLED is IDENTITY with every y = 0

_ROWS_AHEAD = 12  # far enough for a prefetch to arrive in time
_CACHE_LINE = 64
_WORK_PER_CALL = 1 << 26  # so that Ctrl-C is seen
_LEAST_SCALE = 1e-9  # the weights are rescaled before dividing by the scale can overflow


def run_epoch(
    block: Block,
    order: Array,
    activation: int,
    weights: Floats,
    updated: Floats,
    *,
    batch: int = 1,
    rate: float = 1.0,
    decay: float = 0.0,
    intercept: bool = True,
) -> float:
    """Visit the rows in `order`, add each batch's update to `updated`, and return the cost.

    `weights` has a row for each output, with the intercept last. To learn as the rows go by,
    pass it as `updated` too; to sum the update and apply it later, pass zeros. `decay` shrinks
    the weights, per unit of row weight.
    """
    work_per_batch = batch * len(weights) * (8 + block.X.cells // len(order))
    stride = batch * max(1, _WORK_PER_CALL // work_per_batch)
    data = (*block.X.arrays, block.y, block.weights)
    steps = (int(batch), float(rate), float(decay), bool(intercept))
    cost = 0.0
    for first in range(0, len(order), stride):
        threads.checkpoint()
        cost += _run_epoch(
            *data, order[first : first + stride], activation, weights, updated, *steps
        )
    return cost


@kernel
def _prefetch_run(values: Array, first: int, count: int) -> None:
    """Prefetch a run of values, or the start of a long one: the processor follows on."""
    line = _CACHE_LINE // values.itemsize
    last = first + min(count, 16 * line) - 1
    for index in range(first, last, line):
        prefetch(values, index)
    prefetch(values, last)


@kernel(reorder=True)
def _run_epoch(
    dense: Array,
    indptr: Ints,
    indices: Ints32,
    data: Array,
    labels: Ints32,
    row_weights: Floats,
    order: Array,
    activation: int,
    weights: Floats,
    updated: Floats,
    batch: int,
    rate: float,
    decay: float,
    intercept: bool,
) -> float:
    outputs, width = weights.shape[0], weights.shape[1] - 1
    dense_width = dense.shape[1]
    errors = np.empty((batch, outputs))
    cost = 0.0
    scale = 1.0  # the true weights are scale·weights, so shrinking them all is one product
    for first in range(0, len(order), batch):
        size = min(batch, len(order) - first)
        batch_weight = 0.0
        for i in range(size):
            # Shuffled rows miss the cache, so ask for them well before their turn.
            coming = order[min(first + i + _ROWS_AHEAD, len(order) - 1)]
            _prefetch_run(dense, coming * dense_width, dense_width)
            _prefetch_run(labels, coming, 1)
            _prefetch_run(row_weights, coming, 1)
            row, begin, end = order[first + i], np.uint64(0), np.uint64(0)
            if width > dense_width:
                _prefetch_run(indptr, coming, 2)
                nearer = order[min(first + i + _ROWS_AHEAD // 2, len(order) - 1)]
                _prefetch_run(indices, indptr[nearer], indptr[nearer + 1] - indptr[nearer])
                _prefetch_run(data, indptr[nearer], indptr[nearer + 1] - indptr[nearer])
                begin, end = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
            for k in range(outputs):
                net = 0.0
                for j in range(dense_width):
                    net += weights[k, j] * dense[row, j]
                for entry in range(begin, end):
                    net += weights[k, np.uint32(dense_width + indices[entry])] * data[entry]
                errors[i, k] = scale * net + weights[k, width]
            cost += row_weights[row] * _activate(errors, i, labels[row], activation)
            batch_weight += row_weights[row]

        scale *= 1 - rate * decay * batch_weight
        if abs(scale) < _LEAST_SCALE:
            _rescale(weights, scale)
            scale = 1.0
        for i in range(size):
            row = order[first + i]
            for k in range(outputs):
                if errors[i, k] == 0:
                    continue
                step = rate * row_weights[row] * errors[i, k]
                if intercept:
                    updated[k, width] += step
                if scale != 1:
                    step /= scale
                for j in range(dense_width):
                    updated[k, j] += step * dense[row, j]
                if width > dense_width:
                    for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                        updated[k, np.uint32(dense_width + indices[entry])] += step * data[entry]
    if scale != 1:
        _rescale(weights, scale)
    return cost


@kernel
def _activate(errors: Floats, i: int, label: int, activation: int) -> float:
    """Turn the net inputs z in row `i` into the errors y − φ(z), and return the sample's cost.

    STEP      y = ±1      φ = +1 if z ≥ 0, else −1     1 for a mistake
    IDENTITY  y = ±1      φ = z                        ½(y − z)²
    SIGMOID   y = 0 or 1  φ = 1/(1 + e⁻ᶻ), or softmax  −log φ of the true class
    """
    outputs = errors.shape[1]
    if activation == SIGMOID:
        # Two classes are a softmax too, in which the first has a net input of 0.
        largest = 0.0 if outputs == 1 else -np.inf
        for k in range(outputs):
            largest = max(largest, errors[i, k])
        own = errors[i, 0] * label if outputs == 1 else errors[i, label]
        total = np.exp(-largest) if outputs == 1 else 0.0
        for k in range(outputs):
            errors[i, k] = np.exp(errors[i, k] - largest)
            total += errors[i, k]
        for k in range(outputs):
            errors[i, k] = (label == k + (outputs == 1)) - errors[i, k] / total
        return np.log(total) + (largest - own)
    squares = 0.0
    for k in range(outputs):
        target = 0.0 if activation == UNLABELLED else 2.0 * (label == k + (outputs == 1)) - 1
        net = errors[i, k]
        errors[i, k] = target - (2.0 * (net >= 0) - 1 if activation == STEP else net)
        squares += errors[i, k] ** 2
    return min(squares, 1.0) if activation == STEP else squares / 2


@kernel
def _rescale(weights: Floats, scale: float) -> None:
    for k in range(weights.shape[0]):
        for j in range(weights.shape[1] - 1):
            weights[k, j] *= scale
