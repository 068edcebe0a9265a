"""`bias_variance`: the diagnosis of any scikit-learn estimator."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder, PolynomialFeatures
from sklearn.utils import _safe_indexing, check_consistent_length, column_or_1d, indexable

from mato.core.arrays import Array, Floats, Ints
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.core.notices import Notice, language_of
from mato.estimators.forest import RandomForestClassifier, RandomForestRegressor
from mato.evaluation.bias_variance import Holdout
from mato.evaluation.diagnosis import TargetInfo
from mato.evaluation.identity import copies, row_hashes
from mato.table.schema import Values
from mato.workflow.diagnose.command import Diagnosis
from mato.workflow.diagnose.complexity import axis_of, values_around
from mato.workflow.diagnose.resampling import (
    DiagnosedModel,
    Draw,
    Experiment,
    Predict,
    Resampler,
    as_outputs,
    check_resamples,
    hold_out,
)
from mato.workflow.options import check_count
from mato.workflow.train import splitting

_MOST_COLUMNS_FOR_HIGHER_DEGREE = 10
_NO_PROBABILITIES = Notice(
    "This estimator gives no probabilities, so each prediction counts as certain, as do its "
    "rivals'.",
    "この推定器は確率を出さないため、比較するモデルも含め、予測を確率 0 か 1 として扱いました。",
    "no_probabilities",
)


@dataclass(frozen=True)
class CloneFitter:
    """Fits clones on the rows of a draw."""

    diagnosed: Any
    X: Any
    X_test: Any
    y: Array  # as the user gave it
    labels: Array  # sorted; none for a number
    labels_only: bool

    def fit(self, draw: Draw, estimator: Any) -> Predict:
        # Shuffled, for the learners that take rows in order.
        rows = np.random.default_rng(draw.seed).permutation(np.repeat(draw.rows, draw.times))
        y = self.y[rows]
        if len(self.labels) and (y == y[0]).all():  # most classifiers refuse a single class
            return lambda at: self._one_hot(np.repeat(y[:1], _length(self._rows(at))))
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        model = clone(estimator).set_params(**dict.fromkeys(unseeded, draw.seed))
        with warnings.catch_warnings():
            if estimator is not self.diagnosed:  # the user did not ask for this model
                warnings.simplefilter("ignore")
            model.fit(_safe_indexing(self.X, rows), y)
        return lambda at: self._predict(model, self._rows(at))

    def _rows(self, rows: Ints | None) -> Any:
        return self.X_test if rows is None else _safe_indexing(self.X, rows)

    def _one_hot(self, labels: Array) -> Floats:
        return as_outputs(np.searchsorted(self.labels, labels), len(self.labels))

    def _predict(self, model: Any, X: Any) -> Floats:
        if not len(self.labels):
            return np.asarray(model.predict(X), np.float64).reshape(-1, 1)
        if self.labels_only:
            return self._one_hot(np.asarray(model.predict(X)))
        # A class that the resample lacked has a probability of 0.
        return np.asarray(model.predict_proba(X)) @ self._one_hot(np.asarray(model.classes_))


def bias_variance(
    estimator: Any,
    X: Any,
    y: Any,
    X_test: Any = None,
    y_test: Any = None,
    *,
    truth: Any = None,
    groups: Any = None,
    vary: tuple[str, Sequence[Any]] | None = None,
    resamples: int = 50,
    row: int | None = None,
    seed: int = 0,
    lang: str | None = None,
) -> Diagnosis:
    """Split the error of any scikit-learn estimator into bias² + noise and variance.

    Without `X_test` and `y_test`, a quarter of the rows is held out, whole `groups` at a time.
    `truth` is the target without its noise: a function of the rows, or its values for `X_test`
    or else `X`. `vary` names a parameter and its values, the simplest first, for the complexity
    curve. `row` is the position, in `X_test` or else `X`, of the row to draw.

    >>> import numpy as np
    >>> from mato import DecisionTreeRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-3, 3, (400, 1))
    >>> y = np.sin(2 * X[:, 0]) + rng.normal(0, 0.3, 400)
    >>> found = bias_variance(DecisionTreeRegressor(max_depth=1), X, y)
    >>> found.verdict, list(found.parts)
    ('underfitting', ['bias² + noise', 'variance'])
    """
    check_resamples(resamples)
    check_count("seed", seed, 0)
    if (X_test is None) != (y_test is None):
        raise MatoError("Give both X_test and y_test, or neither.")
    language, has_test = language_of(map(str, getattr(X, "columns", ())), lang), X_test is not None
    target = str(getattr(y, "name", None) or "y")
    X, y, groups = indexable(X, column_or_1d(y), groups)
    X_test, y_test = indexable(X_test, column_or_1d(y_test)) if has_test else (X, y)
    labels = np.unique(np.append(y, y_test)) if is_classifier(estimator) else np.empty(0)
    codes, observed = _codes(y, labels), _codes(y_test, labels)
    if row is not None and not 0 <= row < len(y_test):
        raise MatoError(t"row takes a position from 0 to {len(y_test) - 1}, not {row}.")
    clean = None if truth is None else _truth(truth, X_test, len(labels))
    group_ids = _group_ids(X, groups, seed)
    train, numbers = np.arange(len(y)), np.arange(len(y_test))
    if not has_test:
        held = hold_out(codes, group_ids, seed, row)
        train, numbers = train[~held], numbers[held]
    holdout = Holdout(
        as_outputs(observed[numbers], len(labels)),
        np.ones(len(numbers)),
        numbers if has_test else group_ids[numbers],
        None if clean is None else clean[numbers],
    )
    labels_only = bool(len(labels)) and not hasattr(estimator, "predict_proba")
    fitter = CloneFitter(estimator, X, _safe_indexing(X_test, numbers), y, labels, labels_only)
    experiment = Experiment(
        Resampler(train, group_ids[train], seed),
        holdout,
        codes,
        np.ones(len(y)),
        len(labels),
        lambda draw: partial(fitter.fit, draw),
        resamples,
        "halves" if _validates_itself(estimator, len(train)) else "bootstrap",
        labels_only=labels_only,
    )
    info = TargetInfo(
        target, tuple(map(str, labels)), numbers, row, (_NO_PROBABILITIES,) * labels_only
    )
    study = experiment.study(
        info, [_with_variants(estimator, X, vary)], partial(_reference_forest, estimator, X)
    )
    return Diagnosis(study, "", language)


def _length(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def _codes(y: Array, labels: Array) -> Array:
    if len(labels) == 1:
        raise MatoError("y has only one class, so there is nothing to diagnose.")
    codes = np.searchsorted(labels, y) if len(labels) else y.astype(np.float64)
    if not np.isfinite(codes).all():
        raise MatoError("The target must have no blanks or infinite values.")
    return codes


def _truth(truth: Any, X: Any, classes: int) -> Floats:
    values = np.asarray(truth(X) if callable(truth) else truth, np.float64)
    check_consistent_length(X, values)
    values = values.reshape(len(values), -1)
    values = values[:, 1:] if classes == 2 == values.shape[1] else values
    if values.shape[1] != (classes if classes > 2 else 1) or not np.isfinite(values).all():
        wanted = (
            message("the probability of each class") if classes else message("one finite number")
        )
        raise MatoError(t"truth must give {wanted} for each row.")
    return values


def _group_ids(X: Any, groups: Any, seed: int) -> Ints:
    columns: dict[str, Values]
    if sparse.issparse(X):  # rows that differ almost never have the same random mixture
        columns = {"": X @ np.random.default_rng(0).random(X.shape[1])}
    else:
        cells = np.asarray(X, object) if isinstance(X, list) else np.asarray(X)
        cells = cells.reshape(len(cells), -1)
        columns = {str(j): _comparable(column) for j, column in enumerate(cells.T)}
    codes = None if groups is None else _numbered(np.asarray(groups)).to_numpy().astype(np.int64)
    return splitting.groups_of(copies(columns, row_hashes(columns)), codes, seed)


def _numbered(cells: Array) -> pl.Series:
    return pl.Series(list(map(str, cells))).rank("dense")


def _comparable(cells: Array) -> Values:
    """As `copies` takes a column: numbers, codes for a category, or free text."""
    try:
        return cells.astype(np.float64)
    except ValueError, TypeError:
        codes = _numbered(cells)
        is_text = 10 * codes.n_unique() > len(cells)
        return codes.cast(pl.String) if is_text else codes.cast(pl.Float64).to_numpy()


def _validates_itself(estimator: Any, rows: int) -> bool:
    """Whether it holds rows out in fitting. A row drawn twice could then be on both sides."""
    for path, value in estimator.get_params().items():
        name = path.rpartition("__")[2]
        stops = name == "early_stopping" and (rows > 10_000 if value == "auto" else value)
        if stops or name == "cv" or (name == "probability" and value is True):
            return True
    return False


def _with_variants(
    estimator: Any, X: Any, vary: tuple[str, Sequence[Any]] | None
) -> DiagnosedModel:
    params = estimator.get_params()
    path, values = vary or _axis(estimator, X)
    if vary and path not in params:
        raise MatoError(t"vary: the estimator has no parameter {path!r}.")
    variants = [
        (v, estimator if v == params[path] else clone(estimator).set_params(**{path: v}))
        for v in values
    ]
    name = type(_last_step(estimator)[1]).__name__
    settings = " ".join(repr(estimator).split())
    return DiagnosedModel(name, settings, estimator, path.rpartition("__")[2], variants)


def _last_step(estimator: Any) -> tuple[str, Any]:
    """The predictor at the end of any pipelines, and the prefix of its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def _axis(estimator: Any, X: Any) -> tuple[str, Sequence[Any]]:
    for path, step in estimator.get_params().items():
        if isinstance(step, PolynomialFeatures) and isinstance(own := step.degree, int):
            narrow = np.shape(X)[-1] <= _MOST_COLUMNS_FOR_HIGHER_DEGREE
            degrees = {1, 2, 3, own // 2, own - 1, own, own + 1, own + 2}
            return f"{path}__degree", [d for d in sorted(degrees) if 0 < d <= own + 2 * narrow]
    prefix, last = _last_step(estimator)
    params = last.get_params(deep=False)
    axis = axis_of(params)
    return (prefix + axis, values_around(axis, params[axis])) if axis else ("", [])


def _reference_forest(estimator: Any, X: Any, leaf: int) -> Any:
    """A forest on the numbers as they are, or else on what the pipeline makes of the cells."""
    kind = RandomForestClassifier if is_classifier(estimator) else RandomForestRegressor
    share = "sqrt" if sparse.issparse(X) else 0.5
    forest = kind(n_estimators=30, min_samples_leaf=leaf, max_features=share)
    steps = [SimpleImputer(keep_empty_features=True), forest]
    if sparse.issparse(X) or _is_numeric(X):
        return make_pipeline(*steps)
    if isinstance(estimator, Pipeline) and len(estimator) > 1:
        forest.set_params(max_features="sqrt")  # there may be a column for every word
        return make_pipeline(estimator[:-1], *steps)
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return make_pipeline(FunctionTransformer(partial(np.asarray, dtype=object)), codes, *steps)


def _is_numeric(X: Any) -> bool:
    try:
        return np.asarray(X, np.float64).ndim == 2
    except ValueError, TypeError:
        return False
