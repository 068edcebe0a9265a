"""Which candidates can learn on a cluster, and the rows that they meet there."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.core.notices import Notice
from mato.features.recipe import Recipe
from mato.features.styles import Fill, Style
from mato.predictors.record import Record
from mato.workflow.distributed import trees
from mato.workflow.distributed.cluster import Cluster, Future
from mato.workflow.distributed.recipes import Preparation
from mato.workflow.distributed.rows import ClusterRows
from mato.workflow.options import TrainOptions
from mato.workflow.train.candidates.base import Candidate, Learned
from mato.workflow.train.candidates.selection import choose as choose_in_memory
from mato.workflow.train.candidates.selection import with_params
from mato.workflow.train.cross_validation import Trial, for_reading
from mato.workflow.train.problem import Problem
from mato.workflow.train.sample import Sample

ABLE = ("logistic", "linear", "adaline", "naive_bayes", "forest", "xgboost")


def choose(
    pilot: Problem, rows: int, options: TrainOptions
) -> tuple[list[Candidate], list[Notice]]:
    """Those that would run in memory on this many rows, less those that cannot scale."""
    problem = replace(pilot, y=np.broadcast_to(pilot.y[0], rows))
    effort, names_given = options.effort, options.model_names
    wanted = choose_in_memory(problem, effort, names_given, {})
    if problem.classes and not names_given and all(c.name != "logistic" for c in wanted):
        # It takes the place of the linear SVC, which long texts get in memory.
        wanted = choose_in_memory(problem, effort, ["logistic"], {}) + wanted
    wanted = with_params(wanted, options.param)
    able = [each for each in wanted if each.family in ABLE]
    names = ", ".join(each.name for each in wanted if each.family not in ABLE)
    if not able:
        raise MatoError(f"A cluster cannot train {names}. It can train {', '.join(ABLE)}.")
    notice = Notice(
        f"Left out, since they need all the rows in one place: {names}.",
        f"全行を 1 か所に集める必要があるため、クラスタでは学習しませんでした: {names}。",
        "cannot_scale",
    )
    return able, [notice] if names else []


@dataclass(frozen=True)
class ClusterSample(Sample):
    """A candidate learns from `rows`. `X` and `y` only tell it their size and their sort."""

    held: ClusterRows

    @classmethod
    def of(cls, rows: ClusterRows, classes: int, seed: int) -> "ClusterSample":
        entries = sparse.eye_array(1, rows.width - rows.dense_width) * rows.least_entry
        X = Matrix.beside(np.zeros((1, rows.dense_width)), entries)
        return cls(X, np.broadcast_to(0, rows.count), None, classes, [], seed, rows)

    @property
    def rows(self) -> ClusterRows:  # type: ignore[override]
        return self.held

    @property
    def arguments(self) -> Any:
        raise MatoError("This model needs all the rows at once, so it cannot run on a cluster.")


class _Tuning(NamedTuple):
    """Stands for a `Sample` that a worker holds."""

    cluster: Cluster
    sample: Future

    def loss(self, record: Record, calibrate: bool = False) -> float:
        return self.cluster.run(Sample.loss, self.sample, record, calibrate)


@dataclass
class Teacher:
    """Fits candidates to some rows. The workers hold those in one style at a time."""

    preparation: Preparation
    fill: Fill
    options: TrainOptions
    notices: list[Notice] = field(default_factory=list)
    _prepared: dict[Style, tuple[Recipe, ClusterSample]] = field(default_factory=dict)

    def prepare(self, style: Style) -> tuple[Recipe, ClusterSample]:
        if style not in self._prepared:
            self._prepared.clear()
            recipe, rows = self.preparation.prepare(style, self.fill, self.options.pca)
            if not rows.width:
                raise MatoError("No level or word comes in two rows, so there is nothing to learn.")
            classes = len(self.preparation.head.labels)
            self._prepared[style] = recipe, ClusterSample.of(rows, classes, self.options.seed)
        return self._prepared[style]

    def teach(self, candidate: Candidate, sample: ClusterSample, tune: Future) -> Learned:
        """Fit, searching on the tuning rows if the setting is open."""
        setting = candidate.fixed(sample)
        if setting is not None or candidate.family == "xgboost":
            return self._fit(candidate, sample, setting, tune)
        held: Any = _Tuning(sample.rows.cluster, tune)
        return candidate.search(sample, held)

    def refit(self, candidate: Candidate, trial: Trial) -> tuple[Recipe, Learned]:
        recipe, sample = self.prepare(candidate.style)
        if (setting := candidate.fixed(sample)) is None:
            setting = candidate.with_more_rows(trial.learned.setting, len(sample.y) / trial.rows)
        learned = self._fit(candidate, sample, setting)
        return recipe, learned._replace(record=for_reading(learned.record, sample))

    def _fit(
        self, candidate: Candidate, sample: ClusterSample, setting: Any, tune: Future = None
    ) -> Learned:
        if candidate.family not in ("forest", "xgboost"):
            return candidate.fit(sample, setting)
        grower = trees.Grower(candidate, sample.classes, sample.seed)
        if candidate.family == "forest":
            learned, share = trees.grow_forest(grower, sample.rows)
        else:
            learned, share = trees.boost(grower, sample.rows, setting, tune)
        if share < 1:
            self.notices.append(trees.sampled(candidate, round(share * len(sample.y))))
        return learned
