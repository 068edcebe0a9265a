import csv
import gzip
import io
import json
import random
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from mato.core.errors import MatoError
from mato.table import pieces, sheets, source
from mato.table.kinds import infer
from mato.table.options import ReadOptions
from mato.table.reading import read

BODY = "ann,31,10.5\nbob,42,20\ncy,53,7\ndee,24,1\neve,35,2\n"
PLAIN = "name,age,spend\n" + BODY
ROWS = [tuple(line.split(",")) for line in BODY.split()]


def codes(table):
    return [notice.code for notice in table.notices]


def test_every_listed_file_reads_to_its_listed_shape(data):
    for entry in json.loads((data / "manifest.json").read_text()):
        table = read(data / entry["path"])
        assert table.cells.shape == (entry["rows"], entry["columns"]), entry["path"]
        assert entry["encoding"] in (None, table.encoding), entry["path"]
        assert ("no_header" in codes(table)) == (entry["has_header"] is False), entry["path"]


def test_csv_spectrum(data):
    for path in (data / "formats/csv-spectrum/csvs").iterdir():
        expected = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_text())
        assert read(path).cells.fill_null("").to_dicts() == expected, path.name


@pytest.mark.parametrize(
    ("text", "notices"),
    [
        (PLAIN.replace(",", ";"), []),
        (PLAIN.replace(",", "|").replace("\n", "\r"), []),
        (PLAIN.replace(",", "  "), ["separator"]),
        (PLAIN.replace("\n", "\r\n", 2), []),
        (PLAIN.replace("\n", ",\n"), []),
        ("name,age,spend\n" + BODY.replace("\n", ",\n"), []),
        (" name , age,spend \n" + BODY + "\n\n,,\n" * 200, []),
        ("sep=;\n" + PLAIN.replace(",", ";"), ["title_rows"]),
        ("Sales, by customer\n\n" + PLAIN, ["title_rows"]),
        ("Report,,\nYear,2024,\n" + PLAIN, ["title_rows"]),
        ("By,Ann,Sales\nYear,2024,Q1\n\n" + PLAIN, ["title_rows"]),
        ("# made by a tool\n# on Monday\n" + PLAIN, ["title_rows"]),
        ("name,age,spend\n\n" + BODY, ["blank_rows"]),
        ("name,age,spend\n,years,$\n" + BODY, ["stacked_header"]),
        (PLAIN.replace("cy", "name,age,spend\ncy"), ["repeated_header"]),
        (PLAIN.replace("cy", "小計,73,30.5\ncy"), ["subtotals"]),
        (PLAIN + "Total,185,40.5\n\nSource: a survey, 2024, page 3, table 2\n", ["footer"]),
        (PLAIN + ",185,40.5\n", ["footer"]),
        (f"```csv\n{PLAIN}```\n", ["title_rows", "footer"]),
        (PLAIN + "※ 単位は円\n", ["footer"]),
    ],
)
def test_shapes(table_of, text, notices):
    table = table_of(text)
    assert table.cells.columns == ["name", "age", "spend"]
    assert table.cells.rows() == ROWS
    assert codes(table) == notices


@pytest.mark.parametrize("last", ["zed,,", ",,3", "zed,unknown,n/a", ",18,2"])
def test_a_sparse_row_at_either_end_is_data(table_of, last):
    assert len(table_of(PLAIN + last)) == len(table_of(f"name,age,spend\n{last}\n{BODY}")) == 6


def test_total_is_data_where_it_is_a_level(table_of):
    assert len(table_of("sex,n\n" + "male,1\nfemale,2\ntotal,3\n" * 3)) == 9


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (BODY, ["column_1", "column_2", "column_3"], 5),
        ("a,x\nb,y\na,y\nb,x\na,x\n", ["column_1", "column_2"], 5),
        ("town,2019,2020\nOsaka,5,61\nKobe,7,3\n", ["town", "2019", "2020"], 2),
        ("0,1,2\n.5,.1,.7\n.2,.9,.3\n", ["0", "1", "2"], 2),
        (",v,v\n1,2,3\n", ["column_1", "v", "v_2"], 1),
        ('"a","b"\n"r1",1,2\n"r2",3,4\n', ["column_1", "a", "b"], 2),
        ("text\nhello, you\nno commas\none, two, three\nplain\n", ["text"], 4),
        (
            "town,men,,women,\n,n,%,n,%\nA,1,2,3,4\n",
            ["town", "men n", "men %", "women n", "women %"],
            1,
        ),
    ],
)
def test_names(table_of, text, names, rows):
    table = table_of(text)
    assert (table.cells.columns, len(table)) == (names, rows)


def test_expected_names_settle_short_files(table_of):
    assert table_of("text\nhi, you\nbye, you\n", expect=["text"]).cells.shape == (2, 1)
    assert table_of("x,7\n5,3\n", expect=["x", "7"]).cells.columns == ["x", "7"]
    assert table_of("red,big\n", expect=["column_1", "column_2"]).cells.rows() == [("red", "big")]


def test_a_label_given_as_a_name_does_not_move_the_header(table_of):
    table = table_of("label,n\nham,1\nspam,2\nham,3\nspam,4\n", expect=["spam"])
    assert (table.cells.columns, len(table)) == (["label", "n"], 4)


def test_options_override(table_of):
    assert table_of(PLAIN, no_header=True).cells.height == 6
    assert table_of(PLAIN, header_row=2).cells.columns == ["ann", "31", "10.5"]
    assert table_of(PLAIN, header_row=3, no_header=True).cells.rows() == ROWS[1:]
    assert table_of("a、b\n1、2\n", separator="、").cells.rows() == [("1", "2")]
    assert table_of("名前,b\n猫,2\n", "euc-jp", encoding="euc-jp").cells[0, "名前"] == "猫"
    assert table_of("a,b\n①,2\n", "cp932", encoding="shift_jis").cells[0, "a"] == "①"


def test_bare_quotes_merge_no_rows(table_of):
    table = table_of('k\tv\na\t"so\nb\t5" disk"\nc\t"x" y\nd\t"two\nlines"\n')
    assert table.cells["v"].to_list() == ['"so', '5" disk"', '"x" y', "two\nlines"]


@pytest.mark.parametrize("first", ["ann", '"a\nnn"'])
def test_ragged_rows_are_named(table_of, first):
    text = PLAIN.replace("ann", first)
    (notice,) = table_of(text.replace("bob,42,20", "bob,20").replace("53,7", "53,")).notices
    assert notice.code == "short_rows" and "1 row " in notice.en and "row 3" in notice.en
    with pytest.raises(MatoError, match="row 3 has 4 cells"):
        table_of(text.replace("42,20", "42,1,200"))


@pytest.mark.parametrize("encoding", ["cp932", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("word", ["①髙㈱", "◎○□▲×", "ﾔﾏﾀﾞ ﾀﾛｳ", "猫"])
@pytest.mark.parametrize("ascii_rows", [0, 20_000])
def test_japanese_is_read_intact(table_of, monkeypatch, encoding, word, ascii_rows):
    monkeypatch.setattr(source, "BLOCK", 4096)  # so that this counts as a large file
    table = table_of("name,n\n" + "abc,1\n" * ascii_rows + f"{word},2\n", encoding)
    assert table.cells[-1, "name"] == word
    assert table_of(f"{word},n\nabc,2\n", encoding).cells.columns == [word, "n"]


def test_western_accents(table_of):
    assert table_of("a,b\ncafé,Müller\n", "cp1252").cells.row(0) == ("café", "Müller")


@pytest.mark.parametrize("seed", range(150))
def test_a_random_table_in_a_random_form_comes_back(table_of, seed):
    pick = random.Random(seed)
    makers = [
        lambda: f"{pick.randrange(10_000):05d}",
        lambda: pick.choice(["", f"{pick.gauss(0, 1e4):,.2f}"]),
        lambda: pick.choice(["東京", "大阪", "NA", "a;b"]),
        lambda: f"2021/{pick.randint(1, 12)}/{pick.randint(1, 28)}",
        lambda: " ".join(pick.choices(["解約", "a, b", 'say "x"', "up\ndown", "ok"], k=4)),
    ]
    columns = [lambda: str(pick.randrange(99)), *pick.choices(makers, k=pick.randint(1, 6))]
    pick.shuffle(columns)
    names = pick.sample(["年齢", "plan", "a b", "x,y", "額(円)", "note", "Z"], len(columns))
    rows = [tuple(make() for make in columns) for _ in range(pick.choice([3, 20, 300]))]
    title = pick.choice([[], [["顧客一覧"]], [["Monthly export"], []]])
    note = pick.choice([[], [[], ["Source: synthetic"]]])
    saved = io.StringIO()
    csv.writer(
        saved,
        delimiter=pick.choice(",;\t|"),
        lineterminator=pick.choice(["\n", "\r\n"]),
        quoting=pick.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ).writerows([*title, names, *rows, *note])
    content = saved.getvalue().encode(pick.choice(["utf-8", "utf-8-sig", "cp932", "utf-16"]))
    table = table_of(gzip.compress(content) if pick.random() < 0.2 else content)
    assert table.cells.columns == names
    assert table.cells.fill_null("").rows() == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\n", "is empty"),
        (b"a,b\n", "no rows under its header"),
        (gzip.compress(PLAIN.encode())[:-9], "incomplete gzip"),
        (b"PK\x03\x04junk", "not a workbook"),
        (b"PAR1junkPAR1", "Parquet"),
        (b"<!DOCTYPE html><p>Sign in", "not a table"),
        (b'{"a": 1}\n{"a": \n', "line 3: not valid JSON"),
        (b"a," * 20_001, "limit is 20,000"),
    ],
    ids=range(9),
)
def test_refusals(table_of, content, message):
    with pytest.raises(MatoError, match=message):
        table_of(content)


def test_a_misspelt_path_gets_a_suggestion(tmp_path):
    (tmp_path / "churn.csv").write_text(PLAIN)
    with pytest.raises(MatoError, match=r"Did you mean 'churn\.csv'"):
        read(tmp_path / "chrun.csv")


def test_several_files(tmp_path):
    (tmp_path / "1.csv").write_text("a,b\nx,1\n")
    (tmp_path / "2.csv").write_text("Title\nB ,A\n2,y\n3,z\n")
    table = read(tmp_path / "*.csv")
    assert table.cells.rows() == [("x", "1"), ("y", "2"), ("z", "3")]
    assert table.take([2]).place(0).endswith("2.csv, row 4")
    (tmp_path / "3.csv").write_text("a,c\nx,1\n")
    with pytest.raises(MatoError, match="lacks 'b' and adds 'c'"):
        read(sorted(tmp_path.iterdir()))


def test_standard_input_needs_no_heavy_library():
    code = (
        "import sys; from mato.table import describe, kinds, reading, writing;"
        "table = reading.read('-'); describe.describe(table, kinds.infer(table));"
        "print(len(table), {'numba', 'pandas', 'pyarrow', 'scipy'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", code], input=PLAIN.encode(), capture_output=True)
    assert result.stdout.strip() == b"5 set()"


@pytest.mark.parametrize(
    "text",
    [
        '[{"a": 1, "b": {"c": "x"}}, {"a": 2}]',
        '{"a": 1, "b": {"c": "x"}}\n\n{"a": 2, "b.c": null}\n',
        '{"count": 2, "items": [{"a": 1, "b.c": "x"}, {"a": 2}]}',
        '{"a": [1, 2], "b.c": ["x", null]}',
        '{"a": {"0": 1, "1": 2}, "b.c": {"0": "x", "1": null}}',
        '{"columns": ["a", "b.c"], "data": [[1, "x"], [2, null]]}',
    ],
)
def test_json(table_of, text):
    assert table_of(text).cells.to_dict(as_series=False) == {"a": [1, 2], "b.c": ["x", None]}


def test_workbook(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["A cover"])
    sheet = book.create_sheet("data")
    sheet["B3"], sheet["C3"], sheet["D3"] = "code", "size", "day"
    sheet.append([None, "0012", 1.25e-12, date(2021, 4, 1)])
    sheet.append([None, 7, 1.234, datetime(2021, 4, 2, 12)])
    sheet.append([None, "12345678901234567890", "1,200円", "R3.4.3"])
    book.save(tmp_path / "t.xlsx")
    table = read(tmp_path / "t.xlsx")
    assert table.cells["code"].to_list() == ["0012", "7", "12345678901234567890"]
    assert table.place(0).endswith("row 4") and codes(table) == ["sheet"]
    values = infer(table).values
    assert values["size"].tolist() == [1.25e-12, 1.234, 1200]
    assert values["day"].tolist() == [18718, 18719.5, 18720]
    assert len(read(tmp_path / "t.xlsx", ReadOptions(sheet="2", header_row=3))) == 3
    with pytest.raises(MatoError, match="Did you mean 'data'"):
        read(tmp_path / "t.xlsx", ReadOptions(sheet="date"))
    monkeypatch.setattr(sheets, "MAX_WORKBOOK_BYTES", 100)
    with pytest.raises(MatoError, match="limit for a workbook"):
        read(tmp_path / "t.xlsx")


def test_a_workbook_of_excel_97():
    table = read(Path(__file__).with_name("customers.xls"))  # made up, and saved by LibreOffice
    assert table.cells.to_dict(as_series=False) == {
        "id": ["007", "012", "345"],
        "名前": ["髙橋", "Müller", None],
        "amount": ["1.234", "0.1234567890123", "1234567890123"],
        "share": ["0.12", "0.5", None],
        "day": ["2021-04-01", "2021-04-02 18:00:00", None],
        "ok": ["true", "false", "true"],
    }
    assert table.place(0).endswith("row 4") and codes(table) == ["sheet", "title_rows"]
    assert table.own_numbers


def test_text_that_begins_as_parquet_does_can_be_read_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1024)
    (tmp_path / "t.csv").write_text("PAR1,PAR2\n" + "1,2\n" * 2000)
    assert sum(map(len, pieces.batches(tmp_path / "t.csv"))) == 2000


@pytest.mark.parametrize(("word", "encoding"), [("髙橋", "cp932"), ("Köln é", "cp1252")])
def test_the_last_row_of_a_large_file_can_decide_its_encoding(table_of, word, encoding):
    table = table_of("name,n\n" + f"{'a' * 200},1\n" * 60_000 + f"{word},2\n", encoding)
    assert table.cells.row(-1) == (word, "2")


@pytest.mark.parametrize("dtype", [object, "string", "string[python]", "category"])
@pytest.mark.parametrize("blank", [None, np.nan, pd.NA])
def test_pandas_blanks_and_dtypes_give_one_result(dtype, blank):
    frame = pd.DataFrame({7: pd.Series(["a", blank, "b", "a"], dtype=dtype)})
    levels = infer(read(frame)).values["7"]
    assert (levels.keys, levels.codes.tolist()) == (["a", "b"], [0, -1, 1, 0])


def test_a_frame_comes_back_as_the_kind_that_went_in():
    frame = pd.DataFrame({"n": pd.array([2**60 + 1, None]), "mixed": [1, "x"]}, index=[5, 9])
    table = read(frame).take([1, 0])
    back = table.like_input(table.cells, np.arange(2))
    assert back.index.tolist() == [9, 5] and back["n"][5] == 2**60 + 1
    assert back["mixed"].tolist() == ["x", 1]
    for data in (pa.table({"a": [1]}), pl.DataFrame({"a": [1]})):
        assert read(data).like_input(read(data).cells).equals(data)
    with pytest.raises(MatoError, match="Cannot read a ndarray"):
        read(np.eye(2))


def test_a_workbook_tells_its_own_numbers_from_text_with_thousands_points(tmp_path):
    for cell, value in ((1.234, 1.234), ("1.234", 1234)):
        book = openpyxl.Workbook()
        for row in (["a", "b"], [cell, "0,5"], [7, "1.234,5"]):
            book.active.append(row)
        book.save(tmp_path / "t.xlsx")
        assert infer(read(tmp_path / "t.xlsx")).values["a"].tolist() == [value, 7]
        frame = pd.DataFrame({"a": [cell, "7"], "b": ["0,5", "1.234,5"]})
        assert infer(read(frame)).values["a"].tolist() == [value, 7]


def test_names_that_polars_would_take_for_patterns(table_of):
    table = table_of("*,^a.*$\n1,2\n3,4\n")
    assert infer(table).values[table.find("^a.*$")].tolist() == [2, 4]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp932"])
def test_a_mapped_file_reads_like_a_small_one(table_of, monkeypatch, encoding):
    monkeypatch.setattr(source, "BLOCK", 1024)
    table = table_of(
        "一覧\r\n\r\nname,n\r\n" + '"a,""b""",1\r\n猫,\r\n' * 9000 + "合計,9\r\n", encoding
    )
    assert table.cells.rows() == [('a,"b"', "1"), ("猫", None)] * 9000
    assert codes(table) == ["encoding"] * (encoding == "cp932") + ["title_rows", "footer"]
