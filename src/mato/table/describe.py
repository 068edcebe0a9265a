"""How a table was read, as plain data."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from mato.core.arrays import Floats
from mato.core.notices import Language
from mato.table.cells import SAMPLE_ROWS, as_strings
from mato.table.levels import blank_keys
from mato.table.schema import Column, Levels, Typed
from mato.table.table import Table


def describe(table: Table, typed: Typed, lang: Language = "en") -> dict[str, Any]:
    """What `mato inspect FILE --json` prints."""
    return {
        "name": table.name,
        "encoding": table.encoding,
        "separator": table.separator,
        "rows": len(table),
        "columns": [_describe_column(table, typed, column) for column in typed.columns],
        "notices": [notice.as_dict(lang) for notice in (*table.notices, *typed.notices)],
    }


def _describe_column(table: Table, typed: Typed, column: Column) -> dict[str, Any]:
    cells = table.cells[table.find(column.name)]
    facts: dict[str, Any] = {"name": column.name, "kind": column.kind}
    if column.kind == "id":
        keys = as_strings(cells).str.strip_chars().str.to_lowercase()
        facts["missing"] = int(keys.is_in(list(blank_keys(column))).fill_null(True).sum())
    elif isinstance(values := typed.values[column.name], Levels):
        counts = values.counts()
        commonest = np.argsort(-counts[1:], kind="stable")[:3]
        facts |= {"missing": int(counts[0]), "levels": len(values.keys)}
        facts["examples"] = [_short(values.spellings[level]) for level in commonest]
    elif isinstance(values, pl.Series):
        facts["missing"] = values.null_count()
    else:
        facts |= _range(column, values)
    if "examples" not in facts:
        first = as_strings(cells.head(SAMPLE_ROWS)).drop_nulls().to_list()
        facts["examples"] = [_short(cell) for cell in dict.fromkeys(first) if cell.strip()][:3]
    return facts | {"reason": typed.reasons.get(column.name)}


def _short(cell: str) -> str:
    return cell.strip() if len(cell) <= 80 else cell[:79].strip() + "…"


def _range(column: Column, values: Floats) -> dict[str, Any]:
    filled = values[~np.isnan(values)]
    facts: dict[str, Any] = {"missing": len(values) - len(filled)}
    if column.kind == "number":
        # Dividing first keeps a sum of huge numbers finite.
        facts["mean"] = float((filled / len(filled)).sum()) if len(filled) else None
    show = float if column.kind == "number" else iso
    low, high = (show(filled.min()), show(filled.max())) if len(filled) else (None, None)
    return facts | {"min": low, "max": high}


def iso(days: float) -> str:
    """Days since 1970 as an ISO date, with the time unless it is midnight.

    >>> iso(18718), iso(18718.5)
    ('2021-04-01', '2021-04-01T12:00:00')
    """
    start = datetime(1970, 1, 1)
    first, last = ((end - start) // timedelta(seconds=1) for end in (datetime.min, datetime.max))
    moment = start + timedelta(seconds=min(max(round(days * 86_400), first), last))
    return moment.isoformat().removesuffix("T00:00:00")
