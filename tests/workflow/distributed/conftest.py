"""A real scheduler and two worker processes on loopback, and synthetic parts for them."""

import numpy as np
import polars as pl
import pytest

from mato.workflow.distributed.cluster import Cluster, local_client


@pytest.fixture(scope="package")
def client():
    pytest.importorskip("distributed")
    with local_client(workers=2) as started:
        yield started


@pytest.fixture
def cluster(client):
    client.wait_for_workers(2, timeout=60)
    return Cluster(client)


@pytest.fixture(scope="package")
def people():
    random, rows = np.random.default_rng(0), 3000
    age, spend = random.normal(40, 10, rows), 1e6 + random.lognormal(0, 1, rows)
    town, plan = random.integers(0, 30, rows), random.integers(0, 2, rows)
    margin = (age - 40) / 8 + random.normal(0, 1, 30)[town] + plan - 0.5
    gone = margin + random.logistic(size=rows) > 0
    words = np.array(["late", "bill", "slow", "help", "fine", "good", "fast", "解約したい"])
    picks = np.where(
        random.random((rows, 3)) < 0.2, 4 * gone[:, None], random.integers(0, 8, (rows, 3))
    )
    return pl.DataFrame(
        {
            "id": [f"C{row:05}" for row in range(rows)],
            "age": np.where(random.random(rows) < 0.1, np.nan, age),
            "spend": spend,
            "town": [f"town {each:02}" for each in town],
            "plan": np.array(["basic", "gold"])[plan],
            "note": [" ".join(each) for each in words[picks]],
            "trust": random.uniform(0.5, 2, rows),
            "gone": np.where(gone, "yes", "no"),
            "grade": np.array(list("abc"))[np.digitize(margin + random.normal(size=rows), [-1, 1])],
            "value": 3 * margin + random.normal(size=rows),
        }
    ).fill_nan(None)


@pytest.fixture
def parts(tmp_path):
    """Write a frame as files, and give the wildcard for them."""

    def write(frame, ending="parquet", count=4):
        for number, part in enumerate(frame.iter_slices(-(-frame.height // count))):
            getattr(part, f"write_{ending}")(tmp_path / f"part-{number:02}.{ending}")
        return str(tmp_path / f"part-*.{ending}")

    return write


@pytest.fixture
def small_pieces(cluster):
    """The workers cut files every 20 kB."""

    def cut_every(size):
        from mato.table import pieces

        before, pieces.PIECE_BYTES = pieces.PIECE_BYTES, size
        return before

    usual = min(cluster.client.run(cut_every, 20_000).values())
    yield
    cluster.client.run(cut_every, usual)
