import numpy as np

from mato import TextVectorizer
from mato.features.text import characters


def test_a_thread_that_loses_the_race_for_the_table_still_folds_right(monkeypatch):
    monkeypatch.setattr(characters, "_table", lambda *_: np.zeros(0x110000, np.int64))
    names = TextVectorizer().fit(["Ｃard lost", "card found"]).get_feature_names_out()
    assert names.tolist() == ["card", "found", "lost"]
