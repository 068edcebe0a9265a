"""Test whether shuffled folds would flatter the model, by trying a small forest both ways."""

from dataclasses import replace
from typing import Self

import numpy as np

from mato.core import threads
from mato.core.arrays import Floats, Ints
from mato.core.notices import Notice
from mato.features.encoding import TARGET
from mato.stats.folds import Fold, assign_folds, in_time_order, stratified
from mato.workflow.train.candidates.trees import Forest
from mato.workflow.train.problem import Problem
from mato.workflow.train.training_fold import NO_ROWS, TrainingFold

FEWEST_ROWS = 60
MOST_ROWS = 30_000
_FOREST = Forest(TARGET, {"n_estimators": 24, "min_samples_leaf": 3})
_FOLDS = 3
_CLEARLY = 2.5  # standard errors
_WORTH_SAYING = 0.02  # of the error
_HELPS = 1.0  # standard errors


class Errors:
    """The forest's error on each validation row of some folds; NaN on the other rows."""

    def __init__(self, problem: Problem, folds: list[Fold]) -> None:
        self.problem, self.errors = problem, np.full(len(problem.y), np.nan)
        threads.run(self._validate, folds)

    def _validate(self, fold: Fold) -> None:
        """The Brier score or the absolute error, which a few rows cannot swamp."""
        problem, y = self.problem, self.problem.y[fold.valid]
        model = TrainingFold(problem, fold.train, fill="median").fit(_FOREST)
        margins = problem.margins(model.recipe, model.fit.record, fold.valid)
        if problem.classes:
            truth = y[:, None] == np.arange(problem.classes)
            self.errors[fold.valid] = ((problem.head.probabilities(margins) - truth) ** 2).sum(
                axis=1
            )
        else:
            self.errors[fold.valid] = np.abs(margins[:, 0] - y)

    def exceed(self, other: Self, by: float, share: float = 0.0) -> bool:
        """By so many standard errors of the paired difference, and by this share of the error."""
        excess = (self.errors - other.errors) * self.problem.row_weights
        scored = ~np.isnan(excess)
        if scored.sum() < 2:
            return False
        least = share * (other.errors * self.problem.row_weights)[scored].mean()
        return bool(
            excess[scored].mean() > max(least, by * excess[scored].std() / scored.sum() ** 0.5)
        )


def tamed(problem: Problem) -> Problem:
    """With a number's long tails drawn in, so that the forest learns from all rows alike."""
    if problem.classes:
        return problem
    low, middle, high = np.quantile(problem.y, [0.25, 0.5, 0.75])
    return replace(
        problem, y=np.arcsinh((problem.y - middle) / (high - low or problem.y.std() or 1))
    )


def later_folds(problem: Problem, times: Floats, entities: Ints | None) -> list[Fold]:
    """The last half of the rows, period by period."""
    folds = in_time_order(times, entities, _FOLDS + 1, problem.seed) if np.ptp(times) else []
    return [fold for fold in folds if fold.period != 1] or folds


def grouped_folds(problem: Problem, entities: Ints) -> list[Fold]:
    return stratified(problem.y, entities, _FOLDS, problem.seed)


def shuffling_flatters(problem: Problem, strict: list[Fold]) -> bool:
    """Whether these folds' rows are predicted clearly better from as many rows, drawn from all."""
    if not strict:
        return False
    valid = np.concatenate([fold.valid for fold in strict])
    size = int(np.average([len(f.train) for f in strict], weights=[len(f.valid) for f in strict]))
    fold_of = assign_folds(problem.y[valid], problem.groups[valid], _FOLDS, problem.seed)
    random, shuffled = np.random.default_rng(problem.seed), []
    for part in (valid[fold_of == inner] for inner in np.unique(fold_of)):
        others = np.flatnonzero(~np.isin(problem.groups, problem.groups[part]))
        if len(others) > 1:
            shuffled.append(Fold(np.sort(random.permutation(others)[:size]), part, NO_ROWS))
    return Errors(problem, strict).exceed(Errors(problem, shuffled), _CLEARLY, _WORTH_SAYING)


def helps(problem: Problem, name: str, folds: list[Fold]) -> bool:
    """Whether the folds are predicted better with this column than without."""
    others = tuple(column for column in problem.columns if column.name != name)
    without = replace(problem, columns=others)
    return not others or Errors(without, folds).exceed(Errors(problem, folds), _HELPS)


def forward_notice(name: str) -> Notice:
    return Notice(
        f"Later rows of {name!r} are clearly harder to predict than shuffled ones, so the model "
        "was chosen and scored for later rows; --shuffle turns this off.",
        f"「{name}」が後の行は、無作為に分けた行より明らかに予測しにくいため、後の行に合わせて"
        "モデルを選び、評価しました（無効にするには --shuffle）。",
        "time_order",
        name,
    )


def grouped_notice(name: str) -> Notice:
    return Notice(
        f"The same {name!r} has several rows, and a model could score well by remembering them, "
        "so it is used as --group and not learned from; "
        f"--shuffle or --trust {name!r} turns this off.",
        f"同じ「{name}」の行が複数あり、丸暗記でも高い評価になるため、--group として扱い、"
        f"学習には使いません（無効にするには --shuffle または --trust {name!r}）。",
        "grouped",
        name,
    )
