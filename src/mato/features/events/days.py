"""Gather a log's rows into days: a row for each entity and day, which all features start from.

A day's row depends on nothing later than that day, so cutting at a date is a mere filter.
"""

import numpy as np
import polars as pl

from mato.core.arrays import Array
from mato.features.events.recipe import Layout

_ID, _DAY = pl.col("id"), pl.col("day")


def by_day(rows: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """`rows` are all those of some entities. They have `id`, the id as `typed`, `time` in days,
    a `hash` of their cells, their `file`, `number_0`, `number_1`… and `level_0`, `level_1`…"""
    ranks = rows["id"].cast(pl.Enum(rows["id"].unique().sort())).to_physical()
    order = np.lexsort((rows["time"].to_numpy(), ranks.to_numpy()))  # far quicker than by strings
    rows = rows.rechunk()[order].with_columns(
        day=pl.col("time").floor().cast(pl.Int32),
        repeated=~pl.col("hash").is_first_distinct(),
        overlapping=_is_in_an_earlier_file() if rows["file"].n_unique() > 1 else False,
    )
    rows = rows.with_columns(
        repeated=pl.col("repeated") & ~pl.col("overlapping"),
        first=_changes(_ID),
        entity=_changes(_ID).cum_sum(),
        events=_changes(_ID) | _changes(pl.col("time")),  # rows of one moment are line items
    )
    starts = np.flatnonzero(rows.select(pl.col("first") | _changes(_DAY)).to_series().to_numpy())
    lasts = np.append(starts[1:], len(rows))[: len(starts)] - 1
    kept = ~(pl.col("overlapping") | (pl.col("repeated") & layout.has_row_id))
    counts = {name: pl.col(name) for name in ("events", "repeated", "overlapping")} | {"rows": kept}
    sums = {}
    for j in range(len(layout.numbers)):
        number = pl.when(kept).then(f"number_{j}")
        sums[f"sum_{j}"], counts[f"filled_{j}"] = number.fill_null(0), number.is_not_null()
    if layout.has_amount:
        counts["refunds"] = sums["sum_0"] < 0
    for j, category in enumerate(layout.categories):
        level = pl.col(f"level_{j}")
        counts[f"new_{j}"] = pl.struct("entity", level).is_first_distinct() & level.is_not_null()
        for k, key in enumerate(category.keys):
            counts[f"level_{j}_{k}"] = kept & level.eq_missing(key)

    def added(expression: pl.Expr, dtype: type) -> Array:
        # NumPy adds in the rows' order, so no number of threads can change a sum.
        return np.add.reduceat(rows.select(expression).to_series().to_numpy(), starts, dtype=dtype)

    levels = [f"level_{j}" for j, category in enumerate(layout.categories) if category.is_few]
    return rows[starts, ["id", "typed", "day", "first"]].with_columns(
        *rows.select("id", *levels)[lasts].drop("id"),
        **{name: added(each, np.int32) for name, each in counts.items()},
        **{name: added(each, np.float64) for name, each in sums.items()},
    )


def as_months(days: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Monthly totals, each dated at its month's start. A month of nothing but zeros is no event,
    and only stays if it is where an entity is first seen."""
    start = _DAY.cast(pl.Date).dt.month_start().cast(pl.Int32)
    days = days.with_columns(start, events=pl.col("events") * ~is_idle(layout))
    return days.filter(pl.col("first") | (pl.col("events") > 0))


def is_idle(layout: Layout) -> pl.Expr:
    if not layout.numbers:
        return pl.col("rows") == 0
    counted = range(1 if layout.has_amount else len(layout.numbers))
    return pl.all_horizontal(pl.col(f"sum_{j}") == 0 for j in counted)


def _is_in_an_earlier_file() -> pl.Expr:
    """A row that one file has twice and another three times is kept three times."""
    copy = pl.int_range(pl.len()).over("hash", "file")
    return ~pl.struct("hash", copy=copy).is_first_distinct()


def _changes(column: pl.Expr) -> pl.Expr:
    return column.ne_missing(column.shift())
