"""Notice a value such as -200 or 9999-12-31 that was written where there was none."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from mato.core.arrays import Array, Floats
from mato.core.notices import Notice
from mato.table.cells import as_strings
from mato.table.schema import Column
from mato.table.spelling import option_text, tidy

_SAMPLE_ROWS = 20_000
_OUTERMOST = 3  # values at each end are tried, since 97, 98 and 99 may all be stand-ins
_YEAR = 365  # days: a date that is nearer than this to the rest is a real one
_CUSTOMARY = re.compile(r"-1|-9|-?9+[789]")  # these need less evidence


def stand_in_notices(cells: pl.Series, column: Column, values: Floats) -> Iterator[Notice]:
    sample = values[:: len(values) // _SAMPLE_ROWS + 1]
    distinct, counts = np.unique(sample[~np.isnan(sample)], return_counts=True)
    for side in (1, -1):
        for value in _far_values(distinct[::side], counts[::side], column.kind == "date"):
            rows = values == value
            plain = column.kind == "number" and not column.time_unit
            shown = f"{value:.15g}".replace(".", column.decimal)
            if not plain:
                shown = tidy(as_strings(cells.gather([int(rows.argmax())]))[0])
            yield _notice(column.name, shown, np.count_nonzero(rows))


def _far_values(values: Floats, counts: Array, are_dates: bool) -> list[float]:
    """The frequent ones among the first few values, if a gap parts those from the rest."""
    frequent = counts[:_OUTERMOST] >= max(3, 0.002 * counts.sum())
    for outer in range(min(_OUTERMOST, len(values) - 4), 0, -1):
        if not frequent[outer - 1]:
            continue
        value, rest = values[outer - 1], values[outer:]
        # Without the rest's own ends, since the other end may be a stand-in too.
        end = round(0.1 * (len(rest) - 1))
        span = abs(float(rest[end]) - float(rest[-1 - end])) / 0.8
        gap = abs(float(rest[0]) - float(value))
        spike = counts[outer - 1] >= 3 * counts[outer:].mean()
        below_zero = not are_dates and outer == 1 and value < 0 <= rest.min()
        if not are_dates and _CUSTOMARY.fullmatch(f"{value:.15g}"):
            far = gap > span or (spike and (below_zero or gap > max(0.1, 3 / len(rest)) * span))
        else:
            far = gap > 3 * span or (spike and (below_zero or gap > span / 2))
            # Several far numbers with no customary look are a group of their own, such as codes.
            far = far and len(rest) >= 8 and (gap > _YEAR if are_dates else outer == 1 or value < 0)
        if far:
            return list(values[:outer][frequent[:outer]].tolist())
    return []


def _notice(name: str, value: str, count: int | np.intp) -> Notice:
    option = option_text("--missing", f"{name}={value}")
    return Notice(
        en=f"{name!r} is {value} in {count:,} rows, apart from its other values. "
        f'If that stands for "unknown", give {option}.',
        ja=f"列「{name}」は {count:,} 行で {value} となっており、他の値から離れています。"
        f"「不明」の意味であれば {option} を指定してください。",
        code="stand_in",
        column=name,
    )
