"""Runs the code that a method's page shows, for the tests and for the pictures."""

import re
from pathlib import Path
from types import SimpleNamespace

HERE = Path(__file__).parent


def algorithm(page):
    """The first block of Python under the page's heading "The algorithm"."""
    text = (HERE / f"{page}.md").read_text(encoding="utf-8")
    return re.search(r"^## The algorithm\n.*?^```python\n(.*?)^```", text, re.M | re.S)[1]


def load(page):
    """The functions and classes that the page's algorithm defines."""
    names = {}
    exec(compile(algorithm(page), f"{page}.md", "exec"), names)
    return SimpleNamespace(**names)
