import os
import signal
import socket
import sys
from contextlib import nullcontext

import pytest

import mato
from mato.cli.main import main
from mato.core import progress
from mato.core.errors import MatoError
from mato.workflow.distributed import cluster as clustering
from mato.workflow.distributed import trees
from mato.workflow.distributed.cluster import Cluster, connect, local_client

psutil = pytest.importorskip("psutil")  # Dask depends on it


def kill_one(client):
    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)


def test_a_killed_worker_gives_the_same_file(cluster, people, parts, tmp_path):
    client, files = cluster.client, parts(people.sort("gone"))
    options = {"columns": "age,town", "models": "logistic,forest", "param": {"C": 1}}
    mato.train(files, "gone", client=client, **options).save(tmp_path / "calm.mato")
    before = set(client.run(os.getpid).values())
    with progress.watching(lambda stage, done, total: (done, total) == (1, 4) and kill_one(client)):
        mato.train(files, "gone", client=client, **options).save(tmp_path / "shaken.mato")
    assert set(client.run(os.getpid).values()) != before
    assert (tmp_path / "calm.mato").read_bytes() == (tmp_path / "shaken.mato").read_bytes()


@pytest.mark.parametrize("seconds", [0, 3], ids=["as it starts", "as it runs"])
def test_a_worker_killed_under_xgboost_gives_an_error_and_no_file(
    cluster, people, parts, tmp_path, monkeypatch, capsys, seconds
):
    client, waiting, waits = cluster.client, trees.wait, []

    def killing(*arguments, **options):
        waits.append(None)
        if len(waits) == seconds + 1:
            kill_one(client)
        return waiting(*arguments, **options)

    client.run(exec, "import xgboost.dask", {})
    monkeypatch.setattr(trees, "wait", killing)
    monkeypatch.setattr(trees, "PATIENCE", 5)
    command = ["train", parts(people), "--target", "gone", "--columns", "age,town"]
    command += ["--models", "xgboost", "--param", "n_estimators=1000000"]
    with pytest.raises(SystemExit, match="2"):
        main([*command, "--scheduler", client.scheduler.address, "-o", str(tmp_path / "m.mato")])
    assert "othing was written" in capsys.readouterr().err
    assert [path for path in tmp_path.iterdir() if path.suffix != ".parquet"] == []
    for worker in cluster.workers():  # none is left waiting for the dead one
        assert client.submit(int, workers=[worker], pure=False).result(timeout=30) == 0


def test_a_local_cluster_keeps_to_loopback_and_goes_away(people, parts, monkeypatch):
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
