"""Read large files a piece at a time, so that memory does not grow with their size."""

import gzip
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mato.core import threads
from mato.core.notices import Notice
from mato.table import dialects, frames, reading, source
from mato.table.encoding import SHIFT, find_encoding
from mato.table.options import DEFAULTS, ReadOptions
from mato.table.table import Table

PIECE_BYTES = 1 << 24
PIECE_CELLS = 1 << 21
_OPENING_BYTES = 1 << 16
_LONGEST_ROW = 1 << 20


@dataclass(frozen=True)
class Piece:
    """A whole file. Pieces are plain values, so another process can read them."""

    path: Path | None  # None is standard input
    name: str
    options: ReadOptions
    expect: Sequence[str]

    def read(self) -> Table:
        paths = () if self.path is None else (self.path,)
        return replace(self._read(), name=self.name, options=self.options, paths=paths)

    def _read(self) -> Table:
        return reading.read_file(self.path, self.options, self.expect)

    def parse(self, content: bytes) -> Table:
        return reading.read_content(content, None, self.name, self.options, self.expect)

    def by_reference(self) -> Piece:
        """Without any bytes that can be read from the file again."""
        return self


@dataclass(frozen=True)
class _Held(Piece):
    content: bytes

    def _read(self) -> Table:
        return self.parse(self.content)


@dataclass(frozen=True)
class _ParquetRows(Piece):
    rows: slice

    def _read(self) -> Table:
        table = frames.from_parquet(Path(str(self.path)), self.name, self.rows)
        return replace(table, row_numbers=np.arange(self.rows.start, self.rows.stop) + 1)


class _Surround(NamedTuple):
    """Each piece is read beneath the file's opening rows, so that all find the same header, and
    above one ordinary row, so that only the last is searched for totals and notes."""

    opening: bytes = b""
    first_row: int = 0  # the number of the first row beneath the opening
    closing: bytes = b""
    closing_cells: tuple[Any, ...] = ()


@dataclass(frozen=True)
class _Lines(Piece):
    surround: _Surround
    lines: bytes | None
    place: slice | None  # of the lines, in a file that is not compressed
    skipped: int  # rows between the opening and the lines
    notices: Sequence[Notice]  # about the encoding, in the piece that settled it

    def _read(self) -> Table:
        surround, lines = self.surround, self.lines
        if lines is None:
            assert self.path and self.place
            lines = source.load(self.path)[self.place]
        table = self.parse(surround.opening + lines + surround.closing)
        is_closed = len(table) > 0 and table.cells.row(-1) == surround.closing_cells
        above = int(np.searchsorted(_row_numbers(table), surround.first_row))
        table = table.take(slice(above, len(table) - is_closed))
        numbers = _row_numbers(table) + self.skipped
        return replace(table, row_numbers=numbers, notices=[*self.notices, *table.notices])

    def by_reference(self) -> Piece:
        return replace(self, lines=None) if self.place else self


def _row_numbers(table: Table) -> Any:
    return np.arange(len(table)) + 1 if table.row_numbers is None else table.row_numbers


def batches(
    data: Any, options: ReadOptions = DEFAULTS, expect: Sequence[str] = ()
) -> Iterator[Table]:
    """As `read`, but large files come as several tables, all with the first one's columns."""
    paths = reading.paths_of(data)
    if not paths or (
        None not in paths and sum(p.stat().st_size for p in paths if p) < PIECE_BYTES / 8
    ):
        yield reading.read(data, options, expect)
        return
    first = None
    for path in paths:
        for piece in cut(Piece(path, source.name_of(path), options, expect)):
            if len(table := piece.read()):
                table = replace(table, paths=tuple(filter(None, paths)))
                first = first or table.take(slice(1))
                yield replace(table, cells=reading.aligned(table, first))
    if first is None:
        reading.require_rows(table)


def cut(file: Piece) -> Iterator[Piece]:
    """Workbooks, JSON arrays, ARFF, zip files and UTF-16 cannot be cut, and come whole."""
    with (
        source.reading_errors(file.name),
        nullcontext(sys.stdin.buffer) if file.path is None else file.path.open("rb") as raw,
    ):
        stream: Any = raw if hasattr(raw, "peek") else io.BufferedReader(raw)
        start, can_seek = stream.peek(4), file.path is not None and file.path.is_file()
        if start.startswith(source.GZIP_START):
            yield from _cut_text(file, gzip.GzipFile(fileobj=stream), can_seek=False)
        elif start.startswith(b"PAR1") and can_seek and _ends_as_parquet(str(file.path)):
            yield from _cut_parquet(file)
        else:
            yield from _cut_text(file, stream, can_seek)


def _ends_as_parquet(path: str) -> bool:
    """A CSV file may begin with PAR1 too, as a column's name."""
    with open(path, "rb") as file:
        file.seek(-4, io.SEEK_END)
        return file.read() == b"PAR1"


def _cut_parquet(file: Piece) -> Iterator[Piece]:
    with frames.parquet_errors(file.name):
        scan = pl.scan_parquet(str(file.path), glob=False)
        rows, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    size = os.path.getsize(str(file.path))
    for span in threads.spans(rows, min(PIECE_CELLS // max(1, width), rows * PIECE_BYTES // size)):
        yield _ParquetRows(**vars(file), rows=span)


def _cut_text(file: Piece, stream: Any, can_seek: bool) -> Iterator[Piece]:
    held = stream.read(2 * PIECE_BYTES)
    found, whole = None, file
    notices: list[Notice] = []
    can_cut = len(held) == 2 * PIECE_BYTES and _has_plain_lines(held[: source.BLOCK], file.options)
    if can_cut:
        file, notices = _with_encoding(file, held)
    # Quotes may hold line ends, except in JSON Lines or where they are mere marks.
    for by_line in (False, True)[reading.looks_like_json(held[:4096]) :]:
        opening = held[: _row_end(held, min(_OPENING_BYTES, PIECE_BYTES // 2), by_line)]
        if can_cut and (found := _surround(file, opening, by_line)):
            break
    if found is None:
        if can_seek:
            yield whole
        else:
            yield _Held(**vars(whole), content=held + source.rest(stream, file.name))
        return
    (file, surround), opening_rows = found, len(_row_ends(opening, by_line))
    start = skipped = 0
    while held:
        is_last = len(held) < 2 * PIECE_BYTES
        lines = held[: len(held) if is_last else _row_end(held, PIECE_BYTES, by_line)]
        own = surround if start else surround._replace(opening=b"", first_row=0)
        yield _Lines(
            **vars(file),
            surround=own._replace(closing=b"", closing_cells=()) if is_last else own,
            lines=lines,
            place=slice(start, start + len(lines)) if can_seek else None,
            skipped=skipped - opening_rows if start else 0,
            notices=notices,
        )
        start, skipped = start + len(lines), skipped + len(_row_ends(lines, by_line))
        held = held[len(lines) :] + stream.read(len(lines))
        file, notices = _with_encoding(file, held)


def _has_plain_lines(start: bytes, options: ReadOptions) -> bool:
    """Whether a line feed byte always ends a line of the table."""
    is_shifted = "2022" in str(options.encoding) or SHIFT.search(start)
    is_binary = b"\0" in start[:4096] or start.startswith(source.PACKED_STARTS)
    return not (is_shifted or is_binary or dialects.is_arff(start))


def _with_encoding(file: Piece, held: bytes) -> tuple[Piece, list[Notice]]:
    """The first bytes that are not ASCII settle the encoding for the rest of the file."""
    if file.options.encoding or held.isascii():
        return file, []
    whole_lines = held[: held.rfind(b"\n") + 1] if len(held) == 2 * PIECE_BYTES else held
    encoding, notices = find_encoding(whole_lines, file.name, file.expect)
    return replace(file, options=replace(file.options, encoding=encoding)), notices


def _surround(file: Piece, opening: bytes, by_line: bool) -> tuple[Piece, _Surround] | None:
    """None unless each row has lines of its own."""
    if not opening.endswith(b"\n"):
        return None
    if reading.looks_like_json(opening) and not opening.partition(b"\n")[0].rstrip().endswith(b"}"):
        return None
    last_rows = map(slice, (ends := _row_ends(opening, by_line)[-20:]), ends[1:])
    closing = max((opening[row] for row in last_rows), key=len, default=b"")
    once, twice = file.parse(opening + closing), file.parse(opening + 2 * closing)
    if len(twice) != len(once) + 1 or once.cells.row(-1) != twice.cells.row(-1):
        return None
    if once.cells.width > 1:
        file = replace(file, options=replace(file.options, separator=once.separator))
    return file, _Surround(opening, int(_row_numbers(once)[-1]), closing, once.cells.row(-1))


def _row_end(content: bytes, least: int, by_line: bool) -> int:
    """Just past the first line end from `least` on that no quotes enclose."""
    quotes = counted = 0
    while (end := content.find(b"\n", max(least, counted)) + 1) > 0:
        quotes, counted = quotes + content.count(b'"', counted, end), end
        if by_line or quotes % 2 == 0:
            return end
        if end - least > _LONGEST_ROW:  # no cell is so long: the quote was a mark, as in 5" disk
            break
    return content.find(b"\n", least) + 1 or len(content)


def _row_ends(lines: bytes, by_line: bool) -> Any:
    data = np.frombuffer(lines, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    if by_line or b'"' not in lines:
        return ends + 1
    return ends[np.searchsorted(np.flatnonzero(data == ord('"')), ends) % 2 == 0] + 1
