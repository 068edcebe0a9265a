"""One column's effect as a table: as measured in training, or on the user's own rows."""

import numpy as np
import polars as pl

from mato.core.errors import MatoError, near_match
from mato.core.notices import Notice
from mato.evaluation.effects import Effect
from mato.model.effect_points import FEWEST_ROWS
from mato.model.effects import ScoredData, effects
from mato.model.evaluate.labels import TargetColumn
from mato.model.fitted import Fitted
from mato.model.head import Head
from mato.model.listing import class_columns
from mato.model.options import EffectOptions
from mato.model.scoring import TRAINING_ROWS, Scoring
from mato.table.operands import to_moments
from mato.table.schema import Column
from mato.table.table import Table

_SCORED_ROWS = 20_000


def effect_table(
    fitted: Fitted, name: str, table: Table | None, options: EffectOptions
) -> tuple[pl.DataFrame, list[Notice]]:
    column, scoring = _column(fitted, name), Scoring(fitted)
    if table is None:
        return _tabulated(_stored(fitted, column), fitted.head, options), []
    effect = _measured(fitted, column, scoring, table)
    # A curve is no score, so it does not matter if these are the training rows.
    notices = [notice for notice in scoring.notices() if notice.code != TRAINING_ROWS.code]
    return _tabulated(effect, fitted.head, options), notices


def _column(fitted: Fitted, name: str) -> Column:
    columns = {column.name: column for column in fitted.columns}
    if name not in columns:
        hint = near_match(name, columns)
        raise MatoError(t"The model did not learn from a column named {name!r}.{hint}")
    if columns[name].kind == "text":
        raise MatoError(
            t"{name!r} is a text, which has no values to vary. "
            t"The report lists its most informative words."
        )
    return columns[name]


def _stored(fitted: Fitted, column: Column) -> Effect:
    for effect in fitted.summary.effects:
        if effect.column == column.name:
            return effect
    if fitted.run is None:
        raise MatoError(
            t"This model was saved by an earlier release, which measured no effects. Give it a "
            t"table of rows to measure {column.name!r} on, or train it again."
        )
    raise MatoError(
        t"Training did not measure {column.name!r}: it is not among the most important columns, "
        t"or too few rows have a value. Give a table of rows to measure it on."
    )


def _measured(fitted: Fitted, column: Column, scoring: Scoring, table: Table) -> Effect:
    """With the observed means, if the table has the target."""
    batch, head, y = scoring.batch(table), fitted.head, None
    if table.lookup(head.target.name):
        y = TargetColumn(head).of(table).y
    rows = np.arange(len(table))
    scored = ScoredData(fitted.blend, head, batch.data, np.ones(len(rows)), rows, batch.margins, y)
    if not (found := effects(scored, {column: _SCORED_ROWS})):
        raise MatoError(
            t"{column.name!r} does not vary enough in {table.name} to have an effect: at least two "
            t"of its values need {FEWEST_ROWS} rows near them."
        )
    return found[0]


def _tabulated(effect: Effect, head: Head, options: EffectOptions) -> pl.DataFrame:
    """Among many classes and with no `label`, the columns are those that `predict` adds."""
    label = options.label
    output = (head.positive or 0) if label is None else head.class_of(label, "--class")
    means = {"observed": effect.observed[:, output]}
    if head.task == "multiclass" and label is None:
        frame = class_columns(head, head.decide(effect.predictions), effect.predictions)
        means = {f"observed_{name}": effect.observed[:, k] for k, name in enumerate(head.labels)}
    else:
        frame = pl.DataFrame({"prediction": effect.predictions[:, output]})
    if options.observed:
        frame = frame.hstack(pl.DataFrame(means).fill_nan(None))
        frame = frame.with_columns(rows=effect.rows.astype(np.int64))
    return frame.insert_column(0, _values(effect).alias("value"))


def _values(effect: Effect) -> pl.Series:
    if effect.kind == "category":
        return pl.Series([level or None for level in effect.levels], dtype=pl.String)
    if effect.kind == "number":
        return pl.Series(effect.values)
    moments = to_moments(effect.values)
    return moments.dt.date() if (effect.values % 1 == 0).all() else moments
