"""Feature crosses: a new column made from two others, which the ordinary steps then encode."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np

from mato.core.arrays import Floats
from mato.core.frozen import Frozen, require
from mato.features.steps import Keys

type Operation = Literal["+", "−", "×", "÷", "&"]
ARITHMETIC: dict[Operation, Any] = {"+": np.add, "−": np.subtract, "×": np.multiply, "÷": np.divide}
LARGEST = 1e30  # so that single precision, and a square, can hold it


class Cross(Frozen, frozen=True, tag="Cross"):
    """Arithmetic on two numbers or, with "&", a code for each pair of two columns' levels."""

    name: str  # such as "debt ÷ income"
    left: str
    operation: Operation
    right: str
    levels: tuple[Keys, Keys] | None = None  # of each side, for "&"

    def apply(self, data: Mapping[str, Any]) -> Floats:
        """NaN where either side is blank or unknown, or a division is by zero."""
        left, right = data[self.left], data[self.right]
        if self.levels is None:
            with np.errstate(all="ignore"):
                values = ARITHMETIC[self.operation](left, right)
            return np.where(np.abs(values) < LARGEST, values, np.nan)
        first, second = self.levels[0].positions(left), self.levels[1].positions(right)
        return self._codes[0][first] + self._codes[1][second]

    @cached_property
    def _codes(self) -> tuple[Floats, Floats]:
        """What each side's level adds to the code. The last entry is for an unknown one."""
        assert self.levels
        first, second = (np.append(np.arange(len(keys)), np.nan) for keys in self.levels)
        return first * len(self.levels[1]), second

    def check(self, kind_of: Mapping[str, str]) -> None:
        allowed = {"number", "category"} if self.operation == "&" else {"number", "date"}
        require(
            {kind_of.get(self.left), kind_of.get(self.right)} <= allowed
            and (self.levels is not None) == (self.operation == "&")
            and self.name not in kind_of,
            t"the cross {self.name!r} does not suit its columns",
        )
        for keys in self.levels or ():
            keys.check()
