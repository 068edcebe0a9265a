"""Effects and intervals are measured in every training run, so no odd table may trip them."""

import numpy as np
import polars as pl
import pytest

import mato


def odd_table(rng):
    rows = int(rng.choice([12, 25, 70, 400]))
    x = rng.normal(size=rows)
    columns = {
        "plain": x,
        "huge": x * 1e30 + rng.normal(size=rows) * 1e30,
        "tiny": rng.normal(size=rows) * 1e-30,
        "mostly_zero": (rng.random(rows) < 0.05) * rng.normal(size=rows),
        "mostly_blank": pl.Series(np.where(rng.random(rows) < 0.9, np.nan, x), nan_to_null=True),
        "flag": rng.integers(0, 2, rows),
        "far_apart": rng.choice([0, 1, 1000], rows),
        "moment": pl.Series(rng.integers(15 * 10**11, 16 * 10**11, rows)).cast(pl.Datetime("ms")),
        "choices": rng.choice(["a;b", "b", "c;a", "c", ""], rows),
        "note": [f"this is note {n} about the item number {n % 7} here" for n in range(rows)],
    }
    names = ["plain", *rng.choice(list(columns)[1:], 4, replace=False)]
    noisy = x + rng.normal(size=rows)
    targets = [noisy, noisy.clip(min=0) ** 3, -np.exp(noisy), noisy * 1e12, noisy * 1e-12]
    weights = rng.choice([0.0, 1, 50], rows, p=[0.1, 0.8, 0.1])
    y = targets[rng.integers(len(targets))]
    return pl.DataFrame({name: columns[name] for name in names} | {"w": weights, "y": y})


@pytest.mark.parametrize("seed", range(25))
def test_odd_tables_give_finite_effects_and_ordered_intervals(seed, tmp_path):
    table = odd_table(np.random.default_rng(seed))
    options = {"models": "linear", "effort": "quick", "task": "regression", "shuffle": True}
    mato.train(table, "y", weight="w" if seed % 2 else None, **options).save(tmp_path / "m.mato")
    model = mato.load(tmp_path / "m.mato")
    for effect in model.fitted.summary.effects:
        found = model.effect(effect.column, observed=True)
        assert found["prediction"].is_finite().all() and found["value"].is_unique().all()
        assert found.filter(pl.col("observed").is_not_null())["rows"].min() >= 5
    found = model.predict(table, interval=0.5)
    assert found["prediction"].is_between(found["low"], found["high"]).all()
    assert "typically misses" in model.report().html + model.evaluate(table).report().html
