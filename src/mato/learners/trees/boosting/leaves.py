"""The values of the nodes, and adding those of the leaves to the rows' margins."""

import numpy as np

from mato.core.arrays import Array, Floats32
from mato.core.hints import keep_loops_rolled, unsigned
from mato.core.jit import subroutine
from mato.learners.trees.boosting.histogram import gradient_of, hessian_of
from mato.learners.trees.boosting.splitting import least_hessian
from mato.learners.trees.boosting.state import FITTED, NONE, Rows, Tree, size_of
from mato.learners.trees.growing.state import Struct

_ROUNDING = 128  # units that single precision can add to a sum, besides one for each row


@subroutine
def set_newton_values(tree: Tree, plan: Struct, node: int) -> None:
    """Newton's step, −G / (H + λ). A node with too few rows keeps its parent's value."""
    keep_loops_rolled()
    parent = tree.nodes[node].parent
    for k in range(tree.totals.shape[1]):
        total, least, value = tree.totals[node, k], 1, 0.0
        if parent != NONE:
            size, value = max(1, size_of(tree.spans, parent)), tree.values[parent, k]
            least = least_hessian(plan, float(plan.min_rows), tree.totals[parent, k], size)
        elif abs(gradient_of(total)) <= size_of(tree.spans, node) + _ROUNDING:
            total = 0  # a tree with no split must not move the margins by rounding error
        if hessian_of(total) >= least:
            hessian = hessian_of(total) * plan.hessian_unit + plan.l2
            value = -gradient_of(total) * plan.gradient_unit / hessian
        tree.values[node, k] = value


@subroutine
def bound_children(features: Array, tree: Tree, parent: int) -> None:
    """Keep a monotonic constraint exactly. A split on its feature puts a bound midway between the
    children, and all their descendants stay on their own side of it."""
    node, values = tree.nodes[parent], tree.values
    left, right = tree.nodes[node.left], tree.nodes[node.left + 1]
    a = min(max(values[node.left, 0], node.low), node.high)
    b = min(max(values[node.left + 1, 0], node.low), node.high)
    left.low, left.high, right.low, right.high = node.low, node.high, node.low, node.high
    direction = features[node.feature].direction
    if direction * (b - a) < 0:  # a symmetric tree's split need not suit every node
        a = b = values[parent, 0]
    if direction > 0:
        left.high = right.low = (a + b) / 2
    elif direction < 0:
        left.low = right.high = (a + b) / 2
    values[node.left, 0], values[node.left + 1, 0] = a, b


@subroutine
def set_quantile_value(rows: Rows, tree: Tree, plan: Struct, leaf: int) -> None:
    """The quantile loss has no curvature, so a leaf takes the quantile of its rows' residuals.
    They go where the gradients were, which have been packed by now."""
    keep_loops_rolled()
    start, end = tree.spans[leaf, FITTED, 0], tree.spans[leaf, FITTED, 1]
    residuals, weights = rows.gradients[0][start:end], rows.hessians[0][start:end]
    total = 0.0
    for i in range(end - start):
        row = rows.order[start + i]
        residuals[i], weights[i] = rows.y[row] - rows.margins[0, row], rows.weights[row]
        total += weights[i]
    tree.values[leaf, 0] = _select(residuals, weights, plan.quantile * total) if total else 0.0


@subroutine(inline="numba")
def _select(values: Floats32, weights: Floats32, wanted: float) -> float:
    """The least value with the weight `wanted` at or below it, by Hoare's selection."""
    start, end = 0, len(values)
    while True:
        pivot, below, equal = values[(start + end) >> 1], 0.0, 0.0
        for i in range(start, end):
            below += weights[i] * (values[i] < pivot)
            equal += weights[i] * (values[i] == pivot)
        goes_up, kept = wanted > below + equal, start
        if wanted > below and not goes_up:
            return float(pivot)
        wanted -= (below + equal) * goes_up
        for i in range(start, end):
            value = values[i]
            values[kept], weights[kept] = value, weights[i]
            kept += value > pivot if goes_up else value < pivot
        if kept == start:
            return float(pivot)
        end = kept


@subroutine
def settle_quantile_values(features: Array, tree: Tree, plan: Struct) -> None:
    """Give inner nodes the means of their leaves, and then apply the limits from the root down."""
    keep_loops_rolled()
    values = tree.values
    for node in range(plan.nodes - 1, -1, -1):
        left = tree.nodes[node].left
        if left != NONE:
            share = size_of(tree.spans, left) / max(1, size_of(tree.spans, node))
            values[node, 0] = share * values[left, 0] + (1 - share) * values[left + 1, 0]
    for node in range(plan.nodes):
        left = tree.nodes[node].left
        if left != NONE:
            for child in range(left, left + 2):
                if size_of(tree.spans, child) < plan.min_rows:
                    values[child, 0] = values[node, 0]
            bound_children(features, tree, node)


@subroutine
def add_to_margins(rows: Rows, tree: Tree, plan: Struct, first_row: int, end_row: int) -> None:
    """For a range of rows, so that threads do not write to the same cache lines."""
    keep_loops_rolled()
    for node in range(plan.nodes):
        for kind in range(2 if tree.nodes[node].left == NONE else 0):
            own = rows.order[tree.spans[node, kind, 0] : tree.spans[node, kind, 1]]
            if plan.tasks > 1:
                own = own[_count_below(own, first_row) : _count_below(own, end_row)]
            for k in range(tree.values.shape[1]):
                margins = rows.margins[plan.output + k]
                step = np.float32(plan.learning_rate * tree.values[node, k])  # as it is stored
                for i in range(len(own)):
                    margins[own[i]] += step


@subroutine
def _count_below(ordered: Array, limit: int) -> int:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ordered[unsigned(middle)] < limit else (low, middle)
    return low
