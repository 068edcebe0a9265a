"""Check that a model trained on one system gives the same predictions on the others.

python tests/platforms/exchange.py save FOLDER [--models logistic]    # on each system
python tests/platforms/exchange.py check FOLDER                       # then on each again
"""

import argparse
import platform
import sys
from pathlib import Path

import numpy as np
import polars as pl

import mato

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
TARGETS = {"customers": "churned", "messages": "担当"}
TOLERANCE = 1e-6  # of a probability: processors round single precision differently


def probabilities(path):
    rows = EXAMPLES / f"new_{path.stem.partition('-')[0]}.csv"
    return mato.load(path).predict(rows).select(pl.col("^(probability|p_.*)$")).to_numpy()


def save(folder, models):
    folder.mkdir(parents=True, exist_ok=True)
    for name, target in TARGETS.items():
        path = folder / f"{name}-{sys.platform}-{platform.machine()}.mato"
        mato.train(EXAMPLES / f"{name}.csv", target, models=models).save(path)
        np.save(path.with_suffix(".npy"), probabilities(path))


def check(folder):
    gaps = []
    for path in sorted(folder.glob("*.mato")):
        gaps.append(np.abs(probabilities(path) - np.load(path.with_suffix(".npy"))).max())
        print(f"{path.name}: the largest difference is {gaps[-1]:.1e}", flush=True)
    assert np.max(gaps) <= TOLERANCE


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["save", "check"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models")
    given = parser.parse_args()
    save(given.folder, given.models) if given.step == "save" else check(given.folder)
