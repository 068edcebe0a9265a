import gzip

import polars as pl
import pytest

from mato.table.options import ReadOptions
from mato.table.reading import read
from mato.workflow.distributed.pieces import cut, read_piece


@pytest.mark.parametrize(("ending", "is_cut"), [("csv", True), ("parquet", True), ("gz", False)])
def test_pieces_add_up_and_hold_no_rows(cluster, people, tmp_path, small_pieces, ending, is_cut):
    people.write_parquet(tmp_path / "all.parquet", row_group_size=500)
    people.write_csv(tmp_path / "all.csv")
    (tmp_path / "all.gz").write_bytes(gzip.compress(people.write_csv().encode()))
    items = cut(cluster, tmp_path / f"all.{ending}", ReadOptions(), []).items
    assert (len(items) > 2) == is_cut
    assert not any(getattr(item, "lines", None) for item in items)
    cells = pl.concat(read_piece(item).cells for item in items)
    assert cells.equals(read(tmp_path / f"all.{ending}").cells)
