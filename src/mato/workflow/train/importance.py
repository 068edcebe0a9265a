"""Which columns and words the model leans on, measured on rows that it had not seen."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from mato.core import threads
from mato.core.arrays import Floats, Ints
from mato.features.recipe import take
from mato.model.fitted import Blend, Member
from mato.model.reasons import Explanation, explain
from mato.stats.calibration import row_losses
from mato.table.schema import Values
from mato.workflow.train.blending import Outcome
from mato.workflow.train.cross_validation import Trial
from mato.workflow.train.problem import Problem

_MOST_ROWS = 1000
_MOST_CELLS = 500_000
_MOST_CLASSES = 3  # explained for each row
_TEXTS = 500  # that are read for telling words
_WORDS = 12
_FEWEST_TEXTS = 3  # a word found in fewer might be someone's own


class Insight:
    def __init__(
        self, problem: Problem, trials: Mapping[str, Sequence[Trial]], outcome: Outcome
    ) -> None:
        self.problem, self.trials, self.outcome = problem, trials, outcome
        self.names = [column.name for column in problem.columns]
        most = min(_MOST_ROWS, max(100, _MOST_CELLS // len(self.names)))
        self.studies = threads.run(self._study, self._samples(most))

    def _samples(self, most: int) -> Iterator[tuple[int, Ints]]:
        """Some validation rows of the last folds, as positions within each."""
        for fold in reversed(range(len(self.problem.folds))):
            count = len(self.problem.folds[fold].valid)
            if most > 0:
                yield fold, np.random.default_rng(0).permutation(count)[:most]
            most -= count

    def _study(self, sample: tuple[int, Ints]) -> tuple[Ints, Explanation, Floats]:
        """The rows, their own class's margin explained, and each column's worth to each row."""
        fold, at = sample
        rows, mix = self.problem.folds[fold].valid[at], self.outcome.mix
        used = [
            (n, self.trials[n][fold], w)
            for n, w in zip(self.outcome.names, mix.weights, strict=True)
            if w
        ]
        members = [Member(name, i, t.learned.record, w) for i, (name, t, w) in enumerate(used)]
        blend = Blend(tuple(trial.recipe for _, trial, _ in used), tuple(members), mix.bias)
        margins = sum((w * t.margins[at] for _, t, w in used), np.tile(mix.bias, (len(at), 1)))
        y, data, each = (
            self.problem.y_learned[rows],
            take(self.problem.data, rows),
            np.arange(len(at)),
        )
        outputs = [np.zeros(len(rows), np.int32)]
        if margins.shape[1] > 1:  # the true class, and its closest rivals
            order = np.where(np.arange(margins.shape[1]) == y[:, None], np.inf, margins)
            outputs = list(np.argsort(-order, axis=1).T[:_MOST_CLASSES].astype(np.int32))
        found = [explain(blend, self.names, data, output) for output in outputs]
        loss, worth = row_losses(margins, y), np.empty((len(rows), len(self.names)))
        for j in range(len(self.names)):
            without = margins.copy()
            for output, explained in zip(outputs, found, strict=True):
                without[each, output] -= explained.parts[:, j]
            worth[:, j] = row_losses(without, y) - loss
        return rows, found[0], np.column_stack([worth, loss])

    def importance(self) -> dict[str, float]:
        """The rise in held-out loss when a column's contribution is taken out of the margin."""
        rows = np.concatenate([rows for rows, _, _ in self.studies])
        worth = np.vstack([worth for _, _, worth in self.studies])
        means = np.average(worth, axis=0, weights=self.problem.row_weights[rows])
        rises, loss = means[:-1], means[-1]
        if not self.problem.classes:  # from squared error, perhaps of logs, to a rise in RMSE
            rmse = min(self.outcome.losses.values())
            rises = rmse * (np.sqrt((1 + rises / (loss or 1)).clip(min=0)) - 1)
        return {self.names[j]: float(rises[j]) for j in np.argsort(-rises, kind="stable")}

    def words(self, values: Mapping[str, Values]) -> dict[str, tuple[str, ...]]:
        """The words that did most for each label, over several texts."""
        head = self.problem.head
        sides = head.labels or ("-", "+")
        pushes: dict[tuple[str, str], list[float]] = defaultdict(list)
        texts = {name: each for name, each in values.items() if isinstance(each, pl.Series)}
        most = max(_TEXTS, 12 * len(sides)) // len(self.studies)
        for rows, explained, _ in self.studies:
            for column, cells in texts.items():
                for position, text in enumerate(cells.gather(rows[:most]).fill_null("")):
                    for word, push in explained.words(column, position, text):
                        own = self.problem.y[rows[position]] if head.outputs > 1 else int(push > 0)
                        pushes[sides[own], word.casefold()].append(
                            push if head.outputs > 1 else abs(push)
                        )
        often = {
            key: sum(each) / len(each) ** 0.5
            for key, each in pushes.items()
            if len(each) >= _FEWEST_TEXTS
        }
        best: dict[str, list[str]] = {side: [] for side in sides}
        for side, word in sorted(often, key=lambda key: -often[key]):
            best[side] += [word] if often[side, word] > 0 else []
        return {side: tuple(words[:_WORDS]) for side, words in best.items() if words}
