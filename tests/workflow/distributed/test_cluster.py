import asyncio
import os
import signal
import socket
import sys
from contextlib import nullcontext

import numpy as np
import pytest

import mato
from mato.core import progress
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.core.rows import Block
from mato.workflow.distributed import cluster as clustering
from mato.workflow.distributed import xgboost as boosting
from mato.workflow.distributed.cluster import Cluster, connect, is_on_network, local_client

psutil = pytest.importorskip("psutil")  # Dask depends on it


def kill_one(client):
    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)


def test_a_killed_worker_gives_the_same_file(cluster, people, parts, tmp_path):
    client, files = cluster.client, parts(people.sort("gone"))
    options = {"columns": "age,town", "models": "logistic,forest", "param": {"C": 1}}
    mato.train(files, "gone", client=client, **options).save(tmp_path / "calm.mato")
    before = set(client.run(os.getpid).values())
    with progress.watching(
        lambda stage, done, total: (
            (stage, done) == ("Training", 1) != (stage, total) and kill_one(client)
        )
    ):
        mato.train(files, "gone", client=client, **options).save(tmp_path / "shaken.mato")
    assert set(client.run(os.getpid).values()) != before
    assert (tmp_path / "calm.mato").read_bytes() == (tmp_path / "shaken.mato").read_bytes()


@pytest.fixture
def no_tracker(monkeypatch):
    """XGBoost's own distributed training listens on every interface, so no test may start it."""
    xgboost_dask = pytest.importorskip("xgboost.dask")
    monkeypatch.setattr(xgboost_dask, "train", lambda *_, **__: pytest.fail("it would listen"))
    return xgboost_dask


@pytest.mark.parametrize(
    "address",
    [
        *("tcp://127.0.0.1:1", "tls://127.8.0.2:1", "tcp://[::1]:1", "ws://localhost:1"),
        *("tcp://[::ffff:127.0.0.1]:1", "inproc://192.0.2.1/77/1", "unix:///tmp/worker"),
    ],
)
def test_addresses_that_keep_to_one_machine(address):
    assert not is_on_network(address)


def test_addresses_on_a_network():
    assert all(map(is_on_network, ["tcp://192.0.2.1:1", "tls://node:1", "tcp://[2001:db8::1]:1"]))


def test_a_users_cluster_on_loopback_boosts_on_one_worker(cluster, people, parts, no_tracker):
    options = {"models": "xgboost", "param": {"n_estimators": 5}, "columns": "age"}
    model = mato.train(parts(people), "gone", scheduler=cluster.client.scheduler.address, **options)
    assert model.scores["roc_auc"].value > 0.6
    me = psutil.Process()
    sockets = [c for process in [me, *me.children(True)] for c in process.net_connections()]
    assert {c.laddr.ip for c in sockets if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_workers_on_a_network_share_the_rows(cluster, people, parts, no_tracker, monkeypatch):
    """All of mato's part runs. One local booster stands in for XGBoost's workers."""
    import xgboost

    chunks = []

    async def table(client, X, y, weight, **_):
        chunks.append(X.chunks[0])
        X, y, weight = await client.gather(client.compute([X, y, weight]), asynchronous=True)
        return xgboost.DMatrix(X, y, weight=weight)

    async def train(client, *arguments, coll_cfg, **options):
        return {"booster": xgboost.train(*arguments, **options)}

    monkeypatch.setattr(boosting, "is_on_network", lambda _: True)
    monkeypatch.setattr(no_tracker, "DaskQuantileDMatrix", table)
    monkeypatch.setattr(no_tracker, "train", train)
    options = {"models": "xgboost", "columns": "age,town,plan", "client": cluster.client}
    assert mato.train(parts(people.sort("value")), "value", **options).scores["r2"].value > 0.8
    assert (len(chunks[-1]), sum(chunks[-1])) == (2, len(people))


def test_xgboosts_medians_and_blanks_come_from_every_worker(cluster):
    X = np.column_stack([np.arange(9003.0), np.arange(9003.0)])
    X[-2, 1] = np.nan
    bags = [Block(Matrix.beside(x, None), x[:, 0], np.ones(len(x))) for x in np.split(X, 3)]
    units = boosting.units_of(cluster, cluster.client.scatter(bags, hash=False), classes=0)
    np.testing.assert_allclose(units.medians, [4501, np.nan], atol=3)
    assert units.centre == pytest.approx(4501, abs=3)


def test_a_worker_lost_under_xgboost_gives_an_error(cluster):
    workers = list(cluster.workers())
    kill_one(cluster.client)
    with pytest.raises(MatoError, match="was lost while XGBoost"):
        boosting._watched(cluster, asyncio.sleep(600), workers, "waits for ever")


def test_a_local_cluster_keeps_to_loopback_and_goes_away(people, parts, monkeypatch, no_tracker):
    me, environment = psutil.Process(), dict(os.environ)
    others = {child.pid for child in me.children(recursive=True)}
    ours = {each.laddr for each in me.net_connections()}
    with connect("local") as cluster:
        options = {"models": "xgboost", "param": {"n_estimators": 5}, "columns": "age"}
        monkeypatch.setattr("mato.workflow.train.command.connect", lambda *_: nullcontext(cluster))
        model = mato.train(parts(people), "gone", scheduler="local", **options)
        workers = list(cluster.client.run(os.getpid).values())
        sockets = [c for pid in [me.pid, *workers] for c in psutil.Process(pid).net_connections()]
        assert {each.laddr.ip for each in sockets if each.laddr not in ours} == {"127.0.0.1"}
        assert not set(workers) & others
    assert model.scores["roc_auc"].value > 0.6
    assert not any(map(psutil.pid_exists, workers))
    assert os.environ.get("OMP_NUM_THREADS") == environment.get("OMP_NUM_THREADS")


def test_a_cluster_with_no_worker_gives_an_error(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(clustering, "PATIENCE", 1)
    places = {"host": "127.0.0.1", "dashboard_address": None}
    pages = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=0, scheduler_kwargs=pages, **places) as empty,
        distributed.Client(empty, set_as_default=False) as client,
        pytest.raises(MatoError, match="no worker"),
    ):
        Cluster(client).run(int)


def test_bad_addresses():
    dask = pytest.importorskip("dask")
    with pytest.raises(MatoError, match="names no port"), connect("locl"):
        pass
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        deaf.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(MatoError, match="Cannot reach"), connect(address):
            pass


def test_without_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MatoError, match=r"needs Dask"):
        mato.train("any.csv", "y", scheduler="local")


def test_workers_that_spill_everything_give_the_same_model(cluster, people, parts):
    import dask

    files = parts(people)
    options = {"columns": "age,town,note", "kind": {"note": "text"}, "models": "naive_bayes"}
    expected = mato.train(files, "gone", client=cluster.client, **options)
    with dask.config.set({"distributed.worker.memory.target": 1e-6}), local_client(2) as tight:
        model = mato.train(files, "gone", client=tight, **options)
        spilled = tight.run(lambda dask_worker: dict(dask_worker.data.cumulative_metrics))
    assert all(metrics["disk-read", "bytes"] > 0 for metrics in spilled.values())
    assert model.predict(people).equals(expected.predict(people))
