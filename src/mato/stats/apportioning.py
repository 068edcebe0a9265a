"""Rounded parts that add up to their rounded whole."""

from collections.abc import Sequence

import numpy as np


def apportion(parts: Sequence[float], unit: float = 1.0) -> list[int]:
    """Each part in whole units, by the method of largest remainders.

    >>> apportion([1 / 3] * 3, 0.01)
    [34, 33, 33]
    """
    exact = np.divide(parts, unit)
    whole = np.floor(exact)
    whole[np.argsort(whole - exact, kind="stable")[: round(exact.sum() - whole.sum())]] += 1
    return list(map(int, whole))


def percentages(parts: Sequence[float]) -> list[str]:
    """Each part's share of the sum, adding up to 100%.

    >>> percentages([1, 1, 1]), percentages([999, 1])
    (['34%', '33%', '33%'], ['>99%', '<1%'])
    """
    if not (total := sum(parts)):
        return ["–"] * len(parts)
    return [
        "<1%" if part and not points else ">99%" if part < total and points == 100 else f"{points}%"
        for part, points in zip(parts, apportion(parts, total / 100), strict=True)
    ]
