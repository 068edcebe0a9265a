"""What a model file holds: a weighted sum of margins, and all that is needed around it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mato.core import threads
from mato.core.arrays import Floats, Ints32
from mato.core.frozen import Frozen, require
from mato.core.notices import Language
from mato.evaluation.drift import Profile, check_profiles
from mato.evaluation.identity import Fingerprint
from mato.evaluation.summary import Training
from mato.features.recipe import Data, Recipe, take
from mato.model import contributions
from mato.model.contributions import Explanation
from mato.model.events.stored import Events
from mato.model.head import Head
from mato.model.intervals import Intervals
from mato.model.run import Run
from mato.predictors.kernel import Kernel
from mato.predictors.linear import Linear
from mato.predictors.network import Network
from mato.predictors.trees import Trees
from mato.table.schema import Column

type Predictor = Linear | Trees | Kernel | Network

_CELLS_A_BATCH = 1 << 20


class Member(Frozen, frozen=True, tag="Member"):
    name: str
    recipe: int
    record: Predictor
    weight: float


class Blend(Frozen, frozen=True, tag="Blend"):
    """margin = bias + Σ weight · record(recipe(row))"""

    recipes: tuple[Recipe, ...]
    members: tuple[Member, ...]
    bias: Floats

    def batches(self, rows: int) -> list[slice]:
        """Few enough rows that their features stay small, whatever the table's size."""
        return threads.spans(rows, self._rows_a_batch)

    @cached_property
    def _rows_a_batch(self) -> int:
        cells = sum(len(recipe.fill) + len(recipe.steps) for recipe in self.recipes)
        return min(max(_CELLS_A_BATCH // (cells + 1), 256), 16384)

    def margins(self, data: Data, rows: int, known: dict[bytes, Any] | None = None) -> Floats:
        """`known` has the outputs of some steps, for a lone row."""
        margins = self.bias[None].repeat(rows, axis=0)

        def score(batch: slice) -> None:
            count, done = batch.stop - batch.start, known or {}
            part, total = data if count == rows else take(data, batch), margins[batch]
            for member in self.members:
                recipe = self.recipes[member.recipe]
                own = contributions.margins(recipe, member.record, part, count, done)
                total += member.weight * own

        threads.run(score, self.batches(rows) if rows else [])
        return margins

    def explain(self, columns: Sequence[str], data: Data, output: Ints32) -> Explanation:
        """Split the margin `output[row]` of each row among the columns."""
        found = Explanation(self.bias[output], np.zeros((len(output), len(columns))), [])
        for member in self.members:
            recipe = self.recipes[member.recipe]
            own = contributions.explain(recipe, member.record, columns, data, output)
            found += own.times(np.full(len(output), member.weight))
        return found

    def check(self, columns: Sequence[Column], outputs: int) -> None:
        require(
            self.bias.shape == (outputs,) and np.isfinite(self.bias).all(), "the bias is malformed"
        )
        for recipe in self.recipes:
            recipe.check(columns)
        for member in self.members:
            require(0 <= member.recipe < len(self.recipes), "a member's recipe is out of range")
            member.record.check(self.recipes[member.recipe].width)
            require(member.record.outputs == outputs, "a member's outputs do not fit the labels")


class Fitted(Frozen, frozen=True, tag="Fitted"):
    columns: tuple[Column, ...]  # those that scoring needs
    carried: tuple[Column, ...]  # the others, whose kinds shape a workbook
    blend: Blend
    head: Head
    profiles: tuple[Profile, ...]
    fingerprint: Fingerprint
    summary: Training
    lang: Language
    run: Run | None = None  # format 1 has none
    # For each category, how training typed its levels where that differs from their keys by more
    # than the case of ASCII letters. An exported graph cannot work out a key, so it looks these up.
    spellings: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    intervals: Intervals | None = None  # of a number; format 1 has none
    events: Events | None = None  # of a model that was learned from a log

    @property
    def known_columns(self) -> tuple[Column, ...]:
        return self.columns + self.carried

    def check(self) -> None:
        names = [column.name for column in self.columns]
        usable = all(column.kind not in ("id", "constant") for column in self.columns)
        require(usable and 0 < len(names) == len(set(names)), "the columns are malformed")
        check_profiles(self.profiles, self.columns)
        self.head.check()
        self.blend.check(self.columns, self.head.outputs)
        self.fingerprint.check()
        if self.intervals:
            self.intervals.check(self.columns, self.head)
        if self.events:
            self.events.check(self.head)
        self.summary.check(self.head.task, self.head.labels)
