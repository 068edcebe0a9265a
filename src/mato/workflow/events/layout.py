"""Decide what each of a log's columns is for, from its first rows before --as-of."""

import re
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from mato.core.errors import MatoError
from mato.core.notices import Notice, Phrase
from mato.features.events.recipe import Category, Layout
from mato.model.events.log import no_events, usable, with_readable_times
from mato.model.events.source import Source
from mato.table.identifiers import has_id_name
from mato.table.kinds import infer
from mato.table.levels import as_levels
from mato.table.schema import Column
from mato.table.spelling import name_words, quote
from mato.table.table import Table
from mato.workflow.events.options import ColumnChoice

_MOST_NUMBERS, _MOST_CATEGORIES = 8, 4
_MOST_SHARES, _FEW_LEVELS = 4, 50
_LEAST_SHARE = 0.05  # of the rows, for a level to have a feature
_READABLE = 0.5  # of the times, at least
# The likeliest names for a number to add up come first.
_AMOUNTS = (
    r"amount|amt|sales|revenue|total|spen[dt]|value|paid|payment|金額|売上|合計|額",
    r"price|cost|fee|charge|料金|価格|代金",
    r"quantity|qty|count|units|points|minutes|usage|数|量",
)
_CODE = re.compile(r"zip|postal|郵便|(num|code)$")
_NOUNS = {
    r"order|注文|受注|発注": Phrase("order", "注文"),
    r"purchase|bought|invoice|sale|receipt|購入|購買|売上|販売": Phrase("purchase", "購入"),
    r"visit|来店|来院|訪問|来場": Phrase("visit", "来訪"),
    r"log ?in|ログイン": Phrase("login", "ログイン"),
    r"payment|paid|支払|決済": Phrase("payment", "支払い"),
    r"transaction|取引": Phrase("transaction", "取引"),
}
_ANY_NOUN = Phrase("event", "利用")


def find_layout(
    source: Source, id: str, time: str, amount: str | None, choice: ColumnChoice, before: int | None
) -> tuple[Layout, list[Notice]]:
    id, time = source.first.find(id), source.first.find(time)
    if len({id, time, amount}) < 3:
        raise MatoError("--id, --time and --target must name different columns.")
    no_ids = infer(source.first, {id: "id"}, choice.blanks(source.first), [id]).columns[0].missing
    clock = None
    for piece in source.tables():
        clock = clock or _time_column(piece, time, choice)
        if len(table := usable(piece, id, no_ids, clock, before).table):
            break
    else:
        raise no_events(source.name, id, time, before)
    kinds, missing = choice.kinds(table), choice.blanks(table)
    names = [name for name in choice.chosen(table) if name not in (id, time, amount)]
    typed = infer(table, kinds, missing, names)
    numbers, categories, unused = list[Column](), list[Column](), list[str]()
    for column in typed.columns:
        is_code = has_id_name(table.cells[column.name]) or _CODE.search(name_words(column.name))
        if column.kind == "number" and (not is_code or column.name in table.select(kinds)):
            numbers.append(column)
        elif column.kind in ("number", "category", "text") and not _is_record_number(table, column):
            categories.append(replace(column, kind="category", separator=""))
        elif column.kind == "date":  # such as a date of delivery, which is filled in later
            unused.append(column.name)
    numbers.sort(key=lambda column: _amount_rank(column.name))
    has_amount = bool(amount or (numbers and _amount_rank(numbers[0].name) < len(_AMOUNTS)))
    if amount:
        numbers.insert(0, _amount_column(table, amount, choice))
    unused += [each.name for each in numbers[_MOST_NUMBERS:] + categories[_MOST_CATEGORIES:]]
    layout = Layout(
        id,
        no_ids,
        clock,
        tuple(numbers[:_MOST_NUMBERS]),
        tuple(_category(table, column) for column in categories[:_MOST_CATEGORIES]),
        has_amount,
        _has_row_id(table, id),
        _noun([time, Path(source.name).name, *(c.name for c in table.cells if has_id_name(c))]),
    )
    guesses = [each for each in typed.notices if each.code in ("decimal_mark", "date_order")]
    return layout, guesses + ([_unused_notice(unused)] if unused else [])


def _time_column(table: Table, name: str, choice: ColumnChoice) -> Column:
    table = with_readable_times(table, name)
    typed = infer(table, {name: "date"}, choice.blanks(table), [name])
    times = np.asarray(typed.values[name])
    if np.isfinite(times).sum() <= _READABLE * table.cells[name].count():
        examples = quote(map(str, table.cells[name].drop_nulls().head(3)))
        raise MatoError(
            t"With --horizon, --time needs dates such as 2024-04-01, or months such as 2024-04, "
            t"but {name!r} holds {examples or '–'}."
        )
    return typed.columns[0]


def _amount_column(table: Table, name: str, choice: ColumnChoice) -> Column:
    typed = infer(table, {name: "number"}, choice.blanks(table), [name])
    if np.isfinite(np.asarray(typed.values[name])).sum() <= _READABLE * table.cells[name].count():
        raise MatoError(
            t"With --horizon, --target names a number in the log or a date in the master, and "
            t"the log's {name!r} holds no numbers. To predict who will be active, give no --target."
        )
    return typed.columns[0]


def _amount_rank(name: str) -> int:
    words = name_words(name)
    return next((i for i, form in enumerate(_AMOUNTS) if re.search(form, words)), len(_AMOUNTS))


def _is_record_number(table: Table, column: Column) -> bool:
    """An order's or a receipt's own number only counts the events again."""
    cells = table.cells[column.name]
    return has_id_name(cells) and _noun([column.name]) is not _ANY_NOUN


def _has_row_id(table: Table, id: str) -> bool:
    """Whether an identifier tells all different rows apart."""
    named = [cells for cells in table.cells if cells.name != id and has_id_name(cells)]
    rows = table.cells.n_unique() if named else 0
    return any(cells.n_unique() == rows and not cells.null_count() for cells in named)


def _category(table: Table, column: Column) -> Category:
    if table.cells[column.name].n_unique() > _FEW_LEVELS:
        return Category(column, (), (), False)
    levels = as_levels(table, column)
    shares = levels.counts()[1:] / len(levels)
    top = np.argsort(-shares, kind="stable")[: min(_MOST_SHARES, len(shares) - 1)]
    top = top[shares[top] >= _LEAST_SHARE]
    keys, spellings = (tuple(each[k] for k in top) for each in (levels.keys, levels.spellings))
    return Category(column, keys, spellings, True)


def _noun(names: list[str]) -> Phrase:
    found = (noun for n in names for form, noun in _NOUNS.items() if re.search(form, name_words(n)))
    return next(found, _ANY_NOUN)


def _unused_notice(names: list[str]) -> Notice:
    return Notice(
        f"No feature comes from the log's {quote(names, 12)}. A log's other dates are never used, "
        f"nor more than {_MOST_NUMBERS} numbers and {_MOST_CATEGORIES} categories: choose which "
        "with --columns or --drop.",
        f"ログの {quote(names, 12)} は特徴量に使いません。ほかの日付の列は使わず、数値は "
        f"{_MOST_NUMBERS} 列、カテゴリは {_MOST_CATEGORIES} 列までです。"
        "--columns や --drop で選べます。",
        "unused_log_columns",
    )
