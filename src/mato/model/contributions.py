"""One member's margin, and that margin split among the columns.

A level that training never saw, or a blank text where it saw none, contributes nothing. That is
done here, once for every kind of record: what the column would have added is taken out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from mato.core.arrays import Flags, Floats, Ints32
from mato.core.matrix import Matrix
from mato.features.choices import MultiHot
from mato.features.recipe import Data, Recipe
from mato.features.text import Words
from mato.predictors.linear import Linear
from mato.predictors.record import Record


@dataclass
class Explanation:
    """`base + parts.sum(axis=1)` is each row's margin."""

    base: Floats
    parts: Floats  # (rows, columns)
    terms: list[tuple[Words | MultiHot, Any]]  # a step, and its terms' parts as a CSR array

    def times(self, factors: Floats) -> Explanation:
        """With each row multiplied by its factor."""
        terms = [(step, sparse.diags_array(factors) @ parts) for step, parts in self.terms]
        return Explanation(factors * self.base, factors[:, None] * self.parts, terms)

    def __add__(self, other: Explanation) -> Explanation:
        terms = {id(step): (step, parts) for step, parts in self.terms}
        for step, parts in other.terms:  # members often share a vocabulary
            terms[id(step)] = step, parts + terms[id(step)][1] if id(step) in terms else parts
        return Explanation(self.base + other.base, self.parts + other.parts, [*terms.values()])


def margins(
    recipe: Recipe, record: Record, data: Data, rows: int, done: dict[bytes, Any] | None = None
) -> Floats:
    """`done` keeps what the recipe makes, for other members that meet the same rows."""
    done, (features, levels) = {} if done is None else done, recipe.digests
    if features not in done:
        done[features] = recipe.unprojected(data, rows, done)
    if levels not in done:
        done[levels] = recipe.unseen(data)
    X, unseen = done[features], done[levels]
    found = record.margins(recipe.project(X))
    if unseen:
        at = np.flatnonzero(np.any(list(unseen.values()), axis=0))
        X = X if len(at) == rows else X[at]
        flags = np.column_stack([each[at] for each in unseen.values()])
        for output in range(record.outputs):
            outputs = np.full(len(at), output, np.int32)
            parts = _by_column(recipe, record, list(unseen), X, outputs).parts
            found[at, output] -= parts.sum(axis=1, where=flags)
    return found


def explain(
    recipe: Recipe, record: Record, columns: Sequence[str], data: Data, output: Ints32
) -> Explanation:
    """Split the margin `output[row]` of each row among the columns."""
    found = _by_column(recipe, record, columns, recipe.unprojected(data, len(output)), output)
    unseen: dict[str, Flags] = recipe.unseen(data)
    for name, flags in unseen.items():
        found.parts[flags, columns.index(name)] = 0
    return found


def _by_column(
    recipe: Recipe, record: Record, columns: Sequence[str], X: Matrix, output: Ints32
) -> Explanation:
    shares = recipe.shares(columns)
    base, parts = record.explain(recipe.project(X), output)
    if recipe.projection:
        parts = _through_projection(recipe.projection, X, parts)
    by_column = (parts @ shares).toarray()
    if isinstance(record, Linear) and not recipe.projection:
        # It measures sparse features from zero, but a reason says how a row differs from the usual.
        first = X.dense_width
        usual = (shares[first:].T @ (record.centre[first:, None] * record.weights[first:])).T[
            output
        ]
        base, by_column = base + usual.sum(axis=1), by_column - usual
    places = zip(recipe.ordered, recipe.starts, strict=False)
    terms = [
        (s, parts[:, at : at + s.width]) for s, at in places if isinstance(s, Words | MultiHot)
    ]
    return Explanation(base, by_column, terms)


def _through_projection(projection: Linear, X: Matrix, parts: Any) -> Any:
    """Share each component's part among the features, by the squares of what they add to it."""
    squares, loadings = (X.all_dense() - projection.centre) ** 2 + 1e-12, projection.weights**2
    return sparse.csr_array(squares * ((parts.toarray() / (squares @ loadings)) @ loadings.T))
