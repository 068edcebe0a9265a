import runpy
from pathlib import Path

import pytest

import mato

ROLES = {"id": "member_id", "time": "ordered_at", "horizon": "1m"}


@pytest.fixture(scope="session")
def shop():
    """Makes a synthetic log and master: shop(count, seed, end)."""
    return runpy.run_path(Path(__file__).parents[3] / "examples/make_orders.py")["shop"]


@pytest.fixture(scope="session")
def files(shop):
    return shop(300, seed=2)


@pytest.fixture(scope="session")
def train():
    """`mato.train` or `mato.features`, with the synthetic shop's columns."""
    return lambda log, *target, call=None, **options: (call or mato.train)(
        log, *target, **ROLES | options
    )


@pytest.fixture(scope="session")
def models(files, train):
    """One for each question, as of 1 May."""
    orders, members = files
    return {
        target: train(orders, target, master=members, as_of="2025-05-01")
        for target in (None, "amount", "cancelled_on")
    }
