"""What every fitted algorithm can do, whichever form it takes."""

from typing import Any, NamedTuple, Protocol

from mato.core.arrays import Floats, Ints32
from mato.core.matrix import Matrix


class Contributions(NamedTuple):
    """A margin taken apart: `base + parts.sum(axis=1)` is the margin of each row."""

    base: Floats  # (rows,)
    parts: Any  # a SciPy CSR array, (rows, features)


class Record(Protocol):
    @property
    def outputs(self) -> int:
        """1 for a number or for two classes (above 0 favours class 1); else one per class."""

    def margins(self, X: Matrix) -> Floats:
        """(rows, outputs), on a scale where the members of a blend can be added."""

    def explain(self, X: Matrix, output: Ints32) -> Contributions:
        """Split the margin `output[row]` of each row among the features."""

    def check(self, width: int) -> None:
        """Raise `MatoError` unless this is safe to score on a matrix with `width` features."""
