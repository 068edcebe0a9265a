"""Which candidates run. The choice goes by the data's size and kinds, never by the clock."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from mato.core.errors import MatoError, near_match
from mato.workflow.options import Effort
from mato.workflow.train.candidates.base import Candidate
from mato.workflow.train.candidates.models import MODELS
from mato.workflow.train.problem import Problem

MOST_ROWS_FOR_SVC = 16_000
_SYNONYMS = {"eta": "learning_rate", "lambda": "reg_lambda"}


def choose(
    problem: Problem, effort: Effort, models: Sequence[str], params: Mapping[str, Any]
) -> list[Candidate]:
    names = list(dict.fromkeys(models)) or _suited(problem, effort)
    field = [_candidate(name, problem, effort) for name in names]
    if not models and not problem.pca:
        field = [each for first in field for each in (first, *_variants(first, problem, effort))]
    if problem.pca:
        field = [replace(each, style="plain") for each in field]
    return with_params(field, params)


def with_params(field: list[Candidate], params: Mapping[str, Any]) -> list[Candidate]:
    for name, value in params.items():
        field = _with_param(field, name, value)
    return field


def _fault(name: str, problem: Problem) -> str | None:
    if name not in MODELS:
        return f"There is no model {name!r}." + (
            near_match(name, MODELS) or f" There are {', '.join(MODELS)}."
        )
    aim = "classes" if problem.classes else "numbers"
    if aim not in MODELS[name][0].predicts:
        able = [other for other, (kind, _) in MODELS.items() if aim in kind.predicts]
        return f"The {name} model does not predict {aim}. These do: {', '.join(able)}."
    if name == "naive_bayes" and problem.pca:
        return "The naive_bayes model counts things, so it cannot follow --pca."
    return None


def _suited(problem: Problem, effort: Effort) -> list[str]:
    rows, classes = len(problem.y), problem.classes
    texts, has_table = problem.text_columns, problem.has_table
    thorough = effort == "thorough"
    wanted = {
        "perceptron": thorough,
        "adaline": thorough,
        "logistic": thorough or not texts or rows * classes <= 50_000,
        "linear": True,
        "linear_svc": thorough or texts > 0,
        "svc": rows <= MOST_ROWS_FOR_SVC and (thorough or (has_table and effort != "quick")),
        "naive_bayes": thorough or texts > 0,
        "tree": thorough,
        "forest": thorough or (has_table and (effort != "quick" or classes > 10)),
        # Boosting grows a tree for every class, every round.
        "xgboost": thorough or (has_table and classes <= 10),
    }
    return [name for name in MODELS if wanted[name] and not _fault(name, problem)]


def _candidate(name: str, problem: Problem, effort: Effort) -> Candidate:
    if fault := _fault(name, problem):
        raise MatoError(fault)
    kind, style = MODELS[name]
    style = "plain" if style == "even" and not problem.has_table else style
    return kind(name, style, _booster(problem, effort) if name == "xgboost" else {})


def _booster(problem: Problem, effort: Effort) -> dict[str, Any]:
    """More work for each round is paid for with fewer, longer steps."""
    rows = len(problem.y)
    work = rows * (problem.classes if problem.classes > 2 else 1) * (1 + 7 * problem.text_columns)
    rate = 0.06 if work < 20_000 else 0.1 if work < 100_000 else 0.2
    rate *= {"quick": 2.5, "standard": 1, "thorough": 0.5}[effort]
    return {
        "learning_rate": min(rate, 0.4),
        "max_depth": 3 if rows < 2000 else 4 if rows < 6000 else 7 if problem.classes else 8,
        "subsample": 0.8,
        "colsample_bynode": 0.5 if len(problem.columns) > 3 else 1,
        "min_child_weight": 0,
        "reg_lambda": 15 if problem.classes or rows >= 6000 else 4,
    }


def _variants(first: Candidate, problem: Problem, effort: Effort) -> list[Candidate]:
    """Relatives of a model that are tried beside it, unless the user has named the models."""
    if first.name in ("logistic", "linear") and problem.has_table and problem.classes <= 10:
        return [replace(first, variant="curved", style="bent")]
    if first.name != "xgboost" or effort != "thorough":
        return []
    depth = first.params["max_depth"]
    depths = {"shallow": max(2, depth // 2), "deep": depth + 3}
    return [
        replace(first, variant=n, params={**first.params, "max_depth": d})
        for n, d in depths.items()
    ]


def _with_param(field: list[Candidate], given: str, value: Any) -> list[Candidate]:
    """`NAME` goes to every model that has it, and `MODEL.NAME` to one."""
    model, _, name = given.rpartition(".")
    name = _SYNONYMS.get(name, name)
    meant = [each for each in field if model in ("", each.family, each.name)]
    takers = [each for each in meant if name in each.accepts]
    if not takers:
        known = sorted({known for each in meant for known in each.accepts})
        running = ", ".join(each.name for each in field)
        hint = near_match(name, known) or (f" They take {', '.join(known)}." if known else "")
        raise MatoError(f"--param {given}: none of the models in use ({running}) takes it.{hint}")
    if isinstance(value, np.generic):  # as a loop over np.logspace gives
        value = value.item()
    if isinstance(value, str):
        with suppress(msgspec.DecodeError):
            value = msgspec.json.decode({"none": "null"}.get(value.lower(), value))
    try:
        typed = {each.name: msgspec.convert(value, each.accepts[name]) for each in takers}
    except msgspec.ValidationError as error:
        raise MatoError(f"--param {given}={value}: {error}.") from None
    return [
        replace(each, params={**each.params, name: typed[each.name]})
        if each.name in typed
        else each
        for each in field
    ]
