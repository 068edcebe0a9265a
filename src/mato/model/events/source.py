"""Where a log's rows are, and where work on them is done: here, in this process."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from mato.core.notices import Notice
from mato.evaluation.identity import draws
from mato.table.options import ReadOptions
from mato.table.pieces import batches
from mato.table.table import Table

ROWS_A_PART = 1_000_000

type Parse = Callable[[Table], tuple[pl.DataFrame, Any]]
type Gather = Callable[[pl.DataFrame], pl.DataFrame]


class Source:
    """A log is held in parts, each with all the rows of its entities, so that the features of one
    part need no other. `workflow/events/distributed.py` does the same on Dask."""

    def __init__(self, data: Any) -> None:
        self.data, self.name, self.paths = data, "", tuple[Path, ...]()
        self.notices: list[Notice] = []

    def open(self, reading: ReadOptions, expect: Sequence[str]) -> None:
        self._later, self._seen = batches(self.data, reading, expect), list[Table]()
        first = next(self.tables())
        self.name, self.paths, self.first = first.name, first.paths, first.take(slice(1))

    def tables(self) -> Iterator[Table]:
        """The pieces of the log, for a look at the first few."""
        yield from list(self._seen)
        for table in self._later:
            self._seen.append(table)
            yield table

    def load(self, parse: Parse, gather: Gather) -> list[Any]:
        """Parse each piece, and gather each part's rows. Returns what else `parse` found."""
        frames, found = map(list, zip(*map(parse, chain(self._seen, self._later)), strict=True))
        self._seen, count = [], sum(map(len, frames)) // ROWS_A_PART + 1
        shares = [by_entity(frames.pop(0), count) for _ in range(len(frames))]
        self.parts = [gather(pl.concat([each.pop() for each in shares])) for _ in range(count)]
        return found

    def map[Result](self, task: Callable[[pl.DataFrame], Result]) -> list[Result]:
        return [task(part) for part in self.parts]


def by_entity(rows: pl.DataFrame, count: int) -> list[pl.DataFrame]:
    part = draws(rows["id"]) * count // 1
    return [rows.filter(part == index) for index in range(count)]
