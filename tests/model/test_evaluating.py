"""What `evaluate` counts as evidence."""

import numpy as np
import polars as pl
import pytest

import mato
from mato.table import pieces


@pytest.fixture
def in_batches(tmp_path, monkeypatch):
    def write(table):
        monkeypatch.setattr(pieces, "PIECE_BYTES", 6000)
        table.write_csv(tmp_path / "new.csv")
        assert len(list(pieces.batches(tmp_path / "new.csv"))) > 2
        return tmp_path / "new.csv"

    return write


def bounds(score):
    return score.low, score.value, score.high


def test_copies_of_rows_narrow_no_interval(churn, customers, in_batches):
    table = customers(150, seed=2)
    rival = mato.train(customers(200, seed=3), "churned", models="logistic", effort="quick")
    once, copied = churn.evaluate(table, against=rival).summary, pl.concat([table] * 4)
    for data in (copied, in_batches(copied)):
        found = churn.evaluate(data, against=rival).summary
        for name in ("log_loss", "roc_auc"):
            expected = once.assessment.scores[name], once.comparison.differences[name]
            assert bounds(found.assessment.scores[name]) == pytest.approx(bounds(expected[0]))
            assert bounds(found.comparison.differences[name]) == pytest.approx(bounds(expected[1]))


def test_copies_of_faultless_rows_prove_no_more():
    x = np.random.default_rng(0).normal(size=(200, 2))
    table = pl.DataFrame({"x": x[:, 0] + np.sign(x[:, 0]), "z": x[:, 1], "y": x[:, 0] > 0})
    model = mato.train(table, "y", models="logistic")
    accuracy = model.evaluate(pl.concat([table[:27]] * 30)).scores["accuracy"]
    assert bounds(accuracy) == pytest.approx((1 - 3 / 30, 1, 1))


def test_rows_that_are_equal_by_chance_each_count(in_batches):
    rng = np.random.default_rng(0)
    level = rng.integers(3, size=4000)
    table = pl.DataFrame({"kind": np.array(["aaa", "bbb", "ccc"])[level]})
    table = table.with_columns(y=rng.random(4000) < (level + 1) / 4)
    model = mato.train(table[:1000], "y", models="logistic")
    for data in (table[1000:], in_batches(table[1000:])):
        low, value, high = bounds(model.evaluate(data).scores["accuracy"])
        assert high - low == pytest.approx(3.92 * np.sqrt(value * (1 - value) / 3000), rel=0.25)


def test_copies_of_coarse_rows_narrow_no_interval():
    rng = np.random.default_rng(0)
    a, b = rng.integers(6, size=(2, 600))
    table = pl.DataFrame({"a": a, "b": b, "y": rng.random(600) < (a + 1) / 7})
    model, new = mato.train(table[:500], "y", models="logistic"), table[500:]

    def width(rows):
        low, _, high = bounds(model.evaluate(rows).scores["log_loss"])
        return high - low

    repeated, named = pl.concat([new] * 10), new.with_row_index("id")
    for rows in (repeated, repeated.with_row_index("id"), named[rng.integers(100, size=4000)]):
        assert width(rows) == pytest.approx(width(new), rel=0.3)


def test_a_batch_may_weigh_nothing(churn, customers, in_batches, told):
    table = customers(400, seed=2).with_columns(w=np.arange(400) // 200)
    found = churn.evaluate(in_batches(table), weight="w").scores["log_loss"]
    assert bounds(found) == pytest.approx(bounds(churn.evaluate(table[200:]).scores["log_loss"]))
    assert told()["no_weight"].column == "w"
    with pytest.raises(mato.MatoError, match="Every weight in 'w' is 0"):
        churn.evaluate(table[:200], weight="w")


def test_strange_labels_are_judged_against_the_whole_file(churn, customers, in_batches, told):
    table = customers(400, seed=2).sort("churned")
    table = table.with_columns(table["churned"].scatter(range(10), "paused"))
    assert churn.evaluate(in_batches(table)).as_dict()["rows"] == 390
    assert told()["unseen_label"].en.startswith("Left out: 10 rows")


def test_a_constant_outcome_has_no_r2():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"x": rng.normal(size=100), "y": rng.normal(size=100)})
    model = mato.train(table, "y", models="linear")
    assert list(model.evaluate(table[:3].with_columns(y=0.1)).scores) == ["rmse", "mae"]
