"""Intervals for a model that is used on later rows."""

import numpy as np

from mato.core.arrays import Ints
from mato.evaluation.scores import Predictions, measure
from mato.evaluation.summary import Score

# Standard deviations. Student's t for a handful of periods, which is what there always are.
_REACH = 2.5
_RANGES = {"r2": (-np.inf, 1.0)} | dict.fromkeys(
    ("log_loss", "rmse", "mae", "lift_at_k"), (0.0, np.inf)
)


def for_another_period(
    scores: dict[str, Score], predictions: Predictions, periods: Ints
) -> dict[str, Score]:
    """Widen each interval to a prediction interval for the next period's figure.

    The bootstrap covers the luck of the rows, but the rows of one period share their luck.
    """
    parts = (predictions[periods == period] for period in np.unique(periods))
    by_period = [measure(part, 0.1)(part.weights) for part in parts]
    widened = dict(scores)
    for name, score in scores.items():
        values = [each[name] for each in by_period if np.isfinite(each.get(name, np.nan))]
        if len(values) > 1:
            reach = _REACH * float(np.std(values, ddof=1)) * (1 + 1 / len(values)) ** 0.5
            least, most = _RANGES.get(name, (0.0, 1.0))
            middle = float(np.mean(values))
            low, high = max(least, middle - reach), min(most, middle + reach)
            widened[name] = Score(score.value, min(score.low, low), max(score.high, high))
    return widened
