"""Decide what each column is, and parse it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, cast, get_args

import numpy as np
import polars as pl
from msgspec.structs import replace

from mato.core.arrays import Floats
from mato.core.errors import MatoError, near_match
from mato.core.notices import Notice
from mato.table import guessing
from mato.table.cells import SAMPLE_ROWS
from mato.table.conventions import settle
from mato.table.levels import as_levels
from mato.table.numbers import CURRENCIES
from mato.table.schema import Column, Kind, Levels, Typed, Values
from mato.table.spelling import quote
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
    given = {name: _kind(kind) for key, kind in kinds.items() for name in table.select([key])}
    blanks: dict[str, tuple[str, ...]] = {}
    for key, spellings in missing.items():
        listed = [spellings] if isinstance(spellings, str | int | float) else spellings
        for name in table.select([key]):
            blanks[name] = (*blanks.get(name, ()), *map(str, listed))
    names = table.cells.columns if only is None else list(dict.fromkeys(map(table.find, only)))

    def decide(name: str) -> tuple[Column, str, list[Notice]]:
        return _decide(table.cells.get_column(name), given.get(name), blanks.get(name, ()))

    decided = each(table, decide, names)
    columns = settle(table, [column for column, _, _ in decided], frozen=False)
    reasons = {column.name: reason for column, reason, _ in decided}
    values, notices = parse_settled(table, columns)
    notices += [notice for _, _, found in decided for notice in found]
    for position, column in enumerate(columns):
        if column.kind == "id":
            continue
        parsed = values[column.name]
        if column.name not in given and (reason := _constancy(parsed)):
            columns[position], reasons[column.name] = replace(column, kind="constant"), reason
            values[column.name] = _as_constant(table, column, parsed)
        elif column.kind == "number":
            numbers = np.asarray(parsed)
            notices += _stand_ins(column, numbers)
            columns[position] = _with_scale(column, numbers)
            if column.unit == "%":  # training's own cells may be on two scales
                on_one_scale(table, columns[position], numbers)
    return Typed(tuple(columns), values, notices, reasons)


def _kind(kind: str) -> Kind:
    known = get_args(Kind)
    if kind not in known:
        raise MatoError(
            f"{kind!r} is not a kind of column.{near_match(str(kind), known)} "
            f"--kind takes {', '.join(known)}."
        )
    return cast(Kind, kind)


def _decide(
    cells: pl.Series, given: Kind | None, missing: tuple[str, ...]
) -> tuple[Column, str, list[Notice]]:
    if given in (None, "number") and not missing and guessing.plainly_numbers(cells):
        return Column(cells.name, "number"), "as given" if given else "numbers", []
    sample = guessing.filled_sample(cells, missing)
    kind, reason = (given, "as given") if given else guessing.guess(cells, sample)
    column = Column(cells.name, kind, missing)
    if kind == "number":
        notices = _mixed_currencies(column, guessing.units(sample))
        unit = "" if notices else guessing.main_unit(sample)  # a mix holds later files to none
        return replace(column, unit=unit), reason, notices
    if kind in ("category", "id"):
        na_is_level = guessing.na_is_level(cells.name, sample)
        column = replace(column, na_is_level=na_is_level, exact=_zeros_matter(sample))
    return column, reason, []


def _zeros_matter(sample: Counter[str]) -> bool:
    """Whether some codes differ only in their leading zeros."""
    codes = [text for text in sample if text.isdigit()]
    return len({code.lstrip("0") for code in codes}) < len(codes)


def _with_scale(column: Column, values: Floats) -> Column:
    sizes = np.abs(values[~np.isnan(values)])
    largest = float(sizes.max(initial=0))
    whole = not (sizes[:: len(sizes) // SAMPLE_ROWS + 1] % 1).any()
    shares = not whole and not column.unit and largest <= 1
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


def _stand_ins(column: Column, values: Floats) -> list[Notice]:
    """Notices of a 999 or a -1 that is both frequent and apart from the other values."""
    sample = values[:: len(values) // 20_000 + 1]
    sample = sample[~np.isnan(sample)]
    if not len(sample):
        return []
    ends = [
        end for end in (sample.min(), sample.max()) if re.fullmatch(r"-1|-9|-?99+", f"{end:.15g}")
    ]
    notices = []
    for end in ends:
        others = np.unique(sample[sample != end])
        count = np.count_nonzero(sample == end)
        if len(others) < 4 or count < max(3, 0.002 * len(sample)):
            continue
        gap, span = np.abs(others - end).min(), np.ptp(others)
        spike = count >= 3 * (len(sample) - count) / len(others)
        apart = end < 0 <= others[0] or gap > max(0.1 * span, 3 * span / len(others))
        if gap > span or (spike and apart):
            notices.append(_stand_in(column, f"{end:.0f}", np.count_nonzero(values == end)))
    return notices


def _stand_in(column: Column, value: str, count: int | np.integer[Any]) -> Notice:
    setting = f"{column.name}={value}"
    option = "--missing " + (setting if re.fullmatch(r"[-\w.=]+", setting) else f'"{setting}"')
    return Notice(
        en=f"{column.name!r} is {value} in {count:,} rows, apart from its other values. "
        f'If that stands for "unknown", give {option}.',
        ja=f"列「{column.name}」は {count:,} 行で {value} となっており、他の値から離れています。"
        f"「不明」の意味であれば {option} を指定してください。",
        code="stand_in",
        column=column.name,
    )


def _mixed_currencies(column: Column, units: Counter[str]) -> list[Notice]:
    currencies = sorted(CURRENCIES.intersection(units))
    if len(currencies) < 2:
        return []
    notice = Notice(
        en=f"{column.name!r} mixes currencies ({quote(currencies)}), which are not converted.",
        ja=f"列「{column.name}」には複数の通貨（{quote(currencies)}）があります。換算はしません。",
        code="mixed_currencies",
        column=column.name,
    )
    return [notice]
