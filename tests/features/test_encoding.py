import numpy as np
import pytest

from mato.features.encoding import ONE_HOT, ROBUST, SPLINE, TARGET, Encoder
from mato.features.statistics import ColumnStatistics
from mato.features.steps import WasMissing
from mato.table.schema import Column


@pytest.mark.parametrize("rows", [60, 61])
@pytest.mark.parametrize("encoding", [ONE_HOT, ROBUST, SPLINE, TARGET])
def test_a_blank_is_filled_with_its_features_median(encoding, rows):
    rng = np.random.default_rng(0)
    data = {"amount": rng.lognormal(size=rows), "day": rng.integers(900, size=rows) + 19_000.0}
    data["amount"][:4] = data["day"][:7] = np.nan
    columns = Column("amount", "number"), Column("day", "date")
    statistics = ColumnStatistics(columns, data, rng.normal(size=rows), None, 0, np.arange(rows))
    encoder = Encoder(statistics, encoding, columns)
    recipe, _ = encoder.fit_transform("median")
    raw = encoder.steps.features(data, statistics.parts).dense
    filled = [type(step) is not WasMissing for step in recipe.steps for _ in range(step.width)]
    np.testing.assert_allclose(recipe.fill[filled], np.nanmedian(raw, axis=0)[filled], rtol=1e-14)
