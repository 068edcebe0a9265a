"""Any column as levels: spellings that mean the same share one."""

import numpy as np
import polars as pl

from mato.table.cells import as_strings, factorize
from mato.table.schema import Column, Levels
from mato.table.spelling import BLANKS, NO_VALUE, fold, level_key
from mato.table.table import Table


def blank_keys(column: Column) -> frozenset[str]:
    """The level keys that mean a blank in this column."""
    usual = NO_VALUE if column.kind in ("number", "date") else BLANKS
    if column.na_is_level:
        usual -= {"na"}
    return usual | {level_key(spelling) for spelling in column.missing}


def as_levels(table: Table, column: Column, exact: bool = False) -> Levels:
    """A column of any kind as levels.

    Exact levels, which identifiers always get, tell 0012 from 12 and "ab" from "AB".
    """
    return to_levels(table.cells[table.find(column.name)], column, exact)


def to_levels(cells: pl.Series, column: Column, exact: bool = False) -> Levels:
    exact = exact or column.exact or column.kind == "id"
    spellings, codes = factorize(as_strings(cells))
    blanks = blank_keys(column)
    key_of = [level_key(spelling, exact) for spelling in spellings]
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
    return Levels(level_of.take(codes), keys, shown)
