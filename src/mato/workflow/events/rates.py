"""The `rates` model: an amount as a weighted sum of the entity's own recent rates.

Trees cannot predict more than they have seen, and a few entities make most of any total. A sum of
rates grows with each entity's own size, and has only a few weights to learn.
"""

from collections.abc import Sequence

import numpy as np

from mato.features.recipe import Recipe, take
from mato.features.steps import Number
from mato.predictors.linear import Linear
from mato.workflow.train.candidates.base import Candidate, Fit
from mato.workflow.train.training_fold import FittedModel, TrainingFold

# Among like forecasts equal weights are hard to beat, so they count as so many entities' evidence.
_PRIOR_ENTITIES = 100


class Rates(Candidate):
    family, predicts = "rates", ("numbers",)


def fit_rates(training: TrainingFold, names: Sequence[str]) -> FittedModel:
    """Ridge regression with no negative weight, on the forecasts with these names."""
    from scipy.optimize import nnls

    count, y = len(names), training.y
    recipe = Recipe(tuple(map(Number, names)), np.zeros(count), np.zeros(count), np.ones(count))
    X = recipe.apply(take(training.problem.data, training.rows), len(y)).dense.astype(np.float64)
    weights = training.problem.row_weights[training.rows]
    sign = np.sign(weights @ y) or 1.0  # of the intercept: debits may all be negative
    A = np.column_stack([X, np.full(len(y), sign)]) * np.sqrt(weights)[:, None]
    entities = len(np.unique(training.problem.groups[training.rows]))
    pull = np.sqrt(_PRIOR_ENTITIES / entities * (A[:, :count] ** 2).sum(axis=0).mean())
    even = np.clip(weights @ y / (weights @ X.sum(axis=1) or np.inf), 0, 2 / count)
    found = nnls(
        np.vstack([A, pull * np.eye(count, count + 1)]),
        np.append(y * np.sqrt(weights), np.full(count, pull * even)),
    )[0]
    centre, slopes = X.mean(axis=0), found[:count]
    record = Linear(slopes[:, None], np.array([sign * found[count] + centre @ slopes]), centre)
    return FittedModel(recipe, Fit(record, 1.0), len(y))
