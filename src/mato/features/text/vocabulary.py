"""How many rows hold each term, in a form that merges across the parts of a table."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mato.core.arrays import Ints
from mato.features.text.grams import Grams
from mato.features.text.order import alphabetical
from mato.features.text.terms import Lexicon, Terms
from mato.features.text.tokens import Tokens


@dataclass(frozen=True)
class Vocabulary:
    """All that `Words.fit` asks of `Tokens`, without the rows."""

    grams: Grams
    terms: Terms  # in alphabetical order
    counts: Ints  # (2, terms): the rows that hold each, and its occurrences
    rows: int

    @classmethod
    def of(cls, tokens: Tokens) -> Self:
        counts = np.array(tokens.frequencies())
        held = np.flatnonzero(counts[0])
        return cls(tokens.grams, tokens.terms.take(held), counts[:, held], len(tokens))

    def __len__(self) -> int:
        return self.rows

    def frequencies(self) -> tuple[Ints, Ints]:
        return self.counts[0], self.counts[1]

    def merge(self, other: Vocabulary, most: int) -> Vocabulary:
        """Beyond `most` terms, the rarest are forgotten."""
        lexicon = Lexicon(len(self.terms) + len(other.terms) + 1)
        own_ids, other_ids = lexicon.add(self.terms.spans), lexicon.add(other.terms.spans)
        terms = lexicon.terms()
        counts = np.zeros((2, len(terms)), np.int64)
        counts[:, own_ids] = self.counts
        counts[:, other_ids] += other.counts
        kept = alphabetical(terms) if len(terms) else np.empty(0, np.int64)
        if len(kept) > most:
            kept = kept[np.sort(np.argsort(-counts[0, kept], kind="stable")[:most])]
        return Vocabulary(self.grams, terms.take(kept), counts[:, kept], self.rows + other.rows)
