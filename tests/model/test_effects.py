"""Effects and interactions, against synthetic data whose true ones are known."""

import datetime as dt
import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax

import mato
from mato.cli.main import main

ROWS = 3000
BONUS = {"north": 0.0, "south": 1.5, "west": -1.0}
TREES = {"models": "boosting", "effort": "quick"}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    wave, slope, idle = rng.uniform(-3, 3, (3, ROWS))
    area = rng.choice(list(BONUS), ROWS)
    y = 2 * np.sin(wave) + slope + np.vectorize(BONUS.get)(area) + rng.normal(0, 0.3, ROWS)
    return pl.DataFrame({"wave": wave, "slope": slope, "idle": idle, "area": area, "y": y})


@pytest.fixture(scope="module")
def path(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("effects") / "model.mato"
    mato.train(table, "y", **TREES).save(path)
    return path


@pytest.fixture(scope="module")
def model(path):
    return mato.load(path)


def curve(model, column, *data, **options):
    found = model.effect(column, *data, **options)
    return found["value"].to_numpy(), found["prediction"].to_numpy()


@pytest.mark.parametrize("with_rows", [False, True])
@pytest.mark.parametrize(
    ("column", "truth"),
    [("wave", lambda x: 2 * np.sin(x)), ("slope", lambda x: x), ("idle", np.zeros_like)],
)
def test_curves_match_the_true_effects(model, table, column, truth, with_rows):
    values, predictions = curve(model, column, *[table] * with_rows)
    rest = table["y"].mean() - truth(table[column].to_numpy()).mean()
    assert predictions == pytest.approx(truth(values) + rest, abs=0.2)
    assert table[column].min() < values[0] < -2.8 and 2.8 < values[-1] < table[column].max()


def test_levels_match_and_the_table_can_carry_the_observed_means(model, table):
    assert model.effect("area").columns == ["value", "prediction"]
    found = model.effect("area", observed=True).sort("value")
    truth = table.group_by("area").agg(pl.col("y").mean(), pl.len()).sort("area")
    assert found["observed"].to_list() == pytest.approx(truth["y"].to_list())
    assert found["rows"].to_list() == truth["len"].to_list()
    lifts = found["prediction"] - found["prediction"][0]
    assert lifts.to_list() == pytest.approx(list(BONUS.values()), abs=0.1)


def test_columns_that_add_up_make_no_pair(model):
    assert model.strongest_pair is None


def test_a_correlated_column_gets_only_its_own_effect():
    rng = np.random.default_rng(1)
    cause, noise, error = rng.normal(size=(3, ROWS))
    rows = pl.DataFrame({"cause": cause, "echo": cause + 0.3 * noise, "y": 3 * cause + error})
    model = mato.train(rows, "y", **TREES)
    echo = model.effect("echo", observed=True)
    assert np.polyfit(echo["value"], echo["observed"], 1)[0] > 2.5
    assert abs(np.polyfit(echo["value"], echo["prediction"], 1)[0]) < 0.4
    assert np.polyfit(*curve(model, "cause"), 1)[0] == pytest.approx(3, abs=0.4)
    assert model.strongest_pair is None


def test_the_pair_that_acts_together_is_named_with_its_share(table):
    bent = table.with_columns(y=pl.col("y") + 0.6 * pl.col("slope") * pl.col("idle"))
    found = mato.train(bent, "y", **TREES).as_dict()["strongest_pair"]
    assert set(found["columns"]) == {"slope", "idle"}
    assert found["share"] == pytest.approx(0.6**2 * 9 / bent["y"].var(), abs=0.1)


def test_probabilities_match_the_true_partial_dependence(table):
    a, b = table["wave"].to_numpy(), table["slope"].to_numpy()
    bought = np.random.default_rng(2).random(ROWS) < expit(a + b - 1)
    model = mato.train(table.with_columns(y=bought), "y", models="logistic", effort="quick")
    values, predictions = curve(model, "wave")
    assert predictions == pytest.approx(expit(values[:, None] + b - 1).mean(axis=1), abs=0.05)
    assert curve(model, "wave", label=False)[1] == pytest.approx(1 - predictions)
    assert model.strongest_pair is None


def test_many_classes_have_a_curve_each(table):
    def truth(x):
        return softmax(np.outer(x, [-1, 0, 1]), axis=1)

    draws = np.random.default_rng(3).random((ROWS, 1))
    y = np.array(list("abc"))[(truth(table["slope"]).cumsum(axis=1) < draws).sum(axis=1)]
    model = mato.train(table.with_columns(y=y), "y", models="logistic", effort="quick")
    found = model.effect("slope")
    assert found.select("p_a", "p_b", "p_c").to_numpy() == pytest.approx(
        truth(found["value"]), abs=0.05
    )
    assert (found["prediction"][0], found["prediction"][-1]) == ("a", "c")
    assert model.effect("slope", label="b")["prediction"].equals(found["p_b"])


def test_a_log_target_is_given_in_true_units(table):
    price = 100 * np.exp(0.5 * table["slope"] + 0.1 * table["y"].shuffle(0))
    model = mato.train(table.with_columns(y=price), "y", models="linear", effort="quick")
    values, predictions = curve(model, "slope")
    level = (price / np.exp(0.5 * table["slope"])).mean()
    assert model.fitted.head.link == "log"
    assert predictions == pytest.approx(level * np.exp(0.5 * values), rel=0.05)


def test_nothing_is_drawn_where_there_are_no_rows_and_no_rare_level_is_kept(table):
    rows = table.with_columns(
        slope=pl.col("slope") + 20 * pl.col("slope").sign(),
        area=pl.Series(table["area"]).scatter([0, 1], "Taro's house").scatter(range(2, 40), None),
        day=pl.Series(np.random.default_rng(4).integers(18000, 18500, ROWS)).cast(pl.Date),
    )
    model = mato.train(rows, "y", models="linear", effort="quick", shuffle=True)
    assert np.abs(curve(model, "slope")[0]).min() > 19.9
    line = model.report().charts["effect_slope"].figure().data[0]
    gap = line.x.index(None)
    assert line.x[gap - 1] < -19.9 and line.x[gap + 1] > 19.9
    assert set(model.effect("area")["value"]) == {*BONUS, None}
    assert isinstance(model.effect("day")["value"][0], dt.date)


def test_what_has_no_effect_is_refused(model):
    with pytest.raises(mato.MatoError, match="Did you mean 'wave'"):
        model.effect("wavy")
    with pytest.raises(mato.MatoError, match="is a number"):
        model.effect("wave", label="yes")
    rows = pl.DataFrame({"wave": [1.0] * 20, "slope": 1.0, "idle": 1.0, "area": "west"})
    with pytest.raises(mato.MatoError, match="does not vary"):
        model.effect("wave", rows)


def test_the_command_prints_the_same_table(path, model, table, capfd, tmp_path):
    for more in ([], ["-o", str(tmp_path / "out.csv")]):
        with pytest.raises(SystemExit, match="0"):
            main(["effect", str(path), "wave", "--observed", *more])
    printed = pl.read_csv(capfd.readouterr().out.encode())
    assert printed.equals(pl.read_csv(tmp_path / "out.csv"))
    assert printed.equals(model.effect("wave", observed=True))
    table.with_columns(pl.col("slope") + 5).write_csv(tmp_path / "shifted.csv")
    with pytest.raises(SystemExit, match="0"):
        main(["effect", str(path), "area", str(tmp_path / "shifted.csv"), "--json"])
    found = json.loads(capfd.readouterr().out)
    assert len(found["table"]) == 3 and found["notices"][0]["code"] == "drift"


def test_a_model_of_format_1_measures_on_rows_and_says_what_it_lacks(request):
    folder = request.path.parent / "format_1"
    old = next(
        m
        for m in map(mato.load, sorted(folder.glob("*.mato")))
        if getattr(m, "task", "") == "regression"
    )
    name = next(column.name for column in old.fitted.columns if column.kind == "number")
    with pytest.raises(mato.MatoError, match=r"earlier release.*table of rows"):
        old.effect(name)
    with pytest.raises(mato.MatoError, match=r"earlier release.*Train it again"):
        old.predict(folder / "rows.csv", interval=0.9)
    assert len(old.effect(name, folder / "rows.csv")) > 1
