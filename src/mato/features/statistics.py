"""Column statistics of some training rows, each worked out once and shared by all encodings."""

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from typing import Any

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.features import target_encoding
from mato.features.crosses import Cross
from mato.features.levels import LevelCounts
from mato.features.recipe import Data
from mato.features.target_encoding import CrossFitting, Encoded, Targets
from mato.features.text import Tokens, Words
from mato.features.text.vocabulary import Vocabulary
from mato.table.schema import Column


def once[Method: Callable[..., Any]](method: Method) -> Method:
    """As `functools.cache`, but the answers go when their object does."""

    @wraps(method)
    def remembering(self: ColumnStatistics, *arguments: Any) -> Any:
        if (key := (method.__name__, *arguments)) not in self.answers:
            self.answers[key] = method(self, *arguments)
        return self.answers[key]

    return remembering  # type: ignore[return-value]


class ColumnStatistics:
    def __init__(
        self,
        columns: Sequence[Column],
        data: Data,
        y: Array,
        weights: Floats | None,
        classes: int,
        groups: Ints,
        times: Floats | None = None,
    ) -> None:
        """`times` are given only if the model is for later rows."""
        self.columns, self.data, self.y, self.classes = columns, data, y, classes
        self.weights = np.ones(len(y)) if weights is None else weights
        self.groups, self.times = groups, times
        self.cross_fitting = CrossFitting.of(times)
        self.parts = self.cross_fitting.parts(groups, times)
        self.targets = Targets.of(y, classes)
        self.answers: dict[Any, Any] = {}

    def values(self, name: str) -> Any:
        return self.data[name]

    def add(self, crosses: Sequence[Cross]) -> None:
        """Take these as columns too, under their names."""
        self.data = {**self.data, **{cross.name: cross.apply(self.data) for cross in crosses}}

    @once
    def sorted(self, name: str) -> Floats:
        """A number's or a date's values, without the blanks."""
        values = self.values(name)
        return np.sort(values[~np.isnan(values)])

    def middle(self, name: str) -> Floats:
        """The two values whose mean is the median: the same one twice, if the count is odd."""
        ordered = self.sorted(name)
        count = len(ordered)
        return ordered.take([(count - 1) // 2, count // 2]) if count else np.full(2, np.nan)

    def quantiles(self, name: str, count: int, trim: float = 0.0) -> Floats:
        """Distinct values that cut the rows into about `count` equal parts, both ends included."""
        ordered = self.sorted(name)
        places = (np.linspace(trim, 1 - trim, count + 1) * (len(ordered) - 1)).round().astype(int)
        return np.unique(ordered[places]) if len(ordered) else ordered

    def has_blanks(self, name: str) -> bool:
        """Of a number, a date or a text."""
        if isinstance(values := self.values(name), np.ndarray):
            return len(self.sorted(name)) < len(values)
        return not values.lengths.all()

    @once
    def levels(self, name: str) -> LevelCounts:
        return LevelCounts.of(name, self.values(name))

    @cached_property
    def target_values(self) -> Floats:
        return self.targets.values(self.y)

    @cached_property
    def target_variances(self) -> Floats:
        values, weights = self.target_values, self.weights
        means = np.average(values, axis=1, weights=weights, keepdims=True)
        return np.average((values - means) ** 2, axis=1, weights=weights)

    @once
    def acts_as_codes(self, name: str) -> bool:
        ordered = self.sorted(name)
        whole = all(map(float.is_integer, ordered[:3].tolist())) and not (ordered % 1).any()
        return whole and self.levels(name).acts_as_codes(self.values(name), self.target_values)

    def level_sums(self, name: str) -> Floats:
        levels = self.levels(name)
        summed = target_encoding.amounts(self.target_values, self.weights)
        codes = levels.keys.codes(self.values(name))
        return target_encoding.level_sums(codes, levels.size + 1, self.parts, summed)

    @once
    def target_encoding(self, name: str) -> tuple[Encoded, Encoded]:
        levels, sums = self.levels(name), self.level_sums(name)
        is_pair = all(column.name != name for column in self.columns)
        return target_encoding.encode(
            levels, sums, self.target_variances, self.cross_fitting, is_pair
        )

    def vocabulary(self, name: str) -> Tokens | Vocabulary:
        return self.values(name).tokens

    @once
    def words(self, name: str, weighting: Any, most: int) -> Words:
        return Words.fit(name, self.vocabulary(name), weighting=weighting, max_features=most)
