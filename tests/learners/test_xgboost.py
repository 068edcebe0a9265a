import numpy as np
import pytest
import xgboost
from scipy import sparse

from mato.core import threads
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.learners.xgboost.conversion import convert
from mato.learners.xgboost.fitting import fit_boosting


def messy(classes, rows=600, seed=0):
    """The dense block has blanks and zeros."""
    rng = np.random.default_rng(seed)
    dense = rng.normal(size=(rows, 4)).round(1)
    dense[:, 0] = rng.integers(12, size=rows)
    words = rng.normal(size=(rows, 6)) * (rng.random((rows, 6)) < 0.4)
    signal = dense[:, 0] % 3 + dense[:, 1] + 2 * (words[:, 0] == 0) + words[:, 1]
    dense[rng.random(dense.shape) < 0.1] = np.nan
    cuts = np.quantile(signal, np.linspace(0, 1, classes + 1)[1:-1])
    return dense, words, np.digitize(signal, cuts) if classes else signal


def fit(X, y, classes, **options):
    options = {"params": {}, "rounds": 20, "seed": 0} | options
    with threads.limit(1):
        return fit_boosting(X, y, None, classes, **options)


@pytest.mark.parametrize(
    ("classes", "task"),
    [
        (0, {}),
        (2, {"objective": "binary:logistic"}),
        (4, {"objective": "multi:softprob", "num_class": 4}),
    ],
)
def test_converted_trees_give_xgboosts_margins(classes, task):
    def table(dense, words, y=None):
        values = np.hstack([dense, np.where(words == 0, np.nan, words)])
        return xgboost.DMatrix(values, y, nthread=1)

    booster = xgboost.train({**task, "nthread": 1, "gamma": 0.1}, table(*messy(classes)), 15)
    record = convert(booster, sparse_from=4)
    record.check(10)
    dense, words, _ = messy(classes, seed=1)
    dense[:5, 0] = 40  # never seen
    expected = booster.predict(table(dense, words), output_margin=True).reshape(len(dense), -1)
    for X in (Matrix.beside(dense, sparse.csr_array(words)), Matrix.of(np.hstack([dense, words]))):
        assert record.margins(X) == pytest.approx(expected, rel=1e-5, abs=1e-5)
    output = np.arange(len(X), dtype=np.int32) % record.outputs
    base, parts = record.explain(X, output)
    assert base + parts.sum(axis=1) == pytest.approx(record.margins(X)[np.arange(len(X)), output])


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_stopping_keeps_the_best_round(classes):
    def rows(seed):
        dense, words, y = messy(classes, seed=seed)
        return Matrix.beside(dense, sparse.csr_array(words)), y

    X, y = rows(1)
    options = {"stop_on": (X, y, None), "patience": 5, "rounds": 500}
    record, rounds, losses = fit(*rows(0), classes, **options)
    record.check(10)
    assert len(losses) == rounds + 5
    margins = record.margins(X)
    if classes:
        margins = np.hstack([0 * margins, margins]) if classes == 2 else margins
        loss = np.mean(np.logaddexp.reduce(margins, axis=1) - margins[np.arange(len(y)), y])
    else:
        loss = np.sqrt(np.mean((margins[:, 0] - y) ** 2))
    assert loss == pytest.approx(losses.min(), rel=1e-5)


def test_stored_zeros_are_absent_entries():
    _, words, y = messy(0)
    stored = sparse.csr_array(np.ones_like(words))
    stored.data[:] = words.ravel()
    X = Matrix.of(words)
    one, other = (fit(Matrix.of(rows), y, 0).record for rows in (stored, sparse.csr_array(words)))
    assert np.array_equal(one.margins(X), other.margins(X))


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e60), (0, 1e-30)])
def test_targets_and_columns_beyond_single_precision(offset, scale):
    step = np.arange(200) % 2
    X = Matrix.of(20240103.0 + step[:, None])
    margins = fit(X, offset + scale * step, 0, rounds=40).record.margins(X)[:, 0]
    assert (margins - offset) / scale == pytest.approx(step, abs=1e-3)


def test_a_new_blank_scores_as_the_median():
    x = np.arange(101.0)
    record = fit(Matrix.of(x[:, None]), x, 0).record
    blank, median = record.margins(Matrix.of([[np.nan], [50]]))
    assert blank == median


@pytest.mark.parametrize(
    ("params", "message"), [({"max_dept": 3}, "'max_depth'"), ({"eta": "fast"}, "refused")]
)
def test_bad_parameters(params, message):
    with pytest.raises(MatoError, match=message):
        fit(Matrix.of(np.eye(4)), np.arange(4.0), 0, params=params)
