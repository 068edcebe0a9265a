"""Pick rows by a SQL expression, in which numbers are numbers and dates are dates."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from mato.core.arrays import Flags
from mato.core.errors import MatoError
from mato.table.kinds import infer
from mato.table.levels import as_levels
from mato.table.schema import Column, Levels
from mato.table.spelling import level_key
from mato.table.table import Table
from mato.table.values import parse

_MILLISECONDS_A_DAY = 86_400_000
_TEXT = re.compile(r"'((?:[^']|'')*)'")
_BARE_DATE = re.compile(
    r"(?:\b(?:DATE|TIMESTAMP)\s*)?'(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[ T](\d\d?):(\d\d)(:\d\d)?)?'",
    re.IGNORECASE,
)


def rows_where(table: Table, expression: str, known: Sequence[Column]) -> tuple[Flags, int]:
    """The rows for which it is true, and how many a blank left undecided."""
    try:
        condition = pl.sql_expr(expression)
        names = dict.fromkeys(condition.meta.root_names())
        quoted = [text.replace("''", "'") for text in _TEXT.findall(expression)]
        texts = {level_key(text, exact): text for text in quoted for exact in (False, True)}
        frame = pl.DataFrame([_typed(table, name, known, texts).alias(name) for name in names])
        if any(dtype.is_temporal() for dtype in frame.dtypes):
            condition = pl.sql_expr(_BARE_DATE.sub(_as_date, expression))
        answer = frame.select(condition).to_series()
    except pl.exceptions.PolarsError as error:
        raise MatoError(
            f"--where {expression}: {str(error).splitlines()[0]}. Write SQL, with text in single "
            "quotes and odd column names in double ones: age >= 30 AND \"home town\" = 'Nara'."
        ) from None
    if answer.dtype != pl.Boolean or len(answer) != len(table):
        raise MatoError(
            f"--where {expression} must be true or false for each row, as age >= 30 is."
        )
    return answer.fill_null(False).to_numpy(), answer.null_count()


def _as_date(found: re.Match[str]) -> str:
    """Polars compares a date with DATE '2021-04-01', but not with '2021-04-01' or '2021/4/1'."""
    day = f"{found[1]}-{found[2]:0>2}-{found[3]:0>2}"
    if found[4] is None:
        return f"DATE '{day}'"
    return f"TIMESTAMP '{day} {found[4]:0>2}:{found[5]}{found[6] or ':00'}'"


def _typed(table: Table, name: str, known: Sequence[Column], texts: dict[str, str]) -> pl.Series:
    """`texts` holds the expression's quoted texts, under their level keys."""
    name = table.find(name)
    cells = table.cells[name]
    if cells.dtype.is_numeric() or cells.dtype.is_temporal() or cells.dtype == pl.Boolean:
        return cells.fill_nan(None) if cells.dtype.is_float() else cells
    frozen = [
        c
        for c in known
        if c.kind in ("number", "date", "category") and table.lookup(c.name) == name
    ]
    (column,) = frozen or infer(table, only=[name]).columns
    if column.kind not in ("number", "date"):
        levels = as_levels(table, column)
        return _level_values(levels, texts).extend_constant(None, 1).gather(levels.codes)
    values = np.asarray(parse(table, [column]).values[column.name])
    numbers = pl.Series(values, nan_to_null=True)
    if column.kind == "number":
        return numbers
    moments = (numbers * _MILLISECONDS_A_DAY).round().cast(pl.Int64).cast(pl.Datetime("ms"))
    return moments if np.nansum(values % 1) else moments.dt.date()


def _level_values(levels: Levels, texts: dict[str, str]) -> pl.Series:
    """A level is spelt as the expression spells it, so that 'yes' finds "Yes" and "ＹＥＳ " alike.
    Unless it names one in quotes, true and false, or plain whole numbers, are what they seem."""
    keys = pl.Series(levels.keys, dtype=pl.String)
    if len(keys) and not texts.keys() & set(levels.keys):
        if keys.is_in(["true", "false"]).all():
            return keys == "true"
        if keys.str.contains(r"^(0|-?[1-9]\d{0,17})$").all():
            return keys.cast(pl.Int64)
    return pl.Series(list(map(texts.get, levels.keys, levels.spellings)), dtype=pl.String)
