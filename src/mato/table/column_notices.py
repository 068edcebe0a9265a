"""Say aloud each guess about a column that could be wrong, with the option that overrules it."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from mato.core.arrays import Floats
from mato.core.notices import Notice
from mato.table.cells import SAMPLE_ROWS
from mato.table.guessing import currencies
from mato.table.identifiers import DATE_NAME
from mato.table.numbers import SUFFIXED, number_value
from mato.table.schema import Column, Levels, Values
from mato.table.spelling import level_key, name_words, option_text, quote

_SERIALS = (7_306, 55_153)  # Excel's numbers for the years 1920 to 2050


def guess_notices(
    column: Column, sample: Counter[str], values: Values, given: bool
) -> Iterator[Notice]:
    name = column.name
    if isinstance(values, Levels) and column.kept_apart:
        keys = quote(key for key in values.keys if level_key(key) in column.kept_apart)
        yield Notice(
            f"{name!r} has frequent values that differ only in case or a final zero ({keys}), "
            "which are kept apart. If they mean the same, spell them alike.",
            f"列「{name}」の {keys} は大文字・小文字や末尾の 0 だけが違いますが、どれも多いため"
            "別の値として扱います。同じ意味であれば表記をそろえてください。",
            "kept_apart",
            name,
        )
    if isinstance(values, Levels) and column.separator == "," and not given:
        pairs = [key for key in values.keys if "," in key]
        if all(key.replace(",", "", 1).isdigit() for key in pairs):
            option = option_text("--kind", f"{name}=number")
            yield Notice(
                f"{name!r} is read as sets of choices, such as {quote(pairs, 1)}. If these are "
                f"numbers with a decimal comma, give {option}.",
                f"列「{name}」の {quote(pairs, 1)} などは複数回答として読みました。"
                f"小数であれば {option} を指定してください。",
                "choices",
                name,
            )
    if column.kind == "number" and isinstance(values, np.ndarray) and not column.time_unit:
        if not given and not column.unit and DATE_NAME.search(name_words(name)):
            yield from _serials(name, values[:: len(values) // SAMPLE_ROWS + 1])
        if sample and not column.unit:
            yield from _signs(column, sample)


def _serials(name: str, sample: Floats) -> Iterator[Notice]:
    sample = sample[sample > 0]
    if len(sample) and np.mean((sample >= _SERIALS[0]) & (sample <= _SERIALS[1])) >= 0.9:
        option, example = option_text("--kind", f"{name}=date"), f"{sample[0]:.0f}"
        yield Notice(
            f"{name!r} is read as numbers, but {example} may be Excel's serial number for a date. "
            f"If so, give {option}.",
            f"列「{name}」は数値として読みましたが、{example} は Excel の日付シリアル値かも"
            f"しれません。その場合は {option} を指定してください。",
            "date_serials",
            name,
        )


def _signs(column: Column, written: Counter[str]) -> Iterator[Notice]:
    """Of the currencies and suffixes that a number column's cells wear."""
    name = column.name
    if len(mixed := currencies(written)) > 1:
        yield Notice(
            f"{name!r} mixes currencies ({quote(mixed)}), which are not converted.",
            f"列「{name}」には複数の通貨（{quote(mixed)}）があります。換算はしません。",
            "mixed_currencies",
            name,
        )
    found = [each for text in written if (each := SUFFIXED.fullmatch(text))]
    # A lone K may be kelvins, and a lone M metres.
    if len(letters := {each[2] for each in found}) == 1 and letters <= set(column.suffixes):
        cell = found[0][0]
        value = f"{number_value(cell, column.decimal, '', column.suffixes):,.15g}"
        yield Notice(
            f"In {name!r}, {cell!r} is read as {value}. If the letter is a unit, remove it.",
            f"列「{name}」の {cell!r} は {value} として読みました。"
            "単位であれば文字を除いてください。",
            "suffix",
            name,
        )
