"""Dates as people write them: 2021/4/1, 令和3年4月1日, R3.4.1, 1 Apr 2021, 03/04/2021 9:30 pm."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from mato.core.arrays import Floats
from mato.table.cells import as_strings, factorize, spread
from mato.table.options import DateOrder
from mato.table.spelling import fold

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
EPOCH = date(1970, 1, 1).toordinal()
EXCEL_EPOCH = date(1899, 12, 30).toordinal() - EPOCH
_DAY_SECONDS = 86_400

# The year before each era's first.
_ERAS = {"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018}
_ERAS |= {era[0]: year for era, year in _ERAS.items()} | dict(
    zip("mtshr", _ERAS.values(), strict=True)
)
_MONTH_NAMES = "january february march april may june july august september october november "
_MONTHS = {
    name[:letters]: number
    for number, name in enumerate((_MONTH_NAMES + "december").split(), 1)
    for letters in (3, 4, 9)
}

_TIME = re.compile(
    r"(?:[ t]|, |(?<=[日)]))(?P<early>午前|午後)? ?(?P<h>[0-9]{1,2})"
    r"(?:時|[:時](?P<m>[0-9]{1,2})分?(?::?(?P<s>[0-9]{1,2}(?:\.[0-9]+)?)秒?)?)"
    r" ?(?P<late>[ap]\.?m\.?|午前|午後)? ?"
    r"(?P<zone>z|ut[c]?|[a-z]{2,3}t|(?:utc|gmt)? ?[-+−][0-9]{1,2}(?::?[0-9]{2})?)?"
    r"(?: [a-z]{2,3}t| \([a-z ]+ time\)| \(日本標準時\))?$"
)
_WEEKDAY = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
    r"| ?\((?:[月火水木金土日](?:曜日?)?|[a-z]{3})\)$| ?[月火水木金土日]曜日?$"
)
_YEAR = rf"(?P<era>{'|'.join(_ERAS)})\.? ?(?P<n>[0-9]{{1,2}}|元)|(?P<y>[0-9]{{4}})"
_NAME, _DAY = r"(?P<name>[a-z]{3,9})\.?", r"(?P<d>[0-9]{1,2})(?:st|nd|rd|th)?"
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?:{_YEAR}) ?[-/.年] ?(?P<m>[0-9]{{1,2}}) ?[-/.月] ?(?P<d>[0-9]{{1,2}}) ?日?",
        rf"(?:{_YEAR}) ?年 ?(?P<m>[0-9]{{1,2}}) ?月",
        r"(?P<y>(?:19|20)[0-9]{2})[-/](?P<m>[0-9]{1,2})",
        r"(?P<m>[0-9]{1,2})/(?P<y>(?:19|20)[0-9]{2})",
        r"(?P<y>(?:19|20)[0-9]{2})(?P<m>[0-9]{2})(?P<d>[0-9]{2})(?:\.0)?",
        r"(?P<d>[0-9]{1,2})\. ?(?P<m>[0-9]{1,2})\. ?(?P<y>[0-9]{4})",  # dots put the day first
        rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?(?P<y>[0-9]{{4}}|[0-9]{{2}})",
        rf"{_NAME}[-/ ]{_DAY},?[-/ ](?P<y>[0-9]{{4}}|[0-9]{{2}})",
        rf"{_NAME},?[- ](?P<y>[0-9]{{4}})",
        rf"{_NAME}-(?P<y>[0-9]{{2}})",  # Excel's Jan-24; its day of a month is 24-Jan
        rf"(?P<y>[0-9]{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
    )
]
# A fiscal year, a quarter or a week stands for its first day, as a month does.
_PERIODS = [
    re.compile(form)
    for form in (
        rf"(?:{_YEAR}) ?(?P<fiscal>年度)",
        r"fy ?(?P<y>(?:19|20)[0-9]{2})",
        r"(?:fy ?)?(?P<y>(?:19|20)[0-9]{2})[-/ ]?q(?P<q>[1-4])",
        r"q(?P<q>[1-4])[-/ ]?(?:fy ?)?(?P<y>(?:19|20)[0-9]{2})",
        rf"(?:{_YEAR}) ?(?:(?P<fiscal>年度)|年) ?(?:第|q)?(?P<q>[1-4])(?:四半期|q|(?<=q.))",
        r"(?P<y>(?:19|20)[0-9]{2})-?w(?P<w>[0-9]{2})",
    )
]
_ANY_ORDER = re.compile(
    r"([0-9]{1,2})[-/]([0-9]{1,2})[-/]([0-9]{4}|[0-9]{1,2})|([0-9]{2})\.([0-9]{2})\.([0-9]{2})"
)
_DOTTED = r"^\s*([0-9]{1,2})[.．] ?([0-9]{1,2})[.．] ?([0-9]{4})"
_OFFSETS = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "jst": 540}  # minutes
_OFFSET = re.compile(r"(:[0-9.]+) ?[-+][0-9]{2}:?[0-9]{2}$")
_SERIAL = re.compile(r"[1-7][0-9]{4}(\.[0-9]+)?")


def with_slashes(text: str) -> str:
    """04.13.2021 as 04/13/2021, which may be in either order."""
    return re.sub(_DOTTED, r"\1/\2/\3", text)


def read_date(text: str, local: bool = True) -> dict[DateOrder, float]:
    """Days since 1970 under each order that makes a date of the cell; empty if none does.
    A time with a zone is read as its own clock shows it if `local`, and otherwise in UTC.

    >>> read_date("13/04/2021"), read_date("R3.4.13")["mdy"]
    ({'dmy': 18730.0}, 18730.0)
    """
    text = fold(text)
    if not (6 <= len(text) <= 80 or text.endswith("年度")):
        return {}
    seconds: float | None = 0.0
    if time := _TIME.search(text):
        text, seconds = text[: time.start()], _seconds(time, local)
    if seconds is None:
        return {}
    days = _days(_WEEKDAY.sub("", text.strip()))
    # Whole microseconds, as a Datetime column has them, so that both give the same float.
    return {
        order: (day * _DAY_SECONDS * 10**6 + round(seconds * 1e6)) / (_DAY_SECONDS * 1e6)
        for order, day in days.items()
        if day is not None
    }


def _days(text: str) -> dict[DateOrder, int | None]:
    for form in _FORMS:
        if found := form.fullmatch(text):
            parts = found.groupdict()
            month = parts.get("m") or _MONTHS.get(parts["name"], 0)
            return dict.fromkeys(ORDERS, _day(_year(parts), month, parts.get("d", "1")))
    if found := _ANY_ORDER.fullmatch(text):
        a, b, c = filter(None, found.groups())
        return {"dmy": _day(c, b, a), "mdy": _day(c, a, b), "ymd": _day(a, b, c)}
    start = period_start(text)
    return {} if start is None else dict.fromkeys(ORDERS, start)


def period_start(text: str) -> int | None:
    """Of a folded cell such as 2024q2, 2024-w14 or 令和6年度. A 年度 opens in April."""
    found = next(filter(None, (form.fullmatch(text) for form in _PERIODS)), None)
    if not found:
        return None
    parts = found.groupdict()
    year = int(_year(parts))
    if week := parts.get("w"):  # ISO's first week is the one that holds 4 January
        monday = date.fromisocalendar(year, 1, 1).toordinal() - EPOCH
        return monday + 7 * (int(week) - 1) if int(week) <= 53 else None
    months = 3 * (int(parts.get("q", 1)) - 1) + 3 * bool(parts.get("fiscal"))
    return _day(str(year + months // 12), months % 12 + 1, "1")


def _year(parts: dict[str, str]) -> str:
    if era := parts.get("era"):
        return str(_ERAS[era] + int(parts["n"].replace("元", "1")))
    return parts["y"]


def _day(year: str, month: str | int, day: str) -> int | None:
    if len(year) == 1:
        return None
    century = 0 if len(year) == 4 else 1900 if int(year) >= 50 else 2000
    try:
        return date(century + int(year), int(month), int(day)).toordinal() - EPOCH
    except ValueError:
        return None


def _seconds(time: re.Match[str], local: bool) -> float | None:
    """Seconds into the day."""
    hour, minute, second = int(time["h"]), int(time["m"] or 0), float(time["s"] or 0)
    if hour > 24 or minute > 59 or second >= 61:
        return None
    if half := time["early"] or time["late"]:
        hour = hour % 12 + 12 * (half[0] == "p" or half == "午後")
    offset = 0 if local or not time["zone"] else _offset(time["zone"])
    return None if offset is None else hour * 3600 + (minute - offset) * 60 + second


def _offset(zone: str) -> int | None:
    """Minutes ahead of UTC. Most abbreviations mean several zones, and so give None."""
    if found := re.search("([-+−])([0-9]{1,2}):?([0-9]{2})?$", zone):
        return (1 if found[1] == "+" else -1) * (int(found[2]) * 60 + int(found[3] or 0))
    return _OFFSETS.get(zone)


def date_value(text: str, order: DateOrder | None, local: bool = False) -> float:
    """The cell's reading under `order`, else its only one, else NaN."""
    readings = read_date(text, local)
    if order in readings:
        return readings[order]
    if len(distinct := set(readings.values())) == 1:
        return distinct.pop()
    # Excel shows a date as its serial number when the cell loses its format.
    return float(text) + EXCEL_EPOCH if _SERIAL.fullmatch(text.strip()) else math.nan


@dataclass
class Orders:
    """What some cells show of the order of day, month and year."""

    possible: list[DateOrder]  # the orders under which nearly all of them are dates
    doubtful: list[str]  # the spellings whose meaning depends on the order
    dotted: dict[str, list[DateOrder]]  # the orders that suit each of those like 03.04.2021


def scan_orders(cells: pl.Series, dots_follow_order: bool = False) -> Orders:
    """Looks at every row, since a single 13 may be all that settles it."""
    fits, doubtful, readable = dict.fromkeys(ORDERS, 0), [], 0
    dotted = {}
    if not cells.dtype.is_temporal() and not cells.dtype.is_numeric():
        day = r"""^[\s="]*(?:[A-Za-z]{3,9}\.?,? )?"""
        day += r"(\d{1,2}[-/.／－．]\d{1,2}[-/.／－．]\d{1,4})"
        for text in as_strings(cells).str.extract(day).drop_nulls().unique().sort():
            slashed = with_slashes(text)
            if slashed != text:
                dotted[text] = list(read_date(slashed))
            readings = read_date(slashed if dots_follow_order else text)
            readable += bool(readings)
            for order in readings:
                fits[order] += 1
            if len(set(readings.values())) > 1:
                doubtful.append(text)
    best = max(fits.values())
    possible = [order for order in ORDERS if fits[order] == best >= 0.98 * readable]
    return Orders(possible, doubtful, dotted)


def common_order(columns: Iterable[Orders]) -> DateOrder | None:
    """The one order that suits all these columns, if there is just one."""
    possible = set(ORDERS).intersection(*(each.possible for each in columns))
    return possible.pop() if len(possible) == 1 else None


def to_dates(
    cells: pl.Series, order: DateOrder | None, local: bool = False, dots_follow_order: bool = False
) -> Floats:
    """Days since 1970, NaN for what is no date."""
    if cells.dtype == pl.Date:
        return cells.to_physical().cast(pl.Float64).to_numpy()
    if cells.dtype == pl.Datetime:
        return _from_moments(cells.dt.replace_time_zone(None) if local else cells)
    text = as_strings(cells)
    if dots_follow_order:
        text = text.str.replace(_DOTTED, "${1}/${2}/${3}")
    values = np.full(len(text), np.nan)
    if len(text) > 5000:
        values = _from_moments(_year_first(text, local))
    rows = np.flatnonzero(np.isnan(values))
    spellings, codes = factorize(text.gather(rows))
    values[rows] = np.array([*(date_value(cell, order, local) for cell in spellings), np.nan])[
        codes
    ]
    return values


def _from_moments(moments: pl.Series) -> Floats:
    return moments.dt.epoch("us").cast(pl.Float64).to_numpy() / (_DAY_SECONDS * 1e6)


def _year_first(text: pl.Series, local: bool) -> pl.Series:
    """Timestamps are mostly distinct, so their usual forms are parsed in bulk."""
    if local and any(map(_OFFSET.search, spread(text).to_list())):
        text = text.str.replace(_OFFSET.pattern, "${1}")
    form = r"^[12][0-9]{3}[-/][0-9]{1,2}[-/][0-9]{1,2}[ T][0-9]{1,2}:[0-5][0-9]"
    usual = pl.first().str.contains(form + r"(:[0-5][0-9](\.[0-9]{1,6})?)?Z?$")
    plain = pl.when(usual).then(pl.first()).str.replace_many(["/", "T", "Z"], ["-", " ", ""])
    text = text.to_frame().select(plain).to_series()
    # A format that fails is ten times as slow as one that fits, so each meets only its own cells.
    has_seconds = pl.first().str.count_matches(":", literal=True) == 2
    has_fraction = pl.first().str.contains(".", literal=True)
    forms = {"": ~has_seconds, ":%S": has_seconds & ~has_fraction, ":%S%.f": has_fraction}
    moments = [
        pl.when(fits)
        .then(pl.first())
        .str.to_datetime(f"%Y-%m-%d %H:%M{seconds}", time_unit="us", strict=False)
        for seconds, fits in forms.items()
    ]
    return text.to_frame().select(pl.coalesce(moments))[:, 0]
