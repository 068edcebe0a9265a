"""The parameters that make a model simpler or more flexible, and the values to try for each."""

from collections.abc import Mapping
from math import ceil, inf
from numbers import Real
from typing import Any

_GRIDS: dict[str, tuple[int | None, ...]] = {
    "n_neighbors": (100, 30, 10, 3, 1),
    "max_depth": (1, 2, 3, 5, 8, 12, None),
    "max_leaf_nodes": (2, 4, 8, 16, 64, 256, 1024),
    "min_samples_leaf": (100, 30, 10, 3, 1),
}
_REGULARISERS = ("alpha", "n_neighbors", "min_samples_leaf")  # the more of these, the simpler
_MOST_ROUNDS = 2000


def axis_of(params: Mapping[str, Any]) -> str | None:
    """The parameter that most holds this model back, going by scikit-learn's names."""
    boosts = "learning_rate" in params
    stated = {name for name, value in params.items() if isinstance(value, Real)}
    if not boosts:
        stated.discard("n_estimators")  # more trees make a forest steadier, not more flexible
    if "min_samples_leaf" in stated and params["min_samples_leaf"] <= 1:
        stated.discard("min_samples_leaf")
    if stated.intersection(names := ("n_estimators", *_GRIDS, "C", "alpha")):
        return next(name for name in names if name in stated)
    return "max_depth" if "max_depth" in params and not boosts else None


def values_around(axis: str, own: Any) -> list[Any]:
    """Values of this parameter, the model's own among them, the simplest model first."""
    values: list[Any]
    if axis == "hidden_layer_sizes":  # the same layers, narrower and wider
        layers = (own,) if isinstance(own, int) else own
        sizes = [tuple(ceil(units * times) for units in layers) for times in (1 / 16, 1 / 4, 1, 2)]
        return [own if each == tuple(layers) else each for each in dict.fromkeys(sizes)]
    if axis in _GRIDS:
        values = list(_GRIDS[axis])
    elif axis in ("n_estimators", "max_iter"):
        values = [min(max(1, round(own * 4.0**k)), _MOST_ROUNDS) for k in (-3, -2, -1, 1)]
    elif 0 < own < inf:
        values = [own * 10.0 ** (-k if axis in _REGULARISERS else k) for k in (-3, -2, -1, 1, 2)]
    else:  # no penalty at all
        values = [0.01, 1.0, 100.0]
    return sorted(
        {own, *values}, key=lambda v: inf if v is None else v, reverse=axis in _REGULARISERS
    )
