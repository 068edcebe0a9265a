"""On a first run, a second process compiles the other models while this one compiles the booster.

Numba compiles on one core. Reading text and boosting come first in training, and take half of that
time. The two processes share only the cache, so if the other is late or fails, this one compiles
what it lacks.
"""

import atexit
import gc
import subprocess
import sys
from contextlib import suppress


def start() -> None:
    from mato.core import threads

    if threads.cores() > 1:
        # -P keeps the working folder off the import path.
        command = [sys.executable, "-P", "-m", __name__]
        quiet = subprocess.DEVNULL
        with suppress(OSError):
            atexit.register(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet).kill)


def _fit_the_others() -> None:
    """In the order that the first process will want them."""
    import numpy as np
    import polars as pl

    import mato

    rng, rows = np.random.default_rng(0), 200
    words = ["".join(letters) for letters in rng.choice(list("abcdefghij"), (500, 5))]
    numbers = pl.DataFrame(rng.random((rows, 2))).with_columns(y=rng.random(rows) < 0.5)
    mixed = numbers.with_columns(
        level=rng.choice(list("abcdefghij"), rows),
        text=pl.Series(" ".join(each) for each in rng.choice(words, (rows, 20))),
    )
    extra_trees = {"forest.splitter": "random"}  # `extra_trees` itself would boost, to find crosses
    jobs: list[tuple[pl.DataFrame, str, dict[str, str]]] = [
        (numbers, "logistic", {}),
        (mixed, "network", {}),
        (mixed, "forest", extra_trees),
        (mixed, "naive_bayes,linear_svc,logistic", {}),
        (numbers, "forest", extra_trees),
    ]
    for table, models, params in jobs:
        mato.train(table, "y", models=models, param=params, effort="quick", threads=1)


if __name__ == "__main__":
    gc.set_threshold(200_000, 50, 100)  # compiling makes many objects, and little garbage
    _fit_the_others()
