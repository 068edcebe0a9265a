"""Fold many texts at once into one buffer, through a table with an entry for each character."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Bytes, Ints
from mato.core.jit import kernel
from mato.features.text.terms import PADDING

SPACE, SYMBOL, LETTER, UNSPACED = 1, 2, 3, 4

# Scripts that put no spaces between words: Thai, Lao, Myanmar, Khmer, kana and the ideographs.
UNSPACED_SCRIPTS = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff"
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
_is_unspaced = re.compile(f"[{UNSPACED_SCRIPTS}]").match
_is_emoji_mark = re.compile("[\u20d0-\u20ff\ufe00-\ufe0f\U000e0100-\U000e01ef]").match
_is_joining_letter = re.compile("[\u1160-\u11ff\U00016d67\U00016d68]").match

# A table entry holds the folded character's UTF-8 in its low 32 bits, then these fields.
_SIZE, _KIND, _IN_CONTEXT = 32, 40, 48


class Characters(NamedTuple):
    """Folded texts, end to end."""

    text: Bytes  # UTF-8, then padding
    offsets: Ints  # character i is text[offsets[i]:offsets[i + 1]]
    kinds: Bytes  # of each character
    indptr: Ints  # row r has the characters indptr[r] to indptr[r + 1]


def fold(text: str, normalize: bool = True, lowercase: bool = True) -> str:
    """NFKC and case folding. Without NFKC, case is merely lowered, as scikit-learn does.

    >>> fold("ＳＴＲＡßＥ ｶﾞｽ①")
    'strasse ガス1'
    """
    if not normalize:
        return text.lower() if lowercase else text
    text = unicodedata.normalize("NFKC", text)
    return unicodedata.normalize("NFKC", text.casefold()) if lowercase else text


def kind_of(character: str) -> int:
    """Marks count as letters, or Hindi and Thai would break at every vowel."""
    if character.isspace():
        return SPACE
    is_mark = unicodedata.category(character)[0] == "M" and not _is_emoji_mark(character)
    if character.isalnum() or character == "_" or is_mark:
        return UNSPACED if _is_unspaced(character) else LETTER
    return SYMBOL


def read(texts: list[str], normalize: bool, lowercase: bool) -> Characters:
    """Fold by table, except the few texts with a character that expands or joins its neighbour."""
    table = _table(normalize, lowercase)
    points, indptr = _code_points(texts)
    unknown, in_context = _scan(points, indptr, table)
    if unknown:
        _learn(table, points, normalize, lowercase)
        _, in_context = _scan(points, indptr, table)
    if in_context.any():
        texts = list(texts)
        for row in np.flatnonzero(in_context).tolist():
            texts[row] = fold(texts[row], normalize, lowercase)
        points, indptr = _code_points(texts)
        if _scan(points, indptr, table)[0]:
            _learn(table, points, normalize, lowercase)
    text, offsets = np.empty(4 * len(points) + PADDING, np.uint8), np.empty(len(points) + 1, int)
    kinds = np.empty(len(points), np.uint8)
    _spell(points, table, text, offsets, kinds)
    return Characters(text, offsets, kinds, indptr)


def _code_points(texts: list[str]) -> tuple[Array, Ints]:
    indptr = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)), out=indptr[1:])
    # A NumPy string is already an array of code points.
    return np.array(["".join(texts)]).view(np.uint32)[: indptr[-1]], indptr


@cache
def _table(normalize: bool, lowercase: bool) -> Ints:
    """Zero for a character not met yet: filling in all of Unicode would take a second."""
    return np.zeros(0x110000, np.int64)


def _learn(table: Ints, points: Array, normalize: bool, lowercase: bool) -> None:
    """Into the table in hand: threads that first ask at the same moment each get their own."""
    for point in np.unique(points[table[points] == 0]).tolist():
        character = chr(point)
        folded = fold(character, normalize, lowercase)
        if normalize:
            joins = unicodedata.category(folded[0])[0] == "M" or bool(_is_joining_letter(folded))
        else:
            joins = lowercase and character == "Σ"  # lowered differently at the end of a word
        in_context = joins or len(folded) != 1
        folded = character if in_context else folded
        utf8 = folded.encode(errors="surrogatepass")
        fields = len(utf8) << _SIZE | kind_of(folded) << _KIND | in_context << _IN_CONTEXT
        table[point] = int.from_bytes(utf8, "little") | fields


@kernel
def _scan(points: Array, indptr: Ints, table: Ints) -> tuple[bool, Array]:
    """Whether the table lacks any character, and the rows that it cannot fold."""
    unknown = False
    in_context = np.empty(len(indptr) - 1, np.bool_)
    for row in range(len(in_context)):
        seen = 0
        for i in range(indptr[row], indptr[row + 1]):
            entry = table[points[np.uint64(i)]]
            seen |= entry
            unknown |= entry == 0
        in_context[row] = seen >> _IN_CONTEXT
    return unknown, in_context


@kernel
def _spell(points: Array, table: Ints, text: Bytes, offsets: Ints, kinds: Bytes) -> None:
    at = 0
    for i in range(len(points)):
        entry = table[points[i]]
        offsets[i], kinds[i] = at, entry >> _KIND & 255
        for k in range(4):  # one store, whatever the size: the next character overwrites the rest
            text[np.uint64(at + k)] = entry >> 8 * k & 255
        at += entry >> _SIZE & 255
    offsets[len(points)] = at
