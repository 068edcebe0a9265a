"""The kernel (Gram) matrix K of the training rows, stored or cached within a memory budget."""

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints
from mato.core.jit import kernel
from mato.predictors.kernel_functions import KernelFunction, KernelRows

_TILE_ROWS = 512
_WORTH_MIRRORING = 100  # the cost from which a value is cheaper to copy than to compute
_WORK_WORTH_THREADS = 1 << 24  # multiplications
_EXP_COST = 16  # what the pass after the product costs, in features


class StoredKernelMatrix:
    """Some rows and columns of a K that is all in memory."""

    shrinks_well = True  # whether `subset` saves work

    def __init__(self, values: Array, members: Ints | None = None) -> None:
        self.values = values
        self.members = np.arange(len(values)) if members is None else members

    def subset(self, rows: Ints) -> KernelMatrix:
        """The kernel matrix of only these rows, which are in increasing order."""
        return StoredKernelMatrix(self.values, self.members[rows])

    def block(self, rows: Ints) -> Array:
        """K[rows, rows]"""
        is_all = len(rows) == len(self.values) and (np.diff(rows) == 1).all()
        return self.values if is_all else _gather(self.values, self.members[rows])

    def times(self, moved: Ints, steps: Floats, rows: Ints | None = None) -> Floats:
        """K[rows, moved]·steps. None is all rows."""
        targets = self.members if rows is None else self.members[rows]
        first, count = targets[0], targets[-1] + 1 - targets[0]  # a whole span is read in vectors
        return _combine_rows(self.values, self.members[moved], steps, first, count)[targets - first]


class CachedKernelMatrix:
    """Rows of K computed as they are needed. The newest are cached, where that pays."""

    def __init__(self, function: KernelFunction, points: KernelRows, budget: float) -> None:
        self.function, self.points, self.budget = function, points, budget
        count = len(points)
        capacity = int(min(count, budget / max(1, points.squares.nbytes)))
        # Reading a value back costs about as much as a short product, and most reads may miss.
        self.capacity = capacity if capacity * cost(points) >= 2 * _EXP_COST * count else 0
        self.shrinks_well = self.capacity < count  # else it would throw away a cache of all of K
        self._clear_cache()

    def _clear_cache(self) -> None:
        self.tiles: list[tuple[KernelRows, Array]] = []  # some columns of K, and their cache
        self.slot_of = np.full(len(self.points), -1)
        self.next_slot = 0

    def subset(self, rows: Ints) -> KernelMatrix:
        if self.tiles:
            self._clear_cache()  # the budget passes to the smaller matrix
        return CachedKernelMatrix(self.function, self.points[rows], self.budget)

    def block(self, rows: Ints) -> Array:
        few = self.points[rows]
        if cost(few) > _WORTH_MIRRORING and len(rows) > _TILE_ROWS:
            return full_matrix(self.function, few)
        return self.function.between(few, few)

    def times(self, moved: Ints, steps: Floats, rows: Ints | None = None) -> Floats:
        if rows is not None:
            return self._uncached(moved, steps, _tiles(self.points[rows]))
        if not self.tiles:
            shape, dtype = self.capacity, self.points.squares.dtype
            self.tiles = [(few, np.empty((shape, len(few)), dtype)) for few in _tiles(self.points)]
        if len(moved) > self.capacity:
            return self._uncached(moved, steps, [tile for tile, _ in self.tiles])
        return self._through_cache(moved, steps)

    def _uncached(self, moved: Ints, steps: Floats, tiles: list[KernelRows]) -> Floats:
        sources, group = self.points[moved], np.array([0, len(moved)])

        def total(tile: KernelRows) -> Floats:
            return self.function.sums(sources, steps[:, None], group, tile)[0, 0]

        with threads.limit(self._threads_for(len(moved))):
            return np.concatenate(threads.run(total, tiles))

    def _through_cache(self, moved: Ints, steps: Floats) -> Floats:
        known = self.slot_of[moved] >= 0
        old_slots, old_steps = self.slot_of[moved[known]], steps[known]
        new, new_steps = moved[~known], steps[~known]
        first = self.next_slot if self.next_slot + len(new) <= self.capacity else 0
        self.next_slot = last = first + len(new)
        self.slot_of[(first <= self.slot_of) & (self.slot_of < last)] = -1
        self.slot_of[new] = new_slots = np.arange(first, last)
        sources = self.points[new]

        def total(item: tuple[KernelRows, Array]) -> Floats:
            tile, cache = item
            old = _combine_rows(
                cache, old_slots, old_steps, 0, len(tile)
            )  # before any is overwritten
            self.function.between(sources, tile, cache[first:last])
            return old + _combine_rows(cache, new_slots, new_steps, 0, len(tile))

        with threads.limit(self._threads_for(len(new) + len(old_slots) // 8)):
            return np.concatenate(threads.run(total, self.tiles))

    def _threads_for(self, rows: int) -> int | None:
        return None if rows * len(self.points) * cost(self.points) > _WORK_WORTH_THREADS else 1


KernelMatrix = StoredKernelMatrix | CachedKernelMatrix


def full_matrix(function: KernelFunction, points: KernelRows) -> Array:
    """All of K. It is symmetric, so half is copied."""
    values = np.empty((len(points), len(points)), points.squares.dtype)
    spans = threads.spans(len(points), min(_TILE_ROWS, max(256, len(points) // 8)))
    tiles = [points[rows] for rows in spans]

    def fill(last: int) -> None:
        for other in range(last + 1):
            threads.checkpoint()
            block = function.between(tiles[other], tiles[last])
            values[spans[other], spans[last]] = block
            if other < last:
                values[spans[last], spans[other]] = block.T

    threads.run(fill, reversed(range(len(spans))))
    return values


def cost(points: KernelRows) -> float:
    """Roughly what one kernel value costs, in dense features. A sparse entry counts as four."""
    X = points.X
    return _EXP_COST + X.dense_width + 4 * (X.cells - X.dense.size) / max(1, len(X))


def _tiles(points: KernelRows) -> list[KernelRows]:
    height = _TILE_ROWS * (8 if points.X.sparse_width else 2)
    return [points[rows] for rows in threads.spans(len(points), height)]


@kernel(reorder=True)
def _gather(values: Array, rows: Ints) -> Array:
    block = np.empty((len(rows), len(rows)), values.dtype)
    for i in range(len(rows)):
        source = values[rows[i]]
        for j in range(len(rows)):
            block[i, j] = source[np.uint64(rows[j])]
    return block


@kernel(reorder=True)
def _combine_rows(values: Array, rows: Ints, steps: Floats, first: int, count: int) -> Floats:
    """steps · values[rows, first : first + count]"""
    total = np.zeros(count)
    for i in range(len(rows)):
        source, step = values[rows[i]][first:], steps[i]
        for j in range(count):
            total[j] += step * source[j]
    return total
