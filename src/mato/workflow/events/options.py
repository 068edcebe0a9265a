"""What the user may say about a log. Each field is the command-line option of the same name."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mato.core.errors import MatoError
from mato.table.table import Table
from mato.workflow.options import Names, TrainOptions, listed, select

_NOT_FOR_A_LOG = ("group", "shuffle", "task", "base_rate", "weight")


@dataclass(frozen=True, kw_only=True)
class LogOptions(TrainOptions):
    id: str | None = None
    horizon: str | None = None
    master: Any = None
    as_of: Any = None

    def __post_init__(self) -> None:
        if absent := [f"--{n}" for n in ("id", "time", "horizon") if getattr(self, n) is None]:
            raise MatoError(
                t"Learning from a log needs --id COL, --time COL and --horizon, such as 90d. "
                t"Give {', '.join(absent)}."
            )
        for name in _NOT_FOR_A_LOG:
            if getattr(self, name):
                raise MatoError(t"--{name.replace('_', '-')} does not go with --horizon.")
        super().__post_init__()


class ColumnChoice:
    """The options that name columns, each of which may be the log's or the master's."""

    def __init__(self, options: TrainOptions, tables: Sequence[Table]) -> None:
        self.options = options
        names = options.columns, options.drop, options.trust, options.kind, options.missing
        for name in (name for each in names for name in listed(each)):
            if not any(self.matching(table, name) for table in tables):
                select(tables[0], name)  # which says what is wrong

    def matching(self, table: Table, names: Names) -> list[str]:
        found = []
        for name in listed(names):
            for piece in [name] if table.lookup(name) else name.split(","):
                with suppress(MatoError):  # it is the other table's
                    found += select(table, piece)
        return found

    def chosen(self, table: Table) -> list[str]:
        names, only = table.cells.columns, listed(self.options.columns)
        wanted = set(self.matching(table, only) if only else names)
        wanted -= set(self.matching(table, self.options.drop))
        return [name for name in names if name in wanted]

    def kinds(self, table: Table) -> dict[str, str]:
        return self._own(table, self.options.kind)

    def blanks(self, table: Table) -> dict[str, Any]:
        return self._own(table, self.options.missing)

    def _own[Value](self, table: Table, given: Mapping[str, Value]) -> dict[str, Value]:
        return {name: each for key, each in given.items() for name in self.matching(table, key)}
