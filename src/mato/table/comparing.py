"""The comparisons of --where. A value is read as a cell of the column that it is compared with."""

import math
import operator
import re
from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np
import polars as pl
from msgspec.structs import replace

from mato.core.arrays import Floats
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.core.notices import Notice
from mato.table.dates import read_date
from mato.table.display import ZONED, shows_percent
from mato.table.levels import blank_keys
from mato.table.numbers import CURRENCIES, SUFFIXED, read_number
from mato.table.operands import TRUTHS, Literal, Operand, to_moments
from mato.table.schema import Column
from mato.table.spelling import fold, level_key, quote, tidy
from mato.table.times import read_time, time_value

OPERATORS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le}
OPERATORS |= {">": operator.gt, ">=": operator.ge}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_MONTH = re.compile(r"[0-9]{4}[-/][0-9]{1,2}|[0-9]{1,2}/[0-9]{4}|.*月|[a-z]+\.?,?[- ][0-9]{4}")
_EXACT_DIGITS = 15  # a float tells apart whole numbers of this length, and no longer
_ROUNDING = 7e-16  # a few units in a float's last place, and less than one in its 15th digit
_LEVELS_SEARCHED = 2000  # for a near spelling; a column with more holds names or codes


@dataclass
class Comparisons:
    """Compares, and remembers which of the condition's texts were found among the cells."""

    found: dict[tuple[str, Literal], bool] = field(default_factory=dict)
    levels: dict[str, dict[str, str]] = field(default_factory=dict)  # by column, key: spelling

    def compare(self, left: Operand | Literal, sign: str, right: Operand | Literal) -> pl.Series:
        if isinstance(left, Literal):
            left, sign, right = right, _MIRRORED.get(sign, sign), left
        subject = _column(left)
        if isinstance(right, Operand):
            return _compare_columns(subject, sign, right)
        kind, text = subject.column.kind, right.text
        is_number, is_date = (
            read_number(_multiplied(text, subject.column)) is not None,
            bool(read_date(text)),
        )
        if sign in ("=", "<>"):
            is_value = kind in ("number", "date") and re.search(r"\d", text)
            if not is_value or re.fullmatch(rf"[0-9]{{{_EXACT_DIGITS + 1},}}", text):
                same = self._is_level(subject, right)
                return same if sign == "=" else ~same
        if kind == "date" or (kind != "number" and is_date and not is_number):
            return _compare_dates(subject, sign, text)
        if kind != "number" and not is_number and read_time(text):
            subject = Operand(subject.table, replace(subject.column, time_unit="hours"))
        if kind == "number" or is_number or subject.column.time_unit:
            return _compare_numbers(subject.floats("number"), sign, _number(subject, right))
        if kind in ("id", "text") and right.quoted:
            return OPERATORS[sign](subject.levels, subject.key(text))
        raise _unordered(subject)

    def _is_level(self, subject: Operand, literal: Literal) -> pl.Series:
        if not literal.text.strip():
            is_typed = subject.column.kind in ("number", "date")
            return (subject.values if is_typed else subject.levels).is_null()
        place = (subject.name, literal)
        if level_key(literal.text) in TRUTHS and subject.truths is not None:
            self.found[place] = self.found.get(place, False) or bool(subject.truths.count())
            return subject.truths == TRUTHS[level_key(literal.text)]
        key, spellings = subject.key(literal.text), subject.spellings[0]
        if (mark := subject.column.separator) and mark not in literal.text:
            raise MatoError(
                t"{subject.name!r} holds several choices in a cell. For the rows that include "
                t"this one, write LIKE '%{literal.text}%'; for those with it alone, LIKE "
                t"'{literal.text}'."
            )
        if key in subject.keys or level_key(key) not in blank_keys(subject.column):
            same = subject.levels == key
        else:  # a way to write a blank, such as 'N/A'
            same = subject.by_row([subject.key(cell) == key for cell in spellings], pl.Boolean)
        self.found[place] = self.found.get(place, False) or same.any()
        if not self.found[place]:
            levels = self.levels.setdefault(subject.name, {})
            for spelling in spellings:
                if len(levels) < _LEVELS_SEARCHED or level_key(spelling) == level_key(key):
                    levels.setdefault(level_key(spelling), spelling)
        return same

    def absent_levels(self) -> list[Notice]:
        """A text that no row has is refused if it looks like a slip, since `<>` then leaves out
        nobody. Otherwise this file may just have no such row."""
        notices = []
        for (name, literal), found in self.found.items():
            if found:
                continue
            levels, text = self.levels.get(name, {}), literal.text
            meant = {level_key(each.text) for (_, each), met in self.found.items() if met}
            if near := [levels[key] for key in _near(literal, [*filter(None, levels)], meant)]:
                raise MatoError(
                    t"no row's {name!r} is {text!r}. Did you mean {quote(near)}? To use a text "
                    t"that no row has, write LIKE or NOT LIKE."
                )
            en = f"No row's {name!r} is {text!r}, which --where names."
            ja = f"--where の「{text}」は、列「{name}」のどの行にもありません。"
            notices.append(Notice(en, ja, "absent_level", name))
        return notices

    def like(self, subject: Operand | Literal, pattern: str) -> pl.Series:
        subject, pattern = _column(subject), fold(pattern)
        if "*" in pattern and "%" not in pattern:
            raise MatoError("LIKE takes % for any text, where a file name takes *.")
        parts = re.findall(r"\\.|.", pattern)
        regex = "".join({"%": ".*", "_": "."}.get(p) or pl.escape_regex(p[-1]) for p in parts)
        pairs = zip(subject.spellings[0], subject.keys, strict=True)
        texts = pl.Series([key and fold(spelling) for spelling, key in pairs], dtype=pl.String)
        return subject.by_row(texts.str.contains(f"^{regex}$"), pl.Boolean)

    def truth(self, subject: Operand | Literal) -> pl.Series:
        if isinstance(subject, Literal) or subject.truths is None:
            raise MatoError("each part must be true or false for each row, as age >= 30 is.")
        return subject.truths


def _column(operand: Operand | Literal) -> Operand:
    if isinstance(operand, Literal):
        raise MatoError(
            t"{operand.text!r} is a value, and is compared with no column. "
            t"A column's name goes in double quotes, and a text in single ones."
        )
    return operand


def _near(literal: Literal, levels: list[str], meant: set[str]) -> list[str]:
    """The levels that a text may be a slip for, apart from those that the condition names too."""
    key = level_key(literal.text)
    if key in levels:  # but for letter case or leading zeros
        return [key]
    if value := read_date(key) or read_number(key):  # the same, but written otherwise
        reader = read_date if isinstance(value, dict) else read_number
        if same := [each for each in levels if reader(each) == value]:
            return same
    if not literal.quoted and not any(map(read_number, levels)):
        return levels
    digits = re.findall("[0-9]+", key)  # A2 is no slip for A3
    alike = [each for each in levels if each not in meant and re.findall("[0-9]+", each) == digits]
    within = [each for each in alike if key in each or (len(each) > 1 and each in key)]
    return within or get_close_matches(key, alike, cutoff=0.7)


def _unordered(subject: Operand) -> MatoError:
    return MatoError(
        t"{subject.name!r} holds text, which has no order. List the values that you want, in "
        t"single quotes, with IN (…)."
    )


def _compare_columns(left: Operand, sign: str, right: Operand) -> pl.Series:
    first, second = left.values, right.values
    if first.null_count() == len(first) or second.null_count() == len(second):
        return pl.repeat(None, len(first), dtype=pl.Boolean, eager=True)
    if "date" in (kinds := (left.column.kind, right.column.kind)) and "number" not in kinds:
        return OPERATORS[sign](to_moments(left.floats("date")), to_moments(right.floats("date")))
    if "date" in kinds:
        raise MatoError(t"of {left.name} and {right.name}, one is a date and the other a number.")
    if "number" in kinds or (first.dtype.is_numeric() and second.dtype.is_numeric()):
        return _compare_numbers(left.floats("number"), sign, right.floats("number"))
    if sign not in ("=", "<>"):
        raise _unordered(left)
    pairs = zip(right.spellings[0], right.keys, strict=True)
    levels = right.by_row([key and left.key(spelling) for spelling, key in pairs], pl.String)
    return OPERATORS[sign](left.levels, levels)


def _compare_numbers(left: Floats, sign: str, right: Floats | float) -> pl.Series:
    """Numbers that differ by rounding alone are equal: 1000 * 1.1 is 1100."""
    differences = np.where(np.isclose(left, right, rtol=_ROUNDING, atol=0), 0, left - right)
    return OPERATORS[sign](pl.Series(differences, nan_to_null=True), 0)


def _compare_dates(subject: Operand, sign: str, text: str) -> pl.Series:
    """A day or a month stands for the whole of it: `<= '2024-03-31'` takes in that evening."""
    readings = read_date(text)
    if subject.column.date_order in readings:
        readings = {subject.column.date_order: readings[subject.column.date_order]}
    if len(set(readings.values())) != 1 or re.search(ZONED, text):
        raise MatoError(
            t"{subject.name!r} holds dates, but {text!r} is not plainly one. Write the year first, "
            t"and no time zone: '2024-04-01' or '2024-04-01 09:30'."
        )
    moments = to_moments(subject.floats("date"))
    if not re.search("[:時]", fold(text)):
        moments = moments.dt.truncate("1mo" if _MONTH.fullmatch(fold(text)) else "1d")
    return OPERATORS[sign](moments, to_moments(np.array([*readings.values()]))[0])


def _multiplied(text: str, column: Column) -> str:
    """5k and 1.2M as 5千 and 1.2百万, which any column reads. A small m is metres or minutes."""
    letters = "kK" + "M" * (column.unit != "m") + column.suffixes
    if (found := SUFFIXED.fullmatch(tidy(text))) and found[2] in letters:
        return found[1] + {"k": "千", "m": "百万", "b": "e9"}[found[2].lower()]
    return fold(text)


def _number(subject: Operand, literal: Literal) -> float:
    """The value on the column's scale. Whatever could be out by a factor is refused."""
    column, text = subject.column, _multiplied(literal.text, subject.column)
    if column.time_unit:
        hours = time_value(literal.text, column.time_unit) / time_value("1h", column.time_unit)
        if math.isnan(hours):
            raise MatoError(t"{subject.name!r} holds times. Write one as 9:30, 2h or 45min.")
        return hours
    number, fault = read_number(text), ""
    if number is None:
        raise MatoError(t"{subject.name!r} holds numbers, but {literal.text!r} is not one.")
    value, unit = number.value("."), number.unit
    shares = column.shares or shows_percent(subject.table, subject.name)
    if column.decimal == "," and len(set(number.readings.values())) > 1:
        fault = message("may be thousands or decimals, since the column has decimal commas")
    elif unit == "%" and shares:
        return value / 100
    elif not unit and shares and abs(value) > 1:
        fault = message("may be a percentage, since the column holds shares")
    elif not unit and column.unit == "%" and 0 < abs(value) < 1:
        fault = message(t"may mean {value:g}% or {value * 100:g}%")
    elif unit not in ("", column.unit) and (column.unit or unit not in (*CURRENCIES, "歳")):
        fault = message(
            t"is in {unit}, but the column is in {column.unit or message('no unit that it shows')}"
        )
    elif re.search("[千万億]", text) and re.search(r"[千万億]|\b(k|000s?)\b", fold(subject.name)):
        fault = message("may be out of scale, since the column's name has a multiplier of its own")
    if fault:
        raise MatoError(
            t"{literal.text} {fault}. Write it as the cells of {subject.name!r} are written: "
            t"{quote(subject.spellings[0])}."
        )
    return value
