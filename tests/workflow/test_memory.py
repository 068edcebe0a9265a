import subprocess
import sys

import polars as pl
import pytest

import mato
from mato.core.errors import MatoError
from mato.workflow import memory


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Make up control groups: the lines of the process's own file, and each limit's file."""

    def make(own, limits):
        for name, text in {"own": own, **limits}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
        monkeypatch.setattr(memory, "_CGROUPS", tmp_path)

    return make


def test_the_tightest_control_group_counts(container):
    container("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 5000, "memory.max": 9000})
    assert memory.limit() == 5000
    container("3:cpu:/\n2:memory:/elsewhere", {"memory/memory.limit_in_bytes": 7000})
    assert memory.limit() == 7000


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_too_much_data_is_refused_unread(container, tmp_path, monkeypatch, ending):
    frame = pl.DataFrame({"x": range(50_000), "y": 1})
    for name in "ab":
        getattr(frame, f"write_{ending}")(tmp_path / f"{name}.{ending}")
    assert 2.4e6 <= memory.needed_for(tmp_path / f"a.{ending}") < 3e6
    container("0::/", {"memory.max": 4_000_000})
    memory.check_fits(tmp_path / f"a.{ending}")
    monkeypatch.setattr("mato.table.source.load", None)
    for fit in (lambda files: mato.train(files, "y"), mato.pca, mato.cluster):
        with pytest.raises(MatoError, match=r"there is 4 MB\. Add --scheduler local"):
            fit(str(tmp_path / f"*.{ending}"))


def test_a_damaged_file_is_left_to_the_reader(tmp_path):
    (tmp_path / "cut.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(MatoError, match="not a whole Parquet file"):
        mato.train(tmp_path / "cut.parquet", "y")


def test_ulimit_counts_in_commands_that_have_no_cluster(tmp_path, monkeypatch):
    pl.DataFrame({"x": range(50_000), "y": 1}).write_csv(tmp_path / "a.csv")
    monkeypatch.setattr(memory, "process_limit", lambda: 1_000_000)
    for run in (lambda file: mato.diagnose(file, "y"), mato.inspect):
        with pytest.raises(MatoError, match=r"there is 1 MB\. Give a file with a sample"):
            run(tmp_path / "a.csv")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
@pytest.mark.parametrize(("end", "status"), [("os.abort()", 2), ("sys.exit(0)", 0)])
def test_an_abort_under_ulimit_gets_a_message(tmp_path, end, status):
    code = (
        "import os, resource, sys; from mato.cli import main\n"
        "from mato.table.atomic import atomic\n"
        "resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        f"def app(*_, **__):\n with atomic('out'): {end}\n"
        "main.app = app; main.main()"
    )
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert run.returncode == status and (b"limited to 1.0 GB" in run.stderr) == bool(status)
    assert not list(tmp_path.iterdir())
