"""`Rows` whose blocks live on a cluster's workers."""

from collections.abc import Callable
from operator import getitem
from typing import Any

import numpy as np

from mato.core.arrays import Array, Floats, sealed
from mato.core.matrix import Matrix
from mato.core.rows import Block, add, stacked
from mato.workflow.distributed.cluster import Cluster, Future


class HeldBlock(Block):
    """A block that Dask can weigh, so as to spill it to disk in time. Its memo stays behind."""

    @classmethod
    def of(cls, X: Matrix, y: Array, weights: Floats, start: int) -> HeldBlock:
        dense, indptr, indices, data = map(sealed, X.arrays)
        X = Matrix(dense, indptr, indices, data, X.sparse_width)
        return cls(X, sealed(y), sealed(weights), start)

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in (*self.X.arrays, self.y, self.weights))

    def __reduce__(self) -> Any:
        return HeldBlock.of, (self.X, self.y, self.weights, self.start)


class ClusterRows:
    """Each pass sends the arguments out and brings one merged summary back."""

    def __init__(self, cluster: Cluster, blocks: list[Future]) -> None:
        self.cluster, self.blocks = cluster, blocks
        counts, cells, widths, dense_widths, least = zip(*self.reduce(_shape), strict=True)
        self.count: int = sum(counts)
        self.cells: int = sum(cells)
        self.width: int = widths[0]
        self.dense_width: int = dense_widths[0]
        self.least_entry: float = min(least)  # of the sparse block

    def reduce[Partial](
        self,
        summarise: Callable[..., Partial],
        *arguments: Any,
        merge: Callable[[Partial, Partial], Partial] = add,
    ) -> Partial:
        return self.cluster.reduce(summarise, self.blocks, *arguments, merge=merge)

    def bags(self, count: int, share: float, seed: int) -> list[Future]:
        """Blocks that each hold this share of every part's rows, drawn at random. They overlap
        only as far as their shares add up to more than 1."""
        draws = self.cluster.map(_draws, self.blocks, shared=(count, share, seed))
        own = [self.cluster.map(getitem, draws, shared=(bag,)) for bag in range(count)]
        return self.cluster.map(_bag, own)


def _shape(block: Block) -> list[tuple[int, int, int, int, float]]:
    X = block.X
    return [(len(X), X.cells, X.width, X.dense_width, float(X.data.min(initial=1)))]


def _draws(block: Block, count: int, share: float, seed: int) -> list[Block]:
    draws = np.random.default_rng([seed, block.start]).random(len(block.X))
    drawn = [np.flatnonzero((draws - bag / count) % 1 < share) for bag in range(count)]
    return [HeldBlock.of(block.X[rows], block.y[rows], block.weights[rows], 0) for rows in drawn]


def _bag(draws: list[Block]) -> Block:
    whole = stacked(draws)
    return HeldBlock.of(whole.X, whole.y, whole.weights, 0)
