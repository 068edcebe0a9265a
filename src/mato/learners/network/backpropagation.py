"""Steps of Adam on mini-batches, many to a call, so that other threads are not kept waiting.

Values are held as (units, rows), so that every loop runs along the rows and vectorises.
"""

from typing import Any

import numpy as np

from mato.core.arrays import Floats32, Ints
from mato.core.jit import kernel, subroutine
from mato.core.random import draw
from mato.learners.network.state import EMBEDDING, WAVES, State
from mato.predictors.network import (
    FREQUENCY,
    GATE_SLOPE,
    MIX,
    ONE,
    PHASE,
    ZERO,
    embed,
    gate,
    wave,
)

_FORGET_MEAN, _FORGET_SQUARE, _EPSILON = np.float32(0.1), np.float32(0.05), np.float32(1e-8)
# Added to each gradient, so that an idle weight's averages never sink to slow, denormal numbers.
_FLOOR = np.float32(1e-15)
_LEAST_EXPONENT = np.float32(-25)  # likewise for probabilities


@subroutine
def _gather(X: Floats32, rows: Ints, inputs: Floats32) -> None:
    for row in range(len(rows)):
        source = X[rows[row]]
        for j in range(len(source)):
            inputs[j, row] = source[j]


@subroutine
def _scale(inputs: Floats32, factors: Floats32, out: Floats32) -> None:
    for j in range(len(inputs)):
        factor = factors[j]
        for row in range(inputs.shape[1]):
            out[j, row] = factor * inputs[j, row]


@subroutine(reorder=True)
def _activate(
    values: Floats32, slopes: Floats32, bias: Floats32, uniform: Floats32, dropout: Any, seed: Any
) -> Any:
    """Turn weighted sums into activations, in place, and drop some. Returns the next seed."""
    batch, boost = values.shape[1], ONE / (ONE - dropout)
    for unit in range(len(values)):
        seed, start = draw(seed, len(uniform) - batch)
        shift, draws = bias[unit], uniform[start:]
        for row in range(batch):
            z = values[unit, row] + shift
            share, kept = gate(z), boost if draws[row] >= dropout else ZERO
            values[unit, row] = kept * share * z
            bend = GATE_SLOPE * z if (share > ZERO) & (share < ONE) else ZERO
            slopes[unit, row] = kept * (share + bend)
    return seed


@subroutine
def _loss(
    sums: Floats32, bias: Floats32, y: Floats32, rows: Ints, classes: int, deltas: Floats32
) -> float:
    """The mean of half the squared error, or of the log loss, and its slope by each margin."""
    total, share = 0.0, ONE / np.float32(len(rows))
    for row in range(len(rows)):
        target = y[rows[row]]
        if classes == 0:
            error = sums[0, row] + bias[0] - target
            deltas[0, row] = share * error
            total += error * error / 2
            continue
        # With two classes the first has no margin of its own: it stands at 0.
        label, top = int(target) - (classes == 2), ZERO if classes == 2 else np.float32(-np.inf)
        for k in range(len(sums)):
            top = max(top, sums[k, row] + bias[k])
        odds = np.exp(max(-top, _LEAST_EXPONENT)) if classes == 2 else ZERO
        for k in range(len(sums)):
            deltas[k, row] = np.exp(max(sums[k, row] + bias[k] - top, _LEAST_EXPONENT))
            odds += deltas[k, row]
        for k in range(len(sums)):
            deltas[k, row] = share * (deltas[k, row] / odds - np.float32(k == label))
        total += np.log(odds) + top - (sums[label, row] + bias[label] if label >= 0 else ZERO)
    return total / len(rows)


@subroutine(reorder=True)
def _through_activation(deltas: Floats32, slopes: Floats32, bias_gradient: Floats32) -> None:
    for unit in range(len(deltas)):
        total = ZERO
        for row in range(deltas.shape[1]):
            deltas[unit, row] *= slopes[unit, row]
            total += deltas[unit, row]
        bias_gradient[unit] = total


@subroutine(reorder=True)
def _through_inputs(
    deltas: Floats32, inputs: Floats32, factors: Floats32, gradient: Floats32
) -> None:
    for j in range(len(inputs)):
        total, factor = ZERO, factors[j]
        for row in range(inputs.shape[1]):
            total += deltas[j, row] * inputs[j, row]
            deltas[j, row] *= factor
        gradient[j] = total


@subroutine(reorder=True)
def _through_waves(
    deltas: Floats32, inputs: Floats32, waves: Floats32, gradient: Floats32, spare: Floats32
) -> None:
    heights, slopes, pulls = spare[0], spare[1], spare[2]
    for j in range(len(waves)):
        first = len(inputs) - (len(waves) - j) * EMBEDDING
        for k in range(WAVES):
            frequency, phase = waves[j, k, FREQUENCY], waves[j, k, PHASE]
            for row in range(len(heights)):
                heights[row], slopes[row] = wave(frequency * inputs[j, row] + phase)
                pulls[row] = 0
            for e in range(EMBEDDING):
                total, mix, delta = ZERO, waves[j, k, MIX + e], deltas[first + e]
                for row in range(len(heights)):
                    total += delta[row] * heights[row]
                    pulls[row] += delta[row] * mix
                gradient[j, k, MIX + e] = total
            by_frequency = by_phase = ZERO
            for row in range(len(heights)):
                by_frequency += pulls[row] * slopes[row] * inputs[j, row]
                by_phase += pulls[row] * slopes[row]
            gradient[j, k, FREQUENCY], gradient[j, k, PHASE] = by_frequency, by_phase


@subroutine(reorder=True)
def _adam(state: State, rate: Any, forget: Any) -> None:
    """With decoupled weight decay. The rate's warm-up stands in for correcting the bias."""
    parameters, mean, square, average = state.parameters, state.mean, state.square, state.average
    for i in range(len(parameters)):
        gradient = state.gradient[i] + _FLOOR
        mean[i] += _FORGET_MEAN * (gradient - mean[i])
        square[i] += _FORGET_SQUARE * (gradient * gradient - square[i])
    for i in range(len(parameters)):
        step = state.pace[i] * mean[i] / (np.sqrt(square[i]) + _EPSILON)
        parameters[i] -= rate * (step + state.decay[i] * parameters[i])
        average[i] += forget * (parameters[i] - average[i])


@kernel
def _layer(state: State, vector: Floats32, layer: int) -> tuple[Floats32, Floats32]:
    """The weights and biases that leave a layer, as views of the parameters or the gradient."""
    units, start = state.units, state.starts[layer]
    inputs, outputs = units[layer + 1] - units[layer], units[layer + 2] - units[layer + 1]
    end = start + outputs * inputs
    return vector[start:end].reshape(outputs, inputs), vector[end : end + outputs]


@kernel
def run(
    state: State,
    X: Floats32,
    y: Floats32,
    classes: int,
    batches: Ints,
    rates: Floats32,
    dropout: Any,
    seed: Any,
) -> float:
    """Take a step on each batch of rows, and return their mean loss. With no rates, only score.

    `state.average` becomes the mean of the parameters over these steps.
    """
    parameters, gradient, units = state.parameters, state.gradient, state.units
    inputs, values, slopes, deltas = state.inputs, state.values, state.slopes, state.deltas
    shape, last = (state.embedded, WAVES, MIX + EMBEDDING), len(units) - 3
    split = shape[0] * shape[1] * shape[2]
    waves, wave_gradient = parameters[:split].reshape(shape), gradient[:split].reshape(shape)
    total = 0.0
    for step in range(len(batches)):
        _gather(X, batches[step], inputs)
        embed(waves, inputs, state.spare[0])
        _scale(inputs, parameters[split:], values)
        for layer in range(last + 1):
            weights, bias = _layer(state, parameters, layer)
            a, b, c = units[layer], units[layer + 1], units[layer + 2]
            np.dot(weights, values[a:b], values[b:c])
            if layer < last:
                seed = _activate(values[b:c], slopes[b:c], bias, state.uniform, dropout, seed)
            else:
                total += _loss(values[b:c], bias, y, batches[step], classes, deltas[b:c])
        if not len(rates):
            continue
        for layer in range(last, -1, -1):
            weight_gradient, bias_gradient = _layer(state, gradient, layer)
            a, b, c = units[layer], units[layer + 1], units[layer + 2]
            _through_activation(deltas[b:c], slopes[b:c], bias_gradient)
            np.dot(deltas[b:c], values[a:b].T, weight_gradient)
            np.dot(_layer(state, parameters, layer)[0].T, deltas[b:c], deltas[a:b])
        _through_inputs(deltas, inputs, parameters[split:], gradient[split:])
        _through_waves(deltas, inputs, waves, wave_gradient, state.spare)
        _adam(state, rates[step], ONE / np.float32(step + 1))
    return total / len(batches)
