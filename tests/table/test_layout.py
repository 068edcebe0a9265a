"""Finding the table within a file."""

import bz2
import io
import lzma
import zipfile
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mato.core.errors import MatoError
from mato.table import pieces
from mato.table.reading import read

BODY = "".join(f"town {chr(97 + n)},{n * n + 10},{500 - 7 * n}\n" for n in range(12))
PLAIN = "place,homes,people\n" + BODY
NAMES, ROWS = PLAIN.split("\n")[0].split(","), [tuple(row.split(",")) for row in BODY.splitlines()]


def codes(table):
    return [notice.code for notice in table.notices]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("Total,626,5538", "total_row"),
        ("全国,52,461", "total_row"),
        ("Ruritania,626,5540", "total_row"),
        (",-,-", "stacked_header"),
        ("-,戸,千人", "stacked_header"),
        ("(text),(count),(count)", "stacked_header"),
        ("# counted twice, by hand, in May, 2020", "comment_rows"),
        ("#provisional", "comment_rows"),
    ],
)
def test_a_first_row_that_is_not_data(table_of, line, code):
    table = table_of(f"place,homes,people\n{line}\n{BODY}")
    assert (table.cells.columns, table.cells.rows(), codes(table)) == (NAMES, ROWS, [code])
    assert "--" in table.notices[0].en
    assert len(table_of(f"place,homes,people\n{line}\n{BODY}", keep_rows=True)) == 13


@pytest.mark.parametrize("line", ["Capital,9000,90000", "town z,-,-", "#7,1,2"])
def test_a_first_row_that_is_data(table_of, line):
    assert len(table_of(f"place,homes,people\n{line}\n{BODY}")) == 13


def test_a_column_answers_to_its_name_with_its_unit(table_of):
    assert table_of(f"place,homes,people\n-,戸,千人\n{BODY}").find("people 千人") == "people"


def test_pieces_lose_no_row_under_a_total(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1024)
    (tmp_path / "t.csv").write_text("place,homes,people\nTotal,9999,99999\n" + BODY * 50)
    rows = [row for part in pieces.batches(tmp_path / "t.csv") for row in part.cells.rows()]
    assert rows == ROWS * 50


@pytest.mark.parametrize("rows", [4, 40])
def test_a_survey_with_a_second_row_of_names(table_of, rows):
    answers = "".join(
        f"{900 + n},{'Tea' * (n % 2)},{'Milk' * (n % 3 > 0)},{'Yes' if n % 4 else 'No'}\n"
        for n in range(rows)
    )
    table = table_of("Id,Drinks?,,Again?\n,Tea,Milk,Answer\n" + answers, expect=["Again?"])
    assert len(table) == rows and set(table.cells[table.find("Again?")]) == {"Yes", "No"}


@pytest.mark.parametrize(
    ("header", "expect"),
    [("日付,3年,7年,20年", []), ("日付,3年,7年,20年", ["7年"]), ("day,400,450,520", ["450"])],
)
def test_names_that_are_numbers(table_of, header, expect):
    body = "".join(f"2020-01-{n + 10},{n}.5,{n + 2}.25,-\n" for n in range(12))
    assert table_of(f"{header}\n{body}", expect=expect).cells.columns == header.split(",")


@pytest.mark.parametrize("expect", [[], ["people"]])
def test_names_under_rows_of_codes(table_of, expect):
    table = table_of("Table:,7\n\n,A01,A01\n,-,-\n,001,002\n,n,n\n" + PLAIN, expect=expect)
    assert (table.cells.columns, table.cells.rows()) == (NAMES, ROWS)


def test_a_header_over_columns_that_are_mostly_empty(table_of):
    months = [f"{month}月" for month in range(1, 13)]
    body = "".join(f"店{n},{n * 3 or ''}{',' * 11}\n" for n in range(9))
    table = table_of(f"件数{',' * 12}単位：件\n{',' * 12}\n,{','.join(months)}\n{body}")
    assert (table.cells.columns[1:], len(table)) == (months, 9)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Hill top\nAt 5 m, by a lake.\n  yr  low  sun\n    degC  h\n", ["yr", "low", "sun"]),
        ("# yr low sun\n", ["yr", "low", "sun"]),
        ('"low" "sun"\n', ["column_1", "low", "sun"]),
    ],
)
def test_columns_parted_by_spaces(table_of, text, names):
    table = table_of(text + "".join(f"  {2000 + n}  {n}.5  {n * 9}\n" for n in range(8)))
    assert (table.cells.columns, len(table)) == (names, 8) and "separator" in codes(table)


@pytest.mark.parametrize("cell", ["12 High Street", "2020-01-01 10:00", "1 234 567", "a:b"])
def test_a_single_column_is_said_aloud(table_of, cell):
    text = "value\n" + f"{cell}\n" * 8
    (notice,) = table_of(text).notices
    assert notice.code == "one_column" and "--separator" in notice.en
    assert table_of(text, expect=["value"]).notices == []


def test_a_second_separator_that_fits_is_named(table_of):
    (notice,) = table_of("a;b,c\n1;2,3\n4;5,6\n").notices
    assert notice.code == "separator" and "--separator" in notice.en


def zipped(**members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return packed.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        zipped(**{"d/t.csv": PLAIN, "__MACOSX/d/._t.csv": "x", "README.txt": "x"}),
        bz2.compress(PLAIN.encode()),
        lzma.compress(PLAIN.encode()),
        "'place','homes','people'\n" + "".join(f"'{a}',{b},{c}\n" for a, b, c in ROWS),
        "% synthetic\n@RELATION t\n@attribute 'place' string\n@attribute homes real\n"
        "@attribute people real\n\n@DATA\n" + "".join(f"'{a}',{b},{c}\n" for a, b, c in ROWS),
    ],
    ids=["zip", "bzip2", "xz", "single quotes", "arff"],
)
def test_other_forms_of_one_table(table_of, content):
    table = table_of(content)
    assert (table.cells.columns, table.cells.rows(), codes(table)) == (NAMES, ROWS, [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped(a=PLAIN, b=PLAIN), "zip file that holds 'a', 'b'"),
        ("@relation t\n@attribute a real\n@data\n{0 1}\n", "sparse ARFF"),
    ],
    ids=["zip", "arff"],
)
def test_forms_that_are_refused_by_name(table_of, content, message):
    with pytest.raises(MatoError, match=message):
        table_of(content)


@pytest.mark.parametrize(("zone", "time"), [("+05:30", "15:30"), ("-03:30", "06:30")])
def test_a_time_zone_that_is_an_offset(tmp_path, zone, time):
    arrow = pa.table({"t": pa.array([36_000_000, None], pa.timestamp("ms", zone))})
    pq.write_table(arrow, tmp_path / "t.parquet")
    for data in (arrow, tmp_path / "t.parquet"):
        assert read(data).cells["t"].to_list() == [f"1970-01-01T{time}:00{zone}", None]


def test_a_decimal_that_is_too_long_is_named(tmp_path):
    pq.write_table(pa.table({"d": pa.array([Decimal(1)], pa.decimal256(60))}), tmp_path / "t")
    with pytest.raises(MatoError, match="more than 38 digits"):
        read(tmp_path / "t")
