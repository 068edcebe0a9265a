"""Read a table from wherever it is."""

import codecs
import glob
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from mato.core.errors import MatoError, near_match, nearest
from mato.core.messages import Message, message
from mato.table import dialects, frames, records, source
from mato.table.cells import as_strings
from mato.table.delimited import from_delimited
from mato.table.display import stacked_formats
from mato.table.encoding import decode, find_encoding
from mato.table.json_records import from_json
from mato.table.options import DEFAULTS, ReadOptions
from mato.table.spelling import quote
from mato.table.table import Table

_WORKBOOKS = (source.ZIP_START, b"\xd0\xcf\x11\xe0")
_OTHER_FORMATS = re.compile(
    rb"(?i)%PDF-|..?.?PNG\r?\n\x1a|SQLite format|ARROW1|(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml)"
)
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*[]{]|\{\s*"[^"]*"\s*:)')


def read(
    data: Any,
    options: ReadOptions = DEFAULTS,
    expect: Sequence[str] = (),
    may_be_empty: bool = False,
) -> Table:
    """A path, a wildcard, a list of them, "-" for standard input, a frame or dicts, as one table.

    `expect` holds column names that the caller will look for; they help to find the header.
    """
    expect = [str(name) for name in expect]
    if isinstance(data, Table):
        table, options = data, data.options if options == DEFAULTS else options
    elif paths := paths_of(data):
        table = stack([read_file(path, options, expect) for path in paths])
    elif isinstance(data, dict):
        raise MatoError(
            "Cannot read a dict as a table. For one row, use a model's predict_one. For several, "
            "give a list of dicts, or a pandas, Polars or Arrow table."
        )
    elif records.are_records(data):
        table = records.from_dicts(data, expect)
    else:
        table = frames.from_frame(data)
    if not may_be_empty:
        require_rows(table)
    return replace(table, options=options)


def require_rows(table: Table) -> None:
    if not len(table):
        if table.cells.width:
            raise MatoError(t"{table.name} has no rows under its header.")
        raise MatoError(t"{table.name} has no rows.")


def paths_of(data: Any) -> list[Path | None]:
    """The files that `data` names; none, if it is a table."""
    given = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(item, str | os.PathLike) for item in given):
        return []
    named = [path for item in given for path in _expand(item)]
    # Overlapping wildcards must not count a file's rows twice.
    return list({path and path.resolve(): path for path in named}.values())


def looks_like_json(start: bytes) -> bool:
    return bool(_JSON.match(start))


def _expand(item: str | os.PathLike[str]) -> list[Path | None]:
    """The files that a name stands for; None is standard input."""
    if item == "-":
        return [None]
    path = Path(os.path.expanduser(item))
    if os.path.isdir(path):
        raise MatoError(t"{path} is a folder. Give a file, or a wildcard such as {path / '*.csv'}.")
    if os.path.exists(path):
        return [path]
    if matches := sorted(filter(os.path.isfile, glob.glob(str(path)))):
        # Excel keeps a lock file beside each open workbook.
        return [Path(m) for m in matches if not Path(m).name.startswith("~$")] or [path]
    neighbours = glob.glob("*", root_dir=path.parent)
    # A shared ending is no likeness.
    alike = [name for name in neighbours if nearest(path.stem, [Path(name).stem])]
    raise MatoError(t"There is no file {item}.{near_match(path.name, alike)}")


def read_file(path: Path | None, options: ReadOptions, expect: Sequence[str]) -> Table:
    name, content = source.name_of(path), source.load(path)
    # Where Polars can find these same bytes. A pipe cannot be read twice.
    on_disk = path.absolute() if path and not isinstance(content, bytes) else None
    table = read_content(content, on_disk, name, options, expect)
    return replace(table, paths=() if path is None else (path,))


def read_content(
    content: source.Content,
    on_disk: Path | None,
    name: str,
    options: ReadOptions,
    expect: Sequence[str],
) -> Table:
    if (unpacked := source.unpack(content, name)) is not None:
        content, on_disk = unpacked, None
    if content[:4] == b"PAR1" and (content[-4:] == b"PAR1" or name.endswith(".parquet")):
        return frames.from_parquet(on_disk or bytes(content), name)
    if content[:4] in _WORKBOOKS:
        from mato.table.sheets import from_workbook

        return from_workbook(bytes(content), name, options, expect)
    return _read_text(content, on_disk, name, options, expect)


def _read_text(
    content: source.Content,
    path: Path | None,
    name: str,
    options: ReadOptions,
    expect: Sequence[str],
) -> Table:
    _check_is_text(content[:4096], name)
    given = options.encoding
    found, notices = (given, []) if given else find_encoding(content, name, expect)
    encoding = codecs.lookup(found or "utf-8").name
    if encoding == "shift_jis":  # what people call Shift_JIS has Microsoft's ①, ㈱ and 髙
        encoding = "cp932"
    if encoding != "utf-8":
        content, path = decode(content, encoding, name).encode(errors="replace"), None
    start = content[:4096]
    if len(content) <= len(start) and not start.removeprefix(codecs.BOM_UTF8).strip():
        raise MatoError(t"{name} is empty.")
    _check_is_text(start, name, is_binary=start.count(0) * 5 > len(start))
    if options.separator is None and (looks_like_json(start) or re.search(r"\.(nd)?jsonl?$", name)):
        table = from_json(decode(content, "utf-8", name), name)
    elif dialects.is_arff(content[: source.BLOCK]):
        text, row = dialects.from_arff(decode(content, "utf-8", name), name)
        options = replace(options, separator=",", header_row=row, keep_rows=True)
        table = from_delimited(text.encode(), None, name, options, expect)
    else:
        separator = dialects.single_quoted_separator(content[: source.BLOCK].partition(b"\n")[0])
        # A model may have learned the names, and so the levels, with their quotes.
        if separator and not any(column.startswith("'") for column in expect):
            text = dialects.with_double_quotes(decode(content, "utf-8", name), separator)
            content, path = text.encode(), None
        table = from_delimited(content, path, name, options, expect)
    return replace(table, encoding=encoding, notices=notices + table.notices)


def _check_is_text(start: bytes, name: str, is_binary: bool = False) -> None:
    if is_binary or _OTHER_FORMATS.match(start):
        raise MatoError(
            t"{name} is not a table in a form that mato reads: CSV, TSV, Excel, Parquet, ARFF, "
            t"JSON or JSON Lines. If it is text, give its --encoding."
        )


def stack(tables: list[Table]) -> Table:
    """Several files as one table, their columns matched by name."""
    first = tables[0]
    if len(tables) == 1:
        return first
    parts = [aligned(table, first) for table in tables]
    mixed = [name for name in first.cells.columns if len({part[name].dtype for part in parts}) > 1]
    cells = pl.concat(
        [part.with_columns(as_strings(part[name]) for name in mixed) for part in parts]
    )
    numbers = [np.arange(1, len(t) + 1) if t.row_numbers is None else t.row_numbers for t in tables]
    encodings = dict.fromkeys(table.encoding for table in tables if table.encoding)
    return replace(
        first,
        cells=cells,
        name=message(t"{first.name} and {len(tables) - 1} more"),
        encoding=", ".join(encodings) or None,
        paths=tuple(path for table in tables for path in table.paths),
        notices=[notice for table in tables for notice in table.notices],
        separator=next((table.separator for table in tables if table.separator), None),
        own_numbers=bool(mixed) or any(table.own_numbers for table in tables),
        formats=stacked_formats(tables),
        row_numbers=np.concatenate(numbers),
        part_names=tuple(table.name for table in tables),
        row_parts=np.repeat(np.arange(len(tables), dtype=np.int32), list(map(len, tables))),
    )


def aligned(table: Table, first: Table) -> pl.DataFrame:
    found = {name: table.lookup(name) for name in first.cells.columns}
    absent = [name for name, own in found.items() if own is None]
    extra = sorted(set(table.cells.columns) - set(found.values()))
    if absent or extra:
        faults = [message(t"lacks {quote(absent, 6)}")] * bool(absent)
        faults += [message(t"adds {quote(extra, 6)}")] * bool(extra)
        raise MatoError(
            t"Files read as one table need the same columns, but beside {first.name}, "
            t"{table.name} {Message(' and ', '、').join(faults)}."
        )
    return pl.DataFrame([table.cells[own].alias(name) for name, own in found.items() if own])
