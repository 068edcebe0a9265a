"""Find the crosses of two columns that explain what a shallow booster has left unexplained."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from mato.core import threads
from mato.core.arrays import Ints
from mato.features.crosses import ARITHMETIC, Cross, Operation
from mato.features.recipe import Recipe
from mato.features.statistics import ColumnStatistics
from mato.features.steps import Keys
from mato.learners.trees.boosting.fitting import fit_boosting
from mato.learners.trees.boosting.settings import BoostingSettings
from mato.table.schema import Column
from mato.workflow.train.residuals import BINS, Residuals
from mato.workflow.train.sample import Sample

type Found = tuple[str, Operation, str, tuple[Keys, Keys] | None]

_SHALLOW = BoostingSettings(
    learning_rate=0.25,
    max_iter=60,
    symmetric=True,
    max_depth=2,
    max_bins=32,
    min_samples_leaf=1,
    l2_regularization=3,
    max_features=0.6,
)
_FEWEST_ROWS, _MOST_ROWS, _ROWS_FOR_ARITHMETIC = 100, 40_000, 8000
_MOST_CLASSES = 10  # with more, what helps a few of them is not worth the search
_MOST_COLUMNS = 200  # that are looked at, the most useful first
_MANY_LEVELS = 30
_ROWS_A_LEVEL = 8  # a number whose values repeat so often can be read as levels

# How many columns are paired with each other. Each such number also meets its closest relatives.
_CATEGORIES, _NUMBERS, _RELATIVES = 14, 20, 4
# How many crosses of each kind are kept at most, and the evidence that each needs.
_PAIRS, _LARGE_PAIRS, _ARITHMETIC = (16, 5.0), (24, 15.0), (24, 2.0)


def find_crosses(
    statistics: ColumnStatistics, columns: Sequence[Column], recipe: Recipe, sample: Sample
) -> tuple[Cross, ...]:
    """`sample` holds the rows of `statistics`, encoded for trees by `recipe`."""
    columns = [each for each in columns if each.kind != "text" and not each.separator]
    rows = np.random.default_rng(sample.seed).permutation(len(sample.y))[:_MOST_ROWS]
    sample = sample[rows]
    if len(columns) < 2 or len(rows) < _FEWEST_ROWS or not sample.is_learnable:
        return ()
    if sample.classes > _MOST_CLASSES:
        return ()
    booster = fit_boosting(*sample.arguments, _SHALLOW, seed=sample.seed)
    gains = booster.importances @ recipe.shares([column.name for column in columns])
    columns = [columns[j] for j in np.argsort(-gains, kind="stable")[:_MOST_COLUMNS]]
    left = Residuals.of(sample, booster.record.margins(sample.X))
    whole = Residuals.of(sample, np.tile(booster.record.intercept, (len(rows), 1)))
    few = slice(_ROWS_FOR_ARITHMETIC)
    found = [
        *_pairs_of_levels(statistics, columns, rows, left, whole),
        *_arithmetic(statistics, columns, rows[few], Residuals(left.amounts[few])),
    ]
    taken, crosses = {column.name for column in statistics.columns}, []
    for first, operation, second, levels in found:
        name = f"{first} {operation} {second}" if first != second else f"{first} as levels"
        while name in taken:
            name += " "
        taken.add(name)
        crosses.append(Cross(name, first, operation, second, levels))
    return tuple(crosses)


def _best(scores: Sequence[float], most: int, least: float) -> list[int]:
    order = np.argsort(-np.array(scores), kind="stable")[:most]
    return [int(index) for index in order if scores[index] > least]


def _pairs_of_levels(
    statistics: ColumnStatistics,
    columns: Sequence[Column],
    rows: Ints,
    left: Residuals,
    whole: Residuals,
) -> Iterator[Found]:
    """`columns` come with the most useful first. `whole` is the target, less its mean."""

    def has_levels(column: Column) -> bool:
        if column.kind != "number":
            return column.kind == "category"
        distinct = np.count_nonzero(np.diff(statistics.sorted(column.name)))
        return bool(distinct * _ROWS_A_LEVEL < len(statistics.y))

    usable = [column for column in columns if has_levels(column)]
    keys = {column.name: statistics.levels(column.name).keys for column in usable}
    many = {name for name in keys if len(keys[name]) > _MANY_LEVELS}
    categories = {
        column.name
        for column in usable
        if column.kind == "category"
        or (column.name in many and statistics.acts_as_codes(column.name))
    }
    large = many & categories
    pairs = list(combinations(sorted(keys, key=lambda name: name not in large)[:_CATEGORIES], 2))
    pairs += [(name, name) for name in keys if name not in categories and len(keys[name]) > BINS]
    codes = {name: keys[name].codes(statistics.values(name)[rows]) for name in keys}
    joint = [codes[a] * np.int64((len(keys[b]) + 1) * (a != b)) + codes[b] for a, b in pairs]
    # A target-encoded column hides its pairs from the residuals, so those face the target itself.
    direct = [
        whole.of_levels(each) if {*pair} <= categories and {*pair} & large else 0
        for pair, each in zip(pairs, joint, strict=True)
    ]
    chosen = _best(list(map(left.of_levels, joint)), *_PAIRS) + _best(direct, *_LARGE_PAIRS)
    for a, b in (sorted(pairs[index]) for index in dict.fromkeys(chosen)):
        yield a, "&", b, (keys[a], keys[b])


def _arithmetic(
    statistics: ColumnStatistics, columns: Sequence[Column], rows: Ints, left: Residuals
) -> Iterator[Found]:
    columns = [c for c in columns if c.kind != "category" and len(statistics.sorted(c.name))]
    if len(columns) < 2:
        return
    X = np.array([statistics.values(column.name)[rows] for column in columns])
    best = range(min(len(columns), _NUMBERS))
    with np.errstate(all="ignore"):
        ranks = np.nan_to_num(X[:, :1000]).argsort(axis=1).argsort(axis=1)
        likeness = np.nan_to_num(np.abs(np.corrcoef(ranks))) - 2 * np.eye(len(X))
        alike = ((a, int(b)) for a in best for b in np.argsort(-likeness[a])[:_RELATIVES] if a != b)
        pairs = sorted({(min(pair), max(pair)) for pair in (*combinations(best, 2), *alike)})
        first, second = np.array(pairs).T
        alone = left.of_numbers(X).clip(min=0)
        scores = np.empty((len(pairs), len(ARITHMETIC)))
        for span in threads.spans(len(pairs), 16):
            a, b = X[first[span]], X[second[span]]
            for index, operation in enumerate(ARITHMETIC.values()):
                scores[span, index] = left.of_numbers(operation(a, b).astype(np.float32))
    scores = np.nan_to_num(scores) - np.maximum(alone[first], alone[second])[:, None]
    # Dates can only be subtracted, and only from dates.
    dates = np.array([column.kind == "date" for column in columns])
    scores[dates[first] != dates[second]] = -np.inf
    scores[np.ix_(dates[first], [operation != "−" for operation in ARITHMETIC])] = -np.inf
    for index in _best(scores.max(axis=1).tolist(), *_ARITHMETIC):
        operation = list(ARITHMETIC)[scores[index].argmax()]
        names = columns[first[index]].name, columns[second[index]].name
        a, b = _ordered(statistics, names, operation)
        yield a, operation, b, None


def _ordered(statistics: ColumnStatistics, names: Sequence[str], operation: str) -> list[str]:
    """As a person would write it, and the same in every fold: the larger less the smaller, and
    the smaller over the larger, or over the one that is less often zero."""

    def size(name: str) -> tuple[float, float]:
        values = statistics.sorted(name)
        return round(np.count_nonzero(values) / len(values), 1), float(np.abs(values).mean())

    return sorted(sorted(names), key=size, reverse=operation != "÷")
