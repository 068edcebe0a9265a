"""XGBoost on a cluster: on all the workers through `xgboost.dask`, or on one alone."""

import asyncio
from concurrent.futures import wait
from dataclasses import replace
from operator import getitem
from typing import Any
from uuid import uuid4

import numpy as np

from mato.core import threads
from mato.core.arrays import Array
from mato.core.errors import MatoError
from mato.core.rows import Block, stacked
from mato.learners.xgboost import fitting
from mato.learners.xgboost.conversion import convert
from mato.learners.xgboost.library import import_xgboost
from mato.workflow.distributed.cluster import PATIENCE, Cluster, Future, is_on_network
from mato.workflow.distributed.rows import ClusterRows
from mato.workflow.train.candidates.base import Candidate, Fit
from mato.workflow.train.candidates.xgboost import MOST_ROUNDS, XGBoost
from mato.workflow.train.sample import Sample

_ROWS_FOR_MEDIANS = 4096  # as in memory
_BYTES_A_BOOSTED_CELL = 80  # of a worker's limit: there are several copies, and other work

_abandoned: set[str] = set()  # on a worker: the boosts that their client has given up


def fit(
    candidate: Candidate,
    rows: ClusterRows,
    classes: int,
    seed: int,
    rounds: float | None,
    tune: Sample | None,
) -> tuple[Fit, float]:
    """For so many `rounds`, or until the tuning rows say stop. Also gives the share of the rows
    that fitted in memory.

    XGBoost's workers listen for each other on every network interface, and no setting changes
    that. So unless Dask's workers are on the network already, one of them boosts alone, which
    needs no socket.
    """
    assert isinstance(candidate, XGBoost)
    cluster = rows.cluster
    while not (workers := cluster.workers()):
        cluster.run(int)  # waits for one
    on_network = [is_on_network(address) for address in workers]
    count = min(len(workers), max(1, rows.count // 100)) if all(on_network) else 1
    room = min(each["memory_limit"] or np.inf for each in workers.values()) / _BYTES_A_BOOSTED_CELL
    share = min(1.0, count * room / (rows.cells + 2 * rows.count))
    bags = rows.bags(count, share / count, seed)
    if count == 1:
        cores = [each["nthreads"] for each in workers.values()]
        # Workers on loopback share one machine, so the one that boosts can use all their cores.
        plan = candidate, classes, seed, rounds, tune, min(cores) if any(on_network) else sum(cores)
        return cluster.run(_boost_alone, bags[0], *plan), share
    # XGBoost ranks the workers by name, and its result depends on which rank has which rows.
    ranked = sorted(workers, key=lambda address: str(workers[address]["name"]))[:count]
    settings = fitting.settings_for(candidate.others, classes, seed)
    del settings["nthread"]  # each worker uses its own
    units = units_of(cluster, bags, classes)
    shards = [cluster.map(_shard, bags, shared=(slice(None), units))]
    if tune:
        every = [slice(k, None, count) for k in range(count)]
        shards.append([cluster.submit(_shard, tune, rows, units) for rows in every])
    arrays = [_as_arrays(cluster, each, ranked) for each in shards]
    most, patience = max(1, round(rounds or MOST_ROUNDS)), candidate.patience if tune else None
    booster = _boost_together(cluster, ranked, arrays, settings, most, patience)
    kept = booster.best_iteration + 1 if tune else most
    record = convert(booster[:kept], sparse_from=len(units.shifts))
    return Fit(fitting.in_own_units(record, units), kept), share


def _boost_alone(
    bag: Block, candidate: Candidate, classes: int, seed: int, rounds: float, tune: Any, cores: int
) -> Fit:
    sample = Sample(bag.X, bag.y, bag.weights, classes, [], seed)
    with threads.limit(cores):
        return candidate.search(sample, tune) if tune else candidate.fit(sample, rounds)


def _boost_together(
    cluster: Cluster,
    workers: list[str],
    arrays: list[Any],
    settings: dict[str, Any],
    rounds: int,
    patience: int | None,
) -> Any:
    """`arrays` holds the training rows, then perhaps the tuning rows."""
    import_xgboost()
    try:
        import xgboost.dask
    except ImportError:
        raise MatoError(
            "XGBoost on a cluster needs Dask's frames: pip install 'dask[dataframe]'."
        ) from None
    name = uuid4().hex

    class Quitter(xgboost.callback.TrainingCallback):
        """Dask cannot stop a task that has begun."""

        def after_iteration(self, *_: Any, **__: Any) -> bool:
            return _is_abandoned(name)

    async def train() -> Any:
        client, tables = cluster.client, list[Any]()
        for X, y, weights in arrays:
            options: dict[str, Any] = {"ref": tables[0]} if tables else {}
            options |= {"weight": weights, "max_bin": settings.get("max_bin")}
            tables.append(await xgboost.dask.DaskQuantileDMatrix(client, X, y, **options))
        return await xgboost.dask.train(
            client,
            settings,
            tables[0],
            rounds,
            evals=[(table, "tune") for table in tables[1:]],
            early_stopping_rounds=patience,
            verbose_eval=False,
            callbacks=[Quitter()],
            # Or a worker whose partner died before they met would never be free again.
            coll_cfg=xgboost.collective.Config(tracker_timeout=PATIENCE, timeout=10 * PATIENCE),
        )

    try:
        return _watched(cluster, train(), workers, name)["booster"]
    except xgboost.core.XGBoostError as error:
        raise MatoError(
            t"XGBoost failed on the cluster, so nothing was written: {str(error).split('\n')[0]}"
        ) from error


def units_of(cluster: Cluster, bags: list[Future], classes: int) -> fitting.Units:
    """As in memory: medians from an even sample of all the rows, and blanks from every row."""
    samples = cluster.map(_even_sample, bags, shared=(_ROWS_FOR_MEDIANS // len(bags) + 1,))
    units = cluster.run(_units, samples, classes)
    has_blanks = cluster.reduce(_has_blanks, bags, merge=np.logical_or)
    return replace(units, medians=np.where(has_blanks, np.nan, units.medians))


def _even_sample(bag: Block, size: int) -> Block:
    rows = np.arange(0, len(bag.X), max(1, len(bag.X) // size))
    return Block(bag.X[rows], bag.y[rows], bag.weights[rows])


def _has_blanks(bag: Block) -> Array:
    return np.isnan(bag.X.dense.min(axis=0, initial=0))


def _units(samples: list[Block], classes: int) -> fitting.Units:
    rows = stacked(samples)
    return fitting.units_of(rows.X, rows.y, rows.weights, classes)


def _shard(held: Block | Sample, rows: slice, units: fitting.Units) -> tuple[Any, Array, Any]:
    y, weights = (held.y[rows] - units.centre) / units.scale, np.asarray(held.weights)[rows]
    return fitting.single_precision(held.X[rows], units.shifts), y, weights


def _form(shard: tuple[Any, ...]) -> list[list[tuple[Any, Any]]]:
    return [[(each.shape, each[:0]) for each in shard]]


def _as_arrays(cluster: Cluster, shards: list[Future], workers: list[str]) -> list[Any]:
    """Features, targets and weights as Dask arrays, with a chunk on each worker."""
    import dask.array as da

    forms, arrays = cluster.reduce(_form, shards), []
    for index in range(3):
        chunks = []
        for shard, form, worker in zip(shards, forms, workers, strict=True):
            placement = {"workers": [worker], "allow_other_workers": True, "pure": False}
            chunk = cluster.client.submit(getitem, shard, index, **placement)
            chunks.append(da.from_delayed(chunk, form[index][0], meta=form[index][1]))  # type: ignore[no-untyped-call]
        arrays.append(da.concatenate(chunks))  # type: ignore[no-untyped-call]
    return arrays


def _watched(cluster: Cluster, training: Any, workers: list[str], name: str) -> Any:
    """XGBoost cannot go on without one of its workers, and would wait for it for ever."""

    async def with_client() -> Any:
        with cluster.client.as_current():  # XGBoost looks for one, even when it is given one
            return await training

    running = asyncio.run_coroutine_threadsafe(with_client(), cluster.client.loop.asyncio_loop)
    try:
        while True:
            is_done = bool(wait([running], timeout=1).done)
            if is_done and not running.exception():
                return running.result()
            if lost := set(workers) - set(cluster.workers()):
                raise MatoError(
                    t"The worker {min(lost)} was lost while XGBoost was using it. Nothing was "
                    t"written; run again."
                )
            if is_done:
                return running.result()
    except BaseException:  # Ctrl-C too
        running.cancel()
        cluster.client.run(_abandon, name, on_error="ignore")
        raise


def _abandon(name: str) -> None:
    _abandoned.add(name)


def _is_abandoned(name: str) -> bool:
    if name in _abandoned:
        raise MatoError("The client has given up.")  # a mere stop would leave the others waiting
    return False
