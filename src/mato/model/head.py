"""The head of a model: from a margin to a probability, a label or a number."""

from typing import Literal

import numpy as np

from mato.core.arrays import Array, Floats
from mato.core.errors import MatoError, near_match
from mato.core.frozen import Frozen, require
from mato.core.messages import message
from mato.evaluation.scores import Predictions
from mato.evaluation.summary import Task
from mato.features.steps import Keys
from mato.stats import links
from mato.table.levels import key_in
from mato.table.schema import Column, Levels

LARGEST_EXPONENT = 700.0  # exp overflows a little beyond it


class Head(Frozen, frozen=True, tag="Head"):
    task: Task
    target: Column
    labels: tuple[str, ...]  # as typed in training
    keys: tuple[str, ...]  # their normal forms
    baseline: Floats  # the share of each class that the probabilities assume, or the mean
    positive: int | None = None  # of two classes
    positive_is_settled: bool = True  # by the user, or by the labels themselves
    threshold: float = 0.5
    link: Literal["identity", "log", "log1p"] = "identity"  # of a number
    ceiling: float = LARGEST_EXPONENT  # of a log's margin, which runs away beyond the data
    rate_was_given: bool = False
    label_type: Literal["text", "int", "float", "bool"] = "text"  # in the training table
    floor: float | None = None  # the least prediction, if no training target was negative
    mirrored: bool = False  # no target was positive: the link and the floor apply to its negative

    @property
    def outputs(self) -> int:
        return len(self.labels) if self.task == "multiclass" else 1

    @property
    def sign(self) -> int:
        return -1 if self.mirrored else 1

    def targets(self, values: Levels | Floats) -> Array:
        """Class codes, or numbers."""
        if not isinstance(values, Levels):
            return np.asarray(values)
        return Keys(self.keys, np.empty(0)).positions(values)

    def to_margin(self, y: Array) -> Array:
        """The target on the scale that the members learn. It rises with the target."""
        if self.link == "identity":
            return y
        return self.sign * (np.log if self.link == "log" else np.log1p)(self.sign * y)

    def numbers(self, margins: Floats) -> Floats:
        sizes = self.sign * margins[:, 0]
        if self.link != "identity":
            sizes = np.exp(sizes.clip(max=min(self.ceiling, LARGEST_EXPONENT)))
            sizes = sizes if self.link == "log" else (sizes - 1).clip(min=0)
        return self.sign * (sizes if self.floor is None else sizes.clip(min=self.floor)) + 0.0

    def decide(self, probabilities: Floats, thresholds: Floats | None = None) -> Array:
        """Class codes. A probability that is exactly at the threshold is a yes."""
        if self.positive is None:
            return probabilities.argmax(axis=1)
        line = self.threshold if thresholds is None else thresholds
        return np.where(probabilities[:, self.positive] >= line, self.positive, 1 - self.positive)

    def probabilities(self, margins: Floats) -> Floats:
        if self.positive == 0:  # so that a margin of exactly 0 favours the positive class
            return links.probabilities(-margins)[:, ::-1]
        return links.probabilities(margins)

    def predictions(
        self, margins: Floats, y: Array, weights: Floats, thresholds: Floats | None = None
    ) -> Predictions:
        if self.task == "regression":
            return Predictions(y, self.numbers(margins), None, weights)
        probabilities = self.probabilities(margins)
        return Predictions(
            y, self.decide(probabilities, thresholds), probabilities, weights, self.positive
        )

    def margins_of(self, baseline: Floats) -> Floats:
        """The one margin that predicts these class shares, or this number."""
        if self.task == "regression":
            return self.to_margin(baseline)
        logs = np.log(baseline.clip(min=1e-12))
        return logs if self.task == "multiclass" else logs[1:] - logs[:1]

    def typed_label(self, label: str) -> object:
        if self.label_type == "bool":
            return label.lower() == "true"
        return {"text": str, "int": int, "float": float}[self.label_type](label)

    def class_of(self, label: object, option: str) -> int:
        if self.task == "regression":
            raise MatoError(t"{option} names a class, but {self.target.name!r} is a number.")
        if (key := key_in(self.target, str(label))) not in self.keys:
            raise MatoError(
                message(t"{option} {label}: {self.target.name!r} has no such label.")
                + (near_match(str(label), self.labels) or message(t" It has {self.listed}."))
            )
        return self.keys.index(key)

    @property
    def listed(self) -> str:
        return ", ".join(map(repr, self.labels[:8])) + (", …" if len(self.labels) > 8 else "")

    def rates_for(self, base_rate: float) -> Floats:
        """The classes' shares where the positive class has this one."""
        if self.positive is None:
            raise MatoError(
                "--base-rate is the share of the positive class, so it needs two classes."
            )
        if not self.positive_is_settled:
            raise MatoError(t"--base-rate is the share of which of {self.listed}? Pass --positive.")
        if not 0 < base_rate < 1:
            raise MatoError(
                t"--base-rate is a share between 0 and 1, such as 0.12, not {base_rate}."
            )
        return np.where(np.arange(2) == self.positive, base_rate, 1 - base_rate)

    def check(self) -> None:
        count = len(self.labels)
        suits = {"binary": count == 2, "multiclass": count > 2, "regression": count == 0}
        require(
            suits[self.task]
            and len(set(self.labels)) == len(set(self.keys)) == len(self.keys) == count
            and (count or self.target.kind == "number")
            and self.baseline.shape == (count or 1,)
            and np.isfinite(self.baseline).all()
            and self.positive in ((0, 1) if self.task == "binary" else (None,)),
            "the labels do not fit the task",
        )
        require(len(set(map(self.typed_label, self.labels))) == count, "two labels are the same")


def reweighted(y: Array, weights: Floats, rates: Floats) -> Floats:
    """Row weights under which the classes have these shares."""
    totals = np.bincount(y, weights, len(rates))
    return weights * (rates * weights.sum() / np.where(totals > 0, totals, 1))[y]
