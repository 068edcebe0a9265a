"""Recipes for all rows. `Survey` chooses the steps on the pilot, as it would in memory, but with
the levels and vocabulary of a census; one more pass then sets the means and scales."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from mato.core.arrays import Floats
from mato.core.matrix import Matrix
from mato.core.rows import Block, LocalRows
from mato.features.levels import CROSS_FOLDS, Tally
from mato.features.recipe import Data, Recipe, Step, Texts, assemble, run
from mato.features.styles import Fill, Made, Style, Survey, averaged_classes
from mato.model.head import Head
from mato.stats.moments import Moments, moments
from mato.workflow.distributed.census import Aims, Census, MergedTally, codes_among
from mato.workflow.distributed.cluster import Cluster, Future
from mato.workflow.distributed.parts import Account, Part
from mato.workflow.distributed.pieces import occupied
from mato.workflow.distributed.rows import ClusterRows, HeldBlock
from mato.workflow.train.cross_validation import projected


class _MergedSurvey(Survey):
    def __init__(self, pilot: Survey, census: Census) -> None:
        self.pilot, self.census, self.rows = pilot, census, dict(pilot.data)
        for name in census.blanks:
            values: Any = self.rows[name]
            if not np.isnan(values).any():  # the steps must allow for blanks that it has missed
                self.rows[name] = np.append(np.nan, values[1:])
        self.tallies = {
            name: MergedTally.over(name, sums, self.rows[name])
            for name, sums in census.levels.items()
        }
        # Words are fitted to the census, and then applied to the pilot's own texts.
        words = {name: Texts(each, np.empty(0)) for name, each in census.words.items()}  # type: ignore[arg-type]
        data = self.rows | words
        super().__init__(pilot.columns, data, pilot.y, pilot.weights, pilot.classes, pilot.parts)

    def acts_as_codes(self, name: str) -> bool:
        return name in self.tallies

    def tally_of(self, name: str) -> Tally:
        return self.tallies[name]

    def applied(self, step: Step) -> Made:
        return step, run(step, self.rows[step.column])


class _Draft(NamedTuple):
    recipe: Recipe
    crossed: dict[int, Floats]  # for each step of target means, what the training rows get instead
    spread: Moments  # of the pilot's dense features, neither filled nor scaled
    weight: float


def _plan(survey: Survey, head: Head) -> tuple[list[str], Aims]:
    numbers = [column.name for column in survey.columns if column.kind == "number"]
    codes = [name for name in numbers if survey.acts_as_codes(name)]
    if not head.labels:
        return codes, Aims(head, (), float(survey.y.mean()), float(survey.y.std() or 1))
    return codes, Aims(head, averaged_classes(head.baseline))


def _draft(pilot: Survey, census: Census, style: Style, fill: Fill) -> _Draft:
    survey = _MergedSurvey(pilot, census)
    recipe, _ = survey.prepare(style, fill)
    made = [tally.means for tally in survey.tallies.values() if "means" in vars(tally)]
    crossed = {
        index: table
        for index, step in enumerate(recipe.steps)
        for means, table in made
        if step is means
    }
    spread = _spread(survey.rows, survey.weights, recipe.steps)
    return _Draft(recipe, crossed, spread, float(survey.weights.sum()))


def _spread(data: Data, weights: Floats, steps: tuple[Step, ...]) -> Moments:
    dense = [step for step in steps if not step.is_sparse]
    raw = assemble(dense, [run(step, data[step.column]) for step in dense], len(weights))
    return moments(LocalRows(Matrix.of(raw.dense), None, weights))


def _part_spread(part: Part, zone: int | None, steps: Any, unit: float) -> tuple[Moments, float]:
    part = part.within(zone)
    return _spread(part.data, part.weights / unit, steps), part.weights.sum() / unit


def _merge_spreads(left: Any, right: Any) -> tuple[Moments, float]:
    return left[0].merge(right[0]), left[1] + right[1]


def _rescaled(draft: _Draft, spread: Moments, weight: float) -> Recipe:
    """Give the features, over all rows, the mean and deviation that they have over the pilot."""

    def filled(spread: Moments, weight: float, fill: Floats) -> Moments:
        return spread.merge(Moments((weight - spread.weight).clip(min=0), fill, 0 * spread.mean))

    recipe = draft.recipe
    is_mean = np.isclose(recipe.fill, draft.spread.mean, rtol=1e-12, atol=0)
    fill = np.where(is_mean, spread.mean, recipe.fill)
    if not recipe.centre.any() and (recipe.scale == 1).all():  # as trees like them
        return structs.replace(recipe, fill=fill)
    few, whole = filled(draft.spread, draft.weight, recipe.fill), filled(spread, weight, fill)
    growth = np.where((few.squares > 0) & (whole.squares > 0), whole.scale / few.scale, 1)
    return structs.replace(recipe, fill=fill, centre=whole.mean, scale=recipe.scale * growth)


def _block(
    part: Part, start: int, zone: int | None, draft: _Draft, aims: Aims, unit: float
) -> Block:
    part, recipe = part.within(zone), draft.recipe

    def features(index: int, step: Any) -> Any:
        values = part.data[step.column]
        if index not in draft.crossed:
            return run(step, values)
        return draft.crossed[index][:, part.lots % CROSS_FOLDS, codes_among(step.keys, values)]

    raw = assemble(recipe.steps, [features(*each) for each in enumerate(recipe.steps)], len(part))
    return HeldBlock.of(
        recipe.project(recipe.finish(raw)), aims.y(part), part.weights / unit, start
    )


@dataclass
class Preparation:
    """The rows of one zone, or all of them, prepared in whatever style is asked for."""

    cluster: Cluster
    parts: list[Future]
    account: Account
    survey: Future  # of the pilot's rows in the zone
    head: Head
    zone: int | None = None

    def __post_init__(self) -> None:
        cluster, sizes = self.cluster, np.array(self.account.sizes)
        counts = sizes.sum(axis=1) if self.zone is None else sizes[:, self.zone]
        self.parts, self.starts = occupied(self.parts, counts)
        self.unit = self.account.weight / self.account.rows
        self.codes, self.aims = cluster.run(_plan, self.survey, self.head)
        shared = self.zone, self.codes, self.aims, self.unit
        self.census = cluster.merged(
            cluster.map(Census.of, self.parts, shared=shared), Census.merge
        )

    def prepare(
        self, style: Style, fill: Fill, pca: float | None = None
    ) -> tuple[Recipe, ClusterRows]:
        draft = self.cluster.run(_draft, self.survey, self.census, style, fill)
        dense = tuple(step for step in draft.recipe.steps if not step.is_sparse)
        if dense:
            spread = self.cluster.reduce(
                _part_spread, self.parts, self.zone, dense, self.unit, merge=_merge_spreads
            )
            draft = draft._replace(recipe=_rescaled(draft, *spread))
        rows = self._rows(draft)
        if pca and rows.width:
            draft = draft._replace(recipe=projected(draft.recipe, rows, pca))
            del rows  # so that the workers never hold both
            rows = self._rows(draft)
        return draft.recipe, rows

    def _rows(self, draft: _Draft) -> ClusterRows:
        shared = self.zone, draft, self.aims, self.unit
        blocks = self.cluster.map(_block, self.parts, self.starts, shared=shared)
        return ClusterRows(self.cluster, blocks)
