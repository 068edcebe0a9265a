"""How often prediction intervals held the true value, and how wide they were."""

import numpy as np

from mato.core.arrays import Floats
from mato.core.frozen import Frozen, require

_BANDS = 5
_ROWS_A_BAND = 30  # so that none shows a single row
_STANDARD_ERRORS = 1.96


class Coverage(Frozen, frozen=True, tag="Coverage"):
    """In all, and in each fifth of the rows, from the lowest predictions up."""

    level: float  # the share that was promised
    share: float
    width: float  # the mean
    rows: float  # the effective number, if their weights are uneven
    bands: Floats  # (bands, 4): the mean prediction, low and high, and the share covered

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the share."""
        z, n, share = _STANDARD_ERRORS, self.rows, self.share
        middle, reach = share + z * z / (2 * n), z * (share * (1 - share) + z * z / (4 * n)) ** 0.5
        low, high = ((middle + side * reach / n**0.5) / (1 + z * z / n) for side in (-1, 1))
        return max(low, 0.0), min(high, 1.0)

    def as_dict(self) -> dict[str, object]:
        names = "prediction", "low", "high", "coverage"
        bands = [dict(zip(names, band, strict=True)) for band in self.bands.tolist()]
        facts = dict(zip(("low", "high"), self.interval, strict=True))
        return {
            "level": self.level,
            "value": self.share,
            **facts,
            "width": self.width,
            "bands": bands,
        }

    def check(self) -> None:
        fits = self.bands.ndim == 2 and self.bands.shape[1] == 4 and np.isfinite(self.bands).all()
        require(fits and self.rows > 0 and 0 <= self.share <= 1, "the coverage is malformed")


def coverage(
    level: float, y: Floats, predictions: Floats, bounds: Floats, weights: Floats
) -> Coverage:
    """`bounds` is (rows, 2)."""
    covered = (bounds[:, 0] <= y) & (y <= bounds[:, 1])
    table, weights = np.column_stack([predictions, bounds, covered]), weights / weights.max()
    count = int(np.clip(len(y) // _ROWS_A_BAND, 1, _BANDS))
    bands = np.array_split(np.argsort(predictions, kind="stable"), count)
    _, low, high, share = np.average(table, 0, weights).tolist()
    means = np.array([np.average(table[band], 0, weights[band]) for band in bands])
    rows = float(weights.sum() ** 2 / (weights @ weights))
    return Coverage(level, min(share, 1.0), high - low, rows, means)
