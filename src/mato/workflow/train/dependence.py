"""Measure the columns' effects while the rows are at hand, since the model file keeps none."""

import numpy as np
from msgspec.structs import replace

from mato.evaluation.summary import Training
from mato.features.recipe import take
from mato.model.effects import ScoredData, effects
from mato.model.fitted import Blend
from mato.model.interactions import strongest_pair
from mato.workflow.train.held_out import HeldOut

_MOST_ROWS = 50_000  # that place the points and give the observed means
_ROWS_FOR_MEAN = 2000
_LEADING = 6  # the most important columns: the report draws them, and they get half the work
_MOST_COLUMNS = 100
_MOST_CURVES = 2000  # columns × classes
# The rows that are scored in all: so many for each training row, within these limits.
_SCORED_A_ROW, _FEWEST_SCORED, _MOST_SCORED = 3, 4000, 30_000
_MOST_CELLS = 8_000_000
_SHARE_FOR_PAIRS = 0.3


def with_effects(summary: Training, blend: Blend, held_out: HeldOut) -> Training:
    problem = held_out.problem
    by_name = {column.name: column for column in problem.columns if column.kind != "text"}
    most = int(np.clip(_MOST_CURVES // problem.head.outputs, _LEADING, _MOST_COLUMNS))
    columns = [by_name[name] for name in summary.importance if name in by_name][:most]
    if not columns:
        return summary
    total = len(problem.y)
    rows = np.random.default_rng(0).permutation(total)[:_MOST_ROWS]
    data, first = take(problem.data, rows), np.arange(min(len(rows), _ROWS_FOR_MEAN))
    scored = ScoredData(
        blend,
        held_out.head,
        data,
        problem.population_weights[rows],
        first,
        blend.margins(take(data, first), len(first)),
        problem.y[rows],
        summary.rows / len(rows),
    )
    budget = int(np.clip(_SCORED_A_ROW * total, _FEWEST_SCORED, _MOST_SCORED))
    budget = min(budget, max(_FEWEST_SCORED // 2, _MOST_CELLS * total // problem.cells))
    leading, others = columns[:_LEADING], columns[_LEADING:]
    budgets = {each: budget // 2 // len(part) for part in (leading, others) for each in part}
    found, pair = effects(scored, budgets), None
    if summary.assessment.beats_baseline:
        names = [effect.column for effect in found[:_LEADING]]
        pair = strongest_pair(scored, names, int(_SHARE_FOR_PAIRS * budget))
    return replace(summary, effects=found, interaction=pair)
