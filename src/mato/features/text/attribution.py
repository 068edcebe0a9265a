"""Gather what n-grams contributed onto the words that a reader would recognise."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import groupby

from mato.features.text.characters import LETTER, SPACE, SYMBOL, UNSPACED, fold, kind_of
from mato.features.text.grams import Grams

_NOBODY = -1

# Matched against `_letter` of each character. A phrase is a word (w), with any punctuation (')
# inside it; or an unspaced stem (u) and the hiragana (h) that inflect it; or a run of symbols (s).
_PHRASE = re.compile(r"w+(?:'w+)*u{0,10}h{0,6}|u{1,10}h{0,6}|h{1,10}|[s']+")


def gather(
    text: str, grams: Grams, terms: list[str], contributions: list[float]
) -> list[tuple[str, float]]:
    """Spread each term's contribution evenly over the characters where it occurs.

    Symbols take a share only of terms that touch no word. The shares sum to the whole.

    >>> gather("Cancel it", Grams(characters=(4, 4)), ["ance", "ncel", " it "], [1.0, 2.0, -0.5])
    [('Cancel', 3.0), ('it', -0.5)]
    """
    phrases, line, owners = _phrases(text, grams)
    is_word = [any(map(str.isalnum, phrase)) for phrase in phrases]
    lines = [_word_line(line, owners)]
    if grams.has_characters:
        lines.append((line, owners))
    shares: dict[int, float] = defaultdict(float)
    for term, contribution in zip(terms, contributions, strict=True):
        if not grams.has_characters and kind_of(term[0]) == LETTER:
            term = f" {term} "
        touched = _touched(term, lines[0]) if term[0] == term[-1] == " " else []
        touched = touched or _touched(term, lines[-1])
        touched = [owner for owner in touched if is_word[owner]] or touched
        for owner in touched:
            shares[owner] += contribution / len(touched)
    return sorted(((phrases[i], share) for i, share in shares.items()), key=lambda s: -abs(s[1]))


@lru_cache(maxsize=1 << 14)
def _letter(character: str) -> str:
    folded = fold(character)[-1]
    kind = kind_of(folded)
    if kind == UNSPACED:
        return "h" if "ぁ" <= folded <= "ゖ" else "u"
    if kind == SYMBOL:
        return "'" if folded in "'’-.," and character != "…" else "s"
    return "w" if kind == LETTER else " "


def _phrases(text: str, grams: Grams) -> tuple[list[str], str, list[int]]:
    """The distinct phrases as first typed, the folded text, and each character's phrase."""
    phrases: list[str] = []
    number: dict[str, int] = {}
    line, owners, end = [" "], [_NOBODY], 0
    for match in _PHRASE.finditer("".join(map(_letter, text))):
        if match.start() > end:
            line.append(" ")
            owners.append(_NOBODY)
        typed, end = text[match.start() : match.end()], match.end()
        folded = fold(typed, grams.normalize, grams.lowercase)
        if number.setdefault(folded, len(phrases)) == len(phrases):
            phrases.append(typed)
        line.append(folded)
        owners += [number[folded]] * len(folded)
    return phrases, "".join(line) + " ", [*owners, _NOBODY]


def _word_line(line: str, owners: list[int]) -> tuple[str, list[int]]:
    """The text as word n-grams see it: no symbols, and one space between words."""
    words, word_owners, at = [""], [_NOBODY], 0
    for kind, run in groupby(line, kind_of):
        word = "".join(run)
        if kind not in (SPACE, SYMBOL):
            words.append(word)
            word_owners += [*owners[at : at + len(word)], _NOBODY]
        at += len(word)
    return " ".join(words) + " ", word_owners


def _touched(term: str, line: tuple[str, list[int]]) -> list[int]:
    """The phrase of each character of each occurrence."""
    (text, owners), touched = line, []
    at = text.find(term)
    while at >= 0:
        touched += [owner for owner in owners[at : at + len(term)] if owner != _NOBODY]
        at = text.find(term, at + 1)
    return touched
