from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

import mato
from mato import MatoError
from mato.table.reading import read
from mato.table.values import parse


def blobs(sizes=(150, 100, 50), seed=0):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    angles = 2 * np.pi * truth / len(sizes)
    noise = np.random.default_rng(seed).normal(size=(len(truth), 2))
    return 10 * np.column_stack([np.cos(angles), np.sin(angles)]) + noise, truth


def frame(X):
    return pl.DataFrame(X, [f"x{j}" for j in range(X.shape[1])], orient="row")


def codes(found):
    return [notice.code for notice in found.notices]


@pytest.mark.parametrize("sizes", [(280, 20), (150, 100, 50), (90, 80, 70, 60, 50)])
def test_finds_the_groups_and_their_number(sizes):
    X, truth = blobs(sizes)
    found = mato.cluster(frame(X * [1, 1000]))
    assert found.sizes == list(sizes)
    assert (found.table["cluster"].to_numpy() == truth + 1).all()
    assert [each["k"] for each in found.tried] == list(range(2, 11))


def test_figures_match_scikit_learn():
    X, _ = blobs()
    found, Z = mato.cluster(frame(X), k=3), X / X.std(axis=0, ddof=1)
    assert found.inertia == pytest.approx(KMeans(3, n_init=5, random_state=0).fit(Z).inertia_)
    assert found.silhouette == pytest.approx(silhouette_score(Z, found.table["cluster"]))
    assert not found.tried


@pytest.mark.parametrize("k", [None, 3])
def test_a_few_outliers_do_not_hide_the_groups(k):
    X, truth = blobs()
    found = mato.cluster(frame(np.vstack([X, [[5e3, 9e3], [7e3, 8e3], [6e3, 6e3]]])), k=k)
    assert adjusted_rand_score(truth, found.table["cluster"][:-3]) > 0.99
    assert "long_tails" in codes(found)


def test_unscaled_outliers_are_passed_over_or_named():
    table = frame(np.vstack([blobs()[0], [[5e3, 5e3]] * 3]))
    chosen = mato.cluster(table, scale="none")
    assert chosen.sizes == [150, 100, 50, 3] and "set aside" in chosen.describe()
    assert "lopsided" in codes(mato.cluster(table, k=2, scale="none"))


@pytest.mark.parametrize("options", [{}, {"k": 2}, {"per": "人口総数"}])
def test_municipalities_are_not_giants_against_the_rest(data, options):
    found = mato.cluster(data / "japanese/ssdse_2018_municipalities.csv", **options)
    assert min(found.sizes) > 0.05 * found.rows and max(found.sizes) < 0.9 * found.rows


def test_mixed_columns_are_described_in_their_own_terms():
    random, young = np.random.default_rng(0), np.arange(200) < 120
    age = np.where(young, 25, 60) + random.normal(size=200)
    words = [" ".join(random.choice(list("abcdefgh"), 12)) for _ in young]
    table = pl.DataFrame(
        {
            "age": age,
            "plan": np.where(young, "Mobile", "Landline"),
            "joined": [date(2022 if y else 2005, 1, 1) + timedelta(i) for i, y in enumerate(young)],
            "remark": words,
        }
    )
    found = mato.cluster(table, kind={"remark": "text"})
    traits = {trait["column"]: trait for trait in found.clusters[1]["traits"]}
    assert found.sizes == [120, 80] and found.left_out == {"remark": "free text"}
    assert traits["age"]["value"] == pytest.approx(age[120:].mean())
    assert (traits["plan"]["level"], traits["plan"]["value"]) == ("Landline", 1)
    assert "early joined (mean 2005-06-09" in found.clusters[1]["description"]


@pytest.mark.parametrize("scale", ["standard", "none"])
@pytest.mark.parametrize("levels", [2, 40])
def test_a_category_weighs_as_one_number(levels, scale):
    x = 50 * np.random.default_rng(0).normal(size=400)
    table = pl.DataFrame({"x": x, "kind": [f"k{row % levels}" for row in range(400)]})
    space = mato.cluster(table, k=2, scale=scale).fitted.space

    Z = space.apply(parse(read(table), space.columns).values, 400).all_dense()
    assert np.sum((Z[0, 1:] - Z[1, 1:]) ** 2) == pytest.approx(2 * Z[:, 0].var(ddof=1))


def test_categories_alone_and_too_few_distinct_rows():
    table = pl.DataFrame({"colour": ["red"] * 30 + ["green"] * 20 + ["blue"] * 10})
    assert mato.cluster(table).sizes == [30, 20, 10]
    with pytest.raises(MatoError, match="Only 3 of the rows differ"):
        mato.cluster(table, k=4)


def test_many_rows_are_all_assigned_whatever_the_threads():
    table = frame(blobs((20_000, 9000, 3000))[0])
    one, two = (mato.cluster(table, k=3, threads=count) for count in (1, 2))
    assert one.sizes == [20_000, 9000, 3000] and one.as_dict() == two.as_dict()
    assert len(one.points.names) < 5000


@pytest.mark.parametrize("k", [1, 2.5, 201, 7])
def test_bad_counts(k):
    with pytest.raises(MatoError, match="-k"):
        mato.cluster(frame(blobs((3, 3))[0]), k=k)


@pytest.mark.parametrize("seed", range(25))
def test_any_small_table_gives_a_sound_model_or_a_clear_error(seed, tmp_path):
    random = np.random.default_rng(seed)
    rows = random.choice([2, 3, 8, 40])
    X = random.choice([0, 1, -2.5, 7, 1e6, np.nan], (rows, random.integers(1, 5)))
    table = frame(X).with_columns(kind=random.choice(["a", "b", ""], rows))
    options = {
        "scale": ["standard", "log", "none"][seed % 3],
        "per": "x0" if seed % 4 == 0 else None,
    }
    for explore in (mato.pca, mato.cluster):
        try:
            found = explore(table, **options)
        except MatoError:
            continue
        found.save(tmp_path / "model.mato")
        loaded = mato.load(tmp_path / "model.mato")
        assert loaded.predict(table).equals(found.table)
        assert loaded.describe() == found.describe()
        assert found.report().charts.keys() == loaded.report().charts.keys()


def test_saving_a_cluster_of_one_says_that_the_file_holds_a_row(tmp_path, told):
    rows = pl.DataFrame({"x": [0.1, 0.2, 0.3, 5.1, 5.2, 5.3, 20.5]})
    mato.cluster(rows[:6], 2).save(tmp_path / "two.mato")
    assert "stored_rows" not in told()
    mato.cluster(rows, 3).save(tmp_path / "three.mato")
    assert "1 row" in told()["stored_rows"].en


def crowd(rows=600, width=3, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, width))


def apart(found):
    return [each["stands_apart"] for each in found.clusters]


@pytest.mark.parametrize("width", [1, 2, 6])
def test_one_crowd_is_cut_into_segments_and_called_slices(width):
    found = mato.cluster(frame(crowd(width=width)))
    assert found.k >= 3 and max(found.sizes) <= 0.6 * found.rows
    assert not any(apart(found)) and "convenient slices" in found.describe()


def test_noise_shows_no_gap_on_a_wide_table():
    assert not any(apart(mato.cluster(frame(crowd(100, 400)), k=3)))


def test_a_gap_on_the_map_is_a_gap_however_low_the_silhouette():
    X = crowd(width=14)
    X[:200, :3] += 8
    found = mato.cluster(frame(X), k=2)
    assert found.silhouette < 0.25 and found.sizes == [400, 200]
    assert "stand well apart" in found.describe() and "hides" not in found.describe()
    first = found.points.places[:, 0]
    assert max(first[:200].min() - first[200:].max(), first[200:].min() - first[:200].max()) > 0


def test_the_verdict_names_the_clusters_that_stand_apart():
    X = crowd(width=2) * [3, 1]
    X[:100, 1] += 12
    found = mato.cluster(frame(X), k=3, scale="none")
    assert apart(found) == [False, False, True]
    assert "A gap parts cluster 3 from the rest" in found.describe()


def test_a_gap_that_the_map_hides_is_said_to_be_hidden():
    centres = np.array([[30, 0, 0], [-30, 0, 0], [0, 25, 0], [0, -25, 6], [0, -25, -6]])
    X = np.repeat(centres, [150, 140, 130, 90, 90], axis=0) + crowd()
    found = mato.cluster(frame(X), k=5, scale="none")
    assert all(apart(found)) and "hides the gap around clusters 4 and 5" in found.describe()


@pytest.fixture
def with_outcomes():
    X, truth = blobs()
    random = np.random.default_rng(1)
    left = np.where(random.random(300) < np.array([0.1, 0.2, 0.7])[truth], "yes", "no")
    spend = 100 * truth + random.normal(500, 20, 300)
    table = frame(X).with_columns(left=left, spend=spend, id=pl.int_range(300))
    return table.with_columns(pl.when(pl.col("id") % 7 > 0).then(pl.col("left", "spend")))


def test_described_columns_are_reported_and_not_clustered_on(with_outcomes, tmp_path):
    found = mato.cluster(with_outcomes, describe=["left", "spend"])
    assert found.columns == ["x0", "x1"]
    truth = found.table.group_by("cluster").agg((pl.col("left") == "yes").mean(), pl.mean("spend"))
    for cluster, (_, left, spend) in zip(found.clusters, truth.sort("cluster").rows(), strict=True):
        first, second = cluster["described"]
        assert (first["level"], first["value"]) == ("yes", pytest.approx(left))
        assert (second["column"], second["value"]) == ("spend", pytest.approx(spend))
    assert found.describe().count("→ left = yes") == 3
    assert "“left = yes” was not clustered on" in found.report().html
    found.save(tmp_path / "model.mato")
    loaded = mato.load(tmp_path / "model.mato")
    assert loaded.clusters == found.clusters
    assert loaded.predict(with_outcomes["x0", "x1"])["cluster"].equals(found.table["cluster"])


def test_columns_not_chosen_describe_too_but_dropped_ones_do_not(with_outcomes):
    found = mato.cluster(with_outcomes, columns="x*", drop="left")
    assert [each["column"] for each in found.clusters[0]["described"]] == ["spend"]


@pytest.mark.parametrize(("name", "fault"), [("id", "'id' is id"), ("lefd", "Did you mean 'left'")])
def test_a_column_that_cannot_describe_is_refused(with_outcomes, name, fault):
    with pytest.raises(MatoError, match=fault):
        mato.cluster(with_outcomes, describe=name)
