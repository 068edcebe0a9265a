"""Which rows are the same: copies within a table, and training rows met again later."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
import polars as pl

from mato.core.arrays import Array, Floats, Ints
from mato.core.frozen import Frozen, require
from mato.table.schema import Levels, Values

_SKETCH = 4096
_NO_ACCIDENT = 10  # so many coincidences in a row happen by chance once in a thousand tables


def hash_texts(texts: Iterable[str | None]) -> Array:
    """CRC-32 of the UTF-8 bytes. Models store it, so no version or processor may change it."""
    return np.fromiter((crc32((text or "").strip().encode()) for text in texts), np.uint64)


def _cell_hashes(values: Values) -> Array:
    if isinstance(values, Levels):
        return hash_texts([*values.keys, None])[values.codes]
    if isinstance(values, pl.Series):
        parts = (values[start : start + 65536].to_list() for start in range(0, len(values), 65536))
        return hash_texts(text for part in parts for text in part)
    return np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)  # one NaN; −0 is 0


def row_hashes(data: Mapping[str, Values]) -> Array:
    hashes = np.zeros(len(next(iter(data.values()))), np.uint64)
    for name in sorted(data):
        hashes ^= _cell_hashes(data[name])
        hashes ^= hashes >> np.uint64(31)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def draws(ids: pl.Series, seed: int = 0) -> Floats:
    """A number from 0 to 1 for each identifier, the same in any batch and on any machine."""
    distinct = ids.unique()
    seeds = np.full(len(distinct), seed, float)
    hashes = row_hashes({"id": distinct.cast(pl.String), "seed": seeds}) >> np.uint64(11)
    return ids.replace_strict(distinct, hashes / 2.0**53, return_dtype=pl.Float64).to_numpy()


def copies(data: Mapping[str, Values], hashes: Array, others: pl.DataFrame | None = None) -> Ints:
    """A number for each row, shared by rows that are copies of one another."""
    return np.unique(copy_keys(data, hashes, others), return_inverse=True)[1]


def copy_keys(
    data: Mapping[str, Values], hashes: Array, others: pl.DataFrame | None = None, first: int = 0
) -> Array:
    """A hash for each row, shared by its copies, here or in another batch of the same table.

    With only a few coarse columns, different people have equal rows by chance. New rows will
    repeat those too, so they are not copies: a model may fairly learn from them. `others`
    holds the cells that are not learned from; where they tell people apart, they decide.
    `first` is how many rows came before this batch.
    """
    rows = _equal_by_chance(data, hashes)
    if not len(rows):
        return hashes
    keys, names = hashes.copy(), None if others is None else _frame_hashes(others)
    if names is not None and len(np.unique(names)) > max(20, len(hashes) / 20):
        keys[rows] += names[rows]
    else:
        keys[rows] += (first + rows + 1).astype(np.uint64)
    return keys


def labelled_copy_keys(
    data: Mapping[str, Values], y: Array, others: pl.DataFrame | None, first: int
) -> Array:
    """As `copy_keys`, where the labels can also show that rows of coarse columns are copies."""
    hashes = row_hashes(data)
    if len(np.unique(hashes)) == len(hashes):
        return hashes
    labels = row_hashes({"": y.astype(np.float64)})
    _, kind, counts = np.unique(hashes + labels, return_inverse=True, return_counts=True)
    times = np.gcd.reduce(counts)
    if times > 1 and len(counts) >= _NO_ACCIDENT:  # the whole table was repeated
        order = np.argsort(kind, kind="stable")
        once, keys = order[::times], np.empty_like(hashes)
        single = {name: values[once] for name, values in data.items()}
        keys[order] = np.repeat(copy_keys(single, hashes[once], None, first), times)
        return keys
    keys = copy_keys(data, hashes, others, first)
    if others is None or (keys == hashes).all() or (names := _frame_hashes(others)) is None:
        return keys
    # If equal rows often differ in their label, but never when their other cells are equal too,
    # then those cells name one record.
    records = len(np.unique(hashes + names))
    agree = len(np.unique(hashes + names + labels)) == records
    if agree and len(counts) - len(np.unique(hashes)) >= _NO_ACCIDENT:
        return np.where(keys == hashes, keys, hashes + names)
    return keys


def _frame_hashes(cells: pl.DataFrame) -> Array | None:
    """Not Polars' `hash_rows`, which may differ between versions and processors."""
    columns: dict[str, Values] = {}
    for column in cells:
        if column.dtype.is_float() or column.dtype.is_temporal():
            columns[column.name] = column.to_physical().cast(pl.Float64).to_numpy()
        elif not (column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary)):
            columns[column.name] = column.cast(pl.String)
    return row_hashes(columns) if columns else None


def _equal_by_chance(data: Mapping[str, Values], hashes: Array) -> Ints:
    """The repeated rows of which independent columns would give at least a tenth as many:
    expected = rows · Π (the share of the column that has this row's value)."""
    rows, (patterns, counts) = len(hashes), np.unique(hashes, return_counts=True)
    if len(patterns) == rows:
        return np.empty(0, np.int64)
    repeated = np.flatnonzero(pl.Series(hashes).is_duplicated().to_numpy())
    count = counts[np.searchsorted(patterns, hashes[repeated])]
    log_expected, all_coarse = np.full(len(repeated), np.log(rows)), True
    for values in data.values():
        cells = _cell_hashes(values)
        distinct, times = np.unique(cells, return_counts=True)
        share = times[np.searchsorted(distinct, cells[repeated])] / rows
        # Sentences and fine measurements seldom meet by chance, even in a column of their own.
        fine = isinstance(values, pl.Series) or (
            isinstance(values, np.ndarray) and np.nansum(values % 1) > 0
        )
        log_expected += np.log(share) * (2 if fine else 1)
        all_coarse &= len(distinct) <= 20
    # Coarse columns that go together make a few rows far commoner than independence would.
    commonplace = all_coarse & (count > max(10, rows / 20))
    return repeated[(log_expected > np.log(count / 10)) | commonplace]


class Fingerprint(Frozen, frozen=True, tag="Fingerprint"):
    """Enough to recognise training rows, and too little to recover one: the smallest hashes."""

    sketch: Ints  # the top 40 bits of each, ascending
    whole: int  # of all rows together, in any order
    repeat_rate: float  # how often a new row would equal a training row anyway

    @classmethod
    def of(cls, hashes: Array) -> Self:
        distinct, counts = np.unique(_short(hashes), return_counts=True)
        return cls(
            distinct[:_SKETCH], _whole(hashes), float(counts[counts > 1].sum() / len(hashes))
        )

    def recognises(self, hashes: Array) -> bool:
        """Whether these are the training rows, or clearly more of them than chance explains."""
        short = _short(hashes)
        judged = short[short <= self.sketch[-1]] if len(self.sketch) == _SKETCH else short
        if _whole(hashes) == self.whole:
            return True
        if len(judged) < 10 or self.repeat_rate > 0.8:
            return False
        beyond = max(0.15, 2 * np.sqrt(self.repeat_rate / len(judged)))
        return bool(np.isin(judged, self.sketch).mean() > min(self.repeat_rate + beyond, 0.9))

    def check(self) -> None:
        require(self.sketch.ndim == 1, "the training rows' fingerprint is malformed")


class Trace(NamedTuple):
    """What a fingerprint needs of some rows, in a form that merges with that of others."""

    sketch: Ints
    counts: Ints  # the rows with each of its hashes
    total: Array  # the sum of all the rows' hashes, in an array so that it wraps round

    @classmethod
    def of(cls, hashes: Array) -> Self:
        distinct, counts = np.unique(_short(hashes), return_counts=True)
        return cls(distinct[:_SKETCH].copy(), counts[:_SKETCH].copy(), hashes.sum(keepdims=True))

    def merge(self, other: Trace) -> Trace:
        distinct, at = np.unique(np.append(self.sketch, other.sketch), return_inverse=True)
        counts = np.bincount(at, np.append(self.counts, other.counts)).astype(np.int64)
        return Trace(distinct[:_SKETCH], counts[:_SKETCH], self.total + other.total)

    def fingerprint(self) -> Fingerprint:
        """The smallest hashes are a fair sample, so their repeats stand for all."""
        repeats = self.counts[self.counts > 1].sum() / self.counts.sum()
        return Fingerprint(self.sketch, _whole(self.total), float(repeats))


def _short(hashes: Array) -> Ints:
    return (hashes >> np.uint64(24)).astype(np.int64)


def _whole(hashes: Array) -> int:
    return int(hashes.sum() >> np.uint64(12))
