"""What was measured, as plain data: all that a report needs, and no row of the user's."""

from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import astuple

from mato.core.arrays import Floats
from mato.core.frozen import Frozen, require
from mato.core.notices import Notice, Phrase
from mato.evaluation.coverage import Coverage
from mato.evaluation.effects import Effect, Interaction
from mato.table.schema import Kind

type Task = Literal["binary", "multiclass", "regression"]
type Verdict = Literal[
    "not_comparable", "no_skill", "inconclusive", "worse", "miscalibrated", "as_expected", "better"
]


class Score(Frozen, frozen=True, tag="Score"):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


class Cuts(Frozen, frozen=True, tag="Cuts"):
    """What each threshold on the positive class's probability admits, from the highest down.

    At most a few hundred are kept. The last admits every row. Amounts are in rows, by weight.
    """

    thresholds: Floats
    hits: Floats
    false_alarms: Floats


class Bins(Frozen, frozen=True, tag="Bins"):
    """Rows grouped by what was predicted, against what happened."""

    predicted: Floats  # the mean probability (of the chosen class, among many), or number
    observed: Floats  # the share that came true, or the mean true number
    weight: Floats


class Routing(Frozen, frozen=True, tag="Routing"):
    """If rows whose top probability is at least `least` are handled automatically."""

    least: Floats
    share: Floats
    accuracy: Floats


class Residuals(Frozen, frozen=True, tag="Residuals"):
    """True less predicted: a histogram, and the 10th, 50th and 90th percentiles in each bin."""

    edges: Floats
    weight: Floats
    percentiles: Floats  # (3, bins), for the bins of `Assessment.calibration`
    sizes: Floats = msgspec.field(default_factory=lambda: np.empty(0))  # each bin's mean miss


class Top(Frozen, frozen=True, tag="Top"):
    """The first `k` rows of the ranked list."""

    k: int
    hits: float
    random_hits: float
    expected_hits: float  # the sum of their probabilities
    estimated_hits: float | None = None  # at the precision that validation found for this share


class Assessment(Frozen, frozen=True, tag="Assessment"):
    """How predictions compared with the truth, on held-out or on new rows."""

    task: Task
    target: str
    labels: tuple[str, ...]
    positive: str | None
    threshold: float | None
    rows: int
    rates: tuple[float, ...]  # each class's share: what these figures assume
    rate_was_given: bool  # by --base-rate, rather than found in the rows
    scores: dict[str, Score]
    baseline: dict[str, float]  # the same measures, for a model that knows nothing
    beats_baseline: bool
    calibration: Bins
    cuts: Cuts | None = None
    top: Top | None = None
    confusion: Floats | None = None  # true class down, predicted across
    routing: Routing | None = None
    residuals: Residuals | None = None
    effective_rows: float | None = None  # fewer than `rows`, if their weights are uneven
    unit: str = ""  # in which a number was written, such as "kg"
    coverage: Coverage | None = None  # of a number's prediction intervals

    @property
    def loss_name(self) -> str:
        return "rmse" if self.task == "regression" else "log_loss"

    def check(self) -> None:
        classes, is_binary = len(self.labels), self.task == "binary"
        curves = [each for each in (self.calibration, self.cuts, self.routing) if each]
        shapes = [{array.shape for array in astuple(curve)} for curve in curves]
        bins, spread = self.calibration.weight.size, self.residuals
        require(
            all(len(shape) == 1 and len(min(shape)) == 1 and min(shape)[0] for shape in shapes)
            and self.rows > 0
            and len(self.rates) == classes
            and self.loss_name in self.scores.keys() & self.baseline.keys()
            and (self.cuts is not None) == (self.top is not None) == is_binary
            and (self.positive in self.labels) == (self.threshold is not None) == is_binary
            and (self.routing is None) == (spread is not None) == (not classes)
            and np.shape(self.confusion) == ((classes, classes) if classes else ())  # type: ignore[arg-type]
            and (not spread or spread.percentiles.shape == (3, bins))
            and (not spread or spread.sizes.shape in ((0,), (bins,)))
            and (
                not spread
                or (spread.edges[1:].shape == spread.weight.shape and spread.weight.ndim == 1)
            ),
            "the summary's figures do not fit together",
        )
        if self.coverage:
            self.coverage.check()


class Entry(Frozen, frozen=True, tag="Entry"):
    """A line of the leaderboard. The loss is log loss, or RMSE, on held-out rows."""

    model: str
    loss: float
    weight: float  # its share of the final model
    folds: int  # fewer than the others', if it was dropped early
    settings: str = ""


class Preprocessing(Frozen, frozen=True, tag="Treatment"):
    """What was done with a column, and why."""

    column: str
    kind: Kind
    missing: int
    used: bool
    what: Phrase


class Constraints(Frozen, frozen=True, tag="Constraints"):
    """The columns with which the prediction may only rise or fall, and what that cost."""

    increasing: tuple[str, ...]
    decreasing: tuple[str, ...]
    left_out: tuple[str, ...]  # the models that cannot obey
    rows: int  # the held-out rows on which the two losses were measured
    loss: float
    free_loss: float  # of all the models, without the constraints
    is_clear: bool  # whether the two differ by more than chance


class Training(Frozen, frozen=True, tag="Training"):
    source: str
    rows: int  # all that were learned from; under time order, fewer are validated
    validation: Phrase  # how the rows were split
    chosen: str  # a model's name, or "blend"
    assessment: Assessment
    leaderboard: tuple[Entry, ...]
    preprocessing: tuple[Preprocessing, ...] = msgspec.field(name="treatments")
    importance: dict[str, float]  # the rise in held-out loss without a column; largest first
    words: dict[str, tuple[str, ...]]  # the top terms for each label; "+" and "-" for a number
    epochs: dict[str, Floats]  # a model's cost, or mistakes, epoch by epoch
    notices: tuple[Notice, ...]
    effects: tuple[Effect, ...] = ()  # the most important column's first
    interaction: Interaction | None = None  # the strongest
    constraints: Constraints | None = None
    time: str | None = None  # the column by which rows arrive, whose later values are no drift
    group: str | None = None  # the column whose rows were kept together, as not independent
    crosses: tuple[str, ...] = ()  # those that helped on held-out rows, the most useful first

    def check(self, task: Task, labels: tuple[str, ...]) -> None:
        self.assessment.check()
        for effect in self.effects:
            effect.check(len(labels))
        same = (self.assessment.task, self.assessment.labels) == (task, labels)
        flat = all(curve.ndim == 1 for curve in self.epochs.values())
        require(same and flat and self.leaderboard, "the summary is not this model's")


class Comparison(Frozen, frozen=True, tag="Comparison"):
    """This model against another on the same rows. A difference is this one less the other."""

    other: str
    scores: dict[str, float]  # the other's
    differences: dict[str, Score]


class EvaluationSummary(Frozen, frozen=True, tag="Checkup"):
    """An evaluation on new rows, beside what training had estimated."""

    source: str
    assessment: Assessment
    at_training: Assessment
    comparison: Comparison | None
    notices: tuple[Notice, ...]
    verdict: Verdict
    unchecked_texts: tuple[str, ...]  # text columns whose words the model cannot compare
