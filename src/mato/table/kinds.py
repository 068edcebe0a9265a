"""Decide what each column is, and parse it."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, get_args

import numpy as np
import polars as pl
from msgspec.structs import replace

from mato.core.arrays import Floats
from mato.core.errors import MatoError, near_match
from mato.core.notices import Notice
from mato.stats.rounding import constant_if_rounding
from mato.table.cells import SAMPLE_ROWS
from mato.table.column_notices import guess_notices
from mato.table.conventions import settle
from mato.table.display import shows_percent
from mato.table.guessing import CHOICES, Guess, guess
from mato.table.levels import as_levels
from mato.table.schema import Column, Kind, Levels, Typed, Values
from mato.table.stand_ins import stand_in_notices
from mato.table.table import Table
from mato.table.units import on_one_scale
from mato.table.values import each, parse_settled

_NOTHING: Mapping[str, Any] = MappingProxyType({})


def infer(
    table: Table,
    kinds: Mapping[str, str] = _NOTHING,
    missing: Mapping[str, Sequence[str]] = _NOTHING,
    only: Sequence[str] | None = None,
) -> Typed:
    """The kinds and values of the table's columns, or of `only` these.

    `kinds` and `missing` are the user's own word; their keys may be wildcards.
    """
    given = {name: _checked(kind) for key, kind in kinds.items() for name in table.select([key])}
    blanks: dict[str, tuple[str, ...]] = {}
    for key, spellings in missing.items():
        listed = [spellings] if isinstance(spellings, str | int | float) else spellings
        for name in table.select([key]):
            blanks[name] = (*blanks.get(name, ()), *map(str, listed))
    names = table.cells.columns if only is None else list(dict.fromkeys(map(table.find, only)))

    def decide(name: str) -> Guess:
        return guess(table.cells.get_column(name), given.get(name), blanks.get(name, ()))

    guesses, said = each(table, decide, names), list[Notice]()
    columns = settle(table, [column for column, _, _ in guesses], frozen=False, notices=said)
    reasons = {column.name: reason for column, reason, _ in guesses}
    values, notices = parse_settled(table, columns)
    notices += said
    for position, column in enumerate(columns):
        if column.kind == "id":
            continue
        cells, parsed = table.cells.get_column(column.name), values[column.name]
        if isinstance(parsed, np.ndarray):
            values[column.name] = parsed = constant_if_rounding(parsed)
        if column.name not in given and (reason := _constancy(parsed)):
            columns[position], reasons[column.name] = replace(column, kind="constant"), reason
            values[column.name] = _as_constant(table, column, parsed)
            continue
        notices += guess_notices(column, guesses[position].sample, parsed, column.name in given)
        if isinstance(parsed, np.ndarray):
            notices += stand_in_notices(cells, column, parsed)
            if column.kind == "number":
                columns[position] = _with_scale(column, parsed, shows_percent(table, column.name))
            if column.unit == "%":  # training's own cells may be on two scales
                on_one_scale(table, columns[position], parsed)
    return Typed(tuple(columns), values, notices, reasons)


def _checked(kind: str) -> str:
    known = (*get_args(Kind.__value__), CHOICES)
    if kind not in known:
        raise MatoError(
            t"{kind!r} is not a kind of column.{near_match(str(kind), known)} "
            t"--kind takes {', '.join(known)}."
        )
    return kind


def _with_scale(column: Column, values: Floats, as_percent: bool) -> Column:
    sizes = np.abs(values[~np.isnan(values)])
    largest = float(sizes.max(initial=0))
    whole = not (sizes[:: len(sizes) // SAMPLE_ROWS + 1] % 1).any()
    shares = not column.unit and (as_percent or (not whole and largest <= 1))
    return replace(column, whole=whole, shares=shares, largest=float(f"{min(largest, 1e300):.2g}"))


def _constancy(values: Values) -> str | None:
    """Why the column tells no row from another, if so. A value beside blanks does tell."""
    if isinstance(values, Levels):
        if len(values.keys) == 1 and values.codes.min() == 0:
            return "one value"
        return None if values.keys else "no values"
    if isinstance(values, pl.Series):
        return None
    if (values[:SAMPLE_ROWS] == values[:1]).all() and (values == values[:1]).all():
        return "one value"
    return "no values" if np.isnan(values[0]) and np.isnan(values).all() else None


def _as_constant(table: Table, column: Column, values: Values) -> Levels:
    return values if isinstance(values, Levels) else as_levels(table, column)
