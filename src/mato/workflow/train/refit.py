"""From the candidates' trials to a model and its summary, wherever they were fitted."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mato.core.notices import Language, Notice, Phrase
from mato.evaluation.drift import Profile
from mato.evaluation.identity import Fingerprint
from mato.evaluation.summary import Entry, Training, Treatment
from mato.evaluation.thresholds import Rule
from mato.features.recipe import Recipe
from mato.model.fitted import Blend, Fitted, Member
from mato.table.schema import Column
from mato.table.table import file_name
from mato.workflow.train.blending import Outcome, Pool
from mato.workflow.train.candidates.base import Candidate, Learned
from mato.workflow.train.cross_validation import Trial
from mato.workflow.train.held_out import HeldOut
from mato.workflow.train.problem import Problem

SCREENING_FOLDS = 2


class Origin(NamedTuple):
    """What a model keeps about the data that it came from."""

    source: str
    rows: int
    validation: Phrase
    treatments: tuple[Treatment, ...]
    notices: tuple[Notice, ...]
    carried: tuple[Column, ...]
    profiles: tuple[Profile, ...]
    fingerprint: Fingerprint
    lang: Language


def pool_of(problem: Problem, trials: Mapping[str, Sequence[Trial]], folds: int) -> Pool:
    margins = {name: [trial.margins for trial in each] for name, each in trials.items()}
    return Pool(problem, problem.folds[:folds], margins)


class Conclusion:
    """The blend of the candidates that were not `dropped`, each fitted `fits` times."""

    def __init__(
        self,
        problem: Problem,
        candidates: list[Candidate],
        trials: Mapping[str, Sequence[Trial]],
        dropped: dict[str, float],
        rule: Rule,
        fits: int,
    ) -> None:
        self.problem, self.candidates, self.trials = problem, candidates, trials
        self.dropped, self.fits = dropped, fits
        finalists = [each for each in candidates if each.name not in dropped]
        pool = pool_of(problem, {c.name: trials[c.name] for c in finalists}, len(problem.folds))
        self.outcome = outcome = pool.settle()
        self.held_out = HeldOut(pool, outcome, rule)
        self.weights = dict(zip(outcome.names, outcome.mix.weights.tolist(), strict=True))
        self.members = [each for each in finalists if self.weights[each.name] > 0] or finalists[:1]

    def fitted(
        self,
        refitted: Sequence[tuple[Recipe, Learned]],
        importance: dict[str, float],
        words: dict[str, tuple[str, ...]],
        origin: Origin,
    ) -> Fitted:
        """`refitted` holds each of the members, fitted on all rows."""
        members, outcome, held_out = self.members, self.outcome, self.held_out
        learned = {each.name: fit for each, (_, fit) in zip(members, refitted, strict=True)}
        blend = Blend(
            tuple(recipe for recipe, _ in refitted),
            tuple(
                Member(name, i, fit.record, self.weights[name])
                for i, (name, fit) in enumerate(learned.items())
            ),
            outcome.mix.bias + self.problem.shift,
        )
        curves = {name: trials[-1].learned for name, trials in self.trials.items()} | learned
        summary = Training(
            source=file_name(origin.source),
            rows=origin.rows,
            validation=origin.validation,
            chosen="blend" if len(members) > 1 else members[0].name,
            assessment=held_out.assessment,
            leaderboard=_leaderboard(self.candidates, outcome, self.dropped, curves, self.fits),
            treatments=origin.treatments,
            importance=importance,
            words=words,
            epochs={name: fit.epochs for name, fit in curves.items() if fit.epochs is not None},
            notices=(*origin.notices, *held_out.notices),
        )
        return Fitted(
            self.problem.columns,
            origin.carried,
            blend,
            held_out.head,
            origin.profiles,
            origin.fingerprint,
            summary,
            origin.lang,
        )


def _leaderboard(
    candidates: list[Candidate],
    outcome: Outcome,
    dropped: dict[str, float],
    learned: dict[str, Learned],
    folds: int,
) -> tuple[Entry, ...]:
    shares = dict(zip(outcome.names, outcome.shares.tolist(), strict=True))
    shares["blend"] = float(np.count_nonzero(outcome.shares) > 1)
    settings = {each.name: each.describe(learned[each.name].setting) for each in candidates}
    finished = [
        Entry(n, loss, shares.get(n, 0.0), folds, settings.get(n, ""))
        for n, loss in outcome.losses.items()
    ]
    best = min(outcome.losses[name] for name in outcome.names)
    stopped = [
        Entry(name, best * max(1, ratio), 0.0, SCREENING_FOLDS, settings[name])
        for name, ratio in dropped.items()
    ]
    return tuple(sorted(finished + stopped, key=lambda entry: (entry.loss, entry.model == "blend")))
