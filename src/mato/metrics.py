"""Metrics of classifiers and rankings, with scikit-learn's names and arguments.

All are right under tied scores and take `sample_weight`. The positive class is `pos_label`,
or else 1 where the labels are 0 and 1 or −1 and 1.

>>> average_precision_score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
0.8333333333333333
"""

from collections.abc import Callable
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
    """The probability that a positive (by default, the greater label) outscores a negative."""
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
        order = _positions(found, labels)
        counts = np.pad(counts, (0, 1))[np.ix_(order, order)]
    return counts if sample_weight is not None else counts.astype(np.int64)


def accuracy_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    _, counts = _confusion(y_true, y_pred, sample_weight)
    return float(counts.trace() / counts.sum())


def _class_metric(name: str, meaning: str) -> Callable[..., Any]:
    def metric(
        y_true: Any,
        y_pred: Any,
        *,
        labels: Any = None,
        pos_label: Any = 1,
        average: str | None = "binary",
        sample_weight: Any = None,
        zero_division: float = 0.0,
    ) -> Any:
        if zero_division not in (0, 1):
            raise ValueError(f"zero_division must be 0 or 1, not {zero_division!r}.")
        classes, counts = _confusion(y_true, y_pred, sample_weight)
        is_binary = len(classes) == 1 or (len(classes) == 2 and pos_label in classes)
        if average not in (None, "macro", "weighted", "micro", *["binary"] * is_binary):
            raise ValueError(
                f"With the labels {classes[:5]}, give one of two as pos_label, or an average: "
                "'macro', 'weighted', 'micro' or None."
            )
        wanted = _positions(classes, [pos_label] if average == "binary" else labels)
        counts = np.pad(counts, (0, 1))
        sums = np.array([counts.diagonal(), counts.sum(axis=0), counts.sum(axis=1)])[:, wanted]
        hits, predicted, actual = sums.sum(axis=1, keepdims=True) if average == "micro" else sums
        scores = getattr(measures.scores_of(hits, predicted, actual, zero_division), name)
        weights = actual if average == "weighted" and actual.any() else None
        return scores if average is None else float(np.average(scores, weights=weights))

    metric.__name__ = metric.__qualname__ = f"{name}_score"
    metric.__doc__ = f"""{meaning}

    `average` is "binary", "macro", "weighted", "micro", or None for one figure for each of the
    `labels`. A ratio with nothing to divide by is `zero_division`.
    """
    return metric


precision_score = _class_metric("precision", "The share of predicted positives that are right.")
recall_score = _class_metric("recall", "The share of positives that are found.")
f1_score = _class_metric("f1", "The harmonic mean of precision and recall.")


def log_loss(y_true: Any, y_proba: Any, *, labels: Any = None, sample_weight: Any = None) -> float:
    """The mean of −log p(true label). Columns of `y_proba` follow the sorted labels."""
    y_true, probabilities = _column(y_true, "y_true"), np.asarray(y_proba, np.float64)
    classes = np.unique(y_true if labels is None else labels)
    if probabilities.ndim == 1 or probabilities.shape[1] == 1:
        probabilities = np.column_stack([1 - probabilities, probabilities])
    if probabilities.shape != (len(y_true), len(classes)):
        raise ValueError(
            f"y_proba has shape {probabilities.shape}, for {len(y_true)} rows and "
            f"{len(classes)} labels. If y_true lacks some labels, pass them all as labels=."
        )
    if not (probabilities.min() >= 0 and probabilities.max() <= 1):
        raise ValueError("y_proba must hold probabilities, between 0 and 1.")
    codes = np.searchsorted(classes, y_true).clip(max=len(classes) - 1)
    if (classes[codes] != y_true).any():
        raise ValueError("y_true holds a label that is not in labels.")
    weights = _weights(sample_weight, len(y_true))
    return float(np.average(measures.log_losses(codes, probabilities), weights=weights))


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
    classes, codes = measures.encode_labels(np.concatenate([y_true, y_pred]))
    truth, predicted = codes.reshape(2, -1)
    if classes.dtype.kind == "f" and (classes % 1).any():
        raise ValueError("y_true and y_pred must hold labels, not scores.")
    weights = _weights(sample_weight, len(y_true))
    return classes.tolist(), measures.confusion(truth, predicted, len(classes), weights)


def _positions(classes: list[Any], labels: Any) -> list[int]:
    """Of `labels` among the classes, with −1 for an unknown one; of all the classes, given None."""
    known = {label: position for position, label in enumerate(classes)}
    return [known.get(label, -1) for label in (classes if labels is None else labels)]
