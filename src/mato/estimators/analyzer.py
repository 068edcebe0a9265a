"""From `CountVectorizer`'s parameters to calls of the tokeniser."""

import re
from collections.abc import Callable
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import narwhals as nw
import polars as pl
from sklearn.feature_extraction.text import (
    ENGLISH_STOP_WORDS,
    strip_accents_ascii,
    strip_accents_unicode,
)

from mato.estimators import inputs
from mato.features.text import sudachi
from mato.features.text.characters import UNSPACED_SCRIPTS, fold
from mato.features.text.grams import Grams, Range, Splitter
from mato.features.text.terms import Lexicon, Spans, Terms
from mato.features.text.tokens import Texts, Tokens, tokenise

_ACCENTS = {"ascii": strip_accents_ascii, "unicode": strip_accents_unicode}
_UNSPACED_WORD = re.compile(f"[{UNSPACED_SCRIPTS}]{{2,}}")


def analyse(options: Any, documents: Any, known: Terms | None) -> Tokens:
    """Tokenise as a `TextVectorizer`'s parameters say. Python steps run only if they ask."""
    texts = _texts(options, documents)
    if callable(options.analyzer):
        return tokenise(texts, Grams(words=(1, 1)), known=known, split=options.analyzer)
    inputs.check_choice("analyzer", options.analyzer, ("word", "char", "char_wb"))
    by_word = options.analyzer == "word"
    split = _splitter(options) if by_word else None
    stop_words = _stop_words(options.stop_words) if by_word else []
    steps = _edits(options, [] if split else stop_words)
    if options.preprocessor is not None:
        steps.insert(0, options.preprocessor)
    elif steps or split:
        steps.insert(0, partial(fold, normalize=options.normalize, lowercase=options.lowercase))
    for step in steps:
        texts = [step(text) for text in texts]
    stop = None
    if stop_words:
        stop = Lexicon()
        stop.add(Spans.of(stop_words))
    return tokenise(texts, _grams(options, folded=bool(steps)), known=known, split=split, stop=stop)


def _texts(options: Any, documents: Any) -> Texts:
    if isinstance(documents, str | bytes):
        raise ValueError("Iterable over raw text documents expected, string object received.")
    if len(getattr(documents, "shape", ())) > 1:
        raise ValueError(f"Pass one column of texts, not a table of shape {documents.shape}.")
    inputs.check_choice("input", options.input, ("content", "file", "filename"))
    is_strings = isinstance(documents, pl.Series) and documents.dtype == pl.String
    if is_strings and options.input == "content":
        return documents.fill_null("")
    if not isinstance(documents, list) and nw.dependencies.is_into_series(documents):
        series = nw.from_native(documents, series_only=True)
        texts = series.to_list()
        for row in series.is_null().arg_true().to_list():
            texts[row] = None
    else:
        texts = documents.tolist() if hasattr(documents, "tolist") else list(documents)
    if options.input == "filename":
        texts = [Path(name).read_bytes() for name in texts]
    elif options.input == "file":
        texts = [file.read() for file in texts]
    if set(map(type, texts)) <= {str}:
        return texts
    return [_text(options, text, row) for row, text in enumerate(texts)]


def _text(options: Any, text: Any, row: int) -> str:
    if isinstance(text, bytes):
        return text.decode(options.encoding, options.decode_error)
    if text is None or (isinstance(text, float) and text != text):
        return ""
    # A user's own function may take documents of any kind, such as lists of words.
    if isinstance(text, str) or callable(options.analyzer) or options.preprocessor is not None:
        return text
    raise ValueError(f"Document {row} is not text, but {type(text).__name__}: {text!r:.60}")


def _grams(options: Any, folded: bool) -> Grams:
    sizes = _range("ngram_range", options.ngram_range)
    normalize, lowercase = (
        bool(on) and not folded for on in (options.normalize, options.lowercase)
    )
    grams = partial(Grams, normalize=normalize, lowercase=lowercase)
    if options.analyzer == "word":
        unspaced = _range("unspaced_range", options.unspaced_range)
        return grams(words=sizes, unspaced=unspaced, shortest_word=2)
    return grams(characters=sizes, unspaced=sizes, across_words=options.analyzer == "char")


def _range(name: str, value: Any) -> Range:
    is_pair = isinstance(value, tuple | list) and len(value) == 2
    if not (is_pair and all(isinstance(n, Integral) for n in value) and 1 <= value[0] <= value[1]):
        raise ValueError(f"{name} must be (least, most), with 1 <= least <= most, not {value!r}.")
    return int(value[0]), int(value[1])


def _splitter(options: Any) -> Splitter | None:
    if callable(options.tokenizer):
        return options.tokenizer
    if options.tokenizer is not None:
        inputs.check_choice("tokenizer, if not a function,", options.tokenizer, ("sudachi",))
        return sudachi.splitter()
    if options.token_pattern is None:
        return None
    pattern = re.compile(options.token_pattern)
    if pattern.groups > 1:
        raise ValueError("More than 1 capturing group in token_pattern: it may capture only one.")
    return pattern.findall


def _stop_words(stop_words: Any) -> list[str]:
    if isinstance(stop_words, str):
        inputs.check_choice("stop_words, if not a list,", stop_words, ("english",))
        return list(ENGLISH_STOP_WORDS)
    return [] if stop_words is None else list(stop_words)


def _edits(options: Any, stop_words: list[str]) -> list[Callable[[str], str]]:
    """What is done to each text between folding and splitting."""
    edits: list[Callable[[str], str]] = []
    if (strip := options.strip_accents) and options.preprocessor is None:
        if not callable(strip):
            inputs.check_choice("strip_accents", strip, tuple(_ACCENTS))
        edits.append(_ACCENTS.get(strip, strip))
    # With no dictionary a Japanese word is never a token, so it is cut out wherever it stands.
    if phrases := sorted(filter(_UNSPACED_WORD.fullmatch, stop_words), key=len, reverse=True):
        edits.append(partial(re.compile("|".join(map(re.escape, phrases))).sub, " "))
    return edits
