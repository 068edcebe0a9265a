"""A recipe: fitted steps, and the filling and scaling of their dense features."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import polars as pl
from scipy import sparse

from mato.core.arrays import Array, Flags, Floats, sealed
from mato.core.frozen import Frozen, require
from mato.core.matrix import Matrix, dense_block
from mato.features.blocks import side_by_side
from mato.features.choices import MultiHot
from mato.features.crosses import Cross
from mato.features.numeric import Scaling
from mato.features.steps import (
    Bands,
    Calendar,
    Keys,
    Length,
    Lookup,
    Number,
    OneHot,
    Ramps,
    WasMissing,
)
from mato.features.text import Grams, Tokens, Words, tokenise
from mato.predictors.linear import Linear
from mato.table.schema import Column, Levels, Values

type Step = (
    Number | WasMissing | Ramps | Calendar | OneHot | Bands | MultiHot | Lookup | Length | Words
)

_SHARES_KEPT = 16  # making one takes longer than scoring a row
_KINDS_FOR = {
    Number: ("number",),
    WasMissing: ("number", "date"),
    Ramps: ("number", "date"),
    Bands: ("number", "date"),
    Calendar: ("date",),
    OneHot: ("number", "category"),
    Lookup: ("number", "category"),
    MultiHot: ("category",),
    Length: ("text",),
    Words: ("text",),
}


@dataclass(frozen=True)
class Texts:
    """A text column, cut into n-grams once for every fold and recipe."""

    tokens: Tokens
    lengths: Array

    @classmethod
    def of(cls, texts: pl.Series, grams: Grams) -> Self:
        return cls(tokenise(texts, grams), _lengths(texts))

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.tokens[rows], self.lengths[rows])


type Data = Mapping[str, Values | Texts]


def take(data: Data, rows: slice | Array) -> Data:
    return {name: values[rows] for name, values in data.items()}


def _lengths(texts: Any) -> Array:
    """Parsing has stripped each text."""
    if isinstance(texts, Texts):
        return texts.lengths
    return np.array([len(normalize("NFC", text or "")) for text in texts.to_list()], np.uint32)


def run(step: Step, values: Any) -> Any:
    if type(step) is Length:
        return step.apply(_lengths(values))
    given: Any = values.tokens if type(values) is Texts else values
    return step.apply(given)


def assemble(steps: Sequence[Step], blocks: Sequence[Any], rows: int) -> Matrix:
    """The steps' outputs side by side, dense ones first, neither filled nor scaled."""
    dense = [block for step, block in zip(steps, blocks, strict=True) if not step.is_sparse]
    others = [block for step, block in zip(steps, blocks, strict=True) if step.is_sparse]
    return Matrix(_stacked(dense, rows), *side_by_side(others, rows))


def _stacked(blocks: Sequence[Array], rows: int) -> Array:
    return dense_block(np.concatenate(blocks, dtype=float).T if blocks else np.empty((rows, 0)))


def _digest(part: Any) -> bytes:
    return sha256(pickle.dumps(part)).digest()


class Recipe(Frozen, frozen=True, tag="Recipe"):
    """dense feature = (value, or `fill` for a blank, − centre) / scale. A NaN fill keeps blanks."""

    steps: tuple[Step, ...]
    fill: Floats
    centre: Floats
    scale: Floats
    projection: Linear | None = None  # onto principal components, which then replace the features
    ignores_unseen: bool = False  # see `unseen`; models of format 1 do not
    never_blank: tuple[str, ...] = ()  # the texts that had no blank in training
    crosses: tuple[Cross, ...] = ()  # further columns for the steps

    @cached_property
    def ordered(self) -> list[Step]:
        """The steps in the order of their features."""
        return sorted(self.steps, key=lambda step: step.is_sparse)

    @cached_property
    def starts(self) -> list[int]:
        """Each ordered step's first feature, then the width."""
        return np.cumsum([0, *(step.width for step in self.ordered)]).tolist()

    @property
    def width(self) -> int:
        return self.projection.outputs if self.projection else self.starts[-1]

    @property
    def categorical(self) -> list[int]:
        places = zip(self.ordered, self.starts, strict=False)
        return [start for step, start in places if isinstance(step, Lookup) and step.is_code]

    def directions(self, by_column: Mapping[str, int]) -> dict[int, int]:
        """Each column's direction, given to the features that rise with it."""
        return {
            start + offset: by_column[step.column]
            for step, start in zip(self.ordered, self.starts, strict=False)
            if step.column in by_column and isinstance(step, Number | Ramps)
            for offset in range(step.width)
        }

    def names(self) -> list[str]:
        if self.projection:
            return [f"PC{k + 1}" for k in range(self.width)]
        return [
            f"{step.column}: {name.strip()}" if isinstance(step, Words) else name
            for step in self.ordered
            for name in step.names()
        ]

    def shares(self, columns: Sequence[str]) -> Any:
        """(features, columns), sparse: how much of each feature comes from each of these columns.
        A cross's two columns have half each, unless it is named itself."""
        if (found := self._shares.get(key := tuple(columns))) is None:
            if len(self._shares) >= _SHARES_KEPT:
                self._shares.clear()
            found = self._shares[key] = self._shares_among(columns)
        return found

    @cached_property
    def _shares(self) -> dict[tuple[str, ...], Any]:
        return {}

    def _shares_among(self, columns: Sequence[str]) -> Any:
        index_of = {name: index for index, name in enumerate(columns)}
        sides = {c.name: (c.left, c.right) for c in self.crosses if c.name not in index_of}
        owners = [sides.get(step.column, (step.column,) * 2) for step in self.ordered]
        indices = np.array([[index_of.get(name, -1) for name in pair] for pair in owners], int)
        sources = np.repeat(indices.reshape(-1, 2), np.diff(self.starts), axis=0)
        features, side = np.nonzero(sources >= 0)
        places = features, sources[features, side]
        return sparse.csr_array((np.full(len(side), 0.5), places), (len(sources), len(columns)))

    @cached_property
    def known_levels(self) -> dict[str, Keys]:
        return {step.column: step.keys for step in self.steps if isinstance(step, OneHot | Lookup)}

    @cached_property
    def _known_categories(self) -> list[tuple[str, Keys]]:
        crosses = {cross.name for cross in self.crosses}
        return [(name, keys) for name, keys in self.known_levels.items() if name not in crosses]

    def unseen(self, data: Data) -> dict[str, Flags]:
        """For each column that has any, the rows whose value training knew nothing of."""
        if not self.ignores_unseen:
            return {}
        found = {name: _lengths(data[name]) == 0 for name in self.never_blank}
        for name, known in self._known_categories:
            values = data[name]
            if isinstance(values, Levels) and not known.knows_all(values):
                found[name] = known.positions(values) < 0
        return {name: rows for name, rows in found.items() if rows.any()}

    def apply(self, data: Data, rows: int) -> Matrix:
        return self.project(self.unprojected(data, rows))

    def project(self, X: Matrix) -> Matrix:
        return Matrix.of(self.projection.margins(X)) if self.projection else X

    @cached_property
    def _crosses(self) -> list[tuple[bytes, Cross]]:
        return [(_digest(cross), cross) for cross in self.crosses]

    @cached_property
    def _steps(self) -> list[tuple[bytes, Step]]:
        """In the order of their features. Two with the same digest give the same output."""
        crosses = {cross.name: cross for cross in self.crosses}
        return [(_digest((step, crosses.get(step.column))), step) for step in self.ordered]

    @cached_property
    def _blocks(self) -> tuple[list[bytes], list[bytes], bytes]:
        """The digests of the dense steps, of the sparse ones, and of those side by side."""
        dense = [digest for digest, step in self._steps if not step.is_sparse]
        others = [digest for digest, step in self._steps if step.is_sparse]
        return dense, others, _digest(b"".join(others))

    @cached_property
    def digests(self) -> tuple[bytes, bytes]:
        """Recipes that share the first give the same `unprojected`; the second, `unseen`."""
        scaling = np.concatenate([self.fill, self.centre, self.scale]).tobytes()
        steps = b"".join(digest for digest, _ in self._steps)
        known = sorted((name, keys.texts) for name, keys in self._known_categories)
        return _digest((steps, scaling)), _digest(
            repr((self.ignores_unseen, self.never_blank, known))
        )

    def unprojected(self, data: Data, rows: int, done: dict[bytes, Any] | None = None) -> Matrix:
        """`done` keeps each step's output, for other recipes that meet the same rows."""
        done, data = {} if done is None else done, dict(data)
        for digest, cross in self._crosses:
            if digest not in done:
                done[digest] = cross.apply(data)
            data[cross.name] = done[digest]
        for digest, step in self._steps:
            if digest not in done:
                done[digest] = run(step, data[step.column])
        dense, others, together = self._blocks
        if together not in done:
            done[together] = side_by_side([done[digest] for digest in others], rows)
        return self.finish(Matrix(_stacked([done[each] for each in dense], rows), *done[together]))

    def add_outputs(self, column: str, values: Values, done: dict[bytes, Any]) -> None:
        """Run only the steps of one column."""
        for digest, step in self._steps_of.get(column, ()):
            if digest not in done:
                done[digest] = run(step, values)

    @cached_property
    def _steps_of(self) -> dict[str, list[tuple[bytes, Step]]]:
        found: dict[str, list[tuple[bytes, Step]]] = {}
        for digest, step in self._steps:
            found.setdefault(step.column, []).append((digest, step))
        return found

    @cached_property
    def _scaling(self) -> Scaling:
        return Scaling(self.fill, self.centre, self.scale)

    def finish(self, raw: Matrix) -> Matrix:
        if not raw.dense_width:
            return raw
        dense = sealed(self._scaling.apply(raw))
        return Matrix(dense, raw.indptr, raw.indices, raw.data, raw.sparse_width)

    def check(self, columns: Sequence[Column]) -> None:
        kind_of = {column.name: column.kind for column in columns}
        for cross in self.crosses:
            cross.check(kind_of)
        kind_of |= {cross.name: "number" for cross in self.crosses}
        for step in self.steps:
            suits = kind_of.get(step.column) in _KINDS_FOR[type(step)]
            require(suits, t"a step does not suit the column {step.column!r}")
            step.check()
        are_texts = all(kind_of.get(name) == "text" for name in self.never_blank)
        require(are_texts, "a recipe takes another kind of column for a text")
        width = sum(step.width for step in self.steps if not step.is_sparse)
        require(
            self.fill.shape == self.centre.shape == self.scale.shape == (width,)
            and np.isfinite([self.centre, self.scale]).all()
            and (self.scale > 0).all(),
            "a recipe's scaling does not fit its features",
        )
        if self.projection:
            self.projection.check(self.starts[-1])
