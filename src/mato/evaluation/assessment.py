"""Boil predictions and the truth down to an `Assessment`."""

from typing import Any

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.core.notices import Notice
from mato.evaluation import scores
from mato.evaluation.scores import Predictions
from mato.evaluation.summary import Assessment, Bins, Cuts, Residuals, Routing, Task, Top
from mato.stats import measures
from mato.stats.ranking import Curve, Ranking

_MOST_CUTS = 400
_FEW_EFFECTIVE = 0.5  # of the rows: the intervals are then √2 times as wide, which needs saying

NO_SKILL = Notice(
    "Nothing beat the baseline by more than luck could: either these columns do not predict the "
    "target, or there are too few rows to show it.",
    "偶然の範囲を超えてベースラインを上回るモデルはありませんでした。"
    "これらの列からは予測できないか、それを示すには行が足りません。",
    "no_skill",
)
RANKS_ONLY = Notice(
    "The model puts the rows in order clearly better than chance, but its loss is not clearly "
    "below the baseline's, since a few rows decide that. Trust the order more than the values.",
    "行の順位づけは偶然より明らかに優れていますが、損失は少数の行に左右されるため、"
    "ベースラインより小さいとは言い切れません。予測値そのものより順位を信頼してください。",
    "ranks_only",
)


def assess(
    predictions: Predictions,
    baseline: Predictions,
    groups: Ints,
    *,
    target: str,
    labels: tuple[str, ...],
    threshold: float | None,
    rate_was_given: bool,
    top: int | None = None,
    rows: int | None = None,
    unit: str = "",
) -> Assessment:
    """`top` is the length of the list that the measures at k are for: a tenth, by default.
    `rows` is how many rows these stand for, if they are a weighted sample."""
    rows = rows or len(predictions.y)
    probabilities, positive = predictions.probabilities, predictions.positive
    k = min(top or max(1, rows // 10), rows)
    by_class = class_weights(predictions) if rate_was_given else None
    own = predictions.weights if by_class is None else predictions.weights / by_class
    effective = scores.effective_rows(own) / len(own)
    ours, nothing = scores.resample([predictions, baseline], groups, k / rows, by_class)
    gain = scores.differences(ours, nothing)[predictions.loss_name]
    weights = predictions.weights * (rows / predictions.weights.sum())
    task: Task = "multiclass" if positive is None else "binary"
    if probabilities is None:
        task, charts = "regression", _of_numbers(predictions.y, predictions.predicted, weights)
    else:
        charts = _of_classes(predictions, probabilities, weights)
    if probabilities is not None and positive is not None:
        charts |= _of_ranking(predictions.y == positive, probabilities[:, positive], weights, k)
    rates = np.bincount(predictions.y, weights, len(labels)) / rows if labels else np.empty(0)
    uninformed = {name: value for name, (value, _) in nothing.items()}
    if positive is not None and "roc_auc" in uninformed:
        # Each fold has a constant of its own, but the order of the folds is no ranking.
        uninformed |= dict.fromkeys(("average_precision", "precision_at_k"), float(rates[positive]))
        uninformed |= {"roc_auc": 0.5, "lift_at_k": 1.0, "recall_at_k": k / rows}
    return Assessment(
        task=task,
        target=target,
        labels=labels,
        positive=None if positive is None else labels[positive],
        threshold=threshold,
        rows=rows,
        rates=tuple(rates.tolist()),
        rate_was_given=rate_was_given,
        scores=scores.intervals(
            ours, predictions, effective * len(np.unique(groups)) / len(own), k
        ),
        baseline=uninformed,
        unit=unit,
        effective_rows=effective * rows,
        beats_baseline=gain.high < 0
        and ours[predictions.loss_name][0] < _constant_loss(predictions),
        **charts,
    )


def class_weights(predictions: Predictions) -> Floats:
    """For each row, the mean weight in its class."""
    y = predictions.y
    return np.bincount(y, predictions.weights)[y] / np.bincount(y)[y]


def uneven_weights(found: Assessment) -> list[Notice]:
    effective, rows = found.effective_rows, found.rows
    if effective is None or effective >= _FEW_EFFECTIVE * rows:
        return []
    size = f"{effective:,.{int(effective < 100)}f}"
    en = (
        f"The weights are uneven: these {rows:,} rows count for only {size} effective rows, so "
        "the intervals are wide. Check the largest weights, or cap them."
    )
    ja = (
        f"重みが偏っているため、{rows:,} 行は実質 {size} 行分（有効標本サイズ）にしかならず、"
        "区間が広くなります。大きな重みを確かめるか、上限を設けてください。"
    )
    return [Notice(en, ja, "uneven_weights")]


def _constant_loss(predictions: Predictions) -> float:
    """Of the best constant in hindsight. On a handful of rows, each fold's baseline is worse.

    Rows that all have one answer set no such bar, since hindsight would be perfect.
    """
    y, weights = predictions.y, predictions.weights
    if not np.ptp(y):
        return np.inf
    if predictions.probabilities is None:
        spread = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        return float(np.sqrt(spread))
    shares = np.bincount(y, weights) / weights.sum()
    return float(-np.average(np.log(shares[y]), weights=weights))


def _bin_of(predicted: Floats) -> Array:
    """Bins of about equal size, each large enough that it shows no single row."""
    count = int(np.clip(len(predicted) // 30, 1, 15))
    edges = np.unique(np.quantile(predicted, np.arange(1, count) / count))
    return np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]


def _bins(predicted: Floats, observed: Array, weights: Floats) -> Bins:
    bins = _bin_of(predicted)
    weight = np.bincount(bins, weights).astype(np.float64)
    means = [np.bincount(bins, weights * each) / weight for each in (predicted, observed)]
    return Bins(means[0], means[1], weight)


def _of_numbers(y: Floats, predicted: Floats, weights: Floats) -> dict[str, Any]:
    residuals, bins = y - predicted, _bin_of(predicted)
    inner = residuals.clip(*np.quantile(residuals, [0.002, 0.998]))
    least, span = inner.min(), np.ptp(inner) or 1.0
    weight, edges = np.histogram((inner - least) / span, 40, (0, 1), weights=weights)
    spread = [np.quantile(residuals[bins == b], [0.1, 0.5, 0.9]) for b in range(bins.max() + 1)]
    sizes = _bins(predicted, np.abs(residuals), weights).observed
    return {
        "calibration": _bins(predicted, y, weights),
        "residuals": Residuals(least + span * edges, weight, np.array(spread).T, sizes),
    }


def _of_classes(predictions: Predictions, probabilities: Floats, weights: Floats) -> dict[str, Any]:
    right = predictions.predicted == predictions.y
    confidence = probabilities[np.arange(len(right)), predictions.predicted]
    curve = _cuts(Ranking.of(right, confidence, weights).curve)
    handled = curve.hits + curve.false_alarms
    return {
        "calibration": _bins(confidence, right, weights),
        "confusion": measures.confusion(
            predictions.y, predictions.predicted, probabilities.shape[1], weights
        ),
        "routing": Routing(curve.thresholds, handled / handled[-1], curve.hits / handled),
    }


def _of_ranking(
    is_positive: Array, probabilities: Floats, weights: Floats, k: int
) -> dict[str, Any]:
    curve = Ranking.of(is_positive, probabilities, weights).curve
    order = np.argsort(-probabilities)
    taken, promised = weights[order].cumsum(), (weights * probabilities)[order].cumsum()
    expected = np.interp(k, np.append(0, taken), np.append(0, promised))
    top = Top(
        k, float(curve.hits_in_top(k)), float(k * curve.hits[-1] / taken[-1]), float(expected)
    )
    calibration = _bins(probabilities, is_positive, weights)
    return {"cuts": _cuts(curve), "top": top, "calibration": calibration}


def _cuts(curve: Curve) -> Cuts:
    """The curve, thinned: most finely at the top of the list, where people look."""
    count = len(curve.thresholds)
    kept = np.arange(count)
    if count > _MOST_CUTS:
        kept = np.unique((np.linspace(0, 1, _MOST_CUTS) ** 1.5 * (count - 1)).astype(int))
    return Cuts(*(part[kept] for part in curve))
