"""`pca` and `cluster` on a cluster: the sample shapes the space, and all rows scale and fill it."""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.core.rows import Block, LocalRows
from mato.evaluation.drift import Profile
from mato.features import spacing
from mato.features.recipe import Data, Recipe, take
from mato.features.space import Scale, Space, has_values, squeezed
from mato.features.steps import Number
from mato.stats.moments import Moments, moments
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


class DaskBackend:
    """What `explore.command.Backend` is, for rows that lie on a cluster."""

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
        self.cluster, self.name, self.paths = cluster, pieces.name, pieces.paths
        items, starts, share, drawn = sampling.draw(cluster, pieces, None, options.seed)
        inputs = cluster.submit(_inputs, drawn, options, kinds, compress_tails)
        space, parser = cluster.run(_plan, inputs, share)
        parts, counts = parse_all(cluster, parser, items, starts)
        totals = cluster.reduce(_Totals.of, parts, space, merge=_Totals.merge)
        space = structs.replace(space, recipe=totals.recipe(space, options.scale))
        parts, starts = occupied(parts, np.array(totals.counts))
        self.rows = ClusterRows(cluster, cluster.map(_block, parts, starts, shared=(space,)))
        notices = counts.told() + _unplaced(counts.rows - self.rows.count)
        notices += sampling.notices(share, counts.rows)
        profiles = tuple(each.without_single_levels() for each in counts.profiles)
        whole = _Whole(space, self.rows.count, profiles, notices)
        self.inputs = cluster.submit(_standing_for, inputs, whole)

    def ask(self, task: Callable[..., Any], *arguments: Any) -> Any:
        return self.cluster.run(_asked, self.inputs, task, *arguments)

    def listing(self, fitted: Any) -> None:
        return None


def _inputs(drawn: sampling.Drawn, *how: Any) -> Inputs:
    return Inputs(drawn.table, *how)


def _plan(inputs: Inputs, share: float) -> tuple[Space, Parser]:
    columns = inputs.space.columns
    values = {column.name: inputs.values[column.name] for column in columns}
    return inputs.space, Parser.of(columns, values, share, inputs.options.seed)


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
    def of(cls, part: Part, space: Space) -> "_Totals":
        placed, count = _placed(part, space)
        data: Any = squeezed(space.ratios(placed), space.squeezes)
        data |= {name: step.apply(data[name])[0] for name, step in _held(space).items()}
        dense = [name for name in space.names if not isinstance(data[name], Levels)]
        spread = Moments(*np.zeros((3, len(dense))))
        if dense and count:
            spread = moments(spacing.number_rows(data, dense))
        levels = {name: _counted(data[name]) for name in space.names if name not in dense}
        return cls([count], spread, levels)

    def merge(self, other: "_Totals") -> "_Totals":
        levels = {name: own + other.levels[name] for name, own in self.levels.items()}
        return _Totals(self.counts + other.counts, self.spread.merge(other.spread), levels)

    def recipe(self, space: Space, scale: Scale) -> Recipe:
        """Fitted as in memory, to a few rows that have these means, deviations and levels."""
        spread, held = self.spread, _held(space)
        if not np.isfinite(spread.squares).all():
            raise MatoError("Some numbers are too large to square. Give --scale log.")
        deviations = np.sqrt(spread.squares / np.maximum(spread.weight - 1, 1))
        data: dict[str, Any] = {name: _ranked(counts) for name, counts in self.levels.items()}
        for name, mean, deviation in zip(space.names, spread.mean, deviations, strict=False):
            least = np.ptp(held[name].knots) / (2 * spacing.FARTHEST) if name in held else 0
            data[name] = mean + np.array([-1, 1]) * max(deviation, least) / np.sqrt(2)
        recipe = spacing.fit_recipe([c for c in space.columns if c.name in data], data, scale)
        return structs.replace(recipe, steps=tuple(held.get(s.column, s) for s in recipe.steps))


def _counted(values: Levels) -> Counter[str]:
    counts = np.bincount(values.codes + 1, minlength=len(values.keys) + 1)[1:]
    return Counter(dict(zip(values.keys, counts.tolist(), strict=True)))


def _ranked(counts: Counter[str]) -> Levels:
    """The commonest of the levels that come twice, in rows whose counts keep their order."""
    keys = sorted((key for key in counts if counts[key] > 1), key=lambda key: (-counts[key], key))
    keys = keys[: spacing.MOST_LEVELS]
    codes = np.arange(len(keys), dtype=np.int32)
    return Levels(np.repeat(codes, len(keys) + 1 - codes), keys, keys)


def _unplaced(count: int) -> list[Notice]:
    en = f"Left out: {count:,} rows with no size, or with every column used blank."
    ja = f"規模がないか、使う列がすべて空欄の {count:,} 行を除きました。"
    return [Notice(en, ja, "blank_rows")] if count else []


class _Whole(NamedTuple):
    space: Space
    rows: int
    profiles: Sequence[Profile]
    notices: list[Notice]


class _PilotInputs(Inputs):
    """The sample's rows in the space of all rows, giving the totals of all rows."""

    whole: _Whole

    def preparation(self) -> Any:
        return structs.replace(super().preparation(), rows=self.whole.rows)

    def stored(self) -> Any:
        space, carried, _, lang = super().stored()
        return space, carried, self.whole.profiles, lang


def _standing_for(inputs: Inputs, whole: _Whole) -> Inputs:
    own = _PilotInputs.__new__(_PilotInputs)
    vars(own).update(vars(inputs), whole=whole, space=whole.space, measured=dict(inputs.measured))
    own.X = whole.space.apply(take(inputs.values, inputs.rows), len(inputs.rows))
    own.features = LocalRows(own.X)
    own.notices = [n for n in inputs.notices if n.code not in _TOLD_OF_ALL_ROWS] + whole.notices
    for step in whole.space.recipe.steps:
        if isinstance(values := own.measured[step.column], Levels):  # it may lack a rare level
            more = sorted(set(step.keys.texts) - set(values.keys))  # type: ignore[union-attr]
            own.measured[step.column] = Levels(
                values.codes, values.keys + more, values.spellings + more
            )
    return own


def _asked(inputs: Inputs, task: Callable[..., Any], *arguments: Any) -> Any:
    """On a copy, since a task adds notices and Dask may run it twice."""
    inputs = copy(inputs)
    inputs.notices = list(inputs.notices)
    return task(inputs, *arguments)
