"""Make the folds: shuffled, keeping groups whole, or in time order."""

from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.core.notices import Phrase
from mato.stats.folds import Fold, in_time_order, stratified

_MANY_ROWS = 100_000  # past this, three folds validate as well as five


class Scheme(NamedTuple):
    """The columns that validation must respect."""

    time: str | None = None
    group: str | None = None


def groups_of(copies: Ints, entities: Ints | None, seed: int) -> Ints:
    """Number the sets of rows that must stay together, at random and whatever the cells hold."""
    together = copies if entities is None else _joined(copies, entities)
    _, first, group = np.unique(together, return_index=True, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(together))[first][group]


def _joined(copies: Ints, groups: Ints) -> Ints:
    """Groups that share a copied row become one, unless that chains most of them together."""
    from scipy.sparse import coo_array, csgraph

    size = int(copies.max() + groups.max() + 2)
    ties = coo_array(
        (np.ones(len(groups), bool), (groups, copies + groups.max() + 1)), (size, size)
    )
    joined = csgraph.connected_components(ties, directed=False)[1][groups]
    largest = max(len(groups) / 10, int(np.bincount(groups).max()))
    return joined if np.bincount(joined).max() <= largest else groups


def fold_count(rows: int, effort: str) -> int:
    return 3 if effort == "quick" or rows > _MANY_ROWS else 5


def shuffled(y: Array, groups: Ints, count: int, seed: int, scheme: Scheme) -> list[Fold]:
    count = min(count, len(np.unique(groups)))
    if count < 2:
        cause = (
            message(t"all have one {scheme.group!r}")
            if scheme.group
            else message("are all copies of one row")
        )
        raise MatoError(t"The rows {cause}, so none can be held out for validation.")
    return stratified(y, groups, count, seed)


def forward(
    times: Floats, entities: Ints | None, count: int, seed: int, scheme: Scheme
) -> list[Fold]:
    folds = in_time_order(times, entities, count + 1, seed) if np.ptp(times) else []
    if not folds or len(folds[-1].valid) < 2:
        raise MatoError(
            t"--time {scheme.time}: there are too few earlier and later rows to validate on."
        )
    if folds[0].period == folds[-1].period:  # half of the only period must calibrate the rest
        halves = [(fold, half) for half in (0, 1) for fold in folds]
        folds = [fold._replace(valid=fold.valid[half::2], period=half) for fold, half in halves]
    return [fold for fold in folds if len(fold.valid)]


def describe(scheme: Scheme, count: int) -> Phrase:
    time, group = scheme
    en, ja = "Identical rows share a fold.", "同一の行は同じ分割に入れています。"
    if group is not None:
        en = f"No {group!r} is on both sides of a fold."
        ja = f"同じ「{group}」が学習側と検証側に分かれることはありません。"
    if time is None:
        return Phrase(
            f"{count}-fold cross-validation over all rows. {en}",
            f"全行を使った {count} 分割交差検証です。{ja}",
        )
    return Phrase(
        f"Validated in order of {time!r}: each period by a model of the rows before it. "
        "The earliest rows are only learned from." + f" {en}" * (group is not None),
        f"「{time}」の順に、各期間をそれ以前の行で学習したモデルで検証しました。"
        "最も古い行は学習だけに使っています。" + ja * (group is not None),
    )
