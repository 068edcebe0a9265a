"""Prediction intervals, against synthetic data whose noise is known."""

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from scipy.stats import binomtest

import mato
from mato.evaluation.coverage import Coverage

CHEAP = {"models": "linear", "effort": "quick"}


def noisy(rows, seed):
    """The noise depends on a column that does not move the mean."""
    rng = np.random.default_rng(seed)
    x, risk = rng.uniform(-1, 1, (2, rows))
    return pl.DataFrame({"x": x, "risk": risk, "y": 5 * x + np.exp(risk) * rng.normal(size=rows)})


def prices(rows, seed):
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(2, rows))
    return pl.DataFrame({"x": x, "y": 1000 * np.exp(x + 0.3 * noise)})


def counts(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    return pl.DataFrame({"x": x, "y": rng.poisson(np.exp(x + 1)) * rng.gamma(4, 1, rows)})


def covered(found):
    return found["y"].is_between(found["low"], found["high"]).to_numpy()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("intervals") / "model.mato"
    mato.train(noisy(4000, 0), "y", **CHEAP).save(path)
    return mato.load(path)


@pytest.mark.parametrize("level", [0.5, 0.83, 0.9, 0.99])
def test_each_level_covers_its_share(model, level):
    found = model.predict(noisy(20_000, 1), interval=level)
    assert found.columns[-3:] == ["prediction", "low", "high"]
    assert covered(found).mean() == pytest.approx(level, abs=0.04 * (1 - level) ** 0.25)


def test_widths_follow_the_row_and_nest(model):
    rows = noisy(5000, 2)
    found, wider = model.predict(rows, interval=0.9), model.predict(rows, interval=0.95)
    ratio = (found["high"] - found["low"]) / (2 * 1.645 * np.exp(rows["risk"]))
    assert 0.75 < ratio.quantile(0.05) < ratio.quantile(0.95) < 1.35
    ordered = np.array(
        [wider["low"], found["low"], found["prediction"], found["high"], wider["high"]]
    )
    assert (np.diff(ordered, axis=0) >= 0).all()
    assert model.predict(rows[7:8], interval=0.9)["low"][0] == pytest.approx(found["low"][7])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("make", [prices, counts])
def test_cheap_and_dear_are_covered_alike_and_keep_their_sign(make, sign):
    train, new = (make(n, n).with_columns(pl.col("y") * sign) for n in (4000, 20_000))
    found = mato.train(train, "y", **CHEAP).predict(new, interval=0.9).sort("prediction")
    fifths = [fifth.mean() for fifth in np.array_split(covered(found), 5)]
    assert fifths[1:4] == pytest.approx([0.9] * 3, abs=0.03)
    # Where many targets are exactly 0, none can fall beyond that end.
    assert 0.87 < min(fifths) <= max(fifths) < 0.97
    assert (sign * found.select("low", "high").to_numpy() >= 0).all()


def test_later_rows_are_covered_though_the_errors_have_grown():
    shares = []
    for seed in range(4):
        rng, day = np.random.default_rng(seed), np.arange(3300) // 3
        x, noise = rng.normal(size=(2, len(day)))
        y = 2 * x + day / 200 + (1 + day / 1000) * noise
        rows = pl.DataFrame({"day": pl.Series(day + 18000).cast(pl.Date), "x": x, "y": y})
        model = mato.train(rows[:3000], "y", time="day", **CHEAP)
        shares.append(covered(model.predict(rows[3000:], interval=0.9)).mean())
    assert 0.86 < np.mean(shares) < 0.95


def test_evaluate_reports_the_coverage_of_what_predict_gives(model):
    rows = noisy(2000, 3)
    for level, options in ((0.9, {}), (0.5, {"interval": 0.5})):
        found = model.predict(rows, interval=level)
        held = model.evaluate(rows, against=model, **options).as_dict()["coverage"]
        assert (held["level"], held["value"]) == (level, pytest.approx(covered(found).mean()))
        assert held["width"] == pytest.approx((found["high"] - found["low"]).mean())
    assert "too narrow" not in model.evaluate(rows).report().html
    assert "too narrow" in model.evaluate(rows.with_columns(pl.col("y") + 2)).report().html


def test_the_coverages_own_interval_is_wilsons():
    truth = binomtest(170, 200).proportion_ci(method="wilson")
    assert Coverage(0.9, 0.85, 1, 200, np.empty((0, 4))).interval == pytest.approx(truth, abs=1e-4)


def test_what_cannot_be_given_is_refused(model):
    rows = noisy(40, 4)
    for level in (0, 1, 90, "wide"):
        with pytest.raises(mato.MatoError, match="between 0 and 1"):
            model.predict(rows, interval=level)
    with pytest.raises(mato.MatoError, match=r"40 held-out rows support at most 0\.95"):
        mato.train(rows, "y", **CHEAP).predict(rows, interval=0.99)
    classes = rows.with_columns(pl.col("y") > 0)
    with pytest.raises(mato.MatoError, match="has classes"):
        mato.train(classes, "y", models="logistic", effort="quick").predict(rows, interval=0.9)
    damaged = replace(model.fitted.intervals, knots=np.zeros(3))
    with pytest.raises(mato.MatoError, match="malformed"):
        replace(model.fitted, intervals=damaged).check()
