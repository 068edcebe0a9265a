"""Add a model just as docs/architecture.md says to."""

import re
import sys
from pathlib import Path

import pytest

import mato
from mato.workflow.train import candidates
from mato.workflow.train.candidates.base import FAMILIES

PAGE = Path(__file__).parents[3] / "docs/architecture.md"


@pytest.fixture
def added(tmp_path, monkeypatch):
    """The page's file, in a folder that counts as part of `candidates/`."""
    (source,) = re.findall(r"^```py\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.M | re.S)
    (tmp_path / "centroid.py").write_text(source, encoding="utf-8")
    monkeypatch.setattr(candidates, "__path__", [*candidates.__path__, str(tmp_path)])
    candidates.__spec__.loader.exec_module(candidates)
    yield
    del FAMILIES["centroid"], sys.modules[f"{candidates.__name__}.centroid"]


def settings(model):
    return {entry.model: entry.settings for entry in model.leaderboard}


def test_it_trains_saves_and_gives_reasons(added, command, customers):
    customers(800, seed=1).write_csv("past.csv")
    words = "--target", "churned", "--models", "centroid", "--param", "shrinkage=5"
    command("train", "past.csv", *words)
    model, new = mato.load("past.mato"), customers(2000, seed=2)
    assert settings(model)["centroid"] == "shrinkage=5"
    assert model.evaluate(new).scores["roc_auc"].low > 0.65
    assert model.rank(new, top=10)["reason_1"].null_count() == 0
    assert "centroid" in model.report().html


def test_it_exports(added, customers, tmp_path):
    pytest.importorskip("onnxruntime")
    table = customers(300, seed=1)
    model = mato.train(table, "churned", models="centroid", drop="last_note")
    assert model.export(tmp_path / "m.onnx", check=table)["checked"]


def test_it_runs_by_default_and_is_tuned(added, customers):
    model = mato.train(customers(200, seed=1), "plan", effort="quick", trust="*")
    assert settings(model)["centroid"].startswith("shrinkage=")
