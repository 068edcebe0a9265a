"""Fit the calibration of each candidate, and the weights of their blend, to some held-out rows."""

from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Flags, Floats
from mato.model.head import Head
from mato.stats.calibration import Stacker, fit_stacker, row_losses
from mato.stats.outliers import outliers

# Each stiffness is that of a normal prior: 1 / its variance.
_SCALE_STIFFNESS = 0.05  # a margin that is no log odds may need any scale
_SHARE_STIFFNESS = 30.0
_LOG_STIFFNESS = 100.0  # weights that suit the logs are within about 0.1 of those for the means
# Folds that chose a heavy penalty ask for a large scale, which would ruin a fold that did not.
_MOST_SCALE = 2.0
_SCEPTICISM = 0.15  # a loss this much above the best one's divides a starting share by e
_LEAST_SHARE = 0.03  # a smaller one is not worth a member
_GAIN_BY_CHANCE = 2.0  # in log likelihood: about what the best of several useless models shows
_ROWS_FOR_CERTAINTY = 30  # the log odds' deviation may be 1 for each so many rows
_LEAST_TRUST = 0.1  # so that a model with no proven skill still ranks


class Stackers(NamedTuple):
    """Each is a weight for every candidate, and a bias."""

    singles: list[Stacker]
    blend: Stacker
    shares: Floats  # of the blend, adding up to 1
    best: int  # of the singles


def calibration(margins: Floats, y: Array, weights: Floats, most: float = np.inf) -> Stacker:
    """Platt's scaling of one model's margins, with a slight pull towards leaving them alone."""
    stacker = fit_stacker(margins[None], y, weights, np.ones(1), np.full(1, _SCALE_STIFFNESS))
    if stacker.weights[0] <= most:
        return stacker
    return fit_stacker(margins[None], y, weights, np.full(1, most), np.full(1, 1e6 * len(y)))


def fit_stackers(
    head: Head, margins: Floats, y: Array, weights: Floats, on_scale: Flags
) -> Stackers:
    """`margins` is (candidates, rows, outputs), and `y` is in the target's own units. `on_scale`
    tells the candidates whose margins are log odds, or the number, already."""
    count, _, outputs = margins.shape
    only, learned = np.eye(count), head.to_margin(y)
    if len(y) < 2:
        even, none = np.full(count, 1 / count), np.zeros(outputs)
        return Stackers([Stacker(each, none) for each in only], Stacker(even, none), even, 0)

    every_weight, weights = weights, weights * ~_unexplained(head, margins, y)

    def finished(stacker: Stacker) -> Stacker:
        stacker = _shrunk(stacker, margins, learned, weights)
        if head.labels:
            return stacker
        stacker = _in_true_units(head, stacker, margins, y, weights)
        return _with_true_mean(head, stacker, margins, y, every_weight)

    limits = np.where(on_scale, _MOST_SCALE, np.inf)
    alone = [
        calibration(each, learned, weights, most)
        for each, most in zip(margins, limits, strict=True)
    ]
    scales = np.array([stacker.weights[0] for stacker in alone])
    singles = [Stacker(only[i] * scales, stacker.bias) for i, stacker in enumerate(alone)]
    losses = np.array(
        [weights @ row_losses(stacker.apply(margins), learned) for stacker in singles]
    )
    blend, kept = singles[0], scales > 0
    if count > 1 and kept.any():
        promise = kept * np.exp(-(losses / (losses.min() + 1e-300) - 1).clip(max=50) / _SCEPTICISM)
        blend = _blend(margins, learned, weights, scales, promise)
        minor = blend.weights < _LEAST_SHARE * scales
        if (minor & (blend.weights > 0)).any() and (kept & ~minor).any():
            blend = _blend(margins, learned, weights, scales, promise * ~minor)
    shares = blend.weights / np.where(kept, scales, 1)
    return Stackers(
        list(map(finished, singles)),
        finished(blend),
        shares / (shares.sum() or 1),
        int(losses.argmin()),
    )


def _unexplained(head: Head, margins: Floats, y: Array) -> Flags:
    """The outliers that no candidate saw coming. They count in the mean, and in no weight."""
    found = outliers(y)
    if found.any():
        errors = np.abs([head.numbers(each) for each in margins[:, found]] - y[found]).min(axis=0)
        found[found] = errors > np.abs(y[found] - np.median(y)) / 2
    return found


def _blend(margins: Floats, y: Array, weights: Floats, scales: Floats, promise: Floats) -> Stacker:
    """Start from shares in proportion to each candidate's promise, and move as the rows insist."""
    kept = promise > 0
    expected = scales[kept] * promise[kept] / promise.sum()
    return _refitted(kept, margins, y, weights, expected, _SHARE_STIFFNESS / scales[kept] ** 2)


def _refitted(
    kept: Array, margins: Floats, y: Array, weights: Floats, expected: Floats, stiffness: Floats
) -> Stacker:
    found, everyone = (
        fit_stacker(margins[kept], y, weights, expected, stiffness),
        np.zeros(len(kept)),
    )
    everyone[kept] = found.weights
    return Stacker(everyone, found.bias)


def _shrunk(stacker: Stacker, margins: Floats, y: Array, weights: Floats) -> Stacker:
    """Towards the baseline, as far as chance could explain the gain over it (James and Stein).

    On a few dozen rows some candidate always looks good. On thousands this changes nothing.
    """
    total = float(weights.sum())
    rows = min(total, total**2 / float(weights @ weights))
    stacked, most = stacker.apply(margins), 1.0
    loss = np.average(row_losses(stacked, y), weights=weights)
    if y.dtype.kind == "f":
        level = np.average(y, weights=weights, keepdims=True)
        variance = np.average((y - level) ** 2, weights=weights)
        gain = rows / 2 * np.log((variance + 1e-300) / (loss + 1e-30 * variance + 1e-300))
    else:
        totals = np.bincount(y, weights, max(2, margins.shape[2]))
        logs = np.log(np.where(totals > 0, totals, 0.5) / totals.sum())
        level = logs[1:] - logs[:1] if margins.shape[2] == 1 else logs - logs.mean()
        gain = rows * (-totals @ logs / totals.sum() - loss)
        most = rows / _ROWS_FOR_CERTAINTY / (stacked.std(axis=0).mean() or 1)
    trust = min(most, max(_LEAST_TRUST, 1 - (_GAIN_BY_CHANCE / max(gain, _GAIN_BY_CHANCE)) ** 2))
    return Stacker(trust * stacker.weights, trust * stacker.bias + (1 - trust) * level)


def _in_true_units(
    head: Head, stacker: Stacker, margins: Floats, y: Floats, weights: Floats
) -> Stacker:
    """Under a log link, the weights that suit the means rather than the mean logs."""
    kept = stacker.weights > 0
    if head.link != "identity" and kept.any():
        # Two steps of a Poisson regression, whose fit is the mean whatever the noise is like.
        sizes, expected = head.sign * y + (head.link == "log1p"), stacker.weights[kept]
        for _ in range(2):
            now = _with_true_mean(head, stacker, margins, y, weights).apply(margins)[:, 0]
            means = np.exp((head.sign * now).clip(max=head.ceiling))
            working = now + head.sign * (sizes / means - 1)
            sized = weights * means / np.average(means, weights=weights)
            stacker = _refitted(
                kept, margins, working, sized, expected, 0 * expected + _LOG_STIFFNESS
            )
    return stacker


def _with_true_mean(
    head: Head, stacker: Stacker, margins: Floats, y: Floats, weights: Floats
) -> Stacker:
    """With the bias at which the predictions add up to the targets. Otherwise exp of a mean log
    would fall short of the mean, and a floor would overshoot it."""
    stacked = stacker.apply(margins)

    def excess(shift: float) -> float:
        return float(weights @ (head.numbers(stacked + shift) - y))

    shift = float(np.average(y - stacked[:, 0], weights=weights))
    if head.link == "identity" and (head.numbers(stacked + shift) == stacked[:, 0] + shift).all():
        return Stacker(stacker.weights, stacker.bias + shift)
    learned = head.to_margin(y)
    low, high = learned.min() - stacked.max(), learned.max() - stacked.min()
    for _ in range(50):  # bisection: SciPy's root finders take longer to import than this to run
        middle = (low + high) / 2
        low, high = (middle, high) if excess(middle) < 0 else (low, middle)
    return Stacker(stacker.weights, stacker.bias + high)
