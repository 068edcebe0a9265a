"""The models that `train` can try, each with the one setting that it tunes."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from mato.features.styles import Style
from mato.learners.linear.descent import DescentSettings, fit_descent
from mato.learners.linear.least_squares import ridge_path
from mato.learners.linear.newton import fit_logistic
from mato.learners.naive_bayes import fit_naive_bayes
from mato.learners.svm.linear_svc import LinearSVCSettings, fit_linear_svc
from mato.learners.svm.svc import SVCSettings, fit_svc
from mato.learners.trees.forest import ForestSettings, fit_forest
from mato.learners.trees.tree import TreeSettings, fit_tree
from mato.learners.xgboost import fitting
from mato.workflow.train.candidates.base import Candidate, Learned
from mato.workflow.train.sample import Sample

Positive = Annotated[float, Meta(gt=0)]
Amount = Annotated[float, Meta(ge=0)]
Count = Annotated[int, Meta(ge=1)]

_MOST_ROUNDS = 2000


def _has_words(sample: Sample) -> bool:
    """TF-IDF entries are small where one-hot ones are not, and small entries need less penalty."""
    return sample.X.cells - sample.X.dense.size > 0 and bool(sample.X.data.min() < 0.4)


class Logistic(Candidate):
    tuned = "C"
    accepts: ClassVar = {"C": Positive, "solver": Literal["newton", "gd"], "max_iter": Count}
    gives_log_odds = True

    def ladder(self, sample: Sample) -> Sequence[float]:
        first = 1 if _has_words(sample) else 30 / len(sample.y)
        return (first * 4.0 ** np.arange(5 if _has_words(sample) else 8)).tolist()

    def fit(self, sample: Sample, setting: float) -> Learned:
        return next(self.climb(sample, [setting]))

    def climb(self, sample: Sample, settings: Sequence[float]) -> Iterator[Learned]:
        rows, classes, record = sample.rows, sample.classes, None
        descends = self.params.get("solver") == "gd"
        most = self.params.get("max_iter", 1000 if descends else 100)
        for C in settings:  # each starts from the last one's answer
            if descends:
                plan = DescentSettings("logistic", epochs=most, penalty=1 / C)
                descent = fit_descent(rows, classes, plan, sample.seed, record)
                record, curve = descent.record, descent.curve
            else:
                fit = fit_logistic(rows, classes, 1 / C, start=record, tol=1e-2, max_iter=most)
                record, curve = fit.record, None
            yield Learned(record, C, curve)


class LeastSquares(Candidate):
    tuned = "alpha"
    accepts: ClassVar = {"alpha": Amount}
    predicts = ("numbers",)

    def ladder(self, sample: Sample) -> Sequence[float]:
        first = 10 if _has_words(sample) else len(sample.y) / 3
        return (first / 3.0 ** np.arange(14)).tolist()

    def fit(self, sample: Sample, setting: float) -> Learned:
        return next(self.climb(sample, [setting]))

    def climb(self, sample: Sample, settings: Sequence[float]) -> Iterator[Learned]:
        return map(Learned, ridge_path(sample.rows, settings, tol=1e-2), settings)


class Descent(Candidate):
    accepts: ClassVar = {"eta0": Positive, "max_iter": Count, "batch_size": Count}

    def fit(self, sample: Sample, setting: float) -> Learned:
        is_perceptron = self.family == "perceptron"
        plan = DescentSettings(
            "perceptron" if is_perceptron else "adaline",
            rate=self.params.get("eta0"),
            batch=self.params.get("batch_size"),
            epochs=self.params.get("max_iter", 30 if is_perceptron else 300),
        )
        descent = fit_descent(sample.rows, sample.classes, plan, sample.seed)
        return Learned(descent.record, setting, descent.curve)


class NaiveBayes(Candidate):
    tuned = "alpha"
    accepts: ClassVar = {"alpha": Amount}

    def ladder(self, sample: Sample) -> Sequence[float]:
        return [1.0, 0.3, 0.1, 0.03, 0.01] if len(sample.y) < 200_000 else [0.1]

    def fit(self, sample: Sample, setting: float) -> Learned:
        return Learned(fit_naive_bayes(sample.rows, sample.classes, alpha=setting), setting)


class LinearMargin(Candidate):
    tuned = "C"
    accepts: ClassVar = {
        "C": Positive,
        "loss": Literal["hinge", "squared_hinge"],
        "max_iter": Count,
    }

    def ladder(self, sample: Sample) -> Sequence[float]:
        return [1.0] if _has_words(sample) else (3.0 ** np.arange(8) / len(sample.y)).tolist()

    def fit(self, sample: Sample, setting: float) -> Learned:
        plan = LinearSVCSettings(C=setting, tol=5e-2, **self.others)
        return Learned(fit_linear_svc(*sample.arguments, plan, sample.seed).record, setting)


class KernelMargin(Candidate):
    tuned = "C"
    accepts: ClassVar = {
        "C": Positive,
        "kernel": Literal["linear", "rbf", "poly"],
        "gamma": Positive | Literal["scale", "auto"],
        "degree": Count,
        "coef0": float,
    }

    def ladder(self, sample: Sample) -> Sequence[float]:
        return [1.0, 10.0]

    def fit(self, sample: Sample, setting: float) -> Learned:
        # A model that may bend more may also look more closely.
        gamma = 0.8 * setting**0.5 / (sample.X.dense.var(axis=0).sum() or 1)
        plan: dict[str, Any] = {"tol": 2e-2, "gamma": "scale" if "C" in self.params else gamma}
        plan |= self.others
        return Learned(fit_svc(*sample.arguments, SVCSettings(C=setting, **plan)).record, setting)


class Tree(Candidate):
    tuned = "max_leaf_nodes"
    accepts: ClassVar = dict.fromkeys(TreeSettings.__dataclass_fields__, int | float | str | None)
    predicts = ("classes", "numbers")

    def ladder(self, sample: Sample) -> Sequence[float]:
        if self.params:  # the user has shaped the tree
            return [0]
        return (max(2, sample.classes) * 2 ** np.arange(1, 8)).tolist()

    def fit(self, sample: Sample, setting: float) -> Learned:
        plan = dict(self.params) or {
            "max_leaf_nodes": round(setting),
            "min_samples_leaf": int(np.clip(len(sample.y) // 100, 1, 10)),
        }
        options: dict[str, Any] = {"seed": sample.seed, "categorical": sample.categorical}
        return Learned(fit_tree(*sample.arguments, TreeSettings(**plan), **options).record, setting)


class Forest(Candidate):
    tuned = "min_samples_leaf"
    accepts: ClassVar = {**Tree.accepts, "n_estimators": Count, "max_samples": int | float}
    predicts = ("classes", "numbers")

    def ladder(self, sample: Sample) -> Sequence[float]:
        return [max({0: 2, 2: 6}.get(sample.classes, 1), len(sample.y) // 10_000)]

    def fit(self, sample: Sample, setting: float) -> Learned:
        plan = {
            "max_features": "sqrt" if sample.classes > 2 or sample.X.width > 100 else 0.35
        } | self.others
        trees = int(plan.pop("n_estimators", 200 if len(sample.y) < 5000 else 100))
        settings = ForestSettings(min_samples_leaf=setting, **plan)  # type: ignore[arg-type]
        return Learned(
            fit_forest(*sample.arguments, settings, trees=trees, seed=sample.seed).record, setting
        )


class Boosting(Candidate):
    tuned = "n_estimators"
    accepts: ClassVar = {
        **dict.fromkeys(fitting.PARAMETERS, int | float | str),
        "n_estimators": Count,
        "learning_rate": Amount,
    }
    predicts = ("classes", "numbers")
    gives_log_odds = True

    def ladder(self, sample: Sample) -> Sequence[float]:
        return [100, _MOST_ROUNDS]  # the first is for rows too few to search on

    def fit(self, sample: Sample, setting: float) -> Learned:
        return self.boost(sample, rounds=max(1, round(setting)))

    def search(self, sample: Sample, tune: Sample) -> Learned:
        patience = int(np.clip(2 / (self.params["learning_rate"] or 1), 8, 50))
        return self.boost(
            sample, rounds=_MOST_ROUNDS, stop_on=tune.arguments[:3], patience=patience
        )

    def boost(self, sample: Sample, **plan: Any) -> Learned:
        """The one step that a cluster does in its own way."""
        boosted = fitting.fit_boosting(
            *sample.arguments, params=self.others, seed=sample.seed, **plan
        )
        return Learned(boosted.record, boosted.rounds)

    def with_more_rows(self, setting: float, times: float) -> float:
        return setting * times**0.5


MODELS: dict[str, tuple[type[Candidate], Style]] = {
    "perceptron": (Descent, "plain"),
    "adaline": (Descent, "plain"),
    "logistic": (Logistic, "plain"),
    "linear": (LeastSquares, "plain"),
    "linear_svc": (LinearMargin, "plain"),
    "svc": (KernelMargin, "even"),
    "naive_bayes": (NaiveBayes, "counts"),
    "tree": (Tree, "readable"),
    "forest": (Forest, "trees"),
    "xgboost": (Boosting, "boosted"),
}
