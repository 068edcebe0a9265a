"""The models that `train` can try, each with the one setting that it tunes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from msgspec import Meta

from mato.core.arrays import Floats
from mato.features.styles import Style
from mato.learners import boosting
from mato.learners.descent import DescentSettings, fit_descent
from mato.learners.forest import ForestSettings, fit_forest
from mato.learners.least_squares import ridge_path
from mato.learners.linear_svc import LinearSVCSettings, fit_linear_svc
from mato.learners.naive_bayes import fit_naive_bayes
from mato.learners.newton import fit_logistic
from mato.learners.svc import SVCSettings, fit_svc
from mato.learners.tree import TreeSettings, fit_tree
from mato.model.fitted import Predictor
from mato.workflow.complexity import written
from mato.workflow.sample import Sample

Positive = Annotated[float, Meta(gt=0)]
Amount = Annotated[float, Meta(ge=0)]
Count = Annotated[int, Meta(ge=1)]

_WORTH_A_STEP = 5e-4  # of the loss


class Learned(NamedTuple):
    record: Predictor
    setting: float
    epochs: Floats | None = None


@dataclass(frozen=True)
class Candidate:
    name: str
    style: Style
    params: Mapping[str, Any] = field(default_factory=dict)

    tuned: ClassVar[str] = ""  # the parameter that is searched, unless the user gives it
    accepts: ClassVar[dict[str, Any]] = {}  # each parameter's type
    predicts: ClassVar[tuple[str, ...]] = ("classes",)
    gives_log_odds: ClassVar[bool] = False

    @property
    def family(self) -> str:
        """The model's own name, for a variant of it."""
        return self.name if self.name in MODELS else self.name.rpartition("_")[0]

    def ladder(self, sample: Sample) -> Sequence[float]:
        """The settings to try, the simplest model first."""
        return [1.0]

    def fit(self, sample: Sample, setting: float) -> Learned:
        raise NotImplementedError

    def climb(self, sample: Sample, settings: Sequence[float]) -> Iterator[Learned]:
        return (self.fit(sample, setting) for setting in settings)

    def fixed(self, sample: Sample) -> float | None:
        """The setting, if there is nothing to search."""
        if self.tuned in self.params:
            return self.params[self.tuned]
        return ladder[0] if len(ladder := self.ladder(sample)) == 1 else None

    def search(self, sample: Sample, tune: Sample) -> Learned:
        """Climb the ladder while the loss on the tuning rows keeps falling."""
        best, least = None, np.inf
        for learned in self.climb(sample, self.ladder(sample)):
            loss = tune.loss(learned.record, calibrate=not self.gives_log_odds)
            gain, least = least - loss, min(least, loss)
            best = learned if best is None or gain > 0 else best
            if gain < _WORTH_A_STEP * least:
                break
        assert best is not None
        return best

    def with_more_rows(self, setting: float, times: float) -> float:
        return setting

    def describe(self, setting: float) -> str:
        # A setting of 0 stands for none, unless it is the user's own.
        has_setting = self.tuned and (setting or self.params.get(self.tuned) == 0)
        shown = ({self.tuned: setting} if has_setting else {}) | self.others
        return ", ".join(f"{name}={written(value)}" for name, value in shown.items())

    @property
    def others(self) -> dict[str, Any]:
        return {name: value for name, value in self.params.items() if name != self.tuned}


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
        record = None
        for C in settings:
            if self.params.get("solver") == "gd":
                plan = DescentSettings(
                    "logistic", epochs=self.params.get("max_iter", 1000), penalty=1 / C
                )
                descent = fit_descent(sample.rows, sample.classes, plan, sample.seed, record)
                record, epochs = descent.record, descent.curve
            else:
                options = {
                    "start": record,
                    "tol": 1e-2,
                    "max_iter": self.params.get("max_iter", 100),
                }
                record, epochs = (
                    fit_logistic(sample.rows, sample.classes, 1 / C, **options).record,
                    None,
                )
            yield Learned(record, C, epochs)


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
        is_perceptron = self.name == "perceptron"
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
        **dict.fromkeys(boosting.PARAMETERS, int | float | str),
        "n_estimators": Count,
        "learning_rate": Amount,
    }
    predicts = ("classes", "numbers")
    gives_log_odds = True

    def ladder(self, sample: Sample) -> Sequence[float]:
        return [100, 2000]  # where rows are too few to search, and the most rounds

    def fit(self, sample: Sample, setting: float) -> Learned:
        return self._boost(sample, rounds=max(1, round(setting)))

    def search(self, sample: Sample, tune: Sample) -> Learned:
        patience = int(np.clip(2 / (self.params["learning_rate"] or 1), 8, 50))
        return self._boost(sample, rounds=2000, stop_on=tune.arguments[:3], patience=patience)

    def _boost(self, sample: Sample, **plan: Any) -> Learned:
        boosted = boosting.fit_boosting(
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
