"""Encodings: how each kind of column becomes features. A candidate names the one that suits it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows
from mato.features.choices import MultiHot
from mato.features.crosses import Cross
from mato.features.numeric import median
from mato.features.recipe import Data, Recipe, Step, assemble, run
from mato.features.statistics import ColumnStatistics
from mato.features.steps import (
    Bands,
    Calendar,
    DatePart,
    Length,
    Number,
    OneHot,
    Ramps,
    Rhythm,
    WasMissing,
)
from mato.features.target_encoding import Encoded
from mato.stats.moments import Moments, moments
from mato.table.schema import Column

type Fill = Literal["mean", "median"]

FEW_LEVELS = 8  # up to this many take a 0/1 column each, even for trees
_MANY_CODES = 32  # trees and kernels can tell fewer apart by their values alone
_MOST_WORDS = 200_000
_COMMON_WORDS = 100
_KNOTS = 10
_TRIM = 0.015  # this share at each end is too thin to learn a slope from
_BESIDE_WORDS = 0.25  # a dense feature's deviation, where it shares a penalty with word vectors
_DAYS_FOR_SEASONS = 400  # within one year the season repeats the day count, and extrapolates wildly


@dataclass(frozen=True)
class Encoding:
    # As they are; standardised; with outliers reined in; as a line with bends; or in eight bins.
    numbers: Literal["raw", "standard", "robust", "spline", "bins"]
    # Sparse 0/1 columns; target encoding for many levels; or codes that a tree splits by sets.
    categories: Literal["one_hot", "target", "ordinal"]
    text: Literal["tfidf", "common_words", "length"]
    keeps_blanks: bool = False  # for a learner that finds a side for a blank number
    one_hot_levels: int = 0  # up to this many get sparse 0/1 columns beside their target encoding
    crosses: bool = False  # whether pairs of columns are searched for, and encoded too
    selects: bool = False  # whether, of more columns than rows, only the most relevant are used


ONE_HOT = Encoding("standard", "one_hot", "tfidf")
SPLINE = Encoding("spline", "one_hot", "length", selects=True)
ROBUST = Encoding("robust", "target", "length")
TARGET = Encoding("raw", "target", "common_words", selects=True)
TARGET_WITH_BLANKS = replace(TARGET, keeps_blanks=True)
ORDINAL = Encoding("raw", "ordinal", "common_words")
COUNTS = Encoding("bins", "one_hot", "tfidf")


class Steps(NamedTuple):
    """Fitted steps, and the cross-fitted tables that training rows get in place of some."""

    steps: tuple[Step, ...]
    cross_fitted: Mapping[int, Floats]

    def dense(self) -> Steps:
        """Without the sparse ones, which are neither filled nor scaled."""
        kept = [index for index, step in enumerate(self.steps) if not step.is_sparse]
        tables = {kept.index(index): table for index, table in self.cross_fitted.items()}
        return Steps(tuple(self.steps[index] for index in kept), tables)

    def features(self, data: Data, parts: Ints) -> Matrix:
        """Of training rows, neither filled nor scaled."""

        def block(index: int, step: Any) -> Any:
            if index in self.cross_fitted:
                return self.cross_fitted[index][:, parts, step.keys.codes(data[step.column])]
            return run(step, data[step.column])

        return assemble(self.steps, [block(*each) for each in enumerate(self.steps)], len(parts))


def dense_moments(raw: Matrix, weights: Floats) -> tuple[Moments, float]:
    """Of the dense features, and the rows' total weight."""
    return moments(LocalRows(Matrix.of(raw.dense), None, weights)), float(weights.sum())


class Encoder:
    """Fits an encoding to some columns of the training rows."""

    def __init__(
        self,
        statistics: ColumnStatistics,
        encoding: Encoding,
        columns: Sequence[Column],
        crosses: tuple[Cross, ...] = (),
        monotone: Collection[str] = (),
    ) -> None:
        """Each feature of a `monotone` column rises with it, or marks its blanks."""
        self.statistics, self.encoding, self.columns = statistics, encoding, columns
        self.crosses, self.monotone = crosses, monotone
        has_text = any(column.kind == "text" for column in columns)
        self._beside_words = has_text and encoding == ONE_HOT
        found = [step for column in columns for step in self._steps(column)]
        found += [step for cross in crosses for step in self._cross(cross)]
        pairs: list[Any] = [each if isinstance(each, Encoded) else (each, None) for each in found]
        pairs = [(step, table) for step, table in pairs if step.width]
        tables = {index: table for index, (_, table) in enumerate(pairs) if table is not None}
        self.steps = Steps(tuple(step for step, _ in pairs), tables)

    def fit_transform(self, fill: Fill) -> tuple[Recipe, Matrix]:
        """The fitted recipe, and the training rows' features."""
        statistics = self.statistics
        raw = self.steps.features(statistics.data, statistics.parts)
        recipe = self.recipe(raw, fill, *dense_moments(raw, statistics.weights))
        return recipe, recipe.finish(raw)

    def recipe(self, raw: Matrix, fill: Fill, spread: Moments, weight: float) -> Recipe:
        """Means and scales come from `spread`, of rows of this weight. `raw` may be a sample."""
        steps, encoding = self.steps.steps, self.encoding
        owners = [step for step in steps if not step.is_sparse for _ in range(step.width)]
        fills, zeros = spread.mean.copy(), np.zeros(len(owners))
        numbers = [
            j for j, step in enumerate(owners) if isinstance(step, Number | Ramps | Calendar)
        ]
        if fill == "median":
            fills[numbers] = self._medians()
        if encoding.keeps_blanks:
            fills[[j for j in numbers if self.statistics.has_blanks(owners[j].column)]] = np.nan
        centre, scale = zeros, zeros + 1
        if encoding.numbers != "raw":
            filled = spread.merge(Moments((weight - spread.weight).clip(min=0), fills, zeros))
            centre, scale = filled.mean, filled.scale / (_BESIDE_WORDS if self._beside_words else 1)
        if encoding.numbers in ("robust", "spline"):
            for j, step in enumerate(owners):
                if not isinstance(step, Number) and _spans_unit(raw.dense[:, j]):
                    scale[j] = 1  # standardising would make a rare level count for far too much
        texts = (column.name for column in self.columns if column.kind == "text")
        never_blank = tuple(name for name in texts if not self.statistics.has_blanks(name))
        return Recipe(
            steps,
            fills,
            centre,
            scale,
            # In trees, what is taken out for an unseen level varies with the other columns.
            ignores_unseen=not (self.monotone and encoding.numbers == "raw"),
            never_blank=never_blank,
            crosses=self.crosses,
        )

    def _medians(self) -> Floats:
        """Of each feature of a number or a date. One that only rises with its column has its
        median where the column has, which saves sorting it again."""
        statistics, middles = self.statistics, [np.empty((0, 2))]
        for step in self.steps.steps:
            if isinstance(step, Number | Ramps):
                middles.append(step.apply(statistics.middle(step.column)))
            elif isinstance(step, Calendar):
                parts = step.apply(statistics.values(step.column))
                middles.append(np.array([[median(part)] * 2 for part in parts]))
        return np.nan_to_num((np.concatenate(middles) / 2).sum(axis=1))

    def _steps(self, column: Column) -> Iterator[Step | Encoded]:
        name = column.name
        if column.kind == "text":
            yield from self._text(name)
        elif column.separator:
            yield MultiHot.fit(name, self.statistics.values(name))
        elif column.kind == "category":
            yield from self._levels(name)
        elif self.encoding.numbers == "bins":
            yield self._bins(name)
        else:
            yield from self._date(name) if column.kind == "date" else self._number(name)
            if self.statistics.has_blanks(name) and not self.encoding.keeps_blanks:
                yield WasMissing(name)

    def _cross(self, cross: Cross) -> Iterator[Step | Encoded]:
        return self._levels(cross.name) if cross.levels else self._number(cross.name, True)

    def _number(self, name: str, is_cross: bool = False) -> Iterator[Step | Encoded]:
        statistics, encoding = self.statistics, self.encoding
        may_be_codes = encoding.categories != "ordinal" and not (is_cross or name in self.monotone)
        are_codes = may_be_codes and statistics.acts_as_codes(name)
        codes = statistics.levels(name).size if are_codes else 0
        if codes > (0 if encoding.categories == "one_hot" else _MANY_CODES):
            yield from self._levels(name)
        if encoding.numbers in ("raw", "standard"):
            yield Number(name)
            return
        knots = statistics.quantiles(name, 32, _TRIM)
        yield self._normal_scores(name, knots) if len(knots) > 2 else Number(name)
        if encoding.numbers == "spline" and len(knots) > 2 and codes <= 4 * _MANY_CODES:
            yield from self._ramps(name)

    def _normal_scores(self, name: str, knots: Floats) -> Number:
        """Half the standardised value and half its rank's normal score: outliers are reined in,
        and the distances between ordinary values survive."""
        ordered = self.statistics.sorted(name)
        ranks = (ordered.searchsorted(knots, "left") + ordered.searchsorted(knots, "right")) / 2
        normal = np.array([NormalDist().inv_cdf(rank / len(ordered)) for rank in ranks])
        standard = ((knots - ordered.mean()) / (ordered.std() or 1)).clip(-4, 4)
        return Number(name, tuple(knots.tolist()), tuple(((normal + standard) / 2).tolist()))

    def _ramps(self, name: str) -> Iterator[Step]:
        if len(knots := self.statistics.quantiles(name, _KNOTS, _TRIM)) > 1:
            yield Ramps(name, tuple(knots.tolist()))

    def _bins(self, name: str) -> Bands:
        statistics = self.statistics
        edges = statistics.quantiles(name, 8)[:-1]
        middle = int(np.searchsorted(edges, statistics.middle(name).mean()))
        blank_bin = len(edges) + 1 if statistics.has_blanks(name) else middle
        return Bands(name, tuple(edges.tolist()), blank_bin)

    def _date(self, name: str) -> Iterator[Step]:
        days, every = self.statistics.sorted(name), get_args(DatePart.__value__)
        if not len(days):
            return
        if self.statistics.times is not None and self.encoding.numbers != "raw":
            # Trees find these shapes, but cannot continue a trend.
            every += get_args(Rhythm.__value__)
        varies = np.ptp(Calendar(name, every).apply(days), axis=1) > 0
        repeats = days[-1] - days[0] > _DAYS_FOR_SEASONS
        parts = [part for part, kept in zip(every, varies, strict=True) if kept]
        yearly = ("season", "half_year")
        yield Calendar(name, tuple(p for p in parts if repeats or not p.startswith(yearly)))
        if self.encoding.numbers == "spline":
            yield from self._ramps(name)

    def _levels(self, name: str) -> Iterator[Step | Encoded]:
        levels, how = self.statistics.levels(name), self.encoding.categories
        if self.encoding.numbers == "bins":
            yield OneHot(name, levels.keys)
        elif levels.size <= (FEW_LEVELS if how == "target" else 2):
            yield levels.indicators()
        elif how == "ordinal":
            yield levels.ordinal()
        elif how == "one_hot":
            yield OneHot(name, levels.keys, 2 * _BESIDE_WORDS if self._beside_words else 1)
        else:
            if levels.size <= self.encoding.one_hot_levels:
                yield OneHot(name, levels.keys)
            yield from self.statistics.target_encoding(name)

    def _text(self, name: str) -> Iterator[Step]:
        if self.encoding.numbers != "bins":
            yield Length(name)
        if self.encoding.text == "tfidf":
            yield self.statistics.words(name, "tfidf", _MOST_WORDS)
        elif self.encoding.text == "common_words":
            yield self.statistics.words(name, "binary", _COMMON_WORDS)


def _spans_unit(values: Array) -> bool:
    return bool(np.fmin.reduce(values) == 0 and np.fmax.reduce(values) == 1)
