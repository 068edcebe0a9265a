"""`predict_one` gives what `predict` gives, and `predict` takes a list of dictionaries."""

import datetime
import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mato
from mato.table.records import RecordReader, from_records
from mato.table.schema import Column, Levels
from mato.table.values import parse


@pytest.fixture(scope="module")
def rows(customers):
    rows = customers(60, seed=5).drop("churned").to_dicts()
    rows[0] |= {"region": "Atlantis", "plan": None}
    rows[1] |= {"monthly_fee": "¥4,880", "signed_up": "令和3年4月1日", "plan": " ＢＡＳＩＣ"}
    return rows


@pytest.mark.parametrize(
    "options", [{}, {"reasons": True, "lang": "ja"}, {"top_classes": 5, "min_probability": 0.8}]
)
def test_it_gives_the_batchs_keys_and_numbers(churn, rows, options):
    for row, whole in zip(rows[:20], churn.predict(rows, **options), strict=False):
        added = {name: value for name, value in whole.items() if name not in row}
        found = churn.predict_one(row, **options)
        assert list(found) == list(added)
        for name, value in added.items():
            assert found[name] == (pytest.approx(value, 1e-12) if type(value) is float else value)


def test_labels_keep_their_type_and_numbers_are_plain(rows):
    frame = pl.DataFrame({"x": np.linspace(0, 1, 60), "noise": np.arange(60) % 7})
    for target, kind in ((pl.col("noise") % 3, int), (pl.col("noise") + pl.col("x"), float)):
        model = mato.train(frame.select("x", y=target), "y", models="tree", effort="quick")
        found = model.predict_one({"x": np.float32(0.5)})
        assert type(found["prediction"]) is kind
        assert found["prediction"] == model.predict([{"x": 0.5}])[0]["prediction"]


def test_many_threads_share_a_fresh_model(churn, rows):
    expected, fresh = list(map(churn.predict_one, rows)), pickle.loads(pickle.dumps(churn))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fresh.predict_one, rows * 5)) == expected * 5


def test_keys_are_matched_as_column_names_are(churn, rows):
    loose = {name.upper().replace("_", " "): cell for name, cell in rows[2].items()}
    assert churn.predict_one(loose) == churn.predict_one(rows[2])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"age": "old"}, "'age' is 'old'"),
        ({"age": float("inf")}, "'age' is 'inf'"),
        ({"age": [1, 2]}, "'age'"),
        ({"age": 10**400}, "'age'"),
        ({"signed_up": "2021-02-30"}, "'signed_up' is '2021-02-30'"),
        ({"last_note": "x" * 2**25}, "'last_note'.*longer"),
    ],
    ids=range(6),
)
def test_a_bad_value_is_named(churn, rows, change, said):
    with pytest.raises(mato.MatoError, match=said):
        churn.predict_one(rows[2] | change)


def test_a_missing_key_is_named(churn, rows):
    row = {name.replace("plan", "plna"): cell for name, cell in rows[2].items()}
    with pytest.raises(mato.MatoError, match=r"'plan'.*Did you mean 'plna'"):
        churn.predict_one(row)
    with pytest.raises(mato.MatoError, match="row 2 lacks the key 'plan'"):
        churn.predict([rows[2], row])
    with pytest.raises(mato.MatoError, match="'age'"):
        churn.predict_one({})
    with pytest.raises(mato.MatoError, match="dictionary of one row, not a list"):
        churn.predict_one(rows)
    with pytest.raises(mato.MatoError, match="predict_one"):
        churn.predict(rows[2])


COLUMNS = [
    Column("c", "number"),
    Column("c", "number", ("999", "none"), decimal=",", grouped=True),
    Column("c", "number", unit="%", largest=80),
    Column("c", "number", shares=True),
    Column("c", "number", time_unit="minutes"),
    Column("c", "date", date_order="dmy"),
    Column("c", "date", ("9999-12-31",), local_time=True),
    Column("c", "category"),
    Column("c", "category", ("other",), exact=True),
    Column("c", "category", separator=";"),
    Column("c", "text", ("no comment",)),
]
WORDS = ["", " ", "N/A", "999", "012", "1.234", "12%", "b; A", "Other", "No  comment", " hi\n"]
WORDS += ["03/04/2021", "2021/4/3 9:30", "2021-04-03T09:00+09:00", "9999-12-31", "\x1fa", "\ud800"]
OTHERS = [None, True, 999, 999.0, 0.5, float("nan"), Decimal("1.5"), np.int8(3), pd.NA, pd.NaT]
OTHERS += [datetime.date(2021, 4, 3), pd.Timestamp("2021-04-03 09:30", tz="Asia/Tokyo")]
NUMERALS = st.floats(-2000, 2000) | st.from_regex(r"-?[0-9]{1,4}\.[0-9]{1,4}", fullmatch=True)


@settings(max_examples=500, deadline=None, derandomize=True)
@given(
    st.sampled_from(COLUMNS),
    st.sampled_from(WORDS + OTHERS) | st.text(max_size=5) | st.integers() | st.floats() | NUMERALS,
)
def test_a_cell_is_read_as_in_a_table(column, cell):
    def plain(read):
        try:
            values = read()
        except mato.MatoError:
            return "refused"
        return values.lone_key if isinstance(values, Levels) else repr(list(values))

    def through_a_table():
        typed = parse(from_records([{"c": cell}], "t"), [column])
        if typed.notices:
            raise mato.MatoError("unreadable")
        return typed.values["c"]

    assert plain(lambda: RecordReader([column]).read({"c": cell})["c"]) == plain(through_a_table)


@pytest.mark.parametrize(
    ("models", "param"),
    [("boosting", {"symmetric": True}), ("boosting", {"symmetric": False}), ("network", {})],
)
def test_each_record_scores_a_lone_row_as_it_does_a_batch(models, param):
    rng = np.random.default_rng(0)
    x, level = rng.normal(size=400), rng.integers(12, size=400)
    y = np.digitize(x + level % 3 + rng.normal(size=400), [0.5, 1.5])
    frame = pl.DataFrame({"x": np.where(level == 0, np.nan, x), "level": level, "y": y})
    model = mato.train(frame, "y", models=models, param=param, kind={"level": "category"})
    found = [model.predict_one(row)["p_1"] for row in frame[:50].to_dicts()]
    np.testing.assert_allclose(found, model.predict(frame[:50])["p_1"], rtol=1e-12)
