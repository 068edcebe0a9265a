"""Turn grown trees into a `Trees` record."""

import numpy as np

from mato.core.arrays import Array, Floats
from mato.learners.trees.boosting.state import Output
from mato.learners.trees.tree import safe_unit
from mato.predictors import walk
from mato.predictors.bins import Bins
from mato.predictors.trees import Trees


def to_record(out: Output, plan: Array, bins: Bins, intercept: Floats, unit: float) -> Trees:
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
