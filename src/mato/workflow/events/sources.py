"""Open a log in this process, or on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mato.model.events.source import Source
from mato.workflow.distributed.cluster import connect, is_wanted
from mato.workflow.memory import check_fits

_BYTES_A_CELL = 8  # a log is read in pieces, and only its parsed cells are kept


@contextmanager
def opened(data: Any, scheduler: str | None = None, client: Any = None) -> Iterator[Source]:
    if is_wanted(data, scheduler, client):
        from mato.workflow.events.distributed import ClusterSource

        with connect(scheduler, client) as cluster:
            yield ClusterSource(data, cluster)
    else:
        check_fits(data, bytes_a_cell=_BYTES_A_CELL)
        yield Source(data)
