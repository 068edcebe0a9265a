"""Measures of classifiers and rankings, with scikit-learn's names and arguments.

All are right under tied scores and take `sample_weight`. The positive class is `pos_label`,
or else 1 where the labels are 0 and 1 or −1 and 1.

>>> average_precision_score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
0.8333333333333333
"""

from typing import Any

import numpy as np

from mato.core.arrays import Array, Flags, Floats
from mato.stats import measures
from mato.stats.ranking import Ranking

__all__ = [
    "accuracy_score",
    "average_precision_score",
    "confusion_matrix",
    "f1_score",
    "lift_at_k",
    "log_loss",
    "precision_at_k",
    "precision_recall_curve",
    "precision_score",
    "recall_at_k",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
]


def precision_recall_curve(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None
) -> tuple[Floats, Floats, Floats]:
    """Precision, recall and the rising thresholds. A last point, (1, 0), has no threshold."""
    curve = _ranking(y_true, y_score, pos_label, sample_weight).curve
    precision, recall = np.append(curve.precision[::-1], 1), np.append(curve.recall[::-1], 0)
    return precision, recall, curve.thresholds[::-1]


def roc_curve(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None
) -> tuple[Floats, Floats, Floats]:
    """The false and the true positive rate at every distinct score, from infinity down."""
    curve = _ranking(y_true, y_score, pos_label, sample_weight).curve
    false_rate = np.append(0, curve.false_alarms) / curve.false_alarms[-1]
    return false_rate, np.append(0, curve.recall), np.append(np.inf, curve.thresholds)


def average_precision_score(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None
) -> float:
    """The area under the precision-recall curve, drawn as steps."""
    return _ranking(y_true, y_score, pos_label, sample_weight).average_precision


def roc_auc_score(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None
) -> float:
    """The chance that a positive outscores a negative. By default the greater label is positive."""
    y_true = _column(y_true, "y_true")
    pos_label = y_true[y_true.argmax()] if pos_label is None else pos_label
    area = _ranking(y_true, y_score, pos_label, sample_weight).roc_auc
    if np.isnan(area):
        raise ValueError("ROC AUC needs both classes, but y_true holds only one.")
    return area


def precision_at_k(
    y_true: Any, y_score: Any, k: float, *, pos_label: Any = None, sample_weight: Any = None
) -> float:
    """The share of positives among the `k` highest scores. With weights, `k` is a weight."""
    hits, taken, _, _ = _top(y_true, y_score, k, pos_label, sample_weight)
    return hits / taken


def recall_at_k(
    y_true: Any, y_score: Any, k: float, *, pos_label: Any = None, sample_weight: Any = None
) -> float:
    """The share of all positives that the `k` highest scores hold."""
    hits, _, positives, _ = _top(y_true, y_score, k, pos_label, sample_weight)
    return hits / positives if positives else 0.0


def lift_at_k(
    y_true: Any, y_score: Any, k: float, *, pos_label: Any = None, sample_weight: Any = None
) -> float:
    """How many times more positives the `k` highest scores hold than `k` random rows would."""
    hits, taken, positives, total = _top(y_true, y_score, k, pos_label, sample_weight)
    return (hits / taken) / (positives / total) if positives else 0.0


def confusion_matrix(
    y_true: Any, y_pred: Any, *, labels: Any = None, sample_weight: Any = None
) -> Array:
    """True labels down and predicted labels across, sorted unless `labels` gives the order."""
    found, counts = _confusion(y_true, y_pred, sample_weight)
    if labels is not None:
        order = [found.index(label) if label in found else -1 for label in labels]
        counts = np.pad(counts, (0, 1))[np.ix_(order, order)]
    return counts if sample_weight is not None else counts.astype(np.int64)


def accuracy_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    _, counts = _confusion(y_true, y_pred, sample_weight)
    return float(counts.trace() / counts.sum())


def precision_score(y_true: Any, y_pred: Any, **options: Any) -> Any:
    """The share of predicted positives that are right. Options are as for `f1_score`."""
    return _class_score("precision", y_true, y_pred, **options)


def recall_score(y_true: Any, y_pred: Any, **options: Any) -> Any:
    """The share of true positives that are found. Options are as for `f1_score`."""
    return _class_score("recall", y_true, y_pred, **options)


def f1_score(y_true: Any, y_pred: Any, **options: Any) -> Any:
    """The harmonic mean of precision and recall.

    Options are `pos_label`, `sample_weight` and `average`: "binary" (the default), "macro",
    "weighted", "micro", or None for one figure a class.
    """
    return _class_score("f1", y_true, y_pred, **options)


def log_loss(y_true: Any, y_pred: Any, *, labels: Any = None, sample_weight: Any = None) -> float:
    """The mean of −log p(true label). Columns of `y_pred` follow the sorted labels."""
    y_true, chances = _column(y_true, "y_true"), np.asarray(y_pred, np.float64)
    classes = np.unique(y_true if labels is None else labels)
    if chances.ndim == 1 or chances.shape[1] == 1:
        chances = np.column_stack([1 - chances, chances])
    if chances.shape != (len(y_true), len(classes)):
        raise ValueError(
            f"y_pred has shape {chances.shape}, for {len(y_true)} rows and {len(classes)} labels. "
            "If y_true lacks some labels, pass them all as labels=."
        )
    if not (chances.min() >= 0 and chances.max() <= 1):
        raise ValueError("y_pred must hold probabilities, between 0 and 1.")
    codes = np.searchsorted(classes, y_true).clip(max=len(classes) - 1)
    if (classes[codes] != y_true).any():
        raise ValueError("y_true holds a label that is not in labels.")
    weights = _weights(sample_weight, len(y_true))
    return float(np.average(measures.surprise(codes, chances), weights=weights))


def _column(values: Any, name: str, rows: int | None = None) -> Array:
    column = np.asarray(values)
    column = column[:, 0] if column.ndim == 2 and column.shape[1] == 1 else column
    if column.ndim != 1 or not len(column) or len(column) != (rows or len(column)):
        raise ValueError(f"{name} must hold one value for each row, but has shape {column.shape}.")
    if column.dtype.kind == "f" and not np.isfinite(column).all():
        raise ValueError(f"{name} holds NaN or infinity.")
    return column


def _weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = _column(np.asarray(sample_weight, np.float64), "sample_weight", rows)
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, nor all zero.")
    return weights


def _is_positive(y_true: Array, pos_label: Any) -> Flags:
    is_positive = np.asarray(y_true == (1 if pos_label is None else pos_label))
    if is_positive.all():
        return is_positive
    other = y_true[is_positive.argmin()]
    if pos_label is None and other not in (0, -1):
        raise ValueError(f"y_true holds the label {other!r}: name the positive one as pos_label.")
    if not (is_positive | (y_true == other)).all():
        raise ValueError("y_true must hold two labels at most, of which one is pos_label.")
    return is_positive


def _ranking(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any) -> Ranking:
    y_true = _column(y_true, "y_true")
    scores = _column(np.asarray(y_score, np.float64), "y_score", len(y_true))
    return Ranking.of(_is_positive(y_true, pos_label), scores, _weights(sample_weight, len(scores)))


def _top(
    y_true: Any, y_score: Any, k: float, pos_label: Any, sample_weight: Any
) -> tuple[float, float, float, float]:
    """Positives and rows in the top `k`, then in all."""
    if not k > 0:
        raise ValueError(f"k must be above 0, not {k!r}.")
    curve = _ranking(y_true, y_score, pos_label, sample_weight).curve
    total = float(curve.hits[-1] + curve.false_alarms[-1])
    return float(curve.hits_in_top(k)), min(k, total), float(curve.hits[-1]), total


def _confusion(y_true: Any, y_pred: Any, sample_weight: Any) -> tuple[list[Any], Floats]:
    y_true = _column(y_true, "y_true")
    y_pred = _column(y_pred, "y_pred", len(y_true))
    if isinstance(y_true[0], str) != isinstance(y_pred[0], str):
        raise ValueError("One of y_true and y_pred holds text, and the other numbers.")
    classes = np.union1d(np.unique(y_true), np.unique(y_pred))
    if classes.dtype.kind == "f" and (classes % 1).any():
        raise ValueError("y_true and y_pred must hold labels, not scores.")
    codes = np.searchsorted(classes, y_true), np.searchsorted(classes, y_pred)
    weights = _weights(sample_weight, len(y_true))
    return classes.tolist(), measures.confusion(*codes, len(classes), weights)


def _class_score(
    name: str,
    y_true: Any,
    y_pred: Any,
    *,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
) -> Any:
    classes, counts = _confusion(y_true, y_pred, sample_weight)
    scores = getattr(measures.class_scores(counts), name)
    match average:
        case None:
            return scores
        case "macro":
            return float(scores.mean())
        case "weighted":
            return float(np.average(scores, weights=counts.sum(axis=1)))
        case "micro":
            return float(counts.trace() / counts.sum())
        case "binary" if len(classes) <= 2 and pos_label in classes:
            return float(scores[classes.index(pos_label)])
        case "binary" if len(classes) == 1:
            return 0.0
    raise ValueError(
        f"With the labels {classes[:5]}, give one of two as pos_label, or an average: "
        "'macro', 'weighted', 'micro' or None."
    )
