import runpy
from pathlib import Path

from polars.testing import assert_frame_equal

import mato
from mato.model.events import source

shop = runpy.run_path(Path(__file__).parents[3] / "examples/make_orders.py")["shop"]
ROLES = {"id": "member_id", "time": "ordered_at", "horizon": "1m"}


def test_a_log_in_parts_gives_the_same_model_and_list(client, tmp_path, monkeypatch):
    orders, members = shop(200, seed=3)
    paths = [tmp_path / f"orders-{index}.csv" for index in range(3)]
    for path, rows in zip(paths, (orders[:900], orders[:0], orders[900:]), strict=True):
        rows.write_csv(path)
    here = mato.train(paths, "amount", master=members, **ROLES)
    listed = here.predict(paths, master=members)
    monkeypatch.setattr(source, "ROWS_A_PART", 500)
    assert_frame_equal(here.predict(paths, master=members), listed, check_exact=True)
    there = mato.train(paths, "amount", master=members, client=client, **ROLES)
    assert there.backtests == here.backtests
    found = mato.predict(there, paths, master=members, client=client)
    assert_frame_equal(found, listed, check_exact=True)
    early = {"as_of": "2024-01-03", **ROLES}  # some parts are then empty
    assert_frame_equal(mato.features(paths, client=client, **early), mato.features(paths, **early))
