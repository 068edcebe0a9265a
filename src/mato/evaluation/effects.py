"""How predictions depend on the columns, as plain data. `model/effects.py` measures it."""

from typing import Literal

import numpy as np

from mato.core.arrays import Floats
from mato.core.frozen import Frozen, require


class Effect(Frozen, frozen=True, tag="Effect"):
    """The mean prediction at some values of one column, beside the rows that lie there."""

    column: str
    kind: Literal["number", "date", "category"]
    values: Floats  # ascending numbers, or days since 1970; empty for a category
    levels: tuple[str, ...]  # a category's, commonest first; "" is a blank
    predictions: Floats  # (points, classes), or (points, 1) for a number
    observed: Floats  # the targets' means, likewise; NaN where the rows are too few
    rows: Floats  # how many lie nearest to each point
    gaps: tuple[int, ...] = ()  # the points after which a long stretch has no rows

    def check(self, classes: int) -> None:
        points, is_category = self.rows.size, self.kind == "category"
        require(
            self.rows.shape == (points,)
            and points > 0
            and self.predictions.shape == self.observed.shape == (points, classes or 1)
            and self.values.shape == (0 if is_category else points,)
            and len(self.levels) == (points if is_category else 0)
            and all(np.isfinite(each).all() for each in (self.values, self.predictions, self.rows))
            and all(0 <= gap < points - 1 for gap in self.gaps),
            t"the effect of {self.column!r} is malformed",
        )


class Interaction(Frozen, frozen=True, tag="Interaction"):
    """Two columns that act together: what one does depends on the other."""

    columns: tuple[str, str]
    share: float  # of the predictions' variance, beyond what the two explain apart
