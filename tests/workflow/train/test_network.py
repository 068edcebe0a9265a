import numpy as np
import polars as pl
import pytest

import mato
from mato.core.errors import MatoError


def table(rows, seed):
    rng = np.random.default_rng(seed)
    (a, b), shop = rng.normal(size=(2, rows)), rng.integers(12, size=rows)
    y = a * b + shop % 2 + rng.normal(0, 0.1, rows)
    blanks = pl.Series(np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows)), nan_to_null=True)
    return pl.DataFrame({"a": a, "b": b, "c": blanks, "shop": [f"s{k}" for k in shop], "y": y})


def test_a_network_is_trained_saved_and_opened(tmp_path):
    param = {"hidden_layer_sizes": "[32,16]", "n_networks": 1}
    model, new = mato.train(table(600, 0), "y", models="network", param=param), table(300, 1)
    predicted = model.predict(new.drop("y"))["prediction"].to_numpy()
    assert np.sqrt(np.mean((predicted - new["y"].to_numpy()) ** 2)) < 0.4 * new["y"].std()
    model.save(tmp_path / "model.mato")
    opened = mato.load(tmp_path / "model.mato")
    assert np.array_equal(opened.predict(new.drop("y"))["prediction"].to_numpy(), predicted)


@pytest.mark.parametrize("param", [{"hidden_layer_sizes": "[]"}, {"dropout": 1}, {"n_networks": 0}])
def test_a_senseless_parameter_is_refused(param):
    with pytest.raises(MatoError, match="--param"):
        mato.train(table(60, 0), "y", models="network", param=param)
