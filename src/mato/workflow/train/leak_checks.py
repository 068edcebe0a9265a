"""Put each column to the tests of `evaluation.leaks`, and leave out mere copies of the target."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from mato.core import threads
from mato.core.arrays import Floats, Ints
from mato.evaluation import leaks
from mato.table.schema import Column
from mato.workflow.options import select
from mato.workflow.train import preprocessing, structure

if TYPE_CHECKING:
    from mato.workflow.train.setup import Setup

_MOST_ROWS = 100_000
_ROWS_FOR_THREADS = 20_000


def check_for_leaks(setup: Setup) -> None:
    trusted = set(select(setup.table, setup.options.trust))
    suspects = [column for column in setup.columns if column.name not in trusted]
    rows = _independent_rows(setup)
    y = setup.y[rows]

    def find(column: Column) -> leaks.Leak | None:
        is_time = column.kind == "date" or structure.is_period_name(column.name)
        return leaks.find_leak(setup.values[column.name][rows], y, is_time)

    with threads.limit(None if len(y) > _ROWS_FOR_THREADS else 1):
        found = threads.run(find, suspects)
    for column, leak in zip(suspects, found, strict=True):
        if leak:
            leave = leak.is_mere_copy and len(setup.values) > 1
            setup.notices.append(leak.notice(column.name, leave))
            if leave:
                setup.leave_out(column.name, preprocessing.leak(leak.cause))
    cleared = (column for column, leak in zip(suspects, found, strict=True) if not leak)
    numbers = {
        c.name: np.asarray(setup.values[c.name])[rows] for c in cleared if c.kind == "number"
    }
    if formula := leaks.find_formula(numbers, y):
        setup.notices.append(formula.notice(setup.target.name))
    for column in setup.typed.columns:
        is_suspect = column.kind == "id" and column.name not in trusted
        if is_suspect and leaks.is_sorted_identifier(_ranks(setup, column.name, rows), y):
            setup.notices.append(leaks.sorted_identifier(column.name))


def _independent_rows(setup: Setup) -> Ints:
    """Copies of a row agree with one another whatever the column, so only the first is evidence.
    The same goes for an entity's rows, if they share their target."""
    entities, y = setup.entities, setup.y
    units = entities if entities is not None and leaks.holds_target(entities, y) else setup.copies()
    pairs = pl.DataFrame({"unit": units, "y": y}).to_struct()
    rows = np.flatnonzero(pairs.is_first_distinct().to_numpy())
    return rows[:: -(-len(rows) // _MOST_ROWS)]


def _ranks(setup: Setup, name: str, rows: Ints) -> Floats:
    cells = setup.table.cells[name].gather(setup.rows[rows]).cast(pl.String).str.strip_chars()
    # Padded, so that C9 comes before C10.
    return cells.str.pad_start(32).rank("dense").cast(pl.Float64).to_numpy()
