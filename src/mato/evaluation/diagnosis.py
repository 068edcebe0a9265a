"""What a diagnosis found, as plain data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from mato.core.arrays import Floats, Ints
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.evaluation.bias_variance import Answer, Decomposition, Holdout, Rival, Verdict, best_rival

type Resampling = Literal["bootstrap", "halves"]
type Reason = Literal["chosen", "typical", "easy", "off-centre", "scattered"]


class LearningPoint(NamedTuple):
    """A point on the learning curve."""

    rows: int
    training: float
    test: float


class ComplexityPoint(NamedTuple):
    """A point on the complexity curve."""

    value: str
    parts: Decomposition
    is_own: bool


@dataclass(frozen=True)
class Finding:
    """About one model."""

    name: str
    settings: str
    parts: Decomposition
    predictions: Floats  # (resamples, test rows, outputs)
    rivals: tuple[Rival, ...]
    beats_baseline: bool
    more_rows: Answer
    learning: tuple[LearningPoint, ...]
    axis: str | None  # the parameter that `complexity` varies
    complexity: tuple[ComplexityPoint, ...]  # the simplest first

    @property
    def best_rival(self) -> Rival | None:
        return best_rival(self.rivals)

    @property
    def verdict(self) -> Verdict:
        return self.best_rival.shows if self.best_rival else "balanced"

    def as_dict(self) -> dict[str, Any]:
        return {
            "model": self.name,
            "settings": self.settings,
            "verdict": self.verdict,
            "more_rows_help": self.more_rows,
            "beats_baseline": self.beats_baseline,
            **self.parts.as_dict(),
            "parts": self.parts.parts,
            "learning_curve": [stage._asdict() for stage in self.learning],
            "complexity_parameter": self.axis,
            "complexity": [
                {"value": step.value, "diagnosed": step.is_own, **step.parts.as_dict()}
                for step in self.complexity
            ],
            "rivals": [
                {
                    "kind": rival.kind,
                    "setting": rival.setting,
                    **rival.parts.as_dict(),
                    "gain": rival.gain.size,
                    "standard_error": rival.gain.error if np.isfinite(rival.gain.error) else None,
                    "better": rival.is_better,
                }
                for rival in self.rivals
            ],
        }


@dataclass(frozen=True)
class TargetInfo:
    """What was to be predicted, and how its test rows are known to the user."""

    target: str
    labels: tuple[str, ...]  # none for a number; of two, the outputs are the second's
    numbers: Ints  # of the test rows
    chosen: int | None = None  # the number of the row that the user asked to see
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Study:
    info: TargetInfo
    holdout: Holdout
    findings: tuple[Finding, ...]
    training_rows: int
    resampling: Resampling
    baseline: float  # the error of always giving the training rows' average
    forest_predictions: Floats | None  # the forest's average prediction for each test row

    @property
    def resamples(self) -> int:
        return len(self.findings[0].predictions)

    def position(self, number: int) -> int:
        found = np.flatnonzero(self.info.numbers == number)
        if not len(found):
            raise MatoError(t"Row {number} is not a test row. Diagnose again with row={number}.")
        return int(found[0])

    @cached_property
    def shown(self) -> dict[int, Reason]:
        """The positions of the test rows to draw: the same for every model, to compare them."""
        if self.info.chosen is not None:
            return {self.position(self.info.chosen): "chosen"}
        offset, scatter = np.mean(
            [self.holdout.by_row(f.predictions) for f in self.findings], axis=0
        )
        wanted: list[tuple[Reason, Floats, float]] = [
            ("typical", offset + scatter, 0.5),
            ("easy", offset + scatter, 0.15),
            ("off-centre", offset, _high_quantile(offset)),
            ("scattered", scatter, _high_quantile(scatter)),
        ]
        shown: dict[int, Reason] = {}
        for reason, sizes, rank in wanted[: len(offset)]:
            order = [row for row in np.argsort(sizes, kind="stable").tolist() if row not in shown]
            shown[order[int(rank * len(order))]] = reason
        return shown

    def alike(self, finding: Finding, position: int) -> Ints:
        """The other test rows that are predicted most like this one. What was observed plays no
        part in the choice, so their noise tends to cancel."""
        views = [finding.predictions.mean(axis=0), self.forest_predictions]
        places = np.hstack([view for view in views if view is not None])
        order = np.argsort(((places - places[position]) ** 2).sum(axis=1), kind="stable")
        others = order[order != position]
        return others[: int(np.clip(len(order) // 10, 3, 20))] if len(others) else order


def _high_quantile(sizes: Floats) -> float:
    """The 90th percentile or, where a few rows hold most of the error, one nearer to those."""
    running = np.sort(sizes).cumsum()
    return float(np.clip(np.searchsorted(running, running[-1] / 2) / len(sizes), 0.9, 0.97))
