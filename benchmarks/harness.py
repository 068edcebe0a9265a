"""Time mato beside its peers in one run, with quality and memory next to time."""

import argparse
import json
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import mato


@dataclass
class Cell:
    """One job on one input. `runs` maps "mato" and each peer's name to a call."""

    name: str
    runs: dict[str, Callable[[], Any]]
    target: float | None = None  # the fastest peer's time over ours
    quality: Callable[[Any], float] | None = None  # of what a call returns; lower is better
    prepare: Callable[[], Any] | None = None  # called once, before any clock starts
    streams: Callable[[], Any] | None = None  # gives the input, if the job only streams through it


@dataclass
class Run:
    who: str
    seconds: float
    megabytes: float | None  # the rise in the process's peak memory, where Linux tells it
    quality: float | None


@dataclass
class Timing:
    name: str
    ours: Run
    peer: Run
    target: float | None
    read: float | None = None  # the seconds of one plain read of the input

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds

    @property
    def meets_target(self) -> bool:
        """A job that only streams memory cannot be much faster than reading it."""
        return self.ratio >= self.target or self.ours.seconds <= 1.3 * (self.read or 0)

    def row(self) -> str:
        ours, peer, target = self.ours, self.peer, ""
        if self.target is not None:
            target = f"{self.target:.2g}×" + " missed" * (not self.meets_target)
            if self.read and self.ratio < self.target:
                target += f" (a read takes {short(self.read)})"
        quality = "" if ours.quality is None else f"{ours.quality:.5g} / {peer.quality:.5g}"
        memory = "" if ours.megabytes is None else f"{ours.megabytes:,.0f} / {peer.megabytes:,.0f}"
        times = f"{short(ours.seconds)} | {peer.who} {short(peer.seconds)}"
        ratio = f"{self.ratio:.{1 + (self.ratio < 1)}f}×"
        return f"| {self.name} | {times} | {ratio} | {target} | {quality} | {memory} |"


HEADER = (
    "| Job | mato | Fastest peer | Ratio | Target | Loss: mato / peer | MB: mato / peer |\n"
    + "|---" * 7
    + "|"
)


def short(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def both_kinds(name: str, module: str) -> dict[str, Any]:
    """An estimator's class in mato, in scikit-learn and, if it has one, in sklearnex."""
    kinds = {
        "mato": getattr(mato, name),
        "scikit-learn": getattr(import_module(f"sklearn.{module}"), name),
    }
    try:
        with suppress(ImportError, AttributeError):
            kinds["sklearnex"] = type(getattr(import_module(f"sklearnex.{module}"), name)())
    except TypeError as error:  # it passes on a parameter that this scikit-learn has dropped
        print(f"sklearnex's {name} is left out: {error}", file=sys.stderr)
    return kinds


def in_form(X: np.ndarray, form: str) -> Any:
    names = [f"x{j}" for j in range(X.shape[1])]
    if form == "pandas":
        return import_module("pandas").DataFrame(X, columns=names)
    if form == "polars":
        columns = (column.tolist() if X.dtype == object else column.copy() for column in X.T)
        return import_module("polars").DataFrame(dict(zip(names, columns, strict=True)))
    if form == "sparse":
        return import_module("scipy.sparse").csr_matrix(X)
    return X.astype(np.float32) if form == "float32" else X


def read_once(X: Any) -> Callable[[], Any]:
    """A call that reads every stored byte of the input on one thread, and does nothing else."""
    if hasattr(X, "indptr"):
        parts = [X.data, X.indices, X.indptr]
    elif hasattr(X, "get_columns"):
        parts = [column.to_numpy() for column in X.get_columns()]
    else:
        parts = [np.asarray(X).ravel("K")]
    words = [part.view(np.uint32) for part in parts]
    return lambda: [np.bitwise_or.reduce(part) for part in words]


def _peak(reset: bool = False) -> float | None:
    with suppress(OSError):
        if reset:
            Path("/proc/self/clear_refs").write_text("5")
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3
    return None


def run(who: str, cell: Cell, budget: float = 0.2) -> Run:
    """The best of as many calls as fit in the budget. A first call may compile or load code,
    so it never stands alone unless it is long."""
    time.sleep(0.12)  # lets the previous library's idle threads stop spinning
    times: list[float] = []
    rise = None
    patience = 60 if who == "mato" else 3
    while sum(times) < patience if len(times) < 2 else sum(times[1:]) < budget and len(times) < 300:
        result = None  # frees the last result before the clock starts
        before = _peak(reset=True) if len(times) < 2 else None
        start = time.perf_counter()
        result = cell.runs[who]()
        times.append(time.perf_counter() - start)
        rise = rise if before is None else max(0, _peak() - before)
    return Run(who, min(times), rise, float(cell.quality(result)) if cell.quality else None)


def measure(cell: Cell) -> Timing:
    """A shared host speeds up and slows down, so in a quick cell the two sides take two turns."""
    with warnings.catch_warnings(action="ignore"):
        if cell.prepare:
            cell.prepare()
        runs = {who: run(who, cell) for who in cell.runs}
        ours = runs.pop("mato")
        peer = min(runs.values(), key=lambda each: each.seconds)
        for side in (ours, peer) if peer.seconds < 0.5 else ():
            side.seconds = min(side.seconds, run(side.who, replace(cell, quality=None)).seconds)
    read = (
        cell.streams and run("read", Cell(cell.name, {"read": read_once(cell.streams())})).seconds
    )
    return Timing(cell.name, ours, peer, cell.target, read)


def main(cells: Callable[[], Iterable[Cell]]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run the cells whose names hold one of these")
    parser.add_argument("--save", type=Path, help="also put the timings in this JSON file")
    arguments = parser.parse_args()
    path = arguments.save
    saved = (
        {each["name"]: each for each in json.loads(path.read_text())}
        if path and path.exists()
        else {}
    )
    print(HEADER)
    for cell in cells():
        if not arguments.only or any(word in cell.name for word in arguments.only):
            timing = measure(cell)
            print(timing.row(), flush=True)
            saved[cell.name] = asdict(timing)
            if path:
                path.write_text(json.dumps(list(saved.values())))
