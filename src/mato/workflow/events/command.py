"""`features`: the table that a log and a master make."""

import os
from dataclasses import fields
from pathlib import Path
from typing import Any

from mato.core import threads
from mato.core.errors import MatoError
from mato.core.notices import Language, tell
from mato.model.events.entities import Entities
from mato.model.events.model import LogModel
from mato.model.listing import Listing
from mato.model.model import load
from mato.model.options import split_options
from mato.workflow.events.options import LogOptions
from mato.workflow.events.panel import Panel
from mato.workflow.events.sources import opened


def features(
    data: Any, target: str | None = None, *, output: str | Path | None = None, **options: Any
) -> Any:
    """A log's table of features, with a row for each entity as of the end of the log.

    With `history=True` it has a row for each entity at each earlier cut-off, and the outcome that
    followed. The options are those of `mato features`: see docs/events.md.
    """
    listing, lang = featured(data, target, **options)
    if output is not None:
        listing.write(output)
    tell(listing.notices, lang)
    return listing.native() if output is None else None


def featured(
    data: Any,
    target: str | None = None,
    *,
    history: bool = False,
    like: Any = None,
    scheduler: str | None = None,
    client: Any = None,
    **options: Any,
) -> tuple[Listing, Language]:
    """As `features`, but with the notices in the result, and their language."""
    if like is not None:
        model = load(Path(like)) if isinstance(like, str | os.PathLike) else like
        stated = {name for name, value in options.items() if value is not None}
        fixed = stated & {each.name for each in fields(LogOptions)} - {"master", "as_of", "lang"}
        if not isinstance(model, LogModel) or fixed or target or history:
            raise MatoError(
                "features --like takes a model of a log, which settles all but --master, --as-of "
                "and the options for reading."
            )
        with opened(data, scheduler, client) as source:
            return model.featured(source, **options), model.language(options.get("lang"))
    reading, settings = split_options(options, LogOptions)
    with threads.limit(settings.threads), opened(data, scheduler, client) as source:
        panel = Panel(source, target, reading, settings)
        if history:
            entities = panel.history(everyone=True)
        else:
            snapshot = panel.log.snapshot(panel.recipe, panel.as_of, outcomes=False)
            entities = Entities(snapshot, panel.recipe, panel.master)
    return entities.listing(source, panel.lang, panel.notices, history), panel.lang
