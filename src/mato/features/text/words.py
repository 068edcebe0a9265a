"""The fitted step that turns one text column into sparse features."""

from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl

from mato.core.arrays import Floats, Ints, Ints32, sealed
from mato.core.frozen import Frozen, require
from mato.features.text import attribution, order
from mato.features.text.grams import Grams
from mato.features.text.terms import Terms
from mato.features.text.tokens import Tokens, tokenise
from mato.features.text.vocabulary import Vocabulary
from mato.features.text.weighting import Weighting, inverse_frequency, select


class Words(Frozen, frozen=True, tag="Words"):
    """A vocabulary, in alphabetical order, and how its counts are weighted.

    >>> tokens = tokenise(pl.Series(["a cat", "a dog, a cat"]), Grams(words=(1, 1)))
    >>> words = Words.fit("note", tokens, weighting="counts")
    >>> words.names(), words.apply(tokens).toarray().tolist()
    (['a', 'cat'], [[1.0, 1.0], [2.0, 1.0]])
    """

    is_sparse: ClassVar[bool] = True

    column: str
    grams: Grams
    terms: Terms
    weighting: Weighting

    @classmethod
    def fit(
        cls,
        column: str,
        tokens: Tokens | Vocabulary,
        *,
        weighting: Literal["counts", "binary", "tfidf"],
        min_df: int = 2,
        max_features: int | None = None,
    ) -> Self:
        """Learn from these rows alone. `max_features` keeps the terms found in the most rows."""
        rows, _ = tokens.frequencies()
        kept = select(rows, rows, min_df, len(tokens), max_features)
        if weighting == "tfidf":
            scheme = Weighting(inverse_frequency(rows[kept], len(tokens)), sublinear=True, norm=2)
        else:
            scheme = Weighting(np.empty(0), binary=weighting == "binary")
        return cls(column, tokens.grams, tokens.terms.take(kept), scheme)

    @property
    def width(self) -> int:
        return len(self.terms)

    @cached_property
    def own_features(self) -> Ints32:
        """Each of its terms' features. Making them for each call would cost more than a text."""
        return sealed(np.arange(self.width), np.int32)

    def apply(self, values: Tokens | pl.Series) -> Any:
        """A float32 CSR array with a row for each text. Unknown terms are left out."""
        if isinstance(values, Tokens):
            require(values.grams == self.grams, "these tokens were cut into other n-grams")
            feature_of = order.positions(values.terms, among=self.terms)
        else:
            values = tokenise(values, self.grams, known=self.terms)
            feature_of = self.own_features
        return self.weighting.matrix(values, feature_of, self.width, np.float32)

    def names(self) -> list[str]:
        """The terms. Beside character n-grams, a space at either end marks a word's edge."""
        return self.terms.strings()

    def attribute(
        self, text: str, features: Ints, contributions: Floats
    ) -> list[tuple[str, float]]:
        """The text's own words and phrases, each with its share of the contributions.

        `features` count from this step's first. The largest share in size comes first.
        """
        terms = self.terms.strings(features)
        return attribution.gather(text, self.grams, terms, np.asarray(contributions).tolist())

    def check(self) -> None:
        self.grams.check()
        self.terms.check()
        require(order.is_alphabetical(self.terms), "a vocabulary is out of order")
        idf = self.weighting.idf
        require(
            idf.shape in ((0,), (self.width,))
            and ((idf > 1e-3) & (idf < 1e3)).all()
            and self.weighting.norm in (0, 1, 2),
            "a vocabulary's weights do not fit its terms",
        )
