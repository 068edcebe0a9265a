"""Fit each candidate on each fold, and keep its margins for the fold's validation rows."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count

import numpy as np

from mato.core import progress, threads
from mato.core.arrays import Floats
from mato.features.encoding import Fill
from mato.workflow.train.blending import OutOfFold
from mato.workflow.train.candidates.base import Candidate
from mato.workflow.train.dataset import Dataset
from mato.workflow.train.problem import Problem
from mato.workflow.train.training_fold import FittedModel, TrainingFold

CELLS_SIDE_BY_SIDE = 4_000_000  # smaller fits share the threads; larger ones take turns, for memory
SCREENING_FOLDS = 2
_FEWEST_ROWS_TO_SCREEN = 2000  # with fewer, two folds prove little and the rest cost little


class CrossValidation:
    def __init__(self, dataset: Dataset, problem: Problem, candidates: list[Candidate]) -> None:
        self.dataset, self.problem, self.candidates = dataset, problem, candidates
        # Each candidate's, fold by fold.
        self.models: dict[str, list[FittedModel]] = {each.name: [] for each in candidates}
        self.margins: dict[str, list[Floats]] = {each.name: [] for each in candidates}
        self.dropped: dict[str, float] = {}  # each one's loss, as a multiple of the best one's
        self.fills: list[Fill] = []
        self._done, self._steps = count(1), len(candidates) * (len(problem.folds) + 1) + 1

    @property
    def finalists(self) -> list[Candidate]:
        return [each for each in self.candidates if each.name not in self.dropped]

    @property
    def first_folds(self) -> int:
        """How many are enough to compare models by: a few, if they are large and shuffled."""
        problem = self.problem
        is_shuffled = problem.times is None and not self.dataset.on_cluster
        few_will_do = is_shuffled and len(problem.y) >= _FEWEST_ROWS_TO_SCREEN
        return min(SCREENING_FOLDS, len(problem.folds)) if few_will_do else len(problem.folds)

    def run(self, screen: bool) -> OutOfFold:
        """With `screen`, drop the candidates that the first folds show to be of no use."""
        folds = len(self.problem.folds)
        if screen and len(self.candidates) > 1 and self.first_folds < folds:
            self.dropped = self.run_until(self.first_folds).useless()
        return self.run_until(folds)

    def run_until(self, end: int) -> OutOfFold:
        problem, finalists = self.problem, self.finalists
        folds = problem.folds[len(self.fills) : end]
        together = self._side_by_side(CELLS_SIDE_BY_SIDE)

        def validate(job: tuple[Candidate, TrainingFold, int]) -> tuple[FittedModel, Floats]:
            candidate, training, index = job
            model = self._fit(training, candidate)
            return model, problem.margins(model.recipe, model.fit.record, wave[index].valid)

        for wave in [folds] if together else [[fold] for fold in folds]:
            trainings = [self.dataset.training_fold(problem, fold) for fold in wave]
            jobs = [(c, each, i) for c in finalists[::-1] for i, each in enumerate(trainings)]
            for job, (model, margins) in zip(jobs, _map(together)(validate, jobs), strict=True):
                self.models[job[0].name].append(model)
                self.margins[job[0].name].append(margins)
            self.fills += [training.fill for training in trainings]
        margins = {each.name: self.margins[each.name][:end] for each in finalists}
        on_scale = [each.gives_log_odds or not problem.classes for each in finalists]
        return OutOfFold(problem, problem.folds[:end], margins, on_scale)

    def refit(self, members: Sequence[Candidate]) -> tuple[TrainingFold, dict[str, FittedModel]]:
        """On all rows, with the settings and the fill that the folds chose."""
        fill: Fill = "mean" if 2 * self.fills.count("mean") > len(self.fills) else "median"
        whole = self.dataset.all_rows(self.problem, fill)

        plans = [each.refined(self._agreed_setting(each)) for each in members]
        refined = {each.name: each for each, _ in plans}
        self.candidates = [refined.get(each.name, each) for each in self.candidates]
        together = self._side_by_side(CELLS_SIDE_BY_SIDE // 40)  # a large fit uses every thread
        models = _map(together)(lambda plan: self._fit(whole, *plan), plans[::-1])[::-1]
        return whole, dict(zip(refined, models, strict=True))

    def with_fold_models(self, members: Mapping[str, FittedModel]) -> dict[str, list[FittedModel]]:
        """Each member, then its fits on the folds if it averages them. Not under time order,
        where those fits are out of date."""
        averaging = {
            c.name for c in self.candidates if c.averages_folds and self.problem.times is None
        }
        return {
            name: [model, *(self.models[name] if name in averaging else ())]
            for name, model in members.items()
        }

    def _agreed_setting(self, candidate: Candidate) -> float:
        """The geometric mean of what the folds chose, for as many rows as there are in all."""
        chosen = [
            candidate.with_more_rows(model.fit.setting, self.dataset.rows / model.rows)
            for model in self.models[candidate.name]
        ]
        return chosen[0] if min(chosen) == max(chosen) else float(np.exp(np.log(chosen).mean()))

    def _fit(
        self, training: TrainingFold, candidate: Candidate, otherwise: float | None = None
    ) -> FittedModel:
        model = training.fit(candidate, otherwise)
        progress.report("Training", next(self._done), self._steps)
        return model

    def _side_by_side(self, most_cells: int) -> bool:
        return not self.dataset.on_cluster and self.problem.cells < most_cells


def _map(together: bool) -> Callable[..., list]:  # type: ignore[type-arg]
    return threads.run if together else lambda task, items: list(map(task, items))
