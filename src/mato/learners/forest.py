"""The random forest: many trees, each on a bootstrap sample, each split among a few features."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints32
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.learners.growing import grower
from mato.learners.growing.packing import Packed
from mato.learners.growing.state import SEARCH, Sapling, Work
from mato.learners.tree import Nursery, TreeSettings, safe_unit, shares_of
from mato.predictors.trees import Trees


@dataclass(frozen=True)
class ForestSettings(TreeSettings):
    max_features: int | float | str | None = "sqrt"
    bootstrap: bool = True
    max_samples: int | float | None = None
    oob_score: bool = False
    balanced_subsample: bool = False  # weigh the classes equally within each tree's sample

    def __post_init__(self) -> None:
        super().__post_init__()
        self._allow("max_samples", whole=1, share=True, others=(None,))
        if self.bootstrap not in (True, False):
            raise MatoError(f"bootstrap must be True or False, not {self.bootstrap!r}.")
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            raise MatoError("oob_score and max_samples need bootstrap=True.")


class FittedForest(NamedTuple):
    record: Trees
    importances: Floats
    # Each row's class shares, or (rows, 1) numbers, from the trees that never saw it; NaN if
    # all did. None without `oob_score`.
    out_of_bag: Floats | None


class _Sampler:
    """Gives each tree its rows, as weights: a row drawn twice is not stored twice."""

    def __init__(self, y: Array, weights: Floats | None, settings: ForestSettings) -> None:
        self.y, self.settings, self.rows = y, settings, len(y)
        self.weights = np.ones(len(y)) if weights is None else weights / safe_unit(weights)
        self.chances = shares_of(self.weights) if np.ptp(self.weights) else None
        wanted = settings.max_samples or len(y)
        self.draws = int(wanted) if isinstance(wanted, Integral) else max(1, int(wanted * len(y)))

    def sample(self, search: Array) -> Floats:
        """Draw rows in proportion to their weights, with the generator in `search`."""
        if not self.settings.bootstrap:
            counts = self.weights
        elif self.chances is None:
            counts = np.empty(self.rows)
            grower.draw_rows(counts, self.draws, search)
        else:
            counts, usable = np.zeros(self.rows), self.chances > 0
            generator = np.random.default_rng(search["random"])
            counts[usable] = generator.multinomial(self.draws, self.chances[usable])
        if self.settings.balanced_subsample:
            counts = counts / np.bincount(self.y, counts).clip(min=1e-300)[self.y]
        return counts


def fit_forest(
    X: Matrix,
    y: Array,
    weights: Floats | None,
    classes: int,
    settings: ForestSettings,
    *,
    trees: int,
    seed: int,
    categorical: Sequence[int] = (),
) -> FittedForest:
    """`classes` is 0 for regression. Each tree has its own seed, so threads change nothing."""
    if trees < 1:
        raise MatoError(f"A forest needs at least 1 tree, not {trees}.")
    nursery = Nursery(X, y, classes, settings, categorical, exact=False)
    sampler = _Sampler(y, weights, settings)
    seeds = np.random.SeedSequence(seed).generate_state(trees, np.uint64)
    spare_tools: list[tuple[Sapling, Work]] = []
    every_feature: Ints32 = np.arange(X.width, dtype=np.int32)

    def grow(tree_seed: int) -> Packed:
        try:
            tree, work = spare_tools.pop()
        except IndexError:
            tree, work = nursery.tools()
        work.pool[: X.width], work.search["random"] = every_feature, tree_seed
        packed = nursery.grow(tree, work, sampler.sample(work.search), alone=False)
        spare_tools.append((tree, work))
        return packed._replace(slots=every_feature[:0])

    grown = threads.run(grow, seeds)
    importances = shares_of(sum((shares_of(tree.gains) for tree in grown), np.zeros(X.width)))
    record = nursery.record(grown)
    out_of_bag = _out_of_bag(X, record, sampler, seeds) if settings.oob_score else None
    return FittedForest(record, importances, out_of_bag)


def _out_of_bag(X: Matrix, record: Trees, sampler: _Sampler, seeds: Array) -> Floats:
    def vote(index: int) -> tuple[Array, Floats]:
        search = np.zeros(1, SEARCH)
        search["random"] = seeds[index]
        unseen, tree = np.flatnonzero(sampler.sample(search) == 0), record.tree(index)
        return unseen, tree.shares(X[unseen]) if tree.kind == "shares" else tree.margins(X[unseen])

    totals = np.zeros((len(X), max(record.outputs, 2 if record.kind == "shares" else 1)))
    votes = np.zeros((len(X), 1))
    for some in threads.spans(len(seeds), 2 * threads.count()):
        for unseen, predictions in threads.run(vote, range(some.start, some.stop)):
            totals[unseen] += predictions
            votes[unseen] += 1
    return totals / np.where(votes > 0, votes, np.nan)
