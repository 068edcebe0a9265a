"""Texts to a sparse matrix, as a scikit-learn transformer."""

from collections.abc import Mapping
from dataclasses import KW_ONLY
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints, Ints32
from mato.estimators import inputs
from mato.estimators.analyzer import analyse
from mato.estimators.parameters import parameters
from mato.features.text import Tokens, Words
from mato.features.text.order import alphabetical
from mato.features.text.terms import Lexicon, Spans, Terms
from mato.features.text.weighting import Weighting, inverse_frequency, select

_NORMS = {None: 0, "l1": 1, "l2": 2}


@parameters
class TextVectorizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Count the words or character n-grams of texts, in any script.

    It takes `CountVectorizer`'s parameters, and these:

    - `normalize`: NFKC and full case folding, so that `ＡＢＣ` is `abc`.
    - `unspaced_range`: the character n-grams that stand in for words in Japanese and other
      scripts without spaces. `tokenizer="sudachi"` finds true words instead.
    - `weighting`: "counts", or "tfidf", which `norm` and `sublinear_tf` then adjust.

    >>> vectorizer = TextVectorizer()
    >>> vectorizer.fit_transform(["Cat, ＣＡＴ!", "黒猫"]).toarray().tolist()
    [[2, 0, 0, 0], [0, 1, 1, 1]]
    >>> vectorizer.get_feature_names_out().tolist()
    ['cat', '猫', '黒', '黒猫']
    """

    _: KW_ONLY
    input: str = "content"
    encoding: str = "utf-8"
    decode_error: str = "strict"
    strip_accents: Any = None
    lowercase: bool = True
    normalize: bool = True
    preprocessor: Any = None
    tokenizer: Any = None
    stop_words: Any = None
    token_pattern: str | None = None
    ngram_range: tuple[int, int] = (1, 1)
    unspaced_range: tuple[int, int] = (1, 2)
    analyzer: Any = "word"
    max_df: float = 1.0
    min_df: float = 1
    max_features: int | None = None
    vocabulary: Any = None
    binary: bool = False
    weighting: str = "counts"
    norm: str | None = "l2"
    sublinear_tf: bool = False
    dtype: Any = None
    n_jobs: int | None = None

    def fit(self, raw_documents: Any, y: Any = None) -> Self:
        with threads.limit(self.n_jobs):
            self._learn(raw_documents)
        return self

    def fit_transform(self, raw_documents: Any, y: Any = None) -> Any:
        with threads.limit(self.n_jobs):
            return self._matrix(*self._learn(raw_documents))

    def transform(self, raw_documents: Any) -> Any:
        """A row for each text. Terms outside the vocabulary are left out."""
        record = self._fitted()
        with threads.limit(self.n_jobs):
            tokens = analyse(self, raw_documents, record.terms)
            return self._matrix(tokens, record.own_features)

    def inverse_transform(self, X: Any) -> list[Array]:
        """The terms that each row holds."""
        names, rows = self.get_feature_names_out(), sparse.csr_array(X)
        if rows.shape[1] != len(names):
            raise ValueError(f"X has {rows.shape[1]} features, but there are {len(names)} terms.")
        return [names[rows[[row]].nonzero()[1]] for row in range(rows.shape[0])]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return self._by_column(np.array(self._fitted().names(), object))

    @cached_property
    def vocabulary_(self) -> dict[str, int]:
        """Each term's column. Built on first use: it can cost more than the fit."""
        return {term: column for column, term in enumerate(self.get_feature_names_out())}

    @property
    def idf_(self) -> Floats:
        if not len(idf := self._fitted().weighting.idf):
            raise AttributeError("idf_ exists only with weighting='tfidf'.")
        return self._by_column(idf)

    def _fitted(self) -> Words:
        if not hasattr(self, "record_"):
            if self.vocabulary is None or self.weighting != "counts":
                check_is_fitted(self, "record_")
            self._learn([])  # counting a given vocabulary needs no fit
        return self.record_

    def _learn(self, documents: Any) -> tuple[Tokens, Ints32]:
        """Fit, and return the tokens with each of their terms' features."""
        inputs.check_choice("weighting", self.weighting, ("counts", "tfidf"))
        inputs.check_choice("norm", self.norm, tuple(_NORMS))
        given, columns = (None, None) if self.vocabulary is None else _given(self.vocabulary)
        tokens = analyse(self, documents, given)
        rows, totals = tokens.frequencies()
        kept = np.arange(len(rows)) if given else self._select(len(tokens), rows, totals)
        weighting = Weighting(np.empty(0), bool(self.binary))
        if self.weighting == "tfidf":
            idf = inverse_frequency(rows[kept], len(tokens))
            weighting = Weighting(idf, weighting.binary, bool(self.sublinear_tf), _NORMS[self.norm])
        terms = tokens.terms if len(kept) == len(rows) else tokens.terms.take(kept)
        self.record_: Words = Words("", tokens.grams, terms, weighting)
        self._columns = columns  # each term's, if a given vocabulary is not in alphabetical order
        self.fixed_vocabulary_ = given is not None
        self.__dict__.pop("vocabulary_", None)
        feature_of = np.full(len(rows), -1, np.int32)
        feature_of[kept] = np.arange(len(kept))
        return tokens, feature_of

    def _select(self, count: int, rows: Ints, totals: Ints) -> Ints:
        least, most = _rows("min_df", self.min_df, count), _rows("max_df", self.max_df, count)
        if self.max_features is not None:
            inputs.check_number("max_features", self.max_features, least=1, whole=True)
        if not len(rows):
            raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
        if most < least:
            raise ValueError("max_df corresponds to < documents than min_df")
        kept = select(rows, rows if self.binary else totals, least, most, self.max_features)
        if not len(kept):
            raise ValueError("After pruning, no terms remain. Lower min_df or raise max_df.")
        return kept

    def _matrix(self, tokens: Tokens, feature_of: Ints32) -> Any:
        weighting = self.record_.weighting
        usual = np.float64 if len(weighting.idf) else np.int64
        dtype = np.dtype(usual if self.dtype is None else self.dtype)
        if len(weighting.idf) and dtype.kind != "f":
            raise ValueError(f"TF-IDF needs a floating-point dtype, not {dtype}.")
        as_array = get_config().get("sparse_interface") == "sparray"
        form = sparse.csr_array if as_array else sparse.csr_matrix
        matrix = weighting.matrix(tokens, feature_of, self.record_.width, dtype, form)
        if self._columns is not None:
            matrix = matrix[:, np.argsort(self._columns)].sorted_indices()
            matrix.has_canonical_format = True
        return matrix

    def _by_column(self, by_term: Array) -> Array:
        return by_term if self._columns is None else by_term[np.argsort(self._columns)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


def _rows(name: str, value: Any, count: int) -> float:
    """A whole number is a count of rows, and any other a share of them."""
    if isinstance(value, Integral) and int(value) >= 0:
        return int(value)
    if isinstance(value, Real) and 0 <= float(value) <= 1:
        return float(value) * count
    raise ValueError(f"{name} must be a count of texts or a share from 0 to 1, not {value!r}.")


def _given(vocabulary: Any) -> tuple[Terms, Ints]:
    """The user's terms in alphabetical order, and the column of each."""
    if isinstance(vocabulary, str):
        raise ValueError("vocabulary must be a list of terms, or a dict of their columns.")
    if isinstance(vocabulary, Mapping):
        if sorted(vocabulary.values()) != list(range(len(vocabulary))):
            raise ValueError("vocabulary must give its terms the columns 0, 1, 2…, once each.")
        names = sorted(vocabulary, key=vocabulary.__getitem__)
    else:
        names = sorted(vocabulary) if isinstance(vocabulary, set | frozenset) else list(vocabulary)
    if not names:
        raise ValueError("empty vocabulary passed to fit")
    lexicon = Lexicon(len(names))
    repeats = np.flatnonzero(lexicon.add(Spans.of(names)) != np.arange(len(names)))
    if len(repeats):
        raise ValueError(f"Duplicate term in vocabulary: {names[repeats[0]]!r}")
    columns = alphabetical(lexicon.terms())
    return lexicon.terms().take(columns), columns
