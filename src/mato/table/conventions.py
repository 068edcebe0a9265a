"""Settle what no lone cell can: whether 1,234 is a thousand, and whether 03/04 is in March.

A cell that makes sense only one way is always read that way. A doubtful one follows its
column's convention, which training works out and the model keeps. Other rows of a later file
can therefore get it refused, but can never change what a cell means.
"""

from collections import Counter
from collections.abc import Sequence
from typing import cast

import polars as pl
from msgspec.structs import replace

from mato.core.errors import MatoError
from mato.core.messages import message
from mato.core.notices import Notice
from mato.table.cells import as_strings, spread, tally
from mato.table.choices import find_separator
from mato.table.dates import Orders, common_order, scan_orders
from mato.table.numbers import OTHER, Marks, scan_marks
from mato.table.options import DateOrder, DecimalMark
from mato.table.schema import Column
from mato.table.spelling import tidy
from mato.table.table import Table

_MARK_NAMES = {".": message("point"), ",": message("comma")}


def settle(
    table: Table, columns: Sequence[Column], frozen: bool, notices: list[Notice] | None = None
) -> list[Column]:
    """The columns with the conventions that hold in this table. Guesses are added to `notices`."""
    samples, orders, said = {}, {}, []
    settled = {column.name: column for column in columns}
    for column in columns:
        cells = table.cells[table.find(column.name)]
        if column.kind == "number" and not (cells.dtype.is_numeric() or column.time_unit):
            samples[column.name] = spread(cells)
        elif column.kind == "date":
            settled[column.name], orders[column.name] = _with_dots(table, column, cells, frozen)
            said += _dots_notices(table, settled[column.name], orders[column.name])
    marks = dict(zip(samples, scan_marks(list(samples.values())), strict=True))
    evidence = list(marks.values())
    if not frozen and any(_is_in_doubt(table, own) for own in evidence):
        evidence += _other_marks(table, columns)
    file_mark = Marks(Counter(filter(None, (own.shown for own in evidence))), []).shown
    commas = sum(own.plain[","] for own in evidence)
    for name, own in marks.items():
        settled[name] = _with_mark(table, settled[name], own, file_mark, frozen)
        if not frozen:
            _require_evidence(table, settled[name], own, commas, file_mark)
    file_order = common_order(orders.values())
    for name, found in orders.items():
        order = _order(table, settled[name], found, file_order)
        settled[name] = replace(settled[name], date_order=order)
    if notices is not None:
        notices += said + _mark_notices(table, [settled[name] for name in marks], file_mark)
    return list(settled.values())


def _is_in_doubt(table: Table, marks: Marks) -> bool:
    if marks.shown or not marks.doubtful or table.options.decimal:
        return False
    return table.separator != "," or "," in marks.doubtful[0]


def _other_marks(table: Table, columns: Sequence[Column]) -> list[Marks]:
    """What the table's other columns of numbers show, so that a target read alone is read alike."""
    own = {table.find(column.name) for column in columns}
    samples = [spread(c) for c in table.cells if c.dtype == pl.String and c.name not in own]
    return [
        marks
        for sample, marks in zip(samples, scan_marks(samples), strict=True)
        if marks.plain.total() > len(sample) / 4 and not find_separator(tally(sample))
    ]


def _mark_notices(table: Table, columns: list[Column], shown: DecimalMark | None) -> list[Notice]:
    if table.options.decimal:
        return []
    if any(column.decimal == "," for column in columns):
        en = (
            "Commas are read as decimal marks, so 1,234 is about one. If not, give --decimal point."
        )
        ja = "コンマを小数点として読みました（1,234 は約 1）。違う場合は --decimal point を"
    elif not shown and any(column.grouped for column in columns):
        en = "Commas are read as thousands marks. If 1,234 is about one, give --decimal comma."
        ja = "コンマを桁区切りとして読みました。1,234 が約 1 であれば --decimal comma を"
    else:
        return []
    return [Notice(en, ja + "指定してください。", "decimal_mark")]


def _with_mark(
    table: Table, column: Column, marks: Marks, file_mark: DecimalMark | None, frozen: bool
) -> Column:
    shown = marks.shown or file_mark
    given = cast(DecimalMark | None, table.options.decimal)
    mark = given or (column.decimal if frozen else shown or ".")
    if shown not in (None, mark) and not marks.doubtful and not given:
        # A doubtful cell may lie outside the sample.
        (marks,) = scan_marks([table.cells[table.find(column.name)]])
    doubtful = marks.doubtful
    if table.own_numbers:
        commas_likely = mark == "," or (table.separator == ";" and not (shown or given))
        pointed = [cell for cell in doubtful if "," not in tidy(cell)]
        if pointed and commas_likely and table.separator:
            raise MatoError(
                t"{_place(table, column, pointed[0])}: {pointed[0]!r} may be a decimal from a file "
                t"of real numbers, or thousands from a text file with decimal commas, and both "
                t"kinds are being read as one table. Save them all in one format."
            )
        doubtful = [cell for cell in doubtful if "," in tidy(cell)]
    thousands = next((cell for cell in doubtful if OTHER[mark] in tidy(cell)), None)
    if doubtful and not given:
        if shown not in (None, mark):
            why = message(
                t"other cells have a decimal {_MARK_NAMES[OTHER[mark]]}, unlike in training"
            )
            raise _doubt_about_mark(table, column, doubtful[0], why)
        # Semicolons are the sign of a country where commas may be decimal.
        unexpected = not column.grouped and (mark == "," or table.separator == ";")
        if thousands and not shown and unexpected:
            raise _doubt_about_mark(table, column, thousands, message("no other cell shows which"))
        if not shown and column.whole and table.separator == ";" and mark in tidy(doubtful[0]):
            raise _doubt_about_mark(
                table, column, doubtful[0], message("training had only whole numbers")
            )
    return replace(column, decimal=mark, grouped=thousands is not None)


def _require_evidence(
    table: Table, column: Column, marks: Marks, commas: int, file_mark: DecimalMark | None
) -> None:
    """Training asks rather than settle a mark on too little."""
    doubtful = [cell for cell in marks.doubtful if not table.own_numbers or "," in tidy(cell)]
    if table.options.decimal or not doubtful:
        return
    if column.decimal == ",":
        # One mistyped 12,34 must not divide a whole column by a thousand.
        if table.separator != ";" and commas < min(len(doubtful), 2 + len(doubtful) // 30):
            raise _doubt_about_mark(table, column, doubtful[0], message("too few cells show which"))
    elif not (marks.shown or file_mark or column.grouped):
        # Decimals to three places would be 987.000, so 987 beside 13.225 suggests thousands.
        sample = as_strings(spread(table.cells[table.find(column.name)]))
        if table.separator == ";" or (
            len(doubtful) >= 10 and sample.str.contains("^[1-9][0-9]{2}$").sum() >= 3
        ):
            raise _doubt_about_mark(
                table, column, doubtful[0], message("no other cell shows which")
            )


def _doubt_about_mark(table: Table, column: Column, cell: str, why: str) -> MatoError:
    return MatoError(
        t"{_place(table, column, cell)}: the mark in {cell!r} may set thousands apart or begin "
        t"the decimals, and {why}. Give --decimal point or --decimal comma."
    )


def _with_dots(
    table: Table, column: Column, cells: pl.Series, frozen: bool
) -> tuple[Column, Orders]:
    """Dots put the day first, unless the user or a cell such as 04.13.2021 says otherwise."""
    orders = scan_orders(cells, column.dots_follow_order)
    suits = list(orders.dotted.values())
    month_first = suits.count(["mdy"]) > suits.count(["dmy"])
    overruled = table.options.date_order == "mdy" or month_first
    if column.dots_follow_order or not (suits and overruled):
        return column, orders
    # A model that was trained on day-first dots keeps to that, so doubtful cells are refused.
    order = "dmy" if frozen else None
    column = replace(column, dots_follow_order=True, date_order=column.date_order or order)
    return column, scan_orders(cells, dots_follow_order=True)


def _dots_notices(table: Table, column: Column, orders: Orders) -> list[Notice]:
    is_settled = table.options.date_order or column.dots_follow_order
    if is_settled or not orders.dotted or ["dmy"] in orders.dotted.values():
        return []
    name, cell = column.name, max(orders.dotted)
    notice = Notice(
        f"In {name!r}, {cell!r} is read with the day first. If the month is first, give "
        "--date-order mdy.",
        f"列「{name}」の {cell!r} は日・月・年の順として読みました。"
        "月が先であれば --date-order mdy を指定してください。",
        "date_order",
        name,
    )
    return [notice]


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
        why = message("the column has dates in both orders")
    elif column.date_order:
        why = message(t"other dates here are not in the order of training, {column.date_order}")
    else:
        why = message("no row settles it")
    cell = orders.doubtful[0]
    raise MatoError(
        t"{_place(table, column, cell)}: the order of day, month and year in {cell!r} is in doubt, "
        t"since {why}. Give --date-order dmy (day first), mdy (month first) or ymd."
    )


def _place(table: Table, column: Column, cell: str) -> str:
    text = as_strings(table.cells[table.find(column.name)])
    rows = text.str.contains(cell, literal=True).arg_true().to_numpy()
    # The shortest, since 1/2/2021 is also within 21/2/2021.
    row = rows[text.gather(rows).str.len_bytes().to_numpy().argmin()]
    return message(t"{table.place(row)}, column {column.name!r}")
