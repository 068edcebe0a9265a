"""Level codes as 0/1 columns, for the public encoder and for recipes alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from mato.core.arrays import Array, Ints, Ints32, sealed
from mato.core.jit import kernel


def one_hot(codes: Ints32, widths: Sequence[int], dtype: Any) -> Any:
    """A CSR array from codes of shape (columns, rows). A code of −1 leaves its group all 0."""
    starts = np.cumsum([0, *widths])
    rows = codes.shape[1]
    indices = np.empty(codes.size, np.int32)
    indptr = np.zeros(rows + 1, np.int32 if codes.size < 2**31 else np.int64)
    _list_ones(sealed(codes, np.int32), sealed(starts, np.int64), indptr, indices)
    parts = (np.ones(indptr[-1], dtype), indices[: indptr[-1]], indptr)
    matrix = sparse.csr_array(parts, shape=(rows, int(starts[-1])))
    matrix.has_canonical_format = True
    return matrix


@kernel
def _list_ones(codes: Ints32, starts: Ints, indptr: Array, indices: Ints32) -> None:
    count = 0
    for row in range(codes.shape[1]):
        for column in range(len(codes)):
            indices[count] = starts[column] + codes[column, row]
            count += codes[column, row] >= 0
        indptr[row + 1] = count
