"""`mato pca` and `mato cluster`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import mato
from mato.cli import terminal
from mato.cli.destinations import check_destinations, check_length, stem
from mato.cli.options import (
    DISTRIBUTING,
    FITTING,
    READING,
    AsJson,
    Files,
    Group,
    Output,
    Report,
    command,
)
from mato.core.errors import MatoError
from mato.core.messages import COMMA, message

Save = Annotated[
    str | None, typer.Option("--save", metavar="MODEL", help="Save a model for `mato predict`.")
]

EXPLORING: Group = {
    "scale": (str, "standard|log|none", "How numbers are made comparable. [default: standard]"),
    "per": (str, "COL", "Divide the numbers by this size, such as population."),
}
CLUSTERING: Group = {
    "describe": (list[str], "COLS", "Describe the clusters by these, and do not cluster on them."),
}
COMPONENTS: Group = {
    "keep": (float, "SHARE", "Keep enough components to hold this share of the variance."),
    "color": (str, "COL", "Colour the biplot by this column."),
}


@command(COMPONENTS, EXPLORING, FITTING, DISTRIBUTING, READING)
def pca(
    files: Files,
    k: Annotated[int | None, typer.Option("-k", metavar="N", help="Keep N components.")] = None,
    output: Output = None,
    report: Report = None,
    save: Save = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Sum up the number columns in a few principal components."""
    _explore("pca", files, k, output, report, save, as_json, options)


@command(CLUSTERING, EXPLORING, FITTING, DISTRIBUTING, READING)
def cluster(
    files: Files,
    k: Annotated[
        int | None, typer.Option("-k", metavar="N", help="Make N clusters. [default: chosen]")
    ] = None,
    output: Output = None,
    report: Report = None,
    save: Save = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Find groups of similar rows, and describe each."""
    _explore("cluster", files, k, output, report, save, as_json, options)


COMMANDS = [pca, cluster]


def _explore(
    name: str,
    files: list[str],
    k: int | None,
    output: str | None,
    report: str | None,
    save: str | None,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    from mato.table.writing import write_csv_stream

    if output and "scheduler" in options:
        raise MatoError(
            "With --scheduler the rows stay on the workers, so there is no -o. Give --save MODEL, "
            "and then run `mato predict`."
        )
    check_length(output, files, options)
    report = report or f"{stem(files[0])}.{name}.html"
    given = {"table": output, "report": report, "model": save}
    paths = {kind: str(Path(path).expanduser()) for kind, path in given.items() if path}
    check_destinations(files, report, save, table=output)
    found = getattr(mato, name)(files, k=k, **options)
    if output:
        found.listing.write(paths["table"])
    if save:
        found.save(paths["model"])
    found.report(paths["report"])
    if as_json:
        terminal.say_json(found.as_dict() | {"files": paths})
    elif output or found.listing is None or sys.stdout.isatty():
        terminal.say(found.describe())
    else:
        write_csv_stream(found.listing.frame, sys.stdout.buffer)
    is_listed = output or found.listing is None or not sys.stdout.isatty()
    hint = "" if is_listed else message(". For each row's result, give -o OUT.")
    terminal.remark(message(t"Wrote {COMMA.join(paths.values())}") + hint)
