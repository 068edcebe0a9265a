"""SVC and LinearSVC beside scikit-learn and scikit-learn-intelex, on synthetic data."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import harness
import numpy as np
from harness import Cell
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.preprocessing import normalize

KERNEL_MACHINES = harness.both_kinds("SVC", "svm")
LINEAR_MACHINES = harness.both_kinds("LinearSVC", "svm")

# (rows, features, classes)
KERNEL_SHAPES = [
    (1_000, 50, 2),
    (20_000, 50, 2),
    (50_000, 20, 2),
    (5_000, 500, 2),
    (1_000, 50, 26),
    (20_000, 20, 26),
    (50_000, 20, 26),
    (5_000, 500, 26),
]
DENSE_SHAPES = [
    (1_000, 50, 2),
    (500_000, 50, 2),
    (1_000_000, 20, 2),
    (20_000, 500, 2),
    (1_000, 2_000, 2),
    (1_000, 50, 26),
    (50_000, 50, 26),
]
HINGE_SHAPES = [(1_000, 50, 2), (100_000, 50, 2)]
SPARSE_SHAPES = [(1_000, 50_000, 2), (200_000, 50_000, 2), (20_000, 50_000, 26)]
SCORED_ROWS = 20_000


@lru_cache(maxsize=1)
def table(rows: int, width: int, classes: int) -> tuple[Any, Any]:
    X, y = make_classification(
        rows, width, n_informative=min(30, width // 2), n_classes=classes, random_state=0
    )
    return X / X.std(axis=0), y


@lru_cache(maxsize=1)
def documents(rows: int, width: int, classes: int) -> tuple[Any, Any]:
    """Rows of unit length: 90 words by Zipf's law, and 10 that lean towards the class."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, classes, rows)
    common = (width ** rng.random((rows, 90))).astype(np.int32)
    topical = (500 + 100 * y[:, None] + rng.integers(0, 400, (rows, 10))).astype(np.int32) % width
    where = np.arange(rows, dtype=np.int32).repeat(100), np.hstack([common, topical]).ravel()
    counts = sparse.csr_array((np.ones(100 * rows), where), shape=(rows, width))
    return normalize(counts.sqrt()), y


def kernel_cells(shape: tuple[int, int, int]) -> Iterator[Cell]:
    """The last thousand rows are held out, to measure the error."""
    rows, width, classes = shape
    data = partial(table, rows + 1000, width, classes)
    name = f"{rows:,} × {width}, {classes} classes"
    # scikit-learn is slow here, and not the fastest peer.
    skipped = "scikit-learn" if rows * width > 400_000 and "sklearnex" in KERNEL_MACHINES else None
    peers = [peer for peer in KERNEL_MACHINES if peer != skipped]
    fitted: dict[str, Any] = {}

    def fit(peer: str) -> Any:
        X, y = data()
        fitted[peer] = KERNEL_MACHINES[peer]().fit(X[:rows], y[:rows])
        return fitted[peer]

    def error(model: Any) -> float:
        return 1 - model.score(*(part[rows:] for part in data()))

    def fit_all() -> None:
        for peer in set(peers) - set(fitted):
            fit(peer)

    def score(peer: str) -> Any:
        return fitted[peer].predict(data()[0][: min(rows, SCORED_ROWS)])

    yield Cell(f"RBF SVC fit, {name}", {peer: partial(fit, peer) for peer in peers}, 2, error, data)
    yield Cell(
        f"RBF SVC score, {name}", {peer: partial(score, peer) for peer in peers}, 2, None, fit_all
    )


def linear_cell(make: Any, shape: tuple[int, int, int], loss: str = "squared_hinge") -> Cell:
    def fit(machine: Any) -> Any:
        return machine(loss=loss, random_state=0).fit(*make(*shape))

    def objective(model: Any) -> float:
        X, y = make(*shape)
        margins = model.decision_function(X).reshape(len(y), -1)
        signs = np.where(y[:, None] == model.classes_[-margins.shape[1] :], 1, -1)
        losses = np.maximum(1 - signs * margins, 0) ** (1 if loss == "hinge" else 2)
        return losses.sum() + (np.sum(model.coef_**2) + np.sum(model.intercept_**2)) / 2

    rows, width, classes = shape
    layout = "sparse" if make is documents else "dense"
    name = f"LinearSVC {loss}, {layout} {rows:,} × {width:,}, {classes} classes"
    runs = {peer: partial(fit, machine) for peer, machine in LINEAR_MACHINES.items()}
    return Cell(name, runs, 5, objective, partial(make, *shape))


def cells() -> Iterator[Cell]:
    for shape in KERNEL_SHAPES:
        yield from kernel_cells(shape)
    yield from (linear_cell(table, shape) for shape in DENSE_SHAPES)
    yield from (linear_cell(table, shape, "hinge") for shape in HINGE_SHAPES)
    yield from (linear_cell(documents, shape) for shape in SPARSE_SHAPES)


if __name__ == "__main__":
    harness.main(cells)
