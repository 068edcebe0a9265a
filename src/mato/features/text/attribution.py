"""Gather what n-grams contributed onto the words that a reader would recognise."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import groupby

from mato.features.text.characters import LETTER, SPACE, SYMBOL, UNSPACED, fold, kind_of
from mato.features.text.grams import Grams

_NOBODY = -1

# These are matched against `_letter` of each character: w for a spaced script, k for katakana,
# u for kanji and the like, ' for punctuation within words, s for a symbol, and hiragana as it is.
_PARTICLE = (
    "から|まで|より|[にでとへ][はもの]|[はにのもへやを]"
    "|が(?![らりるれろっ])|で(?![すしきあ])|と(?![しす])"  # but not in 値上がり, です or 見落とし
)
_ENDING = "(?:(?![おご]u|を)[ぁ-ゖ]){0,16}を?"  # an honorific begins the next word
_COMPOUND = "(?:u[きちりしみけえれめいびげせ](?=u))?"  # as in 引き落とし
_NOUN = "w+(?:'w+)*(?:k++|u){0,10}|(?=[uk]{2})(?:k++|u){1,10}"
# A phrase is a noun and its particle; or a stem, and the hiragana that inflect it; or hiragana
# alone; or a run of symbols.
_PHRASE = re.compile(
    f"(?:[おご](?=u))?(?:(?:{_NOUN})(?:{_PARTICLE}|{_ENDING})|{_COMPOUND}(?:k++|u){{1,10}}{_ENDING})"
    f"|を|[ぁ-ゖ]{_ENDING}|[s']+"
)
_PARTS = re.compile("(.*[^ぁ-ゖ])?([ぁ-ゖ]*)", re.DOTALL)
_NEGATIVE = re.compile("な[いくかけ]|ません|ず$")
_AUXILIARY = re.compile("[しすさ]|で[すしあ]|だ|[なに]$")  # する, です and the like


def headword(phrase: str) -> tuple[str, str]:
    """What the forms of one word have in common, and the phrase without a particle or auxiliary.

    >>> [headword(each)[1] for each in ("ページが", "増加している", "改善していない")]
    ['ページ', '増加', '改善していない']
    >>> headword("増えている")[0] == headword("増えてきた")[0] != headword("増えない")[0]
    True

    A scrap of hiragana is no word, and gives two empty strings.
    """
    parts = _PARTS.fullmatch(phrase := phrase.casefold())
    assert parts
    stem, ending = parts[1] or "", parts[2]
    if not stem:
        word = ending.removesuffix("を")
        return (word, word) if len(word) > 2 and not re.fullmatch(_PARTICLE, word) else ("", "")
    if _NEGATIVE.search(ending):
        return f"{stem} ない", phrase
    is_noun = all(_letter(each) in "ukw" for each in stem[-2:]) and len(stem) > 1
    if re.fullmatch(_PARTICLE, ending) or (is_noun and _AUXILIARY.match(ending)):
        return stem, stem
    return stem, re.sub("(?<=.[ぁ-ゖ])[をのがは]$", "", phrase)


def gather(
    text: str, grams: Grams, terms: list[str], contributions: list[float]
) -> list[tuple[str, float]]:
    """Spread each term's contribution evenly over the characters where it occurs.

    Symbols take a share only of terms that touch no word. The shares sum to the whole.

    >>> gather("Cancel it", Grams(characters=(4, 4)), ["ance", "ncel", " it "], [1.0, 2.0, -0.5])
    [('Cancel', 3.0), ('it', -0.5)]
    """
    layout = _layout(text, grams.normalize, grams.lowercase)
    by_character = grams.has_characters
    shares: dict[int, float] = defaultdict(float)
    for term, contribution in zip(terms, contributions, strict=True):
        if not by_character and _kind(term[0]) == LETTER:
            term = f" {term} "
        for owner, share in layout.owners(term, by_character).items():
            shares[owner] += contribution * share
    named = [(layout.phrases[owner], share) for owner, share in shares.items()]
    return sorted(named, key=lambda pair: -abs(pair[1]))


class _Layout:
    """A text's phrases, and where each term falls among them."""

    def __init__(self, text: str, normalize: bool, lowercase: bool) -> None:
        self.phrases, line, owners = _phrases(text, normalize, lowercase)
        self._is_word = [any(map(str.isalnum, phrase)) for phrase in self.phrases]
        self._characters, self._words = (line, owners), _word_line(line, owners)
        self._found: dict[tuple[str, bool], dict[int, float]] = {}

    def owners(self, term: str, by_character: bool) -> dict[int, float]:
        """The phrases that the term touches, each with its share of the characters."""
        if (found := self._found.get((term, by_character))) is None:
            touched = _touched(term, self._words) if term[0] == term[-1] == " " else []
            touched = touched or _touched(term, self._characters if by_character else self._words)
            touched = [owner for owner in touched if self._is_word[owner]] or touched
            found = {}
            for owner in touched:
                found[owner] = found.get(owner, 0.0) + 1 / len(touched)
            self._found[term, by_character] = found  # only once whole, since threads share it
        return found


# The members of a blend ask about the same text, one after another.
_layout, _kind = lru_cache(maxsize=4)(_Layout), lru_cache(maxsize=1 << 14)(kind_of)


@lru_cache(maxsize=1 << 14)
def _letter(character: str) -> str:
    folded = fold(character)[-1]
    kind = kind_of(folded)
    if kind == UNSPACED:
        return folded if "ぁ" <= folded <= "ゖ" else "k" if "\u3099" <= folded <= "ー" else "u"
    if kind == SYMBOL:
        return "'" if folded in "'’-.," and character != "…" else "s"
    return "w" if kind == LETTER else " "


def _phrases(text: str, normalize: bool, lowercase: bool) -> tuple[list[str], str, list[int]]:
    """The distinct phrases as first typed, the folded text, and each character's phrase."""
    phrases: list[str] = []
    number: dict[str, int] = {}
    line, owners, end = [" "], [_NOBODY], 0
    for match in _PHRASE.finditer("".join(map(_letter, text))):
        if match.start() > end:
            line.append(" ")
            owners.append(_NOBODY)
        typed, end = text[match.start() : match.end()], match.end()
        folded = fold(typed, normalize, lowercase)
        if number.setdefault(folded, len(phrases)) == len(phrases):
            phrases.append(typed)
        line.append(folded)
        owners += [number[folded]] * len(folded)
    return phrases, "".join(line) + " ", [*owners, _NOBODY]


def _word_line(line: str, owners: list[int]) -> tuple[str, list[int]]:
    """The text as word n-grams see it: no symbols, and one space between words."""
    words, word_owners, at = [""], [_NOBODY], 0
    for kind, run in groupby(line, _kind):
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
