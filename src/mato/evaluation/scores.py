"""Headline measures with 95% intervals, from a bootstrap over clusters of rows.

Each resample gives every cluster a random weight (the Bayesian bootstrap), so no class ever
vanishes from one, and the rows need sorting only once.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.evaluation.summary import Score
from mato.stats import measures
from mato.stats.ranking import Ranking, Side

Measure: TypeAlias = Callable[[Floats], dict[str, float]]
Resampled: TypeAlias = dict[str, tuple[float, Floats]]  # each measure, and its resamples' errors

_RESAMPLES = 200
_MOST_ROWS = 20_000


@dataclass(frozen=True)
class Outcomes:
    """Predictions beside the truth."""

    y: Array  # class codes, or numbers
    predicted: Array  # the same
    chances: Floats | None  # (rows, classes)
    weights: Floats
    positive: int | None = None  # of two classes

    def __getitem__(self, rows: Array) -> Self:
        chances = None if self.chances is None else self.chances[rows]
        y, predicted, weights = self.y[rows], self.predicted[rows], self.weights[rows]
        return replace(self, y=y, predicted=predicted, chances=chances, weights=weights)

    @property
    def loss_name(self) -> str:
        return "rmse" if self.chances is None else "log_loss"


def measure(outcomes: Outcomes, top_share: float) -> Measure:
    """All measures of these outcomes, as a function of the rows' weights."""
    if outcomes.chances is None:
        return _of_numbers(outcomes.y, outcomes.predicted)
    y, classes, positive = outcomes.y, outcomes.chances.shape[1], outcomes.positive
    surprise = measures.surprise(y, outcomes.chances)
    right = outcomes.predicted == y
    ranked = None
    if positive is not None and 0 < np.count_nonzero(y == positive) < len(y):
        ranked = _of_ranking(y == positive, outcomes.chances[:, positive], top_share)

    def of(weights: Floats) -> dict[str, float]:
        hits = np.bincount(y, weights * right, classes)
        actual = np.bincount(y, weights, classes)
        by_class = measures.scores_of(
            hits, np.bincount(outcomes.predicted, weights, classes), actual
        )
        found = {
            "log_loss": weights @ surprise / actual.sum(),
            "accuracy": hits.sum() / actual.sum(),
        }
        for name, each in by_class._asdict().items():
            found[name] = each[actual > 0].mean() if positive is None else each[positive]
        return found | (ranked(weights) if ranked else {})

    return of


def _of_ranking(is_positive: Array, scores: Floats, top_share: float) -> Measure:
    """Sorted here once, since `Ranking.of` would sort again for each resample."""
    order = np.argsort(scores, kind="stable")
    sides = order[is_positive[order]], order[~is_positive[order]]
    ordered = [scores[rows] for rows in sides]
    _, tie = np.unique(-scores, return_inverse=True)

    def of(weights: Floats) -> dict[str, float]:
        ranking = Ranking(Side(ordered[0], weights[sides[0]]), Side(ordered[1], weights[sides[1]]))
        taken = np.append(0, np.bincount(tie, weights).cumsum())
        hits = np.append(0, np.bincount(tie, weights * is_positive).cumsum())
        found = np.interp(top_share * taken[-1], taken, hits)
        return {
            "average_precision": ranking.average_precision,
            "roc_auc": ranking.roc_auc,
            "precision_at_k": found / (top_share * taken[-1]),
            "recall_at_k": found / hits[-1],
            "lift_at_k": found / (top_share * hits[-1]),
        }

    return of


def _of_numbers(y: Floats, predicted: Floats) -> Measure:
    error, centred = np.abs(predicted - y), y - y.mean()
    terms = np.array([error**2, error, centred, centred**2])
    varies = np.ptp(y) > 0  # rounding in the mean leaves even a constant some variance

    def of(weights: Floats) -> dict[str, float]:
        squared, absolute, mean, square = terms @ weights / weights.sum()
        found = {"rmse": np.sqrt(squared), "mae": absolute}
        return found | ({"r2": 1 - squared / (square - mean**2)} if varies else {})

    return of


def resample(versions: list[Outcomes], clusters: Ints, top_share: float) -> list[Resampled]:
    """For each version of the predictions: each measure, and how it varies on the same resamples.

    Many rows are thinned first. Sampling error goes as 1/√rows, so it is then scaled back.
    """
    rng = np.random.default_rng(0)
    ids, cluster = np.unique(clusters, return_inverse=True)
    y = versions[0].y
    rarest = len(y) if y.dtype.kind == "f" else np.bincount(y)[np.unique(y)].min()
    # Keep 200 rows of the rarest class, within reason, and 1,000 clusters.
    share = min(1, max(_MOST_ROWS / len(y), min(200 / rarest, 0.2), 1000 / len(ids)))
    rows = np.flatnonzero((rng.random(len(ids)) < share)[cluster])
    ids, cluster = np.unique(cluster[rows], return_inverse=True)
    thinned = [measure(version[rows], top_share) for version in versions]
    weights = versions[0].weights[rows]
    draws = (weights * rng.standard_exponential(len(ids))[cluster] for _ in range(_RESAMPLES))
    samples = zip(*([of(draw) for of in thinned] for draw in draws), strict=True)
    results = []
    for version, of, sample in zip(versions, thinned, samples, strict=True):
        centre = of(weights)
        whole = centre if share == 1 else measure(version, top_share)(version.weights)
        errors = {name: np.array([draw[name] for draw in sample]) - centre[name] for name in centre}
        results.append(
            {name: (float(whole[name]), errors[name] * np.sqrt(share)) for name in centre}
        )
    return results


def interval(value: float, errors: Floats) -> Score:
    low, high = np.quantile(errors, [0.025, 0.975])
    return Score(value, value + min(float(low), 0), value + max(float(high), 0))


def intervals(resampled: Resampled, outcomes: Outcomes, clusters: Ints, k: int) -> dict[str, Score]:
    scores = {name: interval(*each) for name, each in resampled.items()}
    y, positive = outcomes.y, outcomes.positive
    actual, called = (
        len(y) if positive is None else int(np.count_nonzero(each == positive))
        for each in (y, outcomes.predicted)
    )
    trials = dict.fromkeys(("recall", "f1", "average_precision", "roc_auc", "recall_at_k"), actual)
    trials |= {"accuracy": len(y), "precision": called, "precision_at_k": k}
    trials_a_row = len(np.unique(clusters)) / len(y)
    for name in scores.keys() & trials.keys():
        # With no mistake, or no success, to resample, the rule of three still bounds the rate.
        value, reach = min(scores[name].value, 1.0), 3 / (trials[name] * trials_a_row + 3)
        low = 1 - reach if value > 1 - 1e-12 else max(scores[name].low, 0.0)
        high = reach if value == 0 else min(scores[name].high, 1.0)
        scores[name] = Score(value, low, high)
    return scores


def differences(ours: Resampled, theirs: Resampled) -> dict[str, Score]:
    """Paired, so that what is hard or easy for both cancels."""
    shared = [name for name in ours if name in theirs]
    return {n: interval(ours[n][0] - theirs[n][0], ours[n][1] - theirs[n][1]) for n in shared}
