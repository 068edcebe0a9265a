"""Transform new rows by a `pca` or `cluster` model, and notice what has changed since the fit."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.evaluation.drift import TableMonitor
from mato.features.recipe import take
from mato.features.space import Log
from mato.model.listing import Listing, streamed
from mato.model.unsupervised.stored import Explored, usable_rows
from mato.table.spelling import quote
from mato.table.table import Table
from mato.table.values import parse


def transform(fitted: Explored, tables: Iterator[Table]) -> Listing:
    transformer, facts = _Transformer(fitted), {"task": fitted.command}
    return streamed(
        tables, transformer.batch, transformer.notices, fitted.known_columns, None, facts
    )


class _Transformer:
    def __init__(self, fitted: Explored) -> None:
        self.fitted, self.monitor = fitted, TableMonitor(fitted.profiles, fitted.space.columns)
        # For each column under a logarithm: whether a value had none.
        self.unloggable = {s.column: False for s in fitted.space.squeezes if isinstance(s, Log)}

    def batch(self, table: Table) -> pl.DataFrame:
        space = self.fitted.space
        typed = parse(table, space.columns)
        usable, unusable = usable_rows(table, typed.values, space.names, space.per)
        self.monitor.read(table, typed)
        self.monitor.add(unusable)
        for name in self.unloggable:
            self.unloggable[name] |= bool((np.asarray(typed.values[name]) <= 0).any())
        data = typed.values if usable.all() else take(typed.values, usable)
        with np.errstate(over="ignore", invalid="ignore"):
            X = space.apply(data, int(usable.sum()))
        if not X.is_finite():
            row = int(np.flatnonzero(usable)[np.isfinite(X.dense).all(axis=1).argmin()])
            raise MatoError(t"{table.place(row)} holds a number too large for this model to scale.")
        return self.fitted.added_to_all(X, usable)

    def notices(self) -> list[Notice]:
        notices = self.monitor.told()
        if names := quote(name for name, met in self.unloggable.items() if met):
            en = (
                f"Zeros and negatives in {names} have no logarithm, and the fit met none. "
                "They count as the lowest value that it met."
            )
            ja = f"{names} の 0 以下の値は対数をとれないため、学習時の最小値として扱います。"
            notices.append(Notice(en, ja, "no_logarithm"))
        return notices
