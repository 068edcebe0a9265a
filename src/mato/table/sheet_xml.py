"""What an .xlsx sheet holds besides values: number formats, merged ranges, hidden rows, formulas.

The fast reader gives values alone, and the libraries that give the rest make a Python object of
every cell, at many times its cost. So Polars picks these few attributes out of the sheet's XML.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase
from xml.etree.ElementTree import Element, fromstring

import numpy as np
import polars as pl
from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name, xl_rowcol_to_cell

from mato.core.arrays import Ints
from mato.table.limits import SHEET_COLUMNS
from mato.table.number_formats import BUILT_IN

_BLOCK_BYTES = 1 << 22
_HARMLESS_AREA = 5_000_000  # cells: a few hundred megabytes in the reader
_MOST_STRETCH = 3  # times the rows and columns in use; a blank row after each row makes 2
_PREFIX = re.compile(rb"<(\w+:)worksheet\b")
_MERGED = re.compile(r"""<mergeCell [^>]*?ref=["']([A-Z]+[0-9]+):([A-Z]+[0-9]+)""")
_HIDDEN = r"""<row [^>]*hidden=["'](?:1|true)[^>]*>"""
_COLUMNS = pl.Enum([xl_col_to_name(position) for position in range(SHEET_COLUMNS)])


@dataclass(frozen=True)
class SheetDetails:
    """Rows and columns count from 0."""

    # For each cell with a value or a formula: its row and column, the `code` of its format if it
    # is a number, whether it is `filled`, and whether it is a formula that is `uncalculated`.
    cells: pl.DataFrame
    merged: list[tuple[int, int, int]]  # the first row, the first column and the last row
    hidden_rows: list[int]

    def stray_cell(self) -> str | None:
        """The address of a cell that stretches the sheet's rectangle far beyond its contents."""
        cells = self.cells.filter(pl.col("filled") | pl.col("uncalculated")).select("row", "column")
        if cells.is_empty():
            return None
        rows, columns = (axis.to_numpy().astype(np.int64) for axis in cells)
        area = (rows.max() + 1) * (np.ptp(columns) + 1)
        used = min(cells["row"].n_unique() * cells["column"].n_unique(), 100 * len(cells))
        if area <= max(_HARMLESS_AREA, _MOST_STRETCH * used):
            return None
        farthest = np.argmax(rows / (np.median(rows) + 1) + columns / (np.median(columns) + 1))
        return xl_rowcol_to_cell(int(rows[farthest]), int(columns[farthest]))

    def column(self, name: str, rows: Ints) -> pl.DataFrame:
        """The `code` and `uncalculated` of these rows of the column at the position `name`."""
        wanted = pl.DataFrame({"row": rows.astype(np.int32)})
        own = self._notable.get((int(name),), self.cells.clear())
        return wanted.join(own.unique("row"), "row", "left", maintain_order="left")

    @cached_property
    def _notable(self) -> dict[tuple[object, ...], pl.DataFrame]:
        notable = self.cells.filter(pl.col("code").is_not_null() | pl.col("uncalculated"))
        return notable.partition_by("column", as_dict=True)

    def without_uncalculated(self, grid: pl.DataFrame) -> pl.DataFrame:
        """Blanks in place of the zeros that stand in for formulas' results."""
        zeros = self.cells.filter("filled", "uncalculated").group_by("column").agg("row")
        return grid.with_columns(
            grid[str(column)].clone().scatter(rows, None) for column, rows in zeros.iter_rows()
        )

    def merged_sources(self, grid: pl.DataFrame, start: int) -> dict[str, Ints]:
        """For each column with cells merged down it from `start` on, the row whose value each row
        shows. A row with nothing of its own only makes the one above taller, and stays empty."""
        sources: dict[str, Ints] = {}
        names = set(grid.columns)
        for first, column, last in self.merged:
            if start <= first < last and str(column) in names:
                if str(column) not in sources:
                    sources[str(column)] = np.arange(grid.height)
                sources[str(column)][first : last + 1] = first
        if sources:
            empty = grid.select(pl.all_horizontal(pl.all().is_null())).to_series().arg_true()
            for rows in sources.values():
                rows[empty] = empty
        return sources


def sheet_details(archive: zipfile.ZipFile, sheet: str) -> SheetDetails | None:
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
    return {
        str(at): code for at, code in enumerate(used) if code.lower() not in ("", "general", "@")
    }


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
