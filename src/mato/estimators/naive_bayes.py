"""Multinomial Naive Bayes as a scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from mato.core import threads
from mato.core.arrays import Array, Floats
from mato.estimators import inputs
from mato.estimators.linear import LinearModel
from mato.estimators.parameters import parameters
from mato.learners import naive_bayes
from mato.learners.naive_bayes import Counts
from mato.stats import links


@parameters
class MultinomialNB(ClassifierMixin, LinearModel):
    """Classify by counts: each word multiplies a class's odds by its share of that class's words.

    `alpha` is added to every count, and may have one value for each feature; 0 gives the raw
    shares. The prior is `class_prior`, or each class's share of the rows, or without
    `fit_prior` the same for all.

    >>> model = MultinomialNB().fit([[3, 0], [0, 1]], ["spam", "ham"])
    >>> model.predict([[2, 1]]).tolist()
    ['spam']
    >>> model.telling_words(["prize", "lunch"], top=1)["spam"]  # doctest: +ELLIPSIS
    [('prize', 0.875...)]
    """

    _: KW_ONLY
    alpha: Any = 1.0
    force_alpha: bool = True
    fit_prior: bool = True
    class_prior: Any = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._learn(X, y, None, sample_weight, reset=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add these rows' counts to those so far. The first call must name all the `classes`."""
        classes = inputs.partial_fit_classes(self, classes)
        return self._learn(X, y, classes, sample_weight, reset=not hasattr(self, "record_"))

    def predict(self, X: Any) -> Array:
        """The most probable class. Of two that are equally probable, the second."""
        best = self._margins(X, links.likeliest)
        return self.classes_.take(best)

    def predict_proba(self, X: Any) -> Floats:
        return self._margins(X, links.probabilities)

    def predict_log_proba(self, X: Any) -> Floats:
        return self._margins(X, links.log_probabilities)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """log P(class) + log P(counts | class), for each class."""
        matrix = inputs.features(self, X, fitting=False)
        return matrix.times(self.feature_log_prob_.T, plus=self.class_log_prior_)

    def telling_words(
        self, names: Sequence[str] | Array | None = None, top: int = 10
    ) -> dict[Any, list[tuple[str, float]]]:
        """For each class, the words that favour it most, with their log likelihood ratios.

        `names` has one for each feature, as from a vectoriser's `get_feature_names_out`.
        """
        check_is_fitted(self)
        inputs.check_number("top", top, least=1, whole=True)
        width = self.n_features_in_
        if names is None:
            names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(width)])
        if len(names) != width:
            raise ValueError(f"There are {len(names)} names for {width} features.")
        ratios = naive_bayes.log_ratios(self._counts(), self._smoothing(width))
        top_terms = {}
        for label, ratio, seen in zip(
            self.classes_.tolist(), ratios.T, self.feature_count_, strict=True
        ):
            favouring = np.flatnonzero((ratio > 0) & (seen > 0))
            best = favouring[np.argsort(-ratio[favouring], kind="stable")[:top]]
            top_terms[label] = [(str(names[j]), float(ratio[j])) for j in best]
        return top_terms

    def _learn(self, X: Any, y: Any, classes: Any, sample_weight: Any, reset: bool) -> Self:
        with threads.limit(self.n_jobs):
            # The rows are read once, which does not repay copying a frame into row order.
            classes, rows = inputs.labelled_rows(
                self, X, y, sample_weight, classes, reset, any_order=True
            )
            counts = naive_bayes.count(rows, len(classes))
        if not reset:
            counts = Counts(*map(np.add, counts, self._counts()))
        log_prior = naive_bayes.log_normalise(self._prior(counts))
        log_likelihood = naive_bayes.log_likelihoods(counts, self._smoothing(rows.width))
        self.classes_ = classes
        self.class_count_: Floats = counts.texts
        self.feature_count_: Floats = counts.words.T
        self.class_log_prior_, self.feature_log_prob_ = log_prior, log_likelihood.T
        self.record_ = naive_bayes.as_linear(log_prior, log_likelihood)
        return self

    def _counts(self) -> Counts:
        return Counts(self.class_count_, self.feature_count_.T)

    def _prior(self, counts: Counts) -> Floats:
        if self.class_prior is None:
            return counts.texts if self.fit_prior else np.ones(len(counts.texts))
        prior = np.asarray(self.class_prior, np.float64)
        if prior.shape != counts.texts.shape:
            raise ValueError("Number of priors must match number of classes.")
        if not (np.isfinite(prior).all() and prior.min() >= 0 and prior.any()):
            raise ValueError(f"class_prior must hold probabilities, not {self.class_prior!r}.")
        return prior

    def _smoothing(self, width: int) -> Floats:
        alpha = np.asarray(self.alpha, np.float64)
        if alpha.shape not in ((), (width,)) or not (np.isfinite(alpha) & (alpha >= 0)).all():
            raise ValueError(
                f"alpha must be a number of at least 0, or {width} of them, not {self.alpha!r}."
            )
        return alpha if self.force_alpha else np.maximum(alpha, 1e-10)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True
        return tags
