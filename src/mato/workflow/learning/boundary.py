"""`decision_boundary`: what any classifier predicts, over the plane of two columns."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, column_or_1d

from mato.core.arrays import Array, Floats
from mato.core.errors import MatoError, near_match
from mato.core.notices import language_of
from mato.evaluation.learning import Regions
from mato.model.model import Model
from mato.report.boundary import boundary_chart
from mato.report.page import SingleChart
from mato.table.reading import read
from mato.table.schema import Levels
from mato.table.values import parse

_STEPS = 160  # of the grid, each way
_BATCH = 3200  # points of the grid at a time, since each is a whole row of a table that may be wide
_MARGIN = 0.06  # of the rows' range, on each side

type Columns = dict[Any, Any]  # by name, each column's values
type Predict = Callable[[Columns], tuple[Array, Floats | None]]


@dataclass(frozen=True, repr=False, eq=False)
class Boundary(SingleChart):
    """A chart, with the predictions behind it."""

    regions: Regions


class _Subject(NamedTuple):
    """A classifier and its rows, whatever form they came in."""

    name: str
    data: Columns
    pair: list[Any]
    y: Array
    classes: Array
    predict: Predict  # labels, and the probability of the second class if there are two
    is_fitted_here: bool = False


def decision_boundary(
    classifier: Any,
    X: Any,
    y: Any = None,
    *,
    columns: Sequence[str | int] | None = None,
    lang: str | None = None,
) -> Boundary:
    """A picture of the class that is predicted at each pair of values of two number columns.

    `classifier` is a scikit-learn classifier or pipeline, or a model of `mato.train`, whose `X` is
    a table or file that holds the target too. One that is not fitted is copied, and fitted on the
    two `columns` alone. If a fitted one takes more, the others are held at typical values.
    """
    if isinstance(classifier, Model):
        subject = _of_model(classifier, X, columns)
    else:
        subject = _of_estimator(classifier, X, y, columns)
    regions = _regions(subject)
    return Boundary(boundary_chart(regions), language_of(regions.columns, lang), regions)


def _regions(subject: _Subject) -> Regions:
    data, pair = subject.data, subject.pair
    places = np.column_stack([data[name] for name in pair]).astype(float)
    known = np.isfinite(places).all(axis=1)
    if not known.any():
        raise MatoError(
            t"No row has both {pair[0]!r} and {pair[1]!r}, so there is nothing to draw."
        )
    low, high = places[known].min(axis=0), places[known].max(axis=0)
    margin = np.where(high > low, _MARGIN * (high - low), 1)
    across, up = np.linspace(low - margin, high + margin, _STEPS).T
    points = np.reshape(np.meshgrid(across, up), (2, -1, _BATCH)).transpose(1, 0, 2)
    typical = {name: each[np.full(_BATCH, _typical_row(each))] for name, each in data.items()}
    answers = [subject.predict(typical | dict(zip(pair, batch, strict=True))) for batch in points]
    labels = list(dict.fromkeys([*subject.classes.tolist(), *subject.y.tolist()]))
    position = {label: at for at, label in enumerate(labels)}

    def codes(found: Array) -> Array:
        return np.array([position[label] for label in found.tolist()])

    shares = [share for _, share in answers if share is not None]
    return Regions(
        subject.name,
        (str(pair[0]), str(pair[1]))
        if isinstance(pair[0], str)
        else (f"x{pair[0]}", f"x{pair[1]}"),
        list(map(str, labels)),
        across,
        up,
        codes(np.concatenate([found for found, _ in answers])).reshape(_STEPS, _STEPS),
        np.reshape(shares, (_STEPS, _STEPS)) if shares else None,
        places[known],
        codes(subject.y)[known],
        codes(subject.predict(data)[0])[known],
        len(data) - 2,
        subject.is_fitted_here,
    )


def _typical_row(values: Any) -> int:
    """A row that holds the column's median or, if it is no number, its commonest value."""
    if _is_number(values):
        return int(np.argsort(values)[np.isfinite(values).sum() // 2])  # blanks sort last
    cells = list(values.codes if isinstance(values, Levels) else values)
    return cells.index(Counter(cells).most_common(1)[0][0])


def _is_number(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "iuf"


def _pair(names: list[Any], numbers: list[Any], columns: Any) -> list[Any]:
    """The two columns, by name or position; by default the first two of the `numbers`."""
    given: Any = numbers[:2] if columns is None else [columns] if np.isscalar(columns) else columns
    pair = [names[c] if c not in names and c in range(len(names)) else c for c in given]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise MatoError("A decision boundary needs two different columns of numbers.")
    for name in pair:
        if name not in numbers:
            hint = near_match(str(name), map(str, numbers))
            raise MatoError(t"{name!r} is not among the classifier's columns of numbers.{hint}")
    return pair


def _of_model(model: Model, source: Any, columns: Any) -> _Subject:
    head, fitted = model.fitted.head, model.fitted
    if not head.labels:
        raise MatoError("A decision boundary needs a classifier, and this predicts a number.")
    names, labels = [column.name for column in fitted.columns], np.array(head.labels)
    values: Any = parse(read(source, expect=names), [*fitted.columns, head.target]).values
    y = head.targets(values[head.target.name])
    rows = np.flatnonzero(y >= 0)
    numbers = [column.name for column in fitted.columns if column.kind == "number"]
    numbers.sort(key=lambda name: -fitted.summary.importance.get(name, 0))
    pair = _pair(names, numbers, columns)

    def predict(data: Columns) -> tuple[Array, Floats | None]:
        shares = head.probabilities(fitted.blend.margins(data, len(data[pair[0]])))
        return labels[head.decide(shares)], shares[:, 1] if len(labels) == 2 else None

    data = {name: values[name][rows] for name in names}
    return _Subject(fitted.summary.chosen, data, pair, labels[y[rows]], labels, predict)


def _of_estimator(estimator: Any, X: Any, y: Any, columns: Any) -> _Subject:
    if not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
        raise MatoError(t"A decision boundary needs a classifier, not {type(estimator).__name__}.")
    frame: Any = nw.from_native(X, eager_only=True, pass_through=True)
    data: Columns = {}
    if is_frame := isinstance(frame, nw.DataFrame):
        data = {name: frame.get_column(name).to_numpy() for name in frame.columns}
    elif (array := np.asarray(X)).ndim == 2:
        data = dict(enumerate(array.T))
    pair = _pair(list(data), [name for name in data if _is_number(data[name])], columns)
    if y is None or len(y := column_or_1d(y)) != len(data[pair[0]]):
        raise MatoError("y must hold the class of each row of X.")

    def as_given(values: Columns) -> Any:
        if not is_frame:
            return np.column_stack(list(values.values()))
        # Numbers may have turned fractional. Any other column keeps its type, such as categories.
        types = {n: None if _is_number(each) else frame.schema[n] for n, each in values.items()}
        cells = {n: each if types[n] is None else each.tolist() for n, each in values.items()}
        return nw.from_dict(cells, types, backend=frame.implementation).to_native()

    try:
        check_is_fitted(estimator)
        is_fitted_here = False
    except NotFittedError:
        data, is_fitted_here = {name: data[name] for name in pair}, True
        estimator = clone(estimator).fit(as_given(data), y)
    has_shares = len(estimator.classes_) == 2 and hasattr(estimator, "predict_proba")

    def predict(values: Columns) -> tuple[Array, Floats | None]:
        rows = as_given(values)
        shares = np.asarray(estimator.predict_proba(rows))[:, 1] if has_shares else None
        return np.ravel(estimator.predict(rows)), shares

    name = type(estimator[-1] if hasattr(estimator, "steps") else estimator).__name__
    return _Subject(name, data, pair, y, np.asarray(estimator.classes_), predict, is_fitted_here)
