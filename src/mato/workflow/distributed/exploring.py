"""`pca` and `cluster` on a cluster: the sample shapes the space, and all rows scale and fill it."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from mato.core.notices import Notice
from mato.core.rows import Block, LocalRows
from mato.evaluation.drift import Profile
from mato.features import spacing
from mato.features.recipe import Data, take
from mato.features.space import Space, has_values, squeezed
from mato.features.steps import Keys, Number
from mato.stats.moments import Moments
from mato.table.options import ReadOptions
from mato.table.schema import Kind, Levels
from mato.workflow.distributed import sampling
from mato.workflow.distributed.cluster import Cluster
from mato.workflow.distributed.parsing import Parser, parse_all
from mato.workflow.distributed.part import Part
from mato.workflow.distributed.pieces import cut, occupied
from mato.workflow.distributed.rows import ClusterRows, HeldBlock
from mato.workflow.explore.inputs import ExploreOptions, Inputs

_TOLD_OF_ALL_ROWS = ("unparsed", "infinite", "no_size", "blank_rows")


class ClusterInputs(Inputs):
    """The table is a sample. The space is scaled to all rows, which stay on the workers."""

    def __init__(
        self,
        cluster: Cluster,
        data: Any,
        reading: ReadOptions,
        options: ExploreOptions,
        kinds: tuple[Kind, ...],
        compress_tails: bool,
    ) -> None:
        pieces = cut(cluster, data, reading, [] if options.per is None else [options.per])
        drawn = sampling.draw(cluster, pieces, None, options.seed)
        super().__init__(drawn.table, options, kinds, compress_tails)
        values = {column.name: self.values[column.name] for column in self.space.columns}
        parser = Parser.of(self.space.columns, values, drawn.share, options.seed)
        parts, self.counts = parse_all(cluster, parser, drawn.pieces, drawn.starts)

        totals = cluster.reduce(_Totals.of, parts, self.space, merge=_Totals.merge)
        levels = {name: _commonest(counts) for name, counts in totals.levels.items()}
        held = _held(self.space)
        recipe = spacing.recipe_of(self.columns, options.scale, held, totals.spread, levels)
        self.space = structs.replace(self.space, recipe=recipe)
        self.X = self.space.apply(take(self.values, self.rows), len(self.rows))
        self.features = LocalRows(self.X)

        parts, starts = occupied(parts, np.array(totals.counts))
        blocks = cluster.map(_block, parts, starts, shared=(self.space,))
        self.all_rows, self.paths = ClusterRows(cluster, blocks), pieces.paths
        self.notices = [
            *(notice for notice in self.notices if notice.code not in _TOLD_OF_ALL_ROWS),
            *self.counts.told(),
            *_unplaced(self.counts.rows - self.all_rows.count),
            *sampling.notices(drawn.share, self.counts.rows),
        ]

    def profiles(self) -> tuple[Profile, ...]:
        return tuple(each.without_single_levels() for each in self.counts.profiles)


def _placed(part: Part, space: Space) -> tuple[Data, int]:
    placed = has_values(part.data, space.names)
    placed &= space.per.has_size(part.data) if space.per else True
    return part.data if placed.all() else take(part.data, placed), int(placed.sum())


def _block(part: Part, start: int, space: Space) -> Block:
    data, count = _placed(part, space)
    return HeldBlock.of(space.apply(data, count), np.zeros(count), np.ones(count), start)


def _held(space: Space) -> dict[str, Number]:
    """The steps that keep long tails within the bounds that the sample has set."""
    steps = space.recipe.steps
    return {step.column: step for step in steps if isinstance(step, Number) and step.knots}


class _Totals(NamedTuple):
    counts: list[int]  # of each part's usable rows
    spread: Moments  # of the numbers and dates, once divided and squeezed
    levels: dict[str, Counter[str]]

    @classmethod
    def of(cls, part: Part, space: Space) -> _Totals:
        placed, count = _placed(part, space)
        data: Any = squeezed(space.ratios(placed), space.squeezes)
        data |= {name: step.apply(data[name])[0] for name, step in _held(space).items()}
        dense = [name for name in space.names if not isinstance(data[name], Levels)]
        levels = {
            name: Counter(dict(zip(data[name].keys, data[name].counts()[1:].tolist(), strict=True)))
            for name in space.names
            if name not in dense
        }
        return cls([count], spacing.spread_of(data, dense), levels)

    def merge(self, other: _Totals) -> _Totals:
        levels = {name: own + other.levels[name] for name, own in self.levels.items()}
        return _Totals(self.counts + other.counts, self.spread.merge(other.spread), levels)


def _commonest(counts: Counter[str]) -> Keys:
    """Of the levels that come twice."""
    keys = sorted((key for key in counts if counts[key] > 1), key=lambda key: (-counts[key], key))
    return Keys(tuple(keys[: spacing.MOST_LEVELS]), np.empty(0))


def _unplaced(count: int) -> list[Notice]:
    en = f"Left out: {count:,} rows with no size, or with every column used blank."
    ja = f"規模がないか、使う列がすべて空欄の {count:,} 行を除きました。"
    return [Notice(en, ja, "blank_rows")] if count else []
