"""The pilot: a random sample of all the pieces, of bounded size, that one worker holds.

The in-memory code judges it: the columns' kinds, leaks, quantiles, and the held-out scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from msgspec import structs

from mato.core.arrays import Flags, Ints
from mato.core.errors import MatoError
from mato.core.notices import Notice, Phrase
from mato.evaluation.drift import Profile
from mato.evaluation.identity import copies
from mato.model.head import Head
from mato.stats.folds import Fold
from mato.table.reading import stack
from mato.table.schema import Column, Levels, Values
from mato.table.table import Table
from mato.workflow.distributed.cluster import Cluster, Future
from mato.workflow.distributed.parts import LEARNING, TUNING, VALIDATING, Account, Reader
from mato.workflow.distributed.pieces import Pieces, occupied, read_piece
from mato.workflow.options import TrainOptions
from mato.workflow.train.problem import Problem
from mato.workflow.train.setup import Setup, grams_for
from mato.workflow.train.target import label_notices, make_head

MOST_ROWS = 500_000
_MOST_BYTES = 1 << 26
_BYTES_A_CHARACTER = 4  # once cut into n-grams
_FEW_LABELS = 20
_FEWEST_ROWS = 50
_ZONE_ENDS = (0.2, 0.3)  # a fifth of the rows validate, and a tenth tune
_FOLDS = 3
_TOLD_OF_ALL_ROWS = ("no_label", "no_weight", "unparsed", "infinite", "rare_class")


class Drawn(NamedTuple):
    table: Table
    positions: Ints  # among all rows
    by_lot: Flags  # the others are there only so that no rare class is missed


class Draw(NamedTuple):
    pieces: list[Any]  # those that have rows
    starts: list[int]
    share: float
    drawn: Future


def draw(cluster: Cluster, pieces: Pieces, target: str | None, seed: int) -> Draw:
    rows, sizes = np.array(cluster.reduce(_measure, pieces.items)).T
    if not rows.any():
        raise MatoError(f"{pieces.name} has no rows.")
    share = min(1.0, MOST_ROWS / rows.sum(), _MOST_BYTES / max(1, sizes.sum()))
    items, starts = occupied(pieces.items, rows)
    draws = cluster.map(_draw, items, starts, shared=(share, target, seed))
    return Draw(items, starts, share, cluster.submit(_together, draws, pieces.name))


def _measure(piece: Any) -> list[tuple[int, int]]:
    cells = read_piece(piece).cells
    sizes = (
        _BYTES_A_CHARACTER * c.str.len_bytes().sum() if c.dtype == pl.String else 8 * len(c)
        for c in cells
    )
    return [(cells.height, int(sum(sizes)))]


def _draw(piece: Any, start: int, share: float, target: str | None, seed: int) -> list[Any]:
    table = read_piece(piece)
    by_lot = np.random.default_rng([seed, start]).random(len(table)) < share
    taken = by_lot.copy()
    if target is not None and (labels := table.cells[table.find(target)]).n_unique() <= _FEW_LABELS:
        taken |= (labels.is_first_distinct() | labels.is_last_distinct()).to_numpy()
    rows = np.flatnonzero(taken)
    table = table.take(rows)
    # A selection of strings would keep the whole piece's buffers alive.
    cells = pl.DataFrame.deserialize(table.cells.serialize())
    return [replace(table, cells=cells, notices=[]), start + rows, by_lot[rows]]


def _together(draws: list[list[Any]], name: str) -> Drawn:
    tables, positions, by_lot = zip(*draws, strict=True)
    table = stack(list(tables))
    table = replace(table, cells=table.cells.rechunk(), name=name)
    return Drawn(table, np.concatenate(positions), np.concatenate(by_lot))


class Findings(NamedTuple):
    """What the pilot settles for all rows."""

    reader: Reader
    head: Head  # of the pilot's rows alone
    names: list[str]  # of all columns, in order
    inputs: list[Column]
    carried: tuple[Column, ...]
    unused: dict[str, Phrase]
    notices: list[Notice]


def examine(drawn: Drawn, target: str, options: TrainOptions, share: float) -> Findings:
    setup = Setup(drawn.table, options)
    head, group = setup.examine(target).head, setup.group
    if len(setup.rows) < _FEWEST_ROWS:
        raise MatoError(f"{len(setup.rows)} rows are too few for a cluster. Leave out --scheduler.")
    _, first, pattern = np.unique(setup.hashes, return_index=True, return_inverse=True)
    copy_of = copies(setup.values, setup.hashes)
    reader = replace(
        reader_for(setup.columns, setup.values, share, options.seed),
        target=setup.target,
        has_classes=bool(head.labels),
        weight=options.weight and drawn.table.find(options.weight),
        group=group,
        commonplace=np.unique(setup.hashes[copy_of != copy_of[first][pattern]]),
    )
    lots = reader.parse(drawn.table.take(drawn.by_lot), drawn.positions[drawn.by_lot])[0].lots
    recounted = (*_TOLD_OF_ALL_ROWS, "positive_unsettled")
    return Findings(
        replace(reader, cuts=_cuts(lots, group)),
        head,
        drawn.table.cells.columns,
        setup.inputs,
        setup.carried,
        setup.unused,
        [notice for notice in setup.notices if notice.code not in recounted],
    )


def reader_for(
    columns: Sequence[Column], values: dict[str, Values], share: float, seed: int
) -> Reader:
    texts = {name: each for name, each in values.items() if isinstance(each, pl.Series)}
    grams = {name: grams_for(each, share) for name, each in texts.items()}
    profiles = (Profile.of(name, each) for name, each in values.items())
    unseen = [structs.replace(profile, seen=profile.seen[:0]) for profile in profiles]
    return Reader(tuple(columns), grams, unseen, seed)


def _cuts(lots: Ints, group: str | None) -> tuple[int, int]:
    """Where the zones end, such that each gets some rows however few the groups."""
    distinct, counts = np.unique(lots, return_counts=True)
    if len(distinct) < 5:
        what = "distinct rows" if group is None else f"values of {group!r}"
        raise MatoError(f"On a cluster, validation needs 5 or more {what}, not {len(distinct)}.")
    ends = np.searchsorted(counts.cumsum(), np.multiply(_ZONE_ENDS, len(lots)))
    first = int(np.clip(ends[0], 2, len(distinct) - 2))
    return int(distinct[first]), int(distinct[np.clip(ends[1], first + 1, len(distinct) - 1)])


def whole_head(
    found: Findings, account: Account, options: TrainOptions
) -> tuple[Head, list[Notice]]:
    """The head of all rows, from a few stand-in rows that have the same classes and weights."""
    column = found.head.target
    if not found.head.labels:
        least, greatest, total = account.numbers
        head, _ = make_head(column, np.linspace(least, greatest, 5), np.ones(5), options)
        return structs.replace(head, baseline=np.array([total / account.weight])), []
    spelling = {key: typed for (key, typed), _ in reversed(account.labels.most_common())}
    keys = sorted(spelling)
    rows = np.zeros(len(keys), np.int64)
    for (key, _), count in account.labels.items():
        rows[keys.index(key)] += count
    rows = rows.clip(max=_FEWEST_ROWS)
    codes = np.repeat(np.arange(len(keys), dtype=np.int32), rows)
    weights = (np.array([account.amounts[key] for key in keys]) / rows)[codes]
    head, y = make_head(column, Levels(codes, keys, [spelling[k] for k in keys]), weights, options)
    return structs.replace(head, label_type=found.head.label_type), list(label_notices(head, y))


@dataclass(frozen=True)
class Pilot:
    problem: Problem  # its folds share one model, and differ only in who calibrates whom
    values: dict[str, Values]
    zones: Ints

    def rows(self, zone: int | None) -> Ints:
        return np.flatnonzero((self.zones == zone) | (zone is None))


def pose(drawn: Drawn, reader: Reader, head: Head, unit: float, options: TrainOptions) -> Pilot:
    """`unit` is the mean weight of all rows."""
    part, values, _ = reader.parse(drawn.table.take(drawn.by_lot), drawn.positions[drawn.by_lot])
    clusters = np.unique(part.lots, return_inverse=True)[1]
    train = np.flatnonzero(part.zones != VALIDATING)
    tune = np.flatnonzero(part.zones[train] == TUNING)
    held_out = [(part.zones == VALIDATING) & (clusters % _FOLDS == k) for k in range(_FOLDS)]
    problem = Problem(
        reader.columns,
        part.data,
        head,
        part.y(head),
        None if reader.weight is None else part.weights / unit,
        clusters,
        [Fold(train, np.flatnonzero(valid), tune) for valid in held_out if valid.any()],
        options.seed,
        options.pca,
        None if options.base_rate is None else head.rates_for(options.base_rate),
    )
    if np.ptp(problem.y[part.zones == LEARNING]) == 0:
        raise MatoError(
            f"{head.target.name!r} hardly varies: it has one value in all of a sample of "
            f"{np.count_nonzero(part.zones == LEARNING):,} rows. Train on all the rare rows and "
            "some of the others, with --base-rate."
        )
    return Pilot(problem, values, part.zones)


def sampling_notices(share: float, rows: int) -> list[Notice]:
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
