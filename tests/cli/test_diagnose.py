import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest


@pytest.fixture
def run(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 200)
    table = pl.DataFrame({"x": x, "y": np.sin(2 * x) + rng.normal(0, 0.3, 200)})
    table.write_csv(tmp_path / "waves.csv")

    def run_(options):
        words = [sys.executable, "-m", "mato", "diagnose", "waves.csv", "--target", "y"]
        return subprocess.run(
            words + options.split(), cwd=tmp_path, capture_output=True, encoding="utf-8"
        )

    return run_


def test_it_prints_the_verdict_and_writes_the_page(run, tmp_path):
    done = run("--models tree --param max_depth=1 --resamples 8")
    assert done.returncode == 0, done.stderr
    assert "bias² + noise" in done.stdout
    assert "The tree model is underfitting" in done.stdout
    assert "dartboard" in (tmp_path / "waves.diagnose.html").read_text(encoding="utf-8")


def test_json_and_a_chosen_row(run, tmp_path):
    facts = json.loads(run("--json --row 201 --resamples 2 --report out.html").stdout)
    assert [each["model"] for each in facts["models"]] == ["linear", "tree"]
    assert facts["dartboard_rows"] == [201]
    assert "Row 201" in (tmp_path / facts["files"]["report"]).read_text(encoding="utf-8")


def test_a_row_that_is_not_there(run, tmp_path):
    done = run("--row 999")
    assert done.returncode == 2
    assert "from 2 to 201" in done.stderr
    assert not list(tmp_path.glob("*.html"))
