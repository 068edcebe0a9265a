import tracemalloc

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import sparse

from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.learners.trees.forest import ForestSettings, fit_forest
from mato.predictors.trees import Trees
from mato.predictors.walk import BLANK_RIGHT, BY_CATEGORY, FLAG_BITS, SPLITS

# If x0 > 1 or is blank: 10. Else if x1 is 2 or 5: 4. Else 0.
SMALL = Trees(
    kind="mean",
    roots=np.zeros(1, np.int32),
    feeds=np.zeros(1, np.int32),
    intercept=np.zeros(1),
    links=np.array(
        [[SPLITS | BLANK_RIGHT, 1], [1 << FLAG_BITS | SPLITS | BY_CATEGORY, 2], *[[0, 0]] * 3],
        np.int32,
    ),
    values=np.array([1.0, 0, 10, 0, 4]),
    covers=np.array([8, 4, 4, 3, 1], np.float32),
    mixtures=np.empty((0, 0), np.float32),
    set_starts=np.array([0, 2], np.int32),
    set_codes=np.array([2, 5], np.int32),
)


def test_routes():
    SMALL.check(2)
    X = np.array([[1, 2], [1.5, 2], [np.nan, 0], [0, 5], [0, 3], [0, np.nan], [0, 99], [0, -1]])
    split = Matrix.beside(X[:, :1], sparse.csr_array(X[:, 1:]))
    for matrix in (Matrix.of(X), Matrix.of(X.astype("f4")), Matrix.of(sparse.csr_array(X)), split):
        assert SMALL.margins(matrix)[:, 0].tolist() == [4, 10, 10, 4, 0, 0, 0, 0]
    assert SMALL.margins(Matrix.of(X[:0])).shape == (0, 1)


def test_reasons_are_the_changes_along_the_path():
    base, parts = SMALL.explain(Matrix.of([[0, 2], [3, 2]]), np.zeros(2, np.int32))
    assert base.tolist() == [5.5, 5.5]
    assert parts.toarray().tolist() == [[-4.5, 3], [4.5, 0]]


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_a_forests_reasons_add_up_to_its_finite_margins(classes):
    rng = np.random.default_rng(0)
    values = rng.random((400, 4))
    X = Matrix.beside(values, sparse.random_array((400, 30), density=0.05, rng=rng))
    y = (values[:, 1] * classes).astype(np.int32) if classes else values[:, 1]
    settings = ForestSettings(min_samples_leaf=3, max_features=0.5)
    record = fit_forest(X, y, None, classes, settings, trees=10, seed=0).record
    margins = record.margins(X)
    output = rng.integers(record.outputs, size=400).astype(np.int32)
    base, parts = record.explain(X, output)
    assert np.isfinite(margins).all()
    assert base + parts.sum(axis=1) == pytest.approx(margins[np.arange(400), output], abs=1e-9)
    assert abs(parts).sum(axis=0).argmax() == 1


def test_wide_sparse_rows_are_never_dense_all_at_once():
    X = Matrix.of(2 * sparse.eye_array(2000, 100_000))
    SMALL.margins(X[:1])
    tracemalloc.start()
    margins = SMALL.margins(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert margins[:, 0].tolist() == [10, 4] + [0] * 1998
    assert peak < 2000 * 100_000


@pytest.mark.parametrize(
    ("field", "place", "value", "cause"),
    [
        ("links", (1, 1), -1, "cycle"),
        ("links", (1, 1), 0, "cycle"),
        ("links", (1, 1), 3, "child"),
        ("links", (1, 1), 2**31 - 1, "child"),
        ("links", (2, 1), 1, "leaf"),
        ("links", (0, 0), 2 << FLAG_BITS | SPLITS, "feature"),
        ("links", (0, 0), -1, "feature"),
        ("roots", 0, 5, "root"),
        ("feeds", 0, 1, "output"),
        ("values", 1, 1, "set"),
        ("values", 1, np.nan, "set"),
        ("set_starts", 1, 3, "set"),
        ("values", 2, np.inf, "finite"),
        ("covers", 2, -1, "finite"),
    ],
)
def test_damage_is_refused(field, place, value, cause):
    damaged = getattr(SMALL, field).copy()
    damaged[place] = value
    with pytest.raises(MatoError, match=cause):
        replace(SMALL, **{field: damaged}).check(2)


@pytest.mark.parametrize("field", SMALL.__struct_fields__[1:-2])
def test_arrays_of_the_wrong_shape_are_refused(field):
    with pytest.raises(MatoError):
        replace(SMALL, **{field: getattr(SMALL, field)[None]}).check(2)


def test_a_class_out_of_range_is_refused():
    mixtures = np.empty((0, 3), np.float32)
    with pytest.raises(MatoError, match="shares"):
        replace(SMALL, kind="shares", intercept=np.zeros(3), mixtures=mixtures).check(2)


@pytest.mark.parametrize("classes", [0, 5])
def test_many_rows_score_as_each_would_alone(classes):
    rng = np.random.default_rng(0)
    values = rng.random((600, 4))
    values[:, 3] = rng.integers(6, size=600)
    y = rng.integers(classes or 50, size=600).astype(np.int32 if classes else float)
    values[rng.random(values.shape) < 0.1] = np.nan
    X = Matrix.of(values)
    record = fit_forest(X, y, None, classes, ForestSettings(), trees=70, seed=0, categorical=[3])[0]
    alone = np.vstack([record.margins(X[row : row + 1]) for row in range(len(X))])
    assert (record.margins(X) == alone).all()
