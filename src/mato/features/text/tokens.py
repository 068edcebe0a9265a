"""Texts as rows of term ids. Nothing here learns, so it is done once for all folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from operator import length_hint
from typing import Self

import numpy as np
import polars as pl

from mato.core import threads
from mato.core.arrays import Array, Ints, Ints32, sealed
from mato.core.jit import kernel
from mato.features.text.grams import Grams, Splitter, cut
from mato.features.text.order import alphabetical
from mato.features.text.terms import Lexicon, Terms

type Texts = pl.Series | list[str]
type Numbered = list[tuple[Ints32, Ints]]  # the ids and row pointers of each cut of a chunk

_CHUNK = 1 << 19  # characters in a task, times the n-grams that start at each
_FEW_TEXTS = 64  # Python measures so many sooner than Polars can start


@dataclass(frozen=True)
class Tokens:
    """Some rows of tokenised texts. Taking rows copies no ids.

    A row holds one id for each occurrence, in order. Ids follow the alphabet, so any
    vocabulary drawn from them has an order that owes nothing to other rows.
    """

    grams: Grams
    terms: Terms
    ids: Ints32
    starts: Ints  # row r is ids[starts[r]:stops[r]]
    stops: Ints

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, starts=self.starts[rows], stops=self.stops[rows])

    @property
    def arrays(self) -> tuple[Ints32, Ints, Ints]:
        return sealed(self.ids), sealed(self.starts), sealed(self.stops)

    @property
    def occurrences(self) -> int:
        """An upper bound on the entries of a matrix made from these rows."""
        return int(self.stops.sum() - self.starts.sum())

    def spans(self, size: int) -> list[slice]:
        """Ranges of rows with about this many occurrences each."""
        return _balanced(self.stops - self.starts, size)

    def frequencies(self) -> tuple[Ints, Ints]:
        """For each term: how many rows hold it, and how often it occurs in all."""
        parts = self.spans(max(1 << 18, self.occurrences // min(threads.count(), 4) + 1))

        def count(rows: slice) -> Ints:
            tally, part = np.zeros((len(self.terms), 2), np.int64), self[rows]
            for few in part.spans(1 << 24):
                threads.checkpoint()
                _tally(*part[few].arrays, tally)
            return tally

        total, *others = threads.run(count, parts)
        for other in others:
            total += other
        return total[:, 0], total[:, 1]


def tokenise(
    texts: Texts,
    grams: Grams,
    *,
    known: Terms | None = None,
    split: Splitter | None = None,
    stop: Lexicon | None = None,
) -> Tokens:
    """Cut the texts into n-grams and number them; a null is an empty text.

    With `known`, which must be in alphabetical order, all other terms are left out.

    >>> tokens = tokenise(pl.Series(["to be or not to be"]), Grams(words=(1, 1)))
    >>> tokens.terms.strings(), tokens.ids.tolist()
    (['be', 'not', 'or', 'to'], [0, 0, 1, 2, 3, 3])
    """
    if isinstance(texts, pl.Series) and texts.dtype == pl.String and len(texts) <= _FEW_TEXTS:
        texts = [text or "" for text in texts.to_list()]
    if isinstance(texts, pl.Series):
        texts = texts.cast(pl.String).fill_null("")
        sizes = texts.str.len_chars().to_numpy().astype(np.int64)
    else:
        sizes = np.fromiter(map(length_hint, texts), np.int64, len(texts))
    chunks = _balanced(sizes, _CHUNK // max(2, grams.longest))

    def number(rows: slice, id_of: Callable[..., Ints32]) -> Numbered:
        some = texts[rows].to_list() if isinstance(texts, pl.Series) else texts[rows]
        return [(id_of(spans), indptr) for spans, indptr in cut(some, grams, split, stop)]

    # A splitter holds the GIL, and need not be safe on several threads.
    with threads.limit(1 if split else None):
        if known is None:
            terms, numbered, rank = _number_all(chunks, number)
        else:
            terms, rank, find = known, None, known.lexicon.find
            numbered = threads.run(lambda rows: number(rows, find), chunks)
    return Tokens(grams, terms, *_sorted_rows(numbered, chunks, rank))


def _balanced(sizes: Ints, size: int) -> list[slice]:
    ends = (sizes + 1).cumsum()
    if not len(ends) or ends[-1] <= size:
        return [slice(0, len(sizes))]
    marks = np.linspace(0, ends[-1], -(-ends[-1] // max(1, size)) + 1)
    bounds = np.unique(np.searchsorted(ends, marks, side="right")).tolist()
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def _number_all(
    chunks: list[slice], number: Callable[..., Numbered]
) -> tuple[Terms, list[Numbered], Ints32]:
    """Each chunk numbers its terms in a table that fits the cache; then the tables merge."""

    def alone(rows: slice) -> tuple[Terms, Numbered]:
        own = Lexicon()
        cuts = number(rows, own.add)
        return own.terms(), cuts

    shared, numbered = Lexicon(), []
    for wave in threads.spans(len(chunks), 8 * threads.count()):  # few tables are alive at once
        for own, cuts in threads.run(alone, chunks[wave]):
            shared_id = shared.add(own.spans)
            for ids, _ in cuts:
                _renumber(ids, shared_id)
            numbered.append(cuts)
    terms = shared.terms()
    del shared
    order = alphabetical(terms)
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return terms.take(order), numbered, rank


def _sorted_rows(
    numbered: list[Numbered], chunks: list[slice], rank: Ints32 | None
) -> tuple[Ints32, Ints, Ints]:
    """Sort within all of a chunk's rows at once, as numbers with the row in their high bits."""
    bounds = [0, *accumulate(sum(len(ids) for ids, _ in cuts) for cuts in numbered)]
    ids = np.empty(bounds[-1], np.int32)
    starts, stops = np.zeros((2, chunks[-1].stop), np.int64)

    def place(chunk: int) -> None:
        cuts, numbered[chunk] = numbered[chunk], []  # freed as `ids` fills
        rows, first = chunks[chunk], bounds[chunk]
        keys, count = np.empty(bounds[chunk + 1] - first, np.int64), 0
        sizes = np.zeros(rows.stop - rows.start, np.int64)
        for own, indptr in cuts:
            if rank is not None:
                _renumber(own, rank)
            count += _pack(own, indptr, keys[count:], sizes)
        keys[:count].sort()
        ids[first : first + count] = keys[:count]  # the cast drops the row
        stops[rows] = first + sizes.cumsum()
        starts[rows] = stops[rows] - sizes

    threads.run(place, range(len(chunks)))
    return ids, starts, stops


@kernel
def _renumber(ids: Ints32, new: Ints32) -> None:
    for i in range(len(ids)):
        ids[i] = new[np.uint32(ids[i])]


@kernel
def _pack(ids: Ints32, indptr: Ints, keys: Ints, sizes: Ints) -> int:
    count = 0
    for row in range(len(sizes)):
        before = count
        for i in range(indptr[row], indptr[row + 1]):
            keys[np.uint64(count)] = row << 32 | ids[np.uint64(i)]
            count += ids[np.uint64(i)] >= 0
        sizes[row] += count - before
    return count


@kernel
def _tally(ids: Ints32, starts: Ints, stops: Ints, tally: Ints) -> None:
    for row in range(len(starts)):
        previous = -1
        for i in range(starts[row], stops[row]):
            term = ids[np.uint64(i)]
            tally[np.uint32(term), 0] += term != previous
            tally[np.uint32(term), 1] += 1
            previous = term
