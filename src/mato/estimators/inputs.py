"""Turn what callers pass to an estimator into what learners take, by scikit-learn's rules."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import assert_all_finite, check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mato.core.arrays import Array, Floats, Ints32
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows
from mato.stats.measures import encode_labels

_PLAIN = (np.ndarray, sparse.csr_array, sparse.csr_matrix)
# Up to this width, and from this many rows a column, PCA and least squares take the scatter first.
_NARROW, _TALL = 200, 100


def features(
    estimator: Any, X: Any, *, fitting: bool, allow_nan: bool = False, any_order: bool = False
) -> Matrix:
    """Validate `X`. When fitting, note its width and names; otherwise hold it to them."""
    matrix = as_given(estimator, X, fitting=fitting)
    return checked(estimator, matrix if any_order else matrix.in_row_order(), allow_nan)


def as_given(estimator: Any, X: Any, *, fitting: bool) -> Matrix:
    """`features` for work that reads each value once, and whose result shows any NaN. Searching
    for those, or turning a frame's columns into rows, would take longer than the work."""
    if not fitting and not hasattr(estimator, "n_features_in_"):
        check_is_fitted(estimator)
    # scikit-learn's checks cost more than scoring a row, so plain numbers go round them.
    names = _listed(getattr(X, "columns", ()))
    values = _numbers_in(X) if names else X
    plain = type(values) in _PLAIN and values.ndim == 2 and values.dtype.kind in "fiub"
    if not (plain and all(values.shape)):
        options = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
        values = validate_data(estimator, X, reset=fitting, ensure_all_finite=False, **options)
    elif names != _listed(getattr(estimator, "feature_names_in_", ())) or not (
        fitting or values.shape[1] == estimator.n_features_in_
    ):
        validate_data(estimator, X, reset=fitting, skip_check_array=True)
    else:
        estimator.n_features_in_ = values.shape[1]
    return Matrix.as_given(values)


def _listed(names: Any) -> list[Any]:
    return names.tolist() if hasattr(names, "tolist") else list(names)


def _numbers_in(frame: Any) -> Any:
    """The values of a Polars frame, or of a pandas frame of plain numbers; else the frame."""
    if hasattr(frame, "get_columns"):
        values = frame.to_numpy()  # sooner than a wide frame lists its types
        return values if values.shape == frame.shape else frame
    kinds = set(_listed(getattr(frame, "dtypes", [None])))
    if all(isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in kinds):
        return frame.to_numpy(np.float32 if np.result_type(*kinds) == np.float32 else np.float64)
    return frame


def for_scatter(estimator: Any, X: Any) -> Matrix:
    """`features` for a fit that, on tall narrow rows, starts by taking their scatter."""
    matrix = as_given(estimator, X, fitting=True)
    if not matrix.sparse_width and matrix.width < min(_NARROW, len(matrix) / _TALL):
        return matrix
    return checked(estimator, matrix.in_row_order())


def checked(estimator: Any, matrix: Matrix, allow_nan: bool = False) -> Matrix:
    if not matrix.is_finite(allow_nan):
        name = type(estimator).__name__
        for values in matrix.dense, matrix.data:
            assert_all_finite(values, allow_nan=allow_nan, estimator_name=name, input_name="X")
    return matrix


def _target(estimator: Any, y: Any, rows: int) -> Array:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "fiub"):
        y = column_or_1d(y, warn=True)
    if len(y) != rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {rows} and {len(y)}.")
    return y


def numbers(estimator: Any, y: Any, rows: int) -> Floats:
    """A regression target."""
    y = _target(estimator, y, rows).astype(np.float64, copy=False)
    if not np.isfinite(y).all():
        assert_all_finite(y, input_name="y")
    return y


def labels(estimator: Any, y: Any, rows: int, classes: Any = None) -> tuple[Array, Ints32]:
    """The sorted classes (those in `y`, unless given), and each row's index among them."""
    y = _target(estimator, y, rows)
    if y.dtype.kind not in "iub":
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    if classes is None:
        return encode_labels(y)
    classes = np.unique(classes)
    codes = np.searchsorted(classes, y).clip(max=len(classes) - 1)
    if (unknown := y[classes[codes] != y]).size:
        raise ValueError(f"y holds the label {unknown[0]!r}, which is not among the classes.")
    return classes, codes.astype(np.int32)


def require_two(classes: Array) -> None:
    if len(classes) < 2:
        raise ValueError("A classifier needs at least 2 classes, but y holds only one class.")


def weights(sample_weight: Any, rows: int) -> Floats | None:
    """None stays None, so that a learner may take a shorter path for equal weights."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(rows, sample_weight)
    values = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if values.shape != (rows,):
        raise ValueError(f"sample_weight has shape {values.shape}, but X has {rows} rows.")
    if values.min() < 0:
        raise ValueError("Negative values in data passed to sample_weight.")
    if not values.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return values


def class_weighted(
    class_weight: Any, classes: Array, codes: Ints32, sample_weight: Any
) -> Floats | None:
    """Row weights times class weights, which are None, "balanced" or {label: weight}."""
    by_row = weights(sample_weight, len(codes))
    if class_weight is None:
        return by_row
    if isinstance(class_weight, dict):
        labels = classes.tolist()
        unknown = [label for label in class_weight if label not in labels]
        if unknown and any(label not in class_weight for label in labels):
            raise ValueError(f"class_weight names {unknown}, which are not among the classes.")
        by_class = np.array([class_weight.get(label, 1.0) for label in labels], np.float64)
    elif class_weight == "balanced":
        totals = np.bincount(codes, by_row, len(classes))
        by_class = totals.sum() / (len(classes) * np.where(totals > 0, totals, np.inf))
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    return weights(by_class[codes] * (1 if by_row is None else by_row), len(codes))


def labelled_rows(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    classes: Any = None,
    fitting: bool = True,
    any_order: bool = False,
) -> tuple[Array, LocalRows]:
    """A classifier's sorted classes, and its rows with their class codes and weights."""
    matrix = features(estimator, X, fitting=fitting, any_order=any_order)
    classes, codes = labels(estimator, y, len(matrix), classes)
    require_two(classes)
    class_weight = getattr(estimator, "class_weight", None)
    return classes, LocalRows(
        matrix, codes, class_weighted(class_weight, classes, codes, sample_weight)
    )


def partial_fit_classes(estimator: Any, classes: Any) -> Any:
    """The classes, which the first call must name and later calls may not change."""
    known = getattr(estimator, "classes_", None)
    if known is None and classes is None:
        raise ValueError("classes must be passed on the first call to partial_fit.")
    if known is not None and classes is not None and not np.array_equal(np.unique(classes), known):
        raise ValueError(f"classes={classes!r} is not the same as before: {known!r}.")
    return classes if known is None else known


def seed(random_state: Any) -> int:
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return int(random_state)  # starting a generator would cost as much as a small fit
    return int(check_random_state(random_state).randint(2**31 - 1))


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_number(
    name: str, value: Any, *, least: float = 0, above: bool = False, whole: bool = False
) -> None:
    """Require a number that is at least `least` or, with `above`, greater than it."""
    is_number = isinstance(value, Integral if whole else Real)
    if not (is_number and (value > least if above else value >= least)):
        kind, bound = "a whole number" if whole else "a number", "above" if above else "of at least"
        raise ValueError(f"{name} must be {kind} {bound} {least}, not {value!r}.")


def sparse_like(given: Any, result: Any) -> Any:
    """A sparse result as a SciPy array if the input was one, else as a SciPy matrix."""
    return result if isinstance(given, sparse.sparray) else sparse.csr_matrix(result)


def names_in(estimator: Any, input_features: Any) -> list[str]:
    """The names of the input columns: those given, those seen in fitting, or x0, x1, …"""
    return list(OneToOneFeatureMixin.get_feature_names_out(estimator, input_features))
