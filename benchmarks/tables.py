"""The estimators on public tables, with text as ordinal codes. MATO_DATA names their folder."""

import json
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from forest_accuracy import load
from harness import Cell, both_kinds, main
from sklearn.model_selection import train_test_split

import mato

TABLES = ["titanic", "telco_churn", "adult_train", "letter", "ames_housing", "california_housing"]
FOREST = {"random_state": 0, "n_jobs": -1}
CLASSIFIERS = [
    ("LogisticRegression", "linear_model", {"max_iter": 1000}),
    ("DecisionTreeClassifier", "tree", {"random_state": 0}),
    ("RandomForestClassifier", "ensemble", FOREST),
    ("SVC", "svm", {}),
]
REGRESSORS = [
    ("Ridge", "linear_model", {}),
    ("DecisionTreeRegressor", "tree", {"random_state": 0}),
    ("RandomForestRegressor", "ensemble", FOREST),
]


def cells_of(folder: Path, entry: dict) -> Iterator[Cell]:
    X, y = load(folder, entry)
    X = mato.StandardScaler().fit_transform(mato.SimpleImputer().fit_transform(X))
    is_number = entry["task"] == "regression"
    y = y if is_number else np.unique(y, return_inverse=True)[1]
    X, held_X, y, held_y = train_test_split(X, y, random_state=0)

    def loss(model: Any) -> float:
        found = model.predict(held_X)
        return float(
            np.sqrt(np.mean((found - held_y) ** 2)) if is_number else np.mean(found != held_y)
        )

    for name, module, options in REGRESSORS if is_number else CLASSIFIERS:
        runs = {
            who: partial(kind(**options).fit, X, y)
            for who, kind in both_kinds(name, module).items()
        }
        yield Cell(f"{name}, {Path(entry['path']).stem}", runs, quality=loss)


def cells() -> Iterator[Cell]:
    if "MATO_DATA" not in os.environ:
        print("MATO_DATA is not set, so the public tables are left out", file=sys.stderr)
        return
    folder = Path(os.environ["MATO_DATA"])
    manifest = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
    for entry in manifest if isinstance(manifest, list) else manifest["files"]:
        if Path(entry["path"]).stem in TABLES:
            yield from cells_of(folder, entry)


if __name__ == "__main__":
    main(cells)
