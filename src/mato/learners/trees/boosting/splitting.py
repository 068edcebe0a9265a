"""Find the best split in the histograms of one node, or of all the nodes of a symmetric level.

With sums of gradients G and Hessians H, a split gains Gₗ²/(Hₗ + λ) + Gᵣ²/(Hᵣ + λ) − G²/(H + λ).
The gains of the nodes and outputs that share a split are added up.
"""

import math

import numpy as np

from mato.core.arrays import Array, Floats32, Ints, Ints32
from mato.core.hints import keep_loops_rolled, signed, unsigned
from mato.core.jit import subroutine
from mato.learners.trees.boosting.histogram import gradient_of, hessian_of, in_bin
from mato.learners.trees.boosting.state import Tree, size_of, uniform
from mato.learners.trees.growing.state import Struct
from mato.predictors.bins import BLANK_BIN

_ROUNDING = 1e-10  # a gain below this share of G²/H may be only rounding error
_CATEGORY_SMOOTHING = 10  # rows; draws a rare category towards the middle of the order


@subroutine(inline="llvm")
def least_hessian(plan: Struct, min_rows: float, total: int, size: int) -> int:
    """What a child needs, in units. Histograms hold no counts, so a child's share of the rows is
    estimated by its share of the Hessian."""
    by_rows = (min_rows - 0.5) * hessian_of(total) / size if min_rows > 1 else 0.0
    return int(min(max(by_rows, plan.min_hessian / plan.hessian_unit, 1.0), 2.0**31 - 1))


@subroutine
def search(
    features: Array, tree: Tree, plan: Struct, some: Ints32, first: int, end: int, thread: int
) -> None:
    """Try some features on the nodes from `first` up to `end`, and update the thread's best."""
    which = first - plan.first_node
    best, gains = tree.best[thread, which], tree.gains[thread]
    order, ordered = tree.scratch[thread, 0], tree.scratch[thread, 1]
    for feature in some:
        if not tree.allowed[which, feature]:
            continue
        about, sides = features[feature], 0
        if about.is_category:
            order_categories(about, tree, first, end, thread)
        for node in range(first, end):
            size = size_of(tree.spans, node)
            for k in range(tree.totals.shape[1] if size > 1 else 0):
                total = tree.totals[node, k]
                least = least_hessian(plan, tree.nodes[node].min_rows, total, size)
                cells = tree.histograms[tree.nodes[node].slot, k][about.cell :][: about.bins]
                zeros = in_bin(cells, signed(about.zero_bin))
                if hessian_of(total) - max(least, hessian_of(zeros)) < least:
                    continue  # no cut can leave enough on both sides
                if about.is_category:
                    left = 0
                    for b in range(len(cells)):
                        ordered[b] = left = left + in_bin(cells, order[b])
                    cells = ordered[: len(cells)]
                blanks = 0 if about.is_category else cells[BLANK_BIN]
                if sides == 0:
                    sides, from_left = 1, gains[0]
                    for b in range(len(cells)):
                        from_left[b] = 0
                if blanks and sides == 1:  # up to here the blanks' side has made no difference
                    sides = 2
                    for b in range(len(cells)):
                        gains[1, b] = gains[0, b]
                for side in range(sides):
                    moved = blanks * side
                    if plan.monotonic:
                        rule = about.direction, tree.nodes[node], tree.values[node, k]
                        _add_bounded_gains(cells, moved, least, plan, rule, gains[side])
                    else:
                        _add_gains(cells, moved, least, plan, gains[side])
        for side in range(sides):
            # Blanks alone on the left would need a threshold below every number.
            skipped = 0 if about.is_category else 1
            own = gains[side][skipped : about.bins]
            top, bits = _largest(own), own.view(np.int32)
            gain: float = np.float64(np.int32(top).view(np.float32))
            if top > 0 and plan.random_strength:
                gain = max(1e-30, gain + _noise(plan, 2 * feature + which, end - first))
            if top > 0 and is_better(gain, feature, best):
                cut = 0
                while bits[unsigned(cut)] != top:
                    cut += 1
                best.gain, best.feature, best.cut = gain, feature, cut + skipped
                best.blank_right = side == 1 if sides == 2 else about.median_bin > best.cut


@subroutine(inline="llvm")
def is_better(gain: float, feature: int, best: Struct) -> bool:
    """A tie goes to the first feature, so the order of the searches does not matter."""
    return gain > best.gain or (gain == best.gain and feature < best.feature)


@subroutine(inline="numba")
def _largest(gains: Floats32) -> int:
    """The bits of the largest gain, or 0. Positive floats are in the order of their bits, and
    only a maximum of integers vectorises."""
    bits, top = gains.view(np.int32), np.int32(0)
    for b in range(len(bits)):
        top = max(top, bits[b])
    return int(top)


@subroutine(inline="llvm")
def _noise(plan: Struct, number: int, nodes: int) -> float:
    """A useless split's gain is a χ² for each node. Three uniform numbers stand in for a normal."""
    key = plan.key + 3 * number
    normal = 2 * (uniform(key) + uniform(key + 1) + uniform(key + 2)) - 3
    return plan.random_strength * plan.chance_gain * math.sqrt(2.0 * nodes) * normal


@subroutine(inline="llvm")
def _add_gains(cells: Ints, moved: int, least: int, plan: Struct, gains: Floats32) -> None:
    """Add the gain of each cut, when the packed sum `moved` goes from the left to the right.

    With a and b as the children's shares of H + 2λ, their two terms are ((Gₗ − a·G)²/(a·b) + G²)
    over H + 2λ. That takes one division, and loses no digits in single precision.
    """
    total, l2 = cells[len(cells) - 1], plan.l2 / plan.hessian_unit
    G, H = np.float64(gradient_of(total)), hessian_of(total)
    unit, share = plan.gradient_unit**2 / plan.hessian_unit, 1 / (H + 2 * l2)
    price = np.float32(unit * G * G * ((1 + _ROUNDING) / (H + l2) - share))
    scale, per_unit, base = np.float32(unit * share), np.float32(share), np.float32(l2 * share)
    halves, whole = cells.view(np.int32), np.float32(G)
    for i in range(len(cells)):
        left = np.int32(halves[unsigned(2 * i)] - hessian_of(moved))
        right = np.int32(H - left)
        a, b = np.float32(left) * per_unit + base, np.float32(right) * per_unit + base
        excess = np.float32(np.int32(halves[unsigned(2 * i + 1)] - gradient_of(moved))) - a * whole
        gain = excess * excess * scale / (a * b) - price
        gains[i] += gain if min(left, right) >= np.int32(least) else np.float32(0)


@subroutine
def _add_bounded_gains(
    cells: Ints,
    moved: int,
    least: int,
    plan: Struct,
    rule: tuple[int, Struct, float],
    gains: Floats32,
) -> None:
    """The same under monotonic constraints: the children's values stay within the node's bounds,
    and in the feature's direction. A value v gains −v·(2G + (H + λ)·v)."""
    direction, node, value = rule
    total, low, high, l2 = cells[len(cells) - 1], node.low, node.high, plan.l2
    g_unit, h_unit = plan.gradient_unit, plan.hessian_unit
    G, H = gradient_of(total) * g_unit, hessian_of(total) * h_unit + l2
    before = -value * (2 * G + H * value) + _ROUNDING * G * G / H
    for i in range(len(cells)):
        left = np.int32(hessian_of(cells[i] - moved))
        right = np.int32(hessian_of(total) - left)
        g_left = np.int32(gradient_of(cells[i] - moved)) * g_unit
        g_right, h_left, h_right = G - g_left, left * h_unit + l2, right * h_unit + l2
        a, b = min(max(-g_left / h_left, low), high), min(max(-g_right / h_right, low), high)
        gain = -a * (2 * g_left + h_left * a) - b * (2 * g_right + h_right * b) - before
        fits = (min(left, right) >= least) & (direction * (b - a) >= 0) & (a != b)
        gains[i] += np.float32(gain if fits else 0.0)


@subroutine
def order_categories(about: Struct, tree: Tree, first: int, end: int, thread: int) -> None:
    """Put a feature's bins in order of their mean gradient, in the thread's first scratch row.

    For one node and one output, the best of all subsets is a cut of that order (Fisher, 1958).
    Of several outputs, the one that differs most among the categories sets the order.
    """
    keep_loops_rolled()
    order, means = tree.scratch[thread, 0], tree.scratch[thread, 1].view(np.float64)
    excesses, hessians, widest = tree.gains[thread, 0], tree.gains[thread, 1], -1.0
    for k in range(tree.totals.shape[1]):
        whole, rows, spread = 1.0, signed(1), 0.0
        for b in range(about.bins):
            excesses[b] = hessians[b] = 0
        for node in range(first, end):
            total, size = tree.totals[node, k], size_of(tree.spans, node)
            if size > 1 and hessian_of(total):
                cells = tree.histograms[tree.nodes[node].slot, k][about.cell :]
                mean = gradient_of(total) / hessian_of(total)
                whole, rows = whole + hessian_of(total), rows + size
                for b in range(about.bins):
                    own = in_bin(cells, b)
                    excesses[b] += gradient_of(own) - mean * hessian_of(own)
                    hessians[b] += hessian_of(own)
        for b in range(about.bins):
            mean = excesses[b] / (hessians[b] + _CATEGORY_SMOOTHING * whole / rows)
            excesses[b], spread = mean, spread + mean * excesses[b]
        if spread > widest:
            widest = spread
            for b in range(about.bins):  # an insertion sort
                at = b
                while at and means[unsigned(at - 1)] > excesses[b]:
                    means[at], order[at], at = means[at - 1], order[at - 1], at - 1
                means[at], order[at] = excesses[b], b
