"""Did it work? Score new labelled rows, beside training's estimate and perhaps a rival model."""

from pathlib import Path

import numpy as np
from msgspec.structs import replace

from mato.core.arrays import Array, Floats, Ints
from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.evaluation import scores
from mato.evaluation.assessment import assess
from mato.evaluation.scores import Outcomes
from mato.evaluation.summary import Assessment, Checkup, Comparison
from mato.model.fitted import Fitted
from mato.model.head import Head, reweighted
from mato.model.options import EvaluateOptions
from mato.model.scoring import TRAINING_ROWS, Scoring
from mato.model.truth import join_truth, read_truth, row_weights
from mato.table.table import Table


def check_up(
    fitted: Fitted, table: Table, options: EvaluateOptions, rival: tuple[str, Fitted] | None
) -> tuple[Checkup, tuple[Path, ...]]:
    """The findings, and the files that were read."""
    head, scoring = fitted.head, Scoring(fitted, table)
    if options.top is not None and head.task != "binary":
        raise MatoError(
            "--top counts hits of the positive class, so it needs a model of two classes."
        )
    if options.outcomes is None:
        if table.lookup(head.target.name) is None:
            raise MatoError(
                f"{table.name} has no column {head.target.name!r}.{table.hint(head.target.name)} "
                "If the labels are in another file, pass --outcomes FILE --on ID."
            )
        truth, source = read_truth(head, table), table
    else:
        truth, source = join_truth(head, table, options.outcomes, options.on)
    weights = np.ones(len(table)) if options.weight is None else row_weights(table, options.weight)
    rows = np.flatnonzero(truth.known & (weights > 0))
    if not len(rows):
        raise MatoError(f"No row of {table.name} has both a label and a weight.")
    y, weights, notices = truth.y[rows], weights[rows], scoring.notices() + truth.notices
    rates = None if options.base_rate is None else head.rates_for(options.base_rate)
    if rates is not None:
        weights = reweighted(y, weights, rates)
    ours = _outcomes(head, scoring.margins[rows], y, weights, rates)
    nothing = np.tile(head.margins_of(head.baseline), (len(rows), 1))
    found = assess(
        ours,
        _outcomes(head, nothing, y, weights, rates),
        np.arange(len(rows)),
        target=head.target.name,
        labels=head.labels,
        threshold=None if head.positive is None else head.threshold,
        rate_was_given=rates is not None,
        top=options.top,
    )
    comparison = None
    if rival is not None:
        comparison, more = _compare(head, ours, rival, table, rows, rates, found)
        notices += more
    before = fitted.summary.assessment
    checkup = Checkup(table.name, _with_estimate(found, before), before, comparison, tuple(notices))
    return checkup, (*table.paths, *source.paths)


def _outcomes(
    head: Head, margins: Floats, y: Array, weights: Floats, rates: Floats | None
) -> Outcomes:
    if rates is not None:
        margins = margins + head.margins_of(rates) - head.margins_of(head.baseline)
    return head.outcomes(margins, y, weights)


def _with_estimate(found: Assessment, before: Assessment) -> Assessment:
    """Add the hits that validation found in a list that was this share of its rows."""
    if found.top is None or before.cuts is None:
        return found
    taken = np.append(0, before.cuts.hits + before.cuts.false_alarms)
    size = taken[-1] * found.top.k / found.rows
    precision = np.interp(size, taken, np.append(0, before.cuts.hits)) / size
    return replace(found, top=replace(found.top, estimated_hits=float(precision * found.top.k)))


def _compare(
    head: Head,
    ours: Outcomes,
    rival: tuple[str, Fitted],
    table: Table,
    rows: Ints,
    rates: Floats | None,
    found: Assessment,
) -> tuple[Comparison, list[Notice]]:
    name, other = rival
    if other.head.keys != head.keys:
        raise MatoError(
            f"--against {name}: it predicts {other.head.listed or 'a number'}, and this model "
            f"{head.listed or 'a number'}, so they cannot be compared."
        )
    scoring, its_head = Scoring(other, table), other.head
    if its_head.positive != head.positive:
        its_head = replace(its_head, positive=head.positive, threshold=1 - its_head.threshold)
    theirs = _outcomes(its_head, scoring.margins[rows], ours.y, ours.weights, rates)
    share = found.top.k / found.rows if found.top else 0.1
    mine, its = scores.resample([ours, theirs], np.arange(len(rows)), share)
    notices = [
        Notice(f"{name}: {each.en}", f"{name}: {each.ja}", each.code)
        for each in scoring.notices()
        if each is TRAINING_ROWS
    ]
    values = {measure: value for measure, (value, _) in its.items()}
    return Comparison(name, values, scores.differences(mine, its)), notices
