"""Logistic regression and least squares, on synthetic rows."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from harness import Cell, both_kinds, in_form, main
from sklearn import linear_model
from sklearn.metrics import log_loss

SHAPES = [(200, 10), (10_000, 20), (500_000, 50), (1_000_000, 10), (20_000, 500)]


@cache
def rows(count: int, width: int, classes: int, form: str) -> tuple[Any, np.ndarray]:
    rng = np.random.default_rng(count + width)
    X = rng.normal(size=(count, width)) + rng.normal(size=(count, 1)) / 2
    if form == "sparse":
        X *= rng.random(X.shape) < 20 / width
    signal = (
        X
        @ rng.normal(size=(width, max(classes, 1)))
        * 2
        / np.sqrt(width if form != "sparse" else 20)
    )
    noise = rng.gumbel(size=signal.shape)
    return in_form(X, form), (signal + noise).argmax(axis=1) if classes else (signal + noise)[:, 0]


def fit(make: Any, shape: tuple[int, int, int, str]) -> Any:
    return make().fit(*rows(*shape))


def objective(shape: tuple[int, int, int, str], model: Any) -> float:
    X, y = rows(*shape)
    if not shape[2]:
        return float(np.mean((model.predict(X) - y) ** 2))
    return log_loss(y, model.predict_proba(X)) + 0.5 * (model.coef_**2).sum() / len(y)


def cell(
    job: str, makers: dict[str, Any], shape: tuple[int, int, int, str], target: float | None
) -> Cell:
    count, width, classes, form = shape
    name = (
        f"{job}, {count:,} × {width:,}"
        + f", {classes} classes" * (classes > 2)
        + f", {form}" * (form != "float64")
    )
    runs = {who: partial(fit, make, shape) for who, make in makers.items()}
    return Cell(name, runs, target, partial(objective, shape), prepare=partial(rows, *shape))


def cells() -> Iterator[Cell]:
    logistic = both_kinds("LogisticRegression", "linear_model")
    logistic["newton-cholesky"] = partial(linear_model.LogisticRegression, solver="newton-cholesky")
    headline = (500_000, 50)
    forms = [(*shape, "float64") for shape in SHAPES]
    forms += [(100_000, 50, form) for form in ("float32", "pandas", "polars")] + [
        (20_000, 2000, "sparse")
    ]
    for count, width, form in forms:
        is_headline = (count, width) == headline
        yield cell("Logistic fit", logistic, (count, width, 2, form), 3 if is_headline else None)
        squares = both_kinds("LinearRegression", "linear_model")
        yield cell(
            "Least squares fit", squares, (count, width, 0, form), 2 if is_headline else None
        )
        rows.cache_clear()
    yield cell("Logistic fit", logistic, (20_000, 16, 26, "float64"), None)
    for count, width in [(500_000, 50), (500, 5000)]:
        yield cell(
            "Ridge fit", both_kinds("Ridge", "linear_model"), (count, width, 0, "float64"), None
        )
    models = {
        who: cache(partial(fit, make, (*headline, 2, "float64"))) for who, make in logistic.items()
    }
    for job, part in [("500,000 rows", slice(None)), ("one row", slice(1))]:

        def score(model: Any, part: slice = part) -> Any:
            return model().predict_proba(rows(*headline, 2, "float64")[0][part])

        runs = {who: partial(score, model) for who, model in models.items()}
        yield Cell(
            f"Logistic score, {job}", runs, prepare=lambda: [each() for each in models.values()]
        )


if __name__ == "__main__":
    main(cells)
