"""One perceptron in training: its random start, and the record that it becomes.

All parameters lie in one vector, as do their gradients and Adam's averages: the waves, a factor
for each input, and then each layer's weights and biases.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mato.core.arrays import Floats, Floats32, Ints
from mato.predictors.network import MIX, Layers

WAVES, EMBEDDING = 8, 3  # for each embedded feature

# Of a wave's frequency, its phase and its mixing weights. Low frequencies start a smooth curve.
_WAVE_DEVIATION = [0.1, 0.33, *[0.25] * EMBEDDING]
_WAVE_PACE = [1, 0.5, *[2] * EMBEDDING]
# The factors learn and decay faster than the weights, so that useless inputs are soon shut out.
_FACTOR_PACE, _FACTOR_DECAY = 8, 2
_HIDDEN_GAIN = 1.6  # keeps the activations about as large from layer to layer
_OUTPUT_GAIN = 0.16  # the first predictions are close to the intercept
_RANDOM_NUMBERS = 4096


class State(NamedTuple):
    """One perceptron in training. Layer 0 is the inputs, and the last one the margins."""

    embedded: int  # how many of the first features have waves
    units: Ints  # where each layer's rows of `values` start, and then their end
    starts: Ints  # where the weights that leave each layer start in `parameters`
    parameters: Floats32
    gradient: Floats32
    mean: Floats32  # Adam's running mean of the gradient,
    square: Floats32  # and of its square
    average: Floats32  # the mean of the parameters over the latest steps
    pace: Floats32  # each parameter's multiple of the learning rate
    decay: Floats32  # and its weight decay
    inputs: Floats32  # (inputs, batch), before their factors
    values: Floats32  # (all units, batch)
    slopes: Floats32  # of each value by its weighted sum
    deltas: Floats32  # of the loss by each value
    spare: Floats32  # (3, batch)
    uniform: Floats32  # random numbers, from which dropout reads at random places


def initial(
    sizes: Sequence[int],
    embedded: int,
    intercept: Floats,
    batch: int,
    decay: float,
    rng: np.random.Generator,
) -> State:
    """`sizes` are those of the inputs with their embeddings, the hidden layers and the outputs."""
    # Each block of parameters, with its pace and its decay.
    blocks: list[tuple[Any, Any, float]] = [
        (rng.normal(0, _WAVE_DEVIATION, (embedded, WAVES, MIX + EMBEDDING)), _WAVE_PACE, 0),
        (np.ones(sizes[0]), _FACTOR_PACE, _FACTOR_DECAY * decay),
    ]
    for layer, (inputs, outputs) in enumerate(pairwise(sizes), 2):
        is_last = layer == len(sizes)
        deviation = (_OUTPUT_GAIN if is_last else _HIDDEN_GAIN) / inputs**0.5
        blocks.append((rng.normal(0, deviation, (outputs, inputs)), 1, decay))
        blocks.append((intercept if is_last else np.zeros(outputs), 1, 0))
    parameters, pace, decays = (
        np.concatenate([np.broadcast_to(b[k], b[0].shape).ravel() for b in blocks], dtype="f")
        for k in range(3)
    )
    ends = np.cumsum([block[0].size for block in blocks], dtype=np.int64)

    def zeros(rows: int) -> Floats32:
        return np.zeros((rows, batch), np.float32)

    return State(
        embedded=embedded,
        units=np.cumsum([0, *sizes], dtype=np.int64),
        starts=ends[1:-1:2].copy(),
        parameters=parameters,
        gradient=np.zeros_like(parameters),
        mean=np.zeros_like(parameters),
        square=np.zeros_like(parameters),
        average=parameters.copy(),
        pace=pace,
        decay=decays,
        inputs=zeros(sizes[0]),
        values=zeros(sum(sizes)),
        slopes=zeros(sum(sizes)) + np.float32(1),  # the outputs' stay so
        deltas=zeros(sum(sizes)),
        spare=zeros(3),
        uniform=rng.random(_RANDOM_NUMBERS + batch, np.float32),
    )


def layers_of(state: State) -> Layers:
    """With the inputs' factors folded into the first weights."""
    sizes = np.diff(state.units)
    first, *layers = np.split(state.parameters.copy(), state.starts)
    waves, factors = np.split(first, [len(first) - sizes[0]])
    pairs = list(zip(layers, sizes[1:], strict=True))
    weights = [layer[:-size].reshape(size, -1) for layer, size in pairs]
    biases = [layer[-size:] for layer, size in pairs]
    weights[0] *= factors
    if sizes[-1] > 1:  # the same probabilities, from margins that compare a class with the average
        weights[-1] -= weights[-1].mean(axis=0)
        biases[-1] -= biases[-1].mean()
    return Layers(waves.reshape(-1, WAVES, MIX + EMBEDDING), tuple(weights), tuple(biases))
