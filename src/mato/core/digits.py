"""How numbers are written for people."""


def comma(value: float) -> str:
    """The thousands separator for a measured value. Four digits take none, as on a chart's axis,
    since they may be a year."""
    return "," if abs(value) >= 9999.5 else ""


def brief(value: float) -> str:
    """Four significant digits, or all of a whole part that has more.

    >>> brief(2008.2), brief(12345.6), brief(0.012345)
    ('2008', '12,346', '0.01235')
    """
    return f"{value:,.0f}" if comma(value) and abs(value) < 1e15 else f"{value:.4g}"
