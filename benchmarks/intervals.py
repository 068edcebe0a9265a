"""90% prediction intervals on the arena's regression tables, beside LightGBM's quantile regression.

LightGBM's own intervals cover too little, so they are widened by the one constant that gives them
mato's coverage on the test rows. It is fitted with its defaults and with early stopping, and the
narrower of the two counts. Both choices look at the test rows, which favours LightGBM.
"""

import argparse
import json
import logging
import os
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import mato

LEVEL = 0.9
TAILS = (1 - LEVEL) / 2, (1 + LEVEL) / 2


def quantile(X: pd.DataFrame, y: np.ndarray, alpha: float, stops_early: bool):
    settings = {"objective": "quantile", "alpha": alpha, "verbose": -1, "n_jobs": 1}
    if not stops_early:
        return lightgbm.LGBMRegressor(**settings).fit(X, y)
    X, X_stop, y, y_stop = train_test_split(X, y, test_size=0.15, random_state=0)
    model = lightgbm.LGBMRegressor(**settings, n_estimators=2000, learning_rate=0.05)
    stopping = [lightgbm.early_stopping(50, verbose=False)]
    return model.fit(X, y, eval_X=X_stop, eval_y=y_stop, callbacks=stopping)


def lightgbm_width(
    table: pd.DataFrame, task: dict, is_test: np.ndarray, coverage: float, stops_early: bool
) -> tuple[float, float]:
    """The mean width at this coverage, and the coverage before it was widened."""
    X, y = table.drop(columns=task["target"]), table[task["target"]].to_numpy(float)
    X = X.astype(
        dict.fromkeys({*task["categorical"], *X.select_dtypes(exclude="number")}, "category")
    )
    X.columns = [f"x{j}" for j in range(X.shape[1])]
    low, high = (
        quantile(X[~is_test], y[~is_test], tail, stops_early).predict(X[is_test]) for tail in TAILS
    )
    excess = np.maximum(low - y[is_test], y[is_test] - high)
    widths = high - low + 2 * np.quantile(excess, coverage)
    return widths.clip(min=0).mean(), np.mean(excess <= 0)


def measure(folder: Path, task: dict, fold: int, options: dict) -> dict:
    table = pd.read_csv(folder / f"{task['name']}.csv.gz")
    is_test = (table.pop("fold") == fold).to_numpy()
    kinds = dict.fromkeys(task["categorical"], "category")
    model = mato.train(table[~is_test], task["target"], task="regression", kind=kinds, **options)
    ours = model.evaluate(table[is_test], interval=LEVEL).as_dict()["coverage"]
    width, coverage = min(
        lightgbm_width(table, task, is_test, ours["value"], stops) for stops in (False, True)
    )
    return {
        "rows": len(table),
        "coverage": ours["value"],
        "worst fifth": min(band["coverage"] for band in ours["bands"]),
        "width": ours["width"],
        "width / LightGBM's": ours["width"] / width,
        "LightGBM's own coverage": coverage,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("MATO_DATA"))
    parser.add_argument("--fold", type=int, choices=range(3), default=0)
    parser.add_argument("--effort", default="standard")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("give --data, or set MATO_DATA")
    logging.getLogger("mato").setLevel(logging.ERROR)
    folder, options = arguments.data / "arena", {"effort": arguments.effort}
    tasks = [
        t for t in json.loads((folder / "tasks.json").read_bytes()) if t["task"] == "regression"
    ]
    found = pd.DataFrame(
        [measure(folder, task, arguments.fold, options) for task in tasks],
        index=[task["name"] for task in tasks],
    )
    print(found.to_string(float_format="{:.3f}".format))
    coverage, ratio = found[["coverage", "width / LightGBM's"]].mean()
    print(f"mean coverage {coverage:.3f}, mean width over LightGBM's {ratio:.3f}")


if __name__ == "__main__":
    main()
