"""Cost-complexity pruning: keep the subtree with the least impurity + α·leaves."""

import heapq

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Flags, Floats, Ints32
from mato.core.jit import kernel
from mato.learners.trees.growing.packing import list_nodes
from mato.learners.trees.growing.state import LEAF, TreeBuffers


def prune(tree: TreeBuffers, is_category: Flags, alpha: float) -> None:
    """Cut off each subtree that gains no more than `alpha` a split."""
    slots, jumps = np.empty(len(tree.nodes), np.int32), np.empty(len(tree.nodes), np.int32)
    count = list_nodes(tree, is_category, np.empty_like(tree.roots), slots, jumps, 0)[0]
    _prune(tree.nodes, slots, jumps, np.zeros(count), alpha)


@kernel(allocates=False)
def _prune(nodes: Array, slots: Ints32, jumps: Ints32, net_gains: Floats, alpha: float) -> None:
    for at in range(len(net_gains) - 1, -1, -1):
        node, left = nodes[slots[at]], at + jumps[at]
        if node.feature != LEAF:
            net_gains[at] = max(0.0, node.gain - alpha + net_gains[left] + net_gains[left + 1])
            if net_gains[at] == 0:
                node.feature = LEAF


def weakest_links(jumps: Ints32, impurities: Floats) -> tuple[Floats, Floats]:
    """Each α at which a subtree is cut, and the leaves' total impurity after it.

    From the leaves up, a node merges with the cuts beneath it that would come after its own.
    """
    below: dict[int, list[tuple[float, float, int]]] = {}  # heaps of (−α, gain, splits)
    for at in np.flatnonzero(jumps)[::-1].tolist():
        threads.checkpoint()
        left = at + int(jumps[at])
        few, cuts = sorted((below.pop(left, []), below.pop(left + 1, [])), key=len)
        for cut in few:
            heapq.heappush(cuts, cut)
        gain, splits = max(0.0, impurities[at] - impurities[left] - impurities[left + 1]), 1
        while cuts and -cuts[0][0] >= gain / splits:
            _, more_gain, more_splits = heapq.heappop(cuts)
            gain, splits = gain + more_gain, splits + more_splits
        heapq.heappush(cuts, (-gain / splits, gain, splits))
        below[at] = cuts
    path = np.array([(0.0, impurities[jumps == 0].sum(), 0), *sorted(below.get(0, []))[::-1]])
    return np.abs(path[:, 0]), path[:, 1].cumsum()
