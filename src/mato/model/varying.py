"""Score rows again with some of their values changed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.features.recipe import Data, take
from mato.model.fitted import Blend
from mato.table.schema import Levels


class Variation(NamedTuple):
    rows: Ints
    changes: Mapping[str, Array]  # by column, each row's new number or level's code


def numbers_or_codes(data: Data, column: str) -> Array:
    values = data[column]
    return values.codes if isinstance(values, Levels) else np.asarray(values)


def varied_margins(blend: Blend, data: Data, variations: Sequence[Variation]) -> list[Floats]:
    """All are scored as one table, since each call costs something for every column."""
    if not variations:
        return []
    ends = np.cumsum([len(each.rows) for each in variations])
    copy = take(data, np.concatenate([each.rows for each in variations]))
    for (rows, changes), end in zip(variations, ends, strict=True):
        for column, values in changes.items():
            numbers_or_codes(copy, column)[end - len(rows) : end] = values
    with np.errstate(all="ignore"):
        return np.split(np.nan_to_num(blend.margins(copy, int(ends[-1]))), ends[:-1])
