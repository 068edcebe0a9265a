import numpy as np
import pytest

from mato.core.arrays import sealed
from mato.learners.network.backpropagation import run
from mato.learners.network.state import EMBEDDING, initial, layers_of

ROWS, FEATURES = 37, 4


def started(rng, classes, embedded):
    """A random perceptron, a batch, and a function that gives its loss and finds its gradient."""
    outputs = classes if classes > 2 else 1
    sizes = [FEATURES + EMBEDDING * embedded, 7, 5, outputs]
    state = initial(sizes, embedded, np.zeros(outputs), ROWS, 0.0, rng)
    X = sealed(rng.normal(size=(ROWS, FEATURES)), np.float32)
    y = sealed(rng.integers(classes, size=ROWS) if classes else rng.normal(size=ROWS), np.float32)

    def loss():
        batch, standing_still = np.arange(ROWS)[None], np.zeros(1, np.float32)
        return run(state, X, y, classes, batch, standing_still, np.float32(0), np.uint64(0))

    return state, X, y, loss


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_the_loss_and_gradient_are_the_plain_versions(textbook, rng, classes):
    state, X, y, loss = started(rng, classes, embedded=0)
    found, record = loss(), layers_of(state)
    layers = list(zip(record.weights, record.biases, strict=True))
    margins = textbook("network").forward(X, layers)[0]
    assert record.forward(X.T)[0][-1] == pytest.approx(margins.T, abs=1e-5)
    if classes == 2:  # the first class's margin stands at 0
        layers[-1] = tuple(np.concatenate([0 * part, part]) for part in layers[-1])
    Y = np.eye(classes)[y.astype(int)] if classes else y[:, None]
    expected, gradient = textbook("network").backward(X, Y, layers, classes > 0)
    if classes == 2:
        gradient[-1] = tuple(part[1:] for part in gradient[-1])
    flat = np.concatenate([part.ravel() for layer in gradient for part in layer])
    assert found == pytest.approx(expected, rel=1e-5)
    assert state.gradient[state.starts[0] :] == pytest.approx(flat, abs=1e-5)


def test_the_waves_and_factors_gradient_is_the_slope_of_the_records_loss(rng):
    state, X, y, loss = started(rng, 0, embedded=2)
    state.parameters[:] += rng.normal(0, 0.1, len(state.parameters))
    loss()

    def loss_at(index, value):
        parameters = state.parameters.astype(float)
        parameters[index] = float(value) + parameters[index]
        margins = layers_of(state._replace(parameters=parameters)).forward(X.T)[0][-1][0]
        return np.mean((margins - y) ** 2) / 2

    first = range(state.starts[0])
    slopes = [(loss_at(i, 1e-8) - loss_at(i, -1e-8)) / 2e-8 for i in first]
    assert state.gradient[first] == pytest.approx(slopes, rel=1e-3, abs=1e-4)


def test_the_plain_version_learns_xor(textbook, rng):
    page, X = textbook("network"), rng.normal(size=(600, 2))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    layers, _ = page.fit(X[:400], np.eye(2)[y[:400]], rng, classify=True)
    assert np.mean(page.forward(X[400:], layers)[0].argmax(axis=1) == y[400:]) > 0.9
