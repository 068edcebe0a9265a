"""Nothing on or after a cut-off changes anything as of it."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import mato
from mato.table.options import DEFAULTS
from mato.workflow.events.dataset import panel_dataset
from mato.workflow.events.options import LogOptions


def with_another_future(orders, members, cutoff, rng):
    """Later events are dropped, moved, repeated, changed and given to others, new people among
    them. The first falls on the cut-off itself. The master's later dates move too."""
    is_later = pl.col("ordered_at") >= cutoff
    count = int(rng.integers(1, 2000))
    ids = [*members["member_id"], "NEW1", "NEW2", None]
    offsets = [0, *rng.integers(0, rng.choice([2, 60, 3000]), count - 1).tolist()]
    future = pl.DataFrame(
        {
            "order_no": rng.integers(1, 50, count),
            "member_id": [ids[k] for k in rng.integers(len(ids), size=count)],
            "ordered_at": [cutoff + timedelta(days) for days in offsets],
            "product": rng.choice(["beans", "a new product"], count),
            "amount": rng.integers(-(10**9), 10**9, count),
        },
        orders.schema,
    )
    log = pl.concat([future[: count // 2], orders.filter(~is_later), future[count // 2 :]])
    left = pl.col("cancelled_on")
    moved = pl.Series([cutoff + timedelta(int(d)) for d in rng.integers(0, 90, len(members))])
    moved = moved.scatter(np.flatnonzero(rng.random(len(members)) < 0.5), None)
    return log, members.with_columns(
        cancelled_on=pl.when(left < cutoff).then(left).otherwise(moved)
    )


@pytest.mark.parametrize("seed", range(9))
def test_later_events_change_no_feature_and_no_prediction(seed, files, models, train):
    rng, target = np.random.default_rng(seed), list(models)[seed % 3]
    cutoff = date(2024, 3, 1) + timedelta(int(rng.integers(480)))
    found = []
    for log, master in (files, with_another_future(*files, cutoff, rng)):
        asked = {"master": master, "as_of": cutoff}
        predicted = models[target].predict(log, reasons=True, **asked).drop("cancelled_on")
        found.append((train(log, target, call=mato.features, **asked), predicted))
    for before, after in zip(*found, strict=True):
        assert len(before) > 20
        assert_frame_equal(before, after, check_exact=True)


@pytest.mark.parametrize("target", [None, "amount", "cancelled_on"])
def test_later_events_change_no_model(target, files, models, train):
    cutoff = date(2025, 5, 1)
    log, master = with_another_future(*files, cutoff, np.random.default_rng(1))
    other = train(log, target, master=master, as_of=cutoff)
    assert other.backtests == models[target].backtests
    ours, theirs = (m.predict(files[0], master=files[1]) for m in (models[target], other))
    assert_frame_equal(ours, theirs, check_exact=True)


def test_each_training_row_is_what_it_would_have_been_on_its_day(files, train):
    history = train(files[0], "amount", call=mato.features, history=True)
    for cutoff in history["as_of"].unique().sort()[::12]:
        then = train(
            files[0].filter(pl.col("ordered_at") < cutoff),
            "amount",
            call=mato.features,
            as_of=cutoff,
        )
        shared = [name for name in then.columns if name in history.columns]
        assert len(shared) > 25
        rows = history.filter(pl.col("as_of") == cutoff)
        assert_frame_equal(rows[shared], then[shared], check_dtypes=False)


@pytest.mark.parametrize("horizon", ["10d", "2w", "45d", "1m", "3m", "200d"])
def test_every_window_is_later_than_every_outcome_learned_from(horizon, files):
    options = LogOptions(id="member_id", time="ordered_at", horizon=horizon, as_of="2025-05-31")
    dataset = panel_dataset(files[0], None, DEFAULTS, options)
    starts = dataset.setup.table.cells["as_of"]
    ends = starts.dt.offset_by(horizon.replace("m", "mo"))
    folds = dataset.problem.folds
    assert folds and ends.max() <= date(2025, 5, 31)
    for index, fold in enumerate(folds):
        learned = np.concatenate([fold.train, *(earlier.valid for earlier in folds[:index])])
        assert ends.gather(learned).max() <= starts.gather(fold.valid).min()
