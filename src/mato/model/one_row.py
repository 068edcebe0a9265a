"""Score one record by the same steps as a table, with no table made unless one is needed."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from mato.core.notices import language_of
from mato.model.fitted import Fitted
from mato.model.listing import label_columns, prediction_arrays
from mato.model.options import PredictOptions, split_options
from mato.model.scoring import Batch, check_options
from mato.table.options import DEFAULTS, ReadOptions
from mato.table.records import RecordReader
from mato.table.table import Table

_PLAIN = PredictOptions()
_LEVELS_KEPT, _LONGEST_KEPT = 4096, 200


class RowReader(RecordReader):
    """It also keeps what the model's steps make of each level, since the same few come again."""

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted.columns)
        self._recipes, self._kept = fitted.blend.recipes, dict[tuple[str, str], Any]()
        self._categories = [column.name for column in self.columns if column.kind == "category"]

    def outputs(self, data: Mapping[str, Any]) -> dict[bytes, Any]:
        found: dict[bytes, Any] = {}
        for name in self._categories:
            found |= self._kept.get((name, data[name].lone_key)) or self._make(name, data[name])
        return found

    def _make(self, name: str, level: Any) -> dict[bytes, Any]:
        made: dict[bytes, Any] = {}
        for recipe in self._recipes:
            recipe.add_outputs(name, level, made)
        if len(self._kept) < _LEVELS_KEPT and len(level.lone_key) <= _LONGEST_KEPT:
            self._kept[name, level.lone_key] = made
        return made


class OneRow(Batch):
    def __init__(
        self, fitted: Fitted, reader: RowReader, record: Mapping[str, Any], reading: ReadOptions
    ) -> None:
        self.fitted, self.data = fitted, reader.read(record, reading)
        self.known, self._source = reader.outputs(self.data), (reader, record, reading)

    @cached_property
    def table(self) -> Table:  # type: ignore[override]
        reader, record, reading = self._source
        return reader.table(record, reading)


def predict_one(
    fitted: Fitted, reader: RowReader, record: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    head = fitted.head
    reading, options = split_options(given, PredictOptions) if given else (DEFAULTS, _PLAIN)
    check_options(head, options)
    row = OneRow(fitted, reader, record, reading)
    if options is _PLAIN or options == _PLAIN:
        found = {name: each.item() for name, each in prediction_arrays(head, row.margins).items()}
        if head.labels:
            found["prediction"] = head.labels[found["prediction"]]
    else:
        lang = language_of((), options.lang or fitted.lang)
        found = row.predictions(options, lang).row(0, named=True)
    for name in label_columns(head, options.top_classes or 0):
        found[name] = head.typed_label(found[name])
    return found
