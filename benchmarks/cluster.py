"""On two local Dask workers, with synthetic data: logistic regression beside dask-ml's, and
`train` on four times the workers' memory, which needs some 25 GB of free temporary disk."""

import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import harness
import numpy as np
import polars as pl
from dask_ml.linear_model import LogisticRegression
from distributed import wait

import mato
from mato.core.matrix import Matrix
from mato.learners.linear.newton import fit_logistic
from mato.workflow.distributed.cluster import Cluster, local_client
from mato.workflow.distributed.rows import ClusterRows, HeldBlock

WORKERS = 2
WIDTH = 40
TRUTH = np.random.default_rng(0).normal(0, 0.3, WIDTH)
BEYOND = "beyond memory"


def synthetic(part: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng([1, part])
    X = random.normal(size=(rows, WIDTH)) + 0.5 * random.normal(size=(rows, 1))
    return X, (X @ TRUTH - 1 + random.logistic(size=rows) > 0).astype(np.int32)


def _block(part: int, rows: int) -> HeldBlock:
    X, y = synthetic(part, rows)
    return HeldBlock.of(Matrix.of(X), y, np.ones(rows), part * rows)


def _chunk(part: int, rows: int, index: int) -> np.ndarray:
    return synthetic(part, rows)[index].astype(np.float64)


def _log_loss(block: HeldBlock, weights: np.ndarray, intercept: float) -> float:
    margins = block.X.dense @ weights + intercept
    return float(np.logaddexp(0, np.where(block.y, -margins, margins)).sum())


def cells(parts: int = 16, rows: int = 125_000) -> Iterator[harness.Cell]:
    """Both sides start from the same rows, already in the workers' memory, and have C = 1."""
    with local_client(WORKERS) as client, dask.config.set(scheduler=client), client.as_current():
        cluster = Cluster(client)
        held = ClusterRows(cluster, cluster.map(_block, range(parts), shared=(rows,)))

        def array(index: int, shape: tuple[int, ...]) -> Any:
            chunks = (dask.delayed(_chunk)(part, rows, index) for part in range(parts))
            return da.concatenate([da.from_delayed(each, shape, float) for each in chunks])

        X, y = dask.persist(array(0, (rows, WIDTH)), array(1, (rows,)))
        wait([X, y])

        def ours() -> tuple[np.ndarray, float]:
            record = fit_logistic(held, 2, 1.0).record
            return record.weights[:, 0], float(record.intercept_at_zero[0])

        def theirs(solver: str) -> tuple[np.ndarray, float]:
            model = LogisticRegression(solver=solver, C=1.0).fit(X, y)
            return model.coef_, float(model.intercept_)

        solvers = ("lbfgs", "newton")  # its default, admm, takes many times as long
        yield harness.Cell(
            f"Logistic regression on a cluster, {held.count:,} × {WIDTH}",
            {"mato": ours} | {f"dask-ml {name}": partial(theirs, name) for name in solvers},
            target=2,
            quality=lambda fit: held.reduce(_log_loss, *fit) / held.count,
        )


def beyond_memory(limit: int = 10**9, times: float = 4, rows: int = 200_000) -> str:
    """`limit` is each worker's, and the data's size is that of its values as float64."""
    parts = max(2, int(np.ceil(times * WORKERS * limit / (8 * WIDTH * rows))))
    with tempfile.TemporaryDirectory() as folder, local_client(WORKERS, limit) as client:
        least = 0.0
        for part in range(parts):
            X, y = synthetic(part, rows)
            frame = pl.DataFrame(X, [f"x{j}" for j in range(WIDTH)], orient="row")
            frame.with_columns(y=y).write_parquet(
                Path(folder, f"{part:04}.parquet"), compression="lz4", row_group_size=50_000
            )
            least += np.logaddexp(0, (1 - 2 * y) * (X @ TRUTH - 1)).mean() / parts
        workers, start = set(Cluster(client).workers()), time.perf_counter()
        model = mato.train(f"{folder}/*.parquet", "y", models="logistic", client=client)
        seconds, lost = time.perf_counter() - start, workers - set(Cluster(client).workers())
    return (
        f"train, {parts * rows:,} × {WIDTH} ({8e-9 * WIDTH * parts * rows:.1f} GB) on {WORKERS} "
        f"workers of {limit / 1e9:g} GB: {seconds:.0f} s, {len(lost)} workers lost, held-out log "
        f"loss {model.scores['log_loss'].value:.4f} (the true weights: {least:.4f})"
    )


if __name__ == "__main__":
    harness.main(cells)
    if not sys.argv[1:] or any(word in BEYOND for word in sys.argv[1:]):
        print(f"\n{beyond_memory()}")
