"""A log on a Dask cluster: workers read the pieces, and pass each entity's rows to one part."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from operator import getitem
from typing import Any

import polars as pl

from mato.model.events import source
from mato.model.events.source import Gather, Parse, Source, by_entity
from mato.table.options import ReadOptions
from mato.table.reading import aligned, require_rows
from mato.table.table import Table
from mato.workflow.distributed import pieces
from mato.workflow.distributed.cluster import Cluster

_MOST_PARTS = 256  # a shuffle makes a task for each piece and part


class ClusterSource(Source):
    def __init__(self, data: Any, cluster: Cluster) -> None:
        super().__init__(data)
        self.cluster = cluster

    def open(self, reading: ReadOptions, expect: Sequence[str]) -> None:
        self._pieces, self.name, self.paths = pieces.cut(self.cluster, self.data, reading, expect)
        self.first = next(self.tables()).take(slice(1))

    def tables(self) -> Iterator[Table]:
        is_empty = True
        for piece in self._pieces:
            if len(table := self.cluster.run(pieces.read_piece, piece)):
                is_empty = False
                yield table
        if is_empty:
            require_rows(table)

    def load(self, parse: Parse, gather: Gather) -> list[Any]:
        cluster = self.cluster
        parsed = cluster.map(_parsed, self._pieces, shared=(parse, self.first))
        sizes, found = zip(*map(cluster.result, cluster.map(_findings, parsed)), strict=True)
        count = min(sum(sizes) // source.ROWS_A_PART + 1, _MOST_PARTS)
        split = cluster.map(_split, parsed, shared=(count,))
        shares = [cluster.map(getitem, split, shared=(index,)) for index in range(count)]
        self._parts = cluster.map(_gathered, shares, shared=(gather,))
        return [each for each in found if each]

    def map[Result](self, task: Callable[[pl.DataFrame], Result]) -> list[Result]:
        results = self.cluster.map(_applied, self._parts, shared=(task,))
        return list(map(self.cluster.result, results))


def _parsed(piece: Any, parse: Parse, first: Table) -> tuple[pl.DataFrame, Any]:
    table = pieces.read_piece(piece)
    if not len(table):
        return parse(first)[0].clear(), None
    return parse(replace(table, cells=aligned(table, first)))


def _findings(parsed: tuple[pl.DataFrame, Any]) -> tuple[int, Any]:
    return len(parsed[0]), parsed[1]


def _split(parsed: tuple[pl.DataFrame, Any], count: int) -> list[pl.DataFrame]:
    return by_entity(parsed[0], count)


def _gathered(shares: list[pl.DataFrame], gather: Gather) -> pl.DataFrame:
    return gather(pl.concat(shares, how="vertical_relaxed"))


def _applied(part: pl.DataFrame, task: Callable[[pl.DataFrame], Any]) -> Any:
    return task(part)
