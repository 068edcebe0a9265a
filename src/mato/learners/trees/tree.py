"""The decision tree (CART), with exact splits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Floats, Ints, sealed
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.core.messages import OR
from mato.learners.trees.growing import grower, packing, pruning, schedule
from mato.learners.trees.growing.ranks import rank
from mato.learners.trees.growing.state import SEARCH, TreeBuffers, Workspace, workspace
from mato.learners.trees.settings import Settings
from mato.predictors.trees import Trees


@dataclass(frozen=True)
class TreeSettings(Settings):
    """scikit-learn's parameters. Where a count may be a float, that is a share of the whole."""

    criterion: str | None = None  # None is "gini" for classes and "squared_error" for numbers
    splitter: str = "best"  # "random" tries one random threshold of each feature: extra trees
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0

    def __post_init__(self) -> None:
        self._allow("splitter", others=("best", "random"))
        self._allow("max_depth", whole=1, others=(None,))
        self._allow("min_samples_split", whole=2, share=True)
        self._allow("min_samples_leaf", whole=1, share=True)
        self._allow("min_weight_fraction_leaf", most=0.5)
        self._allow("max_features", whole=1, share=True, others=("sqrt", "log2", None))
        self._allow("max_leaf_nodes", whole=2, others=(None,))
        self._allow("min_impurity_decrease", most=math.inf)
        self._allow("ccp_alpha", most=math.inf)

    def features_tried(self, width: int) -> int:
        wanted = self.max_features
        if isinstance(wanted, str):
            return max(1, int(math.sqrt(width) if wanted == "sqrt" else math.log2(width)))
        if isinstance(wanted, Integral):
            return min(width, int(wanted))
        return width if wanted is None else max(1, int(wanted * width))


class FittedTree(NamedTuple):
    record: Trees
    importances: Floats  # each feature's share of the impurity removed
    depth: int
    # For each node of the record:
    impurities: Floats
    sizes: Ints
    weights: Floats


class TreeBuilder:
    """What all the trees of one fit share: the ranks, the targets and the rules."""

    def __init__(
        self,
        X: Matrix,
        y: Array,
        classes: int,
        settings: TreeSettings,
        categorical: Sequence[int],
        exact: bool,
    ) -> None:
        if not (len(X) and X.width):
            raise MatoError("A tree needs at least one row and one feature.")
        self.X, self.classes, self.settings = X, classes, settings
        self.rules = _rules(settings, len(X), X.width, classes, exact)
        self.unit = 1.0 if classes else safe_unit(y)
        self.y = sealed(y / self.unit, np.float64)
        self.ranked = rank(X, categorical, tried=settings.features_tried(X.width))

    def allocate(self, trees: int = 1) -> tuple[TreeBuffers, Workspace]:
        """Room to grow this many trees, again and again."""
        rows, ranked = len(self.X), self.ranked
        return grower.tree_buffers(rows, trees), workspace(
            ranked.table, self.rules, rows, ranked.levels
        )

    def grow(
        self, tree: TreeBuffers, work: Workspace, weights: Floats, alone: bool
    ) -> packing.GrownTrees:
        """Grow, prune and pack a tree for each row of `weights`, whose sums are equal.

        A tree that is `alone` uses every thread.
        """
        tree = tree._replace(roots=tree.roots[: len(weights)])
        settings, table, search = self.settings, self.ranked.table, work.search[0]
        grower.add_roots(tree, self.y, sealed(weights))
        total, roots = weights[0].sum(), tree.roots.tolist()
        search["min_weight"] = settings.min_weight_fraction_leaf * total
        search["min_gain"] = settings.min_impurity_decrease * total / self.unit / self.unit
        if settings.max_leaf_nodes:
            for root in roots:
                schedule.best_first(table, tree, work, root, settings.max_leaf_nodes)
        elif alone:
            schedule.on_all_threads(self.ranked, tree, work)
        else:
            grower.grow(table, tree, work, *roots)
        if settings.ccp_alpha:
            alpha = settings.ccp_alpha * total / self.unit / self.unit
            pruning.prune(tree, table.is_category, alpha)
        return packing.pack(self.X, self.ranked, tree, self.classes, self.unit)


def fit_tree(
    X: Matrix,
    y: Array,
    weights: Floats | None,
    classes: int,
    settings: TreeSettings,
    *,
    seed: int,
    categorical: Sequence[int] = (),
) -> FittedTree:
    """`classes` is 0 for regression. The seed draws features, and so breaks ties."""
    builder = TreeBuilder(X, y, classes, settings, categorical, exact=True)
    weights = np.ones(len(X)) if weights is None else weights
    tree, work = builder.allocate()
    work.search["random"], unit = seed, safe_unit(weights)
    grown = builder.grow(tree, work, weights[None] / unit, alone=True)
    nodes = tree.nodes.take(grown.slots)
    with np.errstate(over="ignore"):
        impurities = nodes["impurity"] / nodes["weight"] * builder.unit * builder.unit
    return FittedTree(
        record=grown.record,
        importances=shares_of(grown.gains[0]),
        depth=int(nodes["depth"].max()),
        impurities=impurities,
        sizes=(nodes["end"] - nodes["start"]).astype(np.int64),
        weights=nodes["weight"] * unit,
    )


def shares_of(amounts: Floats) -> Floats:
    totals = amounts.sum(axis=-1, keepdims=True)
    return amounts / np.where(totals, totals, 1.0)


def safe_unit(values: Array) -> float:
    """A power of two to divide by, if squaring these values could overflow or vanish."""
    exponent = math.frexp(float(np.abs(values).max()))[1] - 1
    return 2.0**exponent if abs(exponent) > 60 else 1.0


def _rules(settings: TreeSettings, rows: int, width: int, classes: int, exact: bool) -> Array:
    criteria = ("gini", "entropy", "log_loss") if classes else ("squared_error",)
    if settings.criterion not in (None, *criteria):
        names = OR.join(map(repr, criteria))
        raise MatoError(t"criterion must be {names}, not {settings.criterion!r}.")

    def count(amount: float) -> int:
        return min(
            rows + 1, int(amount) if isinstance(amount, Integral) else math.ceil(amount * rows)
        )

    rules = np.zeros(1, SEARCH)
    rule = rules[0]
    rule["classes"], rule["entropy"] = classes, settings.criterion in ("entropy", "log_loss")
    rule["exact"], rule["descend"] = exact, True
    rule["random_cuts"] = settings.splitter == "random"
    rule["max_depth"] = min(settings.max_depth or rows, rows)
    rule["features"], rule["max_features"] = width, settings.features_tried(width)
    rule["min_leaf"] = count(settings.min_samples_leaf)
    rule["min_split"] = max(count(settings.min_samples_split), 2 * rule["min_leaf"])
    return rules
