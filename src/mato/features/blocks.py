"""Put the sparse steps' outputs side by side. SciPy takes longer to make one matrix than a model
takes to score one row, so the arrays are joined here."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from mato.core.arrays import Floats32, Ints, Ints32, sealed
from mato.core.jit import kernel
from mato.features.onehot import list_ones


class Ones(NamedTuple):
    """One-hot features: each row has `height` at its position, or nothing at −1."""

    positions: Ints32
    width: int
    height: float = 1.0


class Entries(NamedTuple):
    """The arrays of a CSR matrix. Single precision even when empty, so that each kernel is
    compiled for one pair of types."""

    indptr: Ints
    indices: Ints32
    data: Floats32
    width: int

    @classmethod
    def of(cls, indptr: Any, indices: Any, data: Any, width: int) -> Entries:
        return cls(
            sealed(indptr, np.int64), sealed(indices, np.int32), sealed(data, np.float32), width
        )


_NO_ENTRIES = Entries.of([0], [], [], 0)


def side_by_side(blocks: Sequence[Any], rows: int) -> Entries:
    """Each block is `Ones` or a SciPy CSR array."""
    if not blocks:
        return Entries(sealed(np.zeros(rows + 1, np.int64)), *_NO_ENTRIES[1:])
    first, *others = parts = list(_entries(blocks))
    if not others:
        return first
    indptr = sum((part.indptr for part in others), first.indptr)
    indices, data = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    ends, width = indptr[:-1].copy(), 0
    for part in parts:
        _append(*part[:3], width, ends, indices, data)
        width += part.width
    return Entries.of(indptr, indices, data, width)


def _entries(blocks: Sequence[Any]) -> Iterator[Entries]:
    """Neighbouring one-hot blocks of one height become one."""
    for height, run in groupby(blocks, lambda block: getattr(block, "height", None)):
        if height is None:
            yield from (Entries.of(b.indptr, b.indices, b.data, b.shape[1]) for b in run)
        else:
            positions, widths, _ = zip(*run, strict=True)
            indptr, indices = list_ones(np.array(positions), widths)
            yield Entries.of(indptr, indices, np.full(len(indices), height, "f"), sum(widths))


@kernel(allocates=False)
def _append(
    indptr: Ints,
    indices: Ints32,
    data: Floats32,
    first: int,
    ends: Ints,
    all_indices: Ints32,
    all_data: Floats32,
) -> None:
    for row in range(len(ends)):
        for entry in range(indptr[row], indptr[row + 1]):
            all_indices[ends[row]], all_data[ends[row]] = first + indices[entry], data[entry]
            ends[row] += 1
