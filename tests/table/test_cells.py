"""Kinds and values of what people type, in training and when one row is read alone."""

from datetime import date, datetime, time, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

from mato.core.errors import MatoError
from mato.table.kinds import infer
from mato.table.reading import read
from mato.table.schema import Column
from mato.table.values import parse

RNG = np.random.default_rng(0)
REGISTER = (5000 + RNG.integers(1, 4, 150).cumsum()).tolist()
SCATTERED = RNG.choice(np.arange(1000, 900_000), 100, replace=False).tolist()
BELL = RNG.normal(3, 0.3, 200)


def day(*parts):
    return (date(*parts) - date(1970, 1, 1)).days


def codes(typed):
    return [notice.code for notice in typed.notices]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        *((name, SCATTERED, "id") for name in ("StaffNumber", "EMPNO", "claim_num", "社員№")),
        *((name, SCATTERED, "number") for name in ("num_visits", "platinum", "casino")),
        ("member", REGISTER, "id"),
        ("member", RNG.permutation(REGISTER), "id"),
        ("running_total", REGISTER, "number"),
        ("x", range(1890, 2020), "number"),
        ("x", [f"(555) {n % 900 + 100}-{n % 9000 + 1000}" for n in SCATTERED], "id"),
        ("x", [f"+44 20 {n % 9000 + 1000} {n % 8999 + 1000}" for n in SCATTERED], "id"),
        ("x", [f"+1415{n:07d}" for n in SCATTERED], "id"),
        ("tel", [4_150_000_000 + n for n in SCATTERED], "id"),
        ("x", RNG.integers(4 * 10**15, 5 * 10**15, 500), "id"),
        ("x", (BELL * 1e12).astype(int), "number"),
        ("x", (BELL * 1e15).astype(int), "number"),
        ("assets", RNG.integers(10**12, 10**13, 100), "number"),
        ("x", ["1", "X", "2"] * 9, "category"),
        ("x", ["なし", "1", "2", "3"] * 9, "category"),
        ("x", ["-", "1", "2", "3"] * 9, "number"),
        ("x", [*BELL, *["none"] * 50], "number"),
        ("x", ["1.1", "1.10", "1.2", "1.9"] * 9, "category"),
        ("x", ["1.5", "1.50", "2.25"] * 9, "number"),
        ("x", ["1.2", "1.3", "2.0b"] * 9, "category"),
        ("x", ["1B", "2B", "3B"] * 9, "category"),
        ("x", ["20s", "30s", "40s"] * 9, "category"),
        ("x", ["12A", "3B", "7K", "9C"] * 9, "category"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_kinds(column_of, name, cells, kind):
    assert infer(column_of(cells, name), only=[name]).columns[0].kind == kind


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["BB", "Bb", "bb"], 3),
        (["AaBb", "AABB", "aabb", "AAbb"], 4),
        (["a", "A", "b", "B"], 4),
        (["3.1", "3.10", "beta"], 3),
        (["Yes", "yes", "YES", "No", "no", "NO"], 2),
        (["Y", "y", "N", "n"], 2),
        (["NY", "ny", "CA", "ca"], 2),
        (["Osaka", "OSAKA", "Ise", "ise."], 2),
        (["1", "1.0", "a"], 2),
        (["Na", "K", "Ca"], 3),
    ],
)
def test_levels_merge_only_what_is_typing(column_of, cells, levels):
    typed = infer(column_of(cells * 10), only=["x"])
    found = typed.values["x"]
    assert len(found.keys) == levels
    for cell, code in zip(cells, found.codes, strict=False):
        assert parse(column_of([cell]), typed.columns).values["x"].keys == [found.keys[code]]


@pytest.mark.parametrize(
    "numbers",
    [
        {"950000": 950_000, "1.2M": 1_200_000, "3M": 3e6},
        {"950": 950, "1.5k": 1500, "2.5m": 2_500_000, "1bn": 1e9, "12K": 12_000},
        {"$1.5 million": 1.5e6, "$2 Billion": 2e9, "$900": 900},
        {"1億2000万円": 1.2e8, "3万5,000円": 35_000, "2万5千円": 25_000, "1.5万円": 15_000},
        {"1.75": 1.75, "1.8M": 1.8, "1.6m": 1.6},
        {"6:30": 6.5, "8:15 PM": 20.25, "12:30 a.m.": 0.5, "午後3時半": 15.5, "28:45:00": 28.75},
        {"1h 30m": 1.5, "2時間45分": 2.75, "45分": 0.75, "PT2H15M": 2.25, "1 days 01:00:00": 25},
        {"58:30": 58.5, "59:45": 59.75, "1:02:15": 62.25},
        {"3m 30s": 3.5, "45s": 0.75, "0": 0},
        {"1899-12-31 06:30:00": 6.5, "1900-01-01 06:30:00": 30.5, "1899-12-31": 0},
    ],
)
def test_numbers_times_and_durations(column_of, numbers):
    typed = infer(column_of(list(numbers) * 3), only=["x"])
    assert typed.values["x"].tolist() == list(numbers.values()) * 3
    for cell, number in numbers.items():
        assert parse(column_of([cell]), typed.columns).values["x"].tolist() == [number]


def test_a_suffix_that_training_never_had_still_multiplies(column_of):
    columns = infer(column_of([950_000, 800_000, 950_000]), only=["x"]).columns
    assert parse(column_of(["1.2M"]), columns).values["x"].tolist() == [1_200_000]
    assert parse(column_of(["1.2M"]), [Column("x", "number")]).values["x"].tolist() == [1.2]


def test_native_and_written_durations_agree(column_of):
    written = infer(column_of(["1:30", "2:45"]), only=["x"]).columns
    for cell in (time(1, 30), timedelta(minutes=90)):
        assert parse(read(pl.DataFrame({"x": [cell]})), written).values["x"].tolist() == [1.5]
    native = infer(read(pl.DataFrame({"x": [timedelta(minutes=n) for n in (1, 2)]}))).columns
    assert parse(column_of(["0 days 00:01:30", "90"]), native).values["x"].tolist() == [90, 90]


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["tea;milk", "milk", "milk;jam", "jam;tea;milk"], ";"),
        (["Web search, Friend", "Friend", "Friend, TV", "TV"], ","),
        (["新聞、テレビ", "テレビ", "テレビ、知人", "知人"], "、"),
        (['["a", "b"]', '["b"]', '["b", "c"]', '["c", "a"]', "[]"], ","),
        (["1", "4", "2,4", "1,3", "3,5", "5"], ","),
        (["1,2", "1,3", "2,3", "1,4", "2,4", "3,4"], ","),
        (['"a\nb"', "b", '"b\r\nc"', "c"], "\n"),
        (["1,2,4", "2,3,5", "3"], ","),
        (["1", "2", "1,5", "2,5", "3,5", "4", "5"], ""),
        (["1", "2", "1,2", "1,7", "2,3", "0,4"], ""),
        (["Portland, OR", "Salem, OR", "Reno, NV", "Austin, TX"], ""),
        (["120/80", "80/60", "120/60", "60/80"], ""),
    ],
)
def test_sets_of_choices(column_of, cells, separator):
    assert infer(column_of(cells * 10), only=["x"]).columns[0].separator == separator


def test_a_set_has_no_order_and_the_user_may_overrule_it(column_of):
    table = column_of(["b;A", "a; b", "b", "N/A"])
    levels = infer(table, {"x": "choices"}).values["x"]
    assert (levels.keys, levels.codes.tolist()) == (["a;b", "b"], [0, 0, 1, -1])
    assert levels.members().codes.tolist() == [0, 1, 0, 1, 1]
    numbered = column_of(["1", "4", "2,4", "1,3", "3,5"] * 5)
    assert codes(infer(numbered)) == ["choices"]
    assert infer(numbered, {"x": "number"}).values["x"][2] == 2.4


@pytest.mark.parametrize(
    "cell",
    [
        "2024/03/05 6:00:00 午後 GMT+9",
        "2024/03/05 6:00:00 PM GMT+5:30",
        "2024/03/05 6:00:00 PM EST",
        "2024-03-05T18:00:00-08:00",
        "2024-03-05 18:00 JST",
        "Tue Mar 05 2024 18:00:00 GMT+0900 (Japan Standard Time)",
    ],
)
@pytest.mark.parametrize("copies", [1, 5001])
def test_days_and_hours_are_the_files_own(column_of, cell, copies):
    typed = infer(column_of([cell] * copies + ["2024-01-01"]), only=["x"])
    assert typed.values["x"][0] == day(2024, 3, 5) + 0.75


@pytest.mark.parametrize("zone", ["Asia/Tokyo", timezone(timedelta(hours=5, minutes=30))])
def test_a_frames_zone_is_its_own_but_older_models_read_utc(zone):
    times = pd.to_datetime([datetime(2024, 3, 5), datetime(2024, 3, 6), None]).tz_localize(zone)
    table = read(pd.DataFrame({"x": times}))
    np.testing.assert_array_equal(infer(table).values["x"] - day(2024, 3, 5), [0, 1, np.nan])
    in_utc = parse(table, [Column("x", "date")]).values["x"][0]
    assert in_utc == pytest.approx(times[0].timestamp() / 86_400, abs=1e-9)


def test_dotted_dates_follow_the_option_or_the_cells(column_of):
    cells = ["04.01.2021", "04.02.2021"]
    guessed = infer(column_of(cells), only=["x"])
    assert guessed.values["x"][0] == day(2021, 1, 4) and codes(guessed) == ["date_order"]
    for table in (column_of(cells, date_order="mdy"), column_of([*cells, "04.13.2021"])):
        typed = infer(table, only=["x"])
        assert typed.values["x"][0] == day(2021, 4, 1) and not typed.notices
        assert parse(column_of(cells[:1]), typed.columns).values["x"][0] == day(2021, 4, 1)
    with pytest.raises(MatoError, match="--date-order"):
        parse(column_of([*cells, "04.13.2021"]), guessed.columns)


def test_a_point_that_may_set_thousands_apart_is_asked_about(column_of, table_of):
    amounts = [f"{n // 1000}.{n % 1000:03d}" for n in SCATTERED]
    for table in (column_of(amounts, separator=";"), column_of([*amounts, 950, 120, 873])):
        with pytest.raises(MatoError, match="--decimal"):
            infer(table)
    assert infer(column_of(amounts)).values["x"][0] == SCATTERED[0] / 1000
    for decimal, scale in ((",", 1), (".", 1000)):
        typed = infer(column_of(amounts, separator=";", decimal=decimal), only=["x"])
        alone = parse(column_of(amounts[:1], separator=";"), typed.columns)
        assert alone.values["x"][0] == SCATTERED[0] / scale and not typed.notices
    typed = infer(table_of("x;y\n13.225;0,5\n6.061;1,5\n"), only=["x"])
    assert typed.values["x"].tolist() == [13_225, 6061] and "--decimal point" in typed.notices[0].en


DAYS = [date(2022, 1, 1) + timedelta(9 * n) for n in range(80)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([*BELL, *[-200] * 9], ["-200"]),
        ([*BELL, *[0] * 9, *[88.8] * 9], ["0", "88.8"]),
        ([*range(18, 70), *[997, 998] * 9], ["998", "997"]),
        ([*DAYS, *["9999-12-31", "1900-01-01"] * 5], ["1900-01-01", "9999-12-31"]),
        ([*np.exp(4 * BELL - 12), *[0] * 50], []),
        ([1, 2, 3, 5, 100] * 9, []),
        (DAYS * 5, []),
    ],
)
def test_stand_ins_are_noticed_and_can_be_made_blank(column_of, cells, values):
    found = [notice.en for notice in infer(column_of(cells)).notices]
    assert [text.split("--missing ")[1] for text in found] == [f"x={value}." for value in values]
    typed = infer(column_of(cells), missing={"x": values})
    blanks = sum(str(cell) in values for cell in cells)
    assert np.isnan(typed.values["x"]).sum() == blanks and not typed.notices


def test_serial_numbers_under_the_name_of_a_date(column_of):
    serials = range(45_000, 45_300)
    for name in ("OrderDate", "入会日", "created_at", "signed_up"):
        assert codes(infer(column_of(serials, name))) == ["date_serials"]
    assert not infer(column_of(serials, "price")).notices
    assert infer(column_of(serials), {"x": "date"}).values["x"][0] == day(2023, 3, 15)
