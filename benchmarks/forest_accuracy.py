"""The forest's held-out error beside scikit-learn's, on every public table.

Both get the same matrix: text as ordinal codes, and blanks left blank. Each table has one
fixed split, and the seeds vary the forests. A table passes if mato's mean error is at most 1%
above scikit-learn's mean, or no higher than that of scikit-learn's worst seed.
"""

import argparse
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.model_selection import train_test_split

import mato


def load(folder: Path, entry: dict) -> tuple[np.ndarray, np.ndarray]:
    header = 0 if entry["has_header"] else None
    frame = pd.read_csv(
        folder / entry["path"], sep=entry["separator"], header=header, skipinitialspace=True
    )
    y = frame.pop(entry["target"]).to_numpy()
    frame = frame.drop(columns=entry["drop"] + entry["text_columns"])
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].astype("category").cat.codes.replace(-1, np.nan)
    return frame.to_numpy(float), y


def errors(forest, X: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The error rate and the Brier score, or the RMSE and the mean absolute error."""
    if hasattr(forest, "classes_"):
        shares, truth = forest.predict_proba(X), y[:, None] == forest.classes_
        wrong = forest.classes_[shares.argmax(axis=1)] != y
        return wrong.mean(), ((shares - truth) ** 2).sum(axis=1).mean()
    misses = forest.predict(X) - y
    return np.sqrt((misses**2).mean()), np.abs(misses).mean()


def compare(folder: Path, entry: dict, trees: int, seeds: int) -> bool:
    X, held_X, y, held_y = train_test_split(*load(folder, entry), test_size=0.25, random_state=0)
    numbers = entry["task"] == "regression"
    name = "RandomForestRegressor" if numbers else "RandomForestClassifier"

    def by_seed(library) -> np.ndarray:
        forests = (getattr(library, name)(trees, random_state=s, n_jobs=-1) for s in range(seeds))
        return np.array([errors(forest.fit(X, y), held_X, held_y) for forest in forests]).T

    measures = ("RMSE", "MAE") if numbers else ("error rate", "Brier")
    verdicts = []
    for measure, ours, theirs in zip(measures, by_seed(mato), by_seed(ensemble), strict=True):
        verdicts.append(ours.mean() <= max(1.01 * theirs.mean(), theirs.max()))
        print(
            f"| {Path(entry['path']).stem} | {measure} | {ours.mean():.5g} | {theirs.mean():.5g} "
            f"| {theirs.min():.5g} to {theirs.max():.5g} | {'yes' if verdicts[-1] else 'NO'} |",
            flush=True,
        )
    return all(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run the tables whose names hold one of these")
    parser.add_argument("--data", type=Path, default=os.environ.get("MATO_DATA"))
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    if options.data is None:
        parser.error("give --data, or set MATO_DATA")
    manifest = json.loads((options.data / "manifest.json").read_text(encoding="utf-8"))
    print("| Table | Error | mato | scikit-learn | Its seeds | Passes |\n" + "|---" * 6 + "|")
    verdicts = [
        compare(options.data, entry, options.trees, options.seeds)
        for entry in (manifest if isinstance(manifest, list) else manifest["files"])
        if entry["path"].startswith("tables/")
        and any(word in entry["path"] for word in options.only or [""])
    ]
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
