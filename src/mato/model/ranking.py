"""Whom to approach first, among those who are eligible."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from mato.core.arrays import Flags, Floats, Ints
from mato.core.errors import MatoError
from mato.core.messages import STOP, message
from mato.core.notices import Language, Notice
from mato.model.fitted import Fitted
from mato.model.head import Head
from mato.model.joining import Index, RowCount, identifiers
from mato.model.listing import Listing, beside
from mato.model.options import RankOptions
from mato.model.scoring import Scoring
from mato.table.filtering import RowFilter
from mato.table.limits import SHEET_ROWS
from mato.table.spelling import counted
from mato.table.table import Table
from mato.table.writing import checked_for_length


def ranked_class(head: Head, label: Any) -> int:
    if label is not None:
        return head.class_of(label, "--class")
    if head.labels and (head.positive is None or not head.positive_is_settled):
        raise MatoError(
            message(
                t"Rank for which {head.target.name!r}? Pass --class with one of {head.listed} "
                t"(in Python, label=)"
            )
            + (message(", or train with --positive.") if head.task == "binary" else STOP)
        )
    return head.positive or 0


def rank(
    fitted: Fitted,
    tables: Iterator[Table],
    options: RankOptions,
    lang: Language,
    output: str | Path | None = None,
) -> Listing:
    """Only the best rows so far are held, and only those that get among them need reasons."""
    head, chosen = fitted.head, ranked_class(fitted.head, options.label)
    scoring, filters = Scoring(fitted), _Eligibility(fitted, options)
    held: list[pl.DataFrame] = []
    bar, eligible_rows, eligible_score = -np.inf, 0, 0.0
    tables = filters.excluded.read_ahead(tables) if filters.excluded else tables
    screened: Iterator[tuple[Table, Flags]] = ((t, filters.eligible(t)) for t in tables)
    if options.top is None or options.top >= SHEET_ROWS:
        screened = checked_for_length(output, screened, lambda pair: int(pair[1].sum()))
    for table, eligible in screened:
        batch = scoring.batch(table)
        scores = (
            head.probabilities(batch.margins)[:, chosen]
            if head.labels
            else head.numbers(batch.margins)
        )
        eligible_rows += int(eligible.sum())
        eligible_score += scores[eligible].sum()
        rows = _best(scores, np.flatnonzero(eligible & (scores > bar)), options.top)
        places = pl.DataFrame({"rank": rows, "score": scores[rows]})
        reasons = batch.reasons(rows, np.full(len(rows), chosen, np.int32), lang)
        frame, renamed = beside(table.take(rows), places, reasons)
        held.append(frame)
        if options.top:
            held = [_ordered(held).head(options.top)]
            bar = held[0]["score"][-1] if held[0].height == options.top else bar
    frame = _ordered(held)
    rows, scores = frame["rank"].to_numpy(), frame["score"].to_numpy()
    notices = scoring.notices() + renamed + filters.notices()
    facts: dict[str, Any] = {"task": head.task, "top": options.top, "eligible": eligible_rows}
    if head.labels and len(rows):
        facts |= {"positive": head.labels[chosen], "expected_hits": float(scores.sum())}
        notices.append(_expectation(head, chosen, scores, eligible_score / eligible_rows))
    frame = frame.with_columns(rank=np.arange(1, len(rows) + 1))
    inputs = filters.excluded.table.paths if filters.excluded else ()
    return Listing(frame, table, rows, fitted.known_columns, notices, None, inputs, facts)


def _ordered(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """The highest scores first. Ties keep the file's order."""
    joined = pl.concat(frames, how="vertical_relaxed")
    return joined.sort("score", descending=True, maintain_order=True)


def _best(scores: Floats, rows: Ints, top: int | None) -> Ints:
    if top is None or top >= len(rows):
        return rows
    rows = rows[scores[rows] >= np.partition(scores[rows], -top)[-top]]
    return rows[np.argsort(-scores[rows], kind="stable")[:top]]


class _Eligibility:
    """Applies --where and --exclude, and counts what they leave out."""

    def __init__(self, fitted: Fitted, options: RankOptions) -> None:
        where, exclude = options.where, options.exclude
        self.where = None if where is None else RowFilter(where, fitted.known_columns)
        self.excluded = None if exclude is None else Index(exclude, options.on, "--exclude")
        self.removed, self.repeats, self.nameless = RowCount(), RowCount(), 0

    def eligible(self, table: Table) -> Flags:
        eligible = np.ones(len(table), bool) if self.where is None else self.where(table)
        if self.excluded is None:
            return eligible
        ids = identifiers(table, self.excluded.on)
        found = self.excluded.find(ids, even_if_ambiguous=True)
        self.excluded.meet(found)
        self.removed.add(ids, eligible & (found >= 0))
        self.repeats.add(ids, (~ids.is_first_distinct() & ids.is_not_null()).to_numpy())
        self.nameless += ids.filter(eligible).null_count()
        return eligible & (found < 0)

    def notices(self) -> list[Notice]:
        notices = self.where.finish() if self.where else []
        if self.excluded is not None:
            on = self.excluded.on
            notices += self.removed.notice(
                "left out by --exclude", "--exclude により除きました", "excluded", on
            )
            notices += self.excluded.notices() + self.repeats.notice(
                f"repeated a {on!r}, and each is ranked",
                f"「{on}」に重複があり、それぞれに順位をつけます",
                "repeated_id",
                on,
            )
            if self.nameless:
                en = f"--exclude cannot check {counted(self.nameless, 'row')} with no {on!r}."
                ja = f"「{on}」が空欄の {self.nameless:,} 行は、--exclude で照合できません。"
                notices.append(Notice(en, ja, "blank_id", on))
        return notices


def _expectation(head: Head, chosen: int, scores: Floats, at_random: float) -> Notice:
    hits, count = scores.sum(), len(scores)
    name, label, random = head.target.name, head.labels[chosen], count * at_random
    return Notice(
        f"The score is the probability that {name!r} is {label!r}. "
        f"Expect about {counted(round(float(hits)), 'hit')} "
        f"among these {count:,} rows; as many random picks would hold about {random:,.0f}.",
        f"スコアは「{name}」が「{label}」である確率です。"
        f"この {count:,} 件での的中は約 {hits:,.0f} 件の"
        f"見込みです（無作為に選ぶと約 {random:,.0f} 件）。",
        "expected_hits",
    )
