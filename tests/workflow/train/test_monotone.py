"""--increasing and --decreasing hold exactly, even where the data pulls the other way."""

import numpy as np
import polars as pl
import pytest

import mato

ROWS = 1200


def rows(seed, count=ROWS):
    """Neither effect is monotone, one column has a cross, and one acts as codes."""
    rng = np.random.default_rng(seed)
    up, other, noise = rng.uniform(0.2, 3, (3, count))
    down, town = rng.integers(0, 40, count), rng.integers(0, 12, count)
    y = up + np.sin(4 * up) + 0.4 * up * other + np.sin(down * 7.0) - down / 10 + noise
    y += np.cos(town * up)
    return pl.DataFrame(
        {
            "up": pl.Series(up).scatter(range(0, count, 30), None),
            "down": down,
            "other": other,
            "town": [f"town {n}" for n in town],
            "y": y,
        }
    )


def steps(model, column, output):
    """How the output changes as the column rises, on random rows: some of them far outside
    training's range, or with blanks, or with levels that training never saw."""
    rng, base = np.random.default_rng(1), rows(1, 120)
    base = base.with_columns(
        base["town"].clone().scatter(range(0, 120, 3), "nowhere"),
        base["other"].clone().scatter(range(0, 120, 7), None) * rng.choice([1, 1, -5, 9], 120),
    )
    values = np.sort([*range(-2, 43), *rng.uniform(-1, 4, 60), -1e4, 1e4])
    grid = base.drop(column).join(
        pl.DataFrame({column: values}), how="cross", maintain_order="left_right"
    )
    return np.diff(model.predict(grid)[output].to_numpy().reshape(120, -1), axis=1)


CASES = {
    "number": (pl.col("y"), {}, "prediction"),
    "negative log": (-(-pl.col("y") / 2).exp(), {}, "prediction"),
    "second class": (pl.col("y") > 3, {}, "p_True"),
    "first class": (pl.col("y") < 3, {"positive": False}, "p_False"),
    "linear": (pl.col("y"), {"models": "linear,network"}, "prediction"),
    "leafwise": (
        pl.col("y"),
        {"models": "boosting", "param": {"max_leaf_nodes": 20}},
        "prediction",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_whole_model_is_monotone_on_random_rows(case, tmp_path):
    target, options, output = CASES[case]
    table = rows(0).with_columns(y=target)
    model = mato.train(table, "y", increasing=["up"], decreasing="down", effort="quick", **options)
    model.save(tmp_path / "model.mato")
    model = mato.load(tmp_path / "model.mato")
    output = next(
        name for name in model.predict(table[:1]).columns if name.lower() == output.lower()
    )
    rising, falling = steps(model, "up", output), steps(model, "down", output)
    assert rising.min() >= 0 < rising.max()
    assert falling.max() <= 0 > falling.min()
    assert model.effect("up")["prediction"].is_sorted()


def test_without_constraints_the_same_check_fails():
    model = mato.train(rows(0), "y", effort="quick")
    assert steps(model, "up", "prediction").min() < 0 < steps(model, "down", "prediction").max()


def test_the_cost_is_the_difference_from_training_without_them():
    options = {"models": "linear,boosting,extra_trees", "effort": "quick"}
    free = mato.train(rows(0), "y", **options)
    model = mato.train(rows(0), "y", decreasing="up", **options)
    found = model.as_dict()["constraints"]
    assert found["left_out"] == ("extra_trees",) and found["is_clear"]
    assert found["loss"] == pytest.approx(model.scores["rmse"].value)
    assert found["free_loss"] == pytest.approx(free.scores["rmse"].value)
    assert found["loss"] > 1.2 * found["free_loss"]
    assert "with the constraints" in model.report().html
    assert free.as_dict()["constraints"] is None


def test_a_true_constraint_costs_a_linear_model_nothing():
    model = mato.train(rows(0, 2400), "y", increasing="other", models="linear")
    found = model.as_dict()["constraints"]
    assert found["loss"] == pytest.approx(found["free_loss"]) and found["rows"] < 2400


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"increasing": "upp"}, "Did you mean"),
        ({"increasing": "town"}, "take numbers"),
        ({"increasing": "y"}, "is the target"),
        ({"increasing": "up", "decreasing": "up,down"}, "both"),
        ({"increasing": "up", "pca": 2}, "mixes the columns"),
        ({"increasing": "up", "models": "forest"}, "cannot obey.*These can: .*boosting"),
        ({"increasing": "up", "target": "town"}, "many classes"),
    ],
)
def test_what_cannot_hold_is_refused(options, message):
    with pytest.raises(mato.MatoError, match=message):
        mato.train(rows(0, 200), **{"target": "y"} | options)
