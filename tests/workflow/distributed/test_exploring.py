import json

import numpy as np
import polars as pl
import pytest

import mato
from mato.cli.main import main
from mato.core.errors import MatoError
from mato.workflow.distributed import sampling


@pytest.mark.parametrize("options", [{}, {"scale": "none"}, {"scale": "log", "per": "trust"}])
def test_pca_matches_memory(client, people, parts, monkeypatch, options):
    if options.get("scale") != "log":  # whose knees are quantiles
        monkeypatch.setattr(sampling, "MOST_ROWS", 300)
    files = parts(people.sort("value"))
    here, there = mato.pca(files, k=2, **options), mato.pca(files, k=2, client=client, **options)
    assert (there.rows, there.columns) == (here.rows, here.columns)
    np.testing.assert_allclose(there.components, here.components, atol=1e-6)
    np.testing.assert_allclose(there.explained_variance, here.explained_variance, rtol=1e-6)
    np.testing.assert_allclose(
        there.predict(people)["PC1"], here.table.sort("id")["PC1"], atol=1e-6
    )


def test_clusters_match_memory(client, people, parts):
    files, options = parts(people.sort("town")), {"columns": "age,spend,town,value"}
    here, there = (
        mato.cluster(files, 3, **options),
        mato.cluster(files, 3, client=client, **options),
    )
    assert there.sizes == here.sizes
    np.testing.assert_allclose(there.fitted.record.centres, here.fitted.record.centres, atol=1e-6)
    assert there.describe() == here.describe()
    with pytest.raises(MatoError, match="no rows"):
        there.table  # noqa: B018


def test_command(client, parts, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sampling, "MOST_ROWS", 300)
    random = np.random.default_rng(0)
    centres = np.repeat([[0, 0], [20, 0], [0, 20]], [1500, 1000, 500], axis=0)
    frame = pl.DataFrame(centres + random.normal(size=centres.shape), ["a", "b"], orient="row")
    command = ["cluster", parts(frame), "--scheduler", client.scheduler.address]
    command += ["--report", str(tmp_path / "c.html"), "--save", str(tmp_path / "c.mato")]
    with pytest.raises(SystemExit, match="2"):
        main([*command, "-o", str(tmp_path / "c.csv")])
    assert "mato predict" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="0"):
        main([*command, "--json"])
    assert json.loads(capsys.readouterr().out)["sizes"] == [1500, 1000, 500]
    assert mato.load(tmp_path / "c.mato").predict(frame)["cluster"][-1] == 3
