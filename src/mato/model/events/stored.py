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
    as_of: int  # the first day that training did not use
    backtests: tuple[Window, ...]
    names: tuple[Phrase, ...]  # of the features and the outcome, for a report in either language

    def check(self, head: Head) -> None:
        self.recipe.check()
        days = [self.as_of, *(day for each in self.backtests for day in (each.start, each.end))]
        require(
            set(head.labels) == set(LABELS.get(self.recipe.question, ()))
            and all(as_date(day).toordinal() - EPOCH == day for day in days),
            "the log's recipe is malformed",
        )
