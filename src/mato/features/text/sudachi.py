"""True Japanese words, from SudachiPy's dictionary."""

import re
from functools import cache
from typing import Any

from mato.core.errors import MatoError
from mato.features.text.grams import Splitter

# SudachiPy refuses more than 48 KB at once, so long texts go in pieces that end with a sentence.
_PIECE = re.compile(r".{1,4000}\Z|.{1,4000}[。!?\s]|.{1,4000}", re.DOTALL)


def splitter() -> Splitter:
    """Splits a text into its words, without spaces and punctuation. For one thread at a time."""
    tokenizer = _dictionary().tokenizer()

    def split(text: str) -> list[str]:
        pieces = _PIECE.findall(text)
        words = (word.surface() for piece in pieces for word in tokenizer.tokenize(piece))
        return [word for word in words if any(map(str.isalnum, word))]

    return split


@cache
def _dictionary() -> Any:
    try:
        from sudachipy import Dictionary

        return Dictionary()
    except ImportError as fault:
        raise MatoError("Splitting with SudachiPy needs mato's extra `ja`.") from fault
