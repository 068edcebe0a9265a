"""Fit recipes on training rows. Each family of learner has a style that suits it.

| style    | numbers                      | categories                      | text             |
|----------|------------------------------|---------------------------------|------------------|
| plain    | standardised, blanks flagged | one-hot                         | TF-IDF           |
| bent     | normal scores and ramps      | one-hot                         | its length       |
| even     | normal scores                | 0/1 columns, or target means    | its length       |
| trees    | as they are                  | 0/1 columns, or target means    | commonest words  |
| boosted  | as they are, blanks too      | as for trees                    | as for trees     |
| readable | as they are                  | codes, split by sets            | commonest words  |
| counts   | bands                        | one-hot                         | TF-IDF           |
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from statistics import NormalDist
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows
from mato.features.choices import MultiHot
from mato.features.levels import CROSS_FOLDS, Tally
from mato.features.numeric import median
from mato.features.recipe import Data, Recipe, Step, assemble, run
from mato.features.steps import Bands, Calendar, DatePart, Length, Number, OneHot, Ramps, WasMissing
from mato.features.text import Words
from mato.stats.moments import Moments, moments
from mato.table.schema import Column, Kind

Style: TypeAlias = Literal["plain", "bent", "even", "trees", "boosted", "readable", "counts"]
Fill: TypeAlias = Literal["mean", "median"]
Made: TypeAlias = tuple[Step, Any]  # a step, and its features of the training rows

FEW_LEVELS = 8
_MANY_CODES = 32
_MOST_TARGETS = 10
_MOST_WORDS = 200_000
_WORDS_FOR_TREES = 100
_RAMPS = 10
_TRIM = 0.015  # this share at each end is too thin to learn a slope from
_BESIDE_WORDS = (
    0.25  # a dense feature's deviation, where word vectors of unit length share a penalty
)


def averaged_classes(commonness: Array) -> tuple[int, ...]:
    """The classes whose shares describe a level: the second of two, else the commonest."""
    commonest = np.argsort(-commonness, kind="stable")[:_MOST_TARGETS]
    return (1,) if len(commonness) <= 2 else tuple(commonest.tolist())


class Survey:
    """Some training rows, and what has been learned of each column, shared by all styles."""

    def __init__(
        self,
        columns: Sequence[Column],
        data: Data,
        y: Array,
        weights: Floats | None,
        classes: int,
        clusters: Ints,
    ) -> None:
        self.columns, self.data, self.y, self.classes = columns, data, y, classes
        self.weights = np.ones(len(y)) if weights is None else weights
        self.parts = clusters % CROSS_FOLDS
        self.has_text = any(column.kind == "text" for column in columns)
        self._known: dict[Any, Any] = {}

    def only(self, kind: Kind) -> "Survey":
        """The same rows, with the columns of one kind."""
        columns = [column for column in self.columns if column.kind == kind]
        data = {column.name: self.data[column.name] for column in columns}
        narrower = Survey(columns, data, self.y, self.weights, self.classes, self.parts)
        narrower._known = self._known
        return narrower

    def prepare(self, style: Style, fill: Fill = "median") -> tuple[Recipe, Matrix]:
        """The fitted recipe, and the training rows' features."""
        made = [each for column in self.columns for each in self._steps(column, style)]
        made = [(step, block) for step, block in made if step.width]
        steps = tuple(step for step, _ in made)
        raw = assemble(steps, [block for _, block in made], len(self.y))
        dense = [(step, row) for step, block in made if not step.is_sparse for row in block]
        recipe = Recipe(steps, *self._scaling(dense, raw, style, fill))
        return recipe, recipe.finish(raw)

    def _scaling(
        self, dense: list[tuple[Step, Array]], raw: Matrix, style: Style, fill: Fill
    ) -> tuple[Floats, Floats, Floats]:
        spread = moments(LocalRows(Matrix.of(raw.dense), None, self.weights))
        stand_in = spread.mean.copy()
        for j, (step, values) in enumerate(dense):
            if fill == "median" and isinstance(step, Number | Ramps | Calendar):
                stand_in[j] = np.nan_to_num(median(values))
            if style == "boosted" and np.isnan(values).any():
                stand_in[j] = np.nan
        if style in ("trees", "boosted", "readable"):
            return stand_in, np.zeros(len(dense)), np.ones(len(dense))
        blanks = np.maximum(self.weights.sum() - spread.weight, 0)
        filled = spread.merge(Moments(blanks, stand_in, np.zeros(len(dense))))
        scale = filled.scale
        for j, (step, values) in enumerate(dense):
            if style != "plain" and not isinstance(step, Number) and _spans_unit(values):
                scale[j] = 1  # standardising would make a rare level count for far too much
        return stand_in, filled.mean, scale / (_BESIDE_WORDS if self._has_words(style) else 1)

    def _has_words(self, style: Style) -> bool:
        return self.has_text and style == "plain"

    def _steps(self, column: Column, style: Style) -> Iterator[Made]:
        name = column.name
        if column.kind == "text":
            yield from self._text(name, style)
        elif column.separator:
            yield self.applied(MultiHot.fit(name, self.data[name]))
        elif column.kind == "category":
            yield from self._levels(name, style)
        elif style == "counts":
            yield self.applied(self._bands(name))
        else:
            yield from (
                self._date(name, style) if column.kind == "date" else self._number(name, style)
            )
            if style != "boosted" and len(self._sorted(name)) < len(self.y):
                yield self.applied(WasMissing(name))

    def applied(self, step: Step) -> Made:
        return step, run(step, self.data[step.column])

    def _once(self, what: str, name: str, learn: Callable[[], Any]) -> Any:
        if (what, name) not in self._known:
            self._known[what, name] = learn()
        return self._known[what, name]

    def _sorted(self, name: str) -> Floats:
        values: Any = self.data[name]
        return self._once("sorted", name, lambda: np.sort(values[~np.isnan(values)]))

    def _quantiles(self, name: str, count: int, trim: float = 0.0) -> Floats:
        """Distinct values that cut the rows into about `count` equal parts, both ends included."""
        ordered = self._sorted(name)
        places = (np.linspace(trim, 1 - trim, count + 1) * (len(ordered) - 1)).round().astype(int)
        return np.unique(ordered[places]) if len(ordered) else ordered

    def _number(self, name: str, style: Style) -> Iterator[Made]:
        # Trees and kernels can tell a few codes apart by their values alone.
        fewest = 0 if style in ("plain", "bent") else _MANY_CODES
        if style != "readable" and self.acts_as_codes(name) and self.tally_of(name).size > fewest:
            yield from self._levels(name, style)
        if style not in ("bent", "even"):
            yield self.applied(Number(name))
            return
        knots = self._quantiles(name, 32, _TRIM)
        yield self.applied(self._normal_scores(name, knots) if len(knots) > 2 else Number(name))
        if style == "bent" and len(knots) > 2 and not self._is_mere_code(name):
            yield from self._ramps(name)

    def _is_mere_code(self, name: str) -> bool:
        return self.acts_as_codes(name) and self.tally_of(name).size > 4 * _MANY_CODES

    def _normal_scores(self, name: str, knots: Floats) -> Number:
        """Half the standardised value and half its rank's normal score: outliers are reined in,
        and the distances between ordinary values survive."""
        ordered = self._sorted(name)
        ranks = (ordered.searchsorted(knots, "left") + ordered.searchsorted(knots, "right")) / 2
        normal = np.array([NormalDist().inv_cdf(rank / len(ordered)) for rank in ranks])
        standard = ((knots - ordered.mean()) / (ordered.std() or 1)).clip(-4, 4)
        return Number(name, tuple(knots.tolist()), tuple(((normal + standard) / 2).tolist()))

    def _ramps(self, name: str) -> Iterator[Made]:
        if len(knots := self._quantiles(name, _RAMPS, _TRIM)) > 1:
            yield self.applied(Ramps(name, tuple(knots.tolist())))

    def _bands(self, name: str) -> Bands:
        edges, ordered = self._quantiles(name, 8)[:-1], self._sorted(name)
        had_blanks = len(ordered) < len(self.y)
        blank_band = len(edges) + 1 if had_blanks else int(np.searchsorted(edges, median(ordered)))
        return Bands(name, tuple(edges.tolist()), blank_band)

    def _date(self, name: str, style: Style) -> Iterator[Made]:
        days, every = self._sorted(name), get_args(DatePart)
        if not len(days):
            return
        varies = np.ptp(Calendar(name, every).apply(days), axis=1) > 0
        # Within one year, the season says only what the day count says, and extrapolates wildly.
        repeats = days[-1] - days[0] > 400
        parts = [part for part, kept in zip(every, varies, strict=True) if kept]
        yield self.applied(Calendar(name, tuple(p for p in parts if repeats or "season" not in p)))
        if style == "bent":
            yield from self._ramps(name)

    def tally_of(self, name: str) -> Tally:
        values: Any = self.data[name]
        return self._once("tally", name, lambda: Tally.of(name, values))

    @cached_property
    def _targets(self) -> Floats:
        """What levels are averaged over: the number, or 0/1 for each of the commonest classes."""
        if not self.classes:
            return ((self.y - self.y.mean()) / (self.y.std() or 1))[None]
        chosen = averaged_classes(np.bincount(self.y, minlength=self.classes))
        return np.array([self.y == label for label in chosen], np.float64)

    def acts_as_codes(self, name: str) -> bool:
        def judge() -> bool:
            values: Any = self.data[name]
            whole = not (self._sorted(name) % 1).any()
            return whole and self.tally_of(name).acts_as_codes(values, self._targets)

        return self._once("codes", name, judge)

    def _levels(self, name: str, style: Style) -> Iterator[Made]:
        tally = self.tally_of(name)
        if style == "counts":
            yield self.applied(OneHot(name, tally.keys))
        elif tally.size <= 2 or (
            style in ("even", "trees", "boosted") and tally.size <= FEW_LEVELS
        ):
            yield self.applied(tally.indicators())
        elif style == "readable":
            yield self.applied(tally.ordinal())
        elif style in ("plain", "bent"):
            yield self.applied(
                OneHot(name, tally.keys, _BESIDE_WORDS * 2 if self._has_words(style) else 1)
            )
        else:
            means = partial(tally.target_means, self._targets, self.weights, self.parts)
            yield self._once("means", name, means)
            yield self.applied(tally.frequency())

    def _text(self, name: str, style: Style) -> Iterator[Made]:
        def words(weighting: Any, most: int) -> Made:
            texts: Any = self.data[name]
            return self.applied(
                Words.fit(name, texts.tokens, weighting=weighting, max_features=most)
            )

        if style == "counts":
            yield self._once("tfidf", name, lambda: words("tfidf", _MOST_WORDS))
            return
        yield self.applied(Length(name))
        if self._has_words(style):
            yield self._once("tfidf", name, lambda: words("tfidf", _MOST_WORDS))
        elif style not in ("even", "bent"):
            yield self._once("common", name, lambda: words("binary", _WORDS_FOR_TREES))


def _spans_unit(values: Array) -> bool:
    return bool(np.fmin.reduce(values) == 0 and np.fmax.reduce(values) == 1)
