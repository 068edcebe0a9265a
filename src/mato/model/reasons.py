"""Put a row's contributions into words: the user's own columns, cells and terms."""

from typing import Any

import numpy as np
import polars as pl

from mato.core.notices import Language, Phrase
from mato.model.contributions import Explanation

REASONS = 3
_LONGEST_CELL = 40
_MOST_TERMS = 40  # of a text: the rest are too slight to change which words tell
_RAISES, _LOWERS = Phrase(" (raises)", "（上げる）"), Phrase(" (lowers)", "（下げる）")
_BLANK = Phrase("(blank)", "（空欄）")


def words_of(found: Explanation, column: str, row: int, text: str) -> list[tuple[str, float]]:
    """The words of a row's text, with what each added to the margin, the greatest first."""
    shares: dict[str, float] = {}
    for step, parts in found.terms:
        if step.column == column:
            first, end = parts.indptr[row : row + 2]
            entries = first + np.argsort(-np.abs(parts.data[first:end]))[:_MOST_TERMS]
            for word, share in step.attribute(text, parts.indices[entries], parts.data[entries]):
                shares[word] = shares.get(word, 0.0) + share
    return sorted(shares.items(), key=lambda pair: -pair[1])


def in_words(found: Explanation, cells: pl.DataFrame, lang: Language) -> list[list[str | None]]:
    """Each row's strongest reasons. `cells` holds the explained columns in order: their cells as
    typed, under the model's names for them."""
    strongest = np.argsort(-np.abs(found.parts), axis=1, kind="stable")[:, :REASONS]
    names = cells.columns
    typed = {int(j): cells[:, int(j)].to_list() for j in np.unique(strongest)}
    reasons = []
    for row, columns in enumerate(strongest.tolist()):
        phrases = [
            _phrase(names[j], typed[j][row], words, part, lang)
            for j in columns
            for words, part in _pieces(found, row, j, names[j], typed[j][row])
            if abs(part) > 1e-9
        ]
        said: list[str | None] = [*phrases[:REASONS]]
        reasons.append(said + [None] * (REASONS - len(said)))
    return reasons


def _pieces(
    found: Explanation, row: int, j: int, column: str, cell: Any
) -> list[tuple[list[str], float]]:
    """A column's part, with the words that pushed the same way if it is a text."""
    part = float(found.parts[row, j])
    words = words_of(found, column, row, str(cell or "")) if found.terms else []
    if found.parts.shape[1] == 1:  # the text is all there is, so its words are the reasons
        by_size = sorted(words, key=lambda pair: -abs(pair[1]))
        return [([word], share) for word, share in by_size] or [([], part)]
    agreeing = [word for word, share in (words if part > 0 else words[::-1]) if share * part > 0]
    return [(agreeing[:3], part)]


def _phrase(column: str, cell: Any, words: list[str], part: float, lang: Language) -> str:
    direction = (_RAISES if part > 0 else _LOWERS).say(lang)
    if words:
        en, ja = ", ".join(f'"{w}"' for w in words), "".join(f"「{w}」" for w in words)
        return f"{column}: {Phrase(en, ja).say(lang)}{direction}"
    return f"{column} = {_shown(cell) or _BLANK.say(lang)}{direction}"


def _shown(cell: Any) -> str:
    """On one short line; empty for a blank."""
    if cell is None or cell != cell:
        return ""
    text = f"{cell:.12g}" if isinstance(cell, float) else " ".join(str(cell).split())
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…"
