"""Every estimator's fit, batch scoring and one row, on shapes and forms drawn from a seed.

`MATO_SEED=7 python benchmarks/drawn.py` draws other ones. Whoever tunes to a seed's cells should
move the default on to a new seed.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
from harness import Cell, both_kinds, in_form, main
from scipy import sparse
from sklearn.linear_model import SGDClassifier

import mato

DENSE_FORMS = ("float64", "float32", "pandas", "polars")
FEWEST_ROWS, WIDEST, TARGET = 200, 2000, 2
EPOCHS = {"max_iter": 5, "tol": None, "random_state": 0}
FOREST = {"n_estimators": 20, "random_state": 0, "n_jobs": -1}


def first_rows(X: Any, count: int, random_state: Any) -> np.ndarray:
    return X[:count].toarray() if sparse.issparse(X) else np.array(X[:count])


# From its own seeds, each side would take as many rounds as luck gave it.
ROUNDS = {"init": first_rows, "n_init": 1, "max_iter": 30, "tol": 0}


@dataclass
class Subject:
    name: str
    module: str  # where scikit-learn keeps it
    data: str  # "classes", "numbers", "counts", "blanks" or "codes"
    method: str = "predict"
    options: dict[str, Any] = field(default_factory=dict)
    most_cells: int = 10_000_000  # so that the slowest peer takes seconds
    takes_sparse: bool = True

    def makers(self) -> dict[str, Callable[[], Any]]:
        if self.name == "Adaline":
            rule = {"loss": "squared_error", "penalty": None, "learning_rate": "constant"}
            return {
                "mato": partial(mato.Adaline, batch_size=1, **self.options),
                "scikit-learn": partial(SGDClassifier, **rule, **self.options),
            }
        kinds = both_kinds(self.name, self.module)
        return {who: partial(kind, **self.options) for who, kind in kinds.items()}


SUBJECTS = [
    Subject("Perceptron", "linear_model", "classes", options=EPOCHS),
    Subject("Adaline", "linear_model", "classes", options={"eta0": 1e-4, **EPOCHS}),
    Subject("LogisticRegression", "linear_model", "classes", "predict_proba"),
    Subject("LinearRegression", "linear_model", "numbers"),
    Subject("Ridge", "linear_model", "numbers"),
    Subject("LinearSVC", "svm", "classes", most_cells=2_000_000),
    Subject("SVC", "svm", "classes", most_cells=100_000),
    Subject("MultinomialNB", "naive_bayes", "counts", "predict_proba"),
    Subject("DecisionTreeClassifier", "tree", "classes", most_cells=1_000_000),
    Subject("DecisionTreeRegressor", "tree", "numbers", most_cells=1_000_000),
    Subject("RandomForestClassifier", "ensemble", "classes", "predict_proba", FOREST, 1_000_000),
    Subject("RandomForestRegressor", "ensemble", "numbers", "predict", FOREST, 200_000),
    Subject("PCA", "decomposition", "numbers", "transform", {"n_components": 3}),
    Subject("KMeans", "cluster", "numbers", "predict", ROUNDS, 4_000_000),
    Subject("StandardScaler", "preprocessing", "numbers", "transform", takes_sparse=False),
    Subject("SimpleImputer", "impute", "blanks", "transform", takes_sparse=False),
    Subject("OrdinalEncoder", "preprocessing", "codes", "transform", {}, 2_000_000, False),
    Subject("OneHotEncoder", "preprocessing", "codes", "transform", {}, 2_000_000, False),
]


def table(seed: int, count: int, width: int, data: str, form: str, classes: int) -> tuple[Any, Any]:
    """Correlated columns of unlike spreads. A sparse table stores `width` values of each row."""
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(count, width)) + rng.normal(size=(count, 1)) / 2) * rng.uniform(
        0.5, 2, width
    )
    if data in ("counts", "codes"):
        X = np.abs(3 * X).round()
    if form == "sparse":
        places = np.arange(width) * 20 + (20 * rng.random(X.shape) ** 2).astype(int)
        X = sparse.csr_matrix((X.ravel(), places.ravel(), np.arange(count + 1) * width))
    signal = X @ rng.normal(size=(X.shape[1], classes))
    signal = 2 * (signal - signal.mean(axis=0)) / signal.std(axis=0) + rng.gumbel(size=signal.shape)
    if data == "blanks":
        X[rng.random(X.shape) < 0.1] = np.nan
    return in_form(X, form), signal[:, 0] if data == "numbers" else signal.argmax(axis=1)


def cells_of(subject: Subject, rng: np.random.Generator, third: int, form: str) -> Iterator[Cell]:
    """The rows are drawn from one third of their range, on a log scale."""
    most_rows = min(1_000_000, subject.most_cells // 8)
    count = int(FEWEST_ROWS * (most_rows / FEWEST_ROWS) ** ((third + rng.random()) / 3))
    widest = min(WIDEST // (10 if form == "sparse" else 1), subject.most_cells // count)
    width, classes = int(5 * (widest / 5) ** rng.random()), int(rng.choice([2, 2, 3, 7]))
    data = cache(partial(table, rng.integers(2**32), count, width, subject.data, form, classes))
    models = {who: make() for who, make in subject.makers().items()}

    def fit(model: Any) -> Any:
        return model.fit(*data())

    def loss(model: Any) -> float:
        X, y = data()
        if subject.name == "KMeans":
            return model.inertia_
        if subject.name == "PCA":
            return 1 - model.explained_variance_ratio_.sum()
        found = model.predict(X)
        return np.mean((found - y) ** 2) if subject.data == "numbers" else np.mean(found != y)

    def prepare() -> None:
        for model in models.values():
            if not hasattr(model, "n_features_in_"):
                fit(model)

    def score(model: Any, rows: Callable[[], Any]) -> Any:
        return getattr(model, subject.method)(rows())

    labelled = f", {classes} classes" * (subject.data in ("classes", "counts"))
    shape = f"{count:,} × {width * (20 if form == 'sparse' else 1):,}{labelled}, {form}"
    judged = subject.method != "transform" or subject.name == "PCA"
    fits = {who: partial(fit, model) for who, model in models.items()}
    yield Cell(f"{subject.name} fit, {shape}", fits, TARGET, loss if judged else None, data)
    jobs = {"all rows": cache(lambda: data()[0]), "one row": cache(lambda: data()[0][:1])}
    for job, rows in list(jobs.items())[: 2 if third == 1 else 1]:
        runs = {who: partial(score, model, rows) for who, model in models.items()}
        name = f"{subject.name} {subject.method}, {job} of {shape}"
        yield Cell(name, runs, TARGET, prepare=prepare, streams=rows if job == "all rows" else None)


def cells() -> Iterator[Cell]:
    rng = np.random.default_rng(int(os.environ.get("MATO_SEED", 24)))
    for subject in SUBJECTS:
        forms = rng.permutation([*DENSE_FORMS, *["sparse"] * subject.takes_sparse])
        for third in range(3):
            yield from cells_of(subject, rng, third, forms[third])


if __name__ == "__main__":
    main(cells)
