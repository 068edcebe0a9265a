"""Any column as levels: spellings that mean the same share one."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from mato.core.arrays import Array
from mato.table.cells import as_strings, factorize
from mato.table.choices import set_key
from mato.table.schema import Column, Levels
from mato.table.spelling import BLANKS, LABELS_OR_BLANKS, NO_VALUE, fold, level_key
from mato.table.table import Table

# Answers, sexes and sizes, which mean the same in either case.
_ANSWERS = frozenset({*"yntfmwoxslh", "no", "ok", "ng", "on", "ja", "si", "xs", "xl"})
_SHORT_CODE = re.compile(r"[^a-z]*[a-z][^a-z]*[a-z]?[^a-z]*")
_ALLELES = re.compile(r"(?:([a-z])[/|]?\1+ ?)+")


def is_frequent(count: int, total: int) -> bool:
    """Whether a spelling comes too often to be a slip."""
    return count >= max(3, 0.02 * total)


def keys_kept_apart(sample: Counter[str]) -> tuple[str, ...]:
    """The keys that would merge frequent spellings which differ on purpose.

    >>> keys_kept_apart(Counter(AA=9, Aa=9, aa=9)), keys_kept_apart(Counter(YES=9, Yes=9, yes=9))
    (('aa',), ())
    """
    spellings: dict[str, Counter[str]] = {}
    for text, count in sample.items():
        spellings.setdefault(level_key(text), Counter())[level_key(text, exact=True)] += count
    decimals, cased = [], []
    for key, counts in spellings.items():
        if len(counts) == 1:
            continue
        usual = [text for text, n in counts.items() if is_frequent(n, 3 * counts.total())]
        if sum(bool(re.fullmatch(r"[0-9]+\.[0-9]+", text)) for text in usual) > 1:
            decimals.append(key)
        elif len({text.rstrip(".") for text in usual if text.lower().rstrip(".") == key}) > 1:
            cased.append(key)
    codes = [key for key in cased if _SHORT_CODE.fullmatch(key) or _ALLELES.fullmatch(key)]
    abbreviations = [key for key in codes if len(key) == len(set(key)) == 2 and key.isalpha()]
    # Where words, answers or several abbreviations (NY, ny; CA, ca) vary in case, it is typing.
    is_typing = len(codes) < len(cased) or len(abbreviations) > 1 or _ANSWERS.issuperset(codes)
    return tuple(sorted(decimals + codes * (not is_typing)))


def key_in(column: Column, spelling: str, exact: bool = False) -> str:
    """The key of the level that a spelling belongs to in this column."""
    if exact or column.exact or column.kind == "id":
        return level_key(spelling, exact=True)
    key = level_key(spelling)
    if column.separator and key not in blank_keys(column):
        return set_key(spelling, column.separator)
    return level_key(spelling, exact=True) if key in column.kept_apart else key


def blank_keys(column: Column) -> frozenset[str]:
    """The level keys that mean a blank in this column."""
    usual = NO_VALUE if column.kind in ("number", "date") else BLANKS
    if column.na_is_level:
        usual -= {"na"}
    return usual | {level_key(spelling) for spelling in column.missing}


def lower_ascii(text: str) -> str:
    return text.encode().lower().decode()


def unusual_spellings(table: Table, columns: Sequence[Column]) -> dict[str, tuple[str, ...]]:
    """For each category, the cells whose key is not simply the cell with A to Z in lower case.
    A level that only one row has is left out, since it would name that row."""
    found = {}
    for column in (each for each in columns if each.kind == "category"):
        cells, codes = factorize(as_strings(table.cells[table.find(column.name)]))
        keys, rows = [key_in(column, cell) for cell in cells], Counter[str]()
        for key, count in zip(keys, np.bincount(codes).tolist(), strict=False):
            rows[key] += count
        pairs = [(cell, key) for cell, key in zip(cells, keys, strict=True) if rows[key] > 1]
        if odd := sorted(c for c, key in pairs if key not in (c, lower_ascii(c))):
            found[column.name] = tuple(odd)
    return found


def as_levels(table: Table, column: Column, exact: bool = False) -> Levels:
    """A column of any kind as levels.

    Exact levels, which identifiers always get, tell 0012 from 12 and "ab" from "AB".
    """
    return to_levels(table.cells[table.find(column.name)], column, exact)


def to_levels(cells: pl.Series, column: Column, exact: bool = False) -> Levels:
    return levels_of(*factorize(as_strings(cells)), column, exact)


def levels_of(spellings: list[str], codes: Array, column: Column, exact: bool = False) -> Levels:
    """From the distinct spellings, and each row's index among them."""
    exact = exact or column.exact or column.kind == "id"
    blanks = blank_keys(column)
    if column.kind == "number":  # numbered classes: a later X is a label, though an unknown one
        blanks -= LABELS_OR_BLANKS - {level_key(spelling) for spelling in column.missing}
    key_of = [key_in(column, spelling, exact) for spelling in spellings]
    if exact:
        blanks = frozenset(
            key for key in key_of if (level_key(key) if column.missing else fold(key)) in blanks
        )
    keys = sorted(set(key_of) - blanks)
    position = {key: index for index, key in enumerate(keys)}
    level_of = np.array([*(position.get(key, -1) for key in key_of), -1], np.int32)

    shown = [""] * len(keys)
    candidates = np.flatnonzero(level_of >= 0).tolist()
    if len(candidates) > len(keys):
        # The commonest spelling comes last, and so stands.
        counts = np.bincount(codes, minlength=len(level_of))
        candidates.sort(key=lambda index: (-counts[index], spellings[index]), reverse=True)
    for index in candidates:
        shown[position[key_of[index]]] = spellings[index].strip()
    return Levels(level_of.take(codes), keys, shown, "" if exact else column.separator)
