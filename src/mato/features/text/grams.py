"""Cut texts into n-grams. Each n-gram is a span of one buffer, so none is ever built."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from mato.core.arrays import Bytes, Flags, Ints, sealed
from mato.core.frozen import Frozen, require
from mato.core.jit import kernel
from mato.features.text import characters
from mato.features.text.characters import LETTER, SPACE, UNSPACED, Characters
from mato.features.text.terms import PADDING, Lexicon, Spans

type Range = tuple[int, int]  # the least and the greatest n
type Splitter = Callable[[str], Sequence[str]]

NONE: Range = (1, 0)
_BLANK = ord(" ")


class Grams(Frozen, frozen=True, eq=True, tag="Grams"):
    """Which n-grams a text is cut into."""

    words: Range = NONE
    characters: Range = NONE
    # Character n-grams in scripts without spaces. With `characters`, this replaces that range for
    # any n-gram with such a character; without it, these stand in for the words of those scripts.
    unspaced: Range = NONE
    across_words: bool = False  # whether character n-grams run over spaces
    shortest_word: int = 1
    normalize: bool = True
    lowercase: bool = True

    @property
    def has_words(self) -> bool:
        return self.words != NONE

    @property
    def has_characters(self) -> bool:
        return self.characters != NONE

    @property
    def longest(self) -> int:
        return max(self.words[1], self.characters[1], self.unspaced[1], 1)

    def check(self) -> None:
        ranges = (self.words, self.characters, self.unspaced)
        require(
            all(n == NONE or 1 <= n[0] <= n[1] <= 32 for n in ranges)
            and 1 <= self.shortest_word <= 32,
            "a text column asks for n-grams of an impossible length",
        )


RICH = Grams(words=(1, 2), characters=(2, 4), unspaced=(1, 3))
LEAN = Grams(words=(1, 2), unspaced=(1, 2))  # an eighth of the entries in English; 60% in Japanese


class Cut(NamedTuple):
    """Terms in rows: row r has the spans indptr[r] to indptr[r + 1]."""

    spans: Spans
    indptr: Ints


def cut(
    texts: list[str], grams: Grams, split: Splitter | None = None, stop: Lexicon | None = None
) -> list[Cut]:
    """The n-grams of each text. `split` replaces folding and the search for words."""
    if split is not None:
        words = _split_by(split, texts)
        return [_word_grams(words, np.zeros(len(words.spans.starts), bool), grams, stop)]
    folded = characters.read(texts, grams.normalize, grams.lowercase)
    cuts = []
    if grams.has_words:
        starts, stops, unspaced, indptr = _find_words(*folded[1:], grams.shortest_word)
        words = Cut(Spans(folded.text, starts, stops), indptr)
        cuts.append(_word_grams(words, unspaced, grams, stop))
    if grams.has_characters:
        cuts.append(_character_grams(folded, grams))
    return cuts


def _split_by(split: Splitter, texts: list[str]) -> Cut:
    rows = [list(split(text)) for text in texts]
    return Cut(Spans.of(list(chain.from_iterable(rows))), np.cumsum([0, *map(len, rows)]))


def _word_grams(words: Cut, unspaced: Flags, grams: Grams, stop: Lexicon | None) -> Cut:
    (text, starts, stops), indptr = words
    if stop is not None:
        kept = np.flatnonzero(stop.find(words.spans) < 0)
        starts, stops, unspaced = starts[kept], stops[kept], unspaced[kept]
        indptr = np.searchsorted(kept, indptr)
    if grams.words == (1, 1) and not grams.has_characters and not unspaced.any():
        return Cut(Spans(text, starts, stops), indptr)
    # Beside character n-grams, words keep a space at each end: " the " is not the "the" in "other".
    margin, tight = (1, NONE) if grams.has_characters else (0, grams.unspaced)
    line, begins, ends, follows = _write_words(sealed(text), starts, stops, unspaced)
    *bounds, indptr = _join(begins, ends, unspaced, follows, indptr, grams.words, tight, margin)
    return Cut(Spans(line, *bounds), indptr)


def _character_grams(folded: Characters, grams: Grams) -> Cut:
    line, offsets, unspaced, pieces, rows = _write_characters(*folded, grams.across_words)
    ranges = grams.characters, grams.unspaced
    starts, stops, indptr = _slide(offsets, unspaced, pieces, *ranges, not grams.across_words)
    return Cut(Spans(line, starts, stops), indptr[rows])


@kernel
def _find_words(
    offsets: Ints, kinds: Bytes, rows: Ints, shortest: int
) -> tuple[Ints, Ints, Flags, Ints]:
    """A word is a run of letters. Each character of an unspaced script stands alone."""
    starts, stops = np.empty(len(kinds) + 1, np.int64), np.empty(len(kinds) + 1, np.int64)
    unspaced, indptr = np.empty(len(kinds) + 1, np.bool_), np.zeros(len(rows), np.int64)
    count = np.uint64(0)
    for row in range(len(rows) - 1):
        letters, end = 0, rows[row + 1]
        for i in range(rows[row], end):
            kind = kinds[np.uint64(i)]
            letters = (letters + 1) * (kind == LETTER)
            goes_on = i + 1 < end and kinds[np.uint64(i + 1)] == LETTER
            # Where a word ends cannot be predicted, so always write, and count only if it did.
            starts[count] = offsets[np.uint64(i + 1 - max(letters, 1))]
            stops[count], unspaced[count] = offsets[np.uint64(i + 1)], kind == UNSPACED
            count += np.uint64((kind == UNSPACED) | ((letters >= shortest) & (not goes_on)))
        indptr[row + 1] = count
    return starts[:count], stops[:count], unspaced[:count], indptr


@kernel
def _write_words(
    text: Bytes, starts: Ints, stops: Ints, unspaced: Flags
) -> tuple[Bytes, Ints, Ints, Flags]:
    """Write the words out with one space between, so that a run of them is a span.

    Unspaced characters that touched still touch. A word `follows` the one before it if an
    n-gram may hold both.
    """
    count = len(starts)
    line = np.empty((stops[count - 1] if count else 0) + count + 1 + PADDING, np.uint8)
    begins, ends = np.empty(count, np.int64), np.empty(count, np.int64)
    follows = np.zeros(count, np.bool_)
    at = 0
    for i in range(count):
        touches = i > 0 and unspaced[i] and unspaced[i - 1] and starts[i] == stops[i - 1]
        follows[i] = touches or (i > 0 and not unspaced[i] and not unspaced[i - 1])
        line[np.uint64(at)] = _BLANK
        at += not touches
        for k in range(stops[i] - starts[i]):
            line[np.uint64(at + k)] = text[np.uint64(starts[i] + k)]
        begins[i] = at
        at += stops[i] - starts[i]
        ends[i] = at
    line[at] = _BLANK
    return line, begins, ends, follows


@kernel
def _join(
    begins: Ints,
    ends: Ints,
    unspaced: Flags,
    follows: Flags,
    rows: Ints,
    spaced: Range,
    tight: Range,
    margin: int,
) -> tuple[Ints, Ints, Ints]:
    """For each word, the n-grams that end with it."""
    room = len(begins) * (max(spaced[1] - spaced[0], tight[1] - tight[0]) + 1)
    starts, stops = np.empty(room, np.int64), np.empty(room, np.int64)
    indptr, count = np.zeros(len(rows), np.int64), np.uint64(0)
    for row in range(len(rows) - 1):
        run = 0
        for i in range(rows[row], rows[row + 1]):
            run = run + 1 if follows[i] else 1
            least, most = tight if unspaced[i] else spaced
            for n in range(least, min(most, run) + 1):
                starts[count] = begins[np.uint64(i + 1 - n)] - margin
                stops[count] = ends[np.uint64(i)] + margin
                count += np.uint64(1)
        indptr[row + 1] = count
    return starts[:count], stops[:count], indptr


@kernel
def _write_characters(
    text: Bytes, offsets: Ints, kinds: Bytes, rows: Ints, across_words: bool
) -> tuple[Bytes, Ints, Flags, Ints, Ints]:
    """Write out the pieces that n-grams stay within: whole texts, or words between two spaces.

    Returns the bytes, each character's offset and script, each piece's first character, and
    each row's first piece. Within a text, a run of white space becomes one space.
    """
    room = 3 * len(kinds) + 1
    line = np.empty(offsets[-1] + room + PADDING, np.uint8)
    places, unspaced = np.zeros(room, np.int64), np.zeros(room, np.bool_)
    pieces, first_piece = np.zeros(len(kinds) + len(rows), np.int64), np.zeros(len(rows), np.int64)
    at = size = piece = 0
    for row in range(len(rows) - 1):
        for i in range(rows[row], rows[row + 1]):
            after_space = i > rows[row] and kinds[i - 1] == SPACE
            before_space = i + 1 < rows[row + 1] and kinds[i + 1] == SPACE
            if kinds[i] == SPACE and (after_space or not across_words):
                continue
            if not across_words and (after_space or i == rows[row]):
                line[at], places[size + 1] = _BLANK, at + 1
                at, size = at + 1, size + 1
            if kinds[i] == SPACE and before_space:
                line[at] = _BLANK
                at += 1
            else:
                for k in range(offsets[i], offsets[i + 1]):
                    line[at] = text[k]
                    at += 1
            unspaced[size], places[size + 1] = kinds[i] == UNSPACED, at
            size += 1
            if not across_words and (before_space or i + 1 == rows[row + 1]):
                line[at], places[size + 1], pieces[piece + 1] = _BLANK, at + 1, size + 1
                at, size, piece = at + 1, size + 1, piece + 1
        if across_words:
            piece += 1
            pieces[piece] = size
        first_piece[row + 1] = piece
    return line, places[: size + 1], unspaced, pieces[: piece + 1], first_piece


@kernel
def _slide(
    offsets: Ints, unspaced: Flags, pieces: Ints, spaced: Range, tight: Range, keep_short: bool
) -> tuple[Ints, Ints, Ints]:
    """Every n-gram of each piece. With `keep_short`, a piece too short for any counts whole."""
    longest = max(spaced[1], tight[1])
    room = len(offsets) * longest
    starts, stops = np.empty(room, np.int64), np.empty(room, np.int64)
    indptr, count = np.zeros(len(pieces), np.int64), np.uint64(0)
    for piece in range(len(pieces) - 1):
        first, end = pieces[piece], pieces[piece + 1]
        for i in range(first, end):
            least, most = spaced
            for n in range(1, min(longest, end - i) + 1):
                if unspaced[np.uint64(i + n - 1)]:
                    least, most = tight
                if n <= most and (n >= least or (keep_short and n == end - first)):
                    starts[count], stops[count] = offsets[np.uint64(i)], offsets[np.uint64(i + n)]
                    count += np.uint64(1)
        indptr[piece + 1] = count
    return starts[:count], stops[:count], indptr
