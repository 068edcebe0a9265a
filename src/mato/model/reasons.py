"""Put a row's contributions into words: the user's own columns, cells and terms."""

from typing import Any

import numpy as np
import polars as pl

from mato.core.arrays import Floats, Ints32
from mato.core.notices import Language, Phrase
from mato.model.contributions import Explanation
from mato.model.head import Head
from mato.stats.links import sigmoid

REASONS = 3
_LONGEST_CELL = 40
_SMALL_STEP = 1e-6  # of the margin: over a shorter one, the slope would be rounding error
_SUREST = 1e-15  # keeps the log odds finite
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


def size_of_margin(head: Head, found: Explanation, margins: Floats, classes: Ints32) -> Floats:
    """For each row, what one unit of margin is worth, in points of probability or in the target's
    units. This is the slope of the link between the base and the row's own margin, so the sizes
    of all its contributions add up to the distance between those two predictions."""
    step = found.parts.sum(axis=1)
    step = np.where(np.abs(step) < _SMALL_STEP, _SMALL_STEP, step)
    if not head.labels:
        if head.link == "identity":
            return np.ones(len(step))
        return (head.numbers(margins) - head.numbers(margins - step[:, None])) / step
    own = head.probabilities(margins)[np.arange(len(step)), classes].clip(_SUREST, 1 - _SUREST)
    log_odds = np.log(own / (1 - own))
    slope = (sigmoid(log_odds) - sigmoid(log_odds - step)) / step
    # Large contributions that cancel would otherwise each claim over 100 points.
    return 100 * np.minimum(slope, 1 / np.abs(found.parts).max(axis=1, initial=1))


def in_words(
    found: Explanation, cells: pl.DataFrame, lang: Language
) -> tuple[list[list[str | None]], Floats]:
    """Each row's strongest reasons, and what each adds to its margin. `cells` holds the explained
    columns in order: their cells as typed, under the model's names for them."""
    strongest = np.argsort(-np.abs(found.parts), axis=1, kind="stable")[:, :REASONS]
    names = cells.columns
    typed = {int(j): cells[:, int(j)].to_list() for j in np.unique(strongest)}
    reasons: list[list[str | None]] = [[None] * REASONS for _ in strongest]
    parts = np.full((len(strongest), REASONS), np.nan)
    for row, columns in enumerate(strongest.tolist()):
        pieces = [
            (j, words, part)
            for j in columns
            for words, part in _pieces(found, row, j, names[j], typed[j][row])
            if abs(part) > 1e-9
        ]
        for n, (j, words, part) in enumerate(pieces[:REASONS]):
            reasons[row][n] = _phrase(names[j], typed[j][row], words, part, lang)
            parts[row, n] = part
    return reasons, parts


def as_columns(said: list[list[str | None]], sizes: Floats) -> pl.DataFrame:
    """`reason_1` to `reason_3`, and then `size_1` to `size_3`, to three digits."""
    numbers = range(1, REASONS + 1)
    words = pl.DataFrame(said, {f"reason_{n}": pl.String for n in numbers}, orient="row")
    return words.with_columns(
        pl.Series(f"size_{n}", sizes[:, n - 1], nan_to_null=True).round_sig_figs(3) for n in numbers
    )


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
