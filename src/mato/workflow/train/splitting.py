"""Choose the folds that suit the rows, and say what they are."""

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.core.errors import MatoError
from mato.core.notices import Phrase
from mato.stats.folds import Fold, in_time_order, stratified
from mato.workflow.options import TrainOptions

_MANY_ROWS = 100_000


def clusters(copies: Ints, groups: Ints | None, seed: int) -> Ints:
    """Number the sets of rows that must stay together, at random and whatever the cells hold."""
    together = copies if groups is None else _joined(copies, groups)
    _, first, cluster = np.unique(together, return_index=True, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(together))[first][cluster]


def _joined(copies: Ints, groups: Ints) -> Ints:
    """Groups that share a copied row become one, unless that chains most of them together."""
    from scipy.sparse import coo_array, csgraph

    size = int(copies.max() + groups.max() + 2)
    ties = coo_array(
        (np.ones(len(groups), bool), (groups, copies + groups.max() + 1)), (size, size)
    )
    joined = csgraph.connected_components(ties, directed=False)[1][groups]
    largest = max(len(groups) / 10, np.bincount(groups).max())
    return joined if np.bincount(joined).max() <= largest else groups


def split(
    y: Array, clusters: Ints, groups: Ints | None, times: Floats | None, options: TrainOptions
) -> tuple[list[Fold], Phrase]:
    count = 3 if options.effort == "quick" or len(y) > _MANY_ROWS else 5
    en, ja = "Identical rows share a fold.", "同一の行は同じ分割に入れています。"
    if groups is not None:
        en = f"No {options.group!r} is on both sides of a fold."
        ja = f"同じ「{options.group}」が学習側と検証側に分かれることはありません。"
    if times is not None:
        folds = _by_time(times, groups, count, options)
        return folds, Phrase(
            f"Validated in order of {options.time!r}: each period by a model of the rows "
            "before it. The earliest rows are only learned from." + f" {en}" * (groups is not None),
            f"「{options.time}」の順に、各期間をそれ以前の行で学習したモデルで検証しました。"
            "最も古い行は学習だけに使っています。" + ja * (groups is not None),
        )
    count = min(count, len(np.unique(clusters)))
    if count < 2:
        cause = "are all copies of one row" if groups is None else f"all have one {options.group!r}"
        raise MatoError(f"The rows {cause}, so none can be held out for validation.")
    return stratified(y, clusters, count, options.seed), Phrase(
        f"{count}-fold cross-validation over all rows. {en}",
        f"全行を使った {count} 分割交差検証です。{ja}",
    )


def _by_time(times: Floats, groups: Ints | None, count: int, options: TrainOptions) -> list[Fold]:
    folds = in_time_order(times, groups, count + 1, options.seed) if np.ptp(times) else []
    if not folds or len(folds[-1].valid) < 2:
        raise MatoError(
            f"--time {options.time}: there are too few earlier and later rows to validate on."
        )
    if folds[0].period == folds[-1].period:  # half of the only period must calibrate the rest
        halves = [(fold, half) for half in (0, 1) for fold in folds]
        folds = [fold._replace(valid=fold.valid[half::2], period=half) for fold, half in halves]
    return [fold for fold in folds if len(fold.valid)]
