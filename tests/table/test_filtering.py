"""--where gives the rows that a person means, or a refusal."""

from datetime import datetime

import polars as pl
import pytest

from mato.core.errors import MatoError
from mato.table.filtering import RowFilter
from mato.table.reading import read
from mato.table.schema import Column

CELLS = {
    "id": ["0012", "12", "0345", "0777"],
    "age": ["25", "30", "40", ""],
    "fee": ["¥900", "¥5,500", "¥12,000", "ask"],
    "share": ["0.07", "0.12", "0.5", "0.9"],
    "rate": ["0.4%", "7%", "12%", "50%"],
    "年収(万円)": ["300", "450", "600", "900"],
    "joined": ["2023/12/31", "2024/3/31", "2024/4/1", "2024/4/30"],
    "seen": [f"2024-04-0{day}T{hour}:00:00+09:00" for day in "12" for hour in ("00", "18")],
    "plan": ["Premium", "ｂａｓｉｃ ", "basic", "N/A"],
    "県": ["東京都", "奈良県", "東京都", "大阪府"],
    "band": ["20代", "30代", "40代", "40代"],
    "size": ["2", "10", "2", "9"],
    "start": ["6:25", "9:00", "8:01 PM", "10:15"],
    "stay": ["20m", "1h 29m", "45m", "10h"],
    "likes": ["golf;tea", "tea", "tea;golf", "art"],
    "ok": ["Yes", "no", "", "YES"],
}
KINDS = {"id": "id", "joined": "date", "seen": "date", "age": "number", "年収(万円)": "number"}
KNOWN = [
    *(Column(name, kind) for name, kind in KINDS.items()),
    *(Column(name, "category") for name in ("plan", "県", "band", "size", "ok")),
    Column("fee", "number", unit="¥", grouped=True),
    Column("start", "id"),
    Column("stay", "number", time_unit="minutes"),
    Column("likes", "category", separator=";"),
    Column("share", "number", shares=True),
    Column("rate", "number", unit="%", largest=50),
]


def picked(condition, cells=CELLS, known=KNOWN, batch=4):
    table, where = read(pl.DataFrame(cells)), RowFilter(condition, known)
    parts = (table.take(slice(at, at + batch)) for at in range(0, len(table), batch))
    kept = [flag for part in parts for flag in where(part)]
    where.finish()
    return "".join(str(row) for row, flag in enumerate(kept) if flag)


MEANT = {
    "fee > 1万": "2",
    "fee > 5k": "12",
    "fee > 1.2万円": "",
    "fee >= ¥5,500": "12",
    "fee > '1,000'": "12",
    "fee = 'ask'": "3",
    "fee > -1": "012",
    "fee * 1.1 = 6050": "1",
    "fee > 12 * 500": "2",
    "30 <= age <= 40": "12",
    "40 > age > 25": "1",
    "ａｇｅ ≧ ３０　ＡＮＤ　age ＜ ４０": "1",
    "age => 30歳": "12",
    "age >= 30 & fee > 6000": "2",
    "(age == 25) | (age == 40)": "02",
    "age % 20 = 0": "2",
    "age IN (25,40)": "02",
    "age NOT IN (25, NULL)": "12",
    "age NOT BETWEEN 26 AND 39 AND fee < 1000 OR age IS NULL": "03",
    "NOT (age < 30 OR age > 30)": "1",
    "age = ''": "3",
    "age <> NULL": "012",
    "COALESCE(age, 0) < 26": "03",
    "age > size": "012",
    "share > 7%": "123",
    "share = 7%": "0",
    "rate >= 12%": "23",
    "rate > 7": "23",
    '"年収(万円)" > 500': "23",
    "joined < 2024-04-01": "01",
    "joined > 20240401": "3",
    "joined >= 令和6年4月1日": "23",
    "joined <= '2024-03'": "01",
    "joined BETWEEN 2024/1/1 AND 2024/4/1": "12",
    "joined >= DATE '2024-04-30' - INTERVAL '29 days'": "23",
    "EXTRACT(YEAR FROM joined) = 2023": "0",
    "CASE WHEN joined > 20240401 THEN 1 ELSE 0 END = 1": "3",
    "seen = '2024-04-01'": "01",
    "seen <= 2024-04-01": "01",
    "seen < 2024-04-02 09:00": "012",
    "seen < joined": "3",
    "plan = 'BASIC'": "12",
    "plan <> ‘premium’": "12",
    "plan IS DISTINCT FROM 'premium'": "123",
    "plan = 'N/A'": "3",
    "plan NOT LIKE 'prem%'": "12",
    "plan <> 'gold'": "012",
    "UPPER(plan) = 'BASIC'": "12",
    "plan ~ '^P'": "0",
    "県 IN (「東京都」、'大阪府')": "023",
    "size > 5": "13",
    "size > '5'": "13",
    "size = 02": "02",
    "id = 0012": "0",
    "id <> '12'": "023",
    "id > 100": "23",
    "start >= 9:00": "123",
    "stay > 45min": "13",
    "stay = '89 minutes'": "1",
    "fee > 0.01M": "2",
    "likes = 'golf;tea'": "02",
    "likes NOT LIKE '%golf%'": "13",
    "fee < 12000/12": "0",
    "CASE plan WHEN 'premium' THEN 1 ELSE 0 END = 1": "0",
    "ok": "03",
    "ok = false": "1",
    "ok IS NOT TRUE": "12",
}


@pytest.mark.parametrize("condition", MEANT)
def test_the_rows_meant_whole_or_in_batches(condition):
    assert picked(condition) == picked(condition, batch=1) == MEANT[condition]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("age > 30 years old", "is not one"),
        ("age > 30 plan", "Write SQL"),
        ("age > 30 plan = 'basic'", "AND or OR"),
        ("age > 30, fee > 1", "AND or OR"),
        ("age < 30 > 20", "AND or OR"),
        ("age > 30 -- adults", "is not one|Write SQL"),
        ("age > 30; fee > 1", "cannot stand"),
        ("age > 30) OR (age < 30", "brackets"),
        ("age = 20-29", "is not one"),
        ("age IN (20〜29)", "cannot stand"),
        ("age = 25 OR 30", "true or false"),
        ("age BETWEEN 40 AND 30", "lower end first"),
        ("age > 10%", "is in %"),
        ("age > 2024-04-01", "is not one"),
        ("age > joined", "one is a date"),
        ("'age' > 30", "no column"),
        ("fee > $50", r"is in \$"),
        ("fee > 5m", "is in m"),
        ("fee IN (5,500, 12,000)", "one number or two"),
        ("fee * 10% > 100", "within a formula"),
        ("share > 12", "percentage"),
        ("rate > 0.1", "0.1% or 10%"),
        ('"年収(万円)" > 500万', "multiplier"),
        ("joined > 2024", "not plainly"),
        ("joined > 45000", "not plainly"),
        ("joined > '03/04/2024'", "not plainly"),
        ("joined > 2024-02-30", "not plainly"),
        ("seen - joined > 3", "span of time"),
        ("plan <> 'premum'", "Did you mean 'Premium'"),
        ("県 <> '東京'", "Did you mean '東京都'"),
        ("plan = basic", "no column 'basic'"),
        ("plan <> 1", "Did you mean"),
        ("plan > 'basic'", "no order"),
        ("plan NOT LIKE 'prem*'", "takes %"),
        ("band >= 30", "no numbers"),
        ("id <> 345", "Did you mean '0345'"),
        ("stay > 45", "holds times"),
        ("likes <> 'golf'", "several choices"),
        ("", "missing"),
    ],
)
def test_what_could_be_misread_is_refused(condition, message):
    with pytest.raises(MatoError, match=message):
        picked(condition)


def test_a_summary_of_the_rows_is_never_taken_batch_by_batch():
    assert picked("age > AVG(age)") == "2"
    with pytest.raises(MatoError, match="depends on all the rows"):
        picked("age > AVG(age)", batch=2)


def test_a_frames_own_types():
    cells = {
        "x": pl.Series([0.1, 0.2], dtype=pl.Float32),
        "n": [2**60, 2**60 + 1],
        "on": [True, False],
        "at": pl.Series([datetime(2024, 4, d) for d in (1, 2)]).dt.replace_time_zone("Asia/Tokyo"),
    }
    for condition in ("x = 0.1", f"n = {2**60}", "on", "at = 2024-04-01"):
        assert picked(condition, cells, []) == "0"


def test_a_date_written_otherwise_than_in_a_column_of_one_date_is_not_missed():
    with pytest.raises(MatoError, match="Did you mean '2024/4/1'"):
        picked("day <> 2024-04-01", {"day": ["2024/4/1"] * 2}, [Column("day", "category")])
