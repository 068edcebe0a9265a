"""`features`: the table that a log and a master make."""

from pathlib import Path
from typing import Any

from mato.core import threads
from mato.core.notices import tell
from mato.model.events.entities import Entities
from mato.model.listing import Listing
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
    scheduler: str | None = None,
    client: Any = None,
    **options: Any,
) -> tuple[Listing, Any]:
    """As `features`, but with the notices in the result, and their language."""
    reading, settings = split_options(options, LogOptions)
    with threads.limit(settings.threads), opened(data, scheduler, client) as source:
        panel = Panel(source, target, reading, settings)
        if history:
            entities = panel.history(everyone=True)
        else:
            snapshot = panel.log.snapshot(panel.recipe, panel.as_of, outcomes=False)
            entities = Entities(snapshot, panel.recipe, panel.master)
    return entities.listing(source, panel.lang, panel.notices, history), panel.lang
