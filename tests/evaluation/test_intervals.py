import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import mato
from mato.evaluation import scores


def interval_of_rmse(errors, weights):
    predictions = scores.Predictions(errors, np.zeros(len(errors)), None, weights)
    (resampled,) = scores.resample([predictions], np.arange(len(errors)), 0.1)
    return scores.interval(*resampled["rmse"])


def test_the_interval_holds_under_uneven_weights():
    rng = np.random.default_rng(0)
    found = [interval_of_rmse(rng.normal(size=200), rng.lognormal(0, 3, 200)) for _ in range(100)]
    assert sum(score.low < 1 < score.high for score in found) >= 88


def test_thinning_many_rows_keeps_the_width(monkeypatch):
    rng = np.random.default_rng(0)
    errors, heavy = rng.normal(size=8000), np.where(np.arange(8000) < 40, 300.0, 1)
    for weights in (np.ones(8000), heavy):
        monkeypatch.setattr(scores, "_MOST_ROWS", 8000)
        whole = interval_of_rmse(errors, weights)
        monkeypatch.setattr(scores, "_MOST_ROWS", 1000)
        thinned = interval_of_rmse(errors, weights)
        assert thinned.high - thinned.low == pytest.approx(whole.high - whole.low, rel=0.4)


@pytest.fixture
def rows():
    x, noise = np.random.default_rng(0).normal(size=(2, 403))
    return pl.DataFrame({"x": x, "y": x + noise > 1, "w": np.where(np.arange(403) < 3, 400, 1)})


def test_uneven_weights_are_told(rows):
    model = mato.train(rows, "y", weight="w", models="logistic")
    for result in (model, model.evaluate(rows, weight="w")):
        assert result.as_dict()["effective_rows"] == pytest.approx(1600**2 / (3 * 400**2 + 400))
        (notice,) = (each for each in result.notices if each.code == "uneven_weights")
        assert "5.3 effective rows" in notice.en and "5.3" in notice.ja
    assert model.evaluate(rows, base_rate=0.99).as_dict()["effective_rows"] == pytest.approx(403)


def test_a_baseline_ranks_nothing(rows):
    facts = mato.train(rows, "y", drop="w", models="logistic").as_dict()
    baseline = facts["baseline"]
    assert (baseline["roc_auc"], baseline["lift_at_k"]) == (0.5, 1)
    assert baseline["average_precision"] == baseline["precision_at_k"] == facts["base_rate"]
    assert baseline["recall_at_k"] == 40 / 403


def test_the_rows_of_a_group_count_once(rows):
    fitted = mato.train(rows, "y", drop="w", models="logistic").fitted
    model = mato.Model(replace(fitted, summary=replace(fitted.summary, group="who")))
    once = rows[:100].with_row_index("who")
    often = pl.concat(once.with_columns(pl.col("x") + visit * 1e-9) for visit in range(1, 9))
    one, many = (model.evaluate(each).scores["log_loss"] for each in (once, often))
    assert (many.low, many.high) == pytest.approx((one.low, one.high))
