"""Gradient boosting, on synthetic data. `python benchmarks/boosting.py headline` runs a short grid.

Every library makes 100 rounds at a rate of 0.1, on 255 bins, with trees of 31 leaves or, if they
are symmetric, of depth 6. `OMP_NUM_THREADS=1` holds them all to one thread.
"""

from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec

import harness
import lightgbm
import numpy as np
import xgboost
from harness import Cell
from sklearn import ensemble
from sklearn.metrics import log_loss
from trees import problem

import mato
from mato.core import threads

TASKS = {"2 classes": 2, "7 classes": 7, "regression": 0}
SHAPES = [(1_000, 20), (10_000, 50), (10_000, 300), (100_000, 30), (1_000_000, 10), (1_000_000, 30)]
HEADLINE = {(1_000, 20, 0), (10_000, 50, 7), (100_000, 30, 2), (1_000_000, 10, 0)}
HELD_OUT = 50_000
MOST_CELLS = 50_000_000  # rows × columns × classes; beyond it the peers take many minutes


def leaf_wise(kind: str) -> dict:
    name, cores = f"HistGradientBoosting{kind}", threads.count()
    like_the_others = {"max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide"}
    return {
        "mato": getattr(mato, name)(early_stopping=False),
        "LightGBM": getattr(lightgbm, f"LGBM{kind}")(n_jobs=cores, verbose=-1),
        "XGBoost": getattr(xgboost, f"XGB{kind}")(
            learning_rate=0.1, n_jobs=cores, **like_the_others
        ),
        "scikit-learn": getattr(ensemble, name)(early_stopping=False),
    }


def symmetric(kind: str) -> dict:
    """mato's leaves are regularised as CatBoost's are. CatBoost refines each leaf's value in up to
    ten Newton steps by default, which takes longer; here it takes one, as mato does."""
    import catboost

    leaves = {"min_samples_leaf": 1, "l2_regularization": 3.0}
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": threads.count()}
    rounds = {"iterations": 100, "learning_rate": 0.1, "leaf_estimation_iterations": 1}
    ours = getattr(mato, f"HistGradientBoosting{kind}")
    return {
        "mato": ours(symmetric=True, early_stopping=False, **leaves),
        "CatBoost": getattr(catboost, f"CatBoost{kind}")(**rounds, **quiet),
    }


def cells_for(title: str, models: dict, target: float, task: str, rows: int, width: int):
    classes, fitted = TASKS[task], set()
    name = f"{task}, {rows:,} × {width}" + " (headline)" * ((rows, width, classes) in HEADLINE)

    def fit(peer: str):
        fitted.add(peer)
        return models[peer].fit(*problem(rows, width, classes))

    def loss(model) -> float:
        X, y = problem(HELD_OUT, width, classes, 1)
        if classes:
            return log_loss(y, model.predict_proba(X))
        return float(np.sqrt(np.mean((model.predict(X) - y) ** 2)))

    @cache
    def scorer(peer: str):
        model = models[peer] if peer in fitted else fit(peer)
        method = model.predict_proba if classes else model.predict
        return partial(method, thread_count=threads.count()) if peer == "CatBoost" else method

    def score(peer: str, count: int) -> np.ndarray:
        return scorer(peer)(problem(HELD_OUT, width, classes, 1)[0][:count])

    fits = {peer: partial(fit, peer) for peer in models}
    yield Cell(f"{title}, {name}", fits, target, loss, partial(problem, rows, width, classes))
    for label, count in (f"{HELD_OUT:,} rows", HELD_OUT), ("one row", 1):
        calls = {peer: partial(score, peer, count) for peer in models}
        job = f"{title}, score {label}, {name}"
        yield Cell(job, calls, target, prepare=lambda: [score(peer, 1) for peer in models])


def cells() -> Iterator[Cell]:
    for rows, width in SHAPES:
        for task, classes in TASKS.items():
            if rows * width * (classes if classes > 2 else 1) <= MOST_CELLS:
                kind = "Classifier" if classes else "Regressor"
                yield from cells_for("Boosting", leaf_wise(kind), 2, task, rows, width)
                if find_spec("catboost"):  # it has no build for Python 3.15
                    yield from cells_for(
                        "Symmetric boosting", symmetric(kind), 3, task, rows, width
                    )


if __name__ == "__main__":
    harness.main(cells)
