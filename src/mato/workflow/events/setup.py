"""A panel's rows, columns and folds."""

import numpy as np
from msgspec import structs

from mato.core.arrays import Array, Ints
from mato.core.errors import MatoError
from mato.core.notices import Phrase
from mato.features.events.recipe import LABELS
from mato.model.events.entities import AS_OF, Entities, outcome_name
from mato.table.guessing import CHOICES
from mato.table.schema import Column
from mato.workflow.events import problem as panel_problem
from mato.workflow.events.panel import Panel
from mato.workflow.options import TrainOptions
from mato.workflow.train import preprocessing
from mato.workflow.train.problem import Problem, tokenised
from mato.workflow.train.setup import Setup
from mato.workflow.train.splitting import Scheme

_FEWEST_ROWS = 20
_FEWEST_OF_A_CLASS = 3
_ID = Phrase(
    "Says whose row it is; not learned from.", "誰の行かを示す列です。学習には使いません。"
)
_CUTOFF = Phrase("The row's cut-off; not learned from.", "その行の基準日です。学習には使いません。")
_DATE = Phrase(
    "Learned from as the days since it, and only once it has passed.",
    "過ぎた日付に限り、そこからの日数として学習に使います。",
)


class PanelSetup(Setup):
    """The table's kinds, leaks and way of validating are settled, so it looks for none of them."""

    def __init__(self, panel: Panel, entities: Entities) -> None:
        recipe, lang = panel.recipe, panel.lang
        self.panel, self.snapshot = panel, entities.snapshot
        table = entities.table(panel.log.source, lang, outcomes=True, dated=True)
        target, roles = outcome_name(recipe).say(lang), entities.names(lang)
        _check_outcomes(table.cells[target].drop_nulls().to_numpy(), target, recipe.question)
        moved = entities.renamed(lang)
        self._known = {
            n: Column(n, "number" if table.cells[n].dtype.is_numeric() else "category")
            for n in roles
        }
        for column in panel.master_columns:
            name = moved.get(column.name, column.name)
            self._known[name] = structs.replace(column, name=name)
        unused = {moved.get(name, name): why for name, why in panel.unused.items()}
        unused |= {moved.get(c.name, c.name): _DATE for c in recipe.master if c.kind == "date"}
        unused |= {n: preprocessing.CONSTANT for n in roles if table.cells[n].n_unique() == 1}
        used = [column for name, column in self._known.items() if name not in unused]
        self.forecasts = [c.name for c in used if roles.get(c.name) == "forecast"]
        super().__init__(table, target, _options(panel, used))
        self.unused |= unused | {recipe.layout.id: _ID, AS_OF.say(lang): _CUTOFF}
        self.scheme, self.notices = Scheme(), [*panel.notices, *panel.sample_notices()]

    @property
    def carried(self) -> tuple[Column, ...]:
        target, *others = super().carried
        return target, *(self._known.get(column.name, column) for column in others)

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


def _options(panel: Panel, used: list[Column]) -> TrainOptions:
    """The user's, with the columns of the panel in place of those of the log."""
    given, labels = panel.options, LABELS.get(panel.recipe.question)
    names = [column.name for column in used]
    return TrainOptions(
        columns=names,
        trust=names,
        kind={column.name: CHOICES if column.separator else column.kind for column in used},
        missing={column.name: column.missing for column in used if column.missing},
        task="binary" if labels else "regression",
        positive=given.positive or (labels and labels[1]),
        shuffle=True,  # which only turns off the search for a scheme
        group=panel.recipe.layout.id,
        seed=given.seed,
        effort=given.effort,
        pca=given.pca,
        increasing=given.increasing,
        decreasing=given.decreasing,
    )


def _check_outcomes(outcomes: Array, name: str, question: str) -> None:
    values, counts = np.unique(outcomes, return_counts=True)
    if len(outcomes) < _FEWEST_ROWS:
        raise MatoError("The log has too few entities at its earlier dates to learn from.")
    if len(values) < 2 or (question != "amount" and counts.min() < _FEWEST_OF_A_CLASS):
        raise MatoError(
            t"{name!r} is {str(values[counts.argmax()])!r} for all or nearly all, at every "
            t"cut-off, so there is nothing to learn. Try another --horizon."
        )
