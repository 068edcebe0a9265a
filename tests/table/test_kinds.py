import json
import random

import polars as pl
import pytest

from mato.core.errors import MatoError
from mato.table.describe import describe
from mato.table.kinds import infer
from mato.table.levels import as_levels
from mato.table.reading import read
from mato.table.values import parse

PICK = random.Random(0)
SCATTERED = PICK.sample(range(1000, 900_000), 100)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", [f"C-{n}" for n in SCATTERED], "id"),
        ("x", range(1, 101), "id"),
        ("x", [f"{n:08d}" for n in SCATTERED], "id"),
        ("x", [10**18 + n for n in SCATTERED], "id"),
        ("customerId", SCATTERED, "id"),
        ("顧客番号", SCATTERED, "id"),
        ("price", SCATTERED, "number"),
        ("paid", SCATTERED, "number"),
        ("year", range(1980, 2020), "number"),
        ("shop_id", SCATTERED * 3, "number"),
        ("shop_id", list(range(1000, 31_000)) * 4, "number"),
        ("x", [*SCATTERED, "ask", "tbd"], "number"),
        ("x", ["001", "002", "010"] * 9, "category"),
        ("x", ["0", "1", "2", "3+"] * 9, "category"),
        ("x", ["20代", "30代"] * 9, "category"),
        ("x", ["1LDK", "2LDK"] * 9, "category"),
        ("x", [f"I was not happy with part {n} of it" for n in range(30)] * 9, "category"),
        ("x", ["Y", ""] * 9, "category"),
        ("x", [""] * 5000 + ["a", "b"], "category"),
        ("x", [f"Ann Lee{n}" for n in SCATTERED], "text"),
        ("x", [f"{n}円の請求について確認したいです" for n in SCATTERED], "text"),
        ("x", [20210401, 20211231, 20200229], "date"),
        ("x", ["H30.04.01", "R3/4/10"], "date"),
        ("x", [""] * 9, "constant"),
        ("x", ["1", "1.0"], "constant"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_kinds(column_of, name, cells, kind):
    typed = infer(column_of(cells, name), only=[name])
    assert typed.columns[0].kind == kind
    assert len(typed.values[name]) == len(cells)


def test_the_users_word_stands(column_of):
    table = column_of([1, 2, 999, "999.0", "none"])
    assert infer(table, {"X": "category"}).values["x"].keys == ["1", "2", "999", "none"]
    typed = infer(table, missing={"*": ["999"]})
    assert describe(table, typed)["columns"][1]["missing"] == 3 and not typed.notices
    with pytest.raises(MatoError, match="Did you mean 'category'"):
        infer(table, {"x": "categorical"})


def test_spellings_share_a_level(column_of):
    levels = infer(column_of(["ＹＥＳ", "Yes", "yes ", "Yes", "No", "?"])).values["x"]
    assert (levels.keys, levels.spellings) == (["no", "yes"], ["No", "Yes"])
    assert levels.codes.tolist() == [1, 1, 1, 1, 0, -1]


def test_a_rare_level_outside_the_sample_is_found():
    levels = infer(read(pl.DataFrame({"x": ["a", "b"] * 60_000 + ["c", None]}))).values["x"]
    assert levels.keys == ["a", "b", "c"] and levels.codes[-4:].tolist() == [0, 1, 2, -1]


def test_exact_levels_keep_zeros_and_digits(column_of):
    long = ["12345678901234567890", "12345678901234567891"]
    table = column_of(["0012", "12", "12.0", *long])
    column = infer(table, {"x": "number"}).columns[1]
    assert as_levels(table, column).keys == ["12", *long]
    assert as_levels(table, column, exact=True).keys == ["0012", "12", *long]


def test_na_is_a_level_among_regions_and_a_blank_elsewhere(column_of):
    typed = infer(column_of(["NA", "APAC", "EUR"] * 3), only=["x"])
    assert typed.values["x"].keys == ["apac", "eur", "na"]
    assert parse(column_of(["NA"]), typed.columns).values["x"].keys == ["na"]
    assert infer(column_of(["NA", "male", "female"])).values["x"].keys == ["female", "male"]


@pytest.mark.parametrize(
    ("cells", "value"),
    [
        ([*range(20, 80), *[999] * 9], "999"),
        ([*range(1, 300), *[-1] * 50], "-1"),
        ([*range(-9, 9), *[-1] * 50], None),
        ([*range(100), *[99] * 9], None),
    ],
)
def test_stand_ins(column_of, cells, value):
    found = [notice.en for notice in infer(column_of(cells)).notices]
    assert [text.split("--missing ")[1] for text in found] == ([f"x={value}."] if value else [])


def test_plain_numbers_need_no_query_for_each_column(monkeypatch):
    forms = [["0.5", "1.234", "7"], ["3", "3", "10"]]
    table = read(pl.DataFrame({f"c{n}": forms[n % 2] for n in range(600)} | {"z": ["0,5"] * 3}))
    queries, collect = [], pl.LazyFrame.collect
    monkeypatch.setattr(
        pl.LazyFrame, "collect", lambda *a, **k: queries.append(1) or collect(*a, **k)
    )
    typed = infer(table)
    assert parse(table, typed.columns[:600]).values["c598"].tolist() == [0.5, 1.234, 7]
    assert [column.decimal for column in typed.columns[-3:]] == [".", ".", ","]
    assert len(queries) < 60


def test_describe(table_of):
    table = table_of("id,n,day\nA1,1,2021/4/1\n,NA,R3.4.3\nA3,4,\n")
    facts = json.loads(json.dumps(describe(table, infer(table)), allow_nan=False))
    assert (facts["encoding"], facts["rows"]) == ("utf-8", 3)
    code, number, day = facts["columns"]
    assert (code["kind"], code["missing"], number["missing"], number["mean"]) == ("id", 1, 1, 2.5)
    assert (day["min"], day["max"], day["missing"]) == ("2021-04-01", "2021-04-03", 1)


def test_labels_that_end_in_a_full_stop_match(data):
    typed = infer(read(data / "tables/adult_train.csv"))
    later = parse(read(data / "tables/adult_test.csv"), typed.columns)
    assert later.values["column_15"].keys == typed.values["column_15"].keys == ["<=50k", ">50k"]
