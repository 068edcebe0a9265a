"""Every model learns something: on new rows, it comes near the best that the data allows."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import mato
from mato.workflow.train.candidates.base import FAMILIES

TASKS = {"binary": "classes", "multiclass": "classes", "regression": "numbers"}


def rows(task, count, seed):
    """A table, and each row's expected target: its likeliest class, or its mean."""
    random = np.random.default_rng(seed)
    plan, x = random.integers(0, 3, count), random.normal(size=count)
    mean = 1.5 * x + 2 * (plan - 1)

    def target(values):
        cuts = {"binary": [0], "multiclass": [-1.2, 1.2]}.get(task)
        return np.array(list("abc"))[np.digitize(values, cuts)] if cuts else values

    y = target(mean + random.normal(0, 0.5, count))
    columns = {"x": x, "plan": [f"p{each}" for each in plan], "noise": random.normal(size=count)}
    return pl.DataFrame(columns | {"y": y}), target(mean)


@pytest.mark.parametrize(
    ("name", "task"),
    [(name, task) for name in FAMILIES for task in TASKS if TASKS[task] in FAMILIES[name].predicts],
)
def test_each_model_recovers_a_plain_signal(name, task):
    model = mato.train(rows(task, 400, seed=0)[0], "y", models=name, effort="quick")
    new, expected = rows(task, 1000, seed=1)
    predicted = model.predict(new)["prediction"].to_numpy()
    if task == "regression":
        assert np.mean((predicted - expected) ** 2) < 0.1 * expected.var()
    else:
        # A guess gets a half or a third. Least squares masks the middle one of three classes.
        least = 0.65 if (name, task) == ("adaline", "multiclass") else 0.8
        assert np.mean(predicted == expected) > least
    assert model.as_dict()["beats_baseline"]


def test_a_default_job_never_imports_xgboost():
    """A Mac cannot load it without Homebrew."""
    script = """
import sys, mato
model = mato.train("examples/customers.csv", "churned")
assert model.as_dict()["beats_baseline"] and "xgboost" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[3])
