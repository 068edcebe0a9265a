"""`train` on tables of unusual shapes, beside five folds of a default LightGBM. All are synthetic.

`python benchmarks/shapes.py wide` runs one table. `--cpu` counts CPU time on one thread, which
other work on the machine disturbs less.
"""

import logging
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import short
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.model_selection import KFold, cross_val_predict

import mato

# Rows, columns, classes (0 for a number with no noise), and the most times LightGBM's to take.
SHAPES = {
    "wide": (225, 4000, 2, "2×"),
    "classes": (6000, 20, 300, ""),
    "noise-free": (30_000, 30, 0, "8×"),
}
HEADER = "| Table | `train` | LightGBM | Ratio | Target | Model file |\n|---|---|---|---|---|---|"


def table(rows: int, columns: int, classes: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)).round(4)
    y = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + X[:, 4:10].sum(axis=1) / 2
    if classes == 2:
        y = np.where(y + rng.logistic(size=rows) > 0, "yes", "no")
    elif classes:
        codes = rng.integers(classes, size=rows)
        X += rng.normal(size=(classes, columns))[codes]
        y = np.char.add("class ", codes.astype(str))
    return pl.DataFrame(X).with_columns(y=y)


def row(name: str, on_one_thread: bool) -> str:
    rows, columns, classes, target = SHAPES[name]
    data = table(rows, columns, classes)
    clock, threads = (time.process_time, 1) if on_one_thread else (time.perf_counter, None)
    mato.train(table(300, 10, min(classes, 3)), "y")  # loads the kernels
    start = clock()
    model = mato.train(data, "y", threads=threads)
    ours, start = clock() - start, clock()
    peer = (LGBMClassifier if classes else LGBMRegressor)(n_jobs=threads, verbose=-1)
    folds = KFold(5, shuffle=True, random_state=0)
    cross_val_predict(peer, data.drop("y").to_numpy(), data["y"].to_numpy(), cv=folds)
    theirs = clock() - start
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.mato"))
        size = f"{path.stat().st_size / 1e6:.1f} MB"
    shape = f"{rows:,} × {columns:,}, {f'{classes} classes' if classes else 'no noise'}"
    return (
        f"| {shape} | {short(ours)} | {short(theirs)} | {ours / theirs:.2g}× | {target} | {size} |"
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print(HEADER)
    for name in [word for word in sys.argv[1:] if word != "--cpu"] or SHAPES:
        print(row(name, "--cpu" in sys.argv), flush=True)
