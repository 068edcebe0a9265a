"""Find columns that give the answer away.

A column that is merely strong still errs now and then. A leak does not, so each test here asks
for near-perfect agreement, on enough rows that chance cannot give it.
"""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from mato.core.arrays import Array, Flags, Floats
from mato.core.notices import Notice, Phrase
from mato.table.schema import Levels, Values

_FEWEST_ROWS = 20
_SLIP = 0.01  # of the errors that always guessing the commonest class makes
_NEAR_SLIP = 0.05  # a column of just the target's shape is named even with this many
_MOST_RECODED = 12  # levels
_IN_STEP = 0.9  # the correlation of two running totals' steps
_ROUNDING = 0.002  # of the target's spread: an error this small is no measurement's
_MOST_TERMS, _FORMULA_ROWS = 200, 2000  # so that the search for a formula takes no time
_MOST_PRODUCTS = 80  # of two columns, and the columns themselves: a dozen columns

COPY = Phrase("is a copy or recoding of the target", "目的の列の写し、または言い換えです")
BLANKS = Phrase(
    "is blank exactly when the target has one value", "空欄かどうかが目的の列と一致します"
)
SORTED = Phrase("is an identifier sorted by the target", "目的の列の順に振られた識別子です")
NEARLY = Phrase("all but mirrors the target", "目的の列とほぼ一致します")
DECIDES = Phrase("settles the target by itself", "これだけで目的の列が決まります")


class Leak(NamedTuple):
    cause: Phrase
    is_mere_copy: bool

    def notice(self, column: str, left_out: bool) -> Notice:
        if left_out:
            en = f"It was left out; if it is truly known in advance, pass --trust {column!r}."
            ja = f"学習から除きました。事前に分かる情報なら --trust {column!r} を指定してください。"
        else:
            en = f"It was kept; if it is not known in advance, pass --drop {column!r}."
            ja = f"学習に使っています。事前に分からないなら --drop {column!r} で除けます。"
        return Notice(
            f"Leak: {column!r} {self.cause.en}. {en}",
            f"リーク: 「{column}」は{self.cause.ja}。{ja}",
            "leak",
            column,
        )


def sorted_identifier(column: str) -> Notice:
    return Notice(
        f"Leak: {column!r} {SORTED.en}. Identifiers are not learned from, but check whether "
        "the classes were collected apart.",
        f"リーク: 「{column}」は{SORTED.ja}。識別子は学習に使いませんが、"
        "クラスごとに別々に集めたデータでないか確かめてください。",
        "leak",
        column,
    )


class Formula(NamedTuple):
    """The target as arithmetic on some columns."""

    columns: list[str]
    written: str
    is_proportional: bool = False

    def notice(self, target: str) -> Notice:
        drop = f"--drop {','.join(self.columns)!r}"
        en, ja = ("is proportional to", "に比例") if self.is_proportional else ("is", "と一致")
        return Notice(
            f"Leak: {target!r} {en} {self.written}. These columns were kept; if they are not known "
            f"in advance, pass {drop}.",
            f"リーク: 「{target}」は {self.written} {ja}します。これらの列は学習に使っています。"
            f"事前に分からないなら {drop} で除けます。",
            "leak",
            self.columns[0],
        )


def find_formula(numbers: Mapping[str, Floats], y: Array) -> Formula | None:
    """A weighted sum of columns or of their products, or a product of their powers, that gives a
    number exactly."""
    if y.dtype.kind != "f" or not 2 <= len(numbers) <= min(_MOST_TERMS, len(y) / 3):
        return None
    every = slice(None, None, -(-len(y) // _FORMULA_ROWS))
    names, y = np.array(list(numbers)), y[every]
    X = np.nan_to_num(np.column_stack([each[every] for each in numbers.values()]))
    alone = [[j] for j in range(len(names))]
    if formula := _sum_of(alone, names, X, y):
        return formula
    rows = y > 0
    positive = (X[rows] > 0).all(axis=0)
    if terms := _exact_terms(np.log(X[rows][:, positive]), np.log(y[rows])):
        names = names[positive]
        powers = (f"{names[j]}^{power}".removesuffix("^1") for j, power in terms.items())
        return Formula(names[list(terms)].tolist(), " × ".join(powers), is_proportional=True)
    with_pairs = [*map(list, combinations(range(len(names)), 2)), *alone]
    if len(with_pairs) > min(_MOST_PRODUCTS, len(y) / 3):
        return None
    return _sum_of(with_pairs, names, X, y)


def _sum_of(products: list[list[int]], names: Array, X: Floats, y: Floats) -> Formula | None:
    """The target as a weighted sum of these products of columns, if it is one."""
    with np.errstate(over="ignore"):
        terms = _exact_terms(np.column_stack([X[:, each].prod(axis=1) for each in products]), y)
    if not terms:
        return None
    written = " + ".join(
        " × ".join([weight, *names[products[j]]]).removeprefix("1 × ")
        for j, weight in terms.items()
    )
    used = sorted({column for j in terms for column in products[j]})
    return Formula(names[used].tolist(), written.replace("+ -1 ×", "−").replace("+ -", "− "))


def _exact_terms(X: Floats, y: Floats) -> dict[int, str]:
    """The columns that matter, with their weights, if least squares leaves only rounding."""
    if len(y) < _FEWEST_ROWS or not np.ptp(y):
        return {}
    with np.errstate(all="ignore"):
        scale = X.std(axis=0)
        A = np.column_stack([np.nan_to_num((X - X.mean(axis=0)) / scale), np.ones(len(y))])
    rows = np.arange(len(y))
    for _ in range(3):  # a few mistyped rows are no excuse
        weights = np.linalg.lstsq(A[rows], y[rows])[0]
        errors = np.abs(A @ weights - y)
        rows = np.flatnonzero(errors <= np.quantile(errors, 1 - _NEAR_SLIP))
    spread = np.abs(y - np.median(y)).mean()
    used = np.flatnonzero(np.abs(weights[:-1]) > 2 * _ROUNDING * spread)
    if errors[rows].mean() > _ROUNDING * spread or len(used) < 2:
        return {}
    return {int(j): f"{weights[j] / scale[j]:.3g}" for j in used}


def holds_target(codes: Array, y: Array) -> bool:
    """Whether there are many small sets of equal codes, within which the target hardly varies."""
    sizes, y = np.bincount(codes), y.astype(np.float64)
    groups = np.count_nonzero(sizes)
    if not _FEWEST_ROWS <= groups <= len(y) - _FEWEST_ROWS:
        return False
    within = y - (np.bincount(codes, y) / sizes.clip(min=1))[codes]
    return bool(within @ within / (len(y) - groups) < 0.1 * y.var())


def find_leak(values: Values, y: Array, is_time: bool = False) -> Leak | None:
    """`y` holds class codes, or numbers."""
    if len(y) < _FEWEST_ROWS:
        return None
    if isinstance(values, pl.Series):
        codes = values.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    elif isinstance(values, Levels):
        codes = values.codes.astype(np.int64) + 1
    else:
        codes = np.where(np.isnan(values), 0, np.unique(values, return_inverse=True)[1] + 1)
    if y.dtype.kind == "f":
        # A total that only grows follows the calendar, which is known in advance.
        return None if is_time else _of_number(values, codes, y)
    if _mirrors(codes == 0, y, _NEAR_SLIP):
        return Leak(BLANKS, True) if _mirrors(codes == 0, y, _SLIP) else Leak(NEARLY, False)
    if (
        isinstance(values, np.ndarray)
        and codes.max() > 3 * (y.max() + 1)
        and follows_order(values, y)
    ):
        gaps = np.diff(np.sort(values))
        counts_rows = not is_time and not (values % 1).any() and 0 < gaps.mean() < 2 * gaps.min()
        return Leak(SORTED, True) if counts_rows else Leak(DECIDES, False)
    return _of_levels(codes, y)


def _allowed_slips(y: Array, share: float = _SLIP) -> float:
    """Negative if the rarer classes have too few rows to show anything."""
    minority = len(y) - np.bincount(y).max()
    return share * minority if minority >= 5 else -1


def _mirrors(blank: Flags, y: Array, share: float) -> bool:
    """Whether the blanks are just one class of two. Of many, one may truly lack a measurement."""
    if y.max() != 1 or not blank.any():
        return False
    differing = np.count_nonzero(blank != y)
    return bool(min(differing, len(y) - differing) <= _allowed_slips(y, share))


def _of_levels(codes: Array, y: Array) -> Leak | None:
    """Each level votes for its commonest class. Those with a single row vote as one."""
    is_shared = np.bincount(codes)[codes] > 1
    if not is_shared.any():  # as in most measurements: one vote cannot tell the classes apart
        return None
    classes, codes = int(y.max()) + 1, np.where(is_shared, codes + 1, 0)
    pairs, counts = np.unique(codes * classes + y, return_counts=True)
    level, label = np.divmod(pairs, classes)
    best = np.zeros(level.max() + 1, np.int64)
    np.maximum.at(best, level, counts)
    slips, levels = len(y) - best.sum(), np.count_nonzero(best)
    if slips > _allowed_slips(y) or levels > len(y) / 5:
        is_near = levels <= classes + 1 and slips <= _allowed_slips(y, _NEAR_SLIP)
        return Leak(NEARLY, False) if is_near else None
    voters = np.bincount(label[(counts == best[level]) & (counts > 1)], minlength=classes)
    # In a recoding each class has one level of its own, but for one that takes all the rest.
    return Leak(COPY, True) if (voters > 1).sum() <= 1 else Leak(DECIDES, False)


def follows_order(values: Array, y: Array) -> bool:
    """Whether sorting by these values sorts the target too."""
    present = values == values
    if present.sum() < max(_FEWEST_ROWS, 0.9 * len(y)):
        return False
    values, y = values[present], y[present]
    if y.dtype.kind == "f":
        if min(len(np.unique(each)) for each in (values, y)) < 6:
            return False
        ranks = [pl.Series(each).rank().to_numpy() for each in (values, y)]
        scaled = [(each - each.min()) / np.ptp(each) for each in (values, y)]
        by_rank, by_value = (np.abs(np.corrcoef(pair)).min() for pair in (ranks, scaled))
        return bool(by_rank > 0.9999 or (by_rank > 0.95 and by_value > 0.9995))
    # Ties are shuffled, so that a file sorted by its target does not sort a coarse column.
    order = np.lexsort((np.random.default_rng(0).random(len(y)), values))
    changes, classes = np.count_nonzero(np.diff(y[order])), np.count_nonzero(np.bincount(y))
    return bool(changes - (classes - 1) <= _allowed_slips(y))


def is_sorted_identifier(ranks: Floats, y: Array) -> bool:
    """Rows of a running total are numbered in its order, and that gives nothing away."""
    return follows_order(ranks, y) and not (y.dtype.kind == "f" and _only_grows(y))


def _only_grows(values: Floats) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool(min(np.mean(steps < 0), np.mean(steps > 0)) <= _SLIP)


def _of_number(values: Values, codes: Array, y: Floats) -> Leak | None:
    if isinstance(values, np.ndarray):
        if not follows_order(values, y):
            return None
        # Any two running totals keep the same order. Only one that grows in step is a copy.
        if _only_grows(y) and _only_grows(values):
            steps = np.nan_to_num([np.diff(values), np.diff(y)])
            if not steps[0].std() or not abs(np.corrcoef(steps)[0, 1]) > _IN_STEP:
                return None
        # A copy, in any units, never swaps two rows; a fine measurement with noise does.
        present = ~np.isnan(values)
        steps = np.diff(values[present][np.lexsort((values[present], y[present]))])
        falls = np.diff(values[present][np.lexsort((-values[present], y[present]))])
        exact = min(np.mean(steps < 0), np.mean(falls > 0)) <= _SLIP
        return Leak(COPY, True) if exact else Leak(DECIDES, False)
    sizes = np.bincount(codes)
    means = np.bincount(codes, y - y.mean()) / sizes.clip(min=1)
    settles = np.var(y - y.mean() - means[codes]) <= 1e-6 * np.var(y)
    levels = np.count_nonzero(sizes)
    if not settles or levels > len(y) / 5:
        return None
    # Many levels with a number each, as in a price list, are what there is to learn.
    is_recoding = levels == len(np.unique(y)) <= _MOST_RECODED
    return Leak(COPY, True) if is_recoding else Leak(DECIDES, False)
