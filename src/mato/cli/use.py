"""The commands that use a model or look at a file: predict, rank, evaluate, effect, inspect."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

import mato
from mato.cli import terminal, views
from mato.cli.destinations import check_destinations
from mato.cli.options import (
    AS_OF,
    DISTRIBUTING,
    READING,
    TYPING,
    AsJson,
    Files,
    Group,
    ModelFile,
    Output,
    Report,
    command,
)
from mato.core.errors import MatoError

if TYPE_CHECKING:
    from mato.core.notices import Language
    from mato.model.listing import Listing

_ROWS_SHOWN = 20

PREDICTING: Group = {
    "reasons": (bool, "", "Add each row's three strongest reasons, and their sizes."),
    "interval": (
        float,
        "LEVEL",
        "Add `low` and `high`: a range that holds this share, such as 0.9.",
    ),
    "top_classes": (int, "N", "Give the N likeliest classes, in place of a column for each."),
    "min_probability": (float, "P", "Add `review`: true where the model is less sure than this."),
}
RANKING: Group = {
    "top": (int, "N", "Keep only the first N."),
    "label": (str, "LABEL", "Rank for this class. [default: the positive one]"),
    "where": (str, "EXPR", "Only rows that meet this SQL condition."),
    "exclude": (str, "FILE", "Leave out the rows whose identifier is in this file."),
    "on": (str, "ID", "The identifier for --exclude."),
}
EVALUATING: Group = {
    "top": (int, "N", "Count the hits in the first N. [default: a tenth]"),
    "outcomes": (str, "FILE", "Take the labels from this file."),
    "on": (str, "ID", "The identifier for --outcomes."),
    "against": (str, "MODEL", "Compare with this model on the same rows."),
    "base_rate": (float, "R", "The positive class's true share, if these rows were resampled."),
    "weight": (str, "COL", "Row weights."),
    "interval": (float, "LEVEL", "Check prediction intervals of this level. [default: 0.9]"),
}
VARYING: Group = {
    "label": (str, "LABEL", "Give this class's probability. [default: the positive one]"),
    "observed": (bool, "", "Add the target's observed mean at each value, and the rows there."),
}


@command(PREDICTING, AS_OF, DISTRIBUTING, READING)
def predict(
    model: ModelFile, files: Files, output: Output = None, as_json: AsJson = False, **options: Any
) -> None:
    """Write a prediction for every row."""
    loaded: Any = mato.load(model)
    check_destinations([model, *files, options.get("master")], table=output)
    with _data_for(loaded, files, options) as data:
        listing = loaded.predicted(data, output, **options)
    deliver(listing, output, as_json, loaded.language(options.get("lang")))


@command(RANKING, AS_OF, DISTRIBUTING, READING)
def rank(
    model: ModelFile, files: Files, output: Output = None, as_json: AsJson = False, **options: Any
) -> None:
    """List whom to approach first, and why."""
    loaded: Any = mato.load(model)
    check_destinations([model, *files, options.get("master"), options.get("exclude")], table=output)
    with _data_for(loaded, files, options) as data:
        listing = loaded.ranked(data, output, **options)
    deliver(listing, output, as_json, loaded.language(options.get("lang")))


@command(EVALUATING, AS_OF, DISTRIBUTING, READING)
def evaluate(
    model: ModelFile, files: Files, report: Report = None, as_json: AsJson = False, **options: Any
) -> None:
    """Score a model on new labelled rows, and say what has drifted."""
    check_destinations(
        [model, *files, options.get("master"), options.get("outcomes"), options.get("against")],
        report,
    )
    evaluation = mato.evaluate(model, files, **options)
    if report:
        evaluation.report(report)
    (terminal.say_json if as_json else views.show_evaluation)(evaluation.as_dict())


@command(VARYING, READING)
def effect(
    model: ModelFile,
    column: Annotated[str, typer.Argument(metavar="COL", help="The column to vary.")],
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE...]", help="Rows to measure on. [default: training's]"),
    ] = None,
    output: Output = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Show how the prediction depends on one column."""
    from mato.core.notices import tell
    from mato.table.writing import write_csv_stream

    loaded: Any = mato.load(model)
    check_destinations([model, *(files or ())], table=output)
    if not hasattr(loaded, "effect"):
        raise MatoError("effect takes a model from `mato train`, not from pca or cluster.")
    lang = loaded.language(options.get("lang"))
    frame, notices = loaded.varied(column, files or None, output, **options)
    tell(notices, lang)
    if as_json:
        rows = {} if output else {"table": json.loads(frame.write_json())}
        terminal.say_json({"column": column, "notices": [n.as_dict(lang) for n in notices], **rows})
    elif output:
        terminal.remark(t"Wrote {output}")
    elif sys.stdout.isatty():
        terminal.say_table(frame.columns, frame.iter_rows())
    else:
        write_csv_stream([frame], sys.stdout.buffer)


@command(TYPING, READING)
def inspect(files: Files, as_json: AsJson = False, **options: Any) -> None:
    """Show how a file is read, or what a model holds."""
    facts = mato.inspect(files, **options)
    if as_json:
        terminal.say_json(facts)
    elif "description" in facts:
        if "leaderboard" in facts:
            views.show_model(facts)
        if facts.get("run"):
            views.show_run(facts["run"])
        terminal.say("\n" + facts["description"])
    else:
        views.show_file(facts)


COMMANDS = [predict, rank, evaluate, effect, inspect]


def _data_for(*arguments: Any) -> Any:
    from mato.workflow.commands import data_for

    return data_for(*arguments)


def deliver(listing: Listing, output: str | None, as_json: bool, lang: Language) -> None:
    """To a file if one is named. Otherwise a terminal gets a short table, and a pipe it all."""
    from mato.core.notices import tell
    from mato.table.writing import write_csv_stream

    if output:
        listing.write(output)
    if as_json:
        terminal.say_json(listing.as_dict(lang, with_rows=not output))
    elif not output and sys.stdout.isatty():
        _show(listing)
    elif not output:
        write_csv_stream(listing.frames(), sys.stdout.buffer)
    tell(listing.notices, lang)
    if output:
        terminal.remark(t"Wrote {listing.facts['rows']:,} rows to {output}")


def _show(listing: Listing) -> None:
    """What names each row, and what mato has added."""
    frame, total = listing.frame, sum(map(len, listing.frames()))
    ids = [listing.table.lookup(column.name) for column in listing.columns if column.kind == "id"]
    label = next(filter(None, ids), listing.table.cells.columns[0])
    added = [name for name in frame.columns if name not in listing.table.cells.columns]
    if sum(name.startswith("p_") for name in added) > 4:
        added = [name for name in added if not name.startswith("p_")]
    names = [name for name in frame.columns if name == label or name in added[:10]]
    count = listing.facts.get("top") or _ROWS_SHOWN
    terminal.say_table(names, frame[:count, names].iter_rows())
    if total > count:
        terminal.remark(t"{total - count:,} more rows. For all rows and columns, give -o OUT.")
