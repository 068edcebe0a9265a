"""The perceptron and ADALINE, for a fixed number of epochs on synthetic rows."""

from functools import partial

import harness
import numpy as np
from mlxtend.classifier import Adaline as MlxtendAdaline
from scipy import sparse
from sklearn import linear_model

import mato

EPOCHS = {"max_iter": 5, "tol": None}


def labelled(X):
    """Labels ±1 from a noisy linear rule."""
    random = np.random.default_rng(1)
    net = X @ random.normal(size=X.shape[1])
    return X, np.where(net + random.normal(0, net.std() / 3, len(net)) > 0, 1, -1)


def net_input(model, X):
    if isinstance(model, MlxtendAdaline):
        return (X @ model.w_ + model.b_).ravel()
    return X @ model.coef_.ravel() + model.intercept_


def error_rate(X, y, model):
    return float(np.mean((net_input(model, X) >= 0) != (y > 0)))


def squared_error(X, y, model):
    return float(np.mean((net_input(model, X) - y) ** 2))


def perceptron(name, X, y):
    runs = {
        "mato": lambda: mato.Perceptron(**EPOCHS).fit(X, y),
        "scikit-learn": lambda: linear_model.Perceptron(**EPOCHS).fit(X, y),
    }
    return harness.Cell(
        f"Perceptron, 5 shuffled epochs, {name}", runs, 2, partial(error_rate, X, y)
    )


def adaline(name, X, y):
    quality = partial(squared_error, X, y)
    peer = linear_model.SGDRegressor(penalty=None, learning_rate="constant", eta0=1e-4, **EPOCHS)
    runs = {
        "mato": lambda: mato.Adaline(eta0=1e-4, batch_size=1, **EPOCHS).fit(X, y),
        "scikit-learn": lambda: peer.fit(X, y),
    }
    yield harness.Cell(f"ADALINE per sample, 5 shuffled epochs, {name}", runs, 2, quality)
    rate, codes = 0.5 / len(y), (y > 0).astype(int)
    runs = {
        "mato": lambda: mato.Adaline(eta0=rate, max_iter=20, tol=None).fit(X, codes),
        "mlxtend": lambda: MlxtendAdaline(eta=rate, epochs=20, minibatches=1).fit(X, codes),
    }
    yield harness.Cell(f"ADALINE full batch, 20 epochs, {name}", runs, 2, quality)


def cells(rows=500_000):
    random = np.random.default_rng(0)
    X, y = labelled(random.normal(size=(rows, 50)))
    yield perceptron("500k × 50", X, y)
    yield from adaline("500k × 50", X, y)
    X, y = labelled(sparse.random_array((rows, 50_000), density=6e-4, format="csr", rng=random))
    yield perceptron("sparse 500k × 50k", X, y)


if __name__ == "__main__":
    harness.main(cells)
