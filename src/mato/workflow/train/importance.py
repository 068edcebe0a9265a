"""Which columns and words the model leans on, measured on rows that it had not seen."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints
from mato.features.recipe import Recipe, take
from mato.features.text.attribution import headword
from mato.model.contributions import Explanation
from mato.model.fitted import Blend, Member
from mato.model.reasons import words_of
from mato.stats.calibration import row_losses
from mato.stats.outliers import outliers
from mato.table.schema import Values
from mato.workflow.train.blending import Blended
from mato.workflow.train.problem import Problem
from mato.workflow.train.stacking import calibration
from mato.workflow.train.training_fold import FittedModel

_MOST_ROWS = 1000
_MOST_CELLS = 500_000
_MOST_MARGINS = 6000  # each class of each row is explained apart
_MOST_CLASSES = 30  # of each row: the true one and its closest rivals
_CALIBRATED = 12  # the columns that matter most
_MOST_CROSSES = 5  # that are named
# A named cross clears so many standard errors, and explains this share of the model's skill.
_CLEARLY, _WORTH_NAMING = 2.5, 0.02
_TEXTS = 500  # that are read for top terms
_TERMS = 12
_FEWEST_TEXTS = 3  # a word found in fewer might be someone's own


class _Explained(NamedTuple):
    """Some validation rows of one fold."""

    rows: Ints
    own: Explanation  # of the only margin, or of the true class's
    margins: Floats  # (rows, outputs), of the classes that are explained
    parts: Floats  # (rows, outputs, columns)
    y: Array  # among those classes
    crosses: dict[str, Floats]  # each one's own part, (rows, outputs), which `parts` includes


class Importance:
    def __init__(
        self, problem: Problem, models: Mapping[str, Sequence[FittedModel]], blended: Blended
    ) -> None:
        self.problem, self.models, self.blended = problem, models, blended
        self.names = [column.name for column in problem.columns]
        # Without the only column a model knows nothing, so its rivals need no explaining.
        self.outputs = min(problem.head.outputs, _MOST_CLASSES) if len(self.names) > 1 else 1
        affordable = min(_MOST_CELLS // len(self.names), _MOST_MARGINS // self.outputs)
        self.samples = threads.run(
            self._explain, self._draw(int(np.clip(affordable, 100, _MOST_ROWS)))
        )

    def _draw(self, most: int) -> Iterator[tuple[int, Ints]]:
        """Some validation rows of the last folds."""
        for index, fold in reversed(list(enumerate(self.problem.folds))):
            if most > 0:
                yield index, np.random.default_rng(0).permutation(fold.valid)[:most]
            most -= len(fold.valid)

    def _explain(self, drawn: tuple[int, Ints]) -> _Explained:
        (fold, rows), problem = drawn, self.problem
        blend = blend_of({n: [self.models[n][fold]] for n in self.blended.weights}, self.blended)
        data, y = take(problem.data, rows), problem.y_learned[rows]
        is_multiclass, classes = problem.head.outputs > 1, np.zeros((len(rows), 1), np.int32)
        crosses = {cross.name: cross for recipe in blend.recipes for cross in recipe.crosses}
        names = [*self.names, *crosses]
        own = blend.explain(names, data, y if is_multiclass else classes[:, 0])
        every = own
        if self.outputs > 1:
            margins = blend.margins(data, len(rows))
            margins[np.arange(len(rows)), y] = np.inf
            classes = np.sort(np.argsort(-margins)[:, : self.outputs]).astype(np.int32)
            # In one call, since trees do some work for each class, however few its rows.
            repeated = take(problem.data, rows.repeat(self.outputs))
            every = blend.explain(names, repeated, classes.ravel())
            y = (classes == y[:, None]).argmax(axis=1)
        base, parts = every.base.reshape(classes.shape), every.parts.reshape(*classes.shape, -1)
        parts, crossed = np.split(parts.copy(), [len(self.names)], 2)
        by_cross = dict(zip(crosses, crossed.transpose(2, 0, 1), strict=True))
        for name, part in by_cross.items():
            for side in crosses[name].left, crosses[name].right:
                parts[..., self.names.index(side)] += part / 2
        return _Explained(rows, own, base + parts.sum(axis=2), parts, y, by_cross)

    def useful_crosses(self, members: Mapping[str, FittedModel]) -> tuple[str, ...]:
        """The final model's crosses that every sampled fold found too, and without whose part its
        held-out loss clearly rises."""
        losses, found = self.blended.losses, {}
        skill = 1 - (min(losses.values()) / (losses["baseline"] or 1)) ** (
            1 if self.problem.classes else 2
        )
        pairs = (c for m in members.values() for c in m.recipe.crosses if c.left != c.right)
        for name in dict.fromkeys(cross.name for cross in pairs):
            if not all(name in each.crosses for each in self.samples):
                continue
            whole, without = (
                np.concatenate(
                    [row_losses(s.margins - taken * s.crosses[name], s.y) for s in self.samples]
                )
                for taken in (0, 1)
            )
            rises = without - whole
            noise = _CLEARLY * rises.std() / len(rises) ** 0.5
            if rises.mean() > max(noise, _WORTH_NAMING * skill * whole.mean()):
                found[name] = rises.mean()
        return tuple(sorted(found, key=lambda name: -found[name])[:_MOST_CROSSES])

    def of_columns(self) -> dict[str, float]:
        """The rise in held-out loss when a column's contribution is taken out of the margin.

        What is left is then calibrated again, as it would be in a model trained without the column.
        """
        losses = self.blended.losses
        best = min(losses.values())
        if len(self.names) == 1:
            return {self.names[0]: losses["baseline"] - best}
        rows, margins, parts, y = (
            np.concatenate([getattr(sample, name) for sample in self.samples])
            for name in ("rows", "margins", "parts", "y")
        )
        weights = self.problem.row_weights[rows] * ~outliers(y)

        def loss(margins: Floats, calibrate: bool) -> float:
            stacked = (
                calibration(margins, y, weights).apply(margins[None]) if calibrate else margins
            )
            return float(np.average(row_losses(stacked, y), weights=weights))

        whole = loss(margins, False)
        rises = np.array([loss(margins - part, False) for part in parts.transpose(2, 0, 1)]) - whole
        order, whole = np.argsort(-rises), loss(margins, True)
        for column in order[:_CALIBRATED]:
            before, rises[column] = rises[column], loss(margins - parts[..., column], True) - whole
        if before > 0:  # the lesser columns shrink as the last of those did
            rises[order[_CALIBRATED:]] *= np.clip(rises[column] / before, 0, 1)
        if not self.problem.classes:  # from squared error, perhaps of logs, to a rise in RMSE
            rises = best * (np.sqrt((1 + rises / (whole or 1)).clip(min=0)) - 1)
        rises = rises.clip(max=max(0, losses["baseline"] - best))
        return {self.names[j]: float(rises[j]) for j in np.argsort(-rises, kind="stable")}

    def top_terms(self, values: Mapping[str, Values]) -> dict[str, tuple[str, ...]]:
        """The words that did most for each label, over several texts."""
        head = self.problem.head
        sides = head.labels or ("-", "+")
        pushes: dict[tuple[str, str], list[float]] = defaultdict(list)
        forms: dict[str, Counter[str]] = defaultdict(Counter)
        texts = {name: each for name, each in values.items() if isinstance(each, pl.Series)}
        most = max(_TEXTS, _TERMS * len(sides)) // len(self.samples)
        for rows, explained, *_ in self.samples:
            for column, cells in texts.items():
                for position, text in enumerate(cells.gather(rows[:most]).fill_null("")):
                    for word, push in words_of(explained, column, position, text):
                        own = self.problem.y[rows[position]] if head.outputs > 1 else int(push > 0)
                        key, form = headword(word)
                        forms[key][form] += 1
                        pushes[sides[own], key].append(push if head.outputs > 1 else abs(push))
        often = {
            key: sum(each) / len(each) ** 0.5
            for key, each in pushes.items()
            if key[1] and len(each) >= _FEWEST_TEXTS
        }
        best: dict[str, list[str]] = {side: [] for side in sides}
        for side, key in sorted(often, key=lambda pair: -often[pair]):
            word = forms[key].most_common(1)[0][0]
            # With one margin, a word cannot speak for both sides.
            is_taken = head.outputs == 1 and any(word in words for words in best.values())
            best[side] += [word] if often[side, key] > 0 and not is_taken else []
        return {side: tuple(words[:_TERMS]) for side, words in best.items() if words}


def blend_of(
    models: Mapping[str, Sequence[FittedModel]], blended: Blended, shift: Floats | float = 0
) -> Blend:
    """These members, with the blend's weights. Of several fits of one candidate, the first has
    half of its weight."""
    recipes, members = list[Recipe](), list[Member]()
    for name, fits in models.items():
        shares = [1.0] if len(fits) == 1 else [0.5] + [0.5 / (len(fits) - 1)] * (len(fits) - 1)
        for model, share in zip(fits, shares, strict=True):
            weight = share * blended.weights[name]
            members.append(Member(name, len(recipes), model.fit.record, weight))
            recipes.append(model.recipe)
    return Blend(tuple(recipes), tuple(members), blended.stacker.bias + shift)
