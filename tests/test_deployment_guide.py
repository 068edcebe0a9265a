"""The guide's examples run in order, and every way of serving gives the same probability."""

import re
import shlex
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from mato.cli.main import main

ROOT = Path(__file__).parents[1]
GUIDE = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", GUIDE, re.M | re.S)
NODE_MODULES = ROOT / "out/node/node_modules"  # .ci/run installs onnxruntime-node there
HAS_RUNTIME = bool(find_spec("onnxruntime"))


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    """The folder that the examples ran in, and the names that they defined."""
    folder, names = tmp_path_factory.mktemp("guide"), {}
    shutil.copytree(ROOT / "examples", folder / "examples")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for language, block in BLOCKS:
            if language == "python" and (HAS_RUNTIME or "onnxruntime" not in block):
                exec(compile(block, "deployment.md", "exec"), names)
            for line in block.splitlines() if language == "sh" else ():
                with pytest.raises(SystemExit) as stop:
                    main(shlex.split(line if HAS_RUNTIME else line.partition("--check")[0])[1:])
                assert not stop.value.code, line
    return folder, names


def test_the_monthly_job_writes_its_files(guide):
    written = {path.name for path in guide[0].iterdir()}
    assert written >= {"last_month.html", "next.mato", "calls.xlsx", "auto.mato"}


def test_the_handler_answers_and_refuses(guide):
    _, names = guide
    client, customer = TestClient(names["app"]), names["customer"]
    assert client.post("/predict", json=customer).json() == names["answer"]
    assert "reason_1" in client.post("/predict?reasons=true", json=customer).json()
    refusal = client.post("/predict", json=customer | {"age": "old"})
    assert refusal.status_code == 422
    assert "'age'" in refusal.json()["detail"]


@pytest.mark.skipif(not HAS_RUNTIME, reason="onnxruntime is not installed")
def test_onnx_runtime_agrees(guide):
    _, names = guide
    assert names["probabilities"][0, 1] == pytest.approx(names["answer"]["p_yes"], abs=1e-7)


@pytest.mark.skipif(not NODE_MODULES.exists(), reason="onnxruntime-node is not installed")
def test_node_agrees(guide):
    folder, names = guide
    (folder / "node_modules").symlink_to(NODE_MODULES)
    (folder / "score.mjs").write_text(dict(BLOCKS)["js"])
    label, share = subprocess.check_output(["node", "score.mjs"], cwd=folder, text=True).split()
    assert label == names["answer"]["prediction"]
    assert float(share) == pytest.approx(names["answer"]["p_yes"], abs=1e-7)
