"""Ids in a log that may not each stand for one entity."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from mato.core.notices import Notice
from mato.model.joining import loosely
from mato.table.spelling import counted, option_text, quote

# An id with this share of the rows, and so many times any other's, is seldom one person.
_CROWD_SHARE, _CROWD_TIMES = 0.05, 5
_FEWEST_ENTITIES = 30


def row_counts(days: pl.DataFrame) -> pl.DataFrame:
    """Each entity's `id`, and its number of `rows`."""
    starts = np.flatnonzero(days["first"].to_numpy())
    rows = np.add.reduceat(days["rows"].to_numpy(), starts, dtype=np.int64)
    return pl.DataFrame({"id": days["id"].gather(starts), "rows": rows})


def respelt(ids: pl.Series, name: str) -> Iterator[Notice]:
    """They are not merged, since 012 and 12 may well be two."""
    found = pl.DataFrame({"id": ids, "key": loosely(ids)}).filter(pl.col("key").is_duplicated())
    if len(found):
        count, shown = found["key"].n_unique(), quote(found.sort("key", "id")["id"].head(2))
        yield Notice(
            f"The log's {name!r} has {counted(count, 'id')} spelt in more than one way, such as "
            f"{shown}. Each spelling is taken as another entity. If a spreadsheet changed them, "
            "export that column again as text.",
            f"ログの「{name}」には、表記だけが違うものが {count:,} 組あります（{shown} など）。"
            "それぞれ別の対象として扱います。表計算ソフトで変わってしまった場合は、"
            "この列を文字列として出力し直してください。",
            "respelt_ids",
            name,
            quoted=shown,
        )


def shared(entities: pl.DataFrame, name: str) -> Iterator[Notice]:
    """A till often gives one id, such as 0 or GUEST, to everyone who has none."""
    if len(entities) < _FEWEST_ENTITIES:
        return
    (id, most), (_, second) = entities.top_k(2, by="rows").sort("rows", descending=True).rows()
    share = most / entities["rows"].sum()
    if share >= _CROWD_SHARE and most >= _CROWD_TIMES * second:
        option = option_text("--missing", f"{name}={id}")
        yield Notice(
            f"The {name!r} {id!r} has {share:.0%} of the log's rows, far more than any other. "
            f"If it stands for everyone who has no id, give {option}.",
            f"「{name}」が「{id}」の行が際立って多く、ログの {share:.0%} を占めます。"
            f"非会員などをまとめた値であれば {option} を指定してください。",
            "shared_id",
            name,
        )
