"""What a candidate is, and how its one setting is searched. `candidates.py` lists them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mato.core.arrays import Floats
from mato.features.styles import Style
from mato.model.fitted import Predictor
from mato.workflow.diagnose.complexity import written
from mato.workflow.train.sample import Sample

_WORTH_A_STEP = 5e-4  # of the loss


class Learned(NamedTuple):
    record: Predictor
    setting: float
    epochs: Floats | None = None


@dataclass(frozen=True)
class Candidate:
    family: str  # its key in `candidates.MODELS`
    style: Style
    params: Mapping[str, Any] = field(default_factory=dict)
    variant: str = field(default="", kw_only=True)  # such as "curved"

    tuned: ClassVar[str] = ""  # the parameter that is searched, unless the user gives it
    accepts: ClassVar[dict[str, Any]] = {}  # each parameter's type
    predicts: ClassVar[tuple[str, ...]] = ("classes",)
    gives_log_odds: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return f"{self.family}_{self.variant}" if self.variant else self.family

    def ladder(self, sample: Sample) -> Sequence[float]:
        """The settings to try, the simplest model first."""
        return [1.0]

    def fit(self, sample: Sample, setting: float) -> Learned:
        raise NotImplementedError

    def climb(self, sample: Sample, settings: Sequence[float]) -> Iterator[Learned]:
        return (self.fit(sample, setting) for setting in settings)

    def fixed(self, sample: Sample) -> float | None:
        """The setting, if there is nothing to search."""
        if self.tuned in self.params:
            return self.params[self.tuned]
        return ladder[0] if len(ladder := self.ladder(sample)) == 1 else None

    def search(self, sample: Sample, tune: Sample) -> Learned:
        """Climb the ladder while the loss on the tuning rows keeps falling."""
        best, least = None, np.inf
        for learned in self.climb(sample, self.ladder(sample)):
            loss = tune.loss(learned.record, calibrate=not self.gives_log_odds)
            gain, least = least - loss, min(least, loss)
            best = learned if best is None or gain > 0 else best
            if gain < _WORTH_A_STEP * least:
                break
        assert best is not None
        return best

    def with_more_rows(self, setting: float, times: float) -> float:
        """The setting that suits so many times the rows that chose this one."""
        return setting

    def describe(self, setting: float) -> str:
        # A setting of 0 stands for none, unless it is the user's own.
        has_setting = self.tuned and (setting or self.params.get(self.tuned) == 0)
        shown = ({self.tuned: setting} if has_setting else {}) | self.others
        return ", ".join(f"{name}={written(value)}" for name, value in shown.items())

    @property
    def others(self) -> dict[str, Any]:
        """The given parameters, less the tuned one."""
        return {name: value for name, value in self.params.items() if name != self.tuned}
