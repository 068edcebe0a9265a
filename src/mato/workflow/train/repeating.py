"""Write the record of a run, and train again from one (`--like`)."""

import hashlib
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

import mato
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.model.fitted import Fitted
from mato.model.model import Model, load
from mato.model.run import Run, Source
from mato.table.cells import as_strings
from mato.table.guessing import CHOICES
from mato.table.source import BLOCK, reading_errors
from mato.table.spelling import quote
from mato.table.table import Table, file_name
from mato.workflow.train.dataset import Dataset

# Threads change no result, the columns hold the kinds, and a later run has its own master and date.
_NOT_RECORDED = ("threads", "earlier_kinds", "master", "as_of")
# Ways to say the same thing. One that is given replaces all of the earlier run's.
_ALTERNATIVES = (("time", "shuffle"), ("threshold", "gain"), ("threshold", "cost"))
_OF_THE_TARGET = (
    "task",
    "positive",
    "threshold",
    "gain",
    "cost",
    "base_rate",
    "increasing",
    "decreasing",
)


def record(dataset: Dataset, *settings: Any) -> Run:
    """`settings` are dataclasses of options. Those that are not in force are left out."""
    given = {field.name: getattr(each, field.name) for each in settings for field in fields(each)}
    stated = {name: _plain(value) for name, value in given.items() if name not in _NOT_RECORDED}
    options = {"target": dataset.setup.target.name} | {
        name: value
        for name, value in stated.items()
        if value not in (None, [], {}) and (value is not False or name == "positive")
    }
    return Run(mato.__version__, options, _source(dataset))


def _plain(value: Any) -> Any:
    """As JSON can hold it, and with no folder in a path."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, os.PathLike):
        return Path(value).name
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    return list(map(_plain, value)) if isinstance(value, Iterable) else str(value)


def _source(dataset: Dataset) -> Source:
    table, paths = dataset.setup.table, dataset.paths
    if paths and all(path.is_file() for path in paths):  # a pipe cannot be read twice
        name = paths[0].name + f" and {len(paths) - 1} more" * (len(paths) > 1)
        size = sum(path.stat().st_size for path in paths)
        return Source(name, dataset.rows, size, _digest(_bytes_of(paths)))
    digest = None if dataset.on_cluster else _digest(_cells_of(table.cells))
    return Source(file_name(table.name), dataset.rows, None, digest)


def _digest(blocks: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return digest.hexdigest()


def _bytes_of(paths: Sequence[Path]) -> Iterator[bytes]:
    for path in paths:
        with reading_errors(str(path)), path.open("rb") as file:
            while block := file.read(BLOCK):
                yield block


def _cells_of(frame: pl.DataFrame) -> Iterator[Any]:
    for column in frame:
        yield msgspec.json.encode(column.name)
        if column.dtype.is_float():
            yield np.ascontiguousarray(column.to_numpy(), "<f8")
        else:
            yield as_strings(column).to_frame().write_csv(include_header=False).encode()


def earlier_model(like: Any) -> Fitted:
    model = load(Path(like)) if isinstance(like, str | os.PathLike) else like
    if not isinstance(model, Model):
        raise MatoError("--like takes a model from `mato train`, or the path of one.")
    return model.fitted


def options_like(earlier: Fitted, target: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The earlier run's target and options, overruled by those that are given now."""
    head, columns = earlier.head, earlier.known_columns
    if earlier.events and earlier.run:  # its columns are features, which are made anew
        if earlier.events.recipe.master and given.get("master") is None:
            raise MatoError("The model of --like learned from a master. Give --master FILE.")
        stated = {name: v for name, v in {**given, "target": target}.items() if v is not None}
        return {"target": None} | earlier.run.options | stated
    if earlier.run:
        options = dict(earlier.run.options)
    else:
        options = {"missing": {c.name: c.missing for c in columns if c.missing}}
    # What was inferred is kept too, so that a month with other shares cannot turn the question.
    options |= {"target": head.target.name, "task": head.task}
    if head.positive is not None and head.positive_is_settled:
        options["positive"] = head.labels[head.positive]
    if target is not None and str(target) != head.target.name:
        options = {name: options[name] for name in options if name not in _OF_THE_TARGET}
    stated = {name: v for name, v in {**given, "target": target}.items() if v is not None}
    for one, other in _ALTERNATIVES:
        if one in stated or other in stated:
            options.pop(other if one in stated else one, None)
    if "models" in stated:  # the earlier parameters were those of the earlier models
        options.pop("param", None)
    for name in {"kind", "missing", "param"} & options.keys() & stated.keys():
        stated[name] = {**options[name], **stated[name]}
    # A column that was constant may vary now, and one that was never read is carried as a text.
    settled = [*earlier.columns, *(c for c in earlier.carried[1:] if c.kind == "id")]
    kinds = {column.name: CHOICES if column.separator else column.kind for column in settled}
    kinds.pop(str(stated.get("target")), None)
    return options | stated | {"earlier_kinds": kinds}


def differences(earlier: Fitted, table: Table) -> Iterator[Notice]:
    if earlier.run is None:
        yield Notice(
            "The model of --like has no record of its options, so only its target and column "
            "kinds are repeated. Give any other options again.",
            "--like のモデルにはオプションの記録がないため、目的変数と列の種類だけを引き継ぎます。"
            "ほかのオプションは改めて指定してください。",
            "no_run",
        )
    known = {table.lookup(column.name) for column in earlier.known_columns}
    if lost := [column.name for column in earlier.columns if not table.lookup(column.name)]:
        yield Notice(
            f"The model of --like used {quote(lost, 8)}, which this data lacks.",
            f"--like のモデルが使っていた {quote(lost, 8)} が、このデータにはありません。",
            "lost_columns",
        )
    if new := [name for name in table.cells.columns if name not in known]:
        yield Notice(
            f"The model of --like did not have {quote(new, 8)}. To leave out a new column, "
            "give --drop.",
            f"{quote(new, 8)} は --like のモデルにはなかった列です。"
            "使わない場合は --drop を指定してください。",
            "new_columns",
        )
