"""Choose a vocabulary, and turn rows of tokens into a sparse matrix of weighted counts."""

from typing import Any

import numpy as np
from scipy import sparse

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints, Ints32, sealed
from mato.core.frozen import Frozen
from mato.core.jit import kernel
from mato.features.text.tokens import Tokens


def select(rows: Ints, totals: Ints, least: float, most: float, limit: int | None) -> Ints:
    """The terms found in `least` to `most` rows; of those, the `limit` with the largest totals."""
    kept = np.flatnonzero((rows >= max(least, 1)) & (rows <= most))
    if limit is not None and len(kept) > limit:
        # Not a stable sort, so that ties at the limit fall as scikit-learn's do.
        kept = np.sort(kept[np.argsort(-totals[kept])[:limit]])
    return kept


def inverse_frequency(rows_with_term: Ints, rows: int) -> Floats:
    """idf = 1 + ln((1 + rows) / (1 + rows with the term))"""
    return 1 + np.log((1 + rows) / (1 + rows_with_term))


class Weighting(Frozen, frozen=True, tag="Weighting"):
    """value = tf · idf, where tf is the count, 1 if `binary`, or 1 + ln(count) if `sublinear`."""

    idf: Floats  # one for each feature, or empty for none
    binary: bool = False
    sublinear: bool = False
    norm: int = 0  # each row is divided by its L1 or L2 norm; 0 leaves it

    def matrix(
        self,
        tokens: Tokens,
        feature_of: Ints32,
        width: int,
        dtype: Any,
        form: Any = sparse.csr_array,
    ) -> Any:
        """A CSR array. `feature_of` gives each term's column, in rising order, or -1 for none."""
        parts, feature_of = tokens.spans(1 << 18), sealed(feature_of, np.int32)
        (ids, starts, stops), indptr = tokens.arrays, np.zeros(len(tokens) + 1, np.int64)

        def measure(rows: slice) -> None:
            _count_entries(ids, starts[rows], stops[rows], feature_of, indptr[1:][rows])

        # Measuring first costs a pass, but the matrix is then made once, at its exact size.
        threads.run(measure, parts)
        indptr.cumsum(out=indptr)
        indices, data = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], dtype)
        idf, options = sealed(self.idf, np.float64), (self.binary, self.sublinear, self.norm)

        def fill(rows: slice) -> None:
            pointers = indptr[rows.start : rows.stop + 1]
            entries = slice(pointers[0], pointers[-1])
            values = np.empty(pointers[-1] - pointers[0])
            _count(ids, starts[rows], stops[rows], feature_of, indices[entries], values)
            if len(idf) or any(options):
                _weigh(pointers - pointers[0], indices[entries], values, idf, *options)
            data[entries] = values

        threads.run(fill, parts)
        narrow = indptr.astype(np.int32) if indptr[-1] < 2**31 else indptr
        matrix = form((data, indices, narrow), shape=(len(tokens), width))
        matrix.has_canonical_format = True
        return matrix


@kernel
def _count_entries(ids: Ints32, starts: Ints, stops: Ints, feature_of: Ints32, sizes: Ints) -> None:
    for row in range(len(starts)):
        previous, size = -1, 0
        for i in range(starts[row], stops[row]):
            term = ids[np.uint64(i)]
            size += (term != previous) & (feature_of[np.uint32(term)] >= 0)
            previous = term
        sizes[row] = size


@kernel
def _count(
    ids: Ints32, starts: Ints, stops: Ints, feature_of: Ints32, indices: Ints32, counts: Floats
) -> None:
    """A row's ids are sorted, so a term's count is the length of its run."""
    entry = -1
    for row in range(len(starts)):
        previous, run = -1, 0
        for i in range(starts[row], stops[row]):
            feature = feature_of[np.uint32(ids[np.uint64(i)])]
            if feature >= 0:
                entry += feature != previous
                run = run * (feature == previous) + 1
                indices[np.uint64(entry)], counts[np.uint64(entry)] = feature, run
                previous = feature


@kernel
def _weigh(
    indptr: Ints,
    indices: Ints32,
    values: Array,
    idf: Floats,
    binary: bool,
    sublinear: bool,
    norm: int,
) -> None:
    for row in range(len(indptr) - 1):
        features, own = indices[indptr[row] : indptr[row + 1]], values[indptr[row] :]
        total = 0.0
        for i in range(len(features)):
            value = 1.0 if binary else own[i]
            if sublinear and value > 1:
                value = 1 + np.log(value)
            if len(idf):
                value *= idf[np.uint32(features[i])]
            own[i] = value
            total += value * value if norm == 2 else value
        if norm:
            length = np.sqrt(total) if norm == 2 else total
            for i in range(len(features)):
                own[i] /= length
