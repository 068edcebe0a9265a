"""A workbook's cell as its number format displays it, provided that this hides nothing of it."""

import math
import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

from mato.table.dates import date_value
from mato.table.numbers import read_number

# The formats that a workbook names by number alone. Dates among them follow the reader's country;
# those from 27 on are given as in Japan. Any other is displayed as General.
BUILT_IN = {1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%"}
BUILT_IN |= {14: "yyyy-mm-dd", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 22: "yyyy-mm-dd h:mm"}
BUILT_IN |= {18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss"}
BUILT_IN |= {37: "#,##0", 38: "#,##0", 39: "#,##0.00", 40: "#,##0.00"}
BUILT_IN |= {
    45: "mm:ss",
    46: "[h]:mm:ss",
    47: "mm:ss.0",
    32: 'h"時"mm"分"',
    33: 'h"時"mm"分"ss"秒"',
}
BUILT_IN |= dict.fromkeys((27, 36, 50, 57), "[$-411]ge.m.d") | {31: 'yyyy"年"m"月"d"日"'}
BUILT_IN |= dict.fromkeys((28, 29, 51, 54, 58), '[$-411]ggge"年"m"月"d"日"')
BUILT_IN |= dict.fromkeys((34, 52, 55), 'yyyy"年"m"月"')
NO_FORMAT = ("", "general", "g/標準", "@")

_PART = re.compile(
    r'(?i)"[^"]*"|[\\_*].|\[[^]]*]|am/pm|general|g/標準|e[-+]|y+|m+|d+|h+|s+(?:\.0+)?|g+|e+|a{3,}|.'
)
_FIELD = re.compile(r"\[(h+|m+|s+)]|am/pm|[ymdhge]+|s+(\.0+)?|a{3,}")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?")
_DAY_ZERO = datetime(1899, 12, 31)  # where the reader puts a time that has no date
_LONGEST_DURATION = timedelta(days=3653)
_ERAS = {
    date(2019, 5, 1): ("R", "令", "令和"),
    date(1989, 1, 8): ("H", "平", "平成"),
    date(1926, 12, 25): ("S", "昭", "昭和"),
    date(1912, 7, 30): ("T", "大", "大正"),
    date(1868, 1, 1): ("M", "明", "明治"),
}
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"


def display(cell: str, code: str) -> str:
    """`cell` is the value as the reader spells it. A number keeps the decimals that its format
    would round away, and a date that could not be read back stays in the ISO form.

    >>> display("7", "000-0000"), display("0.125", "0%"), display("1900-01-01 06:25:00", "[h]:mm")
    ('000-0007', '12.5%', '30:25')
    """
    if moment := _moment(cell, code):
        return _show_moment(moment, _sections(code)[0]) or cell
    if _NUMBER.fullmatch(cell):
        return _show_number(Decimal(cell), _sections(code)) or cell
    return cell


def serial(cell: str, code: str) -> float:
    """The number that a workbook stores for the cell."""
    if moment := _moment(cell, code):
        return _elapsed(moment) / timedelta(days=1)
    return float(cell) if _NUMBER.fullmatch(cell) else math.nan


def _moment(cell: str, code: str) -> datetime | None:
    if not re.match("[0-9]{4}-[0-9]{2}-", cell):
        return None
    moment = datetime.fromisoformat(cell)
    if moment.year == 1904 and not any(part[0] in "ydYD" for part in _sections(code)[0]):
        return _DAY_ZERO + (moment - datetime(1904, 1, 1))  # an old Mac's workbooks count from 1904
    return moment


def _elapsed(moment: datetime) -> timedelta:
    """Excel counts a 29 February 1900."""
    return moment - _DAY_ZERO + timedelta(days=moment >= datetime(1900, 3, 1))


@lru_cache(maxsize=256)
def _sections(code: str) -> list[list[str]]:
    """The parts of the format for positive numbers, then of any for negative ones and for zero."""
    parts = _PART.findall(code)
    ends = [-1, *(at for at, part in enumerate(parts) if part == ";"), len(parts)]
    return [parts[start + 1 : end] for start, end in pairwise(ends)]


def _literal(part: str) -> str:
    if part.startswith("[$"):  # a currency and a locale
        return part[2:-1].partition("-")[0]
    if part[0] in "[_*":  # a colour or padding
        return ""
    return part[1:].removesuffix('"') if part[0] in '"\\' else part


def _show_number(value: Decimal, sections: list[list[str]]) -> str | None:
    has_own_sign = value < 0 and len(sections) > 1
    parts = sections[has_own_sign]
    parts = ["0" if part.lower() in ("general", "g/標準") else part for part in parts]
    places = [at for at, part in enumerate(parts) if part in "0#?"]
    # Conditions, fractions, exponents and thousands left out are beyond this.
    beyond = any(re.match(r"\[[<>=]|[/@]|[eE][-+]", part) for part in parts)
    if not places or beyond or parts[places[-1] + 1 : places[-1] + 2] == [","]:
        return None
    value = value.scaleb(2 * parts.count("%"))
    start = places[0] - (parts[places[0] - 1 : places[0]] == ["."])
    body = parts[start : places[-1] + 1]
    point = body.index(".") if "." in body else len(body)
    whole, _, decimals = f"{Decimal(f'{abs(value):.15g}'):f}".partition(".")  # Excel keeps 15
    decimals = decimals.rstrip("0").ljust(body[point:].count("0"), "0")
    digits = whole.zfill(body[:point].count("0"))
    if "," in body:
        digits = f"{int(whole):,}"
    elif len(places) < len(body[:point]):  # signs between the digits, as in 000-0000
        digits = _interleaved(digits, body[:point])
    before, after = ("".join(map(_literal, p)) for p in (parts[:start], parts[places[-1] + 1 :]))
    text = f"{before}{digits}{'.' * bool(decimals)}{decimals}{after}".strip()
    if value < 0 and not (has_own_sign and re.search("[-(▲△−]", text)):  # red alone is no sign
        text = "-" + text
    # 5 shown as 5万 would be read back as 50000.
    number = read_number(text) if before or after else None
    is_misread = number and abs(number.value(".") - float(value)) > abs(float(value)) * 1e-12
    return None if is_misread else text


def _interleaved(digits: str, body: list[str]) -> str:
    text = ""
    for part in reversed(body):
        if part in "0#?":
            digits, text = digits[:-1], digits[-1:] + text
        else:
            text = _literal(part) + text
    return digits + text


def _show_moment(moment: datetime, parts: list[str]) -> str | None:
    fields = [part.lower() if _FIELD.fullmatch(part.lower()) else "" for part in parts]
    named = [at for at, name in enumerate(fields) if name]
    letters = "".join(fields[at].strip("[")[0] for at in named)
    for order, at in enumerate(named):  # m is the minute beside an hour or a second
        if re.search("hm|ms", letters[max(order - 1, 0) : order + 2]) and len(fields[at]) <= 2:
            fields[at] = fields[at].replace("m", "n")
    elapsed = _elapsed(moment)
    if any(re.match("[ymdge]", name) for name in fields):
        text = _filled(parts, fields, moment)
        is_plain = re.match("y{3}|[ge]", fields[named[0]]) or "mmm" in "".join(fields)
        same = is_plain and date_value(text, None) == date_value(moment.isoformat(), None)
        return text if same else None
    counts_on = any(name.startswith("[") for name in fields)
    if not named or not timedelta() <= elapsed < _LONGEST_DURATION:
        return None
    units = {name.strip("[")[0].replace("m", "n") for name in fields if name}
    hides_days = elapsed.days and not counts_on
    hides_hours = elapsed >= timedelta(hours=1) and "h" not in units and not counts_on
    hides_seconds = (moment.second and "s" not in units) or (moment.minute and units <= {"h"})
    if hides_days or hides_hours or hides_seconds:
        return display(moment.isoformat(), "[h]:mm:ss")
    return _filled(parts, fields, moment)


def _filled(parts: list[str], fields: list[str], moment: datetime) -> str:
    pairs = zip(parts, fields, strict=True)
    texts = (_field(name, moment, "am/pm" in fields) if name else _literal(p) for p, name in pairs)
    return "".join(texts).strip()


def _field(name: str, moment: datetime, twelve_hours: bool) -> str:
    letter, width = name[0], len(name)
    if letter == "[":
        count = _elapsed(moment) // timedelta(seconds={"h": 3600, "m": 60, "s": 1}[name[1]])
        return str(count).zfill(width - 2)
    if name == "am/pm":
        return "AM" if moment.hour < 12 else "PM"
    if letter in "ge":
        start = next((start for start in _ERAS if start <= moment.date()), min(_ERAS))
        year = str(moment.year - start.year + 1).zfill(width)
        return year if letter == "e" else _ERAS[start][min(width, 3) - 1]
    if letter == "a":
        return "月火水木金土日"[moment.weekday()] + "曜日" * (width > 3)
    if letter == "y":
        return str(moment.year)[-2 * (width <= 2) :]
    if letter in "md" and width > 2:
        names, at = (_MONTHS, moment.month - 1) if letter == "m" else (_WEEKDAYS, moment.weekday())
        return names.split()[at][: 3 if width == 3 else None]
    name, point, decimals = name.partition(".")
    hour = (moment.hour - 1) % 12 + 1 if twelve_hours else moment.hour
    values = {"m": moment.month, "d": moment.day, "h": hour, "n": moment.minute, "s": moment.second}
    fraction = f"{moment.microsecond:06}"[: len(decimals)]
    return str(values[letter]).zfill(len(name)) + point + fraction
