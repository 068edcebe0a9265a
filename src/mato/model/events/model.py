"""A model of an event log. Its methods take the log, where another model's take a table."""

import re
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from msgspec import structs

from mato.core.errors import MatoError
from mato.core.frozen import Frozen
from mato.core.notices import Language, Phrase, tell
from mato.evaluation.backtests import Window
from mato.evaluation.summary import EvaluationSummary
from mato.features.events.period import as_date
from mato.features.events.recipe import LogRecipe
from mato.model.evaluate.command import evaluate
from mato.model.evaluate.result import Evaluation
from mato.model.events.inputs import Inputs
from mato.model.events.stored import Events
from mato.model.listing import Listing
from mato.model.model import Model
from mato.model.options import EvaluateOptions, split_options
from mato.model.scoring import Scoring
from mato.report.page import Page
from mato.table.options import ReadOptions

_SHOWN = ("recency", "last_period", "shown")


class LogModel(Model):
    """Each method also takes `master` and `as_of`."""

    @property
    def events(self) -> Events:
        assert self.fitted.events
        return self.fitted.events

    @property
    def backtests(self) -> list[dict[str, Any]]:
        """Each scored window, beside the rule that a person would use."""
        return [window.as_dict() for window in self.events.backtests]

    def features(self, data: Any, *, output: str | Path | None = None, **options: Any) -> Any:
        """The table that the model scores, with all its features."""
        return self._deliver(self.featured(data, **options), output, options.get("lang"))

    def featured(self, data: Any, **options: Any) -> Listing:
        inputs, options = self._ask(data, options)
        lang = self.language(options.pop("lang", None))
        split_options(options, ReadOptions)  # refuses any other
        return inputs.entities.listing(inputs.log.source, lang, inputs.notices)

    def predicted(self, data: Any, output: str | Path | None = None, **options: Any) -> Listing:
        inputs, options = self._ask(data, options)
        return self._shown(super().predicted(inputs.table, output, **options), inputs, options)

    def ranked(self, data: Any, output: str | Path | None = None, **options: Any) -> Listing:
        if options.get("exclude") is not None and options.get("on") is None:
            options["on"] = self.events.recipe.layout.id
        inputs, options = self._ask(data, options)
        return self._shown(super().ranked(inputs.table, output, **options), inputs, options)

    def explain(self, data: Any, *, label: Any = None, **reading: Any) -> Any:
        """As a table's model does, for the rows that `predict` returns."""
        inputs, rest = self._ask(data, reading)
        tell(inputs.notices, self.lang)
        return super().explain(inputs.table, label=label, **rest)

    def evaluate(self, data: Any, **options: Any) -> Evaluation:
        """Scores on the horizon that follows `as_of`, with the answers that the log holds."""
        for name in ("outcomes", "base_rate"):
            if options.get(name) is not None:
                flag = "--" + name.replace("_", "-")
                raise MatoError(t"{flag} does not go with a model of a log, which has the answers.")
        inputs, rest = self._ask(data, options, outcomes=True)
        settings, table = split_options(rest, EvaluateOptions)[1], inputs.table
        lang, rival, theirs = self.language(settings.lang), self._rival(settings.against), None
        if rival:
            theirs = self._inputs_of(rival, data, {**options, "as_of": as_date(inputs.as_of)}).table
        summary, paths = evaluate(
            self.fitted, iter([table]), settings, rival.named if rival else None, theirs
        )
        notices = inputs.with_own(summary.notices)
        summary = structs.replace(summary, notices=tuple(notices))
        if any(notice.code == "training_rows" for notice in notices):
            summary = structs.replace(summary, verdict="not_comparable")
        margins, head = Scoring(self.fitted).batch(table).margins, self.fitted.head
        window = inputs.entities.window(np.arange(len(table)), head, margins)
        tell(notices, lang)
        paths = (*paths, *self.inputs, *(rival.inputs if rival else ()))
        return LogEvaluation(summary, lang, paths, self.events.recipe, window)

    def _inputs_of(self, rival: Model, data: Any, options: Mapping[str, Any]) -> Inputs:
        """Another model makes its own features, of the same entities."""
        if not isinstance(rival, LogModel) or rival.events.recipe.aim != self.events.recipe.aim:
            raise MatoError("--against takes a model of a log, with the same target and horizon.")
        return rival._ask(data, options, outcomes=True)[0]

    def as_dict(self, lang: str | None = None) -> dict[str, Any]:
        events = self.events
        said = _facts(events.recipe, events.as_of, events.backtests, self.language(lang))
        return super().as_dict(lang) | said

    def _page(self, lang: Language) -> Page:
        from mato.report.training import training_page

        names = {name.say(self.lang): name.say(lang) for name in self.events.names}
        page = training_page(_renamed(self.fitted.summary, names), lang)
        return _with_windows(page, self.events.backtests, self.events.recipe)

    def _ask(
        self, data: Any, options: Mapping[str, Any], outcomes: bool = False
    ) -> tuple[Inputs, dict[str, Any]]:
        """The entities as of a date, and the options that are not about reading them."""
        rest = dict(options)
        master, as_of = rest.pop("master", None), rest.pop("as_of", None)
        given = {each.name: rest.pop(each.name, None) for each in fields(ReadOptions)}
        reading = ReadOptions(**{name: each for name, each in given.items() if each is not None})
        return Inputs(self.fitted, data, reading, master, as_of, outcomes), rest

    def _shown(self, listing: Listing, inputs: Inputs, options: Mapping[str, Any]) -> Listing:
        """With only the main features, and with names and reasons in the language asked for."""
        entities, frame = inputs.entities, listing.whole()
        roles = entities.names(self.lang)
        said = dict(zip(roles, entities.names(self.language(options.get("lang"))), strict=True))
        frame = frame.drop([name for name, role in roles.items() if role not in _SHOWN])
        reasons = [name for name in frame.columns if re.fullmatch("reason_[0-9]", name)]
        frame = frame.with_columns(_reworded(frame[name], said) for name in reasons)
        free = {old: new for old, new in said.items() if old in frame and new not in frame}
        return replace(
            listing,
            frame=frame.rename(free),
            later=(),
            notices=inputs.with_own(listing.notices),
            facts=listing.facts | {"as_of": str(as_date(inputs.as_of))},
        )


def _reworded(reasons: pl.Series, names: Mapping[str, str]) -> pl.Series:
    """`days since the last order = 94` becomes `days since the last order: 94`."""
    pattern = "^(" + "|".join(map(pl.escape_regex, names)) + ") = "
    name = reasons.str.extract(pattern).replace(dict(names))
    return (name + ": " + reasons.str.replace(pattern, "")).fill_null(reasons).alias(reasons.name)


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    """A summary with new names for its columns, wherever it holds them."""
    if isinstance(value, Frozen):
        return type(value)(*(_renamed(each, names) for each in structs.astuple(value)))
    if isinstance(value, dict):
        return {_renamed(key, names): _renamed(each, names) for key, each in value.items()}
    if isinstance(value, tuple):
        return tuple(_renamed(each, names) for each in value)
    return names.get(value, value) if isinstance(value, str) else value


class LogEvaluation(Evaluation):
    def __init__(
        self,
        summary: EvaluationSummary,
        lang: Language,
        inputs: tuple[Path, ...],
        recipe: LogRecipe,
        window: Window,
    ) -> None:
        super().__init__(summary, lang, inputs)
        self.recipe, self.window = recipe, window

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | _facts(self.recipe, self.window.start, (self.window,), self.lang)

    def _page(self, lang: Language) -> Page:
        return _with_windows(super()._page(lang), (self.window,), self.recipe)


def _facts(
    recipe: LogRecipe, as_of: int, windows: tuple[Window, ...], lang: Language
) -> dict[str, Any]:
    from mato.report.backtests import RULES

    return {
        "log": {
            "question": recipe.question,
            "id": recipe.layout.id,
            "time": recipe.layout.time.name,
            "horizon": str(recipe.horizon),
            "as_of": str(as_date(as_of)),
            "measure": "rmse" if recipe.question == "amount" else "roc_auc",
            "rule": RULES[recipe.question].say(lang),
        },
        "backtests": [window.as_dict() for window in windows],
    }


def _with_windows(page: Page, windows: tuple[Window, ...], recipe: LogRecipe) -> Page:
    from mato.report.backtests import against_the_rule, backtests_section
    from mato.report.blocks import say
    from mato.report.findings import GIVE_THE_RATE as REMEDY

    notices, *others = page.sections
    # A log shows the real rate, so its models take no --base-rate.
    found, *advice = (
        Phrase(*(say(each, lang).removesuffix(REMEDY.say(lang)).strip() for lang in ("en", "ja")))
        for each in page.opening
    )
    opening = [found, *against_the_rule(windows, recipe), *advice]
    return replace(
        page, opening=opening, sections=[notices, backtests_section(windows, recipe), *others]
    )
