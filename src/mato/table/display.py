"""A table's cells as the user saw them, which is how they are written back."""

from collections.abc import Sequence

import polars as pl

from mato.table.cells import as_strings
from mato.table.number_formats import display
from mato.table.table import Table

# The end of a time of day that has a zone.
ZONED = r"(?i):[0-9.]{2,}( ?[ap]m)? ?(z|utc?|[a-z]{2,3}t|(utc|gmt)? ?[-+−][0-9:]{1,5})\s*$"


def displayed(table: Table, name: str) -> pl.Series:
    cells = table.cells[name]
    if name not in table.formats.columns:
        return cells
    pairs = pl.DataFrame({"cell": cells, "code": table.formats[name]})
    shown = pairs.join(
        formatted_cells(table, name), ["cell", "code"], "left", maintain_order="left"
    )
    return shown["text"].fill_null(cells).alias(name)


def formatted_cells(table: Table, name: str) -> pl.DataFrame:
    """Each distinct `cell` of a column that has a number format, its `code`, and their `text`."""
    pairs = pl.DataFrame({"cell": table.cells[name], "code": table.formats[name]})
    pairs = pairs.drop_nulls().unique(maintain_order=True)
    texts = [display(cell, code) for cell, code in pairs.iter_rows()]
    return pairs.with_columns(text=pl.Series(texts, dtype=pl.String))


def shows_percent(table: Table, name: str) -> bool:
    """Whether a workbook displays the column's 1.2 as 120%."""
    formats = table.formats.get_column(name, default=None)
    codes = [] if formats is None else formats.drop_nulls().unique()
    return len(codes) > 0 and all(display("1", code).startswith("100") for code in codes)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any dtype for a person to read: a duration as 26:05:00, not as its seconds."""
    if cells.dtype != pl.Duration:
        return as_strings(cells)
    size = cells.abs()
    hours, clock = (
        size.dt.total_hours(),
        (size.dt.total_nanoseconds() % 3_600_000_000_000).cast(pl.Time),
    )
    text = hours.cast(pl.String) + clock.dt.to_string(":%M:%S%.f")
    return text.zip_with(size == cells, "-" + text)


def stacked_formats(tables: Sequence[Table]) -> pl.DataFrame:
    """The number formats of tables that are read as one, under the first one's names."""
    columns = []
    for name in tables[0].cells.columns if any(t.formats.width for t in tables) else ():
        parts = [table.formats.get_column(table.find(name), default=None) for table in tables]
        if any(part is not None for part in parts):
            blanks = (pl.Series(dtype=pl.String).clear(len(table)) for table in tables)
            codes = [b if part is None else part for part, b in zip(parts, blanks, strict=True)]
            columns.append(pl.concat(codes).alias(name))
    return pl.DataFrame(columns)
