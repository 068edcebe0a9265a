"""`mato features`."""

from typing import Annotated, Any

import typer

from mato.cli.destinations import check_destinations
from mato.cli.options import (
    DISTRIBUTING,
    FITTING,
    LOG,
    MODELLING,
    READING,
    AsJson,
    Files,
    Group,
    Output,
    command,
)
from mato.cli.use import deliver

FEATURES: Group = {
    "time": (str, "COL", "When each event happened."),
    "history": (bool, "", "Write each entity at each earlier cut-off, with what followed."),
    "like": (str, "MODEL", "Write the features that this model scores."),
    "trust": MODELLING["trust"],
}


@command(LOG, FEATURES, FITTING, DISTRIBUTING, READING)
def features(
    files: Files,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="A number in the log or a date in the master.")
    ] = None,
    output: Output = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Turn an event log into a table of features, for a model of your own."""
    from mato.workflow.events.command import featured

    check_destinations([*files, options.get("master"), options.get("like")], table=output)
    listing, lang = featured(files, target, **options)
    deliver(listing, output, as_json, lang)
