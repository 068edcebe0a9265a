"""For the few steps that need all the rows at once: a shuffled epoch, or the rows' Gram matrix."""

import numpy as np
from scipy import sparse

from mato.core import threads
from mato.core.arrays import Array, Floats, sealed
from mato.core.matrix import Matrix
from mato.core.rows import Block, LocalRows, Rows

_WORTH_SHARING = 1 << 20


class WholeRows(LocalRows):
    """Rows in memory that `gather` need not copy. Few but wide rows still make several blocks."""

    def __init__(self, X: Matrix, y: Array | None = None, weights: Floats | None = None) -> None:
        super().__init__(X, y, weights)
        self.X = X
        if len(self.blocks) == 1 and X.dense.size >= _WORTH_SHARING:
            only, spans = self.blocks[0], threads.spans(len(X), max(64, -(-len(X) // 4)))
            self.blocks = [Block(X[s], only.y[s], only.weights[s], s.start) for s in spans]


def gather(rows: Rows) -> Block:
    """All the rows as one block."""
    blocks = rows.reduce(_listed)
    if len(blocks) == 1:
        return blocks[0]
    if isinstance(rows, WholeRows):
        X = rows.X
    else:
        parts = [block.X for block in blocks]
        entries = sparse.vstack([part.csr() for part in parts]) if parts[0].sparse_width else None
        X = Matrix.beside(np.concatenate([part.dense for part in parts]), entries)
    y = sealed(np.concatenate([block.y for block in blocks]))
    return Block(X, y, sealed(np.concatenate([block.weights for block in blocks])))


def _listed(block: Block) -> list[Block]:
    return [block]
