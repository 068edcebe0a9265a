import os
import signal

import numpy as np
import pytest
from scipy import sparse

from mato.core import rows as core_rows
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows, gather
from mato.learners.kmeans.lloyd import fit_kmeans
from mato.learners.linear.newton import fit_logistic
from mato.learners.pca.components import fit_pca
from mato.workflow.distributed.rows import ClusterRows, HeldBlock


@pytest.fixture
def both(cluster):
    """The same rows, sorted by class: here, and there in 11 blocks, which merge in two rounds."""
    random = np.random.default_rng(0)
    y = np.sort(random.integers(0, 3, 1100)).astype(np.int32)
    dense = random.normal(size=(1100, 4)) + 2 * np.eye(3, 4)[y]
    X = Matrix.beside(dense, sparse.random_array((1100, 5), density=0.2, rng=random, dtype="f"))
    blocks = [
        cluster.submit(HeldBlock.of, X[rows], y[rows], np.ones(100), int(rows[0]))
        for rows in np.arange(1100).reshape(11, 100)
    ]
    return LocalRows(X, y), ClusterRows(cluster, blocks)


def test_learners_match(both):
    here, there = both
    assert (there.count, there.cells, there.width) == (here.count, here.cells, here.width)
    np.testing.assert_allclose(fit_pca(there, 4).axes, fit_pca(here, 4).axes, atol=1e-9)
    start = here.X.all_dense()[[0, 1, 1099]]
    ours, theirs = (fit_kmeans(rows, 3, 0, start=start) for rows in both)
    np.testing.assert_allclose(theirs.record.centres, ours.record.centres, atol=1e-9)
    np.testing.assert_array_equal(theirs.sizes, ours.sizes)


def test_a_worker_killed_between_passes_changes_no_bit(both, cluster, monkeypatch):
    _, there = both
    expected = fit_logistic(there, 3, 1.0).record
    reduce, passes = there.reduce, []

    def killing(*arguments, **options):
        passes.append(None)
        if len(passes) == 4:
            (holder, *_), *_ = cluster.client.who_has(there.blocks[:1]).values()
            os.kill(cluster.client.run(os.getpid)[holder], signal.SIGKILL)
        return reduce(*arguments, **options)

    monkeypatch.setattr(there, "reduce", killing)
    np.testing.assert_array_equal(fit_logistic(there, 3, 1.0).record.weights, expected.weights)
    assert len(passes) > 4


def test_bags_share_the_rows_out(both, cluster):
    here, there = both
    bags = [cluster.result(bag) for bag in there.bags(2, 0.5, seed=0)]
    assert all(set(bag.y) == {0, 1, 2} for bag in bags)
    drawn = np.concatenate([bag.X.dense[:, 0] for bag in bags])
    np.testing.assert_array_equal(np.sort(drawn), np.sort(here.X.dense[:, 0]))


def test_many_rows_are_never_gathered(both, monkeypatch):
    monkeypatch.setattr(core_rows, "_MAX_GATHERED_CELLS", 1000)
    with pytest.raises(MatoError, match="cannot run on a cluster"):
        gather(both[1])
