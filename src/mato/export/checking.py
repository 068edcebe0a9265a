"""Run a graph in ONNX Runtime, and compare what it gives with what mato gives."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import onnxruntime
import polars as pl

from mato.core import threads
from mato.core.arrays import Floats
from mato.core.errors import MatoError
from mato.export.blend import input_names
from mato.export.columns import keys_of, spellings_of
from mato.features.choices import MultiHot
from mato.features.steps import Number
from mato.model.fitted import Fitted
from mato.predictors import walk
from mato.predictors.trees import Trees
from mato.table.cells import as_strings
from mato.table.levels import to_levels
from mato.table.schema import Column, Values
from mato.table.table import Table
from mato.table.values import parse, stand_ins

TOLERANCE = 1e-5  # of a probability, or relative to a number
_SYNTHETIC_ROWS = 300
_ROWS_A_RUN = 500  # the graph holds a value for each row and tree


class Checker:
    """Raises at the first row that differs, and keeps the largest difference of the others."""

    def __init__(self, graph: bytes, fitted: Fitted) -> None:
        self.fitted, self.rows, self.difference = fitted, 0, 0.0
        self.session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])

    def check_table(self, table: Table) -> None:
        columns = self.fitted.columns
        cells = {c.name: table.cells[table.find(c.name)] for c in columns if c.kind == "category"}
        if (row := self._first_difference(parse(table, columns).values, cells)) is not None:
            raise MatoError(
                t"{table.place(row)}: the graph and mato give different predictions, so nothing "
                t"was written. The graph knows each level as training spelt it, in either case. "
                t"Look in that row for another spelling, such as one with stray spaces."
            )

    def check_synthetic_rows(self) -> None:
        """Rows of the model's own levels and split points, with blanks and unseen levels."""
        rng, fitted = np.random.default_rng(0), self.fitted
        data: dict[str, Values] = {}
        cells = {}
        for column in fitted.columns:
            is_odd = rng.random(_SYNTHETIC_ROWS) < min(0.1, 1 / len(fitted.columns))
            if column.kind == "category":
                drawn = rng.choice(np.array(_cells(fitted, column), object), _SYNTHETIC_ROWS)
                drawn[is_odd] = rng.choice(["", "a level that is new"], is_odd.sum()).tolist()
                cells[column.name] = pl.Series(drawn.tolist(), dtype=pl.String)
                data[column.name] = to_levels(cells[column.name], column)
            else:
                pools = [pool for pool in _numbers(fitted, column) if len(pool)]
                every = np.concatenate([rng.choice(pool, _SYNTHETIC_ROWS) for pool in pools])
                drawn = rng.choice(every, _SYNTHETIC_ROWS)
                is_odd |= np.isin(drawn, stand_ins(column)) | ~np.isfinite(drawn)
                data[column.name] = np.where(is_odd, np.nan, drawn)
        if self._first_difference(data, cells) is not None:
            raise MatoError(
                t"In ONNX Runtime {onnxruntime.__version__}, the graph does not give mato's "
                t"predictions, so nothing was written. Upgrade it, or train other --models."
            )

    def _first_difference(
        self, data: Mapping[str, Any], cells: Mapping[str, pl.Series]
    ) -> int | None:
        head, rows = self.fitted.head, len(next(iter(data.values())))
        texts = {name: as_strings(each).fill_null("").to_numpy() for name, each in cells.items()}
        given = {**data, **texts}
        feeds = {to: given[name].reshape(-1, 1) for name, to in input_names(self.fitted).items()}
        runs = [
            self.session.run(None, {name: values[span] for name, values in feeds.items()})
            for span in threads.spans(rows, _ROWS_A_RUN)
        ]
        found, margins = np.concatenate([r[0] for r in runs]), self.fitted.blend.margins(data, rows)
        if head.labels:
            gaps = np.abs(found - head.probabilities(margins)).max(axis=1)
        else:
            expected = head.numbers(margins)
            # A prediction that cancels to nearly 0 has fewer true digits, in mato too.
            gaps = np.abs(found - expected) / np.abs(expected).clip(1e-6 * np.abs(expected).mean())
            gaps[found == expected] = 0
        if not (gaps <= TOLERANCE).all():
            return int((gaps <= TOLERANCE).argmin())
        self.rows, self.difference = self.rows + rows, max(self.difference, float(gaps.max()))
        return None


def _cells(fitted: Fitted, column: Column) -> list[str]:
    spellings = spellings_of(fitted, column)
    levels = to_levels(pl.Series(spellings), column)
    cells = [cell for cell, code in zip(spellings, levels.codes, strict=True) if code >= 0]
    for step in (step for recipe in fitted.blend.recipes for step in recipe.steps):
        if isinstance(step, MultiHot) and step.column == column.name:
            cells += [step.separator.join(step.choices[k : k + 2]) for k in range(step.width)]
    return cells or [""]


def _numbers(fitted: Fitted, column: Column) -> Iterator[Floats]:
    """The column's quantiles, its codes, and the thresholds at which trees split it."""
    profile = next(each for each in fitted.profiles if each.column == column.name)
    yield np.array(profile.edges if len(profile.edges) else [0.0])
    yield from (keys.numbers for keys in keys_of(fitted, column.name))
    for member in fitted.blend.members:
        recipe, record = fitted.blend.recipes[member.recipe], member.record
        if isinstance(record, Trees) and not recipe.projection:
            for step, start in zip(recipe.ordered, recipe.starts, strict=False):
                if isinstance(step, Number) and step.column == column.name:
                    tests = record.links[:, 0]
                    yield record.values[(tests != 0) & (tests >> walk.FLAG_BITS == start)]
