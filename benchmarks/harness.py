"""Time mato beside its peers in one run, with quality next to time."""

import argparse
import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any


@dataclass
class Cell:
    """One job on one input. `runs` maps "mato" and each peer's name to a call."""

    name: str
    runs: dict[str, Callable[[], Any]]
    target: float | None = None  # the fastest peer's time over ours
    quality: Callable[[Any], float] | None = None  # of what a call returns; lower is better


@dataclass
class Timing:
    name: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float | None
    quality: float | None
    peer_quality: float | None

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    def row(self) -> str:
        target = "" if self.target is None else f"{self.target:g}×"
        if self.target is not None and self.ratio < self.target:
            target += " missed"
        quality = "" if self.quality is None else f"{self.quality:.5g} / {self.peer_quality:.5g}"
        times = f"{_short(self.seconds)} | {self.peer} {_short(self.peer_seconds)}"
        return f"| {self.name} | {times} | {self.ratio:.1f}× | {target} | {quality} |"


HEADER = "| Job | mato | Fastest peer | Ratio | Target | Loss: mato / peer |\n" + "|---" * 6 + "|"


def _short(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def best_time(call: Callable[[], Any], budget: float, least: int) -> tuple[float, Any]:
    """The best of as many calls as fit in the budget."""
    time.sleep(0.15)  # lets the previous library's idle threads stop spinning
    times: list[float] = []
    while len(times) < least or (sum(times) < budget and len(times) < 500):
        result = None  # frees the last result before the clock starts
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def measure(cell: Cell, budget: float = 0.7) -> Timing:
    seconds, quality = {}, {}
    for name, call in cell.runs.items():
        with warnings.catch_warnings(action="ignore"):
            # Our first call may compile or load kernels, so it never stands alone.
            seconds[name], result = best_time(call, budget, least=2 if name == "mato" else 1)
            quality[name] = cell.quality(result) if cell.quality else None
    peer = min((name for name in seconds if name != "mato"), key=seconds.__getitem__)
    return Timing(
        cell.name, seconds["mato"], peer, seconds[peer], cell.target, quality["mato"], quality[peer]
    )


def main(cells: Callable[[], Iterable[Cell]]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run the cells whose names hold one of these")
    only = parser.parse_args().only
    print(HEADER)
    for cell in cells():
        if not only or any(word in cell.name for word in only):
            print(measure(cell).row(), flush=True)
