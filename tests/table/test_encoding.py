import codecs

import pytest

from mato.core.errors import MatoError
from mato.table import encoding, pieces


def rows_of(header, cells, repeats):
    return f"{header},n\n" + "".join(f"{cell},{n}\n" for n, cell in enumerate(cells * repeats))


@pytest.mark.parametrize("repeats", [1, 40])
@pytest.mark.parametrize(
    "codec", ["cp932", "euc_jp", "iso2022_jp_ext", "utf-8", "utf-16", "utf-16-le", "utf-16-be"]
)
@pytest.mark.parametrize(
    ("header", "cells"),
    [("顧客名", ["齋藤"]), ("売上", ["abc"]), ("ｼﾒｲ", ["ﾔﾏﾀﾞ ﾀﾛｳ"]), ("身長cm", ["A型", "○"])],
)
def test_japanese_headers_are_read(table_of, header, cells, codec, repeats):
    table = table_of(rows_of(header, cells, repeats), codec, header_row=1)
    assert table.cells[header].to_list() == cells * repeats


@pytest.mark.parametrize("repeats", [1, 40])
@pytest.mark.parametrize(
    "cells",
    [
        ["£12", "£7"],
        ["9 €"],
        ["O’Neil", "3°C"],
        ["Gómez", "Ibáñez"],
        ["Müller"],
        ["5µg", "m²"],
        ["très élevé", "Besançon"],
        ["São João", "Malmö", "Tromsø"],
    ],
)
def test_western_text_is_read_and_the_guess_is_said(table_of, cells, repeats):
    table = table_of(rows_of("name", cells, repeats), "cp1252")
    assert table.cells["name"].to_list() == cells * repeats
    assert table.notices[0].code == "encoding" and "--encoding" in table.notices[0].en


OTHERS = [
    ("cp1250", "město", ["Plzeň", "Třebíč"]),
    ("cp1250", "płeć", ["Łódź", "Gdańsk"]),
    ("cp1250", "település", ["Győr", "Gödöllő"]),
    ("cp1254", "şehir", ["İzmir", "Muğla"]),
    ("cp1251", "город", ["Москва", "Тверь"]),
    ("cp1251", "ГОРОД", ["ОМСК", "ТОМСК"]),
    ("cp1253", "πόλη", ["Αθήνα", "Πάτρα"]),
    ("gb18030", "城市", ["北京", "广州"]),
    ("big5", "縣市", ["臺北", "高雄"]),
    ("cp949", "지역", ["서울", "부산"]),
]


@pytest.mark.parametrize("repeats", [1, 40])
@pytest.mark.parametrize(("codec", "header", "cells"), OTHERS)
def test_other_encodings_must_be_named(table_of, codec, header, cells, repeats):
    text = rows_of(header, cells, repeats)
    with pytest.raises(MatoError, match="--encoding"):
        table_of(text, codec)
    assert table_of(text, codec, encoding=codec).cells[header].to_list() == cells * repeats


@pytest.mark.parametrize(("codec", "header", "cells"), OTHERS[4:])
def test_the_target_settles_the_encoding(table_of, codec, header, cells):
    table = table_of(rows_of(header, cells, 3), codec, expect=[header])
    assert table.cells[header].to_list() == cells * 3


@pytest.mark.parametrize("word", ["Zürich", "東京都"])
@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
def test_one_bad_byte_in_utf_8_is_found(table_of, word, start):
    with pytest.raises(MatoError, match=r"(?i)line 11 is not valid.*--encoding"):
        table_of(start + rows_of("name", [word], 9).encode() + b"caf\xe9,1\n")


@pytest.mark.parametrize("ascii_rows", [0, 3000])
def test_pieces_share_one_detection(tmp_path, monkeypatch, ascii_rows):
    calls, detect = [], encoding.from_bytes
    monkeypatch.setattr(encoding, "from_bytes", lambda *a, **k: calls.append(1) or detect(*a, **k))
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1024)
    cells = ["abc"] * ascii_rows + ["名古屋"] * 2000
    (tmp_path / "t.csv").write_bytes(rows_of("name", cells, 1).encode("euc_jp"))
    parts = list(pieces.batches(tmp_path / "t.csv"))
    assert [cell for part in parts for cell in part.cells["name"]] == cells
    assert len(parts) > 5 and len(calls) == 1
    assert [notice.code for part in parts for notice in part.notices] == ["encoding"]
