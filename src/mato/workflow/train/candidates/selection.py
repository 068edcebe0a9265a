"""Which candidates run, given the job, --models and --param."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from mato.core.errors import MatoError, near_match
from mato.core.messages import message
from mato.core.notices import Notice
from mato.features.encoding import ONE_HOT
from mato.workflow.train.candidates.base import FAMILIES, Candidate, Job

_SYNONYMS = {"eta": "learning_rate", "lambda": "reg_lambda"}
_BY_POSITION = ("monotone_constraints", "interaction_constraints")


def choose(job: Job, models: Sequence[str], params: Mapping[str, Any]) -> list[Candidate]:
    """The cheapest come first."""
    families = [_named(name, job) for name in dict.fromkeys(models)] or _unnamed(job, params)
    chosen = [family.default(job) for family in families]
    if job.pca:
        chosen = [replace(each, encoding=ONE_HOT) for each in chosen]
    elif not models:
        chosen = [each for first in chosen for each in (first, *first.variants(job))]
    for name, value in params.items():
        chosen = _with_param(chosen, name, value)
    return chosen


def able_on_cluster(chosen: list[Candidate]) -> tuple[list[Candidate], list[Notice]]:
    able = [each for each in chosen if each.on_cluster]
    names = ", ".join(each.name for each in chosen if not each.on_cluster)
    if not able:
        others = ", ".join(name for name, family in FAMILIES.items() if family.on_cluster)
        raise MatoError(t"A cluster cannot train {names}. It can train {others}.")
    notice = Notice(
        f"Left out, since they need all the rows in one place: {names}.",
        f"全行を 1 か所に集める必要があるため、クラスタでは学習しませんでした: {names}。",
        "cannot_scale",
    )
    return able, [notice] if names else []


def _refusal(family: type[Candidate], job: Job) -> str | None:
    aim = "classes" if job.classes else "numbers"
    if aim not in family.predicts:
        able = [name for name, other in FAMILIES.items() if aim in other.predicts]
        what = message("classes") if job.classes else message("numbers")
        return message(t"does not predict {what}. These do: {', '.join(able)}")
    return family.refusal(job)


def _named(name: str, job: Job) -> type[Candidate]:
    if name not in FAMILIES:
        hint = near_match(name, FAMILIES) or message(t" There are {', '.join(FAMILIES)}.")
        raise MatoError(t"There is no model {name!r}.{hint}")
    if refusal := _refusal(FAMILIES[name], job):
        raise MatoError(t"The {name} model {refusal}.")
    return FAMILIES[name]


def _unnamed(job: Job, params: Mapping[str, Any]) -> list[type[Candidate]]:
    """Those that run by default, and for each --param that none of them takes, one that does."""
    able = [family for family in FAMILIES.values() if not _refusal(family, job)]
    chosen = [each for each in able if each.runs_by_default(job) and not each.stores_rows]
    for given, value in params.items():
        model, name = _split(given)
        takers = [
            each
            for each in able
            if name in each.accepts and (not model or f"{model}_".startswith(f"{each.family}_"))
        ]
        # Of XGBoost's gamma and the SVC's, only the SVC's is ever a word.
        takers = [each for each in takers if _suits(value, each.accepts[name])] or takers
        if job.on_cluster:
            takers = [each for each in takers if each.on_cluster] or takers
        if takers and not set(takers) & set(chosen):
            chosen.append(min(takers, key=lambda each: (each.stores_rows, -each.cost)))
    return sorted(chosen, key=attrgetter("cost"))


def _split(given: str) -> tuple[str, str]:
    """`NAME` goes to every model that has it, and `MODEL.NAME` to one."""
    model, _, name = given.rpartition(".")
    name = _SYNONYMS.get(name, name)
    if name in _BY_POSITION:
        raise MatoError(
            t"--param {given} counts features by position, and mato makes its own features from "
            t"your columns, so it would apply to the wrong ones."
        )
    return model, name


def _converted(value: Any, kind: Any) -> Any:
    if isinstance(value, np.generic):  # as a loop over np.logspace gives
        value = value.item()
    if isinstance(value, str):
        with suppress(msgspec.DecodeError):
            value = msgspec.json.decode({"none": "null"}.get(value.lower(), value))
    return msgspec.convert(value, kind)


def _suits(value: Any, kind: Any) -> bool:
    with suppress(msgspec.ValidationError):
        _converted(value, kind)
        return True
    return False


def _with_param(chosen: list[Candidate], given: str, value: Any) -> list[Candidate]:
    model, name = _split(given)
    meant = [each for each in chosen if model in ("", each.family, each.name)]
    takers = [each for each in meant if name in each.accepts]
    if not takers:
        known = sorted({known for each in meant for known in each.accepts})
        running = ", ".join(each.name for each in chosen)
        hint = near_match(name, known) or (
            message(t" They take {', '.join(known)}.") if known else ""
        )
        raise MatoError(t"--param {given}: none of the models in use ({running}) takes it.{hint}")
    takers = [each for each in takers if _suits(value, each.accepts[name])] or takers
    try:
        typed = {each.name: _converted(value, each.accepts[name]) for each in takers}
    except msgspec.ValidationError as error:
        raise MatoError(t"--param {given}={value}: {error}.") from None
    return [
        each.with_params(**{name: typed[each.name]}) if each.name in typed else each
        for each in chosen
    ]
