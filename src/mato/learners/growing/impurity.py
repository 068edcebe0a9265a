"""How mixed a node is, and what a cut gains. Impurities here are multiplied by weight.

With weight W and class weights cₖ, the impurity is W − Σcₖ²/W for Gini and
W·log₂W − Σcₖ·log₂cₖ for entropy. Both need only Σ term(cₖ), which changes in one place when
a row crosses the cut. With two classes present, Gini is twice the squared error of a 0/1
target, so such a node is searched as a regression.
"""

import math

from mato.core.arrays import Floats
from mato.learners.growing.compiling import outline, step, unsigned, vector_step
from mato.learners.growing.state import Sapling, Struct, Work

_TIE = 1e-12


@step
def term(weight: float, entropy: bool, logs: Floats) -> float:
    """c² for Gini; c·log₂c for entropy, from a table when c is a whole number."""
    if not entropy:
        return weight * weight
    if 0 <= weight < len(logs) and weight == int(weight):
        return logs[unsigned(int(weight))]
    return weight * math.log2(weight) if weight > 0 else 0.0


@step
def purity(terms: float, weight: float, entropy: bool, logs: Floats) -> float:
    """A cut gains purity(left) + purity(right) − purity(node)."""
    return terms - term(weight, True, logs) if entropy else terms / weight


@outline
def measure(node: Struct, tree: Sapling, work: Work, search: Struct) -> None:
    """Copy the node's rows side by side, and set its weight, value and impurity."""
    rows, size = tree.rows[node.start : node.end], node.end - node.start
    weights, residuals = work.weights, work.residuals
    for i in range(size):
        weights[i], residuals[i] = tree.samples[rows[i], 0], tree.samples[rows[i], 1]
    search.size, search.present, search.scale = size, 0, 2.0 if search.classes else 1.0
    first, by_class = residuals[0], search.classes > 2 or search.entropy
    present = _count_classes(work, size) if by_class else 0
    node.weight, node.value, node.impurity = _centre(weights, residuals, size)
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
    search.lightest = max(search.min_weight, node.weight * 1e-15)  # below that is rounding


@step
def _count_classes(work: Work, size: int) -> int:
    """Number the classes present from 0, since deep nodes hold few. Returns how many.

    The targets become 0 for the first class and 1 for the others.
    """
    numbers, totals, targets, present = work.numbers, work.totals, work.residuals, 0
    for i in range(size):
        label = unsigned(int(targets[i]))
        if numbers[label] < 0:
            numbers[label], work.lefts[present], totals[present] = present, label, 0.0
            present += 1
        number = numbers[label]
        work.labels[i], targets[i] = number, min(number, 1)
        totals[unsigned(number)] += work.weights[i]
    for k in range(present):
        numbers[int(work.lefts[k])] = -1
    return present


@vector_step
def _centre(weights: Floats, targets: Floats, size: int) -> tuple[float, float, float]:
    """Turn targets into residuals w·(y − ȳ). Returns Σw, ȳ and Σw·(y − ȳ)².

    Measuring from the first target keeps the digits of large ones, and a pure node exact.
    """
    first, weight, total, error = targets[0], 0.0, 0.0, 0.0
    for i in range(size):
        targets[i] -= first
        weight += weights[i]
        total += weights[i] * targets[i]
    mean = total / weight
    for i in range(size):
        difference = targets[i] - mean
        targets[i] = weights[i] * difference
        error += targets[i] * difference
    return weight, first + mean, error
