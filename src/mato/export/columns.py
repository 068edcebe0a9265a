"""The graph's inputs: numbers with their blanks, and categories as codes.

No standard operator can work out a level's key, as `table.levels` does. So the graph lowers the
case of A to Z, and looks the cell up among spellings whose keys are worked out here.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from onnx import TensorProto

from mato.core.messages import message
from mato.export.graph import Graph, Tensor
from mato.features.steps import Keys, Lookup, OneHot
from mato.model.fitted import Fitted
from mato.table.levels import blank_keys, lower_ascii, to_levels
from mato.table.schema import BLANK, Column, Levels
from mato.table.values import stand_ins

UNSEEN = "\0"  # no key has this character


@dataclass(frozen=True)
class Category:
    cells: Tensor  # (n,), in lower case
    codes: Tensor  # (n,): a row of `levels`
    levels: Levels  # a row for each known level, then one for a blank and one for any other
    spellings: tuple[str, ...]


type Input = Tensor | Category  # a number is (n, 1)


def meaning_of(column: Column) -> str:
    """What the graph takes for this column."""
    if column.kind == "category":
        return message('A category; "" for a blank')
    unit = column.time_unit or column.unit
    unit = message("days since 1970-01-01") if column.kind == "date" else unit
    if unit:
        return message(t"A number of {unit}; NaN for a blank")
    return message("A number; NaN for a blank")


def read_column(graph: Graph, fitted: Fitted, column: Column, name: str) -> Input:
    if column.kind == "category":
        cells = graph.input(name, TensorProto.STRING, meaning_of(column)).reshape(-1)
        return _category(cells, column, spellings_of(fitted, column))
    values = graph.input(name, TensorProto.DOUBLE, meaning_of(column))
    blank = values.op("Abs").equals(np.inf)
    for stand_in in stand_ins(column).tolist():
        blank |= values.equals(stand_in)
    return blank.where(np.nan, values)


def keys_of(fitted: Fitted, name: str) -> Iterator[Keys]:
    """Every list of this column's levels that the model has."""
    for recipe in fitted.blend.recipes:
        steps = (step for step in recipe.steps if isinstance(step, OneHot | Lookup))
        yield from (step.keys for step in steps if step.column == name)
        for cross in recipe.crosses:
            sides = zip((cross.left, cross.right), cross.levels or (), strict=False)
            yield from (keys for side, keys in sides if side == name)


def spellings_of(fitted: Fitted, column: Column) -> tuple[str, ...]:
    """The keys, the cells of training, the words for a blank, and their likeliest variants."""
    keys = {key for each in keys_of(fitted, column.name) for key in each.texts}
    found = {
        *keys,
        *fitted.spellings.get(column.name, ()),
        *blank_keys(column),
        *column.missing,
        " ",
    }
    found |= {f"{key}.0" for key in keys if key.lstrip("-").isdigit()}
    found |= {form for key in keys if not key.isascii() for form in (key.upper(), key.title())}
    return tuple(sorted(found))


def _category(cells: Tensor, column: Column, spellings: tuple[str, ...]) -> Category:
    def keys(forms: Iterable[str]) -> list[str]:
        levels = to_levels(pl.Series(list(forms), dtype=pl.String), column)
        return [levels.keys[code] if code >= 0 else BLANK for code in levels.codes.tolist()]

    own, lower = keys(spellings), [lower_ascii(each) for each in spellings]
    upper = [each.encode().upper().decode() for each in spellings]
    known = sorted(set(own) - {BLANK})
    code_of = {key: code for code, key in enumerate([*known, BLANK])}
    any_case, as_typed = {}, {}
    forms = zip(spellings, lower, own, keys(lower), keys(upper), strict=True)
    for cell, lowered, key, *others in forms:
        if others == [key, key]:
            any_case[lowered] = code_of[key]
        else:
            as_typed[cell] = code_of[key]
    # The locale "C" is on every system.
    lowered_cells = cells.op("StringNormalizer", case_change_action="LOWER", locale="C")
    codes = lowered_cells.encoded(list(any_case), list(any_case.values()))
    if as_typed:
        exact = cells.encoded(list(as_typed), list(as_typed.values()))
        codes = exact.op("Less", 0).where(codes, exact)
    rows = np.array([*range(len(known)), -1, len(known)], np.int32)
    levels = Levels(rows, [*known, UNSEEN], [*known, UNSEEN], column.separator)
    return Category(lowered_cells, codes, levels, spellings)


def positions(keys: Keys, values: Input) -> Tensor:
    """(n,): as `Keys.positions`."""
    if isinstance(values, Category):
        return values.codes.pick(keys.positions(values.levels).astype(np.int64))
    return values.reshape(-1).encoded(keys.numbers, np.arange(len(keys.numbers)))
