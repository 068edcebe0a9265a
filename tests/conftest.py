import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public data files, which the repository does not hold."""
    if not os.environ.get("MATO_DATA"):
        pytest.skip("MATO_DATA is not set")
    return Path(os.environ["MATO_DATA"]).resolve()
