"""Headline measures with 95% intervals, from a bootstrap over groups of rows.

A group is a set of rows that are not independent: copies, or one customer's rows. Each resample
gives every group a random weight (the Bayesian bootstrap), so no class ever vanishes from one,
and the rows need sorting only once.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.evaluation.summary import Score
from mato.stats import measures
from mato.stats.ranking import Ranking, Side

type Measure = Callable[[Floats], dict[str, float]]
# Each measure, and its errors in the resamples: a row of them for each way of resampling.
type Resampled = dict[str, tuple[float, Floats]]

_RESAMPLES = 200
_MOST_ROWS = 20_000
_UNEVEN = 0.8  # of the rows: with fewer effective ones, the plain bootstrap is too narrow


@dataclass(frozen=True)
class Predictions:
    """Predictions beside the truth."""

    y: Array  # class codes, or numbers
    predicted: Array  # the same
    probabilities: Floats | None  # (rows, classes)
    weights: Floats
    positive: int | None = None  # of two classes

    def __getitem__(self, rows: Array) -> Self:
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        y, predicted, weights = self.y[rows], self.predicted[rows], self.weights[rows]
        return replace(self, y=y, predicted=predicted, probabilities=probabilities, weights=weights)

    @property
    def loss_name(self) -> str:
        return "rmse" if self.probabilities is None else "log_loss"


def measure(predictions: Predictions, top_share: float) -> Measure:
    """All measures of these outcomes, as a function of the rows' weights."""
    if predictions.probabilities is None:
        return _of_numbers(predictions.y, predictions.predicted)
    y, classes, positive = predictions.y, predictions.probabilities.shape[1], predictions.positive
    losses = measures.log_losses(y, predictions.probabilities)
    right = predictions.predicted == y
    ranked = None
    if positive is not None and 0 < np.count_nonzero(y == positive) < len(y):
        ranked = _of_ranking(y == positive, predictions.probabilities[:, positive], top_share)

    def of(weights: Floats) -> dict[str, float]:
        hits = np.bincount(y, weights * right, classes)
        actual = np.bincount(y, weights, classes)
        by_class = measures.scores_of(
            hits, np.bincount(predictions.predicted, weights, classes), actual
        )
        found = {
            "log_loss": weights @ losses / actual.sum(),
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


def effective_rows(weights: Array) -> float:
    """Kish's effective sample size: so many equal rows give as precise a mean.

    >>> effective_rows(np.array([2.0, 2.0, 2.0, 0.0]))
    3.0
    """
    relative = weights / weights.max()
    return float(relative.sum() ** 2 / (relative @ relative))


def resample(
    versions: list[Predictions], groups: Ints, top_share: float, by_class: Floats | None = None
) -> list[Resampled]:
    """For each version of the predictions: each measure, and how it varies on the same resamples.

    `by_class` is the part of each row's weight that only corrects the classes' shares.
    """
    rng, weights = np.random.default_rng(0), versions[0].weights
    by_class = np.ones(len(weights)) if by_class is None else by_class
    own = weights / by_class
    group = np.unique(groups, return_inverse=True)[1]
    sizes, totals = np.bincount(group), np.bincount(group, own)
    # Many rows are thinned first, sparing the heavy ones. A group that is kept with probability
    # p stands for 1/p groups, so its random weight is the sum of that many.
    heaviness = np.maximum(totals / sizes / own.mean(), 1)
    stands_for = np.maximum(1 / (_share_to_keep(versions[0].y, len(sizes)) * heaviness), 1)
    kept = rng.random(len(sizes)) * stands_for < 1
    rows = np.flatnonzero(kept[group])
    stands_for, group = stands_for[kept], (kept.cumsum() - 1)[group[rows]]
    thinned = [measure(version[rows], top_share) for version in versions]

    def errors(base: Floats, shape: Floats, scale: float) -> list[dict[str, Floats]]:
        draws = (base * (rng.standard_gamma(shape) + 1e-12)[group] for _ in range(_RESAMPLES))
        samples = zip(*([of(draw) for of in thinned] for draw in draws), strict=True)
        return [
            {name: scale * (np.array([s[name] for s in sample]) - centre) for name, centre in at}
            for sample, at in zip(
                samples, (of(base * shape[group]).items() for of in thinned), strict=True
            )
        ]

    size = max(effective_rows(totals), 2)
    ways = [errors(weights[rows], stands_for, _student_factor(size))]
    if effective_rows(own) < _UNEVEN * len(own):
        # A few heavy rows say little about their own spread. So also ask how far a sample of the
        # effective size strays, judging by all rows alike. The truth lies on the other side of
        # such a sample, hence the minus.
        ways.append(errors(by_class[rows], stands_for * size / len(sizes), -np.sqrt(1 + 1 / size)))
    results = []
    for index, version in enumerate(versions):
        whole = measure(version, top_share)(weights)
        spread = {name: np.array([way[index][name] for way in ways]) for name in ways[0][index]}
        results.append({name: (float(whole[name]), each) for name, each in spread.items()})
    return results


def _share_to_keep(y: Array, groups: int) -> float:
    """Keep 200 rows of the rarest class, within reason, and 1,000 groups."""
    rarest = len(y) if y.dtype.kind == "f" else np.bincount(y)[np.unique(y)].min()
    return min(1, max(_MOST_ROWS / len(y), min(200 / rarest, 0.2), 1000 / groups))


def _student_factor(size: float) -> float:
    """How much wider Student's interval for a mean of `size` rows is than the bootstrap's."""
    from scipy.special import stdtrit

    return float(stdtrit(size - 1, 0.975) / 1.96 * np.sqrt((size + 1) / (size - 1)))


def interval(value: float, errors: Floats) -> Score:
    """Wide enough for every way of resampling."""
    low, high = np.quantile(errors, [0.025, 0.975], axis=-1)
    return Score(value, value + min(float(low.min()), 0), value + max(float(high.max()), 0))


def intervals(
    resampled: Resampled, predictions: Predictions, trials_a_row: float, k: int
) -> dict[str, Score]:
    """`trials_a_row` is under 1 where rows come in groups, or their weights are uneven."""
    scores = {name: interval(*each) for name, each in resampled.items()}
    y, positive = predictions.y, predictions.positive
    actual, called = (
        len(y) if positive is None else int(np.count_nonzero(each == positive))
        for each in (y, predictions.predicted)
    )
    trials = dict.fromkeys(("recall", "f1", "average_precision", "roc_auc", "recall_at_k"), actual)
    trials |= {"accuracy": len(y), "precision": called, "precision_at_k": k}
    for name in scores.keys() & trials.keys():
        # With no mistake, or no success, to resample, the rule of three still bounds the rate.
        value, reach = min(scores[name].value, 1.0), 3 / (trials[name] * trials_a_row + 3)
        low = 1 - reach if value > 1 - 1e-12 else max(scores[name].low, 0.0)
        high = reach if value == 0 else min(scores[name].high, 1.0)
        scores[name] = Score(value, low, high)
    for name in scores.keys() & {"log_loss", "rmse", "mae", "lift_at_k"}:
        scores[name] = Score(scores[name].value, max(scores[name].low, 0.0), scores[name].high)
    if r2 := scores.get("r2"):
        scores["r2"] = Score(r2.value, r2.low, min(r2.high, 1.0))
    return scores


def differences(ours: Resampled, theirs: Resampled) -> dict[str, Score]:
    """Paired, so that what is hard or easy for both cancels."""
    shared = [name for name in ours if name in theirs]
    return {n: interval(ours[n][0] - theirs[n][0], ours[n][1] - theirs[n][1]) for n in shared}
