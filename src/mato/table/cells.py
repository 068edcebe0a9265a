"""Steps that every kind of column shares: its text, a sample of it, its distinct spellings."""

import json
from collections import Counter
from functools import lru_cache

import numpy as np
import polars as pl

from mato.core.arrays import Array

SAMPLE_ROWS = 2000


def as_strings(cells: pl.Series) -> pl.Series:
    """Cells of any dtype as a text file would hold them."""
    dtype = cells.dtype
    if dtype == pl.String:
        return cells
    if dtype.is_float():
        return cells.fill_nan(None).cast(pl.String)
    if dtype == pl.Datetime:
        zone = "%:z" if getattr(dtype, "time_zone", None) else ""
        return cells.dt.to_string(f"%Y-%m-%d %H:%M:%S%.f{zone}")
    if dtype == pl.Duration:
        return cells.dt.total_seconds(fractional=True).cast(pl.String)
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        return pl.Series(cells.name, [spell(cell) for cell in cells.to_list()], pl.String)
    return cells.cast(pl.String)


def spell(cell: object) -> str | None:
    """One Python value as text."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return None if isinstance(cell, float) and cell != cell else str(cell)


@lru_cache(maxsize=8)
def _spread_rows(length: int) -> Array:
    """One row from each stretch, at a varying offset so as not to fall in step with a cycle."""
    steps = np.arange(SAMPLE_ROWS)
    starts = np.arange(SAMPLE_ROWS + 1) * length // SAMPLE_ROWS
    return starts[:-1] + (steps * steps * 0.6180339887 % 1 * np.diff(starts)).astype(np.int64)


def spread(cells: pl.Series) -> pl.Series:
    """A sample of the filled cells, from top to bottom; all of them in a short column."""
    if cells.null_count() and (len(cells) <= SAMPLE_ROWS or cells.null_count() * 2 > len(cells)):
        cells = cells.drop_nulls()
    if len(cells) <= SAMPLE_ROWS:
        return cells
    return cells.gather(_spread_rows(len(cells))).drop_nulls()


def tally(cells: pl.Series) -> Counter[str]:
    """How often each spelling comes in a sample."""
    return Counter(as_strings(spread(cells)).drop_nulls().to_list())


def factorize(text: pl.Series) -> tuple[list[str], Array]:
    """The distinct spellings, and each row's index among them; one past the last for a null."""
    # A sample usually holds them all, which saves a pass of hashing.
    spellings = list(tally(text))
    if len(text) > SAMPLE_ROWS and len(spellings) * 4 > SAMPLE_ROWS:
        spellings = text.drop_nulls().unique(maintain_order=True).to_list()
    codes = text.cast(pl.Enum(spellings), strict=False)
    if codes.null_count() > text.null_count():
        spellings += text.filter(codes.is_null()).drop_nulls().unique(maintain_order=True).to_list()
        codes = text.cast(pl.Enum(spellings))
    codes = codes.to_physical()
    if codes.null_count():
        codes = codes.cast(pl.UInt32).fill_null(len(spellings))
    return spellings, codes.to_numpy()
