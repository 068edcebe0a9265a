"""Did it work? Score new labelled rows, beside training's estimate and perhaps a rival model."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from mato.core.arrays import Array, Floats
from mato.core.errors import MatoError
from mato.core.notices import Notice, Noticeboard
from mato.evaluation import scores
from mato.evaluation.assessment import assess
from mato.evaluation.scores import Outcomes
from mato.evaluation.summary import Assessment, Checkup, Comparison
from mato.model.evidence import Evidence
from mato.model.fitted import Fitted
from mato.model.head import Head, reweighted
from mato.model.options import EvaluateOptions
from mato.model.scoring import TRAINING_ROWS, Scoring
from mato.model.shortlist import Shortlist
from mato.model.truth import LateTruth, Truth, read_truth, row_weights
from mato.table.table import Table


def check_up(
    fitted: Fitted,
    tables: Iterator[Table],
    options: EvaluateOptions,
    rival: tuple[str, Fitted] | None,
) -> tuple[Checkup, tuple[Path, ...]]:
    """The findings, and the files that were read."""
    head = fitted.head
    if options.top is not None and head.task != "binary":
        raise MatoError(
            "--top counts hits of the positive class, so it needs a model of two classes."
        )
    rates = None if options.base_rate is None else head.rates_for(options.base_rate)
    scorings = [Scoring(fitted), *([Scoring(_comparable(head, *rival))] if rival else [])]
    late = None if options.outcomes is None else LateTruth(head, options.outcomes, options.on)
    evidence, shortlist, board = Evidence(head, options.top), Shortlist(options.top), Noticeboard()
    for table in tables:
        truth = late.of(table) if late else _own_truth(head, table)
        weights = (
            np.ones(len(table)) if options.weight is None else row_weights(table, options.weight)
        )
        margins = np.stack([scoring.batch(table).margins for scoring in scorings], axis=1)
        rows = truth.known & (weights > 0)
        evidence.add(margins[rows], truth.y[rows], weights[rows])
        if head.positive is not None:
            shortlist.add(head.chances(margins[:, 0])[:, head.positive], rows)
        board.add(truth.notices)
    if not evidence.rows:
        nothing = f"No row of {table.name} has a value for {head.target.name!r} to check against."
        raise MatoError(late.mismatch() if late else nothing)
    notices = (
        scorings[0].notices() + board.told() + (late.notices() if late else []) + evidence.notices()
    )
    margins, y, weights = evidence.kept()
    weights = weights if rates is None else reweighted(y, weights, rates)
    ours = _outcomes(head, margins[:, 0], y, weights, rates)
    baseline = np.tile(head.margins_of(head.baseline), (len(y), 1))
    found = assess(
        ours,
        _outcomes(head, baseline, y, weights, rates),
        np.arange(len(y)),
        target=head.target.name,
        labels=head.labels,
        threshold=None if head.positive is None else head.threshold,
        rate_was_given=rates is not None,
        top=shortlist.answered or options.top,
        rows=evidence.rows,
    )
    comparison = None
    if rival:
        theirs = _outcomes(scorings[1].fitted.head, margins[:, 1], y, weights, rates)
        comparison = _compare(rival[0], ours, theirs, found)
        if TRAINING_ROWS in scorings[1].notices():
            en, ja = (f"{rival[0]}: {text}" for text in (TRAINING_ROWS.en, TRAINING_ROWS.ja))
            notices.append(Notice(en, ja, TRAINING_ROWS.code))
    before = fitted.summary.assessment
    found, more = shortlist.placed(found, before)
    checkup = Checkup(table.name, found, before, comparison, tuple(notices + more))
    return checkup, (*table.paths, *(late.index.table.paths if late else ()))


def _own_truth(head: Head, table: Table) -> Truth:
    if table.lookup(head.target.name) is None:
        raise MatoError(
            f"{table.name} has no column {head.target.name!r}.{table.hint(head.target.name)} "
            "If the labels are in another file, pass --outcomes FILE --on ID."
        )
    return read_truth(head, table)


def _outcomes(
    head: Head, margins: Floats, y: Array, weights: Floats, rates: Floats | None
) -> Outcomes:
    if rates is not None:
        margins = margins + head.margins_of(rates) - head.margins_of(head.baseline)
    return head.outcomes(margins, y, weights)


def _comparable(head: Head, name: str, other: Fitted) -> Fitted:
    """The other model, speaking of the same positive class."""
    if other.head.keys != head.keys:
        raise MatoError(
            f"--against {name}: it predicts {other.head.listed or 'a number'}, and this model "
            f"{head.listed or 'a number'}, so they cannot be compared."
        )
    if other.head.positive == head.positive:
        return other
    turned = replace(other.head, positive=head.positive, threshold=1 - other.head.threshold)
    return replace(other, head=turned)


def _compare(name: str, ours: Outcomes, theirs: Outcomes, found: Assessment) -> Comparison:
    share = found.top.k / found.rows if found.top else 0.1
    mine, its = scores.resample([ours, theirs], np.arange(len(ours.y)), share)
    values = {measure: value for measure, (value, _) in its.items()}
    return Comparison(name, values, scores.differences(mine, its))
