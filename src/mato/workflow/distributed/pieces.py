"""Cut the input into pieces that a worker can read one at a time."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mato.core import threads
from mato.core.errors import MatoError
from mato.table import frames, source
from mato.table.options import ReadOptions
from mato.table.reading import _expand, _read_file, _read_text
from mato.table.table import Table
from mato.workflow.distributed.cluster import Cluster, Future, is_dask_frame

PIECE_BYTES = 1 << 24
PIECE_CELLS = 1 << 21
_HEAD_BYTES = 1 << 20


@dataclass(frozen=True)
class _File:
    path: Path
    name: str
    options: ReadOptions
    expect: Sequence[str]

    def read(self) -> Table:
        return _read_file(self.path, self.options, self.expect)


@dataclass(frozen=True)
class _ParquetRows(_File):
    rows: slice

    def read(self) -> Table:
        """Polars decodes only the row groups that hold these rows."""
        rows = self.rows
        frame = _from_parquet(self.path, lambda scan: scan[rows.start : rows.stop].collect())
        return replace(frames.from_frame(frame), row_numbers=np.arange(rows.start, rows.stop) + 1)


@dataclass(frozen=True)
class _TextRows(_File):
    head: bytes  # the lines above the first row
    start: int
    stop: int
    skipped: int  # rows between the two

    def read(self) -> Table:
        content = self.head + source.load(self.path)[self.start : self.stop]
        table = _read_text(content, None, self.name, self.options, self.expect)
        assert table.row_numbers is not None
        return replace(table, row_numbers=table.row_numbers + self.skipped)


def read_piece(piece: Any) -> Table:
    """A piece of a file, or a partition of a Dask DataFrame."""
    if isinstance(piece, _File):
        return replace(piece.read(), name=piece.name, options=piece.options)
    frame, name, options = piece
    return replace(frames.from_frame(frame), name=name, options=options, convert=None)


class Pieces(NamedTuple):
    items: list[Any]  # for `read_piece`
    name: str
    paths: tuple[Path, ...]


def cut(cluster: Cluster, data: Any, options: ReadOptions, expect: Sequence[str]) -> Pieces:
    if is_dask_frame(data):
        partitions: list[Future] = cluster.client.compute(data.to_delayed())
        names = [f"partition {number}" for number in range(len(partitions))]
        return Pieces(cluster.map(_named, partitions, names, shared=(options,)), "the table", ())
    given = data if isinstance(data, list | tuple) else [data]
    if not given or not all(isinstance(item, str | os.PathLike) and item != "-" for item in given):
        raise MatoError(
            "On a cluster the data must be files that every worker can read, or a Dask DataFrame; "
            "not standard input or a table in this process's memory."
        )
    paths = [path for item in given for path in _expand(item) if path]
    files = [_File(path.absolute(), str(path), options, expect) for path in paths]
    items = cluster.reduce(_cut_file, files, PIECE_BYTES, PIECE_CELLS)
    name = str(paths[0]) + f" and {len(paths) - 1} more" * (len(paths) > 1)
    return Pieces(items, name, tuple(paths))


def _named(frame: Any, name: str, options: ReadOptions) -> tuple[Any, str, ReadOptions]:
    return frame, name, options


def _cut_file(file: _File, most_bytes: int, most_cells: int) -> list[_File]:
    if not file.path.is_file():
        raise MatoError(f"A worker cannot find {file.path}. Each needs the files at the same path.")
    content = source.load(file.path)
    if content[:4] != b"PAR1":
        lines = _cut_text(file, content, most_bytes) if len(content) > 2 * most_bytes else []
        return lines or [file]
    rows, width = _from_parquet(
        file.path, lambda scan: (scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    )
    size = min(most_cells // max(1, width), rows * most_bytes // len(content))
    return [_ParquetRows(**vars(file), rows=span) for span in threads.spans(rows, size)]


def _from_parquet(path: Path, collect: Callable[[pl.LazyFrame], Any]) -> Any:
    try:
        return collect(pl.scan_parquet(path, glob=False))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise MatoError(f"{path} is not a whole Parquet file: {error}") from None


def _cut_text(file: _File, content: source.Content, size: int) -> list[_File]:
    """Each piece is read beneath the file's own header. Other formats are not cut."""
    if content[:2] in (b"\x1f\x8b", b"PK", b"\xd0\xcf") or content[:64].lstrip()[:1] in b"[{":
        return []
    encoding = file.options.encoding or source.find_encoding(content, file.name)
    if not _has_plain_line_ends(encoding):
        return []
    options = replace(file.options, encoding=encoding)
    opening = content[: _row_end(content, 0, min(size, _HEAD_BYTES))]
    top = _read_text(opening, None, file.name, options, file.expect)
    if top.row_numbers is None or top.separator is None or not len(top):
        return []
    first = 0
    for _ in range(top.row_numbers[0] - 1):
        first = _row_end(content, first, first)
    separator = top.separator if top.cells.width > 1 else options.separator
    settled = replace(file, options=replace(options, separator=separator))
    pieces: list[_File] = []
    skipped = 0
    for start, stop in pairwise(_bounds(content, first, size)):
        pieces.append(
            _TextRows(
                **vars(settled), head=content[:first], start=start, stop=stop, skipped=skipped
            )
        )
        skipped += _count_rows(content[start:stop])
    return pieces


def _has_plain_line_ends(encoding: str) -> bool:
    return 'a"\n'.encode(encoding).endswith(b'a"\n') and "2022" not in encoding


def _bounds(content: source.Content, start: int, size: int) -> Iterator[int]:
    while start < len(content):
        yield start
        is_last = len(content) - start < 1.5 * size
        start = len(content) if is_last else _row_end(content, start, start + size)
    yield start


def _row_end(content: source.Content, start: int, least: int) -> int:
    """Just past the first line end from `least` on that no quotes enclose; a row is at `start`."""
    quotes, counted = 0, start
    while (end := content.find(b"\n", max(least, counted)) + 1) > 0:
        quotes, counted = quotes + content[counted:end].count(b'"'), end
        if quotes % 2 == 0:
            return end
        if end - least > _HEAD_BYTES:  # no cell is so long: the quote was a mark, as in 5" disk
            return content.find(b"\n", least) + 1
    return len(content)


def _count_rows(lines: bytes) -> int:
    data = np.frombuffer(lines, np.uint8)
    quotes, ends = (np.flatnonzero(data == ord(mark)) for mark in '"\n')
    return int(np.count_nonzero(np.searchsorted(quotes, ends) % 2 == 0))
