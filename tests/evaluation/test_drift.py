import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import mato
from mato.evaluation.drift import DriftMonitor, Profile, level_hashes
from mato.evaluation.identity import hash_texts
from mato.table.schema import Levels


def noticed(then, now, **role):
    monitor = DriftMonitor(Profile.of("c", then), **role)
    monitor.add(now)
    return [notice.code for notice in monitor.notices()]


def texts(letters, gap, seed, zipf=1.0, reverse=False):
    """Synthetic texts of eight words, so that their lengths never differ."""
    words = np.array(list(map("".join, np.random.default_rng(0).choice(list(letters), (400, 4)))))
    odds = np.arange(1.0, 401) ** -zipf
    drawn = np.random.default_rng(seed).choice(400, (500, 8), p=odds / odds.sum())
    return pl.Series([gap.join(row) for row in words[399 - drawn if reverse else drawn]])


@pytest.mark.parametrize("zipf", [0, 1])
@pytest.mark.parametrize(
    ("old", "new", "gap"),
    [
        ("abcdefghijklm", "nopqrstuvwxyz", " "),
        ("解約料金高遅対応良いのが", "配送住所変更予定日いのが", ""),
    ],
)
def test_other_words_are_drift(old, new, gap, zipf):
    then = texts(old, gap, 1, zipf)
    assert noticed(then, texts(new, gap, 2, zipf)) == ["drift"]
    assert not any(noticed(then, texts(old, gap, seed, zipf)) for seed in range(2, 8))


def test_the_same_words_in_other_proportions_are_drift():
    then, now = (texts("abcdefghijklm", " ", 1, reverse=turn) for turn in (False, True))
    assert noticed(then, now) == ["drift"]


def test_no_rare_word_is_stored():
    words = Profile.of("c", pl.Series(["call back"] * 96 + ["call tanaka"] * 4)).words
    assert set(words.common) == set(hash_texts(["call", "back"]))


def test_no_level_of_one_row_is_stored_even_as_a_hash():
    names = ["abe", "ito", "ono"]
    levels = Levels(np.array([0, 1, 1, 2, 0], np.int32), names, names)
    whole = Profile.of("c", levels)
    first, second = (replace(whole, seen=level_hashes(part)) for part in (levels[:3], levels[3:]))
    for profile in (whole, first.merge(second).without_single_levels()):
        assert sorted(profile.seen) == sorted(hash_texts(["abe", "ito"]))


def test_blank_and_wordless_texts():
    assert Profile.of("c", pl.Series([None, "123"] * 50)).words is None
    then = pl.Series(["call back"] * 100)
    assert noticed(then, pl.Series([None], dtype=pl.String)) == []


def test_dates_that_move_on_are_no_drift():
    days = 19000 + np.arange(365.0)
    for later in (days + 90, days[:30] + 365, days + 2000):
        assert noticed(days, later, is_date=True) == []
    assert noticed(days, days - 300, is_date=True) == ["drift"]
    assert noticed(days, np.where(days % 2, np.nan, days + 400), is_date=True) == ["drift"]
    assert noticed(days, np.append(days, 2_900_000), is_date=True) == ["out_of_range"]


def test_the_time_column_is_no_drift_whatever_its_kind():
    week = np.arange(400.0) + 0.5
    noise = np.random.default_rng(0).normal(size=(2, 400))
    rows = pl.DataFrame({"week": week, "x": noise[0], "y": noise[0] + noise[1]})
    timed = mato.train(rows[:150], "y", models="linear", time="week")
    shuffled = mato.train(rows[:150], "y", models="linear", shuffle=True)
    assert not timed.evaluate(rows[150:]).notices
    assert shuffled.evaluate(rows[150:]).notices[0].code == "drift"


def test_a_saved_model_notices_other_words(tmp_path):
    old, new = texts("abcdefghijklm", " ", 1), texts("nopqrstuvwxyz", " ", 2)
    rows = pl.DataFrame({"note": old, "y": old.str.contains("ab")})
    mato.train(rows, "y", models="naive_bayes").save(tmp_path / "m.mato")
    found = mato.evaluate(tmp_path / "m.mato", rows.with_columns(note=new))
    assert ("drift", "note") in [(notice.code, notice.column) for notice in found.notices]
