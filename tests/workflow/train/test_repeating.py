import hashlib
import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import mato

QUICK = {"models": "logistic", "effort": "quick"}


def kinds(model):
    return {column.name: column.kind for column in model.fitted.columns}


def test_the_record_names_the_data_without_its_folder_and_like_repeats_it(
    command, customers, tmp_path
):
    customers(200, seed=1).write_csv(path := tmp_path / "march.csv", separator=";")
    options = ["--models=logistic", "--seed=7", "--missing=age=999", "--separator=semicolon"]
    command("train", path, "--target=churned", "-o", tmp_path / "a.mato", "--threads=1", *options)
    run = json.loads(command("inspect", "a.mato", "--json").out)["run"]
    assert run == {
        "version": mato.__version__,
        "options": {
            "target": "churned",
            "models": ["logistic"],
            "effort": "standard",
            "seed": 7,
            "missing": {"age": ["999"]},
            "separator": ";",
        },
        "data": {
            "name": "march.csv",
            "rows": 200,
            "size": path.stat().st_size,
            "digest": hashlib.sha256(path.read_bytes()).hexdigest(),
        },
    }
    assert run["data"]["digest"] in command("inspect", "a.mato").out.replace("\n", "")
    with zipfile.ZipFile("a.mato") as archive:
        assert str(tmp_path).encode() not in archive.read("model.json")

    command("train", path, "--like", "a.mato", "-o", "b.mato")
    assert mato.predict("b.mato", path).equals(mato.predict("a.mato", path))
    assert "--target" in command("train", path, exits=2).err


def test_a_frames_digest_follows_its_cells(customers):
    frame = customers(60, seed=1).drop("last_note")
    changed = frame.with_columns(frame["plan"].clone().scatter(0, "other"))
    runs = [mato.train(each, "churned", **QUICK).fitted.run for each in (frame, frame, changed)]
    assert runs[0].data.digest == runs[1].data.digest != runs[2].data.digest


def month(seed, grades, share):
    rng = np.random.default_rng(seed)
    columns = {"grade": rng.choice(grades, 120), "size": rng.normal(size=120)}
    return pl.DataFrame(columns | {"side": np.where(rng.random(120) < share, "left", "right")})


def test_kinds_and_the_positive_class_hold_when_the_new_rows_suggest_others(told):
    old = mato.train(month(0, ["1", "2", "a", "b"], 0.2), "side", param={"C": np.int64(1)}, **QUICK)
    rows = month(1, ["1", "2", "3"], 0.8).rename({"size": "width"})
    afresh, again = mato.train(rows, "side", **QUICK), mato.train(rows, like=old, seed=3)
    assert (kinds(afresh)["grade"], afresh.positive) == ("number", "right")
    assert (kinds(again)["grade"], again.positive) == ("category", "left")
    assert again.fitted.run.options.items() >= {"seed": 3, "param": {"C": 1}}.items()
    assert "'size'" in told()["lost_columns"].en
    assert "'width'" in told()["new_columns"].en
    assert kinds(mato.train(rows, like=again, kind={"gr*": "number"}))["grade"] == "number"
    assert mato.train(rows, "width", like=old, models="linear").task == "regression"


def test_a_model_with_no_record_lends_its_target_and_kinds(told, customers):
    old = mato.load(Path(__file__).parents[2] / "model/format_1/linear.mato")
    assert old.as_dict()["run"] is None
    new = mato.train(customers(100, seed=1), like=old, models="linear")
    assert new.fitted.head.target.name == old.fitted.head.target.name
    assert "no_run" in told()
    with pytest.raises(mato.MatoError, match="--like takes a model"):
        mato.train(customers(100, seed=1), like=3)
