"""Times of day and durations as people write them: 6:25, 8:01 PM, 28:09:00, 1h 29m, 2時間47分.

A time of day is the duration since midnight, so one reader serves both.
"""

import math
import re
from collections.abc import Iterable
from datetime import date
from statistics import median
from typing import NamedTuple

import numpy as np
import polars as pl

from mato.core.arrays import Floats
from mato.table.cells import as_strings, factorize
from mato.table.schema import TimeUnit
from mato.table.spelling import fold

_SECONDS_IN = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400}
_UNITS = {
    word: seconds
    for seconds, words in {
        0.001: "ms",
        1: "s sec secs second seconds 秒",
        60: "m min mins minute minutes 分",
        3600: "h hr hrs hour hours 時間",
        86_400: "d day days 日 日間",
        604_800: "w wk wks week weeks 週 週間",
        2_629_800: "mo mos month months ヶ月 か月 カ月 ケ月 ヵ月",  # a twelfth of a year
        31_557_600: "y yr yrs year years 年 年間",
    }.items()
    for word in words.split()
}
_PART = re.compile(
    rf"([0-9]+(?:[.,][0-9]+)?) ?({'|'.join(sorted(_UNITS, key=len, reverse=True))})(半?)"
    r"\.?,? ?(?:and )?"
)
_CLOCK = re.compile(
    r"(?P<early>午前|午後|am|pm)? ?(?P<h>[0-9]{1,5})"
    r"(?::(?P<m>[0-5][0-9])(?::(?P<s>[0-5][0-9]))?(?P<fraction>[.,][0-9]+)?"
    r"|(?P<mark>時|h)(?: ?(?P<jm>[0-5]?[0-9])分?(?:(?P<js>[0-5]?[0-9])秒)?|(?P<half>半))?)?"
    r" ?(?P<late>午前|午後|[ap]\.?m\.?)?"
    r"(?:z| ?\+[0-9]{2}:[0-9]{2}| utc| jst)?"  # a zone changes no hour
)
# A workbook stores a time as a moment counted from its day zero, so 30:25 falls on 1 January 1900.
IN_WORKBOOK = re.compile(r"(1899-12-3[01]|1900-[01][0-9]-[0-3][0-9])(?:[ tT]([0-9:.]+))?")
_DAY_ZERO = date(1899, 12, 31)


class Time(NamedTuple):
    seconds: float
    form: str  # "h:m", "h:m:s", "clock", or the units that it is written in


def read_time(text: str) -> Time | None:
    """What one cell means, or None if it is neither a time of day nor a duration.

    >>> read_time("8:01 PM").seconds / 60, read_time("1時間半").seconds / 60
    (1201.0, 90.0)
    """
    text = fold(text)
    if len(text) > 60:
        return None
    if moment := IN_WORKBOOK.fullmatch(text):
        return _read_moment(moment[1], moment[2] or "0:00")
    sign, text = (-1, text[1:]) if text.startswith("-") else (1, text)
    if re.fullmatch(r"p([0-9]+d)?t[0-9.hms]+", text):  # ISO 8601, as in PT1H29M
        text = text[1:].replace("t", "")
    if clock := _read_clock(text):
        return Time(sign * clock.seconds, clock.form)
    seconds, units, end = 0.0, [], 0
    while part := _PART.match(text, end):
        units.append(_UNITS[part[2]])
        seconds += (float(part[1].replace(",", ".")) + 0.5 * bool(part[3])) * units[-1]
        end = part.end()
    if not units:
        return None
    if end == len(text):
        return Time(sign * seconds, " ".join(map(str, units)))
    # pandas writes "2 days 01:29:00", and "-1 days +23:00:00" for an hour below zero.
    clock = _read_clock(text[end:].removeprefix("+")) if units == [86_400] else None
    return Time(sign * seconds + clock.seconds, "clock") if clock else None


def _read_moment(day: str, time: str) -> Time | None:
    try:
        days = max(0, (date.fromisoformat(day) - _DAY_ZERO).days)
    except ValueError:
        return None
    clock = _read_clock(time)
    return Time(days * 86_400 + clock.seconds, "clock") if clock else None


def _read_clock(text: str) -> Time | None:
    found = _CLOCK.fullmatch(text)
    if not found:
        return None
    hour, half_day = int(found["h"]), found["early"] or found["late"]
    if half_day:
        if hour > 23:
            return None
        hour = hour % 12 + 12 * (half_day.startswith("p") or half_day == "午後" or hour > 12)
    elif not (found["m"] or found["jm"] or found["mark"] == "時"):
        return None
    minute = int(found["m"] or found["jm"] or 0) + 30 * bool(found["half"])
    fraction = float((found["fraction"] or "0").replace(",", "."))
    if found["fraction"] and not found["s"]:  # a stopwatch's 12:34.5
        return Time(hour * 60 + minute + fraction, "clock")
    seconds = hour * 3600 + minute * 60 + int(found["s"] or found["js"] or 0) + fraction
    form = "clock" if half_day or not found["m"] else "h:m:s" if found["s"] else "h:m"
    return Time(seconds, form)


def unit_for(times: Iterable[Time]) -> TimeUnit:
    """The unit that suits a column. It also says whether 12:34 is hours or minutes."""
    times = list(times)
    short = [time.seconds for time in times if time.form == "h:m"]
    if short:
        # Race results go 58:12, 59:40, 1:02:15, whereas Excel's hours go 23:10, 28:09:00.
        long = [time.seconds for time in times if time.form == "h:m:s"]
        timed = sum(seconds % 60 > 0 for seconds in long) > len(long) / 2
        return "minutes" if timed and median(long) < median(short) / 2 else "hours"
    if all(time.form in ("clock", "h:m:s") and time.seconds % 60 == 0 for time in times):
        return "hours"  # a later file may well drop the :00
    usual = median(abs(time.seconds) for time in times)
    return "minutes" if usual < 3600 else "hours" if usual < 7 * 86_400 else "days"


def time_value(text: str, unit: TimeUnit) -> float:
    """NaN for what is no time. A bare number has no unit, so only 0 is one."""
    time = read_time(text)
    if time is None:
        return 0.0 if text.strip() == "0" else math.nan
    is_minutes = time.form == "h:m" and unit == "minutes"
    return time.seconds / (60 if is_minutes else 1) / _SECONDS_IN[unit]


def to_times(cells: pl.Series, unit: TimeUnit) -> Floats:
    text = as_strings(cells)
    # A frame's durations are spelt as seconds.
    are_seconds = cells.dtype == pl.Duration or unit == "seconds"
    seconds = text.cast(pl.Float64, strict=False).to_numpy() if are_seconds else np.nan
    values = np.full(len(text), seconds) / _SECONDS_IN[unit]
    rows = np.flatnonzero(np.isnan(values))
    spellings, codes = factorize(text.gather(rows))
    values[rows] = np.array([*(time_value(cell, unit) for cell in spellings), np.nan])[codes]
    return values
