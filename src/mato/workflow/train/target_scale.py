"""Whether to learn a number or its log."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from mato.core import threads
from mato.workflow.train.candidates.base import Candidate
from mato.workflow.train.candidates.models import LeastSquares
from mato.workflow.train.cross_validation import Lesson
from mato.workflow.train.problem import Problem

_HEADROOM = 3
_CLEAR_GAIN = 0.98  # in a near tie the true units are safer, since the loss is in them


def on_best_scale(problem: Problem, candidates: list[Candidate], least: float) -> Problem:
    """Learn the log of a skewed target, if a linear model then tunes better in the true units.

    `least` is the least target of all, even if the problem holds only a sample.
    """
    y = problem.y
    if problem.classes or least < 0 or np.mean((y - y.mean()) ** 3) < 0.5 * y.std() ** 3:
        return problem
    link, ceiling = (
        "log" if least > 0 else "log1p",
        float(np.log(_HEADROOM * y.max() + (least == 0))),
    )
    logged = replace(problem, head=structs.replace(problem.head, link=link, ceiling=ceiling))
    probe = LeastSquares("linear", "bent" if len(candidates) > 1 else "plain")

    def error(job: tuple[Problem, int]) -> float:
        version, fold = job[0], problem.folds[job[1]]
        lesson = Lesson(version, fold.train, fold.tune, "median")
        _, sample = lesson.prepare(probe.style)
        if not lesson.can_search(sample):
            return 0.0
        tune = sample[lesson.tune]
        predicted = version.head.numbers(
            probe.search(sample[lesson.rest], tune).record.margins(tune.X)
        )
        truth = y[fold.train[fold.tune]]
        if version is logged:
            predicted *= truth.sum() / (predicted.sum() or 1)
        return float(((predicted - truth) ** 2).sum())

    folds = range(len(problem.folds) if len(y) < 50_000 else 1)
    plain, log = (sum(threads.run(error, [(each, k) for k in folds])) for each in (problem, logged))
    return logged if log < _CLEAR_GAIN * plain else problem
