"""Guess one column's kind from a sample, looking at every row only to confirm an identifier."""

import re
from collections import Counter

import numpy as np
import polars as pl

from mato.table.cells import SAMPLE_ROWS, as_strings, spread, tally
from mato.table.dates import read_date
from mato.table.numbers import is_measure, read_number
from mato.table.schema import Kind
from mato.table.spelling import BLANKS, NO_VALUE, level_key, tidy

_ID_NAME = re.compile(
    r"(^|[^a-z])(id|no|nr|code|key|uid|uuid|idx|serial|#|unnamed: 0)\.?$|^id([^a-z]|$)|^index$"
    r"|(user|customer|cust|member|order|account|item|product|row|record)[ _]?(id|no|num|number)$"
    r"|(番号|コード|連番|項番|識別子)$"
)
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_LEADING_ZERO = re.compile(r"0[0-9]+")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_NEARLY_ALL = 0.95  # a few repeated rows do not stop an identifier from being one
_ENOUGH_TO_JUDGE = 200  # spellings that go through the slower parsers


def plainly_numbers(cells: pl.Series) -> bool:
    """A quick yes for the usual column: bare numbers that can be no code, date or identifier."""
    sample = spread(cells)
    if not len(sample) or not (sample.dtype == pl.String or sample.dtype.is_numeric()):
        return False
    numbers = sample.cast(pl.Float64, strict=False).to_numpy()
    if not np.isfinite(numbers).all():
        return False
    if (numbers != np.floor(numbers)).any():
        return True
    if numbers.max() >= 1e7 or len(np.unique(numbers)) >= _NEARLY_ALL * len(numbers):
        return False
    return sample.dtype != pl.String or not any(map(_LEADING_ZERO.match, set(sample.to_list())))


def filled_sample(cells: pl.Series, missing: tuple[str, ...]) -> Counter[str]:
    """A sample's tidied spellings and their counts, blanks aside."""
    own = {level_key(spelling) for spelling in missing}
    sample = _filled(tally(cells), own)
    if sample.total() < 20 and len(cells) > SAMPLE_ROWS:  # nearly all blank: seek out the rest
        counts = as_strings(cells).drop_nulls().alias("cell").value_counts()
        sample = _filled(Counter(dict(counts.sort("cell").head(SAMPLE_ROWS).iter_rows())), own)
    return sample


def _filled(counts: Counter[str], own: set[str]) -> Counter[str]:
    sample: Counter[str] = Counter()
    for spelling, count in counts.items():
        text = tidy(spelling)
        if text.lower() not in BLANKS and not (own and level_key(text) in own):
            sample[text] = sample.get(text, 0) + count
    return sample


def guess(cells: pl.Series, sample: Counter[str]) -> tuple[Kind, str]:
    """The kind, and the reason for it. Constants are found later, from the parsed values."""
    if not sample:
        return "category", "no values"
    if cells.dtype in (pl.Date, pl.Datetime):
        return "date", "dates"
    valued = Counter({text: n for text, n in sample.items() if text.lower() not in NO_VALUE})
    odd = Counter({text: n for text, n in valued.items() if not _PLAIN.fullmatch(text)})
    if _are_dates(valued, odd):
        return "date", "dates"
    if _are_numbers(valued, odd):
        return _among_numbers(cells, valued)
    return _among_words(cells, sample)


def _few(sample: Counter[str]) -> list[tuple[str, int]]:
    return list(sample.items())[:: len(sample) // _ENOUGH_TO_JUDGE + 1]


def _are_dates(valued: Counter[str], odd: Counter[str]) -> bool:
    if odd.total() * 2 <= valued.total():
        # Only if every one is a date, since 20210401 could be a price or a code.
        plain = [text.removesuffix(".0") for text in valued if text not in odd]
        return bool(plain) and all(len(text) == 8 and read_date(text) for text in plain)
    judged = _few(valued)
    dates = sum(n for text, n in judged if _has_digit(text) and read_date(text))
    total = sum(n for _, n in judged)
    return dates >= 0.8 * total or dates == total - 1 >= 2


def _has_digit(text: str) -> bool:
    return re.search("[0-9]", text) is not None


def _are_numbers(valued: Counter[str], odd: Counter[str]) -> bool:
    if not odd:
        return bool(valued)
    judged = _few(odd)
    numbers = {text: read_number(text) for text, _ in judged if _has_digit(text)}
    unit = main_unit(valued)
    failed = {
        text: n
        for text, n in judged
        if text.lower().lstrip("+-") not in ("inf", "infinity", "∞")
        and (not (number := numbers.get(text)) or (is_measure(number.unit) and number.unit != unit))
    }
    if not failed:
        return True
    bad = sum(failed.values()) * odd.total() / sum(n for _, n in judged)
    total = valued.total()
    if len(valued) <= 12 and max(failed.values()) >= max(3, 0.02 * total):
        return False  # a scale such as 0, 1, 2, 3+
    if len(failed) <= 3 and len(valued) > 20:
        return bad <= 0.6 * total  # measurements, and a word or two for "no answer"
    return bad <= 0.1 * total or (bad <= 3 and bad * 3 <= total)


def units(sample: Counter[str]) -> Counter[str]:
    """How often each unit or currency is written."""
    found: Counter[str] = Counter()
    dressed = Counter({text: n for text, n in sample.items() if not _PLAIN.fullmatch(text)})
    for text, count in _few(dressed):
        if _has_digit(text) and (number := read_number(text)) and number.unit:
            found[number.unit] += count
    return found


def main_unit(sample: Counter[str]) -> str:
    found = units(sample)
    return max(sorted(found), key=found.__getitem__, default="")


def _among_numbers(cells: pl.Series, valued: Counter[str]) -> tuple[Kind, str]:
    digits = [text.removesuffix(".0") for text in valued]
    if not all(text.replace(" ", "").isdigit() for text in digits if _has_digit(text[-1:])):
        return "number", "numbers"
    digits = [text for text in digits if text.isdigit()]
    if len(digits) < 0.9 * len(valued):
        return "number", "numbers"
    lengths = set(map(len, digits))
    if any(map(_LEADING_ZERO.fullmatch, digits)):
        if _all_distinct(cells, valued) and (len(valued) > 31 or max(lengths) > 2):
            return "id", "distinct codes with leading zeros"
        return "category", "codes with leading zeros"
    long = (min(lengths) >= 12 and len(lengths) == 1) or min(lengths) > 15
    if (long or has_id_name(cells)) and _all_distinct(cells, valued):
        return "id", "distinct long digit strings" if long else "distinct, and named like one"
    if min(lengths) > 15:
        return "category", "codes too long to be numbers"
    if len(valued) == valued.total() and _is_running(cells):
        return "id", "a running number"
    return "number", "numbers"


def has_id_name(cells: pl.Series) -> bool:
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", tidy(cells.name))
    return _ID_NAME.search(words.lower()) is not None


def _all_distinct(cells: pl.Series, sample: Counter[str]) -> bool:
    if len(sample) < max(2, _NEARLY_ALL * sample.total()):
        return False
    if len(cells) <= SAMPLE_ROWS or sample.total() < SAMPLE_ROWS // 4:
        return True
    # A sample of a long column looks distinct even if every value comes ten times.
    cells = cells if cells.dtype.is_numeric() else as_strings(cells)
    filled = (len(cells) - cells.null_count()) * sample.total() / tally(cells).total()
    distinct = cells.n_unique() if len(cells) < 200_000 else cells.approx_n_unique()
    return isinstance(distinct, int) and distinct >= _NEARLY_ALL * filled


def _is_running(cells: pl.Series) -> bool:
    """Whether the cells count the rows. A short run may be years or ages, so it must do so
    from the top, starting at 0 or 1.
    """
    if len(cells) < 10:
        return False
    if not cells.dtype.is_numeric():
        cells = as_strings(cells).str.strip_chars()
    numbers = cells.cast(pl.Float64, strict=False).to_numpy()
    rising = bool((np.diff(numbers) > 0).all())
    if cells.name == "column_1" and rising and len(cells) >= 30:
        return True  # the unnamed index that pandas and R write, perhaps of a filtered table
    if np.ptp(numbers) != len(cells) - 1:
        return False
    return (rising and numbers[0] <= 1) or (len(cells) >= 200 and cells.n_unique() == len(cells))


def _among_words(cells: pl.Series, sample: Counter[str]) -> tuple[Kind, str]:
    total, judged = sample.total(), [text for text, _ in _few(sample)]
    words = float(np.mean([_words(text) for text in judged]))
    phrases = np.mean([_words(text) >= 2 for text in judged]) >= 0.5 or words >= 3
    distinct = len({text.lower() for text in sample})
    varied = distinct > 0.5 * total and (distinct >= 10 or words >= 4)
    if phrases and (varied or (distinct > 100 and words >= 4)):
        return "text", "varied phrases"
    coded = all(map(_has_digit, judged)) and total >= 5
    if (total >= 20 or coded or has_id_name(cells)) and _all_distinct(cells, sample):
        return "id", "a different code in each row"
    return "category", "repeated values"


def _words(text: str) -> float:
    """About how many words. Japanese has no spaces, and some three characters to the word."""
    unspaced = 0 if text.isascii() else len(_UNSPACED_SCRIPT.findall(text))
    return text.count(" ") + max(1, unspaced / 3)


def na_is_level(name: str, sample: Counter[str]) -> bool:
    """Whether NA would be one more code here, as among APAC and EUR."""
    if re.search("region|continent|country|地域", name.lower()):
        return True
    codes = [text for text in sample if re.fullmatch("[A-Z]{2,5}", text)]
    answers = {"YES", "NO", "TRUE", "FALSE", "MALE", "OK", "NG", "HIGH", "LOW"}
    return len(codes) >= max(1, 0.6 * len(sample)) and answers.isdisjoint(codes)
