"""Which words a text column uses, in a form that holds no row and no rare word."""

from typing import Self

import numpy as np
import polars as pl

from mato.core.arrays import Ints
from mato.core.frozen import Frozen, require
from mato.evaluation.identity import hash_texts

_SAMPLE = 2000  # texts of a batch: plenty to fill a dozen bins
_LETTERS = 300  # from the start of each
_MOST_WORDS = 300
_LEAST_ROWS = 5  # a word in fewer texts might name a person
_BINS = 12
# Scripts without spaces are cut into pairs of characters. Digits are dates and serial numbers.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = rf"[{_UNSPACED}]{{1,2}}|[\p{{L}}--[{_UNSPACED}]]+"


class WordProfile(Frozen, frozen=True, tag="WordProfile"):
    """Two histograms in which each text counts once, so that they compare like any other column's.

    The first bins a text by the share of its words that are common ones, which falls when new
    words arrive. The second bins it by the least hash of its common words (a MinHash), which
    moves when the same words are used in other proportions.
    """

    common: Ints  # hashes of the commonest words, ascending
    counts: Ints  # (2, bins)

    @classmethod
    def of(cls, texts: pl.Series) -> Self | None:
        """Half of the texts choose the words and half are counted, as new texts would be."""
        texts = texts.drop_nulls()
        chooses = np.random.default_rng(0).random(len(texts)) < 0.5
        rows, words = _words(texts.filter(chooses))
        once_a_text = np.unique(rows << 32 | words) & 0xFFFFFFFF
        distinct, holders = np.unique(once_a_text, return_counts=True)
        top = np.argsort(-holders, kind="stable")[:_MOST_WORDS]
        common = np.sort(distinct[top[holders[top] >= _LEAST_ROWS]])
        counts = cls(common, np.empty(0, np.int64)).count(texts.filter(~chooses))
        return cls(common, counts) if len(common) and counts.any() else None

    def count(self, texts: pl.Series) -> Ints:
        rows, words = _words(texts.drop_nulls())
        distinct, rows = np.unique(rows, return_inverse=True)
        is_common = np.isin(words, self.common)
        share = np.bincount(rows, is_common) / np.bincount(rows)
        least = np.full(len(distinct), 1 << 32)
        np.minimum.at(least, rows[is_common], words[is_common])
        bins = np.ceil(share * (_BINS - 1)), np.where(share > 0, 1 + least % (_BINS - 1), 0)
        return np.array([np.bincount(each.astype(np.int64), minlength=_BINS) for each in bins])

    def check(self) -> None:
        fits = self.common.ndim == 1 and self.counts.shape == (2, _BINS)
        valid = fits and ((self.counts >= 0) & (self.counts <= _SAMPLE)).all()
        require(valid and self.counts.any(axis=1).all(), "a text's profile is malformed")


def _words(texts: pl.Series) -> tuple[Ints, Ints]:
    """For each word in a sample of the texts: the number of its text, and its hash."""
    if len(texts) > _SAMPLE:
        texts = texts.gather(np.random.default_rng(0).choice(len(texts), _SAMPLE, replace=False))
    texts = texts.str.head(_LETTERS).str.normalize("NFKC").str.to_lowercase()
    found = texts.str.extract_all(_WORD).to_list()
    rows = np.repeat(np.arange(len(found)), np.array([len(each) for each in found], np.int64))
    return rows, hash_texts(word for each in found for word in each).astype(np.int64)
