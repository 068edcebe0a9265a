"""What the user may say about a fit. Each field is the command-line option of the same name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Literal, get_args

from mato.core.errors import MatoError
from mato.core.messages import message
from mato.core.notices import language_of
from mato.evaluation.summary import Task
from mato.table.kinds import infer
from mato.table.schema import Typed
from mato.table.table import Table

type Effort = Literal["quick", "standard", "thorough"]
type Names = str | Iterable[str]


def listed(names: Names) -> list[str]:
    """A pandas frame's columns may be numbers, and may come as its `Index`."""
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return [str(names)] if is_one else list(map(str, names))


def check_count(option: str, value: Any, least: int, most: int | None = None) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= (most or int(value)):
        span = message(t"from {least} to {most}") if most else message(t"from {least}")
        raise MatoError(t"{option} takes a whole number {span}, not {value!r}.")


def select(table: Table, names: Names) -> list[str]:
    """Names or wildcards, perhaps joined by commas. A name with a comma in it is taken whole."""
    pieces = ([name] if table.lookup(name) else name.split(",") for name in listed(names))
    return table.select([piece for each in pieces for piece in each if piece.strip()])


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """For every command that fits."""

    columns: Names = ()
    drop: Names = ()
    kind: Mapping[str, str] = field(default_factory=dict)
    missing: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    threads: int | None = None
    lang: str | None = None
    earlier_kinds: Mapping[str, str] = field(default_factory=dict)  # set by --like

    def __post_init__(self) -> None:
        check_count("--seed", self.seed, 0, 2**31 - 1)
        if self.threads is not None:
            check_count("--threads", self.threads, 1)
        language_of((), self.lang)  # refused now, rather than when the work is done

    def chosen(self, table: Table) -> list[str]:
        """The columns that `columns` and `drop` leave, in the table's order."""
        wanted = set(select(table, self.columns) if listed(self.columns) else table.cells.columns)
        wanted -= set(select(table, self.drop))
        return [name for name in table.cells.columns if name in wanted]

    def typed(self, table: Table, kinds: Mapping[str, str], names: Sequence[str]) -> Typed:
        earlier = {name: kind for name, kind in self.earlier_kinds.items() if table.lookup(name)}
        return infer(table, {**earlier, **kinds, **self.kind}, self.missing, only=names)


@dataclass(frozen=True, kw_only=True)
class TrainOptions(FitOptions):
    positive: Any = None
    task: Task | None = None
    group: str | None = None
    time: str | None = None
    shuffle: bool = False
    weight: str | None = None
    models: Names = ()
    param: Mapping[str, Any] = field(default_factory=dict)
    effort: Effort = "standard"
    threshold: str | float | None = None
    gain: float | None = None
    cost: float | None = None
    base_rate: float | None = None
    trust: Names = ()
    pca: float | None = None
    increasing: Names = ()
    decreasing: Names = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for option, value, kind in (("task", self.task, Task), ("effort", self.effort, Effort)):
            if value not in (None, *(choices := get_args(kind.__value__))):
                raise MatoError(t"--{option} takes {', '.join(choices)}; not {value!r}.")
        if self.shuffle and self.time is not None:
            raise MatoError("--shuffle and --time contradict each other: give only one.")
        if self.pca is not None and not _is_share_or_count(self.pca):
            raise MatoError(t"--pca takes a share such as 0.8, or a count; not {self.pca!r}.")

    @property
    def model_names(self) -> list[str]:
        names = (name.strip() for each in listed(self.models) for name in each.split(","))
        return [name.lower() for name in names if name]


def _is_share_or_count(value: Any) -> bool:
    return isinstance(value, Real) and float(value) > 0 and (value < 1 or value % 1 == 0)
