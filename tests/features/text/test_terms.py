import numpy as np

from mato.features.text import order, terms
from mato.features.text.terms import Lexicon, Spans


def strings(seed):
    """Few letters and long shared beginnings, so that ties run deep."""
    rng = np.random.default_rng(seed)
    tails = [
        "".join("a\0é猫"[i] for i in rng.integers(4, size=n)) for n in rng.integers(9, size=9000)
    ]
    return [stem + tail for stem in ("", "a" * 6, "b" * 28) for tail in tails]


def test_ids_follow_first_sight_as_the_table_grows():
    words, lexicon = strings(0), Lexicon(1)
    expected = {word: i for i, word in enumerate(dict.fromkeys(words))}
    assert lexicon.add(Spans.of(words)).tolist() == [expected[word] for word in words]
    assert lexicon.terms().strings() == list(expected)
    new = strings(1)
    assert lexicon.find(Spans.of(new)).tolist() == [expected.get(word, -1) for word in new]


def test_terms_with_one_hash_stay_apart():
    def ending_for(beginning):  # cancels the beginning's part of the hash
        mixed = terms._mix(np.uint64(int.from_bytes(beginning, "little")))
        return int(mixed).to_bytes(8, "little")

    text = b"".join(part + ending_for(part) for part in (b"aaaaaaaa", b"bbbbbbbb")) + bytes(8)
    lexicon = Lexicon()
    spans = Spans(np.frombuffer(text, np.uint8), np.array([0, 16, 0]), np.array([16, 32, 16]))
    assert lexicon.add(spans).tolist() == [0, 1, 0]
    assert len(set(lexicon._slots[:, 0].tolist()) - {0}) == 1


def test_order_is_pythons(monkeypatch):
    monkeypatch.setattr(order, "_TASK", 500)

    def in_order(words):
        lexicon = Lexicon()
        lexicon.add(Spans.of(words))
        return lexicon.terms().take(order.alphabetical(lexicon.terms()))

    left, right = in_order(strings(0)), in_order(strings(1))
    assert left.strings() == sorted(set(strings(0)))
    assert order.is_alphabetical(left)
    place = {word: i for i, word in enumerate(right.strings())}
    assert order.positions(left, right).tolist() == [place.get(w, -1) for w in left.strings()]
