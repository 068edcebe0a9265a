"""Where a command's files go."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mato.core.errors import MatoError


def stem(file: str) -> str:
    """What to call the results of a file, a wildcard or standard input.

    >>> stem("data/sales.csv.gz"), stem("sales-202?.csv"), stem("-")
    ('sales', 'sales-202', 'model')
    """
    name = Path(file.removesuffix(".gz")).stem
    return re.split("[*?]", name)[0].rstrip("-_") or "model"


def check_destinations(
    inputs: Sequence[str | None], *paths: str | Path | None, table: str | None = None
) -> None:
    """Refuse bad destinations now, not after minutes of work. `table` is one for rows."""
    from mato.table.atomic import check_destination, check_not_locked
    from mato.table.writing import check_output

    if table:
        check_output(table)
    given = [Path(path).expanduser() for path in (*paths, table) if path]
    for path in given:
        check_destination(path, list(filter(None, inputs)))
        check_not_locked(path)
    if len({path.resolve() for path in given}) < len(given):
        raise MatoError("Two of the outputs have the same name. Give each its own.")


def check_length(
    table: str | None, files: list[str], options: dict[str, Any], *expect: str
) -> None:
    """Count the rows before a long fit, if they are to go to a workbook. A pipe cannot be read
    twice, so it is not counted."""
    from mato.table.options import DEFAULTS, ReadOptions
    from mato.table.pieces import batches
    from mato.table.reading import paths_of
    from mato.table.writing import checked_for_length

    if table and all(path and path.is_file() for path in paths_of(files)):
        reading = {name: options[name] for name in vars(DEFAULTS) if options.get(name) is not None}
        checked_for_length(table, batches(files, ReadOptions(**reading), expect))
