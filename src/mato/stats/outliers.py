"""Find the few values that lie far beyond all the others."""

import numpy as np

from mato.core.arrays import Array, Flags

_FEWEST_ROWS, _MOST_OUTLIERS = 50, 3
_FAR = 10  # times as far from the median as any ordinary value


def outliers(y: Array) -> Flags:
    """One such target makes nearly all the squared error, so a model would learn nothing from the
    other rows. A tail that thins out gradually has none, and nor do class codes."""
    if y.dtype.kind != "f" or len(y) < _FEWEST_ROWS:
        return np.zeros(len(y), bool)
    distances = np.abs(y - np.median(y))
    usual = np.partition(distances, -_MOST_OUTLIERS - 1)[-_MOST_OUTLIERS - 1]
    return (distances / _FAR > usual) & (usual > 0)
