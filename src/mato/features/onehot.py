"""Level codes as 0/1 columns, for the public encoder and for recipes alike."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse

from mato.core.arrays import Array, Ints, Ints32, sealed
from mato.core.jit import kernel


def one_hot(codes: Ints32, widths: Sequence[int], dtype: Any) -> Any:
    """A CSR array from codes of shape (columns, rows). A code of −1 leaves its group all 0."""
    indptr, indices = list_ones(codes, widths)
    parts = (np.ones(len(indices), dtype), indices, indptr)
    matrix = sparse.csr_array(parts, shape=(codes.shape[1], sum(widths)))
    matrix.has_canonical_format = True
    return matrix


def list_ones(codes: Ints32, widths: Sequence[int]) -> tuple[Array, Ints32]:
    """The row pointers and the indices of that array."""
    starts, indices = [0, *accumulate(widths)], np.empty(codes.size, np.int32)
    indptr = np.zeros(codes.shape[1] + 1, np.int32 if codes.size < 2**31 else np.int64)
    _list_ones(sealed(codes, np.int32), sealed(starts, np.int64), indptr, indices)
    return indptr, indices[: indptr[-1]]


@kernel
def _list_ones(codes: Ints32, starts: Ints, indptr: Array, indices: Ints32) -> None:
    count = 0
    for row in range(codes.shape[1]):
        for column in range(len(codes)):
            indices[count] = starts[column] + codes[column, row]
            count += codes[column, row] >= 0
        indptr[row + 1] = count
