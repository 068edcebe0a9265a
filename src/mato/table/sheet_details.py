"""What a sheet holds besides values: number formats, merged ranges, hidden rows and formulas."""

import io
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from xlsxwriter.utility import xl_rowcol_to_cell

from mato.core.arrays import Ints
from mato.table.number_formats import BUILT_IN, NO_FORMAT

_HARMLESS_AREA = 5_000_000  # cells: a few hundred megabytes in the reader
_MOST_STRETCH = 3  # times the rows and columns in use; a blank row after each row makes 2


@dataclass(frozen=True)
class SheetDetails:
    """Rows and columns count from 0."""

    # For cells with a value or a formula: the row and column, the `code` of its format if it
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


def xls_details(content: bytes, sheet_name: str) -> SheetDetails | None:
    """An .xls sheet has at most 65,536 rows, so a reader in Python is quick enough. None for a file
    that only the reader of values can open."""
    import xlrd

    try:
        settings = {"formatting_info": True, "on_demand": True, "ragged_rows": True}
        book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), **settings)
        sheet = book.sheet_by_name(sheet_name)
    except Exception:  # xlrd fails in many ways, even by assertion
        return None
    written = {key: each.format_str for key, each in book.format_map.items()}
    codes = [BUILT_IN.get(xf.format_key) or written.get(xf.format_key) for xf in book.xf_list]
    numbers = [
        (row, column, codes[sheet.cell_xf_index(row, column)])
        for row in range(sheet.nrows)
        for column, kind in enumerate(sheet.row_types(row))
        if kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE)
    ]
    schema = {"row": pl.Int32, "column": pl.Int32, "code": pl.String}
    cells = pl.DataFrame(numbers, schema, orient="row")
    cells = cells.filter(~pl.col("code").str.to_lowercase().is_in(NO_FORMAT))
    merged = [(first, column, end - 1) for first, end, column, _ in sheet.merged_cells]
    hidden = [row for row, info in sheet.rowinfo_map.items() if info.hidden]
    return SheetDetails(cells.with_columns(filled=True, uncalculated=False), merged, hidden)
