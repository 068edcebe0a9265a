"""Fuzz the cell parsers: no traceback, and a row alone means what it means among others."""

import contextlib
import json

import numpy as np
import polars as pl
from campaign import main

from mato.core.errors import MatoError
from mato.table.describe import describe
from mato.table.kinds import infer
from mato.table.schema import Levels
from mato.table.table import Table
from mato.table.values import parse

FORMS = [
    *["#", "##", "0###", "#.#", "#,#", "#,###", "#.###", "#.###,##", "# ###", "¥#,###", "##%"],
    *["▲###", "(##)", "##-", "#.#万円", "##kg", "#e###", "1e308", "################", "inf", "NA"],
    *["20##-0#-1#", "1#/0#/20##", "0#/0#/##", "R#.#.#", "令和#年#月#日", "202#0#1#", "# Apr 20##"],
    *["202#-0#-0# 1#:##:##", "202#/#/# #:##", "202#-01-0#T0#:00:00.###Z", "#/#/20## #:## pm"],
    *["", "yes", "Yes ", "true", "C-###", "a few words #", "解約を検討しています#", '="0#"'],
]
JUNK = "0123456789.,-+/: eE%¥()'\"年月日時万²①٣１．，\0\n\u3000\u200b∞ßİ"


def cell(random, form):
    text = "".join(random.choice("0123456789") if letter == "#" else letter for letter in form)
    while random.random() < 0.07:
        at = random.randint(0, len(text))
        text = text[:at] + random.choice(JUNK) + text[at + random.randint(0, 1) :]
    return text if random.random() < 0.97 else None


def column(random, forms):
    rows = random.choice([1, 2, 5, 30, 30, 100, 700]) if random.random() < 0.98 else 5500
    cells = [cell(random, random.choice(forms)) for _ in range(rows)]
    frame = pl.DataFrame({"x": cells}, {"x": pl.String})
    return Table(frame, "t", separator=random.choice(",;"), own_numbers=random.random() < 0.2)


def plain(values):
    if isinstance(values, Levels):
        return [values.keys[code] if code >= 0 else None for code in values.codes]
    if isinstance(values, pl.Series):
        return values.to_list()
    assert not np.isinf(values).any()
    return [None if np.isnan(value) else value for value in values]


def case(random):
    forms = random.sample(FORMS, random.choice([1, 1, 2, 3]))
    kind = random.choice([None, None, None, "number", "date", "category", "text", "id"])
    missing = {"x": [cell(random, forms[0]) or ""]} if random.random() < 0.1 else {}
    with contextlib.suppress(MatoError):
        table = column(random, forms)
        typed = infer(table, {"x": kind} if kind else {}, missing)
        json.dumps(describe(table, typed), allow_nan=False)
        later = column(random, random.choice([forms, random.sample(FORMS, 2)]))
        together = plain(parse(later, typed.columns).values["x"])
        for row in random.choices(range(len(later)), k=4):
            alone = plain(parse(later.take([row]), typed.columns).values["x"])
            assert alone == [together[row]], (later.cells[row, 0], alone, together[row])


if __name__ == "__main__":
    main(case, __doc__)
