import io
from datetime import datetime

import openpyxl
import polars as pl
import pytest

from mato.core.errors import MatoError
from mato.table.atomic import atomic
from mato.table.kinds import infer
from mato.table.reading import read
from mato.table.schema import Column
from mato.table.writing import ENDINGS, check_output, write, write_csv_stream

FRAME = pl.DataFrame({"番号": ["0012", "0013"], "note": ['a,"b"\nc', "猫"], "p": [0.25, 0.5]})


@pytest.mark.parametrize("ending", ENDINGS)
def test_each_format_reads_back(tmp_path, ending):
    write(FRAME, tmp_path / f"out{ending}")
    write(FRAME.iter_slices(1), tmp_path / f"batches{ending}")
    assert len(list(tmp_path.iterdir())) == 2
    for path in tmp_path.iterdir():
        assert read(path).cells.cast({"p": pl.Float64}).equals(FRAME)


def test_text_never_becomes_a_formula(tmp_path):
    formulas, numbers = ["=1+1", "+A1", "-1+2", "@x", " =1"], ["-5", "+3.2", "-1,200円", "-"]
    frame = pl.DataFrame({"=name": formulas + numbers, "n": -1})
    write(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf'=name")
    cells = pl.read_csv(tmp_path / "out.csv", infer_schema=False)[:, 0].to_list()
    assert cells == [f"'{cell}" for cell in formulas] + numbers
    write(frame, tmp_path / "out.xlsx")
    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert {cell.data_type for cell in column} == {"s"}


def test_a_stream_has_no_bom_and_an_empty_result_keeps_its_header():
    stream = io.BytesIO()
    write_csv_stream(FRAME.clear(), stream)
    assert stream.getvalue().decode() == "番号,note,p\n"


def test_workbook(tmp_path, table_of):
    table = table_of(
        "顧客番号,額,日,メモ\n0012,1200円,R3.4.1,解約を検討しています\n0013,ask,2021/4/2,<r>x</r>\n"
        "0014,$5,不明,http://example.com\n0015,300円,2021/4/4,\n"
    )
    write(table.cells, tmp_path / "out.xlsx", columns=infer(table).columns)
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert list(sheet.values)[1:4] == [
        ("0012", 1200, datetime(2021, 4, 1), "解約を検討しています"),
        ("0013", "ask", datetime(2021, 4, 2), "<r>x</r>"),
        ("0014", "$5", "不明", "http://example.com"),
    ]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:D5")
    assert sheet.column_dimensions["D"].width > 20


def test_a_workbook_keeps_what_excel_would_bend(tmp_path):
    frame = pl.DataFrame({"n": [2**60 + 1], "f": [float("inf")], "day": ["03/04/2021"]})
    write(frame, tmp_path / "out.xlsx", columns=[Column("day", "date")])
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert list(sheet.values)[1] == (str(2**60 + 1), "inf", "03/04/2021")


@pytest.mark.parametrize(
    "cells", [pl.zeros(2**20, eager=True), ["x" * 40_000]], ids=["rows", "cell"]
)
def test_excels_limits_are_refused(tmp_path, cells):
    with pytest.raises(MatoError, match=r"Write \.csv"):
        write(pl.DataFrame({"a": cells}), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.doc", "End its name"), ("link.csv", "is an input"), ("no/a.csv", "no folder")],
)
def test_early_refusals(tmp_path, name, message):
    (tmp_path / "in.csv").write_text("a\n1\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(MatoError, match=message):
        check_output(tmp_path / name, [tmp_path / "in.csv"])


def test_a_failed_write_leaves_the_old_file_and_a_good_one_its_permissions(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    path.chmod(0o640)
    with pytest.raises(MatoError, match="No space"), atomic(path) as temporary:
        temporary.write_text("half")
        raise OSError(28, "No space left on device")
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
    write(FRAME, path)
    assert path.stat().st_mode & 0o777 == 0o640


def workbook_of(path, *cells):
    book = openpyxl.Workbook()
    for cell in ("amount", *cells):
        book.active.append([cell])
    book.save(path)
    return path


def test_a_real_number_among_decimal_commas_keeps_its_value(tmp_path):
    table = read(workbook_of(tmp_path / "in.xlsx", 1.234, "0,5", "2,25"))
    columns = [Column("amount", "number", decimal=",")]
    write(table.cells, tmp_path / "out.xlsx", columns=columns, source=table)
    written = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [cell.value for cell in written] == ["amount", 1.234, 0.5, 2.25]


def test_real_numbers_stacked_on_decimal_commas_are_refused_if_they_look_alike(tmp_path):
    (tmp_path / "a.csv").write_text("amount;id\n1.234;a\n0,5;b\n2,25;c\n")
    pl.DataFrame({"amount": [1.234], "id": ["d"]}).write_parquet(tmp_path / "b.parquet")
    with pytest.raises(MatoError, match=r"'1\.234'.*one format"):
        infer(read([tmp_path / "b.parquet", tmp_path / "a.csv"]))


def test_a_file_named_twice_is_read_once(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n3,4\n")
    assert len(read([tmp_path / "a.csv", tmp_path / "*.csv"])) == 2


def test_a_phone_number_in_a_pipe_is_as_typed():
    stream = io.BytesIO()
    write_csv_stream(
        pl.DataFrame({"a": ["+81-90-0000-0001", "+1 (555) 010-0000", "+1+A1"]}), stream
    )
    assert stream.getvalue() == b"a\n+81-90-0000-0001\n+1 (555) 010-0000\n'+1+A1\n"
