"""Where k-means starts: rows chosen as the first centres."""

from typing import NamedTuple
from uuid import uuid4

import numpy as np

from mato.core.arrays import Floats, Floats32
from mato.core.jit import kernel
from mato.core.matrix import Matrix
from mato.core.rows import Block, Rows
from mato.predictors import nearest
from mato.predictors.nearest import Frame, Points, Targets


def points_of(block: Block, frame: Frame) -> Points:
    """The block's rough copy, made once. A fit has one frame, and drops the copy at its end."""
    if "points" not in block.memo:
        block.memo["points"] = Points.of(block.X, frame)
    return block.memo["points"]


def forget(block: Block) -> int:
    for name in ("points", "trials", "bounds"):
        block.memo.pop(name, None)
    return 0


def row_of(X: Matrix, row: int) -> Floats:
    values = np.zeros(X.width)
    entries = slice(X.indptr[row], X.indptr[row + 1])
    values[: X.dense_width] = X.dense[row]
    values[X.dense_width + X.indices[entries]] = X.data[entries]
    return values


class Ranked(NamedTuple):
    """The rows with the highest positive scores, highest first."""

    most: int
    rows: list[tuple[float, Floats]]

    @classmethod
    def of(cls, X: Matrix, scores: Floats, most: int) -> "Ranked":
        top = np.argpartition(-scores, min(most, len(scores)) - 1)[:most]
        found = [(scores[row], row_of(X, row)) for row in top if scores[row] > 0]
        return cls(most, found).merge(cls(most, []))

    def merge(self, other: "Ranked") -> "Ranked":
        ordered = sorted(self.rows + other.rows, key=lambda pair: -pair[0])
        return Ranked(self.most, ordered[: self.most])


def random_rows(rows: Rows, count: int, random: np.random.Generator) -> Floats:
    """Different rows, each drawn with a chance in proportion to its weight."""
    drawn = rows.reduce(_race, count, int(random.integers(2**63)), merge=Ranked.merge)
    return np.resize([row for _, row in drawn.rows], (count, rows.width))


def _race(block: Block, count: int, seed: int) -> Ranked:
    waits = np.random.default_rng([seed, block.start]).exponential(size=len(block.X))
    return Ranked.of(block.X, block.weights / waits, count)


class _Chosen(NamedTuple):
    """The centres so far. Blocks remember their distances to the last one's trial."""

    centres: tuple[Floats, ...] = ()
    trial: str = ""
    winner: int = 0


def plus_plus(rows: Rows, count: int, frame: Frame, random: np.random.Generator) -> Floats:
    """Greedy k-means++: draw a few rows with chances in proportion to w·D², where D is the
    distance to the nearest centre so far, and keep the one that lowers Σ w·D² most."""
    starts, weights = np.array(rows.reduce(_start_and_weight)).T
    chosen, masses = _Chosen(), weights
    while len(chosen.centres) < count and masses.any():
        tries = 2 + int(2 * np.log(count)) if chosen.centres else 1
        draws: dict[int, list[float]] = {}
        for start in random.choice(starts, tries, p=masses / masses.sum()):
            draws.setdefault(int(start), []).append(random.random())
        candidates = np.array(rows.reduce(_draw, frame, chosen, draws))
        trial, targets = uuid4().hex, Targets.of(candidates, frame)
        potentials = np.array(rows.reduce(_try, frame, chosen, trial, targets))
        winner = int(potentials.sum(axis=0).argmin())
        chosen = _Chosen((*chosen.centres, candidates[winner]), trial, winner)
        masses = potentials[:, winner]
    return np.resize(chosen.centres, (count, rows.width))  # repeats, if distinct rows ran out


def _start_and_weight(block: Block) -> list[tuple[int, float]]:
    return [(block.start, block.weights.sum())]


def _closest(block: Block, frame: Frame, chosen: _Chosen) -> Floats32:
    """D² for each row."""
    trial, squares = block.memo.get("trials", (None, None))
    if trial == chosen.trial:
        return squares[chosen.winner]
    squares = np.empty((len(chosen.centres), len(block.X)), np.float32)
    if chosen.centres:
        targets = Targets.of(np.array(chosen.centres), frame)
        nearest.estimate(points_of(block, frame), targets, squares)
    return squares.min(axis=0, initial=np.inf)


def _draw(
    block: Block, frame: Frame, chosen: _Chosen, draws: dict[int, list[float]]
) -> list[Floats]:
    if block.start not in draws:
        return []
    squares = _closest(block, frame, chosen) if chosen.centres else 1
    running = np.cumsum(block.weights * np.where(block.weights > 0, squares, 0))
    found = np.searchsorted(running, (1 - np.array(draws[block.start])) * running[-1])
    return [row_of(block.X, row) for row in found]


def _try(block: Block, frame: Frame, chosen: _Chosen, trial: str, targets: Targets) -> list[Floats]:
    squares = np.empty((len(targets.centres), len(block.X)), np.float32)
    nearest.estimate(points_of(block, frame), targets, squares)
    potentials = _lower(squares, _closest(block, frame, chosen), block.weights)
    block.memo["trials"] = trial, squares
    return [potentials]


@kernel(reorder=True)
def _lower(squares: Floats32, closest: Floats32, weights: Floats) -> Floats:
    """Turn each candidate's squared distances into the D² that it would leave; sum w·D²."""
    potentials = np.empty(len(squares))
    for c in range(len(squares)):
        total = 0.0
        for row in range(len(closest)):
            least = squares[c, row] if squares[c, row] < closest[row] else closest[row]
            squares[c, row] = least
            total += weights[row] * least if weights[row] > 0 else 0.0
        potentials[c] = total
    return potentials
