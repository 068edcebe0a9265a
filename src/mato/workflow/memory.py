"""Tell, before reading them, that some files will not fit in memory."""

from pathlib import Path
from typing import Any

import polars as pl
import psutil

from mato.core.errors import MatoError
from mato.core.messages import message
from mato.core.process_limits import process_limit
from mato.table.frames import parquet_errors
from mato.table.reading import paths_of
from mato.table.source import PACKED_STARTS

_BYTES_SAMPLED = 1 << 20
# A fit holds at least the cells, their parsed values and one matrix of features: 8 bytes each.
_BYTES_A_CELL = 24
BYTES_TO_INSPECT = 16  # a cell, and no features
_LEAST_EXPANSION = 3  # of a compressed file
_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
_IN_PARTS = message(
    "Add --scheduler local to work through it in parts on this machine, or "
    "--scheduler ADDRESS to use a Dask cluster (mato's extra `dask`)."
)
USE_A_SAMPLE = message("Give a file with a sample of the rows.")


def check_fits(data: Any, advice: str = _IN_PARTS, bytes_a_cell: int = _BYTES_A_CELL) -> None:
    """Refuse files that cannot fit. The estimate is low, so that none that would is refused."""
    paths = [path for path in paths_of(data) if path and path.is_file()]
    if (needed := sum(needed_for(path, bytes_a_cell) for path in paths)) > (most := limit()):
        raise MatoError(
            t"This data needs at least {_size(needed)} of memory, and there is {_size(most)}. "
            t"{advice}"
        )


def needed_for(path: Path, bytes_a_cell: int = _BYTES_A_CELL) -> int:
    """Bytes, from a Parquet file's footer or a text file's first lines; 0 if it is unreadable,
    which the reader will explain."""
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            start = file.read(_BYTES_SAMPLED)
        if start[:4] == b"PAR1":
            with parquet_errors(str(path)):
                scan = pl.scan_parquet(path, glob=False)
                cells = scan.select(pl.len()).collect().item() * len(scan.collect_schema())
            return size + bytes_a_cell * cells
    except OSError, MatoError:
        return 0
    if start.startswith(PACKED_STARTS):
        return size * _LEAST_EXPANSION
    marks = max(start.count(mark) for mark in (b",", b"\t", b";", b"|")) + start.count(b"\n")
    return size + bytes_a_cell * marks * size // max(1, len(start))


def limit() -> int:
    """The machine's memory, or what a container or `ulimit` allows."""
    limits = [psutil.virtual_memory().total, *_cgroup_limits(), process_limit()]
    return min(filter(None, limits))


def _cgroup_limits() -> list[int]:
    """Of this process's control group and of every group above it, in version 2 or 1."""
    files = []
    for line in _text(_OWN_CGROUPS).splitlines():
        _, controllers, group = line.split(":", 2)
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            if not controllers:
                files.append(_CGROUPS / folder / "memory.max")
            elif "memory" in controllers.split(","):
                files.append(_CGROUPS / "memory" / folder / "memory.limit_in_bytes")
    return [int(text) for text in map(_text, files) if text.isdigit()]


def _text(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"
