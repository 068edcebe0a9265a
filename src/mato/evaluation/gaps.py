"""Whether a gap parts two clusters, or only a border drawn through one crowd of rows.

The silhouette cannot tell: columns that play no part in a split lower it, however wide the gap.
Here two clusters are looked at along the one direction that leads from one to the other.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from mato.core.arrays import Array, Flags, Floats

_TAIL = 0.05  # of each cluster's rows may stray into the gap
# The gap, in the two clusters' mean standard deviation. Cutting one even or bell-shaped crowd in
# two gives under 0.4, and two bells whose centres are 4.3 deviations apart give 1.
_WIDE = 1.0
_BY_CHANCE = 4.0  # over the root of the smaller cluster's rows: a few rows leave gaps by chance


def apart_in_space(distances: Floats, labels: Array, k: int) -> Flags:
    """For each cluster, whether a gap parts it from every other, on the line between their centres.

    A row is left out of its own centre, or on a wide table even noise would show gaps.
    """
    members = np.eye(k)[labels]
    squares = distances**2 @ members / np.maximum(members.sum(axis=0) - members, 1)
    return _apart(labels, k, lambda a, b: squares[:, a] - squares[:, b])


def apart_on_map(places: Floats, labels: Array, k: int) -> Flags:
    """The same for rows on a plane, in the direction that parts them best: Fisher's."""

    def along(a: int, b: int) -> Floats:
        first, second = places[labels == a], places[labels == b]
        step = second.mean(axis=0) - first.mean(axis=0)
        within = np.cov(first.T, bias=True) + np.cov(second.T, bias=True)
        ridge = 1e-9 * (step @ step + np.trace(within)) or 1.0  # a cluster may be one point
        return places @ np.linalg.solve(within + ridge * np.eye(2), step)

    return _apart(labels, k, along)


def _apart(labels: Array, k: int, along: Callable[[int, int], Floats]) -> Flags:
    """`along(a, b)` places every row on a line that runs from cluster a to cluster b."""
    apart = np.ones(k, bool)
    for a, b in combinations(np.unique(labels).tolist(), 2):
        if apart[a] or apart[b]:
            line = along(a, b)
            first, second = line[labels == a], line[labels == b]
            gap = np.quantile(second, _TAIL) - np.quantile(first, 1 - _TAIL)
            wide = _WIDE + _BY_CHANCE / min(len(first), len(second)) ** 0.5
            apart[[a, b]] &= gap > wide * (first.std() + second.std()) / 2
    return apart
