import json
import pickle
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import mato
from mato import MatoError
from mato.table import pieces


def table(rows=120):
    random = np.random.default_rng(0)
    numbers = {name: np.exp(random.normal(size=rows)) for name in ("size", "a", "b", "c")}
    names = [f"person-{row:05}" for row in range(rows)]
    return pl.DataFrame({"id": names, **numbers, "kind": random.choice(["x", "y"], rows)})


@pytest.fixture(params=["pca", "cluster"])
def saved(request, tmp_path):
    found = getattr(mato, request.param)(table(), k=2, per="size", scale="log")
    found.save(tmp_path / "model.mato")
    return found, tmp_path / "model.mato"


def test_a_loaded_model_gives_the_same_answers(saved):
    found, path = saved
    for model in (mato.load(path), pickle.loads(pickle.dumps(found))):
        assert model.as_dict() == found.as_dict()
        assert model.predict(table()).equals(found.table)
    last = found.table.columns[-1]
    alone = mato.predict(path, table()[7:8].select("kind", "c", "b", "a", "size"))
    assert alone[last][0] == pytest.approx(found.table[last][7])
    assert mato.inspect(path)["description"] == found.describe()


def test_the_file_holds_no_rows(saved, tmp_path):
    found, path = saved
    getattr(mato, found.fitted.command)(table(5000), k=2, per="size", scale="log").save(
        tmp_path / "large.mato"
    )
    assert (tmp_path / "large.mato").stat().st_size < path.stat().st_size + 1000
    assert b"person-" not in zipfile.ZipFile(path).read("model.json")
    assert "person-" in found.report().html and "person-" not in mato.load(path).report().html
    with pytest.raises(MatoError, match="holds no rows"):
        _ = mato.load(path).table


def test_new_rows_unlike_the_old_are_placed_and_noticed(saved):
    found, _ = saved
    listing = found.predicted(table()[:5].with_columns(a=0.0, kind=pl.lit("z")))
    expected = {"no_logarithm"} | ({"unseen_level"} if "kind" in found.columns else set())
    assert {notice.code for notice in listing.notices} == expected
    assert listing.frame[:, -1].is_finite().all()
    with pytest.raises(MatoError, match="no column 'size'"):
        found.predict(table().drop("size"))


def test_what_needs_a_target_is_refused(saved):
    _, path = saved
    for call, options in ((mato.rank, {}), (mato.evaluate, {}), (mato.predict, {"reasons": True})):
        with pytest.raises(MatoError, match="needs a model from `mato train`"):
            call(path, table(), **options)


def places(part, path=()):
    yield path
    if isinstance(part, dict | list):
        for key in part if isinstance(part, dict) else range(min(len(part), 1)):
            yield from places(part[key], (*path, key))


def test_a_damaged_file_is_refused_or_still_works(saved):
    _, path = saved
    with zipfile.ZipFile(path) as archive:
        text, arrays = archive.read("model.json"), archive.read("arrays.bin")
    rows, refused = table(3), 0
    for *way, last in list(places(json.loads(text)))[1:]:
        for wrong in (0, -1, 9999, [], "kind"):
            part = document = json.loads(text)
            for key in way:
                part = part[key]
            part[last] = wrong
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("model.json", json.dumps(document))
                archive.writestr("arrays.bin", arrays)
            try:
                model = mato.load(path)
                model.predicted(rows), model.as_dict(), model.describe(), model.report()
            except MatoError:
                refused += 1
    assert refused > 300


def test_a_large_file_is_placed_in_batches(saved, tmp_path, monkeypatch, told):
    found, rows = saved[0], table(600)
    rows[590, "a"], rows[300, "size"] = 0.0, None
    rows.write_csv(path := tmp_path / "new.csv")
    whole = found.predicted(path)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 6000)
    assert found.predicted(path).frame.height < 100
    assert found.predict(path, output=tmp_path / "out.parquet") is None
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), whole.frame, rel_tol=1e-12)
    assert [each.code for each in whole.notices] == ["no_size", "out_of_range", "no_logarithm"]
    assert [told()[each.code].en for each in whole.notices] == [each.en for each in whole.notices]


def test_a_number_too_large_to_place_is_found(saved):
    rows = table(5)
    rows[0, "size"], rows[3, "size"], rows[3, "a"] = 0.0, 1e-300, 1e300
    with pytest.raises(MatoError, match="row 4 holds a number too large"):
        saved[0].predict(rows)
