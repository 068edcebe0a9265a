"""Check that nothing which predicts the target was set aside: if it does, it was misread."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from mato.core.arrays import Array, Floats, Ints
from mato.core.notices import Notice
from mato.table.cells import as_strings
from mato.table.schema import Typed
from mato.table.spelling import option_text
from mato.table.table import Table

_MOST_ROWS = 20_000
_MOST_CLASSES = 10
_BINS = 8
_LEAST_EXPLAINED = 0.05  # of the target's variance: less is not worth the reader's time
_CHANCE = 1e-5  # of a false notice, for each way of looking at a column


def set_aside_notices(
    table: Table, typed: Typed, rows: Ints, y: Array, said: Iterable[Notice]
) -> list[Notice]:
    """Of identifiers, constants and unreadable cells. `y` is the target in these rows."""
    every = slice(None, None, -(-len(y) // _MOST_ROWS))
    rows, y = rows[every], y[every]
    unreadable = {notice.column for notice in typed.notices if notice.code == "unparsed"}
    leaks, notices = {notice.column for notice in said if notice.code == "leak"}, []
    for column in typed.columns:
        name = column.name
        if name in leaks or not (column.kind in ("id", "constant") or name in unreadable):
            continue
        lost = np.ones(len(rows), bool)
        if column.kind in ("number", "date"):
            lost = np.isnan(np.asarray(typed.values[name])[rows])
        cells = as_strings(table.cells[name].gather(rows[lost])).str.strip_chars().fill_null("")
        if len(cells) >= 20 and any(_predicts(codes, y[lost]) for codes in _groupings(cells)):
            notices.append(_notice(name, column.kind))
    return notices


def _groupings(cells: pl.Series) -> Iterator[Array]:
    """Rows grouped by the whole cell, by its first letters, and by the size of its first number."""
    for part in (cells, cells.str.extract(r"^(\D{0,3})")):
        yield part.rank("dense").to_numpy()
    text = cells.str.normalize("NFKC").str.replace_all(",", "")
    numbers = text.str.extract(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)").cast(pl.Float64, strict=False)
    yield numbers.rank("min").fill_null(0).to_numpy().astype(np.int64) * _BINS // (len(cells) + 1)


def _predicts(codes: Array, y: Array) -> bool:
    """A one-way analysis of variance of the target, or of each common class against the rest."""
    from scipy.special import fdtrc

    codes = np.where(np.bincount(codes)[codes] >= 5, codes + 1, 0)  # small groups count as one
    _, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return False
    between, within = len(sizes) - 1, len(y) - len(sizes)
    for target in _targets(y):
        centred = target - target.mean()
        explained = (np.bincount(codes, centred) ** 2 / sizes).sum()
        share = float(explained / (centred @ centred + 1e-300))
        ratio = share / between / (max(1 - share, 1e-12) / within)
        if share - between / len(y) >= _LEAST_EXPLAINED and fdtrc(between, within, ratio) < _CHANCE:
            return True
    return False


def _targets(y: Array) -> list[Floats]:
    if y.dtype.kind == "f":  # ranks, so that one outlier is no pattern
        return [pl.Series(y).rank().to_numpy()]
    counts = np.bincount(y)
    common = [label for label in np.argsort(-counts)[:_MOST_CLASSES] if counts[label] >= 10]
    return [(y == label).astype(np.float64) for label in common if len(y) - counts[label] >= 10]


def _notice(name: str, kind: str) -> Notice:
    if kind == "id":
        option = option_text("--kind", f"{name}=number")
        en = (
            f"{name!r} was set aside as an identifier, yet it predicts the target. If it is a "
            f"quantity, give {option}; if part of it has a meaning, give that its own column."
        )
        ja = (
            f"「{name}」は識別子として除きましたが、目的の列と関係があります。数量であれば "
            f"{option} を指定し、一部に意味があればその部分を別の列にしてください。"
        )
    elif kind == "constant":
        en = (
            f"{name!r} was set aside as a constant, yet its spellings predict the target. "
            "If they mean different things, give each a word of its own."
        )
        ja = (
            f"「{name}」は全行で同じ値として除きましたが、表記の違いが目的の列と関係しています。"
            "意味が違うのであれば、別々の語に書き換えてください。"
        )
    else:
        option = option_text("--kind", f"{name}=category")
        en = (
            f"The unreadable cells of {name!r} were taken as blank, yet they predict the target. "
            f"Write them as its other cells are written, or give {option}."
        )
        ja = (
            f"「{name}」の読めないセルは空欄として扱いましたが、目的の列と関係があります。"
            f"他のセルと表記をそろえるか、{option} を指定してください。"
        )
    return Notice(en, ja, "set_aside", name)
