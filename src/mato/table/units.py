"""Keep a number column on training's scale, whatever signs its cells now wear."""

import numpy as np
import polars as pl

from mato.core.arrays import Flags, Floats
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.table.cells import as_strings, tally
from mato.table.guessing import main_unit
from mato.table.numbers import CURRENCIES
from mato.table.schema import Column
from mato.table.table import Table


def on_one_scale(table: Table, column: Column, values: Floats) -> Floats:
    """A number column's values on training's scale, or an error if that is in doubt."""
    cells = table.cells[table.find(column.name)]
    if column.unit in ("", "%"):
        return _as_percent_or_share(table, column, cells, values)
    if column.unit in CURRENCIES and not cells.dtype.is_numeric():
        unit = main_unit(tally(cells))
        if unit in CURRENCIES and unit != column.unit:
            raise MatoError(
                t"{table.name}, column {column.name!r} is in {unit}, but training's was in "
                t"{column.unit}. Convert the amounts to {column.unit}."
            )
    return values


def _as_percent_or_share(table: Table, column: Column, cells: pl.Series, values: Floats) -> Floats:
    """12% is read as 12, but a spreadsheet stores it as 0.12. Cells that gain or lose the sign
    are refused if their size suggests that they are out by a factor of 100.
    """
    signed = _have_sign(cells)
    if column.shares:
        return np.where(signed, values / 100, values) if signed.any() else values
    unlike = signed != (column.unit == "%")
    rows = np.flatnonzero(unlike & (np.abs(values) > 0))
    if not len(rows):
        return values
    sizes = np.abs(values[rows])
    if column.unit == "%" and np.median(sizes) <= _largest_share(column.largest or 100):
        row = int(rows[sizes.argmin()])
        fault = message(
            t"has no % sign in a column of percentages, so it may mean {values[row]:g}% or, as a "
            t"spreadsheet stores it, {values[row] * 100:g}%. Write the % sign in each cell, as "
            t"text, or multiply shares by 100"
        )
    elif not column.unit and column.largest and np.median(sizes) > 2 * column.largest:
        row = int(rows[sizes.argmax()])
        fault = message(
            t"may mean {values[row]:g} or {values[row] / 100:g}, since training had no % sign and "
            t"sizes up to about {column.largest:g}. Write plain numbers on that scale"
        )
    else:
        return values
    cell = as_strings(cells)[row]
    raise MatoError(t"{table.place(row)}, column {column.name!r}: {cell!r} {fault}.")


def _largest_share(largest_percent: float) -> float:
    """Up to where a bare number may be a share. Usually 1; more in a column that passes 100%,
    and less among rates so small that 0.5 can only be 0.5%.
    """
    return max(largest_percent / 100, min(1, largest_percent / 10))


def _have_sign(cells: pl.Series) -> Flags:
    if not cells.dtype.is_numeric():
        text = as_strings(cells)
        # A cast clears a plain column without the cost of a query.
        if text.cast(pl.Float64, strict=False).null_count() > text.null_count():
            return text.str.contains("[%％]").fill_null(False).to_numpy()
    return np.zeros(len(cells), bool)
