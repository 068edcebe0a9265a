"""The input as pieces that a worker can read one at a time."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

from mato.core.arrays import Ints
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.table import frames, pieces
from mato.table.options import ReadOptions
from mato.table.pieces import Piece
from mato.table.reading import paths_of
from mato.table.table import Table
from mato.workflow.distributed.cluster import Cluster, Future, is_dask_frame


class Pieces(NamedTuple):
    items: list[Any]  # for `read_piece`
    name: str
    paths: tuple[Path, ...]


def cut(cluster: Cluster, data: Any, options: ReadOptions, expect: Sequence[str]) -> Pieces:
    if is_dask_frame(data):
        partitions: list[Future] = cluster.client.compute(data.to_delayed())
        names = [f"partition {number}" for number in range(len(partitions))]
        return Pieces(cluster.map(_named, partitions, names, shared=(options,)), "the table", ())
    given = paths_of(data)
    if not given or None in given:
        raise MatoError(
            "On a cluster the data must be files that every worker can read, or a Dask DataFrame; "
            "not standard input or a table in this process's memory."
        )
    paths = tuple(path for path in given if path)
    files = [Piece(path.absolute(), str(path), options, expect) for path in paths]
    name = message(t"{paths[0]} and {len(paths) - 1} more") if paths[1:] else str(paths[0])
    return Pieces(cluster.reduce(_cut_file, files), name, paths)


def _cut_file(file: Piece) -> list[Piece]:
    if not (file.path and file.path.is_file()):
        raise MatoError(t"A worker cannot find {file.path}. Each needs the files at the same path.")
    with file.path.open("rb") as stream:
        if stream.read(2) == b"\x1f\x8b":  # no reader can start in the middle of a gzip file
            return [file]
    return [piece.by_reference() for piece in pieces.cut(file)]


def _named(frame: Any, name: str, options: ReadOptions) -> tuple[Any, str, ReadOptions]:
    return frame, name, options


def read_piece(piece: Any) -> Table:
    """A piece of a file, or a partition of a Dask DataFrame."""
    if isinstance(piece, Piece):
        return piece.read()
    frame, name, options = piece
    return replace(frames.from_frame(frame), name=name, options=options, convert=None)


def occupied(items: Sequence[Any], counts: Ints) -> tuple[list[Any], list[int]]:
    """The pieces or parts that have rows, and the place of each one's first row among all rows."""
    return list(compress(items, counts)), (counts.cumsum() - counts)[counts > 0].tolist()
