import os
import runpy
import signal
from pathlib import Path

import pytest

import mato
from mato.cli.main import main


@pytest.fixture(scope="session")
def data():
    """The folder of public data files, which the repository does not hold."""
    if not os.environ.get("MATO_DATA"):
        pytest.skip("MATO_DATA is not set")
    return Path(os.environ["MATO_DATA"]).resolve()


ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_interrupts():
    """A shell starts a background job with SIGINT ignored, and Python then leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def customers():
    """Makes synthetic customers: customers(count, seed, first=1)."""
    return runpy.run_path(ROOT / "examples/make_customers.py")["customers"]


@pytest.fixture(scope="session")
def churn(customers):
    """A default model of synthetic customers: a blend, over every kind of column."""
    return mato.train(customers(500, seed=1), "churned")


@pytest.fixture
def told(caplog):
    """The notices logged so far, by code."""

    def by_code():
        return {r.notice.code: r.notice for r in caplog.records if hasattr(r, "notice")}

    return by_code


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Runs `mato` in a scratch folder, and returns what it printed to stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*words, exits=0):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, words)))
        printed = capfd.readouterr()
        assert (stop.value.code or 0) == exits, printed.err
        return printed

    return run
