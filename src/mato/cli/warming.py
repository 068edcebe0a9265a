"""On a first run, a second process compiles the other models while this one compiles the forest.

Numba compiles on one core. Training starts with the trees, which take half of that time. The two
processes share only the cache, so if the other is late or fails, this one compiles what it lacks.
"""

import atexit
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
    """In the order in which training will ask for them."""
    import numpy as np
    from scipy import sparse

    from mato.core.matrix import Matrix
    from mato.core.rows import LocalRows
    from mato.learners.linear.newton import fit_logistic
    from mato.learners.naive_bayes import fit_naive_bayes
    from mato.learners.svm.linear_svc import LinearSVCSettings, fit_linear_svc
    from mato.predictors.trees import Trees

    y = np.array([0, 0, 1, 1], np.int32)
    levels = (sparse.eye_array(4, n, dtype=np.float32) for n in (4, 5000))  # as recipes make
    narrow, wide = (Matrix.beside(np.eye(4), each) for each in levels)
    fit_logistic(LocalRows(Matrix.of(np.eye(4)), y), 2, 1.0)
    first, zero, covers = y[:1], np.zeros(1), np.ones((1, 1), np.float32)
    leaf = Trees(
        "sum", first, first, zero, y[None, :2], zero, covers[0], covers[:0, :0], first, y[:0]
    )
    leaf.margins(narrow)
    leaf.explain(narrow, 0 * y)
    fit_naive_bayes(LocalRows(wide, y), 2).margins(wide)
    fit_linear_svc(wide, y, None, 2, LinearSVCSettings(), 0)
    for X in wide, narrow:
        fit_logistic(LocalRows(X, y), 2, 1.0)


if __name__ == "__main__":
    _fit_the_others()
