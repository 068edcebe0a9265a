"""Predictions are means, in the target's units, with the sign that every target has."""

import numpy as np
import polars as pl
import pytest

import mato


def claims(seed, rows=600, noise=1.5, sign=1):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    y = np.exp(6 + X[:, 0] + X[:, 1] / 2 + random.normal(0, noise, rows))
    return pl.DataFrame(X, ["a", "b", "c"]).with_columns(y=sign * y)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("seed", range(4))
def test_heavy_tails_keep_their_mean_and_their_sign(seed, sign):
    table, new = claims(seed, sign=sign), claims(100, rows=5000, sign=sign)
    model = mato.train(table, "y", effort="quick")
    predicted = model.predict(new)["prediction"].to_numpy()
    assert (sign * predicted > 0).all()
    assert predicted.mean() == pytest.approx(table["y"].mean(), rel=0.3)
    true_log = new["a"] + new["b"] / 2
    assert np.corrcoef(np.log(sign * predicted), true_log)[0, 1] > 0.9
    reasons = model.explain(pl.DataFrame({"a": [2.0], "b": [0.0], "c": [0.0]}))
    assert sign * reasons["a"][0] > 0


@pytest.mark.parametrize("sign", [1, -1])
def test_a_line_stops_at_zero_and_still_adds_up(sign):
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 500)
    table = pl.DataFrame({"x": x, "y": sign * (x - 2 + random.normal(size=500)).clip(min=0)})
    model = mato.train(table, "y", models="linear")
    assert model.predict(pl.DataFrame({"x": [-50.0]}))["prediction"].to_list() == [0]
    assert model.predict(table)["prediction"].mean() == pytest.approx(table["y"].mean(), rel=0.01)


def test_a_target_of_both_signs_has_no_floor():
    table = pl.DataFrame({"x": np.linspace(0, 10, 50)}).with_columns(z=pl.col("x").sin())
    table = table.with_columns(y=pl.col("x") - 1 + pl.col("x").cos())
    model = mato.train(table.with_columns(y=pl.col("y") - 0.5), "y", models="linear")
    assert model.predict(pl.DataFrame({"x": [-20.0], "z": [0.0]}))["prediction"][0] < -15


def test_rows_of_almost_no_weight_do_not_choose_the_scale():
    random = np.random.default_rng(0)
    x = random.uniform(0, 3, 1000)
    counted = np.arange(1000) % 2 == 0
    y = np.where(counted, 10 + 5 * x + random.normal(size=1000), np.exp(2 + 2 * x))
    table = pl.DataFrame({"x": x, "y": y, "w": np.where(counted, 1, 1e-12)})
    assert mato.train(table, "y", weight="w", models="linear").fitted.head.link == "identity"
    assert mato.train(table, "y", drop="w", models="linear").fitted.head.link == "log"


@pytest.mark.parametrize("strength", [0, 1])
def test_twenty_rows_give_no_false_confidence(strength):
    def draw(seed, rows):
        random = np.random.default_rng(seed)
        X = random.normal(size=(rows, 4))
        return pl.DataFrame(X).with_columns(y=strength * X[:, 0] + random.logistic(size=rows) > 0)

    new = draw(99, 2000)
    found = [mato.train(draw(seed, 20), "y").evaluate(new).as_dict() for seed in range(8)]
    excess = [each["scores"]["log_loss"]["value"] - each["baseline"]["log_loss"] for each in found]
    assert np.mean(excess) < 0.02
    assert max(excess) < 0.15


def test_folds_that_chose_different_penalties_do_not_ruin_the_blend():
    random = np.random.default_rng(0)
    x, side = random.normal(size=300), np.arange(300) % 2
    table = pl.DataFrame({"a": x + 6 * side, "b": x + random.normal(size=300)})
    random.integers(-2, 3, 300)
    model = mato.train(table.with_columns(y=x + random.normal(size=300) > 0), "y")
    assert model.scores["log_loss"].value < 1.05 * model.leaderboard[0].loss < 0.55


def test_a_model_that_ranks_a_heavy_tail_well_is_not_called_useless():
    def claims(seed):
        x, noise = np.random.default_rng(seed).normal(size=(2, 500))
        y = np.exp(5 + x + noise)
        y[np.abs(x).argmin()] = 1e6  # one claim makes nearly all the squared error
        return pl.DataFrame({"x": x, "y": y})

    model = mato.train(claims(0), "y", models="linear")
    assert not model.as_dict()["beats_baseline"]
    assert [notice.code for notice in model.notices] == ["ranks_only"]
    assert "use the order" in model.report().opening[-1].en
    assert model.evaluate(claims(1)).as_dict()["verdict"] == "as_expected"
    shuffled = claims(0).with_columns(pl.col("x").shuffle(seed=0))
    assert [each.code for each in mato.train(shuffled, "y", models="linear").notices] == [
        "no_skill"
    ]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("offset", [0, -5])
def test_one_huge_target_spoils_neither_the_order_nor_the_mean(seed, offset):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3000, 3))
    size, chance = np.exp(3 + 0.8 * x[:, 0]), 1 / (1 + np.exp(1 - 2 * x[:, 1]))
    y = offset + size * (rng.random(3000) < chance) * rng.gamma(4, 0.25, 3000)
    y[7] = 1e6
    table = pl.DataFrame(x).with_columns(y=y.round(1))
    model = mato.train(table[:1500], "y", effort="quick")
    predicted = model.predict(table[1500:])["prediction"].to_numpy()
    assert np.corrcoef(predicted, (size * chance)[1500:])[0, 1] > 0.8
    assert predicted.mean() == pytest.approx(y[:1500].mean(), rel=0.25)


def test_a_huge_target_that_a_column_explains_is_still_predicted():
    rng = np.random.default_rng(0)
    staff = np.append(rng.uniform(1, 50, 499), 5000).round()
    table = pl.DataFrame({"staff": staff, "profit": 3 * staff - 40 + rng.normal(0, 15, 500)})
    model = mato.train(table, "profit", effort="quick", trust="staff")
    predicted = model.predict(pl.DataFrame({"staff": [20, 4000]}))["prediction"]
    assert predicted.to_list() == pytest.approx([20, 11_960], rel=0.15)
