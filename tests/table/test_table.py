import numpy as np
import polars as pl
import pytest

from mato.core.errors import MatoError
from mato.table.reading import read

TABLE = read(pl.DataFrame({name: [1, 2, 3] for name in ["Churn", "ＡＧＥ", "q*", "q1", "m [kg]"]}))


def test_find_forgives_width_case_and_spaces():
    assert [TABLE.find(name) for name in (" churn", "age", "m[kg]")] == [
        "Churn",
        "ＡＧＥ",
        "m [kg]",
    ]
    with pytest.raises(MatoError, match="Did you mean 'Churn'"):
        TABLE.find("chrun")


def test_names_that_differ_only_in_case_need_their_exact_spelling():
    table = read(pl.DataFrame({"ab": [1], "AB": [2]}))
    assert table.find("AB") == "AB"
    with pytest.raises(MatoError, match="could mean"):
        table.find("Ab")


def test_one_line_of_a_stacked_name_finds_the_column(table_of):
    table = table_of("code,A1,A2\n地域,人口,世帯\nR1,5,6\nR2,7,9\n")
    assert table.find("人口") == table.find("A1") == "A1 人口"


def test_select():
    assert TABLE.select(["q*"]) == ["q*"]
    assert TABLE.select(["Q?", "* [kg]", "q1"]) == ["q*", "q1", "m [kg]"]
    with pytest.raises(MatoError, match="no column 'z"):
        TABLE.select(["z*"])


@pytest.mark.parametrize("rows", [[2], slice(2, 3), np.array([False, False, True])])
def test_taken_rows_keep_their_place(rows):
    taken = TABLE.take(rows)
    assert (taken.cells["q1"].to_list(), taken.place(0)) == ([3], "the table, row 3")
    assert len(TABLE.take([])) == 0
