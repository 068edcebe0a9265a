"""What a candidate is: when it runs, its defaults, its features, and the search of one setting."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from msgspec import Meta

from mato.core.arrays import Floats
from mato.features.encoding import ONE_HOT, Encoding
from mato.model.fitted import Predictor
from mato.workflow.options import Effort
from mato.workflow.train.problem import Problem
from mato.workflow.train.sample import RowSample, Sample

# Types for `Candidate.accepts`.
Positive = Annotated[float, Meta(gt=0)]
Amount = Annotated[float, Meta(ge=0)]
Count = Annotated[int, Meta(ge=1)]

# How a model learns on Dask: from `sample.rows` alone, as sub-forests, by xgboost.dask, or not.
type Distribution = Literal["rows", "sub_forests", "xgboost"] | None

_FEW_ROWS, _MANY_ROWS = 5000, 200_000
_WORTH_A_STEP = 5e-4  # the least fall in loss, as a share, for which a search goes on


class Job(NamedTuple):
    """All that may decide which candidates run, and how: sizes and kinds, never the clock."""

    rows: int
    classes: int  # 0 for a number
    columns: int
    text_columns: int
    effort: Effort = "standard"
    pca: bool = False
    on_cluster: bool = False
    has_numbers: bool = True  # or dates

    @classmethod
    def of(cls, problem: Problem, effort: Effort = "standard") -> Self:
        sizes = len(problem.y), problem.classes, len(problem.columns), problem.text_columns
        has_numbers = any(column.kind in ("number", "date") for column in problem.columns)
        return cls(*sizes, effort, bool(problem.pca), has_numbers=has_numbers)

    @property
    def has_table(self) -> bool:
        """Whether any column is other than free text."""
        return self.text_columns < self.columns

    @property
    def has_local_table(self) -> bool:
        """Whether there are ordinary columns, and all the rows are in one place."""
        return self.has_table and not self.on_cluster

    @property
    def is_small(self) -> bool:
        return self.rows < _FEW_ROWS

    @property
    def is_large(self) -> bool:
        """Whether the usual amount of work for each row would take minutes."""
        return self.rows > _MANY_ROWS and not self.is_thorough

    @property
    def is_thorough(self) -> bool:
        return self.effort == "thorough"


class Fit(NamedTuple):
    record: Predictor
    setting: float
    epochs: Floats | None = None  # the cost after each, for the report
    converged: bool = True


@dataclass(frozen=True)
class Candidate:
    """Subclass this, name the `family`, write `fit`, and `register` it. All else has a default."""

    encoding: Encoding = ONE_HOT
    params: Mapping[str, Any] = field(default_factory=dict)  # its defaults, then the user's
    variant: str = ""  # such as "curved"
    refinement: int = 1  # see `refined`
    averages_folds: bool = False  # whether the final model keeps its fits on the folds too

    family: ClassVar[str]  # its name for --models
    predicts: ClassVar[tuple[str, ...]] = ("classes", "numbers")
    accepts: ClassVar[dict[str, Any]] = {}  # the type of each --param
    tuned: ClassVar[str] = ""  # the parameter that is searched, unless the user gives it
    cost: ClassVar[int] = 0  # the costliest start first, so that the threads end together
    gives_log_odds: ClassVar[bool] = False
    can_be_monotone: ClassVar[bool] = False  # whether its fits obey `sample.directions`
    stores_rows: ClassVar[bool] = False  # then it runs only when it is asked for
    on_cluster: ClassVar[Distribution] = None

    @classmethod
    def runs_by_default(cls, job: Job) -> bool:
        return job.is_thorough

    @classmethod
    def refusal(cls, job: Job) -> str | None:
        """Why it cannot do this job, other than by what it `predicts`."""
        return None

    @classmethod
    def default(cls, job: Job) -> Self:
        """With the encoding and the parameters that suit the job."""
        return cls()

    def variants(self, job: Job) -> list[Self]:
        """Relatives that are tried beside it, unless the user has named the models."""
        return []

    def grid(self, sample: RowSample) -> Sequence[float]:
        """The values of `tuned` to try, the simplest model first."""
        return [1.0]

    def fit(self, sample: Sample, setting: float) -> Fit:
        raise NotImplementedError

    def fit_path(self, sample: Sample, settings: Sequence[float]) -> Iterator[Fit]:
        return (self.fit(sample, setting) for setting in settings)

    def search(self, sample: Sample, tune: Sample) -> Fit:
        """Go along the grid while the loss on the tuning rows keeps falling."""
        best, least = None, np.inf
        for fit in self.fit_path(sample, self.grid(sample)):
            loss = tune.loss(fit.record, calibrate=not self.gives_log_odds)
            gain, least = least - loss, min(least, loss)
            best = fit if best is None or gain > 0 else best
            if gain < _WORTH_A_STEP * least:
                break
        assert best is not None
        return best

    def with_more_rows(self, setting: float, times: float) -> float:
        """The setting that suits so many times the rows that chose this one."""
        return setting

    def refined(self, setting: float) -> tuple[Self, float]:
        """The same model for `refinement` times the work, such as with more trees. The folds
        only have to choose and to score, so that work is spent on the final fit alone."""
        return self, setting

    def with_params(self, **params: Any) -> Self:
        """These are used as they are, in the final fit too."""
        return replace(self, params={**self.params, **params}, refinement=1)

    def fixed(self, sample: RowSample, otherwise: float | None = None) -> float | None:
        """The setting, if there is nothing to search."""
        if self.tuned in self.params:
            return self.params[self.tuned]
        return grid[0] if len(grid := self.grid(sample)) == 1 else otherwise

    @property
    def name(self) -> str:
        return f"{self.family}_{self.variant}" if self.variant else self.family

    @property
    def others(self) -> dict[str, Any]:
        """The parameters, less the tuned one."""
        return {name: value for name, value in self.params.items() if name != self.tuned}

    def describe(self, setting: float) -> str:
        # A setting of 0 stands for none, unless it is the user's own.
        has_setting = self.tuned and (setting or self.params.get(self.tuned) == 0)
        shown = ({self.tuned: setting} if has_setting else {}) | self.others
        return ", ".join(f"{name}={written(value)}" for name, value in shown.items())


FAMILIES: dict[str, type[Candidate]] = {}


def register[Family: type[Candidate]](family: Family) -> Family:
    """Make a candidate known to `train`."""
    FAMILIES[family.family] = family
    return family


def written(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 100 <= value < 1e6 else f"{value:.3g}"
    return str(value)
