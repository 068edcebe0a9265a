"""The Python calls behind the commands that take a model, or look at a file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mato.core.errors import MatoError
from mato.core.notices import language_of, tell
from mato.table.describe import describe
from mato.table.kinds import infer
from mato.table.options import ReadOptions
from mato.table.reading import read
from mato.workflow.memory import BYTES_TO_INSPECT, USE_A_SAMPLE, check_fits

if TYPE_CHECKING:
    from mato.model.evaluate.result import Evaluation


def _opened(model: Any) -> Any:
    from mato.model.model import load  # here, since looking at a file needs no Numba

    return load(Path(model)) if isinstance(model, str | os.PathLike) else model


@contextmanager
def data_for(model: Any, data: Any, options: dict[str, Any]) -> Iterator[Any]:
    """The data as this model takes it. A log may be read on the cluster that `options` names."""
    cluster = options.pop("scheduler", None), options.pop("client", None)
    if hasattr(model, "events"):
        from mato.workflow.events.sources import opened

        with opened(data, *cluster) as source:
            yield source
    elif any(each is not None for each in (*cluster, options.get("master"), options.get("as_of"))):
        raise MatoError(
            "--master, --as-of and --scheduler are for a model that was trained on a log, with "
            "--horizon."
        )
    else:
        yield data


def predict(model: Any, data: Any, **options: Any) -> Any:
    """`Model.predict`, of a model or of the path of one."""
    with data_for(model := _opened(model), data, options) as source:
        return model.predict(source, **options)


def rank(model: Any, data: Any, top: int | None = None, **options: Any) -> Any:
    """`Model.rank`, of a model or of the path of one."""
    with data_for(model := _opened(model), data, options) as source:
        return model.rank(source, top, **options)


def evaluate(model: Any, data: Any, **options: Any) -> Evaluation:
    """`Model.evaluate`, of a model or of the path of one."""
    with data_for(model := _opened(model), data, options) as source:
        return model.evaluate(source, **options)


def inspect(
    source: Any, *, kind: Any = None, missing: Any = None, lang: str | None = None, **reading: Any
) -> dict[str, Any]:
    """How a file or table is read, or what a model holds."""
    from mato.model.archive import is_model

    source = source[0] if isinstance(source, list) and len(source) == 1 else source
    is_path = isinstance(source, str | os.PathLike)
    if is_model(Path(source).expanduser()) if is_path else hasattr(type(source), "as_dict"):
        model = _opened(source)
        tell(model.notices, model.language(lang))
        return model.as_dict(lang) | {"description": model.describe()}
    check_fits(source, USE_A_SAMPLE, BYTES_TO_INSPECT)
    table = read(source, ReadOptions(**reading))
    typed, said = infer(table, kind or {}, missing or {}), language_of(table.cells.columns, lang)
    tell([*table.notices, *typed.notices], said)
    return describe(table, typed, said)
