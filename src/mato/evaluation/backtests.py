"""Score one window of a log beside the rule that a person would use."""

from typing import Any

import numpy as np

from mato.core.arrays import Flags, Floats
from mato.core.frozen import Frozen
from mato.features.events.period import as_date
from mato.stats.ranking import Ranking


class Contest(Frozen, frozen=True, tag="Contest"):
    """ROC AUC, or RMSE for amounts. None where it is undefined, as if all were active."""

    entities: int
    model: float | None
    rule: float | None

    @classmethod
    def of(cls, y: Floats, predicted: Floats, rule: Floats, is_amount: bool) -> Contest:
        def score(values: Floats) -> float | None:
            if is_amount:
                return float(np.sqrt(np.mean((values - y) ** 2))) if len(y) else None
            return Ranking.of(y > 0, values).roc_auc if 0 < y.sum() < len(y) else None

        return cls(len(y), score(predicted), score(rule))


class Window(Frozen, frozen=True, tag="Window"):
    start: int  # its cut-off, in days since 1970
    end: int  # the first day after it
    everyone: Contest
    recent: Contest  # among those with an event in the horizon before it
    true_total: float  # of the amounts, or of those for whom it happened
    predicted_total: float

    @classmethod
    def of(
        cls,
        dates: tuple[int, int],
        y: Floats,
        predicted: Floats,
        rule: Floats,
        is_recent: Flags,
        is_amount: bool,
    ) -> Window:
        """`y` holds amounts, or 1 where it happened and `predicted` the probability of that."""
        everyone, recent = (
            Contest.of(y[rows], predicted[rows], rule[rows], is_amount)
            for rows in (slice(None), is_recent)
        )
        return cls(*dates, everyone, recent, float(y.sum()), float(predicted.sum()))

    def as_dict(self) -> dict[str, Any]:
        everyone, recent = (
            {"entities": each.entities, "model": each.model, "rule": each.rule}
            for each in (self.everyone, self.recent)
        )
        return {
            "from": str(as_date(self.start)),
            "to": str(as_date(self.end - 1)),
            **everyone,
            "recently_active": recent,
            "predicted_total": self.predicted_total,
            "true_total": self.true_total,
        }
