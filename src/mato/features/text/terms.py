"""Number the distinct terms with a hash table. A term is a run of bytes, never a Python string."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mato.core.arrays import Array, Bytes, Ints, Ints32, sealed
from mato.core.frozen import Frozen, require
from mato.core.jit import kernel, subroutine

PADDING = 8  # spare bytes end every buffer, so that a term can be read eight bytes at a time

_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


class Spans(NamedTuple):
    """Terms where they lie, perhaps overlapping: term i is `text[starts[i]:stops[i]]`."""

    text: Bytes
    starts: Ints
    stops: Ints

    @classmethod
    def of(cls, strings: Sequence[str]) -> Self:
        encoded = [string.encode(errors="surrogatepass") for string in strings]
        sizes = np.fromiter(map(len, encoded), np.int64, len(encoded))
        stops = sizes.cumsum()
        text = np.frombuffer(b"".join(encoded) + bytes(PADDING), np.uint8)
        return cls(text, stops - sizes, stops)

    @property
    def arrays(self) -> tuple[Bytes, Ints, Ints]:
        return sealed(self.text), sealed(self.starts), sealed(self.stops)


class Terms(Frozen, frozen=True, tag="Terms"):
    """Distinct terms, end to end: term i is the UTF-8 in `text[offsets[i]:offsets[i + 1]]`."""

    text: Bytes
    offsets: Ints

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def spans(self) -> Spans:
        return Spans(self.text, self.offsets[:-1], self.offsets[1:])

    def take(self, chosen: Array) -> Terms:
        starts, offsets = self.offsets[chosen], np.zeros(len(chosen) + 1, np.int64)
        np.cumsum(self.offsets[chosen + 1] - starts, out=offsets[1:])
        text = np.zeros(offsets[-1] + PADDING, np.uint8)
        _gather(sealed(self.text), starts, offsets, text)
        return Terms(text, offsets)

    def strings(self, chosen: Array | slice = slice(None)) -> list[str]:
        text, (_, starts, stops) = self.text.data, self.spans
        bounds = zip(starts[chosen].tolist(), stops[chosen].tolist(), strict=True)
        return [str(text[start:stop], "utf-8", "replace") for start, stop in bounds]

    @cached_property
    def lexicon(self) -> Lexicon:
        lexicon = Lexicon(len(self))
        lexicon.add(self.spans)
        return lexicon

    def check(self) -> None:
        offsets = self.offsets
        require(
            self.text.ndim == offsets.ndim == 1
            and len(offsets) > 0
            and offsets[0] == 0
            and (offsets[:-1] <= offsets[1:]).all()
            and offsets[-1] == len(self.text) - PADDING,
            "a vocabulary's terms do not fit its text",
        )


class Lexicon:
    """Gives terms the ids 0, 1, 2… as it first meets them. Open addressing, at most half full.

    A slot holds a key and an id. The key of a term under eight bytes is the term itself. That
    of a longer one is a hash, and a match is confirmed byte by byte, so no terms ever merge.
    """

    def __init__(self, room: int = 1 << 12) -> None:
        room = 1 << room.bit_length()
        self._count = 0
        self._slots = np.zeros((2 * room, 2), np.uint64)
        self._offsets = np.zeros(room + 1, np.int64)
        self._text = np.zeros(8 * room + PADDING, np.uint8)

    def add(self, spans: Spans) -> Ints32:
        """The id of each term, new ones included."""
        ids, done = np.empty(len(spans.starts), np.int32), 0
        while True:
            done = self._look_up(spans, ids, done, adding=True)
            if done == len(ids):
                return ids
            self._grow()

    def find(self, spans: Spans) -> Ints32:
        """The id of each term, or -1. Several threads may do this at once."""
        ids = np.empty(len(spans.starts), np.int32)
        self._look_up(spans, ids, 0, adding=False)
        return ids

    def terms(self) -> Terms:
        offsets = self._offsets[: self._count + 1]
        return Terms(self._text[: offsets[-1] + PADDING], offsets)

    def _look_up(self, spans: Spans, ids: Ints32, done: int, adding: bool) -> int:
        table = self._slots, self._text, self._offsets
        done, self._count = _intern(*spans.arrays, *table, self._count, ids, done, adding)
        return done

    def _grow(self) -> None:
        if self._count < len(self._offsets) - 1:
            self._text = np.concatenate([self._text, np.zeros_like(self._text)])
            return
        self._offsets = np.concatenate([self._offsets, np.zeros(self._count, np.int64)])
        old, self._slots = self._slots, np.zeros((2 * len(self._slots), 2), np.uint64)
        _move(old, self._slots)


@subroutine
def _eight(text: Bytes, at: int, size: int) -> np.uint64:
    """Up to eight bytes as one number. The compiler makes the loop a single load."""
    number = np.uint64(0)
    for k in range(8):
        number |= np.uint64(text[np.uint64(at + k)]) << np.uint64(8 * k)
    return number if size >= 8 else number & np.uint64((1 << 8 * size) - 1)


@kernel
def _mix(number: np.uint64) -> np.uint64:
    number = (number ^ number >> np.uint64(32)) * _SCATTER
    return number ^ number >> np.uint64(32)


@kernel
def _intern(
    text: Bytes,
    starts: Ints,
    stops: Ints,
    slots: Array,
    known: Bytes,
    offsets: Ints,
    count: int,
    ids: Ints32,
    done: int,
    adding: bool,
) -> tuple[int, int]:
    """Fill `ids[done:]` until there is no room. Returns how far it got, and the count of terms."""
    mask = np.uint64(len(slots) - 1)
    for i in range(done, len(ids)):
        start, size = starts[i], stops[i] - starts[i]
        key = _eight(text, start, size)
        if size < 8:
            key |= np.uint64(size + 1) << np.uint64(56)  # never 0, which marks a free slot
        else:
            for k in range(8, size, 8):
                key = _mix(key) ^ _eight(text, start + k, size - k)
            key = _mix(key) | np.uint64(1) << np.uint64(63)
        slot, found = _mix(key) & mask, -1
        while slots[slot, 0]:
            if slots[slot, 0] == key:
                term = int(np.int64(slots[slot, 1]))
                same = True
                if size >= 8:
                    at, k = offsets[term], 0
                    same = offsets[term + 1] - at == size
                    while same and k < size:
                        same = _eight(text, start + k, size - k) == _eight(known, at + k, size - k)
                        k += 8
                if same:
                    found = term
                    break
            slot = (slot + np.uint64(1)) & mask
        if found < 0 and adding:
            end = offsets[count]
            if count == len(offsets) - 1 or end + size + PADDING > len(known):
                return i, count
            for k in range(size):
                known[np.uint64(end + k)] = text[np.uint64(start + k)]
            slots[slot, 0], slots[slot, 1], offsets[count + 1] = key, count, end + size
            found, count = count, count + 1
        ids[i] = found
    return len(ids), count


@kernel
def _move(old: Array, slots: Array) -> None:
    mask = np.uint64(len(slots) - 1)
    for i in range(len(old)):
        if old[i, 0]:
            slot = _mix(old[i, 0]) & mask
            while slots[slot, 0]:
                slot = (slot + np.uint64(1)) & mask
            slots[slot, 0], slots[slot, 1] = old[i, 0], old[i, 1]


@kernel
def _gather(source: Bytes, starts: Ints, offsets: Ints, text: Bytes) -> None:
    for i in range(len(starts)):
        for k in range(offsets[i + 1] - offsets[i]):
            text[np.uint64(offsets[i] + k)] = source[np.uint64(starts[i] + k)]
