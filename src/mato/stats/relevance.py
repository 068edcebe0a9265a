"""How much each feature, taken alone, says about the target: a one-way analysis of variance."""

import numpy as np
from scipy import sparse

from mato.core.arrays import Array, Floats
from mato.core.matrix import Matrix


def relevance(X: Matrix, y: Array, weights: Floats, classes: int) -> Floats:
    """The share of each feature's variance that lies between classes, or tenths of the target,
    less what chance alone would give."""
    groups = y if classes else np.searchsorted(np.quantile(y, np.arange(1, 10) / 10), y)
    shares = weights / weights.sum()
    members = sparse.csr_array((shares, (groups, np.arange(len(y)))))
    sizes = members.sum(axis=1)[:, None].clip(min=1e-300)
    values = X.all_sparse().astype(np.float64)
    values.data[np.isnan(values.data)] = 0
    mean = shares @ values
    between = (members @ values).power(2).multiply(1 / sizes).sum(axis=0) - mean**2
    variance = shares @ values.power(2) - mean**2
    varies = variance > 1e-9 * mean**2
    found = np.divide(between, variance, out=np.zeros(X.width), where=varies)
    return found - varies * (len(np.unique(groups)) - 1) / len(y)
