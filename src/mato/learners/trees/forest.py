"""The random forest: many trees, each on a bootstrap sample, each split among a few features.

Extra trees are a forest with `splitter="random"` and `bootstrap=False`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Integral
from typing import NamedTuple

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints32
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.learners.trees.growing import grower
from mato.learners.trees.growing.state import MOST_TOGETHER, SEARCH, TreeBuffers, Workspace
from mato.learners.trees.tree import TreeBuilder, TreeSettings, safe_unit, shares_of
from mato.predictors.trees import Trees, join

_ROWS_A_BATCH, _FEWEST_BATCHES = 1 << 14, 12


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
            raise MatoError(t"bootstrap must be True or False, not {self.bootstrap!r}.")
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            raise MatoError("oob_score and max_samples need bootstrap=True.")


class FittedForest(NamedTuple):
    record: Trees
    importances: Floats
    # Each row's class shares, or (rows, 1) numbers, from the trees that never saw it; NaN if
    # all did. None without `oob_score`.
    out_of_bag: Floats | None


class _Sampler:
    """Gives each tree its rows, as weights: a row drawn twice is not stored twice.

    Trees come in batches, each with a seed of its own, so threads change nothing.
    """

    def __init__(
        self, y: Array, weights: Floats | None, settings: ForestSettings, trees: int, seed: int
    ) -> None:
        self.y, self.settings, self.rows = y, settings, len(y)
        self.weights = np.ones(len(y)) if weights is None else weights / safe_unit(weights)
        self.probabilities = shares_of(self.weights) if np.ptp(self.weights) else None
        wanted = settings.max_samples or len(y)
        self.draws = int(wanted) if isinstance(wanted, Integral) else max(1, int(wanted * len(y)))
        together = min(_ROWS_A_BATCH // len(y), -(-trees // _FEWEST_BATCHES), MOST_TOGETHER)
        self.together = 1 if settings.balanced_subsample else max(1, together)
        self.batches = threads.spans(trees, self.together)
        self.seeds = np.random.SeedSequence(seed).generate_state(len(self.batches), np.uint64)

    def sample(self, batch: int, search: Array) -> Floats:
        """(trees, rows): rows drawn in proportion to weight, by the generator in `search`."""
        trees, search["random"] = self.batches[batch], self.seeds[batch]
        counts = np.zeros((trees.stop - trees.start, self.rows))
        if not self.settings.bootstrap:
            counts[:] = self.weights
        elif self.probabilities is None:
            grower.draw_rows(counts, self.draws, search)
        else:
            generator, usable = np.random.default_rng(search["random"]), self.probabilities > 0
            counts[:, usable] = generator.multinomial(
                self.draws, self.probabilities[usable], len(counts)
            )
        if self.settings.balanced_subsample:
            counts /= np.bincount(self.y, counts[0]).clip(min=1e-300)[self.y]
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
    """`classes` is 0 for regression."""
    if trees < 1:
        raise MatoError(t"A forest needs at least 1 tree, not {trees}.")
    is_extra = settings.splitter == "random" and not settings.bootstrap
    if is_extra and weights is not None and not weights.all():
        kept = np.flatnonzero(weights)  # cuts are drawn among ranks, which no other row may move
        X, y, weights = X[kept], y[kept], weights[kept]
    builder = TreeBuilder(X, y, classes, settings, categorical, exact=False)
    sampler = _Sampler(y, weights, settings, trees, seed)
    spare_buffers: list[tuple[TreeBuffers, Workspace]] = []
    every_feature: Ints32 = np.arange(X.width, dtype=np.int32)

    def grow(batch: int) -> tuple[Trees, Floats]:
        try:
            tree, work = spare_buffers.pop()
        except IndexError:
            tree, work = builder.allocate(sampler.together)
        work.pool[: X.width] = every_feature
        grown = builder.grow(tree, work, sampler.sample(batch, work.search), alone=False)
        spare_buffers.append((tree, work))
        return grown.record, shares_of(grown.gains).sum(axis=0)

    records, gains = zip(*threads.run(grow, range(len(sampler.batches))), strict=True)
    record, importances = join(records), shares_of(sum(gains, np.zeros(X.width)))
    out_of_bag = _out_of_bag(X, record, sampler) if settings.oob_score else None
    return FittedForest(record, importances, out_of_bag)


def _out_of_bag(X: Matrix, record: Trees, sampler: _Sampler) -> Floats:
    score = Trees.shares if record.kind == "shares" else Trees.margins

    def vote(batch: int) -> list[tuple[Array, Floats]]:
        samples = sampler.sample(batch, np.zeros(1, SEARCH))
        unseen = enumerate(map(np.flatnonzero, samples == 0), sampler.batches[batch].start)
        return [(rows, score(record.part(index, index + 1), X[rows])) for index, rows in unseen]

    totals = np.zeros((len(X), max(record.outputs, 2 if record.kind == "shares" else 1)))
    votes = np.zeros((len(X), 1))
    for some in threads.spans(len(sampler.batches), 2 * threads.count()):
        for unseen, predictions in chain(*threads.run(vote, range(some.start, some.stop))):
            totals[unseen] += predictions
            votes[unseen] += 1
    return totals / np.where(votes > 0, votes, np.nan)
