"""Filling blanks and standardising, for the public transformers and for recipes alike."""

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats, sealed
from mato.core.jit import kernel, subroutine
from mato.core.matrix import Matrix

_CELLS_A_TASK = 1 << 19


class Scaling:
    """(x − centre) / scale over the dense block, with `fill` standing for NaN."""

    def __init__(self, fill: Floats, centre: Floats, scale: Floats) -> None:
        self.figures = [sealed(figure, np.float64) for figure in (fill, centre, 1 / scale)]

    def apply(self, X: Matrix) -> Array:
        """Values that are stored by column, as a frame's are, stay so."""
        fill, centre, factor = self.figures
        if X.dense.flags.c_contiguous or not X.dense.flags.f_contiguous:
            out = np.empty(X.dense.shape, X.dense.dtype)
            X.each(lambda part, rows: _rescale(part.dense, fill, centre, factor, out[rows]))
            return out
        columns, out = X.dense.T, np.empty_like(X.dense)

        def rescale(some: slice) -> None:
            _rescale_columns(columns[some], fill[some], centre[some], factor[some], out.T[some])

        threads.run(rescale, threads.spans(len(columns), max(1, _CELLS_A_TASK // len(X))))
        return out


@subroutine(inline="llvm")
def _rescaled(value: float, fill: float, centre: float, factor: float) -> float:
    return ((value if value == value else fill) - centre) * factor


@kernel
def _rescale(dense: Array, fill: Floats, centre: Floats, factor: Floats, out: Array) -> None:
    for row in range(len(dense)):
        for j in range(len(fill)):
            out[row, j] = _rescaled(np.float64(dense[row, j]), fill[j], centre[j], factor[j])


@kernel
def _rescale_columns(
    columns: Array, fill: Floats, centre: Floats, factor: Floats, out: Array
) -> None:
    for j in range(len(fill)):
        stand_in, mean, times = fill[j], centre[j], factor[j]
        for row in range(columns.shape[1]):
            out[j, row] = _rescaled(np.float64(columns[j, row]), stand_in, mean, times)


def median(values: Array, zeros: int = 0) -> float:
    """The median of the values that are not NaN, with this many zeros besides."""
    present = np.concatenate([values, np.zeros(zeros, values.dtype)])
    blank = np.isnan(present)
    count = len(present) - int(np.count_nonzero(blank))
    if not count:
        return np.nan
    present[blank] = np.inf  # NumPy's vectorised selection gives way to a slow one on NaN
    present.partition(count // 2)
    upper = float(present[count // 2])
    return upper if count % 2 else (float(present[: count // 2].max()) + upper) / 2


def turned(values: Array) -> Array:
    """The transpose in C order, copied a few rows at a time so as to stay in cache."""
    if values.flags.f_contiguous:
        return values.T
    columns = np.empty(values.shape[::-1], values.dtype)
    pieces = threads.spans(len(values), max(64, (1 << 16) // values.shape[1]))
    threads.run(lambda rows: np.copyto(columns[:, rows], values[rows].T), pieces)
    return columns
