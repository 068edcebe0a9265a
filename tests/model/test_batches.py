"""A file read in pieces gives what it gives when read whole."""

import gzip

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from mato.model.evaluate import scored_rows
from mato.table import pieces
from mato.table.reading import read


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 6000)


def awkward(customers):
    table = customers(600, seed=2).with_row_index()
    sparse = pl.col("index") % 3 > 0  # rows that could pass for notes at the end of a piece
    others = pl.exclude("index", "customer_id")
    notes = (
        pl.when(pl.col("index") % 7 == 0)
        .then(pl.lit('two\nlines, "quoted"'))
        .otherwise("last_note")
    )
    return (
        table.with_columns(last_note=notes)
        .with_columns(pl.when(~sparse | (pl.col("index") < 40)).then(others))
        .drop("index")
    )


FORMS = {
    "a.csv": lambda t: t.write_csv().encode(),
    "titled.csv": lambda t: ("顧客一覧\n\n" + t.write_csv(separator=";") + "\n※注記\n").encode(
        "cp932"
    ),
    "crlf.tsv": lambda t: t.write_csv(separator="\t", line_terminator="\r\n").encode("utf-8-sig"),
    "bare.tsv": lambda t: (
        t.with_columns(last_note=pl.col("last_note").str.replace("\n", ' 5" '))
        .write_csv(separator="\t", quote_style="never")
        .encode()
    ),
    "packed.csv.gz": lambda t: gzip.compress(t.write_csv().encode(), 0),
    "lines.jsonl": lambda t: t.cast(pl.String).write_ndjson().encode(),
}


@pytest.mark.parametrize("name", FORMS)
def test_pieces_hold_every_row_once(customers, small_pieces, tmp_path, name):
    (path := tmp_path / name).write_bytes(
        FORMS[name](pl.concat([awkward(customers), customers(5, seed=3)]))
    )
    parts, whole = list(pieces.batches(path)), read(path)
    assert len(parts) > 2
    assert len(whole) == 605
    assert pl.concat(part.cells for part in parts).equals(whole.cells)
    if name.endswith(".csv"):
        np.testing.assert_array_equal(
            np.concatenate([part.row_numbers for part in parts]), whole.row_numbers
        )


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_every_command_gives_the_same_in_batches(churn, customers, tmp_path, monkeypatch, ending):
    table, path = customers(700, seed=2), tmp_path / f"new.{ending}"
    getattr(table, f"write_{ending}")(path)
    options = {"where": "age > 30", "exclude": table.gather_every(9), "on": "customer_id"}

    def results():
        churn.predict(path, output=tmp_path / "out.parquet")
        checked = churn.evaluate(path, top=50, outcomes=table.reverse(), on="customer_id").as_dict()
        return (
            pl.read_parquet(tmp_path / "out.parquet"),
            churn.rank(path, top=30, **options),
            checked,
        )

    whole = results()
    monkeypatch.setattr(pieces, "PIECE_BYTES", 4000)
    assert len(list(pieces.batches(path))) > 2
    predicted, ranked, checked = results()
    assert_frame_equal(predicted, whole[0], rel_tol=1e-12)
    assert_frame_equal(ranked, whole[1], rel_tol=1e-12)
    assert checked["top"] == pytest.approx(whole[2]["top"])
    assert checked["scores"]["log_loss"] == pytest.approx(whole[2]["scores"]["log_loss"])


def test_a_sampled_evaluation_counts_the_top_exactly(churn, customers, monkeypatch):
    table = customers(20_000, seed=2)
    exact = churn.evaluate(table, top=300).as_dict()
    monkeypatch.setattr(scored_rows, "MOST_MARGINS", 4000)
    sampled = churn.evaluate(table, top=300).as_dict()
    assert (sampled["rows"], sampled["notices"][-1]["code"]) == (20_000, "sampled")
    assert sampled["top"]["hits"] == pytest.approx(exact["top"]["hits"])
    for name in ("log_loss", "roc_auc"):
        # A 95% interval misses one draw in twenty. Three times its reach is six standard errors.
        score, whole = sampled["scores"][name], exact["scores"][name]
        assert abs(score["value"] - whole["value"]) < 3 * (score["high"] - score["low"]) / 2
        assert 1.5 < (score["high"] - score["low"]) / (whole["high"] - whole["low"]) < 4.5
