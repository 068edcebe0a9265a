"""What an evaluation's own figures say of the model."""

import math

import numpy as np
import polars as pl

from mato.core.arrays import Floats, Ints
from mato.core.notices import Notice
from mato.evaluation.scores import Predictions, effective_rows
from mato.evaluation.summary import Assessment, Score, Verdict

LOSSES = ("log_loss", "rmse", "mae")  # the measures that are better when lower
_MAIN = {"binary": "roc_auc", "multiclass": "accuracy", "regression": "rmse"}
_SURE = 3.5  # standard errors: several classes may be tested, and the model has its own error
_WRONG_ODDS = 1.5  # predicted odds that are off by this factor would change a decision
_WRONG_LEVEL = 0.5  # of the RMSE: so large a mean error is a quarter of the squared error


def main_measure(*assessments: Assessment) -> str:
    """The measure to quote: the task's usual one, if all these have it."""
    key = _MAIN[assessments[0].task]
    return key if all(key in each.scores for each in assessments) else assessments[0].loss_name


def direction(measure: str, difference: Score) -> int:
    """1 if the difference is clearly for the better, -1 if for the worse, 0 if it may be chance."""
    sign = (difference.low > 0) - (difference.high < 0)
    return -sign if measure in LOSSES else sign


def trend(now: Assessment, before: Assessment) -> int:
    """The direction of the main score since training. Errors on separate rows add in squares."""
    key = main_measure(now, before)
    new, old = now.scores[key], before.scores[key]
    value = new.value - old.value
    below = math.hypot(new.value - new.low, old.high - old.value)
    above = math.hypot(new.high - new.value, old.value - old.low)
    return direction(key, Score(value, value - below, value + above))


def verdict_on(
    now: Assessment, before: Assessment, predictions: Predictions, groups: Ints, is_off: bool
) -> Verdict:
    """For rows that are a fair sample. `is_off` says that the predictions are miscalibrated."""
    if now.labels and np.count_nonzero(now.rates) < 2:
        return "not_comparable"
    change = trend(now, before)
    if not (now.beats_baseline or _discriminates(now, predictions, groups)):
        return "inconclusive" if before.beats_baseline and change >= 0 else "no_skill"
    # A shifted level spoils the RMSE, but leaves the order of the rows as good as it was.
    if is_off and (change >= 0 or _is_only_shifted(now, before, predictions)):
        return "miscalibrated"
    return "worse" if change < 0 else "better" if change > 0 else "as_expected"


def _discriminates(found: Assessment, predictions: Predictions, groups: Ints) -> bool:
    """Whether it clearly tells rows apart, whatever the level of its predictions."""
    if found.task == "binary":
        return found.scores["roc_auc"].low > 0.5
    if ranks_well(predictions, groups):
        return True
    y, weights, probabilities = predictions.y, predictions.weights, predictions.probabilities
    predicted = predictions.predicted if probabilities is None else probabilities
    centred = predicted - np.average(predicted, axis=0, weights=weights)
    if probabilities is None:
        products = centred * (y - np.average(y, weights=weights))
    else:  # summed over the classes, each as a 0/1 column
        products = centred[np.arange(len(y)), y] - centred @ np.array(found.rates)
    covariance, error = _mean(products, weights, groups)
    return bool(np.ptp(y) and np.ptp(predicted, axis=0).any() and covariance > 2 * error)


def ranks_well(predictions: Predictions, groups: Ints) -> bool:
    """Whether higher predictions clearly go with higher targets, of a number or of two classes.
    A few extreme rows can hide that from a squared error, but not from ranks."""
    probabilities, weights = predictions.probabilities, predictions.weights
    if probabilities is not None and probabilities.shape[1] > 2:
        return False
    predicted = predictions.predicted if probabilities is None else probabilities[:, 1]
    ranks = np.array([pl.Series(each).rank().to_numpy() for each in (predicted, predictions.y)])
    centred = ranks - np.average(ranks, axis=1, weights=weights, keepdims=True)
    covariance, error = _mean(centred.prod(axis=0), weights, groups)
    return bool(np.ptp(ranks, axis=1).all() and covariance > _SURE * error)


def _is_only_shifted(now: Assessment, before: Assessment, predictions: Predictions) -> bool:
    if now.task != "regression":
        return False
    bias = np.average(predictions.y - predictions.predicted, weights=predictions.weights)
    return bool(now.scores["rmse"].low ** 2 - bias**2 <= before.scores["rmse"].high ** 2)


def miscalibration(found: Assessment, predictions: Predictions, groups: Ints) -> list[Notice]:
    """A notice if the predictions are clearly, and far, too high or too low on average."""
    weights, probabilities = predictions.weights, predictions.probabilities
    if probabilities is None:
        gap, error = _mean(predictions.predicted - predictions.y, weights, groups)
        if abs(gap) <= max(_SURE * error, _WRONG_LEVEL * found.scores["rmse"].value):
            return []
        en, ja = ("high", "高") if gap > 0 else ("low", "低")
        en = f"The predictions run too {en}, by {abs(gap):,.4g} on average."
        ja = f"予測値は平均して {abs(gap):,.4g} {ja}すぎます。"
        return [Notice(en, ja, "miscalibrated")]
    predicted, observed = weights @ probabilities / weights.sum(), np.array(found.rates)
    code = int(np.abs(predicted - observed).argmax())
    code = code if predictions.positive is None else predictions.positive
    said, seen, label = predicted[code], observed[code], found.labels[code]
    gap, error = _mean(probabilities[:, code] - (predictions.y == code), weights, groups)
    # A rare class may not turn up at all, so allow at least the spread that the model expects.
    expected = np.average(probabilities[:, code] * (1 - probabilities[:, code]), weights=weights)
    error = max(error, np.sqrt(expected / effective_rows(weights)))
    low, high = sorted([said * (1 - seen), seen * (1 - said)])
    if abs(gap) <= _SURE * error or high <= _WRONG_ODDS * low:
        return []
    en = (
        f"The probabilities are off: they put {label!r} at {said:.1%} of these rows, and it was "
        f"{seen:.1%}."
    )
    ja = f"確率がずれています。「{label}」の予測は平均 {said:.1%}、実際は {seen:.1%} でした。"
    return [Notice(en, ja, "miscalibrated")]


def _mean(values: Floats, weights: Floats, groups: Ints) -> tuple[float, float]:
    """A weighted mean and its standard error, in which a group of rows counts once."""
    shares = weights / weights.sum()
    mean, size = float(shares @ values), effective_rows(np.bincount(groups, shares))
    error = np.linalg.norm(np.bincount(groups, shares * (values - mean)))
    # With a handful of rows, the standard error is itself a guess.
    return mean, float(error * size / (size - 3)) if size > 3.5 else np.inf
