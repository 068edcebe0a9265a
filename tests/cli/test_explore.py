import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from mato.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    numbers = np.random.default_rng(0).normal(size=(60, 3)) + 9 * (np.arange(60) < 20)[:, None]
    lines = [f"{row:04},{a:.2f},{b:.2f},{c:.2f}" for row, (a, b, c) in enumerate(numbers)]
    Path("shops.csv").write_text("\n".join(["id,a,b,c", *lines]))

    def run_(line, code=0):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        printed = capfd.readouterr()
        assert ended.value.code == code, printed.err
        return printed

    return run_


def test_a_pipe_gets_every_cell_as_typed(run):
    printed = run("pca shops.csv -k 2")
    lines, typed = printed.out.splitlines(), Path("shops.csv").read_text().splitlines()
    assert lines[0] == "id,a,b,c,PC1,PC2"
    assert [line.rsplit(",", 2)[0] for line in lines] == typed
    assert printed.err.count("Left out: 'id'") == 1 and Path("shops.pca.html").exists()


def test_json(run):
    facts = json.loads(run("pca shops.csv --keep 0.8 --color id --json").out)
    assert facts["columns"] == ["a", "b", "c"] and np.shape(facts["components"]) == (1, 3)
    assert facts["explained_variance_ratio"][0] > 0.9
    facts = json.loads(run("cluster shops.csv --json").out)
    assert (facts["k"], facts["sizes"]) == (2, [40, 20]) and Path("shops.cluster.html").exists()


@pytest.mark.parametrize("command", ["pca", "cluster"])
def test_a_saved_model_repeats_the_output(run, command):
    summary = run(f"{command} shops.csv -k 2 -o first.csv --save m.mato --report r.html").out
    run("predict m.mato shops.csv -o second.csv")
    assert pl.read_csv("first.csv").equals(pl.read_csv("second.csv"))
    assert summary in run("inspect m.mato").out
    assert [path.name for path in Path().glob("*.html")] == ["r.html"]
    for other in ("rank", "evaluate"):
        assert f"from `mato {command}`" in run(f"{other} m.mato shops.csv", 2).err


@pytest.mark.parametrize(
    "options", ["-o shops.csv", "--save shops.csv", "-o a.txt", "--save a --report a", "-k 0"]
)
def test_bad_usage_writes_nothing(run, options):
    assert run(f"cluster shops.csv {options}", 2).err.startswith("error:")
    assert [path.name for path in Path().iterdir()] == ["shops.csv"]
