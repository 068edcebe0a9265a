"""Say what sets each cluster apart, in the user's own columns and units."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mato.core.arrays import Floats
from mato.evaluation.exploration import NOTABLE, Trait
from mato.features.steps import OneHot
from mato.learners.kmeans.lloyd import Clustering
from mato.stats.moments import moments
from mato.workflow.explore.inputs import Inputs

_KEY_TRAITS = 4
_COMPARED = 30


class ClusterProfiles:
    def __init__(self, inputs: Inputs, found: Clustering) -> None:
        self.inputs, self.found = inputs, found
        steps = inputs.space.recipe.ordered
        self.features = [(step, place) for step in steps for place in range(step.width)]
        self.is_level = np.arange(inputs.X.width) >= inputs.X.dense_width
        spread = moments(inputs.features)
        # A level is measured as if it were in half the rows, lest a rare one look decisive.
        units = [
            step.height / 2 if isinstance(step, OneHot) else scale
            for (step, _), scale in zip(self.features, spread.scale, strict=True)
        ]
        self.contrasts: Floats = (found.record.centres - spread.mean) / units
        order = np.argsort(found.labels, kind="stable")
        self.members = np.split(order, np.cumsum(found.sizes)[:-1])

    def traits(self) -> tuple[tuple[Trait, ...], tuple[tuple[int, ...], ...]]:
        """The traits worth showing, and those among them that mark each cluster."""
        marks = [self._key_traits(contrasts) for contrasts in self.contrasts]
        by_separation = np.argsort(-(self.found.sizes @ self.contrasts**2), kind="stable")
        is_minor = self.is_level & (np.abs(self.contrasts).max(axis=0) < NOTABLE / 2)
        compared = by_separation if is_minor.all() else by_separation[~is_minor[by_separation]]
        wanted = {*compared[:_COMPARED].tolist(), *(j for each in marks for j in each)}
        chosen = [j for j in by_separation.tolist() if j in wanted]
        return (
            tuple(map(self._trait, chosen)),
            tuple(tuple(map(chosen.index, each)) for each in marks),
        )

    def _key_traits(self, contrasts: Floats) -> list[int]:
        """A cluster is known by the level that it has, not by those that it lacks."""
        strengths = np.where(self.is_level, contrasts, np.abs(contrasts))
        by_column: dict[str, int] = {}
        for j in np.argsort(-strengths, kind="stable").tolist():
            if strengths[j] < NOTABLE or len(by_column) == _KEY_TRAITS:
                break
            by_column.setdefault(self.features[j][0].column, j)
        return list(by_column.values())

    def _trait(self, j: int) -> Trait:
        (step, place), space = self.features[j], self.inputs.space
        name, level = step.column, None
        values = self.inputs.measured[name]
        column = next(column for column in space.columns if column.name == name)
        statistic: Any = "date" if column.kind == "date" else "mean"
        if isinstance(step, OneHot):
            key = step.keys.texts[place]
            code = values.keys.index(key) if key in values.keys else None  # a sample may lack it
            level = (key if code is None else values.spellings[code])[:60]
            statistic, values = "share", values.codes == code
        elif any(squeeze.column == name for squeeze in space.squeezes):
            statistic = "median"  # a long tail drags the mean far from any typical row
        per = space.per.size if space.per and name in space.per.amounts else None
        overall, *each = self._averages(values, np.median if statistic == "median" else np.mean)
        marked = zip(each, self.contrasts[:, j], strict=True)
        # Medians hide a difference when most rows share one value, such as zero.
        if statistic == "median" and any(v == overall and abs(c) >= NOTABLE for v, c in marked):
            statistic, (overall, *each) = "mean", self._averages(values, np.mean)
        contrasts = tuple(self.contrasts[:, j].tolist())
        return Trait(name, statistic, level, per, column.unit, overall, tuple(each), contrasts)

    def _averages(self, values: Any, average: Callable[..., Any]) -> list[Any]:
        """Over all rows, then over each cluster, leaving out blanks."""
        parts = (values[rows] for rows in (slice(None), *self.members))
        present = (part[~np.isnan(part)] for part in parts)
        return [float(average(part)) if len(part) else None for part in present]
