"""Guess from a sample what one column holds, and how its cells are written."""

import re
from collections import Counter
from statistics import median
from typing import NamedTuple, cast

import numpy as np
import polars as pl
from msgspec.structs import replace

from mato.table import choices, identifiers
from mato.table.cells import SAMPLE_ROWS, as_strings, spread, tally
from mato.table.dates import read_date, with_slashes
from mato.table.levels import is_frequent, keys_kept_apart
from mato.table.numbers import CURRENCIES, SUFFIXED, is_measure, read_number, with_exponent
from mato.table.schema import Column, Kind, TimeUnit
from mato.table.spelling import BLANKS, LABELS_OR_BLANKS, NO_VALUE, level_key, tidy
from mato.table.times import IN_WORKBOOK, read_time, unit_for

CHOICES = "choices"  # for --kind: a category whose cells are sets
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_VERSION = re.compile(r"[0-9]{1,2}(\.([12]?[0-9]|30))?")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_ENOUGH_TO_JUDGE = 200  # spellings that go through the slower parsers
_SCALE_POINTS = 12  # a column with no more values than this may be a scale, such as 0, 1, 2, 3+
_USUAL_SUFFIXES = "kKMB"  # a small m may be metres or minutes, so it needs evidence


class Guess(NamedTuple):
    column: Column
    reason: str
    sample: Counter[str]  # empty for bare numbers, which need none


def guess(cells: pl.Series, given: str | None, missing: tuple[str, ...]) -> Guess:
    """`given` is the user's word for --kind. Constants are found later, from parsed values."""
    column = Column(cells.name, "number", missing, local_time=True)
    if given in (None, "number") and not missing and _plainly_numbers(cells):
        column = replace(column, suffixes=_USUAL_SUFFIXES)
        return Guess(column, "as given" if given else "numbers", Counter())
    written = tally(cells)
    sample = _filled_sample(cells, written, missing)
    valued = Counter({text: n for text, n in sample.items() if text.lower() not in NO_VALUE})
    # Tidying turns line breaks into spaces, and they may be what parts the choices.
    lists = written if any("\n" in text for text in written) else valued
    if given is None and _are_dates(cells, valued):
        return Guess(replace(column, kind="date"), "dates", sample)
    if given in (None, CHOICES) and (separator := choices.find_separator(lists, bool(given))):
        column = replace(column, kind="category", separator=separator)
        return Guess(column, f"sets of choices, separated by {separator!r}", sample)
    if given in (None, "number") and (unit := _time_unit(cells, valued)):
        return Guess(replace(column, time_unit=unit), f"times or durations, in {unit}", sample)
    suffixes = _suffixes(valued)
    bare = _with_exponents(valued, suffixes)
    kind, reason = (cast(Kind, given), "as given") if given else _kind(cells, sample, bare)
    if kind == "number":
        # A mix of currencies holds later files to none.
        sign = "" if len(currencies(bare)) > 1 else main_unit(bare)
        column = replace(column, unit=sign, suffixes=suffixes * (not is_measure(sign)))
    elif kind in ("category", "id"):
        column = replace(
            column,
            na_is_level=_na_is_level(cells.name, sample, "Na" in written),
            exact=_zeros_matter(sample),
            kept_apart=keys_kept_apart(sample) if kind == "category" else (),
        )
    return Guess(replace(column, kind=kind), reason, sample)


def _plainly_numbers(cells: pl.Series) -> bool:
    """A quick yes for the usual column: bare numbers that can be no code, date or identifier."""
    sample = spread(cells)
    if not len(sample) or not (sample.dtype == pl.String or sample.dtype.is_numeric()):
        return False
    numbers = sample.cast(pl.Float64, strict=False).to_numpy()
    if not np.isfinite(numbers).all():
        return False
    is_text = sample.dtype == pl.String
    if (numbers != np.floor(numbers)).any():
        return not (
            is_text and numbers.min() >= 0 and numbers.max() < 100 and _are_versions(tally(sample))
        )
    if numbers.max() >= 1e7 or len(np.unique(numbers)) >= identifiers.NEARLY_ALL * len(numbers):
        return False
    return not (is_text and any(map(identifiers.LEADING_ZERO.match, set(sample.to_list()))))


def _filled_sample(
    cells: pl.Series, written: Counter[str], missing: tuple[str, ...]
) -> Counter[str]:
    """A sample's tidied spellings and their counts, blanks aside."""
    own = {level_key(spelling) for spelling in missing}
    sample = _filled(written, own)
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


def _kind(cells: pl.Series, sample: Counter[str], valued: Counter[str]) -> tuple[Kind, str]:
    if not sample:
        return "category", "no values"
    if valued and identifiers.are_phone_numbers(valued):
        return "id" if identifiers.all_distinct(cells, valued) else "category", "phone numbers"
    if not _are_numbers(valued):
        return _among_words(cells, sample)
    if _are_versions(valued):
        return "category", "versions, such as 1.1 and 1.10"
    labels = sum(n for text, n in sample.items() if text.lower() in LABELS_OR_BLANKS)
    if len(valued) <= _SCALE_POINTS and is_frequent(labels, sample.total()):
        return "category", "a few numbers and a frequent word"
    return identifiers.among_numbers(cells, valued)


def _few(sample: Counter[str]) -> list[tuple[str, int]]:
    return list(sample.items())[:: len(sample) // _ENOUGH_TO_JUDGE + 1]


def _dressed(sample: Counter[str]) -> Counter[str]:
    """The cells that are anything but bare numbers."""
    return Counter({text: n for text, n in sample.items() if not _PLAIN.fullmatch(text)})


def _has_digit(text: str) -> bool:
    return re.search("[0-9]", text) is not None


def _are_dates(cells: pl.Series, valued: Counter[str]) -> bool:
    if all(IN_WORKBOOK.fullmatch(text) for text in valued):
        return False
    if cells.dtype in (pl.Date, pl.Datetime):
        return True
    odd = _dressed(valued)
    if odd.total() * 2 <= valued.total():
        # Only if every one is a date, since 20210401 could be a price or a code.
        plain = [text.removesuffix(".0") for text in valued if text not in odd]
        return bool(plain) and all(len(text) == 8 and read_date(text) for text in plain)
    judged = _few(valued)
    dates = sum(n for text, n in judged if _has_digit(text) and read_date(with_slashes(text)))
    total = sum(n for _, n in judged)
    return dates >= 0.8 * total or dates == total - 1 >= 2


def _are_numbers(valued: Counter[str]) -> bool:
    odd, unit = _dressed(valued), main_unit(valued)
    judged = _few(odd)
    numbers = {text: read_number(text) for text, _ in judged if _has_digit(text)}
    failed = [
        n
        for text, n in judged
        if text.lower().lstrip("+-") not in ("inf", "infinity", "∞")
        and (not (number := numbers.get(text)) or (is_measure(number.unit) and number.unit != unit))
    ]
    if not failed:
        return bool(valued)
    return _are_strays(failed, sum(failed) * odd.total() / sum(n for _, n in judged), valued)


def _are_strays(failed: list[int], rows: float, valued: Counter[str]) -> bool:
    """Whether unreadable spellings, with these counts and in this many rows, may be blanks."""
    total = valued.total()
    if len(valued) <= _SCALE_POINTS and is_frequent(max(failed), total):
        return False
    if len(failed) <= 3 and len(valued) > 20:
        return rows <= 0.6 * total  # measurements, and a word or two for "no answer"
    return rows <= 0.1 * total or (rows <= 3 and rows * 3 <= total)


def _are_versions(valued: Counter[str]) -> bool:
    """Whether 1.10 comes after 1.9 here, and so differs from 1.1."""
    return all(map(_VERSION.fullmatch, valued)) and bool(keys_kept_apart(valued))


def _time_unit(cells: pl.Series, valued: Counter[str]) -> TimeUnit | None:
    if cells.dtype == pl.Duration:
        return "seconds"
    judged = [(text, n) for text, n in _few(valued) if text != "0"]
    times = {text: time for text, _ in judged if _has_digit(text) and (time := read_time(text))}
    if not times:
        return None
    if failed := [n for text, n in judged if text not in times]:
        rows = sum(failed) * valued.total() / sum(n for _, n in judged)
        if not _are_strays(failed, rows, valued):
            return None
    forms = {time.form for time in times.values()}
    # In a single unit, 5 m may be metres and 20s an age, and 90 min is a number as it stands.
    one_unit = len(forms) == 1 and forms.pop().replace(".", "").isdigit()
    if one_unit and (len(times) <= _SCALE_POINTS or any(map(read_number, times))):
        return None
    return unit_for(times.values())


def _suffixes(valued: Counter[str]) -> str:
    """The letters that stand for thousands, millions and billions in this column."""
    suffixed = [found for text in valued if (found := SUFFIXED.fullmatch(text))]
    letters = {found[2] for found in suffixed}
    if not letters:
        return _USUAL_SUFFIXES
    if len({letter.lower() for letter in letters}) > 1 or letters <= {"k", "K"}:
        return "kKmMbB"
    bare = [
        abs(n.value(".")) for text, _ in _few(valued) if (n := read_number(text)) and not n.unit
    ]
    sizes = [abs(n.value(".")) for found in suffixed[:50] if (n := read_number(found[1]))]
    if not (any(bare) and sizes):
        return "" if letters == {"B"} and len(valued) <= _SCALE_POINTS else _USUAL_SUFFIXES
    # Beside 950000, 1.2m is millions. Beside 1.75, even 1.8M is metres, and 2.0b a version.
    return "kKmMbB" if max(bare) > 100 * median(sizes) else ""


def _with_exponents(valued: Counter[str], suffixes: str) -> Counter[str]:
    bare: Counter[str] = Counter()
    for text, count in valued.items():
        bare[with_exponent(text, suffixes) if len(text) < 30 else text] += count
    return bare


def _units(sample: Counter[str]) -> Counter[str]:
    """How often each unit or currency is written."""
    found: Counter[str] = Counter()
    for text, count in _few(_dressed(sample)):
        if _has_digit(text) and (number := read_number(text)) and number.unit:
            found[number.unit] += count
    return found


def main_unit(sample: Counter[str]) -> str:
    found = _units(sample)
    return max(sorted(found), key=found.__getitem__, default="")


def currencies(sample: Counter[str]) -> list[str]:
    return sorted(CURRENCIES.intersection(_units(sample)))


def _among_words(cells: pl.Series, sample: Counter[str]) -> tuple[Kind, str]:
    total, judged = sample.total(), [text for text, _ in _few(sample)]
    words = float(np.mean([_words(text) for text in judged]))
    phrases = np.mean([_words(text) >= 2 for text in judged]) >= 0.5 or words >= 3
    distinct = len({text.lower() for text in sample})
    varied = distinct > 0.5 * total and (distinct >= 10 or words >= 4)
    if phrases and (varied or (distinct > 100 and words >= 4)):
        return "text", "varied phrases"
    coded = all(map(_has_digit, judged)) and total >= 5
    may_be_id = total >= 20 or coded or identifiers.has_id_name(cells)
    if may_be_id and identifiers.all_distinct(cells, sample):
        return "id", "a different code in each row"
    return "category", "repeated values"


def _words(text: str) -> float:
    """About how many words. Japanese has no spaces, and some three characters to the word."""
    unspaced = 0 if text.isascii() else len(_UNSPACED_SCRIPT.findall(text))
    return text.count(" ") + max(1, unspaced / 3)


def _zeros_matter(sample: Counter[str]) -> bool:
    """Whether some codes differ only in their leading zeros."""
    codes = [text for text in sample if text.isdigit()]
    return len({code.lstrip("0") for code in codes}) < len(codes)


def _na_is_level(name: str, sample: Counter[str], is_sodium: bool) -> bool:
    """Whether NA would be one more code here, as among APAC and EUR, or Na among K and Ca."""
    if re.search("region|continent|country|地域", name.lower()):
        return True
    form = "[A-Z][a-z]?" if is_sodium else "[A-Z]{2,5}"
    codes = [text.upper() for text in sample if re.fullmatch(form, text)]
    answers = {"YES", "NO", "TRUE", "FALSE", "MALE", "OK", "NG", "HIGH", "LOW"}
    return len(codes) >= max(1, 0.6 * len(sample)) and answers.isdisjoint(codes)
