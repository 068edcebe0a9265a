"""Columns of categories as callers pass them: arrays, lists, or pandas and Polars frames."""

from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from mato.core import threads
from mato.core.arrays import Array, Ints32, sealed
from mato.core.jit import kernel
from mato.features.numeric import turned

_MANY_CELLS = 20_000  # from here, comparing addresses repays its setup
_SAMPLE = 2000  # rows that show whether a column shares its string objects


class Factorised(NamedTuple):
    """A column as its distinct values, and each row's index among them."""

    values: list[Any]  # every kind of blank is None
    codes: Ints32
    dtype: Any

    def categories(self) -> Array:
        """The values sorted, with a blank last, as NaN."""
        try:
            present = sorted({value for value in self.values if value is not None})
        except TypeError:
            kinds = sorted({type(value).__name__ for value in self.values})
            raise TypeError(
                f"Each column of the argument must be all strings or all numbers, not {kinds}."
            ) from None
        blank = [np.nan] if None in self.values else []
        return np.array(present + blank, self.dtype)


def or_none(value: Any) -> Any:
    """None for any blank: None, NaN, NaT or pandas' NA, which alone is not equal to itself."""
    same = value == value
    return value if same is True or same is np.True_ else None


def factorise_columns(estimator: Any, X: Any, *, fitting: bool) -> list[Factorised]:
    if not fitting:
        check_is_fitted(estimator)
    if sparse.issparse(X):
        raise TypeError("Sparse data was passed, but categories must be dense.")
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame) and all(frame.shape):
        validate_data(estimator, X, reset=fitting, skip_check_array=True)
        return threads.run(_of_series, frame.iter_columns())
    array = check_array(X, dtype=None, ensure_all_finite=False)
    if array.dtype.kind == "U" and isinstance(X, list):  # NumPy made text of any numbers
        array = np.array(X, object)
    validate_data(estimator, array, reset=fitting, skip_check_array=True)
    if array.dtype.kind in "iuf" and array.dtype.itemsize <= 8:
        return threads.run(_of_numbers, turned(array))
    if array.dtype == object and array.flags.c_contiguous and array.size > _MANY_CELLS:
        addresses = turned(np.frombuffer(array.data, np.intp).reshape(array.shape))
        return list(map(_of_shared_objects, array.T, addresses))
    return [_of_objects(column) for column in array.T]


def _of_shared_objects(column: Array, addresses: Array) -> Factorised:
    """Readers give equal cells one string object, so only one row of each need be looked at."""
    if len(np.unique(addresses[:_SAMPLE])) > _SAMPLE / 2:
        return _of_objects(column)
    codes = np.empty(len(column), np.int32)
    few = _of_objects(column[_factorise_bits(sealed(addresses, np.uint64), codes)])
    return few._replace(codes=few.codes.take(codes))


def _of_series(series: Any) -> Factorised:
    if series.dtype.is_numeric() or series.dtype == nw.Object:
        values = series.to_numpy()
        return _of_numbers(values) if values.dtype.kind in "iuf" else _of_objects(values)
    native = series.to_native()
    if hasattr(native, "factorize"):  # pandas
        codes, values = native.factorize(use_na_sentinel=False)
        return Factorised(list(map(or_none, values)), codes.astype(np.int32), np.dtype(object))
    values = series.unique().to_list()
    codes = series.replace_strict(values, range(len(values)), return_dtype=nw.Int32)
    return Factorised(values, codes.to_numpy(), np.dtype(object))


def _of_objects(column: Array) -> Factorised:
    code_of: defaultdict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(code_of.__getitem__, column.tolist()), np.int32, len(column))
    except TypeError as error:
        raise TypeError(f"Each argument must be a string or a number: {error}.") from None
    return Factorised(list(map(or_none, code_of)), codes, column.dtype)


def _of_numbers(column: Array) -> Factorised:
    if column.dtype.kind == "f" and np.isinf(column).any():
        raise ValueError("Input contains infinity.")
    widest = np.float64 if column.dtype.kind == "f" else np.int64
    codes = np.empty(len(column), np.int32)
    firsts = _factorise_bits(sealed(column, widest).view(np.uint64), codes)
    return Factorised(list(map(or_none, column[firsts].tolist())), codes, column.dtype)


@kernel
def _factorise_bits(bits: Array, codes: Ints32) -> Array:
    """Give equal values equal codes, by a hash table. Returns the first row of each code.

    The table for text terms, Polars and sorting were each measured at ten times slower or more.
    """
    firsts, found, row = np.empty(len(bits), np.int64), 0, 0
    shift = np.uint64(54)
    while row < len(bits):  # each round builds a table four times larger, and starts again
        size = np.uint64(1) << (np.uint64(64) - shift)
        table, keys = np.full(size, -1, np.int32), np.empty(size, np.uint64)
        found = row = 0
        while row < len(bits) and 4 * found < size:
            key = bits[row]
            slot = ((key ^ (key >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)) >> shift
            while table[slot] >= 0 and keys[slot] != key:
                slot = (slot + np.uint64(1)) & (size - np.uint64(1))
            if table[slot] < 0:
                table[slot], keys[slot], firsts[found] = found, key, row
                found += 1
            codes[row] = table[slot]
            row += 1
        shift -= np.uint64(2)
    return firsts[:found]
