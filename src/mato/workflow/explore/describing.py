"""Describe the clusters by columns that played no part in making them, such as an outcome."""

from contextlib import suppress
from typing import Any

import numpy as np

from mato.core.arrays import Array, Floats
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.evaluation.exploration import NOTABLE, Trait
from mato.table.schema import Column, Levels
from mato.workflow.explore.inputs import Inputs
from mato.workflow.options import select

_KINDS = ("number", "date", "category")
_MOST_UNASKED = 100  # columns that are looked at without being named
_MOST_LEVELS = 6  # of a column, those that differ most between the clusters
_FEWEST_ROWS = 5  # a rarer level might be someone's own
_ASKED_MARKS, _UNASKED_MARKS = 4, 2


def described_traits(
    inputs: Inputs, labels: Array, k: int
) -> tuple[tuple[Trait, ...], tuple[tuple[int, ...], ...]]:
    """The traits, and those to mention for each cluster: each column that was asked for, and
    others where the cluster differs notably. A dropped column is not looked at."""
    table, options = inputs.table, inputs.options
    asked = select(table, options.describe)
    passed = {*asked, *select(table, options.drop), *(c.name for c in inputs.columns)}
    unasked = [name for name in table.cells.columns if name not in passed]
    named = [trait for name in asked for trait in _traits(inputs, name, labels, k)]
    others: list[Trait] = []
    for name in unasked[:_MOST_UNASKED]:
        with suppress(MatoError):  # nobody asked for it, so it may be unreadable or unsuited
            others += _traits(inputs, name, labels, k)
    sizes = np.bincount(labels, minlength=k)
    others.sort(key=lambda trait: -sizes @ np.square(trait.contrasts))
    traits = [*named, *others]
    marks = []
    for cluster in range(k):
        own = _best_of_each_column(traits, cluster)
        notable = [
            i for i in own.values() if i >= len(named) and _pull(traits[i], cluster) > NOTABLE
        ]
        marks.append(
            (*(own[n] for n in asked[:_ASKED_MARKS] if n in own), *notable[:_UNASKED_MARKS])
        )
    return tuple(traits), tuple(marks)


def _pull(trait: Trait, cluster: int) -> float:
    """A cluster is known by the level that it has, not by those that it lacks."""
    contrast = trait.contrasts[cluster]
    return contrast if trait.statistic == "share" else abs(contrast)


def _best_of_each_column(traits: list[Trait], cluster: int) -> dict[str, int]:
    best: dict[str, int] = {}
    for index in sorted(range(len(traits)), key=lambda index: -_pull(traits[index], cluster)):
        best.setdefault(traits[index].column, index)
    return best


def _traits(inputs: Inputs, name: str, labels: Array, k: int) -> list[Trait]:
    typed = inputs.options.typed(inputs.table, {}, [name])
    column = next(column for column in typed.columns if column.name == name)
    if column.kind not in _KINDS:
        raise MatoError(
            t"--describe needs numbers, dates or categories, and {name!r} is "
            t"{message(column.kind)}. If it was misread, give --kind COL=KIND."
        )
    values: Any = typed.values[name][inputs.rows]
    if not isinstance(values, Levels):
        return [_trait(column, None, values, labels, k)] if not np.isnan(values).all() else []
    counts = values.counts()[1:]
    codes = [code for code in np.argsort(-counts, kind="stable")[:50] if counts[code]]
    # Of two levels, the rarer says all, and is usually the outcome of interest.
    codes = codes[1:] if len(codes) == 2 else [c for c in codes if counts[c] >= _FEWEST_ROWS]
    known = np.where(values.codes < 0, np.nan, 1)
    traits = [
        _trait(column, values.spellings[code][:60], known * (values.codes == code), labels, k)
        for code in codes
    ]
    return sorted(traits, key=lambda trait: -max(trait.contrasts))[:_MOST_LEVELS]


def _trait(column: Column, level: str | None, values: Floats, labels: Array, k: int) -> Trait:
    """Means, or a level's shares, among the rows that are not blank."""
    known = ~np.isnan(values)
    size = np.abs(values[known]).max() or 1.0  # so that no square overflows
    scaled, labels = values[known] / size, labels[known]
    counts = np.bincount(labels, minlength=k)
    means = np.bincount(labels, scaled, k) / np.maximum(counts, 1)
    spread = (scaled.std() or 1.0) if level is None else 0.5  # as for the columns clustered on
    contrasts = np.where(counts > 0, (means - scaled.mean()) / spread, 0)
    return Trait(
        column.name,
        "share" if level is not None else "date" if column.kind == "date" else "mean",
        level,
        None,
        column.unit,
        float(size * scaled.mean()),
        tuple(
            float(size * mean) if count else None for mean, count in zip(means, counts, strict=True)
        ),
        tuple(contrasts.tolist()),
    )
