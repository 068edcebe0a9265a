"""Options that several commands share, and how a command takes them."""

import inspect
import sys
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Annotated, Any

import typer

from mato.cli import terminal
from mato.core.errors import MatoError

Group = Mapping[str, tuple[Any, str, str]]  # name: type, what to type after it, help

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...", help="CSV, TSV, Excel, Parquet or JSON; - for standard input."
    ),
]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A model file.")]
Output = Annotated[
    str | None,
    typer.Option("-o", "--output", metavar="OUT", help="Ends in csv, tsv, xlsx, parquet or jsonl."),
]
Report = Annotated[
    str | None, typer.Option("--report", metavar="HTML", help="Where the report goes.")
]
Target = Annotated[str, typer.Option("--target", metavar="COL", help="The column to predict.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

READING: Group = {
    "lang": (str, "en|ja", "The language of reports and messages."),
    "encoding": (str, "NAME", "Such as utf-8, cp932 or euc-jp."),
    "separator": (str, "CHAR", "A character, or tab, comma, semicolon, bar or space."),
    "header_row": (int, "N", "The row that names the columns, counted from 1."),
    "no_header": (bool, "", "The first row is data."),
    "keep_rows": (bool, "", "Keep rows that look like totals, units or notes."),
    "sheet": (str, "NAME", "A workbook's sheet: its name or position."),
    "date_order": (str, "dmy|mdy|ymd", "How to read 03/04/21."),
    "decimal": (str, "point|comma", "How to read 1.234 and 1,234."),
}
TYPING: Group = {
    "kind": (list[str], "COL=KIND", "number, category, text, date, id or constant."),
    "missing": (list[str], "COL=VALUE", "A value that stands for a blank, such as age=999."),
}
FITTING: Group = {
    "columns": (list[str], "COLS", "Use only these; commas and wildcards work."),
    "drop": (list[str], "COLS", "Do not use these."),
    **TYPING,
    "seed": (int, "N", "The same seed gives the same result. [default: 0]"),
    "threads": (int, "N", "[default: every core]"),
}
MODELLING: Group = {
    "positive": (str, "LABEL", "The class that counts as yes."),
    "task": (str, "TASK", "binary, multiclass or regression."),
    "group": (str, "COL", "Keep each group's rows on one side of a fold."),
    "shuffle": (bool, "", "Validate on shuffled rows, even if they are dated or entities recur."),
    "weight": (str, "COL", "Row weights."),
    "models": (
        list[str],
        "A,B",
        "Of perceptron, adaline, logistic, linear, linear_svc, svc, naive_bayes, tree, forest, "
        "extra_trees, boosting, network and xgboost.",
    ),
    "param": (list[str], "NAME=VALUE", "A model's parameter, such as C=1 or forest.max_depth=8."),
    "trust": (list[str], "COLS", "Keep these even if they look like a leak."),
}
AS_OF: Group = {
    "master": (str, "FILE", "With a log: a table with one row for each id."),
    "as_of": (str, "DATE", "With a log: use nothing from this date on. [default: its end]"),
}
LOG: Group = {
    "id": (str, "COL", "With a log: whose event each row is."),
    "horizon": (str, "90d|2w|1m", "Take the data as an event log, and predict this far ahead."),
    **AS_OF,
}
DISTRIBUTING: Group = {
    "scheduler": (str, "local|ADDRESS", "Work in parts, on a Dask cluster: a new one, or yours."),
}


def command(*groups: Group) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options. Those that the user sets reach its `**options`, in the form
    that the Python call takes, and it runs with notices and progress going to stderr."""

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        *own, _ = inspect.signature(function).parameters.values()
        added = {name: spec for group in groups for name, spec in group.items()}

        @wraps(function)
        def run(**given: Any) -> None:
            options = {name: _parsed(name, given.pop(name)) for name in added}
            stated = {n: v for n, v in options.items() if v is not None and v is not False}
            try:
                with terminal.session():
                    function(**given, **stated)
                sys.stdout.flush()
            except OSError as error:
                if not terminal.is_closed_pipe(error):
                    raise
                terminal.discard_output()  # the reader, such as `head`, has all that it wants

        parameters = [*own, *(_parameter(name, *spec) for name, spec in added.items())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _parameter(name: str, kind: Any, metavar: str, text: str) -> inspect.Parameter:
    flag = "--class" if name == "label" else "--" + name.replace("_", "-")
    option = typer.Option(flag, metavar=metavar or None, help=text, show_default=False)
    annotation = Annotated[kind if kind is bool else kind | None, option]  # type: ignore[valid-type]
    default = False if kind is bool else None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _parsed(name: str, value: Any) -> Any:
    if name not in ("kind", "missing", "param") or not value:
        return None if value == [] else value
    pairs: dict[str, Any] = {}
    for pair in value:
        key, equals, given = pair.rpartition("=") if name == "kind" else pair.partition("=")
        if not equals or not key:
            raise MatoError(t"--{name} takes {({**FITTING, **MODELLING})[name][1]}, not {pair!r}.")
        pairs[key] = [*pairs.get(key, []), given] if name == "missing" else given
    return pairs
