"""When a column's variation is only floating-point rounding error. This needs no Numba."""

import numpy as np

from mato.core.arrays import Floats

# A standard deviation up to this share of the mean is rounding error, as between 0.1 + 0.2 and
# 0.3. It is just small enough that a difference in the 15th digit, the last sure one, counts.
ROUNDING = 2 * float(np.finfo(np.float64).eps)
NEARLY_CONSTANT = 1e-12  # as a share of its values, far more than rounding moves a column


def constant_if_rounding(values: Floats) -> Floats:
    """The values, but all made equal if they vary by rounding alone. NaN stays NaN."""
    least = float(np.fmin.reduce(values, initial=np.inf))
    most = float(np.fmax.reduce(values, initial=-np.inf))
    is_close = 0 < most - least <= NEARLY_CONSTANT * abs(most) < np.inf
    if is_close and np.nanstd((values - most) / most) <= ROUNDING:
        return np.where(np.isnan(values), np.nan, np.nanmedian(values))
    return values
