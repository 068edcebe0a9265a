"""Numbers as people write them: １２３, 1,234.5, 1.234,5, ¥1,200, 12%, ▲500, 1.5万円, 70 kg."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import polars as pl

from mato.core import threads
from mato.core.arrays import Floats
from mato.table.cells import as_strings, factorize
from mato.table.options import DecimalMark
from mato.table.spelling import fold, tidy

# The backslash is what cp932 makes of the yen sign.
_CURRENCIES = {"$": "$", "us$": "$", "usd": "$", "ドル": "$", "€": "€", "eur": "€", "ユーロ": "€"}
_CURRENCIES |= {"¥": "¥", "\\": "¥", "円": "¥", "jpy": "¥", "yen": "¥", "£": "£", "gbp": "£"}
_CURRENCIES |= {sign: sign for sign in ("₩", "₹", "元", "r$", "chf", "cad", "aud", "cny", "kr")}
CURRENCIES = frozenset(_CURRENCIES.values())
# A list, not any word: 2LDK, 20代 and 3rd are categories.
_MEASURES = (
    "mg|g|kg|lb|oz|mm|cm|m|km|ft|mi|mile|m2|m3|ha|sqft|ml|cc|l|kb|mb|gb|tb|w|kw|kwh|kcal|hp|"
    "°c|°f|°|hpa|mmhg|bpm|km/h|m/s|mph|ms|sec|min|h|hr|hour|day|week|month|yr|year|pc|pt|"
    "歳|才|人|名|件|個|回|点|台|本|枚|社|冊|度|倍|坪|平米|秒|分|時間|日|日間|週間|年|年間|[ヶかカケ]月"
)
_MEASURE = "|".join(sorted(_MEASURES.split("|"), key=len, reverse=True))  # ms is no plural of m
_POWERS = {"千": 3, "万": 4, "百万": 6, "千万": 7, "億": 8, "兆": 12}
_MONEY_POWERS = {"k": 3, "m": 6, "mm": 6, "b": 9, "bn": 9}  # only after a currency: $5m, not 5m
_MONEY = "|".join(map(re.escape, _CURRENCIES))
SUFFIXED = re.compile(r"([-+]?[0-9][0-9.,]*) ?([kKmMbB])(?:(?<![kK])[nN])?")  # 300k, 1.2M, 2bn
_MAY_BE_SHORT = re.compile("[A-Za-zＡ-ｚ兆億万]")
_POWER_WORDS = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_POWER_WORD = re.compile(rf"(?<=[0-9]) ?({'|'.join(_POWER_WORDS)})", re.IGNORECASE)
_COMPOUND = re.compile(
    r"([0-9,]{1,5}[兆億万](?:[0-9,]{1,5}(?:千万|百万|[億万千])?){1,3})([^0-9.]?)"
)
_SIGN = "[-+−–‐▲△]"
_NUMBER = re.compile(
    rf"(?P<sign>{_SIGN})? ?(?P<money>{_MONEY})? ?(?P<late_sign>{_SIGN})?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?\.?)(?P<exponent>e[-+]?[0-9]{1,3})?"
    rf" ?(?P<power>{'|'.join(_POWERS)}|(?(money)(?:{'|'.join(_MONEY_POWERS)})))?"
    rf"(?:(?P<unit>%|{_MONEY})|(?(money)|(?P<measure>{_MEASURE})s?))?"
    r"(?P<minus>-)?"
)


def _digits(point: str, comma: str) -> str:
    """The pattern of digits with this decimal mark, and the other mark between thousands."""
    thousands = rf"[1-9][0-9]{{0,2}}(?:[{comma}'’ ][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:{comma}[0-9]{{2}})+{comma}[0-9]{{3}}"
    return rf"(?:{thousands}|{lakhs if comma == ',' else thousands}|[0-9]*)(?:[{point}][0-9]*)?"


_DIGITS = {".": re.compile(_digits(".", ",")), ",": re.compile(_digits(",", "."))}
DOUBTFUL_POINT = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"
OTHER: dict[str, DecimalMark] = {".": ",", ",": "."}
_WORDS = {"true": 1.0, "false": 0.0, "inf": math.inf, "infinity": math.inf, "∞": math.inf}
_WORDS |= {"-inf": -math.inf, "-infinity": -math.inf, "-∞": -math.inf, "+inf": math.inf}
_COLUMNS_A_QUERY = 250


@dataclass(frozen=True, slots=True)
class Number:
    readings: dict[str, float]  # under each decimal mark that makes sense of it
    unit: str

    def value(self, mark: str) -> float:
        """The cell's only reading if it has just one; else the one under `mark`."""
        return self.readings[mark if mark in self.readings else OTHER[mark]]


def read_number(text: str) -> Number | None:
    """What one cell may mean, or None if it is no number.

    >>> read_number("▲1,200€")
    Number(readings={'.': -1200.0, ',': -1.2}, unit='€')
    """
    text = fold(text)
    bracketed = text.startswith("(") and text.endswith(")")  # an accountant's minus
    found = _NUMBER.fullmatch(text[1:-1].strip() if bracketed else text) if len(text) < 99 else None
    if not found:
        return None
    minus = found["minus"]
    if found["money"] in ("¥", "\\"):
        minus = None  # ¥1,200- closes the amount
    signs = [sign for sign in (found["sign"], found["late_sign"], minus, bracketed) if sign]
    if len(signs) > 1:
        return None
    power = int((found["exponent"] or "e0")[1:])
    power += _POWERS.get(found["power"]) or _MONEY_POWERS.get(found["power"], 0)
    sign = "-" if signs and signs != ["+"] else ""
    readings = {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(found["digits"]):
            digits = re.sub(f"[^0-9{mark}]", "", found["digits"]).replace(",", ".")
            readings[mark] = float(Decimal(f"{sign}{digits}e{power}"))
    unit = found["measure"] or found["unit"] or found["money"] or ""
    unit = "歳" if unit == "才" else re.sub("^.月", "か月", _CURRENCIES.get(unit, unit))
    if unit == "¥" and "." in readings:
        readings.pop(",", None)  # yen are never written with a decimal comma
    return Number(readings, unit) if readings else None


def is_measure(unit: str) -> bool:
    return unit not in CURRENCIES and unit not in ("", "%")


def with_exponent(text: str, suffixes: str) -> str:
    """A large number that is written in short, in a form that `read_number` reads.

    >>> [with_exponent(text, "M") for text in ("1.2M", "1.2m", "$3 billion", "1億2000万円")]
    ['1.2e6', '1.2m', '$3e9', '120000000e0円']
    """
    if not (suffixes and _MAY_BE_SHORT.search(text)):
        return text
    text = tidy(text)
    if (found := SUFFIXED.fullmatch(text)) and found[2] in suffixes:
        return f"{found[1]}e{_MONEY_POWERS[found[2].lower()]}"
    if found := _COMPOUND.fullmatch(text):
        parts = re.findall("([0-9]+)(千万|百万|[兆億万千]|)", found[1].replace(",", ""))
        return f"{sum(int(n) * 10 ** _POWERS.get(power, 0) for n, power in parts)}e0{found[2]}"
    return _POWER_WORD.sub(lambda word: f"e{_POWER_WORDS[word[1].lower()]}", text)


def number_value(text: str, mark: str, unit: str, suffixes: str = "") -> float:
    """NaN unless the cell is a number. Grams are no number in a column of kilograms."""
    text = with_exponent(text, suffixes)
    number = read_number(text)
    if number is None:
        return _WORDS.get(fold(text), math.nan)
    if is_measure(number.unit) and unit and number.unit != unit:
        return math.nan
    return number.value(mark)


@dataclass
class Marks:
    """What some cells show of their decimal mark."""

    plain: Counter[str]  # for each mark, how many cells make sense under it alone
    doubtful: list[str]  # the cells that make sense under either, as 1,234 does

    @property
    def shown(self) -> DecimalMark | None:
        if self.plain["."] == self.plain[","]:
            return None
        return "." if self.plain["."] > self.plain[","] else ","


def scan_marks(columns: Sequence[pl.Series]) -> Iterator[Marks]:
    """Each column's marks. A query costs more than a short column does, so many share one."""
    cell = pl.col("cell")
    bare, either = cell.str.contains(r"^-?[0-9]*(\.[0-9]*)?$"), cell.str.contains(DOUBTFUL_POINT)
    pointed = bare & ~either & cell.str.contains(r"\.[0-9]")
    for span in threads.spans(len(columns), _COLUMNS_A_QUERY) if columns else ():
        texts = list(map(as_strings, columns[span]))
        owners = np.repeat(np.arange(len(texts)), list(map(len, texts)))
        found = (
            pl.DataFrame({"owner": owners, "cell": pl.concat(texts)})
            .select(
                "owner",
                points=pointed,
                doubtful=pl.when(either).then(cell),
                dressed=pl.when(~bare).then(cell),
            )
            .group_by("owner")
            .agg(pl.sum("points"), pl.col("doubtful", "dressed").drop_nulls())
            .rows_by_key("owner", unique=True)
        )
        yield from (_marks(*found.get(owner, (0, [], []))) for owner in range(len(texts)))


def _marks(points: int, doubtful: list[str], dressed: list[str]) -> Marks:
    """Bare numbers, which are most, come already judged. The rest are read one by one."""
    marks = Marks(Counter({".": points}), doubtful)
    for cell, count in Counter(dressed).items():
        if re.search("[.,．，]", cell) and (number := read_number(cell)):
            if len(number.readings) == 1:
                marks.plain[next(iter(number.readings))] += count
            elif number.readings["."] != number.readings[","]:
                marks.doubtful += [cell] * count
    return marks


def to_numbers(
    cells: pl.Series, mark: str, unit: str, trust_points: bool, suffixes: str = ""
) -> Floats:
    """A column's numbers, NaN for the rest: each step takes only what the quicker one left.

    `trust_points` is for text that stands for real numbers, whose 1.234 is never a thousand.
    """
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).to_numpy()
    text = as_strings(cells)
    plain = mark == "." or trust_points
    numbers = text.cast(pl.Float64, strict=False) if plain else _cast_marked(text, mark)
    if numbers.null_count() == text.null_count():
        return numbers.to_numpy()
    values = numbers.to_numpy(writable=True)
    rows = (numbers.is_null() & text.is_not_null()).arg_true().to_numpy()
    if plain and len(rows) > 500:
        values[rows] = _cast_marked(text.gather(rows), mark).to_numpy()
        rows = rows[np.isnan(values[rows])]
    spellings, codes = factorize(text.gather(rows))
    values[rows] = np.array([number_value(cell, mark, unit, suffixes) for cell in spellings])[codes]
    return values


def _cast_marked(text: pl.Series, mark: str) -> pl.Series:
    """The commonest dress, in bulk: padding, thousands, and a currency or percent sign."""
    digits = rf"(?:[1-9][0-9]{{0,2}}(?:[{OTHER[mark]}][0-9]{{3}})+|[0-9]+)(?:[{mark}][0-9]+)?"
    before, after = ("$€£¥", "%€円") if mark == "." else ("$€£", "%€")
    usual = pl.first().str.contains(rf"^ *-?[{before}]?{digits} ?[{after}]? *$")
    bare = pl.first().str.replace_many([*" $¥€£%円", OTHER[mark], mark], [""] * 8 + ["."])
    return text.to_frame().select(pl.when(usual).then(bare.cast(pl.Float64, strict=False)))[:, 0]
