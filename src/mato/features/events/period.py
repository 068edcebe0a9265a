"""Lengths of time, and dates as whole days since 1970."""

import calendar
import re
from datetime import date
from typing import Any, Literal, Self

from mato.core.errors import MatoError
from mato.core.frozen import Frozen
from mato.core.notices import Phrase
from mato.table.dates import EPOCH, read_date
from mato.table.spelling import counted, fold

type Unit = Literal["d", "w", "m"]

MONTH = 365.25 / 12
LONGEST = 36_525  # days
_DAYS = {"d": 1, "w": 7, "m": MONTH}
_WORDS = {"d": ("day", "日"), "w": ("week", "週間"), "m": ("month", "か月")}


class Period(Frozen, frozen=True, tag="Period"):
    """So many days, weeks or calendar months.

    >>> as_date(Period(1, "m").after(day_of("2024-01-31")))
    datetime.date(2024, 2, 29)
    """

    count: int
    unit: Unit

    @classmethod
    def parse(cls, text: Any) -> Self:
        found = re.fullmatch(r"([0-9]{1,5}) ?([dwm])", fold(str(text)))
        period = found and cls(int(found[1]), found[2])  # type: ignore[arg-type]
        if not period or not 0 < period.days <= LONGEST:
            raise MatoError(
                t"--horizon takes days, weeks or calendar months, such as 90d, 2w or 1m; "
                t"not {text!r}."
            )
        return period

    @property
    def days(self) -> float:
        """On average, for months."""
        return self.count * _DAYS[self.unit]

    @property
    def words(self) -> Phrase:
        en, ja = _WORDS[self.unit]
        return Phrase(counted(self.count, en), f"{self.count}{ja}")

    @property
    def noun(self) -> Phrase:
        """To follow "per" or "the last"."""
        return Phrase(self.words.en.removeprefix("1 "), self.words.ja)

    def after(self, day: int, times: int = 1) -> int:
        if self.unit != "m":
            return day + times * int(self.days)
        start = as_date(day)
        year, month = divmod(start.year * 12 + start.month - 1 + times * self.count, 12)
        year = min(max(year, date.min.year), date.max.year)
        last = calendar.monthrange(year, month + 1)[1]
        return date(year, month + 1, min(start.day, last)).toordinal() - EPOCH

    def before(self, day: int, times: int = 1) -> int:
        return self.after(day, -times)

    def __str__(self) -> str:
        return f"{self.count}{self.unit}"


def day_of(given: Any) -> int:
    """The day that --as-of names. A time of day is dropped, so that none of that day is used."""
    days = set(read_date(str(given)).values())
    if len(days) != 1:
        raise MatoError(t"--as-of takes a date, year first, such as 2024-04-01; not {given!r}.")
    return int(days.pop() // 1)


def as_date(day: int) -> date:
    return date.fromordinal(min(max(int(day) + EPOCH, 1), date.max.toordinal()))


def month_start(day: int) -> int:
    return day - as_date(day).day + 1
