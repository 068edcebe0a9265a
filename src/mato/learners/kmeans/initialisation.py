"""The initial centres of k-means: k-means++, or random rows."""

from typing import NamedTuple
from uuid import uuid4

import numpy as np

from mato.core.arrays import Floats, Floats32
from mato.core.jit import kernel
from mato.core.matrix import Matrix
from mato.core.rows import Block, Rows
from mato.predictors import nearest
from mato.predictors.nearest import ScaledCentres, ScaledRows, Scaling


def scaled_rows(block: Block, scaling: Scaling) -> ScaledRows:
    """The block's float32 copy, made once. A fit has one scaling, and drops the copy at its end."""
    if "points" not in block.memo:
        block.memo["points"] = ScaledRows.of(block.X, scaling)
    return block.memo["points"]


def clear_memo(block: Block) -> int:
    for name in ("points", "trials", "bounds"):
        block.memo.pop(name, None)
    return 0


def row_of(X: Matrix, row: int) -> Floats:
    values = np.zeros(X.width)
    entries = slice(X.indptr[row], X.indptr[row + 1])
    values[: X.dense_width] = X.dense[row]
    values[X.dense_width + X.indices[entries]] = X.data[entries]
    return values


class TopRows(NamedTuple):
    """The rows with the highest positive scores, highest first."""

    most: int
    rows: list[tuple[float, Floats]]

    @classmethod
    def of(cls, X: Matrix, scores: Floats, most: int) -> TopRows:
        top = np.argpartition(-scores, min(most, len(scores)) - 1)[:most]
        found = [(scores[row], row_of(X, row)) for row in top if scores[row] > 0]
        return cls(most, found).merge(cls(most, []))

    def merge(self, other: TopRows) -> TopRows:
        ordered = sorted(self.rows + other.rows, key=lambda pair: -pair[0])
        return TopRows(self.most, ordered[: self.most])


def random_rows(rows: Rows, count: int, random: np.random.Generator) -> Floats:
    """Different rows, each drawn with a probability in proportion to its weight."""
    drawn = rows.reduce(_weighted_sample, count, int(random.integers(2**63)), merge=TopRows.merge)
    return np.resize([row for _, row in drawn.rows], (count, rows.width))


def _weighted_sample(block: Block, count: int, seed: int) -> TopRows:
    keys = np.random.default_rng([seed, block.start]).exponential(size=len(block.X))
    return TopRows.of(block.X, block.weights / keys, count)


class _Chosen(NamedTuple):
    """The centres so far. Blocks remember their distances to the last one's trial."""

    centres: tuple[Floats, ...] = ()
    trial: str = ""
    best: int = 0


def kmeans_plus_plus(
    rows: Rows, count: int, scaling: Scaling, random: np.random.Generator
) -> Floats:
    """Greedy k-means++: draw a few rows with probability proportional to w·D², where D is the
    distance to the nearest centre so far, and keep the one that lowers Σ w·D² most."""
    starts, weights = np.array(rows.reduce(_start_and_weight)).T
    chosen, masses = _Chosen(), weights
    while len(chosen.centres) < count and masses.any():
        tries = 2 + int(2 * np.log(count)) if chosen.centres else 1
        draws: dict[int, list[float]] = {}
        for start in random.choice(starts, tries, p=masses / masses.sum()):
            draws.setdefault(int(start), []).append(random.random())
        candidates = np.array(rows.reduce(_draw, scaling, chosen, draws))
        trial, targets = uuid4().hex, ScaledCentres.of(candidates, scaling)
        potentials = np.array(rows.reduce(_try_candidates, scaling, chosen, trial, targets))
        best = int(potentials.sum(axis=0).argmin())
        chosen = _Chosen((*chosen.centres, candidates[best]), trial, best)
        masses = potentials[:, best]
    return np.resize(chosen.centres, (count, rows.width))  # repeats, if distinct rows ran out


def _start_and_weight(block: Block) -> list[tuple[int, float]]:
    return [(block.start, block.weights.sum())]


def _closest(block: Block, scaling: Scaling, chosen: _Chosen) -> Floats32:
    """D² for each row."""
    trial, squares = block.memo.get("trials", (None, None))
    if trial == chosen.trial:
        return squares[chosen.best]
    squares = np.empty((len(chosen.centres), len(block.X)), np.float32)
    if chosen.centres:
        targets = ScaledCentres.of(np.array(chosen.centres), scaling)
        nearest.estimate(scaled_rows(block, scaling), targets, squares)
    return squares.min(axis=0, initial=np.inf)


def _draw(
    block: Block, scaling: Scaling, chosen: _Chosen, draws: dict[int, list[float]]
) -> list[Floats]:
    if block.start not in draws:
        return []
    squares = _closest(block, scaling, chosen) if chosen.centres else 1
    running = np.cumsum(block.weights * np.where(block.weights > 0, squares, 0))
    found = np.searchsorted(running, (1 - np.array(draws[block.start])) * running[-1])
    return [row_of(block.X, row) for row in found]


def _try_candidates(
    block: Block, scaling: Scaling, chosen: _Chosen, trial: str, targets: ScaledCentres
) -> list[Floats]:
    squares = np.empty((len(targets.centres), len(block.X)), np.float32)
    nearest.estimate(scaled_rows(block, scaling), targets, squares)
    potentials = _potentials(squares, _closest(block, scaling, chosen), block.weights)
    block.memo["trials"] = trial, squares
    return [potentials]


@kernel(reorder=True)
def _potentials(squares: Floats32, closest: Floats32, weights: Floats) -> Floats:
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
