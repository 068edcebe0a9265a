"""A recipe as operators: its features, and how much of each comes from unseen levels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from mato.core.arrays import Floats, Ints
from mato.export.columns import Category, Input, positions
from mato.export.graph import Tensor, beside, total
from mato.export.steps import Block, Dense, apply_cross, apply_step
from mato.features.recipe import Recipe
from mato.predictors.linear import Linear


@dataclass(frozen=True)
class Unseen:
    """What `model.contributions` takes out of a margin: the parts of the unseen levels."""

    anywhere: Tensor  # whether any row has one
    flags: Tensor  # (n, columns)
    shares: Floats  # (features, columns)

    def of(self, features: Ints) -> Tensor:
        """(n, features): the share of each one's part that is taken out."""
        return self.flags @ self.shares[features].T


@dataclass(frozen=True)
class Features:
    blocks: list[Block]  # the dense one first
    unseen: Unseen | None = None

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    def spans(self) -> Iterator[tuple[Block, Ints]]:
        ends = np.cumsum([block.width for block in self.blocks])
        return zip(self.blocks, np.split(np.arange(self.width), ends[:-1]), strict=True)

    def select(self, features: Ints | None = None) -> Tensor:
        """These features, or all, as one dense tensor."""
        features = np.arange(self.width) if features is None else features
        distinct, order = np.unique(features, return_inverse=True)
        found = ((block, np.flatnonzero(np.isin(own, distinct))) for block, own in self.spans())
        parts = [block.select(wanted) for block, wanted in found if len(wanted)]
        return Dense(beside(parts), len(distinct)).select(order)

    def linear(self, record: Linear, unseen: Unseen | None = None) -> Tensor:
        """(x − centre)·weights, or only the part of that which comes from unseen levels."""
        parts = []
        for block, own in self.spans():
            weights, centre = record.weights[own], record.centre[own]
            if isinstance(block, Dense):
                centred = block.values - centre
                parts.append((centred * unseen.of(own) if unseen else centred) @ weights)
            else:
                part = block.times(weights) - centre @ weights
                parts.append(part * unseen.of(own[:1]) if unseen else part)
        return total(parts)


def features_of(recipe: Recipe, columns: Mapping[str, Input]) -> Features:
    data = {**columns, **{cross.name: apply_cross(cross, columns) for cross in recipe.crosses}}
    steps = [step for step in recipe.ordered if step.width]
    blocks = [apply_step(step, data[step.column]) for step in steps]
    if dense := sum(not step.is_sparse for step in steps):
        raw = beside([block.select(np.arange(block.width)) for block in blocks[:dense]])
        scaled = (raw.op("IsNaN").where(recipe.fill, raw) - recipe.centre) * (1 / recipe.scale)
        blocks[:dense] = [Dense(scaled, len(recipe.fill))]
    features = Features(blocks, _unseen(recipe, columns))
    return _projected(features, recipe.projection) if recipe.projection else features


def _unseen(recipe: Recipe, columns: Mapping[str, Input]) -> Unseen | None:
    keys = recipe.known_levels
    names = [name for name in keys if isinstance(columns.get(name), Category)]
    if not (recipe.ignores_unseen and names):
        return None
    found = beside([positions(keys[name], columns[name]).reshape(-1, 1) for name in names])
    flags = found.op("Less", 0).floats()
    return Unseen(flags.op("ReduceSum", keepdims=0) > 0, flags, recipe.shares(names).toarray())


def _projected(features: Features, projection: Linear) -> Features:
    components = [Dense(features.linear(projection) + projection.intercept, projection.outputs)]
    if (unseen := features.unseen) is None:
        return Features([*components])
    gaps, loadings = features.select() - projection.centre, projection.weights**2
    squares = gaps * gaps + 1e-12
    shares = ((squares * unseen.of(np.arange(features.width))) @ loadings) / (squares @ loadings)
    return Features([*components], Unseen(unseen.anywhere, shares, np.eye(projection.outputs)))
