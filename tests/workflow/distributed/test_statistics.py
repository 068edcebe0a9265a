from functools import reduce

import numpy as np
import polars as pl
import pytest

from mato.features.statistics import ColumnStatistics
from mato.features.text import RICH, Words, tokenise
from mato.features.text.vocabulary import Vocabulary
from mato.model.head import Head
from mato.table.schema import Column, Levels
from mato.workflow.distributed.part import Part
from mato.workflow.distributed.statistics import ClusterStatistics, ColumnCounts, Plan

HEAD = Head("regression", Column("y", "number"), (), (), np.zeros(1))


@pytest.mark.parametrize("in_time_order", [False, True])
def test_merged_target_encodings_are_those_of_all_rows(in_time_order):
    random, keys = np.random.default_rng(0), [f"k{n:03}" for n in range(200)]
    levels = Levels(np.sort(random.integers(-1, 200, 900)).astype(np.int32), keys, keys)
    y = random.normal(size=200)[levels.codes] + random.normal(size=900)
    weights, groups = random.uniform(0.5, 1.5, 900), random.integers(0, 10**9, 900)
    times = random.random(900)
    whole = ColumnStatistics(
        [], {"c": levels}, y, weights, 0, groups, times if in_time_order else None
    )
    parts = [
        Part({"c": levels[rows]}, y[rows], weights[rows], groups[rows], np.zeros(300), times[rows])
        for rows in np.arange(900).reshape(3, 300)
    ]
    plan = Plan(None, HEAD, 1.0, [], whole.targets, whole.cross_fitting)
    counts = reduce(ColumnCounts.merge, (ColumnCounts.of(part, plan) for part in parts))
    merged = ClusterStatistics(whole, counts)
    assert merged.levels("c").keys.texts == whole.levels("c").keys.texts
    np.testing.assert_array_equal(merged.levels("c").counts, whole.levels("c").counts)
    for ours, theirs in zip(merged.target_encoding("c"), whole.target_encoding("c"), strict=True):
        np.testing.assert_allclose(ours.step.table, theirs.step.table, atol=1e-6)
        if theirs.cross_fitted is not None:
            np.testing.assert_allclose(ours.cross_fitted, theirs.cross_fitted, atol=1e-9)


def test_a_merged_vocabulary_is_that_of_all_rows():
    texts = pl.Series(["解約したい", "a late bill", None, "", "bill me late", "解約します"])
    each = (Vocabulary.of(tokenise(texts[start : start + 2], RICH)) for start in (0, 2, 4))
    merged = reduce(lambda left, right: left.merge(right, 10**6), each)
    ours, whole = (Words.fit("t", x, weighting="tfidf") for x in (merged, tokenise(texts, RICH)))
    assert ours.names() == whole.names() != []
    np.testing.assert_array_equal(ours.weighting.idf, whole.weighting.idf)
    assert merged.merge(merged, 3).counts[0].tolist() == [4, 4, 4]
