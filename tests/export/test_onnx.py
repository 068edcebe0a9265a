"""The graph, run by ONNX Runtime on inputs that are made here, gives what `predict` gives."""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import mato
from mato.export.blend import graph_of
from mato.export.columns import read_column
from mato.export.graph import Graph
from mato.export.steps import apply_cross, apply_step
from mato.features.crosses import Cross
from mato.features.steps import Calendar, DatePart, Keys, Rhythm
from mato.table.schema import Column

FORMAT_1 = Path(__file__).parents[1] / "model/format_1"
TOWNS = ["Ōsaka", "ＴＯＫＹＯ", " Nara ", "札幌", *(f"Town {n}" for n in range(12))]
FEW_TREES = {"n_estimators": 8}


@pytest.fixture
def session():
    return pytest.importorskip("onnxruntime").InferenceSession


def table(rows, seed, new=()):
    rng = np.random.default_rng(seed)

    def cells(levels):
        return rng.choice([*levels, *new], rows)

    town, gene, plan = cells(TOWNS), cells(["AA", "Aa", "aa"]), cells(["Basic", "Plus"])
    size, days = rng.lognormal(size=rows).round(1), rng.integers(17_000, 20_000, rows)
    likes = ["; ".join(set(cells(["Books", "Golf", "Tea", "Film"])[:3])) for _ in range(rows)]
    signal = np.isin(town, TOWNS[::2]) + (gene == "Aa") + (plan == "Plus") * np.log1p(size)
    signal += (
        np.cos(days / 58.13) / 2 + ["Tea" in each for each in likes] + rng.normal(0, 0.5, rows)
    )
    columns = {
        "町": town,
        "gene": gene,
        "plan": plan,
        "size": np.where(rng.random(rows) < 0.1, np.nan, size),
        "age": rng.choice([*range(20, 40), 999], rows),
        "day": pl.Series(days, dtype=pl.Int32).cast(pl.Date),
        "likes": likes,
    }
    frame = pl.DataFrame(columns)
    if new:  # blanks where training had none
        frame = frame.with_columns(c.scatter(rng.choice(rows, 9, False), None) for c in frame)
    targets = {
        "binary": np.where(signal > 2, "lost", "won"),
        "multiclass": np.array(["low", "mid", "top"])[np.digitize(signal, [1.5, 2.3])],
        "regression": np.exp(signal),
    }
    return frame, targets


def feeds_of(frame, graph):
    feeds = {}
    for each in graph.get_inputs():
        column = frame[each.name]
        is_text = each.type == "tensor(string)"
        cells = column.fill_null("") if is_text else column.to_physical().cast(pl.Float64)
        feeds[each.name] = cells.to_numpy().reshape(-1, 1)
    return feeds


def assert_agrees(model, graph, frame):
    expected, found = model.predict(frame), graph.run(None, feeds_of(frame, graph))
    if model.labels:
        shares = expected.select(f"p_{label}" for label in model.labels)
        np.testing.assert_allclose(found[0], shares, rtol=0, atol=1e-7)
        assert found[1].tolist() == expected["prediction"].to_list()
    else:
        np.testing.assert_allclose(found[0], expected["prediction"], rtol=1e-7)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("binary", {"models": "logistic", "positive": "lost", "threshold": 0.3}),
        ("binary", {"models": "naive_bayes"}),
        ("binary", {"models": "tree"}),
        ("binary", {"models": "svc"}),
        ("binary", {"models": "svc", "param": {"kernel": "poly"}}),
        ("binary", {"models": "extra_trees", "param": FEW_TREES}),
        ("binary", {"models": "boosting,logistic", "param": FEW_TREES, "pca": 4}),
        ("multiclass", {"models": "boosting", "param": FEW_TREES}),
        ("multiclass", {"models": "boosting", "param": FEW_TREES | {"symmetric": False}}),
        ("multiclass", {"models": "forest", "param": FEW_TREES}),
        ("multiclass", {"models": "xgboost", "param": FEW_TREES}),
        ("multiclass", {"models": "svc"}),
        ("multiclass", {"models": "network"}),
        ("regression", {"models": "linear", "time": "day"}),
        ("regression", {"models": "linear,boosting,extra_trees", "param": FEW_TREES}),
    ],
    ids=str,
)
def test_every_record_agrees_with_blanks_and_unseen_levels(task, options, session, tmp_path):
    frame, targets = table(300, seed=0)
    frame = frame.with_columns(y=targets[task])
    model = mato.train(frame, "y", effort="quick", missing={"age": 999}, **options)
    facts = model.export(tmp_path / "m.onnx")
    assert facts["checked"]["largest_difference"] < 1e-7
    graph = session(tmp_path / "m.onnx")
    assert [(each.name, each.shape) for each in graph.get_inputs()] == [
        (name, ["n", 1]) for name in frame.columns[:-1]
    ]
    later = table(200, seed=1, new=["never seen", "N/A"])[0]
    later = later.with_columns(pl.col("plan").str.to_uppercase())
    for rows in (frame, later, later[:1], later[5:6].clear(1)):
        assert_agrees(model, graph, rows)


def test_a_value_on_a_threshold_goes_the_same_way(session, tmp_path):
    rng = np.random.default_rng(0)
    x = 1e6 + rng.normal(size=400) / 1000  # single precision cannot tell these apart
    frame = pl.DataFrame({"x": x, "y": np.sin(3000 * x) + rng.normal(0, 0.3, 400)})
    model = mato.train(frame, "y", models="boosting", param=FEW_TREES, effort="quick")
    model.export(tmp_path / "m.onnx")
    record = model.fitted.blend.members[0].record
    cuts = np.unique(record.values[record.links[:, 0] != 0])
    above = pl.DataFrame({"x": np.nextafter(cuts, np.inf)})
    assert (model.predict(above) != model.predict(pl.DataFrame({"x": cuts})))["prediction"].any()
    for rows in (pl.DataFrame({"x": cuts}), above):
        assert_agrees(model, session(tmp_path / "m.onnx"), rows)


def run_on_numbers(session, build, **columns):
    graph = Graph(list(columns))
    inputs = {name: read_column(graph, None, Column(name, "number"), name) for name in columns}
    graph.output("out", build(inputs), 11, None)
    feeds = {name: values[:, None] for name, values in columns.items()}
    return session(graph.model("test").SerializeToString()).run(None, feeds)[0]


def test_every_part_of_a_date(session):
    step = Calendar("d", DatePart.__value__.__args__ + Rhythm.__value__.__args__)
    days = np.append(np.arange(-30_000, 50_000, 0.73), np.nan)
    found = run_on_numbers(session, lambda data: apply_step(step, data["d"]).values, d=days)
    np.testing.assert_allclose(found, step.apply(days).T, atol=1e-12)


@pytest.mark.parametrize("operation", "+−×÷&")
def test_every_cross(operation, session):
    a, b = np.array(np.meshgrid(*[[0, -0.0, 1, 2.5, 1e200, np.nan]] * 2)).reshape(2, -1)
    levels = (Keys((), np.array([0, 2.5])),) * 2 if operation == "&" else None
    cross = Cross("c", "a", operation, "b", levels)
    found = run_on_numbers(session, lambda data: apply_cross(cross, data), a=a, b=b)
    np.testing.assert_array_equal(found[:, 0], cross.apply({"a": a, "b": b}))


@pytest.mark.parametrize("name", ["blend", "kernel", "linear", "text", "trees"])
def test_a_model_of_format_1_exports_or_is_refused_for_its_text(name, session, tmp_path, told):
    model = mato.load(FORMAT_1 / f"{name}.mato")
    if any(column.kind == "text" for column in model.fitted.columns):
        with pytest.raises(mato.MatoError, match=r"'last_note'.*--drop last_note"):
            model.export(tmp_path / "m.onnx")
        assert not list(tmp_path.iterdir())
    else:
        assert model.export(tmp_path / "m.onnx", check=FORMAT_1 / "rows.csv")["checked"]
        assert "no_spellings" in told()


@pytest.fixture(scope="module")
def small():
    frame, targets = table(100, seed=0)
    frame = frame.select(label="plan", _0="size").with_columns(y=targets["binary"])
    return mato.train(frame, "y", models="logistic", effort="quick")


def test_the_command_names_the_inputs_and_checks_the_users_rows(small, command, session):
    small.save("m.mato")
    Path("rows.csv").write_text("label,_0\nplus,1\nBASIC,\n")
    facts = json.loads(command("export", "m.mato", "--check", "rows.csv", "--json").out)
    assert [each["name"] for each in facts["inputs"]] == ["label_input", "_0"]
    assert [notice["code"] for notice in facts["notices"]] == ["renamed_column"]
    assert json.loads(session("m.onnx").get_modelmeta().custom_metadata_map["labels"]) == [
        *small.labels
    ]
    assert "probabilities, label" in command("export", "m.mato").out
    Path("rows.csv").write_text("label,_0\nplus,1\nＰｌｕｓ,1\n", encoding="utf-8")
    refusal = command("export", "m.mato", "-o", "n.onnx", "--check", "rows.csv", exits=2).err
    assert "row 3" in refusal
    assert not Path("n.onnx").exists()
    assert ".onnx" in command("export", "m.mato", "-o", "m.mato", exits=2).err
    assert "pca" in command("export", FORMAT_1 / "components.mato", exits=2).err


def test_a_wrong_graph_is_not_written(small, session, tmp_path, monkeypatch):
    other = replace(small.fitted.blend, bias=small.fitted.blend.bias + 0.001)
    monkeypatch.setattr("mato.export.blend.graph_of", lambda f: graph_of(replace(f, blend=other)))
    with pytest.raises(mato.MatoError, match="does not give mato's predictions"):
        small.export(tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_without_the_runtime_it_says_so_and_without_onnx_how_to_get_it(
    small, tmp_path, monkeypatch, told
):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert small.export(tmp_path / "m.onnx")["checked"] is None
    assert "not_checked" in told()
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(mato.MatoError, match=r"\[onnx\]"):
        small.export(tmp_path / "m.onnx")


def test_a_model_of_a_log_exports_a_graph_of_its_features(session, tmp_path, told):
    log = Path(__file__).parents[2] / "examples/orders.csv"
    question = {"id": "member_id", "time": "ordered_at", "horizon": "1m"}
    model = mato.train(log, **question, models="logistic", effort="quick")
    features, expected = model.features(log), model.predict(log)[f"p_{model.positive}"]
    model.export(tmp_path / "m.onnx", check=features)
    assert "takes_features" in told()
    graph = session(tmp_path / "m.onnx")
    found = graph.run(None, feeds_of(features, graph))[0][:, model.labels.index(model.positive)]
    np.testing.assert_allclose(found, expected, atol=1e-7)
    one = model.predict_one(features.row(0, named=True))
    assert one[f"p_{model.positive}"] == pytest.approx(expected[0])


def test_a_model_with_no_features_gives_its_constant(session, tmp_path):
    frame = pl.DataFrame({"code": [f"k{n}" for n in range(30)], "y": np.arange(30.0) % 7})
    model = mato.train(frame, "y", task="regression", kind={"code": "category"}, models="linear")
    model.export(tmp_path / "m.onnx")
    assert_agrees(model, session(tmp_path / "m.onnx"), frame)
