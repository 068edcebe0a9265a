"""Sets of choices as features: a 0/1 column for each choice (multi-hot encoding)."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from mato.core.arrays import Array, Floats32
from mato.core.frozen import Frozen, require
from mato.core.messages import message
from mato.table.choices import split
from mato.table.schema import Levels
from mato.table.spelling import level_key

_MOST_CHOICES = 300


class MultiHot(Frozen, frozen=True, tag="MultiHot"):
    """A choice that training never saw adds nothing to the others in its cell."""

    is_sparse: ClassVar[bool] = True

    column: str
    separator: str
    choices: tuple[str, ...]
    blank: Floats32  # no choice at all, or each one's share if training had no blank

    @classmethod
    def fit(cls, column: str, values: Any) -> Self:
        """Keeps the choices made in at least two rows: one made once would name its row."""
        made = values.members()
        counts = np.bincount(made.codes, minlength=len(made.keys))
        kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_CHOICES])
        kept = kept[counts[kept] > 1]
        blank = counts[kept] / len(values) * (values.codes.min() >= 0)
        choices = tuple(made.keys[code] for code in kept)
        return cls(column, values.separator, choices, blank.astype(np.float32))

    @property
    def width(self) -> int:
        return len(self.choices)

    def apply(self, values: Levels) -> Any:
        used, rows = np.unique(values.codes, return_inverse=True)
        position = {choice: index for index, choice in enumerate(self.choices)}
        table = sparse.lil_array((len(used), self.width), dtype=np.float32)
        for row, code in enumerate(used.tolist()):
            if code < 0:
                table[row] = self.blank
            else:
                made = values.keys[code].split(self.separator)
                table.rows[row] = sorted(position[each] for each in made if each in position)
                table.data[row] = [1.0] * len(table.rows[row])
        return table.tocsr()[rows]

    def names(self) -> list[str]:
        return [message(t"{self.column} has {choice}") for choice in self.choices]

    def attribute(self, cell: str, features: Array, parts: Array) -> list[tuple[str, float]]:
        """The choices in a cell as they were typed, with what their features added to a margin."""
        typed = {level_key(choice): choice for choice in split(cell, self.separator)}
        keys = (self.choices[feature] for feature in features)
        return [(typed[k], float(part)) for k, part in zip(keys, parts, strict=True) if k in typed]

    def check(self) -> None:
        fits = self.blank.shape == (self.width,) and np.isfinite(self.blank).all()
        require(fits and self.separator, "a column's choices are malformed")
