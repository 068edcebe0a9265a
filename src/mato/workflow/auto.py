"""`train` as a scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import narwhals
import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from mato.core import threads
from mato.core.arrays import Array, Floats
from mato.core.errors import MatoError
from mato.core.notices import tell
from mato.estimators import inputs
from mato.estimators.parameters import parameters
from mato.model.scoring import Batch
from mato.table import frames
from mato.table.cells import spell
from mato.table.options import ReadOptions
from mato.table.spelling import BLANKS, level_key
from mato.table.table import Table
from mato.table.values import parse
from mato.workflow.options import Effort, Names
from mato.workflow.train.command import train
from mato.workflow.train.target import FEWEST_ROWS


@parameters
class _Auto(BaseEstimator):
    effort: Effort = "standard"
    models: Names | None = None
    param: Mapping[str, Any] | None = None
    columns: Names | None = None
    drop: Names | None = None
    kind: Mapping[str, str] | None = None
    missing: Mapping[str, Any] | None = None
    trust: Names | None = None
    group: str | None = None
    time: str | None = None
    shuffle: bool = False
    increasing: Names | None = None
    decreasing: Names | None = None
    pca: float | None = None
    date_order: str | None = None
    decimal: str | None = None
    lang: str | None = None
    seed: int = 0
    threads: int | None = None

    def _table(self, X: Any, fitting: bool) -> Table:
        """An array's columns are called x0, x1, …. After fitting, columns go by position."""
        if _is_frame(X):
            table = frames.from_frame(X)
        else:
            # Rows of mixed values would all become text in an ordinary array.
            rows = np.array(X, object) if isinstance(X, list) else X
            least = FEWEST_ROWS if fitting else 1
            X = check_array(rows, dtype=None, ensure_all_finite=False, ensure_min_samples=least)
            columns = [_series(column) for column in X.T]
            names = [f"x{j}" for j in range(len(columns))]
            mixed = X.dtype == object and frames.has_floats(X.flat)
            table = frames.from_columns(columns, names, "X", own_numbers=mixed)
        validate_data(self, X, reset=fitting, skip_check_array=True)
        if fitting:
            self._names = table.cells.columns
        cells = pl.DataFrame(map(pl.Series.alias, table.cells, self._names))
        options = ReadOptions(date_order=self.date_order, decimal=self.decimal)
        return replace(table, cells=cells, name="X", options=options)

    def _train(self, X: Any, table: Table, target: pl.Series, weights: Any, task: str) -> Self:
        options = self.get_params(deep=False) | {"task": task}
        if not _is_frame(X):
            # The numbers of an array were prepared as features: none is an identifier or a leak.
            numeric = [column.name for column in table.cells if column.dtype.is_numeric()]
            options["kind"] = dict.fromkeys(numeric, "number") | dict(self.kind or {})
            options["trust"] = numeric if self.trust is None else self.trust
        added = [target.alias(_new_name(table, target.name or "target"))]
        if (weights := inputs.weights(weights, len(table))) is not None:
            options["weight"] = _new_name(table, f"weight of {added[0].name}")
            added.append(pl.Series(options["weight"], weights))
        whole = replace(table, cells=table.cells.hstack(added), convert=None)
        self.model_ = train(whole, added[0].name, **options)
        return self

    def _margins(self, X: Any) -> Floats:
        """With no watch for drift, which would speak at every fold and every permutation."""
        check_is_fitted(self, "model_")
        table, fitted = self._table(X, fitting=False), self.model_.fitted
        with threads.limit(self.threads):
            typed = parse(table, fitted.columns)
            tell(typed.notices, fitted.lang)
            return Batch(fitted, table, typed.values).margins

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags


@parameters
class AutoClassifier(ClassifierMixin, _Auto):
    """All of `mato.train`, for classes. Its parameters are the options of `train`, and the fitted
    `model_` is a `mato.Model`.

    >>> X = pl.DataFrame({"plan": ["basic", "plus", None] * 20, "calls": [*range(6)] * 10})
    >>> y = ["left", "stayed", "stayed", "left", "left"] * 12
    >>> AutoClassifier(models="logistic").fit(X, y).predict_proba(X).shape
    (60, 2)
    """

    positive: Any = None
    threshold: str | float | None = None
    gain: float | None = None
    cost: float | None = None
    base_rate: float | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table = self._table(X, fitting=True)
        self.classes_, codes = inputs.labels(self, y, len(table))
        inputs.require_two(self.classes_)
        _check_distinct(self.classes_)
        target = _series(self.classes_).gather(codes).alias(_name_of(y))
        task = "binary" if len(self.classes_) == 2 else "multiclass"
        self._train(X, table, target, sample_weight, task)
        # The model has its own order of labels, and lacks any whose rows all weigh nothing.
        keys = [level_key(str(label)) for label in self.classes_]
        self._places = np.array([keys.index(level_key(label)) for label in self.model_.labels])
        return self

    def predict_proba(self, X: Any) -> Floats:
        margins = self._margins(X)
        probabilities = np.zeros((len(margins), len(self.classes_)))
        probabilities[:, self._places] = self.model_.fitted.head.probabilities(margins)
        return probabilities

    def predict(self, X: Any) -> Array:
        """The likeliest class; of two, the positive one from the model's threshold upward."""
        margins, head = self._margins(X), self.model_.fitted.head
        return self.classes_[self._places[head.decide(head.probabilities(margins))]]


@parameters
class AutoRegressor(RegressorMixin, _Auto):
    """All of `mato.train`, for a number. Its parameters are the options of `train`, and the fitted
    `model_` is a `mato.Model`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table = self._table(X, fitting=True)
        target = pl.Series(_name_of(y), inputs.numbers(self, y, len(table)))
        return self._train(X, table, target, sample_weight, "regression")

    def predict(self, X: Any) -> Floats:
        margins = self._margins(X)
        return self.model_.fitted.head.numbers(margins)


def _is_frame(X: Any) -> bool:
    return narwhals.dependencies.is_into_dataframe(X)


def _series(values: Array) -> pl.Series:
    if values.dtype.kind in "biuf":
        return pl.Series(np.ascontiguousarray(values), nan_to_null=True)
    return frames.from_objects(values.tolist())


def _name_of(y: Any) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) else ""


def _new_name(table: Table, name: str) -> str:
    while table.lookup(name):
        name += "'"
    return name


def _check_distinct(classes: Array) -> None:
    """`train` reads labels as it reads cells, but an estimator must keep every one of them."""
    keys: dict[str, Any] = {}
    for label in classes.tolist():
        key = level_key(spell(label) or "")
        if key in BLANKS:
            raise MatoError(t"The label {label!r} means a blank. Rename it, or drop its rows.")
        if keys.setdefault(key, label) != label:
            raise MatoError(
                t"The labels {keys[key]!r} and {label!r} would be read as one. Spell them alike, "
                t"or further apart."
            )
