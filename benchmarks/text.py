"""Text to counts, plus Naive Bayes, on synthetic English-like and Japanese-like texts."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import harness
import numpy as np
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import log_loss

import mato

CLASSES = 4


@cache
def corpus(language: str, rows: int) -> tuple[list[str], np.ndarray]:
    """Words drawn by Zipf's law, with a few that lean towards each class."""
    rng = np.random.default_rng(0)

    def spell(first: str, letters: int, size: int) -> str:
        return "".join(chr(ord(first) + int(letters * u**2)) for u in rng.random(size))

    def word() -> str:
        if language == "English":
            return spell("a", 26, rng.integers(2, 10)) + rng.choice([" ", ", "], p=[0.9, 0.1])
        stem, ending = spell("一", 2000, rng.integers(1, 3)), spell("あ", 80, rng.integers(3))
        return stem + ending + rng.choice(["", "。"], p=[0.9, 0.1])

    words = np.array([word() for _ in range(50_000)], object)
    labels, sizes = rng.integers(CLASSES, size=rows), rng.integers(5, 30, size=rows)
    ranks = (len(words) ** rng.random(sizes.sum())).astype(int) - 1
    leaning = rng.random(len(ranks)) < 0.1
    ranks[leaning] = (ranks // CLASSES * CLASSES + np.repeat(labels, sizes))[leaning]
    texts = ["".join(row).capitalize() for row in np.split(words[ranks], sizes.cumsum()[:-1])]
    return texts, labels


def classify(vectorizer: Any, model: Any, language: str, rows: int) -> tuple[Any, Any]:
    """Fit on four fifths of the texts, and score the rest."""
    texts, labels = corpus(language, rows)
    cut = rows * 4 // 5
    words = vectorizer()
    fitted = model().fit(words.fit_transform(texts[:cut]), labels[:cut])
    return labels[cut:], fitted.predict_proba(words.transform(texts[cut:]))


def cells(rows: int = 100_000) -> Iterator[harness.Cell]:
    bigrams = {"ngram_range": (1, 2)}
    fragments = {"analyzer": "char_wb", "ngram_range": (2, 4)}
    characters = {"analyzer": "char", "ngram_range": (1, 2)}
    # scikit-learn's word analyser cannot split Japanese, so there it counts characters.
    for language, unit, ours, theirs in [
        ("English", "words", {}, {}),
        ("English", "word 1-2-grams", bigrams, bigrams),
        ("English", "character 2-4-grams", fragments, fragments),
        ("Japanese", "defaults", {}, characters),
        ("Japanese", "character 1-2-grams", characters, characters),
    ]:
        corpus(language, rows)  # made before the clock starts
        sides = {
            "mato": (partial(mato.TextVectorizer, **ours), mato.MultinomialNB),
            "scikit-learn": (partial(CountVectorizer, **theirs), naive_bayes.MultinomialNB),
        }
        yield harness.Cell(
            f"Text to counts, Naive Bayes: {rows:,} {language} texts, {unit}",
            {name: partial(classify, *side, language, rows) for name, side in sides.items()},
            target=5,
            quality=lambda scored: log_loss(*scored),
        )
    texts = corpus("English", rows)[0]
    sides = {"mato": mato.TextVectorizer(), "scikit-learn": CountVectorizer()}
    for job, method, count in [
        ("200 texts", "fit_transform", 200),
        ("one more text", "transform", 1),
        ("10,000 more texts", "transform", 10_000),
    ]:
        runs = {name: partial(getattr(side, method), texts[:count]) for name, side in sides.items()}
        yield harness.Cell(
            f"Text to counts: {job}",
            runs,
            prepare=lambda: [side.fit(texts[-10_000:]) for side in sides.values()],
        )


if __name__ == "__main__":
    harness.main(cells)
