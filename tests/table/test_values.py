from datetime import date, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest

from mato.core.errors import MatoError
from mato.table import values
from mato.table.kinds import infer
from mato.table.reading import read
from mato.table.schema import Column
from mato.table.values import parse

NUMBER, DATE = [Column("x", "number")], [Column("x", "date")]
APRIL_1 = (date(2021, 4, 1) - date(1970, 1, 1)).days


def trained(table):
    return infer(table, only=["x"])


@pytest.mark.parametrize("copies", [1, 200])  # many copies take the bulk path
@pytest.mark.parametrize(
    "numbers",
    [
        {"１２３": 123, "1,234": 1234, "¥1,200": 1200, "1,200円": 1200, "12%": 12, "▲500": -500},
        {
            "(12.5)": -12.5,
            "7-": -7,
            "−3": -3,
            "1.5万円": 15_000,
            "1 234": 1234,
            "1,23,456": 123_456,
        },
        {"1,5": 1.5, "1.234,5": 1234.5, "1.234": 1234, "2,345": 2.345, "-0,25 €": -0.25},
        {"$1.5M": 1_500_000, "$300k": 300_000, "$2 bn": 2e9, "$800,000": 800_000},
        {"70 kg": 70, "65.5kg": 65.5, "80": 80, "1e2": 100},
    ],
)
def test_numbers(column_of, numbers, copies):
    typed = trained(column_of(list(numbers) * copies))
    assert typed.values["x"].tolist() == list(numbers.values()) * copies
    for cell, number in numbers.items():
        assert parse(column_of([cell]), typed.columns).values["x"].tolist() == [number]


def test_odd_cells_and_infinities_are_counted_and_quoted(column_of):
    typed = trained(column_of([*(f"{n}kg" for n in range(50)), "500g", "ask", "NA", " ", "inf"]))
    unparsed, infinite = typed.notices
    assert np.isnan(typed.values["x"]).tolist() == [False] * 50 + [True] * 5
    assert unparsed.code == "unparsed" and "2 cells" in unparsed.en
    assert "'500g', 'ask'" in unparsed.en and "row 52" in unparsed.en and "52 行目" in unparsed.ja
    assert infinite.code == "infinite" and "row 56" in infinite.en


def test_a_doubtful_mark_is_settled_by_other_columns_or_the_user(table_of, column_of):
    assert infer(table_of("x;y\n1,234;0,5\n2,345;1,5\n")).values["x"].tolist() == [1.234, 2.345]
    for cells, separator in ((["1,234", "2,345"], ";"), (["1,234", "2,345", "12,34"], "\t")):
        with pytest.raises(MatoError, match=r"row 2, column 'x'.*--decimal"):
            trained(column_of(cells, separator=separator))
    table = column_of(["1,234", "2,345"], separator=";", decimal="comma")
    assert trained(table).values["x"].tolist() == [1.234, 2.345]


def test_a_later_file_with_another_mark_is_read_right_or_refused(column_of):
    points, commas = (trained(column_of([f"1{mark}5", f"2{mark}25"])).columns for mark in ".,")
    assert parse(column_of(["1,5", "1.234,5"]), points).values["x"].tolist() == [1.5, 1234.5]
    assert parse(read(pl.DataFrame({"x": [1.234]})), commas).values["x"].tolist() == [1.234]
    for cells, columns in ((["1,5", "1,234"], points), (["1.234"], commas)):
        with pytest.raises(MatoError, match="--decimal"):
            parse(column_of(cells), columns)
    assert parse(column_of(["1,5", "1,234"], decimal=","), points).values["x"][1] == 1.234


@pytest.mark.parametrize(
    ("training", "later", "expected"),
    [
        (["12%", "50%"], ["0.12"], None),
        (["12%", "50%"], ["30%", "0.12"], None),
        (["12%", "150%"], ["0.12", "1.5", "1.2"], None),
        (["12%", "50%"], ["0.12%", "0", ""], [0.12, 0, np.nan]),
        (["12%", "50%"], ["12", "0.5", "40"], [12, 0.5, 40]),
        (["0.2%", "0.9%"], ["0.5"], [0.5]),
        (["0.2%", "0.9%"], ["0.005"], None),
        (["0.12", "0.5"], ["12%", "0.3"], [0.12, 0.3]),
        (["0.12", "1.5"], ["12%", "150%"], None),
        (["12", "50"], ["12%"], [12]),
    ],
)
def test_a_percent_sign_that_comes_or_goes_is_read_right_or_refused(
    column_of, training, later, expected
):
    columns = trained(column_of(training)).columns
    if expected is None:
        with pytest.raises(MatoError, match=r"row \d, column 'x'.*may mean"):
            parse(column_of(later), columns)
    else:
        np.testing.assert_array_equal(parse(column_of(later), columns).values["x"], expected)


def test_shares_among_percentages_are_refused_in_frames_and_in_training(column_of):
    with pytest.raises(MatoError, match=r"0\.12% or.* 12%"):
        parse(read(pl.DataFrame({"x": [0.12]})), [Column("x", "number", unit="%")])
    with pytest.raises(MatoError, match=r"row 4, column 'x': '0\.12'"):
        trained(column_of(["12%", "50%", "0.12"]))


def test_a_later_file_in_another_currency_is_refused(column_of):
    dollars, mixed = (trained(column_of(["$5", other])).columns for other in ("$7", "€7"))
    assert parse(column_of(["9 USD", "8"]), dollars).values["x"].tolist() == [9, 8]
    assert parse(column_of(["€9"]), mixed).values["x"].tolist() == [9]
    with pytest.raises(MatoError, match=r"is in ¥, but training's was in \$"):
        parse(column_of(["900円"]), dollars)


def test_milliseconds_are_not_metres(column_of):
    assert trained(column_of(["5 ms", "7ms"])).columns[0].unit == "ms"


def test_a_doubtful_cell_is_placed_in_its_own_row(column_of):
    with pytest.raises(MatoError, match=r"row 4, column 'x'.*'1/2/2021'"):
        trained(column_of(["21/2/2021", "2/21/2021", "1/2/2021"]))


def test_dates(column_of):
    cells = [
        "2021/4/1",
        "2021年4月1日",
        "令和3年4月1日",
        "R3.4.1",
        "２０２１－０４－０１",
        "1-Apr-21",
    ]
    cells += [
        "April 1st, 2021",
        "01.04.2021",
        "2021年4月1日(木)",
        "2021-04",
        "2021-04-01T00:00+09:00",
    ]
    assert trained(column_of([*cells, ""])).values["x"][:-1].tolist() == [APRIL_1] * len(cells)
    later = parse(column_of(["44287", "令和元年5月1日", "2021/4/1 6:00 PM", "2021/2/30"]), DATE)
    np.testing.assert_array_equal(later.values["x"] - APRIL_1, [0, -701, 0.75, np.nan])


def test_quarters_weeks_and_fiscal_years_are_their_first_days(column_of):
    cells = ["2021Q2", "2021-Q2", "Q2 2021", "FY2021 Q2", "2021年第2四半期", "2021年Q2", "2021年2Q"]
    cells += ["2021年度", "令和3年度", "R3年度", "2021年度第1四半期"]
    assert trained(column_of([*cells, ""])).values["x"][:-1].tolist() == [APRIL_1] * len(cells)
    later = ["2021-W13", "2020年度第4四半期", "FY2021", "2021Q5", "2021-W60", "2021年2"]
    days = parse(column_of(later), DATE).values["x"] - APRIL_1
    np.testing.assert_array_equal(days, [-3, -90, -90, np.nan, np.nan, np.nan])


def test_day_against_month(column_of):
    with pytest.raises(MatoError, match=r"'03/04/2021'.*--date-order"):
        trained(column_of(["03/04/2021", "05/06/2021"]))
    assert trained(column_of(["04/01/21", "04/02/21"], date_order="mdy")).values["x"][0] == APRIL_1
    columns = trained(column_of(["01/04/2021"] * 5000 + ["13/04/2021"])).columns
    assert parse(column_of(["01/04/2021"]), columns).values["x"].tolist() == [APRIL_1]
    assert parse(column_of(["04/14/2021"]), columns).values["x"].tolist() == [APRIL_1 + 13]
    with pytest.raises(MatoError, match="order of training"):
        parse(column_of(["04/01/2021", "04/14/2021"]), columns)


@pytest.mark.parametrize("rows", [3, 6000])
@pytest.mark.parametrize("zone", [None, timezone(timedelta(hours=9))])
def test_native_and_written_times_agree(column_of, rows, zone):
    times = [datetime(2021, 4, 1, tzinfo=zone) + timedelta(seconds=7.25 * n) for n in range(rows)]
    native = parse(read(pl.DataFrame({"x": times})), DATE).values["x"]
    written = parse(column_of([time.isoformat() for time in times]), DATE).values["x"]
    np.testing.assert_array_equal(native, written)


@pytest.mark.parametrize(
    "forms",
    [
        ([1], [1.0], ["1"], ["１.0"]),
        ([True], ["TRUE"]),
        ([date(2021, 4, 1)], [datetime(2021, 4, 1)]),
    ],
)
def test_native_and_written_levels_agree(forms):
    tables = [read(pl.DataFrame({"x": cells})) for cells in forms]
    assert len({parse(t, [Column("x", "category")]).values["x"].keys[0] for t in tables}) == 1


def test_columns_are_found_by_name(table_of):
    assert parse(table_of("extra, Ｘ\na,2\n"), NUMBER).values["x"].tolist() == [2]
    with pytest.raises(MatoError, match=r"no column 'tenure'. Did you mean 'tenur'"):
        parse(table_of("tenur,b\n1,2\n"), [Column("tenure", "number")])


def test_text_blanks_and_the_length_limit(column_of, monkeypatch):
    table, columns = column_of([" a b ", "N/A", " ", "none"]), [Column("x", "text")]
    assert parse(table, columns).values["x"].to_list() == ["a b", None, None, "none"]
    monkeypatch.setattr(values, "MAX_CELL_BYTES", 4)
    with pytest.raises(MatoError, match=r"row 2, column 'x'.*limit"):
        parse(table, columns)
