"""Models store these hashes, so their values are part of the format."""

from pathlib import Path

import numpy as np
import polars as pl

import mato
from mato.evaluation.identity import copy_keys, draws, hash_texts, row_hashes


def mixed(state, cell):
    """The definition, in Python's own integers."""
    state ^= cell
    state = (state ^ state >> 31) * 0x9E3779B97F4A7C15 % 2**64
    return state ^ state >> 29


def test_hashes_have_the_values_that_their_definitions_give():
    assert hash_texts(["123456789", None]).tolist() == [0xCBF43926, 0]  # CRC-32's check value
    cells = {"b": pl.Series(["123456789"]), "a": np.array([1.0])}
    assert row_hashes(cells).tolist() == [mixed(mixed(0, 0x3FF0000000000000), 0xCBF43926)]


def test_rows_that_are_equal_by_chance_are_told_apart_by_the_same_hash():
    data = {"a": np.zeros(60)}
    others = pl.DataFrame({"id": 123456789 + np.arange(60) // 2, "tags": [[1]] * 60})
    keys = copy_keys(data, row_hashes(data), others)
    assert keys[0] == keys[1] == mixed(0, 0xCBF43926)
    assert len(set(keys)) == 30


def test_nothing_uses_polars_hash():
    """Polars does not promise the same values on another version or processor."""
    for path in Path(mato.__file__).parent.rglob("*.py"):
        if path.name == "log.py":  # its hashes are only compared with each other, in one run
            continue
        source = path.read_text(encoding="utf-8")
        assert ".hash(" not in source and ".hash_rows(" not in source, path


def test_an_identifiers_draw_is_uniform_and_depends_on_nothing_but_the_seed():
    ids = pl.Series([f"C{each}" for each in range(4000)])
    first, second = draws(ids, 1), draws(ids, 2)
    assert np.abs(np.sort(first) - np.linspace(0, 1, 4000)).max() < 0.03
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05
    assert draws(ids[[7, 3, 7]], 1).tolist() == first[[7, 3, 7]].tolist()
    assert len(draws(ids[:0])) == 0
