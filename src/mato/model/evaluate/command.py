"""Did it work? Score new labelled rows, beside training's estimate and perhaps another model."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from mato.core.arrays import Array, Flags, Floats, Ints
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.core.notices import Notice, Noticeboard
from mato.evaluation import scores
from mato.evaluation.assessment import assess, class_weights, uneven_weights
from mato.evaluation.coverage import coverage
from mato.evaluation.identity import labelled_copy_keys, row_hashes
from mato.evaluation.scores import Predictions
from mato.evaluation.summary import Assessment, Comparison, EvaluationSummary, Verdict
from mato.evaluation.verdict import miscalibration, verdict_on
from mato.model.evaluate.labels import OutcomesFile, TargetColumn, batch_weights, left_out
from mato.model.evaluate.scored_rows import ScoredRows
from mato.model.evaluate.top_rows import SELECTED, TopRows
from mato.model.fitted import Fitted
from mato.model.head import Head, reweighted
from mato.model.options import EvaluateOptions
from mato.model.scoring import TRAINING_ROWS, Batch, Scoring
from mato.table.levels import as_levels
from mato.table.schema import Column
from mato.table.table import Table


def evaluate(
    fitted: Fitted,
    tables: Iterator[Table],
    options: EvaluateOptions,
    other_model: tuple[str, Fitted] | None,
    other_table: Table | None = None,
) -> tuple[EvaluationSummary, tuple[Path, ...]]:
    """The findings, and the files that were read. `other_table` is for the other model, if it
    has columns of its own for the rows of the only table."""
    head = fitted.head
    if options.top is not None and head.task != "binary":
        raise MatoError(
            "--top counts hits of the positive class, so it needs a model of two classes."
        )
    rates = None if options.base_rate is None else head.rates_for(options.base_rate)
    scorings = [
        Scoring(fitted),
        *([Scoring(_comparable(head, *other_model))] if other_model else []),
    ]
    usual = fitted.summary.assessment.coverage
    level = options.interval or (usual.level if usual else None)
    late = None if options.outcomes is None else OutcomesFile(head, options.outcomes, options.on)
    labels, board = late or TargetColumn(head), Noticeboard()
    scored, top_rows, labelled = ScoredRows(head, options.top), TopRows(options.top), 0
    for table in late.index.read_ahead(tables) if late else tables:
        if not late:
            _require_target(head, table)
        y, known = labels.of(table)
        weights = np.ones(len(table))
        if options.weight is not None:
            weights = batch_weights(table, options.weight)
            if (weightless := known & (weights == 0)).any():
                board.add([left_out(table, options.weight, weightless, "no_weight")])
        batches = list(map(Scoring.batch, scorings, (table, other_table or table)))
        margins = np.stack([batch.margins for batch in batches], axis=1)
        if level:  # the bounds are kept, or thinned, with the margins
            margins = np.hstack([margins, batches[0].bounds(level)[..., None]])
        rows, labelled = known & (weights > 0), labelled + int(known.sum())
        keys = _group_keys(batches[0], y, rows, scored.rows)
        scored.add(margins[rows], y[rows], weights[rows], keys)
        top_rows.add(_list_scores(head, margins[:, 0]), rows)
    notices = scorings[0].notices() + labels.notices() + board.told() + scored.notices()
    if not labelled:
        nothing = message(
            t"No row of {table.name} has a value for {head.target.name!r} to check against."
        )
        raise MatoError(late.mismatch() if late else nothing)
    if not scored.rows:
        raise MatoError(t"Every weight in {options.weight!r} is 0, in the rows with an outcome.")
    margins, y, weights, groups = scored.kept()
    weights = weights if rates is None else reweighted(y, weights, rates)
    ours = _predictions(head, margins[:, 0], y, weights, rates)
    baseline = np.tile(head.margins_of(head.baseline), (len(y), 1))
    found = assess(
        ours,
        _predictions(head, baseline, y, weights, rates),
        groups,
        target=head.target.name,
        labels=head.labels,
        threshold=None if head.positive is None else head.threshold,
        rate_was_given=rates is not None,
        top=top_rows.answered or options.top,
        rows=scored.rows,
        unit=fitted.summary.assessment.unit,
    )
    if level:
        held = coverage(level, y, ours.predicted, margins[:, -2:, 0], weights)
        found = replace(found, coverage=held)
    comparison = None
    if other_model:
        theirs = _predictions(scorings[1].fitted.head, margins[:, 1], y, weights, rates)
        comparison = _compare(other_model[0], ours, theirs, groups, found)
        if TRAINING_ROWS in scorings[1].notices():
            en, ja = (f"{other_model[0]}: {text}" for text in (TRAINING_ROWS.en, TRAINING_ROWS.ja))
            notices.append(Notice(en, ja, TRAINING_ROWS.code))
    before, off = fitted.summary.assessment, miscalibration(found, ours, groups)
    is_ranked = all(table.lookup(name) for name in ("rank", "score"))
    found, more = top_rows.beside_training(found, before, bool(off), is_ranked, bool(fitted.events))
    notices += more + uneven_weights(found)
    verdict: Verdict = "not_comparable"
    if SELECTED not in notices and TRAINING_ROWS not in notices:
        verdict = verdict_on(found, before, ours, groups, bool(off))
    if verdict != "not_comparable":
        notices += off
    texts = zip(fitted.columns, fitted.profiles, strict=True)
    unchecked = tuple(c.name for c, profile in texts if c.kind == "text" and not profile.words)
    summary = EvaluationSummary(
        table.name, found, before, comparison, tuple(notices), verdict, unchecked
    )
    return summary, (*table.paths, *(late.index.table.paths if late else ()))


def _list_scores(head: Head, margins: Floats) -> Floats:
    """What someone would choose rows by."""
    if not head.labels:
        return margins[:, 0]
    probabilities = head.probabilities(margins)
    return probabilities.max(axis=1) if head.positive is None else probabilities[:, head.positive]


def _require_target(head: Head, table: Table) -> None:
    if table.lookup(head.target.name) is None:
        raise MatoError(
            t"{table.name} has no column {head.target.name!r}.{table.hint(head.target.name)} "
            t"If the labels are in another file, pass --outcomes FILE --on ID."
        )


def _group_keys(batch: Batch, y: Array, rows: Flags, first: int) -> Array:
    """A key that rows share if they are not independent: a group's, or copies, as in training."""
    table, target, group = batch.table, batch.fitted.head.target, batch.fitted.summary.group
    used = {table.lookup(name) for name in (*batch.names, target.name)}
    others = table.cells.drop(name for name in used if name)
    at = np.flatnonzero(rows)
    data = batch.data if rows.all() else {name: each[at] for name, each in batch.data.items()}
    keys = labelled_copy_keys(data, y[at], others.filter(rows) if others.width else None, first)
    if group is None or (name := table.lookup(group)) is None:
        return keys
    levels = as_levels(table, Column(name, "category"))[at]
    return np.where(levels.codes < 0, keys, row_hashes({name: levels}))


def _predictions(
    head: Head, margins: Floats, y: Array, weights: Floats, rates: Floats | None
) -> Predictions:
    if rates is not None:
        margins = margins + head.margins_of(rates) - head.margins_of(head.baseline)
    return head.predictions(margins, y, weights)


def _comparable(head: Head, name: str, other: Fitted) -> Fitted:
    """The other model, speaking of the same positive class."""
    if other.head.keys != head.keys:
        raise MatoError(
            t"--against {name}: it predicts {other.head.listed or message('a number')}, and "
            t"this model {head.listed or message('a number')}, so they cannot be compared."
        )
    if other.head.positive == head.positive:
        return other
    turned = replace(other.head, positive=head.positive, threshold=1 - other.head.threshold)
    return replace(other, head=turned)


def _compare(
    name: str, ours: Predictions, theirs: Predictions, groups: Ints, found: Assessment
) -> Comparison:
    share = found.top.k / found.rows if found.top else 0.1
    by_class = class_weights(ours) if found.rate_was_given else None
    mine, its = scores.resample([ours, theirs], groups, share, by_class)
    values = {measure: value for measure, (value, _) in its.items()}
    return Comparison(name, values, scores.differences(mine, its))
