"""A panel, as the steps of `train` meet it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from msgspec import structs

from mato.core.arrays import Array, Ints
from mato.core.errors import MatoError
from mato.core.notices import Notice, Phrase
from mato.evaluation.backtests import Window
from mato.evaluation.identity import Fingerprint
from mato.features.encoding import ROBUST, TARGET_WITH_BLANKS, Fill
from mato.features.events.period import as_date
from mato.features.events.recipe import LABELS
from mato.model.events.entities import AS_OF, Entities, outcome_name
from mato.model.events.model import LogModel
from mato.model.events.stored import Events
from mato.model.fitted import Fitted
from mato.model.model import Model
from mato.report.backtests import RULES
from mato.stats.folds import Fold
from mato.table.guessing import CHOICES
from mato.table.options import ReadOptions
from mato.workflow.events import problem as panel_problem
from mato.workflow.events.options import LogOptions
from mato.workflow.events.panel import Panel
from mato.workflow.events.rates import Rates, fit_rates
from mato.workflow.events.sources import opened
from mato.workflow.options import TrainOptions
from mato.workflow.train import preprocessing
from mato.workflow.train.candidates import selection
from mato.workflow.train.candidates.base import Candidate, Job
from mato.workflow.train.candidates.boosting import Boosting
from mato.workflow.train.candidates.linear import Logistic
from mato.workflow.train.dataset import Dataset, Overview
from mato.workflow.train.held_out import HeldOut
from mato.workflow.train.problem import Problem, tokenised
from mato.workflow.train.setup import Setup
from mato.workflow.train.splitting import Scheme
from mato.workflow.train.training_fold import FittedModel, TrainingFold

_FEWEST_ROWS = 20
_FEWEST_OF_A_CLASS = 3
_ONE_SIGN = 0.8  # of the amounts' sizes: then no prediction has the other sign
# Outcomes in a log are mostly luck, so the trees are small and their leaves large.
_BOOSTING = {
    "learning_rate": 0.1,
    "max_leaf_nodes": 8,
    "min_samples_leaf": 30,
    "l2_regularization": 3,
    "max_features": 0.4,
    "max_bins": 64,
}
_ID = Phrase(
    "Says whose row it is; not learned from.", "誰の行かを示す列です。学習には使いません。"
)
_CUTOFF = Phrase("The row's cut-off; not learned from.", "その行の基準日です。学習には使いません。")
_DATE = Phrase(
    "Learned from as the days since it, and only once it has passed.",
    "過ぎた日付に限り、そこからの日数として学習に使います。",
)


class PanelSetup(Setup):
    """The table's kinds, folds and leaks are settled already, so it looks for none of them."""

    def __init__(self, panel: Panel, entities: Entities) -> None:
        recipe, lang, given = panel.recipe, panel.lang, panel.options
        self.panel, self.snapshot = panel, entities.snapshot
        table = entities.table(panel.log.source, lang, outcomes=True, dated=True)
        target, roles, moved = (
            outcome_name(recipe).say(lang),
            entities.names(lang),
            entities.renamed(lang),
        )
        _check_outcomes(table.cells[target].drop_nulls().to_numpy(), target, recipe.question)
        varied = [name for name in roles if table.cells[name].n_unique() > 1]
        self.forecasts = [name for name in varied if roles[name] == "forecast"]
        kinds = {n: "number" if table.cells[n].dtype.is_numeric() else "category" for n in varied}
        own = {moved.get(column.name, column.name): column for column in recipe.master}
        dates = [name for name, column in own.items() if column.kind == "date"]
        own = {name: column for name, column in own.items() if name not in dates}
        kinds |= {
            name: CHOICES if column.separator else column.kind for name, column in own.items()
        }
        is_amount = recipe.question == "amount"
        options = TrainOptions(
            columns=list(kinds),
            trust=list(kinds),
            kind=kinds,
            missing={name: column.missing for name, column in own.items() if column.missing},
            task="regression" if is_amount else "binary",
            positive=given.positive or (None if is_amount else LABELS[recipe.question][1]),
            shuffle=True,
            group=recipe.layout.id,
            seed=given.seed,
            effort=given.effort,
            pca=given.pca,
            increasing=given.increasing,
            decreasing=given.decreasing,
        )
        super().__init__(table, target, options)
        self.unused |= {moved.get(name, name): why for name, why in panel.unused.items()}
        self.unused |= {name: preprocessing.CONSTANT for name in roles if name not in varied}
        self.unused |= dict.fromkeys(dates, _DATE) | {
            recipe.layout.id: _ID,
            AS_OF.say(lang): _CUTOFF,
        }
        self.scheme, self.notices = Scheme(), [*panel.notices, *panel.sample_notices()]

    def entities_of(self, name: str) -> Ints:
        return self.snapshot.entities["id"].rank("dense").to_numpy().astype(np.int64)[self.rows] - 1

    def problem(self) -> Problem:
        panel, cutoffs, entities = self.panel, self.snapshot.cutoffs[self.rows], self.entities
        assert entities is not None
        horizon, seed = panel.recipe.horizon, self.options.seed
        folds = panel_problem.embargoed(cutoffs, entities, panel.schedule.windows, horizon, seed)
        if not folds or len(folds[-1].valid) < 2:
            raise MatoError("The log has too few entities at its earlier dates to learn from.")
        forecasts = [np.abs(np.asarray(self.values[name])) for name in self.forecasts]
        expected = np.mean(forecasts, axis=0) if forecasts else None
        weights = panel_problem.learning_weights(cutoffs, horizon, self.y, expected)
        rows = (
            tokenised(self.values),
            self.head,
            self.y,
            weights,
            entities,
            cutoffs.astype(np.float64),
        )
        return panel_problem.PanelProblem(self.columns, *rows, folds, seed, self.options.pca)


def _check_outcomes(outcomes: Array, name: str, question: str) -> None:
    values, counts = np.unique(outcomes, return_counts=True)
    if len(outcomes) < _FEWEST_ROWS:
        raise MatoError("The log has too few entities at its earlier dates to learn from.")
    if len(values) < 2 or (question != "amount" and counts.min() < _FEWEST_OF_A_CLASS):
        raise MatoError(
            t"{name!r} is {str(values[counts.argmax()])!r} for all or nearly all, at every "
            t"cut-off, so there is nothing to learn. Try another --horizon."
        )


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
        linear: list[Candidate] = [Logistic(ROBUST)] * bool(job.classes)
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
            events=Events(panel.recipe, panel.as_of, windows, (*names, outcome_name(panel.recipe))),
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
