"""The details of an .xlsx sheet.

The fast reader gives values alone, and the libraries that give the rest make a Python object of
every cell, at several times its cost. So Polars picks these few attributes out of the sheet's XML.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from string import ascii_uppercase
from xml.etree.ElementTree import Element, fromstring

import polars as pl
from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from mato.table.limits import SHEET_COLUMNS
from mato.table.number_formats import BUILT_IN, NO_FORMAT
from mato.table.sheet_details import SheetDetails

_BLOCK_BYTES = 1 << 22
_PREFIX = re.compile(rb"<(\w+:)worksheet\b")
_MERGED = re.compile(r"""<mergeCell [^>]*?ref=["']([A-Z]+[0-9]+):([A-Z]+[0-9]+)""")
_HIDDEN = r"""<row [^>]*hidden=["'](?:1|true)[^>]*>"""
_COLUMNS = pl.Enum([xl_col_to_name(position) for position in range(SHEET_COLUMNS)])


def xlsx_details(archive: zipfile.ZipFile, sheet: str) -> SheetDetails | None:
    """None for a workbook in another format."""
    if "xl/workbook.xml" not in archive.namelist():
        return None
    book = _part(archive, "xl/workbook.xml")
    codes = _format_codes(archive)
    frames, merged, hidden = [], list[tuple[int, int, int]](), list[int]()
    for block in _blocks(archive, _sheet_path(archive, book, sheet)):
        frames.append(_cells(block, codes))
        rows = pl.Series([block]).str.extract_all(_HIDDEN)[0].str.extract(r"""\br=["']([0-9]+)""")
        hidden += (rows.drop_nulls().cast(pl.Int64) - 1).to_list()
        for first, last in _MERGED.findall(block) if "<mergeCell " in block else ():
            merged.append((*xl_cell_to_rowcol(first), xl_cell_to_rowcol(last)[0]))
    cells = pl.concat(frames).drop_nulls(["row", "column"])
    # Some programs write 0 for every formula, and ask the spreadsheet to calculate on opening.
    is_stale = book.find("{*}calcPr[@fullCalcOnLoad]") is not None
    if is_stale and cells.filter("formula", "filled")["zero"].all():
        cells = cells.with_columns(uncalculated=pl.col("formula"))
    return SheetDetails(cells.drop("formula", "zero"), merged, hidden)


def _part(archive: zipfile.ZipFile, path: str) -> Element:
    return fromstring(archive.read(_member(archive, path)))


def _member(archive: zipfile.ZipFile, path: str) -> str:
    names = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
    return names[posixpath.normpath(path).lstrip("/").lower()]


def _sheet_path(archive: zipfile.ZipFile, book: Element, sheet: str) -> str:
    entry = {each.get("name"): each for each in book.iterfind("{*}sheets/{*}sheet")}[sheet]
    link = {key.rpartition("}")[2]: value for key, value in entry.items()}["id"]
    targets = {
        r.get("Id"): r.get("Target", "") for r in _part(archive, "xl/_rels/workbook.xml.rels")
    }
    return _member(archive, posixpath.join("xl", targets[link].removeprefix("xl/")))


def _format_codes(archive: zipfile.ZipFile) -> dict[str, str]:
    """By the number of the style, for each that has a format other than General or Text."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = _part(archive, "xl/styles.xml")
    codes = {str(number): code for number, code in BUILT_IN.items()}
    for each in styles.iterfind("{*}numFmts/{*}numFmt"):
        codes[each.get("numFmtId", "")] = each.get("formatCode", "")
    used = [codes.get(xf.get("numFmtId", ""), "") for xf in styles.iterfind("{*}cellXfs/{*}xf")]
    return {str(at): code for at, code in enumerate(used) if code.lower() not in NO_FORMAT}


def _blocks(archive: zipfile.ZipFile, path: str) -> Iterator[str]:
    """The XML in stretches of whole rows, so that its size does not set the memory needed."""
    with archive.open(path) as file:
        held = file.read(_BLOCK_BYTES)
        prefix = found[1] if (found := _PREFIX.search(held[:4096])) else b""
        while True:
            more = file.read(_BLOCK_BYTES)
            end = max(0, held.rfind(b"<" + prefix + b"row ")) if more else len(held)
            block = held[:end].replace(b"<" + prefix, b"<") if prefix else held[:end]
            yield block.decode(errors="replace")
            if not more:
                return
            held = held[end:] + more


def _cells(block: str, codes: dict[str, str]) -> pl.DataFrame:
    xml, tag = pl.col("xml"), pl.col("tag")
    has_formula = xml.str.contains("<f[ >/]")
    filled = xml.str.contains("<v(?: [^>/]*)?>[^<]|<is[ >]")
    address = tag.str.extract(r"""\br=["']([A-Z]+[0-9]+)""")
    is_number = ~tag.str.contains(r"""\bt=["'][^nd]""")
    style = pl.when(is_number).then(tag).str.extract(r"""\bs=["']([0-9]+)""")
    cells = (
        pl.Series("xml", [block])
        .str.split("<c ")[0][1:]
        .to_frame("xml")
        .lazy()
        .with_columns(filled=filled, formula=has_formula)
        .filter(pl.col("filled") | pl.col("formula"))
        .with_columns(tag=xml.str.splitn(">", 2).struct[0])
        .with_columns(address=address)
        .select(
            "filled",
            "formula",
            row=pl.col("address")
            .str.strip_chars_start(ascii_uppercase)
            .cast(pl.Int32, strict=False)
            - 1,
            column=pl.col("address").str.strip_chars_end("0123456789").cast(_COLUMNS, strict=False),
            code=style.replace_strict(codes, default=None, return_dtype=pl.String),
            zero=xml.str.contains("<v>0<", literal=True),
            uncalculated=pl.col("formula") & ~pl.col("filled") & ~tag.str.contains("t=.str"),
        )
    )
    return cells.with_columns(pl.col("column").to_physical().cast(pl.Int32)).collect()
