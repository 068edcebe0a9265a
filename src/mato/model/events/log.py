"""Read an event log, and say what was done with its awkward rows."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from mato.core.errors import MatoError
from mato.core.notices import Notice, Noticeboard
from mato.features.events.days import as_months, by_day, is_idle
from mato.features.events.period import as_date
from mato.features.events.recipe import Layout, LogRecipe
from mato.model.events.extent import Extent
from mato.model.events.ids import respelt, row_counts, shared
from mato.model.events.snapshot import Snapshot
from mato.model.events.source import Source
from mato.model.joining import identifiers
from mato.table.cells import as_strings, spread
from mato.table.display import displayed
from mato.table.schema import Column, Levels
from mato.table.spelling import BLANKS, counted, fold
from mato.table.table import Table
from mato.table.values import parse

_PLAIN_ID = r"^[0-9A-Za-z_-]+$"
_MONTH = r"^((?:19|20)[0-9]{2})(0[1-9]|1[0-2])(?:\.0)?$"
_UNIX = r"^(1[0-9][0-9]{8})(?:[0-9]{3})?(?:\.[0-9]+)?$"  # from 2001 to 2033
_STAMP = r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])[ T]?([0-2][0-9])([0-5][0-9])([0-5][0-9])?$"


class Usable(NamedTuple):
    """The rows of a piece that have an id, and a time before the end."""

    table: Table
    rows: pl.DataFrame
    counts: Counter[str]
    notices: list[Notice]


def with_readable_times(table: Table, name: str) -> Table:
    """202404 as a month, 20240401093000 as a time, and Unix seconds or milliseconds as times in
    UTC. Only a column that is known to hold times can be read so: elsewhere these are numbers."""
    cells = table.cells[table.find(name)]
    sample = as_strings(spread(cells))
    if not sample.str.contains(f"{_MONTH}|{_UNIX}|{_STAMP}").any():
        return table
    text = pl.lit(as_strings(cells))
    unix = text.str.extract(_UNIX, 1).cast(pl.Int64)
    moment = pl.from_epoch(unix, "s").dt.to_string("%Y-%m-%d %H:%M:%S")
    spelt = text.str.replace(_MONTH, "${1}-${2}").str.replace(
        _STAMP, "${1}-${2}-${3} ${4}:${5}:${6}"
    )
    readable = pl.coalesce(moment, spelt.str.strip_suffix(":")).alias(cells.name)
    return replace(table, cells=table.cells.with_columns(readable))


def usable(
    table: Table, id: str, no_ids: Sequence[str], time: Column, before: int | None
) -> Usable:
    typed = parse(with_readable_times(table, time.name), [time])
    times = np.asarray(typed.values[time.name])
    counts = Counter(no_time=int(np.isnan(times).sum()))
    is_early = times < (np.inf if before is None else before)
    table = table if is_early.all() else table.take(is_early)
    cells = displayed(table, table.find(id))
    ids = as_strings(cells).clone()
    if len(odd := (~ids.str.contains(_PLAIN_ID)).arg_true()):  # the rest need no tidying
        ids = ids.scatter(odd, identifiers(table.take(odd), id))
    blanks = [*BLANKS, *map(fold, no_ids)]
    has_id = (~ids.str.to_lowercase().is_in(blanks)).fill_null(False).to_numpy()
    counts["no_id"] = int((~has_id).sum())
    rows = pl.DataFrame({"id": ids, "typed": cells, "time": times[is_early]}).filter(has_id)
    table = table if has_id.all() else table.take(has_id)
    return Usable(table, rows, counts, [*table.notices, *typed.notices])


def _parse(table: Table, layout: Layout, before: int | None) -> tuple[pl.DataFrame, object]:
    table, rows, counts, notices = usable(table, layout.id, layout.no_ids, layout.time, before)
    typed = parse(table, [*layout.numbers, *(c.column for c in layout.categories if c.is_few)])
    for j, column in enumerate(layout.numbers):
        numbers = pl.Series(f"number_{j}", np.asarray(typed.values[column.name]), nan_to_null=True)
        rows = rows.with_columns(numbers)
    for j, category in enumerate(layout.categories):
        name = category.column.name
        if isinstance(levels := typed.values.get(name), Levels):
            keys = pl.Series([*levels.keys, None], dtype=pl.String).gather(levels.codes)
        else:
            text = pl.lit(as_strings(table.cells[table.find(name)]))
            keys = pl.select(pl.when(text != "").then(text.hash())).to_series()
        rows = rows.with_columns(keys.alias(f"level_{j}"))
    cells = table.cells.with_columns(as_strings(c) for c in table.cells if c.dtype == pl.Object)
    files = pl.Series(list(map(str, table.part_names or [table.name]))).hash()
    parts = np.zeros(len(table), np.int32) if table.row_parts is None else table.row_parts
    rows = rows.with_columns(hash=cells.hash_rows(), file=files.gather(parts))
    return rows, (counts, notices + typed.notices)


def _tally(days: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """For each date."""
    names = ["first", "events", "rows", "repeated", "overlapping", *["refunds"] * layout.has_amount]
    size = pl.col("sum_0").abs() if layout.has_amount else pl.col("rows")
    return days.group_by("day").agg(
        pl.col(names).cast(pl.Int64).sum(),
        idle=is_idle(layout).cast(pl.Int64).sum(),
        size=size.cast(pl.Float64).sum(),
    )


def _on_months[Result](
    days: pl.DataFrame, task: Callable[[pl.DataFrame], Result], layout: Layout
) -> Result:
    return task(as_months(days, layout))


class Log:
    """The days of every entity. Rows from the day `before` on are dropped as they are read."""

    def __init__(
        self, source: Source, layout: Layout, before: int | None, is_monthly: bool | None = None
    ) -> None:
        self.source, self.layout = source, layout
        self._board, self.counts = Noticeboard(), Counter[str]()
        parsing = partial(_parse, layout=layout, before=before)
        for counts, notices in source.load(parsing, partial(by_day, layout=layout)):
            self.counts += counts
            self._board.add(notices)
        dates = pl.concat(source.map(partial(_tally, layout=layout))).group_by("day").sum()
        if dates.is_empty():
            raise no_events(source.name, layout.id, layout.time.name, before)
        self.counts.update(dates.drop("day", "size").sum().row(0, named=True))
        self.extent = Extent(dates.sort("day"), is_monthly, source.name)

    def map[Result](self, task: Callable[[pl.DataFrame], Result]) -> list[Result]:
        """The task's result for each part's days."""
        if self.extent.is_monthly:
            return self.source.map(partial(_on_months, task=task, layout=self.layout))
        return self.source.map(task)

    def snapshot(self, recipe: LogRecipe, cutoff: int, outcomes: bool) -> Snapshot:
        making = partial(Snapshot.of, recipe=recipe, cutoff=cutoff, outcomes=outcomes)
        return Snapshot.joined(self.map(making))

    @cached_property
    def entities(self) -> pl.DataFrame:
        """Each one's `id` and number of `rows`."""
        return pl.concat(self.source.map(row_counts))

    @cached_property
    def omissions(self) -> list[Notice]:
        """What could not be read or was left out, which every command says."""
        found = self._board.told()
        for code, name in (("no_id", self.layout.id), ("no_time", self.layout.time.name)):
            if count := self.counts[code]:
                en = f"Left out: {counted(count, 'row')} of the log with no {name!r}."
                found.append(Notice(en, f"「{name}」のない {count:,} 行を除きました。", code, name))
        return [*found, *respelt(self.entities["id"], self.layout.id), *self._repeats()]

    def _repeats(self) -> Iterator[Notice]:
        if count := self.counts["overlapping"]:
            yield Notice(
                f"The log's files overlap. Left out: {counted(count, 'row')} that another of them "
                "has too.",
                f"ログのファイル間で重複している {count:,} 行を除きました。",
                "overlapping_files",
            )
        if not (count := self.counts["repeated"]):
            return
        en = f"The log has {counted(count, 'duplicate row')}. "
        ja = f"ログに重複した行が {count:,} 行あります。"
        if self.layout.has_row_id:
            en += "They repeat a record's own number too, so each counts once."
            ja += "行ごとの番号まで同じなので、1 回だけ数えます。"
        else:
            en += (
                "The same thing may be bought twice, so they stay in sums, but add no event. "
                "If exports overlap, remove them."
            )
            ja += (
                "同じものを 2 つ買った可能性があるため合計には含めますが、回数には数えません。"
                "出力期間の重なりが原因であれば取り除いてください。"
            )
        yield Notice(en, ja, "duplicate_rows")

    def assumptions(self) -> Iterator[Notice]:
        """How the rows were understood, which training says."""
        counts, layout, noun = self.counts, self.layout, self.layout.noun
        yield from shared(self.entities, layout.id)
        repeats = 0 if layout.has_row_id else counts["repeated"]
        if counts["rows"] - repeats > counts["events"]:
            rows, events, id, time = counts["rows"], counts["events"], layout.id, layout.time.name
            yield Notice(
                f"Rows with the same {id!r} and {time!r} are taken as the line items of one "
                f"{noun.en}: {counted(rows, 'row')} make {counted(events, noun.en)}.",
                f"「{id}」と「{time}」が同じ行は 1 回の{noun.ja}の明細として扱います"
                f"（{rows:,} 行で {events:,} 回）。",
                "line_items",
            )
        if 0 < (count := counts["refunds"]) < counts["rows"] / 2:  # or else they are debits
            name = layout.numbers[0].name
            yield Notice(
                f"{name!r} is negative in {counted(count, 'row')}. These are taken as refunds: "
                "they are subtracted from sums, and count as activity like any other row.",
                f"「{name}」が負の {count:,} 行は返金として合計から差し引きます。"
                "ほかの行と同じく、活動があったものとして数えます。",
                "refunds",
                name,
            )
        if self.extent.is_monthly:
            en = "The log holds monthly totals, so cut-offs and windows are whole months."
            ja = "ログは月ごとの集計なので、基準日と期間は月単位にします。"
            if idle := counts["idle"]:
                en += f" A total of 0 or a blank, as in {counted(idle, 'row')}, is no activity."
                ja += f"値が 0 か空欄の {idle:,} 行は、活動なしとして扱います。"
            yield Notice(en, ja, "monthly_totals")


def no_events(name: str, id: str, time: str, before: int | None) -> MatoError:
    if before is None:
        return MatoError(t"{name} has no row with a {id!r} and a {time!r}.")
    return MatoError(t"{name} has no row with a {id!r} and a {time!r} before {as_date(before)}.")
