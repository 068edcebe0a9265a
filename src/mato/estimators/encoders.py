"""Label (ordinal) encoding and one-hot encoding. A blank is a category of its own, the last."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from mato.core import threads
from mato.core.arrays import Array, Ints32
from mato.estimators import inputs
from mato.estimators.categories import Factorised, factorise_columns, or_none
from mato.estimators.parameters import parameters
from mato.features.numeric import turned
from mato.features.onehot import one_hot

_CELLS_WORTH_THREADS = 50_000  # fewer are encoded before another thread wakes


class _Encoder(TransformerMixin, BaseEstimator):
    categories: Any
    handle_unknown: str

    def _learn(self, columns: list[Factorised]) -> None:
        if isinstance(self.categories, str):
            inputs.check_choice("categories", self.categories, ("auto",))
            self.categories_ = [column.categories() for column in columns]
        elif len(self.categories) == len(columns):
            self.categories_ = [
                np.array(given, None if column.dtype.kind in "iuf" else object)
                for given, column in zip(self.categories, columns, strict=True)
            ]
        else:
            raise ValueError(f"categories must hold one list for each of {len(columns)} columns.")
        self._positions = [
            {or_none(value): position for position, value in enumerate(categories.tolist())}
            for categories in self.categories_
        ]
        if list(map(len, self._positions)) != list(map(len, self.categories_)):
            raise ValueError("categories must not list a value twice.")
        for index, column in enumerate(columns):
            self._look_up(index, column)

    def _look_up(self, index: int, column: Factorised) -> Array:
        """The position of each distinct value among the categories; −1 if it is unknown."""
        positions = self._positions[index]
        unknown = [value for value in column.values if value not in positions]
        if unknown and self.handle_unknown == "error":
            raise ValueError(f"Found unknown categories {unknown[:10]} in column {index}.")
        return np.array([positions.get(value, -1) for value in column.values], np.intp)

    def _encode(self, columns: list[Factorised], outputs: list[Array], dtype: Any) -> Array:
        """(columns, rows). `outputs` gives each category's value, then an unknown one's."""
        encoded = np.empty((len(columns), len(columns[0].codes)), dtype)
        tables = [outputs[i][self._look_up(i, c)].astype(dtype) for i, c in enumerate(columns)]
        with threads.limit(None if encoded.size > _CELLS_WORTH_THREADS else 1):
            threads.run(
                lambda i: tables[i].take(columns[i].codes, out=encoded[i], mode="clip"),
                range(len(columns)),
            )
        return encoded

    def _decode(self, positions: list[Array]) -> Array:
        """Categories from their positions; None for −1."""
        unknown = any((column < 0).any() for column in positions)
        dtypes = {categories.dtype for categories in self.categories_}
        dtype = dtypes.pop() if len(dtypes) == 1 and not unknown else object
        decoded = np.empty((len(positions[0]), len(positions)), dtype)
        for index, column in enumerate(positions):
            decoded[:, index] = self.categories_[index][column]
            if unknown:
                decoded[column < 0, index] = None
        return decoded

    def _transform(self, columns: list[Factorised]) -> Any:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        self._learn(factorise_columns(self, X, fitting=True))
        return self

    def transform(self, X: Any) -> Any:
        return self._transform(factorise_columns(self, X, fitting=False))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        columns = factorise_columns(self, X, fitting=True)
        self._learn(columns)
        return self._transform(columns)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return OneToOneFeatureMixin.get_feature_names_out(self, input_features)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        tags.input_tags.allow_nan = True
        return tags


@parameters
class OrdinalEncoder(_Encoder):
    """Each category becomes its position in sorted order; a blank, `encoded_missing_value`.

    >>> OrdinalEncoder().fit_transform([["M"], ["L"], ["M"]]).ravel().tolist()
    [1.0, 0.0, 1.0]
    """

    _: KW_ONLY
    categories: Any = "auto"
    dtype: Any = np.float64
    handle_unknown: str = "error"
    unknown_value: float | None = None
    encoded_missing_value: float = np.nan

    def _learn(self, columns: list[Factorised]) -> None:
        inputs.check_choice("handle_unknown", self.handle_unknown, ("error", "use_encoded_value"))
        if (self.handle_unknown == "error") != (self.unknown_value is None):
            raise ValueError("unknown_value goes with handle_unknown='use_encoded_value'.")
        super()._learn(columns)
        self._outputs = []
        for positions in self._positions:
            outputs = np.append(np.arange(len(positions), dtype=float), self.unknown_value or 0)
            taken = range(len(positions) - (None in positions))
            if self.unknown_value in taken or (
                None in positions and self.encoded_missing_value in taken
            ):
                raise ValueError(
                    "unknown_value and encoded_missing_value must not be a category's code."
                )
            if None in positions:
                outputs[positions[None]] = self.encoded_missing_value
            if np.isnan(outputs).any() and np.dtype(self.dtype).kind != "f":
                raise ValueError(
                    "A blank or unknown value is encoded as NaN, so dtype must be a float."
                )
            self._outputs.append(outputs)

    def _transform(self, columns: list[Factorised]) -> Array:
        return self._encode(columns, self._outputs, self.dtype).T

    def inverse_transform(self, X: Any) -> Array:
        check_is_fitted(self)
        positions = []
        columns = turned(check_array(X, dtype=np.float64, ensure_all_finite="allow-nan"))
        for column, outputs in zip(columns, self._outputs, strict=True):
            order = np.argsort(outputs[:-1])
            nearest = order[np.searchsorted(outputs[order], column).clip(max=len(order) - 1)]
            found = np.isclose(outputs[nearest], column, rtol=0, equal_nan=True)
            positions.append(np.where(found, nearest, -1))
        return self._decode(positions)


@parameters
class OneHotEncoder(_Encoder):
    """Each category becomes a 0/1 column. `drop` is None, "first", "if_binary" or one a column.

    >>> OneHotEncoder(sparse_output=False).fit_transform([["red"], ["blue"]]).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """

    _: KW_ONLY
    categories: Any = "auto"
    drop: Any = None
    sparse_output: bool = True
    dtype: Any = np.float64
    handle_unknown: str = "error"

    def _learn(self, columns: list[Factorised]) -> None:
        inputs.check_choice("handle_unknown", self.handle_unknown, ("error", "ignore"))
        super()._learn(columns)
        dropped = self._dropped()
        self.drop_idx_ = None if self.drop is None else np.array(dropped, object)
        self._kept = [
            np.delete(np.arange(len(categories)), [] if position is None else position)
            for categories, position in zip(self.categories_, dropped, strict=True)
        ]
        self._outputs = [np.full(len(categories) + 1, -1) for categories in self.categories_]
        for outputs, kept in zip(self._outputs, self._kept, strict=True):
            outputs[kept] = np.arange(len(kept))

    def _dropped(self) -> list[int | None]:
        if self.drop is None or isinstance(self.drop, str):
            inputs.check_choice("drop", self.drop, (None, "first", "if_binary"))
            drops = [self.drop == "first" or (self.drop and len(p) == 2) for p in self._positions]
            return [0 if drop else None for drop in drops]
        pairs = zip(self._positions, self.drop, strict=False)
        dropped = [positions.get(or_none(value)) for positions, value in pairs]
        if len(self.drop) != len(self._positions) or None in dropped:
            raise ValueError("drop must name one category of each column.")
        return dropped

    def _transform(self, columns: list[Factorised]) -> Any:
        codes: Ints32 = self._encode(columns, self._outputs, np.int32)
        ones = one_hot(codes, list(map(len, self._kept)), self.dtype)
        return sparse.csr_matrix(ones) if self.sparse_output else ones.toarray()

    def inverse_transform(self, X: Any) -> Array:
        check_is_fitted(self)
        ones = sparse.csc_array(check_array(X, accept_sparse=True))
        ends = np.cumsum(list(map(len, self._kept)))
        if ones.shape[1] != ends[-1]:
            raise ValueError(f"X has {ones.shape[1]} columns, but {ends[-1]} were made.")
        positions = []
        for kept, end, dropped in zip(self._kept, ends, self._dropped(), strict=True):
            group = ones[:, end - len(kept) : end].tocoo()
            column = np.full(ones.shape[0], -1 if dropped is None else dropped)
            column[group.row[group.data != 0]] = kept[group.col[group.data != 0]]
            positions.append(column)
        return self._decode(positions)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        groups = zip(
            inputs.names_in(self, input_features), self.categories_, self._kept, strict=True
        )
        names = [f"{name}_{value}" for name, values, kept in groups for value in values[kept]]
        return np.array(names, object)
