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


class OneRow(Batch):
    def __init__(
        self, fitted: Fitted, reader: RecordReader, record: Mapping[str, Any], reading: ReadOptions
    ) -> None:
        self.fitted, self.data = fitted, reader.read(record, reading)
        self._source = reader, record, reading

    @cached_property
    def table(self) -> Table:  # type: ignore[override]
        reader, record, reading = self._source
        return reader.table(record, reading)


def predict_one(
    fitted: Fitted, reader: RecordReader, record: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    head = fitted.head
    reading, options = split_options(given, PredictOptions) if given else (DEFAULTS, _PLAIN)
    check_options(head, options)
    row = OneRow(fitted, reader, record, reading)
    if options == _PLAIN:
        found = {name: each.item() for name, each in prediction_arrays(head, row.margins).items()}
        if head.labels:
            found["prediction"] = head.labels[found["prediction"]]
    else:
        lang = language_of((), options.lang or fitted.lang)
        found = row.predictions(options, lang).row(0, named=True)
    for name in label_columns(head, options.top_classes or 0):
        found[name] = head.typed_label(found[name])
    return found
