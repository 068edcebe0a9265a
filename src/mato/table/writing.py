"""Write a result, in the format that its file's ending names."""

import codecs
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl

from mato.core import threads
from mato.core.errors import MatoError
from mato.table.atomic import atomic, check_destination
from mato.table.cells import as_strings
from mato.table.display import as_text
from mato.table.numbers import read_number
from mato.table.schema import Column
from mato.table.table import Table

ENDINGS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
_BATCH_ROWS = 100_000
_FORMULA = r"^[\s\u3000]*[-=+@＝＋－＠]|^[\t\r]"
_HARMLESS = r"^\s*([-+]?[0-9][0-9,]*(\.[0-9]*)?([eE][-+]?[0-9]+)?%?|-+|\+)\s*$"
# A spreadsheet would show +81-3-1234-5678 as a sum, so a file guards it. It can run nothing, so a
# pipe, which a program reads, does not.
_PHONE = r"^\s*[+＋]\s*[\d(（][\d\s().（）－-]{6,}$"


def check_output(path: str | Path, inputs: Sequence[str | Path] = ()) -> None:
    """Refuse now, before any long work, a path that `write` would refuse."""
    if Path(path).suffix.lower() not in ENDINGS:
        raise MatoError(
            t"Cannot tell which format to give {path}. End its name in {', '.join(ENDINGS[:-1])} "
            t"or {ENDINGS[-1]}."
        )
    check_destination(path, inputs)


def is_workbook(path: str | Path | None) -> bool:
    return path is not None and Path(path).suffix.lower() == ".xlsx"


def checked_for_length[Batch](
    path: str | Path | None, batches: Iterator[Batch], rows: Callable[[Any], int] = len
) -> Iterator[Batch]:
    """The same batches. For a workbook they are all read first, so that more rows than it holds
    are refused before any work is done on them."""
    if not is_workbook(path):
        return batches
    from mato.table.workbook import check_size

    held, total = [], 0
    for batch in batches:
        held.append(batch)
        total += rows(batch)
        check_size(total)
    return iter(held)


def write(
    frame: pl.DataFrame | Iterable[pl.DataFrame],
    path: str | Path,
    *,
    inputs: Sequence[str | Path] = (),
    columns: Sequence[Column] = (),
    source: Table | None = None,
) -> None:
    """Write a frame, or batches with the same columns, replacing `path` only on success.

    `columns` tells a workbook which columns of text are really numbers and dates, and
    `source` is the table that they were read from.
    """
    check_output(path, inputs)
    ending = Path(path).suffix.lower()
    with atomic(path, inputs) as temporary, temporary.open("wb") as file:
        try:
            if is_workbook(path):
                from mato.table.workbook import write_workbook

                whole = pl.concat(checked_for_length(path, _batches(frame)), how="vertical_relaxed")
                write_workbook(whole, file, columns, source)
            elif ending == ".parquet":
                _write_parquet(frame, file, temporary.parent)
            elif ending == ".jsonl":
                for batch in _batches(frame):
                    opaque = [as_strings(c) for c in batch if c.dtype in (pl.Binary, pl.Object)]
                    file.write(batch.with_columns(opaque).write_ndjson().encode())
            else:
                file.write(codecs.BOM_UTF8)  # without which Excel garbles Japanese
                for text in _csv(frame, "\t" if ending == ".tsv" else ",", _HARMLESS):
                    file.write(text)
        except pl.exceptions.ComputeError as error:
            raise MatoError(t"Cannot write {path}: {error}") from error


def write_csv_stream(frame: pl.DataFrame | Iterable[pl.DataFrame], stream: BinaryIO) -> None:
    """CSV for standard output. If the reader leaves early, the error is the caller's.

    On Windows, `> calls.csv` is next opened in Excel, so it gets what `-o calls.csv` would.
    """
    is_for_excel = sys.platform == "win32" and _is_file(stream)
    if is_for_excel and not os.fstat(stream.fileno()).st_size:  # `>>` gets no second mark
        stream.write(codecs.BOM_UTF8)
    for text in _csv(frame, ",", _HARMLESS if is_for_excel else f"{_HARMLESS}|{_PHONE}"):
        stream.write(text)
    stream.flush()


def _is_file(stream: BinaryIO) -> bool:
    try:
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except OSError:  # a stream in memory
        return False


def _batches(frame: pl.DataFrame | Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    for each in [frame] if isinstance(frame, pl.DataFrame) else frame:
        yield from chain([each[:_BATCH_ROWS]], each[_BATCH_ROWS:].iter_slices(_BATCH_ROWS))


def _write_parquet(
    frame: pl.DataFrame | Iterable[pl.DataFrame], file: BinaryIO, folder: Path
) -> None:
    """Polars cannot append to a Parquet file, so batches wait on disk for one streamed write."""
    with TemporaryDirectory(prefix=".mato-", dir=folder) as scratch:
        parts = []
        for number, batch in enumerate(_batches(frame)):
            batch.write_ipc(part := Path(scratch, str(number)), compression="lz4")
            parts.append(pl.scan_ipc(part, glob=False))
        pl.concat(parts, how="vertical_relaxed").sink_parquet(file)


def _csv(
    frame: pl.DataFrame | Iterable[pl.DataFrame], separator: str, harmless: str
) -> Iterator[bytes]:
    for index, batch in enumerate(_batches(frame)):
        if index == 0:
            names = _guarded(pl.Series(batch.columns, dtype=pl.String), harmless)
            header = names.to_frame().transpose()
            yield header.write_csv(separator=separator, include_header=False).encode()
        cells = threads.run(
            lambda c: c if c.dtype.is_numeric() else _guarded(as_text(c), harmless), batch
        )
        yield pl.DataFrame(cells).write_csv(separator=separator, include_header=False).encode()


def _guarded(text: pl.Series, harmless: str) -> pl.Series:
    """An apostrophe before whatever a spreadsheet would run as a formula. -5 is no formula."""
    risky = text.str.contains(_FORMULA)
    if not risky.any():
        return text
    risky = (risky & ~text.str.contains(harmless)).fill_null(False)
    if not risky.any():
        return text
    amounts = [
        cell for cell in text.filter(risky).unique() if "=" not in cell and read_number(cell)
    ]
    risky &= ~text.is_in(amounts).fill_null(False)
    return ("'" + text).zip_with(risky, text).alias(text.name)
