import json
import os
import zipfile

import numpy as np
import polars as pl
import pytest

import mato
from mato.model import archive


@pytest.fixture(scope="module")
def tree(customers, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "tree.mato"
    mato.train(customers(300, seed=1), "churned", models="tree").save(path)
    return path


def edited(source, target, edit):
    with zipfile.ZipFile(source) as original:
        document, arrays = (
            json.loads(original.read("model.json")),
            bytearray(original.read("arrays.bin")),
        )
    edit(document, arrays)
    with zipfile.ZipFile(target, "w") as copy:
        copy.writestr("model.json", json.dumps(document))
        copy.writestr("arrays.bin", bytes(arrays))
    return target


def set_root(column, value):
    def edit(document, arrays):
        links = document["model"]["blend"]["members"][0]["record"]["links"]
        np.frombuffer(arrays, "<i4", 2, links["offset"])[column] = value

    return edit


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda document, _: document.update(format=3), "format 3"),
        (set_root(1, 10**6), "child is out of range"),
        (set_root(1, 0), "cycle"),
        (set_root(0, 2**30 + 1), "out of range|leaf"),
        (lambda _, arrays: arrays.clear(), "outside the file"),
        (
            lambda document, _: document["model"]["blend"]["bias"].update(dtype="object"),
            "stored as object",
        ),
        (lambda document, _: document["model"]["head"].update(labels=["one"]), "labels"),
        (lambda document, _: document["model"].pop("columns"), "columns"),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(tree, tmp_path, edit, cause):
    with pytest.raises(mato.MatoError, match=cause):
        mato.load(edited(tree, tmp_path / "bad.mato", edit))


def test_a_file_cut_short_or_of_another_kind_is_refused(tree, tmp_path):
    whole = tree.read_bytes()
    for content in (b"", b"a,b\n1,2\n", whole[: len(whole) // 2], whole[:-9]):
        (tmp_path / "bad.mato").write_bytes(content)
        with pytest.raises(mato.MatoError, match="cut short"):
            mato.load(tmp_path / "bad.mato")


def test_a_model_past_the_limit_is_refused_before_it_is_unpacked(tree, monkeypatch):
    monkeypatch.setattr(archive, "LARGEST_UNPACKED", 100)
    with pytest.raises(mato.MatoError, match="over the limit"):
        mato.load(tree)


def test_a_failed_save_leaves_the_old_model_whole(tree, churn, tmp_path, monkeypatch):
    (path := tmp_path / "m.mato").write_bytes(tree.read_bytes())

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(mato.MatoError, match="No space"):
        churn.save(path)
    assert path.read_bytes() == tree.read_bytes()
    assert os.listdir(tmp_path) == ["m.mato"]


def test_nothing_that_only_one_row_holds_is_stored(customers, tmp_path):
    table = customers(300, seed=1)
    table[7, "region"], table[7, "last_note"] = "Qwertyville", "called Xylophonia twice"
    table = table.with_columns(pl.col("age").cast(str))
    table[7, "age"] = "ask Zebedee"
    model = mato.train(table, "churned")
    model.save(tmp_path / "m.mato")
    for each, quoted in ((model, "'ask Zebedee'"), (mato.load(tmp_path / "m.mato"), "…")):
        assert any(f"taken as blank: {quoted} (" in notice.en for notice in each.notices)
    with zipfile.ZipFile(tmp_path / "m.mato") as stored:
        content = b"".join(map(stored.read, stored.namelist())).lower()
    assert b"kansai" in content
    secrets = b"qwertyville", b"xylophonia", b"zebedee", b'"00008"'
    assert not any(secret in content for secret in secrets)


def test_a_title_and_an_extreme_rows_name_stay_out_of_a_stored_projection(tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 2))
    X[7] = 900
    rows = "".join(f"Pérez{row},{a},{b}\n" for row, (a, b) in enumerate(X))
    (tmp_path / "t.csv").write_text(f"For Zebedee only\n\nid,a,b\n{rows}", "cp1252")
    found = mato.pca(tmp_path / "t.csv")
    assert {"encoding", "title_rows", "ruling_rows"} <= {each.code for each in found.notices}
    found.save(tmp_path / "m.mato")
    with zipfile.ZipFile(tmp_path / "m.mato") as stored:
        content = stored.read("model.json").decode()
    assert "Zebedee" not in content and "Pérez" not in content


@pytest.mark.parametrize(
    "name",
    [
        "linear",
        "trees",
        "kernel",
        "text",
        "bands",
        "blend",
        "components",
        "logarithms",
        "centroids",
    ],
)
def test_models_stored_in_format_1_keep_their_predictions(request, name):
    folder = request.path.parent / "format_1"
    model, expected = mato.load(folder / f"{name}.mato"), pl.read_csv(folder / f"{name}.csv")
    found = model.predict(folder / "rows.csv").select(expected.columns)
    for column in expected:
        if column.dtype.is_float():
            np.testing.assert_allclose(found[column.name], column, rtol=1e-6, atol=1e-9)
        else:
            assert found[column.name].to_list() == column.to_list()
    assert "<html" in model.report().html
