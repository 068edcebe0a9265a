"""Tell identifiers from quantities, looking at every row only to confirm one."""

import re
from collections import Counter

import numpy as np
import polars as pl

from mato.table.cells import SAMPLE_ROWS, as_strings, tally
from mato.table.schema import Kind
from mato.table.spelling import name_words

NEARLY_ALL = 0.95  # a few repeated rows do not stop an identifier from being one
LEADING_ZERO = re.compile(r"0[0-9]+")
_ID_NAME = re.compile(
    r"(^|[^a-z])(id|no|nr|nbr|num|number|code|key|uid|uuid|idx|serial|#|unnamed: 0)\.?$"
    r"|^id([^a-z]|$)|^index$|(番号|コード|連番|項番|識別子)$"
    r"|(user|customer|cust|client|member|order|account|acct|item|product|row|record|emp|employee"
    r"|staff|student|patient|policy|invoice|ticket|case|loan|serial)(id|no|nr|nbr|num|number)$"
)
_CONTACT_NAME = re.compile(
    r"phone|(^|[^a-z])(tel|fax|mobile|zip|zipcode|postcode|ssn|isbn|ean|jan|sku)[^a-z]*$|電話|携帯$"
)
DATE_NAME = re.compile(
    r"(^|[^a-z])(date|day|dob|birthday|timestamp)([^a-z]|$)|ed (at|on)$|日[付時]?$"
    r"|(^| )(born|joined|hired|registered|created|updated|sign(ed)? ?up|since|expiry|deadline)$"
)
_QUANTITY_NAME = re.compile(
    r"(^|[^a-z])(amount|total|sum|count|cum|cumulative|price|cost|value|cap|assets|sales|revenue"
    r"|income|balance|debt|gdp|volume|bytes|population|year|days|time|epoch)([^a-z]|$)"
    r"|[額高価費益数量円年]$|資産|売上|累計|人口"
)
_PHONE = re.compile(r"\+[0-9][0-9 ().-]{8,}|\(?[0-9]{2,5}\)?[ .-]{1,2}[0-9]{1,4}[ .-][0-9]{4}")
_WIDEST_STEP = 5  # on average, between the numbers of a register from which some rows have gone


def has_id_name(cells: pl.Series) -> bool:
    return _ID_NAME.search(name_words(cells.name)) is not None


def are_phone_numbers(sample: Counter[str]) -> bool:
    phones = sum(n for text, n in sample.items() if _PHONE.fullmatch(text) and text.count(".") != 1)
    return phones >= 0.9 * sample.total()


def among_numbers(cells: pl.Series, sample: Counter[str]) -> tuple[Kind, str]:
    """The kind of a column whose cells all read as numbers, and the reason."""
    digits = [whole for text in sample if (whole := text.removesuffix(".0")).isdecimal()]
    if len(digits) < 0.9 * len(sample) or any(re.search(r"[0-9]\.[0-9]*[1-9]", t) for t in sample):
        return "number", "numbers"
    lengths, name = set(map(len, digits)), name_words(cells.name)
    if any(map(LEADING_ZERO.fullmatch, digits)):
        if all_distinct(cells, sample) and (len(sample) > 31 or max(lengths) > 2):
            return "id", "distinct codes with leading zeros"
        return "category", "codes with leading zeros"
    named = has_id_name(cells) or (min(lengths) >= 5 and _CONTACT_NAME.search(name))
    if named and all_distinct(cells, sample):
        return "id", "distinct, and named like one"
    is_quantity = not named and bool(_QUANTITY_NAME.search(name) or DATE_NAME.search(name))
    if not is_quantity and _are_long_codes(digits, lengths):
        if all_distinct(cells, sample):
            return "id", "distinct long digit strings"
        if named or min(lengths) > 15:
            return "category", "codes too long to be numbers"
    if len(sample) == sample.total() and _is_running(cells, is_quantity):
        return "id", "a running number"
    return "number", "numbers"


def _are_long_codes(digits: list[str], lengths: set[int]) -> bool:
    """Codes are spread evenly or sit in clumps under a prefix. Amounts thin out at the ends."""
    if min(lengths) <= 15 and (len(lengths) > 1 or min(lengths) < 10):
        return False
    if len(digits) < 30 or max(lengths) > 30:
        return min(lengths) >= 12
    values = np.sort(np.array(digits, float))
    if values[0] >= 1e9 and values[-1] < 2e9:
        return False  # seconds since 1970
    middle = values[len(values) // 4 : -len(values) // 4]
    tapers = np.ptp(middle) < 0.4 * np.ptp(values)  # an even spread gives a half
    smooth = np.diff(middle).max() < 0.3 * np.ptp(middle) and np.ptp(middle) > 0.02 * middle[0]
    return not (tapers and smooth)


def all_distinct(cells: pl.Series, sample: Counter[str]) -> bool:
    if len(sample) < max(2, NEARLY_ALL * sample.total()):
        return False
    if len(cells) <= SAMPLE_ROWS or sample.total() < SAMPLE_ROWS // 4:
        return True
    # A sample of a long column looks distinct even if every value comes ten times.
    cells = cells if cells.dtype.is_numeric() else as_strings(cells)
    filled = (len(cells) - cells.null_count()) * sample.total() / tally(cells).total()
    distinct = cells.n_unique() if len(cells) < 200_000 else cells.approx_n_unique()
    return isinstance(distinct, int) and distinct >= NEARLY_ALL * filled


def _is_running(cells: pl.Series, is_quantity: bool) -> bool:
    """Whether the cells count the rows. A short run may be years or ages, so it must do so from
    the top, starting at 0 or 1. Among a hundred measurements this close, some would be equal.
    """
    if len(cells) < 10:
        return False
    if not cells.dtype.is_numeric():
        cells = as_strings(cells).str.strip_chars()
    numbers = cells.cast(pl.Float64, strict=False).to_numpy()
    rising, span = bool((np.diff(numbers) > 0).all()), np.ptp(numbers)
    if rising and cells.name == "column_1" and len(cells) >= 30:
        return True  # the unnamed index that pandas and R write, perhaps of a filtered table
    if rising and numbers[0] <= 1 and span == len(cells) - 1:
        return True
    are_years = numbers.min() >= 1700 and numbers.max() <= 2100
    close = len(cells) >= 100 and span < _WIDEST_STEP * len(cells)
    return bool(close and not (is_quantity or are_years) and cells.n_unique() == len(cells))
