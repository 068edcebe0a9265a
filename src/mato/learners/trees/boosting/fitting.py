"""Fit gradient-boosted trees, and make their record."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.learners.trees.boosting import tasks
from mato.learners.trees.boosting.binning import bin_rows
from mato.learners.trees.boosting.plan import make_plan, output_buffers, tree_buffers
from mato.learners.trees.boosting.record import to_record
from mato.learners.trees.boosting.rounds import boost
from mato.learners.trees.boosting.rows import Labelled, prepare_rows
from mato.learners.trees.boosting.settings import BoostingSettings
from mato.learners.trees.boosting.state import Binned, Output, Rows, Tree
from mato.learners.trees.tree import shares_of
from mato.predictors.trees import Trees, join

_CELLS_A_CALL = 1 << 26  # rows × features × rounds between looks at Ctrl-C
_NODES_A_CALL = 1 << 16


Validation = Labelled  # the rows that a fit stops early on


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
    parts = [Labelled(X, y, weights, margins).with_weight()]
    if validation is not None and len(validation.X):
        parts.append(validation.with_weight())
    bins, data = bin_rows([part.X for part in parts], categorical, settings, seed)
    plans = make_plan(settings, data, len(parts[0].X), classes)
    plan, width = plans[0], outputs if settings.multi_output else 1
    rows, intercept, unit, loss_unit = prepare_rows(parts, data, plan, classes, width)
    tree = tree_buffers(settings, data, plan, width)
    plan["seed"], plan["first_round"] = seed % 2**32, first_round
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        totals = [each.sum() for each in np.split(rows.weights, [len(parts[0].X)])]
        plan["tol"] = settings.tol and settings.tol / loss_unit * totals[len(parts) - 1]

    nodes_a_round = len(tree.nodes) * outputs // width
    cells_a_round = outputs * (data.by_column.size + len(data.row_cells) + len(rows.y))
    cells_a_round += int(plan["max_leaves"]) * outputs * tree.histograms.shape[2]
    batch = min(_CELLS_A_CALL // cells_a_round, _NODES_A_CALL // nodes_a_round, settings.max_iter)
    batch = 1 if should_stop else max(1, batch)
    out = output_buffers(data, batch * outputs // width, batch * nodes_a_round, width)
    records: list[Trees] = []
    while plan["round"] < settings.max_iter and not plan["stopped"]:
        plan["end_round"] = end = min(plan["round"] + batch, settings.max_iter)
        if end >= len(out.losses):
            out = out._replace(losses=np.resize(out.losses, (2 * end + 1, 2)))
        _advance(data, rows, tree, plans, out)
        records.append(to_record(out, plan, bins, intercept * (not records), unit))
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
        raise MatoError(t"Constraints must name features by their positions, 0 to {X.width - 1}.")
