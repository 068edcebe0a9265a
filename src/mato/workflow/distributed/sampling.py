"""A random sample of all the pieces, of bounded size, that the in-memory code can judge."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mato.core.arrays import Flags, Ints
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.table.reading import stack
from mato.table.table import Table
from mato.workflow.distributed.cluster import Cluster
from mato.workflow.distributed.pieces import Pieces, occupied, read_piece

MOST_ROWS = 500_000
_MOST_BYTES = 1 << 26
_BYTES_A_CHARACTER = 4  # once cut into n-grams
_FEW_LABELS = 20


class Draw(NamedTuple):
    pieces: list[Any]  # those that have rows
    starts: list[int]
    share: float
    table: Table
    positions: Ints  # of its rows, among all rows
    is_random: Flags  # the others are there only so that no rare class is missed


def draw(cluster: Cluster, pieces: Pieces, target: str | None, seed: int) -> Draw:
    rows, sizes = np.array(cluster.reduce(_measure, pieces.items)).T
    if not rows.any():
        raise MatoError(t"{pieces.name} has no rows.")
    share = min(1.0, MOST_ROWS / rows.sum(), _MOST_BYTES / max(1, sizes.sum()))
    items, starts = occupied(pieces.items, rows)
    draws = cluster.map(_draw, items, starts, shared=(share, target, seed))
    return Draw(items, starts, share, *cluster.run(_together, draws, pieces.name))


def _measure(piece: Any) -> list[tuple[int, int]]:
    cells = read_piece(piece).cells
    sizes = (
        _BYTES_A_CHARACTER * c.str.len_bytes().sum() if c.dtype == pl.String else 8 * len(c)
        for c in cells
    )
    return [(cells.height, int(sum(sizes)))]


def _draw(piece: Any, start: int, share: float, target: str | None, seed: int) -> list[Any]:
    table = read_piece(piece)
    is_random = np.random.default_rng([seed, start]).random(len(table)) < share
    taken = is_random.copy()
    if target is not None and (labels := table.cells[table.find(target)]).n_unique() <= _FEW_LABELS:
        taken |= (labels.is_first_distinct() | labels.is_last_distinct()).to_numpy()
    rows = np.flatnonzero(taken)
    table = table.take(rows)
    # A selection of strings would keep the whole piece's buffers alive.
    cells = pl.DataFrame.deserialize(table.cells.serialize())
    return [replace(table, cells=cells, notices=[]), start + rows, is_random[rows]]


def _together(draws: list[list[Any]], name: str) -> tuple[Table, Ints, Flags]:
    tables, positions, is_random = zip(*draws, strict=True)
    table = stack(list(tables))
    table = replace(table, cells=table.cells.rechunk(), name=name)
    return table, np.concatenate(positions), np.concatenate(is_random)


def notices(share: float, rows: int) -> list[Notice]:
    if share == 1:
        return []
    count = int(float(f"{share * rows:.2g}"))
    notice = Notice(
        f"Medians and quantiles are approximate: they, the columns' kinds and the checks on them "
        f"come from a random sample of about {count:,} rows. Means, scales, levels and words come "
        "from all rows.",
        f"中央値と分位点は近似値です。列の種類の判定や点検とともに、無作為に選んだ約 {count:,} "
        "行から求めました。平均・尺度・カテゴリ・語彙は全行から求めています。",
        "sampled",
    )
    return [notice]
