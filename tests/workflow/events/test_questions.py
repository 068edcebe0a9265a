import pickle
from datetime import date
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import mato
from mato import MatoError

MAY, JUNE = date(2025, 5, 1), date(2025, 6, 1)


def in_may(orders):
    rows = orders.filter(pl.col("ordered_at").is_between(MAY, JUNE, "left"))
    return dict(rows.group_by("member_id").agg(pl.col("amount").sum()).iter_rows())


def test_activity_is_predicted_for_everyone_seen_and_checked_from_the_later_log(files, models):
    (orders, members), model = files, models[None]
    found = model.predict(orders, master=members, as_of=MAY)
    seen = orders.filter(pl.col("ordered_at") < MAY)["member_id"].drop_nulls().unique().sort()
    assert found["member_id"].to_list() == seen.to_list()
    assert found.columns[: members.width] == members.columns
    assert found.columns[-3:] == ["prediction", "p_active", "p_inactive"]
    y = found["member_id"].is_in(list(in_may(orders)))
    checked = model.evaluate(orders, master=members, as_of=MAY)
    (window,) = checked.as_dict()["backtests"]
    assert (window["from"], window["to"], window["true_total"]) == (
        "2025-05-01",
        "2025-05-31",
        y.sum(),
    )
    assert window["model"] == pytest.approx(roc_auc_score(y, found["p_active"]))
    assert window["model"] == pytest.approx(checked.scores["roc_auc"].value)
    assert window["rule"] == pytest.approx(roc_auc_score(y, -found["days since the last order"]))
    recent = found["orders in the last month"] > 0
    auc = roc_auc_score(y.filter(recent), found["p_active"].filter(recent))
    assert window["recently_active"]["model"] == pytest.approx(auc)
    assert window["model"] > window["rule"]


def test_an_amount_is_its_sum_over_the_horizon(files, models):
    (orders, members), model = files, models["amount"]
    found = model.predict(orders, master=members, as_of=MAY, interval=0.9)
    y = found["member_id"].replace_strict(in_may(orders), default=0)
    checked = model.evaluate(orders, master=members, as_of=MAY).as_dict()
    (window,) = checked["backtests"]
    assert window["model"] == pytest.approx(root_mean_squared_error(y, found["prediction"]))
    assert window["rule"] == pytest.approx(
        root_mean_squared_error(y, found["amount in the last month"])
    )
    assert window["true_total"] == y.sum() == pytest.approx(window["predicted_total"], rel=0.25)
    assert window["model"] < window["rule"] and found["prediction"].min() >= 0
    assert y.is_between(found["low"], found["high"]).mean() > 0.85


def test_the_learning_weights_do_not_reach_the_scores(models):
    held_out = models["amount"].held_out().drop_nulls("prediction")
    rmse = root_mean_squared_error(held_out["amount in the next month"], held_out["prediction"])
    assert models["amount"].scores["rmse"].value == pytest.approx(rmse)


def test_those_who_have_left_are_neither_learned_from_nor_listed(files, models):
    (orders, members), model = files, models["cancelled_on"]
    learned = model.held_out()
    assert not (learned["cancelled_on"] < learned["as_of"]).any()
    within = (learned["cancelled_on"] < learned["as_of"].dt.offset_by("1mo")).fill_null(False)
    assert (learned["cancelled_on within 1 month"] == "yes").to_list() == within.to_list()
    listed = model.rank(orders, master=members, as_of=MAY)
    stayed = members.filter(
        pl.col("joined_on") < MAY, ~(pl.col("cancelled_on") < MAY).fill_null(False)
    )
    seen = orders.filter(pl.col("ordered_at") < MAY)["member_id"]
    assert set(listed["member_id"]) == set(stayed["member_id"]) & set(seen)
    (window,) = model.evaluate(orders, master=members, as_of=MAY).as_dict()["backtests"]
    assert window["true_total"] == (listed["cancelled_on"] < JUNE).sum() > 0


def test_evaluate_takes_the_latest_whole_horizon_and_refuses_an_unfinished_one(files, models):
    (orders, members), model = files, models[None]
    assert model.evaluate(orders, master=members).as_dict()["log"]["as_of"] == "2025-06-01"
    with pytest.raises(MatoError, match="must reach 2025-07-14, but it ends on 2025-06-29"):
        model.evaluate(orders, master=members, as_of="2025-06-15")
    learned = model.evaluate(orders, master=members, as_of="2025-03-01").as_dict()
    assert learned["verdict"] == "not_comparable"
    assert "training_rows" in [notice["code"] for notice in learned["notices"]]


def test_a_rival_makes_its_own_features(files, models, train):
    orders, members = files
    rival = train(orders, as_of="2025-02-01", models="logistic", lang="ja")
    both = models[None].evaluate(orders, master=members, as_of=MAY, against=rival).as_dict()
    alone = rival.evaluate(orders, as_of=MAY).scores["roc_auc"].value
    assert both["against"]["scores"]["roc_auc"] == pytest.approx(alone)
    with pytest.raises(MatoError, match="same target and horizon"):
        models[None].evaluate(orders, master=members, against=models["cancelled_on"])


def test_reasons_and_features_speak_either_language(files, models):
    (orders, members), model = files, models[None]
    en, ja = (
        model.rank(orders, master=members, label="inactive", lang=lang) for lang in ("en", "ja")
    )
    assert en["score"].equals(ja["score"]) and en["score"].is_sorted(descending=True)
    assert en["days since the last order"].equals(ja["最後の注文からの日数"])
    said = [frame.select(pl.concat_str("^reason_.$", separator="|"))[:, 0] for frame in (en, ja)]
    row = said[0].str.contains("days since the last order").arg_true()[0]
    days = en["days since the last order"][row]
    assert f"days since the last order: {days} (" in said[0][row]
    assert f"最後の注文からの日数: {days}（" in said[1][row]
    for lang, title in (("en", "Window by window"), ("ja", "期間ごとの成績")):
        assert title in model.report(lang=lang).html
    assert "最後の注文からの日数" in model.report(lang="ja").html
    assert "If the real rate differs" not in model.report().html  # --base-rate would be refused
    assert "Window by window" in model.evaluate(orders, master=members).report().html


def test_a_saved_model_holds_all_that_it_needs(files, models, tmp_path, train):
    orders, members = files
    orders.write_csv(tmp_path / "log.csv")
    members.write_excel(tmp_path / "master.xlsx")
    for model in models.values():
        model.save(tmp_path / "m.mato")
        ours = model.predict(orders, master=members)
        saved = mato.predict(
            tmp_path / "m.mato", tmp_path / "log.csv", master=tmp_path / "master.xlsx"
        )
        assert_frame_equal(ours[:, members.width :], saved[:, members.width :])
        assert pickle.loads(pickle.dumps(model)).backtests == model.backtests
    assert b"M0001" not in ZipFile(tmp_path / "m.mato").read("model.json")
    again = mato.train(orders, like=tmp_path / "m.mato", master=members, as_of=MAY)
    assert again.backtests == model.backtests
    with pytest.raises(MatoError, match="Give --master"):
        model.predict(orders)


def test_a_pandas_log_comes_back_as_pandas_with_its_own_ids(files, train):
    log = files[0].drop_nulls().with_columns(pl.col("member_id").str.slice(1).cast(int))
    model = train(log.to_pandas(), models="logistic")
    found = model.predict(log.to_pandas())
    assert found["member_id"].tolist() == sorted(set(log["member_id"]))
    parts = model.explain(log.to_pandas())
    assert np.allclose(1 / (1 + np.exp(-parts["margin"])), found["p_active"], atol=1e-5)


def test_the_commands_keep_ids_as_typed_and_never_overwrite_the_master(files, command):
    orders, members = (f.with_columns(pl.col("member_id").str.slice(1)) for f in files)
    orders.write_csv("log.csv")
    members.with_columns(pl.col("member_id").cast(int)).write_csv("master.csv")
    roles = "--id", "member_id", "--time", "ordered_at", "--horizon", "4w", "--master", "master.csv"
    assert "rule, recent" in command("train", "log.csv", *roles, "--models", "logistic").out
    pl.DataFrame({"member_id": ["0001"]}).write_csv("no.csv")
    out = command("rank", "log.mato", "log.csv", *roles[-2:], "--exclude", "no.csv").out
    listed = pl.read_csv(out.encode(), infer_schema=False)
    assert listed["member_id"].sort()[0] == "0002" and not listed["channel"].null_count()
    out = command("features", "log.csv", *roles).out
    assert out.splitlines()[1].startswith("0001,")
    assert command("features", "log.csv", *roles[-2:], "--like", "log.mato").out == out
    where = "--where", "total_spent >= 90000 and joined_on < '2024-06-01'"
    out = command("rank", "log.mato", "log.csv", *roles[-2:], *where).out
    eligible = members.filter(
        pl.col("total_spent") >= 90000, pl.col("joined_on") < date(2024, 6, 1)
    )
    assert len(out.splitlines()) - 1 == len(eligible) > 0
    command("predict", "log.mato", "log.csv", *roles[-2:], "-o", "master.csv", exits=2)


def test_a_tables_model_refuses_a_logs_options(churn, customers):
    with pytest.raises(MatoError, match="trained on a log"):
        mato.predict(churn, customers(5, seed=2), as_of="2025-01-01")


def test_features_keep_the_names_by_which_stored_models_find_them(models):
    assert [name.en for name in models["amount"].events.names] == NAMES


NAMES = [
    "days since the last order",
    "days since the first order",
    "usual days between orders",
    "days between the last two orders",
    "usual gaps since the last order",
    "irregularity of the gaps between orders",
    "orders so far",
    "orders in the last 7 days",
    "orders in the last month",
    "orders in the last 90 days",
    "orders in the last 365 days",
    "change in orders from the month before",
    "orders in the same period last year",
    "recent active days per month",
    "long-run active days per month",
    "active days expected from the rhythm so far",
    "rows per order",
    "average amount",
    "latest amount",
    "different values of product",
    "latest product",
    "% of rows with product beans",
    "% of rows with product drip bags",
    "% of rows with product filters",
    "total amount so far",
    "amount in the last 7 days",
    "amount in the last month",
    "amount in the last 90 days",
    "amount in the last 365 days",
    "change in amount from the month before",
    "amount in the same period last year",
    "refunds so far",
    "recent amount per month",
    "long-run amount per month",
    "usual amount in the last month",
    "amount expected from the rhythm so far",
    "days since joined_on",
    "days since cancelled_on",
    "amount in the next month",
]
