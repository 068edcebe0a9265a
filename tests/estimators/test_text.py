import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from mato import MultinomialNB, TextVectorizer


@parametrize_with_checks([TextVectorizer()])
def test_contract(estimator, check):
    check(estimator)


def synthetic(seed, rows=150):
    rng = np.random.default_rng(seed)
    words = (
        "the The and a I cat cats café ÉCOLE x_1 42 don't Привет 안녕 😀 \0 internationalisation"
    )
    words = [*words.split(), "internationalisations", "internationally", "abcdefg", "abcdefgh"]
    gaps = [" ", " ", " ", "", "  ", "\n", " \t", ", ", "-"]
    sizes = rng.integers(12, size=rows)
    return [
        "".join(gaps[rng.integers(9)] + words[rng.integers(len(words))] for _ in range(size))
        + gaps[rng.integers(9)]
        for size in sizes
    ]


def assert_same(ours, theirs, texts, new):
    pairs = [(ours.fit_transform(texts), theirs.fit_transform(texts))]
    pairs.append((ours.transform(new), theirs.transform(new)))
    assert ours.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()
    assert ours.vocabulary_ == theirs.vocabulary_
    for mine, expected in pairs:
        assert (type(mine), mine.dtype) == (type(expected), expected.dtype)
        assert abs(mine - expected).max() < 1e-12
        assert all((np.diff(row) > 0).all() for row in np.split(mine.indices, mine.indptr))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ngram_range": (1, 3)},
        {"ngram_range": (2, 2), "stop_words": "english"},
        {"stop_words": ["cat", "42"], "lowercase": False},
        {"analyzer": "char", "ngram_range": (1, 4)},
        {"analyzer": "char", "ngram_range": (3, 3)},
        {"analyzer": "char_wb", "ngram_range": (1, 5)},
        {"analyzer": "char_wb", "ngram_range": (5, 7)},
        {"analyzer": str.split},
        {"token_pattern": r"[a-z']+", "ngram_range": (1, 2), "stop_words": ["the"]},
        {"token_pattern": r"(\w)\w*"},
        {"tokenizer": lambda text: text.split(" "), "token_pattern": None, "ngram_range": (1, 2)},
        {"preprocessor": str.upper},
        {"strip_accents": "unicode"},
        {"strip_accents": "ascii", "analyzer": "char_wb"},
        {"binary": True, "max_features": 12, "dtype": np.float32},
        {"min_df": 3, "max_df": 0.15, "ngram_range": (1, 2)},
        {"min_df": 0.02, "max_df": 30, "max_features": 25, "ngram_range": (1, 2)},
        {"vocabulary": ["the", "cat", "never", "the cat"], "ngram_range": (1, 2)},
        {"vocabulary": {"the": 1, "cat": 2, "café": 0}},
    ],
    ids=lambda options: "-".join(options),
)
def test_counts_match_scikit_learn(options):
    assert_same(TextVectorizer(**options), CountVectorizer(**options), synthetic(0), synthetic(1))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sublinear_tf": True},
        {"norm": "l1"},
        {"norm": None},
        {"vocabulary": ["the", "42", "q"]},
    ],
)
def test_tfidf_matches_scikit_learn(options):
    ours, theirs = TextVectorizer(weighting="tfidf", **options), TfidfVectorizer(**options)
    assert_same(ours, theirs, synthetic(0), synthetic(1))
    np.testing.assert_allclose(ours.idf_, theirs.idf_)


def test_real_messages_match_scikit_learn(data):
    lines = (data / "text/en_sms_spam.tsv").read_text(encoding="utf-8").splitlines()
    ours = TextVectorizer(ngram_range=(1, 2), normalize=False)
    assert_same(ours, CountVectorizer(ngram_range=(1, 2)), lines[:5000], lines[5000:])


def terms(text, **options):
    return TextVectorizer(**options).fit([text]).get_feature_names_out().tolist()


def test_japanese_needs_no_dictionary():
    assert "解約" in set(terms("解約したい")) & set(terms("解約を検討"))
    assert terms("猫") == ["猫"]
    assert terms("ＳＩＭを解約。ｶﾞｽ") == sorted("sim を 解 約 を解 解約 ガ ス ガス".split())  # noqa: SIM905
    assert terms("new 猫 plan ok", ngram_range=(2, 2)) == ["plan ok", "猫"]
    assert terms("猫です犬の", stop_words=["です", "の"]) == ["犬", "猫"]


def test_marks_stay_in_their_words():
    assert terms("हिन्दी भाषा") == ["भाषा", "हिन्दी"]


def test_sudachi_finds_words_in_texts_of_any_length():
    pytest.importorskip("sudachidict_core")
    assert terms("契約を解約。" * 5000, tokenizer="sudachi") == ["を", "契約", "解約"]


@pytest.mark.parametrize(
    "form",
    [
        iter,
        pl.Series,
        pd.Series,
        lambda texts: pd.Series(texts, dtype="string", index=[5, 3, 1]),
        lambda texts: pd.Series(texts, dtype="category"),
        lambda texts: pa.chunked_array([texts]),
        lambda texts: np.array([text or "" for text in texts]),
        lambda texts: [text.encode() if text else np.nan for text in texts],
    ],
)
def test_every_kind_of_column_gives_one_result(form):
    counts = TextVectorizer().fit_transform(form(["aa bb aa", None, "bb"]))
    assert counts.toarray().tolist() == [[2, 1], [0, 0], [0, 1]]


def test_files_and_lists_of_words(tmp_path):
    (tmp_path / "a.txt").write_text("猫", encoding="cp932")
    assert terms(tmp_path / "a.txt", input="filename", encoding="cp932") == ["猫"]
    assert terms(io.StringIO("cat"), input="file") == ["cat"]
    assert terms(["New York", "a"], analyzer=list) == ["New York", "a"]


def test_in_a_pipeline_pickled_and_refitted():
    model = make_pipeline(TextVectorizer(), MultinomialNB())
    model = clone(model).fit(["解約したい", "great service"], ["leave", "stay"])
    assert pickle.loads(pickle.dumps(model)).predict(["解約を検討"]).tolist() == ["leave"]
    vectorizer = model[0]
    assert "great" in vectorizer.vocabulary_
    assert vectorizer.fit(["other"]).vocabulary_ == {"other": 0}
    assert vectorizer.inverse_transform([[2], [0]])[0].tolist() == ["other"]
    assert vectorizer.transform([]).shape == (0, 1)


def test_only_a_given_vocabulary_needs_no_fit():
    assert TextVectorizer(vocabulary=["bb", "aa"]).transform(["aa"]).toarray().tolist() == [[0, 1]]
    with pytest.raises(NotFittedError):
        TextVectorizer().transform(["aa"])
    assert not hasattr(TextVectorizer(), "vocabulary_")


@pytest.mark.parametrize(
    ("options", "texts", "message"),
    [
        ({}, "one string", "string object"),
        ({}, pd.DataFrame({"note": ["aa"]}), "one column"),
        ({}, ["aa", 7], "Document 1"),
        ({}, ["", "!"], "empty vocabulary"),
        ({"min_df": 2}, ["aa", "bb"], "no terms remain"),
        ({"min_df": 1.5}, ["aa"], "min_df"),
        ({"ngram_range": (2, 1)}, ["aa"], "ngram_range"),
        ({"analyzer": "words"}, ["aa"], "analyzer"),
        ({"stop_words": "french"}, ["aa"], "stop_words"),
        ({"vocabulary": ["aa", "aa"]}, ["aa"], "Duplicate"),
        ({"weighting": "tfidf", "dtype": int}, ["aa"], "floating"),
    ],
)
def test_bad_input_is_named(options, texts, message):
    with pytest.raises(ValueError, match=message):
        TextVectorizer(**options).fit_transform(texts)
