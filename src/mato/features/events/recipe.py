"""What a model keeps in order to make its features again from next month's log."""

from typing import Literal

from mato.core.frozen import Frozen, require
from mato.core.notices import Phrase
from mato.features.events.period import LONGEST, Period
from mato.features.events.population import Population
from mato.table.schema import Column

# Who will have an event; the sum of a number in the log; whose date in the master will come.
type Question = Literal["activity", "amount", "date"]

LABELS = {"activity": ("inactive", "active"), "date": ("no", "yes")}


class Category(Frozen, frozen=True, tag="LogCategory"):
    column: Column
    keys: tuple[str, ...]  # the commonest levels, whose shares are features
    spellings: tuple[str, ...]
    is_few: bool  # if its levels are many, they are only counted


class Layout(Frozen, frozen=True, tag="LogLayout"):
    """How the log's columns are read."""

    id: str
    no_ids: tuple[str, ...]  # what --missing says stands for no id
    time: Column
    numbers: tuple[Column, ...]
    categories: tuple[Category, ...]
    has_amount: bool  # whether the first number is one to add up, such as money
    has_row_id: bool  # then two identical rows are one record, written twice
    noun: Phrase  # what an event is called

    @property
    def names(self) -> list[str]:
        columns = [self.time, *self.numbers, *(each.column for each in self.categories)]
        return [self.id, *(column.name for column in columns)]


class LogRecipe(Frozen, frozen=True, tag="LogRecipe"):
    layout: Layout
    question: Question
    horizon: Period
    windows: tuple[Period, ...]  # how far back counts and sums look, the shortest first
    is_monthly: bool  # each row is a month's total
    has_last_year: bool  # whether the log was long enough to learn from the year before
    population: Population
    master: tuple[Column, ...] = ()  # those learned from
    leaving: Column | None = None  # the master's date that the question is about

    @property
    def target(self) -> str | None:
        """The column that --target named."""
        if self.question == "amount":
            return self.layout.numbers[0].name
        return self.leaving.name if self.leaving else None

    @property
    def aim(self) -> tuple[str, str | None, str]:
        """What two models must share to be compared."""
        return self.layout.id, self.target, str(self.horizon)

    def check(self) -> None:
        layout, periods = self.layout, (self.horizon, *self.windows)
        self.population.check()
        require(
            self.windows
            and all(0 < period.days <= 10 * LONGEST for period in periods)
            and layout.time.kind == "date"
            and all(column.kind == "number" for column in layout.numbers)
            and all(each.column.kind == "category" for each in layout.categories)
            and all(len(each.keys) == len(each.spellings) for each in layout.categories)
            and (layout.numbers or not layout.has_amount)
            and (layout.has_amount or self.question != "amount")
            and (self.question == "date") == bool(self.leaving and self.leaving.kind == "date"),
            "the log's recipe is malformed",
        )
