"""Tables that have names and types of their own: frames in memory, Parquet and JSON."""

import io
import json
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from mato.core.arrays import Array
from mato.core.errors import MatoError
from mato.table.cells import spell
from mato.table.limits import check_columns
from mato.table.table import Table, unique_names


def from_frame(data: Any) -> Table:
    name = "the table"
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return _named(data.get_columns(), data.columns, name)
    import narwhals

    if narwhals.dependencies.is_pandas_dataframe(data):
        labels = [
            " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
            for label in data.columns
        ]
        columns = [_from_pandas(column) for _, column in data.items()]
        mixed = any(_has_floats(column) for _, column in data.items() if column.dtype == object)
        convert = partial(_to_pandas, data.index)
        return _named(columns, labels, name, convert=convert, own_numbers=mixed)
    if narwhals.dependencies.is_pyarrow_table(data):
        columns = [pl.Series(column) for column in data.columns]
        return _named(columns, data.column_names, name, convert=lambda frame, _: frame.to_arrow())
    frame = narwhals.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        raise MatoError(
            f"Cannot read a {type(data).__name__} as a table. "
            "Give a path, or a pandas, Polars or Arrow table."
        )
    return from_frame(frame.to_polars())


def _named(columns: list[pl.Series], labels: list[str], name: str, **more: Any) -> Table:
    check_columns(len(columns), name)
    names, notices = unique_names(labels, name)
    cells = pl.DataFrame([column.alias(new) for column, new in zip(columns, names, strict=True)])
    return Table(cells, name, notices=notices, **more)


def _from_pandas(column: Any) -> pl.Series:
    """One pandas column, with None, NaN, NaT and NA all null. Needs no pyarrow."""
    if getattr(column.dtype, "tz", None) is not None:
        moments = pl.Series(column.dt.tz_convert(None).dt.as_unit("us").to_numpy())
        return moments.dt.replace_time_zone("UTC")
    if type(column.dtype).__module__.startswith("numpy") and column.dtype.kind in "biufmM":
        values = column.dt.as_unit("us") if column.dtype.kind in "mM" else column
        return pl.Series(values.to_numpy(), nan_to_null=True)
    if getattr(column.dtype, "storage", None) == "pyarrow":
        return pl.Series(column)
    return _from_objects(column.astype(object).where(column.notna(), None).tolist())


def _from_objects(cells: list[Any]) -> pl.Series:
    """Python values of one simple type keep it; any mixture becomes text, which loses nothing."""
    types = set(map(type, cells)) - {type(None)}
    if types == {int} and all(cell is None or abs(cell) < 2**63 for cell in cells):
        return pl.Series(cells, dtype=pl.Int64)
    if types == {float}:
        return pl.Series(cells, dtype=pl.Float64).fill_nan(None)
    if types == {bool}:
        return pl.Series(cells, dtype=pl.Boolean)
    try:
        return pl.Series(cells if types == {str} else list(map(spell, cells)), dtype=pl.String)
    except UnicodeError:  # half of an emoji, as left by a program that cut text short
        mended = [text and text.encode(errors="replace").decode() for text in map(spell, cells)]
        return pl.Series(mended, dtype=pl.String)


def _has_floats(cells: Iterable[Any]) -> bool:
    return any(isinstance(cell, float) and cell == cell for cell in cells)


def _to_pandas(index: Any, frame: pl.DataFrame, rows: Array | None) -> Any:
    import narwhals

    pandas = narwhals.Implementation.PANDAS.to_native_namespace()

    def convert(column: pl.Series) -> Any:
        if column.dtype.is_integer() and column.null_count():
            return pandas.array(column.to_list())  # floats would round a long identifier
        return column.to_numpy()

    columns = {column.name: convert(column) for column in frame}
    return pandas.DataFrame(columns, index=None if rows is None else index[rows])


def from_parquet(source: Path | bytes, name: str) -> Table:
    try:
        frame = pl.read_parquet(
            io.BytesIO(source) if isinstance(source, bytes) else source, glob=False
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise MatoError(f"{name} is not a whole Parquet file: {error}") from None
    return _named(frame.get_columns(), frame.columns, name)


def from_json(text: str, name: str) -> Table:
    """An array of records, one record a line, or an object that holds either records or columns."""
    try:
        records = _records(list(_documents(text)))
        for number, record in enumerate(records, 1):
            if not isinstance(record, dict):
                raise MatoError(
                    f"{name}, record {number}: expected an object such as "
                    f'{{"age": 31, "plan": "basic"}}, and found {json.dumps(record)[:40]}.'
                )
        records = [dict(_flatten(record)) for record in records]
    except json.JSONDecodeError as error:
        raise MatoError(f"{name}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise MatoError(f"{name} is nested too deeply to be a table.") from None
    labels = list(dict.fromkeys(label for record in records for label in record))
    check_columns(len(labels), name)
    columns = [_from_objects([record.get(label) for record in records]) for label in labels]
    texts = [
        label for label, cells in zip(labels, columns, strict=True) if cells.dtype == pl.String
    ]
    mixed = _has_floats(record.get(label) for label in texts for record in records)
    return _named(columns, labels, name, own_numbers=mixed)


def _documents(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(parse_int=lambda digits: int(digits) if len(digits) < 99 else digits)
    position = 0
    while True:
        while text[position : position + 1].isspace():
            position += 1
        if position == len(text):
            return
        document, position = decoder.raw_decode(text, position)
        yield document


def _records(documents: list[Any]) -> list[Any]:
    if len(documents) != 1 or not isinstance(whole := documents[0], list | dict):
        return documents
    if isinstance(whole, list):
        return whole
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
        names, rows = list(map(str, whole["columns"])), whole["data"]
        if all(isinstance(row, list) and len(row) == len(names) for row in rows):
            return [dict(zip(names, row, strict=True)) for row in rows]
    parts = list(whole.values())
    wrapped = [part for part in parts if isinstance(part, list) and part]
    if len(wrapped) == 1 and isinstance(wrapped[0][0], dict):
        return wrapped[0]
    # Columns, each a list or, as pandas writes by default, an object keyed by row number.
    if all(isinstance(part, dict) and all(map(str.isdigit, part)) for part in parts):
        keys = dict.fromkeys(key for part in parts for key in part)
        return [{label: part.get(key) for label, part in whole.items()} for key in keys]
    if len(wrapped) == len(parts) and len(set(map(len, parts))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*parts, strict=True)]
    return documents


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for label, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{label}.")
        else:
            yield prefix + label, value
