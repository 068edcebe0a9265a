"""A part: the usable rows of one piece of the input, parsed, on the worker that holds it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.features.recipe import Data, Texts, take
from mato.model.head import Head
from mato.table.schema import Levels


@dataclass(frozen=True)
class Part:
    data: Data
    target: Levels | Floats
    weights: Floats
    groups: Ints  # a hash that rows share if they must not be parted
    roles: Array
    times: Floats | None = None
    counts: Any = None  # a `Counts`, kept here so that no piece is parsed twice

    def __len__(self) -> int:
        return len(self.groups)

    def __sizeof__(self) -> int:
        """So that Dask spills it to disk in time."""
        return sum(map(_bytes, [*self.data.values(), self.target, self.weights, self.groups]))

    def within(self, role: int | None) -> Part:
        """The rows of one role, or else all."""
        if role is None:
            return self
        rows = np.flatnonzero(self.roles == role)
        own = self.target[rows], self.weights[rows], self.groups[rows], self.roles[rows]
        return Part(take(self.data, rows), *own, None if self.times is None else self.times[rows])

    def y_learned(self, head: Head) -> Array:
        return head.to_margin(head.targets(self.target))


def _bytes(values: Any) -> int:
    if isinstance(values, Texts):
        return values.tokens.ids.nbytes + 20 * len(values.tokens.terms) + 24 * len(values)
    if isinstance(values, Levels):
        return values.codes.nbytes + 150 * len(values.keys)
    return values.nbytes
