"""Trees written out as rules."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mato.learners.trees.growing.packing import BLANK_CODE
from mato.predictors import walk
from mato.predictors.trees import Trees


def rules(
    record: Trees,
    feature_names: Sequence[str],
    class_names: Sequence[Any] | None = None,
    *,
    levels: Mapping[int, Sequence[str]] | None = None,
    max_depth: int | None = None,
) -> str:
    """Each tree as nested if and else. `levels` names the codes of categorical features."""

    def lines(root: int) -> Iterator[str]:
        waiting: list[tuple[int, int | None]] = [(0, root)]
        while waiting:
            depth, node = waiting.pop()
            if node is None:
                text = "else:"
            elif not record.links[node, 0]:
                text = _outcome(record, node, class_names)
            elif depth == max_depth:
                text = "..."
            else:
                text = f"if {_condition(record, node, feature_names, levels or {})}:"
                left = node + int(record.links[node, 1])
                waiting += [(depth + 1, left), (depth, None), (depth + 1, left + 1)]
            yield "    " * depth + text

    trees = ["\n".join(lines(root)) for root in record.roots.tolist()]
    if len(trees) == 1:
        return trees[0]
    return "\n\n".join(f"tree {number}\n{text}" for number, text in enumerate(trees, 1))


def _condition(
    record: Trees, node: int, names: Sequence[str], levels: Mapping[int, Sequence[str]]
) -> str:
    """When a row goes right."""
    test, value = int(record.links[node, 0]), float(record.values[node])
    feature = test >> walk.FLAG_BITS
    if test & walk.BY_CATEGORY:
        codes = record.set_codes[slice(*record.set_starts[int(value) : int(value) + 2])]
        codes = codes[codes != BLANK_CODE]
        members = [levels[feature][code] if feature in levels else str(code) for code in codes]
        cases = [f"in {{{', '.join(members)}}}"] if members else []
    else:
        cases = (
            [] if value == np.inf else ["is not blank" if value == -np.inf else f"> {value:.15g}"]
        )
    if test & walk.BLANK_RIGHT:
        cases.append("is blank or 0" if test & walk.ZERO_IS_BLANK else "is blank")
    return f"{names[feature]} {' or '.join(cases)}" + (
        " and is not 0" if test & walk.ZERO_IS_BLANK and not test & walk.BLANK_RIGHT else ""
    )


def _outcome(record: Trees, node: int, class_names: Sequence[Any] | None) -> str:
    value, classes = float(record.values[node]), record.outputs
    if record.kind != "shares":
        return f"{value:.10g}"
    if classes == 1:
        shares = np.array([1 - value, value])
    elif value < classes:
        shares = np.arange(classes) == value
    else:
        shares = record.mixtures[int(value) - classes]
    best = int(shares.argmax())
    return f"{best if class_names is None else class_names[best]} ({float(shares[best]):.0%})"
