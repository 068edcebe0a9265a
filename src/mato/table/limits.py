"""The sizes past which mato refuses, quickly, rather than run out of time or memory."""

from mato.core.errors import MatoError

MAX_COLUMNS = 20_000
MAX_CELL_BYTES = 10_000_000  # of a cell that is learned from
MAX_WORKBOOK_BYTES = 2 * 2**30  # unpacked
MAX_UNPACKED_BYTES = 16 * 2**30  # of a compressed file

# Excel's own, for the workbooks that mato writes.
SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
SHEET_CELL_CHARACTERS = 32_767


def check_columns(count: int, name: str) -> None:
    if count > MAX_COLUMNS:
        raise MatoError(
            t"{name} has {count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            t"Keep the ones that matter, or give an array to one of the estimators."
        )
