"""Whom to approach first, among those who are eligible."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from mato.core.arrays import Flags, Floats, Ints
from mato.core.errors import MatoError
from mato.core.notices import Language, Notice
from mato.model import joining
from mato.model.fitted import Fitted
from mato.model.head import Head
from mato.model.listing import Listing, beside
from mato.model.options import RankOptions
from mato.model.scoring import Scoring
from mato.table.filtering import rows_where
from mato.table.table import Table


def ranked_class(head: Head, label: Any) -> int:
    if label is not None:
        return head.class_of(label, "--class")
    if head.labels and (head.positive is None or not head.positive_is_settled):
        raise MatoError(
            f"Rank for which {head.target.name!r}? Pass --class with one of {head.listed} "
            "(in Python, label=)"
            + (", or train with --positive." if head.task == "binary" else ".")
        )
    return head.positive or 0


def rank(fitted: Fitted, table: Table, options: RankOptions, lang: Language) -> Listing:
    head, chosen = fitted.head, ranked_class(fitted.head, options.label)
    scoring = Scoring(fitted, table)
    eligible, notices, inputs = _eligible(fitted, table, options)
    scores = (
        head.chances(scoring.margins)[:, chosen] if head.labels else head.numbers(scoring.margins)
    )
    rows = _best(scores, np.flatnonzero(eligible), options.top)
    places = pl.DataFrame({"rank": np.arange(1, len(rows) + 1), "score": scores[rows]})
    reasons = scoring.reasons(rows, np.full(len(rows), chosen, np.int32), lang)
    frame, renamed = beside(table.take(rows), places, reasons)
    facts: dict[str, Any] = {"task": head.task, "top": options.top, "eligible": int(eligible.sum())}
    if head.labels and len(rows):
        facts |= {"positive": head.labels[chosen], "expected_hits": float(scores[rows].sum())}
        notices.append(_expectation(head, chosen, scores[rows], scores[eligible].mean()))
    notices = scoring.notices() + renamed + notices
    return Listing(frame, table, rows, fitted.known_columns, notices, None, inputs, facts)


def _best(scores: Floats, rows: Ints, top: int | None) -> Ints:
    """The highest scores first. Ties keep the file's order."""
    if top is not None and top < len(rows):
        rows = rows[scores[rows] >= np.partition(scores[rows], -top)[-top]]
    return rows[np.argsort(-scores[rows], kind="stable")[:top]]


def _eligible(
    fitted: Fitted, table: Table, options: RankOptions
) -> tuple[Flags, list[Notice], tuple[Path, ...]]:
    eligible, notices = np.ones(len(table), bool), []
    if options.where is not None:
        eligible, undecided = rows_where(table, options.where, fitted.known_columns)
        count = len(table) - int(eligible.sum())
        en, ja = (f" ({undecided:,} for a blank)", f"（うち {undecided:,} 行は空欄のため）")
        notices.append(
            Notice(
                f"--where leaves out {count:,} of {len(table):,} rows{en * bool(undecided)}.",
                f"--where により {len(table):,} 行中 "
                f"{count:,} 行を除きました{ja * bool(undecided)}。",
                "filtered",
            )
        )
    if options.exclude is None:
        return eligible, notices, ()
    found = joining.match(table, options.exclude, options.on, "--exclude")
    count = int((eligible & found.ours_found).sum())
    notices.append(
        Notice(
            f"--exclude leaves out {count:,} rows.",
            f"--exclude により {count:,} 行を除きました。",
            "excluded",
            found.on,
        )
    )
    notices += found.other.notices + found.strangers()
    notices += joining.repeated_notice(found, found.theirs, found.other.name, "", "")
    notices += joining.repeated_notice(
        found, found.ours, table.name, "Each is ranked.", "それぞれ順位をつけます。"
    )
    return eligible & ~found.ours_found, notices, found.other.paths


def _expectation(head: Head, chosen: int, scores: Floats, at_random: float) -> Notice:
    hits, count = scores.sum(), len(scores)
    name, label, random = head.target.name, head.labels[chosen], count * at_random
    return Notice(
        f"The score is the probability that {name!r} is {label!r}. Expect about {hits:,.0f} hits "
        f"among these {count:,} rows; as many random picks would hold about {random:,.0f}.",
        f"スコアは「{name}」が「{label}」である確率です。"
        f"この {count:,} 件での的中は約 {hits:,.0f} 件の"
        f"見込みです（無作為に選ぶと約 {random:,.0f} 件）。",
        "expected_hits",
    )
