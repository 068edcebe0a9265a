import runpy
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def textbook():
    """textbook("pca") runs the algorithm on docs/methods/pca.md, and returns what it defines."""
    return runpy.run_path(Path(__file__).parents[2] / "docs/methods/textbook.py")["load"]


@pytest.fixture(params=range(4))
def rng(request):
    """Runs a test on several seeded inputs."""
    return np.random.default_rng(request.param)
