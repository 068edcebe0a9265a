"""Take a margin apart by the user's own columns and words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from mato.core.arrays import Floats, Ints32
from mato.core.matrix import Matrix
from mato.core.notices import Language, Phrase
from mato.features.choices import MultiHot
from mato.features.recipe import Data, Recipe
from mato.features.text import Words
from mato.model.fitted import Blend
from mato.predictors.linear import Linear

REASONS = 3
_LONGEST_CELL = 40
_MOST_TERMS = 40  # of a text: the rest are too slight to change which words tell
_RAISES, _LOWERS = Phrase(" (raises)", "（上げる）"), Phrase(" (lowers)", "（下げる）")
_BLANK = Phrase("(blank)", "（空欄）")


@dataclass
class Explanation:
    """`base + parts.sum(axis=1)` is each row's margin."""

    base: Floats
    parts: Floats  # (rows, columns)
    terms: list[tuple[Words | MultiHot, Any]]  # a step, and its terms' parts as a CSR array

    def times(self, signs: Floats) -> "Explanation":
        terms = [(step, sparse.diags_array(signs) @ parts) for step, parts in self.terms]
        return Explanation(signs * self.base, signs[:, None] * self.parts, terms)

    def words(self, column: str, row: int, text: str) -> list[tuple[str, float]]:
        """The words of a row's text, with what each added to the margin, the greatest first."""
        shares: dict[str, float] = {}
        for step, parts in self.terms:
            if step.column == column:
                first, end = parts.indptr[row : row + 2]
                entries = first + np.argsort(-np.abs(parts.data[first:end]))[:_MOST_TERMS]
                for word, share in step.telling(text, parts.indices[entries], parts.data[entries]):
                    shares[word] = shares.get(word, 0.0) + share
        return sorted(shares.items(), key=lambda pair: -pair[1])


def explain(blend: Blend, columns: Sequence[str], data: Data, output: Ints32) -> Explanation:
    """Split the margin `output[row]` of each row among the columns."""
    found = Explanation(blend.bias[output], np.zeros((len(output), len(columns))), [])
    index_of = {name: index for index, name in enumerate(columns)}
    for recipe, members in blend.by_recipe():
        X = recipe.unprojected(data, len(output))
        widths = [step.width for step in recipe.ordered]
        sources = np.repeat([index_of[step.column] for step in recipe.ordered], widths).astype(int)
        gather = sparse.csr_array(
            (np.ones(X.width), (np.arange(X.width), sources)), shape=(X.width, len(columns))
        )
        total = sparse.csr_array((len(output), X.width))
        for member in members:
            base, parts = member.record.explain(recipe.project(X), output)
            if recipe.projection:
                parts = _through_projection(recipe.projection, X, parts)
            elif isinstance(member.record, Linear):
                typical = _typical_levels(member.record, X, gather)[output]
                found.parts -= member.weight * typical
                base = base + typical.sum(axis=1)
            found.base += member.weight * base
            total = total + member.weight * parts
        found.parts += (total @ gather).toarray()
        found.terms += _terms(recipe, total)
    return found


def _typical_levels(record: Linear, X: Matrix, gather: Any) -> Floats:
    """(outputs, columns): what the sparse features add for an average row. A linear record
    measures them from zero, but a reason should say how this row differs from the usual."""
    first = X.dense_width
    return (gather[first:].T @ (record.centre[first:, None] * record.weights[first:])).T


def _through_projection(projection: Linear, X: Matrix, parts: Any) -> Any:
    """Share each component's part among the features, by the squares of what they add to it."""
    squares, loadings = (X.all_dense() - projection.centre) ** 2 + 1e-12, projection.weights**2
    return sparse.csr_array(squares * ((parts.toarray() / (squares @ loadings)) @ loadings.T))


def _terms(recipe: Recipe, parts: Any) -> list[tuple[Words | MultiHot, Any]]:
    places = zip(recipe.ordered, recipe.starts, strict=False)
    return [(s, parts[:, at : at + s.width]) for s, at in places if isinstance(s, Words | MultiHot)]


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
    words = found.words(column, row, str(cell or "")) if found.terms else []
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
