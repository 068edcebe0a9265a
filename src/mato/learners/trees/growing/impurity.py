"""How mixed a node is, and what a cut gains. Impurities here are multiplied by weight.

With weight W and class weights cₖ, the impurity is W − Σcₖ²/W for Gini and
W·log₂W − Σcₖ·log₂cₖ for entropy. Both need only Σ term(cₖ), which changes in one place when
a row crosses the cut. With two classes present, Gini is twice the squared error of a 0/1
target, so such a node is searched as a regression.
"""

import math

from mato.core.arrays import Floats
from mato.core.hints import unsigned
from mato.core.jit import subroutine
from mato.core.vectors import LANES, load, repeated, store, total, where, within
from mato.learners.trees.growing.state import Struct, TreeBuffers, Workspace

_TIE = 1e-12


@subroutine(inline="llvm")
def term(weight: float, entropy: bool, logs: Floats) -> float:
    """c² for Gini; c·log₂c for entropy, from a table when c is a whole number."""
    if not entropy:
        return weight * weight
    if 0 <= weight < len(logs) and weight == int(weight):
        return logs[unsigned(int(weight))]
    return weight * math.log2(weight) if weight > 0 else 0.0


@subroutine(inline="llvm")
def purity(terms: float, weight: float, entropy: bool, logs: Floats) -> float:
    """A cut gains purity(left) + purity(right) − purity(node)."""
    return terms - term(weight, True, logs) if entropy else terms / weight


@subroutine(inline="numba")
def measure(node: Struct, tree: TreeBuffers, work: Workspace, search: Struct) -> None:
    """Set the node's weight, value and impurity, and make its rows ready for a search."""
    size = node.end - node.start
    for i in range(0, size, LANES):
        targets = load(tree.targets, node.start + i)
        store(work.weights, i, where(within(i, size), load(tree.weights, node.start + i), 0))
        store(work.targets, i, targets)
        store(work.residuals, i, targets)
    search.size, search.present, search.scale = size, 0, 2.0 if search.classes else 1.0
    first, by_class = work.targets[0], search.classes > 2 or search.entropy
    present = _count_classes(work, size) if by_class else 0
    node.weight, node.value, node.impurity = _centre(work.weights, work.residuals, size)
    node.impurity *= search.scale
    if present > 2 or (present == 2 and search.entropy):
        terms = 0.0
        for k in range(present):
            terms += term(work.totals[k], search.entropy, work.logs)
        search.present = present
        search.purity = purity(terms, node.weight, search.entropy, work.logs)
        node.impurity = (0.0 if search.entropy else node.weight) - search.purity
    if search.classes > 2:
        node.value = first if present == 1 else -1.0
    elif by_class:
        node.value = abs(first - node.value)
    search.weight, search.tolerance = node.weight, _TIE * node.impurity
    search.min_child_weight = max(search.min_weight, node.weight * 1e-15)  # below that is rounding


@subroutine(inline="llvm")
def _count_classes(work: Workspace, size: int) -> int:
    """Number the classes present from 0, since deep nodes hold few. Returns how many.

    The residuals become 0 for the first class and 1 for the others.
    """
    numbers, totals, present = work.numbers, work.totals, 0
    for i in range(size):
        label = unsigned(int(work.targets[i]))
        if numbers[label] < 0:
            numbers[label], work.lefts[present], totals[present] = present, label, 0.0
            present += 1
        number = numbers[label]
        work.labels[i], work.residuals[i] = number, min(number, 1)
        totals[unsigned(number)] += work.weights[i]
    for k in range(present):
        numbers[int(work.lefts[k])] = -1
    return present


@subroutine(inline="llvm")
def _centre(weights: Floats, targets: Floats, size: int) -> tuple[float, float, float]:
    """Turn targets into residuals w·(y − ȳ). Returns Σw, ȳ and Σw·(y − ȳ)².

    Measuring from the first target keeps the digits of large ones, and a pure node exact.
    """
    first, weight, moved, error = targets[0], repeated(0), repeated(0), repeated(0)
    for i in range(0, size, LANES):
        weight += load(weights, i)
        moved += where(within(i, size), load(weights, i) * (load(targets, i) - first), 0)
    mean = total(moved) / total(weight)
    for i in range(0, size, LANES):
        difference = where(within(i, size), load(targets, i) - first - mean, 0)
        residuals = load(weights, i) * difference
        store(targets, i, residuals)
        error += residuals * difference
    return total(weight), first + mean, total(error)
