"""Fit gradient-boosted trees, and make their record."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.learners.trees.boosting import histogram, loss, state, tasks
from mato.learners.trees.boosting.binning import bin_rows
from mato.learners.trees.boosting.rounds import boost
from mato.learners.trees.boosting.settings import SYMMETRIC_DEPTH, BoostingSettings
from mato.learners.trees.boosting.state import BINS, PIECE, WORD, Binned, Output, Rows, Tree
from mato.learners.trees.tree import safe_unit, shares_of
from mato.predictors import walk
from mato.predictors.bins import Bins
from mato.predictors.trees import Trees, join

_LOSSES = {"squared_error": loss.SQUARED, "poisson": loss.POISSON, "gamma": loss.GAMMA}
_CELLS_A_CALL = 1 << 26  # rows × features × rounds between looks at Ctrl-C
_NODES_A_CALL = 1 << 16
_CELLS_A_THREAD = 1 << 13  # with fewer, handing out the work takes as long as doing it
_MOST_THREADS = 16  # a tree's steps are too short to keep more busy
_CACHED_WORDS = 1 << 16  # so few are quick to read in any order
_OPEN_LEAVES = 64  # splitting the smallest leaf first keeps at most log₂(rows) + 1 open


class Validation(NamedTuple):
    X: Matrix
    y: Array
    weights: Floats | None = None
    margins: Floats | None = None  # to start from, if the training rows have them


class FittedBoosting(NamedTuple):
    record: Trees  # every round that was made; `first_rounds` cuts it
    importances: Floats  # each feature's share of the gain
    # The mean loss before the first round and after each: see `loss`.
    training_losses: Floats
    validation_losses: Floats  # empty if there are no validation rows

    @property
    def rounds(self) -> int:
        return len(self.training_losses) - 1

    @property
    def best_rounds(self) -> int:
        """The number of rounds, from 1 up, with the least validation loss."""
        losses = self.validation_losses
        return int(losses[1:].argmin()) + 1 if len(losses) else self.rounds


def fit_boosting(
    X: Matrix,
    y: Array,
    weights: Floats | None,
    classes: int,
    settings: BoostingSettings,
    *,
    seed: int,
    categorical: Sequence[int] = (),
    validation: Validation | None = None,
    margins: Floats | None = None,
    first_round: int = 0,
    should_stop: Callable[[Trees], bool] | None = None,
) -> FittedBoosting:
    """`classes` is 0 for regression.

    Given `margins` to start from, the record holds only what is to be added to them. A fit that
    goes on from `first_round` earlier rounds makes the random draws that those would have led
    to. `should_stop` is shown the trees of each round, as a record that adds to those before.
    """
    outputs = classes if classes > 2 else 1
    _check(X, outputs, settings, categorical)
    parts = [_with_weight(Validation(X, y, weights, margins))]
    if validation is not None and len(validation.X):
        parts.append(_with_weight(validation))
    bins, data = bin_rows([part.X for part in parts], categorical, settings, seed)
    plans = _plan(settings, data, len(parts[0].X), classes)
    plan, width = plans[0], outputs if settings.multi_output else 1
    rows, intercept, unit, loss_unit = _rows(parts, data, plan, classes, width)
    tree = _tree(settings, data, plan, width)
    plan["seed"], plan["first_round"] = seed % 2**32, first_round
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        totals = [each.sum() for each in np.split(rows.weights, [len(parts[0].X)])]
        plan["tol"] = settings.tol and settings.tol / loss_unit * totals[len(parts) - 1]

    nodes_a_round = len(tree.nodes) * outputs // width
    cells_a_round = outputs * (data.by_column.size + len(data.row_cells) + len(rows.y))
    cells_a_round += int(plan["max_leaves"]) * outputs * tree.histograms.shape[2]
    batch = min(_CELLS_A_CALL // cells_a_round, _NODES_A_CALL // nodes_a_round, settings.max_iter)
    batch = 1 if should_stop else max(1, batch)
    out = _output(data, batch * outputs // width, batch * nodes_a_round, width)
    records: list[Trees] = []
    while plan["round"] < settings.max_iter and not plan["stopped"]:
        plan["end_round"] = end = min(plan["round"] + batch, settings.max_iter)
        if end >= len(out.losses):
            out = out._replace(losses=np.resize(out.losses, (2 * end + 1, 2)))
        _advance(data, rows, tree, plans, out)
        records.append(_record(out, plan, bins, intercept * (not records), unit))
        plan["stopped"] |= bool(should_stop and should_stop(records[-1]))
    with np.errstate(over="ignore"):
        losses = [
            out.losses[: plan["round"] + 1, i] / totals[i] * loss_unit for i in range(len(parts))
        ]
    return FittedBoosting(join(records), shares_of(out.gains), *[*losses, np.empty(0)][:2])


def _advance(data: Binned, rows: Rows, tree: Tree, plans: Array, out: Output) -> None:
    plans[["written_trees", "written_nodes", "written_leaves", "written_sets"]] = 0
    team = np.zeros(tasks.COUNTERS, np.int64)
    threads.run(lambda _: boost(data, rows, tree, plans, team, out), range(plans["threads"][0]))


def _check(X: Matrix, outputs: int, settings: BoostingSettings, categorical: Sequence[int]) -> None:
    if not (len(X) and X.width):
        raise MatoError("Boosting needs at least one row and one feature.")
    constrained = [feature for feature, direction in settings.monotonic_cst.items() if direction]
    if constrained and outputs > 1:
        raise MatoError("Monotonic constraints are not supported for multiclass classification.")
    if set(constrained) & set(categorical):
        raise MatoError("Categorical features cannot have monotonic constraints.")
    named = *settings.monotonic_cst, *(each for group in settings.interaction_cst for each in group)
    if not all(isinstance(each, int | np.integer) and 0 <= each < X.width for each in named):
        raise MatoError(f"Constraints must name features by their positions, 0 to {X.width - 1}.")


def _with_weight(part: Validation) -> Validation:
    """The rows that have weight: the others must not even place a bin's edge."""
    X, y, weights, margins = part
    if weights is None or weights.all():
        return part._replace(X=X.in_row_order())
    kept = np.flatnonzero(weights)
    if not len(kept):
        raise MatoError("Boosting needs rows whose weight is above 0.")
    return Validation(X[kept], y[kept], weights[kept], None if margins is None else margins[kept])


def _plan(settings: BoostingSettings, data: Binned, rows: int, classes: int) -> Array:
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


def _rows(
    parts: Sequence[Validation], data: Binned, plan: Array, classes: int, width: int
) -> tuple[Rows, Floats, float, float]:
    """The rows, the intercept, and the units of the margins and of the loss.

    Gradients are in single precision, so weights are scaled to a mean of 1, and a target that the
    margin predicts directly is centred and scaled.
    """
    count, kind = len(parts[0].X), int(plan["loss"])
    y = np.concatenate([part.y for part in parts], dtype=np.float64)
    given = [np.ones(len(X)) if weights is None else weights for X, _, weights, _ in parts]
    weights = np.concatenate([each / each.max() for each in given], dtype=np.float64)
    mean = weights[:count].mean()
    weights[:count] /= mean
    plan["l2"] = min(float(plan["l2"]) / (float(mean) * float(given[0].max())), 1e30)
    is_direct = kind in (loss.SQUARED, loss.QUANTILE)
    unit = safe_unit(y) if is_direct else 1.0
    y /= unit
    if parts[0].margins is None:
        constant = loss.best_constant(kind, plan["quantile"], y[:count], weights[:count], classes)
        margins, intercept = np.repeat(constant[:, None], len(y), axis=1), constant * unit
    else:
        margins = np.vstack([np.reshape(part.margins, (len(part.X), -1)) for part in parts])  # type: ignore[arg-type]
        margins = np.array(margins.T / unit, np.float64, order="C")
        intercept = np.zeros(len(margins))
        if len(margins) != (classes if classes > 2 else 1):
            raise MatoError("The starting margins must have one column for each output.")
    if is_direct:
        y -= margins[0]
        spread = 2.0 ** math.frexp(np.abs(y[:count]).max())[1]
        y, margins[0], unit = y / spread, 0, unit * min(spread, 2.0**1023 / unit)
    loss_unit = (
        unit * unit if kind == loss.SQUARED else unit * (2.0 if plan["is_absolute"] else 1.0)
    )
    pieces = sum(-(-len(part.X) // PIECE) for part in parts)
    words = -(-len(data.by_column) // (WORD * plan["threads"])) * plan["threads"]
    rows = Rows(
        y=y,
        weights=weights,
        margins=margins,
        gradients=np.empty(margins.shape, np.float32),
        hessians=np.empty(margins.shape, np.float32),
        sums=np.empty((pieces, len(margins), 4)),
        packed=np.empty((width, count), np.int64),
        gathered=np.empty((width, count), np.int64),
        order=np.empty(len(y), np.uint32),
        parted=np.empty((2, len(y)), np.uint32),
        words=np.empty((words, count), np.int64),
        words_by_row=np.empty((count * (words * count > _CACHED_WORDS), words), np.int64),
        column=np.empty(len(y), np.uint8),
    )
    return rows, intercept, unit, loss_unit


def _tree(settings: BoostingSettings, data: Binned, plan: Array, outputs: int) -> Tree:
    leaves, team, width = int(plan["max_leaves"]), int(plan["threads"]), len(data.features)
    slots = min(leaves, _OPEN_LEAVES) if plan["grows_fully"] else leaves
    slots = slots // 2 if settings.symmetric else slots  # the last level is not searched
    drawn = math.ceil(settings.max_features_per_tree * np.count_nonzero(data.features["bins"]))
    plan["split_features"] = math.ceil(settings.max_features * drawn)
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
        allowed=np.empty((2, width), bool),
        groups=groups,
        sides=np.zeros(BINS, np.uint8),
        pieces=np.empty(pieces, state.ROW_PIECE),
        piece_totals=np.empty((pieces, outputs), np.int64),
        sums=np.zeros((len(data.by_column) // WORD + team, WORD * BINS), np.int64),
        sparse_sums=np.zeros(data.features["bins"].sum() if len(data.row_cells) else 0, np.int64),
        in_order=np.arange(histogram.BLOCK, dtype=np.uint32),
        fetched=np.empty((team, histogram.BLOCK), np.int64),
        best=np.empty((team, 4), state.SPLIT),  # two are used; the rest keep threads apart
        gains=np.empty((team, 2, BINS), np.float32),
        scratch=np.empty((team, 2, BINS), np.int64),
    )


def _output(data: Binned, trees: int, nodes: int, outputs: int) -> Output:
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


def _record(out: Output, plan: Array, bins: Bins, intercept: Floats, unit: float) -> Trees:
    """The trees in `out`, with thresholds and codes in place of bins."""
    nodes, leaves = out.nodes[: plan["written_nodes"]], slice(plan["written_leaves"])
    features, members = nodes["feature"], nodes["members"]
    splits, by_set = features >= 0, members >= 0
    by_cut = splits & ~by_set
    flags = walk.SPLITS | walk.BLANK_RIGHT * nodes["blank_right"] | walk.BY_CATEGORY * by_set
    tests = (features << walk.FLAG_BITS | flags) * splits
    values = np.where(by_set, members, 0.0)
    values[by_cut] = bins.edges[bins.starts[features[by_cut]] + nodes["cut"][by_cut] - 1]
    owners, in_set = np.nonzero(out.sets[: plan["written_sets"]])
    owned_by = features[by_set][np.argsort(members[by_set])]
    scale, width = safe_unit(np.array(unit)), out.leaf_values.shape[1]
    trees = int(plan["written_trees"])
    return Trees(
        kind="sum",
        roots=out.roots[:trees].copy(),
        feeds=(np.arange(trees) * width % len(intercept)).astype(np.int32),
        intercept=intercept,
        links=np.column_stack([tests, nodes["jump"]]).astype(np.int32),
        values=values,
        covers=(out.leaf_covers[leaves] if plan["symmetric"] else nodes["cover"]).copy(),
        mixtures=np.empty((0, 0), np.float32),
        set_starts=np.searchsorted(owners, np.arange(len(owned_by) + 1)).astype(np.int32),
        set_codes=bins.edges[bins.starts[owned_by[owners]] + in_set - 1].astype(np.int32),
        leaf_values=out.leaf_values[leaves] * np.float32(unit / scale),
        leaf_scale=scale,
        symmetric=bool(plan["symmetric"]),
    )
