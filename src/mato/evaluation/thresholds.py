"""Where to draw the line between yes and no."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from mato.core.arrays import Flags, Floats
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.stats.measures import scores_of
from mato.stats.ranking import Ranking

_FORMS = message("a probability such as 0.3, f1, precision=0.8 or recall=0.9")


@dataclass(frozen=True)
class Rule:
    aim: Literal["fixed", "f1", "precision", "recall"] = "fixed"
    level: float = 0.5

    @classmethod
    def parse(cls, threshold: str | float | None, gain: float | None, cost: float | None) -> Self:
        if gain is not None or cost is not None:
            if gain is None or cost is None or threshold is not None:
                raise MatoError("--gain and --cost go together, and in place of --threshold.")
            if not 0 < cost < gain:
                raise MatoError(
                    "--cost must be above 0 and below --gain, or no line is worth drawing."
                )
            # A contact pays when probability × gain ≥ cost, and the probabilities are calibrated.
            return cls("fixed", cost / gain)
        if threshold is None:
            return cls()
        aim, _, number = str(threshold).strip().lower().rpartition("=")
        if (aim, number) == ("", "f1"):
            return cls("f1")
        try:
            level = float(number)
        except ValueError:
            level = np.nan
        if aim not in ("", "precision", "recall") or not 0 < level <= 1:
            raise MatoError(t"--threshold takes {_FORMS}, not {threshold!r}.")
        return cls(aim or "fixed", level)  # type: ignore[arg-type]

    def check_suits(self, task: str, positive_is_settled: bool) -> None:
        if self != Rule() and task != "binary":
            raise MatoError("A threshold parts two classes, and this target does not have two.")
        if self != Rule() and not positive_is_settled:
            raise MatoError("A threshold is for the positive class: name it with --positive.")

    def choose(
        self, is_positive: Flags, probabilities: Floats, weights: Floats
    ) -> tuple[float, bool]:
        """The threshold, and whether it meets the aim. If none does, it is the nearest."""
        if self.aim == "fixed":
            return self.level, True
        curve = Ranking.of(is_positive, probabilities, weights).curve
        scores = scores_of(curve.hits, curve.hits + curve.false_alarms, curve.hits[-1:])
        met = True
        if self.aim == "f1":
            index = scores.f1.argmax()
        elif self.aim == "recall":
            index = (scores.recall >= self.level).argmax()
        elif met := bool((scores.precision >= self.level).any()):
            index = np.flatnonzero(scores.precision >= self.level)[-1]
        else:  # a few lucky rows at the very top should not decide
            index = (curve.hits / (curve.hits + curve.false_alarms + 10 * weights.mean())).argmax()
        # Midway to the next score, so that rounding moves no row across.
        return float(curve.thresholds[index : index + 2].mean()), met
