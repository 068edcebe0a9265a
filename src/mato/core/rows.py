"""One map-reduce over blocks of rows.

Moments, Gram matrices, gradients, counts and centroid sums are each a kernel on a block and
then a merge. A learner that sees its data only through `Rows.reduce` runs unchanged on one
machine's threads or on a Dask cluster.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from mato.core import threads
from mato.core.arrays import Array, Floats, sealed
from mato.core.errors import MatoError
from mato.core.matrix import Matrix

_MAX_GATHERED_CELLS = 1 << 23  # 64 MB: small enough to bring from Dask workers to one process


@dataclass(frozen=True)
class Block:
    """Some rows, with their targets (int32 class codes, or float64 numbers) and weights."""

    X: Matrix
    y: Array
    weights: Floats
    start: int = 0  # the position of its first row among all rows
    # What a learner keeps for each row between passes. A cluster may lose it at any time, so
    # it only ever saves work that the learner could do again.
    memo: dict[str, Any] = field(default_factory=dict)

    def own(self, values: Array) -> Array:
        """This block's part of an array that has a line for each of all the rows."""
        return values[self.start : self.start + len(self.X)]


def add(left: Any, right: Any) -> Any:
    """Merge numbers and arrays, or tuples of them, by summing."""
    if isinstance(left, tuple):
        return tuple(map(add, left, right))
    return left + right


class Rows(Protocol):
    @property
    def count(self) -> int: ...

    @property
    def width(self) -> int: ...

    @property
    def dense_width(self) -> int: ...

    @property
    def cells(self) -> int: ...

    def reduce[Partial](
        self,
        summarise: Callable[..., Partial],
        *arguments: Any,
        merge: Callable[[Partial, Partial], Partial] = add,
    ) -> Partial:
        """Merge `summarise(block, *arguments)` over all blocks, always in the same order."""


class LocalRows:
    """Rows in memory. The blocks depend on the shape alone, so threads change no result."""

    def __init__(
        self,
        X: Matrix,
        y: Array | None = None,
        weights: Floats | None = None,
        most_blocks: int = 16,
    ) -> None:
        self.count, self.width, self.dense_width = len(X), X.width, X.dense_width
        self.X, self.cells = X, X.cells
        y = np.zeros(len(X)) if y is None else y
        y = sealed(y, np.float64 if y.dtype.kind == "f" else np.int32)
        weights = sealed(np.ones(len(X)) if weights is None else weights, np.float64)
        self.y, self.weights = y, weights
        # A block must be worth a task, and worth far more than merging its result.
        cells = max(1 << 17, 8 * X.width, 1024 * X.cells // max(1, len(X)))
        pieces = min(max(1, X.cells // cells), most_blocks)
        pieces -= pieces % 2 if pieces > 1 else 0
        if pieces == 1 and X.dense.size >= 1 << 20:  # few rows, but wide enough to share
            pieces = min(4, max(1, len(X) // 64))
        spans = threads.spans(len(X), -(-len(X) // pieces))
        self.blocks = [Block(X[rows], y[rows], weights[rows], rows.start) for rows in spans]

    def reduce[Partial](
        self,
        summarise: Callable[..., Partial],
        *arguments: Any,
        merge: Callable[[Partial, Partial], Partial] = add,
    ) -> Partial:
        return reduce(merge, threads.run(lambda block: summarise(block, *arguments), self.blocks))


def gather(rows: Rows) -> Block:
    """All the rows as one block, for the few steps that need them at once: a shuffled epoch,
    or the rows' Gram matrix."""
    if isinstance(rows, LocalRows):
        return Block(rows.X, rows.y, rows.weights)
    if rows.cells > _MAX_GATHERED_CELLS:
        raise MatoError("This method needs all the rows at once, so it cannot run on a cluster.")
    return stacked(rows.reduce(_listed))


def stacked(blocks: list[Block]) -> Block:
    """One block of these blocks' rows."""
    if len(blocks) == 1:
        return blocks[0]
    parts = [block.X for block in blocks]
    entries = sparse.vstack([part.csr() for part in parts])
    X = Matrix.beside(np.concatenate([part.dense for part in parts]), entries)
    y = sealed(np.concatenate([block.y for block in blocks]))
    return Block(X, y, sealed(np.concatenate([block.weights for block in blocks])))


def _listed(block: Block) -> list[Block]:
    return [block]
