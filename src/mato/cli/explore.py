"""`mato pca` and `mato cluster`."""

import sys
from collections.abc import Callable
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

Save = Annotated[
    str | None, typer.Option("--save", metavar="MODEL", help="Save a model for `mato predict`.")
]

EXPLORING: Group = {
    "scale": (str, "standard|log|none", "How numbers are made comparable. [default: standard]"),
    "per": (str, "COL", "Divide the numbers by this size, such as population."),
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
    page = report or f"{stem(files[0])}.pca.html"
    _check_rows_are_here(output, options)
    check_length(output, files, options)
    _explore(lambda: mato.pca(files, k=k, **options), files, output, page, save, as_json)


@command(EXPLORING, FITTING, DISTRIBUTING, READING)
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
    page = report or f"{stem(files[0])}.cluster.html"
    _check_rows_are_here(output, options)
    check_length(output, files, options)
    _explore(lambda: mato.cluster(files, k, **options), files, output, page, save, as_json)


COMMANDS = [pca, cluster]


def _check_rows_are_here(output: str | None, options: dict[str, Any]) -> None:
    if output and "scheduler" in options:
        raise MatoError(
            "With --scheduler the rows stay on the workers, so there is no -o. Give --save MODEL, "
            "and then run `mato predict`."
        )


def _explore(
    fit: Callable[[], Any],
    files: list[str],
    output: str | None,
    report: str,
    save: str | None,
    as_json: bool,
) -> None:
    from mato.table.writing import write_csv_stream

    given = {"table": output, "report": report, "model": save}
    paths = {name: str(Path(path).expanduser()) for name, path in given.items() if path}
    check_destinations(files, report, save, table=output)
    found = fit()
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
    hint = "" if is_listed else ". For each row's result, give -o OUT."
    terminal.remark(f"Wrote {', '.join(paths.values())}{hint}")
