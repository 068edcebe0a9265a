"""By default, the reported score holds on later rows and on new entities. All data is synthetic."""

import numpy as np
import polars as pl
import pytest

import mato

START = np.datetime64("2021-01-01")


def codes(model):
    return [notice.code for notice in model.notices]


def daily(signal, seed, days=800):
    """Two rows a day. `signal(day, x)` is the mean."""
    random, day = np.random.default_rng(seed), np.repeat(np.arange(days), 2)
    x, other = random.normal(size=(2, len(day)))
    y = signal(day, x) + random.normal(size=len(day))
    table = pl.DataFrame({"date": START + day, "x": x, "other": other, "y": y})
    return table[:-180], table[-180:]


def trend(seed):
    return daily(lambda day, x: day / 25 + x, seed)


def season(seed):
    return daily(lambda day, x: 3 * np.sin(2 * np.pi * day / 365.25) + x, seed, days=1200)


def drift(seed):
    walk = np.random.default_rng(seed + 99).normal(0, 0.12, 800).cumsum()
    return daily(lambda day, x: walk[day] + x * (1 + day / 400), seed)


def irrelevant(seed):
    return daily(lambda day, x: np.sin(2 * x) + x, seed)


def panel(seed, name="customer_id"):
    """A row for each customer and month, until they leave."""
    random, rows = np.random.default_rng(seed), []
    for customer in random.permutation(1500):
        for tenure, month in enumerate(range(random.integers(0, 10), 11)):
            use = random.poisson(5)
            leaves = random.random() < 1 / (1 + np.exp(0.5 * use - 0.3))
            rows.append((f"K{customer:05}", f"2022-{month + 1:02}-01", tenure, use, int(leaves)))
            if leaves:
                break
    table = pl.DataFrame(rows, [name, "date", "tenure", "use", "y"], orient="row").sort("date")
    is_last = pl.col("date") == "2022-11-01"
    return table.filter(~is_last), table.filter(is_last)


@pytest.mark.parametrize("make", [trend, season, drift, panel, irrelevant])
def test_the_interval_holds_on_later_rows_and_the_model_is_an_experts(make):
    known, later = make(seed=0)
    model = mato.train(known, "y")
    expert = mato.train(known, "y", time="date", drop="customer_id" if make is panel else ())
    loss = "log_loss" if make is panel else "rmse"
    found, promised = model.evaluate(later).scores[loss], model.scores[loss]
    assert found.low < promised.high and promised.low < found.high
    assert found.value < 1.02 * expert.evaluate(later).scores[loss].value
    if make is not season:  # which may go either way
        assert ("time_order" in codes(model)) == (make is not irrelevant)


@pytest.mark.parametrize("name", ["customer_id", "who"])
def test_a_panels_key_neither_flatters_the_score_nor_becomes_a_reason(name):
    known, later = panel(seed=1, name=name)
    model = mato.train(known, "y", effort="quick")
    assert model.scores["roc_auc"].value == pytest.approx(
        model.evaluate(later).scores["roc_auc"].value, abs=0.05
    )
    assert not model.rank(later, top=50)["reason_1"].str.starts_with(name).any()


def test_under_time_order_a_trusted_key_is_encoded_from_the_past_alone():
    known, later = panel(seed=1)
    model = mato.train(known, "y", time="date", trust="customer_id", models="forest")
    assert model.as_dict()["importance"]["customer_id"] < model.as_dict()["importance"]["use"] / 4
    assert model.evaluate(later).scores["roc_auc"].value > 0.7


def test_a_shop_that_helps_on_later_rows_is_kept():
    random = np.random.default_rng(0)
    shop, week = np.tile(np.arange(40), 50), np.repeat(np.arange(50), 40)
    y = 3 * random.normal(size=40)[shop] + week / 3 + random.normal(size=2000)
    table = pl.DataFrame({"shop_id": [f"S{n}" for n in shop], "week": week, "y": y})
    model = mato.train(table[:1600], "y", effort="quick")
    assert "time_order" in codes(model)
    assert model.evaluate(table[1600:]).scores["rmse"].value < 1.2


@pytest.mark.parametrize("arrange", ["reversed", "shuffled", "dropped", "blanks"])
def test_the_date_is_found_however_the_file_is_arranged(arrange):
    table, options = trend(seed=1)[0], {"drop": "date"} if arrange == "dropped" else {}
    if arrange == "dropped":  # then another column tells the time, and shuffling still flatters
        table = table.with_columns(meter=pl.int_range(pl.len()) * 1.5 + pl.col("other") * 30)
    elif arrange == "blanks":
        table = table.with_columns(date=pl.when(pl.int_range(pl.len()) % 50 > 0).then("date"))
    else:
        table = table.reverse() if arrange == "reversed" else table.sample(fraction=1, shuffle=True)
    model = mato.train(table, "y", models="linear", **options)
    assert "time_order" in codes(model)
    assert model.as_dict()["rows"] == table.height


@pytest.mark.parametrize(
    ("name", "in_order"),
    [("birth_date", True), ("入会日", True), ("signed_up", True), ("d", False)],
)
def test_a_date_that_describes_the_row_changes_nothing(name, in_order):
    table = trend(seed=1)[0].rename({"date": name})
    table = table if in_order else table.sample(fraction=1, shuffle=True, seed=0)
    ours, shuffled = (mato.train(table, "y", models="linear", shuffle=s) for s in (False, True))
    assert ours.predict(table).equals(shuffled.predict(table))


def test_shuffle_opts_out(command):
    trend(seed=1)[0].write_csv("sales.csv")
    words = ["train", "sales.csv", "--target", "y", "--models", "linear"]
    assert "--shuffle" in command(*words).err
    assert "cross-validation" in command(*words, "--shuffle", "--json").out
    assert "only one" in command(*words, "--shuffle", "--time", "date", exits=2).err


def visits(seed, name):
    """Each patient's own level is half of the target, and their height gives them away."""
    random = np.random.default_rng(seed)
    who, x = random.permutation(np.repeat(np.arange(150), 8)), random.normal(size=1200)
    level, height = random.normal(size=(2, 150))[:, who]
    y = level + x + random.normal(0, 0.5, 1200)
    return pl.DataFrame({name: [f"P{seed}{n:03}" for n in who], "height": height, "x": x, "y": y})


@pytest.mark.parametrize(
    ("name", "drop"), [("patient", ()), ("患者ID", ()), ("unit_id", "unit_id")]
)
def test_recurring_entities_are_kept_to_one_side(name, drop):
    model = mato.train(visits(1, name), "y", effort="quick", drop=drop)
    found = model.evaluate(pl.concat([visits(seed, name) for seed in range(2, 8)]))
    assert "grouped" in codes(model)
    assert model.scores["rmse"].low < found.scores["rmse"].value < model.scores["rmse"].high


@pytest.mark.parametrize("name", ["product_code", "item_id", "商品コード"])
def test_a_catalogue_is_learned_from(name):
    random = np.random.default_rng(0)
    item, count = random.integers(0, 50, 900), random.integers(5, 8, 900)
    price = random.lognormal(3, 1, 50)[item] * count + random.normal(size=900)
    table = pl.DataFrame({name: [f"A{n}" for n in item], "count": count, "price": price})
    model = mato.train(table, "price", models="linear")
    assert not {"grouped", "leak"} & set(codes(model))
    assert model.scores["r2"].value > 0.9


def test_quarters_order_a_table_and_come_back_as_typed(tmp_path):
    random, quarter = np.random.default_rng(0), np.repeat(np.arange(40), 10)
    sales = random.normal(0, 5, 40).cumsum()[quarter] + random.normal(size=400)
    names = [f"{2015 + each // 4}Q{each % 4 + 1}" for each in quarter]
    table = pl.DataFrame({"quarter": names, "x": random.normal(size=400), "sales": sales})
    model = mato.train(table, "sales", models="extra_trees", effort="quick")
    assert "in order of 'quarter'" in model.as_dict()["validation"]
    assert len(model.rank(table, where="quarter >= '2024Q3'")) == 20
    assert len(model.rank(table, where="quarter LIKE '2024%'")) == 40
    model.predict(table, output=tmp_path / "out.xlsx")
    assert pl.read_excel(tmp_path / "out.xlsx")["quarter"].to_list() == names
