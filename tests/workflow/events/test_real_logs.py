"""The awkward things that logs and masters hold."""

from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

import mato
from mato import MatoError


@pytest.fixture
def features(train):
    return lambda log, *target, **options: train(log, *target, call=mato.features, **options)


def test_features_are_what_a_person_would_count(features, told):
    rows = [
        ("007", "2024-01-01 09:00", 10, "tea"),
        ("007", "2024-01-01 09:00", 5, "cake"),  # a line item
        ("007", "2024-01-01 18:00", 1, "tea"),
        ("007", "2024-03-02 12:00", 20, "tea"),
        ("007", "2024-03-02 12:00", 20, "tea"),  # a duplicate
        ("007", "2024-03-21 23:59", -4, "tea"),  # a refund
        ("7", "2024-03-01 23:59", 8, "cake"),
        (None, "2024-03-31 10:00", 99, "tea"),
        ("7", "soon", 99, "tea"),
        ("8", "2024-04-01 00:00", 99, "tea"),
    ]
    log = pl.DataFrame(rows, ["member_id", "ordered_at", "amount", "item"], orient="row")
    found = features(log, horizon="30d", as_of="2024-04-01")
    expected = {
        "member_id": ["7", "007"],
        "days since the last order": [31, 11],
        "days since the first order": [31, 91],
        "usual days between orders": [None, 40],
        "days between the last two orders": [None, 19],
        "usual gaps since the last order": [None, 0.275],
        "orders so far": [1, 4],
        "orders in the last 30 days": [0, 2],
        "change in orders from the 30 days before": [-1, 2],
        "total amount so far": [8, 52],
        "amount in the last 30 days": [0, 36],
        "refunds so far": [0, 1],
        "different values of item": [1, 2],
        "latest item": ["cake", "tea"],
    }
    assert found[list(expected)].to_dict(as_series=False) == expected
    assert {"line_items", "refunds", "no_id", "no_time", "duplicate_rows"} <= told().keys()


def test_copies_of_a_numbered_record_count_once(files, features, told):
    log = files[0].with_row_index("line_id")
    once, twice = (features(each) for each in (log, pl.concat([log, log[-500:]])))
    assert once["total amount so far"].equals(twice["total amount so far"])
    assert "counts once" in told()["duplicate_rows"].en


def test_files_that_overlap_give_what_one_file_gives(files, features, told, tmp_path):
    log, day = files[0].drop("order_no"), pl.col("ordered_at")
    assert log.filter(day.dt.year() == 2025).is_duplicated().any()  # these must stay
    log.write_csv(whole := tmp_path / "whole.csv")
    log.filter(day < date(2025, 5, 1)).write_csv(early := tmp_path / "early.csv")
    log.filter(day >= date(2025, 1, 1)).write_csv(late := tmp_path / "late.csv")
    expected = features(whole)
    assert "overlapping_files" not in told()
    assert features([early, late]).equals(expected) and features([late, early]).equals(expected)
    both = log.drop_nulls("member_id").filter(day.is_between(date(2025, 1, 1), date(2025, 4, 30)))
    assert f"{len(both):,} rows" in told()["overlapping_files"].en


def test_ids_that_lost_their_zeros_are_named(files, features, told):
    log = files[0].with_columns(pl.col("member_id").str.strip_prefix("M"))
    features(log)
    assert "respelt_ids" not in told()
    features(pl.concat([log[:-100], log[-100:].with_columns(pl.col("member_id").str.slice(1))]))
    assert "more than one way" in told()["respelt_ids"].en
    stored = told()["respelt_ids"].without_cells()  # as a model file keeps it
    assert "such as …." in stored.en and "（… など）" in stored.ja


def test_an_id_for_all_guests_is_named_and_may_be_declared_blank(files, features, train, told):
    guests = files[0][::4].with_columns(member_id=pl.lit("Guest"))
    log, expected = pl.concat([files[0], guests]), features(files[0])
    assert "shared_id" not in told()
    assert len(features(log)) == len(expected) + 1
    assert "--missing member_id=Guest" in told()["shared_id"].en
    assert features(log, missing={"member_id": "Guest"}).equals(expected)
    model = train(log, missing={"member_id": "Guest"}, models="logistic")
    assert model.predict(log)["member_id"].equals(expected["member_id"])


def test_a_log_without_its_earlier_months_is_warned_of(files, models, told):
    orders, members = files
    for start, is_short in ((date(2024, 3, 1), False), (date(2025, 6, 1), True)):
        models[None].predict(orders.filter(pl.col("ordered_at") >= start), master=members)
        assert ("short_log" in told()) == is_short


def test_a_new_level_of_the_log_is_named(files, models, told):
    models[None].predict(files[0].with_columns(product=pl.lit("cocoa")), master=files[1])
    assert told()["unseen_level"].column == "latest product"


def test_all_of_a_logs_entities_are_never_taken_for_a_chosen_list(files, models):
    found = models[None].evaluate(
        files[0], master=files[1].with_columns(rank=1, score=1), top=len(files[1])
    )
    assert "selected_outcomes" not in {notice["code"] for notice in found.as_dict()["notices"]}


def test_the_same_period_last_year(files, features):
    found = features(files[0], "amount", as_of="2025-06-01")
    june = files[0].filter(pl.col("ordered_at").is_between(date(2024, 6, 1), date(2024, 6, 30)))
    assert found["amount in the same period last year"].sum() == june.drop_nulls()["amount"].sum()


def monthly(orders, end=date(2025, 7, 1)):
    """With a row of 0 for each quiet month."""
    month = pl.col("ordered_at").dt.strftime("%Y-%m")
    rows = orders.drop_nulls().filter(pl.col("ordered_at") < end).with_columns(month)
    totals = rows.group_by("member_id", "ordered_at").agg(pl.col("amount").abs().sum())
    grid = rows.select(pl.col("member_id").unique()).join(
        rows.select(pl.col("ordered_at").unique()), how="cross"
    )
    return (
        grid.join(totals, ["member_id", "ordered_at"], "left")
        .fill_null(0)
        .sort("ordered_at", "member_id")
    )


def test_monthly_totals_go_by_whole_months_and_zero_is_no_activity(files, train, told):
    log = monthly(files[0])
    model = train(log, horizon="30d", models="logistic")
    assert {"monthly_totals", "horizon_in_months"} <= told().keys()
    last = model.backtests[-1]
    active = log.filter(pl.col("ordered_at") == "2025-06", pl.col("amount") > 0)
    assert (last["from"], last["to"], last["true_total"]) == (
        "2025-06-01",
        "2025-06-30",
        len(active),
    )
    found = model.predict(log)
    assert (found["months since the last order"] == 1).sum() == len(active)
    assert model.predict(log, as_of="2025-06-20").equals(model.predict(log, as_of="2025-06-01"))
    with pytest.raises(MatoError, match="whole months, such as 1m"):
        train(log, horizon="2w")
    with pytest.raises(MatoError, match="learned from monthly totals"):
        model.predict(files[0].drop("product"))


@pytest.mark.parametrize("form", ["%Y%m", "%s", "%s000", "%Y%m%d%H%M", "%Y%m%d%H%M%S"])
def test_times_may_be_plain_numbers(form, files, features):
    times = pl.col("ordered_at").dt.month_start().cast(pl.Datetime)
    numbers = files[0].with_columns(times.dt.strftime(form).cast(int))
    assert features(numbers).equals(features(files[0].with_columns(times)))


def test_an_incomplete_last_month_is_left_out(files, features, told):
    log = monthly(files[0], date(2025, 6, 9))
    found = features(log)
    assert "2025-06" in told()["incomplete_period"].en
    assert found.equals(features(log, as_of="2025-06-01"))


def test_an_incomplete_last_day_gives_no_outcomes(features, told):
    times = pl.datetime_range(datetime(2024, 1, 1), datetime(2024, 3, 1, 3), "20m", eager=True)
    log = pl.DataFrame({"member_id": np.arange(len(times)) % 97, "ordered_at": times})
    assert features(log, horizon="1w", history=True)["as_of"].max() == date(2024, 2, 23)
    assert "2024-03-01" in told()["incomplete_period"].en


def test_a_mistyped_date_does_not_move_the_end(files, features, told):
    typo = files[0][:1].with_columns(ordered_at=date(2052, 1, 1))
    found = features(pl.concat([files[0], typo]))
    assert found["days since the last order"].min() == 1 and "stray_dates" in told()


def test_no_outcome_is_taken_from_beyond_the_logs_end(files, features, told):
    assert files[0]["ordered_at"].max() == date(2025, 6, 29)
    history = features(files[0], as_of="2025-12-01", history=True)
    assert history["as_of"].max() == date(2025, 5, 30) and "stale_log" in told()


def leaks(told_of):
    return {r.notice.column for r in told_of.records if r.notice.code == "leak"}


@pytest.mark.parametrize("target", [None, "cancelled_on"])
@pytest.mark.parametrize("seed", range(3))
def test_the_masters_updated_columns_are_named_and_lasting_ones_kept(
    seed, target, shop, features, caplog
):
    orders, members = shop(1000, seed)
    rng, spent = np.random.default_rng(seed), pl.col("total_spent")
    figures = orders.group_by("member_id").agg(
        last_seen=pl.col("ordered_at").max(),
        visits=pl.col("order_no").n_unique(),
        first_amount=pl.col("amount").first(),
    )
    master = members.join(figures, "member_id").with_columns(
        tier=pl.when(spent > 40_000).then(pl.lit("gold")).otherwise(pl.lit("plain")),
        reason=pl.when(pl.col("status") == "cancelled").then(pl.lit("price")),
    )
    master = master.with_columns(
        town=pl.Series(rng.choice(list("abcdefghijklmnopqrst"), len(master)))
    )
    found = features(orders, target, master=master)
    named = {"status", "total_spent", "last_seen", "visits", "tier", "reason"}
    assert leaks(caplog) == named and not named & set(found.columns)
    assert {"channel", "age", "town", "first_amount", "days since joined_on"} <= set(found.columns)
    assert "status" in features(orders, target, master=master, trust="status").columns


def test_a_master_from_after_the_as_of_date_is_checked_too(files, features, caplog):
    master = files[1].with_columns(kind="status")
    features(files[0], master=master, as_of="2025-05-01")
    assert leaks(caplog) == {"status", "kind", "total_spent"}


def test_a_master_without_those_who_left_is_a_leak(shop, features, told):
    orders, members = shop(1500, 1)
    found = features(orders, master=members.filter(status="current"))
    assert "keeps everyone" in told()["leak"].en and "channel" not in found.columns


def test_a_column_may_be_named_like_a_feature(files, train):
    orders, members = files
    log = orders.rename({"amount": "orders"})
    master = members.select("member_id", pl.col("age").alias("orders so far"))
    model = train(log, "orders", master=master, models="rates,linear")
    found = model.predict(log, master=master)
    assert found["orders so far_input"].min() >= 20 > found["orders so far"].min()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"horizon": "9m"}, "covers 546 days from 2024-01-01, which is too short.* 241d at most"),
        ({"horizon": "3y"}, "such as 90d, 2w or 1m"),
        ({"horizon": None}, "Give --horizon"),
        ({"as_of": "03/04/2025"}, "year first"),
        ({"as_of": "2020-01-01"}, "no row with .* before 2020-01-01"),
        ({"time": "product"}, "needs dates"),
        ({"target": "product"}, "holds no numbers"),
        ({"target": "cancelled_on"}, "neither has 'cancelled_on'"),
        ({"drop": "produce"}, "Did you mean 'product'"),
        ({"group": "product"}, "--group does not go"),
        ({"master": pl.DataFrame({"member_id": ["M0001", "M0002", "M0001"]})}, "repeats 'M0001'"),
        ({"master": pl.DataFrame({"member_id": ["x"], "age": [1]})}, "No 'member_id' of the log"),
        ({"master": pl.DataFrame({"age": [1]})}, "no column 'member_id'"),
    ],
)
def test_bad_input_is_explained(options, said, files, train):
    with pytest.raises(MatoError, match=said):
        train(files[0], **options)


def test_the_longest_horizon_that_is_advised_works(files, train):
    assert len(train(files[0], horizon="241d").backtests) == 1
