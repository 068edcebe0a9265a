"""Split squared error into bias² + noise and variance, and judge a model by its rivals.

Predictions have the shape (models, rows, outputs). A number has one output, as has the
probability of one class of two; many classes have one each. For classes, squared error is then
the Brier score.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mato.core.arrays import Floats, Ints

type Verdict = Literal["underfitting", "overfitting", "balanced"]
type Answer = Literal["yes", "no", "unclear"]
type Kind = Literal["simpler", "more flexible", "other setting", "forest", "baseline"]

_MIN_GAIN = 0.05  # of the model's error: less would not be worth changing the model for
_NEGLIGIBLE = 0.001  # of the baseline's: a nearly perfect model has nothing left to gain
_Z = 2.5  # standard errors; more than 2, since several rivals each get a chance
_CAP = 0.98  # the quantile at which gains may be capped
_MIN_GAIN_FROM_DOUBLING = 0.03  # of the model's error: less would not repay collecting the rows


@dataclass(frozen=True)
class Decomposition:
    bias_and_noise: float
    variance: float
    bias: float | None = None  # squared; known apart from the noise only if the truth is
    noise: float | None = None

    @property
    def total(self) -> float:
        return self.bias_and_noise + self.variance

    @property
    def parts(self) -> dict[str, float]:
        return {"bias² + noise": self.bias_and_noise, "variance": self.variance}

    def as_dict(self) -> dict[str, float]:
        known = {name: value for name, value in vars(self).items() if value is not None}
        return known | {"total": self.total}


class Gain(NamedTuple):
    """By how much one error is below another, with the standard error of that."""

    size: float
    error: float

    def is_significant(self, minimum: float, z: float = _Z) -> bool:
        return self.size > max(minimum, z * self.error)


@dataclass(frozen=True)
class Holdout:
    """The fixed test rows."""

    observed: Floats  # (rows, outputs)
    weights: Floats
    groups: Ints  # rows of one group are not independent evidence
    truth: Floats | None = None  # what would be observed without noise

    @property
    def reference(self) -> Floats:
        """What errors are measured from: the truth if it is known, or else what was observed."""
        return self.observed if self.truth is None else self.truth

    @property
    def noise(self) -> float:
        """As far as it can be told apart: 0 unless the truth is known."""
        return self.mean(_squared(self.observed - self.reference))

    def mean(self, by_row: Floats) -> float:
        return float(np.average(by_row, weights=self.weights))

    def losses(self, predictions: Floats) -> Floats:
        """Of each model on each row. Against a known truth this leaves out the product of error
        and noise, whose expectation is 0."""
        return _squared(predictions - self.reference) + self.noise

    def error(self, predictions: Floats) -> float:
        return self.mean(self.losses(predictions).mean(axis=0))

    def by_row(self, predictions: Floats) -> tuple[Floats, Floats]:
        """mean |p − y|² = |p̄ − y|² + mean |p − p̄|², where p̄ is the models' average."""
        errors = predictions - self.reference
        centre = errors.mean(axis=0)
        return _squared(centre), _squared(errors - centre).mean(axis=0)

    def decompose(self, predictions: Floats) -> Decomposition:
        offset, variance = map(self.mean, self.by_row(predictions))
        if self.truth is None:
            return Decomposition(offset, variance)
        return Decomposition(offset + self.noise, variance, offset, self.noise)

    def gain(self, before: Floats, after: Floats, capped: bool = False) -> Gain:
        """Paired by row and by model. Both the test rows and the resamples are random.

        A few huge gains swell the standard error more than the mean, and so hide all the others.
        If `capped` they are cut down, which can only understate the gain.
        """
        saved = self.losses(before) - self.losses(after)
        if capped:
            saved = saved.clip(max=np.quantile(saved, _CAP))
        shares = self.weights / self.weights.sum()
        by_model, by_row = saved @ shares, saved.mean(axis=0)
        size = float(by_model.mean())
        group = np.unique(self.groups, return_inverse=True)[1]
        group_sums = np.bincount(group, shares * (by_row - size))
        if len(group_sums) < 2:
            return Gain(size, np.inf)
        from_rows = (group_sums @ group_sums) * len(group_sums) / (len(group_sums) - 1)
        spread = by_model.var(ddof=1) if len(by_model) > 1 else 0.0
        # A lone model set against several may be as far off by chance as any one of them.
        from_models = spread * (1 / len(by_model) + (len(after) < len(before)))
        return Gain(size, float(np.sqrt(from_rows + from_models)))


def _squared(errors: Floats) -> Floats:
    return np.einsum("...k,...k->...", errors, errors)


class ModelPredictions(NamedTuple):
    """One model's predictions for the test rows."""

    resampled: Floats  # after learning from each resample
    whole: Floats  # after learning from the training rows as they are: (1, rows, outputs)


@dataclass(frozen=True)
class Rival:
    """Another model, trained on the same resamples as the one that is diagnosed."""

    kind: Kind
    setting: str
    parts: Decomposition
    gain: Gain
    is_better: bool
    shows: Verdict  # what its being better would mean
    against: Decomposition  # of the diagnosed model, on those resamples

    @property
    def share(self) -> float:
        """Of the diagnosed model's error, how much this one saves."""
        before = self.parts.total + self.gain.size
        return self.gain.size / before if before > 0 else 0.0


def compare(
    holdout: Holdout,
    own: ModelPredictions,
    other: ModelPredictions,
    kind: Kind,
    setting: str,
    baseline_error: float,
) -> Rival:
    """Set one model against another, on the resamples that both were trained on."""
    shared = own.resampled[: len(other.resampled)]
    ours, theirs = holdout.decompose(shared), holdout.decompose(other.resampled)
    gain, minimum = holdout.gain(shared, other.resampled), _min_gain(ours.total, baseline_error)
    # A resample has fewer distinct rows, which favours simple models. So some of the gain must
    # also be there without resampling.
    capped = holdout.gain(shared, other.resampled, capped=True)
    is_clear = gain.is_significant(minimum) or capped.is_significant(minimum)
    is_better = is_clear and holdout.gain(own.whole, other.whole).size > minimum / 2
    # The resamples' average keeps the sampling error of the training rows, which is about as
    # large as the variance and counts as bias². So a fall in variance is counted twice.
    from_variance = 2 * (ours.variance - theirs.variance)
    lowers_bias = kind == "more flexible" or (
        kind in ("forest", "other setting") and gain.size - from_variance > from_variance
    )
    shows: Verdict = "underfitting" if lowers_bias else "overfitting"
    return Rival(kind, setting, theirs, gain, is_better, shows, ours)


def _min_gain(error: float, baseline_error: float, share: float = _MIN_GAIN) -> float:
    return max(share * error, _NEGLIGIBLE * baseline_error)


def best_rival(rivals: Sequence[Rival]) -> Rival | None:
    """The rival that settles the verdict. The model's own variants come first: they differ from
    it in nothing but flexibility."""
    better = [rival for rival in rivals if rival.is_better]
    variants = [rival for rival in better if rival.kind not in ("forest", "baseline")]
    return max(variants or better, key=lambda rival: rival.gain.size, default=None)


def beats_baseline(holdout: Holdout, own: Floats, baseline: Floats) -> bool:
    return holdout.gain(baseline, own).is_significant(_NEGLIGIBLE * holdout.error(baseline), z=2)


def more_rows(holdout: Holdout, curve: Sequence[Floats], baseline_error: float) -> Answer:
    """Whether the test error was still falling over the last doublings of the training rows."""
    if len(curve) < 2:
        return "unclear"
    minimum = _min_gain(holdout.error(curve[-1]), baseline_error, _MIN_GAIN_FROM_DOUBLING)
    last = holdout.gain(curve[-2], curve[-1])
    # Two doublings are easier to see than one. If error goes as 1/rows, they gain thrice as much.
    steady = len(curve) > 2 and holdout.gain(curve[-3], curve[-1]).is_significant(3 * minimum, z=2)
    if last.is_significant(minimum, z=2) or (steady and last.size > minimum):
        return "yes"
    return "no" if last.size + last.error < 2 * minimum else "unclear"
