"""What comes out of a workbook is what the user saw in it."""

import io
import re
from datetime import datetime, time, timedelta
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import mato
from mato.core.errors import MatoError
from mato.model.listing import beside
from mato.table import sheet_xml
from mato.table.number_formats import display
from mato.table.reading import read
from mato.table.schema import Column
from mato.table.writing import write, write_csv_stream


def saved(path, rows, formats=(), change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for column, code in zip(book.active.iter_cols(min_row=2), formats, strict=False):
        for cell in column:
            cell.number_format = code
    change(book.active)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("cell", "code", "text"),
    [
        ("7", '"C-"0000', "C-0007"),
        ("9012345678", "000\\-0000\\-0000", "090-1234-5678"),
        ("1200", "[$¥-411]#,##0_);[Red]\\([$¥-411]#,##0\\)", "¥1,200"),
        ("-1200", '#,##0;"▲"#,##0', "▲1,200"),
        ("-3", "0;[Red]0", "-3"),
        ("1.5", "0.00", "1.50"),
        ("1.23456", "0.00", "1.23456"),
        ("0.07", "0.0%", "7.0%"),
        ("5", '0"万"', "5"),
        ("1234567", '#,##0,"千円"', "1234567"),
        ("0.5", "# ?/?", "0.5"),
        ("1899-12-31 20:01:00", "h:mm AM/PM", "8:01 PM"),
        ("1899-12-31", "h:mm", "0:00"),
        ("1899-12-31 06:25:09", "h:mm", "6:25:09"),
        ("1899-12-31 00:01:02.500", "mm:ss.0", "01:02.5"),
        ("1899-12-31 01:29:00", "[mm]:ss", "89:00"),
        ("1900-03-01 01:00:00", "[h]:mm", "1465:00"),
        ("1904-01-01 06:25:00", "h:mm", "6:25"),
        ("2024-04-01", '[$-411]ggge"年"m"月"d"日"(aaa)', "令和6年4月1日(月)"),
        ("2024-04-01 09:05:00", "yyyy/m/d h:mm", "2024/4/1 9:05"),
        ("2024-04-01 09:05:00", "yyyy/m/d", "2024-04-01 09:05:00"),
        ("2024-04-03", "dd/mm/yyyy", "2024-04-03"),
        ("2024-04-03", "d-mmm-yy", "3-Apr-24"),
        ("1940-04-03", "d-mmm-yy", "1940-04-03"),
    ],
)
def test_a_format_is_followed_unless_it_hides_something(cell, code, text):
    assert display(cell, code) == text


@pytest.fixture(scope="module")
def model():
    frame = pl.DataFrame({"x": [n / 7 for n in range(40)], "y": [n % 9 + n / 2 for n in range(40)]})
    return mato.train(frame, "y", models="linear", effort="quick")


def test_carried_cells_come_back_in_every_format(tmp_path, model, monkeypatch):
    monkeypatch.setattr(sheet_xml, "_BLOCK_BYTES", 300)
    names = ["member", "start", "worked", "score", "x"]
    rows = [[n, time(6, 25), timedelta(hours=30, minutes=n), 0.125, n / 3] for n in (1, 2, 3)]
    path = saved(tmp_path / "in.xlsx", [names, *rows], ["00000", "h:mm", "[h]:mm", "0%", "0.0"])
    assert float(read(path).cells["x"][0]) == pytest.approx(1 / 3, rel=1e-15)
    seen = ("00003", "6:25", "30:03", "12.5%")
    assert model.rank(path, top=1).row(0)[2:6] == seen
    for name in ("out.csv", "out.parquet", "out.xlsx"):
        model.rank(path, top=1, output=tmp_path / name)
        assert beside(read(tmp_path / name))[0].row(0)[2:6] == seen
        assert model.rank(path, exclude=tmp_path / name, on="member").height == 2
    written = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)[1]
    assert written[2:6] == ("00003", *rows[2][1:4])
    (tmp_path / "more.csv").write_text(",".join(names) + "\n7,9:00,1:00,5%,1\n")
    assert (
        model.predict([tmp_path / "more.csv", path])["start"].to_list() == ["9:00"] + ["6:25"] * 3
    )


def test_zones_and_durations_come_back(tmp_path, model):
    frame = pd.DataFrame(
        {
            "at": pd.to_datetime(["2025-01-01 00:00", "2025-01-02 01:00"]).tz_localize(
                "Asia/Tokyo"
            ),
            "tags": [["a", "b"], []],
            "kind": pd.Categorical(["u", "v"]),
            "took": pd.to_timedelta(["26:05:00", "-00:00:01.5"]),
            "x": [1, 2],
        },
        index=[7, 7],
    )
    pd.testing.assert_frame_equal(model.rank(frame)[list(frame)], frame[::-1])
    stream = io.BytesIO()
    write_csv_stream(read(frame).cells.select("took"), stream)
    assert stream.getvalue().decode().split() == ["took", "26:05:00", "'-0:00:01.500"]
    typed = read(pl.DataFrame({"at": ["2025-01-01T00:00+09:00"], "n": ["007"], "t": ["1h 29m"]}))
    kinds = {"at": "date", "n": "number", "t": "number"}
    columns = [Column(*pair) for pair in kinds.items()]
    write(typed.cells, tmp_path / "out.xlsx", columns=columns)
    assert read(tmp_path / "out.xlsx").cells.equals(typed.cells)


def test_japanese_date_formats(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 2, ["a", "b", "c"])
        for position, code in enumerate((31, 57, 58), 2):
            sheet.write(1, position, datetime(2024, 4, 1), book.add_format({"num_format": code}))
    table = read(tmp_path / "in.xlsx")
    assert table.cells.row(0) == ("2024-04-01",) * 3
    assert beside(table)[0].row(0) == ("2024年4月1日", "R6.4.1", "令和6年4月1日")


def test_a_merged_cell_fills_its_rows_but_makes_no_new_ones(tmp_path):
    def merge(sheet):
        for cells in ("A2:A4", "A5:A7", "B6:B7"):
            sheet.merge_cells(cells)

    rows = [["shop", "n"], [1, 10], [None, 11], [None, 12], [2, 13], [None, 14]]
    table = read(saved(tmp_path / "in.xlsx", [*rows, [], [3, 15]], ["000"], merge))
    assert table.cells["shop"].to_list() == ["001", "001", "001", "002", "002", "003"]


def test_hidden_rows_are_announced(tmp_path):
    def hide(sheet):
        sheet.row_dimensions[3].hidden = True

    table = read(saved(tmp_path / "in.xlsx", [["a", "b"], [1, 2], [3, 4], [5, 6]], change=hide))
    (notice,) = table.notices
    assert (len(table), notice.code) == (3, "hidden_rows") and "1 in all: 3)" in notice.en


@pytest.mark.parametrize("placeholder", [None, 0])
def test_formulas_that_were_never_calculated(tmp_path, placeholder):
    path, rows = (
        tmp_path / "in.xlsx",
        [["a", None, "twice"], [1, None, "=A2*2"], [2, None, "=A3*2"]],
    )
    if placeholder is None:
        saved(path, rows)
    else:
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    table = read(path)
    assert table.cells["twice"].to_list() == [None, None]
    assert [(n.code, n.column) for n in table.notices] == [("uncalculated_formulas", "twice")]
    with pytest.raises(MatoError, match="2 formulas with no saved result"):
        read(path, expect=["twice"])


@pytest.mark.parametrize("address", ["XFD1048576", "J1000000"])
def test_a_stray_cell_is_named(tmp_path, address):
    rows = [["a", "b"], [1, 2], [3, 4]]
    path = saved(tmp_path / "in.xlsx", rows, change=lambda sheet: sheet.__setitem__(address, "x"))
    with pytest.raises(MatoError, match=f"a cell at {address}"):
        read(path)


def test_too_many_rows_for_a_workbook_are_refused_before_scoring(tmp_path, model, monkeypatch):
    monkeypatch.setattr("mato.table.workbook.SHEET_ROWS", 3)
    frame = pl.DataFrame({"x": [1.0, 2.0, 3.0]})
    model.rank(frame, where="x > 1", output=tmp_path / "fits.xlsx")
    monkeypatch.setattr("mato.model.scoring.Scoring.batch", lambda *_: pytest.fail("scored"))
    for command in (model.predict, model.rank):
        with pytest.raises(MatoError, match="more than the 2 rows"):
            command(frame, output=tmp_path / "out.xlsx")


def test_the_details_of_an_xls_file():
    table = read(Path(__file__).with_name("formats.xls"))  # synthetic
    assert beside(table)[0].rows()[1:] == [("north", "00002", "7:25"), ("south", "00003", "8:25")]
    assert [notice.code for notice in table.notices] == ["hidden_rows"]


def test_a_chart_sheet_and_a_namespace_prefix(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=data!A2:A3"})
        book.add_chartsheet().set_chart(chart)
        sheet = book.add_worksheet("data")
        for number, row in enumerate([["a", "b"], [1, 2], [3, 4]]):
            sheet.write_row(number, 0, row, book.add_format({"num_format": "000"}))
    with ZipFile(tmp_path / "a.xlsx") as plain, ZipFile(tmp_path / "b.xlsx", "w") as prefixed:
        for name in plain.namelist():
            xml = plain.read(name)
            if name.startswith("xl/worksheets/"):
                xml = re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x=")
            prefixed.writestr(name, xml)
    for name in ("a.xlsx", "b.xlsx"):
        assert read(tmp_path / name).cells.rows() == [("001", "002"), ("003", "004")]


def test_percentages_beyond_a_hundred_are_filtered_and_read_back_as_displayed(tmp_path):
    rows = [[n / 100, n % 7 + n] for n in (*range(1, 40), 500)]
    path = saved(tmp_path / "in.xlsx", [["rate", "y"], *rows], ["0%"])
    model = mato.train(path, "y", models="linear", effort="quick")
    assert model.rank(path, where="rate > 120%")["rate"].to_list() == ["500%"]
    model.predict(path, output=tmp_path / "out.csv")
    again = model.predict(tmp_path / "out.csv")["prediction"]
    assert again.to_list() == pytest.approx(model.predict(path)["prediction"].to_list())
