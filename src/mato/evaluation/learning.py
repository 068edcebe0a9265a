"""What the pictures of learning show: a classifier's regions on a plane, and curves of the loss."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mato.core.arrays import Array, Floats

type Rule = Literal["perceptron", "adaline", "logistic"]
type Outcome = Literal["settles", "slow", "oscillates", "diverges"]

_ROUNDING = 1e-9  # a rise in the loss below this share is no rise
_SETTLED = 0.05  # of the fall that the best curve made, at most this is still to go


@dataclass(frozen=True)
class Regions:
    """Classes are given by their places in `labels`."""

    model: str
    columns: tuple[str, str]
    labels: list[str]
    across: Floats
    up: Floats
    classes: Array  # (up, across): what is predicted at each point of the grid
    probabilities: Floats | None  # the same shape: of the second class, if there are two
    places: Floats  # (rows, 2)
    observed: Array
    predicted: Array  # from each row's own values in all the columns
    held: int  # how many other columns were held at a typical value
    is_fitted_here: bool


@dataclass(frozen=True)
class LossCurve:
    rule: Rule
    standardised: bool
    rate: float
    safe_rate: float  # no step at this rate or below overshoots
    losses: Floats  # the mean loss in each epoch; for the perceptron, the share of mistakes
    outcome: Outcome


def outcome_of(rule: Rule, losses: Floats, best: float) -> Outcome:
    """`best` is the lowest loss that the rule reached on these rows, at any rate and scale.

    >>> [outcome_of("adaline", np.array(c), 1) for c in ([9, 2, 1], [9, 8, 7], [9, 20, 50])]
    ['settles', 'slow', 'diverges']
    """
    if rule == "perceptron":
        return "oscillates" if losses[-1] else "settles"
    rises = not np.isfinite(losses).all() or (np.diff(losses) > _ROUNDING * losses[0]).any()
    # On a quadratic, a rise never reverses. A sigmoid's gradient is bounded, so its steps are too.
    if rises and rule == "adaline":
        return "diverges"
    if losses[-1] - best <= _SETTLED * (losses[0] - best):
        return "settles"
    return "oscillates" if rises else "slow"
