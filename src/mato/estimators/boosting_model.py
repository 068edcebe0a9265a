"""What the two gradient-boosting estimators share: parameters, categories and early stopping."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import narwhals as nw
import numpy as np
from msgspec import structs
from scipy import sparse
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing, check_array, indexable
from sklearn.utils.validation import check_is_fitted, validate_data

from mato.core.arrays import Array, Floats, Ints
from mato.core.matrix import Matrix
from mato.estimators import inputs
from mato.estimators.encoders import OrdinalEncoder
from mato.estimators.trees_model import Targets, TreesModel, categorical_positions
from mato.learners.trees.boosting.fitting import fit_boosting
from mato.learners.trees.boosting.rows import Labelled
from mato.learners.trees.boosting.settings import BoostingSettings
from mato.predictors.trees import Trees, join

_MANY_ROWS = 10_000  # "auto" stops early above this, and a scorer sees no more training rows
_SAME_NAMES = (
    *("learning_rate", "max_iter", "max_leaf_nodes", "max_depth", "min_samples_leaf"),
    *("l2_regularization", "max_features", "max_bins", "symmetric", "n_iter_no_change", "tol"),
)


class BoostingModel(TreesModel):
    """Subclasses have `_targets`, which reads y, and `_loss`, which gives the loss's settings."""

    _encoder: OrdinalEncoder | None
    _scorer: _RoundScorer | None = None  # while a fit is being scored

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """`X_val` and `y_val` are rows to stop early on, in place of a share of `X`."""
        self._check_stopping(X_val, y_val)
        earlier = getattr(self, "record_", None) if self.warm_start else None
        matrix = self._features(X, fitting=earlier is None).in_row_order()
        codes, weights, classes = self._targets(y, len(matrix), sample_weight, earlier is None)
        settings, done = self._boosting_settings(), self.n_iter_ if earlier else 0
        if earlier is None:
            self._seed = inputs.seed(self.random_state)
            self.train_score_ = self.validation_score_ = np.empty(0)
        elif self.max_iter < done or self.symmetric != earlier.symmetric:
            raise ValueError(
                f"With warm_start, max_iter must be at least n_iter_={done}, and symmetric must "
                "stay as it was."
            )
        if self.max_iter == done:
            return self
        stops = self.early_stopping
        if stops == "auto":
            stops = len(matrix) > _MANY_ROWS or X_val is not None

        parts, sources = [Labelled(matrix, codes, weights)], [(X, np.arange(len(matrix)))]
        if X_val is not None:
            other = self._features(X_val)
            parts.append(Labelled(other, *self._targets(y_val, len(other), sample_weight_val)[:2]))
            sources.append((X_val, np.arange(len(other))))
        elif stops and self.validation_fraction is not None:
            sources = [(X, rows) for rows in self._split(codes, classes)]
            parts = [parts[0].take(rows) for _, rows in sources]
        if earlier:
            parts = [part._replace(margins=earlier.margins(part.X)) for part in parts]
        by_loss = stops and self.scoring == "loss"
        patience = self.n_iter_no_change if by_loss else None
        scorer = _RoundScorer(self, parts, sources, earlier) if stops and not by_loss else None
        self._scorer = scorer
        try:
            fitted = fit_boosting(
                *parts[0][:3],
                classes,
                replace(settings, max_iter=self.max_iter - done, n_iter_no_change=patience),
                seed=self._seed,
                categorical=self._categories,
                validation=parts[1] if len(parts) > 1 else None,
                margins=parts[0].margins,
                first_round=done,
                should_stop=scorer,
            )
        finally:
            del self._scorer
        self.record_ = join([earlier, fitted.record]) if earlier else fitted.record
        self.n_iter_: int = done + fitted.rounds
        self.n_trees_per_iteration_ = len(self.record_.roots) // self.n_iter_
        self.do_early_stopping_ = bool(stops)
        if stops:
            scores = (
                scorer.scores if scorer else (-fitted.training_losses, -fitted.validation_losses)
            )
            self.train_score_ = np.append(self.train_score_[:-1], scores[0])
            self.validation_score_ = np.append(self.validation_score_[:-1], scores[1])
        if self.verbose:
            logging.getLogger("mato").info("Fitted %d rounds of boosting.", self.n_iter_)
        return self

    def _targets(self, y: Any, rows: int, sample_weight: Any, first: bool = False) -> Targets:
        raise NotImplementedError

    def _check_stopping(self, X_val: Any, y_val: Any) -> None:
        inputs.check_choice("early_stopping", self.early_stopping, ("auto", True, False))
        inputs.check_choice("warm_start", self.warm_start, (True, False))
        inputs.check_number("n_iter_no_change", self.n_iter_no_change, least=1, whole=True)
        share = self.validation_fraction
        most = math.inf if isinstance(share, Integral) else 1
        if share is not None and not (isinstance(share, Real) and 0 < float(share) < most):
            raise ValueError(
                f"validation_fraction must be a fraction, a number of rows or None, not {share!r}."
            )
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        if X_val is not None and not self.early_stopping:
            raise ValueError("X_val and y_val need early_stopping to be 'auto' or True.")

    def _split(self, y: Array, classes: int) -> tuple[Ints, Ints]:
        """The training rows and the validation rows, with each class in proportion."""
        share = self.validation_fraction
        count = int(share) if isinstance(share, Integral) else math.ceil(share * len(y))
        if count >= len(y):
            raise ValueError(f"validation_fraction={share} leaves none of n_samples={len(y)}.")
        order = np.random.default_rng(self._seed).permutation(len(y))
        if classes:
            order = order[np.argsort(y.astype(np.min_scalar_type(classes))[order], kind="stable")]
        held_out = np.zeros(len(y), bool)
        held_out[order[(2 * np.arange(count) + 1) * len(y) // (2 * count)]] = True
        return np.flatnonzero(~held_out), np.flatnonzero(held_out)

    def _boosting_settings(self) -> BoostingSettings:
        groups, most = self.interaction_cst, None
        if isinstance(groups, str):
            inputs.check_choice("interaction_cst", groups, ("no_interactions", "pairwise"))
            groups, most = None, 2 if groups == "pairwise" else 1
        try:
            groups = [] if groups is None else [list(group) for group in groups]
        except TypeError:
            raise ValueError(f"interaction_cst must list groups of features: {groups!r}.") from None
        return BoostingSettings(
            **{name: getattr(self, name) for name in _SAME_NAMES},
            **self._loss(),
            multi_output=self.symmetric,
            monotonic_cst=self._directions(),
            interaction_cst=groups,
            max_interactions=most,
        )

    def _directions(self) -> dict[int, int]:
        """The monotonic constraints by position, from a list or from a dict of names."""
        given, names = self.monotonic_cst, list(getattr(self, "feature_names_in_", ()))
        if isinstance(given, dict):
            if unknown := [name for name in given if name not in names]:
                raise ValueError(f"monotonic_cst names {unknown}, which are not feature names.")
            return {names.index(name): direction for name, direction in given.items()}
        if given is not None and np.shape(given) != (self.n_features_in_,):
            raise ValueError(f"monotonic_cst must cover all {self.n_features_in_} features.")
        return {} if given is None else dict(enumerate(given))

    def _features(self, X: Any, fitting: bool = False) -> Matrix:
        """Categories of any kind become codes. Those of a sparse matrix must be codes already."""
        if fitting:
            self._find_categories(X)
        elif "_encoder" not in vars(self):
            check_is_fitted(self)
        if self._encoder is None:
            return inputs.as_given(self, X, fitting=fitting)
        if not hasattr(X, "columns"):
            X = np.array(X, object) if isinstance(X, list) else X
            X = X.toarray() if sparse.issparse(X) else X
            X = check_array(X, dtype=None, ensure_all_finite=False)
        validate_data(self, X, reset=fitting, skip_check_array=True)
        encode = self._encoder.fit_transform if fitting else self._encoder.transform
        values = np.empty(X.shape)
        values[:, self._categories] = encode(_safe_indexing(X, self._categories, axis=1))
        if others := sorted(set(range(X.shape[1])) - set(self._categories)):
            numbers = _safe_indexing(X, others, axis=1)
            values[:, others] = check_array(numbers, dtype=np.float64, ensure_all_finite=False)
        return Matrix.of(values)

    def _find_categories(self, X: Any) -> None:
        wanted, names = self.categorical_features, getattr(X, "columns", ())
        if isinstance(wanted, str):
            inputs.check_choice("categorical_features", wanted, ("from_dtype",))
            frame = nw.from_native(X, eager_only=True, pass_through=True) if len(names) else None
            kinds = frame.schema.dtypes() if isinstance(frame, nw.DataFrame) else []
            wanted = [kind in (nw.Categorical, nw.Enum) for kind in kinds] or None
        width = 0 if wanted is None else np.shape(X)[-1]
        self._categories = sorted(set(categorical_positions(wanted, names, width)))
        self.is_categorical_, self._encoder = None, None
        if self._categories:
            self.is_categorical_ = np.isin(np.arange(width), self._categories)
        if self._categories and not sparse.issparse(X):
            self._encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
            self._encoder.set_output(transform="default")

    def _margins(self, X: Any) -> Floats:
        if self._scorer and (known := self._scorer.margins_of(X)) is not None:
            return known
        return self._scored(X, Trees.margins)

    def _scored(self, X: Any, method: Any) -> Array:
        if "record_" not in vars(self):
            check_is_fitted(self, "record_")
        return super()._scored(X, method)

    def _staged_margins(self, X: Any) -> Iterator[Floats]:
        check_is_fitted(self, "record_")
        matrix, step = self._features(X).in_row_order(), self.n_trees_per_iteration_
        margins, zero = self.record_.intercept, np.zeros(self.record_.outputs)
        for first in range(0, len(self.record_.roots), step):
            trees = structs.replace(self.record_.part(first, first + step), intercept=zero)
            margins = margins + trees.margins(matrix)
            yield margins.copy()


class _RoundScorer:
    """Stops a fit by one of scikit-learn's scorers. It keeps the scored rows' margins up to date,
    so that a round costs no more as the trees grow in number."""

    def __init__(
        self,
        model: BoostingModel,
        parts: list[Labelled],
        sources: list[tuple[Any, Ints]],
        earlier: Trees | None,
    ) -> None:
        self.model, self.score, self.record = model, check_scoring(model, model.scoring), earlier
        some = np.random.default_rng(model._seed).permutation(len(parts[0].X))[:_MANY_ROWS]
        self.parts = [parts[0].take(some), *parts[1:]]
        sources = [(sources[0][0], sources[0][1][some]), *sources[1:]]
        self.given = [_safe_indexing(indexable(X)[0], rows) for X, rows in sources]
        self.margins: list[Floats] = []
        self.scores: tuple[list[float], list[float]] = [], []

    def margins_of(self, X: Any) -> Floats | None:
        return next(
            (z.copy() for z, own in zip(self.margins, self.given, strict=True) if own is X), None
        )

    def __call__(self, trees: Trees) -> bool:
        if not self.margins:  # the first score is that of no new trees
            start = self.record or structs.replace(trees, leaf_scale=0.0)
            self._note(start, [start.margins(part.X) for part in self.parts])
        self.record = join([self.record, trees]) if self.record else trees
        added = structs.replace(trees, intercept=0 * trees.intercept)
        pairs = zip(self.margins, self.parts, strict=True)
        self._note(self.record, [margins + added.margins(part.X) for margins, part in pairs])
        scores, patience = self.scores[len(self.parts) - 1], self.model.n_iter_no_change
        if len(scores) <= patience:
            return False
        return not max(scores[-patience:]) > scores[-patience - 1] + self.model.tol

    def _note(self, record: Trees, margins: list[Floats]) -> None:
        self.model.record_, self.margins = record, margins
        for X, part, scores in zip(self.given, self.parts, self.scores, strict=False):
            y = self.model.classes_[part.y] if hasattr(self.model, "classes_") else part.y
            weights = {} if part.weights is None else {"sample_weight": part.weights}
            scores.append(self.score(self.model, X, y, **weights))
