"""Naive Bayes agrees with the plain code on its page."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mato


@pytest.mark.parametrize("alpha", [0.1, 1])
def test_naive_bayes(textbook, rng, alpha):
    page, words = textbook("naive-bayes"), [f"word{n:02}" for n in range(20)]
    y, usage = rng.choice(3, 80, p=[0.5, 0.3, 0.2]), rng.dirichlet(np.ones(20), 3)
    texts = [" ".join(rng.choice(words, rng.integers(1, 12), p=usage[label])) for label in y]
    vectorizer = mato.TextVectorizer()
    X = vectorizer.fit_transform(texts)
    counts = page.count_words(texts, vectorizer.get_feature_names_out())
    learned, model = page.fit(counts, y, alpha), mato.MultinomialNB(alpha=alpha).fit(X, y)
    assert_allclose(model.class_log_prior_, learned[0], atol=1e-12)
    assert_allclose(model.feature_log_prob_, learned[1], atol=1e-12)
    assert_allclose(model.predict_proba(X), page.predict_proba(counts, *learned), atol=1e-12)
    assert (model.predict(X) == page.predict(counts, np.unique(y), *learned)).all()
