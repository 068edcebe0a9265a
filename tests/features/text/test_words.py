import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

from mato.core import threads
from mato.core.errors import MatoError
from mato.features.text import LEAN, RICH, Grams, Words, tokenise, tokens
from mato.features.text.terms import Terms

presets = pytest.mark.parametrize("grams", [RICH, LEAN], ids=["rich", "lean"])


def synthetic(rows=300):
    rng = np.random.default_rng(0)
    parts = [
        "Cancel ",
        "my ",
        "plan",
        ", ",
        "解約",
        "したい",
        "を検討",
        "。",
        "ｶﾞｽ",
        "£1.50 ",
        "㈱",
        "猫",
    ]
    texts = ["".join(rng.choice(parts, size)) for size in rng.integers(9, size=rows)]
    return pl.Series([*texts, None])


def assert_equal(left, right):
    assert left.shape == right.shape
    for part in "indptr", "indices", "data":
        np.testing.assert_array_equal(getattr(left, part), getattr(right, part))


@presets
@pytest.mark.parametrize("weighting", ["counts", "binary", "tfidf"])
def test_tokens_and_raw_texts_give_one_matrix(grams, weighting):
    texts, rows = synthetic(), np.arange(300, 100, -3)
    every = tokenise(texts, grams)
    words = Words.fit("note", every[:100], weighting=weighting, max_features=40)
    words.check()
    matrix = words.apply(every[rows])
    assert_equal(matrix, words.apply(texts[rows]))
    assert_equal(matrix[[7]], words.apply(texts[rows[7:8]]))
    assert (matrix.dtype, matrix.indices.dtype, matrix.shape[1]) == (np.float32, np.int32, 40)
    assert all((np.diff(row) > 0).all() for row in np.split(matrix.indices, matrix.indptr))
    assert matrix[[0]].nnz == 0  # the null
    if weighting == "tfidf":
        lengths = matrix.multiply(matrix).sum(axis=1)
        np.testing.assert_allclose(lengths[lengths > 0], 1, rtol=1e-5)


@presets
def test_other_rows_change_nothing_that_is_fitted(grams):
    texts = synthetic()
    changed = pl.concat([pl.Series(["aardvark 新語 cancel"] * 5), texts])
    options = {"weighting": "tfidf", "max_features": 50}
    alone = Words.fit("note", tokenise(texts[:200], grams), **options)
    among = Words.fit("note", tokenise(changed, grams)[5:205], **options)
    assert alone.names() == among.names()
    assert_equal(alone.apply(texts), among.apply(texts))


@presets
def test_chunks_and_threads_change_nothing(grams, monkeypatch):
    with threads.limit(1):
        whole = tokenise(synthetic(), grams)
    monkeypatch.setattr(tokens, "_CHUNK", 100)
    with threads.limit(2):
        pieces = tokenise(synthetic(), grams)
    assert whole.terms.strings() == pieces.terms.strings()
    for left, right in zip(whole.arrays, pieces.arrays, strict=True):
        np.testing.assert_array_equal(left, right)


def test_the_length_of_an_n_gram_depends_on_its_script():
    grams = Grams(words=(1, 2), characters=(3, 4), unspaced=(1, 2))
    found = tokenise(pl.Series(["Abc, d", "黒猫"]), grams).terms.strings()
    words = [" abc ", " d ", " abc d "]
    spaced = [" ab", " abc", "abc", "abc,", "bc,", "bc, ", "c, "]
    assert found == sorted([*words, *spaced, " 黒", "黒", "黒猫", "猫", "猫 "])


@presets
@pytest.mark.parametrize("texts", [[], [None], ["", " "], ["once"]])
def test_a_column_with_nothing_to_learn_has_no_features(grams, texts):
    column = pl.Series(texts, dtype=pl.String)
    words = Words.fit("note", tokenise(column, grams), weighting="tfidf", min_df=3)
    words.check()
    assert (
        words.apply(column).shape == words.apply(tokenise(column, grams)).shape == (len(texts), 0)
    )


@presets
def test_reasons_are_the_users_own_words_and_sum_to_the_whole(grams):
    texts = synthetic()
    words = Words.fit("note", tokenise(texts, grams), weighting="tfidf")
    matrix = words.apply(texts)
    for row, text in enumerate(texts[:100]):
        entries = matrix[[row]]
        shares = words.attribute(text, entries.indices, entries.data)
        assert all(phrase in text for phrase, _ in shares)
        assert sum(share for _, share in shares) == pytest.approx(entries.sum(), rel=1e-5)


@pytest.mark.parametrize(
    ("text", "term", "reason"),
    [
        ("Please ＣＡＮＣＥＬ, it's late", "ance", "ＣＡＮＣＥＬ"),
        ("来月、解約したいです", "解約", "解約したいです"),
        ("会員登録をやめたいのですが", "登録", "会員登録を"),
        ("会員登録をやめたいのですが", "やめ", "やめたいのですが"),
        ("二重になっていますので", "って", "なっていますので"),
        ("先月の引き落としがまだです", "落と", "引き落としがまだです"),
        ("インターネットバンキングで払う", "バン", "インターネットバンキングで"),
        ("Won £1.50 today", "£1", "1.50"),
    ],
)
def test_a_fragment_is_told_as_its_word(text, term, reason):
    words = Words.fit("note", tokenise(pl.Series([text]), RICH), weighting="counts", min_df=1)
    feature = np.array([words.names().index(term)])
    assert words.attribute(text, feature, np.array([-2.0])) == [(reason, pytest.approx(-2))]


def test_damaged_records_are_refused():
    words = Words.fit("note", tokenise(synthetic(), RICH), weighting="tfidf")
    text, offsets = words.terms.text, words.terms.offsets
    for damage in [
        {"terms": Terms(text[:-1], offsets)},
        {"terms": Terms(text, offsets[:0])},
        {"terms": Terms(text, np.where(offsets == offsets[3], 10**9, offsets))},
        {"terms": words.terms.take(np.arange(words.width)[::-1])},
        {"weighting": replace(words.weighting, idf=np.ones(3))},
        {"weighting": replace(words.weighting, idf=np.full(words.width, np.nan))},
        {"grams": replace(RICH, words=(0, 2))},
        {"grams": replace(RICH, characters=(1, 10**9))},
    ]:
        with pytest.raises(MatoError):
            replace(words, **damage).check()
