"""JSON and JSON Lines, in the shapes that programs export a table in."""

import json
from collections.abc import Iterator
from typing import Any

from mato.core.errors import MatoError
from mato.table.records import from_records
from mato.table.table import Table


def from_json(text: str, name: str) -> Table:
    """An array of records, one record a line, or an object that holds either records or columns."""
    try:
        records = _records(list(_documents(text)))
        for number, record in enumerate(records, 1):
            if not isinstance(record, dict):
                raise MatoError(
                    t"{name}, record {number}: expected an object such as "
                    t'{{"age": 31, "plan": "basic"}}, and found {json.dumps(record)[:40]}.'
                )
        records = [dict(_flatten(record)) for record in records]
    except json.JSONDecodeError as error:
        raise MatoError(t"{name}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise MatoError(t"{name} is nested too deeply to be a table.") from None
    return from_records(records, name)


def _documents(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(parse_int=lambda digits: int(digits) if len(digits) < 99 else digits)
    position = 0
    while True:
        while text[position : position + 1].isspace():
            position += 1
        if position == len(text):
            return
        document, position = decoder.raw_decode(text, position)
        yield document


def _records(documents: list[Any]) -> list[Any]:
    if len(documents) != 1 or not isinstance(whole := documents[0], list | dict):
        return documents
    if isinstance(whole, list):
        return whole
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
        names, rows = list(map(str, whole["columns"])), whole["data"]
        if all(isinstance(row, list) and len(row) == len(names) for row in rows):
            return [dict(zip(names, row, strict=True)) for row in rows]
    parts = list(whole.values())
    wrapped = [part for part in parts if isinstance(part, list) and part]
    if len(wrapped) == 1 and isinstance(wrapped[0][0], dict):
        return wrapped[0]
    # Columns, each a list or, as pandas writes by default, an object keyed by row number.
    if all(isinstance(part, dict) and all(map(str.isdigit, part)) for part in parts):
        keys = dict.fromkeys(key for part in parts for key in part)
        return [{label: part.get(key) for label, part in whole.items()} for key in keys]
    if len(wrapped) == len(parts) and len(set(map(len, parts))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*parts, strict=True)]
    return documents


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for label, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{label}.")
        else:
            yield prefix + label, value
