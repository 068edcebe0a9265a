"""The comparisons of --where. A value is read as a cell of the column that it is compared with."""

import dataclasses
import math
import operator
import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from msgspec.structs import replace

from mato.core.arrays import Floats
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.table.cells import as_strings, factorize
from mato.table.dates import read_date
from mato.table.display import ZONED, displayed
from mato.table.levels import blank_keys
from mato.table.numbers import CURRENCIES, read_number
from mato.table.schema import Column, Kind
from mato.table.spelling import fold, level_key, quote, tidy
from mato.table.table import Table
from mato.table.values import parse

OPERATORS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le}
OPERATORS |= {">": operator.gt, ">=": operator.ge}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_MONTH = re.compile(r"[0-9]{4}[-/][0-9]{1,2}|[0-9]{1,2}/[0-9]{4}|.*月|[a-z]+\.?,?[- ][0-9]{4}")
_MILLISECONDS_A_DAY = 86_400_000
_EXACT_DIGITS = 15  # a float tells apart whole numbers of this length, and no longer
_LEVELS_SEARCHED = 2000  # for a near spelling; a column with more holds names or codes


class Literal(NamedTuple):
    text: str  # empty for NULL
    quoted: bool = True


@dataclass
class Operand:
    """A column of a batch, or what a formula made of some."""

    table: Table
    column: Column

    @classmethod
    def of(cls, values: pl.Series) -> Self:
        kind: Kind = "number" if values.dtype.is_numeric() else "category"
        if values.dtype in (pl.Date, pl.Datetime):
            kind = "date"
        elif values.dtype == pl.Duration:
            raise MatoError(
                f"{values.name} is a span of time. Compare dates, as in "
                "joined < DATE '2024-04-01' - INTERVAL '30 days'."
            )
        return cls(Table(values.to_frame(), "the condition"), Column(values.name, kind))

    @property
    def name(self) -> str:
        return self.table.find(self.column.name)

    @cached_property
    def spellings(self) -> tuple[list[str], pl.Series]:
        """The distinct cells as the user saw them, and each row's index among them."""
        spellings, codes = factorize(as_strings(displayed(self.table, self.name)))
        return spellings, pl.Series(codes).replace(len(spellings), None)

    @cached_property
    def keys(self) -> list[str | None]:
        """Each spelling's level, or None for a blank."""
        blanks = blank_keys(self.column)
        return [None if level_key(s) in blanks else self.key(s) for s in self.spellings[0]]

    def key(self, text: str) -> str:
        return level_key(text, self.column.exact or self.column.kind == "id")

    def by_row(self, values: list[object] | pl.Series, dtype: type[pl.DataType]) -> pl.Series:
        return pl.Series(values, dtype=dtype).gather(self.spellings[1])

    @cached_property
    def levels(self) -> pl.Series:
        return self.by_row([*self.keys], pl.String)

    @cached_property
    def truths(self) -> pl.Series | None:
        """If the cells say nothing but yes and no."""
        keys = [key and key.lower() for key in self.keys]
        if not {None, *_TRUTHS}.issuperset(keys):
            return None
        return self.by_row([_TRUTHS[key] if key else None for key in keys], pl.Boolean)

    @cached_property
    def values(self) -> pl.Series:
        """For formulas, and for comparing two columns."""
        if self.column.kind == "date":
            moments = _moments(self.floats("date"))
            return moments.dt.date() if (moments == moments.dt.date()).all() else moments
        if self.column.kind == "number":
            return pl.Series(self.floats("number"), nan_to_null=True)
        if not any(self.keys):
            return self.levels
        if set(self.keys) <= {None, "true", "false"}:
            return self.levels == "true"
        if self.levels.str.contains(r"^(0|-?[1-9][0-9]{0,17})$").all():
            return self.levels.cast(pl.Int64)
        pairs = zip(self.spellings[0], self.keys, strict=True)
        return self.by_row([key and tidy(spelling) for spelling, key in pairs], pl.String)

    def floats(self, kind: Kind) -> Floats:
        """The cells as numbers or as days. Those of another kind of column must all be such."""
        cells = self.table.cells[self.name]
        if cells.dtype == pl.Float32:  # so that 0.1 is 0.1
            cells = as_strings(cells).cast(pl.Float64)
        elif kind == "date" and cells.dtype != pl.Date:  # days and hours are the file's own
            cells = as_strings(cells).str.replace(ZONED, "$1")
        table = dataclasses.replace(self.table, cells=cells.to_frame())
        typed = parse(table, [replace(self.column, kind=kind)])
        values = np.asarray(typed.values[self.column.name])
        if self.column.kind != kind and typed.notices:
            examples = self.levels.filter(np.isnan(values)).drop_nulls().unique(maintain_order=True)
            raise MatoError(
                f"{self.name!r} has cells that are no {kind}s: {quote(examples)}. "
                "List the values that you want, in single quotes, with IN (…)."
            )
        return values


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
        is_number, is_date = read_number(_thousands(text)) is not None, bool(read_date(text))
        if sign in ("=", "<>"):
            is_value = kind in ("number", "date") and re.search(r"\d", text)
            if not is_value or re.fullmatch(rf"[0-9]{{{_EXACT_DIGITS + 1},}}", text):
                same = self._is_level(subject, right)
                return same if sign == "=" else ~same
        if kind == "date" or (kind != "number" and is_date and not is_number):
            return _compare_dates(subject, sign, text)
        if kind == "number" or is_number:
            return _compare_numbers(subject.floats("number"), sign, _number(subject, right))
        if kind in ("id", "text") and right.quoted:
            return OPERATORS[sign](subject.levels, subject.key(text))
        raise _unordered(subject)

    def _is_level(self, subject: Operand, literal: Literal) -> pl.Series:
        if not literal.text.strip():
            is_typed = subject.column.kind in ("number", "date")
            return (subject.values if is_typed else subject.levels).is_null()
        if level_key(literal.text) in _TRUTHS and subject.truths is not None:
            return subject.truths == _TRUTHS[level_key(literal.text)]
        key, spellings = subject.key(literal.text), subject.spellings[0]
        if key in subject.keys or level_key(key) not in blank_keys(subject.column):
            same = subject.levels == key
        else:  # a way to write a blank, such as 'N/A'
            same = subject.by_row([subject.key(cell) == key for cell in spellings], pl.Boolean)
        place = (subject.name, literal)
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
            levels, text = self.levels[name], literal.text
            meant = {level_key(each.text) for (_, each), met in self.found.items() if met}
            if near := [levels[key] for key in _near(literal, [*filter(None, levels)], meant)]:
                raise MatoError(
                    f"no row's {name!r} is {text!r}. Did you mean {quote(near)}? To use a text "
                    "that no row has, write LIKE or NOT LIKE."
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
            f"{operand.text!r} is a value, and is compared with no column. "
            "A column's name goes in double quotes, and a text in single ones."
        )
    return operand


def _near(literal: Literal, levels: list[str], meant: set[str]) -> list[str]:
    """The levels that a text may be a slip for, apart from those that the condition names too."""
    key = level_key(literal.text)
    if key in levels:  # but for letter case or leading zeros
        return [key]
    if not literal.quoted and not any(map(read_number, levels)):
        return levels
    digits = re.findall("[0-9]+", key)  # A2 is no slip for A3
    alike = [each for each in levels if each not in meant and re.findall("[0-9]+", each) == digits]
    within = [each for each in alike if key in each or (len(each) > 1 and each in key)]
    return within or get_close_matches(key, alike, cutoff=0.7)


def _unordered(subject: Operand) -> MatoError:
    return MatoError(
        f"{subject.name!r} holds text, which has no order. List the values that you want, in "
        "single quotes, with IN (…)."
    )


def _compare_columns(left: Operand, sign: str, right: Operand) -> pl.Series:
    first, second = left.values, right.values
    if first.null_count() == len(first) or second.null_count() == len(second):
        return pl.repeat(None, len(first), dtype=pl.Boolean, eager=True)
    if "date" in (kinds := (left.column.kind, right.column.kind)) and "number" not in kinds:
        return OPERATORS[sign](_moments(left.floats("date")), _moments(right.floats("date")))
    if "date" in kinds:
        raise MatoError(f"of {left.name} and {right.name}, one is a date and the other a number.")
    if "number" in kinds or (first.dtype.is_numeric() and second.dtype.is_numeric()):
        return _compare_numbers(left.floats("number"), sign, right.floats("number"))
    if sign not in ("=", "<>"):
        raise _unordered(left)
    pairs = zip(right.spellings[0], right.keys, strict=True)
    levels = right.by_row([key and left.key(spelling) for spelling, key in pairs], pl.String)
    return OPERATORS[sign](left.levels, levels)


def _compare_numbers(left: Floats, sign: str, right: Floats | float) -> pl.Series:
    """Numbers that differ by rounding alone are equal: 1000 * 1.1 is 1100."""
    differences = np.where(np.isclose(left, right, rtol=4e-16, atol=0), 0, left - right)
    return OPERATORS[sign](pl.Series(differences, nan_to_null=True), 0)


def _moments(days: Floats) -> pl.Series:
    milliseconds = pl.Series(days * _MILLISECONDS_A_DAY, nan_to_null=True).round()
    return milliseconds.cast(pl.Int64).cast(pl.Datetime("ms"))


def _compare_dates(subject: Operand, sign: str, text: str) -> pl.Series:
    """A day or a month stands for the whole of it: `<= '2024-03-31'` takes in that evening."""
    readings = read_date(text)
    if subject.column.date_order in readings:
        readings = {subject.column.date_order: readings[subject.column.date_order]}
    local = pl.Series([text.strip()]).str.replace(ZONED, "$1")[0]
    if len(set(readings.values())) != 1 or local != text.strip():
        raise MatoError(
            f"{subject.name!r} holds dates, but {text!r} is not plainly one. Write the year first, "
            "and no time zone: '2024-04-01' or '2024-04-01 09:30'."
        )
    moments = _moments(subject.floats("date"))
    if not re.search("[:時]", fold(text)):
        moments = moments.dt.truncate("1mo" if _MONTH.fullmatch(fold(text)) else "1d")
    return OPERATORS[sign](moments, _moments(np.array([*readings.values()]))[0])


def _thousands(text: str) -> str:
    """5k as 5千, which any column reads."""
    return re.sub("(?<=[0-9]) ?k$", "千", fold(text))


def _number(subject: Operand, literal: Literal) -> float:
    """The value on the column's scale. Whatever could be out by a factor is refused."""
    column, text = subject.column, _thousands(literal.text)
    number, fault = read_number(text), ""
    if number is None:  # a time of day or a duration, perhaps
        one_cell = Table(pl.DataFrame({column.name: [text]}), "the condition")
        value = float(np.asarray(parse(one_cell, [column]).values[column.name])[0])
        if math.isfinite(value):
            return value
        raise MatoError(f"{subject.name!r} holds numbers, but {literal.text!r} is not one.")
    value, unit = number.value("."), number.unit
    if "," in text and column.decimal == "," and len(set(number.readings.values())) > 1:
        fault = "may have a decimal comma"
    elif unit == "%" and column.shares:
        return value / 100
    elif not unit and column.shares and abs(value) > 1:
        fault = "may be a percentage, since the column's numbers lie within ±1"
    elif not unit and column.unit == "%" and 0 < abs(value) < 1:
        fault = f"may mean {value:g}% or {value * 100:g}%"
    elif unit not in ("", column.unit) and (column.unit or unit not in (*CURRENCIES, "歳")):
        fault = f"is in {unit}, but the column is in {column.unit or 'no unit that it shows'}"
    elif re.search("[千万億]", text) and re.search(r"[千万億]|\b(k|000s?)\b", fold(subject.name)):
        fault = "may be out of scale, since the column's name has a multiplier of its own"
    if fault:
        raise MatoError(
            f"{literal.text} {fault}. Write it as the cells of {subject.name!r} are written: "
            f"{quote(subject.spellings[0])}."
        )
    return value
