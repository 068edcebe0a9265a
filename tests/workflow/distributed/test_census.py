from functools import reduce

import numpy as np
import polars as pl

from mato.features.levels import CROSS_FOLDS, Tally
from mato.features.text import RICH, Words, tokenise
from mato.features.text.vocabulary import Vocabulary
from mato.model.head import Head
from mato.table.schema import Column, Levels
from mato.workflow.distributed.census import Aims, Census, MergedTally
from mato.workflow.distributed.parts import Part

AIMS = Aims(Head("regression", Column("y", "number"), (), (), np.zeros(1)))


def test_merged_target_means_are_those_of_all_rows():
    random, keys = np.random.default_rng(0), [f"k{n:03}" for n in range(200)]
    levels = Levels(np.sort(random.integers(-1, 200, 900)).astype(np.int32), keys, keys)
    y = random.normal(size=200)[levels.codes] + random.normal(size=900)
    weights, lots = random.uniform(0.5, 1.5, 900), random.integers(0, 10**9, 900)
    parts = [
        Part({"c": levels[rows]}, y[rows], weights[rows], lots[rows], np.zeros(300))
        for rows in np.arange(900).reshape(3, 300)
    ]
    census = reduce(Census.merge, (Census.of(part, None, [], AIMS, 1.0) for part in parts))
    merged, whole = MergedTally.over("c", census.levels["c"], levels), Tally.of("c", levels)
    step, crossed = whole.target_means(y[None], weights, lots % CROSS_FOLDS)
    assert merged.keys.texts == whole.keys.texts
    np.testing.assert_array_equal(merged.counts, whole.counts)
    np.testing.assert_allclose(merged.means[0].table, step.table, atol=1e-6)
    np.testing.assert_allclose(
        merged.means[1][:, lots % CROSS_FOLDS, whole.codes], crossed, atol=1e-9
    )


def test_a_merged_vocabulary_is_that_of_all_rows():
    texts = pl.Series(["解約したい", "a late bill", None, "", "bill me late", "解約します"])
    each = (Vocabulary.of(tokenise(texts[start : start + 2], RICH)) for start in (0, 2, 4))
    merged = reduce(lambda left, right: left.merge(right, 10**6), each)
    ours, whole = (Words.fit("t", x, weighting="tfidf") for x in (merged, tokenise(texts, RICH)))
    assert ours.names() == whole.names() != []
    np.testing.assert_array_equal(ours.weighting.idf, whole.weighting.idf)
    assert merged.merge(merged, 3).counts[0].tolist() == [4, 4, 4]
