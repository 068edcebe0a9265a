"""Forests and boosted trees on a cluster."""

import asyncio
from concurrent.futures import wait
from dataclasses import dataclass, replace
from operator import getitem
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from msgspec import structs

from mato.core import threads
from mato.core.arrays import Array
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.core.rows import Block, stacked
from mato.learners.xgboost import fitting
from mato.learners.xgboost.conversion import convert
from mato.predictors.trees import Trees
from mato.workflow.distributed.cluster import PATIENCE, Cluster, Future, is_on_network
from mato.workflow.distributed.rows import ClusterRows
from mato.workflow.train.candidates.base import Candidate, Learned
from mato.workflow.train.candidates.models import Boosting
from mato.workflow.train.sample import Sample

GROVES = 10
GROVE_CELLS = 1 << 22
_TREES = 100
_ROWS_FOR_MEDIANS = 4096  # as in memory
_BYTES_A_BOOSTED_CELL = 80  # of a worker's limit: there are several copies, and other work

_abandoned: set[str] = set()  # on a worker: the boosts that their client has given up


class Grower(NamedTuple):
    candidate: Candidate
    classes: int
    seed: int

    def sample(self, bag: Block) -> Sample:
        return Sample(bag.X, bag.y, bag.weights, self.classes, [], self.seed)


def sampled(candidate: Candidate, rows: int) -> Notice:
    name = candidate.name
    if candidate.family == "forest":
        en = f"Each tree of the forest grew on about {rows:,} rows, drawn from all the parts."
        ja = f"フォレストの各木は、全体から無作為に選んだ約 {rows:,} 行で学習しました。"
    else:
        en = f"{name} learned from a random {rows:,} rows: all that the workers' memory holds."
        ja = f"{name} は、ワーカーのメモリに収まる約 {rows:,} 行を無作為に選んで学習しました。"
    return Notice(en, ja, "sampled_trees")


def grow_forest(grower: Grower, rows: ClusterRows) -> tuple[Learned, float]:
    """Groves of a few trees, each grove on its own draw of rows; and the share that one draws."""
    candidate, cluster = grower.candidate, rows.cluster
    trees = int(candidate.params.get("n_estimators", _TREES))
    sizes = [span.stop - span.start for span in threads.spans(trees, -(-trees // GROVES))]
    share = min(1.0, GROVE_CELLS / (rows.cells + 2 * rows.count))
    bags = rows.bags(len(sizes) if share < 1 else 1, share, grower.seed)
    seeds = np.random.SeedSequence(grower.seed).generate_state(len(sizes)).tolist()
    groves = cluster.map(_grove, (bags * len(sizes))[: len(sizes)], sizes, seeds, shared=(grower,))
    return cluster.result(cluster.merged(groves, _joined)), share


def _grove(bag: Block, trees: int, seed: int, grower: Grower) -> Learned:
    candidate, sample = grower.candidate, grower._replace(seed=seed).sample(bag)
    candidate = replace(candidate, params={**candidate.params, "n_estimators": trees})
    return candidate.fit(sample, candidate.fixed(sample) or 1)


def _joined(left: Learned, right: Learned) -> Learned:
    """Neither splits by sets of levels, so only roots and mixed leaves need renumbering."""
    first, second = left.record, right.record
    assert isinstance(first, Trees) and isinstance(second, Trees)
    is_mixed = (second.links[:, 0] == 0) & (second.values >= second.outputs)
    moved = structs.replace(
        second,
        roots=second.roots + np.int32(len(first.values)),
        values=second.values + is_mixed * len(first.mixtures),
    )
    names = "roots", "feeds", "links", "values", "covers", "mixtures"
    arrays = {name: np.concatenate([getattr(first, name), getattr(moved, name)]) for name in names}
    return left._replace(record=structs.replace(first, **arrays))


def boost(
    grower: Grower, rows: ClusterRows, rounds: float | None, tune: Future
) -> tuple[Learned, float]:
    """With no `rounds`, stop on the tuning rows. Also gives the share of the rows that fitted.

    XGBoost's workers listen for each other on every network interface, and no setting changes
    that. So unless Dask's workers are on the network already, one of them boosts alone, which
    needs no socket.
    """
    cluster = rows.cluster
    while not (workers := cluster.workers()):
        cluster.run(int)  # waits for one
    on_network = [is_on_network(address) for address in workers]
    count = min(len(workers), max(1, rows.count // 100)) if all(on_network) else 1
    room = min(each["memory_limit"] or np.inf for each in workers.values()) / _BYTES_A_BOOSTED_CELL
    share = min(1.0, count * room / (rows.cells + 2 * rows.count))
    bags = rows.bags(count, share / count, grower.seed)
    if count == 1:
        cores = [each["nthreads"] for each in workers.values()]
        held = [bags[0], tune] if rounds is None else [bags[0]]
        # Workers on loopback share one machine, so the one that boosts can use all their cores.
        plan = grower, rounds, min(cores) if any(on_network) else sum(cores)
        return cluster.run(_boost_alone, held, *plan), share
    own = grower.candidate
    # XGBoost ranks the workers by name, and its result depends on which rank has which rows.
    ranked = sorted(workers, key=lambda address: str(workers[address]["name"]))[:count]
    together = _Together(own.family, own.style, own.params, cluster, ranked, bags, tune)
    outline: Any = Sample(None, np.empty(0), None, grower.classes, [], grower.seed)  # type: ignore[arg-type]
    if rounds is None:
        return together.search(outline, outline), share
    return together.fit(outline, rounds), share


def _boost_alone(held: list[Any], grower: Grower, rounds: float | None, cores: int) -> Learned:
    sample, candidate = grower.sample(held[0]), grower.candidate
    with threads.limit(cores):
        return (
            candidate.search(sample, held[1]) if rounds is None else candidate.fit(sample, rounds)
        )


@dataclass(frozen=True)
class _Together(Boosting):
    """The same candidate, through `xgboost.dask`, with a bag of rows on each worker."""

    cluster: Cluster = None  # type: ignore[assignment]
    workers: list[str] = None  # type: ignore[assignment]
    bags: list[Future] = None  # type: ignore[assignment]
    tune: Future = None

    def boost(self, sample: Sample, **plan: Any) -> Learned:
        try:
            import xgboost.dask
        except ImportError:
            raise MatoError(
                "XGBoost on a cluster needs Dask's frames: pip install 'dask[dataframe]'."
            ) from None
        cluster, stops = self.cluster, "stop_on" in plan
        settings = fitting.settings_for(self.others, sample.classes, sample.seed)
        del settings["nthread"]  # each worker uses its own
        units = units_of(cluster, self.bags, sample.classes)
        workers, count = self.workers, len(self.bags)
        shards = [cluster.map(_shard, self.bags, shared=(slice(None), units))]
        if stops:
            every = [slice(k, None, count) for k in range(count)]
            shards.append(cluster.map(_shard, [self.tune] * count, every, shared=(units,)))
        arrays = [_as_arrays(cluster, each, workers) for each in shards]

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
                plan["rounds"],
                evals=[(table, "tune") for table in tables[1:]],
                early_stopping_rounds=plan["patience"] if stops else None,
                verbose_eval=False,
                callbacks=[Quitter()],
                # Or a worker whose partner died before they met would never be free again.
                coll_cfg=xgboost.collective.Config(tracker_timeout=PATIENCE, timeout=10 * PATIENCE),
            )

        try:
            booster = _watched(cluster, train(), workers, name)["booster"]
        except xgboost.core.XGBoostError as error:
            raise MatoError(
                f"XGBoost failed on the cluster, so nothing was written: {error}".splitlines()[0]
            ) from error
        kept = booster.best_iteration + 1 if stops else plan["rounds"]
        record = convert(booster[:kept], sparse_from=len(units.shifts))
        return Learned(fitting.in_own_units(record, units), kept)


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
                    f"The worker {min(lost)} was lost while XGBoost was using it. Nothing was "
                    "written; run again."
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
