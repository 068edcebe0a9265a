import json

import numpy as np
import polars as pl
import pytest

import mato
from mato.cli.main import main
from mato.core.errors import MatoError
from mato.features.recipe import Recipe
from mato.learners.linear.newton import fit_logistic
from mato.table.reading import read
from mato.table.values import parse
from mato.workflow.distributed import forest, sampling
from mato.workflow.train.candidates import linear, selection
from mato.workflow.train.candidates.base import Job

TABLE = ["age", "spend", "town", "plan"]
KINDS = {"note": "text"}


def member_margins(model, frame):
    """Before calibration, which rests on how the rows were held out."""
    (recipe,), (member,) = model.fitted.blend.recipes, model.fitted.blend.members
    values = parse(read(frame), model.fitted.columns).values
    return member.record.margins(recipe.apply(values, frame.height))


def codes(model):
    return [notice.code for notice in model.notices]


@pytest.fixture
def settled(monkeypatch):
    """The same fill, and a logistic fit run to its end, on both sides."""
    monkeypatch.setattr("mato.workflow.train.training_fold.TrainingFold.fill", "median")
    monkeypatch.setattr(
        linear,
        "fit_logistic",
        lambda *given, **options: fit_logistic(*given, **options | {"tol": 1e-9}),
    )


@pytest.mark.parametrize(
    ("target", "model", "param", "columns", "order"),
    [
        ("gone", "logistic", {"C": 0.5}, TABLE, "gone"),
        ("gone", "logistic", {"C": 0.5}, [*TABLE, "note"], "town"),
        ("grade", "logistic", {"C": 0.1}, TABLE, "grade"),
        ("value", "linear", {"alpha": 2.0}, TABLE, "town"),
        ("gone", "adaline", {"max_iter": 15}, TABLE, "gone"),
        ("grade", "naive_bayes", {"alpha": 0.5}, [*TABLE, "note"], "town"),
    ],
)
def test_matches_memory(client, people, parts, settled, target, model, param, columns, order):
    """Sorted by the label, a part holds one class; sorted by town, levels that others lack."""
    files = parts(people.sort(order))
    options = {"models": model, "param": param, "columns": columns, "kind": KINDS}
    here = mato.train(files, target, weight="trust", **options)
    there = mato.train(files, target, weight="trust", client=client, **options)
    np.testing.assert_allclose(
        member_margins(there, people), member_margins(here, people), atol=1e-6
    )
    assert there.labels == here.labels
    assert there.fitted.columns[0].name == here.fitted.columns[0].name
    np.testing.assert_allclose(there.fitted.head.baseline, here.fitted.head.baseline)
    assert there.fitted.fingerprint.whole == here.fitted.fingerprint.whole
    assert [p.counts for p in there.fitted.profiles] == [p.counts for p in here.fitted.profiles]
    assert there.as_dict()["columns"] == here.as_dict()["columns"]


def test_statistics_are_of_all_rows_though_the_sample_is_a_sample(
    client, people, parts, settled, monkeypatch
):
    monkeypatch.setattr(sampling, "MOST_ROWS", 400)
    rare = pl.when(pl.int_range(pl.len()) < 2).then(pl.lit("hamlet")).otherwise("town")
    frame = people.with_columns(town=rare).sort("gone")
    options = {"models": "logistic", "param": {"C": 0.5}, "columns": ["spend", "town", "note"]}
    here = mato.train(parts(frame), "gone", kind=KINDS, **options)
    there = mato.train(parts(frame), "gone", kind=KINDS, client=client, **options)
    np.testing.assert_allclose(member_margins(there, frame), member_margins(here, frame), atol=1e-6)
    assert "town = hamlet" in Recipe.names(there.fitted.blend.recipes[0])
    assert "sampled" in codes(there)
    assert there.as_dict()["rows"] == 3000
    assert there.as_dict()["validated_rows"] < 150


def test_a_blank_and_a_class_that_the_sample_misses(client, people, parts, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 200)
    row = pl.int_range(pl.len())
    frame = people.with_columns(
        spend=pl.when(row != 7).then("spend"),
        grade=pl.when(row == 9).then(pl.lit("z")).when(row % 1000 != 1).then("grade"),
    )
    model = mato.train(parts(frame), "grade", columns=TABLE, models="logistic", client=client)
    assert model.labels == ("a", "b", "c", "z")
    assert "spend is blank" in model.fitted.blend.recipes[0].names()
    assert {"rare_class", "no_label"} <= set(codes(model))
    assert model.as_dict()["rows"] == 2997


@pytest.mark.parametrize(("target", "loss"), [("gone", "log_loss"), ("value", "rmse")])
def test_the_default_candidates_give_an_ordinary_model(
    client, people, parts, tmp_path, target, loss
):
    known, new = people[:2400], people[2400:]
    options = {"columns": [*TABLE, "note"], "kind": KINDS}
    there = mato.train(parts(known.sort(target)), target, client=client, **options)
    there.save(tmp_path / "there.mato")
    loaded = mato.load(tmp_path / "there.mato")
    loaded.report(tmp_path / "there.html")
    assert {"forest", "xgboost"} <= {entry.model for entry in loaded.leaderboard}
    assert ("cannot_scale" in codes(loaded)) == (target == "gone")  # the linear SVC is for classes
    assert next(iter(loaded.as_dict()["importance"])) in ("age", "town", "note")
    here = mato.train(known, target, effort="quick", **options)
    later = loaded.evaluate(new)
    found, promised = later.scores[loss], loaded.scores[loss]
    assert found.value < 1.03 * here.evaluate(new).scores[loss].value
    assert found.high < 0.8 * later.as_dict()["baseline"][loss]
    assert found.low < promised.high and promised.low < found.high


@pytest.mark.parametrize("options", [{}, {"time": "day"}, {"time": "day", "group": "shop"}])
def test_dated_rows_are_validated_on_the_latest(client, parts, options):
    random, day = np.random.default_rng(0), np.arange(3000) // 3
    frame = pl.DataFrame({"day": np.datetime64("2020-01-01") + day, "x": random.normal(size=3000)})
    frame = frame.with_columns(
        shop=pl.Series(random.integers(0, 30, 3000)).cast(pl.String) + "s",
        y=pl.col("x") + pl.Series(day / 20 + random.normal(size=3000)),
    )
    known, later = frame[:2400], frame[2400:]
    model = mato.train(parts(known), "y", client=client, models="linear,forest", **options)
    assert "latest fifth of the rows by 'day'" in model.as_dict()["validation"]
    assert ("time_order" in codes(model)) == (not options)
    assert model.evaluate(later).scores["rmse"].value < 1.3  # a forest would have over 5
    assert model.scores["rmse"].value == pytest.approx(1, abs=0.2)


def test_sub_forests_draw_from_every_part(client, people, parts, tmp_path, monkeypatch):
    monkeypatch.setattr(forest, "MOST_CELLS", 4000)
    options = {"columns": TABLE, "models": "forest", "param": {"n_estimators": 12, "max_depth": 5}}
    model = mato.train(parts(people.sort("grade")), "grade", client=client, **options)
    model.save(tmp_path / "forest.mato")
    record = mato.load(tmp_path / "forest.mato").fitted.blend.members[0].record
    assert len(record.roots) == 12
    shares = np.array([record.means(k)[record.roots] for k in range(3)]).T
    np.testing.assert_allclose(shares, np.tile(model.fitted.head.baseline, (12, 1)), atol=0.12)
    assert "sampled_trees" in codes(model)


def test_groups_stay_together(client, parts):
    """Each group has its own label and its own level, so only a leak could predict it."""
    random = np.random.default_rng(1)
    group = random.integers(0, 150, 3000)
    frame = pl.DataFrame(
        {"who": group, "mark": [f"m{g}" for g in group], "y": random.integers(0, 2, 150)[group]}
    ).with_columns(noise=random.normal(size=3000))
    options = {"models": "logistic", "param": {"C": 1}, "trust": "mark", "client": client}
    assert mato.train(parts(frame), "y", group="who", **options).scores["accuracy"].value < 0.75
    assert mato.train(parts(frame), "y", drop="who", **options).scores["accuracy"].value > 0.95


def test_an_identifier_whose_rows_share_their_label_becomes_the_group(client, parts):
    random = np.random.default_rng(1)
    group = random.integers(0, 150, 3000)
    frame = pl.DataFrame(
        {
            "patient_id": group,
            "mark": [f"m{g}" for g in group],
            "noise": random.normal(size=3000),
            "y": random.integers(0, 2, 150)[group],
        }
    )
    options = {"models": "logistic", "param": {"C": 1}, "trust": "mark", "client": client}
    found = mato.train(parts(frame), "y", **options)
    assert found.scores["accuracy"].value < 0.75
    told = mato.train(parts(frame), "y", group="patient_id", **options)
    assert found.scores["log_loss"].value == told.scores["log_loss"].value
    assert "hash of the 'patient_id'" in found.fitted.summary.validation.en


def test_long_texts_get_a_logistic_model_that_takes_parameters():
    job = Job(1_000_000, classes=2, columns=1, text_columns=1, on_cluster=True)
    chosen, _ = selection.able_on_cluster(
        selection.choose(job, [], {"logistic.C": 2, "solver": "gd"})
    )
    assert (chosen[0].name, chosen[0].params) == ("logistic", {"C": 2, "solver": "gd"})


def test_rows_that_are_equal_by_chance_are_parted(client, parts):
    random = np.random.default_rng(2)
    level = random.integers(0, 4, 2000)
    y = (level % 2 == 1) ^ (random.random(2000) < 0.1)
    frame = pl.DataFrame({"level": np.array(list("pqrs"))[level], "y": y})
    model = mato.train(parts(frame), "y", models="logistic", param={"C": 1}, client=client)
    assert model.scores["accuracy"].value > 0.85


def test_every_source_gives_the_same_model(client, people, parts, tmp_path, small_pieces):
    dd = pytest.importorskip("dask.dataframe")
    frame = people.select(*TABLE, "value")
    options = {"models": "linear", "param": {"alpha": 1.0}, "client": client}
    expected = mato.train(parts(frame), "value", **options)
    frame.write_parquet(tmp_path / "one.parquet", row_group_size=500)
    frame.write_csv(tmp_path / "one.csv")
    sources = [parts(frame, "csv"), tmp_path / "one.parquet", tmp_path / "one.csv"]
    for source in [*sources, dd.from_pandas(frame.to_pandas(), npartitions=3)]:
        model = mato.train(source, "value", **options)
        np.testing.assert_allclose(
            model.predict(frame)["prediction"], expected.predict(frame)["prediction"], atol=1e-6
        )


def test_options_that_reshape_the_model(client, people, parts):
    frame = people.with_columns(price=(pl.col("value") / 4).exp())
    options = {"columns": TABLE, "client": client}
    assert mato.train(parts(frame), "price", models="linear", **options).fitted.head.link == "log"
    model = mato.train(
        parts(frame), "gone", models="logistic", pca=3, base_rate=0.1, threshold="f1", **options
    )
    assert model.fitted.blend.recipes[0].width == 3
    assert model.predict(frame)["p_yes"].mean() < 0.25
    assert model.fitted.head.threshold < 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "plan"}, "--time needs dates or numbers"),
        ({"models": "svc"}, "cannot train svc"),
        ({"models": "adaline", "param": {"batch_size": 8}}, "batch_size"),
        ({"group": "plan"}, "5 or more values of 'plan'"),
        ({"scheduler": "local"}, "not both"),
        ({"drop": "agee"}, "Did you mean 'age'"),
    ],
)
def test_refusals(client, people, parts, options, message):
    with pytest.raises(MatoError, match=message):
        mato.train(parts(people), "gone", client=client, **options)


def test_bad_sources_are_refused(client, people, parts, tmp_path):
    with pytest.raises(MatoError, match="every worker can read"):
        mato.train(people, "gone", client=client)
    files = parts(people)
    people.drop("age").write_parquet(tmp_path / "part-99.parquet")
    with pytest.raises(MatoError, match=r"part-99.parquet lacks 'age'"):
        mato.train(files, "gone", client=client)


def test_command(client, people, parts, tmp_path, capsys):
    output = tmp_path / "gone.mato"
    command = [
        "train",
        parts(people),
        "--target",
        "gone",
        "--columns",
        "age,town",
        "-o",
        str(output),
    ]
    command += ["--models", "naive_bayes,svc", "--scheduler", client.scheduler.address, "--json"]
    with pytest.raises(SystemExit, match="2"):
        main([*command, "--predictions", str(tmp_path / "held.csv")])
    assert "--predictions" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="0"):
        main(command)
    printed = json.loads(capsys.readouterr().out)
    assert (printed["rows"], printed["model"]) == (3000, "naive_bayes")
    assert [notice["code"] for notice in printed["notices"]] == ["cannot_scale"]
    assert printed["scores"]["roc_auc"]["low"] > 0.7
    assert mato.load(output).labels == ("no", "yes")
    assert "On a cluster" in (tmp_path / "gone.mato.html").read_text()


def test_parts_with_no_usable_row(client, people, parts, tmp_path):
    files = parts(people)
    people[:0].write_parquet(tmp_path / "part-97.parquet")
    people[:30].with_columns(trust=0.0).write_parquet(tmp_path / "part-98.parquet")
    people[:30].with_columns(gone=None).write_parquet(tmp_path / "part-99.parquet")
    options = {"columns": [*TABLE, "note"], "kind": KINDS, "models": "naive_bayes"}
    model = mato.train(files, "gone", weight="trust", client=client, **options)
    assert model.as_dict()["rows"] == 3000
    assert {"no_label", "no_weight"} <= set(codes(model))
