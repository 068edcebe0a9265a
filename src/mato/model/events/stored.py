"""What a model file holds about a log."""

from mato.core.frozen import Frozen, require
from mato.core.notices import Phrase
from mato.evaluation.backtests import Window
from mato.features.events.period import as_date
from mato.features.events.recipe import LABELS, LogRecipe
from mato.model.head import Head
from mato.table.dates import EPOCH


class Events(Frozen, frozen=True, tag="Events"):
    recipe: LogRecipe
    start: int  # the first day of the log that was learned from
    as_of: int  # the first day that training did not use
    backtests: tuple[Window, ...]
    names: tuple[Phrase, ...]  # of the features and the outcome, for a report in either language

    def check(self, head: Head) -> None:
        self.recipe.check()
        days = [
            self.start,
            self.as_of,
            *(d for each in self.backtests for d in (each.start, each.end)),
        ]
        require(
            set(head.labels) == set(LABELS.get(self.recipe.question, ()))
            and all(as_date(day).toordinal() - EPOCH == day for day in days),
            "the log's recipe is malformed",
        )
