"""A panel, as the steps of `train` meet it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from msgspec import structs

from mato.core.notices import Notice, Phrase
from mato.evaluation.backtests import Window
from mato.evaluation.identity import Fingerprint
from mato.features.encoding import ROBUST, TARGET_WITH_BLANKS, Fill
from mato.features.events.period import as_date
from mato.model.events.entities import outcome_name
from mato.model.events.model import LogModel
from mato.model.events.stored import Events
from mato.model.fitted import Fitted
from mato.model.model import Model
from mato.report.backtests import RULES
from mato.stats.folds import Fold
from mato.table.options import ReadOptions
from mato.workflow.events.options import LogOptions
from mato.workflow.events.panel import Panel
from mato.workflow.events.rates import Rates, fit_rates
from mato.workflow.events.setup import PanelSetup
from mato.workflow.events.sources import opened
from mato.workflow.options import TrainOptions
from mato.workflow.train.candidates import selection
from mato.workflow.train.candidates.base import Candidate, Job
from mato.workflow.train.candidates.boosting import Boosting
from mato.workflow.train.candidates.linear import Logistic
from mato.workflow.train.dataset import Dataset, Overview
from mato.workflow.train.held_out import HeldOut
from mato.workflow.train.problem import Problem
from mato.workflow.train.sample import RowSample
from mato.workflow.train.training_fold import FittedModel, TrainingFold

_ONE_SIGN = 0.8  # of the amounts' sizes: then no prediction has the other sign
_PENALTIES = 3  # the strongest of the usual ones
# Outcomes in a log are mostly luck, so the trees are small and their leaves large.
_BOOSTING = {
    "learning_rate": 0.1,
    "max_leaf_nodes": 8,
    "min_samples_leaf": 30,
    "l2_regularization": 3,
    "max_features": 0.4,
    "max_bins": 64,
}


class _SteadyLogistic(Logistic):
    """A log's features overlap. Under a weak penalty they take large weights of opposite signs,
    which predict no better and make contradictory reasons."""

    def grid(self, sample: RowSample) -> Sequence[float]:
        return super().grid(sample)[:_PENALTIES]


class _PanelFold(TrainingFold):
    forecasts: list[str]

    def fit(self, candidate: Candidate, otherwise: float | None = None) -> FittedModel:
        if isinstance(candidate, Rates):
            return fit_rates(self, self.forecasts)
        return super().fit(candidate, otherwise)


class PanelDataset(Dataset):
    setup: PanelSetup

    def __init__(self, panel: Panel) -> None:
        self.panel, self.entities = panel, panel.history()
        super().__init__(PanelSetup(panel, self.entities))

    def candidates(self, job: Job, options: TrainOptions) -> list[Candidate]:
        names, has_rates = options.model_names, bool(self.setup.forecasts)
        rates: list[Candidate] = [Rates()] * (has_rates and (not names or Rates.family in names))
        others = [name for name in names if not (rates and name == Rates.family)]
        if names and not others:
            return rates
        if names or options.param or job.is_thorough or job.pca:
            return rates + selection.choose(job, others, options.param)
        linear: list[Candidate] = [_SteadyLogistic(ROBUST)] * bool(job.classes)
        return [*rates, *linear, Boosting(TARGET_WITH_BLANKS, _BOOSTING)]

    def on_best_scale(self, problem: Problem, curved: bool) -> Problem:
        """Amounts are learned as they are, since their logs would not add up to a total."""
        balance = 0 if problem.classes else (problem.y.clip(min=0).sum() / np.abs(problem.y).sum())
        if problem.classes or 1 - _ONE_SIGN < balance < _ONE_SIGN:
            return problem
        head = structs.replace(problem.head, floor=0.0, mirrored=bool(balance < 0.5))
        return replace(problem, head=head)

    def training_fold(self, problem: Problem, fold: Fold) -> TrainingFold:
        return self._with_forecasts(_PanelFold(problem, fold.train, fold.tune, "median"))

    def all_rows(self, problem: Problem, fill: Fill) -> TrainingFold:
        return self._with_forecasts(_PanelFold(problem, slice(None), fill=fill))

    def _with_forecasts(self, fold: _PanelFold) -> TrainingFold:
        fold.forecasts = self.setup.forecasts
        return fold

    def overview(self) -> Overview:
        """No fingerprint is needed: a date tells whether rows were learned from."""
        cutoffs = self.panel.schedule.cutoffs
        first, last = as_date(cutoffs[0]), as_date(cutoffs[-1])
        said = Phrase(
            f"Backtested: learned from {len(cutoffs)} cut-offs, from {first} to {last}. Each "
            "scored window is later than every outcome that its model learned from.",
            f"{first} から {last} までの {len(cutoffs)} 個の基準日から学習しました。"
            "評価した期間は、そのモデルが学習したどの結果よりも後です。",
        )
        nothing = Fingerprint(np.empty(0, np.int64), 0, 1.0)
        return super().overview()._replace(validation=said, fingerprint=nothing)

    def model(self, fitted: Fitted, held_out: HeldOut) -> Model:
        panel, rows = self.panel, self.setup.rows[held_out.rows]
        cutoffs = self.entities.snapshot.cutoffs[rows]
        windows = tuple(
            self.entities.window(rows[at], fitted.head, held_out.margins[at])
            for at in (cutoffs == cutoff for cutoff in np.unique(cutoffs))
        )
        notices = (*fitted.summary.notices, *_against_the_rule(windows, panel.recipe.question))
        names = map(Phrase, self.entities.names("en"), self.entities.names("ja"))
        assert fitted.run
        options = fitted.run.options | {"target": panel.recipe.target}
        fitted = structs.replace(
            fitted,
            summary=structs.replace(fitted.summary, notices=notices),
            lang=panel.lang,
            run=structs.replace(
                fitted.run, options={n: v for n, v in options.items() if v is not None}
            ),
            events=Events(
                panel.recipe,
                panel.log.extent.start,
                panel.as_of,
                windows,
                (*names, outcome_name(panel.recipe)),
            ),
        )
        return LogModel(fitted, self.paths, partial(self.listing, held_out, fitted))


def panel_dataset(
    data: Any, target: str | None, reading: ReadOptions, options: LogOptions, *cluster: Any
) -> PanelDataset:
    """`cluster` is the scheduler and the client, if a cluster is to read the log."""
    with opened(data, *cluster) as source:
        panel = Panel(source, target, reading, options)
    return PanelDataset(panel)


def _against_the_rule(windows: tuple[Window, ...], question: str) -> Iterator[Notice]:
    scores = [(w.everyone.model, w.everyone.rule) for w in windows]
    gains = [model - rule for model, rule in scores if model is not None and rule is not None]
    if gains and sum(gains) * (-1 if question == "amount" else 1) <= 0:
        rule = RULES[question]
        yield Notice(
            f"In the backtests the model did no better than the simple rule, {rule.en}.",
            f"バックテストでは、モデルは単純な経験則（{rule.ja}）を上回りませんでした。",
            "no_gain_on_rule",
        )
