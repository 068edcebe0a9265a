"""A forest on a cluster: sub-forests of a few trees, each grown on a worker from its own rows."""

from dataclasses import replace

import numpy as np

from mato.core import threads
from mato.core.rows import Block
from mato.predictors.trees import Trees, join
from mato.workflow.distributed.rows import ClusterRows
from mato.workflow.train.candidates.base import Candidate, Fit
from mato.workflow.train.sample import Sample

SUB_FORESTS = 10
MOST_CELLS = 1 << 22  # that a sub-forest learns from
_TREES = 100


def fit(candidate: Candidate, rows: ClusterRows, classes: int, seed: int) -> tuple[Fit, float]:
    """Also gives the share of the rows that each sub-forest drew."""
    cluster, trees = rows.cluster, int(candidate.params.get("n_estimators", _TREES))
    sizes = [span.stop - span.start for span in threads.spans(trees, -(-trees // SUB_FORESTS))]
    share = min(1.0, MOST_CELLS / (rows.cells + 2 * rows.count))
    bags = (rows.bags(len(sizes) if share < 1 else 1, share, seed) * len(sizes))[: len(sizes)]
    seeds = np.random.SeedSequence(seed).generate_state(len(sizes)).tolist()
    grown = cluster.map(_grow, bags, sizes, seeds, shared=(candidate, classes))
    return cluster.result(cluster.merged(grown, _joined)), share


def _grow(bag: Block, trees: int, seed: int, candidate: Candidate, classes: int) -> Fit:
    sample = Sample(bag.X, bag.y, bag.weights, classes, [], seed)
    candidate = replace(candidate, params={**candidate.params, "n_estimators": trees})
    return candidate.fit(sample, candidate.fixed(sample) or 1)


def _joined(left: Fit, right: Fit) -> Fit:
    assert isinstance(left.record, Trees) and isinstance(right.record, Trees)
    return left._replace(record=join([left.record, right.record]))
