"""The data, as the steps of `train` meet it. `distributed/dataset.py` answers the same for Dask."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from mato.core.notices import Phrase
from mato.evaluation.drift import Profile
from mato.evaluation.identity import Fingerprint, row_hashes
from mato.features.encoding import Fill
from mato.model.fitted import Fitted
from mato.model.listing import Listing
from mato.model.model import Model
from mato.stats.folds import Fold
from mato.workflow.options import TrainOptions
from mato.workflow.train import splitting
from mato.workflow.train.candidates import selection
from mato.workflow.train.candidates.base import Candidate, Job
from mato.workflow.train.held_out import HeldOut
from mato.workflow.train.preprocessing import Extent
from mato.workflow.train.problem import Problem
from mato.workflow.train.setup import Setup
from mato.workflow.train.target_scale import on_best_scale
from mato.workflow.train.training_fold import TrainingFold


class Overview(NamedTuple):
    """What a model keeps about all the rows that it came from."""

    validation: Phrase
    extents: dict[str, Extent]
    profiles: tuple[Profile, ...]
    fingerprint: Fingerprint


class Dataset:
    """All the rows, in memory. On a cluster, `setup` and `problem` hold a sample of them."""

    on_cluster = False

    def __init__(self, setup: Setup) -> None:
        self.setup, self.problem = setup, setup.problem()
        self.values, self.rows, self.notices = setup.values, len(setup.rows), setup.notices
        self.extremes = float(setup.y.min()), float(setup.y.max())
        self.paths: tuple[Path, ...] = setup.table.paths

    def candidates(self, job: Job, options: TrainOptions) -> list[Candidate]:
        return selection.choose(job, options.model_names, options.param)

    def on_best_scale(self, problem: Problem, curved: bool) -> Problem:
        return on_best_scale(problem, self.extremes, curved)

    def model(self, fitted: Fitted, held_out: HeldOut) -> Model:
        return Model(fitted, self.paths, partial(self.listing, held_out, fitted))

    def training_fold(self, problem: Problem, fold: Fold) -> TrainingFold:
        return TrainingFold(problem, fold.train, fold.tune)

    def all_rows(self, problem: Problem, fill: Fill) -> TrainingFold:
        return TrainingFold(problem, slice(None), fill=fill)

    def overview(self) -> Overview:
        setup = self.setup
        return Overview(
            splitting.describe(setup.scheme, len(self.problem.folds)),
            {name: Extent.of(values) for name, values in setup.typed.values.items()},
            tuple(Profile.of(name, values) for name, values in self.values.items()),
            Fingerprint.of(row_hashes(self.values)),
        )

    def listing(self, held_out: HeldOut, fitted: Fitted) -> Listing:
        return held_out.listing(self.setup.table, self.setup.rows, fitted)
