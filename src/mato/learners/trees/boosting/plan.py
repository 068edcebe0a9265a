"""Turn the settings into the kernels' plan, and make room for the trees."""

import math

import numpy as np

from mato.core import threads
from mato.core.arrays import Array
from mato.learners.trees.boosting import loss, state
from mato.learners.trees.boosting.settings import SYMMETRIC_DEPTH, BoostingSettings
from mato.learners.trees.boosting.state import BINS, PIECE, WORD, Binned, Output, Tree

_LOSSES = {"squared_error": loss.SQUARED, "poisson": loss.POISSON, "gamma": loss.GAMMA}
_CELLS_A_THREAD = 1 << 13  # with fewer, handing out the work takes as long as doing it
_MOST_THREADS = 16  # a tree's steps are too short to keep more busy
_OPEN_LEAVES = 64  # splitting the smallest leaf first keeps at most log₂(rows) + 1 open


def make_plan(settings: BoostingSettings, data: Binned, rows: int, classes: int) -> Array:
    plans = np.zeros(1, state.PLAN)
    plan = plans[0]
    for name in "learning_rate", "symmetric", "subsample", "random_strength", "relative_tol":
        plan[name] = getattr(settings, name)
    by_classes = loss.SOFTMAX if classes > 2 else loss.LOGISTIC
    plan["loss"] = by_classes if classes else _LOSSES.get(settings.loss, loss.QUANTILE)
    plan["quantile"] = settings.quantile if settings.loss == "quantile" else 0.5
    plan["is_absolute"] = settings.loss == "absolute_error" and not classes
    plan["min_rows"] = min(settings.min_samples_leaf, rows)
    if settings.symmetric:
        plan["max_depth"] = settings.max_depth or SYMMETRIC_DEPTH
        plan["max_leaves"] = 1 << plan["max_depth"]
    else:
        plan["max_depth"] = min(settings.max_depth or rows, rows)
        possible = min(rows // int(plan["min_rows"]), 1 << min(int(plan["max_depth"]), 32))
        plan["max_leaves"] = min(settings.max_leaf_nodes or possible, possible)
        plan["grows_fully"] = plan["max_leaves"] == possible
    plan["min_hessian"], plan["l2"] = settings.min_hessian_leaf, settings.l2_regularization
    plan["monotonic"] = data.features["direction"].any()
    plan["max_interactions"] = min(settings.max_interactions or rows, rows)
    plan["patience"] = min(settings.n_iter_no_change or 0, settings.max_iter + 1)
    useful = data.by_column.size // _CELLS_A_THREAD, 2 + len(data.by_column) // 4
    plan["threads"] = max(1, min(threads.count(), _MOST_THREADS, *useful))
    plan["training_rows"], plan["evaluated"] = rows, -1
    return plans


def tree_buffers(settings: BoostingSettings, data: Binned, plan: Array, outputs: int) -> Tree:
    leaves, team, width = int(plan["max_leaves"]), int(plan["threads"]), len(data.features)
    slots = min(leaves, _OPEN_LEAVES) if plan["grows_fully"] else leaves
    slots = slots // 2 if settings.symmetric else slots  # the last level is not searched
    usable = np.count_nonzero(data.features["bins"])
    drawn = math.ceil(settings.max_features_per_tree * usable)
    plan["draws_features"], plan["split_features"] = (
        drawn < usable,
        math.ceil(settings.max_features * drawn),
    )
    is_constrained = bool(len(settings.interaction_cst) or settings.max_interactions)
    plan["restricts_splits"] = is_constrained or plan["split_features"] < drawn
    # As in scikit-learn, the features that no group names form one more.
    groups = np.zeros((len(settings.interaction_cst) + 1, width), bool)
    for members, group in zip(groups, settings.interaction_cst, strict=False):
        members[list(group)] = True
    groups[-1] = ~groups.any(axis=0)
    pieces = data.by_column.shape[1] // PIECE + (leaves if settings.symmetric else 2)
    return Tree(
        nodes=np.empty(2 * leaves - 1, state.NODE),
        spans=np.empty((2 * leaves - 1, 2, 2), np.int64),
        totals=np.empty((2 * leaves - 1, outputs), np.int64),
        values=np.empty((2 * leaves - 1, outputs)),
        histograms=np.empty((slots, outputs, data.features["bins"].sum()), np.int64),
        free_slots=np.empty(slots, np.int64),
        open_leaves=np.empty(slots, np.int64),
        features=np.empty(drawn, np.int32),
        drawn=np.empty(width, bool),
        allowed=np.ones((2, width), bool),
        groups=groups,
        sides=np.zeros(BINS, np.uint8),
        pieces=np.empty(pieces, state.ROW_PIECE),
        piece_totals=np.empty((pieces, outputs), np.int64),
        sums=np.zeros((len(data.by_column) // WORD + team, WORD * BINS), np.int64),
        sparse_sums=np.zeros(data.features["bins"].sum() if len(data.row_cells) else 0, np.int64),
        best=np.empty((team, 4), state.SPLIT),  # two are used; the rest keep threads apart
        gains=np.empty((team, 2, BINS), np.float32),
        scratch=np.empty((team, 2, BINS), np.int64),
    )


def output_buffers(data: Binned, trees: int, nodes: int, outputs: int) -> Output:
    leaves = (nodes + trees) // 2
    return Output(
        roots=np.empty(trees, np.int32),
        nodes=np.zeros(nodes, state.GROWN),
        leaf_values=np.empty((leaves, outputs), np.float32),
        leaf_covers=np.empty(leaves, np.float32),
        sets=np.empty((leaves * data.features["is_category"].any(), BINS), np.uint8),
        gains=np.zeros(len(data.features)),
        losses=np.zeros((1, 2)),
    )
