"""Settle what no lone cell can: whether 1,234 is a thousand, and whether 03/04 is in March.

A cell that makes sense only one way is always read that way. A doubtful one follows its
column's convention, which training works out and the model keeps. Other rows of a later file
can therefore get it refused, but can never change what a cell means.
"""

from collections import Counter
from collections.abc import Sequence
from typing import cast

from msgspec.structs import replace

from mato.core.errors import MatoError
from mato.table.cells import as_strings, spread
from mato.table.dates import Orders, common_order, survey_orders
from mato.table.numbers import OTHER, Marks, survey_marks
from mato.table.options import DateOrder, DecimalMark
from mato.table.schema import Column
from mato.table.spelling import tidy
from mato.table.table import Table

_MARK_NAMES = {".": "point", ",": "comma"}


def settle(table: Table, columns: Sequence[Column], frozen: bool) -> list[Column]:
    """The columns with the conventions that hold in this table."""
    samples, orders = {}, {}
    for column in columns:
        cells = table.cells[table.find(column.name)]
        if column.kind == "number" and not cells.dtype.is_numeric():
            samples[column.name] = spread(cells)
        elif column.kind == "date":
            orders[column.name] = survey_orders(cells)
    marks = dict(zip(samples, survey_marks(list(samples.values())), strict=True))
    file_mark = Marks(Counter(filter(None, (m.shown for m in marks.values()))), []).shown
    commas = sum(own.plain[","] for own in marks.values())
    file_order = common_order(orders.values())

    settled = []
    for column in columns:
        if column.name in marks:
            column = _with_mark(table, column, marks[column.name], file_mark, frozen)
            if not frozen:
                _require_commas(table, column, marks[column.name], commas)
        elif column.name in orders:
            order = _order(table, column, orders[column.name], file_order)
            column = replace(column, date_order=order)
        settled.append(column)
    return settled


def _with_mark(
    table: Table, column: Column, marks: Marks, file_mark: DecimalMark | None, frozen: bool
) -> Column:
    shown = marks.shown or file_mark
    given = cast(DecimalMark | None, table.options.decimal)
    mark = given or (column.decimal if frozen else shown or ".")
    if shown not in (None, mark) and not marks.doubtful and not given:
        # A doubtful cell may lie outside the sample.
        (marks,) = survey_marks([table.cells[table.find(column.name)]])
    doubtful = marks.doubtful
    if table.own_numbers:
        commas_likely = mark == "," or (table.separator == ";" and not (shown or given))
        pointed = [cell for cell in doubtful if "," not in tidy(cell)]
        if pointed and commas_likely and table.separator:
            raise MatoError(
                f"{_place(table, column, pointed[0])}: {pointed[0]!r} may be a decimal from a file "
                "of real numbers, or thousands from a text file with decimal commas, and both "
                "kinds are being read as one table. Save them all in one format."
            )
        doubtful = [cell for cell in doubtful if "," in tidy(cell)]
    thousands = next((cell for cell in doubtful if OTHER[mark] in tidy(cell)), None)
    if doubtful and not given:
        if shown not in (None, mark):
            why = f"other cells have a decimal {_MARK_NAMES[OTHER[mark]]}, unlike in training"
            raise _doubt_about_mark(table, column, doubtful[0], why)
        # Semicolons are the sign of a country where commas may be decimal.
        unexpected = not column.grouped and (mark == "," or table.separator == ";")
        if thousands and not shown and unexpected:
            raise _doubt_about_mark(table, column, thousands, "no other cell shows which")
        if not shown and column.whole and table.separator == ";" and mark in tidy(doubtful[0]):
            raise _doubt_about_mark(table, column, doubtful[0], "training had only whole numbers")
    return replace(column, decimal=mark, grouped=thousands is not None)


def _require_commas(table: Table, column: Column, marks: Marks, commas: int) -> None:
    """One mistyped 12,34 must not divide a whole column by a thousand."""
    if column.decimal == "." or table.options.decimal or table.separator == ";":
        return
    doubtful = [cell for cell in marks.doubtful if not table.own_numbers or "," in tidy(cell)]
    if commas < min(len(doubtful), 2 + len(doubtful) // 30):
        raise _doubt_about_mark(table, column, doubtful[0], "too few cells show which")


def _doubt_about_mark(table: Table, column: Column, cell: str, why: str) -> MatoError:
    return MatoError(
        f"{_place(table, column, cell)}: the mark in {cell!r} may set thousands apart or begin "
        f"the decimals, and {why}. Give --decimal point or --decimal comma."
    )


def _order(
    table: Table, column: Column, orders: Orders, file_order: DateOrder | None
) -> DateOrder | None:
    if table.options.date_order:
        return cast(DateOrder, table.options.date_order)
    if column.date_order in orders.possible:
        if len(orders.possible) == 1 or file_order in (None, column.date_order):
            return column.date_order
    elif column.date_order is None and (shown := common_order([orders]) or file_order):
        return shown
    if not orders.doubtful:
        return column.date_order
    if not orders.possible:
        why = "the column has dates in both orders"
    elif column.date_order:
        why = f"other dates here are not in the order of training, {column.date_order}"
    else:
        why = "no row settles it"
    cell = orders.doubtful[0]
    raise MatoError(
        f"{_place(table, column, cell)}: the order of day, month and year in {cell!r} is in doubt, "
        f"since {why}. Give --date-order dmy (day first), mdy (month first) or ymd."
    )


def _place(table: Table, column: Column, cell: str) -> str:
    text = as_strings(table.cells[table.find(column.name)])
    rows = text.str.contains(cell, literal=True).arg_true().to_numpy()
    # The shortest, since 1/2/2021 is also within 21/2/2021.
    row = rows[text.gather(rows).str.len_bytes().to_numpy().argmin()]
    return f"{table.place(row)}, column {column.name!r}"
