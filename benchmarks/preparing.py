"""The transformers and the measures, on synthetic rows."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from harness import Cell, in_form, main
from sklearn import impute, metrics, preprocessing

import mato


@cache
def table(count: int, width: int, kind: str, form: str) -> Any:
    rng = np.random.default_rng(count + width)
    if kind in ("numbers", "blanks"):
        X = rng.normal(size=(count, width))
        return in_form(np.where(rng.random(X.shape) < 0.1 * (kind == "blanks"), np.nan, X), form)
    codes = rng.integers(0, 30, size=(count, width))
    return in_form(
        codes if kind == "codes" else np.array([f"level {n}" for n in range(30)], object)[codes],
        form,
    )


@cache
def scored(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(count)
    scores = rng.random(count) ** 3
    return (rng.random(count) < scores).astype(np.int64), scores, (scores > 0.5).astype(np.int64)


def transformers() -> Iterator[Cell]:
    jobs = [
        ("Standardise", "StandardScaler", preprocessing, {}, "numbers", 50),
        ("Impute medians", "SimpleImputer", impute, {"strategy": "median"}, "blanks", 50),
        ("Impute means", "SimpleImputer", impute, {}, "blanks", 50),
        ("One-hot codes", "OneHotEncoder", preprocessing, {}, "codes", 10),
        ("One-hot text", "OneHotEncoder", preprocessing, {}, "texts", 10),
        ("Ordinal text", "OrdinalEncoder", preprocessing, {}, "texts", 10),
    ]
    for job, name, module, options, kind, width in jobs:
        for count, form in [(500_000, ""), (200, ""), (100_000, "pandas"), (100_000, "polars")]:
            data = partial(table, count, width, kind, form)

            def run(make: Any, data: Any = data, options: Any = options) -> Any:
                return make(**options).fit_transform(data())

            runs = {
                "mato": partial(run, getattr(mato, name)),
                "scikit-learn": partial(run, getattr(module, name)),
            }
            target = 3 if count == 500_000 else None
            yield Cell(
                f"{job}, {count:,} × {width}{f', {form}' * bool(form)}", runs, target, prepare=data
            )
            table.cache_clear()


def measures() -> Iterator[Cell]:
    """The measures at k have no peer. They cost what `precision_recall_curve` does."""
    for count in (5_000_000, 200):
        for name in (name for name in mato.metrics.__all__ if hasattr(metrics, name)):
            of_scores = any(word in name for word in ("curve", "auc", "average", "loss"))

            def run(measure: Any, count: int = count, of_scores: bool = of_scores) -> Any:
                y, scores, guesses = scored(count)
                return measure(y, scores if of_scores else guesses)

            sides = {"mato": mato.metrics, "scikit-learn": metrics}
            runs = {who: partial(run, getattr(module, name)) for who, module in sides.items()}
            target = 10 if (name, count) == ("average_precision_score", 5_000_000) else None
            yield Cell(f"{name}, {count:,}", runs, target, prepare=partial(scored, count))
    scored.cache_clear()


def cells() -> Iterator[Cell]:
    yield from transformers()
    yield from measures()


if __name__ == "__main__":
    main(cells)
