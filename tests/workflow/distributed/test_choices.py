import numpy as np
import polars as pl

import mato


def test_sets_of_choices_are_learned_on_a_cluster(client, parts):
    rng = np.random.default_rng(0)
    sets = [rng.choice(list("abcdefghijkl"), rng.integers(1, 6), replace=False) for _ in range(800)]
    y = [("a" in each) != (n % 10 == 0) for n, each in enumerate(sets)]
    frame = pl.DataFrame({"x": rng.normal(size=800), "tags": list(map(";".join, sets)), "y": y})
    model = mato.train(
        parts(frame, "csv"), "y", models="logistic", scheduler=client.scheduler.address
    )
    later = pl.DataFrame({"x": [0.0, 0.0], "tags": ["l;k;j;i;h;g;a", "l;k;j;i;h;g"]})
    with_a, without = model.predict(later)["p_true"]
    assert with_a > 0.5 > without
