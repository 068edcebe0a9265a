"""Decision trees, forests and extra trees, on synthetic data. `--memory` compares fitted sizes."""

import sys
from collections.abc import Iterator
from functools import cache, lru_cache, partial

import harness
import numpy as np
from harness import Cell

TASKS = {"2 classes": 2, "26 classes": 26, "regression": 0}
# Rows, columns, and trees for each task. Large forests are cut short, or peers would take hours.
SHAPES = [
    (1_000, 10, (100, 100, 100)),
    (10_000, 500, (100, 20, 4)),
    (100_000, 50, (100, 20, 10)),
    (1_000_000, 10, (10, 10, 4)),
]
HELD_OUT = 100_000


@lru_cache(maxsize=2)
def problem(rows: int, width: int, classes: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Ten columns matter at most, two of them through their product."""
    rng, useful = np.random.default_rng(seed), min(width, 10)
    X = rng.standard_normal((rows, width), dtype=np.float32)
    mixing = np.random.default_rng(99).normal(size=(useful, classes if classes > 2 else 1))
    signal = X[:, :useful] @ mixing + 0.5 * rng.normal(size=(rows, mixing.shape[1]))
    signal[:, 0] += 2 * X[:, 0] * X[:, 1]
    if classes > 2:
        return X, signal.argmax(axis=1)
    return X, (signal[:, 0] > 0).astype(int) if classes else signal[:, 0]


def forests(classes: int, trees: int, family: str = "RandomForest") -> dict:
    name = family + ("Classifier" if classes else "Regressor")
    options = {"n_estimators": trees, "random_state": 0, "n_jobs": -1}
    return {peer: kind(**options) for peer, kind in harness.both_kinds(name, "ensemble").items()}


def single_trees(classes: int) -> dict:
    name = "DecisionTreeClassifier" if classes else "DecisionTreeRegressor"
    return {peer: kind(random_state=0) for peer, kind in harness.both_kinds(name, "tree").items()}


def cells_for(task: str, rows: int, width: int, trees: int) -> Iterator[Cell]:
    classes, name = TASKS[task], f"{task}, {rows:,} × {width}"
    models = forests(classes, trees)
    if rows >= 100_000 and "sklearnex" in models:
        del models[
            "scikit-learn"
        ]  # it takes minutes here, and is the slower at fitting and scoring

    def fit(model):
        return model.fit(*problem(rows, width, classes))

    def loss(model) -> float:
        X, y = problem(HELD_OUT, width, classes, 1)
        guesses = model.predict(X)
        return float(np.mean(guesses != y) if classes else np.sqrt(np.mean((guesses - y) ** 2)))

    def fitting(models: dict) -> dict:
        return {peer: partial(fit, model) for peer, model in models.items()}

    @cache
    def scorer(peer: str):
        model = models[peer] if hasattr(models[peer], "n_features_in_") else fit(models[peer])
        return model.predict_proba if classes else model.predict

    def scoring(count: int) -> dict:
        def score(peer: str) -> np.ndarray:
            return scorer(peer)(problem(HELD_OUT, width, classes, 1)[0][:count])

        return {peer: partial(score, peer) for peer in models}

    rows_made = partial(problem, rows, width, classes)
    yield Cell(f"Tree, {name}", fitting(single_trees(classes)), 5, loss, rows_made)
    yield Cell(f"Forest of {trees}, {name}", fitting(models), 3, loss, rows_made)
    extra = forests(classes, trees, "ExtraTrees")
    yield Cell(f"{trees} extra trees, {name}", fitting(extra), 2, loss, rows_made)
    for label, count, target in (f"{HELD_OUT:,} rows", HELD_OUT, 3), ("one row", 1, 2):
        job = f"Forest of {trees}, score {label}, {name}"
        yield Cell(
            job, scoring(count), target, prepare=lambda: [call() for call in scoring(1).values()]
        )


def cells() -> Iterator[Cell]:
    for rows, width, sizes in SHAPES:
        for task, trees in zip(TASKS, sizes, strict=True):
            yield from cells_for(task, rows, width, trees)


def memory(rows: int = 20_000, width: int = 20, trees: int = 10) -> None:
    print("| Forest | mato | scikit-learn | Ratio | Target |\n" + "|---" * 5 + "|")
    for task, classes in TASKS.items():
        models, training = forests(classes, trees), problem(rows, width, classes)
        ours = models["mato"].fit(*training).record_.nbytes
        states = [each.tree_.__getstate__() for each in models["scikit-learn"].fit(*training)]
        theirs = sum(state["nodes"].nbytes + state["values"].nbytes for state in states)
        print(
            f"| {task} | {ours / 1e6:.3g} MB | {theirs / 1e6:.3g} MB | {theirs / ours:.1f}× | 3× |"
        )


if __name__ == "__main__":
    if "--memory" in sys.argv:
        memory()
    else:
        harness.main(cells)
