"""Tables that have names and types of their own: frames in memory, and Parquet."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from mato.core.arrays import Array
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.table.cells import spell
from mato.table.limits import check_columns
from mato.table.table import Table, unique_names

_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"


def from_frame(data: Any) -> Table:
    name = "the table"
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return from_columns(data.get_columns(), data.columns, name)
    import narwhals

    if narwhals.dependencies.is_pandas_dataframe(data):
        labels = [
            " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
            for label in data.columns
        ]
        columns = [_from_pandas(column) for _, column in data.items()]
        mixed = any(has_floats(column) for _, column in data.items() if column.dtype == object)
        convert = partial(
            _to_pandas, data, dict(zip(unique_names(labels, name)[0], columns, strict=True))
        )
        return from_columns(columns, labels, name, convert=convert, own_numbers=mixed)
    if narwhals.dependencies.is_pyarrow_table(data):
        with _any_time_zone():
            columns = [_with_named_zone(pl.Series(column)) for column in data.columns]
        return from_columns(
            columns, data.column_names, name, convert=lambda frame, _: frame.to_arrow()
        )
    frame = narwhals.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        raise MatoError(
            t"Cannot read a {type(data).__name__} as a table. "
            t"Give a path, or a pandas, Polars or Arrow table."
        )
    return from_frame(frame.to_polars())


def from_columns(columns: list[pl.Series], labels: list[str], name: str, **more: Any) -> Table:
    check_columns(len(columns), name)
    names, notices = unique_names(labels, name)
    cells = pl.DataFrame([column.alias(new) for column, new in zip(columns, names, strict=True)])
    return Table(cells, name, notices=notices, **more)


def _from_pandas(column: Any) -> pl.Series:
    """One pandas column, with None, NaN, NaT and NA all null. Needs no pyarrow."""
    if getattr(column.dtype, "tz", None) is not None:
        moments = pl.Series(column.dt.tz_convert(None).dt.as_unit("us").to_numpy())
        try:
            return moments.dt.replace_time_zone("UTC").dt.convert_time_zone(str(column.dt.tz))
        except pl.exceptions.PolarsError:
            pass  # Polars knows zones by name, so a bare offset is kept as text
    if type(column.dtype).__module__.startswith("numpy") and column.dtype.kind in "biufmM":
        values = column.dt.as_unit("us") if column.dtype.kind in "mM" else column
        return pl.Series(values.to_numpy(), nan_to_null=True)
    if getattr(column.dtype, "storage", None) == "pyarrow":
        return pl.Series(column)
    return from_objects(column.astype(object).where(column.notna(), None).tolist())


def from_objects(cells: list[Any]) -> pl.Series:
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


def has_floats(cells: Iterable[Any]) -> bool:
    return any(isinstance(cell, float) and cell == cell for cell in cells)


def _to_pandas(
    data: Any, read: dict[str, pl.Series], frame: pl.DataFrame, rows: Array | None
) -> Any:
    """A column that was only carried is the user's own again, with its zone or categories."""
    import narwhals

    pandas = narwhals.Implementation.PANDAS.to_native_namespace()

    def convert(column: pl.Series) -> Any:
        if column.dtype.is_integer() and column.null_count():
            return pandas.array(column.to_list())  # floats would round a long identifier
        return column.to_numpy()

    columns, positions = {}, {name: position for position, name in enumerate(read)}
    for column in frame:
        name = column.name
        if rows is not None and name in read and read[name].gather(rows).equals(column):
            columns[name] = data.iloc[rows, positions[name]].reset_index(drop=True)
        else:
            columns[name] = convert(column)
    result = pandas.DataFrame(columns)
    return result if rows is None else result.set_axis(data.index[rows])


@contextmanager
def _any_time_zone() -> Iterator[None]:
    """Without this setting, Polars panics at a zone such as +05:30."""
    is_ours = _ANY_ZONE not in os.environ
    os.environ.setdefault(_ANY_ZONE, "1")
    try:
        yield
    finally:
        if is_ours:
            os.environ.pop(_ANY_ZONE, None)


def _with_named_zone(column: pl.Series) -> pl.Series:
    """Polars can compute only in a named zone, so times with a bare offset become ISO text."""
    zone = getattr(column.dtype, "time_zone", None) or ""
    if not (offset := re.fullmatch("([-+])([0-9]{2}):?([0-9]{2})", zone)):
        return column
    shift = f"{offset[1].strip('+')}{offset[2]}h{offset[3]}m"
    local = column.to_physical().cast(pl.Datetime(column.dtype.time_unit)).dt.offset_by(shift)  # type: ignore[attr-defined]
    return local.dt.to_string("%Y-%m-%dT%H:%M:%S%.f") + zone


@contextmanager
def parquet_errors(name: str) -> Iterator[None]:
    try:
        with _any_time_zone():
            yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        if re.search("(?i)precision must be|decimal", cause):
            raise MatoError(
                t"{name} has a decimal column of more than 38 digits, which mato cannot read. "
                t"Save that column as floats or as text."
            ) from None
        is_cut = re.search("(?i)out of specification|footer|PAR1|end of", cause)
        fault = (
            message("is not a whole Parquet file")
            if is_cut
            else message("is Parquet that cannot be read")
        )
        raise MatoError(t"{name} {fault}: {cause}") from None


def from_parquet(source: Path | bytes, name: str, rows: slice | None = None) -> Table:
    """Given `rows`, Polars decodes only the row groups that hold them."""
    with parquet_errors(name):
        scan = pl.scan_parquet(source, glob=False)
        frame = (scan if rows is None else scan[rows.start : rows.stop]).collect()
        columns = list(map(_with_named_zone, frame))
    return from_columns(columns, frame.columns, name)
