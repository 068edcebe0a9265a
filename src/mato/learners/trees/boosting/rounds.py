"""The boosting loop: evaluate the loss, decide whether to stop, and grow the round's trees."""

from mato.core.arrays import Array, Floats, Ints
from mato.core.hints import keep_loops_rolled
from mato.core.jit import kernel, subroutine
from mato.learners.trees.boosting import atomics, grower, tasks
from mato.learners.trees.boosting.histogram import UNITS
from mato.learners.trees.boosting.loss import GRADIENT_SIZE, GRADIENT_SQUARE, HESSIAN, LOSS
from mato.learners.trees.boosting.state import PIECE, Binned, Output, Rows, Tree, uniform
from mato.learners.trees.growing.state import Struct

_TINY = 1e-30  # keeps a unit above 0 when every row is fitted exactly


@kernel(allocates=False)
def boost(data: Binned, rows: Rows, tree: Tree, plans: Array, team: Ints, out: Output) -> None:
    """The first thread to arrive makes rounds up to `end_round`, or until it is time to stop.
    The others help it."""
    keep_loops_rolled()
    plan, thread = plans[0], atomics.add(team, tasks.ARRIVED, 1)
    if thread:
        tasks.work(data, rows, tree, plan, team, thread)
        return
    while True:
        if plan.evaluated < plan.round:
            plan.pieces, plan.piece_rows = len(rows.sums), len(rows.y)
            tasks.run(data, rows, tree, plan, team, tasks.EVALUATE, grower.piece_tasks(plan))
            _note_losses(rows.sums, plan, out.losses)
        if plan.stopped or plan.round == plan.end_round:
            break
        for output in range(0, len(rows.margins), tree.totals.shape[1]):
            _begin_tree(rows.sums, plan, output, output + tree.totals.shape[1])
            grower.grow(data, rows, tree, plan, team, out)
        plan.round += 1
    atomics.add(team, tasks.DISMISSED, 1)


@subroutine
def _note_losses(sums: Floats, plan: Struct, losses: Floats) -> None:
    """Stop if none of the last `patience` rounds has beaten the one before them by enough. The
    validation rows judge that or, if there are none, the training rows."""
    keep_loops_rolled()
    training, now = (plan.training_rows + PIECE - 1) // PIECE, plan.round
    losses[now, 0] = losses[now, 1] = 0.0
    for piece in range(len(sums)):
        losses[now, int(piece >= training)] += sums[piece, 0, LOSS]
    plan.evaluated, judge = now, int(len(sums) > training)
    if 0 < plan.patience <= now:
        enough = plan.tol + plan.relative_tol * abs(losses[0, judge])
        plan.stopped = True
        for later in range(now - plan.patience + 1, now + 1):
            plan.stopped &= not losses[later, judge] < losses[now - plan.patience, judge] - enough


@subroutine
def _begin_tree(sums: Floats, plan: Struct, first: int, end: int) -> None:
    """Choose the units of the packed sums so that those of all the rows just fit."""
    keep_loops_rolled()
    plan.gradient_unit = plan.hessian_unit = _TINY
    squares, hessians = 0.0, _TINY
    for k in range(first, end):
        size = hessian = 0.0
        for piece in range((plan.training_rows + PIECE - 1) // PIECE):
            size, hessian = size + sums[piece, k, GRADIENT_SIZE], hessian + sums[piece, k, HESSIAN]
            squares += sums[piece, k, GRADIENT_SQUARE]
        plan.gradient_unit = max(plan.gradient_unit, size / UNITS)
        plan.hessian_unit = max(plan.hessian_unit, hessian / UNITS)
        hessians += hessian
    number = (plan.first_round + plan.round) * sums.shape[1] + first
    plan.output, plan.chance_gain = first, squares / hessians
    plan.key = int(uniform((plan.seed << 31) + number) * 2.0**62)
